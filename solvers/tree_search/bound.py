"""A bound on a lone player's best, from how a tree search plays.

The search is one strategy that uses only what the player sees, so the best does at least as well, whatever its quality.
"""

from dataclasses import replace

from ...compiler.ir import terms
from ...compiler.transition_system import Outcome, System, compile_score
from ...language.claims import Measure
from ...language.players import StrongPlay
from ...language.policies import Assignment
from ...results.reasons import Obstacle
from ..base.compiled_game import CompiledGame
from ..base.context import NoFigure
from .strategy import tree_search_for

_EFFORT = 1000


def played_by_search(measure: Measure, compiled_game: CompiledGame) -> Measure:
    """The same probability or mean, with a search in the seat that pushes it. Raises `NoFigure` if there is none."""
    bound_game, function, sign = measure.bound_game, measure.function, 1 if measure.push == "max" else -1
    assert function is not None
    goal = None
    if measure.kind == "probability" and (goal := compiled_game.compiled(function)) is None:
        raise NoFigure(Obstacle("strong play not compiled"))

    def scores_on(system: System) -> dict[int, Outcome]:
        if goal:
            return {measure.by: Outcome(terms.ite(goal.value, sign, 0), goal.abnormal)}
        score = compile_score(function, system.state)
        return {measure.by: Outcome(terms.mul(score.value, sign), score.abnormal)}

    player = StrongPlay(score=function, effort=_EFFORT)
    played = replace(
        bound_game,
        assignments=(Assignment(player, measure.by, {}), *bound_game.assignments),
        strategies={player: tree_search_for(player, compiled_game, scores_on, goal)},
    )
    return replace(measure, bound_game=played, push=None)
