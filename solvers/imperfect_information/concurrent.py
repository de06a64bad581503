"""Concurrent stochastic games, state by state (Shapley).

This applies when both sides know the state at each of their decisions, so that only a step's own draws and choices are
hidden. Each step is then a matrix game between the sides' pure plans for that step, with the next states' values as its
payoffs. Value iteration finds a stationary strategy for each side. Fixing either leaves an MDP for the other, whose
certain value bounds that of the game.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np

from ...results.types import Estimate
from ..exhaustive.explore.game_graph import CHANCE, STATE
from ..native.structs import Bytes
from .controller import Advice
from .graph import ObservedGame
from .knowledge import always_knows, knowledge_controller
from .matrix_game import solve_matrix
from .mdp import Choice, End, Lottery, Solver
from .solution import InformationSet, Solution, TooLarge

MAX_PLANS = 256  # of one side, in one step
# With more stages or cells than these, a game would need more than the default memory.
MAX_STAGES = 320_000
MAX_CELLS = 4_000_000  # of all the matrices; a step with more runs than cells counts its runs
MAX_SHAPE_CELLS = 500_000  # the same, counting each shape once
MAX_EXACT_CELLS, MAX_EXACT_BITS = 40_000, 1024  # past which the strategies are found in doubles
MAX_SWEEPS, MAX_CELL_VISITS = 5_000, 4_000_000  # in a cyclic game
_CONVERGED = 1e-14
_DENOMINATORS = (10**3, 10**12)

Choices = tuple[tuple[int, int], ...]  # one side's observations in a step, each with the option taken
Mix = list[Any]


class _NotConcurrent(Exception):
    pass


class _Fork(NamedTuple):
    """A draw or a decision in a step."""

    side: int | None  # None for a draw
    observation: int  # numbered within the step
    weights: tuple[int, ...]  # one for each branch


class _Shape:
    """The matrix game of a step, apart from where its runs lead. Most steps of a game share a few shapes."""

    def __init__(self, preorder: Sequence[_Fork | None]) -> None:
        """None is the end of a run. Runs are numbered in this order, and a cell has the probability of each."""
        self.histories: tuple[dict[int, Choices], dict[int, Choices]] = {}, {}  # by observation
        self.options: dict[int, range] = {}
        self.runs: list[tuple[Any, tuple[Choices, ...]]] = []
        waiting: list[tuple[Any, tuple[Choices, ...]]] = [(1, ((), ()))]
        for fork in preorder:
            odds, made = waiting.pop()
            if fork is None:
                self.runs.append((odds, made))
            elif (side := fork.side) is None:
                total = sum(fork.weights)
                waiting += [(odds * Fraction(weight, total), made) for weight in fork.weights]
            else:
                # A side that may meet one observation at two points of the step could not tell which it is at.
                if self.histories[side].setdefault(seen := fork.observation, made[side]) != made[side]:
                    raise _NotConcurrent
                self.options[seen] = range(len(fork.weights))
                for k in self.options[seen]:
                    waiting.append((odds, tuple((*m, (seen, k)) if s == side else m for s, m in enumerate(made))))
        self.plans = [self._plans(side) for side in (0, 1)]

    def _plans(self, side: int) -> list[frozenset[tuple[int, int]]]:
        choices = [[(seen, k) for k in self.options[seen]] for seen in self.histories[side]]
        if math.prod(map(len, choices)) > MAX_PLANS:
            raise _NotConcurrent
        return list(map(frozenset, product(*choices)))

    @cached_property
    def cells(self) -> list[list[list[tuple[int, Any]]]]:
        cells: list[list[list[tuple[int, Any]]]] = [[[] for _ in self.plans[1]] for _ in self.plans[0]]
        fitting: dict[tuple[int, Choices], list[int]] = {}
        for run, (odds, made) in enumerate(self.runs):
            for side in (0, 1):
                if (side, made[side]) not in fitting:
                    fitting[side, made[side]] = [k for k, p in enumerate(self.plans[side]) if p.issuperset(made[side])]
            entry = run, odds
            for i, j in product(fitting[0, made[0]], fitting[1, made[1]]):
                cells[i][j].append(entry)
        return cells


class _Stage(NamedTuple):
    """The matrix game of one step."""

    shape: _Shape
    afters: list[Hashable]  # the next stage or the `End` of each run
    observations: list[int]  # the game's number for each of the shape's

    def responses(self, side: int, opposing: Mix) -> list[dict[Hashable, Any]]:
        """The weight of each outcome under each of a side's plans."""
        lines = self.shape.cells if side == 0 else list(zip(*self.shape.cells, strict=True))
        found: list[dict[Hashable, Any]] = [defaultdict(int) for _ in lines]
        for outcomes, line in zip(found, lines, strict=True):
            for weight, cell in zip(opposing, line, strict=True):
                for run, odds in cell if weight else ():
                    outcomes[self.afters[run]] += weight * odds
        return found


class ConcurrentGame:
    def __init__(self, game: ObservedGame, players: Sequence[Sequence[int]], decisions: tuple[Bytes, Bytes]) -> None:
        """Side 0 raises the figure. Raises `_NotConcurrent` or `TooLarge`."""
        self.game, self.players, self._decisions = game, players, [each.data for each in decisions]
        states = game.postorder[game.graph.kind[game.postorder] == STATE]
        roots = dict.fromkeys([*game.graph.child[game.graph.start[states]].tolist(), game.first])
        if len(roots) > MAX_STAGES:
            raise TooLarge
        # States whose steps are the same node are one stage. Its key is that node, in a tuple.
        self._keys, self._ends = {root: (root,) for root in roots}, list(map(End, game.payoffs))
        self._shapes: dict[tuple[_Fork | None, ...], _Shape] = {}
        self._owner, self.cells, self._size, self._size_of_shapes = np.full(game.count, -1), 0, 0, 0
        # Each comes after those that it leads to, but for cycles.
        self.stages: dict[Any, _Stage] = {key: self._read_stage(root) for root, key in self._keys.items()}
        if not all(always_knows(game, player, self._owner.__getitem__) for side in players for player in side):
            raise _NotConcurrent
        self.mixes: tuple[dict[Any, Mix], dict[Any, Mix]] = {}, {}
        self.values: dict[Hashable, Any] = {}

    def _read_stage(self, root: int) -> _Stage:
        game, owner, (first, second) = self.game, self._owner.data, self._decisions
        preorder: list[_Fork | None] = []
        afters: list[Hashable] = []
        observations, waiting = dict[int, int](), [root]
        while waiting:
            start = game.start[node := waiting.pop()]
            size = game.start[node + 1] - start
            if (kind := game.kind[node]) == STATE or not size:
                preorder.append(None)
                afters.append(self._keys[game.child[start]] if kind == STATE else self._ends[game.payoff[node]])
                continue
            if kind == CHANCE:
                preorder.append(_Fork(None, 0, tuple(game.weights(node))))
            elif first[node] or second[node]:
                if owner[node] not in (-1, root):
                    raise _NotConcurrent
                owner[node] = root
                seen = observations.setdefault(game.tag[node], len(observations))
                preorder.append(_Fork(second[node], seen, (1,) * size))
            waiting += game.child[start : start + size]  # Any other decision has one option.
            if len(preorder) > MAX_SHAPE_CELLS:
                raise TooLarge
        if is_new := (key := tuple(preorder)) not in self._shapes:
            self._shapes[key] = _Shape(key)
        shape = self._shapes[key]
        self.cells += (cells := len(shape.plans[0]) * len(shape.plans[1]))
        self._size += max(cells, len(afters))
        self._size_of_shapes += max(cells, len(afters)) * is_new
        if self._size > MAX_CELLS or self._size_of_shapes > MAX_SHAPE_CELLS:
            raise TooLarge
        return _Stage(shape, afters, list(observations))

    def _matrix(self, stage: _Stage, number: Callable[[Any], Any], unknown: Any) -> list[list[Any]]:
        cost, known = number(self.game.counts_steps), self.values.get
        values = [number(each.payoff) if type(each) is End else known(each, unknown) + cost for each in stage.afters]
        return [[sum([values[run] * odds for run, odds in cell]) for cell in row] for row in stage.shape.cells]

    def iterate(self, seeker: int | None, start: Fraction) -> None:
        """From `start`, the value of a run that never ends. The `seeker` is the side that loses by such a run."""
        if not self.game.is_cyclic and self.cells <= MAX_EXACT_CELLS and self._solve_exactly():
            return
        self.values.clear()
        for _ in range(min(MAX_SWEEPS, 1 + MAX_CELL_VISITS // self.cells) if self.game.is_cyclic else 1):
            largest = 0.0
            for key, stage in self.stages.items():
                value, *mixes = solve_matrix(self._matrix(stage, float, float(start)))
                change = abs(value - self.values.get(key, start)) / max(1.0, abs(value))
                # At the fixed point, a mix may be optimal and yet never leave a cycle. One that gained does leave it.
                for side, mix in enumerate(mixes):
                    if side != seeker or change > _CONVERGED or key not in self.mixes[side] or not self.game.is_cyclic:
                        self.mixes[side][key] = mix
                self.values[key], largest = value, max(largest, change)
            if largest <= _CONVERGED:
                return

    def _solve_exactly(self) -> bool:
        for key, stage in self.stages.items():
            value, self.mixes[0][key], self.mixes[1][key] = solve_matrix(self._matrix(stage, Fraction, None))
            self.values[key] = value
            if value.denominator.bit_length() > MAX_EXACT_BITS:
                return False
        return True

    def guarantee(self, side: int, denominator: int, solve_mdp: Solver) -> Estimate:
        """The value when this side keeps to its mixes, rounded, and the other responds as well as it can."""

        def choice_at(key: Any) -> Choice:
            responses = self.stages[key].responses(1 - side, _rounded(self.mixes[side][key], denominator))
            return Choice(self.players[1 - side][0], [self._lottery(outcomes) for outcomes in responses])

        return solve_mdp(Lottery({(self.game.first,): 1}, Fraction()), choice_at).value

    def _lottery(self, outcomes: dict[Hashable, Any]) -> Lottery:
        going_on = sum(weight for after, weight in outcomes.items() if type(after) is not End)
        return Lottery(outcomes, Fraction(going_on) / sum(outcomes.values()) if self.game.counts_steps else Fraction())

    def advice_at(self, denominators: Sequence[int], node: int) -> Advice:
        """The behaviour of the mixes as each side's `guarantee` rounded them."""
        key, side = (int(self._owner[node]),), self._decisions[1][node]
        shape, seen = self.stages[key].shape, self.stages[key].observations.index(self.game.tag[node])
        plans = list(zip(_rounded(self.mixes[side][key], denominators[side]), shape.plans[side], strict=True))
        made = ({*shape.histories[side][seen], (seen, option)} for option in shape.options[seen])
        shares = [sum(weight for weight, plan in plans if plan >= each) for each in made]
        return Advice(shares, True) if any(shares) else Advice([1] * len(shares), False)

    def strategy(self) -> Iterator[InformationSet]:
        order, seen = count(), set[Hashable]()
        waiting: list[tuple[Fraction, int, Hashable]] = [(Fraction(-1), next(order), (self.game.first,))]
        while waiting:
            unlikeliness, _, key = heapq.heappop(waiting)
            if key in seen or type(key) is End:
                continue
            seen.add(key)
            stage, mixes = self.stages[key], [_rounded(self.mixes[side][key], 10**6) for side in (0, 1)]
            shares = [[Fraction(weight, sum(mix)) for weight in mix] for mix in mixes]
            for side in (0, 1):
                yield from self._information_sets(stage, side, shares, -unlikeliness)
            outcomes: dict[Hashable, Fraction] = defaultdict(Fraction)
            for share, response in zip(shares[0], stage.responses(0, shares[1]), strict=True):
                for after, odds in response.items() if share else ():
                    outcomes[after] += share * odds
            for after, odds in outcomes.items():
                heapq.heappush(waiting, (unlikeliness * odds, next(order), after))

    def _information_sets(
        self, stage: _Stage, side: int, shares: list[list[Fraction]], reach: Fraction
    ) -> Iterator[InformationSet]:
        shape = stage.shape

        def share(of: int, made: Choices) -> Fraction:
            return sum((s for s, plan in zip(shares[of], shape.plans[of], strict=True) if plan >= {*made}), Fraction())

        for seen, history in shape.histories[side].items():
            options, values, mass = shape.options[seen], [], Fraction()
            for option in options:
                weighted = [
                    (odds * share(1 - side, made[1 - side]), after, made[side])
                    for (odds, made), after in zip(shape.runs, stage.afters, strict=True)
                    if (seen, option) in made[side]
                ]
                plans = [plan for plan in shape.plans[side] if plan >= {*history, (seen, option)}]
                kept = [[(weight, after) for weight, after, made in weighted if plan >= {*made}] for plan in plans]
                mass = sum((weight for weight, _ in kept[0]), Fraction())
                totals = (sum(weight * self._value(after) for weight, after in each) for each in kept)
                values.append(Fraction((min if side else max)(totals)) / (mass or 1))
            if own := mass and share(side, history):
                taken = [share(side, (*history, (seen, option))) / own for option in options]
                earlier = [(stage.observations[k], option) for k, option in history]
                yield InformationSet(stage.observations[seen], earlier, reach * mass * own, taken, values)

    def _value(self, after: Any) -> Fraction:
        return Fraction(after.payoff if type(after) is End else self.values[after] + self.game.counts_steps)


def _rounded(mix: Mix, denominator: int) -> list[int]:
    """Whole weights. A mix that is exact stays as it is."""
    shares = [max(Fraction(), Fraction(p).limit_denominator(denominator)) if type(p) is float else p for p in mix]
    if any(share.denominator > 10**3 for share in shares) and any(type(p) is float for p in mix):
        return [max(0, round(p * denominator)) for p in mix]
    scale = math.lcm(*(share.denominator for share in shares))
    return [int(share * scale) for share in shares]


def solve_by_state(
    game: ObservedGame,
    players: Sequence[Sequence[int]],
    seeker: int | None,
    start: Fraction,
    solve_mdp: Solver,
) -> Solution | None:
    """None if a side may not know the state. Raises `TooLarge`."""
    try:
        concurrent = ConcurrentGame(game, players, (game.decisions_of(players[0]), game.decisions_of(players[1])))
    except _NotConcurrent:
        return None
    concurrent.iterate(seeker, start)
    low: Fraction | float = -math.inf
    high: Fraction | float = math.inf
    best = [_DENOMINATORS[-1]] * 2  # for each side, the one that guarantees most
    for denominator in _DENOMINATORS[concurrent.cells > MAX_EXACT_CELLS :]:
        if low != high:
            low, best[0] = max((low, best[0]), (concurrent.guarantee(0, denominator, solve_mdp).low, denominator))
            high, best[1] = min((high, best[1]), (concurrent.guarantee(1, denominator, solve_mdp).high, denominator))
    controller = partial(knowledge_controller, game, partial(concurrent.advice_at, best))
    return Solution(Estimate(low, high), len(concurrent.stages), concurrent.strategy, controller)
