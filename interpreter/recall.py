"""Strategies with memory. To the engines, a state of such a game is the rules' own state with those memories."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from ..language.claims import BoundGame


class Remembering(ABC):
    """A strategy whose move may depend on what its seats saw and did in earlier steps."""

    @abstractmethod
    def recall(self, memory: Any, state: Any, drawn: Sequence[Any]) -> Hashable:
        """The memory after these draws of a step from this state. It starts as None, and must have a fingerprint."""


@dataclass(frozen=True, slots=True)
class Recalled:
    """No rule, condition or trace is ever given one."""

    state: Any
    memories: tuple[Hashable, ...]  # in the order of `remembering_in`


def remembering_in(bound_game: BoundGame) -> list[Remembering]:
    if not bound_game.strategies:
        return []
    return [each for each in map(bound_game.strategies.get, bound_game.players) if isinstance(each, Remembering)]


def without_memories(state: Any) -> Any:
    return state.state if type(state) is Recalled else state
