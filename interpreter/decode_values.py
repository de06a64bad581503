"""Finding the value of the current rules that a stored value stands for. `encode_values` is the inverse."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ..language.core.strict_equality import alike
from ..language.domains import Domain, Grid, Lists, OneOf, Strategy
from ..results.codec import json_text
from .encode_values import plain, plain_option
from .heap.options import Option
from .trace import OffScript


class ReplayMismatch(OffScript):
    """What was stored does not fit today's rules. The message says where."""


class Unreadable(ReplayMismatch):
    """The stored text may fit the rules, but does not identify one value."""


def option_for(stored: Any, options: Iterable[Any], what: str, class_name: str | None = None) -> Any:
    if isinstance(options, range):
        fitting = [stored] if type(stored) is int and stored in options else []
    elif isinstance(options, tuple) and options and type(options[0]) is Option:
        fitting = [o for o in options if class_name in (None, type(o.value).__name__)]
        fitting = [o for o in fitting if json_text(plain_option(o, options)) == json_text(stored)]
    else:
        typed = [(o, json_text(plain(o))) for o in options if class_name in (None, type(o).__name__)]
        matches = ([o for o, text in typed if text == wanted] for wanted in map(json_text, _forms_of(stored)))
        fitting = next(filter(None, matches), [])
    if not fitting:
        raise ReplayMismatch(f"{what} can no longer be {class_name or ''}{json_text(stored)}")
    if not all(option is fitting[0] or alike(option, fitting[0]) for option in fitting):
        raise Unreadable(f"several values of {what} are stored as {json_text(stored)}")
    return fitting[0]


def _forms_of(stored: Any) -> list[Any]:
    """One of several equal objects is stored with its position. They are one option until a rule tells them apart."""
    if not (isinstance(stored, dict) and "option" in stored):
        return [stored]
    return [stored, {key: part for key, part in stored.items() if key != "option"}, stored.get("value")]


def value_for(stored: Any, domain: Domain[Any], what: str, class_name: str | None = None) -> Any:
    value: Any = None
    match domain:
        case OneOf():
            return option_for(stored, domain.values, what, class_name)
        case Strategy():
            raise Unreadable(f"{what} comes from a Hypothesis strategy, whose values cannot be rebuilt")
        case Lists() if isinstance(stored, list):
            value = tuple(value_for(item, domain.items, f"an item of {what}") for item in stored)
        case _ if type(stored) is int or (isinstance(stored, str) and "e" not in stored.lower()):
            with suppress(ValueError, ZeroDivisionError):
                value = Fraction(stored)
    if value not in domain:
        raise ReplayMismatch(f"{what} can no longer be {json_text(stored)}")
    return domain.at((value - domain.origin) // domain.step) if isinstance(domain, Grid) else value


def values_for(stored: dict[str, Any], domains: Mapping[str, Domain[Any]], noun: str) -> dict[str, Any]:
    if stored.keys() != domains.keys():
        then, now = (", ".join(names) or "none" for names in (stored, domains))
        raise ReplayMismatch(f"the {noun}s were {then}, and are now {now}")
    return {name: value_for(stored[name], domain, f"the {noun} {name}") for name, domain in domains.items()}
