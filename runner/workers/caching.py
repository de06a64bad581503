"""An executor that answers a task from the cache if none of its inputs has changed, and so may start no worker."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from ...language.core.runtime import runtime
from ...results.listing import Catalogue
from ...results.reasons import limits_in
from ...results.types import ERROR, Answer, Result
from ...solvers.base.memory_limit import memory_budget
from ...solvers.base.options import Options
from ..cache.verdicts import VerdictCache
from ..cache.version_key import describe_process
from ..project.inputs import UNKNOWN, Input, Inputs, is_repeatable, read_input
from . import analysis_tasks, tasks
from .balance_tasks import draw_up_sheet
from .bound_values import read_bounds
from .executor import Executor, OnStatus, Stopped, Task, WorkerConfig
from .question_tasks import ask
from .relocation import Relocation
from .session import RestartWorker, WorkerSession
from .simulation_tasks import simulate
from .tasks import Progress

# Each of these opens its file itself, and returns what the codec can store.
_CACHED = (
    *(tasks.catalogue, tasks.check, ask, simulate, draw_up_sheet, read_bounds),
    *(analysis_tasks.coverage, analysis_tasks.courses, analysis_tasks.floats, analysis_tasks.check_under),
)


class CachingExecutor(Executor):
    """`on_inputs` is given the inputs of each task, even if `config` has the cache off.

    With a `relocation`, the tasks run in a copy of the working tree. They may use the results of the working tree, but
    it does not use theirs: the copy lacks what is outside the repository.
    """

    def __init__(
        self,
        inner: Executor,
        config: WorkerConfig,
        on_inputs: Callable[[Inputs], None] | None = None,
        relocation: Relocation | None = None,
    ) -> None:
        self._inner, self._on_inputs, self._relocation = inner, on_inputs, relocation or Relocation()
        self._cache: VerdictCache | None = None
        if config.uses_cache and self._relocation.is_exact:
            memory = memory_budget(Options(max_memory=config.max_memory))
            context = describe_process(), os.getcwd(), config.settings, config.timeout, memory
            self._cache = VerdictCache(self._relocation.to_working_tree(context))

    def close(self) -> None:
        self._inner.close()

    def as_completed(self, tasks: Sequence[Task], on_status: OnStatus) -> Iterator[tuple[int, Any]]:
        read = cache(lambda asked: read_input(self._relocation.locate(asked), os.environ))
        keys, left = list(map(self._key_of, tasks)), []
        for k, task in enumerate(tasks):
            if (result := self._recall(keys[k], read) or self._recall_refutation(task, read)) is None:
                left.append(k)
            else:
                yield k, result
        work: list[Task] = [(_observe, (tasks[k], keys[k] is not None)) for k in left]
        for j, outcome in self._inner.as_completed(work, lambda now: on_status({left[j]: now[j] for j in now})):
            result, inputs = (outcome, {UNKNOWN: ""}) if isinstance(outcome, Stopped) else outcome
            self._report(inputs)
            if self._cache and (key := keys[left[j]]) and is_repeatable(inputs) and not _may_be_accidental(result):
                moved = self._relocation
                self._cache.keep(key + moved.label, moved.inputs_in_working_tree(inputs), moved.to_working_tree(result))
            yield left[j], result

    def _key_of(self, task: Task) -> str | None:
        function, arguments = task
        if self._cache is None or function not in _CACHED:
            return None
        return self._cache.key_of([function.__name__, self._relocation.to_working_tree(arguments)])

    def _recall(self, key: str | None, read: Callable[[Input], str]) -> Any:
        """None if there is no result to use."""
        for label in dict.fromkeys((self._relocation.label, "")):
            if self._cache and key and (found := self._cache.recall(key + label, read)):
                result, inputs = found
                if label == self._relocation.label or self._relocation.contains(inputs):
                    self._report(inputs)
                    if isinstance(result, Result | Answer):
                        result.is_cached = True
                    return self._relocation.to_copy(result)
        return None

    def _recall_refutation(self, task: Task, read: Callable[[Input], str]) -> Result | None:
        """Earlier counterexamples, a check's last argument, change nothing if the engines find one without them."""
        function, arguments = task
        if function is not tasks.check or not arguments[-1]:
            return None
        found: Result | None = self._recall(self._key_of((function, (*arguments[:-1], []))), read)
        return found if found and found.verdict == "refuted" else None

    def _report(self, inputs: Inputs) -> None:
        if self._on_inputs:
            self._on_inputs(inputs)


def _observe(session: WorkerSession, progress: Progress, task: Task, is_cached: bool) -> tuple[Any, Inputs]:
    """In a worker: the task's result, and its inputs."""
    function, arguments = task
    is_first = session.file is None  # A new process would do no better.
    session.recorder.start_task()
    runtime.met_machine_limit = False
    result = function(session, progress, *arguments)
    if is_cached and not is_first and session.recorder.is_spoilt_by_other_files():
        raise RestartWorker
    inputs = session.recorder.inputs()
    if runtime.met_machine_limit:
        return result, inputs | {Input("unknown", "limit"): ""}
    if session.recorder.can_forget_unknown():  # The file's other contracts may still be cached.
        session.close()
        session.reloads += 1
    return result, inputs


def _may_be_accidental(result: object) -> bool:
    """Whether the machine may be to blame. A game is out of memory both at its budget and when an allocation fails."""
    match result:
        case Result(verdict="error") | Result(lacks_something=True) | Catalogue(failure=str()):
            return True
        case Catalogue():
            return bool(result.broken)
        case Answer(status=status) if status == ERROR:
            return True
        case Result() | Answer():
            return any(limit.kind == "memory" for limit in limits_in([result.message, result.notes]))
    return False
