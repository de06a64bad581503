"""Sampling unchanged scripts in native code, beside CPython's own loop. Start-up and compilation are counted."""

import re
import sys

from processes import ROOT, measure, meets, uncached, use_two_cores

FILE = ROOT / "benchmarks/games/scripts.py"
GAMES = {"craps": 100_000_000, "duel": 30_000_000, "blackjack_dealer": 30_000_000}
CPYTHON_SHARE = 100  # It plays this many times fewer games.
LOOP = "import runpy; play = runpy.run_path({!r})[{!r}]\nfor _ in range({}): play()"


def main() -> bool:
    use_two_cores()
    passed = []
    for name, games in GAMES.items():
        ours = measure(*uncached("odds", f"{FILE}:{name}", "--sample", str(games)))
        played = int(re.search(r"([\d,]+) games at true odds", ours.output)[1].replace(",", ""))
        theirs = measure(sys.executable, "-P", "-c", LOOP.format(str(FILE), name, games // CPYTHON_SHARE))
        rates = played / ours.seconds, games // CPYTHON_SHARE / theirs.seconds
        print(f"{name}: {rates[0]:,.0f} games a second, against {rates[1]:,.0f}")
        passed.append(meets(f"{name}, times as fast as CPython", rates[0] / rates[1], least=30))
    return all(passed)


if __name__ == "__main__":
    sys.exit(not main())
