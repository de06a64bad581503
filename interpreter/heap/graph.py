"""The object graph of a value, read once, from which come its fingerprint, its copies and a test for changes.

Objects are numbered in breadth-first order, so two graphs have one fingerprint only if they are isomorphic: the same
contents, and the same references leading to one object.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property
from operator import is_
from typing import Any

import numpy

from ...language.game import Play
from ...language.instrument.shared_objects import shared_objects
from ..fingerprint import ATOMS, SCALARS, Mutable, fingerprint
from .kinds import KINDS, REDUCED, Kind, Names, Parts, Same, Uncopyable

_SIGNATURE_DEPTH = 4
_PLAY = -1  # in place of a number: the `play` that an object was given, which each run replaces with its own
_ROOT = Kind(list.copy, lambda _: [], list.extend)


class _References(dict[int, tuple[int]]):
    """How a fingerprint refers to each number. No other part of a fingerprint is a tuple that starts with an int."""

    def __missing__(self, number: int) -> tuple[int]:
        return self.setdefault(number, (number,))


_references = _References()


class Heap:
    """Node 0 is a list that holds the value. With `whole`, shared objects are nodes like any other.

    Raises `Uncopyable`.
    """

    def __init__(self, value: Any, whole: bool = False) -> None:
        self.value = value
        self.nodes: list[Any] = [[value]]
        self.kinds: list[Kind] = [_ROOT]
        self.rows: list[Parts] = [[value]]  # the parts of each node, as they were when it was read
        self.links: list[list[tuple[int, int]]] = [[]]  # for each node, the position and number of each that it holds
        self.shared: list[Any] = []  # the shared objects that it refers to
        self._numbers: dict[int, int] = {}
        self._registry, self._whole = shared_objects(), whole
        self._registry.add_cached_results()
        self.key: Hashable = self._read()

    def _read(self) -> Hashable:
        nodes, kinds, rows = self.nodes, self.kinds, self.rows
        keys: dict[int, Any] = {}
        number, sets = 0, list[int]()
        while number < len(nodes) or sets:
            if number == len(nodes):  # A set comes last, when most of its members have numbers to sort them by.
                at = sets.pop(0)
                encoded = self._encode(at, sorted(rows[at], key=self._signature), rows[at])
                keys[at] = type(nodes[at]), frozenset(encoded)
                continue
            row = rows[number]
            if not kinds[number].is_unordered:
                keys[number] = (
                    type(nodes[number]),
                    *(row if ATOMS.issuperset(map(type, row)) else self._encode(number, row)),
                )
            elif ATOMS.issuperset(map(type, row)):
                keys[number] = type(nodes[number]), frozenset(row)
            else:
                sets.append(number)
            number += 1
        return Heap, *map(keys.__getitem__, range(len(nodes)))

    def _encode(self, number: int, parts: Parts, unsorted: Parts | None = None) -> Parts:
        """The parts as they stand in a fingerprint. Those that are new objects become nodes."""
        encoded, links, numbers = parts.copy(), self.links[number], self._numbers
        for position, part in enumerate(parts):
            cls = type(part)
            if cls in ATOMS:
                continue
            if cls in SCALARS:
                encoded[position] = fingerprint(part)
                continue
            if (target := numbers.get(id(part))) is None:
                target, encoded[position] = self._meet(part, number, position)
                if target is None:
                    continue
            encoded[position] = _references[target]
            links.append((position, target))
        if unsorted is not None:
            places = {id(part): k for k, part in enumerate(unsorted)}
            links[:] = [(places[id(parts[position])], target) for position, target in links]
        return encoded

    def _meet(self, part: Any, holder: int, position: int) -> tuple[int | None, Hashable]:
        """The number of a new node, or else the fingerprint of what needs none."""
        kind = KINDS[type(part)]
        if kind.is_value or kind is REDUCED:
            try:
                return None, fingerprint(part)
            except Mutable:
                pass
        is_entered = self._whole and (kind.fill or isinstance(part, tuple | frozenset))
        if id(part) in self._registry.by_id and not is_entered:
            self.shared.append(part)
            return None, Same(part)
        if Play in type(part).__mro__:
            return _PLAY, None
        try:
            if type(part) is numpy.ndarray:
                self._require_own_memory(part)
            self.rows.append(kind.parts(part))
        except Uncopyable as refusal:
            refusal.path = self.path_to(holder) + self.step_to(holder, position)
            raise
        number = self._numbers[id(part)] = len(self.nodes)
        self.nodes.append(part)
        self.kinds.append(kind)
        self.links.append([])
        return number, None

    def _require_own_memory(self, array: Any) -> None:
        for other in self.nodes:
            if type(other) is numpy.ndarray and numpy.may_share_memory(array, other):
                raise Uncopyable(array, "an array that shares its memory with another")

    def _signature(self, value: Any, depth: int = _SIGNATURE_DEPTH) -> int:
        """A number that does not depend on where a run's own objects are in memory."""
        if id(value) in self._numbers:
            return hash(_references[self._numbers[id(value)]])
        try:
            return hash(fingerprint(value))
        except Mutable:
            if id(value) in self._registry.by_id:
                return id(value)
        if not depth or Play in type(value).__mro__:
            return 0
        kind = KINDS[type(value)]
        signatures = [self._signature(part, depth - 1) for part in kind.parts(value)]
        return hash((type(value), *(sorted(signatures) if kind.is_unordered else signatures)))

    @cached_property
    def _order(self) -> list[int]:
        """The nodes, so that one which is built or which hashes its parts comes after those parts."""
        kinds, links = self.kinds, self.links
        if not any(kind.fill is None or (kind.hashes and held) for kind, held in zip(kinds, links, strict=True)):
            return list(range(len(kinds)))
        order, seen, path = [], {0, _PLAY}, [(0, iter(links[0]))]
        while path:
            for _, target in path[-1][1]:
                if target not in seen:
                    seen.add(target)
                    path.append((target, iter(links[target])))
                    break
            else:
                order.append(path.pop()[0])
        # In a cycle, a key could still be blank at its turn, so what has objects for keys comes last.
        keyed = [k for k in order if kinds[k].hashes and any(2 * at < len(self.rows[k]) + 1 for at, _ in links[k])]
        late = {k for k in order if kinds[k].fill and kinds[k].is_unordered and links[k]} | set(keyed)
        return [k for k in order if k not in late] + [k for k in order if k in late]

    def copy(self, play: Play | None = None) -> Any:
        """The value as it was when it was read, made of new objects."""
        nodes, kinds, rows, links = self.nodes, self.kinds, self.rows, self.links
        made: list[Any] = [kind.blank and kind.blank(node) for kind, node in zip(kinds, nodes, strict=True)]

        def parts_of(number: int) -> Parts:
            parts = rows[number].copy()
            for position, target in links[number]:
                if target == _PLAY:
                    parts[position] = play or parts[position]
                else:
                    parts[position] = build(target) if made[target] is None else made[target]
            return parts

        def build(number: int) -> Any:
            made[number] = kinds[number].build(nodes[number], parts_of(number))  # type: ignore[misc]
            return made[number]

        for number in self._order:
            if fill := kinds[number].fill:
                fill(made[number], parts_of(number) if links[number] else rows[number])
        return made[0][0]

    def changed(self) -> Iterator[int]:
        """The nodes that no longer hold what they did."""
        for number, (kind, node, row) in enumerate(zip(self.kinds, self.nodes, self.rows, strict=True)):
            if kind is REDUCED:
                if Heap(kind.parts(node)).key != Heap(row).key:
                    yield number
            elif kind.fill and not _are_same(kind.parts(node), row):
                yield number

    def restore(self, number: int) -> None:
        if fill := self.kinds[number].fill:
            fill(self.nodes[number], self.rows[number])

    def path_to(self, number: int) -> str:
        """As Python would write it after the value's name: `.hero.bag[0]`."""
        for holder, links in enumerate(self.links[:number]):
            for position, target in links:
                if target == number:
                    return self.path_to(holder) + self.step_to(holder, position)
        return ""

    def step_to(self, holder: int, position: int) -> str:
        node, row = self.nodes[holder], self.rows[holder]
        if not holder or position >= len(row):
            return ""
        if type(row[0]) is Names:
            return f".{row[0].names[position - 1]}"
        if isinstance(node, dict):
            return next((f"[{key!r}]" for key, item in node.items() if item is row[position]), "")
        if hasattr(node, "_fields"):
            return f".{node._fields[position]}"
        return f"[{position}]" if isinstance(node, list | tuple) else ""


def _are_same(now: Parts, before: Parts) -> bool:
    if len(now) != len(before):
        return False
    return all(map(is_, now, before)) or all(map(_is_same, now, before))


def _is_same(a: Any, b: Any) -> bool:
    try:
        return a is b or fingerprint(a) == fingerprint(b)
    except Mutable:
        return False


def state_key(value: Any) -> Hashable:
    """The fingerprint of any value, whether or not it can change. Raises `Uncopyable`."""
    try:
        return fingerprint(value)
    except Mutable:
        return Heap(value).key


def can_change(value: Any) -> bool:
    try:
        fingerprint(value)
    except Mutable:
        return True
    return False


def copy_of(value: Any) -> Any:
    """The value as it is now. What cannot change keeps its identity. Raises `Uncopyable`."""
    return Heap(value).copy() if can_change(value) else value
