"""Patches that send a small game down each path of the reduced engine, or leave out one of its reductions."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from ruleproof.compiler.automaton import build, rewriting
from ruleproof.solvers.exhaustive.reduced import expectimax, game, key_layout, query, search
from ruleproof.solvers.exhaustive.solve import reachability_game, reduced_measure, wide_steps
from ruleproof.solvers.properties import safety, termination


def _abandon(*_):
    raise search.Abandoned


def _by_components(self):
    return self._by_components() or _abandon()


def _without_totals(system, payoff, _):
    return build.build_automaton(system, payoff, carries_totals=False)


def _is_always_wide(compiled_game):
    return compiled_game.context.options.reductions


NO_EXPECTIMAX = (expectimax.Expectimax, "value", _abandon)
VARIANTS = {
    "from the graph": [NO_EXPECTIMAX],
    "by components": [NO_EXPECTIMAX, (reduced_measure.ReducedMeasure, "_with_cycles", _by_components)],
    "as a large game": [
        (key_layout, "_FIRST_GUESS", 0),
        (search, "_HOT_WORK", 50),
        (expectimax, "_FIRST_PAUSE", 16),
        (expectimax, "_SERIAL_WORK", 0),
        (reduced_measure, "_FIRST_EDGES", 1),
        (reduced_measure, "_SMALL_EDGES", 1),
    ],
    "claims on the automaton": [
        (module, "has_wide_steps", _is_always_wide) for module in (safety, termination, reachability_game, wide_steps)
    ],
    "with routing locations": [(build, "_MAX_EDGES", 1)],
    "without totals": [(game, "build_automaton", _without_totals)],
    "without the quotient": [(query, "reduce_states", lambda question, _: question)],
    "without hiding values": [(build, "_observability", lambda _, live, __: dict.fromkeys(live, True))],
    "without regrouping": [(rewriting, "_ASSOCIATIVE", ())],
}


@contextmanager
def variant(name):
    with ExitStack() as stack:
        for target in VARIANTS[name]:
            stack.enter_context(patch.object(*target))
        yield


def variant_for(seed):
    return list(VARIANTS)[seed % len(VARIANTS)]
