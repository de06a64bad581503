"""Breadth-first search of a game's states: what the native and CPython backends share.

States are numbered in the order of discovery, so the parent links give a shortest path to each. A search that did not
cover every state says so in `gap`, and every counterexample is replayed in CPython before it is reported.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import numpy as np

from ....compiler.ir.terms import Truth
from ....interpreter.trace import Script, Trace, replay
from ....interpreter.user_errors import FAULTS
from ....language.core.errors import Discarded
from ....language.core.runtime import runtime
from ....results.reasons import Limit, Reason
from ....results.types import counted
from ...base.compiled_game import CompiledGame
from ...base.counterexample import crash_of
from ...base.undefined_odds import no_assume, no_odds, open_decision
from ...native.game import Watch
from ...native.step_codegen import FAULTY, MARKED, OVER, OVERFLOWED
from .game_graph import END, GOAL, STATE
from .large_fields import spread, with_large_fields
from .state_store import HALT_FLAG_MET, MEMORY_LIMIT, MET_ANY, MET_CHOICE, MET_DISCARD, limit_reached, store_for

T = TypeVar("T")

MAX_TRACE_STEPS = 200_000  # the longest run that is replayed and shown
TOO_LONG = Limit("run length", MAX_TRACE_STEPS)
INITIAL_STATES = 10_000  # explored before the first attempt to decide, in case they are enough
_TOO_DEEP = -30


@dataclass(frozen=True)
class Plan:
    """What to explore a game for."""

    watch: Watch
    has_edges: bool = True
    depth: int | None = None  # states this many steps from the start are not expanded
    forbidden: int = 0  # what is an error if it is met: any of MET_ANY, MET_CHOICE and MET_DISCARD


class StateSpace(ABC):
    """The states found so far. State 0 is a dummy before the start, and a path is a list of state numbers."""

    is_native = False

    def __init__(self, compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan) -> None:
        self.compiled_game, self.constants, self.plan, self.watch = compiled_game, constants, plan, plan.watch
        stop_flags = OVER | (MARKED if plan.watch.goal else 0)
        halt_flags = plan.forbidden | FAULTY | OVERFLOWED | (0 if plan.watch.goal else MARKED)
        self.store = store_for(
            compiled_game.context.options, self.is_native, plan.has_edges, stop_flags, halt_flags, plan.depth
        )
        self.graph = self.store.graph
        self.halted = 0  # why the search stopped, or 0
        self.unlisted: Reason | None = None  # describes a draw whose values could not all be enumerated
        self.partial = False  # whether to continue with a few values of such a draw
        self.counterexample: Trace | None = None  # a run that breaks the invariant
        self.large_weights: dict[int, tuple[int, ...]] = {}  # by node, weights that no double holds exactly

    @abstractmethod
    def _explore(self, until: int) -> None: ...

    @abstractmethod
    def script(self, path: Sequence[int]) -> Script:
        """Draws that lead through these states."""

    @abstractmethod
    def state(self, number: int) -> Any:
        """If the watch `reduces`, this stands for all states of that number, and no run need reach it."""

    @abstractmethod
    def number_of(self, state: Any, key: Hashable) -> int | None:
        """The number of the state with this fingerprint, or None if it has not been found."""

    @abstractmethod
    def conditions(self) -> list[Truth] | None:
        """The conditions under which other constants make every policy answer as it did here; None if unknown."""

    def cross_check(self) -> None:  # noqa: B027
        """Compare a sample of the results with CPython, if they came from native code."""

    @property
    def count(self) -> int:
        return min(self.store.count - 1, self.store.max_states)

    @property
    def is_complete(self) -> bool:
        return self.store.next == self.store.count and not self.halted

    def has_met(self, flags: int) -> bool:
        return bool(self.store.met & flags)

    def states_with(self, flags: int, among: int | None = None) -> Any:
        """The numbers of the states whose label, masked by `among` (by default `flags`), equals `flags`."""
        return np.flatnonzero(self.store.labels[: self.store.count] & (among or flags) == flags)

    @property
    def stopped_early(self) -> bool:
        """Whether some step of the game may not have been taken."""
        return not self.is_complete or bool(self.gap) or len(self.states_with(MARKED, MARKED | OVER)) > 0

    @property
    def gap(self) -> Reason | None:
        """Why some states may be missing."""
        if self.unlisted or self.halted == _TOO_DEEP:
            return self.unlisted or TOO_LONG
        return self._limit if limit_reached(self.halted, self.store.max_states, self.store.max_bytes) else None

    @cached_property
    def _limit(self) -> Limit | None:
        limit = limit_reached(self.halted, self.store.max_states, self.store.max_bytes)
        return limit and with_large_fields(limit, [self.state(1 + k) for k in spread(self.count)], is_in_order=True)

    def explore(self, until: int = 2**62) -> None:
        """Continue until every state is found, a limit or a halt flag stops the search, or there are `until` states."""
        try:
            self._explore(until)
        except MemoryError:
            runtime.met_machine_limit = True
            self.halted = MEMORY_LIMIT

    def report_progress(self) -> None:
        self.compiled_game.context.progress(counted(self.count, "state"))

    def halt(self, reason: int) -> None:
        """Stop the search. If a halt flag is the reason, raise its error or record the counterexample."""
        self.halted = reason
        if reason != HALT_FLAG_MET:
            return
        if self.has_met(MET_ANY & self.plan.forbidden):
            raise no_odds(self.compiled_game.bound_game)
        if self.has_met(MET_CHOICE & self.plan.forbidden):
            raise open_decision()
        if self.has_met(MARKED & self.store.halt_flags) and (path := self.path_to(self.states_with(MARKED)[0])):
            self.counterexample = self.trace_along(path)

    def path_to(self, number: int) -> list[int] | None:
        """A shortest path to a state. None if it is too long to show, which also sets `gap`."""
        if self.store.depths[number] > MAX_TRACE_STEPS:
            self.halted = _TOO_DEEP
            return None
        path, parents = [], self.store.parents
        while number:
            path.append(int(number))
            number = parents[number]
        return path[::-1]

    def extend_path(self, start: list[int], pick: Callable[[list[int]], int]) -> list[int] | None:
        """Follow the child that `pick` gives at each node, until the run stops or repeats a state that it added.

        None if that takes too many steps to show.
        """
        graph, path, seen = self.graph, list(start), set(start[-1:])
        node = int(self.store.nodes[path[-1] if path else 0])
        while graph.kind[node] not in (END, GOAL) and len(path) <= MAX_TRACE_STEPS:
            node = pick(graph.children(node))
            if graph.kind[node] in (STATE, END, GOAL):
                path.append(int(graph.tag[node]))
                if path[-1] in seen:
                    return path
                seen.add(path[-1])
        return path if graph.kind[node] in (END, GOAL) else None

    def trace_along(self, path: Sequence[int], *then: list[Any]) -> Trace:
        """The run in CPython, through these states and then a step with the given draws."""
        return replay(
            self.compiled_game.bound_game, self.constants, [*self.script(path), *then], self.watch.concrete_monitor
        )

    def passes_through(self, trace: Trace, path: Sequence[int]) -> bool:
        return [self.number_of(move.state, move.key) for move in trace.moves] == list(path)

    def run_user_code(self, action: Callable[[], T], number: int, *then: list[Any]) -> T | None:
        """Run a user's function on a state, or on the step after it. An exception is reported as a crash."""
        try:
            return action()
        except Discarded as discarded:
            fault: BaseException = no_assume(discarded)
        except FAULTS as raised:
            fault = raised
        if (path := self.path_to(number)) is None:
            return None
        trace = self.trace_along(path, *then)
        trace.fault = trace.fault or fault
        self.crash(trace)

    def replay_failed_step(self, number: int, draws: list[Any]) -> bool:
        """Replay a step that failed after this state, and return whether it fails in CPython too."""
        if (path := self.path_to(number)) is None:
            return True
        trace = self.trace_along(path, draws)
        if trace.end == "discarded" and self.plan.forbidden & MET_DISCARD:
            trace.fault = no_assume(trace.discarded)
        if trace.fault:
            self.crash(trace)
        if trace.failed:
            self.counterexample, self.halted = trace, HALT_FLAG_MET
        return trace.failed

    def crash(self, trace: Trace) -> NoReturn:
        raise crash_of(trace, "exhaustive", shortest=True)
