"""Looking for a trap: states from which no luck ends the game, if the players keep making certain choices."""

from dataclasses import dataclass

import numpy as np

from ..native.games import Watch
from .diagram import AVERAGE, DOWN, END, OUTSIDE, Sides
from .space import FEW_STATES, TOO_LONG, Plan, Space
from .store import MET_DISCARD
from .views import Mask, view_of
from .ways import way_on

PLAN = Plan(Watch(), refuses=MET_DISCARD)


@dataclass
class Trap:
    """`way` leads into it, at step `entry`, and then round a loop. If it is `avoidable`, other choices may get out."""

    way: list[int]
    entry: int
    avoidable: bool


def trap_in(space: Space) -> tuple[Trap | None, str | None]:
    """A trap if there is one, or else why one may have been missed."""
    space.partial, until = True, FEW_STATES
    while True:
        space.explore(until)
        view = view_of(space.diagram, Sides(mine=DOWN, theirs=DOWN, luck=AVERAGE))
        kinds = space.diagram.kind[: view.count]
        exits = (kinds == END) | (kinds == OUTSIDE)
        trapped = view.attracted(exits, AVERAGE) == 0
        if trapped[space.store.nodes[1 : space.store.count]].any():
            trap = _shown(space, trapped, view.attracted(exits, AVERAGE | DOWN) == 0)
            return trap, None if trap else TOO_LONG
        if space.is_complete or space.halted:
            return None, space.gap
        until *= 30


def _shown(space: Space, trapped: Mask, hopeless: Mask) -> Trap | None:
    """The nearest trap that no choice gets out of, or else the nearest of any kind."""
    nodes = space.store.nodes[1 : space.store.count]
    inside = hopeless if hopeless[nodes].any() else trapped
    entry = space.way_to(1 + int(np.argmax(inside[nodes])))
    way = entry and way_on(space, entry, lambda children: next(child for child in children if inside[child]))
    return Trap(way, len(entry) - 1, inside is trapped) if way and entry else None
