"""A small table of cards, and ways to save one."""

import io
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction

from openpyxl import Workbook

from ruleproof import Number, table

Kind = Enum("Kind", "MELEE FLYING")


@dataclass(frozen=True)
class Card:
    name: str
    kind: Kind
    hit_points: int
    crit: Number = 0.05
    can_lead: bool = False


ROWS = (
    Card("Орк", Kind.MELEE, 1250, Fraction(4, 5), True),
    Card("龙", Kind.FLYING, 90, Fraction(1, 8), False),
    Card("Imp", Kind.MELEE, 0, Fraction(1, 20), False),
)


def read(folder, name, content, row=Card, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return table(folder / name, row, **options)


def workbook(**sheets):
    book = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()
