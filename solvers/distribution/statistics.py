"""Figures of a distribution: the odds of some of its values, quantiles, the mean and the standard deviation.

Each is an interval that holds the true value: for certain, or else with the confidence of the sample.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy

from ...interpreter.encode_values import plain
from ...language.core.strict_equality import named_parts
from ...results.codec import json_text
from ...results.types import Bar, Estimate, Histogram
from ..sampling.confidence import RISK, Tally, chernoff_lower_bound, chernoff_upper_bound
from .tabulation import Tabulation

QUANTILES = tuple(Fraction(percent, 100) for percent in (1, 10, 25, 50, 75, 90, 99))
_MAX_PARTS = 12
_ROOT_BITS = 80


def as_number(value: Any) -> Fraction | None:
    """A double counts as the decimal that it prints as."""
    value = value.item() if isinstance(value, numpy.generic) else value
    if type(value) is float and math.isfinite(value):
        return Fraction(repr(value))
    return Fraction(value) if type(value) in (int, Fraction) else None


class Statistics:
    """Of `read(result)`. `risk` is the probability allowed for a sampled interval to miss."""

    def __init__(
        self, found: Tabulation, read: Callable[[Any], Any] = lambda result: result, risk: Fraction = RISK
    ) -> None:
        self.found, self.risk = found, risk
        self.values = [(read(found.results[key]), weight) for key, weight in found.weights.items()]
        self.slack = found.slack + (found.endless if found.games else 0)

    def _estimate(self, low: Fraction | float, high: Fraction | float, sampled: Fraction | None) -> Estimate:
        return Estimate(low, high, 1 - RISK, sampled) if self.found.games else Estimate(low, high)

    def odds(self, weight: Fraction, among: int = 1) -> Estimate:
        """Of the results that have this weight. It is one of so many that share the risk."""
        low, high, games = weight, min(Fraction(1), weight + self.slack), self.found.games
        if games:
            risk = self.risk / (2 * among)
            low, high = chernoff_lower_bound(low, games, risk), chernoff_upper_bound(high, games, risk)
        return self._estimate(low, high, weight)

    def endless(self) -> Estimate:
        """The odds of the games that never end. In a sample they are the slack, so they may be 0."""
        found = self.found
        return replace(self.odds(Fraction()), sampled=found.endless) if found.games else self.odds(found.endless)

    @cached_property
    def numbers(self) -> list[tuple[Fraction, Fraction]] | None:
        """Each with its weight, in rising order. None if some result is no number."""
        merged: dict[Fraction, Fraction] = {}
        for value, weight in self.values:
            if (number := as_number(value)) is None:
                return None
            merged[number] = merged.get(number, 0) + weight
        return sorted(merged.items()) or None

    @cached_property
    def _cumulative(self) -> list[Fraction]:
        return list(accumulate(weight for _, weight in self.numbers or ()))

    def quantile(self, share: Fraction) -> Estimate:
        """The least value whose cumulative odds reach the share. A sample's margin is Dvoretzky-Kiefer-Wolfowitz's."""
        assert self.numbers is not None
        found, games = self.found, self.found.games
        is_open = games or found.has_tail
        stops_short = found.raising or found.endless or found.may_not_end
        if share == 1 and not games and (found.is_unbounded or not (is_open or stops_short)):
            return Estimate(most := math.inf if found.is_unbounded else self.numbers[-1][0], most)
        margin = Fraction(math.sqrt(math.log(2 / self.risk) / (2 * games))) if games else 0
        values: list[Fraction | float] = [*(number for number, _ in self.numbers), math.inf]
        low, middle, high = (
            values[bisect_left(self._cumulative, each)] for each in (share - self.slack - margin, share, share + margin)
        )
        low = -math.inf if is_open and share <= self.slack + margin else low
        high = values[-2] if high == math.inf and not (is_open or stops_short) else high
        return self._estimate(low, high, None if isinstance(middle, float) else middle)

    def _moment(self, of: Callable[[Fraction], Fraction]) -> Estimate:
        """Among the games that give a result. Where values may have been missed, no bound is certain."""
        assert self.numbers is not None
        values = [(of(number), weight) for number, weight in self.numbers]
        listed = sum(weight for _, weight in values) or Fraction(1)
        mean = sum(value * weight for value, weight in values) / listed
        if games := self.found.games:
            tally = Tally()
            for value, weight in values:
                tally.add(value, int(weight * games))
            margin = None if tally.is_heavy_tailed else tally.normal_margin(self.risk / 2)
            low, high = (-math.inf, math.inf) if margin is None else (mean - margin, mean + margin)
            return Estimate(low, high, 1 - RISK, mean, is_rough=True)
        share = self.slack / (listed + self.slack)
        least, most = min(value for value, _ in values), max(value for value, _ in values)
        low, high = mean + share * (least - mean), mean + share * (most - mean)
        if not self.found.has_tail:
            return Estimate(low, high)
        return Estimate(low, high, 1 - self.slack, mean, is_rough=True, is_cut=True)

    def mean(self) -> Estimate:
        if moments := self.found.moments:
            return Estimate(mean := moments.powers[1] / moments.powers[0], mean)
        return self._moment(lambda number: number)

    def sd(self) -> Estimate:
        if moments := self.found.moments:
            total, first, second = moments.powers
            variance = second / total - (first / total) ** 2
            return Estimate(_root(variance, 0), _root(variance, 1))
        mean = self.mean()
        centre = mean.sampled if mean.sampled is not None else Fraction(mean.low)
        spread = self._moment(lambda number: (number - centre) ** 2)
        drift = max(mean.high - centre, centre - mean.low)
        low, high = _root(max(0, spread.low - drift * drift), 0), _root(spread.high, 1)
        return replace(spread, low=low, high=high, sampled=spread.sampled and Fraction(_root(spread.sampled, 0)))

    def histogram(self, name: str) -> Histogram:
        left_out, games = self.slack if self.found.has_tail else Fraction(0), self.found.games
        if self.numbers:
            bars = [Bar(plain(number), self.odds(weight, len(self.numbers))) for number, weight in self.numbers]
            quantiles = [
                (share, self.quantile(share)) for share in QUANTILES if share <= self._cumulative[-1] + self.slack
            ]
            return Histogram(name, bars, left_out, games, self.mean(), self.sd(), quantiles)
        merged: dict[str, list[Any]] = {}
        for value, weight in self.values:
            merged.setdefault(json_text(shown := plain(value)), [shown, 0])[1] += weight
        ranked = sorted(merged.items(), key=lambda entry: (-entry[1][1], entry[0]))
        return Histogram(
            name, [Bar(shown, self.odds(weight, len(ranked))) for _, (shown, weight) in ranked], left_out, games
        )


def _root(square: Fraction | float, up: int) -> Fraction | float:
    """Exact if it is a fraction, and otherwise rounded down, or `up`."""
    if isinstance(square, float):
        return square
    exact = Fraction(math.isqrt(square.numerator), math.isqrt(square.denominator))
    scaled = math.isqrt(math.floor(square * 4**_ROOT_BITS))
    return exact if exact * exact == square else Fraction(scaled + up, 2**_ROOT_BITS)


def histograms_of(found: Tabulation, name: str) -> list[Histogram]:
    """One for each part, if all the results are tuples, dicts or objects with the same few parts."""
    parts = list(map(_parts_of, found.results.values()))
    labels = list(parts[0]) if parts else []
    if not 0 < len(labels) <= _MAX_PARTS or any(each.keys() != parts[0].keys() for each in parts):
        return [Statistics(found).histogram(name)]
    return [Statistics(found, lambda result: _parts_of(result)[label]).histogram(name + label) for label in labels]  # noqa: B023


def _parts_of(result: Any) -> dict[str, Any]:
    if (named := named_parts(result)) is not None:
        return {f".{name}": part for name, part in named.items()}
    if isinstance(result, dict):
        return {f"[{plain(key)!r}]": part for key, part in result.items()}
    return {f"[{k}]": part for k, part in enumerate(result)} if isinstance(result, tuple | list) else {}
