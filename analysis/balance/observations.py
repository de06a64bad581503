"""Decisions as a player meets them in sampled games, each with the regret of every option."""

from dataclasses import dataclass, field, replace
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
    features: dict[str, Any]
    options: list[Any]
    taken: int
    regrets: list[float]  # empty where they are not known


@dataclass
class ObservedGame:
    decisions: list[Observation] = field(default_factory=list)
    steps: int | None = None  # None if it was cut off


def observe_game(
    bound_game: BoundGame, random: Random, advisor: Greedy | ControllerPlay | None = None, exploration: float = 0
) -> ObservedGame:
    """An open move is the advisor's, except with the probability `exploration`, or with no advisor, when it is random.

    Where a policy moves, every other option has a regret of 1.
    """
    found, state, advised = ObservedGame(), START, dict[int, list[float]]()

    def pick(point: ChoicePoint) -> Any:
        if not advisor or point.kind != "choose" or not 1 < (size := size_of(point.options)) <= _MAX_OPTIONS:
            return pick_at_true_odds(random, point)
        options = [each.value if type(each) is Option else each for each in point.options]
        offer = replace(point, options=options) if isinstance(advisor, ControllerPlay) else point
        weights, regrets = advisor.advise(play, without_memories(state), offer)
        if advisor.is_cyclic:  # A move that keeps the value may only put the goal off, so it is not free.
            regrets = [max(_STALLING * (k not in weights), regret) for k, regret in enumerate(regrets)]
        advised[len(play.drawn)] = regrets
        (taken,) = random.choices(list(weights), list(weights.values()))
        return point.options[random.randrange(size) if random.random() < exploration else taken]

    play = ConcretePlay(bound_game, {}, pick)
    play.copies_sight = True
    if isinstance(advisor, ControllerPlay):
        play.remember_for(advisor)
    for steps in count():
        advised.clear()
        try:
            state, _ = play.move(state)
        except TooManyDraws:
            break
        for k, choice in enumerate(play.drawn):
            if (offer := choice.offer).kind == "choose" and (size := size_of(offer.options)) <= _MAX_OPTIONS:
                taken, shown = choice.position, dict(features_of(offer.sees))
                regrets = [float(at != taken) for at in range(size)] if choice.assignment else advised.get(k, [])
                found.decisions.append(Observation(offer.name, offer.by, shown, list(offer.options), taken, regrets))
        if holds(bound_game.game.over, state):
            found.steps = steps
        if found.steps is not None or steps >= _MAX_STEPS:
            break
    return found
