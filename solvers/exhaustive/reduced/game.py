"""A game reduced for one question, its machine code, and what every search of it shares."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ....compiler.automaton.build import build_automaton
from ....compiler.automaton.locations import Location
from ....compiler.automaton.sites import Question
from ....compiler.choice_variables import evaluator_at
from ....compiler.cyclic_loops import CyclicCompiler
from ....compiler.ir.evaluate import Evaluator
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

    def __init__(self, system: System, goal: Function, score: Function, carries_totals: bool) -> None:
        self.system, self.goal, self.score = system, goal, score
        self.question = Question(goal and system.of_state(goal), score and compile_score(score, system.state))
        self.automaton = automaton = build_automaton(system, self.question, carries_totals)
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


def _system_with_cycles(compiled_game: CompiledGame) -> System | None:
    """The compiled game, in which each loop that was too long to unroll is a cycle."""
    cache, key = compiled_game.context.cache, (CyclicCompiler, compiled_game)
    if key not in cache:
        cache[key] = system = compiled_game.system()
        places = set(_long_loops(system)) if system else None
        if compiled_game.constants is not None and (places or isinstance(compiled_game.unsupported, TooBig)):
            states = (move.state for trace in compiled_game.samples for move in trace.moves)
            cyclic = partial(CyclicCompiler, places)
            cache[key] = compile_game(compiled_game.bound_game, compiled_game.constants, states, None, cyclic)
    found: System | None = cache[key]
    return found


def reduced_game(
    compiled_game: CompiledGame, goal: Function, score: Function = None, carries_totals: bool = True
) -> ReducedGame | None:
    """For the odds of the `goal`, or the mean `score`, or with neither the length. None if it does not compile."""
    cache, key = compiled_game.context.cache, (ReducedGame, compiled_game, goal, score, carries_totals)
    if key not in cache:
        try:
            system = _system_with_cycles(compiled_game) if compiled_game.context.options.reductions else None
            if goal and system and system is compiled_game.system() and not compiled_game.compiled(goal):
                system = None
            cache[key] = system and ReducedGame(system, goal, score, carries_totals)
        except (Unsupported, NativeUnsupported):
            cache[key] = None
    game: ReducedGame | None = cache[key]
    return game
