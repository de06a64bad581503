"""`Given`: a `Play` for worked examples, which give each draw its value by name."""

from collections.abc import Iterable, Mapping
from typing import Any

from .core.distributions import Outcomes, refuse_dice_notation
from .core.errors import ModelError, suggest
from .core.exact_numbers import Number, exact, exact_number
from .domains import require_domain
from .game import Play
from .settings import spelling


class _Orders:
    """Every order of some cards."""

    def __init__(self, cards: list[Any]) -> None:
        self.cards = cards

    def __contains__(self, order: object) -> bool:
        is_as_long = isinstance(order, list | tuple) and len(order) == len(self.cards)
        return is_as_long and all(order.count(card) == self.cards.count(card) for card in self.cards)  # type: ignore[attr-defined]


class Given(Play):
    """Answers each draw with the value under its name, and records what it `offered` and what a player has `seen`.

    A draw with no value, or with one that it could never give, means that the rules and the example disagree. So it
    raises one of Python's own exceptions, which refute a contract, and not a `ModelError`.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        if not isinstance(values, Mapping):
            raise ModelError(f'Given() takes a dict of the draws by name, such as {{"hit": True}}, not {values!r}.')
        self._values = values
        self.offered: dict[str, Any] = {}
        self.seen: dict[str, Any] = {}

    def _draw(self, name: str, offered: Any, possible: Any) -> Any:
        if name not in self._values:
            near = suggest(name, map(str, self._values))
            repair = near if near.startswith("Did") else "Add it to the dict."
            raise LookupError(f"The rules draw {name!r}, and Given has no value for it. {repair}")
        value = exact(self._values[name])
        if value not in possible:
            shown = repr(value) if type(value) is str else spelling(value)
            raise ValueError(f"The draw {name!r} cannot give {shown} here. Give it a value that it can.")
        self.offered[name] = offered
        return value

    def chance(self, name: str, p: Number) -> bool:
        odds = exact_number(p, f"The probability of {name!r}")
        if not 0 <= odds <= 1:
            raise ModelError(f"The probability of {name!r} is {spelling(odds)}. Keep it from 0 to 1; 25% is 0.25.")
        return bool(self._draw(name, p, (odds > 0, odds == 1)))

    def roll(self, name: str, outcomes: Any) -> Any:
        if isinstance(outcomes, Outcomes):
            return self._draw(name, outcomes, outcomes.values)
        refuse_dice_notation(outcomes)
        return self._pick(name, outcomes)

    def choose(self, name: str, options: Iterable[Any], by: int = 0, sees: object = None) -> Any:
        self.seen[name] = sees
        return self._pick(name, options)

    def shuffle(self, name: str, items: Iterable[Any]) -> list[Any]:
        cards = exact(list(items))
        return list(self._draw(name, cards, _Orders(cards)))

    def _pick(self, name: str, options: Iterable[Any]) -> Any:
        listed = options if isinstance(options, range) else tuple(options)
        return self._draw(name, listed, exact(listed))

    def any(self, name: str, domain: Any) -> Any:
        return self._draw(name, domain, require_domain(domain, f"The second argument of play.any({name!r})"))
