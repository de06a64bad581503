"""Noticing where a double is compared with the exact number that it was meant to be.

Python holds `Fraction(1, 10) >= 0.1` to be false, since the double is a little more than a tenth. A verdict
that rested on that would be right neither in fractions nor in doubles.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial

from ..language.errors import ModelError
from ..language.exact import number_text

_from_float = Fraction.from_float


def _as_compared_with(misses: list[ModelError], number: Fraction, double: float) -> Fraction:
    binary = _from_float(double)
    if binary != number and abs(number) < 2**1023 and float(number) == double:
        miss = ModelError(
            f"The exact number {number_text(number)} is compared with the double {double!r}, which is not quite "
            "equal to it. Put @rules on this function; if it has that, write the double as a Fraction."
        )
        misses.append(miss)
        raise miss
    return binary


class _Watch:
    """Stands in for `from_float`, which a fraction calls on itself whenever it is compared with a double."""

    def __init__(self) -> None:
        self.misses: list[ModelError] = []

    def __get__(self, number: Fraction | None, _: type) -> Callable[[float], Fraction]:
        return _from_float if number is None else partial(_as_compared_with, self.misses, number)


@contextmanager
def refusing_near_misses() -> Iterator[None]:
    before, watch = vars(Fraction)["from_float"], _Watch()
    Fraction.from_float = watch  # type: ignore[assignment, method-assign]
    try:
        yield
    finally:
        Fraction.from_float = before  # type: ignore[method-assign]
    if watch.misses:  # A rule caught it, and then went a way that it would not have gone.
        raise watch.misses[0]
