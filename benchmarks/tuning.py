"""The search of `tune` beside a random one, in points checked. The seeds share the result of each check."""

import os
import sys
from itertools import product
from math import inf
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from processes import ROOT, meets

from ruleproof.analysis.tuning.observations import Observation, is_feasible
from ruleproof.analysis.tuning.search import Search
from ruleproof.analysis.tuning.space import Axis, Space
from ruleproof.runner.commands.collection import RunConfig
from ruleproof.runner.commands.point_checks import agreed_defaults, point_checker
from ruleproof.runner.project.sweep_grid import parse_grid
from ruleproof.runner.workers.tune_tasks import measure_at

FILE = ROOT / "benchmarks/games/boss.py"
OVER = ["hp=20:40:1", "boss=30:60:1", "heal=5:15:1", "heavy_hit=0.3:0.6:0.05"]
SEEDS, BUDGET = range(10), 100


def works_by_induction(hp):
    """Whether both contracts hold, by boss, heal and heavy_hit. This backward induction does not use ruleproof."""
    heals, hit = np.arange(5, 16), np.linspace(0.3, 0.6, 7)[:, None]
    low, is_heavy = np.divmod(np.arange(43), 2)  # 42 habits, and then a place for best play
    to_move, to_be_clawed = np.zeros((2, 3, 61, hp + 1, len(heals), len(hit), len(low)))  # by potions, boss and hp
    to_be_clawed[:, 0] = 1
    for potions, boss, left in product(range(3), range(1, 61), range(1, hp + 1)):
        after = to_be_clawed[potions, :, left]
        after[boss] = to_move[potions, boss, max(0, left - 7) : left].sum(0) / 7
        jab, heavy = after[max(0, boss - 4)], hit * after[max(0, boss - 9)] + (1 - hit) * after[boss]
        drink = to_be_clawed[potions - 1, boss, np.minimum(hp, left + heals), heals - 5] if potions else jab
        odds = np.where((left <= low) & (potions > 0), drink, np.where(is_heavy, heavy, jab))
        odds[..., -1] = np.max([jab, heavy, drink, after[boss]], axis=0)[..., -1]
        to_move[potions, boss, left] = odds
    best, habit = to_move[2, 30:, hp, ..., -1], to_move[2, 30:, hp, ..., :-1].max(-1)
    return (best >= 0.55) & (best <= 0.65) & (habit <= best - 0.05)


def by_tuning(space, observe, seed):
    """The points until one works, the points until the answer, the points in all, and the answer."""
    search = Search(space, BUDGET, seed)
    while points := search.propose():
        search.history[points[0]] = observe(points[0])
    first = 1 + list(map(is_feasible, search.history.values())).index(True)
    return first, 1 + list(search.history).index(search.best), len(search.history), search.best


def at_random(space, observe, seed):
    """The points until one works, and that point. None is tried twice."""
    generator, tried = Random(seed), set()
    while True:
        tried.add(point := tuple(map(generator.randrange, space.shape)))
        if is_feasible(observe(point)):
            return len(tried), point


def ever_nearer_at_random(space, works, seed, goal):
    """The points until one works that is as near as the goal. It skips, free, any that is no nearer than its best."""
    points, bound, checked = list(np.ndindex(works.shape)), inf, 0
    Random(seed).shuffle(points)
    for point in points:
        if space.cost(goal) < bound and space.cost(point) < bound:
            checked += 1
            bound = space.cost(point) if works[point] else bound
    return checked


def main() -> bool:
    grid, config = parse_grid(OVER, (), is_walked=False), RunConfig({}, 1, {"cache": False}, {})
    works = np.array([works_by_induction(int(hp)) for hp in grid.values["hp"]])
    with point_checker([str(FILE)], [], grid, config, None, print, "benchmark", None) as checker:
        today = agreed_defaults(checker.defaults.values())
        space = Space([Axis.of(name, values, today[name], True) for name, values in grid.values.items()])

        def observe(point):
            cases = {f"{point} {each.id}": (space.settings(point), each) for each in checker.chosen}
            outcomes = checker.check(measure_at, cases, lambda _: None)
            seen = [Observation(result.verdict == "proved", margins) for result, _, margins in outcomes]
            assert is_feasible(seen) == works[point], space.settings(point)
            return seen

        def size(point):
            return float(sum(axis.shares[k] for axis, k in zip(space.axes, point, strict=True)))

        first, answered, whole, tuned = zip(*(by_tuning(space, observe, seed) for seed in SEEDS), strict=True)
        print(f"tune: the first that works after {first}, {whole} in all; mean change {mean(map(size, tuned)):.2f}")
        drawn, found = zip(*(at_random(space, observe, seed) for seed in SEEDS), strict=True)
        print(f"random: the first that works after {drawn}; mean change {mean(map(size, found)):.2f}")
    nearer = [ever_nearer_at_random(space, works, seed, goal) for seed, goal in zip(SEEDS, tuned, strict=True)]
    least = min(map(size, np.argwhere(works)))
    print(f"as small a change: tune after {answered}, random after {nearer}; the least that works is {least:.2f}")
    expected = (works.size + 1) / (works.sum() + 1)  # the mean of the negative hypergeometric distribution
    print(f"{works.sum():,} points work, so over all seeds a random search needs {expected:.1f}")
    for name, ratio in {
        "until one works, if neither is charged for today's": (mean(first) - 1) / mean(drawn),
        "until one works, if both are charged for today's": mean(first) / (mean(drawn) + 1),
        "until one works, times a random search's over all seeds": mean(first) / expected,
        "until as small a change, times a random search's": mean(answered) / mean(nearer),
    }.items():
        print(f"{name:<58}{ratio:10.3g}")
    passed = [
        meets("points until one works, times a random search's", mean(first) / mean(drawn), most=0.5),
        meets(f"most points in all, of {space.size:,}", max(whole), most=100),
    ]
    return all(passed)


if __name__ == "__main__":
    with TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        sys.exit(not main())
