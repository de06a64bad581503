"""A figure in few digits, for the reports and for the reason of a comparison."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from .types import Estimate


def rounded(number: Fraction | int, digits: int, rounding: str | None = None) -> Decimal:
    context = Context(prec=digits, rounding=rounding, Emin=-(10**9), Emax=10**9)
    return context.divide(Decimal(number.numerator), Decimal(number.denominator))


def rounded_text(value: Fraction | float, is_probability: bool) -> str:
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


def ends_text(estimate: Estimate, is_probability: bool, digits: int) -> str:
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
    low, high = rounded_text(estimate.low, is_probability), rounded_text(estimate.high, is_probability)
    if estimate.sampled is not None:
        return f"about {rounded_text(estimate.sampled, is_probability)}"
    return low if low == high else ends_text(estimate, is_probability, 4)
