"""Timing whole processes. Needs Linux, for /proc and for pinning cores."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

MIB = 1024 * 1024
ROOT = Path(__file__).parent.parent
RULEPROOF = [sys.executable, "-P", "-m", "ruleproof"]


class Run(NamedTuple):
    seconds: float
    mib: float
    output: str


def uncached(*arguments: str | Path) -> list[str | Path]:
    """A command of ruleproof's that does all its work afresh."""
    return [*RULEPROOF, *arguments, "--no-cache"]


def use_two_cores() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def resident(pid: int) -> int:
    """The bytes resident in a process and its children. Pages that they share count in each."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return pages * os.sysconf("SC_PAGE_SIZE") + sum(resident(int(child)) for child in children)
    return 0


def measure(*command: str | Path, may_fail: bool = False) -> Run:
    """The wall time and the peak memory of a command."""
    started, peak = time.perf_counter(), 0
    with TemporaryFile("w+") as output:
        with subprocess.Popen(command, cwd=ROOT, stdout=output, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, resident(process.pid))
                time.sleep(0.01)
        seconds = time.perf_counter() - started
        if process.returncode and not may_fail:
            sys.exit(f"{' '.join(map(str, command))} exited with {process.returncode}")
        output.seek(0)
        return Run(seconds, peak / MIB, output.read())


def side_by_side(*commands: list[str | Path], times: int) -> list[Run]:
    """For each command, its median time and its highest peak. The commands take turns."""
    rounds = [[measure(*command) for command in commands] for _ in range(times)]
    return [
        Run(statistics.median(run.seconds for run in runs), max(run.mib for run in runs), runs[0].output)
        for runs in zip(*rounds, strict=True)
    ]


def meets(name: str, measured: float, least: float = 0, most: float = float("inf")) -> bool:
    """Print a figure beside its target."""
    target, is_met = f"at least {least:g}" if least else f"at most {most:g}", least <= measured <= most
    print(f"{name:<58}{measured:10.3g}   {target}{'' if is_met else ', MISSED'}")
    return is_met
