"""Whether a player can make sure of a goal, whatever the dice and the other players do."""

from dataclasses import dataclass

from ...language.claims import CanForce
from ..native.games import Watch
from .diagram import DOWN, END, ROOT, SURE, UNEXPLORED, UNLISTED, UP, Sides
from .space import FEW_STATES, TOO_LONG, Plan, Space
from .store import MET_DISCARD
from .views import view_of
from .ways import way_on


@dataclass
class Forcing:
    """`way` is a run under best play: to the goal if it can be forced, else to an end or round a loop."""

    forced: bool | None
    way: list[int]
    gap: str | None = None


def plan_to_force(claim: CanForce) -> Plan:
    return Plan(Watch(goal=claim.goal), refuses=MET_DISCARD)


def forcing(space: Space, claim: CanForce, by_probing: bool) -> Forcing:
    sides = Sides(by=claim.by, mine=UP, theirs=DOWN, luck=DOWN)
    space.partial = True
    space.explore(FEW_STATES)
    if (found := _decided(space, sides)).forced is not None or space.is_complete or space.halted:
        return found
    if by_probing:
        space.probe(sides, [ROOT])
    else:
        space.explore()
    return _decided(space, sides)


def _decided(space: Space, sides: Sides) -> Forcing:
    """It is won if it is even with all that is unexplored lost, and lost if it is even with all that won."""
    diagram = space.diagram
    view = view_of(diagram, sides)
    goals = (diagram.kind[: view.count] == END) & (diagram.status[: view.count] == SURE)
    rank = view.attracted(goals, UP)
    if forced := bool(rank[ROOT]):
        way = way_on(space, [], lambda children: min(children, key=lambda child: int(rank[child]) or view.count + 1))
    else:
        goals[[UNEXPLORED, UNLISTED]] = True
        rank = view.attracted(goals, UP)
        if rank[ROOT]:
            return Forcing(None, [], space.gap)
        way = way_on(space, [], lambda children: next(child for child in children if not rank[child]))
    return Forcing(None, [], TOO_LONG) if way is None else Forcing(forced, way)
