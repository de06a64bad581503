"""Checking an invariant on every state."""

from collections.abc import Callable
from dataclasses import dataclass

from ...language.claims import Invariant
from ..referee import holds
from ..runs import Trace, judge_for
from .space import ROOT, Space
from .trees import leaves

_LONGEST_SHOWN = 100_000  # steps of a run that does not end


@dataclass
class Sweep:
    states: int
    gap: str | None
    reached: bool = False
    broken: Trace | None = None


def sweep(space: Space, claim: Invariant, depth: int | None = None) -> Sweep:
    """Look at every state, or at those within `depth` steps of the start."""
    if claim.kind == "ends_within":
        return _lateness(space, claim)
    condition, reached = claim.condition, False
    test = space.test(condition, None) if condition and claim.kind != "each_step" else None
    too_deep = _beyond(space, depth)
    for number in space.walk(too_deep):
        if space.stepper.unlisted:
            break
        if number == ROOT:
            continue
        if condition is None or test:
            results = [((), test(number) if test else True)]
        else:
            before = space.state(number)
            results = [
                ((k,), space.guarded(lambda: holds(condition, before, space.state(k)), number, None, (k,)))  # type: ignore[misc] # noqa: B023
                for k in dict.fromkeys(leaves(space.trees.get(number, ROOT)))
                if k >= 0
            ]
        for then, result in results:
            reached |= result is not None
            if result is (claim.kind == "never"):
                trace = space.trace_along([*space.way_to(number), *then], judge_for(claim))
                return Sweep(len(space.keys), None, True, trace)
    return Sweep(len(space.keys), space.gap, reached)


def _beyond(space: Space, depth: int | None) -> Callable[[int], bool]:
    depths: dict[int, int] = {ROOT: -1}

    def too_deep(number: int) -> bool:
        if depth is None:
            return False
        depths[number] = depths[space.parents[number]] + 1
        return depths[number] >= depth

    return too_deep


def _lateness(space: Space, claim: Invariant) -> Sweep:
    """Is there a run of `steps` steps that is not over? The longest way on from each state tells."""
    for _ in space.walk(_beyond(space, claim.steps)):
        if space.stepper.unlisted:
            break
    seen = 0 if space.stepper.unlisted else len(space.keys)
    going = {
        number: [k for k in dict.fromkeys(leaves(tree)) if 0 <= k < seen and k not in space.ended]
        for number, tree in space.trees.items()
    }
    longest = _longest_ways(going)
    if longest.get(ROOT, 0) <= claim.steps:
        return Sweep(len(space.keys), space.gap, bool(space.ended))
    if claim.steps > _LONGEST_SHOWN:
        return Sweep(len(space.keys), f"a run that shows it would have more than {_LONGEST_SHOWN:,} steps", True)
    way = [ROOT]
    while len(way) <= claim.steps + 1:
        way.append(max(going[way[-1]], key=lambda k: longest.get(k, 0)))
    return Sweep(len(space.keys), None, True, space.trace_along(way[1:], judge_for(claim)))


def _longest_ways(successors: dict[int, list[int]]) -> dict[int, float]:
    """The most steps that can be taken from each state: infinite if it leads to a cycle."""
    predecessors: dict[int, list[int]] = {}
    for number, following in successors.items():
        for k in following:
            predecessors.setdefault(k, []).append(number)
    waiting = {number: len(successors.get(number, ())) for number in (*successors, *predecessors)}
    longest: dict[int, float] = dict.fromkeys(waiting, float("inf"))
    ready = [number for number, count in waiting.items() if count == 0]
    for number in ready:
        longest[number] = max((longest[k] + 1 for k in successors.get(number, ())), default=0)
        for earlier in predecessors.get(number, ()):
            waiting[earlier] -= 1
            if waiting[earlier] == 0:
                ready.append(earlier)
    return longest
