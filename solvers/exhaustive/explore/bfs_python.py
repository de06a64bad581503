"""Breadth-first search that runs the rules in CPython, for games that cannot run as native code."""

import sys
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

from ....compiler.ir.terms import Truth
from ....interpreter.fingerprint import bytes_in
from ....interpreter.monitors import observe
from ....interpreter.play import START, holds
from ....interpreter.trace import Script, free_values
from ....interpreter.user_errors import FAULTS
from ....language.core.errors import Discarded
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement
from ...native.step_codegen import CHECKED, MARKED, OVER
from .game_graph import CHANCE, EXACT_WEIGHT, KINDS
from .state_space import Plan, StateSpace
from .state_store import (
    AT_MAX_DEPTH,
    EXPANDED,
    MET_ANY,
    MET_CHOICE,
    MET_DISCARD,
    STATE_LIMIT,
    STEP_LIMIT,
    add_state,
    reason_to_halt,
)
from .step_tree import Tree, leaves
from .successors_python import StepFailed, Stepper

_MEASURED_EVERY = 16  # states
_PROGRESS_EVERY = 2000
_UNLISTED = -31


class _Halt(BaseException):
    pass


class PythonStateSpace(StateSpace):
    def __init__(self, compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan) -> None:
        super().__init__(compiled_game, constants, plan)
        self.stepper = Stepper(compiled_game, constants, self._spend, bool(plan.forbidden & MET_DISCARD))
        self.states: list[Any] = [START]
        self.numbers: dict[Hashable, int] = {}
        self._from = 0

    def _spend(self, steps: int) -> None:
        self.store.steps_left -= steps
        if self.store.steps_left < 0:
            raise _Halt(STEP_LIMIT)

    def proves_large(self, states: int, work: int) -> bool:
        """Explore within these limits, and return whether that left anything out. `explore` can go on from there."""
        store, withheld = self.store, max(0, self.store.steps_left - work)
        store.steps_left -= withheld
        self.explore(states)
        store.steps_left += withheld
        if self.halted == STEP_LIMIT and store.steps_left >= 0:
            self.halted, store.next = 0, store.next - 1
        return not self.counterexample and (not self.is_complete or self.unlisted is not None)

    def _explore(self, until: int) -> None:
        store = self.store
        while store.next < store.count < until and not self.halted:
            if not store.labels[store.next] & (store.stop_flags | AT_MAX_DEPTH | EXPANDED):
                self._expand(store.next)
            store.next += 1

    def _expand(self, number: int) -> None:
        store, self._from = self.store, number
        try:
            tree = self.stepper.tree_of(self.states[number], self._leaf)
            if self.watch.of_step and number:
                self._check_step(number, tree)
        except _Halt as halt:
            store.met |= self._met()
            self.halt(reason_to_halt(store) or halt.args[0])
            return
        except StepFailed as failure:
            if not self.replay_failed_step(number, free_values(failure.drawn)):
                raise Disagreement("a step that raised once does not raise again") from None
            return
        finally:
            self.unlisted = self.stepper.unlisted
        if store.has_edges:
            root = self._node(tree)
            self.graph.child[self.graph.start[store.nodes[number]]] = root
        store.labels[number] |= EXPANDED
        store.met |= self._met()
        if reason := reason_to_halt(store) or (_UNLISTED if self.unlisted and not self.partial else 0):
            self.halt(reason)

    def _met(self) -> int:
        return MET_ANY * ("any" in self.stepper.met) | MET_CHOICE * ("choose" in self.stepper.met)

    def _leaf(self, state: Any, key: Hashable) -> int:
        self._spend(1)
        if self.stepper.unlisted and not self.partial:
            raise _Halt(_UNLISTED)
        if key in self.numbers:
            return self.numbers[key]
        store = self.store
        store.reserve(1)
        number = self.numbers[key] = store.count
        self.states.append(state)
        if number % _MEASURED_EVERY == 0:
            store.key_bytes += _MEASURED_EVERY * (2 * bytes_in(key) + 200)
        if number % _PROGRESS_EVERY == 0:
            self.report_progress()
        # The parent is recorded first, because a condition that raises is reported with the path to this state.
        store.parents[number], store.depths[number] = self._from, store.depths[self._from] + 1
        add_state(store, self._from, self.run_user_code(lambda: self._label(state), number) or 0)
        if self.halted or reason_to_halt(store):
            raise _Halt(self.halted or STATE_LIMIT)
        return number

    def _label(self, state: Any) -> int:
        over = holds(self.compiled_game.bound_game.game.over, state)
        return OVER * over | (0 if self.watch.of_step else self._monitor_flags(over, state))

    def _monitor_flags(self, over: bool, *states: Any) -> int:
        try:
            violated, _ = observe(self.watch.marker, None, over, states)
            return 0 if violated is None else CHECKED | MARKED * violated
        except Discarded:
            if self.watch.goal:
                raise
            return 0

    def _check_step(self, number: int, tree: Tree) -> None:
        for after in dict.fromkeys(k for k in leaves(tree) if k > 0):
            try:
                label = self._monitor_flags(False, self.states[number], self.states[after])
            except FAULTS:  # It is raised again when the run is replayed.
                label = MARKED
            self.store.met |= label & CHECKED
            if label & MARKED:
                raise StepFailed(self._draws(number, after))

    def _node(self, tree: Tree) -> int:
        if isinstance(tree, int):
            return int(self.store.nodes[tree]) if tree > 0 else -tree
        children, graph, kind = list(map(self._node, tree.children)), self.graph, KINDS[tree.kind]
        graph.reserve(1, len(children), len(tree.weights))
        node, first, total = graph.count, graph.start[graph.count], sum(tree.weights)
        graph.kind[node], graph.tag[node] = kind, graph.weights if kind == CHANCE else tree.by
        graph.start[node + 1], graph.child[first : first + len(children)] = first + len(children), children
        weights: Sequence[float] = tree.weights
        if total > EXACT_WEIGHT:
            self.large_weights[node] = tree.weights
            self.store.key_bytes += bytes_in(tree.weights)
            weights = [max(float(Fraction(weight, total)), sys.float_info.min) for weight in tree.weights]
        graph.weight[graph.weights : graph.weights + len(weights)] = weights
        graph.count, graph.weights = node + 1, graph.weights + len(weights)
        return node

    def _draws(self, number: int, after: int) -> list[Any]:
        for drawn, result in self.stepper.branches(self.states[number]):
            if isinstance(result, tuple) and self.numbers.get(result[1]) == after:
                return drawn
        raise Disagreement(f"a second run in CPython does not reach {self.states[after]}")

    def script(self, path: Sequence[int]) -> Script:
        return [free_values(self._draws(number, after)) for number, after in zip((0, *path), path, strict=False)]

    def state(self, number: int) -> Any:
        return self.states[number]

    def number_of(self, state: Any, key: Hashable) -> int | None:
        return self.numbers.get(key)

    def conditions(self) -> list[Truth] | None:
        return self.stepper.conditions()
