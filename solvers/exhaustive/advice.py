"""What optimal play does in the situations that it is likeliest to meet, and what each other move there would cost."""

import heapq
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import count, islice
from typing import Any

from ..native.arithmetic import Unfit
from ..referee import START, Drawn, Offer, Referee, size_of
from ..results import Estimate, Move, Situation
from ..telling import drawn_value, plain
from .diagram import AVERAGE, END, ROOT, SURE
from .trees import Fork, Tree, leaves
from .values import Valuation
from .views import View, view_of

MOST_SITUATIONS = 6
_CANDIDATES = 14  # of which some turn out to be no real choice
_REPLAYS = 20_000  # of one step, in CPython
_MORE_STATES = 300_000  # that may be explored to value the other moves
_CLOSE = Fraction(1, 10**6)  # bounds that are further apart than this give no advice


class _Undrawn(BaseException):
    def __init__(self, offer: Offer, drawn: list[Drawn]) -> None:
        self.offer, self.drawn = offer, drawn


class _Spent(Exception):
    pass


@dataclass
class _Decision:
    step: int
    state: Any
    likelihood: Fraction
    pending: _Undrawn
    trees: list[Tree]  # one an option, with nodes for leaves
    best: int


class _Adviser:
    def __init__(self, valuation: Valuation) -> None:
        self.valuation, self.space, self.view = valuation, valuation.space, valuation.view
        self.replays = _REPLAYS
        self.nodes: dict[Hashable, int] = {}
        # Of two moves that are equally good, one may only put the goal off for ever. The one that is nearer is made.
        best_play, diagram = view_of(self.space.diagram, valuation.sides), self.space.diagram
        best_play.low, best_play.high = self.view.low, self.view.high
        best_play.prune()
        goals = (diagram.kind[: diagram.count] == END) & (diagram.status[: diagram.count] == SURE)
        self.rank = best_play.attracted(goals, valuation.seeker | AVERAGE)

    def _step(self, state: Any, values: tuple[Any, ...]) -> _Undrawn | tuple[Any, int]:
        """The draw that comes after these, or else the next state and its node."""
        remaining, space = list(values[::-1]), self.space

        def pick(offer: Offer) -> Any:
            if remaining:
                return remaining.pop()
            raise _Undrawn(offer, referee.drawn)

        referee = Referee(space.subject.lineup, space.constants, pick)
        self.replays -= 1
        try:
            after, key = referee.move(state)
        except _Undrawn as pending:
            if size_of(pending.offer.options) > self.replays:
                raise _Spent from None
            return pending
        if key not in self.nodes:
            if (number := space.number_of(after, key)) is None:
                raise _Spent
            self.nodes[key] = int(space.store.nodes[number])
        return after, self.nodes[key]

    def _tree(self, state: Any, values: tuple[Any, ...]) -> Tree:
        if not isinstance(result := self._step(state, values), _Undrawn):
            return result[1]
        offer = result.offer
        children = tuple(self._tree(state, (*values, option)) for option in offer.options)
        return Fork(offer.kind, offer.by, children, tuple(offer.weights or (1,) * len(children)))

    def _pushes_up(self, by: int) -> bool:
        return (by == self.valuation.measure.by) == (self.valuation.measure.push == "max")

    def _worth(self, tree: Tree, bounds: Any) -> Fraction:
        if isinstance(tree, int):
            return Fraction(bounds[tree].item())
        parts = [self._worth(child, bounds) for child in tree.children]
        if tree.kind == "choose":
            return max(parts) if self._pushes_up(tree.by) else min(parts)
        return sum((part * weight for part, weight in zip(parts, tree.weights, strict=True)), Fraction()) / sum(
            tree.weights
        )

    def _values(self, trees: list[Tree], view: View) -> list[Estimate]:
        return [Estimate(self._worth(tree, view.low), self._worth(tree, view.high)) for tree in trees]

    def _distance(self, tree: Tree) -> int:
        if isinstance(tree, int):
            return int(self.rank[tree]) or len(self.rank) + 1
        if tree.kind != "choose":
            return min(map(self._distance, tree.children))
        return self._distance(tree.children[self._best(list(tree.children), tree.by)])

    def _best(self, trees: list[Tree], by: int) -> int:
        values = self._values(trees, self.view)
        if not self._pushes_up(by):
            return min(range(len(trees)), key=lambda k: values[k].high)
        floor = max(value.low for value in values)
        tied = [k for k, value in enumerate(values) if value.high >= floor and value.low >= floor - _CLOSE]
        return min(tied, key=lambda k: self._distance(trees[k]))

    def _decisions(self) -> Iterator[_Decision]:
        """Under optimal play, likeliest first."""
        order, seen = count(), set[int]()
        waiting: list[tuple[Fraction, int, int, Any, tuple[Any, ...]]] = [(Fraction(-1), next(order), 0, START, ())]
        while waiting:
            unlikeliness, _, step, state, values = heapq.heappop(waiting)
            result = self._step(state, values)
            if not isinstance(result, _Undrawn):
                after, node = result
                if node not in seen and self.space.diagram.kind[node] != END and self.view.high[node] > 0:
                    seen.add(node)
                    heapq.heappush(waiting, (unlikeliness, next(order), step + 1, after, ()))
                continue
            offer = result.offer
            weights = offer.weights or (1,) * len(offer.options)
            ways = [
                (Fraction(weight, sum(weights)), option) for weight, option in zip(weights, offer.options, strict=True)
            ]
            if offer.kind == "choose" and len(ways) > 1:
                trees = [self._tree(state, (*values, option)) for option in offer.options]
                best = self._best(trees, offer.by)
                yield _Decision(step, state, -unlikeliness, result, trees, best)
                ways = [(Fraction(1), offer.options[best])]
            for share, option in ways:
                heapq.heappush(waiting, (unlikeliness * share, next(order), step, state, (*values, option)))

    def _view_of_every_move(self, decisions: list[_Decision]) -> View:
        """The probe leaves out the moves that cannot be better, and now they are wanted."""
        space, view = self.space, self.view
        nodes = {node for decision in decisions for tree in decision.trees for node in leaves(tree)}
        roots = sorted(node for node in nodes if view.high[node] - view.low[node] > _CLOSE)
        if not roots or not space.is_probed:
            return view
        space.store.most_states = min(space.store.most_states, space.store.count + _MORE_STATES)
        with suppress(Unfit):
            space.probe(self.valuation.sides, roots)
            view = view if space.halted else self.valuation.bounded([ROOT, *sorted(nodes)])[0]
        return view

    def _situation(self, decision: _Decision, view: View) -> Situation | None:
        """None if the choice makes no difference, or is not known well enough."""
        values, offer = self._values(decision.trees, view), decision.pending.offer
        best, moves = values[decision.best], []
        for k, (option, value) in enumerate(zip(offer.options, values, strict=True)):
            better, worse = (best, value) if self._pushes_up(offer.by) else (value, best)
            cost = Estimate(max(Fraction(), better.low - worse.high), max(Fraction(), better.high - worse.low))
            moves.append(Move(plain(option), value, Estimate(Fraction(), Fraction()) if k == decision.best else cost))
        if any(value.high - value.low > _CLOSE for value in values) or not any(move.cost.low for move in moves):
            return None
        made = moves.pop(decision.best)
        return Situation(
            decision.step,
            None if decision.state is START else plain(decision.state),
            list(map(drawn_value, decision.pending.drawn)),
            decision.likelihood,
            offer.name,
            offer.by,
            [made, *sorted(moves, key=lambda move: move.cost.low)],
        )

    def situations(self) -> list[Situation]:
        decisions: list[_Decision] = []
        with suppress(_Spent):
            for decision in islice(self._decisions(), _CANDIDATES):
                decisions.append(decision)
        view = self._view_of_every_move(decisions)
        return list(islice(filter(None, (self._situation(each, view) for each in decisions)), MOST_SITUATIONS))


def advice(valuation: Valuation) -> list[Situation]:
    """For a probability that has been estimated."""
    return _Adviser(valuation).situations()
