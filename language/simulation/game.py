"""`simulation`: a game that is one call of a function."""

import inspect
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, TypeVar

from ..claims import BoundGame
from ..core.annotations import signature_of
from ..core.errors import ModelError
from ..core.ownership import is_users_file
from ..core.runtime import runtime
from ..draws.undecided import decide_result
from ..game import Game, Play
from ..monitors import Condition
from ..settings import spelling
from .shared_state import Call, SharedState

S = TypeVar("S")


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


_DISCARD = _Discard()


_SLEEP = time.sleep


def sleep_unless_in_rules(seconds: float) -> None:
    if not is_users_file(sys._getframe(1).f_code.co_filename):
        _SLEEP(seconds)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what a script prints, and its pauses."""
    with (
        runtime.patched(sys, {"stdout": _DISCARD, "stderr": _DISCARD}),
        runtime.patched(time, {"sleep": sleep_unless_in_rules}),
    ):
        yield


class Simulation(Game[S]):
    """`start` makes the call, and the game is over at once."""

    call: Call
    takes_play: bool
    conditions: list[Condition]

    def __init__(self, function: Callable[..., S], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        if not callable(function):
            raise ModelError(
                f"simulation() takes a function, and it got {function!r}. "
                "Name the function without calling it, and then its arguments: simulation(one_game, 3)."
            )
        name = getattr(function, "__name__", type(function).__name__)
        if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
            raise ModelError(f"Calling {name}() plays nothing yet. Simulate a function that runs it to its end.")
        signature = signature_of(function)
        takes_play = "play" in signature.parameters and "play" not in keywords
        vars(self).update(call=(function, arguments, keywords), takes_play=takes_play, conditions=[])
        vars(self)["_play_position"] = list(signature.parameters).index("play") if takes_play else None
        call = self.with_play(self.call, None)
        try:
            signature.bind(*call.args, **call.keywords)
        except TypeError as mistake:
            raise ModelError(
                f"simulation() cannot call {name}{signature}: {mistake}. Give the arguments after the function."
            ) from None

    def __repr__(self) -> str:
        function, arguments, keywords = self.call
        given = [*map(spelling, arguments), *(f"{name}={spelling(value)}" for name, value in keywords.items())]
        return f"{getattr(function, '__name__', type(function).__name__)}({', '.join(given)})"

    @cached_property
    def shared(self) -> SharedState:
        """Made at the first run, since the function's module may still be loading when the game is made."""
        return SharedState(self.call)

    def with_play(self, call: Call, play: Any) -> "partial[Any]":
        function, arguments, keywords = call
        if (position := vars(self)["_play_position"]) is None:
            return partial(function, *arguments, **keywords)
        if position < len(arguments):
            return partial(function, *arguments[:position], play, *arguments[position:], **keywords)
        return partial(function, *arguments, **keywords, play=play)

    def start(self, play: Play) -> S:
        call, values = self.shared.fresh()
        result: Any = None
        try:
            with self.shared.bound(values), silenced():
                result = decide_result(self.with_play(call, play)())
        finally:
            result = self.shared.undo_changes(result)
        return result  # type: ignore[no-any-return]

    def step(self, state: S, play: Play, /) -> S:
        return state

    def over(self, state: S, /) -> bool:
        return True

    def _bound_game(self) -> BoundGame:
        return BoundGame(self)

    def _note_condition(self, condition: Condition) -> None:
        self.conditions.append(condition)


def simulation(function: Callable[..., S], /, *args: Any, **kwargs: Any) -> Game[S]:
    """A game that is one call of the function. Claims and figures speak of what it returns.

    Globals that it changes start afresh in each game, what it prints is dropped, and a parameter `play` is given one.
    """
    return Simulation(function, args, kwargs)
