"""Turning the numbers that snapshots leave out into rewards on the edges.

At each node the final score must be a fixed linear combination of the numbers that the node leaves out, plus a part
that does not depend on them. The coefficients are propagated back from the ends, and every edge must agree with them.
What an edge adds to those numbers, weighted by its target's coefficients, is then what it adds to the score of any run
that ends.
"""

from collections import defaultdict
from fractions import Fraction
from typing import Any, NamedTuple

from ..explore.step_tree import leaves
from .abstract_values import Slot
from .search import Explored

Coefficients = dict[int, Any]  # by a number's position among those that a node leaves out; none is 0


class Rewards(NamedTuple):
    of_edges: dict[int, Fraction]
    carried: list[Slot]  # the slots that count toward the score
    conflicting: list[Slot]  # those whose share depends on the play, so that they have to be kept


def rewards_of(found: Explored) -> Rewards:
    edges, into = list(found.edges), defaultdict[int, list[tuple[int, int]]](list)
    for source, tree in found.trees.items():
        for edge in set(leaves(tree)):
            into[edges[edge].target].append((source, edge))
    known = {node: {k: factor for k, factor in terms if factor} for node, (terms, _) in found.scores.items()}
    pending, rewards, conflicting = list(known), {}, list[Slot]()
    for target in pending:
        for source, edge in into[target]:
            forms, mine = edges[edge].totals, defaultdict[int, Any](int)
            for position, share in known[target].items():
                for k, factor in forms[position][0]:
                    mine[k] += share * factor
            if reward := sum(share * forms[position][1] for position, share in known[target].items()):
                rewards[edge] = Fraction(reward)
            coefficients: Coefficients = {k: share for k, share in mine.items() if share}
            if source not in known:
                known[source] = coefficients
                pending.append(source)
            conflicting += (found.slots[source][k] for k, _ in known[source].items() ^ coefficients.items())
    return Rewards(rewards, list({found.slots[node][k] for node in known for k in known[node]}), conflicting)
