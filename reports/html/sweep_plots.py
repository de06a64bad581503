"""Plots of one contract over a sweep's grid: a map of its verdicts, and its figures."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ...results.figure_text import short_figure_text
from ...results.types import FigureValue, Interval, counted
from ..content.sweep_report import HOLDING, Point, Series, number_in
from ..content.sweep_text import figure_columns, promised_text, verdicts_caption
from ..content.verdicts import MARKS, settings_text
from .svg import (
    COLOURS,
    STROKES,
    Box,
    Key,
    Plot,
    PlotBuilder,
    Shading,
    Stroke,
    Swatch,
    capitalised,
    fill,
    height_of,
    label,
    real,
    value_axis,
)

MAX_PANELS = 12  # of one contract, where more than two settings reach it
_MAX_TICKS, _MAX_MARKED, _MAX_NUMBERED, _MAX_LABELLED_ROWS = 9, 24, 7, 14
_TODAY_LINE, _PROMISED_EDGE, _PROMISED_FILL = Stroke("ink", (3, 2)), Stroke("green"), Swatch("green", 0.16)

Column = Sequence[FigureValue | None]  # a figure at each point


class _GridPlot:
    """The first two settings are the axes, and the points share their values of any other."""

    def __init__(self, series: Series, names: list[str], points: Sequence[Point]) -> None:
        self.values = {name: series.over[name] for name in names}
        places = [{value: k for k, value in enumerate(values)} for values in self.values.values()]
        self.positions = [
            (*(place[p.at[name]] for name, place in zip(names, places, strict=True)), 0)[:2] for p in points
        ]
        self.points = points
        self.columns, self.rows = (*map(len, self.values.values()), 1)[:2]
        self.height = 0.62 + 0.32 * min(self.rows, 9) + 0.35 * self._slanted
        today = [_position_of(series.today.get(name), values) for name, values in self.values.items()]
        is_todays_panel = all(points[0].at[n] == series.today.get(n) for n in series.reached if n not in names)
        known = [position for position in today if position is not None]
        self.today = (*known, 0.0)[:2] if is_todays_panel and len(known) == len(names) else None
        self.today_values = {name: series.today[name] for name in names} if self.today else {}

    @property
    def _slanted(self) -> bool:
        across = next(iter(self.values.values()))
        return min(max(map(len, across)), 14) * min(len(across), _MAX_TICKS) > 48

    @property
    def _is_today_a_point(self) -> bool:
        return all(value in self.values[name] for name, value in self.today_values.items())

    def today_keys(self, sample: Stroke | None = None) -> list[Key]:
        mark = sample or ("☐" if self._is_today_a_point else "◆")
        return [Key(mark, "today", settings_text(self.today_values))] * bool(self.today)

    def boxes(self, chosen: Sequence[int]) -> list[Box]:
        return [(x - 0.5, x + 0.5, y - 0.5, y + 0.5) for x, y in (self.positions[k] for k in chosen)]

    def frame(self, axes: Axes) -> None:
        for (name, values), axis in zip(self.values.items(), (axes.xaxis, axes.yaxis), strict=False):
            ticks = range(0, len(values), math.ceil(len(values) / _MAX_TICKS))
            axis.set_ticks(ticks, [label(values[k], 14) for k in ticks])
            axis.set_label_text(label(name, 26))
        axes.set_xlim(-0.5, self.columns - 0.5)
        axes.tick_params(axis="x", labelrotation=30 * self._slanted)

    def _write(self, axes: Axes, texts: Sequence[str], max_columns: int, size: float) -> None:
        self.frame(axes)
        axes.set_ylim(-0.5, self.rows - 0.5)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        if len(self.values) == 1:
            axes.set_yticks([])
        if self.columns <= max_columns and self.rows <= _MAX_LABELLED_ROWS:
            for (x, y), text in zip(self.positions, texts, strict=True):
                axes.text(x, y, text, ha="center", va="center", size=size)
        if self.today and self._is_today_a_point:
            xs = [self.today[0] + 0.43 * side for side in (-1, 1, 1, -1, -1)]
            ys = [self.today[1] + 0.4 * side for side in (-1, -1, 1, 1, -1)]
            axes.plot(xs, ys, color=COLOURS["ink"], linewidth=1.6, solid_joinstyle="miter", clip_on=False)
        elif self.today:
            axes.plot(*self.today, marker="D", markersize=5, color=COLOURS["ink"], markeredgecolor=COLOURS["card"])

    def verdicts(self, axes: Axes) -> None:
        for state in MARKS:
            if chosen := [k for k, point in enumerate(self.points) if point.state == state]:
                hatch, swatch = "" if state in HOLDING else ".." if state == "unknown" else "////", _swatch_of(state)
                fill(axes, self.boxes(chosen), swatch.colour, swatch.strength, hatch)
        self._write(axes, [MARKS[point.state][0] for point in self.points], _MAX_MARKED, 11)

    def promises(self, column: Column) -> tuple[Interval | None, ...]:
        return tuple(p.promised.get(f.name) if f else None for p, f in zip(self.points, column, strict=True))

    def within_promise(self, column: Column) -> list[int]:
        pairs = zip(column, self.promises(column), strict=True)
        return [k for k, (figure, promise) in enumerate(pairs) if figure and promise and _lies_in(figure, promise)]

    def heat(self, column: Column, shading: Shading, axes: Axes) -> None:
        strengths = [shading.strength(figure.value if figure else None) for figure in column]
        fill(axes, self.boxes(range(len(column))), "accent", strengths)
        outline: set[tuple[tuple[float, float], ...]] = set()
        for left, right, bottom, top in self.boxes(self.within_promise(column)):  # A shared edge cancels.
            outline ^= {((left, y), (right, y)) for y in (bottom, top)} | {
                ((x, bottom), (x, top)) for x in (left, right)
            }
        colour = COLOURS[_PROMISED_EDGE.colour]
        axes.add_collection(
            LineCollection(sorted(outline), colors=colour, linewidths=2, capstyle="round", clip_on=False)
        )
        self._write(axes, list(map(_brief, column)), _MAX_NUMBERED, 8 if self.columns < 6 else 6.8)

    def lines(self, columns: Sequence[Column], is_probability: bool, axes: Axes) -> None:
        """The columns have the same promises, and the points are in order."""
        ((name, values),) = self.values.items()
        numbers = [number for value in values if (number := number_in(value)) is not None]
        if len(numbers) == len(values):
            xs, today = list(map(real, numbers)), [real(Fraction(value)) for value in self.today_values.values()]
            axes.set_xlabel(label(name))
            axes.locator_params("x", integer=all(x.is_integer() for x in xs))
        else:
            xs, today = [x for x, _ in self.positions], list(self.today[:1]) if self.today else []
            self.frame(axes)
        every = [[height_of(figure.value if figure else None) for figure in column] for column in columns]
        for stroke, heights in zip(STROKES, every, strict=False):
            stroke.draw(axes, xs, heights, "o" * (self.columns <= _MAX_MARKED))
        promises = self.promises(columns[0])
        ends = [real(end) for each in promises if each for end in (each.low, each.high) if end is not None]
        axes.update_datalim([(xs[0], end) for end in ends])
        axes.autoscale_view()
        value_axis(axes, is_probability, [*ends, *(height for heights in every for height in heights)])
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        _draw_promises(xs, promises, axes)
        for position in today:
            _TODAY_LINE.draw(axes, [position] * 2, axes.get_ylim())


def _position_of(value: str | None, values: list[str]) -> float | None:
    """Its index among the sorted values, or a fraction of the way between two numbers."""
    if value is None or value in values:
        return None if value is None else values.index(value)
    number = number_in(value)
    for k, (low, high) in enumerate(pairwise(map(number_in, values))):
        if number is not None and low is not None and high is not None and low < number < high:
            return k + float((number - low) / (high - low))
    return None


def _swatch_of(state: str) -> Swatch:
    mark, colour = MARKS[state]
    return Swatch(colour, 0.42 if state in HOLDING else 0.14, mark)


def _lies_in(figure: FigureValue, promise: Interval) -> bool:
    low, high = figure.value.low, figure.value.high
    is_above = promise.low is None or low > promise.low or (low == promise.low and promise.low_included)
    return is_above and (
        promise.high is None or high < promise.high or (high == promise.high and promise.high_included)
    )


def _draw_promises(xs: Sequence[float], promises: Sequence[Interval | None], axes: Axes) -> None:
    distinct = set(filter(None, promises))
    if len(distinct) == 1:
        xs, promises = axes.get_xlim(), [*distinct] * 2
    bottom, top = axes.get_ylim()
    lows = [math.nan if not each else bottom if each.low is None else real(each.low) for each in promises]
    highs = [math.nan if not each else top if each.high is None else real(each.high) for each in promises]
    if distinct:
        colour = COLOURS[_PROMISED_FILL.colour]
        # The edge keeps a promise of one value in sight.
        axes.fill_between(xs, lows, highs, color=colour, alpha=_PROMISED_FILL.strength, linewidth=2)


def _brief(figure: FigureValue | None) -> str:
    if figure is None:
        return "–"
    text, height = short_figure_text(figure.value, figure.is_probability), height_of(figure.value)
    if len(text) <= 8 or math.isnan(height):
        return label(text, 8)
    return f"≈{height:{'.1%' if figure.is_probability else '.3g'}}"


def _is_probability(column: Column) -> bool:
    return any(figure and figure.is_probability for figure in column)


def _promise_keys(sample: Stroke | Swatch, promises: Sequence[Interval | None], is_probability: bool) -> list[Key]:
    texts = {promised_text(each, is_probability) for each in promises if each}
    return [Key(sample, "promised", min(texts) if len(texts) == 1 else "varies")] if texts else []


def sweep_plots(series: Series, builder: PlotBuilder) -> tuple[list[Plot], int]:
    """The plots of a series whose values are in order, and how many panels were left out."""
    names = sorted(series.reached, key=lambda name: name not in series.ranges)
    panels = defaultdict(list)
    for k, point in enumerate(series.distinct if names else ()):
        panels[settings_text({name: point.at[name] for name in names[2:]})].append(k)
    todays = settings_text({name: series.today.get(name, "") for name in names[2:]})
    kept = set(sorted(panels, key=lambda subtitle: subtitle != todays)[:MAX_PANELS])
    maps: list[Plot] = []
    plots: list[Plot] = []
    columns, _ = figure_columns(series)
    shadings = {name: Shading((f.value for f in column if f), _is_probability(column)) for name, column in columns}
    for subtitle, chosen in (panel for panel in panels.items() if panel[0] in kept):
        grid = _GridPlot(series, names[:2], [series.distinct[k] for k in chosen])
        states = [point.state for point in grid.points]
        legend = [Key(_swatch_of(s), s, counted(states.count(s), "point")) for s in MARKS if s in states]
        svg = builder.svg(grid.height, grid.verdicts)
        maps.append(Plot("Where it holds", subtitle, svg, legend + grid.today_keys(), verdicts_caption(states)))
        figures = {name: [column[k] for k in chosen] for name, column in columns if any(column[k] for k in chosen)}
        if len(names) == 1:
            plots += _lines(grid, figures, builder)
        else:
            plots += _heat_maps(grid, figures, shadings, subtitle, builder)
    return maps + plots, len(panels) - len(kept)


def _lines(grid: _GridPlot, figures: dict[str, list[FigureValue | None]], builder: PlotBuilder) -> Iterator[Plot]:
    """Figures share a plot if they have one unit and one promise."""
    groups: dict[tuple[bool, tuple[Interval | None, ...]], dict[str, Column]] = defaultdict(dict)
    for name, column in figures.items():
        groups[_is_probability(column), grid.promises(column)][name] = column
    for (is_probability, promises), alike in groups.items():
        svg = builder.svg(2.6, partial(grid.lines, list(alike.values()), is_probability))
        legend = [*map(Key, STROKES, alike), *_promise_keys(_PROMISED_FILL, promises, is_probability)]
        title = f"{'Odds' if is_probability else 'Figures'}, by {next(iter(grid.values))}"
        yield Plot(title, "", svg, legend + grid.today_keys(_TODAY_LINE))


def _repeats(figure: FigureValue | None, earlier: FigureValue | None) -> bool:
    """A contract with several cases can work out one figure in each."""
    return figure is None or (earlier is not None and (figure.topic, figure.value) == (earlier.topic, earlier.value))


def _heat_maps(
    grid: _GridPlot,
    figures: dict[str, list[FigureValue | None]],
    shadings: dict[str, Shading],
    subtitle: str,
    builder: PlotBuilder,
) -> Iterator[Plot]:
    shown: list[Column] = []
    for name, column in figures.items():
        if any(all(_repeats(*pair) for pair in zip(column, earlier, strict=True)) for earlier in shown):
            continue
        shown.append(column)
        legend = _promise_keys(_PROMISED_EDGE, grid.promises(column), _is_probability(column))
        captions = ["No point here is in the promised band."] * bool(legend and not grid.within_promise(column))
        captions += ["At a dash, the check stopped before this figure."] * (None in column)
        svg = builder.svg(grid.height, partial(grid.heat, column, shadings[name]))
        yield Plot(
            capitalised(name), subtitle, svg, legend + grid.today_keys(), " ".join(captions), scale=shadings[name].scale
        )
