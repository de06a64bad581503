"""The strategy of `strong_play`: choosing the algorithm."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...interpreter.play import ChoicePoint, ConcretePlay, Strategy
from ...language.claims import BoundGame
from ...language.players import StrongPlay
from ...results.reasons import Obstacle
from ..base.context import CheckContext, NoFigure
from ..base.product import original_of
from ..tree_search.opened_game import OpenedGame
from .backward_induction import find_best_moves
from .continuation import own_state
from .explicit_game import ExplicitGame, Node, TooLarge, plainly_exceeds


def _looking_up(game: ExplicitGame, moves: Mapping[Node, Mapping[int, int]]) -> Strategy:
    def strategy(play: ConcretePlay, state: Any, _offer: ChoicePoint) -> Mapping[int, int]:
        return moves[game.node_at(own_state(state), play.drawn)]

    return strategy


def make_strong_play(player: StrongPlay, bound_game: BoundGame, context: CheckContext) -> Strategy:
    if bound_game.open:
        raise NoFigure(Obstacle("strong play with open constants", (", ".join(bound_game.open),)))
    game, explicit = OpenedGame.of(original_of(bound_game)), None
    context.progress("strong play")
    with suppress(TooLarge):
        explicit = None if plainly_exceeds(game, context) else ExplicitGame(game, player, context)
    if explicit and (moves := find_best_moves(explicit)) is not None:
        return _looking_up(explicit, moves)
    raise NoFigure(Obstacle("strong play not compiled"))
