"""Values, figures and cells in a designer's words."""

from decimal import Context, Decimal
from fractions import Fraction

from ..language.exact import number_text
from ..solvers.results import Cell, DrawnValue, Interval, Plain

_LONGEST_NUMBER = 24


def rounded(number: Fraction | int, digits: int, rounding: str | None = None) -> Decimal:
    context = Context(prec=digits, rounding=rounding, Emin=-(10**9), Emax=10**9)
    return context.divide(Decimal(number.numerator), Decimal(number.denominator))


def value_text(value: Plain) -> str:
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    if isinstance(value, Fraction):
        text, decimal = number_text(value), rounded(value, 20)
        if len(text) > _LONGEST_NUMBER and decimal == value:
            return f"{decimal:g}"
        return text if len(text) <= _LONGEST_NUMBER else f"≈{rounded(value, 6):g}"
    if isinstance(value, list):
        return f"({', '.join(map(value_text, value))})"
    return f"({named_values(value)})" if isinstance(value, dict) else str(value)


def named_values(values: dict[str, Plain]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in values.items())


def figure_text(value: Fraction, is_probability: bool) -> str:
    """Rounded, and then exact. Rounding never makes a risk look like none."""
    exact = str(value) if len(str(value)) <= 2 * _LONGEST_NUMBER else None
    if not is_probability:
        return str(value) if value.denominator == 1 else f"{rounded(value, 6):g}" + (f" ({exact})" if exact else "")
    if value in (0, 1):
        return f"{100 * value}%"
    if min(value, 1 - value) >= Fraction(1, 10_000):
        shown = f"{float(100 * value):.2f}%"
    else:
        shown = (
            f"{rounded(value, 3).normalize():e}" if value < 1 - value else f"1 - {rounded(1 - value, 3).normalize():e}"
        )
    return f"{shown} ({exact})" if exact else shown


def draw_text(draw: DrawnValue) -> str:
    who = f"player {draw.by}: " if draw.by else ""
    if isinstance(draw.value, bool) and draw.kind != "choose":
        return draw.name if draw.value else f"no {draw.name}" if " " not in draw.name else f"{draw.name} no"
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
        "" if cell.whole else ", and more"
    )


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
