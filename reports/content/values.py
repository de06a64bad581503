"""Values, figures and cells in a designer's words."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from ...language.core.exact_numbers import number_text
from ...results.types import Cell, DrawnValue, Estimate, Example, Interval, Plain

_MAX_NUMBER_LENGTH = 24


def printable(text: str) -> str:
    """Control characters written out, so that a name or a docstring cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def clipped(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def rounded(number: Fraction | int, digits: int, rounding: str | None = None) -> Decimal:
    context = Context(prec=digits, rounding=rounding, Emin=-(10**9), Emax=10**9)
    return context.divide(Decimal(number.numerator), Decimal(number.denominator))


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


def _rounded_text(value: Fraction | float, is_probability: bool) -> str:
    """A probability that is close to 0 or 1 keeps enough digits to be told from it."""
    if isinstance(value, float):
        return "infinite" if value > 0 else "minus infinity"
    if not is_probability:
        return str(value) if value.denominator == 1 else f"{rounded(value, 6):g}"
    if value in (0, 1):
        return f"{100 * value}%"
    if min(value, 1 - value) >= Fraction(1, 10_000):
        return f"{float(100 * value):.2f}%"
    return f"{rounded(value, 3).normalize():e}" if value < 1 - value else f"1 - {rounded(1 - value, 3).normalize():e}"


def _ends_text(estimate: Estimate, is_probability: bool, digits: int) -> str:
    """Each end is rounded outward, so the interval still holds the value."""
    low, high = (
        "minus " * (end < 0) + "infinity"
        if isinstance(end, float)
        else f"{rounded(end * (100 if is_probability else 1), digits, rounding):g}"
        for end, rounding in ((estimate.low, ROUND_FLOOR), (estimate.high, ROUND_CEILING))
    )
    return f"{low}% to {high}%" if is_probability else f"{low} to {high}"


def short_figure_text(estimate: Estimate, is_probability: bool) -> str:
    """For a table: one rounded number where that says it all, and else the interval."""
    low, high = _rounded_text(estimate.low, is_probability), _rounded_text(estimate.high, is_probability)
    if estimate.sampled is not None:
        return f"about {_rounded_text(estimate.sampled, is_probability)}"
    return low if low == high else _ends_text(estimate, is_probability, 4)


def figure_text(estimate: Estimate, is_probability: bool) -> str:
    """Rounded, and then exact, or with the interval that holds it."""
    shown, exact = short_figure_text(estimate, is_probability), estimate.exact
    if estimate.confidence is not None:
        if isinstance(estimate.low, float) and isinstance(estimate.high, float):
            return f"{shown} (it may be far off, since a few games outweigh the rest)"
        sure = f"at {number_text(100 * estimate.confidence)}% confidence"
        sure = "unless the sample missed a rare outcome" if estimate.is_rough else sure
        ends = _ends_text(estimate, is_probability, 5)
        return f"{ends} ({sure})" if estimate.sampled is None else f"{shown} ({ends}, {sure})"
    if exact is None:
        return f"{shown} (for certain)" if " to " in shown else f"{shown} ({_ends_text(estimate, is_probability, 11)})"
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


def cells_text(cells: list[Cell]) -> str:
    """Cells in order, with those that touch joined."""
    joined: list[Cell] = []
    for cell in cells:
        spans = [span for each in (*joined[-1:], cell) for span in each.ranges.values() if each.whole]
        if len(cell.ranges) == 1 and len(spans) == 2:
            early, late = spans
            if (
                isinstance(early, Interval)
                and isinstance(late, Interval)
                and early.high == late.low
                and (early.high_included or late.low_included)
            ):
                span = Interval(early.low, late.high, early.low_included, late.high_included)
                joined[-1] = Cell(dict.fromkeys(cell.ranges, span), cell.example)
                continue
        joined.append(cell)
    return "; ".join(map(cell_text, joined))
