"""One player with imperfect information: the belief MDP (Åström), in exact arithmetic.

A belief is the distribution over decision nodes that the player's observations so far imply. With perfect recall it is
a sufficient statistic of the history, so histories with equal beliefs are merged. An acyclic game is solved by branch
and bound: the value with full sight is an upper bound, so an option whose bound is below the best value so far is
skipped.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterator
from fractions import Fraction
from itertools import count
from typing import NamedTuple

from ...results.types import Estimate
from ..exhaustive.explore.game_graph import CHANCE, STATE
from .controller import Advice, Controller, SubsetController
from .graph import ObservedGame
from .mdp import Choice, End, Lottery, Solver
from .solution import InformationSet, Solution, TooLarge, evaluate

MAX_BELIEFS = 2_000_000
MAX_CYCLIC_BELIEFS = 20_000
MAX_BELIEF_BITS = 256  # of a weight in a cyclic game, where beliefs that keep growing have no end
_SLACK = 1e-9  # far more than the rounding error of the bounds, which are doubles
_NEVER = -1  # stands for the runs that go on for ever with no decision

Belief = tuple[tuple[int, int], ...]  # nodes in order, with whole weights that have no common factor


class _Hitting(NamedTuple):
    """Where runs next meet a decision or stop, and their mean number of steps until then, all over `total`."""

    weights: dict[int, int]
    steps: int
    total: int


def _mix(parts: list[tuple[int, _Hitting]]) -> _Hitting:
    if len(parts) == 1:
        return parts[0][1]
    scale, steps = math.lcm(*(part.total for _, part in parts)), 0
    weights: dict[int, int] = defaultdict(int)
    for weight, part in parts:
        factor = weight * (scale // part.total)
        steps += factor * part.steps
        for node, share in part.weights.items():
            weights[node] += factor * share
    total = scale * sum(weight for weight, _ in parts)
    if (common := math.gcd(total, steps, *weights.values())) == 1:
        return _Hitting(weights, steps, total)
    return _Hitting({node: weight // common for node, weight in weights.items()}, steps // common, total // common)


class _Successors(NamedTuple):
    beliefs: list[tuple[int, Belief]]
    stops: dict[int, int]  # by the index of the payoff
    steps: int
    total: int


class BeliefGame:
    def __init__(self, game: ObservedGame, player: int) -> None:
        self.game, self.player = game, player
        self._is_decision, self._payoff = game.decisions_of([player]).data, game.payoff.data
        self._hitting: dict[int, _Hitting] = {}
        self._open: set[int] = set()

    def _is_target(self, node: int) -> bool:
        return node == _NEVER or bool(self._is_decision[node]) or self._payoff[node] >= 0

    def _hit(self, node: int) -> Generator[int, _Hitting, _Hitting]:
        """State elimination: a node that is still being computed stands for itself, and its loop is divided out."""
        game = self.game
        self._open.add(node)
        weights = game.weights(node) if game.kind[node] == CHANCE else (1,)
        parts = []
        for weight, child in zip(weights, game.children(node), strict=True):
            parts.append((weight, (yield from self._resolve(_Hitting({child: 1}, 0, 1)))))
        found = _mix(parts)
        self._open.remove(node)
        if game.counts_steps and game.kind[node] == STATE:
            found = found._replace(steps=found.steps + found.total)
        if (loop := found.weights.get(node)) is None:
            return found
        others = {other: weight for other, weight in found.weights.items() if other != node}
        return _Hitting(others, found.steps, found.total - loop) if others else _Hitting({_NEVER: 1}, 0, 1)

    def _resolve(self, found: _Hitting) -> Generator[int, _Hitting, _Hitting]:
        """Substitute for each node that is neither a target nor still being computed."""
        while inner := [node for node in found.weights if not (self._is_target(node) or node in self._open)]:
            parts = []
            for node, weight in found.weights.items():
                parts.append((weight, (yield node) if node in inner else _Hitting({node: 1}, 0, 1)))
            mixture = _mix(parts)
            if found.steps:
                weights = {node: weight * found.total for node, weight in mixture.weights.items()}
                steps = mixture.steps * found.total + found.steps * mixture.total
                mixture = _Hitting(weights, steps, mixture.total * found.total)
            found = mixture
            if not self.game.is_cyclic:
                break
        return found

    def _hitting_from(self, node: int) -> _Hitting:
        if self._is_target(node):
            return _Hitting({node: 1}, 0, 1)
        found = evaluate(node, self._hitting, self._hit)
        if self.game.is_cyclic:  # It may still refer to nodes that were being computed at the time.
            resolving = self._resolve(found)
            try:
                wanted = next(resolving)
                while True:
                    wanted = resolving.send(self._hitting[wanted])
            except StopIteration as finished:
                found = self._hitting[node] = finished.value
        return found

    def successors(self, belief: Belief | None, option: int = 0) -> _Successors:
        """After an option is taken, or with no belief from the start: the next belief for each observation."""
        game = self.game
        sources = [(1, game.first)] if belief is None else [(w, game.child[game.start[n] + option]) for n, w in belief]
        found = _mix([(weight, self._hitting_from(node)) for weight, node in sources])
        groups: dict[int, list[tuple[int, int]]] = defaultdict(list)
        stops: dict[int, int] = defaultdict(int)
        for node, weight in found.weights.items():
            if node == _NEVER or self._payoff[node] >= 0:
                stops[_NEVER if node == _NEVER else self._payoff[node]] += weight
            else:
                groups[game.tag[node]].append((node, weight))
        beliefs = []
        for members in groups.values():
            weights = [weight for _, weight in members]
            common = math.gcd(*weights)
            beliefs.append((sum(weights), tuple((node, weight // common) for node, weight in sorted(members))))
        return _Successors(beliefs, stops, found.steps, found.total)

    def options(self, belief: Belief) -> range:
        return range(len(self.game.observation(belief[0][0]).options))

    def controller(self, advice_at: Callable[[Belief], Advice]) -> Controller:
        def successors(_: int, belief: Belief | None, option: int) -> Iterator[tuple[int, Belief]]:
            return ((self.game.tag[after[0][0]], after) for _, after in self.successors(belief, option).beliefs)

        return SubsetController([self.player], successors, lambda _, belief: advice_at(belief))


class _BranchAndBound:
    def __init__(self, beliefs: BeliefGame, sign: int) -> None:
        self.beliefs, self.game, self.sign = beliefs, beliefs.game, sign
        self.game.settle_constant_nodes()
        bounds = self.game.values_with_full_sight(sign)
        self.bounds, self.slack = bounds.data, _SLACK * max(1.0, float(abs(bounds).max()))
        self.top = None if self.game.counts_steps else max(sign * payoff for payoff in self.game.payoffs)
        self.values: dict[Belief, tuple[Fraction, int]] = {}  # times the sign, with an option that reaches it

    def _value_after(self, after: _Successors) -> Generator[Belief, tuple[Fraction, int], Fraction]:
        value = self.sign * sum((self.game.payoffs[k] * weight for k, weight in after.stops.items()), after.steps)
        for weight, belief in after.beliefs:
            value += weight * (yield belief)[0]
        return Fraction(value) / after.total

    def _bounds_at(self, belief: Belief) -> list[float]:
        total, game = sum(weight for _, weight in belief), self.game
        shares = [(game.start[node], weight / total) for node, weight in belief]
        return [sum(p * self.bounds[game.child[at + k]] for at, p in shares) for k in self.beliefs.options(belief)]

    def _solve(self, belief: Belief) -> Generator[Belief, tuple[Fraction, int], tuple[Fraction, int]]:
        if len(self.values) > MAX_BELIEFS:
            raise TooLarge
        game, bounds = self.game, self._bounds_at(belief)
        best: tuple[Fraction, int] | None = None
        tried = set()
        for option in sorted(range(len(bounds)), key=lambda k: -bounds[k]):
            if best and (best[0] == self.top or bounds[option] + self.slack < float(best[0])):
                break
            if (children := tuple(game.child[game.start[node] + option] for node, _ in belief)) not in tried:
                tried.add(children)
                value = yield from self._value_after(self.beliefs.successors(belief, option))
                best = (value, option) if best is None or value > best[0] else best
        assert best is not None
        return best

    def value_after(self, belief: Belief | None, option: int = 0) -> Fraction:
        computing = self._value_after(self.beliefs.successors(belief, option))
        try:
            wanted = next(computing)
            while True:
                wanted = computing.send(evaluate(wanted, self.values, self._solve))
        except StopIteration as finished:
            value: Fraction = self.sign * finished.value
            return value

    def advice_at(self, belief: Belief) -> Advice:
        """An option that its bound rules out is not solved, and its regret is that of the bound."""
        best, regrets = evaluate(belief, self.values, self._solve)[0], list[Fraction | float]()
        for option, bound in enumerate(self._bounds_at(belief)):
            is_worse = bound + self.slack < float(best)
            regrets.append(best - (bound if is_worse else self.sign * self.value_after(belief, option)))
        return Advice([not regret for regret in regrets], False, list(map(float, regrets)))

    def strategy(self) -> Iterator[InformationSet]:
        order, seen = count(), set[Belief]()
        waiting: list[tuple[Fraction, int, Belief, tuple[tuple[int, int], ...]]] = []

        def push(after: _Successors, reach: Fraction, history: tuple[tuple[int, int], ...]) -> None:
            for weight, belief in after.beliefs:
                heapq.heappush(waiting, (-reach * weight / after.total, next(order), belief, history))

        push(self.beliefs.successors(None), Fraction(1), ())
        while waiting:
            unlikeliness, _, belief, history = heapq.heappop(waiting)
            if belief not in seen:
                seen.add(belief)
                best, options = evaluate(belief, self.values, self._solve)[1], self.beliefs.options(belief)
                observation, shares = self.game.tag[belief[0][0]], [Fraction(k == best) for k in options]
                values = [self.value_after(belief, k) for k in options]
                yield InformationSet(observation, history, -unlikeliness, shares, values)
                push(self.beliefs.successors(belief, best), -unlikeliness, (*history, (observation, best)))


def solve_alone(game: ObservedGame, player: int, sign: int, solve_mdp: Solver) -> Solution:
    """The value when `player`, the only one with choices, raises `sign` times the payoff. Raises `TooLarge`."""
    beliefs = BeliefGame(game, player)
    if game.is_cyclic:
        return _solve_cyclic(beliefs, solve_mdp)
    search = _BranchAndBound(beliefs, sign)
    value = search.value_after(None)
    return Solution(
        Estimate(value, value), len(search.values), search.strategy, lambda: beliefs.controller(search.advice_at)
    )


def _solve_cyclic(beliefs: BeliefGame, solve_mdp: Solver) -> Solution:
    """List every belief, and hand the MDP to the solver for full sight."""
    game, listed = beliefs.game, set[Belief]()

    def lottery(after: _Successors) -> Lottery:
        outcomes: dict[Hashable, int | Fraction] = {belief: weight for weight, belief in after.beliefs}
        outcomes |= {_NEVER if k == _NEVER else End(game.payoffs[k]): weight for k, weight in after.stops.items()}
        return Lottery(outcomes, Fraction(after.steps, after.total))

    def choice_at(belief: Belief | int) -> Choice:
        if isinstance(belief, int):
            return Choice(beliefs.player, [Lottery({_NEVER: 1}, Fraction(1))])
        listed.add(belief)
        if len(listed) > MAX_CYCLIC_BELIEFS or max(weight for _, weight in belief).bit_length() > MAX_BELIEF_BITS:
            raise TooLarge
        return Choice(beliefs.player, [lottery(beliefs.successors(belief, k)) for k in beliefs.options(belief)])

    solved = solve_mdp(lottery(beliefs.successors(None)), choice_at)

    def strategy() -> Iterator[InformationSet]:
        for belief, path, reach, best, values in solved.likeliest_choices():
            if not isinstance(belief, int):
                history = [(game.tag[earlier[0][0]], option) for earlier, option in path]
                shares = [Fraction(k == best) for k in range(len(values))]
                yield InformationSet(game.tag[belief[0][0]], history, reach, shares, values)

    return Solution(solved.value, len(listed), strategy, lambda: beliefs.controller(solved.advice_at))
