"""Checking contracts at points of a grid, here or on a cluster, with a journal to resume from."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ...language.core.errors import UsageError
from ...language.core.paths import short_path
from ...results.listing import Catalogue, ContractEntry
from ...results.types import Result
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
from .collection import CollectedContract, RunConfig, id_prefixes, no_match_error

# A result, the settings that gave way to an explicit argument, and whatever else the task reads from the claim.
Outcome = tuple[Result, list[str], dict[str, Any]]
Case = tuple[dict[str, str], CollectedContract]
Key = int | str  # of a case in the journal
Defaults = dict[str, set[str | None]]


@dataclass
class PointChecker:
    config: RunConfig
    chosen: list[CollectedContract]
    left_out: int  # how many contracts of the targets were not chosen
    defaults: dict[Path, Defaults]
    executor: Executor
    journal: Journal
    done: dict[Key, Outcome]
    files: "_FileVersions"
    sent: Digests  # the files that the journal's key covers

    def check(
        self, task: Callable[..., Any], cases: dict[Key, Case], on_status: Callable[[dict[str, str]], None]
    ) -> list[Outcome]:
        """The outcome of each case. `task` is called as `sweep_tasks.check_at` is, on those that are not yet done."""
        left, config = [key for key in cases if key not in self.done], self.config
        tasks = [
            (task, (config.settings | point, c.file, c.entry.id, c.id, config.options))
            for point, c in (cases[key] for key in left)
        ]

        def show(doing: dict[int, str]) -> None:
            on_status({_label(*cases[left[k]]): text for k, text in doing.items()})

        for k, answer in self.executor.as_completed(tasks, show):
            key = left[k]
            if isinstance(answer, Stopped):
                answer = (cases[key][1].stopped(answer.why), [], {}), {}, None
            outcome, read, stamp = answer
            self.files.require_unchanged(read)
            self.done[key], result = outcome, outcome[0]
            # An error may be the machine's fault, so it is tried again.
            if result.verdict != "error" and not result.may_rest_on_a_program:
                self.journal.add([key, outcome, {f: d for f, d in read.items() if f not in self.sent}, stamp])
        for key, (_, contract) in cases.items():
            if (result := self.done[key][0]).place is None:
                entry = contract.entry
                result.promise, result.place, result.known_failure = entry.promise, entry.place, entry.known_failure
        return [self.done[key] for key in cases]


@contextmanager
def point_checker(
    targets: Sequence[str],
    words: Sequence[str],
    grid: Grid,
    config: RunConfig,
    cluster: str | None,
    notify: Callable[[str], None],
    activity: str,
    key_context: Any,
) -> Iterator[PointChecker]:
    """`activity` is the command's word for its work. `key_context` is whatever the meaning of a `Key` depends on."""
    workers = replace(config.workers, settings={}, retry=True)  # Each task brings its own settings.
    with _naming_over_in_errors(grid), ExitStack() as stack:
        local = stack.enter_context(config.executor_factory(workers))
        chosen, left_out, needs = _collect(local, targets, words, grid, config)
        defaults = _find_defaults(local, chosen, grid, config)
        question = [key_context, config.settings, asdict(config.options), [(c.id, str(c.file)) for c in chosen]]
        key = [activity, question, needs.files, os.getcwd(), version_key(), digest_installed_packages()]
        journal, files = Journal(key, notify), _FileVersions(needs.files, cluster is not None, activity)
        saved = [entry for entry in journal.entries() if not files.changed(entry[2])]
        executor = stack.enter_context(executor_for(local, cluster, workers, needs, notify))
        valid = _still_valid({Stamp(*stamp) for *_, stamp in saved}, executor)
        done = {k: outcome for k, outcome, _, stamp in saved if stamp in valid}
        yield PointChecker(config, chosen, left_out, defaults, executor, journal, done, files, needs.files)


def agreed_defaults(of_files: Iterable[Defaults]) -> dict[str, str]:
    """Each setting's default, where all the models that it reaches agree on one."""
    found: Defaults = {}
    for name, texts in (pair for defaults in of_files for pair in defaults.items()):
        found.setdefault(name, set()).update(texts)
    return {name: text for name, texts in found.items() if len(texts) == 1 and (text := texts.pop()) is not None}


def _find_defaults(
    executor: Executor, chosen: list[CollectedContract], grid: Grid, config: RunConfig
) -> dict[Path, Defaults]:
    files = list(dict.fromkeys(contract.file for contract in chosen))
    answers = executor.run([(sweep_tasks.find_defaults, (config.settings, file, grid)) for file in files])
    unknown: Defaults = {name: {None} for name in grid.values}
    return {file: unknown if isinstance(each, Stopped) else each for file, each in zip(files, answers, strict=True)}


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
) -> tuple[list[CollectedContract], int, Dependencies]:
    files = contract_files(targets)
    found: dict[Path, tuple[Catalogue, Dependencies]] = {}
    failures = dict.fromkeys(files, "")
    # A file may need the swept settings in order to load, or may refuse their values at an end of the grid.
    for point in (*grid.ends, {}):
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
    return chosen, len(every) - len(chosen), needs


class _FileVersions:
    """The digests of the user's files when they were first seen. Every verdict must come from these versions."""

    def __init__(self, first_seen: Digests, remote: bool, activity: str) -> None:
        self.first_seen, self.remote, self.activity = dict(first_seen), remote, activity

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
            raise UsageError(f"{short_path(file)} changed during the {self.activity}. Run the {self.activity} again.")
