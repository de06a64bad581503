"""The work behind each command: find the contracts, hand them to workers, and gather the results."""

from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..language.errors import UsageError, suggest
from ..solvers.catalogue import Catalogue, ContractEntry
from ..solvers.faults import short_path
from ..solvers.options import Options
from ..solvers.results import ERROR, Answer, Result
from . import tasks
from .targets import contract_files, game_source, selects
from .workers import Pool, Stopped, Task

# Told how many contracts are done, of how many, and what is being done for the others.
Watcher = Callable[[int, int, dict[str, str]], None]


@dataclass(frozen=True)
class Setup:
    settings: dict[str, str]
    options: Options
    jobs: int
    timeout: float

    def pool(self) -> Pool:
        return Pool(self.jobs, self.settings, self.timeout)


def prefixes(files: list[Path]) -> list[str]:
    """An id starts with its file's stem, or with its path where two files share a stem."""
    stems = Counter(file.stem for file in files)
    return [file.stem if stems[file.stem] == 1 else short_path(str(file.with_suffix(""))) for file in files]


def _catalogues(pool: Pool, targets: Sequence[str], solving: bool) -> list[tuple[Path, str, Catalogue]]:
    files = contract_files(targets)
    read = pool.run([(tasks.catalogue, (file, solving)) for file in files])
    found = [Catalogue(failure=each.why) if isinstance(each, Stopped) else each for each in read]
    if not any(catalogue.failure for catalogue in found) and any(c.contracts or c.broken for c in found):
        tasks.require_known(pool.settings, {name for catalogue in found for name in catalogue.setting_names})
    kept = [
        (file, c) for file, c in zip(files, found, strict=True) if c.contracts or c.broken or c.failure or not solving
    ]
    return [(file, prefix, c) for (file, c), prefix in zip(kept, prefixes([file for file, _ in kept]), strict=True)]


def _none_found(targets: Sequence[str]) -> UsageError:
    return UsageError(
        f"No contracts were found in {', '.join(targets) or 'the configured paths'}. Mark each with @contract."
    )


def none_chosen(targets: Sequence[str], words: Sequence[str], ids: Sequence[str]) -> UsageError:
    near = suggest(" ".join(words), [name.rpartition("/")[2] for name in ids])
    return UsageError(f"No contract matches -k {' '.join(words)}. {near}") if ids else _none_found(targets)


def listing(targets: Sequence[str], words: Sequence[str], setup: Setup) -> list[tuple[str, Catalogue]]:
    with setup.pool() as pool:
        found = _catalogues(pool, targets, solving=False)
    for _, prefix, catalogue in found:
        entries = (replace(entry, id=f"{prefix}/{entry.id}") for entry in catalogue.contracts)
        catalogue.contracts = [entry for entry in entries if selects(words, entry.id)]
    listed = [(prefix, c) for _, prefix, c in found if c.contracts or c.models or c.policies or c.broken or c.failure]
    if not listed:
        raise _none_found(targets)
    return listed


def check(
    targets: Sequence[str], words: Sequence[str], setup: Setup, watcher: Watcher
) -> Generator[Result, None, None]:
    with setup.pool() as pool:
        errors: list[Result] = []
        chosen: list[tuple[str, ContractEntry, Task]] = []
        names: list[str] = []
        for file, prefix, catalogue in _catalogues(pool, targets, solving=True):
            if catalogue.failure:
                errors.append(Result(prefix, "", "error", message=catalogue.failure))
            broken = (Result(f"{prefix}/{name}", "", "error", message=why) for name, why in catalogue.broken.items())
            errors += [result for result in broken if selects(words, result.id)]
            for entry in catalogue.contracts:
                names.append(name := f"{prefix}/{entry.id}")
                if selects(words, name):
                    chosen.append((name, entry, (tasks.check, (file, entry.id, name, setup.options))))
        if not chosen and not errors:
            raise none_chosen(targets, words, names)
        yield from errors
        done = 0

        def watch(doing: dict[int, str]) -> None:
            watcher(done, len(chosen), {chosen[k][0]: text for k, text in doing.items()})

        for result, (name, entry, task) in zip(pool.run([task for *_, task in chosen], watch), chosen, strict=True):
            done += 1
            if isinstance(result, Stopped):
                result = Result(name, entry.promise, "error", entry.place, entry.known_failure, message=result.why)
            elif result.known_failure and result.settings and result.verdict in ("proved", "tested"):
                result.mended_by_settings = _fails_by_default(task, setup)
            yield result


def _fails_by_default(task: Task, setup: Setup) -> bool:
    with replace(setup, settings={}).pool() as pool:
        (result,) = pool.run([task])
    return isinstance(result, Result) and result.verdict == "refuted"


def ask(game: str, goal: str, policies: tuple[str, ...], odds: bool, setup: Setup, watcher: Watcher) -> Answer:
    task = (tasks.ask, (*game_source(game), goal, policies, odds, setup.options))
    with setup.pool() as pool:
        (answer,) = pool.run([task], lambda doing: watcher(0, 1, dict.fromkeys([game], doing.get(0, ""))))
    return answer if isinstance(answer, Answer) else Answer(ERROR, message=answer.why)
