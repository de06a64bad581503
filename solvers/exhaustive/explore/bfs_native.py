"""Parallel breadth-first search in native code.

Batches of states are expanded in threads and committed in order, so the numbering of states does not depend on
scheduling. An overflow abandons the search to CPython, a failing step is replayed there, and a sample of the other
steps is compared with it.
"""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from random import Random
from typing import Any

import numpy as np

from ....compiler.ir.terms import Truth
from ....interpreter.play import START, holds
from ....interpreter.trace import Script
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement
from ...base.options import cores
from ...native.machine_numbers import NativeUnsupported, too_large
from ...native.step_codegen import FAULTY, MARKED, OVER, OVERFLOW, OVERFLOWED, STEP_FAILED
from ...native.structs import Words
from . import bfs_kernels
from .bfs_kernels import FOUND, MAX_BATCH_SIZE, Batch
from .game_graph import CHANCE, CHOICE
from .hash_table import look_up, table_for
from .situations import VISITOR_FULL
from .state_packing import key_of, unpack
from .state_space import Plan, StateSpace
from .state_store import EXPANDED, HALT_FLAG_MET, MEMORY_LIMIT
from .step_tree import DISCARDED, Tree, canonical, fork
from .successors_native import SuccessorCode
from .successors_python import MAX_OPTIONS, StepFailed, Stepper
from .visitor import PACKING_TOO_NARROW, SHARED_FULL, UNLISTABLE

_INITIAL_CAPACITY = 4096
_BYTES_PER_ENTRY = 120  # in a batch, besides its keys
_COMPARED_STATES, _COMPARED_BRANCHES = 12, 150


class NativeStateSpace(StateSpace):
    is_native = True
    is_serial = False

    def __init__(self, compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan, code: SuccessorCode) -> None:
        super().__init__(compiled_game, constants, plan)
        self.code, self.game, self.layout = code, code.game, code.layout.branch()
        self.table = table_for(self.layout.packing.words, self.store.capacity)
        self.capacity, self.batch_size = _INITIAL_CAPACITY, MAX_BATCH_SIZE
        self.batches = [self._new_batch()]
        self.batch = self.batches[0]

    def _new_batch(self) -> Batch:
        fields = self.code.visitor_fields(self.constants, bfs_kernels)
        batch = Batch(**fields, has_edges=self.store.has_edges, halt_flags=self.store.halt_flags)
        batch.reserve(self.capacity, self.layout.packing)
        return batch

    def _explore(self, until: int) -> None:
        store = self.store
        while store.next < store.count < until and not self.halted:
            if stop := bfs_kernels.expand_serially(
                self.batch, store, self.table, until, 2**62 if self.is_serial else self.batch_size + 1
            ):
                self._recover(stop, self.batch)
            elif store.next < store.count < until:
                self._expand_in_parallel(until)

    def _expand_in_parallel(self, until: int) -> None:
        """Expand full batches in threads. They are committed in order, so the result is the same on any machine."""
        store, threads = self.store, cores()
        self.batches += [self._new_batch() for _ in range(len(self.batches), 2 * threads)]
        idle, running = list(self.batches), deque[tuple[Batch, Future[int]]]()
        with ThreadPoolExecutor(threads) as pool:
            while True:
                while idle and store.count < until and store.count - store.next >= self.batch_size:
                    first = store.next
                    if bfs_kernels.gather(idle[-1], store, self.table, self.batch_size) < self.batch_size and running:
                        store.next = first
                        break
                    running.append((idle[-1], pool.submit(bfs_kernels.expand, idle.pop())))
                if not running:
                    return
                batch, future = running.popleft()
                stop = future.result()
                while (halt := bfs_kernels.commit(batch, store, self.table)) == SHARED_FULL:
                    self._reserve(batch)
                if halt or stop:
                    break
                idle.append(batch)
        store.next = int(batch.states[0])
        self._recover(halt or stop, batch)

    def _reserve(self, batch: Batch) -> None:
        self.store.reserve(batch.seen.count, batch.forks.count, int(batch.forks.start[batch.forks.count]))
        if self.table.capacity < self.store.capacity:
            self.table.reserve(self.store.capacity)
        self.code.optimise_when_hot(self.store.count // 2, self.batches)
        self.report_progress()

    def _recover(self, stop: int, batch: Batch) -> None:
        """Remove the cause that stopped a batch, so that it can be tried again, or else halt."""
        if stop == SHARED_FULL:
            self._reserve(batch)
        elif stop in (VISITOR_FULL, PACKING_TOO_NARROW):
            self._enlarge(stop, batch)
        elif stop == OVERFLOW or (stop == HALT_FLAG_MET and self.has_met(OVERFLOWED)):
            raise too_large()
        elif stop == UNLISTABLE:
            raise NativeUnsupported(f"a draw has more than {MAX_OPTIONS:,} values")
        elif stop == STEP_FAILED:
            number = int(batch.states[batch.done])
            if not self.replay_failed_step(number, self._drawn(number, batch)):
                self._fall_back_at_cut()
        elif stop == HALT_FLAG_MET and self.has_met(FAULTY) and self._is_faulty_first():
            self._raise_condition_error(self.states_with(FAULTY)[0])
        else:
            self.halt(stop)

    def _is_faulty_first(self) -> bool:
        return not (
            self.store.halt_flags & MARKED and (self.states_with(MARKED)[:1] < self.states_with(FAULTY)[0]).any()
        )

    def _enlarge(self, stop: int, batch: Batch) -> None:
        if stop == PACKING_TOO_NARROW:
            self.table = self.layout.widen(self.table, batch.after[: self.game.columns])
        elif not batch.grow_situations():
            if batch.done and self.capacity > 128 * MAX_BATCH_SIZE:
                self.batch_size = max(1, batch.done // 2)
            else:
                self.capacity *= 2
        held = self.capacity * (_BYTES_PER_ENTRY + 8 * self.table.width) + 8 * len(batch.asked.keys)
        if 4 * held > self.store.max_bytes and held > 2**24:
            self.halt(MEMORY_LIMIT)
        for each in self.batches:
            each.reserve(self.capacity, self.layout.packing)

    def _fall_back_at_cut(self) -> None:
        """A step failed natively but not in CPython, so it must have reached code that was not compiled."""
        cuts = [reason for part, *_ in self.game.parts for _, reason in part.abnormal.cuts]
        if not cuts:
            raise Disagreement("a step goes wrong in native code, and not in CPython")
        for reason in cuts:
            self.compiled_game.context.note_uncompiled(reason)
        raise NativeUnsupported("the game leaves what its compiled rules cover")

    def _raise_condition_error(self, number: int) -> None:
        state, conditions = self.state(number), [self.compiled_game.bound_game.game.over, self.watch.condition]
        if self.watch.reduces and (path := self.path_to(number)):  # The error's message may quote a dropped field.
            state = self.trace_along(path).moves[-1].state
        self.run_user_code(
            lambda: [holds(each, state) for each in conditions[: 2 - self.watch.of_step] if each], number
        )
        if not self.halted:
            raise Disagreement(f"a condition raises in native code on {state}, and not in CPython")

    def row(self, number: int) -> Words:
        row = np.zeros(self.game.columns, np.int64)
        unpack(self.layout.packing, self.table.keys, number * self.table.width, row)
        return row

    def _drawn(self, number: int, batch: Batch) -> list[Any]:
        draws = (self.game.system.step if number else self.game.system.start).draws
        values = {draw.pick.variables[0]: value for draw, value in zip(draws, batch.drawn.tolist(), strict=False)}
        return self.game.drawn(self.row(number).tolist() if number else None, values, self.constants)

    def _expand_one(self, number: int, max_steps: int = 2**62, **settings: Any) -> int:
        batch, stop = self.batch, VISITOR_FULL
        with _overridden(batch, max_steps=max_steps, **settings):
            while stop == VISITOR_FULL:
                batch.size = 0
                bfs_kernels.take(batch, self.table, number)
                if (stop := bfs_kernels.expand(batch)) == VISITOR_FULL:
                    self._enlarge(stop, batch)
        return stop

    def script(self, path: Sequence[int]) -> Script:
        script = []
        for number, after in zip((0, *path), path, strict=False):
            if self._expand_one(number, sought=self.row(after), is_seeking=True) != FOUND:
                raise Disagreement(f"a second run in native code does not reach {self.state(after)}")
            script.append(self._drawn(number, self.batch))
        return script

    def state(self, number: int) -> Any:
        return self.game.state_at(self.row(number).tolist())

    def number_of(self, state: Any, key: Hashable) -> int | None:
        row = self.game.row_of(state)
        packed = None if row is None else key_of(self.layout.packing, row)
        return None if packed is None else look_up(self.table, packed, 0) or None

    def conditions(self) -> list[Truth] | None:
        return self.code.situations.conditions(self.batches)

    def cross_check(self) -> None:
        """Compare several states with CPython on this code's first search, and one state on each later search."""
        expanded, stepper = self.states_with(EXPANDED), Stepper(self.compiled_game, self.constants)
        self.code.explorations += 1
        random, left = Random(self.code.explorations), _COMPARED_BRANCHES
        picked = random.sample(range(len(expanded)), min(len(expanded), _COMPARED_STATES))
        for k in dict.fromkeys([0, *picked] if picked and self.code.explorations == 1 else picked[:1]):
            if left > 0:
                left -= self._compare(int(expanded[k]), stepper)

    def _compare(self, number: int, stepper: Stepper) -> int:
        """Compare one state's successors with CPython's, and return the number of branches compared."""
        state = self.state(number) if number else START
        is_small = self._expand_one(number, _COMPARED_BRANCHES, has_edges=True) == 0
        numbers: dict[Hashable, int] = {}

        def leaf(after: Any, key: Hashable) -> int:
            if key not in numbers:
                numbers[key] = self.number_of(after, key) or 0
                self._compare_label(numbers[key], after)
            return numbers[key]

        try:
            if is_small:
                agree = canonical(self._tree(int(self.batch.roots[0]))) == canonical(stepper.tree_of(state, leaf))
            else:
                results = [result for _, result in islice(stepper.branches(state), _COMPARED_BRANCHES // 5)]
                agree = all(leaf(*result) for result in results if isinstance(result, tuple))
        except StepFailed:
            agree = False
        if not agree:
            where = f"after {state}" if number else "at the start"
            raise Disagreement(f"CPython and the native code give different outcomes {where}")
        return self.batch.steps

    def _compare_label(self, number: int, state: Any) -> None:
        label, goal = self.store.labels[number], self.watch.goal
        expected = [(OVER, self.compiled_game.bound_game.game.over), *([(MARKED, goal)] if goal else [])]
        if number and not self.halted and any(bool(label & flag) != holds(test, state) for flag, test in expected):
            raise Disagreement(f"CPython and the native code differ on a condition of {state}")

    def _tree(self, reference: int) -> Tree:
        """The step tree under a reference in the batch that was expanded last."""
        forks, (k, is_fork) = self.batch.forks, divmod(reference, 2)
        if not is_fork:
            return look_up(self.table, self.batch.seen.keys, k * self.table.width) if k else DISCARDED
        kind, tag, children = forks.kind[k], int(forks.tag[k]), list(map(self._tree, forks.children(k)))
        if kind == CHANCE:
            return fork("chance", 0, children, list(map(int, forks.weight[tag : tag + len(children)])))
        return fork("choose" if kind == CHOICE else "any", tag, children, None)


@contextmanager
def _overridden(batch: Batch, **values: Any) -> Iterator[None]:
    before = {name: getattr(batch, name) for name in values}
    for name, value in values.items():
        setattr(batch, name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            setattr(batch, name, value)
