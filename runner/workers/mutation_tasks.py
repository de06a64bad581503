"""The worker's tasks for `mutate`, from the cheapest check of a mutant to the most expensive."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...analysis.mutation.operators import Mutant
from ...interpreter.user_errors import located
from ...language.contracts import Contract
from ...language.core.errors import RuleproofError, UsageError
from ...language.core.paths import short_path
from ...language.core.source import Source
from ...results.analysis import MutantOutcome
from ...results.types import Result
from ..project.dependencies import Dependencies, collect_dependencies
from ..project.import_hook import read_source
from . import tasks
from .analysis_tasks import AnalysisRequest
from .session import WorkerSession
from .tasks import Progress

_MAX_FULL_RECHECKS = 2


def list_dependencies(session: WorkerSession, progress: Progress, file: Path) -> Dependencies:
    """The files and packages that a cluster must be sent."""
    tasks.import_engines(fuzzing=True)
    session.recorder.start_task()
    session.change(file, session.settings, source_overrides=[])  # [] != (), so this forces a new import.
    session.open(file)
    return collect_dependencies(file, session.recorder.inputs(), session.modules_before)


def timed_check(session: WorkerSession, progress: Progress, request: AnalysisRequest) -> tuple[Result, float]:
    """The result and the CPU time of the request's one contract, on the unmutated rules."""
    tasks.import_engines(fuzzing=True)
    session.change(request.file, request.settings)
    ((name, result_id),) = request.ids.items()
    session.open(request.file)
    started = time.process_time()
    result, _ = tasks.decide(session, progress, request.file, name, result_id, request.options)
    return replace(result, witnesses=[], searches=[], figures=[]), time.process_time() - started


def _mutated_source(mutant: Mutant) -> Source:
    if (lines := mutant.lines_in(read_source(mutant.file))) is None:
        raise UsageError(f"{short_path(str(mutant.file))} changed during the run. Run the command again.")
    return Source(str(mutant.file), lines)


def _load_mutant(
    session: WorkerSession, request: AnalysisRequest, mutant: Mutant
) -> dict[str, Contract] | MutantOutcome:
    """The contracts by id, or the outcome of a mutant that does not even load."""
    tasks.import_engines(fuzzing=True)
    session.change(request.file, request.settings, source_overrides=[_mutated_source(mutant)])
    for name, result_id in request.ids.items():
        if failure := tasks.find_load_failure(session, request.file, name):
            return MutantOutcome("invalid", result_id, failure)
    return {result_id: session.open(request.file).contracts[name] for name, result_id in request.ids.items()}


def _fresh_contract(session: WorkerSession, request: AnalysisRequest, result_id: str) -> Contract:
    """The contract, free of what others have left behind."""
    (name,) = (name for name, each in request.ids.items() if each == result_id)
    return session.open(request.file).contracts[name]


def quick_check(
    session: WorkerSession, progress: Progress, request: AnalysisRequest, mutant: Mutant
) -> MutantOutcome | None:
    if isinstance(contracts := _load_mutant(session, request, mutant), MutantOutcome):
        return contracts
    from ...analysis.mutation.quick_check import run_quick_check
    from ...solvers.base.context import CheckContext

    try:
        with session.overriding():
            outcome = run_quick_check(contracts, CheckContext(request.options))
        if outcome and outcome.contract and session.reset():  # Another contract may have made this one fail.
            alone = {outcome.contract: _fresh_contract(session, request, outcome.contract)}
            with session.overriding():
                return run_quick_check(alone, CheckContext(request.options))
        return outcome
    except RuleproofError as mistake:
        return MutantOutcome("invalid", None, located(mistake))


def prove_equivalent(
    session: WorkerSession, progress: Progress, request: AnalysisRequest, mutants: Sequence[tuple[Mutant, str]]
) -> list[bool]:
    """Whether Z3 proves each mutant equivalent to the original. Each comes with its function's qualified name."""
    tasks.import_engines(fuzzing=True)
    from ...analysis.mutation.equivalence import is_equivalent, record_calls
    from ...analysis.mutation.quick_check import run_quick_check
    from ...solvers.base.context import CheckContext

    session.change(request.file, request.settings)
    contracts = {name: session.open(request.file).contracts[name] for name in request.ids}
    files = {str(mutant.file) for mutant, _ in mutants}
    with session.overriding():
        calls = record_calls(lambda: run_quick_check(contracts, CheckContext(request.options)), files)

    def decide(mutant: Mutant, name: str) -> bool:
        progress(f"Z3, {name}")
        codes = [code for code in calls if (code.co_filename, code.co_qualname) == (str(mutant.file), name)]
        effort, changed = request.options.z3_effort / 10, _mutated_source(mutant)
        return bool(codes) and all(is_equivalent(code, calls[code], changed, mutant.line, effort) for code in codes)

    return [decide(mutant, name) for mutant, name in mutants]


def full_check(
    session: WorkerSession, progress: Progress, request: AnalysisRequest, mutant: Mutant, proved: Sequence[str]
) -> MutantOutcome | None:
    """Each contract that was `proved` gets a light check first. The others, and those it leaves open, get a full one.

    A mutant that breaks a lemma can cost every contract its proof, and each then takes all its budget. So only the
    first few of those get a full check.
    """
    if isinstance(contracts := _load_mutant(session, request, mutant), MutantOutcome):
        return contracts
    from ...solvers.check import check

    full = replace(request.options, shortens=False)
    light = replace(full, runs=1, z3_effort=max(1, full.z3_effort // 10))
    pending = deque(
        sorted(((name, light if name in proved else full) for name in contracts), key=lambda e: e[1] is full)
    )
    unproved, outcome = dict[str, Result](), None
    while pending:
        name, options = pending.popleft()
        if options is full and name in proved and len(unproved) >= _MAX_FULL_RECHECKS:
            continue
        contract = _fresh_contract(session, request, name)
        with session.overriding():
            result = check(contract, name, options, progress)
        if result.verdict == "refuted":
            return MutantOutcome("caught", name)
        if result.verdict == "error" and not result.is_our_fault:
            outcome = MutantOutcome("invalid", name, str(result.message).partition("\n")[0])
        elif result.verdict != "proved" and options is light:
            pending.append((name, full))
        elif result.verdict != "proved" and (name in proved or result.verdict != "tested"):
            unproved[name] = result
    remarks = [f"It makes {name} {result.verdict}, but does not refute it." for name, result in unproved.items()]
    remarks += [str(result.message) for result in unproved.values() if result.is_our_fault]
    return outcome or (MutantOutcome("survived", next(iter(unproved)), " ".join(remarks)) if unproved else None)
