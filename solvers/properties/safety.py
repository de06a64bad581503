"""Safety properties, by a portfolio: fuzzing, induction, explicit-state search and bounded model checking.

Only an induction, a search that visits every state, or a bounded search that no run outlasts gives a proof. Some run
must also reach the condition, or the claim is vacuous. Every counterexample is replayed in CPython.
"""

from functools import cached_property, partial
from itertools import islice
from typing import Any

from ...compiler.ir import terms
from ...interpreter.monitors import lower_to_python
from ...interpreter.play import max_draws
from ...interpreter.random_values import Drawer, random_runs
from ...interpreter.repeatability import is_unrepeatable, unrepeatable
from ...interpreter.shrinker import shrink
from ...interpreter.trace import ConcreteMonitor, Trace, replay
from ...interpreter.user_errors import LocatedModelError, is_mistake, place_of
from ...language.claims import BoundGame, Invariant
from ...language.monitors import Always, NeverStuck
from ...language.simulation.game import Simulation
from ...results.evidence import Engine, Method
from ...results.reasons import Limit, Obstacle, Reason, combine_reasons
from ...results.types import counted
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext, ClaimResult, Crash, Disagreement, Status
from ..base.counterexample import counterexample, crash_of, make_example
from ..exhaustive.explore.backend import explore
from ..exhaustive.explore.state_space import StateSpace
from ..exhaustive.reduced.search import Search
from ..exhaustive.solve.safety import SafetyResult, check_safety, safety_plan
from ..exhaustive.solve.wide_steps import NO_LUCK, decide_ending_merged, has_wide_steps, prove_invariant
from ..fuzz.games import FUZZ_DEPTH, fuzz_game
from ..sampling.random_testing import random_test
from ..smt import bmc, induction
from ..smt.parameter_regions import Cover
from ..smt.safety_problem import Problem, finishes, problem_for

LONG_RUN = 10_000
SEARCH_DEPTH, _QUICK_BMC_DEPTH = 40, 10
_TINY_BMC_SHARE, _QUICK_BMC_SHARE = 0.04, 0.5  # shares of Z3's effort, for the early bounded searches
_STEPS_PER_RUN = 80
_MIN_EARLY_RUNS = 4
_BRIEF_EFFORT = 0.5
_MAX_AUXILIARY_STATES = 20_000  # for shortening a run, and for checking a lemma
CRASHES_NOT_EXCLUDED = "No rule was seen to raise or get stuck, but that is not proved for every other run."
_INDUCTION_FAILED, _NEEDS_LEMMA = Obstacle("induction failed"), Obstacle("induction failed without lemma")
_NEEDS_EFFORT = Obstacle("induction undecided")


def fuzz_runs(
    compiled_game: CompiledGame, context: CheckContext, monitor: ConcreteMonitor, rest: bool = False
) -> tuple[Trace | None, list[Trace]]:
    """A shrunk run that goes wrong, if one is found, and the runs that did not.

    A fifth of the runs are played ahead of the other engines. The `rest` are for a claim that those leave open.
    """
    options = context.options
    early = min(options.runs, max(_MIN_EARLY_RUNS, options.runs // 5)) if options.engine == "auto" else options.runs
    if rest and early == options.runs:
        return None, []
    runs, seeded = options.runs - early if rest else early, context.child(seed=options.seed + rest)
    found, passed = fuzz_game(compiled_game, seeded, runs, monitor)
    if found.failure is None:
        _require_steps_to_finish(compiled_game)
        context.add_evidence("fuzz", "fuzzed runs", run=found.trials)
        return None, passed
    if is_unrepeatable(found.failure):
        return found.failure, passed
    trace = replay(compiled_game.bound_game, found.failure.constants, found.failure.script, monitor)
    if not trace.failed:
        raise unrepeatable()
    return shrink(trace, monitor), passed


def _require_steps_to_finish(compiled_game: CompiledGame) -> None:
    traces = compiled_game.samples
    if traces and all(trace.end == "endless step" for trace in traces):
        game, most = compiled_game.bound_game.game, max_draws(compiled_game.bound_game)
        if isinstance(game, Simulation):
            raise LocatedModelError(
                f"{game!r} makes more than {most:,} draws, so it may loop for ever. Simulate one game, and not many.",
                place_of(game.call[0]),
            )
        raise LocatedModelError(
            f"One step makes more than {most:,} draws, so it may loop for ever. End the loop, or make each "
            "time round it a step.",
            place_of(game.step if traces[0].moves else game.start),
        )


class _SafetyCheck:
    def __init__(self, claim: Invariant, context: CheckContext) -> None:
        self.claim, self.context = claim, context
        self.compiled_game = compiled_game_of(claim.bound_game, context)
        self.monitor = lower_to_python(claim.monitor)
        self.step_bound = claim.monitor.step_bound
        self.reached = self.lemma_proved = self.holds = False
        self.cut_short = any(run.end == "depth" for run in self.compiled_game.samples)
        self.gaps: list[Reason] = []
        context.purity_scan.add(claim.monitor.condition, claim.lemma)

    @cached_property
    def problem(self) -> Problem | None:
        return problem_for(self.claim, self.compiled_game)

    def decide(self, is_fuzzed: bool = False) -> ClaimResult:
        uses = self.context.uses
        mistakes = (run for run in self.compiled_game.samples if run.fault and is_mistake(run.fault))
        if self.context.options.engine == "z3" and (run := next(mistakes, None)):  # Z3 would only decline the rules.
            return self._refute(run, "fuzz", shortest=False)
        uses_quick_bmc = uses("z3") and uses("fuzz")
        stages = (
            (uses("fuzz") and not is_fuzzed, self._fuzz),
            (uses_quick_bmc and self.claim.monitor.seeks_witness, partial(self._bounded_search, _TINY_BMC_SHARE)),
            (uses("z3") and uses("exhaustive"), partial(self._induction, is_brief=True)),
            (uses("exhaustive"), self._merged_draws),
            (uses("z3"), self._induction),
            (uses("exhaustive"), self._every_state),
            (uses_quick_bmc, partial(self._bounded_search, _QUICK_BMC_SHARE)),
            (uses("fuzz"), self._random_runs),
            (uses("fuzz") and not is_fuzzed, partial(self._fuzz, rest=True)),
            (uses("z3"), self._bounded_search),
            (uses("fuzz"), self._long_runs),
            (uses("exhaustive") and self.step_bound is not None, self._end_component),
        )
        for wanted, stage in stages:
            if wanted and (result := stage()):
                return result
        why = combine_reasons(self.gaps)
        if self.reached and self.context.evidence_counts:
            return ClaimResult(Status.LIKELY, why=why)
        if self.reached or (self.cut_short and self.step_bound is not None):
            return ClaimResult(Status.UNKNOWN, why=why)
        if uses("fuzz"):
            return ClaimResult(Status.VACUOUS, why=Obstacle("no fuzzed run"))
        return ClaimResult(Status.UNKNOWN, why=why if self.gaps else Obstacle("no run found"))

    def _refute(self, trace: Trace, engine: Engine, shortest: bool) -> ClaimResult:
        if not trace.failed:
            raise Disagreement(f"the {engine} engine found a run that does not go wrong when CPython replays it")
        if self.holds:
            raise Disagreement(f"Z3 proved the claim, but the {engine} engine found a run that breaks it")
        trace = shrink(trace, self.monitor, shortest=True)
        self.context.add_evidence(engine, "replayed run")
        if trace.end == "fault":
            raise crash_of(trace, engine, shortest)
        return ClaimResult(Status.FALSE, counterexample(trace, self.claim, engine, shortest))

    def _fuzz(self, rest: bool = False) -> ClaimResult | None:
        trace, passed = fuzz_runs(self.compiled_game, self.context, self.monitor, rest)
        self.reached |= any(run.checked for run in passed)
        self.cut_short = (rest and self.cut_short) or any(run.end == "depth" for run in passed)
        return self._shorten_and_refute(trace) if trace else None

    def _random_runs(self) -> ClaimResult | None:
        """Hypothesis varies a few runs in many ways. With no proof, many independent runs are tried too."""
        if found := random_test(self.compiled_game, self.claim):
            if found.failure:
                return self._shorten_and_refute(shrink(found.failure, self.monitor))
            self.reached |= found.reached
            self.context.add_evidence("fuzz", "fuzzed runs", run=found.runs)
        options, traces = self.context.options, []
        steps = _STEPS_PER_RUN * options.runs // (4 if found and found.runs else 1)
        for trace in islice(
            random_runs(self.claim.bound_game, self.context.purity_scan, options.seed + 1, FUZZ_DEPTH, self.monitor),
            10 * options.runs,
        ):
            traces.append(trace)
            if trace.failed or (steps := steps - len(trace.moves)) < 0:
                break
        return self._record_runs(traces, "fuzzed runs")

    def _long_runs(self) -> ClaimResult | None:
        """A few very long runs: at random, and always taking the first or the last value."""
        if not self.cut_short:
            return None
        self.context.progress("long runs")
        bound_game, purity_scan = self.claim.bound_game, self.context.purity_scan
        depth = max(LONG_RUN, min(self.step_bound or 0, 10 * LONG_RUN))
        traces = list(islice(random_runs(bound_game, purity_scan, self.context.options.seed, depth, self.monitor), 1))
        traces += [
            Drawer(extreme, purity_scan).run(bound_game, depth, self.monitor) for extreme in (min, max) if traces
        ]
        return self._record_runs(traces, "fuzzed long runs", depth)

    def _record_runs(self, traces: list[Trace], method: Method, *details: int) -> ClaimResult | None:
        self.reached |= any(trace.checked for trace in traces)
        if failed := [trace for trace in traces if trace.failed]:
            return self._shorten_and_refute(shrink(min(failed, key=lambda trace: len(trace.moves)), self.monitor))
        self.context.add_evidence("fuzz", method, *details, run=len(traces))
        return None

    def _shorten_and_refute(self, trace: Trace) -> ClaimResult:
        """Search for a shorter run than fuzzing found, or show that there is none."""
        steps = len(trace.draws) - 1
        malformed = trace.fault is not None and is_mistake(trace.fault)
        searches = self.context.options.engine == "auto" and self.context.options.shortens
        searches &= not self.claim.monitor.needs_history
        if steps == 0 or malformed or self.step_bound is not None or not searches:
            return self._refute(trace, "fuzz", steps == 0)
        self.context.progress("shortening")
        self.compiled_game.context = self.context.child(
            max_states=min(_MAX_AUXILIARY_STATES, self.context.options.state_limit())
        )
        try:
            result = self._check_states(trace.constants, steps - 1)[0]
            shorter, shortest = result.counterexample, result.gap is None and not self.claim.bound_game.open
            if not shortest and (problem := self.problem):
                effort = self.context.options.z3_effort / 5
                found = bmc.search(problem, min(steps - 1, SEARCH_DEPTH), effort, self.context.progress)
                if found.script:
                    shorter = replay(self.claim.bound_game, found.constants, found.script, self.monitor)
                shortest = not problem.cuts and (found.script is not None or found.cleared == steps - 1)
        finally:
            self.compiled_game.context = self.context
        return self._refute(shorter or trace, "fuzz", shortest)

    def _induction(self, is_brief: bool = False) -> ClaimResult | None:
        """Z3 is slow on steps with many draws, so there it first gets a brief attempt, before those are merged."""
        claim, context = self.claim, self.context
        if self.holds or (is_brief and not (self.problem and has_wide_steps(self.compiled_game))):
            return None
        if (problem := self.problem) is None:
            self.gaps.append(Obstacle("rules not compiled"))
            return None
        context.progress("Z3, induction")
        outcome = self.compiled_game.compiled(claim.lemma) if claim.lemma else None
        lemma = terms.and_(finishes(outcome), outcome.value) if outcome else None
        reasons = [_NEEDS_LEMMA if claim.monitor.takes_lemma else _INDUCTION_FAILED]
        effort = _BRIEF_EFFORT if is_brief else context.options.z3_effort
        proof = induction.prove(problem, lemma, effort, lambda: reasons.append(_NEEDS_EFFORT))
        if proof is None and is_brief:
            return None
        if proof is None:
            for reason in problem.cuts:
                context.note_uncompiled(reason)
            self.gaps += dict.fromkeys(reasons)
            return None
        self.lemma_proved = proof.used_lemma
        return self._conclude_proof(problem, "induction", proof.used_lemma, proof.used_guesses)

    def _conclude_proof(self, problem: Problem, method: Method, *details: int) -> ClaimResult | None:
        """Z3 has shown that no run goes wrong. That is a proof if some run gets as far as the condition."""
        self.holds, effort = True, self.context.options.z3_effort
        never_discards = problem.start.abnormal.discards is False and problem.step.abnormal.discards is False
        self.reached |= self.step_bound is not None and never_discards
        if not self._is_reached(problem):
            if not induction.prove(problem.reaching(), None, effort) and not self._reaching.complete:
                return None
            self.context.add_evidence("z3", "no run reaches")
            return ClaimResult(Status.VACUOUS)
        self.context.add_evidence("z3", method, *details)
        return ClaimResult(Status.TRUE)

    def _is_sampled(self) -> bool:
        """Whether a run that was played gets as far as the condition."""
        bound_game = self.claim.bound_game
        samples = (
            replay(bound_game, trace.constants, trace.script, self.monitor) for trace in self.compiled_game.samples
        )
        self.reached = self.reached or any(trace.checked for trace in samples)
        return self.reached

    def _is_reached(self, problem: Problem) -> bool:
        bound_game = self.claim.bound_game
        if not self._is_sampled():
            effort = self.context.options.z3_effort
            self._reaching = found = bmc.search(problem.reaching(), SEARCH_DEPTH, effort, self.context.progress)
            self.reached = (
                bool(found.script) and replay(bound_game, found.constants, found.script or [], self.monitor).checked
            )
        return self.reached

    def _check_states(self, constants: dict[str, Any], depth: int | None = None) -> tuple[SafetyResult, StateSpace]:
        plan = safety_plan(self.claim, depth, self.context.options.reductions)
        return explore(self.compiled_game, constants, plan, lambda space: check_safety(space, self.claim))

    def _merged_draws(self) -> ClaimResult | None:
        """For steps with very many outcomes. It cannot tell whether a run gets as far as the condition."""
        if self.claim.monitor.needs_history or self.holds or not has_wide_steps(self.compiled_game):
            return None
        self.context.progress("every state")

        def solve(constants: dict[str, Any]) -> tuple[Search | Trace | None, Any]:
            found = prove_invariant(self.compiled_game, constants, self.claim.monitor)
            return found, found.conditions() if isinstance(found, Search) else []

        cover, counts = Cover(self.compiled_game, solve), []
        for region in cover:
            if not isinstance(region.found, Search):
                return self._refute(region.found, "exhaustive", shortest=False) if region.found else None
            counts.append(max(1, region.found.count))
        if cover.gap or not self._is_sampled():
            return None
        self.context.add_evidence("exhaustive", "all states", state=sum(counts))
        record_cells(self.context, self.claim.bound_game, len(counts))
        return ClaimResult(Status.TRUE)

    def _end_component(self) -> ClaimResult | None:
        """A game that may never end outlasts every bound, even if it stays within one step."""
        if self.holds or not has_wide_steps(self.compiled_game):
            return None

        def solve(constants: dict[str, Any]) -> tuple[Trace | None, Any]:
            found = decide_ending_merged(self.compiled_game, constants)
            return (found[1], found[0].conditions()) if found else (None, [])

        if trace := next((region.found for region in Cover(self.compiled_game, solve) if region.found), None):
            self.context.add_evidence("exhaustive", "replayed trap")
            return ClaimResult(Status.FALSE, make_example(trace, NO_LUCK, "exhaustive"))
        return None

    def _every_state(self) -> ClaimResult | None:
        if self.claim.monitor.needs_history:
            self.gaps.append(Obstacle("needs history"))
            return None
        self.context.progress("every state")

        def solve(constants: dict[str, Any]) -> tuple[SafetyResult, Any]:
            result, space = self._check_states(constants)
            return result, space.conditions()

        cover, states, cells, reached = Cover(self.compiled_game, solve), 0, 0, False
        for region in cover:
            result = region.found
            if result.counterexample:
                return self._refute(result.counterexample, "exhaustive", not self.claim.bound_game.open)
            states, cells, reached = states + result.states, cells + 1, reached or result.reached
            if result.gap:
                cover.gap = result.gap
                break
        if cover.gap:
            if isinstance(cover.gap, Limit) and cover.gap.is_budget and reached:
                self.reached = True
                self.context.add_evidence("exhaustive", "first states", state=states)
            self.gaps.append(cover.gap)
            return None
        if self.reached and not reached:
            raise Disagreement("fuzzing got as far as the condition, but no state that was listed does")
        self.context.add_evidence("exhaustive", "all states", state=states)
        record_cells(self.context, self.claim.bound_game, cells)
        return ClaimResult(Status.TRUE if reached else Status.VACUOUS)

    def _bounded_search(self, effort_share: float = 0) -> ClaimResult | None:
        if self.problem is None or self.holds:
            return None
        effort, progress = self.context.options.z3_effort, self.context.progress
        if effort_share:  # The full search covers all that this does, so a short watchdog changes no verdict.
            found = bmc.search(self.problem, _QUICK_BMC_DEPTH, effort * effort_share, progress, seconds=5)
        else:
            found = bmc.search(self.problem, max(SEARCH_DEPTH, min(self.step_bound or 0, 200)), 2 * effort, progress)
        if found.script:
            trace = replay(self.claim.bound_game, found.constants, found.script, self.monitor)
            return self._refute(trace, "z3", not self.problem.cuts)
        if found.irrational is not None and not effort_share:  # Then no lemma or effort can make the induction succeed.
            others = [gap for gap in self.gaps if gap not in (_INDUCTION_FAILED, _NEEDS_LEMMA, _NEEDS_EFFORT)]
            self.gaps = [Obstacle("irrational", (found.irrational,)), *others]
        if found.complete:
            return self._conclude_proof(self.problem, "complete bmc", found.cleared)
        if not effort_share and found.cleared > 0 and self._is_reached(self.problem):
            self.context.add_evidence("z3", "partial bmc", found.cleared)
        return None


def record_cells(context: CheckContext, bound_game: BoundGame, cells: int) -> None:
    if bound_game.open:
        context.add_evidence("exhaustive", "cells", ", ".join(bound_game.open), cell=cells)


def decide_invariant(claim: Invariant, context: CheckContext) -> ClaimResult:
    trial = _SafetyCheck(claim, context)
    result = trial.decide()
    if claim.lemma and not trial.lemma_proved and result.status is not Status.FALSE:
        _report_lemma(Invariant(claim.bound_game, Always(claim.lemma)), context)
    return result


def _report_lemma(lemma: Invariant, context: CheckContext) -> None:
    place = place_of(lemma.monitor.condition)
    name = f"{place}: the lemma" if place else "The lemma"
    try:
        result = _SafetyCheck(
            lemma, context.child(max_states=min(_MAX_AUXILIARY_STATES, context.options.state_limit()))
        ).decide()
    except Crash as crash:
        if crash.malformed:
            raise
        context.note(f"{name} is false, and was dropped: it raises {crash.example.reason}.")
        return
    if result.example:
        context.note(f"{name} is false after {counted(len(result.example.steps) - 1, 'step')}, and was dropped.")
    elif result.status is not Status.TRUE and context.uses("z3"):
        context.note(
            f"{name} could not be proved, and was not used. It must hold again after any step from where it holds."
        )


def look_for_crashes(bound_game: BoundGame, context: CheckContext) -> None:
    """A rule that raises refutes a contract even where the claim was settled without going there."""
    key = (Crash, compiled_game_of(bound_game, context))
    if key not in context.cache:
        context.cache[key] = True
        if (
            _SafetyCheck(Invariant(bound_game, NeverStuck()), context.child()).decide(is_fuzzed=True).status
            is not Status.TRUE
        ):
            context.note(CRASHES_NOT_EXCLUDED)
