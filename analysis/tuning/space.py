"""The points that a tuning may take, and how far each is from today's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...language.settings import literal

Point: TypeAlias = tuple[int, ...]  # a position on each axis
Points: TypeAlias = NDArray[np.intp]  # one a row
Floats: TypeAlias = NDArray[np.floating[Any]]

_FARTHEST = 10**6  # in ranges: today's value may be far outside the one that is searched


def _number(text: str | None) -> Fraction | None:
    value = None if text is None else literal(text)
    return Fraction(value) if isinstance(value, int | Fraction) and not isinstance(value, bool) else None


@dataclass(frozen=True)
class Axis:
    """A setting's values, as they are typed. If all are numbers they are in rising order."""

    name: str
    values: tuple[str, ...]
    today: str | None

    @classmethod
    def of(cls, name: str, values: Sequence[str], today: str | None, is_range: bool) -> "Axis":
        """A range that steps over today's value gains it, so that leaving the setting alone is a choice."""
        numbers = {number: text for text in values if (number := _number(text)) is not None}
        if len(numbers) < len(values):
            return cls(name, tuple(values), today)
        now = _number(today)
        if today and now is not None and (now in numbers or (is_range and min(numbers) < now < max(numbers))):
            today = numbers.setdefault(now, today)
        return cls(name, tuple(numbers[number] for number in sorted(numbers)), today)

    @cached_property
    def numbers(self) -> list[Fraction] | None:
        found = [number for text in self.values if (number := _number(text)) is not None]
        return found if len(found) == len(self.values) else None

    @cached_property
    def shares(self) -> list[Fraction]:
        """How far each value is from today's, as a share of the range. Any other change counts as a whole range."""
        if self.today is None:
            return [Fraction()] * len(self.values)
        if self.numbers is None or (now := _number(self.today)) is None or len(self.values) == 1:
            return [Fraction(text != self.today) for text in self.values]
        width = self.numbers[-1] - self.numbers[0] or 1
        return [min(Fraction(_FARTHEST), abs(number - now) / width) for number in self.numbers]

    @cached_property
    def features(self) -> Floats:
        """A row for each value, such that the two that differ most are 1 apart."""
        if self.numbers is None:
            return np.eye(len(self.values)) / math.sqrt(2)
        low, width = self.numbers[0], self.numbers[-1] - self.numbers[0] or 1
        return np.array([[float((number - low) / width)] for number in self.numbers])


class Space:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes, self.shape = list(axes), [len(axis.values) for axis in axes]
        self.size = math.prod(self.shape)
        # Costs are the shares over a common denominator. They are exact, so equal changes tie.
        unit = math.lcm(*(share.denominator for axis in axes for share in axis.shares))
        self.costs = [[int(share * unit) for share in axis.shares] for axis in axes]
        self._shares = [np.array(axis.shares, dtype=float) for axis in axes]
        # Where today's value is not known, the middle is as good a start as any.
        self.start = tuple(
            len(axis.values) // 2 if axis.today is None else axis.shares.index(min(axis.shares)) for axis in axes
        )

    def around(self, point: Point) -> "Space":
        """The same points, with changes measured from this one."""
        return Space([replace(axis, today=axis.values[k]) for axis, k in zip(self.axes, point, strict=True)])

    def settings(self, point: Point) -> dict[str, str]:
        return {axis.name: axis.values[k] for axis, k in zip(self.axes, point, strict=True)}

    def cost(self, point: Point) -> int:
        return sum(costs[k] for costs, k in zip(self.costs, point, strict=True))

    def rank(self, point: Point) -> tuple[int, int]:
        """The smaller change comes first, and of two that are equal the one that touches fewer settings."""
        return self.cost(point), sum(costs[k] > 0 for costs, k in zip(self.costs, point, strict=True))

    def distances(self, points: Points) -> Floats:
        """The sum of the shares of each."""
        found: Floats = np.sum([shares[points[:, k]] for k, shares in enumerate(self._shares)], axis=0)
        return found

    def features(self, points: Points) -> Floats:
        """They are measured from the start."""
        pairs = enumerate(zip(self.axes, self.start, strict=True))
        return np.hstack([axis.features[points[:, k]] - axis.features[at] for k, (axis, at) in pairs])

    def cheaper_than(self, cost: int) -> Iterator[Point]:
        """Every such point, by a depth-first search that enters no branch without one."""
        orders = [sorted(range(len(costs)), key=costs.__getitem__) for costs in self.costs]
        least = list(map(min, self.costs))

        def extend(prefix: Point, slack: int) -> Iterator[Point]:
            if (k := len(prefix)) == len(orders):
                yield prefix
                return
            for position in orders[k]:
                if (left := slack - (self.costs[k][position] - least[k])) <= 0:
                    return
                yield from extend((*prefix, position), left)

        return extend((), cost - sum(least))


def moved(point: Point, axis: int, position: int) -> Point:
    return (*point[:axis], position, *point[axis + 1 :])
