"""Exceptions from users' code: where each happened, and what to tell the user."""

import dataclasses
import re
import traceback

from ..language.core.errors import ModelError, ProgramRaised, RuleproofError, Stuck, suggest
from ..language.core.exact_numbers import field_names
from ..language.core.own_packages import is_in_own_package
from ..language.core.ownership import INSTALLED, is_users_file
from ..language.core.paths import short_path
from ..results.types import Place

_MISTAKES = (NameError, AttributeError, TypeError, ImportError, RecursionError, MemoryError, SystemExit)

# The exceptions to catch around a call to users' code.
FAULTS = (Exception, SystemExit)


def place_of(function: object) -> Place | None:
    code = getattr(function, "__code__", None)
    return code and Place(short_path(code.co_filename), code.co_firstlineno)


class LocatedModelError(ModelError):
    """A mistake that is found after the rule has returned, and so carries its own place."""

    def __init__(self, message: str, place: Place | None) -> None:
        super().__init__(message)
        self.place = place


def where(fault: BaseException) -> Place | None:
    """The innermost line of users' code in the traceback. For a RecursionError, the most frequent one."""
    if isinstance(fault, LocatedModelError):
        return fault.place
    if isinstance(fault, SyntaxError) and fault.filename and fault.lineno:
        return Place(short_path(fault.filename), fault.lineno)
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(fault.__traceback__)]
    own = [(name, line) for name, line in frames if is_users_file(name)]
    local = [(name, line) for name, line in own if not name.startswith(INSTALLED) or is_in_own_package(name)] or own
    if not local:
        return None
    name, line = max(set(local), key=local.count) if isinstance(fault, RecursionError) else local[-1]
    return Place(short_path(name), line)


def is_mistake(fault: BaseException) -> bool:
    """Whether the exception shows a malformed model. Any other exception refutes the contract."""
    return isinstance(fault, _MISTAKES) or (
        isinstance(fault, RuleproofError) and not isinstance(fault, Stuck | ProgramRaised)
    )


def describe(fault: BaseException) -> str:
    if isinstance(fault, RuleproofError):
        return str(fault)
    if isinstance(fault, dataclasses.FrozenInstanceError):
        return f"A rule changes a state ({fault}). Return a new one with dataclasses.replace."
    if isinstance(fault, SyntaxError):
        return f"{type(fault).__name__}: {fault.msg}. Python cannot read the file until this line is mended."
    if isinstance(fault, RecursionError):
        return "A rule calls itself without end, or too deeply. Check its base case, or use a loop."
    if isinstance(fault, SystemExit):
        return "The code calls sys.exit(). Remove the call, or guard it with `if __name__ == '__main__'`."
    text = "division by zero" if isinstance(fault, ZeroDivisionError) else str(fault)
    return f"{type(fault).__name__}{text and ': '}{text}{_hint(fault)}"


def _hint(fault: BaseException) -> str:
    frames = [frame for frame, _ in traceback.walk_tb(fault.__traceback__)]
    if isinstance(fault, AttributeError | TypeError) and "'NoneType'" in str(fault):
        return ". Test for None first, and check that start() and step() return a state on every path."
    if isinstance(fault, AttributeError) and fault.name:
        names = [name for name in dir(fault.obj) if not name.startswith("_")]
        return f". {suggest(fault.name, names)}"
    if isinstance(fault, NameError) and fault.name and frames:
        near = suggest(fault.name, [*frames[-1].f_locals, *frames[-1].f_globals])
        return f". {near if near.startswith('Did') else 'Define it, or import it.'}"
    if isinstance(fault, TypeError) and "Fraction" in str(fault):
        return ". Exact code holds a decimal as a fraction. Make this call, and float(x), in a function without @rules."
    keyword = re.search(r"unexpected keyword argument '(\w+)'$", str(fault))
    if keyword and frames and dataclasses.is_dataclass(replaced := frames[-1].f_locals.get("obj")):
        return f". {suggest(keyword[1], field_names(type(replaced)))}"
    return ""


def located(fault: BaseException) -> str:
    """`file:line: what went wrong`."""
    place = where(fault)
    return f"{place}: {describe(fault)}" if place else describe(fault)
