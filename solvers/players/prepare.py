"""Giving each player of a game its strategy, before any engine plays that game."""

from collections.abc import Callable
from typing import Any

from ...interpreter.play import Strategy
from ...language.claims import BoundGame
from ...language.core.errors import RuleproofError
from ...language.players import BestPlay, StrongPlay
from ..base.context import CheckContext, Crash, NoFigure
from .best_play import make_best_play
from .strong_play import make_strong_play

_MAKERS: dict[type, Callable[[Any, BoundGame, CheckContext], Strategy]] = {
    BestPlay: make_best_play,
    StrongPlay: make_strong_play,
}


def prepare_players(bound_game: BoundGame, context: CheckContext) -> None:
    """Raises `NoFigure` if a strategy cannot be worked out. A strong player thinks about the others, so it is last."""
    for player in sorted(bound_game.players, key=lambda each: isinstance(each, StrongPlay)):
        if player.needs_strategy and player not in bound_game.strategies:
            context.purity_scan.add(*bound_game.parts)
            if isinstance(player, BestPlay):
                prepare_players(player.measure.bound_game, context)
            bound_game.strategies[player] = _MAKERS[type(player)](player, bound_game, context)


def try_to_prepare(bound_game: BoundGame, context: CheckContext) -> bool:
    """For work that can do without the game. The check itself reports why it cannot be played."""
    try:
        prepare_players(bound_game, context)
    except (NoFigure, Crash, RuleproofError):
        return False
    return True
