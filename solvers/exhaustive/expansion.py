"""Machine code that lists all that one step can do: a loop for each draw, nested in the order that they are made."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from ...compiler import graph
from ...compiler.decisions import decisions_in
from ...compiler.evaluation import default_of, substitute
from ...compiler.graph import Term, Truth
from ...compiler.programs import Transition
from ..native.arithmetic import Unfit, Whole, values_in, whole, width_of
from ..native.games import NativeGame
from ..native.kernels import Kernel
from ..native.writing import Checks, StepWriter
from . import batches
from .diagram import KINDS
from .packing import Layout
from .steppers import WIDEST

MOST_DRAWS = 200  # places in one step


class Expansion:
    """A game's code for the exhaustive engine. A situation is a decision's index, its answer and what it rests on."""

    def __init__(self, game: NativeGame) -> None:
        self.game, self.layout = game, Layout(game.variables)
        self.decisions = [pair for part, *_ in game.parts for pair in decisions_in(part, game.constants).items()]
        self.situation_width = 2 + max((sum(map(width_of, terms)) for _, terms in self.decisions), default=0)
        self.start, self.step = (_Writer(self, *part).written() for part in game.parts)
        self.explorations = 0
        self._condition = cache(self._condition_of)

    def conditions(self, situations: set[tuple[int, ...]]) -> Iterator[Truth]:
        """What the open constants must satisfy to give the same answers in these situations."""
        return map(self._condition, sorted(situations))

    def _condition_of(self, situation: tuple[int, ...]) -> Truth:
        decision, terms = self.decisions[situation[0]]
        return graph.eq(substitute([decision.args[0]], values_in(terms, situation[2:]))[0], situation[1])


class _Writer(StepWriter):
    def __init__(self, expansion: Expansion, transition: Transition, variables: list[Term], checks: Checks) -> None:
        draws = transition.draws
        if any(draw.pick.span is None for draw in draws):
            raise Unfit("a draw has no bounds, or is a list")
        if len(draws) > MOST_DRAWS:
            raise Unfit(f"one step draws in more than {MOST_DRAWS} places")
        super().__init__(transition, variables, expansion.game.constants, checks)
        self.expansion, self.reference = expansion, self.cell()
        # Each term is worked out in the outermost loop that has all its inputs.
        depth = {draw.pick.variables[0]: k + 1 for k, draw in enumerate(draws)}
        self.levels: list[list[Term]] = [[] for _ in range(len(draws) + 1)]
        for term in self.terms:
            if term.args:
                depth[term] = max(depth.get(arg, 0) for arg in term.args if isinstance(arg, Term))
                self.levels[depth[term]].append(term)

    def written(self) -> Any:
        self._level(0)
        self.give(self.load(self.reference))
        return self.finished()

    def _tell(self, told: Kernel[..., int], *arguments: str | int, array: str | None = None) -> str:
        """Call a kernel of the batch, and stop if it says to."""
        given = [f"i64 {argument}" for argument in arguments] + [f"ptr {array}"] * bool(array)
        result = self.call(told.address, "ptr %engine", *given)
        self.give_if(self.value(f"icmp slt i64 {result}, 0"), result)
        return result

    def _level(self, k: int) -> None:
        """Leave in `reference` all that can follow the first `k` draws."""
        self.compute(self.levels[k])
        for index, (decision, terms) in enumerate(self.expansion.decisions):
            if decision in self.levels[k]:
                self._note(index, decision, terms)
        if k < len(self.transition.draws):
            self._loop(k)
            return
        discards, checked = self.finish_step()
        with self.when(discards):
            self.store(self._tell(batches.discard), self.reference)
        with self.when(self.value(f"xor i1 {discards}, true")):
            self.store(self._tell(batches.leaf, checked), self.reference)

    def _note(self, index: int, decision: Term, terms: list[Term]) -> None:
        width = self.expansion.situation_width
        array = self.cell(f"[{width} x i64]")
        with self.when(self.truth(decision.args[1])):
            columns = [index, *(held for term in (decision, *terms) for held in self.columns(term, term))]
            for k, held in enumerate([*columns, *[0] * (width - len(columns))]):
                self.store(held, array, k)
            self._tell(batches.note, array=array)

    def _loop(self, k: int) -> None:
        draw = self.transition.draws[k]
        assert draw.pick.span is not None
        variable, made = draw.pick.variables[0], self.truth(draw.when)
        first, last = (self.select(made, self.whole_of(end), whole(default_of(variable))) for end in draw.pick.span)
        totals = None if draw.pick.weights is None else self.running_weights(draw, made)
        by, extent = self.whole_of(draw.by).name, self.minus(last, first)
        self.stop_on_overflow()
        self.give_if(self.test("uge", extent, whole(WIDEST)), batches.UNLISTABLE)
        base, options, weight = self._tell(batches.open_fork), self.cell(), self.cell()
        self.store(0, options)
        with self.each(first.name, last.name) as value:
            self.store(1, weight)
            if totals:
                with self.when(made):
                    through = self.load(totals, self.value(f"add i64 {value}, 1"))
                    self.store(self.value(f"sub i64 {through}, {self.load(totals, value)}"), weight)
            with self.when(self.test("sgt", Whole(self.load(weight)), whole(0))):
                self.store(value, "%drawn", k)
                self.bind(variable, value)
                self._level(k + 1)
                with self.when(made):
                    self._tell(batches.add_child, base, self.load(self.reference), self.load(weight))
                    self.store(self.value(f"add i64 {self.load(options)}, 1"), options)
        with self.when(made):
            self.store(self._tell(batches.close_fork, base, KINDS[draw.kind], by, self.load(options)), self.reference)
