"""Contracts that return a bool or assert, for all inputs: fuzzing, SMT queries, or enumeration.

A proof is an unsatisfiable query for a failing input, or a run on every input, natively or in CPython. The compiled
contract is compared with CPython on random inputs first, and every failing input is replayed in CPython.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from random import Random
from typing import Any

from ...compiler.cyclic_loops import CyclicCompiler
from ...compiler.ir import terms
from ...compiler.ir.cancellation import cancel
from ...compiler.symbolic.calls import Compiler
from ...compiler.symbolic.choice_variables import evaluator_at
from ...compiler.symbolic.core.path_state import MAX_WORK
from ...compiler.symbolic.core.values import TooBig, Unsupported
from ...compiler.symbolic.operations.sequences import LongLoop
from ...compiler.transition_system import PartlyCompiled, Promise, compile_promise
from ...interpreter.play import ChoicePoint
from ...interpreter.random_values import Drawer, edge_favouring
from ...interpreter.repeatability import unrepeatable
from ...interpreter.trace import OffScript, as_offered
from ...language.contracts import Contract
from ...language.domains import OneOf
from ...results.evidence import Engine, Method
from ...results.reasons import Limit, Obstacle, Reason, combine_reasons
from ..base.compiled_game import bind_draws
from ..base.context import CheckContext, ClaimResult, Disagreement, Status
from ..exhaustive.inputs.boxes import smallest_cases
from ..fuzz.hypothesis_driver import fuzz
from ..native.machine_numbers import NativeUnsupported
from ..sampling.random_testing import random_test_inputs
from ..smt.inputs import Found, find_inputs
from ..smt.solver import GaveUp, Irrational, Session
from .contract_calls import Call, call, call_with, case_count, every_case, refutation
from .native_inputs import NativeInputs

_FEW_CASES = 2000  # so few that trying each is quicker than Z3
_FEW_DRAWS = 20_000  # likewise, in all the runs of a contract that draws
_CROSS_CHECKED_INPUTS = 20
_ATTEMPTS_PER_INPUT = 5  # at random, since some fail the assumptions
_SMALLEST_PER_RUN = 50  # cases that CPython tries in order, of too many, for each unit of `Options.runs`
_BRIEF = 0.1  # the share of its effort that Z3 gets before native code has had its turn
_LONG_LOOP, _THOROUGH = 2000, 4  # the rounds of a loop in Z3's last attempt, and its share of effort
_MAX_ROWS = 2000  # of one domain, in one query to Z3
_MAX_PARTS = 250  # of the long domains, in all their combinations


_Stage = tuple[Engine, Callable[[], ClaimResult | Call | None]]


class _InputCheck:
    def __init__(self, contract: Contract, context: CheckContext) -> None:
        self.contract, self.context = contract, context
        self.cases = case_count(contract)
        self.reached = False
        self.failed: Call | None = None  # a failure that was met before the engines ran
        self.gaps: list[Reason] = []
        self.uncompiled: list[Unsupported] = []
        self.is_z3_done = False
        self.draws_left, self.missed_luck = 0, False  # of the search that is trying every outcome of the draws
        self._pick_at_random = Drawer(edge_favouring(context.options.seed), context.purity_scan).pick
        self.listed = {name: domain.values for name, domain in contract.domains.items() if isinstance(domain, OneOf)}

    def _call(self, inputs: dict[str, Any], pick: Callable[[ChoicePoint], Any] | None = None) -> Call:
        """One run. If the contract draws, `pick` makes the draws, or else they are random."""
        made = call_with(self.contract, inputs, pick or self._pick_at_random)
        self.reached |= made.result is not None
        return made

    def _call_for_all_luck(self, inputs: dict[str, Any]) -> Call:
        made = call(self.contract, inputs, self.draws_left)
        self.reached |= made.result is not None
        self.draws_left = max(0, self.draws_left - made.draws)
        self.missed_luck |= made.is_partial
        return made

    def _replay(self, found: Found) -> Call:
        """Past the part that is compiled, the draws are random."""
        script = iter(found.script)

        def pick(point: ChoicePoint) -> Any:
            for value in script:
                return as_offered(value, point.options)
            return self._pick_at_random(point)

        try:
            return self._call(found.inputs, pick)
        except OffScript:
            raise Disagreement(f"the compiled contract and CPython draw differently at {found.inputs}") from None

    def decide(self) -> ClaimResult | Call:
        for inputs in islice(every_case(self.contract, 3), 30):
            if (made := self._call(inputs)).gives_claim:
                return made
            self.failed = self.failed or (made if made.failed else None)
            if made.result is not None:
                break
        self.reached = False
        outcome = self._run_stages()
        for reason in self.uncompiled:
            self.context.note_uncompiled(reason)
        if self.failed and isinstance(outcome, ClaimResult) and outcome.status is not Status.FALSE:
            return self._refute(self.failed, "fuzz")  # The engines missed it, or it fails only the first time.
        return outcome

    def _run_stages(self) -> ClaimResult | Call:
        uses = self.context.uses
        few = self.cases is not None and self.cases <= min(_FEW_CASES, self.context.options.state_limit())
        if not self.contract.domains or self.cases == 0 or (few and uses("exhaustive")):
            outcome = self._every_case(_FEW_DRAWS)
            is_proved = isinstance(outcome, ClaimResult) and outcome.status is Status.TRUE
            if is_proved and self.contract.domains and uses("fuzz"):
                passed, ending = self._try_random_inputs()
                if ending:
                    raise Disagreement("every case passed, and then one failed under fuzzing")
                self.context.add_evidence("fuzz", "fuzzed inputs", input=passed)
            if outcome or not self.missed_luck:
                return outcome or self._undecided()
        deciders: list[_Stage] = [
            ("exhaustive", self._cover_natively),
            ("z3", self._z3),
            ("exhaustive", self._every_case),
            ("z3", self._z3_on_long_loops),
        ]
        if any(len(values) > _MAX_ROWS for values in self.listed.values()):
            deciders = [
                ("exhaustive", self._every_case),
                ("exhaustive", self._cover_natively),
                ("z3", self._z3_by_parts),
            ]
        elif uses("z3") and uses("fuzz") and not self.failed and isinstance(self._promise, Promise):
            # Hypothesis takes ten times as long as most proofs, so it waits unless a quicker test finds a failure.
            passed, missed = self._try_random_inputs()
            if missed is None:
                if outcome := self._z3(_BRIEF):
                    self.context.add_evidence("fuzz", "fuzzed inputs", input=passed)
                    return outcome
            elif missed.gives_claim:
                return missed
            else:  # The other stages may find simpler inputs.
                self.failed = self.failed or missed
        stages: list[_Stage] = [
            ("fuzz", self._fuzz),
            *deciders,
            ("exhaustive", self._smallest_cases),
            ("fuzz", self._each_value),
            ("fuzz", self._random_test),
        ]
        for engine, stage in stages:
            if uses(engine) and (outcome := stage()):
                return outcome
        return self._undecided()

    def _undecided(self) -> ClaimResult:
        why = combine_reasons(self.gaps)
        if not self.context.uses("fuzz"):
            return ClaimResult(Status.UNKNOWN, why=why)
        if not self.reached:
            return ClaimResult(Status.VACUOUS, why=Obstacle("no fuzzed input"))
        return ClaimResult(Status.LIKELY, why=why)

    def _refute(self, failed: Call, engine: Engine) -> ClaimResult:
        self.context.add_evidence(engine, "replayed input" if failed.inputs else "single call")
        return refutation(self.contract, failed, engine)

    def _conclude(self, made: Call, engine: Engine) -> ClaimResult | Call | None:
        """None if the search goes on after this call."""
        if made.gives_claim:
            return made
        return self._refute(made, engine) if made.failed else None

    def _fuzz(self) -> ClaimResult | Call | None:
        def trial(drawer: Drawer) -> tuple[Call | None, bool]:
            made = self._call(drawer.values(self.contract.domains), drawer.pick)
            return made if made.ends_search else None, made.failed or made.result is not None

        found = fuzz(self.context, 3 * self.context.options.runs, trial, is_final=lambda made: made.gives_claim)
        if found.failure:
            return self._conclude(found.failure, "fuzz")
        self.context.add_evidence("fuzz", "fuzzed inputs", input=found.trials)
        return None

    def _try_random_inputs(self) -> tuple[int, Call | None]:
        """As many inputs as `_fuzz` tries, with no shrinking: how many passed, and any call that ends the search."""
        drawer = Drawer(edge_favouring(self.context.options.seed), self.context.purity_scan)
        wanted, passed = 3 * self.context.options.runs, 0
        wanted = wanted if self.missed_luck else min(wanted, self.cases or wanted)
        for _ in range(_ATTEMPTS_PER_INPUT * wanted):
            if (made := self._call(drawer.values(self.contract.domains))).ends_search:
                return passed, made
            if (passed := passed + (made.result is not None)) == wanted:
                break
        return passed, None

    @cached_property
    def _promise(self) -> Promise | Unsupported:
        try:
            return compile_promise(self.contract)
        except Unsupported as reason:
            return reason

    def _random_inputs(self) -> list[dict[str, Any]]:
        drawer = Drawer(Random(self.context.options.seed).randint, self.context.purity_scan)
        return [drawer.values(self.contract.domains) for _ in range(_CROSS_CHECKED_INPUTS)]

    @cached_property
    def _cyclic_promise(self) -> Promise | Unsupported:
        """With each long loop as a cycle, if it has any."""
        unrolled = self._promise
        reasons = [unrolled.reason] if isinstance(unrolled, PartlyCompiled) else []
        reasons += [reason for _, reason in unrolled.abnormal.cuts] if isinstance(unrolled, Promise) else []
        if any(isinstance(reason, LongLoop | TooBig) for reason in reasons):
            with suppress(Unsupported):
                return compile_promise(self.contract, CyclicCompiler(None))
        return unrolled

    @cached_property
    def _native(self) -> NativeInputs | None:
        if isinstance(promise := self._cyclic_promise, Unsupported) or promise.draws:
            return None
        self.draws_left, self.missed_luck = self.context.options.state_limit(), False
        try:
            native = NativeInputs(promise, self.cases, self.context.options, self._call_for_all_luck)
        except NativeUnsupported:
            return None
        native.cross_check(self._random_inputs())
        return native

    def _cover_natively(self) -> ClaimResult | Call | None:
        self.context.progress("every case, in native code")
        if (native := self._native) is None:
            return None
        ending = native.cover()
        if (ending or native.is_proved) and not native.unsettled:
            self.uncompiled.clear()
        if ending:
            return self._conclude(ending, "exhaustive")
        if not native.is_proved or self.missed_luck:
            return None
        if native.has_loops and not (self.reached or self.contract.must_return):  # An assert in a loop may have run.
            return None
        self.context.add_evidence("exhaustive", "all cases", native.search.cases)
        return ClaimResult(Status.TRUE if self.reached else Status.VACUOUS)

    def _smallest_cases(self) -> ClaimResult | Call | None:
        """The cases are too many to cover, but a bug often has a small case."""
        self.context.progress("the smallest cases")
        options, tried = self.context.options, 0
        if native := self._native:
            ending, gap = native.refute(), native.gap
            tried = 0 if native.is_abandoned else native.search.cases
        else:
            ending, gap = None, Limit("cases", options.state_limit())
            for inputs in smallest_cases(
                self.contract.domains, min(options.state_limit(), _SMALLEST_PER_RUN * options.runs)
            ):
                tried += 1
                if (made := self._call(inputs)).ends_search:
                    ending = made
                    break
        if ending:
            return self._conclude(ending, "exhaustive")
        if self.missed_luck:
            gap = Limit("luck", options.state_limit())
        self.gaps.append(Obstacle("inputs not listed") if self.cases is None else gap)
        if tried:
            self.context.add_evidence("exhaustive", "smallest cases", case=tried)
        return None

    def _each_value(self) -> ClaimResult | Call | None:
        """Fuzzing would miss most rows of a long table."""
        drawer = Drawer(Random(self.context.options.seed).randint, self.context.purity_scan)
        long = {name: values for name, values in self.listed.items() if len(values) > self.context.options.runs}
        with suppress(OffScript):  # Only Hypothesis can draw from its strategies.
            for name, values in long.items():
                for value in values:
                    if (made := self._call(drawer.values(self.contract.domains) | {name: value})).ends_search:
                        return self._conclude(made, "fuzz")
                self.context.add_evidence("fuzz", "fuzzed inputs", input=len(values))
        return None

    def _random_test(self) -> ClaimResult | None:
        if isinstance(self._promise, Unsupported) or self._promise.draws:
            return None
        try:
            checked, inputs = random_test_inputs(self._promise, self.context.options)
        except Unsupported:
            return None
        if inputs is None:
            self.reached |= checked > 0
            self.context.add_evidence("fuzz", "fuzzed inputs", input=checked)
            return None
        if not (made := self._call(inputs)).failed:
            raise Disagreement(f"native code found the inputs {inputs}, which do not fail in CPython")
        return self._refute(made, "fuzz")

    def _every_case(self, max_draws: int | None = None) -> ClaimResult | Call | None:
        if self.cases is None or self.cases > self.context.options.state_limit():
            return None
        self.context.progress("every case")
        self.draws_left = budget = max_draws or self.context.options.state_limit()
        self.missed_luck = False
        for k, inputs in enumerate(every_case(self.contract) if self.cases else ()):
            made = self._call_for_all_luck(inputs)
            if made.ends_search:
                return self._conclude(made, "exhaustive")
            if made.is_partial:
                return None
            if k < _CROSS_CHECKED_INPUTS and not made.draws and call(self.contract, inputs).result != made.result:
                raise unrepeatable()
        if self.draws_left < budget:
            self.context.add_evidence("exhaustive", "all luck", self.cases)
        elif self.contract.domains:
            self.context.add_evidence("exhaustive", "all cases", self.cases)
        else:
            self.context.add_evidence("exhaustive", "single call")
        return ClaimResult(Status.TRUE if self.reached else Status.VACUOUS)

    def _z3(self, share: float = 1) -> ClaimResult | Call | None:
        """With a `share` of its effort that turns out too small, it is left to be tried again."""
        if self.is_z3_done:
            return None
        self.context.progress("Z3")
        self.is_z3_done = True
        if isinstance(promise := self._promise, Unsupported):
            reason = promise
            self.uncompiled.append(reason)
            self.gaps.append(Obstacle("contract not compiled"))
            return self._past_assumptions(reason.so_far) if isinstance(reason, PartlyCompiled) else None
        self._cross_check(promise)
        session, abnormal = Session(self.context.options.z3_effort, name_products=True), promise.abnormal
        finished = terms.not_(abnormal.any)
        try:
            wrong = terms.or_(abnormal.fails, terms.and_(finished, terms.not_(cancel(promise.holds))))
            if found := find_inputs(session, promise, wrong, simple=True, share=share):
                if not (made := self._replay(found)).failed:
                    raise Disagreement(f"Z3 found the inputs {found.inputs}, which do not fail in CPython")
                return self._refute(made, "z3")
            for condition, cut in abnormal.cuts:
                if found := find_inputs(session, promise, condition, simple=True, share=share):
                    self.uncompiled.append(cut)
                    self.gaps.append(Obstacle("contract partly compiled"))
                    return self._conclude(self._replay(found), "z3")
            found = None if self.reached else find_inputs(session, promise, terms.and_(finished, promise.checked))
        except Irrational as irrational:
            self.gaps.append(Obstacle("irrational", (irrational.near,)))
            return None
        except GaveUp:
            self.is_z3_done = share >= 1
            self.gaps += [Obstacle("inputs undecided")] * self.is_z3_done
            return None
        if found and self._replay(found).result is not True:
            raise Disagreement(f"Z3 found the inputs {found.inputs}, which do not pass in CPython")
        method: Method = "all unbounded inputs" if self.cases is None else "all inputs"
        self.context.add_evidence("z3", method if self.reached else "no input reaches")
        return ClaimResult(Status.TRUE if self.reached else Status.VACUOUS)

    def _z3_on_long_loops(self) -> ClaimResult | Call | None:
        """Each loop that Z3 has found a way to the end of is unrolled further, for as long as the work allows."""
        if not any(isinstance(reason, LongLoop) for reason in self.uncompiled):
            return None
        compiler, deeper = Compiler(), _InputCheck(self.contract, self.context)
        compiler.max_unrolling, compiler.loop_budget, deeper.reached = _LONG_LOOP, MAX_WORK // 3, self.reached
        try:
            vars(deeper)["_promise"] = compile_promise(self.contract, compiler)
        except Unsupported:
            return None
        if outcome := deeper._z3(_THOROUGH):
            self.uncompiled.clear()
        return outcome

    def _z3_by_parts(self) -> ClaimResult | Call | None:
        """Domains that are too long for one query are taken a part at a time."""
        parts = {
            name: [OneOf(values[k : k + _MAX_ROWS]) for k in range(0, len(values), _MAX_ROWS)]
            for name, values in self.listed.items()
        }
        if math.prod(map(len, parts.values())) > _MAX_PARTS:
            self.gaps.append(Obstacle("tables too long"))
            return None
        before = dict(self.context.evidence_counts)
        for chosen in product(*parts.values()):
            domains = {**self.contract.domains, **dict(zip(parts, chosen, strict=True))}
            part = _InputCheck(replace(self.contract, domains=domains), self.context)
            part.gaps, part.uncompiled, part.reached = self.gaps, self.uncompiled, self.reached
            self.context.evidence_counts = dict(before)  # What Z3 showed of one part is no evidence for the whole.
            outcome = part._z3()
            self.reached |= part.reached
            if not isinstance(outcome, ClaimResult) or outcome.status is Status.FALSE:
                return outcome
        return outcome

    def _past_assumptions(self, promise: Promise) -> ClaimResult | Call | None:
        """Where fuzzing never met the assumptions, Z3 may still find one input that does."""
        session = Session(self.context.options.z3_effort, name_products=True)
        with suppress(GaveUp):
            found = None if self.reached else find_inputs(session, promise, terms.not_(promise.abnormal.any), True)
            if found:
                return self._conclude(self._replay(found), "z3")
        return None

    def _cross_check(self, promise: Promise) -> None:
        """Require the compiled contract and CPython to agree on some random inputs."""
        abnormal = promise.abnormal
        for inputs in self._random_inputs():
            evaluate = evaluator_at(promise.inputs, inputs)
            made = self._call(inputs) if promise.draws else None
            if made and made.is_partial:
                continue
            bind_draws(promise.draws, made.drawn if made else [], abnormal.cut, evaluate)
            if evaluate(abnormal.cut):
                continue
            if evaluate(abnormal.any):
                compiled = False if evaluate(abnormal.fails) else None
            else:
                compiled = evaluate(promise.holds) if evaluate(promise.checked) else None
            made = made or self._call(inputs)
            if compiled != (False if made.failed else made.result):
                raise Disagreement(f"the compiled contract and CPython differ at {inputs}")


def decide_inputs(contract: Contract, context: CheckContext) -> ClaimResult | Call:
    """The result; or the first call that gave a claim, since each input is then a case for the game engines."""
    return _InputCheck(contract, context).decide()
