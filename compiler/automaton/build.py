"""Cutting a game's terms into an automaton, with a location at each draw and each loop head.

The sites are visited last to first. Each is specialised to the paths that reach it, and keeps only its live values, so
two runs that agree on those share a node. That is sound because all that follows the site is a function of them.
"""

from collections.abc import Iterable, Iterator

from ..ir import terms
from ..ir.evaluate import default_of, in_order, substitute
from ..ir.terms import Term, Truth, Value
from ..symbolic.choice_variables import variables_of
from ..transition_system import System
from .frontier import IsEarly, frontier, observability
from .locations import Automaton, Branching, Edge, Location, Terminal
from .rewards import extract_rewards
from .rewriting import LAST, Normaliser, Specialiser
from .sites import Payoff, Site, drop_dead_variables, rewrite, sites_of, stops, unread_numbers

_MAX_EDGES = 8  # to draws; a location with no draw then takes over, so that the code grows linearly


def build_automaton(system: System, payoff: Payoff, carries_totals: bool = True, is_narrow: bool = True) -> Automaton:
    """Each number that only the score reads is tried as a total. Any that is not is then merged as usual.

    Unless it `is_narrow`, a draw of luck keeps even the values that follow from its others. Its nodes are wider, but
    the deck is not counted again for each card of a deal.
    """
    ordinary: set[Term] | None = set() if carries_totals else None
    while True:
        automaton, totals = _build(system, payoff, ordinary, is_narrow)
        if ordinary is None or not (kept := totals.intersection(v for at in automaton.heads for v in at.variables)):
            return automaton
        ordinary |= kept


def _build(system: System, payoff: Payoff, ordinary: set[Term] | None, is_narrow: bool) -> tuple[Automaton, set[Term]]:
    final = None if payoff.kept is None else _final_location(list(payoff.kept))
    start, state, at_state, normaliser = Location(), Location(), stops(system, payoff, final), Normaliser()
    constants, ends = variables_of(system.constants.values()), (state, *Terminal, *filter(None, [final]))
    first, later = (sites_of(part, at_state, state, payoff.on_discard) for part in (system.start, system.step))
    first = first[: next(k for k, site in enumerate(first) if site.when is True and site.target in ends) + 1]
    if first[-1].target is not state:
        later = [Site(True, target=Terminal.END)]
    drop_dead_variables([*first, *later, Site(True, reward=final.edges[0].reward if final else 0)])
    normaliser.depths |= dict.fromkeys(payoff.kept or (), 0)
    state.variables = list(later[-1].values or ())
    totals = set() if ordinary is None else unread_numbers([*first, *later]) - ordinary
    normaliser.depths |= {variable: LAST if variable in totals else 0 for variable in system.variables}
    goes_on = terms.all_of(map(terms.not_, normaliser.substitute([site.when for site in at_state], {})))
    _Builder(first, normaliser, constants, True, totals, is_narrow).fill(start)
    _Builder(later, normaliser, constants, goes_on, totals, is_narrow).fill(state)
    heads = [state, *(site.head for site in (*first, *later) if site.head)]
    reached = list(_reachable([start, state]))
    automaton = Automaton(
        start, [at for at in heads if at in reached], [at for at in reached if at not in heads], constants, final=final
    )
    extract_rewards(automaton, normaliser, ordinary is not None)
    for edge in state.edges if not (payoff.goal or payoff.score) else ():
        edge.reward = 1
    return automaton, totals


def _final_location(variables: list[Term]) -> Location:
    """Its reward means nothing. It only reads each variable, so that none is dropped."""
    tests = (
        variable if variable.sort == "bool" else terms.operation("eq", (variable, 0), "bool") for variable in variables
    )
    return Location(
        variables, edges=[Edge(True, Terminal.END, {}, terms.total(terms.ite(test, 1, 0) for test in tests))]
    )


def _reachable(found: list[Location]) -> Iterator[Location]:
    seen = set(found)
    for location in found:
        yield location
        for edge in location.edges:
            if isinstance(edge.target, Location) and edge.target not in seen:
                seen.add(edge.target)
                found.append(edge.target)


class _Builder:
    """Builds the locations of one list of sites. The variables that site `k` binds have the depth `k + 1`."""

    def __init__(
        self,
        sites: list[Site],
        normaliser: Normaliser,
        constants: list[Term],
        known: Truth,
        totals: set[Term],
        is_narrow: bool,
    ) -> None:
        self.normaliser, self.constants, self.is_narrow = normaliser, constants, is_narrow
        self.totals = dict.fromkeys(totals, 0)  # with the depth at which each is bound
        self.known = [known] * (len(sites) + 1)  # by depth, what holds there whatever the path
        for k, site in enumerate(sites):
            bound = [site.draw.variable] if site.draw else (site.values or {}) if site.head else ()
            self._bind(bound, k + 1)
        self.sites = rewrite(sites, lambda values: normaliser.substitute(values, {}))
        self._has_policy = bool(constants) and any(
            term.op == "decision" for term in in_order(root for site in self.sites for root in site.roots)
        )
        self._inside_policy: dict[Term, bool] = dict.fromkeys(constants, True)
        self._entries: dict[tuple[int, bool], tuple[Location, dict[Term, Value]]] = {}
        for k in range(len(sites)):
            if self.sites[k].head:
                self._cut_at_head(k)

    def _bind(self, variables: Iterable[Term], depth: int) -> None:
        for variable in variables:
            self.normaliser.depths[variable] = LAST if variable in self.totals else depth
            if variable in self.totals:
                self.totals[variable] = depth

    def _early(self, depth: int) -> IsEarly:
        """A policy's answer is kept whole, since a search must see all of its inputs."""

        def is_early(term: Term) -> bool:
            own = self.totals.get(term, self.normaliser.depth(term))
            return own < depth and not (self._has_policy and self._is_inside_policy(term))

        return is_early

    def _is_inside_policy(self, root: Term) -> bool:
        inside = self._inside_policy
        for term in in_order([root], inside):
            inside[term] = term.op != "decision" and any(inside[arg] for arg in term.args if type(arg) is Term)
        return inside[root]

    def _cut_at_head(self, k: int) -> None:
        """Make what is live across a loop into more of its variables, which it leaves as they are."""
        site, rest = self.sites[k], self.sites[k + 1 :]
        assert site.head is not None and site.values is not None
        live = frontier((root for each in rest for root in each.roots), self._early(k + 1), self.constants)
        copies: dict[Term, Value] = {term: _variable_like(term) for term in live}
        kept = {copy: copy for copy in copies.values() if isinstance(copy, Term)}
        self.totals |= {copy: 0 for copy, term in zip(kept, live, strict=True) if term in self.totals}
        self._bind(kept, k + 1)
        self.sites[k + 1 :] = rest = rewrite(rest, lambda values: self.normaliser.substitute(values, copies))
        site.values |= dict(zip(kept, live, strict=True))
        site.head.variables = list(site.values)
        for each in rest:
            if each.target is site.head:
                each.values = {**(each.values or {}), **kept}
        end = self._end_of_loop(k)
        inside = [terms.and_(known, site.when) for known in self.known[k + 1 : end + 1]]
        facts = [*inside, *self.known[end + 1 :]]
        translated = {known: self._in_copies(known, copies, k + 1) for known in dict.fromkeys(facts)}
        self.known[k + 1 :] = map(translated.__getitem__, facts)

    def _in_copies(self, known: Truth, copies: dict[Term, Value], depth: int) -> Truth:
        decided = zip(Specialiser(self.normaliser, depth).assuming(known)(copies), copies.values(), strict=True)
        equalities = (terms.eq(copy, value) for value, copy in decided if not isinstance(value, Term))
        return terms.all_of((*self.normaliser.substitute([known], copies), *equalities))

    def _end_of_loop(self, k: int) -> int:
        """The position just after the back edge of the loop whose head is site `k`."""
        return 1 + next((at for at, each in enumerate(self.sites) if each.target is self.sites[k].head and at > k), k)

    def fill(self, first: Location) -> None:
        for k, site in reversed(list(enumerate(self.sites))):
            if site.head:
                site.head.edges = self._edges(k + 1, self._specialiser(k + 1, True))
            elif site.draw and site.when is not False:
                self._enter(k, site.draw)
        first.edges = self._edges(0, self._specialiser(0, True))

    def _specialiser(self, depth: int, truth: Truth) -> Specialiser:
        return Specialiser(self.normaliser, depth).assuming(terms.and_(self.known[depth], truth))

    def _edges(self, first: int, specialise: Specialiser) -> list[Edge]:
        """The edges to the first site from `first` on whose condition holds."""
        edges, skipped_until = list[Edge](), 0
        for k, site in enumerate(self.sites[first:], first):
            guard = k >= skipped_until and specialise([site.when])[0]
            if guard is not False:
                is_routed = site.draw is not None and guard is not True and len(edges) >= _MAX_EDGES
                guard = is_routed or guard
                target, values = self._enter(k, None if is_routed else site.draw) if site.draw else _jump(site)
                reward, *given = specialise.assuming(guard)([site.reward, *values.values()])
                edges.append(Edge(guard, target, dict(zip(values, given, strict=True)), reward))
                if guard is True:
                    break
                specialise = specialise.assuming(terms.not_(guard))
            if site.draw:
                specialise.assign({site.draw.variable: default_of(site.draw.variable)})
            elif site.head and site.values:
                specialise.assign(dict(zip(site.values, specialise(site.values.values()), strict=True)))
            if site.head:
                skipped_until = max(skipped_until, self._end_of_loop(k))
        return edges

    def _enter(self, k: int, draw: Branching | None) -> tuple[Location, dict[Term, Value]]:
        """The location of site `k`'s draw, or with None the one just before it; and the values of its variables."""
        if (k, draw is None) not in self._entries:
            specialise = self._specialiser(k + 1, self.sites[k].when if draw else True)
            location = Location(draw=draw and draw.with_roots(specialise(draw.roots)))
            location.edges = self._edges(k + bool(draw), specialise)
            self._entries[k, draw is None] = location, self._close(location, self._early(k + 1))
        return self._entries[k, draw is None]

    def _close(self, location: Location, is_early: IsEarly) -> dict[Term, Value]:
        """Give the location a variable for each live term. One that cannot matter is entered with its default."""
        is_minimal = self.is_narrow or location.draw is None or location.draw.kind == "choose"
        live = frontier(roots := location.roots, is_early, self.constants, is_minimal)
        self.normaliser.spend(len(roots) + len(live))
        observed = _observability(location, live, is_early)
        location.variables = list(map(_variable_like, live))
        found = iter(substitute(roots, dict(zip(live, location.variables, strict=True))))
        if draw := location.draw:
            location.draw = draw.with_roots([next(found) for _ in draw.roots])
        for edge in location.edges:
            edge.guard, edge.reward = next(found), next(found)
            edge.values = {variable: next(found) for variable in edge.values}
        return {
            variable: terms.ite(observed[term], term, default_of(variable))
            for variable, term in zip(location.variables, live, strict=True)
        }


def _observability(location: Location, live: list[Term], is_early: IsEarly) -> dict[Term, Truth]:
    """A run that fails has no value, so nothing is gained by hiding what it does not read."""
    observed: dict[Term, Truth] | None = None
    for edge in reversed(location.edges):
        own = observability([edge.reward, *edge.values.values()], live, is_early)
        is_known = isinstance(edge.guard, Term) and is_early(edge.guard)
        if observed is None:
            observed = own
        elif is_known and edge.target not in (Terminal.FAILURE, Terminal.CUT):
            observed = {term: terms.ite(edge.guard, own[term], observed[term]) for term in live}
        else:
            observed = {term: terms.or_(own[term], observed[term]) for term in live}
        tested = observability([edge.guard], live, is_early)
        observed = {term: terms.or_(tested[term], observed[term]) for term in live}
    assert observed is not None
    drawn = observability(location.draw.roots if location.draw else [], live, is_early)
    return {term: terms.or_(drawn[term], observed[term]) for term in live}


def _jump(site: Site) -> tuple[Location | Terminal, dict[Term, Value]]:
    target = site.head or site.target
    assert target is not None
    return target, site.values or {}


def _variable_like(term: Term) -> Term:
    return terms.variable(term.sort, term.lo, term.hi, term.den)
