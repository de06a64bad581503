"""Snapshots: a hashable encoding of everything that the rest of a run can read, from which the run can be resumed.

Two runs with equal snapshots go on alike. A snapshot has the live variables of each frame and all that they lead to.
Mutable objects are numbered as they are met, so it also says which references share an object. Objects that were there
before the search never change, and are kept by reference. A value of any other kind makes the snapshot fail.

An encoding is an int, a string or None for itself, a `Constant`, or a method of `Decoder` followed by its arguments.
"""

import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial
from itertools import groupby
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy

from ....language.core.exact_numbers import Opaque, is_frozen_dataclass, is_named_tuple
from ....language.core.float_mode import is_in_doubles
from ....language.core.transformer import HELPER
from ....language.decks.pile import Pile, PileIterator, entries_of
from ....language.decks.pools import MARKERS, Pool, Shared
from ....language.draws.uniform import Interval, Uniform
from ....language.instrument.set_order.dict_iteration import VIEW_OF, DictIterator
from ....language.simulation.object_graph import Variable
from .abstract_values import Bag, ListLog, Log, Slot, StandIn, Total, can_be_bag, can_be_log, contents_of, observe
from .blocks import PREFIX
from .codebook import UNBOUND, Codebook, Constant, NoSnapshot
from .decoder import Decoder
from .frames import FINISHED, Frame, Generator
from .inspection import is_users

_MAX_ITEM_SLOTS = 8  # in a longer container, nothing is left out
_MAX_UNPACKED = 16  # items; a longer tuple is kept whole
_ITERATORS: tuple[Any, ...] = (iter([]), iter(()), iter(""), iter("é"), iter(int, 1), reversed([]), reversed(()))
# Their `__reduce__` gives all their state, and refers to the objects that they read rather than to copies.
_REDUCIBLE = {
    *map(type, _ITERATORS),
    enumerate,
    zip,
    map,
    filter,
    deque,
    Counter,
    defaultdict,
    OrderedDict,
    PileIterator,
}
_ATOMS = {int, str, type(None), Constant}


class _EverySlot:
    def __contains__(self, slot: Slot) -> bool:
        return True


_EVERY_SLOT = _EverySlot()


class Encoder:
    """Makes one snapshot. `totals` gets the numbers that are left out, in the order in which `Decoder` meets them."""

    def __init__(self, codebook: Codebook) -> None:
        self.codebook, self.known, self.methods = codebook, codebook.by_identity, codebook.methods
        self.needed = codebook.needed if codebook.inspection.may_stand_in else _EVERY_SLOT
        self.totals: list[Any] = []
        self.references: dict[int, Any] = {}  # None for an object that is made only once its parts are
        self.objects: list[Any] = []  # kept alive, so that no identity is used twice
        self.dead_cells: list[CellType] = []

    def snapshot(self, *roots: Any, variables: Iterable[Variable] = ()) -> tuple[Any, ...]:
        """The last part links the cells that a frame will not read, but may assign for a closure to read."""
        parts = [self.encode(root, "root") for root in roots]
        parts += [self.encode(variable.get(), variable) for variable in variables]
        return *parts, tuple([self.references.get(id(cell)) for cell in self.dead_cells])

    def encode(self, value: Any, slot: Slot = None) -> Any:
        kind = type(value)
        if (kind is int and slot in self.needed) or kind is str or value is None:
            return value
        return self.known.get(id(value)) or (self.methods.get(kind) or self._method_for(kind))(self, value, slot)

    def _method_for(self, kind: type) -> Any:
        method: Any = Encoder._other
        if kind in _METHODS:
            method = _METHODS[kind]
        elif issubclass(kind, Enum | ModuleType) or kind is object:
            method = Encoder._constant
        elif not self.codebook.is_preexisting(kind) or issubclass(kind, Opaque):
            pass
        elif is_named_tuple(kind):
            method = Encoder._named_tuple
        elif all(is_users(base) or base.__module__ in ("abc", "typing") for base in kind.__mro__[:-1]):
            method = Encoder._instance
        self.codebook.methods[kind] = method
        return method

    def _add(self, value: Any) -> Any:
        """Number a mutable object that is new. For any other, return its encoding."""
        if (identity := id(value)) in self.references:
            if (reference := self.references[identity]) is None:
                raise NoSnapshot
            return reference
        if identity in self.codebook.inspection.preexisting:
            return self.codebook.constant(value)
        self.references[identity] = Decoder.reference, len(self.objects)
        self.objects.append(value)
        return None

    def _remember(self, constant: Constant) -> Constant:
        self.known[id(constant.value)] = constant
        return constant

    def _immutable(self, value: Any, encoded: tuple[Any, ...]) -> Any:
        """One whose parts are all constants is a constant too. What a tuple leaves out depends on its slot."""
        if (constant := self.codebook.by_parts.get(encoded)) is None:
            if not _ATOMS.issuperset(map(type, encoded[1:])):
                return encoded
            constant = self.codebook.by_parts[encoded] = Constant(value)
            if type(value) is not tuple:
                self._remember(constant)
        return constant

    def _items(self, items: Any, slot: Slot) -> list[Any]:
        if slot is None or len(items) > _MAX_ITEM_SLOTS:
            return list(map(self.encode, items))
        return [self.encode(item, (slot, k)) for k, item in enumerate(items)]

    def _constant(self, value: Any, slot: Slot) -> Any:
        return self.codebook.constant(value)

    def _other(self, value: Any, slot: Slot) -> Any:
        if self.codebook.is_preexisting(value):
            return self.codebook.constant(value)
        return self._remember(self.codebook.interned(value))

    def _number(self, value: Any, slot: Slot) -> Any:
        kind = type(value)
        if slot not in self.needed and not (kind is Fraction and is_in_doubles()):
            self.totals.append(value)
            return Decoder.total, slot
        if kind is Total:
            observe(value)
        return value if kind is int else self.codebook.interned(value)

    def _printable(self, value: Any, slot: Slot) -> Any:
        if value != value:  # A list that holds a NaN equals only a list that holds that very object.
            raise NoSnapshot
        return self._remember(self.codebook.interned(value, (repr, repr(value))))

    def _with_identity(self, value: Any, encode: Callable[[], Any]) -> Any:
        """A tuple, for rules that may ask whether two are one object."""
        return self._call(value, lambda: (Decoder.own_tuple, encode())) if value else encode()

    def _tuple(self, value: Any, slot: Slot) -> Any:
        if self.codebook.inspection.compares_identity:
            return self._with_identity(value, lambda: (Decoder.tuple_, None, *map(self.encode, value)))
        if slot not in self.needed and (type(value) is Log or can_be_log(value)):
            return Decoder.log, slot
        if len(value) > _MAX_UNPACKED:
            if id(value) in self.codebook.long_tuples:
                return self.codebook.long_tuples[id(value)]
            if can_be_log(value):
                constant = self.codebook.interned(value)
                return self.codebook.long_tuples.setdefault(id(constant.value), constant)
        return self._immutable(value, (Decoder.tuple_, None, *self._items(value, slot)))

    def _named_tuple(self, value: Any, slot: Slot) -> Any:
        if getattr(value, "__dict__", None):
            raise NoSnapshot
        kind = type(value)

        def encode() -> tuple[Any, ...]:
            parts = [self.encode(item, (kind, k)) for k, item in enumerate(value)]
            return Decoder.tuple_, self.codebook.constant(kind), *parts

        if self.codebook.inspection.compares_identity:
            return self._with_identity(value, encode)
        return self._immutable(value, encode())

    def _instance(self, value: Any, slot: Slot) -> Any:
        kind: Any = type(value)
        is_value = is_frozen_dataclass(kind) and kind.__eq__ is not object.__eq__
        is_mutable = not is_value or self.codebook.inspection.compares_identity
        if is_mutable and (known := self._add(value)):
            return known
        if kind.__eq__ is object.__eq__ and self.codebook.inspection.has_cache:
            raise NoSnapshot
        fields: Any = object.__getstate__(value) or {}
        if type(fields) is tuple:
            fields = (fields[0] or {}) | fields[1]
        parts = [self.encode(item, (kind, name)) for name, item in fields.items()]
        return Decoder.instance, kind, is_mutable, tuple(fields), *parts

    def _list(self, value: Any, slot: Slot) -> Any:
        if known := self._add(value):
            return known
        if slot not in self.needed and contents_of(slot) not in self.needed:
            return Decoder.list_log, contents_of(slot)
        if type(value) is Bag and (not value._is_sorted or type(value._items) is not Pile):
            items = value._items if slot not in self.needed else value[:]
        else:
            items = value._items if type(value) is Bag else observe(value) if type(value) is ListLog else value
        if type(items) is Pile and MARKERS.isdisjoint(map(type, entries := entries_of(items))):
            items = entries
        if type(items) is Pile:
            runs = [list(run) for _, run in groupby(entries_of(items), id)]
            return Decoder.pile, tuple(map(len, runs)), *[self.encode(run[0]) for run in runs]
        if slot not in self.needed and can_be_bag(items):
            return Decoder.bag, slot, *sorted(items), type(items[0]) if items else None
        return Decoder.list_, *self._items(items if type(value) is not Bag or value._is_sorted else value[:], slot)

    def _pool(self, pool: Pool, slot: Slot) -> Any:
        return self._add(pool) or (Decoder.pool, pool.name, pool.counts, *map(self.encode, pool.kinds))

    def _shared(self, cell: Shared, slot: Slot) -> Any:
        return self._add(cell) or (Decoder.shared, self.encode(cell.entry))

    def _interval(self, value: Interval, slot: Slot) -> Any:
        return self._add(value) or (
            Decoder.interval,
            value.name,
            value.low,
            value.high,
            value.is_seen,
            value.is_decided,
        )

    def _uniform(self, value: Uniform, slot: Slot) -> Any:
        return Decoder.uniform, self.encode(value.interval), value.scale, value.offset, value.is_numpy

    def _array(self, value: Any, slot: Slot) -> Any:
        if known := self._add(value):
            return known
        if value.base is not None or value.dtype.kind not in "biufU" or not value.flags.writeable:
            raise NoSnapshot
        return Decoder.array, value.dtype.str, value.shape, value.tobytes()

    def _dict(self, value: Any, slot: Slot) -> Any:
        if known := self._add(value):
            return known
        keys = tuple(map(self.encode, value))
        return Decoder.dict_, keys, *self._items(value.values(), slot)

    def _set(self, value: Any, slot: Slot) -> Any:
        if not self.codebook.inspection.may_reorder_sets:
            raise NoSnapshot
        return self._add(value) or (Decoder.set_, frozenset(map(self.codebook.interned, value)))

    def _cell(self, cell: CellType, slot: Slot) -> Any:
        if known := self._add(cell):
            return known
        try:
            value = cell.cell_contents
        except ValueError:
            return Decoder.cell, UNBOUND
        return Decoder.cell, self.encode(value, slot)

    def _call(self, value: Any, parts: Callable[[], tuple[Any, ...]]) -> Any:
        """An object that can be made only once its parts are, so none of them may lead back to it."""
        if known := self._add(value):
            return known
        reference, self.references[id(value)] = self.references[id(value)], None
        encoded = parts()
        self.references[id(value)] = reference
        return encoded

    def _function(self, value: FunctionType, slot: Slot) -> Any:
        def parts() -> tuple[Any, ...]:
            code, constant = value.__code__, self.codebook.constant
            if vars(value) or self.codebook.inspection.has_cache:
                raise NoSnapshot
            cells = [
                constant(cell) if name.startswith((HELPER, PREFIX)) else self.encode(cell, (constant(code), name))
                for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True)
            ]
            defaults = self.encode((value.__defaults__, value.__kwdefaults__))
            return Decoder.function, constant(code), constant(value.__globals__), tuple(cells), defaults

        return self.codebook.constant(value) if self.codebook.is_preexisting(value) else self._call(value, parts)

    def _method(self, value: Any, slot: Slot) -> Any:
        owner = value.__self__
        if type(value) is MethodType and not issubclass(type(owner), StandIn):
            return self._immutable(value, (Decoder.method, self.encode(value.__func__), self.encode(owner)))
        if owner is None or type(owner) is ModuleType:
            return self.codebook.constant(value)
        return Decoder.attribute, self.encode(owner, slot), value.__name__

    def _partial(self, value: "partial[Any]", slot: Slot) -> Any:
        if vars(value):
            raise NoSnapshot
        parts = map(self.encode, (value.func, *value.args, *value.keywords.values()))
        return self._immutable(value, (Decoder.partial_, tuple(value.keywords) or None, *parts))

    def _reducible(self, value: Any, slot: Slot) -> Any:
        def parts() -> tuple[Any, ...]:
            make, arguments, state, items, pairs = (*value.__reduce__(), None, None, None)[:5]
            return Decoder.reduced, *map(self.encode, (make, arguments, state, (*(items or ()),), (*(pairs or ()),)))

        return self._call(value, parts)

    def _range_iterator(self, value: Any, slot: Slot) -> Any:
        (items,), position = value.__reduce__()[1:]
        rest = items[position:]
        return self._add(value) or (Decoder.range_iterator, rest.start, rest.stop, rest.step)

    def _dict_iterator(self, value: DictIterator, slot: Slot) -> Any:
        def parts() -> tuple[Any, ...]:
            if not value.is_unchanged or type(value.native) not in VIEW_OF:
                raise NoSnapshot
            mapping, view = value.watch.mapping, VIEW_OF[type(value.native)]
            return Decoder.dict_iterator, view, self.encode(mapping), len(mapping) - operator.length_hint(value)

        return self._call(value, parts)

    def _frame(self, frame: Frame, slot: Slot) -> Any:
        program, block, cells, encode = frame.program, frame.block, frame.cells, self.encode
        if known := self._add(frame):
            return known
        parts: list[Any] = [Decoder.frame, program, block]
        if block != FINISHED:
            for k, slot, is_captured in program.live[block]:
                try:
                    value = cells[k] if is_captured else cells[k].cell_contents
                except ValueError:
                    parts.append(UNBOUND)
                else:
                    parts.append(encode(value, slot))
            for k in program.dead_but_captured[block]:
                self.dead_cells.append(cells[k])
        return tuple(parts)


_METHODS: dict[type, Callable[[Encoder, Any, Slot], Any]] = {
    **dict.fromkeys((int, Fraction, Total), Encoder._number),
    **dict.fromkeys((float, complex, Decimal, range, bytes), Encoder._printable),
    **dict.fromkeys((tuple, Log), Encoder._tuple),
    **dict.fromkeys((list, Pile, Bag, ListLog), Encoder._list),
    **dict.fromkeys((MethodType, BuiltinMethodType), Encoder._method),
    **dict.fromkeys((Frame, Generator), Encoder._frame),
    **dict.fromkeys(_REDUCIBLE, Encoder._reducible),
    DictIterator: Encoder._dict_iterator,
    type(iter(range(1))): Encoder._range_iterator,
    dict: Encoder._dict,
    set: Encoder._set,
    CellType: Encoder._cell,
    FunctionType: Encoder._function,
    partial: Encoder._partial,
    Pool: Encoder._pool,
    Shared: Encoder._shared,
    Interval: Encoder._interval,
    Uniform: Encoder._uniform,
    numpy.ndarray: Encoder._array,
}
