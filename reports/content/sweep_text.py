"""A sweep in a designer's words, the same in the terminal and on the page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ...results.figure_text import short_figure_text
from ...results.types import Estimate, FigureValue, Interval, counted
from .reasons import message_text, optional_text
from .sweep_report import FAILING, HOLDING, Band, Point, Series, Sweep
from .values import cells_text
from .verdicts import MARKS, reason_of, settings_text, tally

ONLY_THE_GRID = "A band covers the grid's points only. Values between them were not checked."
_GAME_IN_A_NAME = re.compile(r" in [A-Z]\w*\(.*?\)(?= \(|$)")
_MAX_FIGURES, _MAX_REMARKS = 4, 5


def summary_of(sweep: Sweep) -> str:
    points, contracts = len(sweep.series[0].points), len(sweep.series)
    fixed = f", with {settings_text(sweep.settings)}" if sweep.settings else ""
    found = tally(point.state for series in sweep.series for point in series.points).values()
    return f"{counted(contracts, 'contract')} at {counted(points, 'point')}{fixed}: {', '.join(found)}"


def band_lines(series: Series) -> Iterator[tuple[str, str]]:
    """Each band's state, and its words."""
    for state in MARKS:
        label = {"proved": "holds, proved", "tested": "holds, only tested"}.get(state, state)
        for band in (band for band in series.bands if band.state == state):
            yield state, f"{label}: {_band_text(band, series)}" if band.values else label


def _band_text(band: Band, series: Series) -> str:
    return ", ".join(
        f"{name} from {values[0]} to {values[-1]}"
        if name in series.ranges and len(values) > 1
        else f"{name} = {' or '.join(values)}"
        for name, values in band.values.items()
    )


def verdicts_caption(states: Sequence[str]) -> str:
    """A point that was not decided may yet hold."""
    undecided = sum(state not in FAILING for state in states)
    if any(state in HOLDING for state in states):
        return "It holds where the fill is plain."
    if undecided == len(states):
        return "No point here was decided."
    return (
        f"It fails wherever it was decided, and {counted(undecided, 'point')} may yet hold."
        if undecided
        else "It fails at every point here."
    )


def today_text(series: Series) -> str:
    known = {name: series.today[name] for name in series.reached if name in series.today}
    if missing := [name for name in series.reached if name not in known]:
        return f"Today's setting is not marked: there is no one default for {' or '.join(missing)}."
    if (point := series.todays_point) is None:
        return f"Today's setting, {settings_text(known)}, is not a point of this grid, so it was not checked."
    return f"Today's setting is {settings_text(known)}. Its verdict: {point.state}."


def promised_text(promise: Interval, is_probability: bool) -> str:
    low, high = (
        None if end is None else short_figure_text(Estimate(end, end), is_probability).replace(".00%", "%")
        for end in (promise.low, promise.high)
    )
    if low and high and promise.low_included and promise.high_included:
        return f"exactly {low}" if promise.low == promise.high else f"{low} to {high}"
    words = ("at least" if promise.low_included else "above", "at most" if promise.high_included else "below")
    return " and ".join(f"{word} {end}" for word, end in zip(words, (low, high), strict=True) if end)


def _figures(point: Point) -> dict[tuple[str, int], FigureValue]:
    """By name, less its game's settings, which change from point to point; and by rank among those of that name."""
    seen: Counter[str] = Counter()
    found = {}
    for figure in point.result.figures:
        name = _GAME_IN_A_NAME.sub("", figure.name)
        found[name, seen[name]] = figure
        seen[name] += 1
    return found


def _heading(key: tuple[str, int], figures: list[dict[tuple[str, int], FigureValue]]) -> str:
    names = {found[key].name for found in figures if key in found}
    return names.pop() if len(names) == 1 else f"{key[0]} #{key[1] + 1}"


def _figure_text(figure: FigureValue | None) -> str:
    if figure is None:
        return ""
    where = f", at {cells_text(figure.best)}" if figure.best else ""
    return short_figure_text(figure.value, figure.is_probability) + where


def figure_columns(series: Series) -> tuple[list[tuple[str, list[FigureValue | None]]], int]:
    """The first few figures, each with its name and its value at each distinct point; and how many more there are."""
    figures = list(map(_figures, series.distinct))
    every = list(dict.fromkeys(key for found in figures for key in found))
    columns = [(_heading(key, figures), [found.get(key) for found in figures]) for key in every[:_MAX_FIGURES]]
    return columns, len(every) - len(columns)


def point_table(series: Series, reasons: bool = False) -> tuple[list[str], list[list[str]], list[bool]]:
    """Its headings, its rows, and which columns are numbers."""
    columns, _ = figure_columns(series)
    rows = [
        [*(point.at[name] for name in series.reached), point.state, *(_figure_text(c[k]) for _, c in columns)]
        + [reason_of(point.result) or ""] * reasons
        for k, point in enumerate(series.distinct)
    ]
    headings = [*series.reached, "verdict", *(name for name, _ in columns), *["why"] * reasons]
    return headings, rows, [name in series.ranges for name in series.reached]


def remarks_of(series: Series) -> list[str]:
    remarks = []
    for name in dict.fromkeys([*series.over, *series.explicit]):
        if name in series.explicit and name in series.over and name not in series.reached:
            remarks.append(f"{name} was not varied, since the contract gives {name} itself.")
        elif name in series.explicit:
            remarks.append(
                f"--{'over' if name in series.over else 'set'} gave way where the contract gives {name} itself."
            )
        elif name not in series.reached and any(point.state != "error" for point in series.points):
            remarks.append(f"{name} never reached this contract.")
    places = defaultdict(list)
    for point in series.distinct:
        reason = reason_of(point.result) if point.result.raised else optional_text(point.result.message)
        for text in filter(None, dict.fromkeys([reason, *map(message_text, point.result.notes)])):
            places[text].append(point)
    # Errors come first, so that they are never among the notes that are left out.
    ranked = sorted(places.items(), key=lambda pair: pair[1][0].state != "error")
    for text, points in ranked[:_MAX_REMARKS]:
        first = settings_text({name: points[0].at[name] for name in series.reached})
        more = f" and {counted(len(points) - 1, 'more point')}" * (len(points) > 1)
        remarks.append(text if len(points) == len(series.distinct) else f"at {first}{more}: {text}")
    if len(ranked) > _MAX_REMARKS:
        remarks.append(f"The JSON has {counted(len(ranked) - _MAX_REMARKS, 'more note')}.")
    return remarks
