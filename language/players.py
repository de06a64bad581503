"""Ways to play every decision of a game. They are inert data: the solvers work out their moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .claims import Measure
from .conditions import checked_function
from .core.errors import ModelError
from .core.exact_numbers import Number
from .figures import Figure
from .policies import Assignment, Player

DEFAULT_EFFORT, DEFAULT_MAX_EFFORT = 200, 10_000  # simulations for each decision


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestPlay(Player):
    measure: Measure

    @property
    def name(self) -> str:
        return "best_play"

    @property
    def uses(self) -> tuple[Any, ...]:
        return self.measure.function, *self.measure.bound_game.parts

    def answers(self, decision: str, by: int) -> bool:
        return self.measure.bound_game.answering(decision, by) is None

    def brings(self, by: int | None) -> list[Assignment]:
        """The policies of the figure's own game are part of the strategy that reaches it."""
        own = [each for each in self.measure.bound_game.assignments if None in (by, each.by) or each.by == by]
        return [Assignment(each.policy, each.by if by is None else by, each.fixed) for each in own]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StrongPlay(Player):
    score: Callable[..., Any]
    effort: int
    max_effort: int = DEFAULT_MAX_EFFORT  # a game whose simulations are cheap gets more, up to this many

    @property
    def name(self) -> str:
        return "strong_play"

    @property
    def uses(self) -> tuple[Any, ...]:
        return (self.score,)


random_play = Player()


def best_play(figure: Figure) -> Player:
    """The strategy that reaches a `.max()` or a `.min()`, as a policy. Of equal moves it takes the first."""
    match getattr(figure, "terms", None):
        case ((_, Measure(push="max" | "min") as measure),):
            if labels := measure.bound_game.open:
                raise ModelError(
                    f"best_play() needs a figure with no open constant. Give {', '.join(labels)} a value in .playing()."
                )
            return BestPlay(measure=measure)
    raise ModelError("best_play() takes one figure that ends in .max() or .min(), as game.probability(won).max() does.")


def strong_play(score: Callable[[Any, int], Number], *, effort: int | None = None) -> Player:
    """Each seat that it is given plays for its own `score(state, player)` at the end, on what it sees.

    `effort` is the number of simulations for each decision of a search. By default, a simpler game gets more.
    """
    if effort is not None and (type(effort) is not int or effort < 1):
        raise ModelError(f"The effort of strong_play() is a number of simulations from 1 up, not {effort!r}.")
    checked = checked_function(score, "strong_play()", "state", "player")
    return StrongPlay(score=checked, effort=effort or DEFAULT_EFFORT, max_effort=effort or DEFAULT_MAX_EFFORT)
