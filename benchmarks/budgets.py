"""Measure the command against its budgets of time and memory. Needs Linux, for /proc and for pinning cores."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

MIB = 1024 * 1024
RULEPROOF = [sys.executable, "-P", "-m", "ruleproof"]
SOLVERS = {"z3", "hypothesis", "numpy"}
ONE_CONTRACT = """
from ruleproof import Game, contract, dice

class Race(Game[int]):
    def start(self, play):
        return 0

    def step(self, square, play):
        return min(30, square + play.roll("move", dice(2, 6)))

    def over(self, square):
        return square == 30

@contract(game=Race())
def stays_on_the_board(game):
    return game.always(lambda square: 0 <= square <= 30)
"""


def resident(pid: int) -> int:
    """The bytes resident in a process and its children. Pages that they share count in each."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return pages * os.sysconf("SC_PAGE_SIZE") + sum(resident(int(child)) for child in children)
    return 0


def measure(command: list[str], folder: str) -> tuple[float, int]:
    """The wall time and the peak memory of a command, which must succeed."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    return time.perf_counter() - started, peak


def side_by_side(command: list[str], baseline: list[str], folder: str) -> tuple[float, float]:
    """The median seconds of two commands, run in turn."""
    pairs = [(measure(command, folder)[0], measure(baseline, folder)[0]) for _ in range(7)]
    return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)


def solvers_imported_by_help() -> set[str]:
    command = [sys.executable, "-X", "importtime", *RULEPROOF[1:], "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return SOLVERS & {line.rpartition("|")[2].strip() for line in lines}


def main() -> int:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "race.py").write_text(ONE_CONTRACT)
        imports = [sys.executable, "-c", "import hypothesis.strategies, z3"]
        one, bare_imports = side_by_side([*RULEPROOF, "check", "race.py"], imports, folder)
        helping, bare_click = side_by_side([*RULEPROOF, "--help"], [sys.executable, "-c", "import click"], folder)
        seconds, peak = measure([*RULEPROOF, "check", "reference"], folder)
    budgets = [
        ("check reference, seconds", seconds, 180),
        ("check reference, MiB", peak / MIB, 1024),
        ("one contract, seconds", one, 1.5),
    ]
    for name, measured, budget in budgets:
        print(f"{name:<26}{measured:8.2f}   {measured / budget:.2f} of its budget of {budget}")
    print(f"one contract takes {one / bare_imports:.1f} times as long as importing Hypothesis and Z3")
    print(f"--help takes {helping / bare_click:.1f} times as long as importing click")
    solvers = solvers_imported_by_help()
    print(f"--help imports {', '.join(solvers) or 'no solver'}")
    return int(bool(solvers) or any(measured > budget for _, measured, budget in budgets))


if __name__ == "__main__":
    sys.exit(main())
