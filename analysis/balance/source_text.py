"""Values as Python source, and running such source. Each figure of a sheet is made from the text that it offers."""

import ast
import linecache
from collections.abc import Iterator
from enum import Enum
from fractions import Fraction
from typing import Any

from ...language.core.exact_numbers import number_text
from ...language.core.strict_equality import named_parts
from ...language.players import best_play, random_play, strong_play
from ...language.policies import policy

_MAX_DEPTH, _MAX_ITEMS = 2, 8


def number_source(number: int | Fraction) -> str:
    return number_text(number).replace("/", " / ")


def literal_of(value: Any, names: dict[str, Any]) -> str | None:
    """An expression for an equal value, in exact code with these globals. None if there is none."""
    kind = type(value)
    if isinstance(value, Enum):
        return f"{kind.__name__}.{value.name}" if names.get(kind.__name__) is kind else None
    if value is None or kind in (bool, str):
        return repr(value)
    if kind in (int, Fraction):
        return number_source(value)
    is_record = names.get(kind.__name__) is kind and kind.__hash__ not in (None, object.__hash__)
    named = named_parts(value) if is_record else dict(enumerate(value)) if kind is tuple else None
    if named is None or None in (parts := [literal_of(part, names) for part in named.values()]):
        return None
    if kind is tuple:
        return f"({', '.join(map(str, parts))}{',' * (len(parts) == 1)})"
    return f"{kind.__name__}({', '.join(f'{name}={part}' for name, part in zip(named, parts, strict=True))})"


def selector_for(value: Any, names: dict[str, Any]) -> tuple[str, str] | None:
    """An option's label, and an expression in `option` that is true of it. An object is known by its name."""
    if isinstance(name := None if isinstance(value, Enum) else getattr(value, "name", None), str):
        return repr(name), f"getattr(option, 'name', None) == {name!r}"
    literal = literal_of(value, names)
    return None if literal is None else (literal, f"option == {literal}")


def features_of(value: Any, text: str = "seen", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The numbers, truth values and names in what a player sees, each by the expression that reads it."""
    if value is None or type(value) in (bool, int, Fraction, str) or isinstance(value, Enum):
        yield text, value
    elif depth < _MAX_DEPTH:
        if (named := named_parts(value)) is not None:
            parts = {f"{text}.{name}": part for name, part in named.items() if not name.startswith("_")}
        elif type(value) is dict:
            parts = {f"{text}[{key!r}]": part for key, part in value.items() if type(key) in (str, int)}
        else:
            parts = {f"{text}[{k}]": part for k, part in enumerate(value)} if type(value) is tuple else {}
        for name, part in list(parts.items())[: _MAX_ITEMS * 3 if named else _MAX_ITEMS]:
            yield from features_of(part, name, depth + 1)
        if isinstance(value, list | set | frozenset):
            yield f"len({text})", len(value)


class Workspace:
    """Runs source beside a user's file, with a copy of its globals."""

    def __init__(self, file: str, names: dict[str, Any]) -> None:
        self.file, self.count = file, 0
        self.names = names | {each.__name__: each for each in (best_play, strong_play, policy)}
        self.names["random_play"] = random_play

    def evaluate(self, expression: str, definitions: str = "") -> Any:
        self.count += 1
        name, text = f"{self.file} (balance {self.count})", f"{definitions}\n{_RESULT} = {expression}\n"
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
        exec(compile(ast.parse(text), name, "exec", dont_inherit=True), names := dict(self.names))
        return names[_RESULT]


_RESULT = "_result"
