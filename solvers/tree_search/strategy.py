"""Choosing the tree search for a game: from the true state, or from what a seat has seen if there may be secrets."""

from collections.abc import Callable

from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import Outcome, System
from ...language.core.paths import short_path
from ...language.game import FULL_SIGHT
from ...language.players import StrongPlay
from ...results.reasons import Obstacle
from ..base.compiled_game import CompiledGame
from ..base.context import NoFigure
from ..imperfect_information.explore import may_be_ambiguous, may_hide
from ..native.machine_numbers import NativeUnsupported
from .hidden_strategy import HiddenSearch
from .open_strategy import TreeSearch
from .sight import Sight


def _may_have_secrets(compiled_game: CompiledGame, system: System) -> bool:
    """What is shown in code that did not compile is not known, so then only full sight is trusted."""
    is_cut = system.start.abnormal.cuts or system.step.abnormal.cuts
    decisions = (draw for draw in (*system.start.draws, *system.step.draws) if draw.kind == "choose")
    return may_hide(compiled_game) or bool(is_cut and any(draw.sees is not FULL_SIGHT for draw in decisions))


def _sight_of(compiled_game: CompiledGame, system: System) -> Sight:
    if may_be_ambiguous(compiled_game):
        raise NoFigure(Obstacle("strong play with unstated sight"))
    try:
        sight = Sight(system)
        sight.cross_check(compiled_game)
    except Unsupported:
        raise NoFigure(Obstacle("strong play with secrets")) from None
    return sight


def tree_search_for(
    player: StrongPlay,
    compiled_game: CompiledGame,
    scores_on: Callable[[System], dict[int, Outcome]],
    goal: Outcome | None = None,
    *,
    full_sight_only: bool = False,
) -> TreeSearch | HiddenSearch:
    """`compiled_game` has the player's decisions open, and `scores_on` gives each seat's score. Raises `NoFigure`."""
    context, seed = compiled_game.context, compiled_game.context.options.seed
    try:
        if system := compiled_game.system():
            if not _may_have_secrets(compiled_game, system):
                return TreeSearch(player, system, scores_on(system), seed, goal)
            if full_sight_only:
                raise NoFigure(Obstacle("strong play with secrets"))
            return HiddenSearch(player, _sight_of(compiled_game, system), scores_on(system), seed, goal)
    except Unsupported as reason:
        context.note_uncompiled(reason)
    except NativeUnsupported:
        pass
    if (cause := compiled_game.unsupported) and cause.place and not cause.advice:  # One with advice has its note.
        context.note(f"{short_path(cause.place[0])}:{cause.place[1]}: {cause.what} is not compiled.")
    raise NoFigure(Obstacle("strong play not compiled"))
