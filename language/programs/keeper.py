"""Ending a program and all that it started. Each of those inherits a tag in its environment.

As a script, this waits until its standard input closes, which happens however ruleproof's own process ends.
"""

import sys
import time
from contextlib import suppress

import psutil

_MOST_ROUNDS = 200


def end_all(tag: str, keeper: int) -> None:
    """Only processes that are younger than the `keeper` are looked at."""
    since = 0.0
    with suppress(psutil.Error):
        since = psutil.Process(keeper).create_time()
    for _ in range(_MOST_ROUNDS):
        found = []
        for process in map(_process, psutil.pids()):
            with suppress(psutil.Error, OSError):
                if process and process.create_time() >= since and tag in process.environ():
                    found += [process, *process.children(recursive=True)]
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def _process(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


if __name__ == "__main__":
    sys.stdin.read()
    end_all(sys.argv[1], psutil.Process().pid)
