"""What a worker does, whether it is a process of its own or a part of the command's."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...interpreter.external_session import finish
from ...interpreter.user_errors import describe, where
from ...language.core.errors import UsageError
from ...language.core.runtime import runtime
from ..cache.machine_code import MachineCodeCache
from .executor import Stopped, Task, WorkerConfig
from .session import RestartWorker, WorkerSession, worker_session

_GC_THRESHOLD = 50_000  # allocations between collections; Python's own 700 spends a tenth of a check on collecting
_RECURSION_LIMIT = 4000


def set_interpreter_limits() -> None:
    """Until the runtime's scope ends."""
    runtime.on_exit(sys.setrecursionlimit, sys.getrecursionlimit())
    sys.setrecursionlimit(_RECURSION_LIMIT)
    runtime.on_exit(sys.set_int_max_str_digits, sys.get_int_max_str_digits())
    sys.set_int_max_str_digits(0)
    runtime.on_exit(gc.set_threshold, *gc.get_threshold())
    gc.set_threshold(_GC_THRESHOLD)


@contextmanager
def start_worker(config: WorkerConfig) -> Iterator[WorkerSession]:
    """Set the interpreter up to run users' code, and afterwards put it back as it was."""
    with worker_session(config.settings) as session:
        runtime.patch(sys, "stdout", sys.stderr)  # What rules print must not end up among the results.
        set_interpreter_limits()
        runtime.programs.timeout = config.timeout
        runtime.patch(sys, "argv", ["ruleproof"])  # A verdict must not depend on how the command was spelt.
        runtime.patch(runtime, "machine_code", MachineCodeCache() if config.uses_cache else None)
        if config.initializer:
            config.initializer()
        yield session


def run_task(session: WorkerSession, progress: Callable[[str], None], task: Task) -> Any:
    """The task's result, or `Stopped` if it raised. Any external program that it started is stopped."""
    function, arguments = task
    try:
        try:
            return function(session, progress, *arguments)
        finally:
            finish()
    except (RestartWorker, UsageError, KeyboardInterrupt):
        raise
    except BaseException as error:
        return report_crash(error)


def report_crash(error: BaseException) -> Stopped:
    if os.environ.get("RULEPROOF_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    place = where(error)
    return Stopped(f"{place or 'This is a bug in ruleproof'}: {describe(error)}", place is None)
