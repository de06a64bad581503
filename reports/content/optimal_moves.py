"""Optimal play in a designer's words: where each decision comes up, and the value of each move there."""

from fractions import Fraction
from itertools import groupby

from ...results.figure_text import rounded, short_figure_text
from ...results.types import Estimate, Move, Plain, Seen, Situation, counted
from .trace_table import flattened
from .values import draw_text, value_text

_MAX_ROWS, _MAX_OPTIONS = 10, 8
_MAX_RECALLED = 4


def _sight_text(sees: Plain) -> str:
    if not isinstance(sees, dict):
        return "nothing" if sees is None else value_text(sees)
    return ", ".join(f"{name} {value_text(value)}" for name, value in flattened(sees, "").items())


def _recall_lines(seen: list[Seen]) -> list[str]:
    """The player's earlier decisions, oldest first. What they saw is left out where it is what they see now."""
    *earlier, now = seen
    lines = [
        f"earlier: {each.decision} {value_text(each.chose)}"
        + ("" if each.sees == now.sees else f", on seeing {_sight_text(each.sees)}")
        for each in earlier[-_MAX_RECALLED:]
    ]
    omitted = len(earlier) - len(lines)
    return [f"earlier: {counted(omitted, 'decision')} not shown", *lines] if omitted else lines


def situation_headings(situations: list[Situation]) -> list[list[str]]:
    """The lines above each situation's moves."""
    headings = []
    for situation in situations:
        who = f", player {situation.by}" if any(each.by for each in situations) else ""
        after = f", after {', '.join(map(draw_text, situation.draws))}" if situation.draws else ""
        share = short_figure_text(Estimate(situation.likelihood, situation.likelihood), True)
        often = "every game" if situation.likelihood == 1 else f"at least {share} of games"
        if situation.seen:
            sight = _sight_text(situation.seen[-1].sees)
            headings.append([f"player {situation.by} sees {sight} ({often})", *_recall_lines(situation.seen)])
            continue
        fields = flattened(situation.state, "") if situation.step else {}
        state = ", ".join(f"{name} {value_text(value)}" for name, value in fields.items())
        headings.append([f"step {situation.step}{who}{after} ({often})", *[state] * bool(state)])
    return headings


def _middle(estimate: Estimate) -> Fraction:
    return Fraction(estimate.low + estimate.high) / 2


def _value_and_cost(move: Move) -> tuple[str, str]:
    value, points = _middle(move.value), 100 * _middle(move.cost)
    cost = f"{float(points):.2f}" if points >= Fraction(1, 100) else f"{rounded(points, 1):g}"
    return short_figure_text(Estimate(value, value), True), f"{cost} points" if move.cost.low else "as good"


def move_rows(situation: Situation) -> list[list[str]]:
    """The move that is made, and then the others from the best down. Moves of equal value share a row."""
    made, *others = situation.moves
    rows = [[value_text(made.option), _value_and_cost(made)[0], "← best"]]
    for texts, moves in groupby(others, _value_and_cost):
        options = [value_text(move.option) for move in moves]
        more = f" and {len(options) - _MAX_OPTIONS:,} more" * (len(options) > _MAX_OPTIONS)
        rows.append([", ".join(options[:_MAX_OPTIONS]) + more, *texts])
    if len(rows) > _MAX_ROWS:
        rows[_MAX_ROWS - 2 : -1] = [["…", "", ""]]
    return rows


def mixed_move_rows(situation: Situation) -> list[list[str]]:
    """For a game with secrets: the moves that best play makes, commonest first, and then those that it never does."""
    rows = []
    for move in situation.moves:
        value, cost = _value_and_cost(move)
        often = short_figure_text(Estimate(move.share, move.share), True) if move.share else "never"
        rows.append(
            [value_text(move.option), "always" if move.share == 1 else often, value, "" if move.share else cost]
        )
    kept = max(_MAX_ROWS, sum(bool(move.share) for move in situation.moves))
    return rows[:kept] + [[f"{len(rows) - kept:,} more", "never", "", ""]] * bool(rows[kept:])
