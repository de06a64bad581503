"""Proving from the compiled step that no player ever lacks information that matters, without listing any state.

This is self-composition, as in a proof of non-interference. Take two runs of the step that reach a decision and show
its player the same. If the same later draws then make both runs go on alike, the player knows the rest of the game, and
the value with full sight is the value. The two runs may start from any states, or from one state where recall
determines it.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

from ...compiler.ir import terms
from ...compiler.ir.evaluate import substitute
from ...compiler.ir.terms import Term, Truth, Value
from ...compiler.symbolic.calls import Compiler
from ...compiler.symbolic.core.concretise import map_terms, require_data, terms_in
from ...compiler.symbolic.core.values import (
    Counted,
    IndexedUnion,
    Record,
    Seq,
    SymbolicUnion,
    Unsupported,
    is_dense,
    is_known,
)
from ...compiler.symbolic.operations.comparisons import equal
from ...compiler.symbolic.operations.indexed_unions import by_equality
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import System, Transition
from ...language.game import FULL_SIGHT
from ..smt.solver import GaveUp, Session
from .visible import visible

MAX_SITES = 12
_EFFORT = 1  # for each query; a game that takes more is explored instead


def _is_impossible(*conditions: Truth) -> bool:
    if (together := terms.all_of(conditions)) is False:
        return True
    session = Session(_EFFORT, name_products=True)
    with suppress(GaveUp):
        return session.find(session(together), roughly=True) is None
    return False


def _decisions(part: Transition) -> list[Draw]:
    return [draw for draw in part.draws if draw.kind == "choose"]


def may_leave_sight_unstated(system: System) -> bool:
    """Whether a player may choose with no `sees` after another has chosen in the same step."""
    return not all(
        _is_impossible(first.when, second.when, terms.not_(terms.eq(first.by, second.by)), part.legal)
        for part in (system.start, system.step)
        for first, second in combinations(_decisions(part), 2)
        if second.sees is FULL_SIGHT
    )


def hides_nothing(system: System) -> bool:
    step = system.step
    if any(draw.sees is not FULL_SIGHT for draw in _decisions(system.start)):
        return False
    stated = [k for k, draw in enumerate(step.draws) if draw.kind == "choose" and draw.sees is not FULL_SIGHT]
    if not stated or (stated == [0] and step.draws[0].sees is system.state):
        return True
    with suppress(Unsupported):
        if _recall_gives_the_state(system) and _determines_the_rest(system, stated[0], system.variables):
            return True
        pairs = combinations(stated, 2)
        return (
            len(stated) <= MAX_SITES
            and all(_determines_the_rest(system, k, ()) for k in stated)
            and all(_is_impossible(_Copy(system, len(step.draws), ()).looks_alike(j, k)) for j, k in pairs)
        )
    return False


def _recall_gives_the_state(system: System) -> bool:
    """Whether one player, who knows the rest of a step at its first decision, then knows the next state too.

    That is so if all luck comes before that decision, and a step that skips it has no other decision and ends the game.
    """
    step, decisions = system.step, _decisions(system.step)
    first = decisions[0]
    if system.start.draws or step.draws[-len(decisions) :] != decisions or first.sees is FULL_SIGHT:
        return False
    if not all(type(draw.by) is int and draw.by == first.by for draw in decisions):
        return False
    (is_over,) = substitute([system.over.value], step.row)
    goes_on = terms.any_of((terms.not_(is_over), *(draw.when for draw in decisions[1:])))
    return _is_impossible(step.legal, terms.not_(first.when), terms.not_(step.abnormal.any), goes_on)


class _Copy:
    """A second run of the step. It shares the draws from `site` on with the first, and the `shared` terms."""

    def __init__(self, system: System, site: int, shared: Sequence[Term]) -> None:
        self.step, self._site = system.step, site
        drawn = [variable for draw in system.step.draws[:site] for variable in draw.pick.variables]
        own = [variable for variable in (*system.variables, *drawn) if variable not in set(shared)]
        self._fresh: dict[Term, Value] = {v: terms.variable(v.sort, v.lo, v.hi, v.den) for v in own}

    def share(self, shared: Sequence[Term]) -> None:
        self._fresh |= {term: term for term in shared}

    def of(self, value: Any) -> Any:
        found = terms_in(require_data(value))
        return map_terms(value, dict(zip(found, substitute(found, self._fresh), strict=True)).__getitem__)

    def agrees(self, first: Any, second: Any) -> Truth:
        """Whether a value in the first run equals one in the second."""
        return equal(Compiler(), require_data(first), self.of(second))

    def looks_alike(self, j: int, k: int) -> Truth:
        """Whether decision `j` of the first run and decision `k` of the second are both made, and look the same."""
        first, second = self.step.draws[j], self.step.draws[k]
        earlier = (terms.or_(terms.not_(draw.when), draw.pick.legal) for draw in self.step.draws[:k])
        shown = (
            self.agrees(*(visible(getattr(draw, name)) for draw in (first, second))) for name in ("by", "name", "sees")
        )
        return terms.all_of((first.when, self.of(second.when), self.step.legal, self.of(terms.all_of(earlier)), *shown))


def _always_shown(value: Any) -> list[Term]:
    """The terms whose values can be read from a value, whatever it is."""
    if isinstance(value, Record):
        return [term for part in value.fields.values() for term in _always_shown(part)]
    if isinstance(value, Counted):
        return [count for count in value.counts.values() if isinstance(count, Term)]
    if isinstance(value, Seq) and is_dense(value.items):
        return [term for _, part in value.items for term in _always_shown(part)]
    if isinstance(value, IndexedUnion):
        keys = set(map(by_equality, value.options))
        return _always_shown(value.index) if None not in keys and len(keys) == len(value.options) else []
    if isinstance(value, SymbolicUnion) and all(is_known(variant) for _, variant in value.variants):
        variants = [variant for _, variant in value.variants]
        are_distinct = not any(a == b for a, b in combinations(variants, 2))
        return [guard for guard, _ in value.variants if are_distinct and isinstance(guard, Term)]
    return [value] if isinstance(value, Term) else []


def _determines_the_rest(system: System, site: int, shared: Sequence[Term]) -> bool:
    step = system.step
    copy = _Copy(system, site, shared)
    looks_alike = copy.looks_alike(site, site)
    # Given that, what is shown is equal in both runs. Making it the same terms spares Z3 from working out what follows.
    copy.share(_always_shown(visible(step.draws[site].sees)))
    same = [copy.agrees(value, value) for value in (*step.row.values(), step.abnormal.any, step.draws[site].pick.value)]
    for draw in step.draws[site:]:
        if draw.pick.span is None:
            return False
        offer = terms.all_of(copy.agrees(part, part) for part in (draw.by, *draw.pick.span, *(draw.pick.weights or ())))
        same += [copy.agrees(draw.when, draw.when), terms.or_(terms.not_(draw.when), offer)]
    return _is_impossible(looks_alike, terms.not_(step.abnormal.any), terms.not_(terms.all_of(same)))
