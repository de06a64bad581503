"""Choosing where a game is explored: in native code if it compiles and fits, and else in CPython."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...base.compiled_game import CompiledGame
from ...native.game import Watch, native_game, note_native_unsupported
from ...native.machine_numbers import NativeUnsupported
from .bfs_native import NativeStateSpace
from .bfs_python import PythonStateSpace
from .state_space import Plan, StateSpace
from .successors_native import SuccessorCode

T = TypeVar("T")


def _successor_code(compiled_game: CompiledGame, watch: Watch) -> SuccessorCode | None:
    """None if the game does not compile. Raises `NativeUnsupported` if it cannot run natively, now or earlier."""
    cache, key = compiled_game.context.cache, (SuccessorCode, compiled_game, watch)
    if key not in cache and (game := native_game(compiled_game, watch)):
        cache[key] = SuccessorCode(game)
    if isinstance(found := cache.get(key), NativeUnsupported):
        raise NativeUnsupported(*found.args)
    return found


def explore(
    compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan, solve: Callable[[StateSpace], T]
) -> tuple[T, StateSpace]:
    """Call `solve` on a new state space, which it explores as far as it needs. Returns its result and the space."""
    unsupported = None
    try:
        if code := _successor_code(compiled_game, plan.watch):
            space: StateSpace = NativeStateSpace(compiled_game, constants, plan, code)
            found = solve(space)
            space.cross_check()
            return found, space
    except NativeUnsupported as reason:
        compiled_game.context.cache[SuccessorCode, compiled_game, plan.watch] = unsupported = NativeUnsupported(
            *reason.args
        )
    space = PythonStateSpace(compiled_game, constants, plan)
    try:
        return solve(space), space
    finally:
        if unsupported and not space.unlisted:  # A draw that cannot be listed stops either kind of search.
            note_native_unsupported(compiled_game.context, unsupported)
