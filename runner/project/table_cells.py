"""Cells of tables as things to tune, named FILE:ROW.COLUMN.

A cell is replaced as its file is parsed, before rows inherit or are built, so the rules see what an edit would give.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath
from typing import NamedTuple

from ...language.core.errors import UsageError, suggest
from ...language.core.paths import short_path
from ...language.settings import literal, spelling
from ...language.tables.cells import Body, Entry, Location, Pairs, folded
from ...language.tables.editing import editing_tables
from ...language.tables.provenance import Loaded
from ...language.tables.schema import Columns
from .dependencies import BUNDLED_FOLDERS, is_local

_NAMING_COLUMNS = ("name", "id")


class _Address(NamedTuple):
    name: str
    file: str
    row: str
    column: str

    @classmethod
    def of(cls, name: str) -> "_Address":
        file, _, rest = name.partition(":")
        row, _, column = rest.rpartition(".")
        return cls(name, file.strip(), row.strip(), column.strip())

    def error(self, problem: str) -> UsageError:
        return UsageError(f"--over {self.name}: {problem}")


class FoundCell(NamedTuple):
    """A table that was searched for a cell. It has a `place` if it holds the cell, and else a `problem`."""

    name: str
    place: str = ""
    value: str | None = None  # None if its row is only a parent of others
    problem: str = ""


def is_cell(name: str) -> bool:
    return ":" in name


def parse_cells(over: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Those of the names that are cells, with their values."""
    cells = {name: values for name, values in over.items() if is_cell(name)}
    for name, values in cells.items():
        if not all(address := _Address.of(name)):
            raise address.error("write a cell as FILE:ROW.COLUMN, such as cards.csv:Imp.cost.")
        for text in (text for text in values if type(literal(text)) not in (int, Fraction)):
            raise address.error(f"{text} is not a number. Give numbers, as in {name}=1:5:1.")
    return cells


def require_one_place(cells: Mapping[str, list[str]], searched: Sequence[FoundCell]) -> list[FoundCell]:
    """The findings that have a place. Raises unless each name is of one cell, and each cell has one name."""
    found, names = [each for each in searched if each.place], dict[str, str]()
    for address in map(_Address.of, cells):
        places = sorted({each.place for each in found if each.name == address.name})
        if not places:
            missing = f"no table({address.file!r}, ...) is read at the top of a file. Check the file's name."
            raise address.error(next((each.problem for each in searched if each.name == address.name), missing))
        if places[1:]:
            raise address.error(
                f"it could be {places[0]}, or {places[1]}. "
                "Give more of the file's path, write the row as SHEET.ROW, or rename a row."
            )
        if names.setdefault(places[0], address.name) != address.name:
            raise address.error(f"it is the same cell as {names[places[0]]}. Keep one.")
    return found


@contextmanager
def replacing_cells(settings: Mapping[str, str], tried: Mapping[str, list[str]] = {}) -> Iterator[list[FoundCell]]:
    """Tables that are loaded inside have the cells that `settings` names replaced, unless the value there is empty.

    Gives a list that grows as they are loaded. It is an error if a cell cannot take each value in `tried`.
    """
    addresses, found = [_Address.of(name) for name in settings if is_cell(name)], list[FoundCell]()

    def replace(file: Path, body: Body, columns: Columns, build: Callable[[Body], Loaded]) -> Loaded:
        own = [each for each in addresses if file.parts[-len(parts := PurePath(each.file).parts) :] == parts]
        edits = list[tuple[_Address, str, Location]]()
        for address in own:
            _require_replaceable(address, body, columns)
            field = _field_for(address, columns, tried.get(address.name, ()))
            rows = _rows_called(address.row, body)
            if not (field and rows):
                found.append(FoundCell(address.name, problem=_describe_miss(address, body, columns, bool(field))))
            for k in rows:
                if field:
                    edits.append((address, field, body.entries[k].location))
                if text := settings[address.name]:
                    cell = _as_cell(text, body.is_grid)
                    body.entries[k] = _with_cell(body.entries[k], address.column, cell, may_add=bool(field))
        table = build(body)
        built = dict(zip(table.locations, table.rows, strict=True))
        for address, field, at in edits:
            parts = short_path(str(file)), table.part, str(at), f"column {columns[field].keys[0]}"
            value = spelling(getattr(built[at], field)) if at in built else None
            found.append(FoundCell(address.name, ", ".join(filter(None, parts)), value))
        return table

    with editing_tables(replace if addresses else None):
        yield found


def _require_replaceable(address: _Address, body: Body, columns: Columns) -> None:
    if references := body.find_references():
        raise address.error(
            f"the file has {references}, so other cells may follow this one, and would not be worked out again. "
            "Save the table as CSV or JSON, or make the number a setting."
        )
    if folded(address.column) in body.merged_columns:
        raise address.error("its column has merged cells, which share a value. Unmerge them, and fill in each.")
    # A table is kept with its class, so it is loaded afresh only if the class is imported afresh.
    module = getattr(sys.modules.get(columns.cls.__module__), "__file__", None) or "<none>"
    if not (is_local(module) or module.startswith(BUNDLED_FOLDERS)):
        raise address.error(f"{columns.cls.__name__} is in an installed package. Make the number a setting.")


def _field_for(address: _Address, columns: Columns, values: Sequence[str]) -> str:
    """The field that reads the whole cell as a number. It is empty if there is none."""
    for name in columns.fields_for(address.column):
        if (column := columns[name]).is_number and len(column.path) == 1:
            for text in (text for text in values if not column.fits(_as_cell(text))):
                raise address.error(f"{columns.cls.__name__}.{name} cannot be {text}. Give whole numbers.")
            return name
    return ""


def _names_of(entry: Entry) -> list[list[str]]:
    """Its key, its name or id, and its first cell."""
    groups = (
        [entry.key],
        [cell for key, cell in entry.pairs if folded(key) in _NAMING_COLUMNS],
        [cell for _, cell in entry.pairs[:1]],
    )
    return [[str(cell).strip() for cell in cells if isinstance(cell, str | Decimal)] for cells in groups]


def _rows_called(name: str, body: Body) -> list[int]:
    """By the first kind of name that any row has, since a first cell may name a row's parent."""
    found: list[list[int]] = [[], [], []]
    for k, entry in enumerate(body.entries):
        sheet = (entry.location.aside or body.part).removeprefix("sheet ")
        for rows, names in zip(found, _names_of(entry), strict=True):
            rows += [k] * any(name in (each, f"{sheet}.{each}") for each in names)
    return next(filter(None, found), [])


def _describe_miss(address: _Address, body: Body, columns: Columns, has_column: bool) -> str:
    if has_column:
        names = dict.fromkeys(name for entry in body.entries for names in _names_of(entry) for name in names)
        return f"no row is called {address.row}. {suggest(address.row, names)}"
    numeric = [column.keys[0] for column in columns.values() if column.is_number and len(column.path) == 1]
    return f"{columns.cls.__name__} reads no number from a column {address.column}. {suggest(address.column, numeric)}"


def _as_cell(text: str, is_grid: bool = False) -> str | Decimal:
    """A grid's cells are text, but only a `Decimal` is read alike whatever decimal mark the file uses."""
    written = spelling(literal(text))
    return written if "/" in written or (is_grid and "." not in written) else Decimal(written)


def _with_cell(entry: Entry, column: str, cell: str | Decimal, may_add: bool) -> Entry:
    pairs = [(key, cell if folded(key) == folded(column) else old) for key, old in entry.pairs]
    if may_add and not any(folded(key) == folded(column) for key, _ in pairs):
        pairs.append((column, cell))
    edited = Pairs(pairs)
    vars(edited).update(vars(entry.pairs))
    return entry._replace(pairs=edited)
