"""Deciding the claims of many cases together, a batch at a time.

This only ever shows that a case's claim is not false. Every other case is handed back, for the checker of one claim to
decide, so a refutation is always found and replayed on that case's own game.

An invariant that no run puts to the test counts as true here. By induction on the claim, one that then comes out true
is true or vacuous.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from types import FunctionType
from typing import Any

from ...language.claims import Both, Claim, Either, Fact, Measure, Not
from ...language.core.errors import ModelError
from ...language.figures import Comparison, Quantity
from ...language.instrument.exact_rewrite import is_empty
from ...language.settings import Overrides
from ...results.types import Estimate
from ..base.context import CheckContext, NoFigure
from ..base.identity import key_of
from ..dispatch import Leaf, leaves, quantities_in
from ..properties.interval_arithmetic import compare_estimates
from .family_solver import Failure, FamilySolver, question_of
from .work import TooLarge, Work

_SCALARS = {int, bool, str, Fraction, type(None), Overrides}


@dataclass
class _Group:
    """The different leaves that have one question."""

    must_hold: bool
    leaves: list[Leaf] = field(default_factory=list)
    places: dict[Hashable, int] = field(default_factory=dict)
    solver: FamilySolver | None = None


def _to_scan(found: Iterable[Leaf]) -> Iterator[Any]:
    """The games, policies and conditions, but only one of those that differ in nothing but plain numbers and text."""
    seen: set[Any] = set()
    for leaf in found:
        game, function = leaf.bound_game.game, leaf.function
        yield from (part for a in leaf.bound_game.assignments for part in (a.policy, *a.fixed.values()))
        if type(game) not in seen or not _SCALARS.issuperset(map(type, vars(game).values())):
            seen.add(type(game))
            yield game
        if type(function) is FunctionType and function.__code__ in seen:
            yield from (cell.cell_contents for cell in function.__closure__ or () if not is_empty(cell))
            yield from (function.__defaults__, function.__kwdefaults__)
        else:
            seen.add(getattr(function, "__code__", None))
            yield function


class Batch:
    """Raises `Failure` or `TooLarge` if any of its families does."""

    def __init__(self, claims: Sequence[Claim], context: CheckContext, work: Work) -> None:
        self.places: dict[int, tuple[_Group, int]] = {}
        groups: dict[Hashable, _Group] = {}
        claims = [claim for claim in claims if all(isinstance(each, Measure) for each in quantities_in(claim))]
        found = [pair for claim in claims for pair in leaves(claim)]
        optional = {id(leaf) for leaf, refuting in found if refuting is None}
        for leaf, _ in found:
            if (question := question_of(leaf, must_hold := id(leaf) not in optional)) is not None:
                group = groups.get(question) or groups.setdefault(question, _Group(must_hold))
                bound = getattr(getattr(leaf, "monitor", None), "step_bound", None)
                key = key_of(leaf.bound_game), key_of(leaf.function), bound
                if (place := group.places.setdefault(key, len(group.leaves))) == len(group.leaves):
                    group.leaves.append(leaf)
                self.places[id(leaf)] = group, place
        context.purity_scan.add(*_to_scan(leaf for leaf, _ in found))
        for group in groups.values():
            group.solver = FamilySolver(group.leaves, group.must_hold, context, work)

    def _ask(self, leaf: Any, question: Callable[[FamilySolver, int], Any]) -> Any:
        group, place = self.places.get(id(leaf), (None, 0))
        return question(group.solver, place) if group and group.solver else None

    def truth(self, claim: Claim) -> bool | None:
        """None if any part of the claim is left open."""
        match claim:
            case Fact():
                return claim.holds
            case Not():
                inner = self.truth(claim.claim)
                return None if inner is None else not inner
            case Both() | Either():
                parts = self.truth(claim.first), self.truth(claim.second)
                return None if None in parts else all(parts) if isinstance(claim, Both) else any(parts)
            case Comparison():
                by_bounds = None if claim.operator == "==" else self._compare(claim, exact=False)
                return self._compare(claim, exact=True) if by_bounds is None else by_bounds
        holds: bool | None = self._ask(claim, lambda solver, k: solver.truths[k])
        return holds

    def _compare(self, claim: Comparison, exact: bool) -> bool | None:
        values: dict[Quantity, Estimate] = {}
        for measure in claim.quantities():
            if (
                value := self._ask(measure, lambda solver, k: solver.figures and solver.figures.figure(k, exact))
            ) is None:
                return None
            values[measure] = value
        try:
            return compare_estimates(claim, values)
        except (NoFigure, ModelError):
            return None


def truths_of(claims: Sequence[Claim], context: CheckContext, work: Work) -> Iterator[bool | None]:
    """The truth of each claim in turn, or None. A batch that fails is halved, to find the cases that are to blame."""
    try:
        if work.share > 1:
            truths: list[bool | None] = [None] * len(claims)
        else:
            truths = list(map(Batch(claims, context, work).truth, claims))
    except (Failure, TooLarge):
        truths = [None] if len(claims) == 1 else []
    yield from truths
    if not truths:
        for half in (claims[: len(claims) // 2], claims[len(claims) // 2 :]):
            yield from truths_of(half, context, work)
