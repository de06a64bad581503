"""A tuning in the terminal: the change, each contract under it, and how sure the search is."""

from ...results.tuning import Tuning
from ..content.tuning import conflict_lines, headline, next_step, notes, setting_table, summary
from ..content.verdicts import MARKS, figure_line, reason_of
from .console import Terminal

_MAX_FIGURES, _INDENT = 4, 11


def show_tuning(tuning: Tuning, command: str, terminal: Terminal) -> None:
    """`command` checks the point that is shown."""
    terminal.line(headline(tuning), "bold")
    terminal.line()
    terminal.table(*setting_table(tuning))
    terminal.line()
    for result in tuning.trial.results:
        mark, colour = MARKS[result.verdict]
        fails = result.id in tuning.trial.failing
        remark = "marked as a known failure" * (result.known_failure is not None and not fails)
        terminal.heading(f"{mark} {result.verdict:<8}", colour, result.id, remark)
        if reason := reason_of(result):
            terminal.line(reason, "" if fails else "dim", _INDENT)
        for figure in result.figures if not fails and len(result.figures) <= _MAX_FIGURES else ():
            terminal.line(figure_line(figure), "dim", _INDENT)
    terminal.line()
    for line in conflict_lines(tuning):
        terminal.line(line)
    terminal.line(summary(tuning), "bold")
    for note in notes(tuning):
        terminal.line(f"note: {note}", "dim")
    if tuning.changes or not tuning.is_found:
        terminal.line(next_step(tuning, command))
