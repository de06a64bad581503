"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator

from .cells import Body, Flaw, Spot, quoted
from .columns import Columns
from .grids import Header, Line, body_under, header_in


def _lines(text: str, separator: str, strict: bool) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    spot = Spot(1)
    try:
        for cells in reader:
            yield spot, cells
            spot = Spot(spot.row + 1, f"line {reader.line_num + 1}" if reader.line_num != spot.row else "")
    except csv.Error as trouble:
        if strict:
            repair = 'Close each quote, and write "" for a quote inside one.'
            raise Flaw(f"a cell is too long, or its quotes do not pair up ({trouble}). {repair}", str(spot)) from None


def _unswallowed(lines: Iterator[Line], header: Header, columns: Columns, separator: str) -> Iterator[Line]:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
    fields = enumerate(map(columns.field_for, header.cells))
    numeric = [(k, columns[name]) for k, name in fields if name and columns[name].is_number]
    for spot, cells in lines:
        for inner in (line for cell in cells if "\n" in cell for line in cell.split("\n")[1:]):
            parts = inner.split(separator)
            if len(parts) == len(header.cells) > 1 and any(column.fits(parts[k]) for k, column in numeric):
                repair = 'Remove the stray quote, or write it as """".'
                raise Flaw(f"a quote opens a cell that takes in the row {quoted(inner)}. {repair}", str(spot))
        yield spot, cells


def read_delimited(text: str, columns: Columns, separators: str) -> Body:
    """The separator is the first of these under which the header holds the most fields."""
    headers = {separator: header_in(_lines(text, separator, strict=False), columns) for separator in separators}
    separator = max(headers, key=lambda each: (len(headers[each].fields), len(headers[each].cells)))
    lines = _unswallowed(_lines(text, separator, strict=True), headers[separator], columns, separator)
    body = body_under(headers[separator], lines, columns, is_text=True)
    body.suggests_decimal_commas = separator == ";"
    return body
