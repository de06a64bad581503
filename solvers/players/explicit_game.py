"""A whole game as a graph, listed in CPython, with a node for each state and for each draw of its step."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import repeat
from math import prod
from random import Random
from typing import Any, NoReturn

from ...interpreter.heap.graph import state_key
from ...interpreter.heap.guards import read_only
from ...interpreter.play import START, Choice, ChoicePoint, ConcretePlay, TooManyDraws, holds, size_of
from ...interpreter.recall import Recalled
from ...interpreter.trace import Script, Trace, free_values, play_out, replay
from ...interpreter.user_errors import FAULTS, LocatedModelError, place_of
from ...language.core.errors import Discarded
from ...language.core.exact_numbers import exact
from ...language.game import FULL_SIGHT
from ...language.players import StrongPlay
from ...results.types import counted
from ..base.context import CheckContext, Disagreement
from ..base.counterexample import crash_of
from ..base.undefined_odds import no_assume, no_odds
from ..imperfect_information.observations import Observations
from ..imperfect_information.python_space import require_stated_sight, shown_at
from ..sampling.monte_carlo import pick_at_true_odds
from ..tree_search.opened_game import OpenedGame, Score, opened_draws

_FORECAST_STEPS = (300, 6000)
_FORECAST_DEPTH = 200
_CHECKED_EVERY = 200  # states
_UNDERCOUNT = 2  # The estimate errs low, since random runs seldom reach the rare states.


class TooLarge(BaseException):
    pass


@dataclass(slots=True, eq=False)
class Node:
    """A draw, which is luck unless it has a `seat`. A state has one child, or none if the game is over."""

    children: list["Node"] = field(default_factory=list)  # by the position of the option
    weights: Sequence[int] | None = None
    seat: int | None = None
    observation: int | None = None  # of a decision that may not show everything
    order: Sequence[int] = ()  # the positions of a decision's options, in the order that its observation has them


@dataclass(slots=True)
class _Reached:
    node: Node
    state: Any
    before: "_Reached | None" = None
    draws: Sequence[Any] = ()

    @property
    def script(self) -> Script:
        steps, at = [], self
        while at.before:
            steps.append(list(at.draws))
            at = at.before
        return steps[::-1]


def plainly_exceeds(game: OpenedGame, context: CheckContext) -> bool:
    """Whether random runs show it to be past the limits, by Chao's estimator of the states at each depth."""
    random, limit = Random(0), context.options.state_limit()
    visits, depths, steps, outcomes = Counter[Hashable](), dict[Hashable, int](), 0, 0

    def pick(point: ChoicePoint) -> Any:
        if point.domain:
            raise no_odds(game)
        return pick_at_true_odds(random, point)

    for budget in _FORECAST_STEPS:
        while steps < budget:
            trace = play_out(game, {}, repeat(pick, _FORECAST_DEPTH))
            if not trace.moves:
                return False
            for depth, move in enumerate(trace.moves):
                visits[move.key] += 1
                depths.setdefault(move.key, depth)
                if depth:
                    outcomes += prod(size_of(each.offer.options) for each in move.drawn if not each.assignment)
            steps += len(trace.moves)
        once, twice = (Counter(depths[key] for key, times in visits.items() if times == n) for n in (1, 2))
        if 4 * once.total() < steps and len(visits) <= limit:
            return False
    unseen = sum(n * (n - 1) // (2 * twice[depth] + 2) for depth, n in once.items())
    states = len(visits) + unseen
    if not unseen:
        return states > limit
    return states > limit or _UNDERCOUNT * states * outcomes > limit * steps


class ExplicitGame:
    """The limit on states is one on the outcomes of steps here. Raises `TooLarge` past it, or else `Crash`.

    `scores` has each seat's, at each end.
    """

    def __init__(self, game: OpenedGame, player: StrongPlay, context: CheckContext) -> None:
        self.game, self.player, self.root = game, player, Node()
        self.states: dict[Hashable, Node] = {}
        self.decisions: list[Node] = []
        self.forced_decisions: list[Node] = []  # those that have one option, and so only show something
        self._observations, self._outcomes_left = Observations(), context.options.state_limit()
        self._play = ConcretePlay(game, {}, lambda _: None)
        self._reached, self._ends = [_Reached(self.root, START)], list[_Reached]()
        for count, at in enumerate(self._reached, 1):
            self._expand(at)
            if count % _CHECKED_EVERY == 0:
                context.progress(f"strong play, {counted(count, 'state')}")
                each = (context.options.state_limit() - self._outcomes_left) / count
                if each * (len(self._reached) - count) > self._outcomes_left:
                    raise TooLarge  # The states that are waiting would use up the rest.
        self.seats = sorted({node.seat for node in self.decisions if node.seat is not None})
        scores = [partial(self._score, game.score_for(seat, player)) for seat in self.seats]
        self.scores: dict[Node, tuple[Fraction, ...]] = {}
        for at in self._ends:
            try:
                self.scores[at.node] = tuple(score(at.state) for score in scores)
            except (*FAULTS, Discarded):
                self._fail(at.script, scores)
        del self._reached[:], self._ends[:]

    def _add(self, at: _Reached) -> None:
        try:
            (self._ends if holds(self.game.game.over, at.state) else self._reached).append(at)
        except (*FAULTS, Discarded):
            self._fail(at.script)

    def _score(self, score: Score, state: Any) -> Fraction:
        if not isinstance(value := exact(read_only(score, state)), int | Fraction):
            message = f"The score of strong_play() must be a number or a bool, but it gave {value!r}."
            raise LocatedModelError(message, place_of(vars(score)["__wrapped__"]))
        return Fraction(value)

    def _fail(self, script: Script, scores: Sequence[Score] = ()) -> NoReturn:
        def monitor(run: Trace) -> None:
            for score in scores if run.moves[-1].over else ():
                score(run.moves[-1].state)

        trace = replay(self.game, {}, script, monitor)
        if trace.end == "discarded":
            trace.fault = no_assume(trace.discarded)
        if trace.fault is None:
            raise Disagreement("a run that raised does not raise when it is played again")
        raise crash_of(trace, "exhaustive")

    def _expand(self, at: _Reached) -> None:
        """Play the step once for each of its outcomes, in the order of an odometer."""
        path, depth, mistakes = [(at.node, 1)], 0, list[BaseException]()

        def pick(point: ChoicePoint) -> Any:
            nonlocal depth
            depth += 1
            if depth == len(path):
                try:
                    node = self._new_node(point, at.state)
                except FAULTS as mistake:
                    mistakes.append(mistake)
                    raise
                path[-1][0].children.append(node)
                path.append((node, size_of(point.options)))
            return point.options[len(path[depth][0].children) - (depth + 1 < len(path))]

        self._play.pick = pick
        while path:
            depth = 0
            try:
                state, key = self._play.move(at.state)
            except TooManyDraws:
                raise TooLarge from None
            except (*FAULTS, Discarded):
                if mistakes:
                    raise mistakes[0] from None
                self._fail([*at.script, free_values(self._play.drawn)])
            if key not in self.states:
                self.states[key] = Node()
                self._add(_Reached(self.states[key], state, at, free_values(self._play.drawn)))
            self._outcomes_left -= 1
            if self._outcomes_left < 0:
                raise TooLarge
            path[-1][0].children.append(self.states[key])
            while path and len(path[-1][0].children) == path[-1][1]:
                path.pop()

    def _new_node(self, point: ChoicePoint, state: Any) -> Node:
        if point.domain:
            raise no_odds(self.game)
        if (size := size_of(point.options)) > self._outcomes_left:
            raise TooLarge
        if point.kind != "choose":
            return Node(weights=point.weights)
        node = Node(seat=point.by, order=range(size))
        (self.decisions if size > 1 else self.forced_decisions).append(node)
        if point.sees is FULL_SIGHT and size > 1:
            require_stated_sight(point, self._play.drawn)
        if point.sees is not FULL_SIGHT or type(state) is Recalled:  # Nobody sees into another's memory.
            shown = shown_at(point, state, self._play.drawn)
            node.observation, order = self._observations.number(point.by, point.name, shown, point.options)
            node.order = order or node.order
        return node

    def node_at(self, state: Any, drawn: list[Choice]) -> Node:
        """The decision that follows these draws, in a step of the game that is played."""
        node = (self.root if state is START else self.states[state_key(state)]).children[0]
        for choice in opened_draws(drawn, self.player):
            node = node.children[choice.position]
        return node
