"""What goes where on the page of a check."""

from collections import Counter
from dataclasses import dataclass

from ...results.types import OK, Result
from ..content.check_report import CheckReport
from ..content.verdicts import MARKS, standing
from .plot_selection import PlotSet, select_plots
from .svg import PlotBuilder


@dataclass(frozen=True)
class System:
    name: str
    counts: Counter[str]
    failing: list[Result]
    findings: list[Result]
    held: list[Result]
    plot_set: PlotSet


@dataclass(frozen=True)
class Line:
    """Something that fails, on the first screen."""

    contract: Result
    kind: str
    mark: str
    colour: str
    text: str


def systems_of(check_report: CheckReport) -> list[System]:
    """Those with a failure come first."""
    by_system: dict[str, list[Result]] = {result.system: [] for result in check_report.failing}
    for result in check_report.results:
        by_system.setdefault(result.system, []).append(result)
    systems, builder = [], PlotBuilder()
    for name, results in by_system.items():
        passing = [result for result in check_report.passing if result.system == name]
        systems.append(
            System(
                name,
                Counter(map(standing, results)),
                failing=[result for result in check_report.failing if result.system == name],
                findings=[result for result in passing if result.state == "known failure"],
                held=[result for verdict in ("tested", "proved") for result in passing if result.verdict == verdict],
                plot_set=select_plots(results, builder),
            )
        )
    return systems


def first_lines(check_report: CheckReport) -> list[Line]:
    """What fails the check, then the known failures that do not."""
    lines = []
    for problem in check_report.problems:
        promise = problem.contract.promise if problem.kind == "refuted" else ""
        mark, colour = MARKS.get(problem.kind) or MARKS["unknown" if problem.is_undecided else "refuted"]
        lines.append(Line(problem.contract, problem.kind, mark, colour, promise or problem.line))
    named = {line.contract.id for line in lines}
    for result in check_report.ranked:
        if result.known_failure is not None and check_report.status_of(result) == OK and result.id not in named:
            kind = standing(result)
            lines.append(Line(result, kind, *MARKS[kind], result.known_failure or result.promise))
    return lines
