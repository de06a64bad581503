"""A compiled game as rows of 64-bit columns, and what an engine watches for in it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Term
from ...compiler.monitors import lower_to_ir
from ...compiler.reduction.question import Question
from ...compiler.reduction.quotient import reduce_states
from ...compiler.state_layout import Shape
from ...compiler.symbolic.choice_variables import evaluator_at, variables_of
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.transition_system import Outcome, System, Transition, compile_game
from ...interpreter.monitors import lower_to_python
from ...interpreter.trace import ConcreteMonitor
from ...language.claims import BoundGame
from ...language.monitors import Monitor, Never, NeverStuck
from ..base.compiled_game import CompiledGame
from ..base.context import CheckContext
from .arithmetic import row_for, values_in, width_of
from .llvm import Compiled
from .machine_numbers import NativeUnsupported
from .step_codegen import CHECKED, FAULTY, MARKED, OVER, Checks, label_code
from .structs import Words


@dataclass(frozen=True)
class Watch:
    """What an engine checks on each state: a `goal`, at which runs stop, or an `invariant`, or neither."""

    goal: Callable[..., Any] | None = None
    monitor: Monitor | None = None
    reduces: bool = False  # whether states that neither this nor the rules can tell apart share one row

    def __post_init__(self) -> None:
        assert self.monitor is None or not self.monitor.needs_history, "a label depends on the game's state alone"

    @cached_property
    def marker(self) -> Monitor:
        """The stateless monitor whose violations are labelled MARKED. A step bound is left to the engine."""
        if self.goal:
            return Never(self.goal)
        return NeverStuck() if self.monitor is None or self.monitor.step_bound is not None else self.monitor

    @property
    def condition(self) -> Callable[..., Any] | None:
        return self.marker.condition

    @property
    def of_step(self) -> bool:
        return self.marker.window == 2

    @property
    def concrete_monitor(self) -> ConcreteMonitor:
        return lower_to_python(self.monitor) if self.monitor else lambda _: None


class NativeGame:
    def __init__(self, system: System, checks: Checks) -> None:
        self.system, self.checks = system, checks
        self.variables, self.constants = system.variables, variables_of(system.constants.values())
        self.columns = sum(map(width_of, self.variables))
        self.draws = max(len(variables_of(d.pick for d in part.draws)) for part in (system.start, system.step))
        self.label: Compiled = label_code(self.variables, checks.flags)

    @property
    def parts(self) -> list[tuple[Transition, list[Term], Checks]]:
        """The start and the step, each with the variables that it reads and the checks to make on it."""
        return [(self.system.start, [], Checks({})), (self.system.step, self.variables, self.checks)]

    def point(self, constants: dict[str, Any]) -> dict[Term, Any]:
        evaluate = evaluator_at(self.system.constants, constants)
        return {variable: evaluate(variable) for variable in self.constants}

    def constants_row(self, constants: dict[str, Any]) -> Words:
        return np.array(row_for(self.constants, self.point(constants)), np.int64)

    def can_represent(self, constants: dict[str, Any]) -> bool:
        try:
            self.constants_row(constants)
        except NativeUnsupported:
            return False
        return True

    def state_at(self, row: Iterable[int]) -> Any:
        return self.system.state_at(values_in(self.variables, row))

    def row_of(self, state: Any) -> tuple[int, ...] | None:
        values = self.system.row_of(state)
        return None if values is None else tuple(row_for(self.variables, values))

    def drawn(self, row: Iterable[int] | None, draws: Mapping[Term, Any], constants: dict[str, Any]) -> list[Any]:
        """One step of a script: the values that these draws stand for, after this row or else at the start."""
        before = {} if row is None else values_in(self.variables, row)
        evaluate = Evaluator({**self.point(constants), **before, **draws})
        transition = self.system.start if row is None else self.system.step
        return [concrete(draw.pick.value, evaluate) for draw in transition.draws if evaluate(draw.when)]


def _conditions(compiled_game: CompiledGame, watch: Watch) -> list[Outcome] | None:
    """`over`, and then the watched condition if there is one. None unless they compile in full."""
    outcomes = [compiled_game.compiled(compiled_game.bound_game.game.over)]
    outcomes += [compiled_game.compiled(watch.condition, watch.of_step)] if watch.condition else []
    if len(compiled := [each for each in outcomes if each]) < len(outcomes):
        return None
    for _, reason in (cuts := [cut for outcome in compiled for cut in outcome.abnormal.cuts]):
        compiled_game.context.note_uncompiled(reason)
    return None if cuts else compiled


def _checks(system: System, watch: Watch, over: Outcome, condition: Outcome | None = None) -> Checks:
    marker = lower_to_ir(watch.marker, over.value, condition)
    flags = {OVER: over.value, FAULTY: over.abnormal.any, CHECKED: False}
    if watch.of_step:
        stepped, broken = terms.not_(system.step.abnormal.any), terms.or_(marker.violated, marker.exits.fails)
        return Checks(flags, terms.and_(stepped, broken), terms.and_(stepped, marker.checked))
    faulty = terms.or_(over.abnormal.any, marker.exits.any if watch.goal else marker.exits.fails)
    return Checks(flags | {MARKED: marker.violated, CHECKED: marker.checked, FAULTY: faulty})


def _reduce(bound_game: BoundGame, system: System, watch: Watch, outcomes: list[Outcome]) -> Question:
    def recompile(shape: Shape) -> Question:
        again = compile_game(bound_game, system.constants, (), shape)
        compile_watched = again.of_step if watch.of_step else again.of_state
        return Question(again, [again.over, *([compile_watched(watch.condition)] if watch.condition else [])])

    return reduce_states(Question(system, outcomes), recompile)


def native_game(compiled_game: CompiledGame, watch: Watch) -> NativeGame | None:
    """The game with what is watched, or None if either does not compile. May raise `NativeUnsupported`."""
    key = (NativeGame, compiled_game, watch)
    if key not in compiled_game.context.cache:
        system, outcomes = compiled_game.system(), _conditions(compiled_game, watch)
        if system is None or outcomes is None:
            return None
        if watch.reduces:
            system, outcomes = _reduce(compiled_game.bound_game, system, watch, outcomes)
        compiled_game.context.cache[key] = NativeGame(system, _checks(system, watch, *outcomes))
    game: NativeGame = compiled_game.context.cache[key]
    return game


def note_native_unsupported(context: CheckContext, reason: NativeUnsupported) -> None:
    context.note(f"The rules ran in CPython, which is far slower than native code, because {reason}.")
