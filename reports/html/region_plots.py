"""Plots over the cells of a policy's open constants: a figure in each, or whether each is safe."""

import math
from fractions import Fraction
from itertools import pairwise

from matplotlib.axes import Axes

from ...results.figure_text import short_figure_text
from ...results.types import Cell, FigureValue, Interval, Search, Topic, counted
from ..content.values import cell_text, cells_text, clipped, figure_text, loss_text
from .svg import COLOURS, STROKES, Box, Key, Plot, PlotBuilder, Shading, fill, height_of, label, real, value_axis

_MAX_BARS, _MAX_MARKERS = 12, 60
_UNBOUNDED_SHARE = 0.12  # of an axis, for a cell that goes on for ever

Span = tuple[float, float]


def _spans(cells: list[Cell], name: str) -> list[Span] | None:
    """Each cell's stretch of one constant's axis, if that is a number. Neighbours on a grid meet half way."""
    ends: list[Span] = []
    for cell in cells:
        match cell.ranges[name]:
            case Interval(low, high):
                ends.append((-math.inf if low is None else real(low), math.inf if high is None else real(high)))
            case [int() | Fraction() as value] if not isinstance(value, bool) and len(cells) > _MAX_BARS:
                ends.append((real(Fraction(value)),) * 2)
            case _:
                return None
    every = [end for span in ends for end in span]
    if any(map(math.isnan, every)):
        return None
    finite = sorted(set(filter(math.isfinite, every))) or [0]
    beyond = _UNBOUNDED_SHARE * (finite[-1] - finite[0]) or 1
    half = min((b - a for a, b in pairwise(finite)), default=1) / 2 * _is_grid(cells, name)
    return [(max(low, finite[0] - beyond) - half, min(high, finite[-1] + beyond) + half) for low, high in ends]


def _is_grid(cells: list[Cell], name: str) -> bool:
    """Cells of a real number meet at an end that one of them leaves out."""
    intervals = [span for cell in cells if isinstance(span := cell.ranges[name], Interval)]
    closed = all((s.low is None or s.low_included) and (s.high is None or s.high_included) for s in intervals)
    return closed and len(cells) > 1


def _axes_of(cells: list[Cell]) -> dict[str, list[Span]]:
    """For one or two constants that are numbers, and cells that are just what their ranges say."""
    spans = {name: _spans(cells, name) for name in cells[0].ranges}
    drawable = len(spans) <= 2 and all(spans.values()) and all(cell.whole for cell in cells)
    return {name: found for name, found in spans.items() if found} if drawable else {}


def _frame(axes: Axes, cells: list[Cell], spans: dict[str, list[Span]]) -> None:
    for (name, found), axis, limit in zip(spans.items(), (axes.xaxis, axes.yaxis), ("xlim", "ylim"), strict=False):
        low, high = min(low for low, _ in found), max(high for _, high in found)
        axes.set(**{limit: (low - 0.015 * (high - low), high + 0.015 * (high - low))})
        endless = any(isinstance(s := c.ranges[name], Interval) and None in (s.low, s.high) for c in cells)
        axis.set_label_text(label(name) + " (no change past the edge)" * (endless and len(spans) == 1))
        if all(type(cell.example[name]) is int for cell in cells) and _is_grid(cells, name):
            axis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _boxes(spans: dict[str, list[Span]]) -> list[Box]:
    across, *others = spans.values()
    return [(*x, *y) for x, y in zip(across, others[0] if others else [(0, 1)] * len(across), strict=True)]


def _subtitle(topic: Topic) -> str:
    return f"{topic.game.removesuffix('()')}, played by {topic.play}"


def _meanings(*topics: Topic | None) -> dict[str, str]:
    return {name: " ".join(text.split()) for topic in topics if topic for name, text in topic.docstrings}


def figure_plot(figure: FigureValue, topic: Topic, references: list[FigureValue], builder: PlotBuilder) -> Plot:
    """`references` has the same figure under other policies. Each is drawn as a line across the plot."""
    cells, spans, percent = figure.cells, _axes_of(figure.cells), figure.is_probability
    heights = [height_of(cell.value) for cell in cells]
    lines = list(zip(STROKES[1:], references, strict=False))
    levels = [height_of(other.value) for _, other in lines]
    shading = Shading((cell.value for cell in cells), percent)
    peak = height_of(figure.value)
    bars = sorted(range(len(cells)), key=lambda k: (cells[k] not in figure.best, abs(heights[k] - peak)))[:_MAX_BARS]

    def curve(axes: Axes) -> None:
        _frame(axes, cells, spans)
        (across,) = spans.values()
        ordered = sorted(zip(across, heights, cells, strict=True), key=lambda part: part[0])
        STROKES[0].draw(axes, [x for span, *_ in ordered for x in span], [y for _, y, _ in ordered for _ in "lr"])
        for (low, high), y, cell in ordered:
            if cell in figure.best:
                axes.axvspan(low, high, color=COLOURS["accent"], alpha=0.12, linewidth=0)
            if cell.value and cell.value.exact is None:
                ends = real(cell.value.low), real(cell.value.high)
                axes.fill_between([low, high], *ends, color=COLOURS["accent"], alpha=0.25, linewidth=0)
            if low == high and len(cells) <= _MAX_MARKERS:
                STROKES[0].draw(axes, [low], [y], "o")
        for (stroke, _), level in zip(lines, levels, strict=True):
            stroke.draw(axes, axes.get_xlim(), [level] * 2)
        value_axis(axes, percent, heights + levels)

    def heat_map(axes: Axes) -> None:
        _frame(axes, cells, spans)
        fill(axes, boxes := _boxes(spans), "accent", [shading.strength(cell.value) for cell in cells])
        for (left, right, bottom, top), cell in zip(boxes, cells, strict=True):
            if cell in figure.best[:_MAX_MARKERS]:
                axes.text((left + right) / 2, (bottom + top) / 2, "★", ha="center", va="center")

    def bar_chart(axes: Axes) -> None:
        for row, k in enumerate(bars):
            axes.barh(-row, heights[k], 0.6, color=COLOURS["accent"], alpha=1 if cells[k] in figure.best else 0.4)
        axes.set_yticks(range(0, -len(bars), -1), [label(cell_text(cells[k]), 26) for k in bars])
        axes.set_ylim(0.4 - len(bars), 0.6)
        for (stroke, _), level in zip(lines, levels, strict=True):
            stroke.draw(axes, [level] * 2, axes.get_ylim())
        value_axis(axes, percent, heights + levels, vertical=False)

    svg = builder.svg(2.6 if spans else 0.7 + 0.25 * len(bars), (bar_chart, curve, heat_map)[len(spans)])
    is_map = len(spans) == 2
    best = f"best at {clipped(cells_text(figure.best), 120)}"
    legend = [Key("★" if is_map else STROKES[0], topic.play, short_figure_text(figure.value, percent), best)]
    legend += [
        Key("" if is_map else stroke, other.topic.play, short_figure_text(other.value, percent))
        for stroke, other in lines
        if other.topic
    ]
    caption = f"These are the best {len(bars)} of {len(cells):,} cells." * (not spans and len(bars) < len(cells))
    rows = [[cell_text(c), figure_text(c.value, percent), "best" * (c in figure.best)] for c in cells if c.value]
    kind, of, what = topic.quantity.partition(" of ")
    title = f"{kind.capitalize()}{of and f' of “{what}”'}, by {' and '.join(cells[0].ranges)}"
    return Plot(
        title,
        _subtitle(topic),
        svg,
        legend,
        caption,
        ["Cell", "Value", ""],
        rows,
        meanings=_meanings(topic, *(other.topic for _, other in lines)),
        scale=shading.scale if is_map else None,
    )


def search_plot(search: Search, builder: PlotBuilder) -> Plot:
    cells, topic, spans = search.cells, search.topic, _axes_of(search.cells)
    boxes = _boxes(spans) if spans else [(k, k + 1, 0, 1) for k in range(len(cells))]

    def draw(axes: Axes) -> None:
        if spans:
            _frame(axes, cells, spans)
        else:
            axes.set(xlim=(0, len(cells)), xticks=[], xlabel=label(f"cells of {', '.join(cells[0].ranges)}"))
        if len(spans) < 2:
            axes.set(ylim=(-0.12, 1), yticks=[])
            axes.spines["left"].set_visible(False)
        width = axes.get_xlim()[1] - axes.get_xlim()[0]
        seen = [(left, max(right, left + width / 120), *rest) for left, right, *rest in boxes]
        for safe, colour, hatch in ((False, "soft", "////"), (True, "green", "")):
            if chosen := [(a, b, c, d) for (a, b, c, d), cell in zip(seen, cells, strict=True) if cell.safe == safe]:
                fill(axes, chosen, colour, 0.5 if safe else 0.2, hatch)
        for (left, right, bottom, top), cell in zip(seen, cells, strict=True):
            if cell.safe:
                axes.text((left + right) / 2, (bottom + top) / 2, "✓", ha="center", va="center", weight="bold")

    safe = [cell for cell in cells if cell.safe]
    if safe:
        caption = f"Yes: {cell_text(safe[0])}. The search stopped there, so other values may be safe too."
    elif search.complete:
        caption = "No. Each cell is a range of values that play alike. They cover every value, and each can lose."
    else:
        caption = "Undecided. None of these cells is safe, but the search did not finish."
    legend = [Key("▨", "can lose", counted(len(cells) - len(safe), "cell"))] * (len(safe) < len(cells))
    legend += [Key("✓", "safe", counted(len(safe), "cell"))] * bool(safe)
    return Plot(
        f"Is any value sure to reach “{topic.quantity}”?",
        _subtitle(topic),
        builder.svg(2.6 if len(spans) == 2 else 0.95, draw),
        legend,
        caption,
        ["Cell", "Outcome"],
        [[cell_text(cell), loss_text(cell.losing_run)] for cell in cells],
        meanings=_meanings(topic),
    )
