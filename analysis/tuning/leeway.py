"""How far one setting can move from a feasible point, with the others fixed: a galloping search, then bisection."""

from dataclasses import dataclass

from .observations import History, is_feasible
from .space import Point, Space, moved

_FEW_GAPS = 6  # unchecked values inside a ray's reach, which are few enough to check one by one


@dataclass(frozen=True)
class Ray:
    """The points that lead away from a feasible one, along one axis."""

    axis: int
    points: list[Point]

    def stop(self, history: History) -> int:
        """The position of the first point that is known not to suit, or else the number of points."""
        failing = (k for k, point in enumerate(self.points) if point in history and not is_feasible(history[point]))
        return next(failing, len(self.points))

    def reach(self, history: History) -> list[Point]:
        """The points up to the farthest that suits, short of the stop. Some of them may not have been checked."""
        before = self.points[: self.stop(history)]
        return before[: max((k + 1 for k, point in enumerate(before) if point in history), default=0)]

    def next_for_edge(self, history: History) -> Point | None:
        held, stop = len(self.reach(history)), self.stop(history)
        if held == stop:
            return None
        return self.points[min(2 * held, stop - 1 if stop == len(self.points) else (held + stop - 1) // 2)]

    def gaps(self, history: History) -> list[Point]:
        return [point for point in self.reach(history) if point not in history]


def rays_from(centre: Point, space: Space) -> list[Ray]:
    """A number has one down and one up. Any other setting has a ray of one point for each of its other values."""
    rays = []
    for k, (axis, at) in enumerate(zip(space.axes, centre, strict=True)):
        down, up = range(at - 1, -1, -1), range(at + 1, len(axis.values))
        runs = [down, up] if axis.numbers else [range(other, other + 1) for other in sorted((*down, *up))]
        rays += [Ray(k, [moved(centre, k, position) for position in run]) for run in runs]
    return rays


def next_probes(centre: Point, space: Space, history: History) -> list[Point]:
    """The rays take turns, so that each has had a share if the budget ends."""
    rays = sorted(rays_from(centre, space), key=lambda ray: len(ray.reach(history)))
    edges = [point for ray in rays if (point := ray.next_for_edge(history))]
    return edges or [point for ray in rays if len(gaps := ray.gaps(history)) <= _FEW_GAPS for point in gaps]
