"""Worker processes, so that a crash or an endless loop in one contract does not affect the others."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any

from ...language.core.errors import UsageError
from .executor import Executor, OnStatus, Stopped, Task, WorkerConfig
from .memory_limit import MemoryLimit, current_place, enable_stack_dumps, keep_freed_memory, resident_bytes
from .schedule import Schedule
from .session import RestartWorker
from .watchdog import HEARTBEAT, describe_timeout, start_watchdog
from .worker import report_crash, run_task, start_worker

_GRACE_SECONDS = 10  # seconds of silence past the timeout, after which a worker is taken to be stuck inside C code
_MAX_WINDOWS_WORKERS = 60  # Before Python 3.13, one wait on Windows takes at most 63 handles.
_STARTING = threading.Lock()


def _serve(pipe: Any, stacks: Any, config: WorkerConfig, folder: str, path: list[str]) -> None:
    enable_stack_dumps(stacks)
    os.chdir(folder)
    sys.path[:] = path
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # What C code or a child process prints must not end up among the results.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread on each core, in each worker.
    keep_freed_memory()
    lock, doing = threading.Lock(), deque([""], maxlen=1)

    def send(kind: str, content: object) -> None:
        with lock, suppress(BrokenPipeError):
            pipe.send((kind, content))

    with start_worker(config) as session, suppress(EOFError, ConnectionError):
        start_watchdog(config.timeout, MemoryLimit(config.max_memory), send, lambda: doing[0])
        while True:
            task = pipe.recv()
            doing.append("")
            try:
                send("done", run_task(session, doing.append, task))
            except RestartWorker:
                send("restart", None)
            except UsageError as error:
                send("usage", str(error))
            except BaseException as error:  # A rule raised KeyboardInterrupt, or the result cannot be pickled.
                send("done", report_crash(error))


@contextmanager
def _spawn_environment() -> Iterator[None]:
    """A process that is started inside this has a fixed hash seed, and ignores Ctrl-C, which its parent handles."""
    with _STARTING, ExitStack() as undo:
        if (seed := os.environ.get("PYTHONHASHSEED")) is not None:
            undo.callback(os.environ.update, PYTHONHASHSEED=seed)
        os.environ["PYTHONHASHSEED"] = "0"
        undo.callback(os.environ.pop, "PYTHONHASHSEED")
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        # multiprocessing forbids a daemon, such as a Dask worker, to start children, which could be orphaned.
        # Ours are safe, because the watchdog ends a worker whose parent has gone.
        this = multiprocessing.current_process()
        undo.callback(setattr, this, "daemon", this.daemon)
        this.daemon = False
        yield


class _Worker:
    def __init__(self, config: WorkerConfig, folder: str, path: list[str]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.stacks, their_stacks = context.Pipe(duplex=False)
        self.process = context.Process(target=_serve, args=(theirs, their_stacks, config, folder, path), daemon=True)
        with _spawn_environment():
            self.process.start()
        theirs.close()
        their_stacks.close()
        self.task: int | None = None
        self.silence, self.last_polled = 0.0, time.monotonic()
        self.resident: int | None = None  # bytes, at its last message

    def check_memory(self, memory: MemoryLimit) -> str | None:
        """The reason to stop a worker that has grown too much. A long call into C keeps its watchdog from running."""
        if self.resident is None or self.process.pid is None:
            return None
        resident = resident_bytes(self.process.pid)
        if not memory.is_exceeded(0, resident - self.resident, importing=True):
            return None
        self.resident = resident
        place = current_place(self.process.pid, self.stacks)
        return None if place is None else memory.describe(place)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()
        self.stacks.close()


class ProcessPool(Executor):
    """Workers are started as tasks need them, and replaced when they die or pass a limit."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config, self.memory = config, MemoryLimit(config.max_memory)
        self.jobs = min(config.jobs, _MAX_WINDOWS_WORKERS) if sys.platform == "win32" else config.jobs
        self.workers: list[_Worker] = []
        # A worker that starts late, as after hits in the cache, is like one that starts now.
        self.folder, self.path = os.getcwd(), [each or os.getcwd() for each in sys.path]

    def close(self) -> None:
        while self.workers:
            self.workers.pop().stop()

    def as_completed(self, tasks: Sequence[Task], on_status: OnStatus) -> Iterator[tuple[int, Any]]:
        waiting, retried = Schedule(tasks), set()
        doing: dict[int, str] = {}
        while waiting or doing:
            while waiting and (worker := self._find_idle_worker()):
                worker.task, worker.silence = waiting.take(worker), 0
                doing[worker.task] = ""
                with suppress(ConnectionError):  # Its death is noticed below.
                    worker.pipe.send(tasks[worker.task])
            for worker, task, kind, content in self._poll(doing):
                if kind == "killed" and self.config.retry and task not in retried:
                    retried.add(task)
                    waiting.release(worker, task)
                elif kind == "restart":
                    waiting.release(worker, task)
                else:
                    if kind != "done":
                        waiting.release(worker)
                    yield task, content if kind == "done" else Stopped(content)
            on_status(doing)

    def _find_idle_worker(self) -> _Worker | None:
        idle = next((worker for worker in self.workers if worker.task is None), None)
        if idle is None and len(self.workers) < self.jobs:
            self.workers.append(idle := _Worker(self.config, self.folder, self.path))
        return idle

    def _poll(self, doing: dict[int, str]) -> list[tuple[_Worker, int, str, Any]]:
        """The tasks that have ended, and how."""
        ready, ended = wait([worker.pipe for worker in self.workers], HEARTBEAT), []
        for worker in list(self.workers):
            kind, content = self._receive(worker, worker.pipe in ready)
            if kind == "usage":
                raise UsageError(content)
            if kind in ("stopped", "killed", "restart"):
                self.workers.remove(worker)
                worker.stop()
            if worker.task is not None and kind == "progress":
                doing[worker.task] = content
            elif worker.task is not None and kind != "alive":
                ended.append((worker, worker.task, kind, content))
                del doing[worker.task]
                worker.task = None
        return ended

    def _receive(self, worker: _Worker, ready: bool) -> tuple[str, Any]:
        now = time.monotonic()
        # A long gap means that this process was suspended too, so it does not count in full.
        worker.silence, worker.last_polled = 0 if ready else worker.silence + min(1, now - worker.last_polled), now
        if not ready:
            if why := worker.check_memory(self.memory):
                return "stopped", why
            return (
                ("stopped", describe_timeout(self.config.timeout).capitalize())
                if worker.silence > self.config.timeout + _GRACE_SECONDS
                else ("alive", None)
            )
        try:
            message: tuple[str, Any] = worker.pipe.recv()
        except (EOFError, ConnectionError):
            worker.process.join(1)
            return "killed" if (worker.process.exitcode or 0) < 0 else "stopped", (
                f"The process that ran the rules died with status {worker.process.exitcode}. "
                "A rule may have ended it, or it ran out of memory; if so, lower --max-states."
            )
        worker.resident = resident_bytes(worker.process.pid)
        return message
