"""A balance sheet in a designer's words."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ...results.figure_text import short_figure_text
from ...results.types import Answer, BalanceSheet, Estimate, Finding, OptionUse, SimpleRule
from .json_values import document, estimate_json, example_json, histogram_json
from .reasons import message_text, optional_text

IMPORTS = "from ruleproof import best_play, contract, policy, random_play, strong_play"


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]


def basis_of(value: Estimate | None) -> str:
    """Certain bounds count as exact: they are narrower than the digits shown, or else they are shown."""
    return "unknown" if value is None else "estimated" if value.confidence else "exact"


def _odds_text(value: Estimate | None) -> str:
    return "?" if value is None else short_figure_text(value, True)


def points_text(loss: Estimate | None) -> str:
    if loss is None or loss.exact == 0:
        return "?" if loss is None else "nothing"
    size = float(100 * (loss.high if loss.sampled is None else loss.sampled))
    return "under 0.01 points" if size < 0.01 else f"{'about ' * bool(loss.confidence)}{size:.2f} points"


def is_never_needed(use: OptionUse) -> bool | None:
    """None if the bounds cannot tell."""
    return None if use.loss is None or (use.loss.low == 0 != use.loss.exact) else use.loss.exact == 0


def _basis_text(value: Estimate | None, unit: str) -> str:
    if value is None or not value.confidence or value.sampled is None:
        return basis_of(value)
    return f"estimated: {math.floor(100 * value.low)} to {math.ceil(100 * value.high)}{unit}"


def leader_of(sheet: BalanceSheet) -> str:
    """The play that rules and options are weighed against."""
    return "strong play" if sheet.player == "strong play" else "best play"


def _finding_rows(findings: list[Finding]) -> list[list[str]]:
    return [
        [
            each.name,
            _odds_text(each.value),
            _basis_text(each.value, "%") if each.value else message_text(each.why or "unknown"),
        ]
        for each in findings
    ]


def skill_table(sheet: BalanceSheet) -> Table:
    return Table(
        "How much skill matters", ["play", f"odds of {sheet.goal}", ""], _finding_rows(sheet.skill), [False, True]
    )


def seat_table(sheet: BalanceSheet) -> Table:
    rows = _finding_rows(sheet.seats)
    return Table("Each seat, under strong play", ["seat", f"odds of {sheet.goal}", ""], rows, [False, True])


def option_table(sheet: BalanceSheet) -> Table:
    rows = [
        [
            f"{use.decision} {use.option}",
            _odds_text(use.taken),
            points_text(use.loss),
            _basis_text(use.loss, " points") + ", never needed" * bool(is_never_needed(use)),
        ]
        for use in sheet.options
    ]
    headings = ["option", f"games in which {leader_of(sheet)} takes it", "lost without it", ""]
    return Table("What each option is worth", headings, rows, [False, True, True])


def rule_question(sheet: BalanceSheet) -> str:
    return f"Is a simple rule as good as {leader_of(sheet)}?"


def rule_heading(rule: SimpleRule, sheet: BalanceSheet) -> str:
    size = ("A fixed move", "A rule with one test", "A rule with two tests", "A rule with three tests")[rule.tests]
    gap = "no less than" if rule.loss.sampled == 0 else f"{points_text(rule.loss)} below"
    gap = f"{'as good as' if rule.loss.exact == 0 else gap} {leader_of(sheet)}"
    return f"{size} gets {_odds_text(rule.finding.value)} ({_basis_text(rule.finding.value, '%')}): {gap}."


def rule_verdict(sheet: BalanceSheet) -> str:
    if not sheet.rules:
        return f"No simple rule was found that could be weighed against {leader_of(sheet)}."
    loss = sheet.rules[-1].loss
    if loss.low == 0 and loss.confidence:
        return "Perhaps: the sampled games do not show that it is worse. A larger --sample may tell."
    if loss.low == 0:
        return f"Yes{'' if loss.exact == 0 else ', to within rounding'}. Whoever knows it has no more to learn."
    return "Not the best one that was found, though the search does not try every rule."


def shown_rules(sheet: BalanceSheet) -> list[SimpleRule]:
    """A fixed move is shown only if no rule does better."""
    return [rule for rule in sheet.rules if rule.tests] or sheet.rules


def contracts_source(sheet: BalanceSheet) -> str:
    """A contract for each line. One that the game breaks today, as a dead option does, is the promise to mend."""
    offered = [
        (f"{each.name.partition(' (')[0]} stays", each.contract, False)
        for each in sheet.skill
        if each.name != "best simple rule"
    ]
    offered += [("no simple rule is enough", rule.finding.contract, rule.loss.low == 0) for rule in sheet.rules[-1:]]
    offered += [
        (f"{use.decision} {use.option} matters", use.without.contract, bool(use.loss and use.loss.low == 0))
        for use in sheet.options
    ]
    offered += [(f"{each.name} stays", each.contract, False) for each in sheet.seats]
    offered += [("games stay short", sheet.lengths_contract, False)]
    blocks, names = [IMPORTS, *(rule.source for rule in sheet.rules[-1:])], set[str]()
    for title, claim, is_broken in (each for each in offered if each[1]):
        name = "keep_" * title[0].isdigit() + re.sub(r"\W+", "_", title, flags=re.ASCII).strip("_").lower()
        while name in names:
            name += "_"
        names.add(name)
        remark = "was not shown to hold" if sheet.player == "strong play" else "does not hold"
        blocks.append(f"# Today this {remark}.\n" * is_broken + f"@contract\ndef {name}():\n    return {claim}")
    return "\n\n\n".join(blocks) + "\n"


def _figure_json(value: Estimate | None) -> dict[str, Any] | None:
    return estimate_json(value) if value else None


def _finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "name": finding.name,
        "figure": _figure_json(finding.value),
        "basis": basis_of(finding.value),
        "message": optional_text(finding.why),
        "contract": finding.contract or None,
    }


def balance_json(answer: Answer) -> str:
    notes = list(map(message_text, answer.notes))
    if (sheet := answer.sheet) is None:
        return document(
            message=optional_text(answer.message), counterexample=example_json(answer.counterexample), notes=notes
        )
    rules = [
        _finding_json(rule.finding) | {"policy": rule.source, "tests": rule.tests, "loss": _figure_json(rule.loss)}
        for rule in sheet.rules
    ]
    options = [
        _finding_json(use.without)
        | {"decision": use.decision, "option": use.option, "taken": _figure_json(use.taken)}
        | {"loss": _figure_json(use.loss), "never_needed": is_never_needed(use)}
        for use in sheet.options
    ]
    return document(
        game=sheet.game,
        goal=sheet.goal,
        by=sheet.by,
        player=sheet.player,
        skill=list(map(_finding_json, sheet.skill)),
        rules=rules,
        options=options,
        seats=list(map(_finding_json, sheet.seats)),
        lengths=sheet.lengths and histogram_json(sheet.lengths),
        contracts=contracts_source(sheet),
        notes=notes,
    )
