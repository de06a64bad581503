"""A balance sheet in the terminal."""

from ...results.types import Answer
from ..content import balance
from ..content.reasons import message_text
from .console import Terminal


def _show_table(table: balance.Table, terminal: Terminal) -> None:
    if table.rows:
        terminal.line(table.title, "bold")
        terminal.table(table.headings, table.rows, table.numeric)
        terminal.line()


def show_balance(answer: Answer, terminal: Terminal, verbose: bool) -> None:
    if (sheet := answer.sheet) is None:
        terminal.answer(answer, "", verbose)
        return
    _show_table(balance.skill_table(sheet), terminal)
    terminal.line(balance.rule_question(sheet), "bold")
    terminal.line(balance.rule_verdict(sheet), indent=2)
    for rule in balance.shown_rules(sheet):
        terminal.line()
        terminal.line(balance.rule_heading(rule, sheet), indent=2)
        terminal.line()
        for line in rule.source.splitlines():
            terminal.line(line, indent=4 * bool(line))
    terminal.line()
    _show_table(balance.option_table(sheet), terminal)
    _show_table(balance.seat_table(sheet), terminal)
    if sheet.lengths:
        terminal.histogram(sheet.lengths)
        terminal.line(f"Estimated from {sheet.lengths.games:,} games." if sheet.lengths.games else "Exact.", indent=2)
        terminal.line()
    for note in answer.notes:
        terminal.line(f"note: {message_text(note)}", "dim")
    for line in balance.contracts_source(sheet).splitlines() if verbose else ():
        terminal.line(line)
    if not verbose:
        terminal.line("-v shows the contract that would keep each line.", "dim")
