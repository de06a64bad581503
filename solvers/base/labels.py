"""Labels for what a figure or a search is about, by which a report groups those that are comparable."""

import inspect
import reprlib
from typing import Any

from ...interpreter.encode_values import plain
from ...language.claims import BoundGame
from ...language.instrument.exact_rewrite import is_empty
from ...language.policies import Assignment
from ...language.settings import spelling
from ...results.types import Topic

_SHORT_REPR = reprlib.Repr()
_SHORT_REPR.maxother = _SHORT_REPR.maxstring = _SHORT_REPR.maxlong = _SHORT_REPR.maxtuple = _SHORT_REPR.maxlist = (
    _SHORT_REPR.maxdict
) = 200


def _named_assignments(bound_game: BoundGame) -> list[Assignment]:
    """The policies, without those that are only another policy's companions."""
    return [
        a for a in bound_game.assignments if not any(a.policy in b.policy.companions for b in bound_game.assignments)
    ]


def policies_text(bound_game: BoundGame) -> str:
    return " and ".join(
        a.policy.name + (f"({', '.join(f'{n}={spelling(v)}' for n, v in a.fixed.items())})" if a.fixed else "")
        for a in _named_assignments(bound_game)
    )


def _captured(function: Any) -> list[str]:
    """Two functions with the same text can still differ in these."""
    values = [getattr(function, name, None) for name in ("__defaults__", "__self__", "args", "keywords")]
    values += [cell.cell_contents for cell in getattr(function, "__closure__", None) or () if not is_empty(cell)]
    return [getattr(value, "__qualname__", None) or _SHORT_REPR.repr(value) for value in values]


def topic_of(bound_game: BoundGame, quantity: str, function: Any, rest: str = "") -> Topic:
    """`rest` says who makes the decisions that no policy does."""
    game, cls = plain(bound_game.game), type(bound_game.game)
    key = cls.__module__, cls.__qualname__, game, quantity, getattr(function, "__module__", None)
    play = ", with ".join(filter(None, (policies_text(bound_game), rest)))
    policies = [a.policy for a in _named_assignments(bound_game)]
    docstrings = tuple((each.name, text) for each in policies if (text := inspect.getdoc(each.function)))
    names = tuple(each.name for each in policies)
    return Topic(repr((*key, _captured(function))), quantity, game, play, names, docstrings=docstrings)
