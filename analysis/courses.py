"""The courses of the games that a file's contracts are about, for the charts of a report."""

from collections.abc import Mapping
from itertools import islice

from ..language.contracts import Contract
from ..results.types import Course
from ..solvers.base.context import CheckContext
from ..solvers.base.identity import key_of
from ..solvers.properties.contract_calls import every_case
from ..solvers.sampling.course import sample_course, with_fixed_policies
from .cases import GameGroups, scan_contracts

_MAX_GAMES = 2  # of one file


def find_courses(contracts: Mapping[str, Contract], context: CheckContext) -> dict[str, list[Course]]:
    """By contract. The games that the most contracts share are chosen, from the first case of each."""
    scan_contracts(contracts, context)
    groups, users, games = GameGroups(), dict[object, dict[str, None]](), {}
    for name, contract in contracts.items():
        for inputs in islice(every_case(contract, 1), 1):
            groups.call(name, contract, inputs)
    for group in groups:
        played = with_fixed_policies(group.bound_game)
        games[key := key_of(played)] = played
        users.setdefault(key, {}).update(dict.fromkeys(each.contract for each in group.leaf_claims))
    found: dict[str, list[Course]] = {}
    for key in sorted(games, key=lambda key: -len(users[key]))[:_MAX_GAMES]:
        if course := sample_course(games[key], context.options.seed):
            for name in users[key]:
                found.setdefault(name, []).append(course)
    return found
