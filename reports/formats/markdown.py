"""A check as GitHub's Markdown, short enough for a comment on a pull request."""

import html
import re
from collections.abc import Iterable, Iterator

from ...results.types import OK, UNDECIDED, Example, Result, counted
from ..content.baseline_diff import Comparison
from ..content.check_report import CheckReport
from ..content.mutation import Score
from ..content.reasons import message_text
from ..content.sections import Entry, Section
from ..content.trace_table import StepTable, difference_table, step_table
from ..content.values import clipped, named_values, printable, row_lines, value_text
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
)

MAX_CHARACTERS = 60_000  # GitHub refuses a comment of more than 65,536
_MAX_TEXT_LENGTH, _MAX_ROWS = 600, 100
# GitHub makes these into mentions, links, emoji or formulas even when they are escaped, but not in code.
_AUTOLINKED = re.compile(r"\S*?(?:@\w|#\d|GH-\d|://|www\.|:[\w+-]+:|\$)\S*", re.IGNORECASE)
_SYNTAX = re.compile(r"[\\`*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])")


def code(text: str) -> str:
    text = clipped(printable(text), _MAX_TEXT_LENGTH)
    if re.search(r"[`|<]", text) or text != text.strip() or not text:
        return f"<code>{''.join(c if c.isalnum() else f'&#{ord(c)};' for c in text)}</code>"
    return f"`{text}`"


def prose(text: str) -> str:
    """Text that renders as itself, in a paragraph or in a table."""
    words = clipped(printable(text), _MAX_TEXT_LENGTH).strip().split(" ")
    escaped = (
        code(w) if _AUTOLINKED.fullmatch(w) else _SYNTAX.sub(r"\\\g<0>", html.escape(w, quote=False)) for w in words
    )
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=](?!\d)))", r"\1\\", " ".join(escaped))


def _table(headings: list[str], rows: list[list[str]], right: Iterable[bool] = ()) -> str:
    """The cells are Markdown already."""
    aligned = [*right, *[False] * len(headings)][: len(headings)]
    lines = [headings, ["--:" if to_right else "---" for to_right in aligned], *rows[:_MAX_ROWS]]
    more = f"\n\nAnd {len(rows) - _MAX_ROWS:,} more." * (len(rows) > _MAX_ROWS)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) + more


def _details_element(summary: str, content: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{content}\n\n</details>"


def markdown(check_report: CheckReport) -> str:
    return _fit_to_comment(_blocks(check_report))


def score_markdown(score: Score) -> str:
    return _fit_to_comment([f"## {_sign(score.status)} Rule check: {score.headline}", *_section(score.section)])


def _sign(status: int) -> str:
    return {OK: "✅", UNDECIDED: "⚠️"}.get(status, "❌")


def _fit_to_comment(blocks: Iterable[str]) -> str:
    kept, room, left_out = [], MAX_CHARACTERS, 0
    for block in blocks:
        if len(block) < room:
            kept.append(block)
            room -= len(block) + 2
        else:
            left_out += 1
    if left_out:
        kept.append(f"_{counted(left_out, 'part')} did not fit in a comment. The HTML report has everything._")
    return "\n\n".join(kept) + "\n"


def _blocks(check_report: CheckReport) -> Iterator[str]:
    settings = f", with {code(settings_text(check_report.settings))}" if check_report.settings else ""
    yield f"## {_sign(check_report.status)} Rule check: {check_report.headline[0].lower()}{check_report.headline[1:]}"
    yield ", ".join(check_report.tally.values()) + cached_text(check_report.results) + settings
    if check_report.comparison:
        yield from _changes(check_report.comparison)
    yield from (_failure(result, check_report) for result in check_report.failing)
    for section in check_report.sections:
        yield from _section(section)
    if known := [result for result in check_report.passing if result.state == "known failure"]:
        rows = [[code(r.id), prose(r.promise), prose(r.known_failure or "")] for r in known]
        yield _details_element(
            counted(len(known), "known failure"), _table(["Contract", "Promise", "Why it fails"], rows)
        )
    held = [result for result in check_report.passing if result.state != "known failure"]
    rows = [[_verdict(r), code(r.id), prose(r.promise), _evidence(r)] for r in held]
    for system, examples in check_report.folded.items():
        rows.append([_verdict(examples.results[0]), code(system), examples.summary, ""])
        held += examples.results
    if held:
        table = _table(["Verdict", "Contract", "Promise", "Evidence"], rows)
        yield _details_element(f"{counted(len(held), 'contract')} that passed", table)


def _verdict(result: Result) -> str:
    return f"{prose(mark_of(result)[0])} {result.verdict}"


def _evidence(result: Result) -> str:
    figures = list(map(figure_line, result.figures[:4]))
    return "<br>".join(map(prose, filter(None, [evidence_line(result), *remarks_on(result), *figures])))


def _changes(comparison: Comparison) -> Iterator[str]:
    yield f"### Since {code(comparison.name)}"
    rows = [
        [
            f"{prose(row.mark)} **{row.kind}**",
            f"{code(row.id)} {row.others}".strip() + (row.promise and f"<br>{prose(row.promise)}"),
            prose(row.detail),
        ]
        for row in comparison.rows
    ]
    yield _table(["Change", "Contract", "What"], rows) if rows else "No verdict or figure has changed."
    yield from (f"> {prose(note)}" for note in comparison.notes)


def _failure(result: Result, check_report: CheckReport) -> str:
    parts = [f"### {prose(mark_of(result)[0])} {standing(result)}: {code(result.id)}"]
    parts += [f"> {prose(result.promise)}"] * bool(result.promise)
    parts += map(prose, remarks_on(result))
    if facts := [
        *map(figure_line, result.figures[:10]),
        *(f"Note: {message_text(note)}" for note in result.notes[:10]),
    ]:
        parts.append("\n".join(f"- {prose(fact)}" for fact in facts))
    if example := example_of(result):
        parts += _example(example, explained=result.verdict == "error")
        parts += [f"<sub>{prose(origin_of(example, result))}</sub>"] * (result.verdict != "error")
        parts.append(f"```sh\n{check_report.command_for(result)}\n```")  # It is one line, so it cannot close the block.
    return "\n\n".join(parts)


def _example(example: Example, explained: bool) -> Iterator[str]:
    if example.game and not example.game.endswith("()"):
        yield f"In {code(example.game)}:"
    if given := example.inputs | example.constants:
        yield f"With {prose(named_values(given))}:"
    if example.steps:
        yield _grid(step_table(example))
    if not explained:
        compared = () if example.states_values else example.compared
        facts = [*(f"{side} is {value_text(value)}" for side, value in compared), *row_lines(example)]
        yield "<br>".join([f"<b>{prose(example.reason)}</b>", *map(prose, facts)])
    if example.differences:
        yield _grid(difference_table(example))


def _grid(table: StepTable) -> str:
    return _table(list(map(prose, table.headings)), [list(map(prose, row)) for row in table.rows], table.numeric)


def _section(section: Section) -> Iterator[str]:
    yield f"### {section.title}"
    yield prose(section.summary[0].upper() + section.summary[1:])
    yield from map(_entry, section.major)
    yield from (f"> {prose(note)}" for note in section.notes)
    if section.minor:
        rows = [
            [f"{prose(e.mark)} {e.label}", code(e.name), "<br>".join([_remark(e), *map(code, e.diff)])]
            for e in section.minor
        ]
        yield _details_element(f"{len(rows):,} more", _table(["What", "Where", "Details"], rows))


def _remark(entry: Entry) -> str:
    return f"{entry.code and code(entry.code)} {prose(entry.remark)}".strip()


def _entry(entry: Entry) -> str:
    parts = [f"{prose(entry.mark)} **{entry.label}** {code(entry.name)} {_remark(entry)}".strip()]
    parts += map(prose, entry.lines)
    if entry.diff:
        lines = "\n".join(clipped(printable(line), _MAX_TEXT_LENGTH) for line in entry.diff)
        parts.append(f"```diff\n{lines}\n```")  # Each line starts with a sign, so none can close the block.
    if entry.example:
        parts += _example(entry.example, explained=not entry.example.reason)
    if grid := entry.grid:
        parts.append(
            _table(list(map(prose, grid.headings)), [list(map(prose, row)) for row in grid.rows], grid.numeric)
        )
    return "\n\n".join(parts)
