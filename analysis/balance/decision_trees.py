"""Short decision trees of least total regret: by exhaustive search to depth 2, and greedily below that.

A tree is only a candidate. Its worth is found by solving the game under it, so nothing rests on the fit.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import Any, TypeAlias

import numpy as np

from .observations import Observation
from .source_text import literal_of, number_source

_ILLEGAL = 1e6  # the cost of an answer that is not among the options; a regret is at most 1
_MIN_GAIN = 1e-9
_MAX_ANSWERS, _MAX_ROOT_THRESHOLDS, _MAX_ROWS = 24, 20, 4000
_MAX_CATEGORIES, _MAX_INDICATORS = 8, 32  # of one feature, and of all


@dataclass(frozen=True)
class Split:
    feature: str
    threshold: bool | int | Fraction  # `low` is for the values up to it
    low: "Tree"
    high: "Tree"


Tree: TypeAlias = Split | str  # a leaf is the source of its answer


def depth_of(tree: Tree) -> int:
    return 0 if isinstance(tree, str) else 1 + max(depth_of(tree.low), depth_of(tree.high))


def body_of(tree: Tree, indent: str = "    ") -> list[str]:
    if isinstance(tree, str):
        return [f"{indent}return {tree}"]
    if isinstance(tree.threshold, bool):
        is_low, is_high = f"not {tree.feature}", tree.feature
    else:
        is_low, is_high = (f"{tree.feature} {sign} {number_source(tree.threshold)}" for sign in ("<=", ">"))
    if {tree.low, tree.high} == {"True", "False"}:
        return [f"{indent}return {is_low if tree.low == 'True' else is_high}"]
    is_low_first = depth_of(tree.low) + isinstance(tree.threshold, bool) <= depth_of(tree.high)
    test, first, rest = (is_low, tree.low, tree.high) if is_low_first else (is_high, tree.high, tree.low)
    return [f"{indent}if {test}:", *body_of(first, indent + "    "), *body_of(rest, indent)]


def _with_indicators(seen: Sequence[Observation], names: dict[str, Any]) -> list[dict[str, Any]]:
    """The features that every observation has. One that is not always a number becomes a test for each common value."""
    columns, indicators = dict[str, list[Any]](), dict[str, list[bool]]()
    for name in (name for name in seen[0].features if all(name in each.features for each in seen)):
        values = [each.features[name] for each in seen]
        if all(type(value) in (bool, int, Fraction) for value in values):
            columns[name] = values
        elif (common := Counter(values).most_common(_MAX_CATEGORIES))[1:]:
            for value, _ in common:
                if literal := literal_of(value, names):
                    test = f"{name} {'is' if value is None else '=='} {literal}"
                    indicators[test] = [each == value for each in values]
    columns |= islice(indicators.items(), _MAX_INDICATORS)
    return [{name: values[k] for name, values in columns.items()} for k in range(len(seen))]


class TreeFitter:
    """For one decision. A leaf answers with a fixed option, or with one of the numbers that the player sees."""

    def __init__(self, weighted: Sequence[tuple[Observation, float]], names: dict[str, Any]) -> None:
        seen = [each for each, _ in weighted]
        features = _with_indicators(seen, names)
        self.features = list(features[0])
        literals = {id(each): [literal_of(option, names) for option in each.options] for each in seen}
        taken = Counter(literals[id(each)][each.taken] for each in seen)
        self.answers = [text for text, _ in taken.most_common(_MAX_ANSWERS) if text is not None]
        echoes = [name for name in self.features if type(features[0][name]) is type(seen[0].options[0]) is int]
        rows: dict[tuple[Any, ...], Any] = {}
        for (each, weight), shown in zip(weighted, features, strict=True):
            regrets = dict(zip(literals[id(each)], each.regrets or [0.0] * len(each.options), strict=True))
            answers = (*self.answers, *(number_source(shown[name]) for name in echoes))
            costs = np.array([weight * regrets[text] if text in regrets else _ILLEGAL for text in answers])
            if (key := tuple(shown.values())) in rows or len(rows) < _MAX_ROWS:
                rows[key] = rows.get(key, 0) + costs
        self.answers += echoes
        self.costs = np.array(list(rows.values()))
        self.levels = [sorted({key[k] for key in rows}) for k in range(len(self.features))]
        positions = [{value: rank for rank, value in enumerate(values)} for values in self.levels]
        self.ranks = np.array([[at[value] for at, value in zip(positions, key, strict=True)] for key in rows], int)

    def fit(self, depth: int) -> Tree | None:
        """None if no such tree is legal in all that was seen."""
        if not self.answers:
            return None
        cost, tree = self._best(np.arange(len(self.costs)), depth)
        return tree if cost < _ILLEGAL else None

    def _best(self, rows: Any, depth: int) -> tuple[float, Tree]:
        totals = self.costs[rows].sum(axis=0)
        best: tuple[float, Tree] = float(totals.min()), self.answers[int(totals.argmin())]
        if depth == 0 or best[0] < _MIN_GAIN:
            return best
        if depth > 2:
            root = self._best(rows, 2)[1]
            if isinstance(root, str):
                return best
            k = self.features.index(root.feature)
            splits: Any = [(k, self.levels[k].index(root.threshold))]
        else:
            splits = self._best_stumps(rows, totals) if depth == 1 else self._root_splits(rows)
            best = best if depth == 1 else self._best(rows, 1)
        for k, rank in splits:
            is_low = self.ranks[rows, k] <= rank
            (cost, low), (more, high) = (self._best(part, depth - 1) for part in (rows[is_low], rows[~is_low]))
            if cost + more < best[0] - _MIN_GAIN and low != high:
                best = cost + more, Split(self.features[k], self.levels[k][rank], low, high)
        return best

    def _best_stumps(self, rows: Any, totals: Any) -> Iterator[tuple[int, int]]:
        """The best threshold of each feature. Of equal ones it takes the middle, which is furthest from the data."""
        found = []
        for k, levels in enumerate(self.levels):
            below = np.zeros((len(levels), len(self.answers)))
            np.add.at(below, self.ranks[rows, k], self.costs[rows])
            below = below.cumsum(axis=0)[:-1]
            if len(below):
                costs = below.min(axis=1) + (totals - below).min(axis=1)
                ties = np.flatnonzero(costs <= costs.min() + _MIN_GAIN)
                found.append((costs.min(), k, int(ties[(len(ties) - 1) // 2])))
        yield from [min(found)[1:]] if found else ()

    def _root_splits(self, rows: Any) -> Iterator[tuple[int, int]]:
        for k in range(len(self.features)):
            ranks = np.unique(self.ranks[rows, k])[:-1].tolist()
            yield from ((k, rank) for rank in ranks[:: math.ceil(len(ranks) / _MAX_ROOT_THRESHOLDS) or 1])

    def neighbours(self, tree: Tree) -> Iterator[Tree]:
        """The trees that have one threshold at the next value that was seen."""
        if isinstance(tree, Split):
            levels = self.levels[self.features.index(tree.feature)]
            at = levels.index(tree.threshold)
            yield from (replace(tree, threshold=levels[k]) for k in (at - 1, at + 1) if 0 <= k < len(levels) - 1)
            yield from (replace(tree, low=low) for low in self.neighbours(tree.low))
            yield from (replace(tree, high=high) for high in self.neighbours(tree.high))
