"""Code generation for a game's step and conditions, shared by the exhaustive and sampling engines.

A step is `f(engine, row, after, drawn, constants)`. It reads a state's `row`, and writes the next state's to `after`
and its draws to `drawn`. A result below 0 says why it stopped. A label is `f(row)`, and gives a sum of flags.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from ...compiler.ir import terms
from ...compiler.ir.evaluate import in_order
from ...compiler.ir.terms import Amount, Term, Truth, Value
from ...compiler.transition_system import Outcome, Transition
from .arithmetic import Arithmetic
from .llvm import Compiled
from .machine_numbers import NativeUnsupported, Whole, whole

MAX_TERMS = 60_000
_PARAMETERS = "ptr %engine, ptr %row, ptr %after, ptr %drawn, ptr %constants"
_MAX_WEIGHT = 2**53  # of one draw, so that a double holds any sum of its weights exactly

# Why a step stopped.
STEP_FAILED = -1  # it raises, breaks the condition, or leaves what the compiled rules cover
OVERFLOW = -2

# The flags of a label.
OVER = 1
MARKED = 2  # it meets the goal, or breaks the invariant
CHECKED = 4  # the condition gave an answer
FAULTY = 8  # a condition raises
OVERFLOWED = 16


@dataclass(frozen=True, eq=False)
class Checks:
    """The conditions to evaluate on every state (`flags`, by their bit in the label), and on every step."""

    flags: dict[int, Truth]
    step_broken: Truth = False
    step_checked: Truth = False


def terms_under(roots: Iterable[Value]) -> list[Term]:
    if len(ordered := in_order(roots)) > MAX_TERMS:
        raise NativeUnsupported(f"one step has more than {MAX_TERMS:,} terms")
    return ordered


def label_code(variables: list[Term], flags: dict[int, Truth]) -> Compiled:
    code, label = Arithmetic(), "0"
    code.read_row(variables, "%row")
    code.compute(terms_under(flags.values()))
    for flag, truth in (*((flag, code.truth(term)) for flag, term in flags.items()), (OVERFLOWED, code.overflowed())):
        label = code.value(f"or i64 {label}, {code.value(f'select i1 {truth}, i64 {flag}, i64 0')}")
    code.give(label)
    return code.compiled("ptr %row")


class DrawWriter(Arithmetic):
    def stop_on_overflow(self) -> None:
        self.give_if(self.overflowed(), OVERFLOW)

    def whole_of(self, value: Value) -> Whole:
        return self.number(value).num

    def running_weights(self, weights: Sequence[Amount], made: str) -> str:
        """An array of 0 and then the running totals of a draw's weights, as whole numbers, if the draw is `made`."""
        if len(known := [weight for weight in weights if isinstance(weight, int)]) == len(weights):
            totals = [0, *accumulate(known)]
            if totals[-1] > _MAX_WEIGHT:
                raise NativeUnsupported("the odds of one draw need more than 53 bits")
            return self.table(totals)
        array, total = self.cell(f"[{len(weights) + 1} x i64]"), whole(0)
        with self.when(made):
            self.store(0, array)
            for k, weight in enumerate(self.over_common_denominator([self.number(weight) for weight in weights])[0]):
                self.store((total := self.plus(total, weight)).name, array, k + 1)
            self.overflow_if(self.test("ugt", total, whole(_MAX_WEIGHT)))
        return array


class StepWriter(DrawWriter):
    """Writes the code of a step.

    Given `general` code to fall back on, it specialises for states of small numbers, which seldom need overflow checks.
    """

    def __init__(
        self,
        transition: Transition,
        variables: list[Term],
        constants: list[Term],
        checks: Checks,
        general: Compiled | None = None,
    ) -> None:
        super().__init__()
        self.transition, self.checks = transition, checks
        self.wrong = terms.or_(terms.or_(transition.abnormal.fails, transition.abnormal.cut), checks.step_broken)
        self.terms = terms_under([*transition.roots, self.wrong, checks.step_checked])
        self.read_row(variables, "%row")
        self.read_row(constants, "%constants")
        if general:
            with self.when(self.assume_small(variables)):
                self.give(self.call(general.address, _PARAMETERS))

    def option_count(self, size: Whole, totals: str | None) -> Whole:
        """The number of a decision's options. Each has the weight 1 if it is offered, and 0 if not."""
        return Whole(self.load(totals, size.name)) if totals else size

    def finish_step(self) -> tuple[str, str]:
        """Write the next state's row. Gives whether an `assume` failed, and whether the step was checked."""
        columns = [held for like, value in self.transition.row.items() for held in self.columns(like, value)]
        for k, held in enumerate(columns):
            self.store(held, "%after", k)
        wrong, discards = self.truth(self.wrong), self.truth(self.transition.abnormal.discards)
        checked = self.value(f"select i1 {self.truth(self.checks.step_checked)}, i64 {CHECKED}, i64 0")
        self.stop_on_overflow()
        self.give_if(wrong, STEP_FAILED)
        return discards, checked

    def finished(self, unoptimised: bool = False) -> Compiled:
        return self.compiled(_PARAMETERS, unoptimised=unoptimised)


def score_code(variables: list[Term], score: Outcome) -> Compiled:
    """`f(row, pair)`, which writes the score's numerator and denominator. It returns 0, or else why it failed."""
    code = Arithmetic()
    code.read_row(variables, "%row")
    code.compute(terms_under([score.value, score.abnormal.any]))
    for k, half in enumerate(code.number(score.value)):
        code.store(half.name, "%pair", k)
    code.give_if(code.overflowed(), OVERFLOW)
    code.give_if(code.truth(score.abnormal.any), STEP_FAILED)
    code.give(0)
    return code.compiled("ptr %row, ptr %pair")
