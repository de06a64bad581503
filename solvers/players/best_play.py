"""The strategy of `best_play`: `greedy` where nothing is hidden, and else `controller_play`."""

from dataclasses import replace

from ...language.claims import BoundGame, Measure
from ...language.core.errors import ModelError
from ...language.players import BestPlay
from ...results.reasons import Obstacle
from ..base.compiled_game import compiled_game_of
from ..base.context import CheckContext, Crash, NoFigure
from ..base.identity import key_of
from ..base.product import original_of
from ..imperfect_information.explore import may_hide
from ..imperfect_information.measure import SolvedStrategy, solve_strategy
from ..properties.measures import MeasureRequest, compute_measure
from .controller_play import ControllerPlay
from .greedy import Greedy, StateValues, solve_states


def _solve(measure: Measure, context: CheckContext) -> StateValues | SolvedStrategy:
    found = compute_measure(measure, context.child(engine="exhaustive", sample=None), MeasureRequest(from_odds=True))
    if isinstance(found.figure.exact, float):
        raise NoFigure(Obstacle("endless game"))
    compiled_game = compiled_game_of(measure.bound_game, context)
    if not may_hide(compiled_game):
        values = solve_states(compiled_game, measure)
        if not may_hide(compiled_game):  # Of rules that do not compile, that is known only now.
            return values
    return solve_strategy(compiled_game, measure)


def best_strategy(player: BestPlay, bound_game: BoundGame, context: CheckContext) -> Greedy | ControllerPlay:
    """With secrets, it may be only near the best."""
    measure, played = player.measure, original_of(bound_game)
    key = BestPlay, key_of(measure.bound_game), key_of(measure.function), measure.kind, measure.push, measure.by
    if key not in context.cache:
        context.cache[key] = _solve(measure, context)
    home, is_alone = measure.bound_game, _is_only(player, played)
    is_at_home = is_alone or (key_of(home.game) == key_of(played.game) and not (home.assignments or home.restrictions))
    if isinstance(solved := context.cache[key], SolvedStrategy):
        return ControllerPlay(solved, measure, is_alone or (is_at_home and not played.restrictions), takes_each=False)
    if not is_at_home and _may_hide_from_anybody(replace(measure, bound_game=BoundGame(played.game)), context):
        return ControllerPlay(
            solve_strategy(compiled_game_of(home, context), measure), measure, False, takes_each=False
        )
    return Greedy(solved, is_at_home)


def make_best_play(player: BestPlay, bound_game: BoundGame, context: CheckContext) -> Greedy | ControllerPlay:
    strategy = best_strategy(player, bound_game, context)
    if isinstance(strategy, ControllerPlay) and not strategy.is_exact:
        raise NoFigure(Obstacle("best play not exact"))
    return strategy


def _may_hide_from_anybody(measure: Measure, context: CheckContext) -> bool:
    """A move that the figure's own game made certain may be a secret in another, and `Greedy` reads every move."""
    own = context.child(engine="exhaustive", sample=None)
    try:
        compute_measure(measure, own, MeasureRequest(from_odds=True))
    except (Crash, ModelError):
        return True
    return may_hide(compiled_game_of(measure.bound_game, own))


def _is_only(player: BestPlay, played: BoundGame) -> bool:
    """Whether the game is the figure's own, with this player in every seat."""
    home, last = player.measure.bound_game, played.assignments[-1:]
    is_same = key_of(replace(home, assignments=())) == key_of(replace(played, assignments=()))
    return is_same and any(each.policy is player and each.by is None for each in last)
