"""Safety and termination on the reduced game, for steps that have too many outcomes to list one by one.

A violation is a FAILURE of the automaton, so a search that visits every node and meets none proves the invariant.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from ....compiler.automaton.locations import Terminal
from ....interpreter.monitors import lower_to_python
from ....interpreter.play import size_of
from ....interpreter.trace import Trace
from ....language.monitors import Monitor
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement, NoFigure
from ...native.machine_numbers import NativeUnsupported
from ..explore.game_graph import AVERAGE, MAX, ROOT, Objective
from ..reduced.expectimax import Expectimax
from ..reduced.game import ReducedGame, reduced_game
from ..reduced.graph import ReducedGraph
from ..reduced.query import Query, has_long_loops
from ..reduced.runs import cross_check
from ..reduced.search import Abandoned, Search
from .graph_analysis import subgame_of

NO_LUCK = "this can go on for ever: with choices like these, no luck ends the game"
_WIDE = 10_000  # outcomes of one step
_LONGEST = Objective(mine=MAX, theirs=MAX, chance=MAX)
_ANY_LUCK = Objective(mine=MAX, theirs=MAX, chance=AVERAGE)


def has_wide_steps(compiled_game: CompiledGame) -> bool:
    if not compiled_game.context.options.reductions:
        return False
    steps = (step for trace in compiled_game.samples for step in trace.draws)
    offers = ([draw.offer for draw in step if draw.assignment is None] for step in steps)
    sizes = ([o.domain.size or 1 if o.domain is not None else size_of(o.options) for o in step] for step in offers)
    return any(step[1:] and math.prod(step) > _WIDE for step in sizes) or has_long_loops(compiled_game)


def _visit_all(compiled_game: CompiledGame, game: ReducedGame, constants: dict[str, Any]) -> tuple[Search, Any]:
    """A search that has visited every node, and the most steps that a run can take, or None if there is a cycle."""
    game.searches += 1
    cross_check(compiled_game, game, constants)
    try:
        search = Expectimax(compiled_game, game, constants, 0, _LONGEST)
        return search, search.value().high
    except Abandoned as abandoned:
        if abandoned.run:
            raise
    graph = ReducedGraph(compiled_game, game, constants, 0)
    graph.explore()
    if not graph.is_complete or graph.meets_cut:
        raise Abandoned
    return graph, None


def prove_invariant(compiled_game: CompiledGame, constants: dict[str, Any], monitor: Monitor) -> Search | Trace | None:
    """The search that proves it, or a run that breaks it, or None."""
    if (game := reduced_game(compiled_game, Query(monitor=monitor))) is None:
        return None
    targets = {edge.target for location in game.automaton.locations for edge in location.edges}
    if monitor.step_bound is None and targets.isdisjoint((Terminal.FAILURE, Terminal.CUT)):
        cross_check(compiled_game, game, constants)
        return ReducedGraph(compiled_game, game, constants, 0)  # No edge goes wrong, so no node need be visited.
    try:
        search, longest = _visit_all(compiled_game, game, constants)
    except (NoFigure, NativeUnsupported):
        return None
    except Abandoned as abandoned:
        trace = abandoned.run and abandoned.run.replay(compiled_game, game, constants, lower_to_python(monitor))
        return trace if trace and trace.failed else None
    return search if monitor.step_bound is None or (longest is not None and longest <= monitor.step_bound) else None


def decide_ending_merged(compiled_game: CompiledGame, constants: dict[str, Any]) -> tuple[Search, Trace | None] | None:
    """A search that has visited every node, if there is one, and a run round any end component that it found."""
    if (game := reduced_game(compiled_game, Query())) is None:
        return None
    with suppress(NoFigure, NativeUnsupported, Abandoned):
        search, _ = _visit_all(compiled_game, game, constants)
        if not isinstance(search, ReducedGraph):
            return search, None
        graph = search.to_game_graph()[0]
        may_stay = subgame_of(graph, _ANY_LUCK).attractor(np.diff(graph.start) == 0, AVERAGE) == 0
        inside = may_stay[ROOT : ROOT + search.table.count] & (np.arange(search.table.count) > 0)
        if not inside.any():
            return search, None
        trace = search.lasso(inside).replay(compiled_game, game, constants)
        if trace.end not in ("depth", "off script", "endless step"):
            raise Disagreement("a run that should loop for ever does not when CPython replays it")
        return search, trace
    return None
