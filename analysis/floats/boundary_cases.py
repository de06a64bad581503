"""Inputs and runs that put a probed comparison or rounding exactly on its boundary, found with Z3."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator, in_order, substitute
from ...compiler.ir.terms import Term, Truth
from ...compiler.symbolic.choice_variables import evaluator_at, variables_of
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import compile_promise
from ...interpreter.trace import Script
from ...language.claims import Invariant
from ...language.contracts import Contract
from ...language.monitors import NeverStuck
from ...solvers.base.compiled_game import compiled_game_of
from ...solvers.base.context import CheckContext
from ...solvers.smt import bmc
from ...solvers.smt.boundary_values import WIDE, Values, base_runs, plain_drawer, runs_to_boundaries, solutions, typed
from ...solvers.smt.safety_problem import problem_for
from ...solvers.smt.solver import Session
from ..cases import GameGroup
from .comparison_probes import ComparisonProbes

_MAX_BOUNDARIES, _PLAIN_CASES, _MAX_PLANS = 40, 4, 250
_SEARCH_DEPTH = 40


def _boundaries_over(probes: ComparisonProbes, variables: list[Term]) -> dict[int, Truth]:
    """Each probe's boundary condition. A game is compiled several times, and only the last uses these variables."""
    boundaries, known = dict[int, Truth](), set(variables)
    for probe, boundary in dict.fromkeys(probes.boundaries):
        if isinstance(boundary, Term) and all(term in known for term in in_order([boundary]) if term.op == "var"):
            boundaries[probe] = terms.or_(boundaries.get(probe, False), boundary)
    return dict(islice(boundaries.items(), _MAX_BOUNDARIES))


def boundary_inputs(contract: Contract, probes: ComparisonProbes, context: CheckContext) -> Iterator[dict[str, Any]]:
    """Raises `Unsupported` if the contract does not compile."""
    probes.boundaries.clear()
    picks = compile_promise(contract).inputs
    variables, legal = variables_of(picks.values()), terms.all_of(pick.legal for pick in picks.values())
    drawer, session = plain_drawer(context), Session(context.options.z3_effort / 20)
    plans: list[tuple[Values, list[Term]]] = [({}, variables)]
    for _ in range(_PLAIN_CASES * (len(variables) > 1)):
        evaluate = evaluator_at(picks, drawer.values(contract.domains))
        plans += [
            ({v: evaluate(v) for v in variables}, [one])
            for one in variables
            if one.hi - one.lo > WIDE or one.sort == "real"
        ]
    for boundary, (case, freed) in product(_boundaries_over(probes, variables).values(), plans):
        free = {variable: typed(variable) for variable in freed}
        (condition,) = substitute([terms.and_(boundary, legal)], case | {v: value for v, (_, value) in free.items()})
        for found in solutions(session, condition, free, 2 if case else 12):
            yield {name: concrete(pick.value, Evaluator(case | found)) for name, pick in picks.items()}


def boundary_runs(
    group: GameGroup, probes: ComparisonProbes, context: CheckContext
) -> Iterator[tuple[dict[str, Any], Script]]:
    """Each run's constants and script. Raises `Unsupported` if the game does not compile."""
    probes.boundaries.clear()
    compiled_game = compiled_game_of(group.bound_game, context)
    if (problem := problem_for(Invariant(group.bound_game, NeverStuck()), compiled_game)) is None:
        raise compiled_game.unsupported or Unsupported("this game", "")
    for leaf_claim in group.leaf_claims:
        if leaf_claim.function:
            compiled_game.compiled(leaf_claim.function, leaf_claim.of_step)
    starting, stepping = (
        [v for draw in transition.draws for v in draw.pick.variables] for transition in (problem.start, problem.step)
    )
    early = _boundaries_over(probes, [*problem.constants, *starting])
    late = _boundaries_over(probes, [*problem.constants, *problem.start.row, *stepping])
    if not (early or late):
        return
    met, watched = set[int](), (list(early.values()), list(late.values()))
    for plan in islice(base_runs(problem), _MAX_PLANS):
        runs = runs_to_boundaries(
            problem, plan, watched, lambda k, boundaries: zip(late if k else early, boundaries, strict=True)
        )
        for probe, constants, script in runs:
            met.add(probe)
            yield constants, script
    effort = context.options.z3_effort / 50
    for probe in sorted((early.keys() | late.keys()) - met):
        targeted = replace(problem, bad_start=early.get(probe, False), bad_state=False, bad_step=late.get(probe, False))
        if (found := bmc.search(targeted, _SEARCH_DEPTH, effort, context.progress)).script:
            yield found.constants, found.script or []
