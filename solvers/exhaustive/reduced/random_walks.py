"""Random runs of a reduced game, on which every child is as likely: to size its keys, and to estimate its states."""

from typing import Any

import numpy as np

from ...native.jit import high_half, kernel
from ...native.structs import Words
from ..explore.hash_table import mix
from .codegen import KEY, Expander, expand
from .game import Code, ReducedGame, keys_in
from .key_layout import FIRST_LOCATION

_MAX_LENGTH = 5000  # nodes
_ROOM = 2**20  # words
_FORECAST_NODES = 2**22


class Walker(Expander):
    start: Words
    only: int  # the one location whose nodes are listed, or 0 for all
    keys: Words
    depths: Words  # how many nodes of its run were listed before each
    size: int
    capacity: int


@kernel
def _walk(walker: Walker, nodes: int) -> None:
    """Play runs until this many nodes are expanded. A run is cut wherever the code stops."""
    records, width, seed = walker.records, walker.width, 1
    length, depth = _MAX_LENGTH, 0
    while nodes and walker.size < walker.capacity:
        if length == _MAX_LENGTH or records[0] & walker.location_mask < FIRST_LOCATION:
            length, depth = 0, 0
            for k in range(width):
                records[k] = walker.start[k]
        if not walker.only or records[0] & walker.location_mask == walker.only:
            for k in range(width):
                walker.keys[walker.size * width + k] = records[k]
            walker.depths[walker.size] = depth
            walker.size, depth = walker.size + 1, depth + 1
        count = expand(walker, records, 0, width)
        nodes, length, seed = nodes - 1, length + 1 if count > 0 else _MAX_LENGTH, mix(seed, nodes)
        child = width + high_half(seed, max(count, 0)) * (KEY + width) + KEY
        for k in range(width):
            records[k] = records[child + k]


def new_walker(game: ReducedGame, code: Code, constants: dict[str, Any], **fields: Any) -> Walker:
    walker = game.new_expander(Walker, constants, code=code.children.address, width=code.layout.words, **fields)
    walker.records, walker.room, walker.start = (
        np.zeros(_ROOM, np.int64),
        _ROOM,
        code.layout.key(game.automaton.start, ()),
    )
    return walker


def random_keys(
    game: ReducedGame, code: Code, constants: dict[str, Any], nodes: int, only_states: bool = False
) -> tuple[Words, Words]:
    """The nodes that some runs visit, and the position of each in its run."""
    capacity = min(nodes, _FORECAST_NODES // (1 + code.layout.words))
    walker = new_walker(game, code, constants, only=FIRST_LOCATION * only_states, capacity=capacity)
    walker.keys, walker.depths = np.empty(capacity * walker.width, np.int64), np.empty(capacity, np.int64)
    _walk(walker, nodes)
    return keys_in(walker.keys, walker.size, walker.width), walker.depths[: walker.size]


def estimate_states(game: ReducedGame, code: Code, constants: dict[str, Any]) -> float:
    """Chao's estimator of species richness, for the states at each distance from the start. It errs low."""
    keys, depths = random_keys(game, code, constants, _FORECAST_NODES, only_states=True)
    digests = np.zeros(len(keys), np.int64)
    for word in keys.T:
        digests = (digests ^ digests >> 31) * 0x1E3779B97F4A7C15 + word
    _, first, visits = np.unique(digests, return_index=True, return_counts=True)
    once, twice = (np.bincount(depths[first][visits == n], minlength=_MAX_LENGTH) for n in (1, 2))
    return float(len(first) + (once * (once - 1.0) / (2 * (twice + 1))).sum())
