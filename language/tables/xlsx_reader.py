"""Excel's xlsx, through openpyxl. A formula counts as the value that was saved with it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any
from xml.etree.ElementTree import iterparse

from openpyxl import load_workbook
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from ..core.errors import suggest
from .cells import MAX_UNPACKED_MIB, Body, Location, TableError, folded, is_blank, listed, too_many
from .find_in_sheet import Header, Line, body_under, header_in
from .schema import Columns

# Strict Open XML has the same elements under other namespaces, which openpyxl does not know.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument|drawingml)/")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"
_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_FORMULA_OR_MERGE = re.compile(rb"<(\w+:)?(f|mergeCell)[\s>/]")
_COMPUTING_PARTS = {"pivotTable": "a pivot table", "vbaProject": "macros"}
_UNSAVED = "its formula has no saved value. Open the file in a spreadsheet, recalculate it, and save it."


@dataclass
class _Markup:
    """What openpyxl leaves out when it streams a sheet, by the number of the row."""

    unsaved: dict[int, list[int]] = field(default_factory=dict)  # the columns of formulas with no value
    merged: dict[int, list[tuple[int, int, int]]] = field(default_factory=dict)  # first and last column, last row


def _scan(sheet: Any, has_placeholders: bool) -> _Markup:
    """A library that does not calculate saves no value for a formula, or saves 0 and asks for a recalculation."""
    markup, row = _Markup(), 0
    with sheet._get_source() as source:
        xml = source.read()
    for _, element in iterparse(io.BytesIO(xml)) if _FORMULA_OR_MERGE.search(xml) else ():
        if element.tag == f"{_MAIN}row":
            row, column = int(element.get("r", row + 1)), 0
            for cell in element.iterfind(f"{_MAIN}c"):
                column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
                if cell.find(f"{_MAIN}f") is not None and cell.find(f"{_MAIN}is") is None:
                    value = cell.findtext(f"{_MAIN}v")
                    if value is None or (not value and cell.get("t") != "str") or (has_placeholders and value == "0"):
                        markup.unsaved.setdefault(row, []).append(column)
            element.clear()
        elif element.tag == f"{_MAIN}mergeCell":
            left, top, right, bottom = range_boundaries(element.attrib["ref"])
            if left and top and right and bottom:
                markup.merged.setdefault(top, []).append((left, right, bottom))
    return markup


def _value(cell: Any) -> Any:
    if cell.data_type == "e":
        return TableError(f"it holds the error {cell.value}. Mend its formula.")
    if isinstance(cell.value, float):
        return Decimal(f"{cell.value:.15g}")  # Excel keeps 15 digits, so it shows 0.1 + 0.2 as 0.3.
    return Decimal(cell.value) if type(cell.value) is int else cell.value


def _lines(sheet: Any, markup: _Markup, filled: dict[int, int] | None = None) -> Iterator[Line]:
    """A merged cell fills its range, but makes no row of its own, and a banner across a row stays one cell.

    `filled` gains the last row that is filled in each column.
    """
    sheet.reset_dimensions()  # Some programs save a wrong size, which would cut rows off.
    ranges: list[tuple[int, int, int, Any]] = []
    for number, cells in enumerate(sheet.iter_rows(), 1):
        values = list(map(_value, cells))
        for column in markup.unsaved.get(number, ()):
            values += [None] * (column - len(values))
            values[column - 1] = TableError(_UNSAVED)
        ranges = [each for each in ranges if each[2] >= number]
        is_banner = not ranges and sum(not is_blank(value) for value in values) == 1
        for left, right, bottom in markup.merged.get(number, ()):
            if not (is_banner and right > left):
                ranges.append((left, right, bottom, values[left - 1] if left <= len(values) else None))
        for left, right, _, value in ranges if ranges and not all(map(is_blank, values)) else ():
            values += [None] * (right - len(values))
            values[left - 1 : right] = [value] * (right - left + 1)
            if filled is not None:
                filled |= dict.fromkeys(range(left, right + 1), number)
        yield Location(number), values


def _open(content: bytes) -> tuple[Any, bool]:
    """The workbook, and whether it asks to be recalculated when it is opened."""
    archive = zipfile.ZipFile(source := io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MIB << 20:
        too_many(MAX_UNPACKED_MIB, "MiB when unpacked")
    index = b"".join(archive.read(name) for name in archive.namelist() if re.search(r"workbook\d*\.xml$", name))
    if _STRICT.search(index):
        with zipfile.ZipFile(source := io.BytesIO(), "w") as converted:
            for name in archive.namelist():
                converted.writestr(name, _STRICT.sub(_TRANSITIONAL, archive.read(name)))
    book = load_workbook(source, read_only=True, data_only=True)
    return book, bool(re.search(rb"fullCalcOnLoad=.(1|true)", index))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions that openpyxl drops.
            yield
    except TableError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file sets off.
        raise TableError(f"it cannot be read as a workbook ({error}). Save it as .xlsx, with no password.") from None


def _choose(headers: dict[str, Header], columns: Columns) -> str:
    if (fitting := [title for title, header in headers.items() if header.holds(columns)])[1:]:
        repair = f'Say which: within="{fitting[0]}". To join them all: within="*".'
        raise TableError(f"the sheets {listed(fitting)} all have the columns. {repair}")
    return fitting[0] if fitting else max(headers, key=lambda title: len(headers[title].fields))


def _body(content: bytes, columns: Columns, within: str | None) -> Body:
    book, has_placeholders = _open(content)
    titles = [sheet.title for sheet in book.worksheets]
    if not titles:
        raise TableError("it has no sheet of cells. Save it as an Excel Workbook (.xlsx), with the rows on a sheet.")
    named = [title for title in titles if within in (None, "*") or folded(title) == folded(within or "")]
    if not named:
        raise TableError(f"it has no sheet called {within}. {suggest(within or '', titles)}")
    markup = {title: _scan(book[title], has_placeholders) for title in named}
    headers = {title: header_in(_lines(book[title], markup[title]), columns) for title in named}

    def read(title: str) -> Body:
        part, filled = f"sheet {title}" if titles[1:] else "", dict[int, int]()
        try:
            body = body_under(headers[title], _lines(book[title], markup[title], filled), columns)
        except TableError as error:
            raise error.at(part) from None
        body.part = part
        top = headers[title].location.row
        keys = enumerate((key for entry in body.entries[:1] for key, _ in entry.pairs), 1)
        body.merged_columns = frozenset(folded(key) for k, key in keys if filled.get(k, 0) > top)
        return body

    if within != "*" or not (joined := [read(title) for title in named if headers[title].fields]):
        return read(_choose(headers, columns))
    entries = [
        entry._replace(location=Location(entry.location.row, body.part)) for body in joined for entry in body.entries
    ]
    return Body(entries, is_grid=True, merged_columns=frozenset().union(*(body.merged_columns for body in joined)))


@_reading()
def _find_references(content: bytes) -> str:
    """Every sheet counts, since another table may be read from it."""
    book, _ = _open(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = " ".join(archive.namelist())
    if found := [name for part, name in _COMPUTING_PARTS.items() if part in parts]:
        return found[0]
    for sheet in book.worksheets:
        with sheet._get_source() as source:
            for _, element in iterparse(source):
                if element.tag == f"{_MAIN}f":
                    return "formulas"
                element.clear()
    return ""


def read_workbook(content: bytes, columns: Columns, within: str | None) -> Body:
    with _reading():
        body = _body(content, columns, within)
    body.find_references = cache(lambda: _find_references(content))
    return body
