"""Which engines run, and their budgets. Budgets count work, not time, so verdicts are the same everywhere."""

import os
from dataclasses import dataclass

NATIVE_STATES, CPYTHON_STATES = 20_000_000, 200_000
NATIVE_CASES = 100_000_000  # of the inputs of one contract
DEFAULT_MIB = 2048
TIMEOUT = 10  # seconds, for one call of a rule


@dataclass(frozen=True)
class Options:
    engine: str = "auto"
    seed: int = 0
    runs: int = 100  # of a game, fuzzed by Hypothesis; three times as many inputs of a function
    max_states: int | None = None  # of one game, or cases of one contract's inputs
    max_memory: int | None = None  # MiB, for the states of one game
    z3_effort: int = 10  # for one attempt; a point is two million of Z3's resource units
    sample: int | None = None  # estimate each figure from this many games, and do not work it out
    reductions: bool = True  # whether to leave out states that cannot change the answer
    shortens: bool = True  # whether to search for a shorter counterexample than the first

    def state_limit(self, native: bool = False) -> int:
        return self.max_states or (NATIVE_STATES if native else CPYTHON_STATES)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
