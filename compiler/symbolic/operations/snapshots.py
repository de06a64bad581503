"""Moving graphs of mutable objects between three forms: Python's own, the heap, and snapshots.

A snapshot is an immutable tree, which a `Shape` can lay out. Each object stands in it as a `Mirror` record where it is
first met, depth first, and as an `Alias` of that place wherever else. So isomorphic graphs have equal snapshots.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable
from fractions import Fraction
from typing import Any

from ....language.core.strict_equality import attributes_of
from ....language.decks.pile import Pile, entries_of
from ....language.decks.pools import MARKERS, Pool, known_cards
from ....language.instrument.shared_objects import shared_objects
from ...ir import terms
from ...ir.terms import Truth
from ..core.card_counts import as_counted, without_order
from ..core.concretise import Place
from ..core.known_values import has_plain_instances, is_frozen
from ..core.merging import first_of, merge
from ..core.path_state import PathState
from ..core.record_classes import is_transparent
from ..core.values import (
    CONTENTS,
    UNBOUND,
    Alias,
    Attributes,
    Counted,
    DequeRef,
    DictRef,
    Entries,
    Guarded,
    InstanceRef,
    ListRef,
    Mirror,
    Record,
    Ref,
    Seq,
    SetRef,
    SymbolicUnion,
    Unsupported,
    as_seq,
    fields_of,
    has_part,
    is_known,
    is_ref,
    present,
    record,
    seq,
    variants,
    without,
)
from .sequences import packed, pair

_DICTS = (dict, Counter, defaultdict)
_mirrors: dict[Hashable, Any] = {}


def _mirror(cls: Any, names: Iterable[str], extra: Any = None) -> Any:
    names = tuple(names)
    if (key := (cls, frozenset(names), extra)) not in _mirrors:
        _mirrors[key] = type(
            cls.__name__,
            (Mirror,),
            {"original": cls, "names": names, "extra": staticmethod(extra) if callable(extra) else extra},
        )
    return _mirrors[key]


def _is_mirrored(value: Any) -> bool:
    return isinstance(value, Alias) or (isinstance(value, Record) and issubclass(value.cls, Mirror))


class Loader:
    """Copies Python's objects to the heap. Those that fail `is_own` outlive the run, and stay as they are."""

    def __init__(self, path: PathState, is_own: Callable[[Any], bool]) -> None:
        self.path, self.is_own = path, is_own
        self.loaded: dict[int, Any] = {}
        self._frozen: dict[int, Any] = {}

    def load(self, value: Any) -> Any:
        cls = type(value)
        if cls in (int, str, bool, Fraction) or is_frozen(value, self._frozen):
            return value
        if id(value) in self.loaded:
            return self.loaded[id(value)]
        if cls is tuple:
            return seq(present(map(self.load, value)))
        if is_transparent(cls):
            return record(cls, {name: self.load(part) for name, part in fields_of(value).items()})
        if not self.is_own(value):
            return value
        self.loaded[id(value)] = ref = self._new_ref(value)
        self.path.heap[ref] = self._contents(value)
        return ref

    def _new_ref(self, value: Any) -> Ref:
        cls = type(value)
        if cls in (list, Pile, deque):
            return DequeRef(value.maxlen) if cls is deque else ListRef()
        if cls in _DICTS:
            return DictRef(cls, getattr(value, "default_factory", None))
        if cls is set and is_frozen(tuple(value), self._frozen):
            return SetRef()
        if has_plain_instances(cls) and not isinstance(value, BaseException):  # type: ignore[arg-type]
            return InstanceRef(cls)
        raise Unsupported("this kind of value in the state", "use numbers, enums, lists, dicts and plain classes")

    def _contents(self, value: Any) -> Any:
        if type(value) is Pile and not MARKERS.isdisjoint(map(type, places := entries_of(value))):
            is_one_pool = type(places[0]) is Pool and all(each is places[0] for each in list.__iter__(value))
            if (
                not is_one_pool
                or (cards := known_cards(places)) is None
                or not MARKERS.isdisjoint(map(type, places[0].kinds))
            ):
                raise without_order()
            return Counted(as_counted(tuple(cards)).counts, is_shuffled=True)
        if isinstance(value, list | deque):
            return seq(present(map(self.load, entries_of(value) if type(value) is Pile else value)))
        if isinstance(value, dict):
            return Entries([(True, self.load(key), self.load(item)) for key, item in value.items()])
        if isinstance(value, set):
            return frozenset(value)
        return Attributes({name: self.load(part) for name, part in attributes_of(value).items()})


class Freezer:
    """Makes one snapshot. Objects that are `pinned` stay references."""

    def __init__(self, path: PathState, pinned: Container[Ref] = ()) -> None:
        self.path, self.pinned = path, pinned
        self.places: dict[Ref, list[tuple[Truth, Place]]] = {}  # where each object is first met, if the guard holds
        self._open: dict[Ref, Place] = {}  # the objects that the current place is inside

    def freeze(self, value: Any, at: Place = (), guard: Truth = True) -> Any:
        if not has_part(value, is_ref):
            return value
        self.path.spend()
        match value:
            case SymbolicUnion():
                return first_of([(g, self.freeze(part, at, terms.and_(guard, g))) for g, part in value.variants])
            case Seq():
                items = enumerate(packed(value))
                return seq([(g, self.freeze(item, (*at, k), terms.and_(guard, g))) for k, (g, item) in items], True)
            case Record():
                return Record(value.cls, self._fields(value.fields, at, guard))
            case Ref() if value not in self.pinned:
                return self._object(value, at, guard)
        return value

    def _fields(self, fields: dict[str, Any], at: Place, guard: Truth) -> dict[str, Any]:
        return {name: self.freeze(part, (*at, name), guard) for name, part in fields.items()}

    def _object(self, ref: Ref, at: Place, guard: Truth) -> Any:
        if ref in self._open:
            return Alias(self._open[ref])
        earlier = self.places.setdefault(ref, [])
        aliases = [(g, Alias(place)) for g, place in earlier if place != at and terms.and_(g, guard) is not False]
        if (is_new := terms.and_(guard, terms.not_(terms.any_of(g for g, _ in aliases)))) is False and aliases:
            return first_of(aliases)
        earlier.append((is_new, at))
        self._open[ref] = at
        mirrored = self.contents(ref, at, is_new)
        del self._open[ref]
        return first_of([*aliases, (True, mirrored)])

    def contents(self, ref: Ref, at: Place, guard: Truth = True) -> Any:
        """The object's own record."""
        held = self.path.read(ref)
        if isinstance(held, Attributes):
            return self._instance(ref.cls, held.fields, at, guard)
        if isinstance(held, Counted):
            held = Counted(held.counts, held.is_shuffled)
        if isinstance(held, Entries):
            held = seq((g, pair(key, item)) for g, key, item in held.items)
        extra = getattr(ref, "maxlen", getattr(ref, "default_factory", None))
        if not is_known(extra) or "<locals>" in getattr(extra, "__qualname__", ""):
            raise Unsupported("a defaultdict in the state whose factory is a local function", "use int or list")
        return Record(_mirror(ref.cls, [CONTENTS], extra), self._fields({CONTENTS: held}, at, guard))

    def _instance(self, cls: Any, fields: dict[str, Any], at: Place, guard: Truth) -> Any:
        """An object that may lack an attribute has a mirror with it, and one without."""
        fields = {name: part for name, part in fields.items() if part is not UNBOUND}
        for name, part in fields.items():
            is_unset, value = without(part, UNBOUND) if isinstance(part, SymbolicUnion) else (False, part)
            if is_unset is not False:
                lacking = self._instance(cls, fields | {name: UNBOUND}, at, terms.and_(guard, is_unset))
                having = self._instance(cls, fields | {name: value}, at, terms.and_(guard, terms.not_(is_unset)))
                return merge(is_unset, lacking, having)
        mirror = _mirror(cls, fields)
        return Record(mirror, self._fields({name: fields[name] for name in mirror.names}, at, guard))


class Thawer:
    """Puts the objects of one snapshot on the heap."""

    def __init__(self, path: PathState) -> None:
        self.path = path
        self._refs: dict[Place, list[Guarded]] = {}

    def thaw(self, value: Any, at: Place = (), guard: Truth = True) -> Any:
        if not has_part(value, _is_mirrored):
            return value
        match value:
            case SymbolicUnion():
                return first_of([(g, self.thaw(part, at, terms.and_(guard, g))) for g, part in value.variants])
            case Seq():
                items = enumerate(packed(value))
                return seq([(g, self.thaw(item, (*at, k), terms.and_(guard, g))) for k, (g, item) in items], True)
            case Alias():
                return first_of(self._refs.get(value.place) or [(True, None)])
            case Record() if issubclass(value.cls, Mirror):
                self._refs.setdefault(at, []).append((guard, ref := _blank(value.cls)))
                return self.path.allocate(ref, self._contents(ref, value, at, guard))
        return Record(value.cls, self._fields(value, at, guard))

    def _fields(self, value: Record, at: Place, guard: Truth) -> dict[str, Any]:
        return {name: self.thaw(part, (*at, name), guard) for name, part in value.fields.items()}

    def _contents(self, ref: Ref, value: Record, at: Place, guard: Truth) -> Any:
        fields = self._fields(value, at, guard)
        if isinstance(ref, DictRef):
            rows = ((g, as_seq(row).items) for g, row in as_seq(fields[CONTENTS]).items)
            return Entries([(g, key, item) for g, ((_, key), (_, item)) in rows])
        return Attributes(fields) if isinstance(ref, InstanceRef) else fields[CONTENTS]

    def refill(self, ref: Ref, mirrored: Any, at: Place) -> None:
        """Give a pinned object the contents that `Freezer.contents` made a record of."""
        self.path.heap[ref] = first_of([(g, self._contents(ref, each, at, g)) for g, each in variants(mirrored)])


def _blank(mirror: Any) -> Ref:
    cls = mirror.original
    if cls in _DICTS:
        return DictRef(cls, mirror.extra)
    return (
        ListRef()
        if cls is list
        else DequeRef(mirror.extra)
        if cls is deque
        else SetRef()
        if cls is set
        else InstanceRef(cls)
    )


def freeze(path: PathState, value: Any) -> Any:
    return Freezer(path).freeze(value)


def thaw(path: PathState, snapshot: Any) -> Any:
    return Thawer(path).thaw(snapshot)


def snapshot_of(state: Any) -> Any:
    """Of a state that a run in CPython has reached."""
    shared, path = shared_objects().by_id, PathState()
    return freeze(path, Loader(path, lambda value: id(value) not in shared).load(state))


def objects_in(value: Any) -> set[int]:
    """The identities of all that a `Loader` could reach from a value."""
    found, pending = set[int](), [value]
    while pending:
        if id(part := pending.pop()) not in found and type(part) not in (int, str, bool, float, Fraction):
            found.add(id(part))
            if isinstance(part, dict):
                pending += [*part, *part.values()]
            elif type(part) in (list, deque) or isinstance(part, tuple):
                pending += part
            elif has_plain_instances(type(part)):  # type: ignore[arg-type]
                pending += attributes_of(part).values()
    return found
