"""Where a program's state is not the model's, field by field."""

from collections.abc import Iterator
from enum import Enum, Flag
from fractions import Fraction
from typing import Any, NamedTuple

from ...language.errors import ModelError
from ...language.exact import exact, is_number
from ...language.programs.wire import LARGEST, fields_of, outgoing
from ...language.tables.cells import folded

ABSENT: Any = object()
_ROUNDING = Fraction(1, 10**12)  # of a double, as a share of its size, after a good many operations


class Gap(NamedTuple):
    field: str
    model: Any
    program: Any

    @property
    def is_rounding(self) -> bool:
        numbers = is_number(self.model) and isinstance(self.program, Fraction)
        return numbers and abs(self.model - self.program) <= _ROUNDING * max(1, abs(self.model))


def gaps(ours: Any, theirs: Any, tolerance: Fraction | int, field: str = "") -> Iterator[Gap]:
    """Keys that only the program has are left out."""
    if type(ours) is type(theirs) and type(ours) in (int, str, bool) and ours == theirs:
        return
    if (fields := None if isinstance(ours, Enum) else fields_of(ours)) is not None and isinstance(theirs, dict):
        for name, item in fields.items():
            yield from gaps(item, _item(theirs, name, fields), tolerance, f"{field}.{name}" if field else name)
    elif isinstance(ours, tuple | list | range) and isinstance(theirs, list) and len(ours) == len(theirs):
        for k, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from gaps(*pair, tolerance, f"{field}[{k}]")
    elif not _agree(ours, theirs, tolerance):
        yield Gap(field or "state", ours, theirs)


def _item(theirs: dict[str, Any], name: str, ours: dict[str, Any]) -> Any:
    """`liveAnchor` answers to `live_anchor`, if nothing else does. A key such as `-1` must be exact."""
    if name in theirs:
        return theirs[name]
    alike = [key for key in theirs if key not in ours and name.isidentifier() and folded(key) == folded(name)]
    return theirs[alike[0]] if len(alike) == 1 else ABSENT


def _agree(ours: Any, theirs: Any, tolerance: Fraction | int) -> bool:
    if isinstance(ours, frozenset | set) or (isinstance(ours, Flag) and not isinstance(theirs, str)):
        return isinstance(theirs, list) and _pair_off(list(ours), theirs, tolerance)
    if isinstance(ours, Enum):
        members = type(ours).__members__
        if not isinstance(theirs, str) or theirs in members:
            return isinstance(theirs, str) and members[theirs] is ours
        return {member for name, member in members.items() if folded(name) == folded(theirs)} == {ours}
    if is_number(number := exact(ours, False) if isinstance(ours, float) else ours):
        return is_number(theirs) and _is_near(number, theirs, tolerance)
    outgoing(ours)  # What cannot cross is a mistake in the contract, and no difference.
    return ours is None and theirs is None


def _pair_off(ours: list[Any], theirs: list[Any], tolerance: Fraction | int) -> bool:
    left = list(theirs)
    for member in ours:
        twin = next((k for k, item in enumerate(left) if not any(gaps(member, item, tolerance))), None)
        if twin is None:
            return False
        del left[twin]
    return not left


def _is_near(ours: Any, theirs: Any, tolerance: Fraction | int) -> bool:
    """No program can print a third, so the nearest double counts as that. A whole number gets no such room."""
    if (gap := abs(ours - theirs)) <= tolerance:
        return True
    if isinstance(ours, int):
        return False
    if gap <= min(tolerance, _ROUNDING) * abs(ours):
        return True
    return bool(ours.denominator != 1 and max(abs(ours), abs(theirs)) < LARGEST and float(ours) == float(theirs))


def require_something(view: Any) -> None:
    """An object with no fields would match any other."""
    if not isinstance(view, Enum) and fields_of(view) == {}:
        raise ModelError("matches() has no field to compare. Have the state, or the view, hold at least one.")
