"""A goal that may not return a number, where that would be read as true or false by mistake. It compiles too."""

from numbers import Number
from typing import Any

from ...compiler.ir import terms
from ...compiler.symbolic.core.path_state import PathState
from ...compiler.symbolic.core.values import class_of, is_amount
from ...compiler.symbolic.library.registry import handles
from ...compiler.symbolic.operations.comparisons import truth
from ...interpreter.encode_values import plain
from ...interpreter.user_errors import LocatedModelError, place_of
from ...language.monitors import Condition
from .counterexample import name_of


def _is_numeric(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, Number) and cls is not bool


def _refuse_number(goal: Condition, repair: str, result: Any) -> Any:
    """A 0 passes, since `s.hp and s.won` gives one."""
    if _is_numeric(type(result)) and result:
        message = f"{name_of(goal)} returns a number, here {plain(result)}, and not True or False. {repair}"
        raise LocatedModelError(message, place_of(goal))
    return result


@handles(_refuse_number)
def _compile_refuse_number(path: PathState, goal: Condition, repair: str, result: Any) -> Any:
    def check(variant: Any) -> Any:
        path.fail_if(terms.and_(is_amount(variant) or _is_numeric(class_of(variant)), truth(path, variant)))
        return variant

    return path.each(result, check)


def truth_only(goal: Condition, repair: str) -> Condition:
    def checked(state: Any) -> Any:
        return _refuse_number(goal, repair, goal(state))

    checked.__name__ = name_of(goal)
    vars(checked)["__wrapped__"] = goal  # Scans of what the rules can reach follow this.
    return checked
