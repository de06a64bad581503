"""Safety monitors: small automata that watch a run, and say when it has gone wrong.

A monitor is written once, against `Logic`. `interpreter/monitors.py` lowers it to CPython and `compiler/monitors.py`
to the IR. Engines read only the attributes of `Monitor`, and never ask which subclass they have.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar, Protocol

from .external.program import Program

Condition = Callable[..., object]


class Logic(Protocol):
    """Operations on truth values and integers, which are Python values in one lowering and terms in the other."""

    def not_(self, a: Any, /) -> Any: ...
    def and_(self, a: Any, b: Any, /) -> Any: ...
    def ite(self, condition: Any, a: Any, b: Any, /) -> Any: ...
    def add(self, a: Any, b: Any, /) -> Any: ...
    def le(self, a: Any, b: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Monitor:
    """Observes each `window` consecutive states of a run. A rule that raises is a violation under every monitor.

    The methods are given the monitor's own `state`, whether the first state of the window is `over`, and the
    `answer` of the condition on the window, which is true if there is no condition. Where an assume() in the
    condition fails, the window is skipped.
    """

    condition: Condition | None = None

    window: ClassVar[int] = 1  # 1 to observe states, or 2 to observe steps
    initial: ClassVar[int | None] = None  # None for a stateless monitor. A state is an integer from 0 up.

    takes_lemma: ClassVar[bool] = False
    seeks_witness: ClassVar[bool] = False  # users claim its negation, so a violation is the likely outcome
    is_about_deadlock: ClassVar[bool] = False  # a stuck game is then the counterexample, and not an unrelated crash

    # What a counterexample says, and why the negated claim is false once this monitor is proved.
    violation_text: ClassVar[str] = "{condition} is false"
    proof_text: ClassVar[str] = "{condition} is true in every state that can be reached"

    def update(self, logic: Logic, state: Any, answer: Any) -> Any:
        """The state for the next window."""
        return state

    def violated(self, logic: Logic, state: Any, over: Any, answer: Any) -> Any:
        raise NotImplementedError

    def exercised(self, logic: Logic, state: Any, over: Any) -> Any:
        """Whether this window puts the claim to the test. A claim that no run exercises is vacuous."""
        return True

    @property
    def step_bound(self) -> int | None:
        """Set if the monitor is violated exactly when a run outlasts so many steps.

        An engine that stores only the game's states can then check path lengths in place of the monitor's state.
        """
        return None

    @property
    def needs_history(self) -> bool:
        """Whether a violation depends on more than the last window and the length of the run."""
        return self.initial is not None and self.step_bound is None


class Always(Monitor):
    takes_lemma = True

    def violated(self, logic: Logic, state: Any, over: Any, answer: Any) -> Any:
        return logic.not_(answer)


class EachStep(Monitor):
    window = 2
    proof_text = "{condition} is true of every step"

    def violated(self, logic: Logic, state: Any, over: Any, answer: Any) -> Any:
        return logic.not_(answer)


class Never(Monitor):
    """`sometimes(p)` is the negation of this."""

    seeks_witness = True
    violation_text = "{condition} is true"
    proof_text = "no reachable state has {condition}"

    def violated(self, logic: Logic, state: Any, over: Any, answer: Any) -> Any:
        return answer


class NeverStuck(Monitor):
    """Asks nothing beyond what every monitor does: that no rule raises."""

    is_about_deadlock = True
    proof_text = "the game never gets stuck"

    def violated(self, logic: Logic, state: Any, over: Any, answer: Any) -> Any:
        return False


@dataclass(frozen=True, eq=False, kw_only=True)
class EndsWithin(Monitor):
    """The state counts the steps taken."""

    steps: int

    initial = 0
    violation_text = "the game is not over after {steps}"
    proof_text = "every run is over within {steps}"

    def update(self, logic: Logic, state: Any, answer: Any) -> Any:
        return logic.add(state, 1)

    def violated(self, logic: Logic, state: Any, over: Any, answer: Any) -> Any:
        return logic.and_(logic.not_(over), logic.le(self.steps, state))

    def exercised(self, logic: Logic, state: Any, over: Any) -> Any:
        return over

    @property
    def step_bound(self) -> int:
        return self.steps


@dataclass(frozen=True, eq=False, kw_only=True)
class Conforms(Monitor):
    """Violated where an external program's state differs from the model's, or from `condition(state)` if given.

    Its state is the running program, so it has a lowering of its own to CPython, and none to the IR.
    """

    program: Program
    tolerance: int | Fraction

    proof_text = "the program matches the model in every run"
