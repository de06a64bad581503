"""Packing a node into a key of few words: its location, then a bit field for each column of its variables.

Variables that are copied into one another share a field, so that a mask copies them. Fields that no location needs at
once may overlap, as registers do. The code checks each value that it packs, so a range may be a guess.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....compiler.automaton.locations import Automaton, Location, Terminal
from ....compiler.ir.terms import Term
from ...native.machine_numbers import INT64_MAX, INT64_MIN
from ...native.structs import Words

# A terminal's key is its own number. Kernels need these as plain ints.
END, EARLY_GOAL, FAILURE = int(Terminal.END), int(Terminal.EARLY_GOAL), int(Terminal.FAILURE)
FIRST_LOCATION = len(Terminal)
_WORD = 64
_CHUNK = 2**15  # keys, so that temporary arrays stay small
_FIRST_GUESS = 2**15 - 1

Range = tuple[int, int]


@dataclass(eq=False)
class Column:
    """Numbers that share a bit field, in these locations. They are proved to lie from `lo` to `hi`."""

    lo: int
    hi: int
    locations: set[Location]


class Field(NamedTuple):
    word: int
    shift: int
    bits: int
    low: int  # the value for which it holds 0

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


def _proved_ranges(variable: Term) -> list[Range]:
    if variable.sort == "bool":
        return [(0, 1)]
    if variable.den is None:
        return [(INT64_MIN, INT64_MAX), (1, INT64_MAX)]
    lo, hi = (min(max(bound * variable.den, INT64_MIN), INT64_MAX) for bound in (variable.lo, variable.hi))
    return [(math.floor(lo), math.ceil(hi))]


class Columns:
    """Each variable's columns, coalesced along the edges that only copy it."""

    def __init__(self, automaton: Automaton) -> None:
        self.locations = automaton.locations
        self.numbers: dict[Location | Terminal, int] = {at: k for k, at in enumerate((*Terminal, *self.locations))}
        self.location_bits = (len(self.numbers) - 1).bit_length()
        self.of = {
            v: [Column(*span, {at}) for span in _proved_ranges(v)] for at in self.locations for v in at.variables
        }
        for edge in (edge for at in self.locations for edge in at.edges):
            for variable, value in edge.values.items():
                if (
                    isinstance(value, Term)
                    and value in self.of
                    and (value.den, value.sort) == (variable.den, variable.sort)
                ):
                    self._coalesce(self.of[value], self.of[variable])
        self.all = list(dict.fromkeys(column for columns in self.of.values() for column in columns))

    def _coalesce(self, kept: list[Column], merged: list[Column]) -> None:
        if kept[0].locations.isdisjoint(merged[0].locations):
            for variable in [v for at in merged[0].locations for v in at.variables if self.of[v] is merged]:
                self.of[variable] = kept
            for column, other in zip(kept, merged, strict=True):
                column.lo, column.hi = min(column.lo, other.lo), max(column.hi, other.hi)
                column.locations |= other.locations

    def at(self, location: Location) -> list[Column]:
        return [column for variable in location.variables for column in self.of[variable]]


class KeyLayout:
    """Fields that hold the given `ranges`, with more bits each if the words have room."""

    def __init__(self, columns: Columns, ranges: Mapping[Column, Range]) -> None:
        self.columns, self.ranges = columns, ranges
        self.fields, self.words = self._allocate(0)
        for slack in (8, 4, 2, 1):
            fields, words = self._allocate(slack)
            if words <= self.words:
                self.fields = fields
                break

    @classmethod
    def guess(cls, columns: Columns) -> "KeyLayout":
        nearest = {column: min(max(column.lo, 0), column.hi) for column in columns.all}
        return cls(
            columns, {c: (max(c.lo, at - _FIRST_GUESS), min(c.hi, at + _FIRST_GUESS)) for c, at in nearest.items()}
        )

    def _allocate(self, slack: int) -> tuple[dict[Column, Field], int]:
        taken = dict.fromkeys(self.columns.locations, (1 << self.columns.location_bits) - 1)
        fields, end = {}, 1
        for column in sorted(self.columns.all, key=lambda each: -len(each.locations)):
            lo, hi = self.ranges[column]
            bits = min((column.hi - column.lo).bit_length(), (hi - lo).bit_length() + slack)
            spare = (1 << bits) - 1 - (hi - lo)
            low = min(max(column.lo, lo - spare // 2), max(column.lo, column.hi + 1 - (1 << bits)))
            low, used, at = min(low, INT64_MAX + 1 - (1 << bits)), 0, 0
            for location in column.locations:
                used |= taken[location]
            while (clash := used >> at & (1 << bits) - 1) or at % _WORD + bits > _WORD:
                at += clash.bit_length() or _WORD - at % _WORD
            for location in column.locations:
                taken[location] |= (1 << bits) - 1 << at
            fields[column], end = Field(*divmod(at, _WORD), bits, low), max(end, at + bits)
        return fields, -(-end // _WORD)

    @property
    def capacities(self) -> dict[Column, Range]:
        return {c: (max(c.lo, field.low), min(c.hi, field.low + field.mask)) for c, field in self.fields.items()}

    def key(self, location: Location, row: Sequence[int]) -> Words:
        """Raises `Misfit` if a value is outside its field."""
        key = [self.columns.numbers[location], *[0] * (self.words - 1)]
        for column, value in zip(self.columns.at(location), row, strict=True):
            field = self.fields[column]
            if not 0 <= value - field.low <= field.mask:
                raise Misfit(column, value)
            key[field.word] |= value - field.low << field.shift
        return np.array(key, np.uint64).view(np.int64)

    def numbers_in(self, keys: Words) -> Words:
        """The number of each key's location or terminal. `keys` has a row for each."""
        return keys[:, 0] & (1 << self.columns.location_bits) - 1

    def values(self, keys: Words, column: Column) -> Words:
        word, shift, bits, low = self.fields[column]
        held: Words = (keys[:, word].view(np.uint64) >> np.uint64(shift) & np.uint64((1 << bits) - 1)).view(np.int64)
        return held + low

    def node(self, key: Words) -> tuple[Location | Terminal, list[int]]:
        """The inverse of `key`."""
        if (number := int(self.numbers_in(key[None])[0])) < FIRST_LOCATION:
            return Terminal(number), []
        location = self.columns.locations[number - FIRST_LOCATION]
        return location, [int(self.values(key[None], column)[0]) for column in self.columns.at(location)]

    def by_location(self, keys: Words) -> Iterator[tuple[Location, Words]]:
        """Each location among the keys, with the indexes of its own, a chunk at a time."""
        for first in range(0, len(keys), _CHUNK):
            numbers = self.numbers_in(keys[first : first + _CHUNK])
            for number in np.flatnonzero(np.bincount(numbers)[FIRST_LOCATION:]).tolist():
                yield self.columns.locations[number], first + np.flatnonzero(numbers == number + FIRST_LOCATION)

    def ranges_in(self, keys: Words) -> dict[Column, Range]:
        """The least and the greatest value of each column. One that no key has gets a small range."""
        found: dict[Column, Range] = {}
        for location, indexes in self.by_location(keys):
            own = keys[indexes]
            for column in self.columns.at(location):
                values = self.values(own, column)
                found[column] = hull(found.get(column), int(values.min()), int(values.max()))
        nearest = {column: min(max(column.lo, 0), column.hi) for column in self.columns.all}
        return {column: (at, min(at + 7, column.hi)) for column, at in nearest.items()} | found

    def convert(self, keys: Words, old: "KeyLayout") -> Words:
        """Keys of another layout, whose values must fit this one."""
        converted = np.zeros((len(keys), self.words), np.int64)
        converted[:, 0] = old.numbers_in(keys)
        for location, indexes in old.by_location(keys):
            own, packed = keys[indexes], converted[indexes]
            for column in self.columns.at(location):
                field = self.fields[column]
                packed[:, field.word] |= old.values(own, column) - field.low << field.shift
            converted[indexes] = packed
        return converted


class Misfit(Exception):
    def __init__(self, column: Column, value: int) -> None:
        self.column, self.value = column, value


def hull(span: Range | None, *values: int) -> Range:
    return min(*values, *(span or values)), max(*values, *(span or values))
