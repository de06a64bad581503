"""Choosing where a game is explored: in native code if it compiles and fits, and else in CPython."""

from collections.abc import Callable
from typing import Any, TypeVar

from ..native.arithmetic import Unfit
from ..native.games import native_game, note_unfit
from ..subject import Subject
from .expansion import Expansion
from .in_cpython import CPythonSpace
from .in_native_code import NativeSpace
from .space import Plan, Space

T = TypeVar("T")


def explored(subject: Subject, constants: dict[str, Any], plan: Plan, solve: Callable[[Space], T]) -> tuple[T, Space]:
    """`solve` of the game's space, which it explores as far as it needs."""
    cache, key = subject.inquiry.cache, (Expansion, subject, plan.watch)
    try:
        if isinstance(cache.get(key), Unfit):
            raise Unfit(*cache[key].args)
        if key in cache or (game := native_game(subject, plan.watch)):
            cache[key] = cache.get(key) or Expansion(game)
            space: Space = NativeSpace(subject, constants, plan, cache[key])
            found = solve(space)
            space.cross_check()
            return found, space
    except Unfit as reason:
        cache[key] = Unfit(*reason.args)
        note_unfit(subject.inquiry, reason)
    space = CPythonSpace(subject, constants, plan)
    return solve(space), space
