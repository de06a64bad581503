"""The states of a game, found breadth first, so that the first way to each is a shortest one."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar

from ...compiler.values import Unsupported
from ...language.errors import Discarded, ModelError
from ..faults import FAULTS
from ..inquiry import Disagreement, counted
from ..referee import START, TooManyDraws
from ..runs import Judge, Trace, free_values, replay
from ..subject import Subject
from ..telling import crash_of
from .steppers import Code, CompiledStepper, Stepper, Trouble, cost_of
from .trees import Tree

T = TypeVar("T")

ROOT = -1  # in place of a state's number, before the start
STEPS_A_STATE = 15  # of the compiled rules, on average, within the limit of states
_PROGRESS_STEPS = 50_000


class _Halt(BaseException):
    pass


class _NotCovered(Exception):
    """The game has left what its compiled form covers."""


class Space:
    def __init__(self, stepper: Stepper) -> None:
        self.stepper, self.subject = stepper, stepper.subject
        self.keys: list[Hashable] = []
        self.parents: list[int] = []
        self.trees: dict[int, Tree] = {}
        self.ended: set[int] = set()
        self.halted = False
        self.partial = False  # whether to go on with a few values of a draw that cannot be listed
        self._numbers: dict[Hashable, int] = {}
        self._from = ROOT
        self._most = self.subject.inquiry.options.most_states()
        self._steps_left = self._most * STEPS_A_STATE
        stepper.spend = self._spend
        self._over = self.test(self.subject.lineup.game.over)

    @property
    def gap(self) -> str | None:
        """Why some states may be missing."""
        if self.stepper.unlisted:
            return self.stepper.unlisted
        if self.halted and len(self.keys) >= self._most:
            return f"the game is past the limit of {self._most:,} states; raise --max-states"
        if self.halted:
            return (
                f"the steps have more outcomes than the limit of {self._most:,} states allows; "
                "draw a sum at once with dice(n, sides), or raise --max-states"
            )
        return None

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise _Halt
        if self._steps_left % _PROGRESS_STEPS < steps:
            self.subject.inquiry.progress(counted(len(self.keys), "state"))

    def _leaf(self, key: Hashable) -> int:
        self._spend(1)
        number = self._numbers.get(key)
        if (number is None and len(self.keys) >= self._most) or (self.stepper.unlisted and not self.partial):
            raise _Halt
        if number is None:
            number = self._numbers[key] = len(self.keys)
            self.keys.append(key)
            self.parents.append(self._from)
        return number

    def expand(self, number: int) -> None:
        """Find the tree of a state's step. The limits may halt it."""
        self._from = number
        try:
            self.trees[number] = self.stepper.tree(START if number == ROOT else self.keys[number], self._leaf)
        except _Halt:
            self.halted = True
        except Trouble:
            self.crash_after(number, lambda result: isinstance(result, FAULTS))

    def walk(self, stops: Callable[[int], bool] = lambda _: False) -> Iterator[int]:
        """ROOT, then each state, each after its step (if it takes one) has been expanded."""
        self.expand(ROOT)
        yield ROOT
        for number, _ in enumerate(self.keys):
            if self._over(number):
                self.ended.add(number)
            if not stops(number) and number not in self.ended and not self.halted:
                self.expand(number)
            yield number

    def test(self, condition: Callable[..., Any], discarded: Any = ModelError) -> Callable[[int], Any]:
        """A condition on a state's number. A failed `assume` in it gives `discarded`, or by default an error."""
        of_key = self.stepper.test(condition)
        return lambda number: self.guarded(lambda: of_key(self.keys[number]), number, discarded)

    def guarded(
        self, action: Callable[[], T], number: int, discarded: Any = ModelError, then: Sequence[int] = ()
    ) -> Any:
        """Users' code, run on the state of this number or on the step to `then`. If it raises, that is a crash."""
        try:
            return action()
        except Discarded:
            if discarded is not ModelError:
                return discarded
            fault: BaseException = no_assume()
        except FAULTS as raised:
            fault = raised
        trace = self.trace_along([*self.way_to(number), *then])
        trace.fault = trace.fault or fault
        raise crash_of(trace, "exhaustive", shortest=True)

    def state(self, number: int) -> Any:
        return self.stepper.state(self.keys[number])

    def way_to(self, number: int) -> list[int]:
        way = []
        while number != ROOT:
            way.append(number)
            number = self.parents[number]
        return way[::-1]

    def _script(self, way: list[int]) -> tuple[list[list[Any]], Any]:
        """Draws that lead through these states in CPython, and the last state."""
        script, state = [], START
        for number in way:
            for drawn, result in self.stepper.branches(state):
                if isinstance(result, tuple) and self.stepper.key_of(*result) == self.keys[number]:
                    script.append(free_values(drawn))
                    state = result[0]
                    break
            else:
                raise Disagreement(f"a second run in CPython does not reach {self.state(number)}")
        return script, state

    def trace_along(self, way: list[int], judge: Judge = lambda _: None) -> Trace:
        return replay(self.subject.lineup, self.stepper.constants, self._script(way)[0], judge)

    def crash_after(self, number: int, is_wanted: Callable[[Any], bool]) -> NoReturn:
        """Raise the crash of the first branch of this state's step that is wanted."""
        script, state = self._script(self.way_to(number))
        left = self._most * STEPS_A_STATE
        for drawn, result in self.stepper.branches(state):
            if is_wanted(result):
                trace = replay(self.subject.lineup, self.stepper.constants, [*script, free_values(drawn)])
                trace.fault = trace.fault or no_assume().with_traceback(result.__traceback__)
                raise crash_of(trace, "exhaustive", shortest=True)
            if isinstance(result, TooManyDraws) or (left := left - cost_of(drawn)) < 0:
                break
        if isinstance(self.stepper, CompiledStepper):
            raise _NotCovered
        raise Disagreement("a step that raised once does not raise again")


def no_assume() -> ModelError:
    return ModelError(
        "An assume() fails here, so the odds and the options of this game are not defined. "
        "Use an `if`, or draw only from the values that are allowed."
    )


def explored(
    subject: Subject,
    constants: dict[str, Any],
    solve: Callable[[Space], T],
    of_state: Sequence[Callable[..., Any]] = (),
    of_step: Sequence[Callable[..., Any]] = (),
) -> T:
    """`solve` of the game's space: on the compiled rules if they and the conditions compile, else in CPython."""
    outcomes = [subject.compiled(condition) for condition in (subject.lineup.game.over, *of_state)]
    outcomes += [subject.compiled(condition, of_step=True) for condition in of_step]
    cache = subject.inquiry.cache
    if (system := subject.system()) and all(outcome and not outcome.trouble.cuts for outcome in outcomes):
        try:
            if (Code, subject) not in cache:
                cache[Code, subject] = None
                cache[Code, subject] = Code(system)
            if cache[Code, subject]:
                return solve(Space(CompiledStepper(subject, constants, cache[Code, subject])))
        except Unsupported:
            pass
        except _NotCovered:
            cache[Code, subject] = None
            for _, reason in (*system.start.trouble.cuts, *system.step.trouble.cuts):
                subject.inquiry.note_uncompiled(reason)
    return solve(Space(Stepper(subject, constants)))
