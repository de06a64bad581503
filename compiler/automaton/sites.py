"""A question about a game as two straight lists of sites, one for `start` and one for `step`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..cyclic_loops import BackEdge, LoopHead
from ..ir import terms
from ..ir.evaluate import in_order, substitute
from ..ir.terms import Amount, Term, Truth, Value
from ..symbolic.core.values import Unsupported
from ..symbolic_play import Draw
from ..transition_system import Outcome, System, Transition
from .locations import Branching, Location, Terminal


@dataclass
class Payoff:
    """The mean of the `score` at the end, or else the odds of the `goal`, or else the number of steps."""

    goal: Outcome | None = None
    score: Outcome | None = None
    on_discard: Terminal = Terminal.FAILURE  # where a step goes whose `assume` fails
    kept: dict[Term, Value] | None = None  # if given, runs end at a location that has these variables and values


@dataclass
class Site:
    """If `when` holds, it draws; or else it enters the loop at `head`; or else it jumps to the `target`."""

    when: Truth
    draw: Branching | None = None
    head: Location | None = None
    target: Location | Terminal | None = None
    values: dict[Term, Value] | None = None  # of the variables of the head or the target
    reward: Amount = 0

    @property
    def tests(self) -> list[Value]:
        """What it reads, besides the `reward` and the `values`."""
        return [self.when, *(self.draw.roots if self.draw else ())]

    @property
    def roots(self) -> list[Value]:
        return [self.reward, *self.tests, *(self.values or {}).values()]


def rewrite(sites: Sequence[Site], rewriter: Callable[[list[Value]], list[Any]]) -> list[Site]:
    """The sites with all their terms rewritten in one pass."""
    found, rewritten = iter(rewriter([root for site in sites for root in site.roots])), []
    for site in sites:
        reward, when, draw = next(found), next(found), site.draw
        if draw:
            draw = draw.with_roots([next(found) for _ in draw.roots])
        values = {variable: next(found) for variable in site.values or {}}
        rewritten.append(replace(site, when=when, reward=reward, draw=draw, values=values))
    return rewritten


def stops(system: System, payoff: Payoff, final: Location | None) -> list[Site]:
    """Where a run stops at a state, in the order of the tests."""
    over, goal, score = system.over, payoff.goal, payoff.score
    sites = []
    for outcome, applies in ((over, True), (goal, True), (score, over.value)):
        if outcome:
            sites.append(Site(terms.and_(applies, outcome.abnormal.cut), target=Terminal.CUT))
            sites.append(Site(terms.and_(applies, outcome.abnormal.any), target=Terminal.FAILURE))
    if goal:
        sites.append(Site(terms.and_(goal.value, over.value), target=Terminal.GOAL))
        sites.append(Site(goal.value, target=Terminal.EARLY_GOAL))
    if final:
        return [*sites, Site(over.value, target=final, values=payoff.kept)]
    return [*sites, Site(over.value, target=Terminal.END, reward=score.value if score else 0)]


def sites_of(transition: Transition, at_state: Sequence[Site], state: Location, on_discard: Terminal) -> list[Site]:
    sites, heads = [], dict[LoopHead, Location]()
    for site in transition.sites:
        match site:
            case Draw(pick=pick) if pick.span is not None:
                draw = Branching(
                    site.kind, site.by, pick.variables[0], pick.span, pick.weights, site.site, site.signature
                )
                sites.append(Site(site.when, draw))
            case Draw():
                raise Unsupported("a draw that has no bounds, or is a list", "")
            case LoopHead():
                heads[site] = Location(names=site.names)
                sites.append(Site(site.when, head=heads[site], values=site.values))
            case BackEdge():
                sites.append(Site(site.when, target=heads[site.head], values=site.values))
    abnormal = transition.abnormal
    sites += [Site(abnormal.cut, target=Terminal.CUT), Site(abnormal.discards, target=on_discard)]
    sites.append(Site(abnormal.any, target=Terminal.FAILURE))
    sites += rewrite(at_state, lambda values: substitute(values, transition.row))
    return [*sites, Site(True, target=state, values=transition.row)]


def cone_of_influence(sites: Sequence[Site], roots: list[Value]) -> dict[Term, object]:
    """The terms that the roots read, now or in a later round."""
    cone, sources = dict[Term, object](), dict[Term, list[Value]]()
    for site in sites:
        for variable, value in (site.values or {}).items():
            sources.setdefault(variable, []).append(value)
    while found := in_order(roots, cone):
        cone |= dict.fromkeys(found)
        roots = [value for term in found for value in sources.get(term, ())]
    return cone


def drop_dead_variables(sites: Sequence[Site]) -> None:
    live = cone_of_influence(sites, [root for site in sites for root in (site.reward, *site.tests)])
    for site in sites:
        site.values = {variable: value for variable, value in (site.values or {}).items() if variable in live}


def unread_numbers(sites: Sequence[Site]) -> set[Term]:
    """The numeric variables that only rewards depend on."""
    read = cone_of_influence(sites, [root for site in sites for root in site.tests])
    return {v for site in sites for v in site.values or () if v not in read and v.sort != "bool"}
