"""CSV and TSV."""

import csv
import io
from collections.abc import Iterator

from .cells import Body, Flaw, Spot
from .columns import Columns
from .grids import Line, body_under, header_in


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


def read_delimited(text: str, columns: Columns, separators: str) -> Body:
    """The separator is the first of these under which the header holds the most fields."""
    headers = {separator: header_in(_lines(text, separator, strict=False), columns) for separator in separators}
    separator = max(headers, key=lambda each: (len(headers[each].fields), len(headers[each].cells)))
    body = body_under(headers[separator], _lines(text, separator, strict=True), columns, is_text=True)
    body.suggests_decimal_commas = separator == ";"
    return body
