"""Confidence intervals for a sampled mean: the Chernoff bound, and the normal approximation for unbounded scores."""

import math
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist

RISK = Fraction(1, 10**6)
_MIN_NORMAL_SAMPLE = 30


def _kl_divergence(seen: float, true: float) -> float:
    return sum(a * math.log(a / b) for a, b in ((seen, true), (1 - seen, 1 - true)) if a)


def chernoff_upper_bound(seen: Fraction, games: int, risk: Fraction) -> Fraction:
    """The Chernoff bound on the mean of a number from 0 to 1. It holds for any sample size, and any such number."""
    inside, outside = float(seen), 1.0
    while inside < (middle := (inside + outside) / 2) < outside:
        is_too_far = games * _kl_divergence(float(seen), middle) > -math.log(risk)
        inside, outside = (inside, middle) if is_too_far else (middle, outside)
    return Fraction(outside)


def chernoff_lower_bound(seen: Fraction, games: int, risk: Fraction) -> Fraction:
    return 1 - chernoff_upper_bound(1 - seen, games, risk)


@dataclass
class Tally:
    """Of the games that finished."""

    games: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    cubes: Fraction = Fraction(0)
    fourth_powers: Fraction = Fraction(0)

    def add(self, value: Fraction | int, times: int = 1) -> None:
        self.games += times
        self.total += value * times
        self.squares += value**2 * times
        self.cubes += value**3 * times
        self.fourth_powers += value**4 * times

    @property
    def mean(self) -> Fraction:
        return self.total / self.games

    @property
    def is_heavy_tailed(self) -> bool:
        """Whether a few games carry the variance, so that it says nothing of the true one, which may be infinite.

        Their number is Kish's effective sample size, with the squared deviations as the weights.
        """
        mean = self.mean
        second = self.squares - mean * self.total
        fourth = self.fourth_powers - 4 * mean * self.cubes + 6 * mean**2 * self.squares - 3 * mean**3 * self.total
        return second**2 < _MIN_NORMAL_SAMPLE * fourth

    def normal_margin(self, risk: Fraction) -> Fraction | None:
        """Half the width of the normal interval, which assumes that the sample's variance is close to the true one."""
        if self.games < _MIN_NORMAL_SAMPLE:
            return None
        variance = (self.squares - self.total * self.mean) / (self.games - 1) / self.games
        spread = Fraction(math.isqrt(math.ceil(variance * 2**128)) + 1, 2**64)
        return spread * Fraction(-NormalDist().inv_cdf(float(risk)))
