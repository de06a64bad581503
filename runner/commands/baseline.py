"""Checking the contracts as they were at another commit, under that commit's own configuration."""

import ast
import contextlib
import tempfile
import tokenize
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...language.core.errors import UsageError
from ...results.stored_counterexample import StoredCounterexample
from ...results.types import Baseline, Result
from ..project.bounds import Bound
from ..project.config import config_for
from ..project.dependencies import is_local
from ..project.discovery import files_in, places_of
from ..project.git import Commit
from ..project.import_redirect import Redirect
from ..project.old_contracts import Revision, defined_names, find_renames, identifiers, rename
from ..workers import old_contract_tasks
from ..workers.bound_values import Values, read_bounds
from ..workers.dask_files import map_values
from ..workers.executor import Executor, Stopped, Task
from ..workers.relocation import CommitRelocation
from .collection import CollectedContract, Collection, OnProgress, RunConfig, id_prefixes, run_with_progress


@dataclass(frozen=True)
class CheckedCommit:
    """What is kept of a commit once its temporary copy is deleted. Its files are named by today's paths."""

    baseline: Baseline
    sources: dict[str, tuple[Path, dict[Path, str]]]  # by id prefix: a file, and the sources that it may import
    bounds: dict[str, dict[str, Values]]  # by id prefix, and then by the name of the contract


def read_sources(files: Iterable[Path]) -> dict[Path, str]:
    """The text of each file that is valid Python."""
    texts = {}
    for file in files:
        with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(file) as stream:
            ast.parse(text := stream.read())
            texts[file] = text
    return texts


def check_commit(
    commit: Commit,
    targets: Sequence[str],
    words: Sequence[str],
    config: RunConfig,
    on_progress: OnProgress,
    failures: Mapping[str, list[StoredCounterexample]],
) -> CheckedCommit:
    """Today's cached counterexamples, `failures`, are tried there too, lest a branch be blamed for an older bug."""
    baseline, here, places = Baseline(commit.ref, commit.id, []), Path.cwd(), places_of(targets)
    for place in places:
        if is_local(str(place)) and not place.is_relative_to(commit.top):
            raise UsageError(
                f"--against {commit.ref}: {place} is outside the repository at {commit.top}. "
                "Run the command in the repository that holds the contracts."
            )

    def on_status(done: int, total: int, doing: dict[str, str]) -> None:
        on_progress(done, total, {f"{name} at {commit.ref[:20]}": text for name, text in doing.items()})

    def naming(files: list[Path]) -> list[str]:
        """A renamed file's contracts get today's ids."""
        with contextlib.chdir(here):
            return id_prefixes(list(map(redirect.today, files)))

    with tempfile.TemporaryDirectory(prefix="ruleproof-") as scratch:
        # A repository may itself be a package, which imports its modules by its folder's name.
        name = commit.top.name if commit.top.name not in ("", "ruleproof") else "earlier"
        copy = Path(scratch, name).resolve()
        redirect, sources = Redirect(commit.top, copy, commit.renames(), commit.copy_to(copy)), {}
        bounds: dict[str, dict[str, Values]] = {}
        (there := redirect.moved(here) or redirect.copy).mkdir(parents=True, exist_ok=True)
        places = [(None if "site-packages" in place.parts else redirect.moved(place)) or place for place in places]
        with contextlib.suppress(UsageError):  # Today's configuration stands in for one that cannot be read.
            project = config_for(there)
            config = replace(config, configured=project.flags)
            places = (not targets and (project.paths or project.folders(there))) or places
        relocation = CommitRelocation(commit.top, copy, redirect.contents.fetch_large_file)
        with contextlib.chdir(there), config.start_executor(relocation, initializer=redirect.install) as executor:
            files = files_in([place for place in places if place.exists()])
            try:
                collection = Collection(executor, files, words, naming)
                baseline.results = list(collection.results(config, on_status, earlier=failures))
                for file, prefix, catalogue in collection.catalogues:
                    texts = read_sources({*catalogue.sources, *file.parent.glob("*.py")})
                    sources[prefix] = redirect.today(file), {redirect.today(f): text for f, text in texts.items()}
                    if file in texts:
                        revision, names = Revision(file, texts, "", {}), [entry.id for entry in catalogue.contracts]
                        wanted = {name: revision.bound_finder(name).bounds() for name in names}
                        bounds[prefix] = _read_bounds(executor, file, wanted)
            except UsageError as error:  # The old rules refuse a value of --set, or a file cannot be fetched.
                refusal = Result("", "", "error", message=str(error), unloaded=True, lacks_something=True)
                baseline.results = [replace(refusal, id=prefix) for prefix in naming(files)]
        for folder, why in redirect.contents.missing.items():
            may_hold_contracts = any(folder.is_relative_to(place) or place.is_relative_to(folder) for place in places)
            if may_hold_contracts and (redirect.today(folder) / ".git").exists():
                baseline.results.append(
                    Result(folder.name, "", "error", message=why, unloaded=True, lacks_something=True)
                )
            elif any(result.verdict == "error" for result in baseline.results):
                baseline.notes.append(why)
    if not baseline.results:
        baseline.notes.append(f"None of these contracts was found at {commit.ref}, so all count as added.")
    relocated: Baseline = map_values(baseline, str, lambda text: text.replace(str(redirect.copy), str(commit.top)))
    return CheckedCommit(relocated, sources, bounds)


def _read_bounds(executor: Executor, file: Path, wanted: dict[str, list[Bound]]) -> dict[str, Values]:
    if not any(wanted.values()):
        return {name: {} for name in wanted}
    (found,) = executor.run([(read_bounds, (file, wanted))])
    if isinstance(found, Stopped):
        raise UsageError(f"The bounds of the contracts in {file.name} could not be read. {found.why}")
    # The cache gives each bound back as a plain tuple.
    return {name: {Bound(*bound): value for bound, value in values.items()} for name, values in found.items()}


def counterexamples_for(
    chosen: Sequence[CollectedContract], baseline: Baseline
) -> dict[str, list[StoredCounterexample]]:
    """The baseline's counterexamples, by today's ids.

    Today's check tries them, so that a failure which its fuzzing misses is not reported as mended.
    """
    today = {contract.id for contract in chosen}
    failed = [
        (result, StoredCounterexample.of(result.counterexample)) for result in baseline.results if result.counterexample
    ]
    return {
        c.id: [stored for r, stored in failed if r.id == c.id or (r.id not in today and r.name == c.entry.id)]
        for c in chosen
    }


def check_old_promises(
    earlier: CheckedCommit,
    pairs: Iterable[tuple[Result, Result]],
    collection: Collection,
    config: RunConfig,
    on_progress: OnProgress,
) -> dict[str, Result]:
    """By today's ids, the result on today's rules of each old contract in `pairs` whose text or bounds have changed."""
    files, commit = {contract.id: contract.file for contract in collection.chosen}, earlier.baseline.commit[:7]
    imports = {file: catalogue.sources for file, _, catalogue in collection.catalogues}
    groups: dict[tuple[str, Path], list[tuple[Result, Result]]] = {}
    for before, after in pairs:
        groups.setdefault((before.system, files[after.id]), []).append((before, after))
    work: list[Task] = []
    ids: list[str] = []
    for (prefix, file), group in groups.items():
        revision, renames = _find_revision(*earlier.sources[prefix], file, imports[file])
        old = {was.name: _renamed(earlier.bounds[prefix][was.name], renames) for was, _ in group}
        new = _read_bounds(collection.executor, file, {now.name: list(old[was.name]) for was, now in group})
        for was, now in group:
            hybrids = revision.hybrids(was.name) if revision.file != file or revision.has_changed else []
            for hybrid in hybrids + revision.hybrids_of_bounds(was.name, old[was.name], new[now.name]):
                work.append((old_contract_tasks.check_hybrid, (file, hybrid, commit, now.id, config.options)))
                ids.append(now.id)
    found: dict[str, Result] = {}
    with config.start_executor() as executor:
        labels = [f"{name} as promised at {commit}" for name in ids]
        for name, result in zip(ids, run_with_progress(executor, work, labels, on_progress), strict=True):
            if isinstance(result, Stopped):
                result = Result(name, "", "error", message=result.why)
            # Later hybrids call today's helpers, which may no longer fit the old contract, so only a refutation counts.
            if name not in found or (result.verdict == "refuted" != found[name].verdict):
                found[name] = result
    return found


def _renamed(values: Values, renames: Mapping[str, str]) -> Values:
    return {Bound(rename(b.expression, renames), renames.get(b.column, b.column)): each for b, each in values.items()}


def _find_revision(
    old_file: Path, old: dict[Path, str], file: Path, imports: list[Path]
) -> tuple[Revision, dict[str, str]]:
    """The old and new sources, and what today's rules renamed. That is renamed in the old sources too."""
    new = read_sources({file, *imports, *old})
    if file not in new:
        raise UsageError(f"{file} changed during the run. Run the command again.")
    if old_file == file and old.items() <= new.items():
        return Revision(old_file, old, new[file], new), {}
    gone = {name for path, text in old.items() for name in (path.stem, *defined_names(text))}
    gone -= {name for text in new.values() for name in identifiers(text)}
    beside = [path for path in old if path in new and path != old_file and path.is_relative_to(old_file.parent)]
    renames: dict[str, str] = {}
    for before, after in (*((old[path], new[path]) for path in sorted(beside)), (old[old_file], new[file])):
        if identifiers(before) & gone:
            renames |= find_renames(before, after, gone)
    return Revision(old_file, {path: rename(text, renames) for path, text in old.items()}, new[file], new), renames
