"""The Markov chain of a compiled game, with a node for each draw and each result."""

from collections.abc import Iterator

import numpy as np

from ...compiler.automaton.locations import Terminal
from ...interpreter.trace import Trace
from ...results.reasons import Limit
from ..base.context import NoFigure
from ..exhaustive.explore.game_graph import GOAL, ROOT
from ..exhaustive.explore.state_store import MET_ANY, MET_CHOICE, STATE_LIMIT
from ..exhaustive.reduced.codegen import DRAWN
from ..exhaustive.reduced.game import ReducedGame, reduced_game
from ..exhaustive.reduced.graph import ReducedGraph
from ..exhaustive.reduced.query import Query
from ..exhaustive.reduced.random_walks import new_walker
from ..exhaustive.reduced.runs import children_of, cross_check
from ..exhaustive.reduced.search import Abandoned
from .tabulation import MAX_RESULTS, Chain, Request, require_real_failure

_FIRST_EDGES = 20_000
_NODES_PER_STATE_ALLOWED = 0.25  # The limit on states is for searches that keep no graph.


def native_game_for(request: Request) -> ReducedGame | None:
    query = Query(score=request.function, carries_totals=False, keeps_score=True)
    if game := reduced_game(request.compiled_game, query):
        game.searches += 1
        cross_check(request.compiled_game, game, {})
    return game


def native_chains(request: Request, game: ReducedGame) -> Iterator[Chain]:
    """Ever more of it. Raises `NoFigure` at a limit."""
    graph, edges = ReducedGraph(request.compiled_game, game, {}, MET_ANY | MET_CHOICE), _FIRST_EDGES
    graph.explorer.passes_failures = True
    while True:
        graph.explore(edges)
        yield _chain_of(request, graph)
        if graph.is_complete:
            raise Abandoned  # It reaches code that is not compiled.
        if graph.limit or graph.table.count > graph.max_states * _NODES_PER_STATE_ALLOWED:
            raise graph.limit_error(graph.limit or STATE_LIMIT)
        edges = 3 * max(edges, graph.edges)


def _chain_of(request: Request, reduced: ReducedGraph) -> Chain:
    game, layout, keys = reduced.game, reduced.code.layout, reduced.keys
    graph = reduced.to_game_graph()[0]
    final = game.columns.numbers.get(game.automaton.final, -1)  # type: ignore[arg-type]
    numbers = 1 + np.flatnonzero(layout.numbers_in(keys[1:]) == final)
    if len(numbers) > MAX_RESULTS:
        raise NoFigure(Limit("results", MAX_RESULTS), can_sample=True)
    results = {ROOT + number: game.result_at(layout.node(keys[number])[1]) for number in numbers.tolist()}
    for node in results:  # One that is not yet expanded has no edge to lose.
        graph.child[graph.start[node]] = node
    failures = np.flatnonzero(graph.kind == GOAL).tolist()
    return Chain(graph, {}, results, failures, _failing_run(request, reduced), reduced.table.count)


def _failing_run(request: Request, reduced: ReducedGraph) -> Trace | None:
    explorer, game = reduced.explorer, reduced.game
    if not len(edges := np.flatnonzero(explorer.children[: reduced.edges] == ~Terminal.FAILURE)):
        return None
    node = int(np.searchsorted(explorer.starts[: explorer.next + 1], edges[0], "right")) - 1
    children = children_of(new_walker(game, reduced.code, {}), reduced.keys[node].copy())
    assert children is not None
    run = reduced.run_to(node, children[edges[0] - explorer.starts[node], DRAWN])
    return require_real_failure(run.replay(request.compiled_game, game, {}, request.monitor))
