"""Fan charts of how each field of a game spreads over its steps."""

import math
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...results.types import SPREAD_PERCENTILES, Course, Spread, counted
from .svg import COLOURS, STROKES, Key, Plot, PlotBuilder, Swatch, real

_MAX_FIELDS, _MAX_TABLE_ROWS = 9, 100
_OUTER, _INNER = Swatch("accent", 0.14), Swatch("accent", 0.36)


def _draw(spreads: list[Spread], axes: Axes) -> None:
    steps = [spread.step for spread in spreads]
    lowest, low, median, high, highest = zip(*(map(real, spread.percentiles) for spread in spreads), strict=True)
    for swatch, below, above in ((_OUTER, lowest, low), (_INNER, low, high), (_OUTER, high, highest)):
        axes.fill_between(steps, below, above, color=COLOURS[swatch.colour], alpha=swatch.strength, linewidth=0)
    STROKES[0].draw(axes, steps, median, "o" * (len(steps) == 1))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=(1, 2, 5, 10), min_n_ticks=1))
    are_integers = all(float(value).is_integer() for value in (*lowest, *highest))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=are_integers, steps=(1, 2, 5, 10), min_n_ticks=1))
    axes.yaxis.grid(visible=True)
    axes.set_xlabel("step")


def _plot(course: Course, name: str, builder: PlotBuilder) -> Plot:
    spreads, (lowest, low, _, high, highest) = course.fields[name], SPREAD_PERCENTILES
    last = spreads[-1]
    played = f". Play: {course.play}." * bool(course.play)
    caption = f"A step counts only the games that got so far: {last.games:,} at step {last.step:,}."
    return Plot(
        f"Spread of {name}, step by step",
        f"From {counted(course.games, 'sampled game')} of {course.game.removesuffix('()')}{played}",
        builder.svg(1.8, partial(_draw, spreads)),
        [
            Key(STROKES[0], "the middle game (median)"),
            Key(_INNER, f"half of the games ({low}% to {high}%)"),
            Key(_OUTER, f"nine games in ten ({lowest}% to {highest}%)"),
        ],
        caption * (last.games < course.games),
        ["Step", "Games", *(f"{percent}%" for percent in SPREAD_PERCENTILES)],
        [
            [str(spread.step), f"{spread.games:,}", *(f"{value:g}" for value in spread.percentiles)]
            for spread in spreads[:: math.ceil(len(spreads) / _MAX_TABLE_ROWS)]
        ],
    )


def course_plots(course: Course, builder: PlotBuilder) -> tuple[list[Plot], list[str]]:
    """The plots, and the fields that there was no room for."""
    names = [name for name, spreads in course.fields.items() if spreads]
    return [_plot(course, name, builder) for name in names[:_MAX_FIELDS]], names[_MAX_FIELDS:]
