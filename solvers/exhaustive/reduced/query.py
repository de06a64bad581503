"""What is asked of a game, and the compiled system on which it is asked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ....compiler.cyclic_loops import CyclicCompiler
from ....compiler.ir import terms
from ....compiler.ir.evaluate import in_order
from ....compiler.monitors import lower_to_ir
from ....compiler.reduction.question import Question
from ....compiler.reduction.quotient import reduce_states
from ....compiler.state_layout import Shape
from ....compiler.symbolic.calls import Compiler
from ....compiler.symbolic.core.path_state import AbnormalExits
from ....compiler.symbolic.core.values import TooBig
from ....compiler.symbolic.operations.sequences import LongLoop
from ....compiler.transition_system import Outcome, System, compile_game, compile_score, compile_value
from ....language.game import FULL_SIGHT
from ....language.monitors import Monitor
from ...base.compiled_game import CompiledGame

Function = Callable[..., Any] | None


@dataclass(frozen=True)
class Query:
    """The odds of the `goal`, or the mean `score`, or else the length. A run that violates the `monitor` fails.

    With `keeps_score`, the score may be any value, and each one that it takes is a node. With both a goal and a
    score, the runs that reach the goal have no score.
    """

    goal: Function = None
    score: Function = None
    monitor: Monitor | None = None
    carries_totals: bool = True
    keeps_score: bool = False

    def outcomes_on(self, system: System) -> list[Outcome]:
        if self.score and self.keeps_score:
            return [compile_value(self.score, system.state)]
        if self.monitor and self.monitor.condition:
            return [(system.of_step if self.monitor.window == 2 else system.of_state)(self.monitor.condition)]
        goals = [system.of_state(self.goal)] if self.goal else []
        return [*goals, *([compile_score(self.score, system.state)] if self.score else [])]


def failing_on_violation(question: Question, monitor: Monitor) -> System:
    system = question.system
    if monitor.step_bound is not None:
        return system
    lowered = lower_to_ir(monitor, system.over.value, next(iter(question.outcomes), None))

    def with_violations(exits: AbnormalExits) -> AbnormalExits:
        is_new = terms.not_(exits.any)
        fails = terms.and_(is_new, terms.or_(lowered.violated, lowered.exits.fails))
        cuts = [(terms.and_(is_new, when), why) for when, why in lowered.exits.cuts]
        stops = terms.any_of((exits.any, fails, *(when for when, _ in cuts)))
        return AbnormalExits(terms.or_(exits.fails, fails), exits.discards, [*exits.cuts, *cuts], stops)

    if monitor.window == 2:
        return replace(system, step=replace(system.step, abnormal=with_violations(system.step.abnormal)))
    return replace(system, over=Outcome(system.over.value, with_violations(system.over.abnormal)))


def _long_loops(system: System) -> dict[tuple[str, int] | None, bool]:
    """The place of each, and whether it was too costly to unroll."""
    cuts = (reason for part in (system.start, system.step) for _, reason in part.abnormal.cuts)
    return {reason.place: reason.is_costly for reason in cuts if isinstance(reason, LongLoop)}


def has_long_loops(compiled_game: CompiledGame) -> bool:
    system = compiled_game.system()
    return bool(_long_loops(system)) if system else isinstance(compiled_game.unsupported, TooBig)


def compile_query(compiled_game: CompiledGame, query: Query) -> Question | None:
    """The compiled game, in which each loop that was too long to unroll is a cycle, and the query's outcomes."""
    system, constants, has_cycles = compiled_game.system(), compiled_game.constants, has_long_loops(compiled_game)
    if constants is None or not (has_cycles or (system and (not query.goal or compiled_game.compiled(query.goal)))):
        return None

    def recompile(shape: Shape | None) -> Question:
        states = () if shape else (move.state for trace in compiled_game.samples for move in trace.moves)
        new_compiler = partial(CyclicCompiler, _long_loops(system) if system else None) if has_cycles else Compiler
        again = compile_game(compiled_game.bound_game, constants, states, shape, new_compiler)
        return Question(again, query.outcomes_on(again))

    if has_cycles:
        cyclic = recompile(None)
        hides = query.monitor is None and _limits_sight(cyclic.system)
        if not (hides and system):  # What players see is checked on the unrolled rounds alone.
            compiled_game.limits_sight |= hides
            return reduce_states(cyclic, recompile)
        has_cycles = False
    assert system is not None
    return reduce_states(Question(system, query.outcomes_on(system)), recompile)


def _limits_sight(system: System) -> bool:
    """Whether a decision may show less than everything, or may follow another player's in the same step."""
    for transition in (system.start, system.step):
        decisions = [draw for draw in transition.draws if draw.kind == "choose"]
        stated = [draw for draw in decisions if draw.sees is not FULL_SIGHT]
        if any(draw.sees is not system.state or draw is not transition.sites[0] for draw in stated):
            return True
        carried = {variable for _, site in transition.loops for variable in site.values}
        if len(players := {draw.by for draw in decisions}) > 1 or not carried.isdisjoint(in_order(players)):
            return True
    return False
