"""An open-addressing hash table that numbers its keys, each a few 64-bit words, from 1 in order of insertion."""

import numpy as np

from ...native.jit import atomic_set_if_zero, inline, kernel, prefetch
from ...native.structs import Indexes, Struct, Words

_AHEAD = 12  # how many keys ahead a slot is prefetched


class HashTable(Struct):
    keys: Words
    slots: Indexes  # a key's number, or 0
    mask: int
    width: int
    capacity: int
    count: int  # the next number

    def reserve(self, capacity: int) -> None:
        self.capacity = capacity
        self.lengthen(capacity * self.width, "keys")
        self.reindex()

    def reindex(self) -> None:
        self.mask = (1 << (2 * self.capacity - 1).bit_length()) - 1
        self.slots = np.zeros(self.mask + 1, np.int32)
        _index_all(self)

    def rows(self) -> Words:
        return self.keys[self.width : self.count * self.width].reshape(-1, self.width)


def table_for(width: int, capacity: int) -> HashTable:
    table = HashTable(width=width, count=1)
    table.reserve(capacity)
    return table


@inline
def mix(digest: int, word: int) -> int:
    digest = (digest ^ word) * 0x9E3779B97F4A7C15
    return (digest ^ (digest >> 29)) * 0xBF58476D1CE4E5B9


@inline
def _home_slot(table: HashTable, keys: Words, at: int) -> int:
    digest = 0
    for k in range(at, at + table.width):
        digest = mix(digest, keys[k])
    return (digest >> 32) & table.mask


@inline
def prefetch_key(table: HashTable, keys: Words, at: int) -> None:
    prefetch(table.slots, _home_slot(table, keys, at))


@inline
def prefetch_ahead(table: HashTable, keys: Words, number: int, count: int) -> None:
    if number + _AHEAD < count:
        prefetch_key(table, keys, (number + _AHEAD) * table.width)


@inline
def _is_key(table: HashTable, number: int, keys: Words, at: int) -> int:
    k = 0
    while k < table.width and table.keys[number * table.width + k] == keys[at + k]:
        k += 1
    return k == table.width


@inline
def look_up(table: HashTable, keys: Words, at: int) -> int:
    """The number of the key at `keys[at:]`, or 0. Other threads may `publish` meanwhile."""
    slot = _home_slot(table, keys, at)
    while True:
        number: int = table.slots[slot]
        if not number or _is_key(table, number, keys, at):
            return number
        slot = (slot + 1) & table.mask


@inline
def write(table: HashTable, number: int, keys: Words, at: int) -> int:
    for k in range(table.width):
        table.keys[number * table.width + k] = keys[at + k]
    return number


@inline
def intern(table: HashTable, keys: Words, at: int) -> int:
    """A key's number, inserting it if it is new. The table must have capacity for one more."""
    slot = _home_slot(table, keys, at)
    while table.slots[slot]:
        if _is_key(table, table.slots[slot], keys, at):
            return int(table.slots[slot])
        slot = (slot + 1) & table.mask
    table.slots[slot] = write(table, table.count, keys, at)
    table.count += 1
    return table.count - 1


@inline
def publish(table: HashTable, number: int) -> int:
    """Let other threads look up a key that has been written, and say whether this one was the first to."""
    slot = _home_slot(table, table.keys, number * table.width)
    while table.slots[slot] or not atomic_set_if_zero(table.slots[slot], number):
        if _is_key(table, table.slots[slot], table.keys, number * table.width):
            return False
        slot = (slot + 1) & table.mask
    return True


@inline
def clear(table: HashTable) -> None:
    """Remove every key, in time proportional to their count and not to the table's size."""
    for number in range(1, table.count):
        slot = _home_slot(table, table.keys, number * table.width)
        while table.slots[slot]:
            table.slots[slot] = 0
            slot = (slot + 1) & table.mask
    table.count = 1


@kernel
def number_of(table: HashTable, key: Words, inserts: int) -> int:
    """`intern` or `look_up`, for a caller in Python."""
    return intern(table, key, 0) if inserts else look_up(table, key, 0)


@kernel
def _index_all(table: HashTable) -> None:
    for number in range(1, table.count):
        prefetch_ahead(table, table.keys, number, table.count)
        slot = _home_slot(table, table.keys, number * table.width)
        while table.slots[slot]:
            slot = (slot + 1) & table.mask
        table.slots[slot] = number
