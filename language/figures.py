"""Figures and distributions. They are inert data: only the solvers work them out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, NoReturn, TypeAlias

from .claims import BoundGame, Claim, Measure, player
from .conditions import checked_condition
from .core.errors import ModelError
from .core.exact_numbers import Number, Opaque, exact_number, number_text
from .monitors import Condition


@dataclass(frozen=True, eq=False)
class Distribution(Opaque):
    """The odds of each value of `function` at the end of a game, or with no function of each number of steps."""

    bound_game: BoundGame
    function: Condition | None
    given: Condition | None = None

    @property
    def functions(self) -> tuple[Condition | None, ...]:
        return self.function, self.given

    def quantile(self, q: Number) -> Figure:
        """The least value whose cumulative odds reach `q`."""
        return figure_of(Statistic(self, "quantile", checked_share(q)))

    def probability(self, p: Callable[[Any], object]) -> Figure:
        """The probability that `p(value)` is true."""
        return figure_of(Statistic(self, "probability", test=checked_condition(p, "probability()", "value")))

    def mean(self) -> Figure:
        """The mean value."""
        if self.given:
            return figure_of(Statistic(self, "mean"))
        return figure_of(Measure(self.bound_game, "mean" if self.function else "length", self.function))

    def sd(self) -> Figure:
        """The standard deviation."""
        return figure_of(Statistic(self, "sd"))

    def __bool__(self, *_: object) -> NoReturn:
        raise ModelError(
            "A distribution is many numbers. Take one, with .mean(), .sd(), .quantile(q) or .probability(p)."
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__

    def __hash__(self) -> int:
        return id(self)


def checked_share(q: Number) -> Fraction:
    if not 0 < (share := exact_number(q, "The share of quantile()")) <= 1:
        raise ModelError(f"quantile() takes a share above 0 and up to 1, not {number_text(share)}. 90% is 0.9.")
    return Fraction(share)


@dataclass(frozen=True, eq=False)
class Statistic(Opaque):
    distribution: Distribution
    kind: Literal["quantile", "probability", "mean", "sd"]
    share: Fraction = Fraction(1)  # of a quantile
    test: Condition | None = None  # of a probability

    @property
    def bound_game(self) -> BoundGame:
        return self.distribution.bound_game

    @property
    def functions(self) -> tuple[Condition | None, ...]:
        return *self.distribution.functions, self.test


@dataclass(frozen=True, eq=False)
class Conditional(Opaque):
    """The probability of reaching the `goal`, among the runs that reach `given`."""

    bound_game: BoundGame
    goal: Condition
    given: Condition

    @property
    def functions(self) -> tuple[Condition | None, ...]:
        return self.goal, self.given


@dataclass(frozen=True, eq=False)
class Operation(Opaque):
    operator: Literal["*", "/", "abs"]
    operands: tuple[Figure, ...]


Quantity: TypeAlias = Measure | Conditional | Statistic


@dataclass(frozen=True, eq=False)
class Figure(Opaque):
    """A number to be worked out: a constant, plus multiples of quantities and of operations on figures."""

    terms: tuple[tuple[int | Fraction, Quantity | Operation], ...]
    constant: Fraction | float = 0  # a float only if it is infinite

    def max(self, by: int = 0) -> Figure:
        """The figure when player `by` pushes it up, and every other player down."""
        return self._optimise("max", by)

    def min(self, by: int = 0) -> Figure:
        """The figure when player `by` pushes it down, and every other player up."""
        return self._optimise("min", by)

    def _optimise(self, push: Literal["max", "min"], by: int) -> Figure:
        (times, measure), *others = self.terms
        if not others and isinstance(measure, Conditional | Statistic):
            raise ModelError(
                f"A distribution, or a figure with given=, has no .{push}(): it is of one way to play. "
                "Leave that out, and hand any decision to a policy with .playing(...)."
            )
        if others or times < 0 or not isinstance(measure, Measure) or measure.push:
            raise ModelError(f".{push}() goes straight after probability(), mean() or length(), and only once.")
        return Figure(((times, replace(measure, push=push, by=player(by))),), self.constant)

    def _scale(self, factor: int | Fraction) -> Figure:
        return Figure(tuple((factor * times, term) for times, term in self.terms), factor * self.constant)

    def __neg__(self) -> Figure:
        return self._scale(-1)

    def __add__(self, other: Figure | Number) -> Figure:
        other = _as_figure(other)
        if math.inf in (self.constant, other.constant) and self.constant == -other.constant:
            raise ModelError("Infinity is taken from infinity here, which gives no number. Leave one of them out.")
        return Figure(self.terms + other.terms, self.constant + other.constant)

    def __radd__(self, other: Number) -> Figure:
        return self + other

    def __sub__(self, other: Figure | Number) -> Figure:
        return self + -_as_figure(other)

    def __rsub__(self, other: Number) -> Figure:
        return -self + other

    def __mul__(self, other: Figure | Number) -> Figure:
        other = _as_figure(other)
        if other.terms or isinstance(other.constant, float) or not other.constant:
            return figure_of(Operation("*", (self, other)))
        return self._scale(other.constant)

    def __rmul__(self, other: Number) -> Figure:
        return self * other

    def __truediv__(self, other: Figure | Number) -> Figure:
        other = _as_figure(other)
        if other.terms or isinstance(other.constant, float):
            return figure_of(Operation("/", (self, other)))
        if not other.constant:
            raise ZeroDivisionError("a figure is divided by zero")
        return self._scale(1 / Fraction(other.constant))

    def __rtruediv__(self, other: Number) -> Figure:
        return _as_figure(other) / self

    def __abs__(self) -> Figure:
        return figure_of(Operation("abs", (self,)))

    def __lt__(self, other: Figure | Number) -> Claim:
        return Comparison(self, "<", _as_figure(other))

    def __le__(self, other: Figure | Number) -> Claim:
        return Comparison(self, "<=", _as_figure(other))

    def __gt__(self, other: Figure | Number) -> Claim:
        return Comparison(self, ">", _as_figure(other))

    def __ge__(self, other: Figure | Number) -> Claim:
        return Comparison(self, ">=", _as_figure(other))

    def __eq__(self, other: Figure | Number) -> Claim:  # type: ignore[override]
        return Comparison(self, "==", _as_figure(other))

    def __ne__(self, other: Figure | Number) -> Claim:  # type: ignore[override]
        return Comparison(self, "!=", _as_figure(other))

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> NoReturn:
        raise ModelError("A figure is not True or False. Compare it and return that: `return figure > 0`.")


@dataclass(frozen=True, eq=False)
class Comparison(Claim):
    left: Figure
    operator: Literal["<", "<=", "==", "!=", ">=", ">"]
    right: Figure

    def quantities(self) -> list[Quantity]:
        return list(dict.fromkeys((*quantities_of(self.left), *quantities_of(self.right))))


def figure_of(term: Quantity | Operation) -> Figure:
    return Figure(((1, term),))


def quantities_of(figure: Figure) -> Iterator[Quantity]:
    for _, term in figure.terms:
        if isinstance(term, Operation):
            yield from (quantity for operand in term.operands for quantity in quantities_of(operand))
        else:
            yield term


def _as_figure(value: object) -> Figure:
    if isinstance(value, Figure):
        return value
    if isinstance(value, Distribution):
        value.__bool__()
    if isinstance(value, float) and math.isinf(value):
        return Figure((), value)
    return Figure((), exact_number(value, "What a figure meets"))
