"""A sweep in the terminal: for each contract a table of its points, and then its bands."""

import re
from collections import Counter, defaultdict

from ..solvers.results import FigureValue
from .bands import HOLDING, Band, Point, Series, Sweep
from .terminal import Terminal
from .wording import cells_text, short_figure_text

_STATES = {
    "proved": "green",
    "tested": "cyan",
    "known failure": "yellow",
    "refuted": "red",
    "vacuous": "red",
    "unknown": "yellow",
    "error": "red",
}
_GAME_IN_A_NAME = re.compile(r" in [A-Z]\w*\(.*?\)(?= \(|$)")
_MOST_FIGURES, _MOST_REMARKS = 4, 5


def show_sweep(sweep: Sweep, terminal: Terminal) -> None:
    for series in sweep.series:
        _show_series(series, terminal)
        terminal.line()
    counts = Counter(point.state for series in sweep.series for point in series.points)
    points, contracts = len(sweep.series[0].points), len(sweep.series)
    fixed = f", with {_named(sweep.settings)}" if sweep.settings else ""
    found = (
        _counted(counts[s], s) if s in ("known failure", "error") else f"{counts[s]} {s}" for s in _STATES if counts[s]
    )
    terminal.line(
        f"{_counted(contracts, 'contract')} at {_counted(points, 'point')}{fixed}: {', '.join(found)}", "bold"
    )
    if any(name in series.ranges for series in sweep.series for name in series.reached):
        terminal.line("A band covers the grid's points only. Values between them were not checked.", "dim")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _named(values: dict[str, str]) -> str:
    return ", ".join(map("=".join, values.items()))


def _show_series(series: Series, terminal: Terminal) -> None:
    contract = series.contract
    terminal.line(contract.id, "bold")
    if contract.promise:
        terminal.line(contract.promise, indent=2)
    if contract.known_failure is not None:
        terminal.line(f"Marked as a known failure: {contract.known_failure}", "dim", 2)
    if series.reached or contract.figures:
        terminal.line()
        _show_table(series, terminal)
        terminal.line()
    for state, colour in _STATES.items():
        label = {"proved": "holds, proved", "tested": "holds, only tested"}.get(state, state)
        for band in (band for band in series.bands if band.state == state):
            terminal.line(f"{label}: {_band_text(band, series)}" if band.values else label, colour, 2)
    if series.reached and not any(band.state in HOLDING for band in series.bands):
        terminal.line("It was not shown to hold at any point.", indent=2)
    for remark in _remarks(series):
        terminal.line(f"note: {remark}", "dim", 2)


def _band_text(band: Band, series: Series) -> str:
    return ", ".join(
        f"{name} from {values[0]} to {values[-1]}"
        if name in series.ranges and len(values) > 1
        else f"{name} = {' or '.join(values)}"
        for name, values in band.values.items()
    )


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


def _show_table(series: Series, terminal: Terminal) -> None:
    figures = list(map(_figures, series.distinct))
    every = list(dict.fromkeys(key for found in figures for key in found))
    shown = every[:_MOST_FIGURES]
    rows = [
        [*(point.at[name] for name in series.reached), point.state, *(_figure_text(found.get(key)) for key in shown)]
        for point, found in zip(series.distinct, figures, strict=True)
    ]
    right = [name in series.ranges for name in series.reached]
    terminal.table([*series.reached, "verdict", *(_heading(key, figures) for key in shown)], rows, right)
    if every != shown:
        terminal.line(f"The CSV and the JSON have {_counted(len(every) - len(shown), 'more figure')}.", "dim", 2)


def _remarks(series: Series) -> list[str]:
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
        reason = point.reason if point.result.raised else point.result.message
        for text in filter(None, dict.fromkeys([reason, *point.result.notes])):
            places[text].append(point)
    # Errors come first, so that they are never among the notes that are left out.
    ranked = sorted(places.items(), key=lambda pair: pair[1][0].state != "error")
    for text, points in ranked[:_MOST_REMARKS]:
        first = _named({name: points[0].at[name] for name in series.reached})
        more = f" and {_counted(len(points) - 1, 'more point')}" * (len(points) > 1)
        remarks.append(text if len(points) == len(series.distinct) else f"at {first}{more}: {text}")
    if len(ranked) > _MOST_REMARKS:
        remarks.append(f"The JSON has {_counted(len(ranked) - _MOST_REMARKS, 'more note')}.")
    return remarks
