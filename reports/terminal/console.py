"""Results in the terminal. Everything is printed as `Text`, so nothing that a user wrote is read as markup."""

import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TextIO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ...results.figure_text import short_figure_text
from ...results.listing import Catalogue
from ...results.types import OK, Answer, Example, Histogram, Result, Situation
from ..content.evidence import evidence_text
from ..content.histograms import MAX_ROWS, draw_rows, odds_text, rows_of, summary_lines
from ..content.optimal_moves import mixed_move_rows, move_rows, situation_headings
from ..content.reasons import message_text
from ..content.sections import Entry, Section
from ..content.trace_table import difference_table, step_table
from ..content.values import (
    cell_text,
    clipped,
    figure_text,
    loss_text,
    named_values,
    printable,
    row_lines,
    value_text,
)
from ..content.verdicts import (
    cached_text,
    evidence_line,
    example_of,
    figure_line,
    mark_of,
    origin_of,
    remarks_on,
    settings_text,
    standing,
    tally,
)

_PIPED_WIDTH = 160
_MAX_FIGURES, _MAX_HISTOGRAMS = 6, 3
_MAX_LABEL, _BAR_WIDTH = 60, 30


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` may leave early. The reports must still be written, and the exit status set."""
        with suppress(SystemExit):
            super().on_broken_pipe()


class Terminal:
    def __init__(self, stream: TextIO | None = None, plain: bool = False) -> None:
        """With `plain` there is no colour, even if the environment asks for it."""
        stream = stream or sys.stdout
        width, colours = None if stream.isatty() else _PIPED_WIDTH, None if plain else "auto"
        options: dict[str, Any] = {"highlight": False, "width": width, "color_system": colours, "force_jupyter": False}
        self.console = _Console(file=stream, **options)
        self._is_after_gap = False

    def _print(self, line: Text) -> None:
        """Two empty lines in a row are printed as one."""
        if line or not self._is_after_gap:
            self.console.print(line, soft_wrap=True)
        self._is_after_gap = not line

    def line(self, text: str = "", style: str = "", indent: int = 0) -> None:
        self._print(Text(" " * indent) + _text(text, style))

    def heading(self, label: str, colour: str, name: str, remark: str) -> None:
        line = _text(f"{label} ", f"bold {colour}") + _text(name) + _text(remark and f"   {remark}")
        self._print(line)

    def table(
        self, headings: list[str], rows: Iterable[list[str]], right: Iterable[bool] = (), indent: int = 2
    ) -> None:
        table = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
        aligned = [*right, *[False] * len(headings)]
        for heading, to_right in zip(headings, aligned, strict=False):
            table.add_column(_text(heading), justify="right" if to_right else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(_text, row))
        for segments in self.console.render_lines(Padding(table, (0, 0, 0, indent), expand=False), pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self._print(line)

    def result(self, result: Result, require_proof: bool, verbose: bool) -> None:
        passed = result.status(require_proof) == OK
        mark, colour = mark_of(result)
        head = _text(f"{mark} {result.verdict:<8} ", f"bold {colour}") + _text(result.id, "" if passed else "bold")
        if result.settings:
            head += _text(f"   ({settings_text(result.settings)})")
        in_full = verbose or not passed
        if result.state == "known failure":
            head += _text(f"   known failure: {result.known_failure}", "dim")
        elif result.verdict in ("proved", "tested"):
            head += _text(f"   {evidence_line(result, verbose)}", "dim")
        self._print(head)
        if in_full and result.promise:
            self.line(result.promise, indent=2)
        for remark in remarks_on(result):
            self.line(remark, "" if in_full else "dim", 2 if in_full else 11)
        for figure in result.figures if in_full or len(result.figures) <= _MAX_FIGURES else ():
            self.line(figure_line(figure), "" if in_full else "dim", 2 if in_full else 11)
        for note in result.notes:
            for text in f"note: {message_text(note)}".split("\n"):
                self.line(text, "dim", 2 if in_full else 11)
        if in_full:
            for histogram in result.histograms[-_MAX_HISTOGRAMS:]:
                self.line()
                self.histogram(histogram, indent=2)
            if example := example_of(result):
                self.example(example, result, explained=result.verdict == "error")
            self.line()

    def example(self, example: Example, result: Result | None = None, explained: bool = False) -> None:
        """`explained` if the reason has been given already."""
        self.line()
        if given := example.inputs | example.constants:
            self.line(f"with {named_values(given)}", indent=2)
        if example.steps:
            table = step_table(example)
            self.table(table.headings, table.rows, table.numeric)
        if explained:
            return
        self.line(f"{'← ' * bool(example.steps)}{example.reason}", "bold", 2)
        for side, value in () if example.states_values else example.compared:
            self.line(f"{side} is {value_text(value)}", indent=4)
        for text in row_lines(example):
            self.line(text, indent=4)
        if example.differences:
            table = difference_table(example)
            self.table(table.headings, table.rows, table.numeric, indent=4)
        if origin := origin_of(example, result):
            self.line()
            self.line(origin, "dim", 2)

    def section(self, section: Section, verbose: bool) -> None:
        self.line()
        self.line(f"{section.title}: {section.summary}", "bold" if section.major else "dim")
        shown = section.entries if verbose else section.major
        for entry in shown:
            self.entry(entry, max(len(each.label) for each in shown))
        for note in section.notes:
            self.line(note, "dim")
        if section.major and section.minor and not verbose:
            self.line(f"-v shows {len(section.minor):,} more.", "dim")

    def entry(self, entry: Entry, width: int = 0) -> None:
        remark = f"`{entry.code}` {entry.remark}" if entry.code else entry.remark
        self.heading(f"{entry.mark} {entry.label:<{width}} ", entry.colour, entry.name, remark)
        for line in entry.lines:
            self.line(line, indent=2)
        for line in entry.diff:
            self.line(line, "red" if line.startswith("-") else "green", 2)
        if entry.example:
            self.example(entry.example, explained=not entry.example.reason)
        if entry.grid:
            self.line()
            self.table(entry.grid.headings, entry.grid.rows, entry.grid.numeric)
        if entry.example or entry.grid:
            self.line()

    def summary(self, results: list[Result], seconds: float) -> None:
        self.line()
        counts = ", ".join(tally(map(standing, results)).values())
        self.line(f"{counts} in {seconds:.1f} s{cached_text(results)}", "bold")

    def listing(self, catalogues: list[tuple[str, Catalogue]]) -> None:
        for name, catalogue in catalogues:
            self.line(name, "bold")
            for problem in filter(None, (catalogue.failure, *catalogue.broken.values())):
                self.line(f"error: {problem}", "red", 2)
            known = {entry.id: " (known failure)" * bool(entry.known_failure) for entry in catalogue.contracts}
            self._section(["contract", "promise"], [[c.id, c.promise + known[c.id]] for c in catalogue.contracts])
            for model in catalogue.models:
                rows = [
                    [s.name, s.default or "", ("reading: " * s.is_reading) + ", ".join(s.choices)]
                    for s in model.settings
                ]
                self._section([f"setting of {model.name}", "default", "values"], rows)
            rows = [
                [p.name, p.decision, "; ".join(f"{n}: {d}" for n, d in p.constants.items())] for p in catalogue.policies
            ]
            self._section(["policy", "decision", "constants"], rows)

    def _section(self, headings: list[str], rows: list[list[str]]) -> None:
        if rows:
            self.table(headings, rows)
            self.line()

    def answer(self, answer: Answer, goal: str, verbose: bool) -> None:
        if answer.message:
            for text in message_text(answer.message).split("\n"):
                self.line(text, "red")
            if answer.counterexample:
                self.example(answer.counterexample, explained=True)
        elif answer.histograms:
            self._distributions(answer, verbose)
        elif answer.figure:
            self.line(figure_line(answer.figure), "bold")
            best, is_probability = answer.figure.best, answer.figure.is_probability
            rows = [
                [cell_text(c), figure_text(c.value, is_probability), "← best" * (c in best)]
                for c in answer.cells
                if c.value is not None
            ]
            if rows:
                self.line()
                self.table(["constant", "probability" if is_probability else "mean", ""], rows)
            if answer.with_full_sight:
                self.line(f"with everything in view: {short_figure_text(answer.with_full_sight, True)}")
            self._optimal_moves(answer.situations, goal)
            if answer.figure.value.confidence:
                self.line("; ".join(map(evidence_text, answer.evidence)), "dim")
        else:
            self._safety(answer, goal, verbose)
        for note in answer.notes:
            self.line(f"note: {message_text(note)}", "dim")
        if answer.is_cached:
            self.line("(from the cache)", "dim")

    def histogram(self, histogram: Histogram, verbose: bool = False, indent: int = 0) -> None:
        self.line(histogram.name, "bold", indent)
        rows = rows_of(histogram, len(histogram.bars) if verbose else MAX_ROWS)
        most = max((row.share for row in rows), default=0) or 1
        cells = (
            [clipped(row.label, _MAX_LABEL), odds_text(row.odds, verbose), "█" * round(_BAR_WIDTH * row.share / most)]
            for row in rows
        )
        self.table(["", "", ""], cells, (histogram.mean is not None, False), indent + 2)
        for text in summary_lines(histogram):
            self.line(text, indent=indent + 2)
        self.line()

    def _distributions(self, answer: Answer, verbose: bool) -> None:
        for histogram in answer.histograms:
            self.histogram(histogram, verbose)
        if answer.raises and (example := answer.counterexample):
            self.line(f"It raises an error with odds of {odds_text(answer.raises, verbose)}. For example:", "bold red")
            self.example(example)
            self.line()
        if answer.draws:
            self.table(["draw", "", "from"], draw_rows(answer.draws))
            self.line()
        self.line("; ".join(map(evidence_text, answer.evidence)), "dim")

    def _optimal_moves(self, situations: list[Situation], goal: str) -> None:
        if situations:
            self.line()
            self.line("Best play, in the likeliest situations where the choice matters:")
        for situation, heading in zip(situations, situation_headings(situations), strict=True):
            self.line()
            for k, text in enumerate(heading):
                self.line(text, "dim" if k else "bold", 2)
            if situation.seen:
                # Under an opponent's move, a bare "probability" would read as that player's own chance.
                columns = [situation.decision, "how often", f"probability of {goal}", "cost"]
                self.table(columns, mixed_move_rows(situation), (False, True, True, True), 4)
            else:
                self.table([situation.decision, "probability", "cost"], move_rows(situation), (False, True, True), 4)
        if situations:
            self.line()

    def _safety(self, answer: Answer, goal: str, verbose: bool) -> None:
        constants, opposing = answer.cells[0].ranges, answer.cells[0].opposing
        own = ", ".join(label for label in constants if label not in opposing)
        aim = f"sure to reach {goal}" + f" against every {', '.join(opposing)}" * bool(opposing)
        if answer.safe is not None:
            winner = named_values(answer.safe, in_full=True) or ("player 0" if opposing else "the policy")
            self.line(f"Safe: {winner} is {aim}.", "bold")
        elif own:
            cover = " These cells cover every value, and each has a losing run." * (not opposing)
            self.line(f"No {own} is {aim}.{cover}", "bold")
        else:
            self.line(f"{'Player 0' if opposing else 'The policy'} is not {aim}.", "bold")
        if constants:
            self.line()
            self.table(
                ["constant", "outcome"], ([cell_text(cell), loss_text(cell.losing_run)] for cell in answer.cells)
            )
        for cell in answer.cells:
            if cell.losing_run and (verbose or not constants):
                self.example(cell.losing_run)


def text_of_entry(entry: Entry) -> str:
    stream = io.StringIO()
    Terminal(stream, plain=True).entry(entry)
    return stream.getvalue().rstrip()


def text_of_example(example: Example) -> str:
    """The run alone."""
    stream = io.StringIO()
    Terminal(stream, plain=True).example(example, explained=True)
    return stream.getvalue().rstrip()


def text_of_answer(answer: Answer) -> str:
    stream = io.StringIO()
    Terminal(stream, plain=True).answer(answer, "", verbose=False)
    return stream.getvalue().rstrip()


def text_of(result: Result, require_proof: bool = False) -> str:
    """All of a result, as plain text."""
    stream = io.StringIO()
    Terminal(stream, plain=True).result(result, require_proof, verbose=True)
    return stream.getvalue().rstrip()
