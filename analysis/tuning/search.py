"""Constrained Bayesian optimisation on a grid, for the feasible point that is nearest to today's.

The objective is known, so only the constraints are modelled. The search first seeks any feasible point, by the
probability of feasibility; then a nearer one, by constrained expected improvement; and then the leeway of the best.
The models only choose what to check. Each choice depends on the seed and the history alone, so it can be replayed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, product

import numpy as np

from .gaussian_process import GaussianProcess
from .leeway import next_probes
from .observations import Observation, constraints_of, is_feasible, rank_by_miss
from .space import Floats, Point, Points, Space

_CANDIDATES = 3000  # that are scored in one round. A grid with no more has all its points scored.
_MAX_CONSTRAINTS, _MAX_TRAINING = 24, 150
_NEARNESS = 1.5  # the log of the odds that the first phase gives up, to stay one whole range nearer to today
_WORTH_CHECKING = 0.04  # the least chance of feasibility at which a nearer point is tried
_FEW_NEARER = 20  # points, which are all checked to show that there is no smaller change
_PROBES_PER_AXIS = 6  # that are kept back for the leeway


@dataclass
class Search:
    space: Space
    budget: int  # of points
    seed: int = 0
    hints: list[Point] = field(default_factory=list)  # to check before any that the models choose
    floor: int = 0  # the least cost at which a point is believed to be feasible
    history: dict[Point, Sequence[Observation]] = field(default_factory=dict)

    @property
    def best(self) -> Point | None:
        feasible = (point for point, observations in self.history.items() if is_feasible(observations))
        return min(feasible, key=self.space.rank, default=None)

    def is_smallest(self, point: Point) -> bool:
        """Whether some contract was refuted at every point that is nearer to today."""
        return all(map(self._is_ruled_out, self.space.cheaper_than(self.space.cost(point))))

    def is_infeasible(self) -> bool:
        """Whether some contract was refuted at every point of the grid."""
        return len(self.history) == self.space.size and all(map(self._is_ruled_out, self.history))

    def _is_ruled_out(self, point: Point) -> bool:
        return any(each.holds is False for each in self.history.get(point, ()))

    def propose(self, count: int = 1) -> list[Point]:
        """Up to `count` points to check next and add to the history. There are none once the search is over."""
        left = min(self.budget, self.space.size) - len(self.history)
        if (count := min(count, left)) <= 0:
            return []
        if not self.history:
            return [self.space.start]
        best, hints = self.best, [hint for hint in dict.fromkeys(self.hints) if hint not in self.history]
        if best is None:
            return hints[:count] or self._seek_feasible(count)
        spare = self.budget - len(self.history) - min(self.budget // 3, _PROBES_PER_AXIS * len(best))
        return self._seek_nearer(best, count, spare) or next_probes(best, self.space, self.history)[:count]

    def _seek_feasible(self, count: int) -> list[Point]:
        log_chance = self._fit()
        return self._maximise(lambda points: log_chance(points) - _NEARNESS * self.space.distances(points), count)

    def _seek_nearer(self, best: Point, count: int, spare: int) -> list[Point]:
        unchecked = (point for point in self.space.cheaper_than(self.space.cost(best)) if point not in self.history)
        nearer = list(islice(unchecked, _CANDIDATES + 1))
        checks_all = len(nearer) <= (_FEW_NEARER if self.space.size <= self.budget else min(_FEW_NEARER, spare))
        if not nearer or not (checks_all or (spare > 0 and self.space.cost(best) > self.floor)):
            return []
        log_chance, distance = self._fit(), self.space.distances(np.array([best]))[0]

        def log_improvement(points: Points) -> Floats:
            chance, gain = log_chance(points), distance - self.space.distances(points)
            is_wanted = checks_all | ((gain > 1e-12) & (chance > np.log(_WORTH_CHECKING)))
            return np.where(is_wanted, chance + np.log(np.maximum(gain, 1e-12)), -np.inf)

        return self._maximise(log_improvement, count, nearer if len(nearer) <= _CANDIDATES else None)

    def _fit(self) -> Callable[[Points], Floats]:
        """The log of the probability of feasibility, with the constraints taken as independent."""
        models, order = [], rank_by_miss(self.history, self.space)
        for values in constraints_of(self.history)[:_MAX_CONSTRAINTS]:
            known = [point for point in order if point in values][:_MAX_TRAINING]
            models.append(GaussianProcess(self.space.features(np.array(known)), np.array([values[p] for p in known])))

        def log_chance(points: Points) -> Floats:
            x = self.space.features(points)
            return sum((model.log_chance_of_holding(x) for model in models), np.zeros(len(x)))

        return log_chance

    def _maximise(self, score: Callable[[Points], Floats], count: int, among: list[Point] | None = None) -> list[Point]:
        """The best unchecked points. Where there are too many to score, a random sample is refined around its best."""
        rng = np.random.default_rng([self.seed % 2**64, len(self.history)])

        def top(points: Sequence[Point], size: int) -> list[Point]:
            if not (fresh := [point for point in dict.fromkeys(points) if point not in self.history]):
                return []
            scores = score(np.array(fresh)) + 1e-6 * rng.random(len(fresh))  # The seed breaks ties.
            return [fresh[k] for k in np.argsort(-scores)[:size] if np.isfinite(scores[k])]

        if among or self.space.size <= _CANDIDATES + len(self.history):
            return top(among or list(product(*map(range, self.space.shape))), count)
        anywhere = rng.integers(self.space.shape, size=(_CANDIDATES // 3, len(self.space.shape)))
        anchors = [self.space.start, *rank_by_miss(self.history, self.space)[:3]]
        leaders = top([*map(tuple, anywhere.tolist()), *self._scatter(anchors, rng)], max(count, 8))
        return top([*leaders, *self._scatter(leaders or anchors, rng)], count)

    def _scatter(self, anchors: list[Point], rng: np.random.Generator) -> list[Point]:
        """Points around the anchors, from one step to a whole range away. Some settings go back to today's."""
        shape, size = np.array(self.space.shape), (_CANDIDATES // 3, len(self.space.shape))
        points = np.array(anchors)[rng.integers(len(anchors), size=size[0])]
        steps = np.rint(rng.normal(size=size) * shape ** rng.random((size[0], 1))).astype(np.intp)
        points = np.clip(points + steps * (rng.random(size) < min(0.6, 3 / size[1])), 0, shape - 1)
        return list(map(tuple, np.where(rng.random(size) < 0.15, self.space.start, points).tolist()))
