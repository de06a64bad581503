"""Interval iteration: bounds on every node's value, component by component, in doubles that are rounded outward.

The values are the least fixed point of the Bellman operator. In a cycle, both bounds are iterated up from a number that
is certainly too low. The lower one rounds down, so it never exceeds the fixed point. The upper one rounds up, and is
used only once a whole sweep leaves it unchanged: it is then a pre-fixed point, and by Knaster-Tarski the least fixed
point lies below it. A small change between sweeps proves nothing, so it is never a reason to stop.

With negative rewards, no such number is known beforehand. The lower bounds are then first decreased until the operator
strictly increases every one. A strategy that is greedy for them gains at every node, so it cannot stay in an end
component, none of which has a positive reward. It therefore ends the run, and is worth at least those bounds.
"""

import sys

from ...native.jit import inline, kernel
from ...native.structs import Doubles, Struct
from ..explore.game_graph import AVERAGE, MAX, MIN, REWARD, ROOT
from .graph_analysis import CYCLIC, Subgame

_ROUNDING = sys.float_info.epsilon  # twice what one operation can lose
_TINY = 1e-300  # more than is lost where numbers are too small for a double
_NEGLIGIBLE = 1e-25  # the least error of a negative mean, so that an iteration that approaches 0 soon stops
_HUGE = 1e250
_INFINITY = float("inf")

# A sweep narrows both bounds, increases both, or decreases each lower bound that the operator would not increase.
_NARROW, _INCREASE, _DECREASE = range(3)


class Iteration(Struct):
    """Rewards lie from -1 to 1."""

    sweeps: int  # the limit for one component
    work: int  # nodes that may still be visited in cycles
    is_exhausted: int  # whether either ran out
    step_reward: int  # at each state
    reward_low: Doubles  # by the tag of a REWARD node
    reward_high: Doubles


@inline
def _error_below_zero(least: float, error: float) -> float:
    """What a mean can lose to cancellation if this is its least term, beyond its relative error."""
    return _NEGLIGIBLE - 2 * error * least if least < 0 else 0.0


@inline
def _add(value: float, reward: float, outward: float) -> float:
    total = value + reward
    return total + outward * _ROUNDING * min(max(total, -total), _HUGE) if reward != 0 else value


@inline
def _update(subgame: Subgame, node: int, iteration: Iteration, mode: int) -> int:
    """Apply the Bellman operator at one node, and return whether its bounds changed."""
    graph, role = subgame.graph, subgame.role[node]
    first, last = graph.start[node], graph.start[node + 1]
    low, high = subgame.low[graph.child[first]], subgame.high[graph.child[first]]
    if role == MAX:
        for edge in range(first + 1, last):
            low, high = max(low, subgame.low[graph.child[edge]]), max(high, subgame.high[graph.child[edge]])
    elif role == MIN:
        for edge in range(first + 1, last):
            low, high = min(low, subgame.low[graph.child[edge]]), min(high, subgame.high[graph.child[edge]])
    elif role == AVERAGE:
        below, above, total, at, least_high = 0.0, 0.0, 0.0, graph.tag[node] - first, high
        for edge in range(first, last):
            child, weight = graph.child[edge], graph.weight[at + edge]
            below, above, total = (
                below + weight * subgame.low[child],
                above + weight * subgame.high[child],
                total + weight,
            )
            low, high = min(low, subgame.low[child]), max(high, subgame.high[child])
            least_high = min(least_high, subgame.high[child])
        error, slack = (last - first + 4) * _ROUNDING, _TINY * max(1.0, min(high, _HUGE))
        low = max(low, below / total * (1 - error) - slack - _error_below_zero(low, error))
        high = min(high, above / total * (1 + error) + slack + _error_below_zero(least_high, error))
    elif graph.kind[node] == REWARD:
        tag = graph.tag[node]
        low, high = _add(low, iteration.reward_low[tag], -2.0), _add(high, iteration.reward_high[tag], 2.0)
    elif node != ROOT:
        low, high = _add(low, float(iteration.step_reward), -2.0), _add(high, float(iteration.step_reward), 2.0)
    if mode == _DECREASE:
        if subgame.low[node] < low or subgame.low[node] == -_INFINITY:
            return False
        subgame.low[node] = low - 1
        return True
    low = max(low, subgame.low[node])
    high = max(high, subgame.high[node]) if mode == _INCREASE else min(high, subgame.high[node])
    changed = low != subgame.low[node] or high != subgame.high[node]
    subgame.low[node], subgame.high[node] = low, high
    return int(changed)


@kernel
def _sweep(subgame: Subgame, first: int, last: int, iteration: Iteration, mode: int) -> int:
    changed = 0
    for k in range(first, last):
        changed |= _update(subgame, subgame.order[k], iteration, mode)
    return changed


@kernel
def _iterate_to_fixpoint(subgame: Subgame, first: int, last: int, iteration: Iteration, mode: int) -> int:
    for sweeps in range(iteration.sweeps):
        if not _sweep(subgame, first, last, iteration, mode):
            return True
        iteration.work -= last - first
        if iteration.work < 0 and sweeps > 50:
            break
    iteration.is_exhausted = True
    return False


@inline
def _fill(subgame: Subgame, first: int, last: int, bounds: Doubles, value: float) -> int:
    for k in range(first, last):
        bounds[subgame.order[k]] = value
    return 0


@inline
def _find_lower_bounds(subgame: Subgame, first: int, last: int, iteration: Iteration) -> int:
    graph, least_exit = subgame.graph, _HUGE
    for k in range(first, last):
        for edge in range(graph.start[subgame.order[k]], graph.start[subgame.order[k] + 1]):
            if subgame.low[graph.child[edge]] > -_INFINITY:
                least_exit = min(least_exit, subgame.low[graph.child[edge]])
    _fill(subgame, first, last, subgame.low, least_exit)
    if least_exit < _HUGE and _iterate_to_fixpoint(subgame, first, last, iteration, _DECREASE):
        return True
    _fill(subgame, first, last, subgame.low, -_INFINITY)
    return False


@inline
def _bound_cycle(subgame: Subgame, first: int, last: int, iteration: Iteration) -> int:
    """Where the upper bounds find no fixed point, they descend from what they were at first."""
    node = subgame.order[first]
    max_value = subgame.high[node]
    if subgame.low[node] > -_INFINITY or _find_lower_bounds(subgame, first, last, iteration):
        for k in range(first, last):
            subgame.high[subgame.order[k]] = max(subgame.low[subgame.order[k]], -1 / _NEGLIGIBLE)
        if _iterate_to_fixpoint(subgame, first, last, iteration, _INCREASE):
            return True
        _fill(subgame, first, last, subgame.high, max_value)
    return _iterate_to_fixpoint(subgame, first, last, iteration, _NARROW)


@kernel
def interval_iteration(subgame: Subgame, iteration: Iteration) -> None:
    """Bound the nodes in `order`, which all start with the same bounds."""
    first = 0
    for k in range(subgame.size):
        if subgame.scc_ends[k] == CYCLIC:
            _bound_cycle(subgame, first, k + 1, iteration)
        elif subgame.scc_ends[k]:
            _sweep(subgame, k, k + 1, iteration, _NARROW)
        first = k + 1 if subgame.scc_ends[k] else first
