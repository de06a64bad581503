"""A game reduced for one question, its machine code, and what every search of it shares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from ....compiler.automaton.build import build_automaton
from ....compiler.automaton.locations import Location, Terminal
from ....compiler.automaton.sites import Payoff
from ....compiler.ir import terms
from ....compiler.ir.evaluate import Evaluator
from ....compiler.reduction.question import Question
from ....compiler.symbolic.choice_variables import evaluator_at
from ....compiler.symbolic.core.concretise import concrete, map_terms, terms_in
from ....compiler.symbolic.core.values import Unsupported
from ....interpreter.play import holds
from ....language.core.exact_numbers import exact
from ...base.compiled_game import CompiledGame
from ...native.arithmetic import row_for, values_in
from ...native.llvm import Compiled
from ...native.machine_numbers import NativeUnsupported
from ...native.structs import Words
from ..explore.situations import Situations
from .codegen import Expander, compile_children
from .key_layout import Column, Columns, KeyLayout, Range
from .query import Query, compile_query, failing_on_violation

E = TypeVar("E", bound=Expander)


@dataclass(frozen=True)
class Code:
    layout: KeyLayout
    children: Compiled
    is_optimised: bool


class ReducedGame:
    """`code` is the latest that was compiled. A search keeps its own, since its keys depend on it."""

    def __init__(self, question: Question, query: Query) -> None:
        self.goal, self.score = query.goal, query.score
        self.system = failing_on_violation(question, query.monitor) if query.monitor else question.system
        on_discard = Terminal.END if query.monitor else Terminal.FAILURE
        payoff = Payoff(self.goal and question.outcomes[0], self.score and question.outcomes[-1], on_discard)
        if query.keeps_score:
            found = dict.fromkeys(terms_in(question.outcomes[0].value))
            copies = {term: terms.variable(term.sort, term.lo, term.hi, term.den) for term in found}
            self.result = map_terms(question.outcomes[0].value, copies.__getitem__)
            payoff.kept = {copy: term for term, copy in copies.items()}
        self.automaton = automaton = build_automaton(self.system, payoff, query.carries_totals)
        self.columns = Columns(automaton)
        self.situations = Situations((root for at in automaton.locations for root in at.roots), automaton.constants)
        self.code = self._compile(KeyLayout.guess(self.columns), False)
        self.work = self.searches = 0

    def _compile(self, layout: KeyLayout, optimised: bool) -> Code:
        return Code(layout, compile_children(self.automaton, layout, self.situations, optimised), optimised)

    def recompile(self, ranges: Mapping[Column, Range], optimised: bool) -> Code:
        self.code = self._compile(KeyLayout(self.columns, ranges), optimised)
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

    def result_at(self, row: Sequence[int]) -> Any:
        """The score that a row of the final location stands for."""
        assert self.automaton.final is not None
        return concrete(self.result, Evaluator(values_in(self.automaton.final.variables, row)))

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


def reduced_game(compiled_game: CompiledGame, query: Query) -> ReducedGame | None:
    """None if it does not compile."""
    if not compiled_game.context.options.reductions:
        return None
    cache, key = compiled_game.context.cache, (compiled_game, query)
    if key not in cache:
        try:
            question = compile_query(compiled_game, query)
            cache[key] = question and ReducedGame(question, query)
        except (Unsupported, NativeUnsupported):
            cache[key] = None
    game: ReducedGame | None = cache[key]
    return game
