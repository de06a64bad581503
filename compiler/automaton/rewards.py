"""Totals as rewards: removing each variable that reaches the final score only by being added to it.

If a node is worth `c * x` plus something that does not depend on `x`, with one constant `c` for each variable, then `x`
can be paid when it changes. The sum of a run's rewards then telescopes to its score. The constants are guessed
backwards from the end of the game, and checked on every edge; a variable that fails stays. One whose constant is 0 is
dead.
"""

from fractions import Fraction

from ..ir import terms
from ..ir.evaluate import in_order
from ..ir.terms import Amount, Term
from .locations import Automaton, Edge, Location, Terminal
from .rewriting import Linear, Normaliser

Coefficients = dict[Term, int | Fraction]


def extract_rewards(automaton: Automaton, normaliser: Normaliser, carries_totals: bool) -> None:
    """Without `carries_totals`, it only removes dead variables."""
    locations = automaton.locations
    edges = [(at, edge) for at in locations for edge in at.edges]
    sources: dict[Term, list[Amount]] = {}
    for _, edge in edges:
        for variable, value in edge.values.items():
            sources.setdefault(variable, []).append(value)
    kept: dict[Term, object] = {}
    roots = [*(edge.guard for _, edge in edges), *(root for at in locations if at.draw for root in at.draw.roots)]
    roots += [] if carries_totals else [edge.reward for _, edge in edges]
    while True:
        while found := in_order(roots, kept):
            kept |= dict.fromkeys(found)
            roots = [value for term in found for value in sources.get(term, ())]
        coefficients = _guess(edges, kept, normaliser)
        worths = [_worth(edge, coefficients, normaliser) for _, edge in edges]
        roots = [term for pair in zip(edges, worths, strict=True) for term in _misfits(*pair, coefficients, kept)]
        if not roots:
            break
    for (_, edge), worth in zip(edges, worths, strict=True):
        edge.reward = normaliser.sum_of({atom: times for atom, times in worth.items() if atom not in coefficients})
        edge.values = {variable: value for variable, value in edge.values.items() if variable in kept}
    state = automaton.heads[0]
    automaton.carried = terms.total(terms.mul(v, coefficients[v]) for v in state.variables if coefficients.get(v))
    for location in locations:
        location.variables = [variable for variable in location.variables if variable in kept]


def _has_value(edge: Edge) -> bool:
    return edge.target not in (Terminal.FAILURE, Terminal.CUT, Terminal.GOAL, Terminal.EARLY_GOAL)


def _worth(edge: Edge, coefficients: Coefficients, normaliser: Normaliser) -> Linear:
    """The edge's reward, plus what the totals are worth after it."""
    worth = dict(normaliser.linear(edge.reward))
    for variable, value in edge.values.items():
        if factor := coefficients.get(variable):
            for atom, times in normaliser.linear(value).items():
                worth[atom] = worth.get(atom, 0) + factor * times
    return {atom: times for atom, times in worth.items() if times}


def _guess(edges: list[tuple[Location, Edge]], kept: dict[Term, object], normaliser: Normaliser) -> Coefficients:
    """Each location takes its constants from one edge on a shortest way to the end."""
    entering: dict[Location | Terminal, list[tuple[Location, Edge]]] = {}
    for source, edge in edges:
        entering.setdefault(edge.target, []).append((source, edge))
    coefficients: Coefficients = {v: 0 for source, _ in edges for v in source.variables if v not in kept}
    done: list[Location | Terminal] = [Terminal.END]
    for target in done:
        for source, edge in entering.get(target, ()):
            if source not in done:
                done.append(source)
                worth = _worth(edge, coefficients, normaliser)
                coefficients |= {v: worth.get(v, 0) for v in source.variables if v not in kept}
    return coefficients


def _misfits(
    placed: tuple[Location, Edge], worth: Linear, coefficients: Coefficients, kept: dict[Term, object]
) -> list[Term]:
    """The variables that the edge weighs otherwise than was guessed, or reads other than by adding."""
    source, edge = placed
    if not _has_value(edge):
        return []
    others = in_order([atom for atom in worth if atom is not None and atom.args], kept)
    weighed = (v for v in source.variables if v in coefficients and worth.get(v, 0) != coefficients[v])
    return [*weighed, *(term for term in others if term in coefficients)]
