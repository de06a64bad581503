"""Whether a player can make sure of a goal, whatever the dice and the other players do."""

from collections.abc import Callable, Container
from dataclasses import dataclass

from ...language.claims import CanForce
from .space import ROOT, Space
from .trees import UNLISTED, Tree, leaves
from .values import walk_to


@dataclass
class Forcing:
    """`way` is a run under best play: to the goal if it can be forced, else to an end or round a loop."""

    forced: bool | None
    way: list[int]
    reached: set[int]


def forcing(space: Space, claim: CanForce) -> Forcing:
    space.partial = True
    reached = walk_to(space, space.test(claim.goal), odds=False)
    sure = _attractor(space, reached, claim.by)
    if ROOT in sure:
        return Forcing(True, _winning_way(space, sure, reached, claim.by), reached)
    if space.gap:  # It is lost only if it would be lost even were all that is unexplored a win.
        unexplored = {ROOT, *range(len(space.keys))} - space.trees.keys() - space.ended
        sure = _attractor(space, reached | unexplored | {UNLISTED}, claim.by)
        if ROOT in sure:
            return Forcing(None, [], reached)
    way = {ROOT: None}
    number = ROOT
    while number in space.trees:
        number = _follow(space.trees[number], lambda tree: not _is_sure(tree, sure, claim.by))
        if number in way:
            break
        way[number] = None
    else:
        return Forcing(False, [*way][1:], reached)
    return Forcing(False, [*way, number][1:], reached)


def _is_sure(tree: Tree, sure: Container[int], by: int) -> bool:
    if isinstance(tree, int):
        return tree in sure
    combine = any if tree.kind == "choose" and tree.by == by else all
    return combine(_is_sure(child, sure, by) for child in tree.children)


def _attractor(space: Space, targets: set[int], by: int) -> dict[int, int]:
    """The states from which the targets can be forced, each with its turn in the order that they were found."""
    predecessors: dict[int, list[int]] = {}
    for number, tree in space.trees.items():
        for k in set(leaves(tree)):
            predecessors.setdefault(k, []).append(number)
    sure = dict.fromkeys(sorted(targets), 0)
    found = list(sure)
    for number in found:
        for earlier in predecessors.get(number, ()):
            if earlier not in sure and _is_sure(space.trees[earlier], sure, by):
                sure[earlier] = len(sure)
                found.append(earlier)
    return sure


def _follow(tree: Tree, suits: Callable[[Tree], bool]) -> int:
    while not isinstance(tree, int):
        tree = next(filter(suits, tree.children))
    return tree


def _winning_way(space: Space, sure: dict[int, int], reached: set[int], by: int) -> list[int]:
    way = [ROOT]
    while way[-1] not in reached:
        tree = space.trees[way[-1]]
        nearer = {k for k in leaves(tree) if sure.get(k, len(sure)) < sure[way[-1]]}
        way.append(_follow(tree, lambda child: _is_sure(child, nearer, by)))  # noqa: B023
    return way[1:]
