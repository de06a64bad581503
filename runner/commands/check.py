"""`ruleproof check`: decide each contract, compare with an earlier commit, and run the analyses."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from ...results.check_run import CheckRun
from ...results.pairing import pairs_that_hold
from ...results.types import Result
from ..cache.counterexamples import FailureCache
from ..project.git import Commit, repository_root
from .baseline import check_commit, check_old_promises, counterexamples_for
from .collection import OnProgress, RunConfig, collect, recall_counterexamples
from .coverage_and_floats import add_courses, check_floats, measure_coverage
from .readings import check_readings


def check(
    targets: Sequence[str],
    words: Sequence[str],
    config: RunConfig,
    *,
    against: Commit | None = None,
    readings: bool = False,
    floats: bool = False,
    courses: bool = False,
    on_progress: OnProgress = lambda *_: None,
    on_result: Callable[[Result], None] = lambda _: None,
) -> CheckRun:
    """`on_result` is given each result as soon as it is known. Those in the `CheckRun` are in the files' order."""
    started, here = time.monotonic(), Path.cwd()
    with collect(targets, words, config) as collection:
        failures, old, earlier, results = FailureCache(config.settings), None, {}, []
        if against:
            old = check_commit(
                against, targets, words, config, on_progress, recall_counterexamples(collection.chosen, failures)
            )
            earlier = counterexamples_for(collection.chosen, old.baseline)
        for result in collection.results(config, on_progress, failures, earlier):
            results.append(result)
            on_result(result)
        run = CheckRun(collection.in_order(results), config.settings, here, repository_root(here) or here)
        if old:
            pairs = pairs_that_hold(old.baseline.results, run.results)
            run.baseline, run.old_promises = (
                old.baseline,
                check_old_promises(old, pairs, collection, config, on_progress),
            )
        run.coverage = measure_coverage(collection, run.results, config, on_progress)
        if courses:
            add_courses(collection, run.results, config, on_progress)
        if readings:
            run.variations = check_readings(collection, run.results, config, on_progress)
        if floats:
            run.floats = check_floats(collection, run.results, config, on_progress)
    run.seconds = time.monotonic() - started
    return run
