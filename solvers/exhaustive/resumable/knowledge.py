"""Whether each player can always tell which node of a search they are at, from what they see and remember.

By induction: a player who knew the node of their last decision knows the next one, if no two that can follow it look
alike. Then nothing that matters is hidden, and the game has the value that it has with full sight.
"""

from collections import defaultdict
from collections.abc import Hashable

from ..explore.step_tree import Fork, Tree
from .search import Explored
from .sight import comparable

_WORK_PER_RUN = 30  # nodes visited, for each run of the search


def hides_nothing(found: Explored) -> bool:
    """False also where finding out would take too long."""
    decisions: dict[int, set[Fork]] = defaultdict(set)
    pending = list(found.trees.values())
    while pending:
        if isinstance(tree := pending.pop(), Fork):
            pending += tree.children
            if tree.kind == "choose":
                decisions[tree.by].add(tree)
    numbers = dict[Hashable, int]()
    looks = [numbers.setdefault(look, len(numbers)) for look in comparable(list(found.observations))]
    return all(_always_knows(found, looks, player, forks) for player, forks in decisions.items())


def _always_knows(found: Explored, looks: list[int], player: int, decisions: set[Fork]) -> bool:
    seen = [looks[fork.observation] for fork in decisions if fork.observation is not None]
    if len(set(seen)) == len(seen):
        return True
    targets, work_left = [edge.target for edge in found.edges], _WORK_PER_RUN * found.runs
    for start in {found.trees[0], *(child for fork in decisions for child in fork.children)}:
        pending: list[Tree] = [start]
        visited, next_decisions = set[int](), dict[int, Fork]()
        while pending:
            if (work_left := work_left - 1) < 0:
                return False
            if isinstance(tree := pending.pop(), int):
                if tree >= 0 and (node := targets[tree]) not in visited and node in found.trees:
                    visited.add(node)
                    pending.append(found.trees[node])
            elif tree.kind != "choose" or tree.by != player:
                pending += tree.children
            elif tree.observation is not None and next_decisions.setdefault(looks[tree.observation], tree) != tree:
                return False
    return True
