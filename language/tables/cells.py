"""What every format is read into, and the limits on all of them.

A cell is None if it is blank. Otherwise it is text, a bool, a `Decimal` where the format itself has numbers, `NULL`,
a list, `Pairs`, or a `TableError` if it is sure to fit no field.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

MAX_MIB = 32
MAX_UNPACKED_MIB = 256  # of a workbook
MAX_ROWS = 500_000
MAX_CELLS = 20_000_000
MAX_DEPTH = 32

NULL = Enum("Null", "null").null  # type: ignore[attr-defined]


class TableError(Exception):
    """Something is wrong with a table. Each caller that knows a part of the location adds it with `at`."""

    def __init__(self, message: str, *place: str) -> None:
        self.message, self.place = message, tuple(filter(None, place))

    def at(self, *place: str) -> "TableError":
        return TableError(self.message, *place, *self.place)


class AmbiguousNumber(TableError):
    """A number can be read in two ways."""


class Pairs(tuple[tuple[str, Any], ...]):
    """An object's keys and values. A dict would lose a key that is given twice."""

    line = 0
    tag = ""  # in YAML


class PlainScalar(str):
    """A YAML scalar with no quotes. The field's type says whether it is text."""

    __slots__ = ()

    def resolve(self) -> Any:
        """Its value when no field's type decides how to read it."""
        if self.lower() in ("true", "yes", "on", "false", "no", "off"):
            return self.lower() in ("true", "yes", "on")
        if re.fullmatch(r"[+-]?(0|[1-9]\d{,400}|0x[\da-fA-F]+)", self):
            return int(self, 0)
        return float(self) if re.fullmatch(r"[+-]?(\d+\.\d*|\.\d+)([eE][+-]?\d+)?", self) else str(self)


class Location(NamedTuple):
    """`row` is as a spreadsheet numbers it. In a list of objects, the first is row 1."""

    row: int
    aside: str = ""

    def __str__(self) -> str:
        return f"row {self.row}{self.aside and f' ({self.aside})'}"


class Entry(NamedTuple):
    """A row as it is written. In an object of objects it has a `key`, which may fill a field."""

    location: Location
    key: str | None
    pairs: Pairs
    key_field: str | None = None
    shared: tuple[tuple[str, str], ...] = ()  # each field that has a value around the rows, and where that is


@dataclass
class Body:
    """The rows of a table, before any is left out."""

    entries: list[Entry]
    is_grid: bool  # whether they stand under a header, which has been checked against the fields
    part: str = ""  # the sheet
    suggests_decimal_commas: bool = False
    merged_columns: frozenset[str] = frozenset()  # the folded headings under which a merged cell fills others
    # Names what in the file can make one value follow another, if anything. It is lazy, since it parses the file.
    find_references: Callable[[], str] = str


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_comment_key(key: str) -> bool:
    """Whether a key is one that people use for a comment or a schema."""
    return key.startswith(("//", "#", "$", "_comment"))


def literal(value: Any) -> str:
    """As Python source, for a repair that can be pasted."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def tag_error(tag: str) -> TableError:
    return TableError(f"it has the tag {tag}, which only the game can apply. Write the value itself.")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name without case or separators, so that `Hit Points`, `hit_points` and `hitPoints` are equal."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def quoted(cell: Any) -> str:
    if isinstance(cell, list | Pairs):
        return "a list" if isinstance(cell, list) else "an object"
    text = str(cell).lower() if isinstance(cell, bool) else str(cell)
    return f'"{text if len(text) <= 60 else text[:59] + "…"}"'


def listed(names: Iterable[str], limit: int = 12) -> str:
    every = [name[:40] for name in names]
    return ", ".join(every[:limit]) + ", …" * (len(every) > limit)


def too_many(limit: int, noun: str) -> NoReturn:
    raise TableError(
        f"it has more than {limit:,} {noun}, which is the limit. Split it, or export only what the rules use."
    )


def too_deep() -> NoReturn:
    raise TableError(f"it is nested more than {MAX_DEPTH} levels deep, which is the limit. Save it as a list of rows.")
