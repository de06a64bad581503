"""Deciding `no_gain_loop`: search near the start, try to prove it, and then search farther."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any

from ....interpreter.recall import remembering_in
from ....language.claims import Invariant, NoGainLoop
from ....language.monitors import Always, Condition, EachStep, NeverStuck
from ....results.evidence import Engine
from ....results.reasons import Obstacle, Reason, combine_reasons
from ...base.compiled_game import compiled_game_of
from ...base.context import CheckContext, ClaimResult, Status
from ...fuzz.games import FUZZ_DEPTH
from ...smt import bmc
from ..safety import SEARCH_DEPTH, decide_invariant, look_for_crashes
from .classify_loop import LoopClass, classify
from .holdings import CompiledHoldings, compile_holdings, read
from .lasso_bmc import lasso_problem
from .lasso_search import LoopFilter, breadth_first, origins, random_run, shrink_loop
from .messages import example_of, note_on, record_proof
from .proof import prove
from .stepper import Loop, Stepper, TraceNode

# A search ends after so many steps in CPython, or so many loops that did not last.
_NEAR_STEPS, _NEAR_LOOPS = 2000, 4
_FAR_STEPS, _FAR_LOOPS = 30_000, 30
_MAX_UNKNOWN_LOOPS = 4  # loops of one search that neither stop nor are shown to last
_STEPS_PER_RUN = 30
_LONG_RUN, _PERSISTENCE = 2000, (1, 10, 100, 1000)
_MAX_FINITE_GAINS, _MAX_FINITE_GAIN_STEPS = 3, 20_000
_FEW_STATES, _FEW_LARGE_STATES = 20_000, 2000
_MANY_ROUNDS = 5  # of a gain that stops, for it to be worth a note


def decide_gains(claim: NoGainLoop, context: CheckContext) -> ClaimResult:
    if remembering_in(claim.bound_game):  # A state that comes round again need not be played as it was before.
        return ClaimResult(Status.UNKNOWN, why=Obstacle("loop with memory"))
    return _GainLoopCheck(claim, context).decide()


class _GainLoopCheck:
    def __init__(self, claim: NoGainLoop, context: CheckContext) -> None:
        self.claim, self.context, self.options = claim, context, context.options
        context.purity_scan.add(claim.holdings)
        self.compiled_game, self.stepper = compiled_game_of(claim.bound_game, context), Stepper(claim)
        self.random = Random(self.options.seed)
        self.loop_classes: list[tuple[LoopClass, Engine]] = []  # of the loops that were not shown to last
        self.gaps: dict[Engine, Reason] = {}
        self.loopless = False  # whether it is proved that no loop lasts

    def decide(self) -> ClaimResult:
        for trace in self.compiled_game.samples:  # Malformed holdings show here, whatever the engine.
            list(self.stepper.along(TraceNode(trace.constants), trace.script[: len(trace.moves)]))
        stages: Iterable[tuple[Engine, Callable[[], ClaimResult | None]]] = (
            ("exhaustive", lambda: self._nearest(_NEAR_STEPS, _NEAR_LOOPS)),
            ("fuzz", self._short_runs),
            ("z3", self._induction),
            ("exhaustive", lambda: self._every_state(last=False)),
            ("exhaustive", lambda: self._nearest(_FAR_STEPS, _FAR_LOOPS)),
            ("exhaustive", self._after_finite_gains),
            ("fuzz", self._long_runs),
            ("z3", self._bounded_search),
            ("exhaustive", lambda: self._every_state(last=True)),
        )
        for self.stepper.engine, stage in stages:
            if self.context.uses(self.stepper.engine) and (result := stage()):
                break
        else:
            result = self._undecided()
        lasting = [loop_class for loop_class, _ in self.loop_classes if loop_class.kind == "stops" or self.loopless]
        longest = max(lasting, key=lambda loop_class: loop_class.rounds, default=None)
        if longest and longest.rounds >= _MANY_ROUNDS and result.status is not Status.FALSE:
            self.context.note(note_on(longest, self.stepper))
        return result

    @property
    def compiled(self) -> CompiledHoldings | None:
        """What Z3 works on, if it is in use and can read the rules."""
        return self._compiled if self.context.uses("z3") else None

    @cached_property
    def _compiled(self) -> CompiledHoldings | None:
        # A nested check binds the compiled game to its own context. This binds it back, so that notes come here.
        compiled_game = compiled_game_of(self.claim.bound_game, self.context)
        return compile_holdings(compiled_game, self.claim.holdings, self.stepper.size)

    def _classify(self, loop: Loop) -> LoopClass:
        return classify(loop, self.stepper, self.compiled, self.options.z3_effort / 10)

    def _try(self, nodes: Iterable[TraceNode], limit: int, since: TraceNode | None = None) -> ClaimResult | None:
        """Classify the first loops that end at these nodes."""
        engine = self.stepper.engine
        if self.compiled is None and self._undecided_loop:  # Without Z3 none can be proved, and one is reported.
            return None
        unknowns_left = _MAX_UNKNOWN_LOOPS if self.compiled else 1
        for loop in islice(LoopFilter(self.stepper, since).among(nodes), limit):
            if (loop_class := self._classify(loop)).kind == "for ever":
                return self._refuted(loop_class, engine)
            self.loop_classes.append((loop_class, engine))
            if (unknowns_left := unknowns_left - (loop_class.kind == "unknown")) == 0:
                break
        return None

    @property
    def _undecided_loop(self) -> tuple[LoopClass, Engine] | None:
        """The first loop that may go on for ever, for all that is known."""
        return next((pair for pair in self.loop_classes if pair[0].kind == "unknown" and not self.loopless), None)

    def _refuted(self, loop_class: LoopClass, engine: Engine) -> ClaimResult:
        shorter = shrink_loop(loop_class.loop, self.stepper, _FAR_STEPS)
        if shorter is not loop_class.loop and (better := self._classify(shorter)).kind == "for ever":
            loop_class = better
        example = example_of(loop_class, self.stepper, engine)
        self.context.add_evidence(engine, "replayed loop")
        self.context.add_evidence("z3", "recurrent set")
        look_for_crashes(self.claim.bound_game, self.context)
        return ClaimResult(Status.FALSE, example)

    def _nearest(self, steps: int, loops: int) -> ClaimResult | None:
        self.context.progress("loops near the start")
        return self._try(
            breadth_first(self.stepper, origins(self.compiled_game), self.context.purity_scan, steps), loops
        )

    def _after_finite_gains(self) -> ClaimResult | None:
        """A gain that runs out may pay for entry to one that does not, so search on from where it ends."""
        stopped = {
            loop_class.loop.drift: loop_class
            for loop_class, _ in reversed(self.loop_classes)
            if loop_class.kind == "stops"
        }
        affordable = [
            loop_class
            for loop_class in stopped.values()
            if loop_class.rounds * len(loop_class.loop.block) <= _MAX_FINITE_GAIN_STEPS
        ]
        for loop_class in sorted(affordable, key=lambda loop_class: -loop_class.rounds)[:_MAX_FINITE_GAINS]:
            *_, end = islice(self.stepper.rounds(loop_class.loop.start, loop_class.loop.block), loop_class.rounds)
            nodes = breadth_first(self.stepper, [end], self.context.purity_scan, _NEAR_STEPS)
            if result := self._try(nodes, 2 * _NEAR_LOOPS, end):
                return result
        return None

    def _runs(self, depth: int, steps: int, runs: int, persistences: tuple[int, ...]) -> Iterable[TraceNode]:
        last = self.stepper.work + steps
        for k in range(runs):
            self.context.add_evidence("fuzz", "fuzzed for loops", run=1)
            yield from random_run(
                self.stepper, self.context.purity_scan, self.random, depth, persistences[k % len(persistences)]
            )
            if self.stepper.work > last:
                return

    def _short_runs(self) -> ClaimResult | None:
        self.context.progress("fuzzing")
        runs = self.options.runs
        return self._try(self._runs(FUZZ_DEPTH, _STEPS_PER_RUN * runs, runs, _PERSISTENCE[:2]), _NEAR_LOOPS)

    def _long_runs(self) -> ClaimResult | None:
        self.context.progress("long runs")
        runs = 10 * self.options.runs
        return self._try(self._runs(_LONG_RUN, _STEPS_PER_RUN * runs, runs, _PERSISTENCE), _FAR_LOOPS)

    def _bounded_search(self) -> ClaimResult | None:
        if self.compiled is None:
            return None
        found = bmc.search(lasso_problem(self.compiled), SEARCH_DEPTH, self.options.z3_effort, self.context.progress)
        if found.script:
            nodes = list(self.stepper.along(TraceNode(found.constants), found.script))
            return self._try(nodes[-1:], _NEAR_LOOPS) or self._try(nodes, _NEAR_LOOPS)
        if found.cleared > 0:
            self.context.add_evidence("z3", "partial lasso bmc", found.cleared)
        return None

    def _soundness(self, condition: Condition | None = None, **options: Any) -> tuple[ClaimResult, CheckContext]:
        """Whether no rule raises, and some run takes a step. `condition` is called on each state."""
        child, bound_game = self.context.child(**options), self.claim.bound_game
        if not self.stepper.stepped:
            either = condition or (lambda _: True)
            claim = Invariant(bound_game, EachStep(lambda before, after: either(before) and either(after)))
        else:
            claim = Invariant(bound_game, Always(condition) if condition else NeverStuck())
        return decide_invariant(claim, child), child

    @cached_property
    def _soundness_of_rules(self) -> ClaimResult:
        return self._soundness(max_states=self._state_limit(last=False))[0]

    def _induction(self) -> ClaimResult | None:
        if self.compiled is None:
            self.gaps["z3"] = Obstacle("rules not compiled")
            return None
        self.context.progress("Z3, weights")
        if (proof := prove(self.compiled, self.options.z3_effort)) is None:
            self.gaps["z3"] = Obstacle("no ranking function")
            return None
        if (sound := self._soundness_of_rules).status is Status.VACUOUS:
            return sound
        self.loopless = True
        record_proof(proof, self.stepper, self.context)
        if sound.status is Status.TRUE:
            return ClaimResult(Status.TRUE)
        self.gaps["z3"] = Obstacle("crashes not excluded")
        return self._every_state(last=True) or self._undecided()

    def _state_limit(self, last: bool) -> int | None:
        """States that keep growing, as by doubling, would fill the memory long before the usual limit."""
        given, has_large_states = self.options.max_states, self.stepper.met_large_state
        if last and (given or not has_large_states):
            return given
        return min(_FEW_LARGE_STATES if has_large_states else _FEW_STATES, self.options.state_limit())

    def _every_state(self, last: bool) -> ClaimResult | None:
        """Each round of a gain loop ends in a new state, so a game with finitely many has none."""
        if not self.context.uses("exhaustive"):
            return None
        holdings, size = self.claim.holdings, self.stepper.size
        readable = self._compiled is not None and self._compiled.readable is True
        # A reduction could leave out the very field that grows.
        result, child = self._soundness(
            None if readable else lambda state: bool(read(holdings, state, size)),
            engine="exhaustive",
            max_states=self._state_limit(last),
            reductions=False,
        )
        if result.status not in (Status.TRUE, Status.VACUOUS):
            self.gaps["exhaustive"] = result.why or Obstacle("states not listed")
            if not last:
                return None
        self.context.merge_evidence(child)
        if result.status is Status.TRUE:
            self.loopless = True
            self.context.add_evidence("exhaustive", "finite states")
        return result if result.status in (Status.TRUE, Status.VACUOUS) else None

    def _undecided(self) -> ClaimResult:
        sound = self._soundness_of_rules
        if self._undecided_loop:
            loop_class, engine = self._undecided_loop
            if not self.context.uses("z3"):
                advice = Obstacle("loop needs z3")
            elif self.compiled is None:
                advice = Obstacle("rules not compiled")
            else:
                advice = Obstacle("loop undecided")
            why: Reason = Obstacle("unsettled loop", (loop_class.rounds, advice))
            return ClaimResult(Status.UNKNOWN, witnesses=(example_of(loop_class, self.stepper, engine),), why=why)
        if sound.status is Status.VACUOUS:
            return sound
        why = combine_reasons(self.gaps.values())
        return ClaimResult(
            Status.LIKELY if self.stepper.stepped and self.context.evidence_counts else Status.UNKNOWN, why=why
        )
