"""The rest of a step that is under way, played again in another game or with other moves."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...interpreter.play import Choice, ChoicePoint, ConcretePlay
from ...interpreter.trace import as_offered
from ...language.claims import BoundGame
from ...language.game import FULL_SIGHT


def history_of(drawn: Iterable[Choice]) -> tuple[Any, ...]:
    """A step's draws and moves so far, whoever made them. How a player came to a move is no part of it."""
    return tuple(each.scripted for each in drawn if not each.offer.is_mix)


class Continuation(ConcretePlay):
    """Follows a `history` at the start of each step, over any policy. After that, `pick` and the policies go on."""

    def __init__(self, bound_game: BoundGame, history: Sequence[Any], pick: Any) -> None:
        super().__init__(bound_game, {}, self._next)
        self.history, self.later, self.followed = history, pick, 0

    def move(self, state: Any) -> tuple[Any, Any]:
        self.followed = 0
        return super().move(state)

    def _next(self, point: ChoicePoint) -> Any:
        if self.followed == len(self.history):
            return self.later(point)
        self.followed += 1
        value = self.history[self.followed - 1]
        return value if point.domain else as_offered(value, point.options)

    def choose(self, name: str, options: Any, by: int = 0, sees: object = FULL_SIGHT) -> Any:
        if self.followed == len(self.history):
            return super().choose(name, options, by, sees)
        return self._draw(ChoicePoint("choose", name, self._as_options("choose", name, options), by=by))
