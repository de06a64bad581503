"""Almost-sure termination, by a search for an end component among the states that are not over.

A finite game ends with probability 1 under every strategy exactly if no such component is reachable. For a game that is
too large to list, Z3 may prove a bound on the length of every run.
"""

from typing import Any

from ...interpreter.trace import replay
from ...language.claims import Ends, Invariant
from ...language.monitors import EndsWithin, NeverStuck
from ...results.reasons import Obstacle, Reason
from ...results.types import Example
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext, ClaimResult, Disagreement, Status
from ..base.counterexample import loop_text, make_example
from ..exhaustive.explore.backend import explore
from ..exhaustive.explore.state_space import StateSpace
from ..exhaustive.solve.end_components import EndComponent, ending_plan, find_end_component
from ..exhaustive.solve.snapshot_claims import prove_ending_from_snapshots
from ..exhaustive.solve.wide_steps import NO_LUCK, decide_ending_merged, has_wide_steps
from ..sampling.random_testing import random_test
from ..smt.parameter_regions import Cover
from .fuzz_oracle import observe
from .safety import decide_invariant, look_for_crashes, record_cells


def decide_ending(claim: Ends, context: CheckContext) -> ClaimResult:
    bound_game = claim.bound_game
    compiled_game, plan = compiled_game_of(bound_game, context), ending_plan(context.options.reductions)
    observe(compiled_game, context, None)

    def find_trap(space: StateSpace) -> tuple[EndComponent | None, Reason | None, int]:
        if states := prove_ending_from_snapshots(space):
            return None, None, states
        return *find_end_component(space), space.count

    def solve(constants: dict[str, Any]) -> tuple[tuple[Example | None, Reason | None, int], Any]:
        if has_wide_steps(compiled_game) and (found := decide_ending_merged(compiled_game, constants)):
            search, trace = found
            run = make_example(trace, NO_LUCK, "exhaustive") if trace else None
            return (run, None, max(1, search.count)), search.conditions()
        (component, gap, states), space = explore(compiled_game, constants, plan, find_trap)
        return (_replay_lasso(space, component) if component else None, gap, states), space.conditions()

    cover, states, cells = Cover(compiled_game, solve), 0, 0
    for region in cover if context.uses("exhaustive") else ():
        run, gap, count = region.found
        if run:
            context.add_evidence("exhaustive", "replayed trap")
            look_for_crashes(bound_game, context)
            return ClaimResult(Status.FALSE, run)
        if gap:
            return _decide_without_graph(compiled_game, context, gap)
        states, cells = states + count, cells + 1
    if cover.gap:
        return _decide_without_graph(compiled_game, context, cover.gap if cells else Obstacle("trap needs exhaustive"))
    context.add_evidence("exhaustive", "no trap", state=states)
    record_cells(context, bound_game, cells)
    return ClaimResult(Status.TRUE)


def _replay_lasso(space: StateSpace, component: EndComponent) -> Example:
    trace, loop = (
        replay(space.compiled_game.bound_game, space.constants, component.script),
        component.path.index(component.path[-1]),
    )
    if not space.passes_through(trace, component.path) or trace.end != "depth":
        raise Disagreement("a run that should loop for ever does not when CPython replays it")
    nothing = (
        "these choices let no luck end the game" if component.avoidable else "no luck and no choice can end the game"
    )
    reason = f"{loop_text(trace, loop)}: from step {component.entry} on, {nothing}"
    return make_example(trace, reason, "exhaustive", loop=loop)


def _decide_without_graph(compiled_game: CompiledGame, context: CheckContext, gap: Reason) -> ClaimResult:
    """In a game that is too large, Z3 may show that no run outlasts those that were seen."""
    found, system = (
        random_test(compiled_game, Invariant(compiled_game.bound_game, NeverStuck())),
        compiled_game.system(),
    )
    if found:
        all_ended, longest = found.runs > 0 and not found.unfinished, found.longest
    else:
        all_ended = bool(compiled_game.samples) and all(trace.end == "over" for trace in compiled_game.samples)
        longest = max((len(trace.moves) for trace in compiled_game.samples), default=0)
    assumes = system is None or any(part.abnormal.discards is not False for part in (system.start, system.step))
    if all_ended and not assumes and context.uses("z3"):
        bounded = decide_invariant(
            Invariant(compiled_game.bound_game, EndsWithin(steps=longest)), context.child(engine="z3")
        )
        compiled_game.context = context
        if bounded.status is Status.TRUE:
            context.add_evidence("z3", "bounded length", step=longest)
            return ClaimResult(Status.TRUE)
    look_for_crashes(compiled_game.bound_game, context)
    if not all_ended or not context.uses("fuzz"):
        return ClaimResult(Status.UNKNOWN, why=gap)
    context.add_evidence("fuzz", "random runs ended", run=found.runs if found else len(compiled_game.samples))
    return ClaimResult(Status.LIKELY, why=gap)
