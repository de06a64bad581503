"""Checks by this ruleproof and by release 0.1.0: against_release.py PYTHON_THAT_HAS_THE_RELEASE [RUNS]"""

import os
import sys
import tempfile
from pathlib import Path

from processes import RULEPROOF, measure, meets, side_by_side, uncached, use_two_cores

CONTRACTS = 1000
FOR_THE_RELEASE = 100  # It takes minutes over them all, and each takes as long as the last.


def trivial(folder: str, count: int) -> Path:
    """A file of contracts that Z3 proves at once."""
    contracts = (f"\n@contract(n=ints(0))\ndef at_least_{k}(n):\n    return n + {k} >= {k}\n" for k in range(count))
    (file := Path(folder, f"trivial_{count}.py")).write_text(
        "from ruleproof import contract, ints\n" + "".join(contracts)
    )
    return file


def main(python: str, runs: int) -> bool:
    release = [python, *RULEPROOF[1:], "check"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        cached = [*RULEPROOF, "check", "reference"]
        measure(*cached)
        old, fresh, again = side_by_side([*release, "reference"], uncached("check", "reference"), cached, times=runs)
        few, many = side_by_side(
            [*release, trivial(folder, FOR_THE_RELEASE), "--jobs", "1"],
            uncached("check", trivial(folder, CONTRACTS), "--jobs", "1"),
            times=runs,
        )
    for name, run in (("the release", old), ("with no cache", fresh), ("with nothing changed", again)):
        print(f"check reference, {name}: {run.seconds:.1f} s, {run.output.splitlines()[-1]}")
    print(f"a trivial contract in the release: {1000 * few.seconds / FOR_THE_RELEASE:.0f} ms")
    targets = [
        meets("check reference, times as fast as the release", old.seconds / fresh.seconds, least=2),
        meets("with nothing changed, times as fast again", fresh.seconds / again.seconds, least=10),
        meets("a trivial contract, ms", 1000 * many.seconds / CONTRACTS, most=20),
    ]
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 3))
