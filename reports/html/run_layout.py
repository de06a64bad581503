"""A run's table on a page: the deciding columns first, and a long run folded to the steps that matter."""

from dataclasses import dataclass, field

from ...results.types import Example
from ..content.trace_table import TOO_LATE, RunTable, gaps_before, run_table, steps_that_fit, steps_that_matter

_MAX_FOLDED, _MAX_UNFOLDED = 12, 1000  # steps


@dataclass(frozen=True)
class Column:
    heading: str
    kind: str  # its CSS classes


@dataclass(frozen=True)
class Row:
    """A step, or a `gap` that stands for several."""

    kind: str  # its CSS classes
    cells: list[str] = field(default_factory=list)
    unchanged: list[int] = field(default_factory=list)  # the cells that are as they were a step before
    marks: list[str] = field(default_factory=list)
    gap: str = ""


@dataclass(frozen=True)
class RunLayout:
    columns: list[Column]
    rows: list[Row]
    unfolding: str  # the label of the switch, if any step is folded


def _kind_of(column: int, table: RunTable) -> str:
    if column < 2:
        return ("step", "event")[column]
    return "number deciding" if column in table.deciding else "number" if column < len(table.numeric) else "rest"


def lay_out_run(example: Example) -> RunLayout:
    table = run_table(example)
    order = list(dict.fromkeys([0, *table.deciding, *range(len(table.headings))]))
    folded = steps_that_matter(example, table, _MAX_FOLDED)
    unfolded = folded | steps_that_fit(example, table, _MAX_UNFOLDED)
    gaps = {"gap if-folded": gaps_before(folded), "gap if-unfolded": gaps_before(unfolded)}
    rows = []
    for k in sorted(unfolded):
        rows += [Row(kind, gap=texts[k]) for kind, texts in gaps.items() if k in texts]
        cells, before = table.rows[k], table.rows[k - 1]
        rows.append(
            Row(
                "too-late" if k == example.too_late else "" if k in folded else "if-unfolded",
                [cells[column] for column in order],
                [place for place, column in enumerate(order) if k and column > 1 and cells[column] == before[column]],
                [
                    text
                    for text, step in ((TOO_LATE, example.too_late), ("the loop starts here", example.loop))
                    if step == k
                ],
            )
        )
    unfolding = "Show every step" if len(unfolded) == len(table.rows) else f"Show {len(unfolded):,} of the steps"
    columns = [Column(table.headings[column], _kind_of(column, table)) for column in order]
    return RunLayout(columns, rows, unfolding * (folded != unfolded))
