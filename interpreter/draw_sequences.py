"""Running some code once for each sequence of draws that it can make, depth first."""

from collections.abc import Callable, Sequence
from typing import Any

from .play import ChoicePoint, size_of


class DrawSequences:
    """Run the code with `pick`, then call `advance`. `forks` has [point, options, position] for each draw so far."""

    def __init__(
        self,
        options_of: Callable[[ChoicePoint], Sequence[Any]],
        forks: list[list[Any]] | None = None,
    ) -> None:
        self.options_of, self.forks, self.depth = options_of, [] if forks is None else forks, 0

    def pick(self, point: ChoicePoint) -> Any:
        if self.depth == len(self.forks):
            self.forks.append([point, self.options_of(point), 0])
        first, options, position = self.forks[self.depth]
        self.depth += 1
        if options is first.options and type(options) is not range and len(options) == size_of(point.options):
            return point.options[position]  # This run's own object, where the first run's would only be equal.
        return options[position]

    def advance(self) -> bool:
        """Go on to the next sequence, if there is one."""
        forks, self.depth = self.forks, 0
        while forks and forks[-1][2] + 1 == len(forks[-1][1]):
            forks.pop()
        if forks:
            forks[-1][2] += 1
        return bool(forks)
