"""Calling a contract in CPython on given inputs, and turning a failed call into a counterexample."""

import ast
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from ...interpreter.draw_sequences import DrawSequences
from ...interpreter.encode_values import plain_by_name
from ...interpreter.external_session import clear_caches, restart_programs
from ...interpreter.play import Choice, ChoicePoint, ContractPlay, TooManyDraws, size_of
from ...interpreter.repeatability import is_unrepeatable, unrepeatable
from ...interpreter.trace import OffScript, free_values, scripted
from ...interpreter.user_errors import FAULTS, LocatedModelError, describe, place_of, where
from ...language.claims import Claim
from ...language.contracts import Contract
from ...language.core.errors import Discarded
from ...language.core.program_state import SetupCalls
from ...language.core.runtime import runtime
from ...language.core.source import nested_code
from ...language.draws.primitives import Drawing
from ...language.figures import Distribution, Figure
from ...results.evidence import Engine
from ...results.types import Example, Step
from ..base.context import ClaimResult, Crash, Status
from ..base.counterexample import drawn_value, last_comparison, statement_at
from ..base.table_provenance import as_listed, rows_at, rows_compared

FEW_DRAWS = 2000  # in all the runs of one call


@dataclass
class Call:
    """One call of a contract. `result` is a bool or a claim, or None if nothing was checked.

    If the contract draws, it stands for several runs, and `drawn` has the draws of the one that gave the result.
    """

    inputs: dict[str, Any]
    result: Any = None
    fault: BaseException | None = None
    drawn: list[Choice] = field(default_factory=list)
    draws: int = 0  # in all the runs
    is_partial: bool = False  # whether some outcome of the draws was left out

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


def call(contract: Contract, inputs: dict[str, Any], max_draws: int = FEW_DRAWS) -> Call:
    """The promise is about every outcome of the contract's draws, so each is tried until one fails."""
    whole = Call(inputs)

    def options_of(point: ChoicePoint) -> Sequence[Any]:
        if (size := size_of(point.options)) <= max_draws:
            return point.options
        whole.is_partial = True
        return [point.options[k] for k in (0, size // 2, size - 1)]

    sequences = DrawSequences(options_of)
    while True:
        made = call_with(contract, inputs, sequences.pick)
        if not made.drawn:
            return made
        whole.draws += made.draws
        whole.is_partial |= made.is_partial
        if made.result is not None or made.fault:
            whole.result, whole.fault, whole.drawn = made.result, made.fault, made.drawn
        if made.ends_search or not sequences.advance():
            return whole
        if whole.draws > max_draws:
            return replace(whole, is_partial=True)


def call_with(contract: Contract, inputs: dict[str, Any], pick: Callable[[ChoicePoint], Any]) -> Call:
    """One run, in which `pick` makes the draws."""
    play, runtime.inputs = ContractPlay(pick), inputs
    try:
        with Drawing(play, is_step=False):
            made = _run(contract, inputs)
    except TooManyDraws:
        made = Call(inputs, is_partial=True)
    finally:
        runtime.inputs = {}
    if made.gives_claim and play.drawn:
        message = (
            f"{contract.name} draws luck ({play.drawn[0].offer.name}) and then returns a claim, which would be about "
            "one outcome only. Draw it in start(), or make it an input of the contract."
        )
        raise LocatedModelError(message, place_of(contract.function))
    made.drawn, made.draws = play.drawn, len(play.drawn)
    return made


def _run(contract: Contract, inputs: dict[str, Any]) -> Call:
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
            advice = "Compare one of its figures, such as .mean()" if isinstance(result, Distribution) else advice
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
    function, script = contract.function, free_values(failed.drawn)
    try:
        again = failed if is_unrepeatable(failed) else call_with(contract, failed.inputs, scripted(script))
    except OffScript:
        raise unrepeatable() from None
    if not again.failed:
        raise unrepeatable()
    steps = [Step(list(map(drawn_value, again.drawn)), {})] if script else []
    example = Example(
        "the contract returned False", plain_by_name(failed.inputs), {}, steps, place=place_of(function), engine=engine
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

    def watch(watcher: Callable[..., Any]) -> Any:
        with Drawing(ContractPlay(scripted(script)), is_step=False), suppress(OffScript):
            return watcher(function, **contract.fixed, **failed.inputs)
        return []

    example = replace(example, rows_used=example.rows_used or watch(rows_compared))
    compared = watch(last_comparison)
    return ClaimResult(
        Status.FALSE, replace(example, compared=[side for side in compared if side[0] not in failed.inputs])
    )
