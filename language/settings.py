"""Replacing the defaults of settings from outside, as `--set` does."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property
from types import BuiltinFunctionType, FunctionType, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from .core.errors import UsageError, suggest
from .core.exact_numbers import exact, field_names, number_text
from .tables.provenance import origin_of

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "none": None}


@dataclass(frozen=True)
class Reading:
    """An ambiguous rule, as plain data: the spelling of each way to read it, and the position of the default."""

    name: str
    ways: tuple[str, ...]
    default: int
    owner: str = field(default="", compare=False)  # Models that declare a reading alike share it.


Opening = tuple[Reading, str, int]  # a reading, and the file and the line that built a model with no value for it


@dataclass(frozen=True)
class Setting:
    """One field of a model."""

    name: str
    default: Any
    annotation: Any
    readings: tuple[Any, ...] = ()
    owner: str = ""

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @cached_property
    def reading(self) -> Reading | None:
        if not self.readings:
            return None
        ways = self.readings if self.default in self.readings else (*self.readings, self.default)
        return Reading(self.name, tuple(map(spelling, ways)), ways.index(self.default), self.owner)

    @property
    def choices(self) -> tuple[Any, ...]:
        """The only values allowed, or nothing where the setting is free."""
        if self.readings:
            return self.readings
        if get_origin(self.annotation) is Literal:
            return get_args(self.annotation)
        if isinstance(self.default, Enum) and self.annotation is type(self.default):
            return tuple(type(self.default))
        return (True, False) if self.annotation is bool else ()

    def parse_as(self, key: str, text: str) -> Any:
        """The value of `--set key=text`. An error calls the setting by that key."""
        return replace(self, name=key).parse(text)

    def parse(self, text: str) -> Any:
        if self.choices:
            return pick(self.name, text, self.choices)
        union = get_origin(self.annotation) in (Union, UnionType)
        kinds = {*(get_args(self.annotation) if union else [self.annotation]), type(self.default)}
        value = literal(text)
        if value is None and NoneType in kinds:
            return None
        if choices := [item for kind in kinds if _is_enum(kind) for item in kind]:
            return pick(self.name, text, tuple(choices))
        if type(value) in kinds or (type(value) in (int, Fraction) and kinds & {float, Fraction}):
            return value
        if isinstance(value, Fraction) and value.denominator == 1 and int in kinds:
            return int(value)
        if str in kinds:
            return text
        if tuple in kinds and type(value) in (int, Fraction, list):
            return tuple(value) if isinstance(value, list) else (value,)
        if origin := origin_of(self.default):
            return _find_row(self.name, text, origin[0].rows)
        wanted = "a number" if kinds & {float, Fraction} else "a whole number" if int in kinds else None
        raise UsageError(f"--set {self.name}={text}: give {wanted or f'a value like {self.default!r}'}.")


def _find_row(name: str, text: str, rows: tuple[Any, ...]) -> Any:
    """The row of a table whose first field is `text`."""
    first = field_names(type(rows[0]))[0]
    key = pick(name, text, tuple(getattr(row, first) for row in rows))
    row, *others = (row for row in rows if getattr(row, first) == key)
    if others:
        raise UsageError(f"--set {name}={text}: several rows have that {first}. Put a field that differs first.")
    return row


def _is_enum(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Enum)


def literal(text: str) -> Any:
    """What was typed, as an exact number, a truth value, None, a Python literal, or else text."""
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for read in (int, Fraction, ast.literal_eval, _numbers):
        try:
            return exact(read(text))
        except (ValueError, SyntaxError, ZeroDivisionError, TypeError):
            continue
    return text


def _numbers(text: str) -> tuple[Fraction, ...]:
    """A tuple with fractions in it, which is no Python literal."""
    return tuple(map(Fraction, text.removeprefix("(").removesuffix(")").rstrip(", ").split(",")))


def spelling(value: object) -> str:
    """How a choice is typed on the command line."""
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, Fraction):
        return number_text(value)
    if isinstance(value, FunctionType | BuiltinFunctionType | type):
        return value.__name__
    if type(value) is tuple:
        return f"({', '.join(repr(item) if isinstance(item, str) else spelling(item) for item in value)})"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def pick(name: str, text: str, choices: tuple[Any, ...]) -> Any:
    value = literal(text)
    tests = (
        lambda choice: spelling(choice) == text,
        lambda choice: spelling(choice).lower() == text.strip().lower(),
        lambda choice: value == (exact(choice.value) if isinstance(choice, Enum) else choice),
    )
    for test in tests:
        for choice in filter(test, choices):
            return choice
    raise UsageError(f"--set {name}={text}: no such value. {suggest(text, map(spelling, choices))}")


@dataclass
class Overrides:
    """What replaces defaults (`texts` from `--set`, and the chosen `ways` of readings), and where it has been used."""

    texts: Mapping[str, str] = field(default_factory=dict)
    ways: Mapping[Reading, int] = field(default_factory=dict)
    readings: dict[Reading, None] = field(default_factory=dict)  # those that nothing else gave a value
    openings: dict[Opening, None] = field(default_factory=dict)
    applied: set[str] = field(default_factory=set)
    outranked: set[str] = field(default_factory=set)  # keys that lost to an explicit argument

    def add(self, other: "Overrides") -> None:
        """Count as used all that the other has recorded."""
        self.readings |= other.readings
        self.openings |= other.openings
        self.applied |= other.applied
        self.outranked |= other.outranked


_stack = [Overrides()]


def overrides() -> Overrides:
    return _stack[-1]


@contextmanager
def overriding(texts: Mapping[str, str], ways: Mapping[Reading, int] = {}) -> Iterator[Overrides]:
    _stack.append(Overrides(texts, ways))
    try:
        yield _stack[-1]
    finally:
        _stack.pop()
