"""Measure the command against its budgets of time and memory."""

import subprocess
import sys
import tempfile
from pathlib import Path

from processes import RULEPROOF, meets, side_by_side, uncached, use_two_cores

SOLVERS = {"z3", "hypothesis", "numpy", "llvmlite"}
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


def solvers_imported_by_help() -> set[str]:
    command = [sys.executable, "-X", "importtime", *RULEPROOF[1:], "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return SOLVERS & {line.rpartition("|")[2].strip() for line in lines}


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "race.py").write_text(ONE_CONTRACT)
        imports = [sys.executable, "-c", "import hypothesis.strategies, llvmlite.binding, numpy, z3"]
        one, bare_imports = side_by_side(uncached("check", Path(folder, "race.py")), imports, times=7)
    helping, bare_click = side_by_side([*RULEPROOF, "--help"], [sys.executable, "-c", "import click"], times=7)
    (reference,) = side_by_side(uncached("check", "reference"), times=3)
    print(f"one contract takes {one.seconds / bare_imports.seconds:.1f} times as long as importing the solvers")
    print(f"--help takes {helping.seconds / bare_click.seconds:.1f} times as long as importing click")
    targets = [
        meets("check reference, seconds", reference.seconds, most=30),
        meets("check reference, MiB", reference.mib, most=1024),
        meets("one contract, seconds", one.seconds, most=1.5),
        meets("solvers that --help imports", len(solvers_imported_by_help()), most=0),
    ]
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main())
