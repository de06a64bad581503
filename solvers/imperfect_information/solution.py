"""What each algorithm for imperfect information gives back."""

from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

from ...results.types import Estimate
from .controller import Controller

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(frozen=True)
class InformationSet:
    """A decision that best play reaches, with one entry in `shares` and `values` for each option."""

    observation: int
    history: Sequence[tuple[int, int]]  # the player's earlier observations, each with the option taken
    reach: Fraction  # a lower bound on how often a game gets here
    shares: Sequence[Fraction]
    values: Sequence[Fraction]  # of the figure, after that option and best play against the same opponent


@dataclass(frozen=True)
class Solution:
    value: Estimate
    size: int  # in beliefs, information sets or states
    strategy: Callable[[], Iterator[InformationSet]]  # the likeliest first
    controller: Callable[[], Controller]


class TooLarge(Exception):
    """An algorithm has met its limit."""


def evaluate(key: K, known: dict[K, V], compute: Callable[[K], Generator[K, V, V]]) -> V:
    """Memoised recursion on the heap. `compute` yields each key that it needs, and is sent that key's value."""
    if key in known:
        return known[key]
    stack = [(key, compute(key))]
    sent: Any = None
    while stack:
        try:
            wanted = stack[-1][1].send(sent)
        except StopIteration as finished:
            sent = known[stack.pop()[0]] = finished.value
            continue
        if (sent := known.get(wanted)) is None:
            stack.append((wanted, compute(wanted)))
    return known[key]
