"""The product of a game and a deterministic automaton that reads its states, for questions about a run's history.

It is ordinary Python, so every engine takes it. It makes the same draws as the game, so their runs correspond.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from ...interpreter.trace import Trace
from ...language.claims import BoundGame
from ...language.monitors import Condition
from ...language.simulation.game import Simulation
from .wrapping import changed_in_place, read_in_step

Reader = Callable[[Any, Any], Any]  # of the automaton's memory and the game's state


class Remembered(NamedTuple):
    state: Any
    memory: Any  # of the states before this one


class Product:
    """`update` gives the memory once a state has been read. `users` has each function of the user's that is called."""

    def __init__(self, original: BoundGame, initial: Any, update: Reader, *users: Condition | None) -> None:
        self.wrapped_game, self.original, self.initial, self.update = original.game, original, initial, update
        self.__wrapped__ = original.game, users  # Scans of what the rules can reach follow this.
        self.is_one_state = isinstance(original.game, Simulation)
        self.bound_game = original if self.is_one_state else replace(original, game=self)

    def __repr__(self) -> str:
        return repr(self.wrapped_game)

    def start(self, play: Any) -> Remembered:
        return Remembered(self.wrapped_game.start(play), self.initial)

    def step(self, s: Remembered, play: Any) -> Remembered:
        state = s.state
        memory = read_in_step(self.update, s.memory, state)
        after = self.wrapped_game.step(state, play)
        return Remembered(changed_in_place(state) if after is None else after, memory)

    def over(self, s: Remembered) -> Any:
        self.update(s.memory, s.state)  # Only outside a step is it an error for a condition to draw.
        return self.wrapped_game.over(s.state)

    def reading(self, read: Reader, name: str = "") -> Condition:
        """A function of this game's states. `read` is given the memory that includes the state."""
        initial, update = self.initial, self.update

        def of_only_state(s: Any) -> Any:
            return read(update(initial, s), s)

        def of_pair(s: Remembered) -> Any:
            return read(update(s.memory, s.state), s.state)

        function = of_only_state if self.is_one_state else of_pair
        function.__name__ = name or function.__name__
        vars(function)["__wrapped__"] = self.__wrapped__
        return function


def own_state(state: Any) -> Any:
    while type(state) is Remembered:
        state = state.state
    return state


def original_of(bound_game: BoundGame) -> BoundGame:
    return bound_game.game.original if isinstance(bound_game.game, Product) else bound_game


def project(trace: Trace) -> Trace:
    """The run with the game's own states, if it is a product's."""
    if not isinstance(trace.bound_game.game, Product):
        return trace
    moves = [replace(move, state=move.state.state) for move in trace.moves]
    return replace(trace, bound_game=original_of(trace.bound_game), moves=moves)
