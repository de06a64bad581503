"""Decisions as a player meets them in sampled games, each with the regret of every option."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import count
from random import Random
from typing import Any

from ...interpreter.heap.options import Option
from ...interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, holds, size_of
from ...language.claims import BoundGame
from ...solvers.sampling.monte_carlo import pick_at_true_odds
from .source_text import features_of

_MAX_STEPS, _MAX_OPTIONS = 2000, 200

# From the play, the state that the step began in and a decision: the position to take, and each option's regret.
Advisor = Callable[[ConcretePlay, Any, ChoicePoint], tuple[int, list[float]]]


@dataclass
class Observation:
    decision: str
    by: int
    features: dict[str, bool | int | Fraction]
    options: list[Any]
    taken: int
    regrets: list[float]  # empty where they are not known


@dataclass
class ObservedGame:
    decisions: list[Observation] = field(default_factory=list)
    steps: int | None = None  # None if it was cut off


def observe_game(bound_game: BoundGame, random: Random, advise: Advisor | None, exploration: float = 0) -> ObservedGame:
    """Each move is the advisor's, except with the probability `exploration`, or with no advisor, when it is random."""
    found, state = ObservedGame(), START

    def pick(point: ChoicePoint) -> Any:
        if point.kind != "choose" or (size := size_of(point.options)) > _MAX_OPTIONS:
            return pick_at_true_odds(random, point)
        taken, regrets = advise(play, state, point) if advise and size > 1 else (0, [])
        taken = random.randrange(size) if not advise or random.random() < exploration else taken
        options = [each.value if type(each) is Option else each for each in point.options]
        found.decisions.append(
            Observation(point.name, point.by, dict(features_of(point.sees)), options, taken, regrets)
        )
        return point.options[taken]

    play = ConcretePlay(bound_game, {}, pick)
    for steps in count():
        try:
            state, _ = play.move(state)
        except TooManyDraws:
            break
        if holds(bound_game.game.over, state):
            found.steps = steps
        if found.steps is not None or steps >= _MAX_STEPS:
            break
    return found
