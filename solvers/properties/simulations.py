"""What `odds FILE:function` prints: the distribution of what a function returns, and what it draws from."""

from collections.abc import Callable
from dataclasses import replace
from itertools import repeat
from random import Random
from typing import Any

from ...interpreter.heap.graph import state_key
from ...interpreter.play import ChoicePoint, size_of
from ...interpreter.randomness.ranges import recording_ranges
from ...interpreter.trace import play_out
from ...language.claims import BoundGame, Measure
from ...language.simulation.game import Simulation
from ...results.types import FAILED, Answer, DrawSite, Estimate
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext, NoFigure
from ..base.counterexample import crash_of
from ..distribution.solve import tabulate
from ..distribution.statistics import Statistics, as_number, histograms_of
from ..distribution.tabulation import Request
from .measures import MeasureRequest, compute_measure

_LONG = 8  # items
_MEAN_STATES = 1000
_RANGE_GAMES, _RANGE_DRAWS = 500, 20_000


def _itself(result: Any) -> Any:
    return result


def _without_histories(game: Simulation[Any], compiled_game: CompiledGame) -> Callable[[Any], Any]:
    """A long list or text in the result would make each game a result of its own, so that part is left out."""
    results = [trace.moves[-1].state for trace in compiled_game.samples if trace.end == "over"]
    parts = [
        dict(each) if type(each) is dict else dict(enumerate(each)) if type(each) is tuple else {} for each in results
    ]
    if not parts or any(each.keys() != parts[0].keys() for each in parts):
        return _itself
    kept = tuple(key for key in parts[0] if not _is_history([each[key] for each in parts]))
    if len(kept) in (0, len(parts[0])):
        return _itself
    for key in [key for key in parts[0] if key not in kept]:
        compiled_game.context.note(
            f"{game!r}[{key!r}] is left out: it is a long list or text that differs from game to game."
        )
    return lambda result: {key: result[key] for key in kept}


def _is_history(values: list[Any]) -> bool:
    is_long = all(isinstance(each, list | tuple | str) for each in values) and max(map(len, values)) > _LONG
    return is_long and 2 * len(set(map(state_key, values))) > len(values) > _LONG


def describe_simulation(game: Simulation[Any], context: CheckContext) -> Answer:
    compiled_game = compiled_game_of(BoundGame(game), context)
    found = tabulate(Request(compiled_game, _without_histories(game, compiled_game)), f"distribution of {game!r}")
    answer = Answer(histograms=histograms_of(found, repr(game)), draws=_draw_sites(game, context))
    if found.has_tail and not (found.failure or found.endless) and None not in map(as_number, found.results.values()):
        (histogram,) = answer.histograms
        answer.histograms = [replace(histogram, mean=_mean_with_tail(game, context, found.states) or histogram.mean)]
    if found.endless:
        odds = f"{float(100 * found.endless):.3g}%"
        context.note(
            f"{odds} of the games went on for too long to be played to an end."
            if found.games
            else f"With odds of {odds} it never returns."
        )
    if found.failure and found.failure.fault:
        answer.status, answer.raises = FAILED, Statistics(found).odds(found.raising)
        answer.counterexample = crash_of(found.failure, "sampling" if found.games else "exhaustive").example
    if all(result is None for result in found.results.values()) and found.results and not found.raising:
        context.note(f"{game!r} returns nothing. End it with `return` and the result of the game.")
    answer.evidence = context.evidence
    answer.notes = [note for note in context.notes if found.games or "is not compiled" not in str(note)]
    return answer


def _mean_with_tail(game: Simulation[Any], context: CheckContext, states: int) -> Estimate | None:
    """A count that is only added to is a reward, which leaves a far smaller chain than a node for each count."""
    limited = context.child(engine="exhaustive", max_states=max(_MEAN_STATES, states // 10))
    try:
        measured = compute_measure(Measure(BoundGame(game), "mean", _itself), limited, MeasureRequest(from_odds=True))
    except NoFigure:
        return None
    return measured.figure.value


def _draw_sites(game: Simulation[Any], context: CheckContext) -> list[DrawSite]:
    """From games in which every outcome of a draw is as likely, so that rare lines are reached too."""
    random, draws = Random(context.options.seed), _RANGE_DRAWS

    def pick(point: ChoicePoint) -> Any:
        return point.options[random.randrange(size_of(point.options))]

    with recording_ranges() as sites:
        for _ in range(_RANGE_GAMES):
            if (draws := draws - len(play_out(BoundGame(game), {}, repeat(pick, 1)).draws[0])) < 0:
                break
    return [sites[key] for key in sorted(sites)]
