"""Whole Yahtzee, by ruleproof and by yatzy-solver: against_yatzy.py PYTHON_THAT_HAS_YATZY_SOLVER [RUNS]"""

import json
import sys

from processes import meets, side_by_side, uncached, use_two_cores


def main(yatzy_python: str, runs: str = "3") -> bool:
    check = uncached("check", "benchmarks/games/yahtzee.py", "-k", "whole_game", "--format", "json")
    ours, yatzy = side_by_side(check, [yatzy_python, "benchmarks/yatzy/solve.py"], times=int(runs))
    (contract,) = json.loads(ours.output)["contracts"]
    figure, expected = contract["figures"][0], float(yatzy.output)
    for name, run, mean in (("ruleproof", ours, figure["low"]), ("yatzy-solver", yatzy, expected)):
        print(f"{name:<14}{run.seconds:7.2f} s{run.mib:7.0f} MiB   {mean:.7f}")
    error = max(abs(figure[end] - expected) for end in ("low", "high"))
    targets = [
        contract["verdict"] == "proved",
        meets("furthest from yatzy-solver's mean", error, most=1e-7),
        meets("times yatzy-solver's time", ours.seconds / yatzy.seconds, most=100),
        meets("MiB", ours.mib, most=2048),
    ]
    meets("times yatzy-solver's time, as a further aim", ours.seconds / yatzy.seconds, most=20)
    return all(targets)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main(*sys.argv[1:]))
