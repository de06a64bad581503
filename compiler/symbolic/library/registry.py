"""The table of the functions that have a compiled form. A handler takes the path, then the function's own arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import BuiltinFunctionType, FunctionType, WrapperDescriptorType
from typing import Any, TypeVar

from ..core.values import Symbolic

F = TypeVar("F", bound=Callable[..., Any])

_CACHED: Any = type(cache(len))

HANDLERS: dict[Any, Callable[..., Any]] = {}
ALWAYS: set[Any] = set()  # those whose handler is used even when all the arguments are known


@dataclass(eq=False)
class Builtin(Symbolic):
    """A function that the compiler provides. It takes the path first."""

    handler: Any
    is_stateless: bool = False  # whether the handler is sure to hold no object of the heap


def handles(*functions: Any, always: bool = False) -> Callable[[F], F]:
    def register(handler: F) -> F:
        HANDLERS.update(dict.fromkeys(functions, handler))
        ALWAYS.update(functions if always else ())
        return handler

    return register


def handler_of(callee: Any, has_unknowns: bool) -> Callable[..., Any] | None:
    """Only functions and classes are looked up, since hashing anything else could run the user's code."""
    if not isinstance(callee, FunctionType | BuiltinFunctionType | WrapperDescriptorType | type | _CACHED):
        return None
    return HANDLERS.get(callee) if has_unknowns or callee in ALWAYS else None


def modelled_by(model: Callable[..., Any]) -> Callable[..., Any]:
    """A handler that follows a function which is written in plain Python."""
    return lambda path, /, *arguments, **keywords: path.follow(model, *arguments, **keywords)
