"""Liar's dice with six sides, by ruleproof and by OpenSpiel: against_openspiel.py PYTHON_THAT_HAS_OPENSPIEL"""

import sys

from processes import measure, meets, side_by_side, uncached, use_two_cores

CFR_CUTOFF = 15  # OpenSpiel's CFR+ is stopped once it has taken this many times as long as ruleproof


def main(openspiel_python: str) -> bool:
    solve = [openspiel_python, "benchmarks/openspiel/solve.py"]
    ours, lp = side_by_side(uncached("odds", "benchmarks/bluffing.py:LiarsDice", "won"), [*solve, "lp"], times=5)
    for name, run in (("ruleproof", ours), ("OpenSpiel and HiGHS", lp)):
        print(f"{name:<20}{run.seconds:6.2f} s{run.mib:7.0f} MiB   {run.output.splitlines()[0]}")
    cfr = measure(*solve, "cfr", str(CFR_CUTOFF * ours.seconds))
    exploitability, iterations, seconds = map(float, cfr.output.split())
    outcome = f"exploitability {exploitability:.2g} after {iterations:.0f} iterations"
    print(f"{'OpenSpiel CFR+':<20}{seconds:6.2f} s{cfr.mib:7.0f} MiB   {outcome}")
    targets = [
        # A win scores 1 and a loss -1, so the mean payoff of -7/258 is a win in 251 games of 516.
        "(251/516)" in ours.output and abs(float(lp.output) + 7 / 258) < 1e-6,
        meets("times faster than OpenSpiel's tree and HiGHS", lp.seconds / ours.seconds, least=1),
        meets("times faster than its CFR+ to 1e-3, as a lower bound", seconds / ours.seconds, least=10),
    ]
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main(sys.argv[1]))
