"""`ruleproof sweep`: check each contract at each point of a grid, and resume where an earlier run stopped."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from ...language.core.errors import UsageError
from ...language.core.paths import short_path
from ...results.listing import Catalogue, ContractEntry
from ..cache.journal import Journal
from ..cache.version_key import digest_installed_packages, version_key
from ..project.dependencies import Dependencies, Digests, digest
from ..project.discovery import contract_files, selects
from ..project.environment import Stamp
from ..project.setting_names import require_known
from ..project.sweep_grid import Grid
from ..workers import sweep_tasks
from ..workers.cluster import executor_for
from ..workers.executor import Executor, Stopped
from ..workers.sweep_tasks import Outcome
from .collection import CollectedContract, OnProgress, RunConfig, id_prefixes, no_match_error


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
    workers = replace(config.workers, settings={}, retry=True)  # Each task brings its own settings.
    with _naming_over_in_errors(grid), config.executor_factory(workers) as local:
        chosen, needs = _collect(local, targets, words, grid, config)
        defaults = _find_defaults(local, chosen, grid, config)
        cases = [(point, contract) for point in grid.points for contract in chosen]
        question = [asdict(grid), config.settings, asdict(config.options), [(c.id, str(c.file)) for c in chosen]]
        journal = Journal([question, needs.files, os.getcwd(), version_key(), digest_installed_packages()], notify)
        files = _FileVersions(needs.files, cluster is not None)
        saved = [entry for entry in journal.entries() if not files.changed(entry[2])]

        def on_status(doing: dict[int, str]) -> None:
            on_progress(len(done), len(cases), {_label(*cases[left[k]]): text for k, text in doing.items()})

        with executor_for(local, cluster, workers, needs, notify) as executor:
            valid = _still_valid({Stamp(*stamp) for *_, stamp in saved}, executor)
            done = {k: outcome for k, outcome, _, stamp in saved if stamp in valid}
            if done:
                notify(f"Resuming: {len(done):,} of {len(cases):,} checks are already done.")
            left = [k for k in range(len(cases)) if k not in done]
            tasks = [
                (sweep_tasks.check_at, (config.settings | point, c.file, c.entry.id, c.id, config.options))
                for point, c in (cases[k] for k in left)
            ]
            for task, answer in executor.as_completed(tasks, on_status):
                k = left[task]
                if isinstance(answer, Stopped):
                    answer = (cases[k][1].stopped(answer.why), [], {}), {}, None
                outcome, read, stamp = answer
                files.require_unchanged(read)
                done[k], result = outcome, outcome[0]
                # An error may be the machine's fault, so it is tried again.
                if result.verdict != "error" and not result.may_rest_on_a_program:
                    journal.add([k, outcome, {f: d for f, d in read.items() if f not in needs.files}, stamp])
    for k, (result, *_) in done.items():
        if result.place is None:
            entry = cases[k][1].entry
            result.promise, result.place, result.known_failure = entry.promise, entry.place, entry.known_failure
    yield [[done[k] for k in range(first, len(cases), len(chosen))] for first in range(len(chosen))], defaults
    if all(result.verdict != "error" for result, *_ in done.values()):
        journal.discard()


def _find_defaults(
    executor: Executor, chosen: list[CollectedContract], grid: Grid, config: RunConfig
) -> list[dict[str, str]]:
    files = list(dict.fromkeys(contract.file for contract in chosen))
    answers = executor.run([(sweep_tasks.find_defaults, (config.settings, file, grid)) for file in files])
    found = {file: each for file, each in zip(files, answers, strict=True) if not isinstance(each, Stopped)}
    return [found.get(contract.file, {}) for contract in chosen]


def _still_valid(stamps: set[Stamp], executor: Executor) -> set[Stamp]:
    """The stamps that match today's environment.

    A worker is asked, since on a cluster the rules see its environment variables and not this machine's.
    """
    answers = executor.as_completed([(sweep_tasks.find_unchanged_stamps, (stamps,))] if stamps else [], lambda _: None)
    return {stamp for _, answer in answers if not isinstance(answer, Stopped) for stamp in answer}


def _label(point: dict[str, str], contract: CollectedContract) -> str:
    return f"{contract.id} at {', '.join(map('='.join, point.items()))}"


@contextmanager
def _naming_over_in_errors(grid: Grid) -> Iterator[None]:
    """A worker's error about a setting names `--set`. Make it name `--over` if the value came from there."""
    try:
        yield
    except UsageError as error:
        if str(error).startswith(tuple(f"--set {name}{end}" for name in grid.values for end in "=:")):
            raise UsageError(str(error).replace("--set", "--over", 1)) from None
        raise


def _collect(
    executor: Executor, targets: Sequence[str], words: Sequence[str], grid: Grid, config: RunConfig
) -> tuple[list[CollectedContract], Dependencies]:
    files, points = contract_files(targets), grid.points
    found: dict[Path, tuple[Catalogue, Dependencies]] = {}
    failures = dict.fromkeys(files, "")
    # A file may need the swept settings in order to load, or may refuse their values at an end of the grid.
    for point in (points[0], points[-1], {}):
        tasks = [(sweep_tasks.inspect_file, (config.settings | point, file, grid)) for file in failures]
        for file, outcome in zip(list(failures), executor.run(tasks), strict=True):
            if isinstance(outcome, Stopped):
                raise UsageError(outcome.why)
            found[file] = outcome
            if why := outcome[0].failure:
                failures[file] = failures[file] or why
            else:
                del failures[file]
    for why in failures.values():
        raise UsageError(why)
    kept = [file for file in files if found[file][0].contracts or found[file][0].broken]
    every = [
        CollectedContract(f"{prefix}/{entry.id}", file, entry)
        for file, prefix in zip(kept, id_prefixes(kept), strict=True)
        for entry in (*found[file][0].contracts, *(ContractEntry(n, "", None, None) for n in found[file][0].broken))
    ]
    chosen, needs = [contract for contract in every if selects(words, contract.id)], Dependencies()
    if not chosen:
        raise no_match_error(targets, words, [contract.id for contract in every])
    require_known([*grid.values, *config.settings], {name for c, _ in found.values() for name in c.setting_names})
    for file in dict.fromkeys(contract.file for contract in chosen):
        needs.add(found[file][1])
    return chosen, needs


class _FileVersions:
    """The digests of the user's files when the sweep first saw them. Every verdict must come from these versions."""

    def __init__(self, first_seen: Digests, remote: bool) -> None:
        self.first_seen, self.remote = dict(first_seen), remote

    def changed(self, read: Digests) -> list[str]:
        self.first_seen |= {file: digest(file) for file in read.keys() - self.first_seen.keys()}
        return [file for file, seen in read.items() if seen != self.first_seen[file]]

    def require_unchanged(self, read: Digests) -> None:
        for file in self.changed(read):
            if self.remote:
                raise UsageError(
                    f"A rule reads {short_path(file)}, but the cluster has no copy of it. To have it sent, read it "
                    "at the top level of a module, by a path from __file__ or from the working directory."
                )
            raise UsageError(f"{short_path(file)} changed during the sweep. Run the sweep again.")
