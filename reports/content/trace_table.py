"""A run as a table: a row a step, with its draws and only the fields that changed."""

from dataclasses import dataclass

from ...language.draws.uniform import BETWEEN
from ...results.types import Example, Plain, Step
from .values import draw_text, value_text

_MAX_COLUMNS = 8


@dataclass
class StepTable:
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]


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


def step_table(example: Example, max_rows: int = 30) -> StepTable:
    """The middle steps of a run with more than `max_rows` are left out."""
    states = [_fields(step) for step in example.steps]
    changes = [
        {name: value for name, value in after.items() if name not in before or before[name] != value}
        for before, after in zip(states[:1] + states, states, strict=False)
    ]
    changed = {name for change in changes for name in change} | {n for s in example.steps[-1:] for n in s.derived}
    columns = [name for name in dict.fromkeys(name for state in states for name in state) if name in changed]
    if (len(states) == 1 or (example.loop is not None and not columns)) and len(states[0]) <= _MAX_COLUMNS:
        columns = [name for name, value in states[0].items() if name != "state" or value != {}]
    # With too many fields for a column each, those that the condition reads get one, and the rest share one.
    shared = len(columns) > _MAX_COLUMNS
    if shared:
        columns = [name for name in columns if name in example.read][:_MAX_COLUMNS]
    rows = []
    for k, step in enumerate(example.steps):
        happened = ", ".join(draw_text(draw) for draw in step.draws if draw.value != BETWEEN) or (
            "start" if k == 0 else ""
        )
        cells = [value_text(states[k][name]) if name in states[k] else "" for name in columns]
        others = ", ".join(f"{name} {value_text(value)}" for name, value in changes[k].items() if name not in columns)
        rows.append([str(k), happened, *cells, *[others] * shared])
    if len(rows) > max_rows + 1:
        skipped = ["…", f"{len(rows) - max_rows:,} more steps", *[""] * (len(rows[0]) - 2)]
        rows[max_rows // 3 : max_rows // 3 - max_rows] = [skipped]
    rest = ["what else changed" if columns else "what changed"] * shared
    return StepTable(["step", "what happened", *columns, *rest], rows, [False, False, *[True] * len(columns)])
