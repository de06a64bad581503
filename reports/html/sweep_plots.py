"""Plots of one contract over a sweep's grid: a map of its verdicts, and its figures."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

from matplotlib.axes import Axes

from ...results.types import FigureValue, counted
from ..content.sweep_report import HOLDING, Point, Series
from ..content.sweep_text import figure_columns
from ..content.values import short_figure_text
from ..content.verdicts import MARKS, settings_text
from .svg import STROKES, Box, Key, Plot, PlotBuilder, Shading, fill, height_of, label, real, value_axis

MAX_PANELS = 12  # of one contract, where more than two settings reach it
_MAX_TICKS, _MAX_MARKED, _MAX_NUMBERED, _MAX_LABELLED_ROWS = 9, 24, 7, 14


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

    @property
    def _slanted(self) -> bool:
        across = next(iter(self.values.values()))
        return min(max(map(len, across)), 14) * min(len(across), _MAX_TICKS) > 48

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

    def verdicts(self, axes: Axes) -> None:
        for state, (_, colour) in MARKS.items():
            if chosen := [k for k, point in enumerate(self.points) if point.state == state]:
                hatch = "" if state in HOLDING else ".." if state == "unknown" else "////"
                fill(axes, self.boxes(chosen), colour, 0.14 if hatch else 0.42, hatch)
        self._write(axes, [MARKS[point.state][0] for point in self.points], _MAX_MARKED, 11)

    def heat(self, figures: Sequence[FigureValue | None], axes: Axes) -> None:
        heights = [height_of(figure.value if figure else None) for figure in figures]
        fill(
            axes,
            self.boxes(range(len(figures))),
            "accent",
            [
                Shading((f.value if f else None for f in figures), False).strength(f.value if f else None)
                for f in figures
            ],
        )
        texts = [_brief(figure, height) for figure, height in zip(figures, heights, strict=True)]
        self._write(axes, texts, _MAX_NUMBERED, 8)

    def lines(self, columns: Sequence[Sequence[FigureValue | None]], is_probability: bool, axes: Axes) -> None:
        ((name, values),) = self.values.items()
        try:
            xs = [real(Fraction(values[x])) for x, _ in self.positions]
            axes.set_xlabel(label(name))
            axes.locator_params("x", integer=all(x.is_integer() for x in xs))
        except (ValueError, ZeroDivisionError):
            xs = [x for x, _ in self.positions]
            self.frame(axes)
        order = sorted(range(len(xs)), key=xs.__getitem__)
        every = [[height_of(figure.value if figure else None) for figure in column] for column in columns]
        for stroke, heights in zip(STROKES, every, strict=False):
            stroke.draw(axes, [xs[k] for k in order], [heights[k] for k in order], "o" * (self.columns <= _MAX_MARKED))
        value_axis(axes, is_probability, [height for heights in every for height in heights])


def _brief(figure: FigureValue | None, height: float) -> str:
    if figure is None:
        return "–"
    text = short_figure_text(figure.value, figure.is_probability)
    if len(text) <= 8 or math.isnan(height):
        return label(text, 8)
    return f"≈{height:{'.1%' if figure.is_probability else '.3g'}}"


def sweep_plots(series: Series, builder: PlotBuilder) -> tuple[list[Plot], int]:
    """The plots, and how many panels were left out."""
    names = sorted(series.reached, key=lambda name: name not in series.ranges)
    panels = defaultdict(list)
    for k, point in enumerate(series.distinct if names else ()):
        panels[settings_text({name: point.at[name] for name in names[2:]})].append(k)
    maps: list[Plot] = []
    plots: list[Plot] = []
    columns, _ = figure_columns(series)
    for subtitle, chosen in list(panels.items())[:MAX_PANELS]:
        grid = _GridPlot(series, names[:2], [series.distinct[k] for k in chosen])
        states = [point.state for point in grid.points]
        legend = [Key(MARKS[s][0], s, counted(states.count(s), "point")) for s in MARKS if s in states]
        caption = "It holds where the fill is plain." if set(states) & set(HOLDING) else "It holds nowhere here."
        maps.append(Plot("Where it holds", subtitle, builder.svg(grid.height, grid.verdicts), legend, caption))
        figures = {name: [column[k] for k in chosen] for name, column in columns if any(column[k] for k in chosen)}
        plots += _lines(grid, figures, builder) if len(names) == 1 else _heat_maps(grid, figures, subtitle, builder)
    return maps + plots, max(0, len(panels) - MAX_PANELS)


def _lines(grid: _GridPlot, figures: dict[str, list[FigureValue | None]], builder: PlotBuilder) -> Iterator[Plot]:
    for is_probability, title in ((True, "Odds"), (False, "Means")):
        alike = {
            n: column for n, column in figures.items() if next(filter(None, column)).is_probability == is_probability
        }
        if alike:
            svg = builder.svg(2.6, partial(grid.lines, list(alike.values()), is_probability))
            yield Plot(f"{title}, by {next(iter(grid.values))}", "", svg, list(map(Key, STROKES, alike)))


def _repeats(figure: FigureValue | None, earlier: FigureValue | None) -> bool:
    """A contract with several cases can work out one figure in each."""
    return figure is None or (earlier is not None and (figure.topic, figure.value) == (earlier.topic, earlier.value))


def _heat_maps(
    grid: _GridPlot, figures: dict[str, list[FigureValue | None]], subtitle: str, builder: PlotBuilder
) -> Iterator[Plot]:
    shown: list[list[FigureValue | None]] = []
    for name, column in figures.items():
        if any(all(_repeats(*pair) for pair in zip(column, earlier, strict=True)) for earlier in shown):
            continue
        shown.append(column)
        known = list(filter(None, column))
        ends = (pick(known, key=lambda figure: figure.value.low) for pick in (min, max))
        low, high = (short_figure_text(figure.value, figure.is_probability) for figure in ends)
        caption = f"The fill grows stronger from {low} to {high}." if low != high else f"It is {low} at each point."
        caption += " At a dash, the check stopped before this figure." * (len(known) < len(column))
        yield Plot(
            name[0].upper() + name[1:], subtitle, builder.svg(grid.height, partial(grid.heat, column)), [], caption
        )
