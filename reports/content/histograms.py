"""A distribution in a designer's words, in few enough rows to read."""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING
from fractions import Fraction
from itertools import groupby

from ...results.figure_text import rounded, short_figure_text
from ...results.types import Bar, DrawSite, Estimate, Histogram
from .values import figure_text, value_text

MAX_ROWS = 30
_FAINT = Fraction(1, 2000)  # An end of a long histogram with less than this in all is one row.


@dataclass(frozen=True)
class Row:
    label: str
    odds: Estimate

    @property
    def share(self) -> Fraction:
        return likeliest(self.odds)


def likeliest(estimate: Estimate) -> Fraction:
    return Fraction(estimate.low) if estimate.sampled is None else estimate.sampled


def _joined(label: str, bars: list[Bar]) -> Row:
    """Bounds that are certain share one slack. A sampled row is given only as its share."""
    if len(bars) == 1:
        return Row(value_text(bars[0].value), bars[0].odds)
    first, total = bars[0].odds, sum(likeliest(bar.odds) for bar in bars)
    if first.confidence:
        low, high = sum(bar.odds.low for bar in bars), min(Fraction(1), sum(bar.odds.high for bar in bars))
        return Row(label, replace(first, low=low, high=high, sampled=Fraction(total)))
    return Row(label, Estimate(total, min(Fraction(1), total + max(bar.odds.high - bar.odds.low for bar in bars))))


def rows_of(histogram: Histogram, most: int = MAX_ROWS) -> list[Row]:
    """Many numbers go in bins of a round width, and the rarest of many other values share a row."""
    bars = histogram.bars
    if len(bars) <= most:
        return [_joined("", [bar]) for bar in bars]
    if histogram.mean is None:
        return [
            *(_joined("", [bar]) for bar in bars[: most - 1]),
            _joined(f"{len(bars) - most + 1:,} others", bars[most - 1 :]),
        ]
    first, stop = _faint(bars), len(bars) - _faint(bars[::-1])
    first, stop = (first, stop) if first < stop else (0, len(bars))
    is_whole = all(type(bar.value) is int for bar in bars)
    width = _round_width(Fraction(bars[stop - 1].value - bars[first].value) / (most - 3), is_whole)
    low, high = bars[first].value // width, bars[stop - 1].value // width
    rows = []
    for k, group in groupby(bars, lambda bar: max(low - 1, min(bar.value // width, high + 1))):
        start, end = value_text(k * width), value_text((k + 1) * width - is_whole)
        label = f"{start} to {end}" if is_whole else f"{start} to under {end}"
        label = f"under {value_text(low * width)}" if k < low else f"{start} or more" if k > high else label
        rows.append(_joined(label, list(group)))
    return rows


def _faint(bars: list[Bar]) -> int:
    total = Fraction(0)
    return next((k for k, bar in enumerate(bars) if (total := total + likeliest(bar.odds)) > _FAINT), 0)


def _round_width(least: Fraction, is_whole: bool) -> Fraction:
    unit = Fraction(10) ** math.floor(math.log10(least)) if least else Fraction(1)
    return max(next(unit * times for times in (1, 2, 5, 10) if unit * times >= least), Fraction(is_whole))


def odds_text(estimate: Estimate, in_full: bool) -> str:
    """An exact fraction is given if it is short."""
    exact = estimate.exact
    is_short = isinstance(exact, Fraction) and exact.denominator < 10**7
    return figure_text(estimate, True) if in_full or is_short else short_figure_text(estimate, True)


def _statistic_text(estimate: Estimate) -> str:
    if estimate.sampled is not None:
        return f"{rounded(estimate.sampled, 6).normalize():f}"
    return short_figure_text(estimate, False)


def summary_lines(histogram: Histogram) -> list[str]:
    lines = []
    if histogram.mean and histogram.sd:
        exact = histogram.mean.exact
        is_short = isinstance(exact, Fraction) and exact.denominator < 10**7
        mean = figure_text(histogram.mean, False) if is_short or histogram.games else _statistic_text(histogram.mean)
        is_mean_cut, is_sd_cut = histogram.mean.is_cut, histogram.sd.is_cut
        sd = _statistic_text(histogram.sd) + " without the tail" * (is_sd_cut and not is_mean_cut)
        among = "of the games that end: " if histogram.endless else "without the tail: " * is_mean_cut
        lines.append(f"{among}mean {mean}, standard deviation {sd}")
    if histogram.quantiles:
        parts = (f"{100 * share}%: {_statistic_text(value)}" for share, value in histogram.quantiles)
        lines.append(f"at most, in this share of games: {', '.join(parts)}")
    if histogram.endless:
        fate = "went on for too long to be played to an end" if histogram.games else "never end"
        lines.append(f"The games that {fate} have odds of {odds_text(histogram.endless, False)}.")
    if histogram.left_out:
        lines.append(f"A tail with odds below {rounded(histogram.left_out, 1, ROUND_CEILING):e} is left out.")
    found = histogram.mean
    if found and found.is_cut and found.high - found.low > _FAINT * abs(found.low):  # type: ignore[operator]
        lines.append("The rarest games count for so much that the true mean may be far from this one, or infinite.")
    return lines


def draw_rows(draws: list[DrawSite]) -> list[list[str]]:
    return [
        [str(site.place), site.function, "; ".join([*site.ranges, *["and others"] * site.varies])] for site in draws
    ]
