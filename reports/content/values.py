"""Values, figures and cells in a designer's words."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ...language.core.exact_numbers import number_text
from ...results.figure_text import ends_text, rounded, short_figure_text
from ...results.types import Cell, DrawnValue, Estimate, Example, Interval, Plain

_MAX_NUMBER_LENGTH = 24


def printable(text: str) -> str:
    """Control characters written out, so that a name or a docstring cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def clipped(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def value_text(value: Plain) -> str:
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    if isinstance(value, Fraction):
        text, decimal = number_text(value), rounded(value, 20)
        if len(text) > _MAX_NUMBER_LENGTH and decimal == value:
            return f"{decimal:g}"
        return text if len(text) <= _MAX_NUMBER_LENGTH else f"≈{rounded(value, 6):g}"
    if isinstance(value, list):
        return f"({', '.join(map(value_text, value))})"
    return f"{getattr(value, 'kind', '')}({named_values(value)})" if isinstance(value, dict) else str(value)


def named_values(values: dict[str, Plain], in_full: bool = False) -> str:
    texts = (number_text(v) if in_full and isinstance(v, Fraction) else value_text(v) for v in values.values())
    return ", ".join(f"{name}={text}" for name, text in zip(values, texts, strict=True))


def row_lines(example: Example) -> list[str]:
    return [f"{name} is from {row.text}" for name, row in example.rows]


def figure_text(estimate: Estimate, is_probability: bool) -> str:
    """Rounded, and then exact, or with the interval that holds it."""
    shown, exact = short_figure_text(estimate, is_probability), estimate.exact
    if estimate.is_cut:
        return f"{shown} (without the rarest games)"
    if estimate.confidence is not None:
        if isinstance(estimate.low, float) and isinstance(estimate.high, float):
            return f"{shown} (it may be far off, since a few games outweigh the rest)"
        sure = f"at {number_text(100 * estimate.confidence)}% confidence"
        sure = "unless the sample missed a rare outcome" if estimate.is_rough else sure
        ends = ends_text(estimate, is_probability, 5)
        return f"{ends} ({sure})" if estimate.sampled is None else f"{shown} ({ends}, {sure})"
    if exact is None:
        return f"{shown} (for certain)" if " to " in shown else f"{shown} ({ends_text(estimate, is_probability, 11)})"
    if isinstance(exact, float) or exact.denominator == 1 or len(str(exact)) > 2 * _MAX_NUMBER_LENGTH:
        return shown
    return f"{shown} ({exact})"


def draw_text(draw: DrawnValue) -> str:
    who = f"player {draw.by}: " if draw.by else ""
    if isinstance(draw.value, bool) and draw.kind != "choose":
        return draw.name if draw.value else f"no {draw.name}" if " " not in draw.name else f"{draw.name} no"
    if called := re.fullmatch(r"(\w+) (at .+:\d+)(?:, against( .+))?", draw.name):
        return f"{called[1]} {value_text(draw.value)}{called[3] or ''} {called[2]}"
    return f"{who}{draw.name} {value_text(draw.value)}"


def _range_text(name: str, span: Interval | list[Plain]) -> str:
    if isinstance(span, list):
        return f"{name} = {' or '.join(map(value_text, span))}"
    if span.low is not None and span.low == span.high:
        return f"{name} = {value_text(span.low)}"
    if span.high is None:
        return (
            f"any {name}" if span.low is None else f"{name} {'≥' if span.low_included else '>'} {value_text(span.low)}"
        )
    lower = "" if span.low is None else f"{value_text(span.low)} {'≤' if span.low_included else '<'} "
    return f"{lower}{name} {'≤' if span.high_included else '<'} {value_text(span.high)}"


def cell_text(cell: Cell) -> str:
    return ", ".join(_range_text(name, span) for name, span in cell.ranges.items()) + (
        "" if cell.whole else ", among others"
    )


def loss_text(run: Example | None) -> str:
    """The outcome of a cell in a search for a safe constant."""
    return "safe" if run is None else f"can lose: at step {len(run.steps) - 1}, {run.reason}"


def _joined_span(early: Any, late: Any, step: Fraction | None) -> Interval | list[Plain] | None:
    if step:
        early, late = (Interval(s[0], s[0]) if isinstance(s, list) and len(s) == 1 else s for s in (early, late))
    if isinstance(early, list) or isinstance(late, list):
        return early + late if type(early) is type(late) else None
    if early.high is None or late.low is None:
        return None
    touch = (
        early.high + step == late.low if step else early.high == late.low and (early.high_included or late.low_included)
    )
    return Interval(early.low, late.high, early.low_included, late.high_included) if touch else None


def _join_along(name: str, cells: list[Cell]) -> list[Cell]:
    """Join the cells that differ only in this constant, and have no value of it between them."""
    joined, latest = list[Cell](), dict[str, int]()
    for cell in cells:
        others = repr([span for label, span in cell.ranges.items() if label != name])
        if cell.whole and (k := latest.get(others)) is not None:
            if span := _joined_span(joined[k].ranges[name], cell.ranges[name], cell.steps.get(name)):
                joined[k] = replace(joined[k], ranges=joined[k].ranges | {name: span})
                continue
        if cell.whole:
            latest[others] = len(joined)
        joined.append(cell)
    return joined


def cells_text(cells: list[Cell]) -> str:
    """Cells in order, with neighbours joined."""
    for name in reversed(cells[0].ranges) if cells else ():
        cells = _join_along(name, cells)
    return "; ".join(map(cell_text, cells))
