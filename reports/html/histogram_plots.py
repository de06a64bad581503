"""A distribution as a histogram, with its mean and its quantiles."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...results.figure_text import short_figure_text
from ...results.types import Estimate, Histogram, counted
from ..content.histograms import Row, likeliest, odds_text, rows_of, summary_lines
from ..content.values import figure_text, value_text
from .svg import COLOURS, Key, Plot, PlotBuilder, Stroke, capitalised, fill, height_of, label, real

_MAX_BARS, _MAX_CATEGORIES, _MAX_TABLE_ROWS = 200, 12, 500
_BINS = 60  # where there are too many values for a bar each
_MIN_TRIMMED = 30  # bars. A shorter histogram is drawn from end to end.
_TRIMMED_MASS = 0.0005  # at each end
_TRIMMED_SPAN = Fraction(2, 3)  # The ends are kept unless dropping them leaves less than this of the axis.
_MEAN = Stroke("ink", (5, 3))


@dataclass(frozen=True)
class _Bins:
    heights: dict[float, float]  # by centre
    width: float
    are_integers: bool
    caption: str


def _bins_of(histogram: Histogram) -> _Bins | None:
    """None if the values have no place on a number line."""
    bars = histogram.bars
    if not bars or not all(type(bar.value) in (int, Fraction) and math.isfinite(real(bar.value)) for bar in bars):
        return None
    pairs = sorted((Fraction(bar.value), float(likeliest(bar.odds))) for bar in bars)
    captions = []
    if len(pairs) > _MIN_TRIMMED:
        first, last = (_faint_count([share for _, share in end]) for end in (pairs, pairs[::-1]))
        kept = pairs[first : len(pairs) - last] or pairs
        if kept[-1][0] - kept[0][0] < (pairs[-1][0] - pairs[0][0]) * _TRIMMED_SPAN:
            pairs = kept
            captions.append(f"Rare values, outside {value_text(kept[0][0])} to {value_text(kept[-1][0])}, have no bar.")
    low, span = pairs[0][0], pairs[-1][0] - pairs[0][0]
    if span and span < abs(low) / 10**12:  # Doubles could not tell the values apart.
        return None
    pitch = min((b - a for (a, _), (b, _) in pairwise(pairs)), default=Fraction(1))
    are_integers = all(value.denominator == 1 for value, _ in pairs)
    heights: dict[float, float] = defaultdict(float)
    if len(pairs) <= _MIN_TRIMMED or span <= _MAX_BARS * pitch:
        heights.update((float(value), share) for value, share in pairs)
        return _Bins(heights, float(max(pitch, span / _MAX_BARS)), are_integers, " ".join(captions))
    # A whole number of pitches, so that each bin covers as many points of a lattice.
    width = pitch * math.ceil(span / pitch / _BINS)
    for value, share in pairs:
        heights[float(low + (value - low) // width * width + (width - pitch) / 2)] += share
    captions.append(f"Each bar covers a stretch of {short_figure_text(Estimate(width, width), False)}.")
    return _Bins(heights, float(width), are_integers, " ".join(captions))


def _faint_count(shares: list[float]) -> int:
    return sum(total <= _TRIMMED_MASS for total in accumulate(shares))


def _draw_numbers(histogram: Histogram, bins: _Bins, axes: Axes) -> None:
    half, top = bins.width * (0.42 if len(bins.heights) <= _BINS else 0.5), max(bins.heights.values()) or 1
    fill(axes, [(x - half, x + half, 0, y) for x, y in bins.heights.items()], "accent", 0.75, separated=False)
    low, high = min(bins.heights) - bins.width, max(bins.heights) + bins.width
    axes.set(xlim=(low, high), ylim=(0, 1.06 * top))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=bins.are_integers, steps=(1, 2, 5, 10), min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.yaxis.grid(visible=True)
    _MEAN.draw(axes, [height_of(histogram.mean)] * 2, axes.get_ylim())
    if marks := _quantile_marks(histogram, low, high):
        above = axes.secondary_xaxis("top")
        above.set_ticks(list(marks), list(marks.values()), size=8)
        above.spines["top"].set_visible(False)


def _share_text(share: Fraction) -> str:
    return f"{value_text(100 * share)}%"


def _quantile_text(value: Estimate) -> str:
    return short_figure_text(value if value.sampled is None else Estimate(value.sampled, value.sampled), False)


def _quantile_marks(histogram: Histogram, low: float, high: float) -> dict[float, str]:
    """Those that have room for a label. The median comes first, then the ones furthest from it."""
    marks: dict[float, str] = {}
    for share, value in sorted(histogram.quantiles, key=lambda q: (2 * q[0] != 1, -abs(2 * q[0] - 1), -q[0])):
        x = height_of(value)
        if low <= x <= high and all(abs(x - other) > (high - low) / 10 for other in marks):
            marks[x] = _share_text(share)
    return marks


def _draw_categories(rows: list[Row], axes: Axes) -> None:
    bars = axes.barh(range(0, -len(rows), -1), [float(row.share) for row in rows], 0.65, color=COLOURS["accent"])
    axes.bar_label(bars, [label(short_figure_text(row.odds, True), 16) for row in rows], padding=3, size=8)
    axes.set_yticks(range(0, -len(rows), -1), [label(row.label, 24) for row in rows])
    axes.set(xlim=(0, 1.45 * float(max((row.share for row in rows), default=0)) or 1), xticks=[])
    axes.spines["bottom"].set_visible(False)


def histogram_plot(histogram: Histogram, builder: PlotBuilder) -> Plot:
    legend = []
    if bins := _bins_of(histogram):
        svg = builder.svg(2.3, partial(_draw_numbers, histogram, bins))
    else:
        rows = rows_of(histogram, _MAX_CATEGORIES)
        svg = builder.svg(0.35 + 0.24 * len(rows), partial(_draw_categories, rows))
    if bins and histogram.mean:
        legend.append(Key(_MEAN, "the mean"))
    in_full = [
        [row.label, figure_text(row.odds, True) if histogram.games else odds_text(row.odds, in_full=False)]
        for row in rows_of(histogram, _MAX_TABLE_ROWS)
    ]
    return Plot(
        f"Distribution of {histogram.name}",
        f"From {counted(histogram.games, 'sampled game')}" * bool(histogram.games),
        svg,
        legend,
        bins.caption if bins else "",
        ["Value", "Odds"],
        in_full,
        facts=list(map(capitalised, summary_lines(replace(histogram, quantiles=[])))),
        quantiles={_share_text(share): _quantile_text(value) for share, value in histogram.quantiles},
    )
