"""The few operations that the models are written in. The compiler has a handler for each, and follows all the rest."""

import math
import operator
import threading
import weakref
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from ..core.distributions import Outcomes
from ..core.errors import ModelError
from ..core.exact_numbers import number_text
from ..core.io_guard import IOWhileCompiling
from ..core.runtime import runtime
from ..core.unordered import Unordered
from ..decks.kinds import value_key

Ratio = int | Fraction

OUTSIDE_A_RUN = (
    "draws luck where no run can record it: on import, in over(), or in a condition or a figure. Draw it in start() or "
    "step() and keep it in the state, or in the contract's own code. For one fixed sequence, make a generator from a "
    "seed where it is used, as in random.Random(7)."
)
BELOW, ABOVE, EXACTLY = "below", "above", "exactly"
TIE_RARITY = 20  # Where ties count, fuzzing meets one about once in this many draws.
# A draw among this many values is past the limit of every exhaustive engine, so what depends on it is sampled.
GRID = 2**53
_MAX_SIMPLE_DENOMINATOR = 10**6


class DrawWhileCompiling(IOWhileCompiling):
    """Code that the compiler ran to fold a constant has asked for a draw."""

    def __init__(self) -> None:
        super().__init__("a draw made by code that has no source", "make the draw in a function of your own")


class Drawing:
    """While this is entered, draws go to `play`: that of a step, or else that of a contract's own code."""

    __slots__ = ("intervals", "is_step", "may_seed", "outer", "play", "thread")

    def __init__(self, play: Any, is_step: bool = True, is_start: bool = False) -> None:
        self.may_seed = is_start or not is_step  # Later in a run, a seed could repeat earlier luck.
        self.play, self.is_step, self.thread = play, is_step, threading.get_ident()
        self.intervals: list[Any] = []  # weak references to those of the uniform draws so far

    def __enter__(self) -> None:
        self.outer = runtime.drawing, runtime.play, runtime.counts_ties
        runtime.drawing, runtime.play, runtime.counts_ties = self, self.play, not self.is_step

    def __exit__(self, *exception: object) -> None:
        runtime.drawing, runtime.play, runtime.counts_ties = self.outer


def current_play() -> Any:
    if runtime.is_compiling:
        raise DrawWhileCompiling
    if runtime.drawing is None:
        raise ModelError(f"This line {OUTSIDE_A_RUN}")
    return runtime.drawing.play


def track(interval: Any) -> None:
    if runtime.drawing:
        runtime.drawing.intervals.append(weakref.ref(interval))


def counts_ties() -> bool:
    """Whether outcomes that are possible but have odds of 0 are drawn too. The weights then mean nothing."""
    return runtime.counts_ties


def ideal(number: Any) -> Ratio | None:
    """The real number that a value stands for, or None if there is none. A double is read as it was meant: 1 / 3, 0.1.

    The result rounds to the double, so the order of any two is kept.
    """
    if type(number) is int or type(number) is Fraction:
        return number
    if hasattr(number, "dtype") and getattr(number, "shape", None) == ():
        return ideal(item) if type(item := number.item()) in (int, float, bool) else None
    if isinstance(number, float):
        return _ideal_doubles.get(number) or _ideal_double(number)
    return operator.index(number) if hasattr(type(number), "__index__") and not hasattr(number, "shape") else None


_ideal_doubles: dict[float, Fraction] = {}


def _ideal_double(number: float) -> Fraction | None:
    if not math.isfinite(number):
        return None
    simple = Fraction(number).limit_denominator(_MAX_SIMPLE_DENOMINATOR)
    if len(_ideal_doubles) > 10_000:
        _ideal_doubles.clear()
    found = _ideal_doubles[number] = simple if float(simple) == number else Fraction(float.__repr__(number))
    return found


def in_any_order(items: Any) -> Any:
    """A sequence from which one item is taken at random. If its order is unspecified, it is given a fixed one."""
    if not isinstance(items, Unordered):
        return items
    forget_order: Any = getattr(type(items), "_in_any_order", list)
    listed = forget_order(items)
    keys: list[Any] = list(map(value_key, listed))
    return items if None in keys else [listed[k] for k in sorted(range(len(keys)), key=keys.__getitem__)]


def draw_position(name: str, items: Sequence[Any], weights: Sequence[Ratio] | None = None) -> int:
    """A position in `items`. The weights are 0 or more, and one is above 0."""
    positions: Any = range(len(items))
    if weights is not None:
        scale = math.lcm(*(weight.denominator for weight in weights))
        positions = Outcomes(
            tuple(k for k in positions if weights[k]), tuple(int(weight * scale) for weight in weights if weight)
        )
    position: int = current_play().roll(name, positions)
    return position


def draw_side(name: str, low: Ratio, point: Ratio, high: Ratio) -> str:
    """Where a number that is uniform from `low` to `high` lies, against a point strictly between the two."""
    odds = Fraction(point - low, high - low)
    below, above = odds.numerator, odds.denominator - odds.numerator
    sides = Outcomes((BELOW, ABOVE), (below, above))
    if counts_ties():
        sides = Outcomes((BELOW, ABOVE, EXACTLY), (TIE_RARITY * below, TIE_RARITY * above, below + above))
    side: str = current_play().roll(f"{name}, against {number_text(point)}", sides)
    return side


def draw_point(name: str, low: Ratio, high: Ratio) -> Fraction:
    """A number that is uniform from `low` to `high`, to the precision of a double. It does not compile."""
    return low + (high - low) * Fraction(
        2 * current_play().roll(f"{name}, in parts of 2**53", range(GRID)) + 1, 2 * GRID
    )
