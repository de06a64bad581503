"""What an expression evaluates to while it is compiled.

A value is an ordinary Python object, a `Term`, or one of the `Symbolic` classes. An ordinary container
never holds a term or a symbolic value, so anything else can be handed straight to CPython.
"""

import dataclasses
import itertools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NoReturn, TypeAlias, cast

import numpy

from ....language.core.exact_numbers import field_names
from ...ir import terms
from ...ir.terms import FEW, Amount, Term, Truth
from .record_classes import is_transparent

Guarded: TypeAlias = tuple[Truth, Any]

MAX_CASES = 128  # values of one number that are tried one by one
UNBOUND = object()  # the value of a name or an attribute that is not set


class Unsupported(Exception):
    """A construct that is not compiled, with how to rewrite it."""

    def __init__(self, what: str, advice: str) -> None:
        super().__init__(what, advice)
        self.what, self.advice = what, advice
        self.place: tuple[str, int] | None = None


class TooBig(Unsupported):
    """The compilation has exceeded its limit on work or terms."""


class Symbolic:
    """A value that depends on unknowns, or that only the compiler can work with."""


@dataclass(eq=False)
class SymbolicUnion(Symbolic):
    """One of several values of different kinds, such as None or a number. Just one guard holds."""

    variants: list[Guarded]


class IndexedUnion(SymbolicUnion):
    """`options[index]`: a union of so many kinds, such as the names of all cards, that they are told apart by number.

    The bounds of `index` keep it in range. Whatever has no quicker way can read `variants`, as of any union.
    """

    def __init__(self, index: Amount, options: Sequence[Any]) -> None:
        self.index, self.options = index, options

    @cached_property
    def variants(self) -> list[Guarded]:  # type: ignore[override]
        return [(terms.eq(self.index, k), option) for k, option in enumerate(self.options)]

    @cached_property
    def by_kind(self) -> dict[Hashable, Any]:
        return {kind_of(option): option for option in self.options}


@dataclass(eq=False)
class Record(Symbolic):
    """A frozen dataclass or a named tuple."""

    cls: Any
    fields: dict[str, Any]


@dataclass(eq=False)
class Seq(Symbolic):
    """A tuple of the items whose guards hold. If it is `packed`, those come before all the others."""

    items: list[Guarded]
    packed: bool = False


class UnreadItems:
    """In place of a `Seq`'s items: any items, of any number. They can be joined to others, and any other use raises."""

    was_read = False

    def __add__(self, other: object) -> "UnreadItems":
        return self

    def _read(self, *_: object) -> NoReturn:
        self.was_read = True
        raise TooBig("a tuple in the state whose length has no known bound", "keep counts, not a list")

    __radd__ = __deepcopy__ = __add__
    __iter__ = __len__ = __getitem__ = __getattr__ = __mul__ = __eq__ = _read


@dataclass(eq=False)
class SymbolicSet(Symbolic):
    """A frozenset of the values whose guards hold: known ones, and `others` that vary. No two of those are equal."""

    guards: dict[Any, Truth]
    others: Sequence[Guarded] = ()


@dataclass(eq=False)
class Scalar(Symbolic):
    """A finite float, whose `value` is its ordinal; or one of NumPy's integers or truth values."""

    cls: Any
    value: Any
    is_negative_zero: Truth = False


class UnreadText(Symbolic):
    """A string whose characters are not worked out. It can be joined, stored and printed, and nothing else."""


UNREAD_TEXT = UnreadText()


@dataclass(eq=False)
class ConstDict(Symbolic):
    """A dict that was made elsewhere, so that it cannot be changed. Its keys are known."""

    entries: dict[Any, Any]


@dataclass(eq=False)
class SymbolicRange(Symbolic):
    """A range."""

    start: Amount
    stop: Amount
    step: int = 1


@dataclass(eq=False)
class SymbolicSlice(Symbolic):
    """`start:stop:step`, as the index of an assignment or a `del`."""

    start: Any
    stop: Any
    step: Any


class Ref(Symbolic):
    """A mutable object of class `cls`. Its contents are in the path's heap, so that aliases see the same changes.

    A reference is a kind of its own, so one that depends on a condition is a union of references.
    """

    def __init__(self, cls: Any) -> None:
        self.cls = cls


class ListRef(Ref):
    """A list, whose contents are a tuple or a `Seq`."""

    def __init__(self, cls: Any = list) -> None:
        super().__init__(cls)


class DequeRef(ListRef):
    def __init__(self, maxlen: int | None = None) -> None:
        super().__init__(deque)
        self.maxlen = maxlen


class SetRef(Ref):
    """A set, whose contents are a frozenset or a `SymbolicSet`."""

    def __init__(self) -> None:
        super().__init__(set)


class DictRef(Ref):
    """A dict, a Counter or a defaultdict, whose contents are its `Entries`."""

    def __init__(self, cls: Any = dict, default_factory: Any = None) -> None:
        super().__init__(cls)
        self.default_factory = default_factory


class InstanceRef(Ref):
    """An instance of a class of the user's, whose contents are its `Attributes`."""


@dataclass(eq=False)
class Attributes(Symbolic):
    """An instance's attributes. One that is set on some paths only is a union with `UNBOUND`."""

    fields: dict[str, Any]


@dataclass(eq=False)
class Entries(Symbolic):
    """The keys and values whose guards hold, in the order of insertion. No two of those keys are equal.

    Only a change that removes no key keeps the `version`. An iterator can tell, even if the key is put back.
    """

    items: list[tuple[Truth, Any, Any]]
    version: Amount = dataclasses.field(default_factory=itertools.count().__next__)

    @cached_property
    def positions(self) -> dict[Any, list[int]] | None:
        """Where each key may stand, if all are known."""
        found: dict[Any, list[int]] = {}
        for k, (_, key, _) in enumerate(self.items):
            if not is_known(key):
                return None
            found.setdefault(key, []).append(k)
        return found


@dataclass(eq=False)
class Counted(Symbolic):
    """The contents of a list of cards, as the number of each. Runs that differ only in the order then share a node.

    `ordered` has the same cards in their order, where that is still known. Where `is_shuffled`, nobody has read it.
    """

    counts: dict[Any, Amount]
    is_shuffled: Truth = False
    ordered: Any = None

    @property
    def size(self) -> Amount:
        return terms.total(self.counts.values())


@dataclass(eq=False)
class DictView(Symbolic):
    """The "keys", "values" or "items" of a dict, as it is when they are read."""

    owner: Any
    part: str


class Mirror:
    """The class of a `Record` that stands for a mutable object in a snapshot. `extra` is its maxlen or its factory."""

    original: Any
    extra: Any
    names: tuple[str, ...]


CONTENTS = ""  # the one field of a container's mirror


@dataclass(frozen=True)
class Alias(Symbolic):
    """In a snapshot, the object that was already met at this place: a path of field names and positions."""

    place: tuple[Any, ...]


@dataclass(eq=False)
class SymbolicIterator(Symbolic):
    """An iterator, good for one pass. Its `items` are right for as long as all the `checks` pass.

    If item k comes from item k of the lists that it reads, `reread` gives the items for the lists as they are now.
    """

    items: Seq
    checks: list[Callable[[], bool]]
    reread: Callable[[], Seq] | None = None
    used: bool = False


# Gives what a reader keeps of an item, and whether it stops there.
Read: TypeAlias = Callable[[Any], tuple[Any, Truth]]


@dataclass(eq=False)
class Generator(Symbolic):
    """A generator that has not started. `produce` runs it for as long as the reader goes on."""

    produce: Callable[[Read], list[Guarded]]
    watch_names: Callable[
        [], Callable[[], bool]
    ]  # gives a check that the outer names that it reads are as they are now
    checks: list[Callable[[], bool]] = dataclasses.field(default_factory=list)
    used: bool = False


@dataclass(eq=False)
class BuiltinError(Symbolic):
    """An exception that a built-in operation raised. Only its class is known."""

    cls: type


@dataclass(eq=False)
class Bound(Symbolic):
    """A method: a function with its first argument, or the name of a built-in type's method."""

    function: Any
    owner: Any


@dataclass(eq=False)
class Super(Symbolic):
    """What `super()` gives in a method of `cls`."""

    cls: type
    owner: Any


@dataclass(eq=False)
class Instances(Symbolic):
    """One of many known objects, which can only be read. `read(getter)` is what the getter gives for that one."""

    read: Callable[[Callable[[Any], Any]], Any]


def is_known(value: object) -> bool:
    return not isinstance(value, Term | Symbolic)


def is_truth(value: object) -> bool:
    return value.sort == "bool" if isinstance(value, Term) else isinstance(value, bool)


def is_amount(value: object) -> bool:
    return value.sort != "bool" if isinstance(value, Term) else type(value) in (int, Fraction)


def class_of(value: Any) -> Any:
    return value.cls if isinstance(value, Record | Ref | Scalar | BuiltinError) else type(value)


def fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Record):
        return value.fields
    return {name: getattr(value, name) for name in field_names(type(value))}


def record(cls: Any, fields: dict[str, Any]) -> Any:
    is_ordinary = all(map(is_known, fields.values())) and not issubclass(cls, Mirror)
    return cls(**fields) if is_ordinary else Record(cls, fields)


def present(values: Iterable[Any]) -> list[Guarded]:
    return [(True, value) for value in values]


def is_dense(items: Sequence[Guarded]) -> bool:
    return not isinstance(items, UnreadItems) and all(guard is True for guard, _ in items)


def is_unread(value: Any) -> bool:
    return isinstance(value, Seq) and isinstance(value.items, UnreadItems)


def as_seq(value: Any) -> Seq:
    return value if isinstance(value, Seq) else Seq(present(value), packed=True)


def seq(items: Iterable[Guarded], packed: bool = False) -> Any:
    """A tuple of guarded items: an ordinary one, if everything about it is known."""
    if isinstance(items, UnreadItems):
        return Seq(cast(Any, items))
    kept = [item for item in items if item[0] is not False]
    if not is_dense(kept):
        return Seq(kept, packed)
    return tuple(value for _, value in kept) if all(is_known(value) for _, value in kept) else Seq(kept, True)


def guards_of(value: Any) -> dict[Any, Truth]:
    """The members of a frozenset, which must all be known."""
    if not isinstance(value, SymbolicSet):
        return dict.fromkeys(sorted(value, key=repr), True)
    if value.others:
        raise Unsupported("a set of values that vary this widely", "use a tuple, or only enums, strings and small ints")
    return value.guards


def as_set(value: Any) -> SymbolicSet:
    return value if isinstance(value, SymbolicSet) else SymbolicSet(guards_of(value))


def members(guards: dict[Any, Truth], others: Iterable[Guarded] = ()) -> Any:
    kept: dict[Any, Truth] = {value: guard for value, guard in guards.items() if guard is not False}
    varying = [other for other in others if other[0] is not False]
    is_ordinary = not varying and all(guard is True for guard in kept.values())
    return frozenset(kept) if is_ordinary else SymbolicSet(kept, varying)


def distinct(values: Iterable[Any]) -> list[Any]:
    """The possible members of a set. Of 1, True and Fraction(1) a set keeps one, and which would be lost here."""
    found: dict[Any, Any] = {}
    for value in values:
        if not _interchangeable(found.setdefault(value, value), value):
            raise Unsupported("a set with equal members of different types", "keep to one type, such as int")
    return list(found)


def _interchangeable(a: Any, b: Any) -> bool:
    """Whether two equal values also have the same types throughout."""
    if a is b or type(a) is not type(b):
        return a is b
    if type(a) is tuple:
        return all(map(_interchangeable, a, b))
    if is_transparent(type(a)):
        return all(map(_interchangeable, fields_of(a).values(), fields_of(b).values()))
    if type(a) is frozenset:
        return all(_interchangeable(x, y) for x in a for y in b if x == y)
    return type(a) in (int, Fraction, str, bytes)


def same_items(first: Sequence[Guarded], second: Sequence[Guarded]) -> bool:
    """Whether nothing was changed, not even 1 to True."""
    return len(first) == len(second) and all(
        g is h and (a is b or (type(a) in (int, Fraction, str) and terms.same(a, b)))
        for (g, a), (h, b) in zip(first, second, strict=True)
    )


def variants(value: Any) -> list[Guarded]:
    return value.variants if isinstance(value, SymbolicUnion) else [(True, value)]


def options_of(value: Any) -> Sequence[Any]:
    """The variants, without their guards."""
    return value.options if isinstance(value, IndexedUnion) else [variant for _, variant in variants(value)]


def index_of(value: Any) -> Amount:
    """Which of its `options_of` a value is."""
    if isinstance(value, IndexedUnion):
        return value.index
    return terms.first_true([guard for guard, _ in variants(value)[:-1]])


def by_kind(value: Any) -> dict[Hashable, Any]:
    """Its `options_of`, in the same order."""
    found = value.by_kind if isinstance(value, IndexedUnion) else {kind_of(v): v for v in options_of(value)}
    assert len(found) == len(options_of(value)), "the variants of a union are of different kinds"
    return found


def union_at(index: Amount, options: Sequence[Any]) -> Any:
    """`options[index]`, where the options are of different kinds and the bounds of `index` keep it in range."""
    if not isinstance(index, Term):
        return options[int(index)]
    union = IndexedUnion(index, options)
    return union if len(options) > FEW else SymbolicUnion(union.variants)


def without(union: SymbolicUnion, option: Any) -> tuple[Truth, Any]:
    """When a union is this very object, and what it is otherwise."""
    if not any(each is option for each in options_of(union)):
        return False, union
    if isinstance(union, IndexedUnion):
        at = next(k for k, each in enumerate(union.options) if each is option)
        others = [*union.options[:at], *union.options[at + 1 :]]
        places = [max(0, k - (k >= at)) for k in range(len(union.options))]
        return terms.eq(union.index, at), union_at(terms.lookup(union.index, places), others)
    kept = [variant for variant in union.variants if variant[1] is not option]
    is_it = terms.any_of(guard for guard, each in union.variants if each is option)
    return is_it, SymbolicUnion(kept) if len(kept) > 1 else kept[0][1]


def kind_of(value: Any) -> Hashable:
    """Values of one kind merge part by part. Any other value is a kind of its own, which is a tuple."""
    if is_truth(value):
        return bool
    if is_amount(value):
        return Fraction
    if isinstance(value, Record | Scalar):
        return value.cls  # type: ignore[no-any-return]
    cls: Any = type(value)
    if cls in (tuple, Seq):
        return tuple
    if cls in (frozenset, SymbolicSet):
        return frozenset
    if cls in (str, bytes, Alias):
        return cls, value
    if cls is float or isinstance(value, numpy.number | numpy.bool_):
        return cls, repr(value)
    return cls if cls in (Attributes, Entries, Counted) or is_transparent(cls) else (cls, id(value))


def parts_of(value: Any) -> Iterable[Any]:
    """The values directly inside an immutable symbolic one."""
    match value:
        case SymbolicUnion():
            return options_of(value)
        case Seq():
            return () if is_unread(value) else (item for _, item in value.items)
        case Record() | Attributes():
            return value.fields.values()
        case SymbolicSet():
            return (*value.guards, *(member for _, member in value.others))
        case Entries():
            return (part for _, *pair in value.items for part in pair)
    return ()


def has_part(value: Any, test: Callable[[Any], bool]) -> bool:
    """Whether the value, or one at any depth in it, passes the test. It does not look into the heap."""
    if isinstance(value, Term):
        return False
    if not isinstance(value, SymbolicUnion | Seq | Record | SymbolicSet | Entries):
        return test(value)
    found = vars(value).setdefault("_has_part", {})
    if test not in found:
        found[test] = test(value) or any(has_part(part, test) for part in parts_of(value))
    return found[test]  # type: ignore[no-any-return]


def is_ref(value: Any) -> bool:
    return isinstance(value, Ref)


def cases(value: Any) -> list[Guarded] | None:
    """The known values that `value` can be, if they are few."""
    found: list[Guarded] = []
    for guard, variant in variants(value):
        if isinstance(variant, Scalar):
            if (options := cases(variant.value)) is None or issubclass(variant.cls, float | numpy.floating):
                return None
            found += [(terms.and_(guard, condition), variant.cls(case)) for condition, case in options]
        elif not isinstance(variant, Term):
            found.append((guard, variant))
        elif variant.sort == "bool":
            found += [(terms.and_(guard, terms.eq(variant, case)), case) for case in (False, True)]
        elif variant.sort == "int" and variant.hi - variant.lo < MAX_CASES:
            span = range(int(variant.lo), int(variant.hi) + 1)
            found += [(terms.and_(guard, terms.eq(variant, case)), case) for case in span]
        else:
            return None
    return found
