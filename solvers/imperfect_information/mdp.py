"""Solving a derived game of perfect information, such as a belief MDP, with the algorithms for full sight."""

import heapq
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ...language.claims import Measure
from ..exhaustive.explore.game_graph import CHANCE, CHOICE, END, GOAL, OUTSIDE, ROOT, STATE, ListedNode, graph_of
from ..exhaustive.solve.values import Ends, Valuation
from .controller import Advice
from .graph_advice import GraphAdvice


@dataclass(frozen=True)
class End:
    payoff: Fraction


class Lottery(NamedTuple):
    weights: Mapping[Any, int | Fraction]  # of each `End`, and of each key of a `Choice`
    steps: Fraction  # that it takes, on average


class Choice(NamedTuple):
    player: int
    options: Sequence[Lottery]


Path = tuple[tuple[Any, int], ...]  # the keys of earlier choices, each with the option taken


class Mdp:
    def __init__(self, measure: Measure, insists: bool, first: Lottery, choice_at: Callable[[Any], Choice]) -> None:
        self.measure, self.first = measure, first
        self._nodes: list[ListedNode] = [(OUTSIDE, 0, [], ())] * (ROOT + 1)
        self._numbers: dict[Hashable, int] = {}
        self._waiting: list[Hashable] = []
        self.choices: dict[Hashable, Choice] = {}
        self._nodes[ROOT] = STATE, 0, [self._lottery(first)], ()
        while self._waiting:
            key = self._waiting.pop()
            choice = self.choices[key] = choice_at(key)
            self._nodes[self._numbers[key]] = CHOICE, choice.player, list(map(self._lottery, choice.options)), ()
        ends = sorted((number, key.payoff) for key, number in self._numbers.items() if type(key) is End)
        scored = Ends(np.array([number for number, _ in ends], np.int32), [p for _, p in ends], np.arange(len(ends)))
        self.graph, large_weights = graph_of(self._nodes)
        self._valuation = Valuation(self.graph, large_weights, len(self.choices), measure, scored)
        self.value = self._valuation.estimate(insists)

    def _add(self, kind: int, children: list[int], weights: Sequence[int | Fraction] = ()) -> int:
        scale = math.lcm(*(weight.denominator for weight in weights))
        tag = int(kind == STATE)  # The state numbered 0 comes before the start, and counts as no step.
        self._nodes.append((kind, tag, children, [int(weight * scale) for weight in weights]))
        return len(self._nodes) - 1

    def _node(self, key: Hashable) -> int:
        if key not in self._numbers:
            is_goal = type(key) is End and self.measure.kind == "probability" and key.payoff == 1
            self._numbers[key] = self._add(GOAL if is_goal else END, [])
            self._waiting += [] if type(key) is End else [key]
        return self._numbers[key]

    def _lottery(self, lottery: Lottery) -> int:
        node = self._add(CHANCE, list(map(self._node, lottery.weights)), list(lottery.weights.values()))
        if self.measure.kind != "length" or not lottery.steps:
            return node
        # Only state nodes count as steps. A loop that is taken at odds of r to 1 passes r of them on average.
        loop = len(self._nodes) + 1
        return self._add(CHANCE, [self._add(STATE, [loop]), node], [lottery.steps, 1])

    @cached_property
    def _advice(self) -> GraphAdvice:
        return GraphAdvice(self._valuation)

    def advice_at(self, key: Hashable) -> Advice:
        return self._advice.at(self._numbers[key])

    def likeliest_choices(self) -> Iterator[tuple[Any, Path, Fraction, int, list[Fraction]]]:
        """Under best play for a probability: each key, a path to it with its odds, the best option and every value."""
        order, seen = count(), set[Hashable]()
        waiting: list[tuple[Fraction, int, Hashable, Path]] = []

        def push(lottery: Lottery, reach: Fraction, path: Path) -> None:
            total = sum(lottery.weights.values())
            for key, weight in lottery.weights.items():
                heapq.heappush(waiting, (-reach * weight / total, next(order), key, path))

        push(self.first, Fraction(1), ())
        while waiting:
            unlikeliness, _, key, path = heapq.heappop(waiting)
            if key in self.choices and key not in seen:
                seen.add(key)
                best = self.advice_at(key).shares.index(1)
                bounds = map(self._valuation.value_at, self.graph.children(self._numbers[key]))
                yield key, path, -unlikeliness, best, [Fraction(each.low + each.high) / 2 for each in bounds]
                push(self.choices[key].options[best], -unlikeliness, (*path, (key, best)))


Solver = Callable[[Lottery, Callable[[Any], Choice]], Mdp]
