"""When to reduce. A run between snapshots costs several plain ones, so it must save many."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from ....interpreter.play import size_of
from ....results.reasons import Limit
from ..explore.bfs_python import PythonStateSpace
from ..explore.state_space import StateSpace
from .frames import NotReducible
from .search import Explored, Search

T = TypeVar("T")

SMALL_STATES, SMALL_WORK = 4000, 50_000  # a game within both is enumerated plainly
FIRST_NODES = 1000  # explored before the gain is first judged
_RUN_RATIO = 4  # plain runs that cost as much as one between snapshots
_STATE_RATIO = 2
_WIDE = 200  # sequences of draws in one step


class _NoGain(Exception):
    pass


def attempt_reduction(space: StateSpace, solve: Callable[[PythonStateSpace | None], T]) -> T | None:
    """`solve` is given the plain search to compare itself with, or None if that cannot finish."""
    if not (isinstance(space, PythonStateSpace) and space.compiled_game.context.options.reductions):
        return None
    if not (_looks_large(space) or space.proves_large(SMALL_STATES, SMALL_WORK)):
        return None
    with suppress(NotReducible):
        if space.compiled_game.bound_game.open:  # Only the plain search finds the constants that play alike.
            space.explore()
            return solve(None) if space.gap else None
        with suppress(_NoGain):
            return solve(None if isinstance(space.unlisted, Limit) else space)
        space.explore()
        if isinstance(space.unlisted, Limit):  # A loop with no cap has turned up after all.
            return solve(None)
    return None


def _looks_large(space: PythonStateSpace) -> bool:
    """Whether a sampled step has so many sequences of draws that plain enumeration is not worth starting."""
    steps = (step for trace in space.compiled_game.samples for step in trace.draws)
    sizes = ([size_of(draw.offer.options) or 1 for draw in step if not draw.assignment] for step in steps)
    return any(step[1:] and math.prod(step) > _WIDE for step in sizes)


def explore_in_stages(search: Search, plain: PythonStateSpace | None) -> Iterator[Explored]:
    """Ever more of the graph, and last the whole of it."""
    until = FIRST_NODES
    while not (found := search.explore(until)).is_complete:
        yield found
        if found.is_finished or search.is_out_of_budget(found):
            raise NotReducible
        if plain:
            require_gain(search, plain)
        until *= 4
    yield found


def require_gain(search: Search, plain: PythonStateSpace) -> None:
    """Give up unless a sampled step has far more sequences of draws than options, or many states are merged."""
    for trace, _ in search.samples:
        for drawn in trace.draws:
            sizes = [size_of(draw.offer.options) or 1 for draw in drawn if not draw.assignment]
            if math.prod(sizes) > _RUN_RATIO * max(1, sum(sizes)):
                return
    states = plain.states[1:]
    if _STATE_RATIO * len({search.transitions.state_node(state)[0] for state in states}) > len(states):
        raise _NoGain
