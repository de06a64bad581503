"""What the commands share: their configuration, collecting contracts from files, and checking them on an executor."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ...language.core.errors import UsageError, suggest
from ...language.core.paths import short_path
from ...results.listing import Catalogue, ContractEntry
from ...results.stored_counterexample import StoredCounterexample
from ...results.types import Place, Result
from ...solvers.base.options import TIMEOUT, Options
from ..cache.counterexamples import FailureCache
from ..project.discovery import contract_files, holds_examples, selects
from ..project.inputs import Inputs
from ..project.setting_names import require_known
from ..workers import tasks
from ..workers.analysis_tasks import AnalysisRequest
from ..workers.caching import CachingExecutor
from ..workers.executor import Executor, ExecutorFactory, Stopped, Task, WorkerConfig
from ..workers.pool import ProcessPool
from ..workers.relocation import Relocation

# Called with the number of finished tasks, their total, and what each running task is doing, by its name.
OnProgress = Callable[[int, int, dict[str, str]], None]


@dataclass(frozen=True)
class RunConfig:
    """`typed` has the budgets that the command line gives, and `configured` those of [tool.ruleproof]."""

    settings: dict[str, str]
    jobs: int
    typed: dict[str, Any]
    configured: dict[str, Any]
    executor_factory: ExecutorFactory = ProcessPool
    on_inputs: Callable[[Inputs], None] | None = None  # is given what each task has read in the working tree

    @property
    def uses_cache(self) -> bool:
        is_off = os.environ.get("RULEPROOF_NO_CACHE", "") not in ("", "0")
        return bool((self.configured | self.typed).get("cache", True)) and not is_off

    @property
    def options(self) -> Options:
        flags = self.configured | self.typed
        return Options(**{field.name: flags[field.name] for field in fields(Options) if field.name in flags})

    @property
    def timeout(self) -> float:
        return float((self.configured | self.typed).get("timeout", TIMEOUT))

    @property
    def workers(self) -> WorkerConfig:
        return WorkerConfig(self.jobs, self.settings, self.timeout, self.options.max_memory, uses_cache=self.uses_cache)

    def start_executor(self, relocation: Relocation | None = None, **changes: Any) -> Executor:
        """`changes` replace fields of the `WorkerConfig`."""
        executor = self.executor_factory(workers := replace(self.workers, **changes))
        on_inputs = None if relocation else self.on_inputs
        if workers.uses_cache or on_inputs:
            return CachingExecutor(executor, workers, on_inputs, relocation)
        return executor


@dataclass(frozen=True)
class CollectedContract:
    id: str
    file: Path
    entry: ContractEntry

    def stopped(self, why: str) -> Result:
        return Result(self.id, self.entry.promise, "error", self.entry.place, self.entry.known_failure, message=why)


def id_prefixes(files: list[Path]) -> list[str]:
    """An id starts with its file's stem, or with its path where two files share a stem."""
    stems = Counter(file.stem for file in files)
    return [file.stem if stems[file.stem] == 1 else short_path(str(file.with_suffix(""))) for file in files]


Naming = Callable[[list[Path]], list[str]]


def read_catalogues(
    executor: Executor, files: list[Path], solving: bool, naming: Naming = id_prefixes
) -> list[tuple[Path, str, Catalogue]]:
    """Each file, the prefix of its ids, and its catalogue. When `solving`, files with no contracts are left out."""
    read = executor.run([(tasks.catalogue, (file, solving)) for file in files])
    found = [Catalogue(failure=each.why) if isinstance(each, Stopped) else each for each in read]
    kept = [
        (file, c) for file, c in zip(files, found, strict=True) if c.contracts or c.broken or c.failure or not solving
    ]
    return [(file, prefix, c) for (file, c), prefix in zip(kept, naming([file for file, _ in kept]), strict=True)]


class Collection:
    """The contracts of some files that `words` select, and the `errors` of those that could not be loaded."""

    def __init__(
        self, executor: Executor, files: list[Path], words: Sequence[str] = (), naming: Naming = id_prefixes
    ) -> None:
        self.executor, self.catalogues = executor, read_catalogues(executor, files, True, naming)
        self.every = [
            CollectedContract(f"{prefix}/{e.id}", file, e) for file, prefix, c in self.catalogues for e in c.contracts
        ]
        self.chosen = [contract for contract in self.every if selects(words, contract.id)]
        self.errors: list[Result] = []
        for file, prefix, catalogue in self.catalogues:
            top = Place(short_path(str(file)), 1)
            if catalogue.failure:
                failure = Result(prefix, "", "error", catalogue.places.get("") or top, message=catalogue.failure)
                self.errors.append(replace(failure, unloaded=True, lacks_something=catalogue.lacks_something))
            for name, why in catalogue.broken.items():
                if selects(words, f"{prefix}/{name}"):
                    place = catalogue.places.get(name) or top
                    self.errors.append(Result(f"{prefix}/{name}", "", "error", place, message=why))

    def results(
        self,
        config: RunConfig,
        on_progress: OnProgress,
        failures: FailureCache | None = None,
        earlier: Mapping[str, list[StoredCounterexample]] = {},
    ) -> Iterator[Result]:
        """The loading errors, then the results of the contracts that failed last time, then the rest.

        `earlier` has further counterexamples to try, by id.
        """
        yield from self.errors
        yield from check_contracts(self.executor, self.chosen, config, on_progress, failures, earlier)

    def in_order(self, results: list[Result]) -> list[Result]:
        """Sort results into the order of the contracts in their files."""
        position = {contract.id: k for k, contract in enumerate(self.chosen)}
        return sorted(results, key=lambda result: position.get(result.id, -1))

    def analysis_requests(self, chosen: Sequence[CollectedContract], config: RunConfig) -> list[AnalysisRequest]:
        """One for each file that holds some of the `chosen` contracts."""
        requests = []
        for file, _, catalogue in self.catalogues:
            if ids := {contract.entry.id: contract.id for contract in chosen if contract.file == file}:
                declared = [*(entry.id for entry in catalogue.contracts), *catalogue.broken]
                requests.append(
                    AnalysisRequest(file, catalogue.sources, declared, ids, config.settings, config.options)
                )
        return requests


@contextmanager
def collect(
    targets: Sequence[str], words: Sequence[str], config: RunConfig, retry: bool = False
) -> Iterator[Collection]:
    """The contracts that the command line names, with an executor to check them. Raises if there are none."""
    with config.start_executor(retry=retry) as executor:
        collection = Collection(executor, contract_files(targets), words)
        require_settings(config.settings, collection.catalogues)
        if not collection.chosen and not collection.errors:
            raise no_match_error(targets, words, [contract.id for contract in collection.every])
        yield collection


def no_contracts_error(targets: Sequence[str]) -> UsageError:
    return UsageError(
        f"No contracts were found in {', '.join(targets) or 'the configured paths'}. Mark each with @contract."
    )


def no_match_error(targets: Sequence[str], words: Sequence[str], ids: Sequence[str]) -> UsageError:
    near = suggest(" ".join(words), [name.rpartition("/")[2] for name in ids])
    return UsageError(f"No contract matches -k {' '.join(words)}. {near}") if ids else no_contracts_error(targets)


def require_settings(settings: dict[str, str], found: list[tuple[Path, str, Catalogue]]) -> None:
    """Raise if --set names an unknown setting, unless a file failed to load: that file may be the one that has it."""
    every = [catalogue for *_, catalogue in found]
    if not any(c.failure for c in every) and any(c.contracts or c.broken for c in every):
        require_known(settings, {name for c in every for name in c.setting_names})


def recall_counterexamples(
    chosen: Sequence[CollectedContract], failures: FailureCache
) -> dict[str, list[StoredCounterexample]]:
    """The counterexamples that earlier checks cached, by id.

    Those of known failures are left out. With their help a check could pass here, and fail on a machine with no cache.
    """
    found = {c.id: failures.recall(c.file, c.entry.id) for c in chosen if c.entry.known_failure is None}
    return {name: stored for name, stored in found.items() if stored is not None}


def check_contracts(
    executor: Executor,
    chosen: Sequence[CollectedContract],
    config: RunConfig,
    on_progress: OnProgress,
    failures: FailureCache | None = None,
    earlier: Mapping[str, list[StoredCounterexample]] = {},
) -> Iterator[Result]:
    """Contracts with a cached counterexample go first, so that a failure which remains is reported at once."""
    known = recall_counterexamples(chosen, failures) if failures else {}
    chosen = sorted(chosen, key=lambda contract: contract.id not in known)
    work: list[Task] = [
        (tasks.check, (c.file, c.entry.id, c.id, config.options, [*known.get(c.id, ()), *earlier.get(c.id, ())]))
        for c in chosen
    ]
    for result, contract, task in zip(
        run_with_progress(executor, work, [c.id for c in chosen], on_progress), chosen, work, strict=True
    ):
        if isinstance(result, Stopped):
            result = contract.stopped(result.why)
        elif result.known_failure and result.settings and result.verdict in ("proved", "tested"):
            result.mended_by_settings = _fails_by_default(task, config)
        result.is_worked_example = holds_examples(contract.file)
        if failures:
            failures.note(contract.file, contract.entry.id, result)
        yield result


def run_with_progress(
    executor: Executor, work: Sequence[Task], names: Sequence[str], on_progress: OnProgress
) -> Iterator[Any]:
    """The tasks' results, in order."""
    done = 0

    def on_status(doing: dict[int, str]) -> None:
        on_progress(done, len(work), {names[k]: text for k, text in doing.items()})

    for result in executor.run(work, on_status):
        done += 1
        yield result


def _fails_by_default(task: Task, config: RunConfig) -> bool:
    """Whether the contract is refuted without --set."""
    with config.start_executor(settings={}) as executor:
        (result,) = executor.run([task])
    return isinstance(result, Result) and result.verdict == "refuted"
