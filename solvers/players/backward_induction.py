"""Backward induction for any number of seats (max^n), in fractions. Equally good moves are equally likely.

The values are those of full sight. They stand only if all the decisions that look alike to a seat have the same best
moves, since the strategy is then a function of what is seen, and no seat could gain even by seeing everything.
"""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul

from .explicit_game import ExplicitGame, Node

Values = tuple[Fraction, ...]  # by seat


def _last_to_first(root: Node) -> list[Node] | None:
    """None if there is a cycle."""
    is_done, order, stack = {root: False}, [], [(root, iter(root.children))]
    while stack:
        for child in stack[-1][1]:
            if child not in is_done:
                is_done[child] = False
                stack.append((child, iter(child.children)))
                break
            if not is_done[child]:
                return None
        else:
            order.append(stack.pop()[0])
            is_done[order[-1]] = True
    return order


def _mean(values: Sequence[Values], weights: Sequence[int] | None = None) -> Values:
    if all(each == values[0] for each in values):
        return values[0]
    weights = weights or [1] * len(values)
    return tuple(Fraction(sum(map(mul, weights, seat)), sum(weights)) for seat in zip(*values, strict=True))


def find_best_moves(game: ExplicitGame) -> dict[Node, dict[int, int]] | None:
    """The positions of each decision's best options, each with weight 1. None for a cycle, or a secret that matters."""
    if (order := _last_to_first(game.root)) is None:
        return None
    if not game.decisions:
        return {}
    values, moves, seen = dict(game.scores), {}, dict[int, list[int]]()
    for node in order:
        if node.seat is not None and node.children[1:]:
            own = game.seats.index(node.seat)
            options = [values[node.children[position]] for position in node.order]
            most = max(each[own] for each in options)
            best = [k for k, each in enumerate(options) if each[own] == most]
            if node.observation is not None and seen.setdefault(node.observation, best) != best:
                return None
            values[node], moves[node] = _mean([options[k] for k in best]), {node.order[k]: 1 for k in best}
        elif node.children:
            values[node] = _mean([values[child] for child in node.children], node.weights)
    return moves
