"""What the checks at the points so far have shown, and what follows from them if no point suits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from .space import Point, Space


class Observation(NamedTuple):
    """One contract at one point. `holds` is None if it was neither accepted nor refuted for certain."""

    holds: bool | None
    margins: Mapping[str, float] = {}


History: TypeAlias = Mapping[Point, Sequence[Observation]]  # in the order of checking; one for each contract


def is_feasible(observations: Sequence[Observation]) -> bool:
    return all(each.holds for each in observations)


def constraints_of(history: History) -> list[dict[Point, float]]:
    """The known values of each function that must be at least 0, the most often violated first.

    These are the margins. A contract that fails somewhere with no negative margin has its verdict too, as 1 or -1.
    """
    found = defaultdict[tuple[int, str | None], dict[Point, float]](dict)
    for point, observations in history.items():
        for contract, (holds, margins) in enumerate(observations):
            for key, margin in margins.items():
                found[contract, key][point] = margin
            if holds or min(margins.values(), default=0) >= 0:
                found[contract, None][point] = 1 if holds else -1
    telling = [values for values in found.values() if min(values.values()) < 0 or len(set(values.values())) > 1]
    return sorted(telling, key=lambda values: -sum(value < 0 for value in values.values()))


def rank_by_miss(history: History, space: Space) -> list[Point]:
    """Those that break the fewest contracts come first, then those that fall short by least, then the nearest."""
    shortfalls = dict.fromkeys(history, 0.0)
    for values in constraints_of(history):
        scale = max(map(abs, values.values()))
        for point, value in values.items():
            shortfalls[point] += max(0, -value) / scale
    return sorted(history, key=lambda p: (sum(not each.holds for each in history[p]), shortfalls[p], space.rank(p)))


def find_conflicts(history: History) -> list[list[int]]:
    """Disjoint sets of contracts that held together at no point, each minimal by the deletion algorithm."""
    held = [{k for k, each in enumerate(observations) if each.holds} for observations in history.values()]
    every = range(len(next(iter(history.values()))))
    conflicts = [[k] for k in every if not any(k in each for each in held)]
    while True:
        core = set(every).difference(*conflicts)
        if any(core <= each for each in held):
            return conflicts
        for contract in sorted(core):
            if not any(core - {contract} <= each for each in held):
                core.remove(contract)
        conflicts.append(sorted(core))
