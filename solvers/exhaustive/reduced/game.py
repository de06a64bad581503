"""A game reduced for one question, its machine code, and what every search of it shares."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ....compiler.automaton.build import build_automaton
from ....compiler.automaton.locations import Location
from ....compiler.automaton.sites import Payoff
from ....compiler.choice_variables import evaluator_at
from ....compiler.cyclic_loops import CyclicCompiler
from ....compiler.ir.evaluate import Evaluator
from ....compiler.reduction.question import Question
from ....compiler.reduction.quotient import reduce_states
from ....compiler.state_layout import Shape
from ....compiler.symbolic.calls import Compiler
from ....compiler.symbolic.sequences import LongLoop
from ....compiler.symbolic.values import TooBig, Unsupported
from ....compiler.transition_system import System, compile_game, compile_score
from ....interpreter.play import holds
from ....language.core.exact_numbers import exact
from ...base.compiled_game import CompiledGame
from ...native.arithmetic import NativeUnsupported, row_for
from ...native.llvm import Compiled
from ...native.structs import Words
from ..explore.situations import Situations
from .codegen import Expander, compile_children
from .key_layout import Column, Columns, KeyLayout, Range

E = TypeVar("E", bound=Expander)
Function = Callable[..., Any] | None


@dataclass(frozen=True)
class Code:
    layout: KeyLayout
    children: Compiled
    is_optimised: bool
    widenings: int  # how often a value has not fitted


class ReducedGame:
    """`code` is the latest that was compiled. A search keeps its own, since its keys depend on it."""

    def __init__(self, question: Question, goal: Function, score: Function, carries_totals: bool) -> None:
        self.system, self.goal, self.score = question.system, goal, score
        payoff = Payoff(goal and question.outcomes[0], score and question.outcomes[0])
        self.automaton = automaton = build_automaton(self.system, payoff, carries_totals)
        self.columns = Columns(automaton)
        self.situations = Situations((root for at in automaton.locations for root in at.roots), automaton.constants)
        self.code = self._compile(KeyLayout.guess(self.columns), False, 0)
        self.work = self.searches = 0

    def _compile(self, layout: KeyLayout, optimised: bool, widenings: int) -> Code:
        return Code(layout, compile_children(self.automaton, layout, self.situations, optimised), optimised, widenings)

    def recompile(self, ranges: Mapping[Column, Range], optimised: bool, widenings: int) -> Code:
        self.code = self._compile(KeyLayout(self.columns, ranges, slack=widenings // 2), optimised, widenings)
        return self.code

    def new_expander(self, cls: type[E], constants: dict[str, Any], **fields: Any) -> E:
        evaluate, variables = evaluator_at(self.system.constants, constants), self.automaton.constants
        row = np.array(row_for(variables, {variable: evaluate(variable) for variable in variables}), np.int64)
        mask = (1 << self.columns.location_bits) - 1
        return cls(asked=self.situations.new_table(), constants=row, location_mask=mask, **fields)

    def row_of(self, state: Any) -> tuple[Sequence[int], Any] | None:
        """A state's columns at the first head, and what its totals are worth. None if it fits no row."""
        if (values := self.system.row_of(state)) is None:
            return None
        return row_for(self.state.variables, values), Evaluator(values)(self.automaton.carried)

    def value_at_stop(self, over: Callable[..., Any], state: Any) -> Fraction | None:
        """The value of a state at which runs stop, by the rules in CPython. None if they go on."""
        if self.goal and holds(self.goal, state):
            return Fraction(1)
        return Fraction(exact(self.score(state)) if self.score else 0) if holds(over, state) else None

    @property
    def state(self) -> Location:
        return self.automaton.heads[0]


def keys_in(words: Words, count: int, width: int) -> Words:
    return words[: count * width].reshape(count, width)


def _long_loops(system: System) -> Iterator[tuple[str, int] | None]:
    cuts = (reason for part in (system.start, system.step) for _, reason in part.abnormal.cuts)
    return (reason.place for reason in cuts if isinstance(reason, LongLoop))


def _question(compiled_game: CompiledGame, goal: Function, score: Function) -> Question | None:
    """The compiled game, in which each loop that was too long to unroll is a cycle, and the goal or the score."""
    system, constants = compiled_game.system(), compiled_game.constants
    places = set(_long_loops(system)) if system else None
    has_cycles = bool(places) or isinstance(compiled_game.unsupported, TooBig)
    if constants is None or not (has_cycles or (system and (not goal or compiled_game.compiled(goal)))):
        return None

    def ask(of: System) -> Question:
        return Question(of, [of.of_state(goal)] if goal else [compile_score(score, of.state)] if score else [])

    def recompile(shape: Shape | None) -> Question:
        states = () if shape else (move.state for trace in compiled_game.samples for move in trace.moves)
        new_compiler = partial(CyclicCompiler, places) if has_cycles else Compiler
        return ask(compile_game(compiled_game.bound_game, constants, states, shape, new_compiler))

    return reduce_states(ask(system) if system and not has_cycles else recompile(None), recompile)


def reduced_game(
    compiled_game: CompiledGame, goal: Function, score: Function = None, carries_totals: bool = True
) -> ReducedGame | None:
    """For the odds of the `goal`, or the mean `score`, or with neither the length. None if it does not compile."""
    cache, key = compiled_game.context.cache, (ReducedGame, compiled_game, goal, score, carries_totals)
    if key not in cache:
        try:
            question = _question(compiled_game, goal, score) if compiled_game.context.options.reductions else None
            cache[key] = question and ReducedGame(question, goal, score, carries_totals)
        except (Unsupported, NativeUnsupported):
            cache[key] = None
    game: ReducedGame | None = cache[key]
    return game
