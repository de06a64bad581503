"""The cases of some contracts, and the games that their claims are about. Contracts about one game share its runs."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import Any

from ..interpreter.random_values import Drawer
from ..interpreter.trace import OffScript
from ..language.claims import BoundGame, Claim, Invariant
from ..language.contracts import Contract
from ..language.domains import OneOf
from ..solvers.base.context import CheckContext
from ..solvers.base.options import Options
from ..solvers.dispatch import Leaf, leaves
from ..solvers.fuzz.hypothesis_driver import fuzz
from ..solvers.players.prepare import try_to_prepare
from ..solvers.properties.contract_calls import Call, call, case_count, every_case

MAX_DEPTH = 60  # steps of a run
_SIMPLEST_CASES = 10  # cases that come before the drawn ones


@dataclass(frozen=True)
class LeafClaim:
    """One part of a contract's claim. If one bad run of it would refute the contract, it is also the `invariant`."""

    contract: str
    inputs: dict[str, Any]
    position: int  # among the claim's parts
    leaf: Leaf
    invariant: Invariant | None

    @property
    def function(self) -> Callable[..., Any] | None:
        return self.leaf.function

    @property
    def is_binding(self) -> bool:
        return self.invariant is not None

    @property
    def of_step(self) -> bool:
        return self.leaf.window == 2


@dataclass
class GameGroup:
    bound_game: BoundGame
    leaf_claims: list[LeafClaim] = field(default_factory=list)


def scan_contracts(contracts: Mapping[str, Contract], context: CheckContext) -> None:
    for contract in contracts.values():
        listed = [domain.values for domain in contract.domains.values() if isinstance(domain, OneOf)]
        context.purity_scan.add(contract.function, *contract.fixed.values(), *listed)


def is_enumerable(contract: Contract, limit: int) -> bool:
    """Whether the contract has at most `limit` cases, so that `sample_cases` gives every one."""
    return (count := case_count(contract)) is not None and count <= limit


def sample_cases(contract: Contract, context: CheckContext, limit: int) -> Iterator[dict[str, Any]]:
    if is_enumerable(contract, limit):
        yield from every_case(contract)
        return
    yield from islice(every_case(contract, 3), _SIMPLEST_CASES)
    drawer = Drawer(Random(context.options.seed).randint, context.purity_scan)
    try:
        yield from (drawer.values(contract.domains) for _ in range(limit))
    except OffScript:  # Only Hypothesis can draw from its strategies.
        drawn: list[dict[str, Any]] = []

        def keep(drawer: Drawer) -> tuple[None, bool]:
            drawn.append(drawer.values(contract.domains))
            return None, True

        fuzz(context, limit, keep)
        yield from drawn


def _game_key(bound_game: BoundGame) -> Hashable:
    """The same for games that have the same settings and policies."""
    policies = ((a.policy, a.by, repr(a.fixed)) for a in bound_game.assignments)
    return type(bound_game.game), repr(bound_game.game), *policies, *bound_game.restrictions


class GameGroups:
    def __init__(self) -> None:
        self._found: dict[Hashable, GameGroup] = {}
        self._context = CheckContext(Options())

    def __iter__(self) -> Iterator[GameGroup]:
        return iter(self._found.values())

    def __len__(self) -> int:
        return len(self._found)

    def call(self, name: str, contract: Contract, inputs: dict[str, Any]) -> Call:
        """Call a contract, and keep the games of any claim that it gives."""
        made = call(contract, inputs)
        for k, (leaf, invariant) in enumerate(leaves(made.result) if isinstance(made.result, Claim) else ()):
            if not try_to_prepare(leaf.bound_game, self._context):
                continue
            group = self._found.setdefault(_game_key(leaf.bound_game), GameGroup(leaf.bound_game))
            group.leaf_claims.append(LeafClaim(name, inputs, k, leaf, invariant))
        return made
