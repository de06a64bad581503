"""What runs tasks: `ProcessPool` on this machine, `DaskExecutor` on a cluster, or `InlineExecutor` in this process."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

# A function and its arguments. It is called with a `WorkerSession` and a progress callback before those.
Task = tuple[Callable[..., Any], tuple[Any, ...]]
# Called several times a second with what each running task is doing, by the task's index.
OnStatus = Callable[[dict[int, str]], None]


@dataclass(frozen=True)
class Stopped:
    """Takes the place of the result of a task that crashed, or that passed a limit on time or memory."""

    why: str
    is_our_fault: bool = False


@dataclass(frozen=True)
class WorkerConfig:
    """What all the tasks of one executor share."""

    jobs: int
    settings: dict[str, str]
    timeout: float  # seconds, for one call of a rule
    max_memory: int | None = None  # MiB
    retry: bool = False  # whether a task whose process is killed from outside gets one more try
    initializer: Callable[[], None] | None = None  # what a new worker calls before its first task
    uses_cache: bool = False  # whether verdicts and machine code are kept between runs


class Executor(Protocol):
    """A `UsageError` in a task is raised to the caller. Any other failure gives a `Stopped` result."""

    def as_completed(self, tasks: Sequence[Task], on_status: OnStatus) -> Iterator[tuple[int, Any]]:
        """Each task's index and result, as they arrive."""

    def close(self) -> None:
        """Stop whatever is running, and release the workers."""

    def run(self, tasks: Sequence[Task], on_status: OnStatus = lambda _: None) -> Iterator[Any]:
        """The tasks' results, in order."""
        results: dict[int, Any] = {}
        arriving = self.as_completed(tasks, on_status)
        for wanted in range(len(tasks)):
            while wanted not in results:
                results.update([next(arriving)])
            yield results.pop(wanted)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


ExecutorFactory = Callable[[WorkerConfig], Executor]
