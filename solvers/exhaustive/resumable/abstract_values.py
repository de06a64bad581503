"""Stand-ins for what a snapshot leaves out: a total, a log that is never read, and the order of a list.

Each supports the few operations whose result does not depend on what was left out. Any other operation marks the slots
that it came from as needed, and the search starts again (counterexample-guided abstraction refinement). A search that
finishes has thus run every reachable operation without reading a thing that was left out.
"""

import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn, TypeAlias

from ....interpreter.fingerprint import Mutable, fingerprint, treat_as_atom
from ....language.core import exact_numbers, float_mode
from ....language.core.exact_numbers import Opaque
from ....language.core.ownership import is_users_file
from ....language.core.unordered import Unordered
from ....language.decks import shuffling
from ....language.decks.printing import is_only_shown
from ....language.draws import standard
from ....language.draws.undecided import parts_within
from ....language.instrument import unmarked
from ....language.instrument.set_order import calls, iteration, values

Slot: TypeAlias = object  # where a value is held: a variable of a function, a field of a class, or an item of either
NUMBERS = (int, bool, Fraction)

# Code that asks for a value's class only to find doubles and sets, or to leave an operator to the other operand.
_CLASSIFYING_MODULES = (exact_numbers, float_mode, unmarked, calls, iteration, values, shuffling, standard)
_CLASSIFIERS = {module.__file__ for module in _CLASSIFYING_MODULES}
_FRACTION_OPERATOR = Fraction.__add__.__code__
# What instrumented code calls for `sorted`, `sum`, `min` and the like. With no `key`, their results show no order.
_SYMMETRIC = {reader.__code__ for reader in calls.SYMMETRIC_READERS}
_PLAIN_FORMAT = re.compile(r"[<>^]?\+?\d*,?")
_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
_OTHER_METHODS = (
    "eq ne lt le gt ge hash bool neg pos abs invert int float complex index round trunc floor ceil bytes "
    "len iter reversed contains getitem setitem delitem imul getattr setattr delattr dir sizeof reduce reduce_ex"
)


class Observed(BaseException):
    """A rule has read something that was left out."""


class Origins:
    """The slots of the stand-ins in one run. `needed` outlasts the run."""

    def __init__(self, needed: set[Slot]) -> None:
        self.needed = needed
        self.totals: list[Slot] = []
        self.logs: list[Slot] = []
        self.bags: list[Slot] = []


class StandIn(Opaque):
    _origins: Origins
    _slots: Iterable[Slot]

    def _observe(self, *_: object, **__: object) -> NoReturn:
        self._origins.needed.update(self._slots)
        raise Observed

    def __format__(self, specification: str = "") -> str:
        """Text that is only printed is dropped, so it need not be right."""
        frame = sys._getframe(1)
        is_printed = is_users_file(frame.f_code.co_filename) and is_only_shown(frame)
        if not is_printed or (specification and type(self) is not Total) or not _PLAIN_FORMAT.fullmatch(specification):
            self._observe()
        return "?"

    __str__ = __repr__ = __format__

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        frame = sys._getframe(1)
        if frame.f_code.co_name == "__instancecheck__" and frame.f_back:
            frame = frame.f_back
        if frame.f_code.co_filename not in _CLASSIFIERS and frame.f_code is not _FRACTION_OPERATOR:
            self._observe()
        return type(self)


for _name in (*_OTHER_METHODS.split(), *(side + name for name in _OPERATORS.split() for side in ("", "r"))):
    setattr(StandIn, f"__{_name}__", StandIn._observe)
Sequence.register(StandIn)  # A sequence pattern then asks for its length, and does not just fail to match.


def observe(value: StandIn) -> NoReturn:
    value._observe()


class Total(StandIn):
    """A constant plus multiples of the numbers that were left out. `_terms` are by position in `Origins.totals`."""

    _terms: dict[int, Any]
    _constant: Any

    def __init__(self, origins: Origins, terms: dict[int, Any], constant: Any) -> None:
        vars(self).update(_origins=origins, _terms=terms, _constant=constant)

    @property
    def _slots(self) -> Iterable[Slot]:  # type: ignore[override]
        return [self._origins.totals[k] for k in self._terms]

    def __add__(self, other: Any) -> "Total":
        if type(other) in NUMBERS:
            return Total(self._origins, self._terms, self._constant + other)
        if type(other) is not Total:
            self._observe()
        terms = self._terms | {k: factor + self._terms.get(k, 0) for k, factor in other._terms.items()}
        return Total(self._origins, terms, self._constant + other._constant)

    def __mul__(self, other: Any) -> "Total":
        if type(other) not in NUMBERS:
            self._observe()
        return Total(self._origins, {k: factor * other for k, factor in self._terms.items()}, self._constant * other)

    def __neg__(self) -> "Total":
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return -(-self + other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


Form = tuple[tuple[tuple[int, Any], ...], Any]  # a total's terms and its constant


def form_of(number: Any) -> Form:
    return (tuple(number._terms.items()), number._constant) if type(number) is Total else ((), number)


class Log(StandIn):
    """A tuple of immutable values."""

    def __init__(self, origins: Origins, slots: frozenset[Slot]) -> None:
        vars(self).update(_origins=origins, _slots=slots)

    def __add__(self, other: Any) -> "Log":
        if type(other) is Log:
            return Log(self._origins, frozenset([*self._slots, *other._slots]))
        if not can_be_log(other):
            self._observe()
        return self

    __radd__ = __add__


treat_as_atom(Total, Log)


def contents_of(slot: Slot) -> Slot:
    """The slot for which items a list holds. That of the list itself is for their order."""
    return slot, "contents"


class ListLog(StandIn, Unordered):
    """A list that is only added to."""

    def __init__(self, origins: Origins, slot: Slot) -> None:
        vars(self).update(_origins=origins, _slots=(slot,))

    def append(self, item: object) -> None:
        pass

    def extend(self, items: Any) -> None:
        if type(items) not in (list, tuple, ListLog, Bag):
            self._observe()

    def __iadd__(self, items: Any) -> "ListLog":
        self.extend(items)
        return self


def can_be_log(value: Any) -> bool:
    try:
        return type(value) is tuple and fingerprint(value) is not None
    except Mutable:
        return False


def prepare_tuple(items: Any) -> Callable[[], Any]:
    """`tuple(items)`, ready to be called from the user's own frame."""
    return partial(operator.add, items, ()) if type(items) is Log else partial(tuple, items)


def can_be_bag(items: list[Any]) -> bool:
    """Only where equal items cannot be told apart."""
    return set(map(type, items)) in _BAG_TYPES


_BAG_TYPES: list[set[type]] = [{int}, set(), {str}, {bool}]


class Bag(StandIn, Unordered):
    """A list of unknown order until it is sorted or shuffled. As `Unordered`, it reaches the symmetric readers."""

    _items: list[Any]
    _is_sorted = False
    _readers = 0

    def __init__(self, origins: Origins, slot: Slot, items: list[Any]) -> None:
        vars(self).update(_origins=origins, _slots=(slot,), _items=items)

    def _to_change(self, is_sorted: bool) -> list[Any]:
        if self._readers:
            self._observe()
        vars(self)["_is_sorted"] = is_sorted
        return self._items

    def __len__(self) -> int:
        return len(self._items)

    def __bool__(self) -> bool:
        return bool(self._items)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def count(self, item: object) -> int:
        return self._items.count(item)

    def append(self, item: object) -> None:
        self.extend([item])

    def extend(self, items: Any) -> None:
        is_bag = type(items) is Bag
        if type(items) not in (list, tuple, Bag) or (is_bag and type(items._items) is not list):
            observe(items if issubclass(type(items), StandIn) else self)
        if is_bag and not items._is_sorted:
            vars(self)["_slots"] = (*self._slots, *items._slots)
        is_sorted = self._is_sorted and not (is_bag and not items._is_sorted)
        self._to_change(is_sorted).extend(items._items if is_bag else items)
        if not is_sorted and (type(self._items) is not list or not can_be_bag(self._items)):
            observe(next((item for item in list.__iter__(self._items) if type(item) is Total), self))

    def __iadd__(self, items: Any) -> "Bag":
        self.extend(items)
        return self

    def clear(self) -> None:
        self._to_change(True)
        vars(self)["_items"] = []

    def _in_any_order(self) -> list[Any]:
        return list(self._items) if type(self._items) is list else self._observe()

    def _replace_order(self, pile: list[Any]) -> None:
        self._to_change(True)
        vars(self)["_items"] = pile

    def remove(self, item: object) -> None:
        self._to_change(self._is_sorted).remove(item)

    def sort(self, *, key: object = None, reverse: bool = False) -> None:
        if key is not None:
            self._observe()
        self._to_change(True).sort(reverse=reverse)

    def pop(self, index: int = -1) -> Any:
        return self._to_change(True).pop(index) if self._is_sorted else self._observe()

    def __getitem__(self, index: Any) -> Any:
        return self._items[index] if self._is_sorted else self._observe()

    def __iter__(self) -> Iterator[Any]:
        reader = sys._getframe(1)
        if len(self._items) > 1 and (reader.f_code not in _SYMMETRIC or reader.f_locals.get("key")):
            self._observe()
        return self._read()

    def _read(self) -> Iterator[Any]:
        vars(self)["_readers"] = self._readers + 1
        try:
            yield from self._items
        finally:
            vars(self)["_readers"] -= 1


def require_whole(value: Any) -> Any:
    """The value, if it holds no stand-in. Otherwise the search starts again, and keeps what was left out."""
    for part in parts_within(value):
        if issubclass(type(part), StandIn):
            observe(part)
    return value
