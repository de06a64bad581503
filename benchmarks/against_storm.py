"""The Muster's optimum, by ruleproof and by Storm: against_storm.py PYTHON_THAT_HAS_STORMPY"""

import sys

from processes import meets, side_by_side, uncached, use_two_cores


def main(storm_python: str) -> bool:
    commands = uncached("odds", "muster", "won"), [storm_python, "benchmarks/storm/solve.py"]
    ours, storm = side_by_side(*commands, times=3)
    for name, run in (("ruleproof", ours), ("Storm", storm)):
        print(f"{name:<10}{run.seconds:6.2f} s{run.mib:7.0f} MiB   {run.output.splitlines()[0]}")
    targets = [
        "(205/216)" in ours.output and abs(float(storm.output) - 205 / 216) < 1e-6,
        meets("times faster than Storm", storm.seconds / ours.seconds, least=30),
        meets("share of Storm's memory", ours.mib / storm.mib, most=0.25),
    ]
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main(sys.argv[1]))
