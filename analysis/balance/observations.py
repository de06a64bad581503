"""Decisions as a player meets them in sampled games, each with the regret of every option."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import count
from random import Random
from typing import Any

from ...interpreter.heap.options import Option
from ...interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, holds, size_of
from ...interpreter.recall import without_memories
from ...language.claims import BoundGame
from ...solvers.players.controller_play import ControllerPlay
from ...solvers.players.greedy import Greedy
from ...solvers.sampling.monte_carlo import pick_at_true_odds
from .source_text import features_of

_MAX_STEPS, _MAX_OPTIONS = 2000, 200
_STALLING = 0.05  # of regret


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


def observe_game(
    bound_game: BoundGame, random: Random, advisor: Greedy | ControllerPlay | None, exploration: float = 0
) -> ObservedGame:
    """Each move is the advisor's, except with the probability `exploration`, or with no advisor, when it is random."""
    found, state = ObservedGame(), START

    def pick(point: ChoicePoint) -> Any:
        if point.kind != "choose" or (size := size_of(point.options)) > _MAX_OPTIONS:
            return pick_at_true_odds(random, point)
        options = [each.value if type(each) is Option else each for each in point.options]
        taken, regrets = 0, list[float]()
        if advisor and size > 1:
            offer = replace(point, options=options) if isinstance(advisor, ControllerPlay) else point
            weights, regrets = advisor.advise(play, without_memories(state), offer)
            (taken,) = random.choices(list(weights), list(weights.values())) if len(weights) > 1 else weights
            if advisor.is_cyclic:  # A move that keeps the value may only put the goal off, so it is not free.
                regrets = [max(_STALLING * (k not in weights), regret) for k, regret in enumerate(regrets)]
        taken = random.randrange(size) if not advisor or random.random() < exploration else taken
        found.decisions.append(
            Observation(point.name, point.by, dict(features_of(point.sees)), options, taken, regrets)
        )
        return point.options[taken]

    play = ConcretePlay(bound_game, {}, pick)
    if isinstance(advisor, ControllerPlay):
        play.remember_for(advisor)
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
