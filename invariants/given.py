"""A `Play` for worked examples, which give each draw its value by name."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from ruleproof import Number, Play


class Given(Play):
    """It keeps what each draw `offered`, and what each player has `seen`. A value that is not on offer is refused."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.offered: dict[str, Any] = {}
        self.seen: dict[str, Any] = {}

    def _draw(self, name: str, offer: Any) -> Any:
        self.offered[name] = offer
        return self.values[name]

    def chance(self, name: str, p: Number) -> bool:
        return bool(self._draw(name, p))

    def roll(self, name: str, outcomes: Any) -> Any:
        return self._draw(name, outcomes)

    def choose(self, name: str, options: Iterable[Any], by: int = 0, sees: object = None) -> Any:
        self.seen[name] = sees
        assert self.values[name] in options, f"{name} cannot be {self.values[name]}"
        return self._draw(name, options)

    def any(self, name: str, domain: Any) -> Any:
        value = self.values[name]
        assert isinstance(domain, type) or Fraction(str(value)) in domain, f"{name} cannot be {value}"
        return self._draw(name, domain)
