"""Accepting the functions that claims and figures are given."""

import ast
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any

from .core.annotations import signature_of
from .core.errors import ModelError
from .core.source import Source, results
from .instrument.closure_copy import copy_closure
from .instrument.exact_rewrite import definition_of, make_exact
from .monitors import Condition

# A contract hands over the same code once for each of its cases. An entry keeps alive what its key has the id of.
_accepted: dict[Hashable, object] = {}
_MAX_ACCEPTED = 1000


def _require_falsifiable(result: ast.expr, source: Source) -> None:
    """Refuse the mistakes that make a condition true whatever the state."""
    if isinstance(result, ast.BoolOp):
        for part in result.values:
            _require_falsifiable(part, source)
    elif isinstance(result, ast.UnaryOp) and isinstance(result.op, ast.Invert):
        raise ModelError(f"`{source.text(result)}` is never false: `~` is for claims. In a condition, write `not`.")
    elif isinstance(result, ast.Tuple | ast.List) and result.elts:
        raise ModelError(f"`{source.text(result)}` is never false. Join conditions with `and`.")
    elif isinstance(result, ast.ListComp | ast.SetComp) and not any(loop.ifs for loop in result.generators):
        raise ModelError(f"`{source.text(result)}` is true whatever its items are. Put it inside all() or any().")


def checked_condition(function: Any, user: str, *takes: str) -> Condition:
    return checked_function(function, user, *takes, check=_require_falsifiable)


def _use_of(function: Any, plain: FunctionType, takes: tuple[str, ...], check: object) -> Hashable:
    """All that decides whether `checked_function` accepts a function."""
    optional = len(plain.__defaults__ or ()), *(plain.__kwdefaults__ or ())
    return id(plain.__code__), id(vars(plain).get("__wrapped__")), function is plain, optional, takes, check


def checked_function(
    function: Any, user: str, *takes: str, check: Callable[[ast.expr, Source], None] = lambda *_: None
) -> Condition:
    """A function handed to a claim, made exact. Each expression that it returns must pass the `check`."""
    takes = takes or ("state",)
    wanted = f"{user} needs a function of ({', '.join(takes)}), such as `lambda {', '.join(takes)}: ...`."
    if isinstance(function, property):
        function = function.fget
    if not callable(function):
        raise ModelError(f"{wanted} It got {function!r}.")
    plain = getattr(function, "__func__", function)
    if isinstance(plain, FunctionType) and (use := _use_of(function, plain, takes, check)) not in _accepted:
        try:
            signature_of(function).bind(*takes)
        except TypeError:
            raise ModelError(wanted) from None
        node, source = definition_of(plain.__code__)
        if not (returned := results(node)):
            raise ModelError(f"{plain.__name__} returns nothing, and {user} needs its result. Add `return`.")
        for part in returned:
            check(part, source)
        if len(_accepted) > _MAX_ACCEPTED:
            _accepted.clear()
        _accepted[use] = plain.__code__, vars(plain).get("__wrapped__")
    result: Condition = copy_closure(make_exact(function))
    return result
