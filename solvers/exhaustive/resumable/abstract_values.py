"""Stand-ins for what a snapshot leaves out: a number that is only added to, a log, and the order of a list.

Each supports the few operations whose result does not depend on what was left out. Any other operation marks the slots
that it came from as needed, and the search starts again (counterexample-guided abstraction refinement). A search that
finishes has thus run every reachable operation without reading a thing that was left out.
"""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NoReturn, TypeAlias

from ....interpreter.fingerprint import Mutable, fingerprint, treat_as_atom
from ....language.core import exact_numbers, float_mode
from ....language.core.exact_numbers import Opaque
from ....language.core.unordered import Unordered
from ....language.instrument import unmarked
from ....language.instrument.set_order import calls, iteration, values

Slot: TypeAlias = object  # where a value is held: a variable of a function, a field of a class, or an item of either
NUMBERS = (int, bool, Fraction)

# Code that asks for a value's class only to find doubles and sets, or to leave an operator to the other operand.
_CLASSIFIERS = {module.__file__ for module in (exact_numbers, float_mode, unmarked, calls, iteration, values)}
_FRACTION_OPERATOR = Fraction.__add__.__code__
# What instrumented code calls for `sorted`, `sum`, `min` and the like. With no `key`, their results show no order.
_SYMMETRIC = {reader.__code__ for reader in calls.SYMMETRIC_READERS}
_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
_OTHER_METHODS = (
    "eq ne lt le gt ge hash bool neg pos abs invert int float complex index round trunc floor ceil repr str bytes "
    "format len iter reversed contains getitem setitem delitem imul getattr setattr delattr dir sizeof reduce reduce_ex"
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
    """A list whose order is not known until it is sorted. As `Unordered`, it reaches the symmetric readers."""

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
        self._to_change(False).append(item)
        if not can_be_bag(self._items):
            observe(item if type(item) is Total else self)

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


def items_in(bag: Bag) -> list[Any]:
    return bag._items
