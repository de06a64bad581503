"""Games that are small only once they are reduced, and large games with cycles.

python benchmarks/large_games.py [dice | cycles [TURNS] | ur [PIECES]]
"""

import json
import sys
import tempfile
from math import comb
from pathlib import Path

from budgets import ONE_CONTRACT
from processes import MIB, Run, measure, meets, side_by_side, uncached, use_two_cores

BYTES_A_STATE = 100
UR_PIECES = 4  # The targets are for this many. A game with more is only reported, and gets higher limits.
HIGHER_LIMITS = ("--max-states", "200000000", "--max-memory", "4096")


def odds(game: str, goal: str, *options: str) -> list[str | Path]:
    return uncached("odds", f"benchmarks/{game}", goal, "--format", "json", *options)


def bytes_a_state(run: Run, tiny: Run, states: int) -> float:
    """A tiny game gives the cost of starting up."""
    return MIB * (run.mib - tiny.mib) / states


def dice() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "race.py").write_text(ONE_CONTRACT)
        files = "benchmarks/games/dice_in_one_step.py", Path(folder, "race.py")
        pools, one = side_by_side(*(uncached("check", file, "--format", "json") for file in files), times=7)
    verdicts = [contract["verdict"] for contract in json.loads(pools.output)["contracts"]]
    print(f"dice: {len(verdicts)} contracts take {pools.seconds:.2f} s, and the one contract {one.seconds:.2f} s")
    is_quick = meets("dice in one step, times a check of one contract", pools.seconds / one.seconds, most=2)
    return meets("dice in one step, contracts not proved", sum(v != "proved" for v in verdicts), most=0) and is_quick


def cycles(turns: int = 156) -> bool:
    commands = (odds("walks.py:Walk", "won", "--set", "stalls=true", "--set", f"turns={n}") for n in (2, turns))
    tiny, run = side_by_side(*commands, times=3)
    states = sum((2 * turn + 1) * (turn + 1) for turn in range(turns + 1))
    print(f"cycles: {states:,} states take {run.seconds:.1f} s and {run.mib:.0f} MiB")
    return meets("cycles, bytes a state", bytes_a_state(run, tiny, states), most=BYTES_A_STATE)


def ur_states(pieces: int) -> int:
    """Either player's turn, in every position. Each has 6 squares of their own, and they share 8."""

    def elsewhere(count: int) -> int:
        return sum(comb(6, placed) * (count - placed + 1) for placed in range(count + 1))

    shared = [(mine, theirs) for mine in range(pieces + 1) for theirs in range(pieces + 1)]
    return 2 * sum(comb(8, a) * comb(8 - a, b) * elsewhere(pieces - a) * elsewhere(pieces - b) for a, b in shared)


def ur(pieces: int = UR_PIECES) -> bool:
    is_reported = pieces > UR_PIECES
    tiny, command = (odds("games/ur.py:Ur", "first_wins", "--set", f"pieces={n}") for n in (1, pieces))
    run = measure(*command, *HIGHER_LIMITS * is_reported, may_fail=True)
    figure, states = json.loads(run.output or "{}").get("figure"), ur_states(pieces)
    answer = f"from {figure['low']} to {figure['high']}" if figure else "not solved"
    size = bytes_a_state(run, measure(*tiny), states)
    print(f"Ur, {pieces} pieces: {states:,} states, {run.seconds:.1f} s, {run.mib:.0f} MiB, {size:.0f} bytes a state")
    print(f"Ur, {pieces} pieces: {answer}")
    if is_reported or not figure:
        return is_reported
    targets = [
        meets("Ur, width of the answer", figure["high"] - figure["low"], most=1e-6),
        meets("Ur, seconds", run.seconds, most=60),
        meets("Ur, bytes a state", size, most=BYTES_A_STATE),
    ]
    return all(targets)


def main(name: str | None = None, *sizes: str) -> bool:
    if name:
        return {"dice": dice, "cycles": cycles, "ur": ur}[name](*map(int, sizes))
    results = [dice(), cycles(), ur(), ur(UR_PIECES + 1)]
    return all(results)


if __name__ == "__main__":
    use_two_cores()
    sys.exit(not main(*sys.argv[1:]))
