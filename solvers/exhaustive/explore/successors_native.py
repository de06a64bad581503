"""Generating the machine code that enumerates one step's outcomes: a nested loop for each draw, in order."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from ....compiler.ir.evaluate import default_of
from ....compiler.ir.terms import Term
from ....compiler.transition_system import Transition, compile_score
from ...native.game import NativeGame
from ...native.llvm import Compiled
from ...native.machine_numbers import NativeUnsupported, Whole, whole
from ...native.step_codegen import Checks, StepWriter, score_code
from ...native.structs import fields_of
from .game_graph import KINDS
from .situations import Situations
from .state_packing import Layout
from .successors_python import MAX_OPTIONS
from .visitor import KEEP_OPTIONS, UNLISTABLE, SuccessorVisitor

MAX_DRAWS = 200  # draw sites in one step
_HOT_STATES_PER_LINE = 60  # a step's code is optimised after this many states for each of its lines


class SuccessorCode:
    """A game's machine code for the exhaustive engine.

    Where a draw has a `site`, its signature is recorded as a situation, after `~site`, and the number of that row
    tags the fork in place of its player.
    """

    def __init__(self, game: NativeGame, parts: Sequence[tuple[Transition, list[Term], Checks]] = ()) -> None:
        self.game, self.layout, self.parts = game, Layout(game.variables), parts or game.parts
        signatures = [draw.signature for part, *_ in self.parts for draw in part.draws]
        self.situations = Situations(
            [root for part, *_ in game.parts for root in part.roots], game.constants, signatures
        )
        start, step = (_SuccessorWriter(self, *part) for part in self.parts)
        self.start, self.unoptimised_step = start.finished(unoptimised=True), step.finished(unoptimised=True)
        self.step, self._states_to_go = self.unoptimised_step, _HOT_STATES_PER_LINE * len(step.lines)
        self.explorations = 0
        self.scoring = cache(self._scoring)

    def visitor_fields(self, constants: dict[str, Any], kernels: ModuleType) -> dict[str, Any]:
        """The fields of a `SuccessorVisitor` whose callbacks are the kernels in this module."""
        game, calls = self.game, ("open_fork", "leaf", "discard", "add_child", "repeat", "close_fork")
        return {
            **{name: getattr(kernels, name).address for name in calls},
            **{name: np.zeros(max(game.columns, game.draws) + 16, np.int64) for name in ("row", "after", "drawn")},
            "start": self.start.address,
            "step": self.step.address,
            "label": game.label.address,
            "constants": game.constants_row(constants),
            "asked": self.situations.new_table(),
        }

    def optimise_when_hot(self, states: int, visitors: Iterable[SuccessorVisitor]) -> None:
        """Count expanded states, and switch the visitors to optimised code once that repays its compilation."""
        self._states_to_go -= states
        if self.step is self.unoptimised_step and self._states_to_go < 0:
            self.step = _SuccessorWriter(self, *self.parts[1], self.unoptimised_step).finished()
        for visitor in visitors:
            visitor.step = self.step.address

    def _scoring(self, score: Callable[..., Any]) -> Compiled:
        return score_code(self.game.variables, compile_score(score, self.game.system.state))


class _SuccessorWriter(StepWriter):
    def __init__(
        self,
        successor_code: SuccessorCode,
        transition: Transition,
        variables: list[Term],
        checks: Checks,
        general: Compiled | None = None,
    ) -> None:
        draws = transition.draws
        if any(draw.pick.span is None for draw in draws):
            raise NativeUnsupported("a draw has no bounds, or is a list")
        if len(draws) > MAX_DRAWS:
            raise NativeUnsupported(f"one step draws in more than {MAX_DRAWS} places")
        super().__init__(transition, variables, successor_code.game.constants, checks, general)
        self.successor_code, self.reference = successor_code, self.cell()
        # Each term is computed in the outermost loop that has all its inputs.
        depth = {draw.pick.variables[0]: k + 1 for k, draw in enumerate(draws)}
        self.levels: list[list[Term]] = [[] for _ in range(len(draws) + 1)]
        for term in self.terms:
            if term.args:
                depth[term] = max(depth.get(arg, 0) for arg in term.args if isinstance(arg, Term))
                self.levels[depth[term]].append(term)
        self.situations = successor_code.situations
        self.effects = [self._effects_of(k, depth) for k in range(len(draws))]
        self._compute_level(0)
        self._write_from(0)
        self.give(self.load(self.reference))

    def _effects_of(self, k: int, depth: dict[Term, int]) -> list[Term]:
        """The terms through which draw `k` affects the rest of the step."""
        transition = self.transition
        later = replace(transition, draws=transition.draws[k + 1 :]).roots
        used = [*later, self.wrong, self.checks.step_checked]
        for term in chain.from_iterable(self.levels[k + 2 :]):
            used += [*term.args, *self.situations.inputs.get(term, ())]
        return [term for term in dict.fromkeys(t for t in used if isinstance(t, Term)) if depth.get(term) == k + 1]

    def _call(self, name: str, *numbers: str | int) -> str:
        """Call one of the visitor's kernels, and return from the step if its result is negative."""
        address = self.load("%engine", fields_of(SuccessorVisitor)[name][0])
        result = self.call(address, "ptr %engine", *(f"i64 {n}" for n in numbers))
        self.give_if(self.value(f"icmp slt i64 {result}, 0"), result)
        return result

    def _compute_level(self, k: int) -> None:
        """Compute the terms that depend on the first `k` draws and on no later one."""
        self.compute(self.levels[k])
        for decision in self.situations.inputs:
            if decision in self.levels[k]:
                self.situations.write_decision(self, decision)

    def _write_from(self, k: int) -> None:
        """Write the code for all that follows the first `k` draws. It leaves its result in `reference`."""
        if k < len(self.transition.draws):
            self._loop(k)
            return
        discards, checked = self.finish_step()
        with self.when(discards):
            self.store(self._call("discard"), self.reference)
        with self.when(self.value(f"xor i1 {discards}, true")):
            self.store(self._call("leaf", checked), self.reference)

    def _has_changed(self, inputs: list[Term], cells: list[str]) -> str:
        """Whether these terms differ from the last iteration's, kept in `cells`. The first cell starts at 0."""
        held = [self.columns(t, t) if t.sort == "bool" else [part.name for part in self.number(t)] for t in inputs]
        changed = "false"
        for value, cell in zip(["1", *chain.from_iterable(held)], cells, strict=False):
            changed = self.value(f"or i1 {changed}, {self.value(f'icmp ne i64 {self.load(cell)}, {value}')}")
            self.store(value, cell)
        return changed

    def _loop(self, k: int) -> None:
        draw = self.transition.draws[k]
        assert draw.pick.span is not None
        variable, made = draw.pick.variables[0], self.truth(draw.when)
        first, last = (self.select(made, self.whole_of(end), whole(default_of(variable))) for end in draw.pick.span)
        totals = None if draw.pick.weights is None else self.running_weights(draw.pick.weights, made)
        by, extent = self.whole_of(draw.by).name, self.minus(last, first)
        self.stop_on_overflow()
        self.give_if(self.test("uge", extent, whole(MAX_OPTIONS)), UNLISTABLE)
        kind, handle, weight = KINDS[draw.kind], self.cell(), self.cell()
        self.store(0, handle)
        with self.when(made):
            options = self.option_count(Whole(self.value(f"add i64 {extent.name}, 1")), totals)
            opened = self._call("open_fork", kind, by, options.name)
            self.store(opened if draw.site is None else self.value(f"add i64 {opened}, {KEEP_OPTIONS}"), handle)
        earlier = [self.cell() for _ in range(1 + 2 * len(self.effects[k]))]
        for cell in earlier:
            self.store(0, cell)
        is_reversed = self.value(f"trunc i64 {self.load(handle)} to i1")
        with self.each("0", extent.name) as (turn, done):
            candidates = self.value(f"sub i64 {last.name}, {turn}"), self.value(f"add i64 {first.name}, {turn}")
            value = self.select(is_reversed, *map(Whole, candidates)).name
            self.store(1, weight)
            if totals:
                with self.when(made):
                    through = self.load(totals, self.value(f"add i64 {value}, 1"))
                    self.store(self.value(f"sub i64 {through}, {self.load(totals, value)}"), weight)
            with self.when(self.test("sgt", Whole(self.load(weight)), whole(0))):
                self.store(value, "%drawn", k)
                self.bind(variable, value)
                self._compute_level(k + 1)
                is_new = self._has_changed(self.effects[k], earlier)
                with self.when(self.value(f"xor i1 {is_new}, true")):
                    self.stop_on_overflow()
                    self._call("repeat", *map(self.load, (handle, self.reference, weight)))
                with self.when(is_new):
                    self._write_from(k + 1)
                    with self.when(made):
                        skips = self._call("add_child", *map(self.load, (handle, self.reference, weight)))
                        self.branch(self.test("eq", Whole(skips), whole(0)), self.name(), done)
        with self.when(made):
            if draw.site is not None:
                by = self.situations.write(self, ~draw.site, draw.signature)
                self.stop_on_overflow()
            self.store(self._call("close_fork", self.load(handle), kind, by), self.reference)
