"""Playing a strategy that was solved with secrets.

Its controller is told only what each seat is shown and does, so it reads no secret in whatever game it is put to play.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from ...interpreter.play import START, Choice, ChoicePoint, ConcretePlay, holds
from ...interpreter.recall import Remembering
from ...language.claims import Measure
from ..base.context import Disagreement
from ..base.product import own_state
from ..imperfect_information.controller import Advice, Last
from ..imperfect_information.measure import SolvedStrategy
from ..imperfect_information.python_space import observe_policy, shown_at
from .home_game import no_move, require_own_options

_LOST = -1, 0  # in place of a party's last move, once a controller has no information set for it


class _Memory(NamedTuple):
    lasts: tuple[Last, ...]  # of each party of each controller
    is_past_goal: bool  # No move depends on it. Past the goal, the solver has not listed what may be seen.


class ControllerPlay(Remembering):
    """With `is_at_home`, the game that is played is the measure's own. Of equal moves it takes the first, or each."""

    def __init__(self, solved: SolvedStrategy, measure: Measure, is_at_home: bool, takes_each: bool) -> None:
        super().__init__()
        self.observations, self.is_exact, self.is_cyclic = solved.observations, solved.is_exact, solved.is_cyclic
        self.measure, self.is_at_home, self.takes_each = measure, is_at_home, takes_each
        self._parties = [(each, party) for each in solved.controllers for party in sorted({*each.parties.values()})]

    def _as_at_home(self, drawn: Sequence[Choice]) -> Iterator[Choice]:
        """The draws as the measure's game has them, where no policy makes an open decision or rolls for it."""
        mixes = list[Choice]()
        for choice in drawn:
            if choice.offer.is_mix:
                mixes.append(choice)
                continue
            assignment = choice.assignment and self.measure.bound_game.answering(choice.offer.name, choice.offer.by)
            yield from (*mixes, choice) if assignment else [replace(choice, assignment=None)]
            mixes = []

    def _observe(self, offer: ChoicePoint, state: Any, before: Sequence[Choice]) -> tuple[int, list[int]]:
        number, _ = self.observations.number(offer.by, offer.name, shown_at(offer, state, before), offer.options)
        return number, self.observations.indexes(number, offer.options)

    def _locate(self, lasts: Sequence[Last], player: int, observation: int) -> Iterator[tuple[int, int | None]]:
        """For each controller, the index of the player's party, and the information set if it has one."""
        for k, (controller, party) in enumerate(self._parties):
            if controller.parties.get(player) == party:
                yield k, None if lasts[k] == _LOST else controller.locate(party, lasts[k], observation)

    def recall(self, memory: _Memory | None, state: Any, drawn: Sequence[Choice]) -> _Memory:
        state, goal = own_state(state), self.measure.function if self.measure.kind == "probability" else None
        lasts = list(memory.lasts if memory else (None for _ in self._parties))
        for k, choice in enumerate(draws := list(self._as_at_home(drawn))):
            offer = choice.offer
            if offer.kind == "choose" and any(offer.by in controller.parties for controller, _ in self._parties):
                if choice.assignment:
                    observation, option = observe_policy(self.observations, choice, state, draws[:k]), 0
                else:
                    observation, indexes = self._observe(offer, state, draws[:k])
                    option = indexes[choice.position]
                for index, found in self._locate(lasts, offer.by, observation):
                    lasts[index] = _LOST if found is None else (found, option)
        is_past_goal = bool(memory and memory.is_past_goal) or bool(goal and state is not START and holds(goal, state))
        return _Memory(tuple(lasts), is_past_goal)

    def _advice(self, memory: _Memory, offer: ChoicePoint, observation: int) -> Advice:
        for index, found in self._locate(memory.lasts, offer.by, observation):
            if found is not None:
                controller, party = self._parties[index]
                return controller.advise(party, found)
        if memory.is_past_goal:
            return Advice([1] * len(self.observations[observation].options), False)
        if self.is_at_home:
            raise Disagreement(f"CPython shows a player something at {offer.name!r} that the solver has not listed")
        raise no_move()

    def advise(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> tuple[dict[int, int], list[float]]:
        """The positions to take, with their weights; and each position's regret."""
        observation, indexes = self._observe(offer, own_state(state), list(self._as_at_home(play.drawn)))
        advice = self._advice(play.memory_of(self), offer, observation)
        shares = {indexes.index(k): Fraction(share) for k, share in enumerate(advice.shares) if share}
        if not (advice.is_mix or self.takes_each):
            shares = {next(iter(shares)): Fraction(1)}
        scale, most = math.lcm(*(share.denominator for share in shares.values())), max(advice.shares)
        regrets = advice.regrets or [float(1 - Fraction(share) / most) for share in advice.shares]
        weights = {position: int(share * scale) for position, share in shares.items()}
        return weights, [regrets[k] for k in indexes]

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        require_own_options(self.measure.bound_game, offer)
        return self.advise(play, state, offer)[0]
