"""`ruleproof sweep`: check each contract at each point of a grid, and resume where an earlier run stopped."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from ..project.sweep_grid import Grid
from ..workers.sweep_tasks import Outcome, check_at
from .collection import OnProgress, RunConfig
from .point_checks import agreed_defaults, point_checker


@contextmanager
def sweep(
    targets: Sequence[str],
    words: Sequence[str],
    grid: Grid,
    config: RunConfig,
    cluster: str | None,
    on_progress: OnProgress,
    notify: Callable[[str], None],
) -> Iterator[tuple[list[list[Outcome]], list[dict[str, str]]]]:
    """Gives each contract's outcome at each point, and the defaults that the swept settings have in its file.

    The journal is deleted when the `with` block ends normally, so a report that cannot be written loses no work. It is
    kept if some outcomes are errors, so that the next run retries only those.
    """
    with point_checker(targets, words, grid, config, cluster, notify, "sweep", asdict(grid)) as checker:
        chosen, done = checker.chosen, checker.done
        cases = [(point, contract) for point in grid.points for contract in chosen]
        if done:
            notify(f"Resuming: {len(done):,} of {len(cases):,} checks are already done.")
        outcomes = checker.check(
            check_at, dict(enumerate(cases)), lambda doing: on_progress(len(done), len(cases), doing)
        )
    defaults = [agreed_defaults([checker.defaults[contract.file]]) for contract in chosen]
    yield [outcomes[first :: len(chosen)] for first in range(len(chosen))], defaults
    if all(result.verdict != "error" for result, *_ in outcomes):
        checker.journal.discard()
