"""Snapshots: a hashable encoding of everything that the rest of a run can read, from which the run can be resumed.

Two runs with equal snapshots go on alike. A snapshot has the live variables of each frame and all that they lead to.
Mutable objects are numbered as they are met, so it also says which references share an object. Objects that were there
before the search never change, and are kept by reference. A value of any other kind makes the snapshot fail.

An encoding is an int, a string or None for itself, a `Constant`, or a method of `Decoder` followed by its arguments.
"""

import gc
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial
from itertools import islice
from types import BuiltinMethodType, CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from ....interpreter.fingerprint import Mutable, bytes_in, fingerprint
from ....language.core.exact_numbers import Opaque, is_frozen_dataclass, is_named_tuple
from ....language.core.float_mode import is_in_doubles
from ....language.core.transformer import HELPER
from ....language.core.unordered import Unordered
from .abstract_values import Bag, Log, Origins, Slot, Total, can_be_bag, can_be_log, items_in, observe
from .blocks import PREFIX
from .frames import FINISHED, Frame, Generator, Program
from .inspection import Inspection, is_importable, is_users

_MAX_ITEM_SLOTS = 8  # in a longer container, nothing is left out
_MAX_UNPACKED = 16  # items; a longer tuple is kept whole
_DICT_ITERATORS: dict[type, Any] = {type(iter(view({}))): view for view in (dict.keys, dict.values, dict.items)}
_ITERATORS: tuple[Any, ...] = (iter([]), iter(()), iter(""), iter("é"), iter(int, 1), reversed([]), reversed(()))
# Their `__reduce__` gives all their state, and refers to the objects that they read rather than to copies.
_REDUCIBLE = {*map(type, _ITERATORS), enumerate, zip, map, filter, deque, Counter, defaultdict, OrderedDict}


class NoSnapshot(Exception):
    """A value cannot be copied for certain."""


class Constant:
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


class _EverySlot:
    def __contains__(self, slot: Slot) -> bool:
        return True


_UNBOUND, _EVERY_SLOT = Constant(None), _EverySlot()
_ATOMS = {int, str, type(None), Constant}


class Codebook:
    """What all the snapshots of one search share. A slot that is `needed` holds no stand-in."""

    def __init__(self, inspection: Inspection, advance: Callable[[Generator], Any], constants: Iterable[Any]) -> None:
        self.inspection, self.advance = inspection, advance
        self.needed: set[Slot] = {None}
        self.by_identity = {id(value): Constant(value) for value in (True, False, *constants)}
        self.by_value: dict[Hashable, Constant] = {}
        self.by_parts: dict[Hashable, Constant] = {}
        self.long_tuples: dict[int, Constant] = {}
        self.methods = dict(_METHODS)
        self.held = 0  # bytes

    def constant(self, value: Any) -> Constant:
        return self.by_identity.setdefault(id(value), Constant(value))

    def is_preexisting(self, value: Any) -> bool:
        return id(value) in self.inspection.preexisting or (
            issubclass(type(value), FunctionType | type) and is_importable(value)
        )

    def interned(self, value: Any, key: Hashable = None) -> Constant:
        """One constant for all the immutable values that no rule can tell apart."""
        try:
            key = key or fingerprint(value)
        except Mutable:
            raise NoSnapshot from None
        if key not in self.by_value:
            self._require_fixed(key)
            self.by_value[key] = Constant(value)
            self.held += 2 * bytes_in(key)
        return self.by_value[key]

    def _require_fixed(self, key: Any) -> None:
        if type(key) is tuple:
            for part in key:
                self._require_fixed(part)
        elif isinstance(key, FunctionType | type) and (not self.is_preexisting(key) or _is_unordered(key)):
            raise NoSnapshot


def _is_unordered(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Unordered)


class Encoder:
    """Makes one snapshot. `totals` gets the numbers that are left out, in the order in which `Decoder` meets them."""

    def __init__(self, codebook: Codebook) -> None:
        self.codebook, self.known, self.methods = codebook, codebook.by_identity, codebook.methods
        self.needed = codebook.needed if codebook.inspection.may_stand_in else _EVERY_SLOT
        self.totals: list[Any] = []
        self.references: dict[int, Any] = {}  # None for an object that is made only once its parts are
        self.objects: list[Any] = []  # kept alive, so that no identity is used twice
        self.dead_cells: list[CellType] = []

    def snapshot(self, *roots: Any) -> tuple[Any, ...]:
        """The last part links the cells that a frame will not read, but may assign for a closure to read."""
        parts = [self.encode(root, "root") for root in roots]
        return *parts, tuple([self.references.get(id(cell)) for cell in self.dead_cells])

    def encode(self, value: Any, slot: Slot = None) -> Any:
        kind = type(value)
        if (kind is int and slot in self.needed) or kind is str or value is None:
            return value
        return self.known.get(id(value)) or (self.methods.get(kind) or self._method_for(kind))(self, value, slot)

    def _method_for(self, kind: type) -> Any:
        method: Any = Encoder._other
        if issubclass(kind, Enum | ModuleType) or kind is object:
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

    def _tuple(self, value: Any, slot: Slot) -> Any:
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
        parts = [self.encode(item, (kind, k)) for k, item in enumerate(value)]
        return self._immutable(value, (Decoder.tuple_, self.codebook.constant(kind), *parts))

    def _instance(self, value: Any, slot: Slot) -> Any:
        kind: Any = type(value)
        is_mutable = not (is_frozen_dataclass(kind) and kind.__eq__ is not object.__eq__)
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
        if slot not in self.needed:
            items = items_in(value) if type(value) is Bag else value
            if can_be_bag(items):
                return Decoder.bag, slot, *sorted(items), type(items[0]) if items else None
        return Decoder.list_, *self._items(value[:], slot)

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
            return Decoder.cell, _UNBOUND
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
        if type(value) is MethodType and type(owner) is not Bag:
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

    def _dict_iterator(self, value: Any, slot: Slot) -> Any:
        def parts() -> tuple[Any, ...]:
            mapping = next((each for each in gc.get_referents(value) if isinstance(each, dict)), {})
            if not (left := operator.length_hint(value)) and mapping and not _is_unchanged(value):
                raise NoSnapshot
            return Decoder.dict_iterator, _DICT_ITERATORS[type(value)], self.encode(mapping), len(mapping) - left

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
                    parts.append(_UNBOUND)
                else:
                    parts.append(encode(value, slot))
            for k in program.dead_but_captured[block]:
                self.dead_cells.append(cells[k])
        return tuple(parts)


def _is_unchanged(dict_iterator: Any) -> bool:
    try:
        return bool(dict_iterator.__reduce__())
    except RuntimeError:
        return False


_METHODS: dict[type, Callable[[Encoder, Any, Slot], Any]] = {
    **dict.fromkeys((int, Fraction, Total), Encoder._number),
    **dict.fromkeys((float, complex, Decimal, range, bytes), Encoder._printable),
    **dict.fromkeys((tuple, Log), Encoder._tuple),
    **dict.fromkeys((list, Bag), Encoder._list),
    **dict.fromkeys((MethodType, BuiltinMethodType), Encoder._method),
    **dict.fromkeys((Frame, Generator), Encoder._frame),
    **dict.fromkeys(_REDUCIBLE, Encoder._reducible),
    **dict.fromkeys(_DICT_ITERATORS, Encoder._dict_iterator),
    type(iter(range(1))): Encoder._range_iterator,
    dict: Encoder._dict,
    set: Encoder._set,
    CellType: Encoder._cell,
    FunctionType: Encoder._function,
    partial: Encoder._partial,
}


class Decoder(Origins):
    """Makes new objects from one snapshot, with a stand-in for each thing that it left out."""

    def __init__(self, codebook: Codebook) -> None:
        Origins.__init__(self, codebook.needed)
        self.advance = codebook.advance
        self.objects: list[Any] = []
        self.dead_cells: list[tuple[Frame, int]] = []

    def restore(self, snapshot: tuple[Any, ...]) -> list[Any]:
        roots = list(map(self.decode, snapshot[:-1]))
        for (frame, position), reference in zip(self.dead_cells, snapshot[-1], strict=True):
            if reference:
                frame.cells[position] = self.decode(reference)
        self.objects = []
        return roots

    def decode(self, encoded: Any) -> Any:
        kind = type(encoded)
        if kind is tuple:
            return encoded[0](self, *encoded[1:])
        return encoded.value if kind is Constant else encoded

    def _add(self, value: Any) -> Any:
        self.objects.append(value)
        return value

    def _add_later(self, make: Callable[[], Any]) -> Any:
        number = len(self.objects)
        self.objects.append(None)
        value = self.objects[number] = make()
        return value

    def reference(self, number: int) -> Any:
        return self.objects[number]

    def total(self, slot: Slot) -> Total:
        self.totals.append(slot)
        return Total(self, {len(self.totals) - 1: 1}, 0)

    def log(self, slot: Slot) -> Log:
        self.logs.append(slot)
        return Log(self, frozenset([slot]))

    def bag(self, slot: Slot, *items_and_type: Any) -> Any:
        self.bags.append(slot)
        return self._add(Bag(self, slot, list(items_and_type[:-1])))

    def tuple_(self, kind: Constant | None, *items: Any) -> Any:
        return tuple.__new__(kind.value if kind else tuple, map(self.decode, items))

    def instance(self, kind: type, is_mutable: bool, names: tuple[str, ...], *parts: Any) -> Any:
        value: Any = self._add(object.__new__(kind)) if is_mutable else object.__new__(kind)
        for name, part in zip(names, parts, strict=True):
            if type(getattr(kind, name, None)) is MemberDescriptorType:
                object.__setattr__(value, name, self.decode(part))
            else:
                vars(value)[name] = self.decode(part)
        return value

    def list_(self, *items: Any) -> Any:
        value = self._add([])
        value += map(self.decode, items)
        return value

    def dict_(self, keys: tuple[Any, ...], *items: Any) -> Any:
        value = self._add({})
        value.update(zip(list(map(self.decode, keys)), map(self.decode, items), strict=True))
        return value

    def set_(self, members: frozenset[Constant]) -> Any:
        return self._add({member.value for member in members})

    def cell(self, contents: Any) -> Any:
        cell = self._add(CellType())
        if contents is not _UNBOUND:
            cell.cell_contents = self.decode(contents)
        return cell

    def function(self, code: Constant, namespace: Constant, cells: tuple[Any, ...], defaults: Any) -> Any:
        def make() -> FunctionType:
            made = FunctionType(code.value, namespace.value, None, None, tuple(map(self.decode, cells)))
            made.__defaults__, made.__kwdefaults__ = self.decode(defaults)
            return made

        return self._add_later(make)

    def method(self, function: Any, owner: Any) -> Any:
        return MethodType(self.decode(function), self.decode(owner))

    def attribute(self, owner: Any, name: str) -> Any:
        return getattr(self.decode(owner), name)

    def partial_(self, names: tuple[str, ...] | None, *parts: Any) -> Any:
        values = list(map(self.decode, parts))
        if not names:
            return partial(values[0], *values[1:])
        return partial(values[0], *values[1 : -len(names)], **dict(zip(names, values[-len(names) :], strict=True)))

    def reduced(self, *parts: Any) -> Any:
        def make() -> Any:
            kind, arguments, state, items, pairs = map(self.decode, parts)
            value = kind(*arguments)
            if state is not None:
                value.__setstate__(state)
            for item in items:
                value.append(item)
            for key, item in pairs:
                value[key] = item
            return value

        return self._add_later(make)

    def range_iterator(self, *bounds: int) -> Any:
        return self._add(iter(range(*bounds)))

    def dict_iterator(self, view: Any, mapping: Any, position: int) -> Any:
        iterator = self._add_later(lambda: iter(view(self.decode(mapping))))
        deque(islice(iterator, position), 0)
        return iterator

    def frame(self, program: Program, block: int, *parts: Any) -> Frame:
        frame = Generator(program, block, self.advance) if program.is_generator else Frame(program, block)
        self.objects.append(frame)
        if block == FINISHED:
            return frame
        cells = frame.cells
        for (k, _, is_captured), part in zip(program.live[block], parts, strict=False):
            value = self.decode(part)
            if is_captured:
                cells[k] = value
            elif part is not _UNBOUND:
                cells[k].cell_contents = value
        for k in program.dead_but_captured[block]:
            self.dead_cells.append((frame, k))
        return frame
