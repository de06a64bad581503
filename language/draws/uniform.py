"""A uniform draw, as an interval that is narrowed only as far as the rules look.

A `Uniform` is `offset + scale * x`, for an ideal real `x` that is uniform on an `Interval`. Comparing or rounding it
draws which part of the interval `x` is in, at that part's share of the length. Given those, `x` is still uniform on
what is left, so the joint odds of all the answers are exact. Any other use draws `x` itself, and gives a plain double.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ..core.distributions import Outcomes
from ..core.errors import ModelError
from .primitives import ABOVE, BELOW, TIE_RARITY, Ratio, counts_ties, current_play, draw_point, draw_side, ideal, track

BETWEEN, LOWEST, HIGHEST = "between its ends", "its lowest", "its highest"
_PLACES = Outcomes((BETWEEN, LOWEST, HIGHEST), (TIE_RARITY, 1, 1))
_RARELY = Fraction(1, TIE_RARITY)
_HALF = Fraction(1, 2)
# Past these, a double has too few digits left for the draw, so that a real number would have other odds.
_MAX_OFFSET = 2**36  # in lengths of the draw's range
_MAX_UNITS = 2**48  # whole numbers in that range


def draw_uniform(name: str, first: Any, last: Any, last_reached: Any) -> Any:
    """A number from `first` to `last`. Where ties count, it may be `first` or `last_reached` themselves."""
    low, high = ideal(first), ideal(last)
    if low is None or high is None:
        return first + (last - first) * Uniform(Interval(name, 0, 1), 1, 0).decide()
    if low == high:
        return first + 0.0
    if counts_ties():
        place = current_play().roll(name, _PLACES)
        if place != BETWEEN:
            return first if place == LOWEST else last_reached
    drawn = Uniform(Interval(name, min(low, high), max(low, high)), 1, 0)
    return drawn.decide() if _loses_digits(low, high - low) else drawn


def _loses_digits(offset: Ratio, length: Ratio) -> bool:
    return abs(Fraction(offset, length)) > _MAX_OFFSET


def _is_numpy(value: Any) -> bool:
    return value.is_numpy if isinstance(value, Uniform) else hasattr(value, "dtype")


def _as_numpy(value: Any) -> Any:
    import numpy  # `import ruleproof` does not need it.

    return numpy.array(value)[()]


class Interval:
    """All that is known of one draw: it is strictly between `low` and `high`, or else equal to both."""

    def __init__(self, name: str, low: Ratio, high: Ratio) -> None:
        self.name = name
        self.low = low
        self.high = high
        self.is_decided = False  # whether the rules have had it as a double
        self.is_seen = False  # whether a player has decided something while able to see the draw
        track(self)

    def require_unseen(self) -> None:
        """Narrowing it now would let the luck come after a decision that could have depended on it."""
        if self.is_seen:
            raise ModelError(
                f"This line reads the number from {self.name} after a decision by a player who can see it. Compare or "
                "round it before the decision, draw it afterwards, or say what the player sees with `sees=`."
            )

    def compare(self, point: Ratio) -> int:
        """The sign of the draw less `point`."""
        if self.low == point and self.high == point:
            return 0
        if point <= self.low:
            return 1
        if point >= self.high:
            return -1
        self.require_unseen()
        side = draw_side(self.name, self.low, point, self.high)
        if side != BELOW:
            self.low = point
        if side != ABOVE:
            self.high = point
        return -1 if side == BELOW else 1 if side == ABOVE else 0


class Uniform:
    """Stands for a double. It is no subclass of float, so that no library can read a value that was never drawn."""

    def __init__(self, interval: Interval, scale: Ratio, offset: Ratio, is_numpy: bool = False) -> None:
        self.is_numpy = is_numpy  # whether it stands for a numpy.float64
        self.interval = interval
        self.scale = scale  # never 0
        self.offset = offset

    def decide(self) -> float:
        interval = self.interval
        if interval.low != interval.high:
            interval.require_unseen()
            interval.low = interval.high = draw_point(interval.name, interval.low, interval.high)
        interval.is_decided = True
        return self._typed(float(self.offset + self.scale * interval.low))  # type: ignore[no-any-return]

    def _typed(self, result: Any, other: Any = None) -> Any:
        """NumPy's numbers give NumPy's results, and its bools have other meanings for `~` and `+`."""
        return _as_numpy(result) if self.is_numpy or _is_numpy(other) else result

    def _sign(self, bound: Ratio) -> int:
        """The sign of this number less `bound`."""
        sign = self.interval.compare(Fraction(bound - self.offset, self.scale))
        return sign if self.scale > 0 else -sign

    def _holds(self, test: Callable[[Any, Any], Any], other: Any) -> Any:
        if isinstance(other, Uniform):
            if other.interval is not self.interval:
                return test(self.decide(), other.decide())
            if other.scale == self.scale:
                return self._typed(test(self.offset, other.offset), other)
            return self._typed(
                test(Uniform(self.interval, self.scale - other.scale, self.offset)._sign(other.offset), 0), other
            )
        bound = ideal(other)
        if bound is not None and self.interval.is_decided:
            return self._typed(test(ideal(self.decide()), ideal(float(bound))), other)
        if bound is not None:
            return self._typed(test(self._sign(bound), 0), other)
        if isinstance(other, float):  # An infinity or a NaN compares alike with all finite numbers.
            return self._typed(test(0, other))
        return test(self.decide(), other) if hasattr(other, "real") else NotImplemented

    def __lt__(self, other: Any) -> Any:
        return self._holds(operator.lt, other)

    def __le__(self, other: Any) -> Any:
        return self._holds(operator.le, other)

    def __gt__(self, other: Any) -> Any:
        return self._holds(operator.gt, other)

    def __ge__(self, other: Any) -> Any:
        return self._holds(operator.ge, other)

    def __eq__(self, other: Any) -> Any:
        return self._holds(operator.eq, other)

    def __ne__(self, other: Any) -> Any:
        return self._holds(operator.ne, other)

    def __bool__(self) -> bool:
        return self._sign(0) != 0

    def _map(self, scale: Ratio, offset: Ratio, other: Any = None) -> Any:
        if scale == 0:
            return self._typed(0.0, other)
        if offset != 0 and _loses_digits(self.offset * scale + offset, self.scale * scale):
            return self._typed(self.decide() * scale + offset, other)
        is_numpy = self.is_numpy or _is_numpy(other)
        return Uniform(self.interval, self.scale * scale, self.offset * scale + offset, is_numpy)

    def __add__(self, other: Any) -> Any:
        number = ideal(other)
        return self.decide() + other if number is None else self._map(1, number, other)

    def __radd__(self, other: Any) -> Any:
        number = ideal(other)
        return other + self.decide() if number is None else self._map(1, number, other)

    def __sub__(self, other: Any) -> Any:
        number = ideal(other)
        return self.decide() - other if number is None else self._map(1, -number, other)

    def __rsub__(self, other: Any) -> Any:
        number = ideal(other)
        return other - self.decide() if number is None else self._map(-1, number, other)

    def __mul__(self, other: Any) -> Any:
        number = ideal(other)
        return self.decide() * other if number is None else self._map(number, 0, other)

    def __rmul__(self, other: Any) -> Any:
        number = ideal(other)
        return other * self.decide() if number is None else self._map(number, 0, other)

    def __truediv__(self, other: Any) -> Any:
        number = ideal(other)
        return self.decide() / other if number is None or number == 0 else self._map(Fraction(1, number), 0, other)

    def __floordiv__(self, other: Any) -> Any:
        number = ideal(other)
        return (
            self.decide() // other
            if number is None
            else self._typed(float(self._map(Fraction(1, number), 0).__floor__()), other)
        )

    def __mod__(self, other: Any) -> Any:
        number = ideal(other)
        if number is None:
            return self.decide() % other
        return self._map(1, -number * self._map(Fraction(1, number), 0).__floor__())

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __neg__(self) -> Any:
        return self._map(-1, 0)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self._map(-1, 0) if self._sign(0) < 0 else self

    def __floor__(self) -> int:
        """The two ends may each hold part of a unit. The whole units between them are equally likely."""
        interval = self.interval
        ends = self.offset + self.scale * interval.low, self.offset + self.scale * interval.high
        first, last = math.ceil(min(ends)), math.floor(max(ends))
        if self._sign(first) < 0:
            return first - 1
        if self._sign(last) >= 0:
            return last
        if interval.low == interval.high:
            return first
        if last - first > _MAX_UNITS:
            return math.floor(self.decide())
        interval.require_unseen()
        whole: int = current_play().roll(f"{interval.name}, rounded down", range(first, last))
        bounds = Fraction(whole - self.offset, self.scale), Fraction(whole + 1 - self.offset, self.scale)
        interval.low, interval.high = min(bounds), max(bounds)
        if counts_ties() and whole > first and current_play().chance(f"{interval.name}, with no remainder", _RARELY):
            interval.low = interval.high = bounds[0]
        return whole

    def __ceil__(self) -> int:
        return -int(self._map(-1, 0).__floor__())

    def __trunc__(self) -> int:
        return self.__ceil__() if self._sign(0) < 0 else self.__floor__()

    def __int__(self) -> int:
        return self.__trunc__()

    def __round__(self, ndigits: int | None = None) -> Any:
        unit = Fraction(1, 10**ndigits) if ndigits is not None and ndigits >= 0 else 10 ** -(ndigits or 0)
        shifted = self._map(Fraction(1, unit), _HALF)
        whole = shifted.__floor__()
        if counts_ties() and whole % 2 == 1 and shifted == whole:
            whole -= 1
        return whole if ndigits is None else self._typed(float(whole * unit))

    def __float__(self) -> float:
        return float(self.decide())

    def __hash__(self) -> int:
        return hash(self.decide())

    def __repr__(self) -> str:
        return repr(self.decide())

    def __format__(self, specification: str) -> str:
        return format(self.decide(), specification)

    def __pow__(self, other: Any) -> Any:
        return self.decide() ** other

    def __rpow__(self, other: Any) -> Any:
        return other ** self.decide()

    def __rtruediv__(self, other: Any) -> Any:
        return other / self.decide()

    def __rfloordiv__(self, other: Any) -> Any:
        return other // self.decide()

    def __rmod__(self, other: Any) -> Any:
        return other % self.decide()

    def __rdivmod__(self, other: Any) -> Any:
        return divmod(other, self.decide())

    def __deepcopy__(self, memo: object) -> "Uniform":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (self.decide(),)

    def __copy__(self) -> "Uniform":
        return self

    def as_integer_ratio(self) -> tuple[int, int]:
        return self.decide().as_integer_ratio()

    def is_integer(self) -> bool:
        return self._sign(self.__floor__()) == 0
