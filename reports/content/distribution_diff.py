"""Whether a distribution differs from an earlier one by more than their bounds allow, and how."""

from collections.abc import Iterator
from fractions import Fraction

from ...results.codec import json_text
from ...results.figure_text import short_figure_text
from ...results.types import Estimate, Histogram, Plain
from .histograms import likeliest
from .values import value_text

_MAX_STATISTICS = 4


def _are_apart(a: Estimate, b: Estimate) -> bool:
    return a.high < b.low or b.high < a.low


def _odds_of_unlisted(histogram: Histogram) -> Estimate:
    """In a sample, the rarest bar's upper bound also holds for a value that was never seen."""
    rarest = min((bar.odds.high for bar in histogram.bars), default=Fraction(1))
    if histogram.games:
        return Estimate(Fraction(), rarest, histogram.bars[0].odds.confidence if histogram.bars else None, Fraction())
    return Estimate(Fraction(), histogram.left_out)


def _moved_bars(old: Histogram, new: Histogram) -> Iterator[tuple[Plain, Estimate, Estimate]]:
    then, now = ({json_text(bar.value): bar for bar in each.bars} for each in (old, new))
    unlisted = _odds_of_unlisted(old), _odds_of_unlisted(new)
    for key, bar in (then | now).items():
        a, b = (bars[key].odds if key in bars else rest for bars, rest in zip((then, now), unlisted, strict=True))
        if _are_apart(a, b):
            yield bar.value, a, b


def _statistics(histogram: Histogram) -> dict[str, Estimate | None]:
    nearest_first = sorted(
        histogram.quantiles, key=lambda pair: (pair[0] not in (Fraction(1, 2), Fraction(9, 10)), pair[0])
    )
    quantiles = {f"{100 * share}% quantile": value for share, value in nearest_first}
    return {"mean": histogram.mean, "standard deviation": histogram.sd, **quantiles}


def _moved_statistics(old: Histogram, new: Histogram) -> Iterator[tuple[str, Estimate, Estimate]]:
    earlier = _statistics(old)
    for name, now in _statistics(new).items():
        if now and (then := earlier.get(name)) and _are_apart(then, now):
            yield name, then, now


def has_moved(old: Histogram, new: Histogram) -> bool:
    return any(_moved_bars(old, new)) or any(_moved_statistics(old, new))


def describe_shift(old: Histogram, new: Histogram) -> str:
    parts = [
        f"{name} {short_figure_text(then, False)} → {short_figure_text(now, False)}"
        for name, then, now in _moved_statistics(old, new)
    ][:_MAX_STATISTICS]
    if bars := list(_moved_bars(old, new)):
        value, then, now = max(bars, key=lambda bar: abs(likeliest(bar[1]) - likeliest(bar[2])))
        change = f"{short_figure_text(then, True)} → {short_figure_text(now, True)}"
        parts.append(f"the odds of {value_text(value)} moved most, {change}")
    return f"{new.name}: {'; '.join(parts)}"
