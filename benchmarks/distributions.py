"""A whole distribution, beside one probability of the same game."""

import sys

from processes import ROOT, meets, side_by_side, uncached, use_two_cores

FILE = ROOT / "benchmarks/games/totals.py"
# The game, the goal of the probability, and the arguments of the distribution.
QUESTIONS = {
    "pulls on a banner": ("Gacha", "is_quick", ["pulls"]),
    "score of a dice race": ("Race", "is_high", ["lead"]),
    "length of a chase, with cycles": ("Chase", "is_caught", []),
}


def main() -> bool:
    use_two_cores()
    passed = []
    for name, (game, goal, function) in QUESTIONS.items():
        commands = [goal], [*function, "--distribution"]
        one, whole = side_by_side(*(uncached("odds", f"{FILE}:{game}", *each) for each in commands), times=3)
        print(f"{name}: {whole.seconds:.2f} s, against {one.seconds:.2f} s; {whole.output.splitlines()[-1]}")
        passed.append(meets(f"{name}, times one probability", whole.seconds / one.seconds, most=2))
    return all(passed)


if __name__ == "__main__":
    sys.exit(not main())
