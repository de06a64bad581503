"""`best_play` in another game than its figure's, which may ask for a move that was never solved."""

from ...interpreter.play import ChoicePoint
from ...language.claims import BoundGame
from ...language.core.errors import ModelError
from ..base.identity import key_of


def no_move() -> ModelError:
    return ModelError(
        "best_play() has no move here, which the game of its figure never reaches. Give it this game's figure."
    )


def require_own_options(home: BoundGame, offer: ChoicePoint) -> None:
    own = {key_of(each.picks) for each in home.restrictions_on(offer.name, offer.by)}
    if any(key_of(each.picks) not in own for each in offer.restricted):
        raise no_move()
