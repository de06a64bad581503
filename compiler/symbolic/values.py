"""What an expression evaluates to while it is compiled, and how two such values merge at an `if`.

A value is an ordinary Python object, a `Term`, or one of the `Symbolic` classes. An ordinary container
never holds a term or a symbolic value, so anything else can be handed straight to CPython.
"""

import dataclasses
import inspect
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import cache, cached_property
from itertools import zip_longest
from typing import Any, NoReturn, TypeAlias, cast

from ...language.core.annotations import signature_of
from ...language.core.exact_numbers import Opaque, exact, field_names, is_frozen_dataclass, is_named_tuple
from ..ir import terms
from ..ir.terms import FEW, Amount, Term, Truth

Guarded: TypeAlias = tuple[Truth, Any]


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
    """A set or frozenset of the known values whose guards hold."""

    guards: dict[Any, Truth]
    cls: type = frozenset


@dataclass(eq=False)
class ConstDict(Symbolic):
    """A dict with known keys."""

    entries: dict[Any, Any]


@dataclass(eq=False)
class SymbolicRange(Symbolic):
    """A range."""

    start: Amount
    stop: Amount
    step: int = 1


class ListRef(Symbolic):
    """A list. Its contents are in the path's heap, so that two names for one list see the same changes."""


@dataclass(eq=False)
class SymbolicDict(Symbolic):
    """A dict that may change, or whose keys vary: a list of (key, value) pairs, in the order of insertion."""

    pairs: ListRef


@dataclass(eq=False)
class SymbolicIterator(Symbolic):
    """An iterator, good for one pass. `sources` are the lists that it reads, as they were when it was made."""

    items: list[Guarded]
    sources: dict[ListRef, Seq]
    is_aligned: bool = False  # whether item k comes from item k of each source
    used: bool = False


@dataclass(eq=False)
class Bound(Symbolic):
    """A method: a function with its first argument, or the name of a built-in type's method."""

    function: Any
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


def is_generated(cls: type, method: str) -> bool:
    """Whether a class's method is the one that @dataclass wrote for this very class."""
    function = vars(cls).get(method)
    return getattr(getattr(function, "__code__", None), "co_filename", None) == "<string>"


_HOOKS = {"__getattr__", "__getattribute__", "__post_init__", "__bool__", "__len__", "__ne__"}
_TUPLE_HOOKS = {f"__{name}__" for name in ("eq", "lt", "le", "gt", "ge", "getitem", "iter", "contains", "reversed")}


def is_transparent(cls: Any) -> bool:
    """Whether an instance is nothing but its fields, so that a `Record` can stand for it."""
    return _is_transparent(cls)


@cache
def _is_transparent(cls: Any) -> bool:
    own = {name for base in cls.__mro__ if base not in (object, tuple) for name in vars(base)}
    if own & _HOOKS or any("__call__" in vars(meta) for meta in type(cls).__mro__[:-2]):
        return False
    if is_named_tuple(cls):
        return cls.__bases__ == (tuple,) and not own & _TUPLE_HOOKS
    if not is_frozen_dataclass(cls) or issubclass(cls, Opaque | Enum) or cls.__new__ is not object.__new__:
        return False
    if not (is_generated(cls, "__init__") and is_generated(cls, "__eq__")):
        return False
    fields = dataclasses.fields(cls)
    plain = all(field.init and field.compare and not _is_computed(cls, field.name) for field in fields)
    return plain and len(signature_of(cls.__init__).parameters) == len(fields) + 1


def _is_computed(cls: type, name: str) -> bool:
    """Whether a descriptor stands between a field and its readers."""
    member = inspect.getattr_static(cls, name, None)
    return hasattr(type(member), "__set__") and not inspect.ismemberdescriptor(member)


def class_of(value: Any) -> Any:
    return value.cls if isinstance(value, Record) else type(value)


def fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Record):
        return value.fields
    return {name: getattr(value, name) for name in field_names(type(value))}


def record(cls: Any, fields: dict[str, Any]) -> Any:
    return cls(**fields) if all(map(is_known, fields.values())) else Record(cls, fields)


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
    return value.guards if isinstance(value, SymbolicSet) else dict.fromkeys(sorted(value, key=repr), True)


def members(guards: dict[Any, Truth], cls: type) -> Any:
    kept: dict[Any, Truth] = {value: guard for value, guard in guards.items() if guard is not False}
    return cls(kept) if all(guard is True for guard in kept.values()) else SymbolicSet(kept, cls)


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


def may_hold_double(value: Any) -> bool:
    return any(is_known(variant) and exact(variant) is not variant for variant in options_of(value))


def kind_of(value: Any) -> Hashable:
    """Values of one kind merge part by part. Any other value is a kind of its own."""
    cls = value.cls if isinstance(value, Record | SymbolicSet) else type(value)
    if is_truth(value):
        return bool
    if is_amount(value):
        return Fraction
    if cls in (tuple, Seq):
        return tuple
    if cls is frozenset or is_transparent(cls):
        return cls
    return (cls, value) if cls in (str, bytes, float) else (cls, id(value))


def merge(condition: Truth, a: Any, b: Any) -> Any:
    """`a if condition else b`."""
    if a is b or condition is True:
        return a
    if condition is False:
        return b
    if isinstance(a, IndexedUnion) or isinstance(b, IndexedUnion):
        return _merge_indexed(condition, a, b)
    first = {kind_of(value): (guard, value) for guard, value in variants(a)}
    second = {kind_of(value): (guard, value) for guard, value in variants(b)}
    if len(first | second) > FEW:
        return _merge_indexed(condition, a, b)
    merged = []
    for kind in first | second:
        guard, one = first.get(kind) or (False, second[kind][1])
        other_guard, other = second.get(kind) or (False, one)
        guard = terms.ite(condition, guard, other_guard)
        if guard is not False:
            merged.append((guard, _merge_alike(condition, kind, one, other)))
    return SymbolicUnion(merged) if len(merged) > 1 else merged[0][1] if merged else a


def _merge_indexed(condition: Truth, a: Any, b: Any) -> Any:
    """The value with more kinds keeps its numbering, and the other is renumbered to match."""
    if len(options_of(a)) < len(options_of(b)):
        condition, a, b = terms.not_(condition), b, a
    first, second = options_of(a), options_of(b)
    if len(first) == len(second) and all(map(operator.is_, first, second)):
        return union_at(terms.ite(condition, index_of(a), index_of(b)), first)
    options, others = dict(by_kind(a)), by_kind(b)
    for kind, option in others.items():
        options[kind] = _merge_alike(condition, kind, options.get(kind, option), option)
    places = dict(zip(options, range(len(options)), strict=True))
    renumbered = terms.lookup(index_of(b), [places[kind] for kind in others])
    merged = union_at(terms.ite(condition, index_of(a), renumbered), list(options.values()))
    if isinstance(merged, IndexedUnion):
        merged.by_kind = options  # It would only be worked out again.
    return merged


def _merge_alike(condition: Truth, kind: Hashable, a: Any, b: Any) -> Any:
    if a is b or isinstance(kind, tuple):
        return a
    if kind in (bool, Fraction):
        return terms.ite(condition, a, b)
    if is_unread(a) or is_unread(b):
        return a if is_unread(a) else b
    if kind is tuple:
        first, second = as_seq(a), as_seq(b)
        items = []
        for one, other in zip_longest(first.items, second.items):
            one, other = one or (False, other[1]), other or (False, one[1])
            items.append((terms.ite(condition, one[0], other[0]), merge(condition, one[1], other[1])))
        return seq(items, first.packed and second.packed)
    if kind is frozenset:
        x, y = guards_of(a), guards_of(b)
        guards = {v: terms.ite(condition, x.get(v, False), y.get(v, False)) for v in distinct([*x, *y])}
        return members(guards, frozenset)
    others = fields_of(b)
    return record(kind, {name: merge(condition, value, others[name]) for name, value in fields_of(a).items()})


def first_of(options: Sequence[Guarded]) -> Any:
    """The first value whose guard holds, or else the last."""
    if len(options) > FEW:
        return select([value for _, value in options], terms.first_true([guard for guard, _ in options[:-1]]))
    result = options[-1][1]
    for guard, value in reversed(options[:-1]):
        result = merge(guard, value, result)
    return result


def select(values: Sequence[Any], index: Amount, offset: int = 0) -> Any:
    """`values[index - offset]`, for an index that is in range."""
    if len(values) == 1:
        return values[0]
    if len(values) > FEW and isinstance(index, Term) and all(map(is_known, values)):
        first, last = (int(min(max(edge - offset, 0), len(values) - 1)) for edge in (index.lo, index.hi))
        return _tabulate(values[first : last + 1], terms.sub(index, offset + first))
    half = len(values) // 2
    early = terms.lt(index, offset + half)
    earlier = select(values[:half], index, offset) if early is not False else None
    later = select(values[half:], index, offset + half) if early is not True else None
    return merge(early, earlier, later)


def _tabulate(values: Sequence[Any], index: Amount) -> Any:
    """`select` among known values, with one `lookup` for each number in them."""
    if all(value is values[0] for value in values):
        return values[0]
    kinds = list(map(kind_of, values))
    options = dict(zip(kinds, values, strict=True))
    for kind, example in options.items():
        if not isinstance(kind, tuple):
            alike = [value if own == kind else example for own, value in zip(kinds, values, strict=True)]
            options[kind] = _tabulate_alike(kind, alike, index)
    places = {kind: k for k, kind in enumerate(options)}
    return union_at(terms.lookup(index, [places[kind] for kind in kinds]), list(options.values()))


def _tabulate_alike(kind: Hashable, values: Sequence[Any], index: Amount) -> Any:
    if kind is bool:
        return terms.eq(terms.lookup(index, list(map(int, values))), 1)
    if kind is Fraction:
        return terms.lookup(index, values)
    if kind is tuple:
        size, longest = terms.lookup(index, list(map(len, values))), max(values, key=len)
        columns = ([(value if k < len(value) else longest)[k] for value in values] for k in range(len(longest)))
        return seq(((terms.lt(k, size), _tabulate(column, index)) for k, column in enumerate(columns)), packed=True)
    if kind is frozenset:
        possible = distinct(member for value in values for member in guards_of(value))
        return members({m: _tabulate_alike(bool, [m in value for value in values], index) for m in possible}, frozenset)
    names = field_names(kind)
    return record(kind, {name: _tabulate([getattr(value, name) for value in values], index) for name in names})


def concrete(value: Any, evaluate: Callable[[Any], Any]) -> Any:
    """The ordinary Python value that `value` stands for."""
    match value:
        case Term():
            return Fraction(evaluate(value)) if value.sort == "real" else evaluate(value)
        case IndexedUnion():
            return concrete(value.options[evaluate(value.index)], evaluate)
        case SymbolicUnion():
            chosen = (variant for guard, variant in value.variants if evaluate(guard))
            return concrete(next(chosen, value.variants[-1][1]), evaluate)
        case Record():
            return value.cls(**{name: concrete(field, evaluate) for name, field in value.fields.items()})
        case Seq() if is_unread(value):
            return ()
        case Seq():
            return tuple(concrete(item, evaluate) for guard, item in value.items if evaluate(guard))
        case SymbolicSet():
            return value.cls(member for member, guard in value.guards.items() if evaluate(guard))
    return value


def map_terms(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A value that `concrete` can rebuild, with each of its terms replaced."""
    match value:
        case Term():
            return replace(value)
        case IndexedUnion():
            return IndexedUnion(map_terms(value.index, replace), [map_terms(part, replace) for part in value.options])
        case SymbolicUnion(parts) | Seq(parts):
            mapped = [(map_terms(guard, replace), map_terms(part, replace)) for guard, part in parts]
            return Seq(mapped, value.packed) if isinstance(value, Seq) else SymbolicUnion(mapped)
        case Record():
            return Record(value.cls, {name: map_terms(part, replace) for name, part in value.fields.items()})
        case SymbolicSet():
            return SymbolicSet({member: map_terms(guard, replace) for member, guard in value.guards.items()}, value.cls)
    return value


def terms_in(value: Any) -> list[Term]:
    found: list[Term] = []
    map_terms(value, found.append)
    return found


def require_data(value: Any) -> Any:
    """`value`, if `concrete` can rebuild it."""
    match value:
        case SymbolicUnion():
            for part in options_of(value):
                require_data(part)
        case Seq(parts):
            for _, part in parts:
                require_data(part)
        case Record():
            for part in value.fields.values():
                require_data(part)
        case Symbolic() if not (isinstance(value, SymbolicSet) and value.cls is frozenset):
            raise Unsupported("a list, dict or function as a drawn value", "use tuples, enums or strings")
    return value
