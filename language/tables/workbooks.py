"""Excel's xlsx, through openpyxl. A formula counts as the value that was saved with it."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL

from ..errors import suggest
from .cells import MOST_UNPACKED_MIB, Body, Flaw, Spot, folded, listed, too_many
from .columns import Columns
from .grids import Line, body_under, header_in


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs save a wrong size, which would cut rows off.
    return enumerate(sheet.iter_rows(), 1)


def _value(cell: Any) -> Any:
    if cell.data_type == "e":
        return Flaw(f"it holds the error {cell.value}. Mend its formula.")
    if isinstance(cell.value, float):
        return Decimal(f"{cell.value:.15g}")  # Excel keeps 15 digits, so it shows 0.1 + 0.2 as 0.3.
    return Decimal(cell.value) if type(cell.value) is int else cell.value


def _lines(sheet: Any, with_formulas: Any) -> Iterator[Line]:
    """A formula that was never worked out looks blank, so each stored blank is looked up in `with_formulas`."""
    formulas = _rows(with_formulas)
    for number, cells in _rows(sheet):
        values = [None if cell is EMPTY_CELL else _value(cell) for cell in cells]
        if any(cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n" for cell in cells):
            for k, twin in enumerate(next(row for at, row in formulas if at == number)):
                if twin.data_type == "f" and values[k] is None and cells[k].data_type == "n":
                    values[k] = Flaw("its formula has no saved value. Open the file in a spreadsheet, and save it.")
        yield Spot(number), values


def _body(content: bytes, columns: Columns, within: str | None) -> Body:
    if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MOST_UNPACKED_MIB << 20:
        too_many(MOST_UNPACKED_MIB, "MiB when unpacked")
    values, formulas = (load_workbook(io.BytesIO(content), read_only=True, data_only=way) for way in (True, False))
    titles = [sheet.title for sheet in values.worksheets]
    named = [title for title in titles if within is None or folded(title) == folded(within)]
    if not named:
        raise Flaw(f"it has no sheet called {within}. {suggest(within or '', titles)}")
    headers = {title: header_in(_lines(values[title], formulas[title]), columns) for title in named}
    if (fitting := [title for title in named if headers[title].holds(columns)])[1:]:
        raise Flaw(f'the sheets {listed(fitting)} all have the columns. Say which: within="{fitting[0]}".')
    title = fitting[0] if fitting else max(named, key=lambda each: len(headers[each].fields))
    part = f"sheet {title}" if titles[1:] else ""
    try:
        body = body_under(headers[title], _lines(values[title], formulas[title]), columns)
    except Flaw as flaw:
        raise flaw.at(part) from None
    body.part = part
    return body


def read_workbook(content: bytes, columns: Columns, within: str | None) -> Body:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions that openpyxl drops.
            return _body(content, columns, within)
    except Flaw:
        raise
    except Exception as trouble:  # openpyxl lets through whatever a damaged file sets off.
        raise Flaw(f"it cannot be read as a workbook ({trouble}). Save it as .xlsx, with no password.") from None
