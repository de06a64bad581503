"""Packing a state's columns into a key of as few words as they need.

A column's width comes from the bounds that the compiler proved, or else from the values met so far. Every value is
checked as it is packed. One that does not fit stops the engine, which widens the column and packs all keys again.
"""

import math
from collections.abc import Sequence
from copy import copy
from itertools import cycle, islice

import numpy as np

from ....compiler.ir.terms import Term
from ...native.jit import inline, kernel
from ...native.machine_numbers import INT64_MAX, INT64_MIN
from ...native.structs import Struct, Words
from .hash_table import HashTable, table_for

_WORD = 64
_MAX_PROVED_BITS = 16  # wider proved bounds are ignored, since the values met are usually far narrower


class Packing(Struct):
    """Word `w` holds the columns up to `ends[w]`. A column is kept as its value less `low`, within `mask`."""

    low: Words
    mask: Words
    shift: Words
    ends: Words
    words: int


def _proved_range(variable: Term) -> list[tuple[int, int] | None]:
    if variable.sort == "bool":
        return [(0, 1)]
    if variable.den is None:
        return [None, None]
    lo, hi = variable.lo * variable.den, variable.hi * variable.den
    is_narrow = lo >= INT64_MIN and hi <= INT64_MAX and hi - lo < 2**_MAX_PROVED_BITS
    return [(math.floor(lo), math.ceil(hi)) if is_narrow else None]


class Layout:
    """The packing of one table's keys, which only ever widens."""

    def __init__(self, variables: list[Term]) -> None:
        self.proved = [span for variable in variables for span in _proved_range(variable)]
        self.lowest, self.highest = np.zeros(len(self.proved), np.int64), np.ones(len(self.proved), np.int64)
        self.packing = self._plan_packing()
        self.origin: Layout | None = None

    def branch(self) -> "Layout":
        """A copy for a new table. It starts as wide as the latest table has grown, but no other table changes it."""
        branch = copy(self)
        branch.origin = self
        return branch

    def _plan_packing(self) -> Packing:
        spans = list(zip(self.proved, self.lowest.tolist(), self.highest.tolist(), strict=True))
        bits = [(span[1] - span[0]).bit_length() if span else _with_slack(lo, hi) for span, lo, hi in spans]
        words: list[list[int]] = [[]]
        for column, needed in enumerate(bits):
            if sum(bits[k] for k in words[-1]) + needed > _WORD:
                words.append([])
            words[-1].append(column)
        for word in words:
            for column in islice(cycle(k for k in word if not self.proved[k]), _WORD - sum(bits[k] for k in word)):
                bits[column] += 1
        low = [span[0] if span else -(lo < 0) << (n - 1) for (span, lo, _), n in zip(spans, bits, strict=True)]
        return Packing(
            low=np.array(low, np.int64),
            mask=np.array([(1 << n) - 1 for n in bits], np.uint64).view(np.int64),
            shift=np.array([sum(bits[k] for k in word if k < c) % _WORD for word in words for c in word], np.int64),
            ends=np.cumsum([len(word) for word in words], dtype=np.int64),
            words=len(words),
        )

    def widen(self, table: HashTable, row: Words) -> HashTable:
        """Widen the packing to fit this row, and return a new table with all the keys packed again."""
        old, scratch = self.packing, row.copy()
        self.lowest, self.highest = np.minimum(self.lowest, row), np.maximum(self.highest, row)
        for column, (span, value) in enumerate(zip(self.proved, row.tolist(), strict=True)):
            assert span is None or span[0] <= value <= span[1], f"column {column} has left its proved bounds"
        _find_extremes(old, table, scratch, self.lowest, self.highest)
        self.packing = self._plan_packing()
        if self.origin:
            self.origin.lowest, self.origin.highest, self.origin.packing = self.lowest, self.highest, self.packing
        wider = table_for(self.packing.words, table.capacity)
        _repack(old, table, self.packing, wider, scratch)
        wider.reindex()
        return wider


def _with_slack(lowest: int, highest: int) -> int:
    bits = max(highest, -lowest - 1).bit_length() + (lowest < 0)
    return min(_WORD, bits + 1 + bits // 8)


@inline
def pack(packing: Packing, row: Words, keys: Words, at: int) -> int:
    """Write the row's key at `keys[at:]`. The result is 0 only if every column fits."""
    excess, column = 0, 0
    for word in range(packing.words):
        key, end = 0, packing.ends[word]
        while column < end:
            held = row[column] - packing.low[column]
            excess |= held & ~packing.mask[column]
            key |= held << packing.shift[column]
            column += 1
        keys[at + word] = key
    return excess


@kernel
def unpack(packing: Packing, keys: Words, at: int, row: Words) -> None:
    column = 0
    for word in range(packing.words):
        while column < packing.ends[word]:
            row[column] = ((keys[at + word] >> packing.shift[column]) & packing.mask[column]) + packing.low[column]
            column += 1


@kernel
def _find_extremes(packing: Packing, table: HashTable, row: Words, lowest: Words, highest: Words) -> None:
    for number in range(1, table.count):
        unpack(packing, table.keys, number * table.width, row)
        for column in range(packing.ends[packing.words - 1]):
            lowest[column], highest[column] = min(lowest[column], row[column]), max(highest[column], row[column])


@kernel
def _repack(old: Packing, table: HashTable, new: Packing, wider: HashTable, row: Words) -> None:
    for number in range(1, table.count):
        unpack(old, table.keys, number * table.width, row)
        pack(new, row, wider.keys, number * wider.width)
    wider.count = table.count


@kernel
def _pack_one(packing: Packing, row: Words, key: Words) -> int:
    return pack(packing, row, key, 0)


def key_of(packing: Packing, row: Sequence[int]) -> Words | None:
    """The packed key of a row, or None if the row does not fit."""
    key = np.zeros(packing.words, np.int64)
    return None if _pack_one(packing, np.array(row, np.int64), key) else key
