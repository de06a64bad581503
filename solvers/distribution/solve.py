"""Choosing the engine for a distribution: the compiled game, snapshots, whole states, and last a sample."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from ...interpreter.encode_values import plain
from ...interpreter.heap.graph import state_key
from ...language.core.strict_equality import have_same_contents
from ...results.reasons import Obstacle, SampledFigure
from ..base.context import Disagreement, NoFigure
from ..exhaustive.reduced.game import ReducedGame
from ..exhaustive.reduced.search import Abandoned
from ..exhaustive.resumable.frames import NotReducible
from ..exhaustive.resumable.search import RunFailed
from ..native.machine_numbers import NativeUnsupported
from ..sampling.searched_games import require_no_search
from .forward import is_partial, tabulate_chain
from .lengths import tabulate_lengths
from .native_chain import native_chains, native_game_for
from .python_chains import snapshot_chains, state_chains
from .sampled import sample_in_cpython, sample_natively
from .tabulation import TOLERABLE, Chain, NoOdds, Request, Tabulation


def tabulate(request: Request, name: str, for_sampling: Callable[[], Request] | None = None) -> Tabulation:
    """Raises `NoFigure` if it can be neither solved nor sampled. A sample counts no steps, so its state must."""
    context = request.compiled_game.context
    if not context.uses("exhaustive"):
        raise NoFigure(Obstacle("figure needs exhaustive"))
    try:
        game = native_game_for(request)
        if not context.options.sample:
            try:
                require_no_search(request.compiled_game.bound_game)
                found = _solve(request, game)
                _cross_check(request, found)
                context.add_evidence("exhaustive", "value bounds" if found.slack else "exact value", state=found.states)
                return found
            except NoFigure as failure:
                if not failure.can_sample or context.options.engine != "auto":
                    raise
                context.note(SampledFigure(name, failure.reason))
        if for_sampling:
            game = native_game_for(request := for_sampling())
        found = _sample(request, game)
    except NoOdds as met:
        raise met.mistake from None
    except RunFailed as failure:
        raise failure.as_crash() from None
    context.add_evidence("sampling", "sampled games", game=found.games)
    return found


def _solve(request: Request, game: ReducedGame | None) -> Tabulation:
    if game:
        with suppress(Abandoned, NativeUnsupported):
            return _until_narrow(request, native_chains(request, game))
    try:
        if request.compiled_game.context.options.reductions:
            with suppress(NotReducible):
                return _until_narrow(request, snapshot_chains(request))
        return _until_narrow(request, state_chains(request))
    except NoOdds as met:
        raise met.mistake from None


def _cross_check(request: Request, found: Tabulation) -> None:
    """What CPython gave in the sampled runs must be among the results."""
    for trace in request.compiled_game.samples if not found.has_tail else ():
        if trace.end == "over" and trace.fault is None and not found.raising:
            result = request.result_of(trace)
            if state_key(result) not in found.results and not any(
                have_same_contents(result, each) for each in found.results.values()
            ):
                raise Disagreement(f"CPython gives {plain(result)}, which was worked out to be impossible")


def _until_narrow(request: Request, chains: Iterator[Chain]) -> Tabulation:
    found = None
    try:
        while found is None or found.unexplored > request.negligible:
            chain = next(chains)
            found = tabulate_lengths(chain, request) if request.counts_steps else tabulate_chain(chain, request.insists)
            found.is_partial = is_partial(chain.graph)
    except NoFigure:
        if found is None or found.slack > TOLERABLE:
            raise
    if found.slack > TOLERABLE:
        raise NoFigure(Obstacle("slow cycles"), can_sample=True)
    return found


def _sample(request: Request, game: ReducedGame | None) -> Tabulation:
    with suppress(NativeUnsupported):
        if game and (found := sample_natively(request, game)):
            return found
    return sample_in_cpython(request)
