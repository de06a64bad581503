"""What every format is read into, and the limits on all of them.

A cell is None if it is blank. Otherwise it is text, a bool, a `Decimal` where the format itself has numbers, `NULL`,
a list, `Pairs`, or a `Flaw` if it is sure to fit no field.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, NoReturn

MOST_MIB = 32
MOST_UNPACKED_MIB = 256  # of a workbook
MOST_ROWS = 500_000
MOST_CELLS = 20_000_000
MOST_DEPTH = 32

NULL = Enum("Null", "null").null  # type: ignore[attr-defined]


class Flaw(Exception):
    """Something is wrong with a table. Whoever knows a part of the place adds it."""

    def __init__(self, message: str, *place: str) -> None:
        self.message, self.place = message, tuple(filter(None, place))

    def at(self, *place: str) -> "Flaw":
        return Flaw(self.message, *place, *self.place)


class Ambiguous(Flaw):
    """A number can be read in two ways."""


class Pairs(tuple[tuple[str, Any], ...]):
    """An object's keys and values. A dict would lose a key that is given twice."""

    line = 0


class Spot(NamedTuple):
    """`row` is as a spreadsheet numbers it. In a list of objects, the first is row 1."""

    row: int
    aside: str = ""

    def __str__(self) -> str:
        return f"row {self.row}{self.aside and f' ({self.aside})'}"


@dataclass
class Body:
    """The rows of a table, each with its cells by the name of the field."""

    rows: list[tuple[Spot, dict[str, Any]]]
    headings: dict[str, str]  # as the file spells them
    part: str = ""  # the sheet
    suggests_decimal_commas: bool = False


def folded(name: str) -> str:
    """The same for `Hit Points`, `hit_points` and `hitPoints`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def quoted(cell: Any) -> str:
    if isinstance(cell, list | Pairs):
        return "a list" if isinstance(cell, list) else "an object"
    text = str(cell).lower() if isinstance(cell, bool) else str(cell)
    return f'"{text if len(text) <= 60 else text[:59] + "…"}"'


def listed(names: Iterable[str], most: int = 12) -> str:
    every = [name[:40] for name in names]
    return ", ".join(every[:most]) + ", …" * (len(every) > most)


def too_many(most: int, noun: str) -> NoReturn:
    raise Flaw(f"it has more than {most:,} {noun}, which is the limit. Split it, or export only what the rules use.")


def too_deep() -> NoReturn:
    raise Flaw(f"it is nested more than {MOST_DEPTH} levels deep, which is the limit. Save it as a list of rows.")
