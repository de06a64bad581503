"""Labels for what a figure or a search is about: its name, and the topic by which a report groups comparable ones."""

import inspect
import reprlib
import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from ...interpreter.encode_values import plain
from ...language.claims import BoundGame, Measure
from ...language.core.transformer import HELPER
from ...language.figures import Conditional, Distribution, Quantity
from ...language.instrument.exact_rewrite import is_empty
from ...language.model import Model, settings_of
from ...language.monitors import Condition
from ...language.policies import Assignment, Player, Restriction
from ...language.settings import spelling
from ...language.simulation.game import Simulation
from ...results.types import Topic
from .counterexample import name_of

_MAX_VALUE_LENGTH = 60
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
        a.policy.name
        + (f"({', '.join(f'{n}={spelling(v)}' for n, v in a.fixed.items())})" if a.fixed else "")
        + f" for player {a.by}" * (a.by is not None and isinstance(a.policy, Player))
        for a in _named_assignments(bound_game)
    )


def _restrictions_text(bound_game: BoundGame) -> str:
    def text(each: Restriction) -> str:
        option = name_of(each.option) if isinstance(each.option, FunctionType) else _spelt(each.option)
        return f"{each.decision} {option}" + f" for player {each.by}" * (each.by is not None)

    return " without " * bool(bound_game.restrictions) + " or ".join(map(text, bound_game.restrictions))


def _captured(function: Any) -> list[str]:
    """Two functions with the same text can still differ in these."""
    values = [getattr(function, name, None) for name in ("__defaults__", "__self__", "args", "keywords")]
    values += [cell.cell_contents for cell in getattr(function, "__closure__", None) or () if not is_empty(cell)]
    return [getattr(value, "__qualname__", None) or _SHORT_REPR.repr(value) for value in values]


def topic_of(bound_game: BoundGame, quantity: str, function: Any, rest: str = "") -> Topic:
    """`rest` says who makes the decisions that no policy does."""
    game, cls = f"{plain(bound_game.game)}{_restrictions_text(bound_game)}", type(bound_game.game)
    key = cls.__module__, cls.__qualname__, game, quantity, getattr(function, "__module__", None)
    play = ", with ".join(filter(None, (policies_text(bound_game), rest)))
    policies = [a.policy for a in _named_assignments(bound_game)]
    docstrings = tuple((each.name, text) for each in policies if (text := inspect.getdoc(each.function)))
    names = tuple(each.name for each in policies)
    return Topic(repr((*key, _captured(function))), quantity, game, play, names, docstrings=docstrings)


def _under(bound_game: BoundGame) -> str:
    policies = policies_text(bound_game)
    return _restrictions_text(bound_game) + f" under {policies}" * bool(policies)


def _given(given: Condition | None) -> str:
    return f" given {name_of(given)}" if given else ""


def _subject(distribution: Distribution) -> str:
    return (name_of(distribution.function) if distribution.function else "length") + _given(distribution.given)


def name_of_distribution(distribution: Distribution) -> str:
    return _subject(distribution) + _under(distribution.bound_game)


def quantity_text(quantity: Quantity) -> str:
    """What is measured, whoever plays."""
    match quantity:
        case Measure():
            return f"{quantity.kind} of {name_of(quantity.function)}" if quantity.function else "mean length"
        case Conditional():
            return f"probability of {name_of(quantity.goal)}{_given(quantity.given)}"
    subject = _subject(quantity.distribution)
    return {
        "quantile": f"{float(100 * quantity.share):.8g}% quantile of {subject}",
        "probability": f"probability of {name_of(quantity.test)} for {subject}",
        "mean": f"mean of {subject}" if quantity.distribution.function else f"mean {subject}",
        "sd": f"standard deviation of {subject}",
    }[quantity.kind]


def name_of_quantity(quantity: Quantity) -> str:
    extreme = {"max": "highest ", "min": "lowest ", None: ""}[getattr(quantity, "push", None)]
    return f"{extreme}{quantity_text(quantity)}{_under(quantity.bound_game)}"


def _variables_of(function: Any) -> Iterator[tuple[str, Any]]:
    """The values that a function took from round it, such as those of a loop."""
    if isinstance(function, partial):
        yield from (
            *((f"argument {k + 1}", value) for k, value in enumerate(function.args)),
            *function.keywords.items(),
        )
    elif isinstance(function, FunctionType):
        code, defaults = function.__code__, function.__defaults__ or ()
        yield from zip(code.co_varnames[code.co_argcount - len(defaults) :], defaults, strict=False)
        yield from (function.__kwdefaults__ or {}).items()
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        yield from (
            (name, cell.cell_contents) for name, cell in cells if not (name.startswith(HELPER) or is_empty(cell))
        )


def _spelt(value: Any) -> str:
    text = plain(value) if isinstance(value, Model) else getattr(value, "__name__", None) or spelling(value)
    return textwrap.shorten(str(text), _MAX_VALUE_LENGTH, placeholder="…")


def _settings_of(game: Any) -> dict[str, str]:
    if isinstance(game, Simulation):
        return {"": repr(game)}
    return {"": type(game).__name__} | {name: _spelt(getattr(game, name)) for name in settings_of(type(game))}


def _differing(own: dict[str, str], everyones: list[dict[str, str]]) -> list[str]:
    differ = (name for name, text in own.items() if any(other.get(name, text) != text for other in everyones))
    return [f"{name}={own[name]}" if name else own[name] for name in differ]


def distinguishing_labels(subjects: Sequence[Quantity | Distribution], names: Sequence[str]) -> list[str]:
    """What tells each from the others: its game's settings, and the variables of its functions if it shares a name."""
    settings = [_settings_of(each.bound_game.game) for each in subjects]
    variables = [{n: _spelt(v) for f in each.functions for n, v in _variables_of(f)} for each in subjects]
    labels = []
    for name, own_settings, own_variables in zip(names, settings, variables, strict=True):
        namesakes = [found for other, found in zip(names, variables, strict=True) if other == name]
        parts = dict.fromkeys(_differing(own_settings, settings) + _differing(own_variables, namesakes))
        labels.append(f" ({', '.join(parts)})" * bool(parts))
    return labels
