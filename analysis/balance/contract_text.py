"""The claims that a balance sheet offers, to keep its figures as they are."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ...language.core.exact_numbers import number_text
from ...results.types import Estimate

_MARGIN = Fraction(1, 50)  # that an offered contract leaves a figure


def _percent(value: Fraction | float, rounding: Callable[[Any], int]) -> str:
    return number_text(Fraction(min(100, max(0, rounding(100 * value))), 100))


def band(figure: str, value: Estimate) -> str:
    low, high = _percent(value.low - _MARGIN, math.floor), _percent(value.high + _MARGIN, math.ceil)
    return f"({low} <= (figure := {figure})) & (figure <= {high})"


def at_least(best: str, figure: str, loss: Estimate) -> str:
    """That the gap stays. Where there is none, the promise worth keeping is the one that would mend the design."""
    gap = _percent(loss.low * Fraction(4, 5), math.floor)
    return f"{best} > {figure}" if gap == "0" else f"{best} - {figure} >= {gap}"
