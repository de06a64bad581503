"""Keys that are equal for two games, conditions or claims only if no rule can tell the two apart."""

from collections.abc import Hashable
from fractions import Fraction
from functools import lru_cache
from types import CodeType, FunctionType, MethodType
from typing import Any

from ...language.claims import BoundGame
from ...language.core.distributions import Outcomes
from ...language.core.frozen_dict import FrozenDict
from ...language.core.transformer import HELPER
from ...language.instrument.exact_rewrite import is_empty
from ...language.model import Model
from ...language.simulation.game import Simulation

_CODE_PARTS = (
    *("code", "exceptiontable", "flags", "name", "names", "varnames", "freevars", "cellvars"),
    *("argcount", "posonlyargcount", "kwonlyargcount"),
)
_MAX_DEPTH = 6
_MAX_ITEMS = 64  # of a tuple or a dict; a longer one is nearly always a shared table, and so is known by identity


class _Same:
    """Equal only for one object, which it keeps alive."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is _Same and self.value is other.value


@lru_cache(maxsize=1024)
def _first_like(code: _Same) -> _Same:
    """One token for all code that does the same, such as one lambda written in two contracts."""
    return _token_for(_instructions_of(code.value))


@lru_cache(maxsize=1024)
def _token_for(instructions: Hashable) -> _Same:
    return _Same(instructions)


def _instructions_of(code: CodeType) -> Hashable:
    constants = (_instructions_of(part) if type(part) is CodeType else key_of(part) for part in code.co_consts)
    return *(getattr(code, f"co_{name}") for name in _CODE_PARTS), *constants


def key_of(value: Any, depth: int = 0) -> Hashable:
    """What is not understood is known by its identity, so that the key is never equal by mistake."""
    kind: Any = type(value)
    if kind in (int, str, _Same) or value is None:
        return value  # type: ignore[no-any-return]
    if depth > _MAX_DEPTH:
        return _Same(value)
    parts: Any
    if kind is Simulation:
        parts = value.call
    elif isinstance(value, Model) and not any(vars(base).get("__slots__") for base in kind.__mro__):
        parts = [part for item in vars(value).items() if item[0] != "_overrides" for part in item]
    elif kind is FunctionType and not any(map(is_empty, value.__closure__ or ())):
        cells = zip(value.__code__.co_freevars, (cell.cell_contents for cell in value.__closure__ or ()), strict=True)
        held = [_Same(part) if name.startswith(HELPER) and callable(part) else part for name, part in cells]
        parts = [
            _first_like(_Same(value.__code__)),
            _Same(value.__globals__),
            value.__defaults__,
            value.__kwdefaults__,
            *held,
        ]
    elif kind is MethodType:
        parts = value.__func__, value.__self__
    elif kind is BoundGame:
        parts = [value.game, *(part for a in value.assignments for part in (a.policy, a.by, a.fixed, a.suffix))]
        parts += [part for each in value.restrictions for part in (each.decision, each.picks, each.by)]
    elif kind is Outcomes:
        parts = value.values, value.weights
    elif kind in (tuple, list, dict, FrozenDict) and len(value) <= _MAX_ITEMS:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
    elif kind in (bool, Fraction, float, range):
        return kind, repr(value) if kind in (float, range) else value
    else:
        return _Same(value)
    return kind, *(key_of(part, depth + 1) for part in parts)
