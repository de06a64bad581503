"""The search of `tune` beside a random one, in points checked. The seeds share the result of each check."""

import os
import sys
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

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


def by_tuning(space, observe, seed):
    """The points until one works, the points in all, and the answer."""
    search = Search(space, BUDGET, seed)
    while points := search.propose():
        search.history[points[0]] = list(observe(points[0]))
    return 1 + list(map(is_feasible, search.history.values())).index(True), len(search.history), search.best


def at_random(space, observe, seed):
    """The points until one works, and that point. None is tried twice."""
    generator, tried = Random(seed), set()
    while True:
        tried.add(point := tuple(map(generator.randrange, space.shape)))
        if is_feasible(observe(point)):
            return len(tried), point


def main() -> bool:
    grid, config = parse_grid(OVER, (), is_walked=False), RunConfig({}, 1, {"cache": False}, {})
    with point_checker([str(FILE)], [], grid, config, None, print, "benchmark", None) as checker:
        today = agreed_defaults(checker.defaults.values())
        space = Space([Axis.of(name, values, today[name], True) for name, values in grid.values.items()])

        def observe(point):
            for contract in checker.chosen:
                case = {f"{point} {contract.id}": (space.settings(point), contract)}
                ((result, _, margins),) = checker.check(measure_at, case, lambda _: None)
                yield Observation(result.verdict == "proved", margins)

        def size(point):
            return float(sum(axis.shares[k] for axis, k in zip(space.axes, point, strict=True)))

        first, whole, tuned = zip(*(by_tuning(space, observe, seed) for seed in SEEDS), strict=True)
        print(f"tune: the first that works after {first}, {whole} in all; mean change {mean(map(size, tuned)):.2f}")
        drawn, found = zip(*(at_random(space, observe, seed) for seed in SEEDS), strict=True)
        print(f"random: the first that works after {drawn}; mean change {mean(map(size, found)):.2f}")
    passed = [
        meets("points until one works, times a random search's", mean(first) / mean(drawn), most=0.5),
        meets(f"most points in all, of {space.size:,}", max(whole), most=100),
    ]
    return all(passed)


if __name__ == "__main__":
    with TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        sys.exit(not main())
