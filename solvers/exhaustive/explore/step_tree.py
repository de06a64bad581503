"""Everything that can happen in one step, as a tree with a fork at each draw and a state at each leaf."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from . import game_graph

# Leaves are the numbers of states, or one of these.
DISCARDED, UNLISTED = -game_graph.DISCARDED, -game_graph.UNLISTED


class Fork(NamedTuple):
    """A "chance" fork has whole weights. At a "choose" fork player `by` decides. An "any" fork has no odds."""

    kind: str
    by: int
    children: tuple[Any, ...]
    weights: tuple[int, ...] = ()
    observation: int | None = None  # a number for what the player sees, if that is not everything


Tree: TypeAlias = Fork | int


def fork(kind: str, by: int, children: Iterable[Tree], weights: Sequence[int | Fraction] | None) -> Tree:
    """Build a fork, merging equal children. If only one child is left, return that child instead."""
    if kind in ("choose", "any"):
        distinct = tuple(dict.fromkeys(children))
        return distinct[0] if len(distinct) == 1 else Fork(kind, by, distinct)
    merged: dict[Tree, Any] = {}
    for k, child in enumerate(children):
        merged[child] = merged.get(child, 0) + (1 if weights is None else weights[k])
    if len(merged) == 1:
        (only,) = merged
        return only
    scale = math.lcm(*(weight.denominator for weight in merged.values()))
    return Fork("chance", 0, tuple(merged), tuple(w.numerator * (scale // w.denominator) for w in merged.values()))


def leaves(tree: Tree) -> Iterator[int]:
    if isinstance(tree, int):
        yield tree
        return
    for child in tree.children:
        if isinstance(child, int):
            yield child
        else:
            yield from leaves(child)


def canonical(tree: Tree) -> Any:
    """A key that is equal for two trees that differ only in the order of their children."""
    if isinstance(tree, int):
        return tree
    odds: list[Any] = [Fraction(weight, sum(tree.weights)) for weight in tree.weights] or [None] * len(tree.children)
    return tree.kind, tree.by, frozenset(zip(map(canonical, tree.children), odds, strict=True))
