"""The optimal options at each decision of a graph that is solved as a game of perfect information."""

import math

from ..exhaustive.solve.graph_analysis import subgame_of
from ..exhaustive.solve.values import Valuation
from .controller import Advice

_EXACT_WORK = 40_000_000


def solve_every_node(valuation: Valuation) -> bool:
    """In fractions if that is affordable, and else in bounds. Returns whether the graph has a cycle."""
    valuation.bound_everywhere()
    valuation.solve_everywhere(_EXACT_WORK)
    return bool(subgame_of(valuation.graph, valuation.objective).find_sccs())


class GraphAdvice:
    """In a cycle, a move may keep the value and put the goal off for ever. Those that get nearer are then the best."""

    def __init__(self, valuation: Valuation) -> None:
        self.valuation, self.is_cyclic = valuation, solve_every_node(valuation)

    def at(self, node: int) -> Advice:
        valuation, measure = self.valuation, self.valuation.measure
        children, is_own = valuation.graph.children(node), valuation.graph.tag[node] == measure.by
        is_raising = is_own == (measure.push == "max")
        bounds = [(v.low, v.high) if is_raising else (-v.high, -v.low) for v in map(valuation.value_at, children)]
        floor = max(low for low, _ in bounds)
        best = [high >= floor for _, high in bounds]
        if self.is_cyclic and (is_raising if measure.kind == "probability" else is_own):
            distances = [
                valuation.distance_at(each) if ok else math.inf for each, ok in zip(children, best, strict=True)
            ]
            within = max(min(distances), valuation.distance_at(node) - 1)
            best = [distance <= within for distance in distances]
        return Advice(best, False, [float(floor - high) if high < floor else 0.0 for _, high in bounds])
