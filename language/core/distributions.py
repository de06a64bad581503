"""What `play.roll` draws from: values with exact weights."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, Generic, TypeVar

from .errors import ModelError
from .exact_numbers import Number, Opaque, exact, exact_number
from .ownership import user_frame

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")

MAX_OUTCOMES = 100_000
MAX_DICE = 200
# The bell curve's areas are rounded to whole parts of this, so that they are the same on every machine.
_AREA = 10**12


@dataclass(frozen=True, eq=False)
class Outcomes(Opaque, Generic[T_co]):
    """Values, each with a whole weight above 0."""

    values: Sequence[T_co]
    weights: Sequence[int]

    def unrolled(self) -> ModelError:
        return ModelError(
            'A roll is used as a value before it is rolled. Roll it first: play.roll("name", dice(1, 6)). '
            "To ask whether there is one, write `is not None`."
        )

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Outcomes):
            return self._odds() == other._odds()
        if other is not None and user_frame():
            raise self.unrolled()
        return False

    def _operate(self, other: object) -> Any:
        if user_frame():
            raise self.unrolled()
        return NotImplemented

    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _operate

    def __hash__(self) -> int:
        return hash(frozenset(self.values))

    def __repr__(self) -> str:
        return f"weighted({dict(zip(self.values, self.weights, strict=True))})"

    def _odds(self) -> dict[T_co, Fraction]:
        total = sum(self.weights)
        return {value: Fraction(weight, total) for value, weight in zip(self.values, self.weights, strict=True)}

    def __bool__(self) -> bool:
        if user_frame():
            raise self.unrolled()
        return True


def refuse_dice_notation(outcomes: object) -> None:
    """Text is a sequence of letters, so "2d6" would roll "2", "d" or "6"."""
    if isinstance(outcomes, str) and (written := re.match(r"\s*(\d*)[dD](\d+)", outcomes)):
        raise ModelError(f"play.roll() does not read {outcomes!r}. Write dice({written[1] or 1}, {written[2]}).")


def _require_within_limit(name: str, outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise ModelError(f"{name} has {outcomes:,} outcomes, past the limit of {MAX_OUTCOMES:,}.")


@lru_cache(maxsize=256, typed=True)
def dice(n: int, sides: int) -> Outcomes[int]:
    """The sum of `n` dice, each numbered from 1 to `sides`."""
    if not (isinstance(n, int) and isinstance(sides, int) and 0 <= n <= MAX_DICE and sides >= 1):
        raise ModelError(f"dice({n!r}, {sides!r}) needs ints: 0 to {MAX_DICE} dice, of 1 side or more.")
    _require_within_limit(f"dice({n}, {sides})", n * sides)
    counts = [1]
    for _ in range(n):
        sums = [0] * sides + list(accumulate(counts + [0] * (sides - 1)))
        counts = [late - early for early, late in zip(sums, sums[sides:], strict=False)]
    return Outcomes(range(n, n * sides + 1), tuple(counts))


def weighted(weights: Mapping[T, Number]) -> Outcomes[T]:
    """Each value in proportion to its weight. One of weight 0 never comes up."""
    if not isinstance(weights, Mapping):
        raise ModelError(f"weighted() takes a dict of value: weight, not {weights!r}.")
    given = {exact(value): exact_number(weight, "A weight") for value, weight in weights.items()}
    if any(weight < 0 for weight in given.values()) or not any(given.values()):
        shown = ", ".join(map(str, given.values())) or "none"
        raise ModelError(f"weighted() needs weights of 0 or more, and one above 0. It got {shown}.")
    scale = math.lcm(*(weight.denominator for weight in given.values()))
    kept = {value: int(weight * scale) for value, weight in given.items() if weight}
    return Outcomes(tuple(kept), tuple(kept.values()))


@lru_cache(maxsize=256, typed=True)
def normal(mean: Number, sd: Number, step: Number = 1) -> Outcomes[Number]:
    """A bell curve on the grid `mean + k * step`, with the tails past 5 `sd` folded into the ends."""
    centre = exact_number(mean, "The mean of normal()")
    spread, gap = exact_number(sd, "The sd of normal()"), exact_number(step, "The step of normal()")
    if spread < 0 or gap <= 0:
        raise ModelError(f"normal() needs an sd of 0 or more and a step above 0, not {spread} and {gap}.")
    steps = 5 * spread // gap
    _require_within_limit("normal() on this step", 2 * steps + 1)
    edges = (Fraction(2 * k + 1, 2) * gap / spread for k in range(steps))
    above = [round(math.erfc(edge / math.sqrt(2)) / 2 * _AREA) for edge in edges] + [0]
    side = [near - far for near, far in pairwise(above)]
    values = tuple(centre + k * gap for k in range(-steps, steps + 1))
    return Outcomes(values, (*reversed(side), _AREA - 2 * above[0], *side))
