"""The fields of a row's class: which heading each answers to, and how a cell becomes its value."""

import csv
import dataclasses
import re
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from functools import partial, reduce
from operator import or_
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ..errors import ModelError, suggest
from ..exact import exact, is_frozen_dataclass
from . import numerals
from .cells import NULL, Ambiguous, Flaw, Pairs, folded, listed, quoted
from .slips import slips_for

Reader = Callable[[Any], Any]

_TRUTHS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(("false", "no", "n", "off", "0"), False)
_NULLS = "null", "NULL"


@dataclasses.dataclass(frozen=True)
class Column:
    read: Reader
    default: Any  # MISSING if there is none
    takes_none: bool
    is_number: bool
    is_text: bool

    def fits(self, cell: Any) -> bool:
        try:
            self.read(cell)
        except Flaw:
            return False
        return True


@dataclasses.dataclass
class Notation:
    """What the whole table shows of how it writes numbers."""

    points_may_group: bool = False


class Columns(dict[str, Column]):
    """By the name of the field. `names` are those in scope where `table` was called."""

    def __init__(self, cls: Any, names: dict[str, Any], notation: Notation, outer: tuple[type, ...] = ()) -> None:
        self.cls, self.notation, self._names, self._outer = cls, notation, names, (*outer, cls)
        try:
            hints = get_type_hints(cls, localns=names)
        except NameError as missing:
            raise ModelError(f"The type {missing.name} in {cls.__name__} must be defined before table().") from None
        for field in filter(lambda field: field.init, dataclasses.fields(cls)):
            default = field.default_factory() if callable(field.default_factory) else field.default
            kinds = _alternatives(hints[field.name])
            reader = self._reader(hints[field.name], f"{cls.__name__}.{field.name}")
            is_number = any(kind in (int, float, Fraction) for kind in kinds)
            self[field.name] = Column(reader, exact(default), NoneType in kinds, is_number, str in kinds)
        self._by_heading: dict[str, str | None] = {folded(name): name for name in self}
        if not self or len(self._by_heading) < len(self):
            raise ModelError(f"{cls.__name__} needs fields, whose names differ by more than case and underscores.")
        self._known: dict[str, str | None] = {}
        self.required = [name for name, column in self.items() if column.default is dataclasses.MISSING]

    def field_for(self, heading: Any) -> str | None:
        if not isinstance(heading, str):
            return None
        if heading not in self._known:
            self._known[heading] = self._by_heading.get(folded(heading))
        return self._known[heading]

    def require(self, headings: Collection[str]) -> None:
        """A column that is absent needs a default, and must not be there under a slip of its name."""
        found = set(map(self.field_for, headings))
        spare = [heading for heading in headings if not self.field_for(heading)]
        for name in (name for name in self if name not in found):
            if near := slips_for(name, spare, name in self.required):
                raise self.misnamed(name, near[0])
            if name in self.required:
                raise Flaw(
                    f"there is no column {name}, only {listed(headings) or 'blanks'}. "
                    f"Add it, or give {self.cls.__name__}.{name} a default."
                )

    def misnamed(self, name: str, heading: str) -> Flaw:
        other = f"add one for {name}" if name in self.required else f"give {self.cls.__name__} a field for it too"
        return Flaw(f"there is no column {name}, but there is {quoted(heading)}. Rename that column, or {other}.")

    def cells_of(self, pairs: Pairs) -> dict[str, Any]:
        """A database's `_id` gives way to `id`."""
        cells, seen = {}, set()
        for key, cell in pairs:
            if key.startswith("_") and any(other == key[1:] for other, _ in pairs):
                continue
            if (name := self.field_for(key)) in cells or (key in seen and not is_remark(key)):
                raise Flaw("this key is given twice. Keep the one that the game uses.", f"column {key}")
            seen.add(key)
            if name:
                cells[name] = cell
        return cells

    def row_of(self, cells: dict[str, Any], headings: dict[str, str]) -> Any:
        values: dict[str, Any] = {}
        for name, column in self.items():
            cell = cells.get(name)
            cell = (cell.strip() or None) if type(cell) is str else cell
            try:
                if isinstance(cell, Flaw):
                    raise cell
                if column.takes_none and (cell is NULL or (not column.is_text and cell in _NULLS)):
                    values[name] = None
                elif cell is not None and cell is not NULL:
                    values[name] = column.read(cell)
                elif column.default is not dataclasses.MISSING:
                    values[name] = column.default
                else:
                    raise Flaw(f"it is blank. Fill it in, or give {self.cls.__name__}.{name} a default.")
            except Flaw as flaw:
                raise flaw.at(f"column {headings.get(name, name)}") from None
        try:
            row = self.cls(**values)
        except Exception as refusal:
            raise Flaw(f"{self.cls.__name__} refuses it: {str(refusal) or type(refusal).__name__}") from None
        return exact(row, False) if hasattr(self.cls, "__post_init__") else row

    def _reader(self, kind: Any, field: str) -> Reader:
        kinds = [each for each in _alternatives(kind) if each is not NoneType]
        if len(kinds) > 1:
            readers = [self._reader(each, field) for each in sorted(kinds, key=lambda each: each is str)]
            return self._number if set(kinds) == {float, Fraction} else partial(_first_that_fits, readers)
        kind = getattr(kinds[0], "__supertype__", kinds[0]) if kinds else kind
        origin, parts = get_origin(kind), get_args(kind)
        simple: dict[Any, Reader] = {int: _whole, float: self._number, Fraction: self._number, str: _text, bool: _truth}
        if kind in simple:
            return simple[kind]
        if origin is Literal:
            return _Options([(option.name if isinstance(option, Enum) else option, option) for option in parts])
        if isinstance(kind, type) and issubclass(kind, Enum):
            members = _Options(list(kind.__members__.items()), [(member.value, member) for member in kind])
            return partial(_flags, members, kind(0)) if issubclass(kind, Flag) else members
        if origin in (tuple, frozenset) and parts:
            is_open = origin is frozenset or parts[-1] is ...
            return partial(
                _collection, origin, [self._reader(part, field) for part in parts if part is not ...], is_open
            )
        if is_frozen_dataclass(kind) and kind not in self._outer:
            return Columns(kind, self._names, self.notation, self._outer)._nested
        raise ModelError(
            f"table() cannot fill {field}, whose type is {getattr(kind, '__name__', kind)}. "
            "Use int, Number, str, bool, an Enum, a Literal, tuple[X, ...] or another frozen dataclass."
        )

    def _number(self, cell: Any) -> Fraction:
        return _number(cell, self.notation.points_may_group)

    def _nested(self, cell: Any) -> Any:
        if not isinstance(cell, Pairs):
            raise Flaw(f"{quoted(cell)} is not an object. Write one with the keys {listed(self)}.")
        self.require([key for key, _ in cell])
        return self.row_of(self.cells_of(cell), {})


def is_remark(key: str) -> bool:
    """Whether a key is one that people use for a comment or a schema."""
    return key.startswith(("//", "#", "$", "_comment"))


def _alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def _number(cell: Any, points_may_group: bool) -> Fraction:
    if isinstance(cell, str):
        return numerals.from_text(cell, points_may_group)
    if not isinstance(cell, Decimal):
        raise numerals.not_a_number(cell)
    return numerals.from_decimal(cell)


def _whole(cell: Any) -> int:
    if type(cell) is str and len(cell) < 19 and cell.isdecimal():
        return int(cell)
    if (number := _number(cell, points_may_group=True)).denominator != 1:
        raise Flaw(f"{quoted(cell)} is not a whole number. Round it, or give the field the type Number.")
    return number.numerator


def _text(cell: Any) -> str:
    if not isinstance(cell, str | Decimal | bool):
        raise Flaw(f"it holds {'null' if cell is NULL else quoted(cell)}, where text is wanted. Write it as text.")
    return str(cell).lower() if isinstance(cell, bool) else str(cell).strip()


def _truth(cell: Any) -> bool:
    if (truth := _TRUTHS.get(_text(cell).casefold())) is None:
        raise Flaw(f"{quoted(cell)} is neither true nor false. Write true, false, yes, no, 1 or 0.")
    return truth


class _Options:
    """Reads one of some values by its name, or else by another spelling. A loose match must be the only one."""

    def __init__(self, names: list[tuple[Any, Any]], others: Iterable[tuple[Any, Any]] = ()) -> None:
        spelt = [(str(key), value) for key, value in (*others, *names) if isinstance(key, str | int | float)]
        self.names, self.exactly = [str(name) for name, _ in names], dict(spelt)
        self.loosely: dict[str, set[Any]] = {}
        for key, value in spelt:
            self.loosely.setdefault(self._loose(key), set()).add(value)

    @staticmethod
    def _loose(text: str) -> str:
        return folded(text) if any(map(str.isalpha, text)) else text

    def __call__(self, cell: Any) -> Any:
        if (text := _text(cell)) in self.exactly:
            return exact(self.exactly[text])
        if len(fitting := self.loosely.get(self._loose(text), ())) != 1:
            raise Flaw(f"{quoted(cell)} is not one of the field's values. {suggest(text[:100], self.names)}")
        return exact(next(iter(fitting)))


def _first_that_fits(readers: list[Reader], cell: Any) -> Any:
    """A number that can be read in two ways is not passed off as text."""
    doubt = None
    for read in readers[:-1]:
        try:
            return read(cell)
        except Flaw as flaw:
            doubt = flaw if isinstance(flaw, Ambiguous) else doubt
    if doubt and readers[-1] is _text:
        raise doubt
    return readers[-1](cell)


def _items(cell: Any) -> list[Any]:
    """A list, or text with `|`, `;` or else commas between its items, or with brackets round them."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    mark = next((mark for mark in "|;" if mark in cell), ",")
    if mark == "," and (inner := re.fullmatch(r"\[([^\[\]]{,100000})\]", cell)):
        return [item.strip() for item in next(csv.reader([" ".join(inner[1].split("\n"))], skipinitialspace=True))]
    if re.fullmatch(r"\d+( \d+)+", cell):
        raise Flaw(f"{quoted(cell)} is ambiguous: a space may be part of a number. Put | between the items.")
    if mark == "," and re.search(r"\d,\d", cell):
        raise Flaw(f"{quoted(cell)} is ambiguous: a comma may be part of a number. Put | between the items.")
    return [item.strip() for item in cell.removesuffix(mark).split(mark)]


def _flags(read: Reader, none: Flag, cell: Any) -> Any:
    return reduce(or_, map(read, _items(cell)), none)


def _collection(kind: type, readers: list[Reader], is_open: bool, cell: Any) -> Any:
    items = _items(cell)
    if not is_open and len(items) != len(readers):
        raise Flaw(f"it has {len(items)} of the {len(readers)} items that the field takes. Put | between them.")
    return kind(read(item) for read, item in zip(readers * len(items) if is_open else readers, items, strict=True))
