"""Whether a game may hide something from a player; and if so, its graph with what each player observes."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from ...compiler.ir import terms
from ...compiler.transition_system import System
from ..base.compiled_game import CompiledGame
from ..exhaustive.explore.state_space import Plan
from ..native.game import native_game, note_native_unsupported
from ..native.machine_numbers import NativeUnsupported
from .graph import ObservedGame, share_nodes
from .native_space import ObservedNativeSpace, ObservingCode
from .python_space import ObservedPythonSpace
from .static_sight import hides_nothing, may_leave_sight_unstated

T = TypeVar("T")
ObservedSpace: TypeAlias = ObservedNativeSpace | ObservedPythonSpace


def _cached(compiled_game: CompiledGame, analysis: Callable[[System], bool]) -> bool:
    cache, system = compiled_game.context.cache, compiled_game.system()
    assert system is not None
    if (analysis, compiled_game) not in cache:
        cache[analysis, compiled_game] = analysis(system)
    return bool(cache[analysis, compiled_game])


def may_hide(compiled_game: CompiledGame) -> bool:
    """For rules that do not wholly compile, False is certain only once their states have been explored in CPython."""
    if (system := compiled_game.system()) is None:
        return compiled_game.limits_sight
    if (system.start.abnormal.cuts or system.step.abnormal.cuts) and compiled_game.limits_sight:
        return True
    return may_be_ambiguous(compiled_game) or not _cached(compiled_game, hides_nothing)


def may_be_ambiguous(compiled_game: CompiledGame) -> bool:
    """Whether it may be left unsaid if a player sees another's choice. Only exploring in CPython finds out."""
    if compiled_game.system() is None:
        return compiled_game.limits_sight
    return _cached(compiled_game, may_leave_sight_unstated)


def _needs_cpython(compiled_game: CompiledGame, system: System) -> bool:
    """Native code does not record a policy's decisions, which matter to a player who makes others without one."""
    free = [draw.by for draw in (*system.start.draws, *system.step.draws) if draw.kind == "choose"]
    handed = [assignment.by for assignment in compiled_game.bound_game.assignments]
    policy_may_inform = any(by is None or terms.eq(player, by) is not False for by in handed for player in free)
    return policy_may_inform or may_be_ambiguous(compiled_game)


def explore_observed(
    compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan, solve: Callable[[ObservedSpace], T]
) -> T:
    """Call `solve` on a new state space, which it explores as far as it needs."""
    cache, key = compiled_game.context.cache, (ObservingCode, compiled_game, plan.watch)
    try:
        system = compiled_game.system()
        if system and not _needs_cpython(compiled_game, system) and (game := native_game(compiled_game, plan.watch)):
            if key not in cache:
                cache[key] = ObservingCode(game)
            return solve(ObservedNativeSpace(compiled_game, constants, plan, cache[key]))
    except NativeUnsupported as reason:
        note_native_unsupported(compiled_game.context, reason)
    return solve(ObservedPythonSpace(compiled_game, constants, plan))


def observed_game(space: ObservedSpace) -> ObservedGame:
    graph = space.labelled_graph()
    share_nodes(graph, space.large_weights)
    return ObservedGame(graph, space.observations, space.large_weights)
