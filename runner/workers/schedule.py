"""Which task a free worker takes next: work stealing over runs of tasks that are about one file.

A worker has one file open, with the games that it has compiled and solved for it. Neighbouring contracts tend to be
about the same game, so a worker keeps to its run, and one with nothing to do takes the far half of another's.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import groupby
from pathlib import Path

from .executor import Task


class Schedule:
    """Tasks are given by their positions."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        files = list(map(_file_in, tasks))
        self._free = deque(deque(run) for _, run in groupby(range(len(tasks)), files.__getitem__))
        self._taken: dict[Hashable, deque[int]] = {}  # by worker

    def __bool__(self) -> bool:
        return bool(self._free) or any(self._taken.values())

    def take(self, worker: Hashable) -> int:
        if not self._taken.get(worker):
            self._taken[worker] = self._free.popleft() if self._free else self._steal()
        return self._taken[worker].popleft()

    def release(self, worker: Hashable, retry: int | None = None) -> None:
        """The worker has ended. The rest of its run goes first, after any task that it must be replaced for."""
        run = self._taken.pop(worker, deque())
        if retry is not None:
            run.appendleft(retry)
        if run:
            self._free.appendleft(run)

    def _steal(self) -> deque[int]:
        longest = max(self._taken.values(), key=len)
        return deque(reversed([longest.pop() for _ in range((len(longest) + 1) // 2)]))


def _file_in(value: object) -> Path | None:
    """The first file that a task's arguments name."""
    if isinstance(value, tuple):
        return next(filter(None, map(_file_in, value)), None)
    file = getattr(value, "file", value)
    return file if isinstance(file, Path) else None
