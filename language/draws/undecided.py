"""Finding the uniform draws and the shuffles in a value that are not yet decided, and deciding them."""

import gc
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from ..core.exact_numbers import Opaque
from ..core.runtime import runtime
from ..decks.pile import Pile, read_all
from .uniform import Interval, Uniform

_LEAVES = {int, bool, float, str, type(None)}


def parts_within(value: Any) -> Iterator[Any]:
    """All that a value holds, at any depth. A part's own parts are read only once it has been handed out."""
    pending, seen = [value], set[int]()
    while pending:
        part = pending.pop()
        if type(part) in _LEAVES or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if getattr(getattr(type(part), "dtype", None), "__get__", None) and part.dtype.hasobject:
            pending += part.flat
        elif not issubclass(type(part), type | ModuleType | FunctionType | Opaque):
            pending += gc.get_referents(part)


def open_intervals() -> list[Interval]:
    """Those of this step that the rules can still read."""
    drawing = runtime.drawing
    drawing.intervals = [ref for ref in drawing.intervals if (each := ref()) and each.low != each.high]
    return [ref() for ref in drawing.intervals]


def mark_as_seen(sees: Any, sees_everything: bool) -> None:
    """Called when a player makes a decision."""
    if intervals := open_intervals():
        for interval in intervals if sees_everything else parts_within(sees):
            if type(interval) is Interval:
                interval.is_seen = True


def decide_uniforms(state: Any) -> None:
    """A state is seen by players and read by conditions, which cannot draw."""
    if runtime.drawing.intervals and open_intervals():
        for part in parts_within(state):
            if type(part) is Uniform:
                part.decide()


def decide_result(result: Any) -> Any:
    """What a simulation returns. No rule is left that could read its piles, so they are decided too."""
    for part in parts_within(result):
        if type(part) is Pile:
            read_all(part)
    decide_uniforms(result)
    return result.decide() if type(result) is Uniform else result
