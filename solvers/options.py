"""Which engines run, and their budgets. Budgets count work, not time, so verdicts are the same everywhere."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    engine: str = "auto"
    seed: int = 0
    runs: int = 100  # fuzzed runs of a game; three times as many inputs of a function
    max_states: int = 200_000  # of one game, or cases of one contract's inputs
    z3_effort: int = 10  # for one attempt; a point is two million of Z3's resource units
