"""Filling in the pages' templates. Whatever is not marked as markup is escaped, and loses its control characters."""

import re
from collections import Counter
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...results.types import Answer, Histogram, Result, counted
from ..content import histograms, optimal_moves, sweep_text, values, verdicts
from ..content.check_report import CheckReport
from ..content.evidence import evidence_text
from ..content.mutation import Score
from ..content.reasons import message_text
from ..content.sweep_report import Sweep
from ..content.trace_table import difference_table
from .course_plots import course_plots
from .histogram_plots import histogram_plot
from .plot_selection import PlotSet, select_plots
from .region_plots import figure_plot
from .run_layout import lay_out_run
from .svg import PlotBuilder
from .sweep_plots import sweep_plots


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else values.printable(str(value))


def _breakable(name: str) -> Markup:
    """A name that can wrap between its words."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/.])(?=[^\W\d_])", values.printable(name)))


def _page(template: str, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["breakable"] = _breakable
    environment.globals |= {
        "verdicts": verdicts,
        "wording": values,
        "counted": counted,
        "evidence_text": evidence_text,
        "message_text": message_text,
        "lay_out_run": lay_out_run,
        "differences_of": difference_table,
        "version": version("ruleproof"),
    }
    return environment.get_template(template).render(content)


@dataclass(frozen=True)
class System:
    name: str
    counts: Counter[str]
    failing: list[Result]
    findings: list[Result]
    held: list[Result]
    plot_set: PlotSet


def check_page(check_report: CheckReport) -> str:
    by_system: dict[str, list[Result]] = {result.system: [] for result in check_report.failing}
    for result in check_report.results:
        by_system.setdefault(result.system, []).append(result)
    systems, builder = [], PlotBuilder()
    for name, results in by_system.items():
        passing = [result for result in check_report.passing if result.system == name]
        systems.append(
            System(
                name,
                Counter(map(verdicts.standing, results)),
                failing=[result for result in check_report.failing if result.system == name],
                findings=[result for result in passing if result.state == "known failure"],
                held=[result for verdict in ("tested", "proved") for result in passing if result.verdict == verdict],
                plot_set=select_plots(results, builder),
            )
        )
    anchors = {result.id: f"contract-{k}" for k, result in enumerate(check_report.results)}
    plot_sets = {system.name: system.plot_set for system in systems}
    return _page("check.html", check_report=check_report, systems=systems, anchors=anchors, plot_sets=plot_sets)


def answer_page(answer: Answer, title: str) -> str:
    builder, figure = PlotBuilder(), answer.figure
    plots = [figure_plot(figure, figure.topic, [], builder)] if figure and figure.topic and figure.cells else []
    return _page(
        "answer.html",
        answer=answer,
        title=title,
        plots=plots + [histogram_plot(histogram, builder) for histogram in answer.histograms],
        courses=[course_plots(course, builder) for course in answer.courses],
        histograms=histograms,
        moves=optimal_moves,
    )


def histogram_fragment(histogram: Histogram) -> str:
    """For a notebook's cell. All its styles are inline, and its text takes the notebook's colour."""
    return _page("histogram.html", plot=histogram_plot(histogram, PlotBuilder()))


def score_page(score: Score) -> str:
    return _page("mutants.html", score=score)


def sweep_page(sweep: Sweep) -> str:
    builder = PlotBuilder()
    ranked = sorted(sweep.series, key=lambda series: all(point.state == "proved" for point in series.points))
    return _page(
        "sweep.html", sweep=sweep, words=sweep_text, plotted_series=[(s, *sweep_plots(s, builder)) for s in ranked]
    )
