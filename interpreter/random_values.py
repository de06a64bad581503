"""Drawing test values from domains, given only a source of integers. Small integers give simple values."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import repeat
from random import Random
from typing import Any

from ..language.claims import BoundGame
from ..language.domains import Domain, Grid, Lists, OneOf, Reals, Strategy
from .play import ChoicePoint, size_of
from .purity import PurityScan
from .trace import ConcreteMonitor, OffScript, Trace, play_out

_SIZES = (10, 10, 100, 1000, 10_000)
_HUGE_SIZES = (2**32, 2**70)
_DENOMINATORS = (1, 1, 2, 10, 100, 3, 1000)
_MAX_LIST_LENGTH = 12
_MIN_RANGE_WITH_EDGES = 8


class Drawer:
    def __init__(self, integer: Callable[[int, int], int], purity_scan: PurityScan) -> None:
        self.integer = integer
        self.sizes = _SIZES if purity_scan.size_matters else _SIZES + _HUGE_SIZES
        self.rule_numbers = sorted(
            (n for n in purity_scan.numbers if abs(n) <= self.sizes[-1] or not purity_scan.size_matters), key=abs
        )

    def among(self, options: Any) -> Any:
        return options[self.integer(0, size_of(options) - 1)]

    def integer_within(self, lo: int | None, hi: int | None, scale: int = 1) -> int:
        """A missing bound is replaced by one of several sizes. Some draws land next to a number in the rules."""
        if lo is not None and hi is not None and hi - lo <= 1000 * scale:
            return self.integer(lo, hi)
        choice = self.integer(0, len(self.sizes))
        if choice == len(self.sizes) and self.rule_numbers:
            near: int = self.among(self.rule_numbers) * scale + self.integer(-1, 1)
            if (lo is None or lo <= near) and (hi is None or near <= hi):
                return near
        if lo is not None and hi is not None:
            return self.integer(lo, hi)
        size = self.sizes[choice % len(self.sizes)] * scale
        return self.integer(min(0, hi or 0) - size if lo is None else lo, max(0, lo or 0) + size if hi is None else hi)

    def value(self, domain: Domain[Any]) -> Any:
        match domain:
            case Grid():
                return domain.at(self.integer_within(domain.first, domain.last))
            case OneOf():
                return self.among(domain.values)
            case Reals():
                return self._real(domain)
            case Lists():
                max_length = (
                    0
                    if domain.size == 1
                    else _MAX_LIST_LENGTH
                    if domain.max_size is None
                    else min(domain.max_size, 100)
                )
                return tuple(self.value(domain.items) for _ in range(self.integer(0, max_length)))
        assert isinstance(domain, Strategy)
        return self.from_strategy(domain.strategy)

    def _real(self, domain: Reals) -> Fraction:
        parts = self.among(_DENOMINATORS)
        lo = None if domain.lo is None else math.ceil(domain.lo * parts)
        hi = None if domain.hi is None else math.floor(domain.hi * parts)
        if domain.lo is not None and domain.hi is not None and (parts == 3 or (lo or 0) > (hi or 0)):
            return domain.lo + (domain.hi - domain.lo) * Fraction(self.integer(0, 6), 6)
        return Fraction(self.integer_within(lo, hi, parts), parts)

    def from_strategy(self, strategy: Any) -> Any:
        raise OffScript

    def pick(self, offer: ChoicePoint) -> Any:
        return self.among(offer.options) if offer.domain is None else self.value(offer.domain)

    def values(self, domains: Any) -> dict[str, Any]:
        return {name: self.value(domain) for name, domain in domains.items()}

    def run(self, bound_game: BoundGame, depth: int, monitor: ConcreteMonitor = lambda _: None) -> Trace:
        return play_out(
            bound_game, self.values(bound_game.open), repeat(self.pick, depth + 1), monitor, is_a_search=True
        )


def edge_favouring(seed: int) -> Callable[[int, int], int]:
    """A source of integers of which a third are at or next to an end of the range, or zero."""
    generator = Random(seed)

    def integer(lo: int, hi: int) -> int:
        if hi - lo < _MIN_RANGE_WITH_EDGES or generator.random() > 1 / 3:
            return generator.randint(lo, hi)
        return min(hi, max(lo, generator.choice((lo, lo, hi, hi, lo + 1, hi - 1, 0, 1, -1))))

    return integer


def random_runs(
    bound_game: BoundGame, purity_scan: PurityScan, seed: int, depth: int, monitor: ConcreteMonitor = lambda _: None
) -> Iterator[Trace]:
    """Seeded runs without end, in which each draw is uniform over its options, whatever their odds."""
    drawer = Drawer(Random(seed).randint, purity_scan)
    while True:
        try:
            yield drawer.run(bound_game, depth, monitor)
        except OffScript:  # A constant has a Hypothesis strategy for its domain.
            return
