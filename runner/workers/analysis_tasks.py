"""The worker's tasks for coverage, courses, floats and readings. Each loads the user's files as it needs them."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...analysis.mutation.definitions import Part, is_claim
from ...analysis.mutation.scope import CallGraph
from ...language.contracts import Contract
from ...language.core.float_mode import in_doubles
from ...language.core.paths import short_path
from ...language.core.source import Source, own_nodes
from ...language.instrument.exact_rewrite import is_exact
from ...language.settings import Reading
from ...results.analysis import Coverage, Floats, OneSided, Reach, Site
from ...results.stored_counterexample import StoredCounterexample
from ...results.types import Course, Result
from ...solvers.base.options import Options
from ..project.import_hook import read_source
from . import tasks
from .session import WorkerSession
from .tasks import Progress

if TYPE_CHECKING:
    from ...analysis.coverage.probes import Probes
    from ...analysis.floats.comparison_probes import ComparisonProbes
    from ...analysis.hooks import Hook


@dataclass(frozen=True)
class AnalysisRequest:
    """Some contracts of one file. `ids` has each one's id by its name, and `declared` the names of all the file's."""

    file: Path
    sources: list[Path]
    declared: list[str]
    ids: dict[str, str]
    settings: dict[str, str]
    options: Options


@contextmanager
def _load_with_hook(
    session: WorkerSession, request: AnalysisRequest, sources: Sequence[Source], hook: "Hook"
) -> Iterator[dict[str, Contract]]:
    """The contracts by id, from sources whose trees call the hook."""
    session.change(request.file, request.settings, source_overrides=list(map(hook.bind, sources)))
    loaded = session.open(request.file)
    with session.overriding():
        yield {result_id: loaded.contracts[name] for name, result_id in request.ids.items()}


def check_under(
    session: WorkerSession, progress: Progress, request: AnalysisRequest, readings: Mapping[Reading, int]
) -> Result:
    """The result of the request's one contract, under other readings."""
    tasks.import_engines(fuzzing=True)
    session.change(request.file, request.settings, readings)
    ((name, result_id),) = request.ids.items()
    if failure := tasks.find_load_failure(session, request.file, name):
        return Result(result_id, "", "error", message=failure)
    result, _ = tasks.decide(session, progress, request.file, name, result_id, request.options)
    return replace(result, witnesses=[], searches=[], figures=[replace(f, cells=[]) for f in result.figures])


def courses(session: WorkerSession, progress: Progress, request: AnalysisRequest) -> dict[str, list[Course]]:
    tasks.import_engines(fuzzing=True)
    from ...analysis.courses import find_courses
    from ...solvers.base.context import CheckContext

    session.change(request.file, request.settings)
    loaded = session.open(request.file)
    with session.overriding():
        contracts = {result_id: loaded.contracts[name] for name, result_id in request.ids.items()}
        return find_courses(contracts, CheckContext(request.options, progress))


def floats(session: WorkerSession, progress: Progress, request: AnalysisRequest) -> Floats:
    tasks.import_engines(fuzzing=True)
    from ...analysis.floats.check import check_floats
    from ...analysis.floats.comparison_probes import ComparisonProber, ComparisonProbes
    from ...analysis.floats.import_time import add_import_failures
    from ...analysis.floats.rewrite import DoubleRewriter
    from ...solvers.base.context import CheckContext

    probes, sources = ComparisonProbes(), list(map(read_source, request.sources))
    call_graph = CallGraph(sources, {})
    tops = [part for part in call_graph.parts if not part.owner and isinstance(part.node, ast.Assign | ast.AnnAssign)]
    rewriter = DoubleRewriter({name for part in tops for name in part.names})
    for source in sources:
        ComparisonProber(probes, source).visit(source.tree)
    for part in call_graph.parts:
        if not (call_graph.is_exact(part) or isinstance(part.node, ast.ClassDef)):
            rewriter.visit(part.node)
    with _load_with_hook(session, request, sources, probes) as contracts:
        found = check_floats(contracts, probes, CheckContext(request.options, progress))
        doubled = _imported_in_doubles(session, request, found, probes)
        add_import_failures(found, contracts, doubled, probes, CheckContext(request.options, progress))
    return found


def _imported_in_doubles(
    session: WorkerSession, request: AnalysisRequest, found: Floats, probes: "ComparisonProbes"
) -> dict[str, Contract]:
    """The contracts by id, if importing runs a rule or makes a fraction. Those that no longer load are undecided."""
    from ...analysis.mutation.equivalence import record_calls

    def load() -> None:
        for name, result_id in request.ids.items():
            if failure := tasks.find_load_failure(session, request.file, name):
                found.undecided.setdefault(result_id, f"It cannot be imported in doubles. {failure}")

    session.close()
    probes.has_doubled = False
    with in_doubles():
        if not (any(map(is_exact, record_calls(load, set(map(str, request.sources))))) or probes.has_doubled):
            return {}
    loaded = {each: name for name, each in request.ids.items() if each not in found.undecided}
    return {each: session.open(request.file).contracts[name] for each, name in loaded.items()}


def coverage(
    session: WorkerSession,
    progress: Progress,
    request: AnalysisRequest,
    examples: Mapping[str, list[StoredCounterexample]],
    states: Mapping[str, int | None],
    with_unused: bool,
    known: Collection[Site] | None,
) -> Coverage:
    """`examples` has the runs that the check found, by id. `states` has how many it visited, or None if too many.

    The `known` sites were reached by any file's contracts, so they need no search. With None, the search is brief.
    """
    tasks.import_engines(fuzzing=True)
    from ...analysis.coverage.probes import Probes
    from ...analysis.coverage.reachability import ReachabilitySearch
    from ...solvers.base.context import CheckContext
    from ...solvers.replay import rerun

    call_graph, probes = CallGraph(map(read_source, request.sources), {request.file: request.declared}), Probes()
    reach = {result_id: call_graph.reach(request.file, name) for name, result_id in request.ids.items()}
    sites = _add_probes(call_graph, probes, set[Part]().union(*reach.values()), with_unused)
    sites_of = {name: {site for part in parts for site in sites[part]} for name, parts in reach.items()}
    named = set[int]().union(*sites_of.values())
    if not probes.sites:
        return Coverage()
    with _load_with_hook(session, request, list(call_graph.sources.values()), probes) as contracts:
        for name, contract in contracts.items():
            sites_of[name] -= {k for k in sites_of[name] if probes.sites[k].kind == "side" and contract.known_failure}
            for stored in examples.get(name, ()):
                rerun(stored, contract, request.options)
        probes.hit |= {k for k, site in enumerate(probes.sites) if site in (known or ())}
        search = ReachabilitySearch(
            contracts, sites_of, states, probes, CheckContext(request.options, lambda doing: progress("coverage"))
        )
        search.run(is_brief=known is None)

    def reach_of(k: int) -> Reach:
        if k in probes.hit:
            return "reached"
        return "not reached" if k in search.open else "unreachable" if k in named else "unused"

    reached = {site: reach_of(k) for k, site in enumerate(probes.sites)}
    owners = {site: [name for name in sites_of if k in sites_of[name]] for k, site in enumerate(probes.sites)}
    of_rules = {site: state for site, state in reached.items() if site.kind != "side"}
    note = f"The search in {short_path(str(request.file))} stopped at its limit. With -k, one contract has all of it."
    has_open_sides = any(site.kind == "side" and state == "not reached" for site, state in reached.items())
    return Coverage(of_rules, _one_sided(reached, owners), [note] * search.gave_up, has_open_sides)


def _add_probes(call_graph: CallGraph, probes: "Probes", used: set[Part], with_unused: bool) -> dict[Part, range]:
    """Put probes in the rules, and on the sides of the contracts' `or`s. Gives the numbers of each part's sites."""
    from ...analysis.coverage.probes import RuleProber, SideProber

    rules, sites = set(call_graph.rules), {}
    for part in call_graph.parts:
        first, source = len(probes.sites), call_graph.sources[part.file]
        if part in rules:
            if part.is_function and (with_unused or part in used):
                RuleProber(probes, source, part.title).visit(part.node)
        elif part in used and part not in call_graph.test_doubles and not isinstance(part.node, ast.ClassDef):
            SideProber(probes, source, _joining_claims(part)).visit(part.node)
        sites[part] = range(first, len(probes.sites))
    return sites


def _joining_claims(part: Part) -> Callable[[ast.AST], bool]:
    joining = set(own_nodes(part.node)) if part.builds_claims and part.is_function else set()
    return lambda node: node in joining or any(map(is_claim, ast.walk(node)))


def _one_sided(reached: dict[Site, Reach], owners: dict[Site, list[str]]) -> list[OneSided]:
    sides: dict[object, list[Site]] = {}
    for site in reached:
        if site.kind == "side" and owners[site]:
            sides.setdefault(site.group, []).append(site)
    found = []
    for group in sides.values():
        idle, first = [site for site in group if reached[site] != "reached"], group[0]
        if 0 < len(idle) < len(group):
            proved = all(reached[site] == "unreachable" for site in idle)
            found.append(OneSided(owners[first], first.place, first.outcome, [site.text for site in idle], proved))
    return found
