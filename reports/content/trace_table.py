"""A run as a table: a row a step, with its draws and only the fields that changed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from ...language.draws.uniform import BETWEEN
from ...results.types import Example, Plain, Step, counted
from .values import draw_text, value_text

TOO_LATE = "too late from here"
_MAX_COLUMNS, _LAST_STEPS = 8, 3


@dataclass
class StepTable:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]


@dataclass
class RunTable(StepTable):
    """A row for every step."""

    deciding: list[int]  # the columns that the condition reads, with those that the last step changed first
    turning_points: list[int]  # the steps that changed what it reads


def flattened(value: Plain, name: str) -> dict[str, Plain]:
    if isinstance(value, dict) and value:
        parts = [(f"{name}.{key}" if name else key, item) for key, item in value.items()]
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        parts = [(f"{name}[{k}]", item) for k, item in enumerate(value)]
    else:
        return {name or "state": value}
    return {key: leaf for key, item in parts for key, leaf in flattened(item, key).items()}


def _fields(step: Step) -> dict[str, Plain]:
    return flattened(step.state, "") | step.derived if step.finished else {}


def difference_table(example: Example) -> StepTable:
    rows = [
        [
            each.field,
            _distinct_text(each.model, each.program),
            "absent" if each.is_absent else _distinct_text(each.program, each.model),
        ]
        for each in example.differences
    ]
    return StepTable(["field", "model", "program"], rows, [False, True, True])


def _distinct_text(value: Plain, other: Plain) -> str:
    """The text "3" must not look like the number, nor two close numbers alike."""
    if (text := value_text(value)) != value_text(other):
        return text
    return f'"{value}"' if isinstance(value, str) else str(value)


def _parts(name: str) -> list[str]:
    return re.findall(r"[^\W\d]\w*", name)


def _read_fields(example: Example, names: Iterable[str]) -> list[str]:
    """The fields that the condition reads, judged by the names in its code: `hero.hp` needs both of its own."""
    read = set(example.read)
    return [name for name in names if name in read or (_parts(name) and read.issuperset(_parts(name)))]


def run_table(example: Example) -> RunTable:
    states = [_fields(step) for step in example.steps]
    changes = [
        {name: value for name, value in after.items() if name not in before or before[name] != value}
        for before, after in zip(states[:1] + states, states, strict=False)
    ]
    changed = {name for change in changes for name in change} | {n for s in example.steps[-1:] for n in s.derived}
    columns = [name for name in dict.fromkeys(name for state in states for name in state) if name in changed]
    if (len(states) == 1 or (example.loop is not None and not columns)) and len(states[0]) <= _MAX_COLUMNS:
        columns = [name for name, value in states[0].items() if name != "state" or value != {}]
    read = _read_fields(example, columns)
    # With too many fields for a column each, those that the condition reads get one, and the rest share one.
    shared = len(columns) > _MAX_COLUMNS
    if shared:
        columns = read[:_MAX_COLUMNS]
    rows = []
    for k, step in enumerate(example.steps):
        happened = ", ".join(draw_text(draw) for draw in step.draws if draw.value != BETWEEN) or (
            "start" if k == 0 else ""
        )
        cells = [value_text(states[k][name]) if name in states[k] else "" for name in columns]
        others = ", ".join(f"{name} {value_text(value)}" for name, value in changes[k].items() if name not in columns)
        rows.append([str(k), happened, *cells, *[others] * shared])
    rest = ["what else changed" if columns else "what changed"] * shared
    deciding = [name for name in columns if name in read] or columns * (len(columns) == 1)
    deciding.sort(key=lambda name: name not in changes[-1])
    return RunTable(
        ["step", "what happened", *columns, *rest],
        rows,
        [False, False, *[True] * len(columns)],
        deciding=[2 + columns.index(name) for name in deciding],
        turning_points=[k for k, change in enumerate(changes) if not change.keys().isdisjoint([*read, *deciding])],
    )


def steps_that_matter(example: Example, table: RunTable, limit: int) -> set[int]:
    """The start, the end and the marked steps, then as many of the latest turning points as `limit` has room for."""
    every = range(len(table.rows))
    if len(every) <= limit + 1:
        return set(every)
    marked = [k for k in (example.loop, example.too_late) if k is not None]
    kept = {0, *every[-_LAST_STEPS:], *marked, *(k - 1 for k in marked if k == example.too_late and k)}
    return _topped_up(kept, reversed(table.turning_points), limit)


def steps_that_fit(example: Example, table: RunTable, limit: int) -> set[int]:
    """The steps that matter, and in the room that is left the first and the last."""
    every = range(len(table.rows))
    if len(every) <= limit + 1:
        return set(every)
    kept = steps_that_matter(example, table, limit - limit // 3)
    return _topped_up(kept, chain(every[: limit // 3], reversed(every)), limit)


def _topped_up(kept: set[int], candidates: Iterable[int], limit: int) -> set[int]:
    return kept.union(islice(dict.fromkeys(k for k in candidates if k not in kept), max(0, limit - len(kept))))


def gaps_before(kept: set[int]) -> dict[int, str]:
    """What stands for the steps that are left out, by the step that follows them."""
    return {b: counted(b - a - 1, "more step") for a, b in pairwise(sorted(kept)) if b - a > 1}


def step_table(example: Example, max_rows: int = 30) -> StepTable:
    """For plain text, which cannot be unfolded."""
    table, is_marked = run_table(example), example.too_late is not None
    kept = steps_that_fit(example, table, max_rows)
    headings, gaps, rows = table.headings + [""] * is_marked, gaps_before(kept), []
    for k in sorted(kept):
        if k in gaps:
            rows.append(["…", gaps[k], *[""] * (len(headings) - 2)])
        rows.append(table.rows[k] + [f"← {TOO_LATE}" * (k == example.too_late)] * is_marked)
    return StepTable(headings, rows, table.numeric)
