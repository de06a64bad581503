"""A sweep's results, read as the bands of values in which each contract has each verdict."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import groupby, product

from ...results.types import ERROR, OK, UNDECIDED, Interval, Result, worst

HOLDING = ("proved", "tested")
FAILING = ("refuted", "known failure")


def number_in(value: str) -> Fraction | None:
    """The number that a setting's value spells, unless it is too vast to work with."""
    try:
        return None if re.search(r"e[-+]?[\d_]{4}", value, re.IGNORECASE) else Fraction(value)
    except (ValueError, ZeroDivisionError):
        return None


@dataclass(frozen=True)
class Point:
    at: dict[str, str]
    result: Result
    outranked: list[str]  # the settings that gave way to an explicit argument
    promised: dict[str, Interval] = field(default_factory=dict)  # what the claim asks of each figure, by its name

    @property
    def state(self) -> str:
        return self.result.state


@dataclass(frozen=True)
class Band:
    """Every combination of these values is a point in this state. The values of a range are neighbours."""

    state: str
    values: dict[str, list[str]]


@dataclass(frozen=True)
class Series:
    """One contract, at every point."""

    points: list[Point]
    over: dict[str, list[str]]
    ranges: list[str]
    today: Mapping[str, str] = field(default_factory=dict)  # the default of each swept setting that has just one

    def in_order(self) -> "Series":
        """With each setting's numbers in rising order, and then its other values as they were given."""
        over = {
            name: sorted(values, key=lambda value: (number_in(value) is None, number_in(value) or 0))
            for name, values in self.over.items()
        }
        by_values = {tuple(point.at.values()): point for point in self.points}
        return replace(self, over=over, points=[by_values[values] for values in product(*over.values())])

    @property
    def todays_point(self) -> Point | None:
        return next(
            (p for p in self.distinct if all(p.at[name] == self.today.get(name) for name in self.reached)), None
        )

    @cached_property
    def contract(self) -> Result:
        return next((point.result for point in self.points if point.result.place), self.points[0].result)

    @cached_property
    def explicit(self) -> list[str]:
        """The settings that the contract somewhere gives itself."""
        return sorted({name for point in self.points for name in point.outranked})

    @cached_property
    def reached(self) -> list[str]:
        return [name for name in self.over if self._applied(name) or self._matters(name)]

    def _applied(self, name: str) -> bool:
        """An explicit argument counts as applied at the one point that happens to equal it."""
        met = [point for point in self.points if name in point.result.settings or name in point.outranked]
        return bool(met) and all(name in point.result.settings for point in met)

    def _matters(self, name: str) -> bool:
        """A setting can also reach a contract through a constant that was worked out on import."""
        seen = defaultdict(set)
        for point in self.points:
            others = tuple(value for other, value in point.at.items() if other != name)
            seen[others].add((point.state, *(figure.value for figure in point.result.figures)))
        return any(len(outcomes) > 1 for outcomes in seen.values())

    @cached_property
    def distinct(self) -> list[Point]:
        """The points, less those that differ only in a setting which never reached the contract."""
        idle = [name for name in self.over if name not in self.reached]
        return [point for point in self.points if all(point.at[name] == self.over[name][0] for name in idle)]

    @cached_property
    def bands(self) -> list[Band]:
        """Points joined along each setting in turn. A setting that never reached the contract has no band."""
        bands = [Band(point.state, {name: [point.at[name]] for name in self.reached}) for point in self.distinct]
        for name in sorted(self.reached, key=lambda name: name in self.ranges)[::-1]:  # the last range first
            bands = self._join_along(bands, name)
        return bands

    def _join_along(self, bands: list[Band], name: str) -> list[Band]:
        index = {value: k for k, value in enumerate(self.over[name])}
        alike = defaultdict(list)
        for band in bands:
            alike[band.state, *(tuple(values) for n, values in band.values.items() if n != name)].append(band)
        joined = []
        for group in alike.values():
            places = sorted(index[band.values[name][0]] for band in group)
            for _, run in groupby(enumerate(places), lambda pair: name in self.ranges and pair[1] - pair[0]):
                joined.append(Band(group[0].state, group[0].values | {name: [self.over[name][k] for _, k in run]}))
        return joined


@dataclass(frozen=True)
class Sweep:
    over: dict[str, list[str]]
    settings: dict[str, str]  # those of --set
    series: list[Series]

    @classmethod
    def of(
        cls,
        over: dict[str, list[str]],
        ranges: list[str],
        settings: dict[str, str],
        outcomes: list[list[tuple[Result, list[str], dict[str, Interval]]]],
        defaults: Sequence[Mapping[str, str]],
    ) -> "Sweep":
        """`outcomes` has a row for each contract, in which the last setting changes fastest. So has `defaults`."""
        places = [dict(zip(over, values, strict=True)) for values in product(*over.values())]
        rows = ([Point(at, *outcome) for at, outcome in zip(places, row, strict=True)] for row in outcomes)
        return cls(
            over, settings, [Series(points, over, ranges, today) for points, today in zip(rows, defaults, strict=True)]
        )

    @property
    def status(self) -> int:
        """A refuted point is a finding, and no failure."""
        verdicts = {point.result.verdict for series in self.series for point in series.points}
        return worst([{"error": ERROR, "unknown": UNDECIDED}.get(verdict, OK) for verdict in verdicts])
