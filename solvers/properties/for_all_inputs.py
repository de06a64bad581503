"""Contracts that return a bool or assert, for all inputs: fuzzing, one SMT query, or enumeration.

A proof is an unsatisfiable query for a failing input, or a call on every input. The compiled contract is compared with
CPython on random inputs first, and every failing input is replayed in CPython.
"""

import ast
import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from random import Random
from typing import Any

from ...compiler.choice_variables import evaluator_at
from ...compiler.ir import terms
from ...compiler.symbolic.values import Unsupported
from ...compiler.transition_system import PartlyCompiled, Promise, compile_promise
from ...interpreter.encode_values import plain_by_name
from ...interpreter.external_session import clear_caches, restart_programs
from ...interpreter.random_values import Drawer, edge_favouring
from ...interpreter.repeatability import is_unrepeatable, unrepeatable
from ...interpreter.trace import OffScript
from ...interpreter.user_errors import FAULTS, LocatedModelError, describe, place_of, where
from ...language.claims import Claim, Figure
from ...language.contracts import Contract
from ...language.core.errors import Discarded
from ...language.core.program_state import SetupCalls
from ...language.core.runtime import runtime
from ...language.core.source import nested_code
from ...language.domains import OneOf
from ...results.evidence import Engine, Method
from ...results.reasons import Limit, Obstacle, Reason, combine_reasons
from ...results.types import Example
from ..base.context import CheckContext, ClaimResult, Crash, Disagreement, Status
from ..base.counterexample import last_comparison, statement_at
from ..base.table_provenance import as_listed, rows_at, rows_compared
from ..fuzz.hypothesis_driver import fuzz
from ..sampling.random_testing import random_test_inputs
from ..smt.inputs import find_inputs
from ..smt.solver import GaveUp, Irrational, Session

_FEW_CASES = 2000  # so few that trying each is quicker than Z3
_CROSS_CHECKED_INPUTS = 20
_ATTEMPTS_PER_INPUT = 5  # at random, since some fail the assumptions
_MAX_ROWS = 2000  # of one domain, in one query to Z3
_MAX_PARTS = 250  # of the long domains, in all their combinations


@dataclass
class Call:
    """One call of a contract. `result` is a bool or a claim, or None if nothing was checked."""

    inputs: dict[str, Any]
    result: Any = None
    fault: BaseException | None = None

    @property
    def failed(self) -> bool:
        return self.result is False or self.fault is not None

    @property
    def gives_claim(self) -> bool:
        return isinstance(self.result, Claim)

    @property
    def ends_search(self) -> bool:
        """A failure refutes the contract. A claim shows that it is for the game engines, and not for this checker."""
        return self.failed or self.gives_claim


_Stage = tuple[Engine, Callable[[], ClaimResult | Call | None]]


def call(contract: Contract, inputs: dict[str, Any]) -> Call:
    asserts, runtime.programs.setup = contract.tally.asserts, (setup := SetupCalls())
    try:
        result = contract.function(**contract.fixed, **inputs)
        if result is None and contract.must_return:
            message = f"{contract.name} returned nothing for these inputs. Return on every path, or use assume()."
            raise LocatedModelError(message, place_of(contract.function))
        if result is None:
            return Call(inputs, contract.tally.asserts > asserts or None)
        if isinstance(result, Claim):
            setup.keep()
            return Call(inputs, result)
        if type(result).__name__ not in ("bool", "bool_"):
            advice = "Compare it with a number" if isinstance(result, Figure) else "Return a bool or a claim"
            raise LocatedModelError(
                f"{contract.name} returned a value of type {type(result).__name__}. {advice}.",
                place_of(contract.function),
            )
        return Call(inputs, bool(result))
    except Discarded:
        return Call(inputs)
    except FAULTS as fault:
        return Call(inputs, fault=fault)
    finally:
        runtime.programs.setup = None
        if setup.calls:
            clear_caches()


def case_count(contract: Contract) -> int | None:
    sizes = [domain.size for domain in contract.domains.values()]
    return 0 if 0 in sizes else None if None in sizes else math.prod(size or 0 for size in sizes)


def every_case(contract: Contract, limit: int | None = None) -> Iterator[dict[str, Any]]:
    """The inputs in order, taking at most `limit` values of each domain."""
    columns = (islice(domain, limit) for domain in contract.domains.values())
    return (dict(zip(contract.domains, values, strict=True)) for values in product(*columns))


def refutation(contract: Contract, failed: Call, engine: Engine) -> ClaimResult:
    """Replay a failure and build its counterexample. An exception other than the contract's own assert is a crash."""
    restart_programs()
    if not is_unrepeatable(failed):
        failed = replace(failed, inputs={n: as_listed(v, contract.domains[n]) for n, v in failed.inputs.items()})
    again, function = failed if is_unrepeatable(failed) else call(contract, failed.inputs), contract.function
    if not again.failed:
        raise unrepeatable()
    example = Example(
        "the contract returned False", plain_by_name(failed.inputs), place=place_of(function), engine=engine
    )
    statement, remark = None, ""
    if again.fault is None:
        statement = statement_at(function, None, ast.Return)
    else:
        example = replace(example, rows_used=rows_at(again.fault))
        frame, line = list(traceback.walk_tb(again.fault.__traceback__))[-1]
        if isinstance(again.fault, AssertionError) and any(
            frame.f_code is code for code in nested_code(function.__code__)
        ):
            statement, remark = statement_at(function, line, ast.Assert), str(again.fault)
        if statement is None:
            raise Crash(replace(example, reason=describe(again.fault), place=where(again.fault)), again.fault)
    if statement:
        example = replace(example, reason=f"{statement[0]} is false{remark and ': '}{remark}", place=statement[1])
    example = replace(
        example, rows_used=example.rows_used or rows_compared(function, **contract.fixed, **failed.inputs)
    )
    compared = last_comparison(function, **contract.fixed, **failed.inputs)
    return ClaimResult(
        Status.FALSE, replace(example, compared=[side for side in compared if side[0] not in failed.inputs])
    )


class _InputCheck:
    def __init__(self, contract: Contract, context: CheckContext) -> None:
        self.contract, self.context = contract, context
        self.cases = case_count(contract)
        self.reached = False
        self.failed: Call | None = None  # a failure that was met before the engines ran
        self.gaps: list[Reason] = []
        self.listed = {name: domain.values for name, domain in contract.domains.items() if isinstance(domain, OneOf)}

    def _call(self, inputs: dict[str, Any]) -> Call:
        made = call(self.contract, inputs)
        self.reached |= made.result is not None
        return made

    def decide(self) -> ClaimResult | Call:
        for inputs in islice(every_case(self.contract, 3), 30):
            if (made := self._call(inputs)).gives_claim:
                return made
            self.failed = self.failed or (made if made.failed else None)
            if made.result is not None:
                break
        self.reached = False
        outcome = self._run_stages()
        if self.failed and isinstance(outcome, ClaimResult) and outcome.status is not Status.FALSE:
            return self._refute(self.failed, "fuzz")  # The engines missed it, or it fails only the first time.
        return outcome

    def _run_stages(self) -> ClaimResult | Call:
        uses = self.context.uses
        few = self.cases is not None and self.cases <= min(_FEW_CASES, self.context.options.state_limit())
        if not self.contract.domains or self.cases == 0 or (few and uses("exhaustive")):
            outcome = self._every_case()
            is_proved = isinstance(outcome, ClaimResult) and outcome.status is Status.TRUE
            if is_proved and self.contract.domains and uses("fuzz"):
                passed, ending = self._try_random_inputs()
                if ending:
                    raise Disagreement("every case passed, and then one failed under fuzzing")
                self.context.add_evidence("fuzz", "fuzzed inputs", input=passed)
            return outcome or self._undecided()
        deciders: list[_Stage] = [("z3", self._z3), ("exhaustive", self._every_case)]
        if any(len(values) > _MAX_ROWS for values in self.listed.values()):
            deciders = [("exhaustive", self._every_case), ("z3", self._z3_by_parts)]
        elif uses("z3") and uses("fuzz") and not self.failed and isinstance(self._promise, Promise):
            # Hypothesis takes ten times as long as most proofs, so it waits unless a quicker test finds a failure.
            passed, missed = self._try_random_inputs()
            if missed is None:
                if outcome := self._z3():
                    self.context.add_evidence("fuzz", "fuzzed inputs", input=passed)
                    return outcome
                del deciders[0]
            elif missed.gives_claim:
                return missed
            else:  # The other stages may find simpler inputs.
                self.failed = self.failed or missed
        stages: list[_Stage] = [
            ("fuzz", self._fuzz),
            *deciders,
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
            made = self._call(drawer.values(self.contract.domains))
            return made if made.ends_search else None, made.failed or made.result is not None

        found = fuzz(self.context, 3 * self.context.options.runs, trial, is_final=lambda made: made.gives_claim)
        if found.failure:
            return self._conclude(found.failure, "fuzz")
        self.context.add_evidence("fuzz", "fuzzed inputs", input=found.trials)
        return None

    def _try_random_inputs(self) -> tuple[int, Call | None]:
        """As many inputs as `_fuzz` tries, with no shrinking: how many passed, and any call that ends the search."""
        drawer = Drawer(edge_favouring(self.context.options.seed), self.context.purity_scan)
        wanted, passed = min(3 * self.context.options.runs, self.cases or math.inf), 0
        for _ in range(_ATTEMPTS_PER_INPUT * int(wanted)):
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
        if isinstance(self._promise, Unsupported):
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

    def _every_case(self) -> ClaimResult | Call | None:
        limit = self.context.options.state_limit()
        if self.cases is None or self.cases > limit:
            self.gaps.append(Obstacle("inputs not listed") if self.cases is None else Limit("cases", limit))
            return None
        self.context.progress("every case")
        for k, inputs in enumerate(every_case(self.contract) if self.cases else ()):
            made = self._call(inputs)
            if made.ends_search:
                return self._conclude(made, "exhaustive")
            if k < _CROSS_CHECKED_INPUTS and call(self.contract, inputs).result != made.result:
                raise unrepeatable()
        if self.contract.domains:
            self.context.add_evidence("exhaustive", "all cases", self.cases)
        else:
            self.context.add_evidence("exhaustive", "single call")
        return ClaimResult(Status.TRUE if self.reached else Status.VACUOUS)

    def _z3(self) -> ClaimResult | Call | None:
        self.context.progress("Z3")
        if isinstance(promise := self._promise, Unsupported):
            reason = promise
            self.context.note_uncompiled(reason)
            self.gaps.append(Obstacle("contract not compiled"))
            return self._past_assumptions(reason.so_far) if isinstance(reason, PartlyCompiled) else None
        self._cross_check(promise)
        session, abnormal = Session(self.context.options.z3_effort, name_products=True), promise.abnormal
        finished = terms.not_(abnormal.any)
        try:
            wrong = terms.or_(abnormal.fails, terms.and_(finished, terms.not_(promise.holds)))
            if (inputs := find_inputs(session, promise, wrong, simple=True)) is not None:
                if not (made := self._call(inputs)).failed:
                    raise Disagreement(f"Z3 found the inputs {inputs}, which do not fail in CPython")
                return self._refute(made, "z3")
            for condition, cut in abnormal.cuts:
                if (inputs := find_inputs(session, promise, condition, simple=True)) is not None:
                    self.context.note_uncompiled(cut)
                    self.gaps.append(Obstacle("contract partly compiled"))
                    return self._conclude(self._call(inputs), "z3")
            inputs = None if self.reached else find_inputs(session, promise, terms.and_(finished, promise.checked))
        except Irrational as found:
            self.gaps.append(Obstacle("irrational", (found.near,)))
            return None
        except GaveUp:
            self.gaps.append(Obstacle("inputs undecided"))
            return None
        if inputs is not None and self._call(inputs).result is not True:
            raise Disagreement(f"Z3 found the inputs {inputs}, which do not pass in CPython")
        method: Method = "all unbounded inputs" if self.cases is None else "all inputs"
        self.context.add_evidence("z3", method if self.reached else "no input reaches")
        return ClaimResult(Status.TRUE if self.reached else Status.VACUOUS)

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
            part.gaps, part.reached = self.gaps, self.reached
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
            inputs = None if self.reached else find_inputs(session, promise, terms.not_(promise.abnormal.any), True)
            if inputs is not None:
                return self._conclude(self._call(inputs), "z3")
        return None

    def _cross_check(self, promise: Promise) -> None:
        """Require the compiled contract and CPython to agree on some random inputs."""
        drawer, abnormal = (
            Drawer(Random(self.context.options.seed).randint, self.context.purity_scan),
            promise.abnormal,
        )
        for _ in range(_CROSS_CHECKED_INPUTS):
            inputs = drawer.values(self.contract.domains)
            evaluate = evaluator_at(promise.inputs, inputs)
            if evaluate(abnormal.cut):
                continue
            if evaluate(abnormal.any):
                compiled = False if evaluate(abnormal.fails) else None
            else:
                compiled = evaluate(promise.holds) if evaluate(promise.checked) else None
            made = self._call(inputs)
            if compiled != (False if made.failed else made.result):
                raise Disagreement(f"the compiled contract and CPython differ at {inputs}")


def decide_inputs(contract: Contract, context: CheckContext) -> ClaimResult | Call:
    """The result; or the first call that gave a claim, since each input is then a case for the game engines."""
    return _InputCheck(contract, context).decide()
