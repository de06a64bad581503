"""An invariant of a compiled game, as the terms that induction and bounded search work on."""

from dataclasses import dataclass, field, replace
from typing import Any

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Term, Truth
from ...compiler.monitors import lower_to_ir
from ...compiler.symbolic.choice_variables import variables_of
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import Outcome, Transition
from ...interpreter.monitors import monitor_states
from ...interpreter.trace import Script
from ...language.claims import Invariant
from ...language.monitors import Monitor, NeverStuck
from ..base.compiled_game import CompiledGame


@dataclass
class Problem:
    """A run goes wrong at a `bad_state`, or in a `bad_step` from a state that is not `over`.

    A run that reaches code that was not compiled is `cut`. That is no counterexample, but it prevents a proof.
    """

    compiled_game: CompiledGame
    start: Transition
    step: Transition
    over: Truth
    bad_start: Truth
    bad_state: Truth
    bad_step: Truth
    cut_state: Truth
    cut_step: Truth
    reached_state: Truth  # where the condition is really checked
    reached_step: Truth
    cuts: list[Unsupported]
    monitor: Monitor = field(default_factory=NeverStuck)
    monitor_state: Term | None = None

    @property
    def constants(self) -> list[Term]:
        return variables_of((self.compiled_game.constants or {}).values())

    def reaching(self) -> "Problem":
        """The problem whose counterexamples are the runs that get as far as the condition."""
        return replace(self, bad_start=False, bad_state=self.reached_state, bad_step=self.reached_step)

    def script_of(self, constants: dict[Term, Any], drawn: list[dict[Term, Any]]) -> Script:
        """The run in which the variables of the constants, and of each step's draws, have these values."""
        script, row = [], dict[Term, Any]()
        for k, values in enumerate(drawn):
            transition, evaluate = self.step if k else self.start, Evaluator(constants | row | values)
            script.append([concrete(draw.pick.value, evaluate) for draw in transition.draws if evaluate(draw.when)])
            row = {variable: evaluate(value) for variable, value in transition.row.items()}
        return script

    def sampled_rows(self) -> list[dict[Term, Any]]:
        """The sampled states that are not over. The monitor's state is first, since candidates favour it."""
        system = self.compiled_game.system()
        assert system is not None
        return [
            ({} if self.monitor_state is None else {self.monitor_state: state})
            | self.compiled_game.row_of(system, move)
            for trace in self.compiled_game.samples
            for move, state in zip(trace.moves, monitor_states(self.monitor, trace.moves), strict=True)
            if not move.over
        ]


def finishes(outcome: Outcome | Transition) -> Truth:
    return terms.not_(outcome.abnormal.any)


def problem_for(claim: Invariant, compiled_game: CompiledGame) -> Problem | None:
    system = compiled_game.system()
    if system is None:
        return None
    start, step, over, monitor = system.start, system.step, system.over, claim.monitor
    of_step, condition = monitor.window == 2, None
    if monitor.condition and (condition := compiled_game.compiled(monitor.condition, of_step)) is None:
        return None
    lowered = lower_to_ir(monitor, over.value, condition)
    problem = Problem(
        compiled_game,
        start,
        step,
        over.value,
        bad_start=start.abnormal.fails,
        bad_state=over.abnormal.fails,
        bad_step=step.abnormal.fails,
        cut_state=terms.or_(over.abnormal.cut, over.abnormal.discards),
        cut_step=step.abnormal.cut,
        reached_state=False if of_step else lowered.checked,
        reached_step=terms.and_(finishes(step), lowered.checked) if of_step else False,
        cuts=[
            reason
            for exits in (start.abnormal, step.abnormal, over.abnormal, lowered.exits)
            for _, reason in exits.cuts
        ],
        monitor=monitor,
        monitor_state=lowered.state,
    )
    if lowered.state is not None:
        assert monitor.initial is not None and lowered.next_state is not None
        problem.start = replace(start, row=start.row | {lowered.state: monitor.initial})
        problem.step = replace(step, row=step.row | {lowered.state: lowered.next_state})
    bad = terms.or_(lowered.exits.fails, lowered.violated)
    if of_step:
        problem.bad_step = terms.or_(problem.bad_step, terms.and_(finishes(step), bad))
        problem.cut_step = terms.or_(problem.cut_step, terms.and_(finishes(step), lowered.exits.cut))
    else:
        problem.bad_state = terms.or_(problem.bad_state, terms.and_(finishes(over), bad))
        problem.cut_state = terms.or_(problem.cut_state, lowered.exits.cut)
    return problem
