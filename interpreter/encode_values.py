"""Turning the rules' values into the plain data of a result. `decode_values` is the inverse."""

import os
from collections import deque
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy

from ..language.core.distributions import Outcomes
from ..language.core.paths import short_path
from ..language.core.strict_equality import named_parts
from ..language.decks.pile import Pile, as_shown
from ..language.game import Play
from ..language.model import Model, settings_of
from ..language.policies import Policy
from ..language.settings import spelling
from ..language.tables.provenance import origin_of
from ..results.types import Fields, Plain, TableRow
from .heap.graph import can_change
from .heap.options import Option

_MAX_DEPTH = 30


def plain(value: Any, within: tuple[int, ...] = ()) -> Plain:
    """`within` has the identities of the values that hold this one. A reference back to one is shown by its class."""
    if isinstance(value, Enum):
        return value.name
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Fraction):
        return value.numerator if value.denominator == 1 else value
    if isinstance(value, Model):
        given = {n: getattr(value, n) for n, s in settings_of(type(value)).items() if getattr(value, n) != s.default}
        return f"{type(value).__name__}({', '.join(f'{name}={spelling(v)}' for name, v in given.items())})"
    if type(value) is Option:
        return plain(value.value)
    if id(value) in within or len(within) > _MAX_DEPTH:
        return f"<{type(value).__name__}>"
    within = (*within, id(value))
    if (named := named_parts(value)) is not None:
        if not isinstance(value, Policy | Outcomes):
            fields = {name: plain(part, within) for name, part in named.items() if not isinstance(part, Play)}
            if origin := table_row(value):
                fields = Fields(fields)
                fields.origin = origin
            return fields
    elif isinstance(value, tuple | list | deque):
        return [plain(item, within) for item in (as_shown(value) if type(value) is Pile else value)]
    elif isinstance(value, frozenset | set):
        shown = [(item, plain(item, within)) for item in value]
        shown.sort(key=lambda pair: repr(pair[type(pair[0]).__repr__ is object.__repr__]))  # type: ignore[comparison-overlap]
        return [item for _, item in shown]
    elif isinstance(value, dict):
        return {str(plain(key, within)): plain(item, within) for key, item in value.items()}
    elif isinstance(value, numpy.ndarray | numpy.integer | numpy.bool_):
        return plain(value.tolist(), within)
    return getattr(value, "__name__", None) or repr(value)


def plain_option(value: Any, options: Any) -> Plain:
    """With its class, if the other options have other classes; and its position, if another object looks the same."""
    if type(value) is Option:
        value, options = options[value.position].value, [option.value for option in options]
    shown = plain(value)
    if isinstance(shown, dict | list) and can_change(value):
        lookalikes = [k for k, option in enumerate(options) if plain(option) == shown]
        if lookalikes[1:] and (position := next((k for k in lookalikes if options[k] is value), None)) is not None:
            shown = (shown if isinstance(shown, dict) else {"value": shown}) | {"option": position}
    if isinstance(shown, dict) and any(type(option) is not type(value) for option in options):
        shown = shown if isinstance(shown, Fields) else Fields(shown)
        shown.kind = type(value).__name__
    return shown


def plain_by_name(values: dict[str, Any]) -> dict[str, Plain]:
    return {name: plain(value) for name, value in values.items()}


@lru_cache(maxsize=256)
def _short(file: str, _cwd: str) -> str:
    return short_path(file)


def table_row(value: Any) -> TableRow | None:
    if (origin := origin_of(value)) is None:
        return None
    table, spot = origin
    file = _short(table.file, os.getcwd())
    sheet = table.part.removeprefix("sheet ") or None
    return TableRow(file, sheet, spot.row, ", ".join(filter(None, (file, table.part, str(spot)))))
