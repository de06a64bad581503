"""Reading an iterator changes it. So each turn of an unordered iteration may read only the iterators that it made."""

import gc
import itertools
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ...core.exact_numbers import Opaque
from ...core.unordered import OrderError

_GROUP = type(next(itertools.groupby([0]))[1])
# For each open unordered iteration, its frame and the iterators that its current turn has made, by identity.
turns: dict[object, tuple[FrameType, dict[int, object]]] = {}


class _Gate(Opaque):
    """Lets rewritten code test `turns` without a call."""

    def __init__(self) -> None:
        self.turns = turns


GATE = _Gate()


def _running_turns() -> Iterator[dict[int, object]]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield from [made for owner, made in tuple(turns.values()) if owner is frame]
        frame = frame.f_back


def note_made(value: Any) -> Any:
    if turns and hasattr(type(value), "__next__"):
        for made in _running_turns():
            made[id(value)] = value
    return value


def check_read(value: Any) -> Any:
    """Called on a value that is about to be iterated over, or given to code that is not instrumented."""
    if turns and hasattr(type(value), "__next__"):
        source = value
        if type(value) is _GROUP:
            source = next(part for part in gc.get_referents(value) if isinstance(part, itertools.groupby))
        if any(id(source) not in made for made in _running_turns()):
            raise OrderError(
                "reads from one iterator for each member of a set, in the set's order",
                "Loop over sorted(the_set), with a key, such as a name, if its members have no order.",
            )
    return value
