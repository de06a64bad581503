"""The analyses that follow a check's verdicts: coverage, the courses of games for a page, and the run in doubles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...language.core.paths import short_path
from ...results.analysis import Coverage, Floats, Reach, Site
from ...results.reasons import limits_in
from ...results.stored_counterexample import StoredCounterexample
from ...results.types import Result
from ..workers import analysis_tasks
from ..workers.analysis_tasks import AnalysisRequest
from ..workers.executor import Stopped, Task
from .collection import Collection, OnProgress, RunConfig, run_with_progress

# When the contracts of several files share a rule, it gets the first of these that any file reports.
_STRONGEST: tuple[Reach, ...] = ("reached", "not reached", "unreachable", "unused")


def measure_coverage(
    collection: Collection, results: Sequence[Result], config: RunConfig, on_progress: OnProgress
) -> Coverage:
    by_id, merged = {result.id: result for result in results}, Coverage()
    runnable = [contract for contract in collection.chosen if by_id[contract.id].verdict != "error"]
    requests, is_complete = (
        collection.analysis_requests(runnable, config),
        len(runnable) == len(collection.every) and not collection.errors,
    )
    examples = {
        result.id: [
            StoredCounterexample.of(example) for example in (result.counterexample, *result.witnesses) if example
        ]
        for result in results
    }
    states, is_partial = {result.id: _count_states(result) for result in results}, False

    def search(chosen: list[AnalysisRequest], known: set[Site] | None) -> dict[Path, Coverage | Stopped]:
        work: list[Task] = []
        for each in chosen:
            own = [{name: by_name[name] for name in each.ids.values()} for by_name in (examples, states)]
            work.append((analysis_tasks.coverage, (each, *own, is_complete, known and _sites_in(known, each))))
        names = [short_path(str(each.file)) for each in chosen]
        found = run_with_progress(collection.executor, work, names, on_progress)
        return dict(zip((each.file for each in chosen), found, strict=True))

    # Where files share rules, one file's contracts often reach at once what another's would search for at length.
    users = Counter(source for each in requests for source in each.sources)
    outcomes = search([each for each in requests if any(users[source] > 1 for source in each.sources)], None)
    briefly = [found for found in outcomes.values() if isinstance(found, Coverage)]
    known = {site for found in briefly for site, reach in found.sites.items() if reach == "reached"}
    outcomes |= search([each for each in requests if _needs_search(outcomes.get(each.file), known)], known)
    for name, found in ((short_path(str(each.file)), outcomes[each.file]) for each in requests):
        if isinstance(found, Stopped):
            merged.notes.append(f"The coverage of {name} could not be measured. {found.why}")
            is_partial = True
            continue
        merged.notes += found.notes
        for site, reach in found.sites.items():
            merged.sites[site] = min(reach, merged.sites.get(site, reach), key=_STRONGEST.index)
        for each in found.one_sided:
            if holding := [name for name in each.contracts if by_id[name].verdict in ("proved", "tested")]:
                merged.one_sided.append(replace(each, contracts=holding))
    if is_partial:  # The contracts that were not measured may reach what the others cannot.
        merged.sites = {
            site: "reached" if reach == "reached" else "not reached" for site, reach in merged.sites.items()
        }
    return merged


def _count_states(result: Result) -> int | None:
    """How many states the check visited, or None if its game did not fit."""
    if any(limit.is_budget for limit in limits_in([result.message, result.notes])):
        return None
    # This is part of a key in the cache, and a parallel search does not always visit the same number.
    return int(10 ** len(str(sum(evidence.counts.get("state", 0) for evidence in result.evidence))))


def _sites_in(sites: set[Site], request: AnalysisRequest) -> set[Site]:
    """Those in the request's own sources, so that its cached result does not depend on the other files."""
    files = {short_path(str(source)) for source in request.sources}
    return {site for site in sites if site.place.file in files}


def _needs_search(briefly: Coverage | Stopped | None, known: set[Site]) -> bool:
    """A file whose brief search was stopped would only be stopped again."""
    if not isinstance(briefly, Coverage):
        return briefly is None
    return briefly.has_open_sides or any(briefly.sites[site] == "not reached" for site in briefly.sites.keys() - known)


def add_courses(collection: Collection, results: Sequence[Result], config: RunConfig, on_progress: OnProgress) -> None:
    """A chart is no verdict, so a file whose task is stopped only has none."""
    by_id = {result.id: result for result in results if result.verdict != "error" and not result.is_worked_example}
    requests = collection.analysis_requests([each for each in collection.chosen if each.id in by_id], config)
    work: list[Task] = [(analysis_tasks.courses, (request,)) for request in requests]
    names = [short_path(str(request.file)) for request in requests]
    for found in run_with_progress(collection.executor, work, names, on_progress):
        for result_id, courses in () if isinstance(found, Stopped) else found.items():
            by_id[result_id].courses = courses


def check_floats(
    collection: Collection, results: Sequence[Result], config: RunConfig, on_progress: OnProgress
) -> Floats:
    """Run the contracts that hold in doubles. If a file's task is stopped, its contracts are retried one by one."""
    holding = {result.id for result in results if result.verdict in ("proved", "tested") and not result.known_failure}
    requests = collection.analysis_requests(
        [contract for contract in collection.chosen if contract.id in holding], config
    )
    merged = Floats()
    while requests:
        names, again = [short_path(str(request.file)) for request in requests], []
        work: list[Task] = [(analysis_tasks.floats, (request,)) for request in requests]
        for request, found in zip(
            requests, run_with_progress(collection.executor, work, names, on_progress), strict=True
        ):
            if not isinstance(found, Stopped):
                merged.drifts += found.drifts
                merged.doubtful += found.doubtful
                merged.tried |= found.tried
                merged.undecided |= found.undecided
            elif len(request.ids) > 1:
                again += [replace(request, ids={name: result_id}) for name, result_id in request.ids.items()]
            else:
                merged.undecided |= dict.fromkeys(request.ids.values(), f"The run in doubles was stopped. {found.why}")
        requests = again
    return merged
