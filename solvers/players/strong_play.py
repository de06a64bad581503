"""The strategy of `strong_play`: choosing the algorithm.

| The game | Algorithm |
|---|---|
| Can be listed, has no cycle, and no secret changes a best move | `backward_induction`, which is exact |
| Can be listed, has secrets, and has one seat or two of constant sum | `controller_play`, of the solved game |
| Compiles, and hides nothing that matters | `tree_search`, from each decision as it comes |
| Can be listed | `smooth_uct`, over what each seat has seen |
| Compiles | `tree_search`, from what the seat has seen |
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ...compiler.ir import terms
from ...compiler.transition_system import Outcome, System, compile_score
from ...interpreter.play import ChoicePoint, ConcretePlay, Strategy
from ...language.claims import BoundGame, Measure
from ...language.players import StrongPlay
from ...results.reasons import Obstacle
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext, NoFigure
from ..base.product import original_of, own_state
from ..imperfect_information.explore import may_hide
from ..imperfect_information.measure import solve_strategy
from ..sampling.searched_games import SearchedStrategy
from ..tree_search.opened_game import OpenedGame
from ..tree_search.strategy import tree_search_for
from .backward_induction import find_best_moves
from .controller_play import ControllerPlay
from .explicit_game import ExplicitGame, Node, TooLarge, plainly_exceeds
from .smooth_uct import SelfPlay

_MAX_SEATS = 16  # that are inferred from the bounds on a `by`, besides those that were seen to move


class _Table:
    def __init__(self, game: ExplicitGame, moves: Mapping[Node, Mapping[int, int]]) -> None:
        self.game, self.moves = game, moves

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        return self.moves[self.game.node_at(play.as_state_of(self.game.game, own_state(state)), play.drawn)]


class _NearlySolved(ControllerPlay, SearchedStrategy):
    pass


def _scores_on(game: OpenedGame, player: StrongPlay, compiled_game: CompiledGame, system: System) -> dict[int, Outcome]:
    draws = (draw for trace in compiled_game.samples for step in trace.draws for draw in step)
    seats = {draw.offer.by for draw in draws if draw.offer.kind == "choose" and not draw.assignment}
    for site in (*system.start.draws, *system.step.draws):
        low, high = terms.low(site.by), terms.high(site.by)
        if site.kind == "choose" and low >= 0 and high - low < _MAX_SEATS:
            seats.update(range(int(low), int(high) + 1))
    scores = {seat: compile_score(game.score_for(seat, player), system.state) for seat in sorted(seats)}
    return {seat: score for seat, score in scores.items() if score.abnormal.any is not True}


def _solve_with_secrets(game: ExplicitGame, compiled_game: CompiledGame) -> ControllerPlay | None:
    """Where one seat's gain is the other's loss, or there is no other, each seat's best play is that for one mean."""
    if game.seats[2:] or (game.seats[1:] and len(set(map(sum, game.scores.values()))) > 1):
        return None
    if all(node.observation is None for node in game.decisions) or not game.scores:
        return None
    if compiled_game.system() and not may_hide(compiled_game):
        return None
    measure = Measure(game.game, "mean", game.game.score_for(game.seats[0], game.player), "max", game.seats[0])
    try:
        solved = solve_strategy(compiled_game, measure)
    except NoFigure:
        return None
    return (ControllerPlay if solved.is_exact else _NearlySolved)(solved, measure, is_at_home=True, takes_each=True)


def make_strong_play(player: StrongPlay, bound_game: BoundGame, context: CheckContext) -> Strategy:
    if bound_game.open:
        raise NoFigure(Obstacle("strong play with open constants", (", ".join(bound_game.open),)))
    game, explicit = OpenedGame.of(original_of(bound_game)), None
    context.progress("strong play")
    with suppress(TooLarge):
        explicit = None if plainly_exceeds(game, context) else ExplicitGame(game, player, context)
    if explicit and (moves := find_best_moves(explicit)) is not None:
        return _Table(explicit, moves)
    compiled_game = compiled_game_of(game, context)
    if explicit and (solved := _solve_with_secrets(explicit, compiled_game)):
        return solved
    try:
        scores_on = partial(_scores_on, game, player, compiled_game)
        return tree_search_for(player, compiled_game, scores_on, full_sight_only=explicit is not None)
    except NoFigure:
        if explicit is None:
            raise
    return SelfPlay(explicit, context.options.seed)
