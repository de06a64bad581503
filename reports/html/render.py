"""Filling in the pages' templates. Whatever is not marked as markup is escaped, and loses its control characters."""

import re
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...results.figure_text import short_figure_text
from ...results.types import Answer, Histogram, counted
from ..content import balance, histograms, optimal_moves, sweep_text, values, verdicts
from ..content.check_report import CheckReport
from ..content.evidence import evidence_text
from ..content.mutation import Score
from ..content.reasons import message_text
from ..content.sweep_report import Series, Sweep
from ..content.trace_table import difference_table
from .balance_plots import balance_plots
from .check_layout import first_lines, systems_of
from .course_plots import course_plots
from .histogram_plots import histogram_plot
from .region_plots import figure_plot
from .run_layout import lay_out_run
from .svg import PlotBuilder
from .sweep_plots import sweep_plots


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else values.printable(str(value))


def _breakable(name: str) -> Markup:
    """A name that can wrap between its words."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/.])(?=[^\W\d_])", values.printable(name)))


def _anchor(name: str) -> str:
    """An element's id, which is also its URL's fragment. It has no colon, and every other id of a page has one."""
    return quote(name, errors="surrogatepass")


def _page(template: str, **content: Any) -> str:
    script = (files(__package__) / "templates" / "page.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"breakable": _breakable, "anchor": _anchor}
    environment.globals |= {
        "verdicts": verdicts,
        "wording": values,
        "short_figure_text": short_figure_text,
        "counted": counted,
        "evidence_text": evidence_text,
        "message_text": message_text,
        "lay_out_run": lay_out_run,
        "differences_of": difference_table,
        "script": Markup(script),
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
        "version": version("ruleproof"),
    }
    return environment.get_template(template).render(content)


def check_page(check_report: CheckReport) -> str:
    systems = systems_of(check_report)
    return _page(
        "check.html",
        check_report=check_report,
        lines=first_lines(check_report),
        systems=systems,
        plot_sets={system.name: system.plot_set for system in systems},
        ids={result.id for result in check_report.results},
    )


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


def balance_page(answer: Answer, title: str) -> str:
    if (sheet := answer.sheet) is None:
        return answer_page(answer, title)
    builder = PlotBuilder()
    plots = balance_plots(sheet, builder) + ([histogram_plot(sheet.lengths, builder)] if sheet.lengths else [])
    content = {"sheet": sheet, "title": title, "plots": plots, "notes": answer.notes}
    return _page("balance.html", words=balance, newline=Markup("\n"), **content)


def histogram_fragment(histogram: Histogram) -> str:
    """For a notebook's cell. All its styles are inline, and its text takes the notebook's colour."""
    return _page("histogram.html", plot=histogram_plot(histogram, PlotBuilder()))


def score_page(score: Score) -> str:
    return _page("mutants.html", score=score)


def sweep_page(sweep: Sweep) -> str:
    builder = PlotBuilder()
    ranked = sorted(
        map(Series.in_order, sweep.series), key=lambda series: all(point.state == "proved" for point in series.points)
    )
    return _page(
        "sweep.html", sweep=sweep, words=sweep_text, plotted_series=[(s, *sweep_plots(s, builder)) for s in ranked]
    )
