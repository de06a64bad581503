"""Exploring depth first, and only as much as can change the odds of a goal.

Once one option is sure to give a player all that they want, their other options cannot matter, and are left
unexplored. Every node that this leaves OPEN has had all its children explored.
"""

from ..native.blocks import Block, Indexes
from ..native.kernels import inline, kernel
from .batches import Batch, commit, expand, take
from .diagram import DOWN, NEVER, OPEN, STATE, SURE, UNEXPLORED, UP, Diagram, Sides, role_of
from .store import Store
from .tables import Table

_ACTIVE = 8  # on the path. Its other bits then say what its children have been so far.

# More reasons to stop.
WANTED = -20  # the state at the end of the path must be expanded
LONG = -21  # the path needs more room


class Path(Block):
    nodes: Indexes
    edges: Indexes  # for each node, the next to follow
    length: int
    room: int
    sides: Sides

    def make_room(self) -> None:
        self.room = max(1024, 2 * self.room)
        self.lengthen(self.room, "nodes", "edges")


@inline
def _wish(role: int) -> int:
    return SURE if role == UP else NEVER if role == DOWN else 0


@kernel
def enter(path: Path, diagram: Diagram, node: int) -> None:
    """Put a node on the path, unless a child that is known already settles it. The path must have room."""
    wish = _wish(role_of(diagram, node, path.sides))
    if wish:
        for edge in range(diagram.start[node], diagram.start[node + 1]):
            if diagram.status[diagram.child[edge]] == wish:
                diagram.status[node] = wish
                return
    diagram.status[node] = _ACTIVE
    path.nodes[path.length], path.edges[path.length] = node, diagram.start[node]
    path.length += 1


@kernel
def walk(path: Path, diagram: Diagram) -> int:
    """0 once the path is empty."""
    while path.length:
        if path.length == path.room:
            return LONG
        node, edge = path.nodes[path.length - 1], path.edges[path.length - 1]
        wish, seen = _wish(role_of(diagram, node, path.sides)), diagram.status[node] & ~_ACTIVE
        if seen & wish or edge == diagram.start[node + 1]:
            diagram.status[node] = wish if seen & wish else seen if seen == SURE or seen == NEVER else OPEN  # noqa: SIM109
            path.length -= 1
            continue
        child = diagram.child[edge]
        if child == UNEXPLORED and diagram.kind[node] == STATE:
            return WANTED
        if diagram.status[child]:
            diagram.status[node] |= OPEN if diagram.status[child] & _ACTIVE else diagram.status[child]
            path.edges[path.length - 1] += 1
        else:
            enter(path, diagram, child)
    return 0


@kernel
def walk_natively(path: Path, batch: Batch, store: Store, table: Table) -> int:
    stop = walk(path, store.diagram)
    while stop == WANTED:
        batch.size, batch.most_steps = 0, store.steps_left
        take(batch, table, store.diagram.tag[path.nodes[path.length - 1]])
        stop = expand(batch)
        stop = stop if stop else commit(batch, store, table)
        stop = stop if stop else walk(path, store.diagram)
    return stop


def abandon(path: Path, diagram: Diagram) -> None:
    """Forget the nodes on the path, which were never settled."""
    diagram.status[path.nodes[: path.length]] = 0
    path.length = 0
