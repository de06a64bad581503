"""A solved strategy as a finite-state controller, whose input is what its players observe and do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K", bound=Hashable)
Last = tuple[int, int] | None  # a party's latest information set with the option taken; None before the first


class Advice(NamedTuple):
    """By the options of an observation. Without `is_mix`, each option that has a share is optimal by itself."""

    shares: Sequence[Fraction | int]
    is_mix: bool
    regrets: Sequence[float] = ()  # where they are known


class Controller(ABC):
    parties: Mapping[int, int]  # by player. Those of one party share their memory.

    @abstractmethod
    def locate(self, party: int, last: Last, observation: int) -> int | None:
        """The information set. None if the game has no such run, or if nothing is at stake in any."""

    @abstractmethod
    def advise(self, party: int, information_set: int) -> Advice: ...


class SubsetController(Controller, Generic[K]):
    """An information set is a belief, or a set of nodes. They are numbered as they are met.

    `successors` takes a player, a set or None, and an option. It gives the next sets, each with its observation.
    """

    def __init__(
        self,
        players: Iterable[int],
        successors: Callable[[int, K | None, int], Iterable[tuple[int, K]]],
        advice_at: Callable[[int, K], Advice],
    ) -> None:
        self.parties, self._successors, self._advice_at = {each: each for each in players}, successors, advice_at
        self._sets, self._numbers = list[K](), dict[K, int]()
        self._next, self._advice = dict[tuple[int, Last], dict[int, K]](), dict[int, Advice]()

    def locate(self, party: int, last: Last, observation: int) -> int | None:
        if (party, last) not in self._next:
            before, option = (self._sets[last[0]], last[1]) if last else (None, 0)
            self._next[party, last] = dict(self._successors(party, before, option))
        if (found := self._next[party, last].get(observation)) is None:
            return None
        if (number := self._numbers.setdefault(found, len(self._sets))) == len(self._sets):
            self._sets.append(found)
        return number

    def advise(self, party: int, information_set: int) -> Advice:
        if information_set not in self._advice:
            self._advice[information_set] = self._advice_at(party, self._sets[information_set])
        return self._advice[information_set]
