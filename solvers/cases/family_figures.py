"""A figure of each game of a family, read from the values of the `Waiting` nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...results.types import Estimate
from ..exhaustive.solve.values import RewardsUnsupported, Valuation
from .work import TooLarge, Work


@dataclass
class FamilyFigures:
    """Case `k` has the value of `nodes[k]`, plus `offsets[k]`. With no node, its game is over at once."""

    valuation: Valuation
    nodes: Sequence[int | None]
    offsets: Sequence[int | Fraction]
    work: Work
    has_bounds: bool | None = None  # None until they are first needed
    is_exact: bool = False

    def figure(self, case: int, exact: bool) -> Estimate | None:
        """Certain bounds, or None if there are none. If `exact`, work goes into making them equal."""
        if (node := self.nodes[case]) is None:
            return Estimate(Fraction(self.offsets[case]), Fraction(self.offsets[case]))
        if self.has_bounds is None:
            try:
                self.valuation.bound_everywhere(roughly=exact)
                self.has_bounds = True
            except RewardsUnsupported:
                self.has_bounds = False
        if not self.has_bounds:
            return None
        if exact and not self.is_exact:
            self.is_exact = True
            if not self.work.add_operations(self.valuation.solve_everywhere(self.work.max_operations)):
                raise TooLarge
        kind, value = self.valuation.measure.kind, self.valuation.value_at(node)
        if kind == "mean" and isinstance(value.exact, float):  # The game may never end, so it has no mean.
            return None
        offset = self.offsets[case] - (kind == "length")  # The step from `Waiting` is none of the game's.
        return Estimate(value.low + offset, value.high + offset) if offset else value
