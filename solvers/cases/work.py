"""The limits on the work for all the cases of a contract, and for one family of them."""

from dataclasses import dataclass, field

from ...results.reasons import Message
from ..base.options import Options

GAMES_OF_WORK = 10  # all the cases together may take the work of this many games at the limit on states
_MAX_NATIVE_STATES = 1_000_000  # of one family
_OPERATIONS_PER_STATE = 50  # on fractions, which take as long as a state does in CPython


class TooLarge(Exception):
    """A family is past a limit."""


@dataclass
class Work:
    """Work in states, in native code and in CPython."""

    options: Options
    native: float = 0
    cpython: float = 0
    fullest: float = 0  # the largest share of its own limit that any family has taken
    notes: list[Message] = field(default_factory=list)  # on the families, such as why one ran in CPython

    @property
    def share(self) -> float:
        """Of the limit for all the cases."""
        limit = self.options.state_limit
        return (self.native / limit(native=True) + self.cpython / limit()) / GAMES_OF_WORK

    def max_states(self, native: bool) -> int:
        """Of one family."""
        return min(self.options.state_limit(native), _MAX_NATIVE_STATES)

    @property
    def max_operations(self) -> int:
        return _OPERATIONS_PER_STATE * self.max_states(native=False)

    def add(self, states: float, native: bool) -> None:
        self.native += states * native
        self.cpython += states * (not native)
        self.fullest = max(self.fullest, states / self.max_states(native))

    def add_operations(self, operations: int) -> bool:
        """Returns whether they were within the limit for one family."""
        self.add(operations / _OPERATIONS_PER_STATE, native=False)
        return operations <= self.max_operations
