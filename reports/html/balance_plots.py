"""The bars of a balance sheet."""

from functools import partial

from matplotlib.axes import Axes

from ...results.figure_text import short_figure_text
from ...results.types import BalanceSheet, Estimate, Finding
from ..content.balance import points_text
from .svg import COLOURS, Plot, PlotBuilder, height_of, label


def _draw(bars: list[tuple[str, Estimate, str]], axes: Axes) -> None:
    places, lengths = range(0, -len(bars), -1), [height_of(value) for _, value, _ in bars]
    drawn = axes.barh(places, lengths, 0.65, color=COLOURS["accent"])
    axes.bar_label(drawn, [label(text, 20) for *_, text in bars], padding=3, size=8)
    axes.set_yticks(places, [label(name, 22) for name, *_ in bars])
    axes.set(xlim=(0, 1.6 * max(lengths) or 1), xticks=[])
    axes.spines["bottom"].set_visible(False)


def _bars(findings: list[Finding]) -> list[tuple[str, Estimate, str]]:
    return [(f.name.partition(" (")[0], f.value, short_figure_text(f.value, True)) for f in findings if f.value]


def balance_plots(sheet: BalanceSheet, builder: PlotBuilder) -> list[Plot]:
    losses = [(f"{use.decision} {use.option}", use.loss, points_text(use.loss)) for use in sheet.options if use.loss]
    groups = {
        f"Odds of {sheet.goal}, by skill": _bars(sheet.skill),
        "Lost without each option": losses,
        f"Odds of {sheet.goal}, by seat": _bars(sheet.seats),
    }
    return [
        Plot(title, "", builder.svg(0.35 + 0.26 * len(bars), partial(_draw, bars)))
        for title, bars in groups.items()
        if bars
    ]
