"""Comparing an external program's state with the model's, field by field."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, Flag
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from ..language.core.errors import ModelError
from ..language.core.exact_numbers import exact, is_number
from ..language.external.codec import MAX_DOUBLE, fields_of, to_json
from ..language.tables.cells import folded

ABSENT: Any = object()
_ROUNDING = Fraction(1, 10**12)  # the relative error that a double may gather over many operations


class Mismatch(NamedTuple):
    field: str
    model: Any
    program: Any

    @property
    def is_rounding(self) -> bool:
        numbers = is_number(self.model) and isinstance(self.program, Fraction)
        return numbers and abs(self.model - self.program) <= _ROUNDING * max(1, abs(self.model))


@dataclass
class StateComparer:
    """Compares states, and records the differences that it tolerated in any of them."""

    tolerance: Fraction | int = 0
    ignored: set[str] = field(default_factory=set)  # keys that only the program has
    beyond_tolerance: str | None = None  # a field that was beyond the tolerance, but only by a large double's rounding

    def compare(self, ours: Any, theirs: Any, name: str = "") -> Iterator[Mismatch]:
        if type(ours) is type(theirs) and type(ours) in (int, str, bool) and ours == theirs:
            return
        if hasattr(ours, "__array__"):
            ours = ours.tolist()
        if (fields := None if isinstance(ours, Enum) else fields_of(ours)) is not None and isinstance(theirs, dict):
            yield from self._compare_by_key(ours, fields, theirs, name)
        elif isinstance(ours, tuple | list | range | deque) and isinstance(theirs, list) and len(ours) == len(theirs):
            for k, pair in enumerate(zip(ours, theirs, strict=True)):
                yield from self.compare(*pair, f"{name}[{k}]")
        elif not self._agree(ours, theirs, name or "state"):
            yield Mismatch(name or "state", ours, theirs)

    def _compare_by_key(
        self, ours: Any, fields: dict[str, Any], theirs: dict[str, Any], name: str
    ) -> Iterator[Mismatch]:
        if isinstance(ours, Counter):  # A count of 0 is the same as none.
            fields = fields | dict.fromkeys(
                sorted(theirs.keys() - {_matching_key(key, theirs, fields) for key in fields}), 0
            )
        their_keys = {key: _matching_key(key, theirs, fields) for key in fields}
        lacking = 0 if isinstance(ours, Counter) else ABSENT
        if extra := theirs.keys() - their_keys.values():
            if _keys_are_data(ours, is_whole_view=not name):
                yield Mismatch(name or "state", ours, theirs)
                return
            self.ignored |= extra
        for key, item in fields.items():
            yield from self.compare(item, theirs.get(their_keys[key], lacking), f"{name}.{key}" if name else key)

    def _agree(self, ours: Any, theirs: Any, name: str) -> bool:
        if isinstance(ours, frozenset | set) or (isinstance(ours, Flag) and not isinstance(theirs, str)):
            return isinstance(theirs, list) and self._match_unordered(list(ours), theirs, name)
        if isinstance(ours, Enum):
            members = type(ours).__members__
            if not isinstance(theirs, str) or theirs in members:
                return isinstance(theirs, str) and members[theirs] is ours
            return {member for key, member in members.items() if folded(key) == folded(theirs)} == {ours}
        if is_number(number := exact(ours) if isinstance(ours, float) else ours):
            return is_number(theirs) and self._is_near(number, theirs, name)
        to_json(ours)  # Raises for a value with no JSON form, which is a mistake in the contract.
        return ours is None and theirs is None

    def _match_unordered(self, ours: list[Any], theirs: list[Any], name: str) -> bool:
        if all(map(is_number, (*ours, *theirs))):  # With a tolerance, unsorted greedy matching can fail.
            ours, theirs = sorted(ours), sorted(theirs)
        left = list(theirs)
        for member in ours:
            match = next((k for k, item in enumerate(left) if not any(self.compare(member, item, name))), None)
            if match is None:
                return False
            del left[match]
        return not left

    def _is_near(self, ours: Any, theirs: Any, name: str) -> bool:
        """A fraction such as 1/3 has no exact double, so the nearest double matches it. An `int` must be exact."""
        if (distance := abs(ours - theirs)) <= self.tolerance:
            return True
        if isinstance(ours, int):
            return False
        if ours.denominator != 1 and max(abs(ours), abs(theirs)) < MAX_DOUBLE and float(ours) == float(theirs):
            return True
        if distance > min(self.tolerance, _ROUNDING) * abs(ours):
            return False
        self.beyond_tolerance = name
        return True


def _keys_are_data(ours: Any, is_whole_view: bool) -> bool:
    """Whether the keys are data, as in an inventory. Those of a record, or of a view's own dict, only name fields."""
    if is_whole_view and type(ours) is dict:
        return not all(type(key) is str for key in ours)
    return isinstance(ours, Mapping)


def _matching_key(key: str, theirs: dict[str, Any], ours: dict[str, Any]) -> str:
    """The program's key for ours: `liveAnchor` matches `live_anchor` if that is unambiguous. `-1` must be exact."""
    if key in theirs or not key.isidentifier():
        return key
    alike, our_alike = ([other for other in keys if _normalised(other) == _normalised(key)] for keys in (theirs, ours))
    return alike[0] if len(alike) == len(our_alike) == 1 else key


@lru_cache(maxsize=4096)
def _normalised(key: str) -> tuple[str, ...]:
    return folded(key), *re.findall(r"\d+", key)


def require_fields(view: Any) -> None:
    """Refuse a view with no fields, which would match any state."""
    if not isinstance(view, Enum) and fields_of(view) == {} and not _keys_are_data(view, is_whole_view=True):
        raise ModelError('matches() has no field to compare. Give the state or the view one, as in {"bag": bag}.')
