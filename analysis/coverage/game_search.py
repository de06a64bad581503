"""Whether any rule of a game raises, by the safety engines on budgets that are small beside those of a check."""

from ...interpreter.monitors import lower_to_python
from ...interpreter.trace import replay
from ...language.claims import Invariant
from ...solvers.base.compiled_game import compiled_game_of
from ...solvers.base.context import CheckContext, Status
from ...solvers.base.counterexample import crash_of
from ...solvers.properties.safety import SEARCH_DEPTH, decide_invariant
from ...solvers.smt import bmc, induction
from ...solvers.smt.safety_problem import Problem, problem_for

_BMC_SHARE = 0.25  # of the context's effort


def _problem_of(claim: Invariant, context: CheckContext) -> Problem | None:
    return problem_for(claim, compiled_game_of(claim.bound_game, context)) if context.uses("z3") else None


def prove_by_induction(claim: Invariant, context: CheckContext) -> bool:
    problem = _problem_of(claim, context)
    return problem is not None and induction.prove(problem, None, context.options.z3_effort) is not None


def search_game(claim: Invariant, context: CheckContext) -> bool:
    """Whether the claim is proved. Raises `Crash` for a run in which a rule raises."""
    if prove_by_induction(claim, context):
        return True
    if context.uses("exhaustive") and decide_invariant(claim, context.child(engine="exhaustive")).status is Status.TRUE:
        return True
    if context.uses("fuzz"):
        decide_invariant(claim, context.child(engine="fuzz"))
    if (problem := _problem_of(claim, context)) is None:
        return False
    found = bmc.search(problem, SEARCH_DEPTH, _BMC_SHARE * context.options.z3_effort, context.progress)
    if found.script:
        trace = replay(claim.bound_game, found.constants, found.script, lower_to_python(claim.monitor))
        if trace.end == "fault":
            raise crash_of(trace, "z3")
    return found.complete
