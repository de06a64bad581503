"""What a player sees, as a multiset of tokens. One function serves values from CPython and compiled ones alike.

Each part of a value has a *label*: a whole number is its own, and the rest have hashes. A token is a label at a path.
An item of a sequence gives a token at its position, and a *loose* one at a path with no positions, so that a hand with
the right cards in the wrong places is nearly right.

Two values that a player cannot tell apart, as `key_of` has it, have the same tokens. The reverse may fail: hashes can
collide, and what the compiled rules do not keep is left out. That only makes the player know less.
"""

import math
from collections import deque
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any, NamedTuple

import numpy

from ...compiler.ir import terms
from ...compiler.ir.terms import Amount, Term, Truth
from ...compiler.symbolic.core.merging import first_of
from ...compiler.symbolic.core.values import (
    CONTENTS,
    UNREAD_TEXT,
    Counted,
    Guarded,
    IndexedUnion,
    Mirror,
    Record,
    Scalar,
    Seq,
    Symbolic,
    SymbolicSet,
    SymbolicUnion,
    Unsupported,
    as_seq,
    as_set,
    is_dense,
    is_known,
    is_unread,
)
from ...compiler.symbolic.operations.sequences import packed
from ...language.core.strict_equality import named_parts
from ..imperfect_information.observations import key_of
from ..imperfect_information.visible import without_aliases

Path = tuple[Hashable, ...]

OPTIONS_PATH = 1  # The number of a loose path is odd.
_PRIME, _OTHER_PRIME, _MULTIPLIER = 2**31 - 1, 2**31 - 19, 1_583_458_089
_FIRST_NAME = 1_500_000_000  # the label of a name that the compiled rules do not have; the others follow
_FRACTION_BITS = 24
_MAX_RANGE, _MAX_DEPTH = 1000, 40
_ANY = ...  # in a path, in place of a position


class Token(NamedTuple):
    path: int
    label: Amount
    times: Amount


class Tokeniser:
    """It first learns from the compiled values, and is then `close`d, so that no run of the game changes it."""

    def __init__(self) -> None:
        self._paths: dict[Path, int] = {}
        self._names: dict[Hashable, int] = {}
        self._unordered: set[Path] = set()  # where the compiled rules keep no order
        self._unread: set[Path] = set()  # where they keep nothing
        self._is_closed = False

    def close(self, values: Iterable[tuple[Any, Path]]) -> None:
        """Learn from these snapshots. What one of them does not keep is then left out of all, so that takes rounds."""
        listed, known = list(values), -1
        while known < (known := len(self._unordered) + len(self._unread)):
            for value, path in listed:
                self.tokens(value, path)
        self._is_closed = True

    def tokens(self, snapshot: Any, path: Path) -> list[Token]:
        found: list[Token] = []
        value = without_aliases(snapshot, (), True, {})
        found.append(Token(self._number_of(path), self._walk(value, path, 1, found), 1))
        return [token for token in found if not terms.same(token.times, 0)]

    def label(self, snapshot: Any, path: Path) -> Amount:
        return self._walk(without_aliases(snapshot, (), True, {}), path, 1, None)

    def _number_of(self, path: Path) -> int:
        if not self._is_closed:
            self._paths.setdefault(path, 2 * len(self._paths) + 2 + (path[-1] is _ANY))
        return self._paths.get(path, 0)

    def _name(self, key: Hashable) -> int:
        if not self._is_closed:
            self._names.setdefault(key, _FIRST_NAME + 1 + len(self._names))
        return self._names.get(key, _FIRST_NAME)

    def _learn(self, paths: set[Path], path: Path) -> None:
        if not self._is_closed:
            paths.add(path)

    def _walk(self, value: Any, path: Path, times: Amount, found: list[Token] | None) -> Amount:
        """The value's label. The tokens of its parts are added to `found`, so many `times` each."""
        if len(path) > _MAX_DEPTH:
            raise _unsupported()
        if value is UNREAD_TEXT or is_unread(value):
            self._learn(self._unread, path)
        if path in self._unread or value is UNREAD_TEXT or is_unread(value):
            return 0
        match value:
            case bool() | Term(sort="bool"):
                return terms.ite(value, self._name((bool, True)), self._name((bool, False)))  # type: ignore[no-any-return]
            case Enum() | str() | None:
                return self._name(key_of(value))
            case int() | Fraction() | Term():
                return _label_of_number(value)
            case float() | Decimal() if math.isfinite(value):
                return _label_of_number(Fraction(value))
            case numpy.ndarray() | numpy.generic():
                return self._walk(value.tolist(), path, times, found)
            case Scalar() if not issubclass(value.cls, float | numpy.floating):
                return self._walk(value.value, path, times, found)
            case SymbolicUnion():
                return self._union(value, path, times, found)
            case Record() if issubclass(value.cls, Mirror):
                if CONTENTS not in value.fields:
                    return self._record(value.cls.original, value.fields, path, times, found)
                if issubclass(value.cls.original, dict):
                    rows = ((guard, as_seq(row).items) for guard, row in as_seq(value.fields[CONTENTS]).items)
                    return self._mapping([(g, key, item) for g, ((_, key), (_, item)) in rows], path, times, found)
                return self._walk(value.fields[CONTENTS], path, times, found)
            case Record():
                return self._record(value.cls, value.fields, path, times, found)
            case Counted():
                self._learn(self._unordered, path)
                return self._bag(tuple, [(n, card) for card, n in value.counts.items()], path, times, found)
            case SymbolicSet() | frozenset() | set():
                members = [*((guard, member) for member, guard in as_set(value).guards.items()), *as_set(value).others]
                return self._bag(set, _counted(members), path, times, found)
            case Mapping():
                return self._mapping([(True, key, item) for key, item in value.items()], path, times, found)
            case Seq() | tuple() | list() | deque() | range() if not hasattr(value, "_fields"):
                if isinstance(value, range) and value[_MAX_RANGE:]:
                    raise _unsupported()
                return self._sequence(as_seq(value), path, times, found)
            case Symbolic():
                raise _unsupported()
        kind: Any = type(value)
        if kind.__eq__ is not object.__eq__ and (fields := named_parts(value)) is not None:
            return self._record(kind, fields, path, times, found)
        return self._name(key_of(value))

    def _union(self, value: SymbolicUnion, path: Path, times: Amount, found: list[Token] | None) -> Amount:
        labels = [self._walk(variant, path, terms.ite(guard, times, 0), found) for guard, variant in value.variants]
        if isinstance(value, IndexedUnion) and len(known := [x for x in labels if isinstance(x, int)]) == len(labels):
            return terms.lookup(value.index, known)
        label: Amount = first_of([(guard, each) for (guard, _), each in zip(value.variants, labels, strict=True)])
        return label

    def _record(
        self, cls: type, fields: dict[str, Any], path: Path, times: Amount, found: list[Token] | None
    ) -> Amount:
        digest: Amount = self._name(cls)
        for name in sorted(fields):
            digest = _extended(digest, label := self._walk(fields[name], (*path, name), times, found))
            if found is not None:
                found.append(Token(self._number_of((*path, name)), label, times))
        return _scrambled(digest)

    def _sequence(self, value: Seq, path: Path, times: Amount, found: list[Token] | None) -> Amount:
        # Those of some known items that pass a test: their order says next to nothing, and is costly to work out.
        if not (value.packed or is_dense(value.items)) and all(is_known(item) for _, item in value.items):
            self._learn(self._unordered, path)
        if path in self._unordered:
            return self._bag(tuple, _counted(value.items), path, times, found)
        digest: Amount = self._name(tuple)
        for k, (guard, item) in enumerate(packed(value)):
            own = terms.ite(guard, times, 0)
            label = self._walk(item, (*path, k), own, found)
            digest = terms.ite(guard, _extended(digest, label), digest)
            if found is not None:
                found += (Token(self._number_of(at), label, own) for at in ((*path, k), _loose(path)))
        return _scrambled(digest)

    def _bag(
        self, kind: type, members: list[tuple[Amount, Any]], path: Path, times: Amount, found: list[Token] | None
    ) -> Amount:
        labels = [(count, self._walk(member, (*path, _ANY), 1, None)) for count, member in members]
        if found is not None:
            found += (Token(self._number_of((*path, _ANY)), label, terms.mul(n, times)) for n, label in labels)
        return _summed(self._name(kind), labels)

    def _mapping(
        self, rows: list[tuple[Truth, Any, Any]], path: Path, times: Amount, found: list[Token] | None
    ) -> Amount:
        labels = []
        for guard, key, item in rows:
            own = terms.ite(guard, times, 0)
            digest = _extended(1, self._walk(key, (*path, _ANY), 1, None))
            digest = _extended(digest, self._walk(item, (*path, dict), own, found))
            labels.append((terms.ite(guard, 1, 0), digest))
            if found is not None:
                found.append(Token(self._number_of((*path, _ANY)), digest, own))
        return _summed(self._name(dict), labels)


def _unsupported() -> Unsupported:
    return Unsupported("this kind of value in `sees` or among the options", "")


def _counted(items: Iterable[Guarded]) -> list[tuple[Amount, Any]]:
    return [(terms.ite(guard, 1, 0), item) for guard, item in items]


def _loose(path: Path) -> Path:
    return *(_ANY if type(part) is int else part for part in path), _ANY


def _label_of_number(number: Amount) -> Amount:
    if terms.sort_of(number) == "int":
        return number
    whole = terms.floor(number)
    return terms.add(whole, terms.mul(terms.floor(terms.mul(terms.sub(number, whole), 2**_FRACTION_BITS)), 2**32))


def _extended(digest: Amount, label: Amount) -> Amount:
    """A step of a polynomial hash. No intermediate value needs more than 63 bits."""
    return terms.mod(terms.add(terms.mul(digest, _MULTIPLIER), terms.mod(label, _PRIME)), _PRIME)


def _scrambled(digest: Amount) -> Amount:
    """It is not linear, so that the parts of nested values do not commute."""
    spread = _extended(digest, 1)
    return terms.mod(terms.mul(spread, spread), _OTHER_PRIME)


def _summed(kind: int, labels: list[tuple[Amount, Amount]]) -> Amount:
    addends = (terms.mul(count, _scrambled(_extended(kind, label))) for count, label in labels)
    return _extended(kind, terms.total(addends))
