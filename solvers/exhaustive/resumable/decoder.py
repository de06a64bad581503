"""Making new objects from a snapshot."""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import islice
from types import CellType, FunctionType, MethodType
from typing import Any

import numpy

from ....language.core.strict_equality import slots_of
from ....language.decks.pile import set_entries
from ....language.decks.pools import Pool, Shared
from ....language.draws.uniform import Interval, Uniform
from ....language.instrument.set_order.dict_iteration import DictIterator
from .abstract_values import Bag, ListLog, Log, Origins, Slot, Total
from .codebook import UNBOUND, Codebook, Constant
from .frames import FINISHED, Frame, Generator, Program

_AS_THEY_ARE = {int, str, type(None)}


class Decoder(Origins):
    """Makes new objects from one snapshot, with a stand-in for each thing that it left out.

    With `as_data`, which is for a message, there is None in place of a total or a log, and a list in place of a bag.
    """

    def __init__(self, codebook: Codebook, as_data: bool = False) -> None:
        Origins.__init__(self, codebook.needed)
        self.as_data = as_data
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

    def total(self, slot: Slot) -> Total | None:
        self.totals.append(slot)
        return None if self.as_data else Total(self, {len(self.totals) - 1: 1}, 0)

    def log(self, slot: Slot) -> Log | None:
        self.logs.append(slot)
        return None if self.as_data else Log(self, frozenset([slot]))

    def list_log(self, slot: Slot) -> Any:
        self.logs.append(slot)
        return self._add(None if self.as_data else ListLog(self, slot))

    def bag(self, slot: Slot, *items_and_type: Any) -> Any:
        self.bags.append(slot)
        items = list(items_and_type[:-1])
        return self._add(items if self.as_data else Bag(self, slot, items))

    def tuple_(self, kind: Constant | None, *items: Any) -> Any:
        return tuple.__new__(kind.value if kind else tuple, map(self.decode, items))

    def own_tuple(self, encoded: Any) -> Any:
        return self._add_later(lambda: self.decode(encoded))

    def pile(self, lengths: tuple[int, ...], *entries: Any) -> Any:
        pile, places = self._add([]), list[Any]()
        for length, entry in zip(lengths, entries, strict=True):
            places += [self.decode(entry)] * length
        return set_entries(pile, places)

    def pool(self, name: str, counts: tuple[int, ...], *kinds: Any) -> Any:
        pool = self._add(object.__new__(Pool))
        pool.name, pool.counts, pool.kinds = name, counts, tuple(map(self.decode, kinds))
        return pool

    def shared(self, entry: Any) -> Any:
        cell = self._add(Shared(None))
        cell.entry = self.decode(entry)
        return cell

    def interval(self, name: str, low: Any, high: Any, is_seen: bool, is_decided: bool) -> Any:
        interval = self._add(Interval(name, low, high))
        interval.is_seen, interval.is_decided = is_seen, is_decided
        return interval

    def uniform(self, interval: Any, scale: Any, offset: Any, is_numpy: bool) -> Any:
        return Uniform(self.decode(interval), scale, offset, is_numpy)

    def array(self, dtype: str, shape: tuple[int, ...], contents: bytes) -> Any:
        return self._add(numpy.frombuffer(contents, dtype).reshape(shape).copy())

    def instance(self, kind: type, is_mutable: bool, names: tuple[str, ...], *parts: Any) -> Any:
        value: Any = self._add(object.__new__(kind)) if is_mutable else object.__new__(kind)
        fields = zip(names, [part if type(part) in _AS_THEY_ARE else self.decode(part) for part in parts], strict=False)
        if slots := slots_of(kind):
            for name, part in fields:
                slots[name].__set__(value, part) if name in slots else vars(value).__setitem__(name, part)
        elif names:
            value.__dict__.update(fields)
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
        if contents is not UNBOUND:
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
        iterator = self._add_later(lambda: DictIterator(iter(view(self.decode(mapping)))))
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
            elif part is not UNBOUND:
                cells[k].cell_contents = value
        for k in program.dead_but_captured[block]:
            self.dead_cells.append((frame, k))
        return frame
