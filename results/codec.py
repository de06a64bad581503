"""Results as JSON, and back.

`to_document` and `from_document` give the spelling of a results file, which is published and loses types: a fraction
becomes a string. `encode` and `decode` lose nothing, because they tag each value that JSON lacks with its class. They
leave plain JSON as it is, so a document passes through them too.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields, is_dataclass
from enum import Enum
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import msgspec

from ..language.core.reachability import find_reachable
from .analysis import Coverage, Floats
from .listing import Catalogue
from .types import Answer, Fields, Plain, Result, json_number

T = TypeVar("T")
_TAG = "$class"
_ROOTS = (Result, Answer, Catalogue, Coverage, Floats)


class DecodeError(ValueError):
    """The data is damaged, or does not fit the type that was asked for."""


def json_text(value: Plain) -> str:
    """A value as a results file spells it. Unlike ==, comparing these texts tells true from 1."""
    return json.dumps(value, default=_spell, sort_keys=True, ensure_ascii=False)


def _spell(value: Any) -> Any:
    return json_number(value) if isinstance(value, Fraction) else asdict(value)


def to_document(value: Any) -> Any:
    """A value in JSON's own types."""
    return json.loads(json_text(value))


def from_document(document: Any, cls: type[T]) -> T:
    """Keys that `cls` lacks are ignored."""
    try:
        return msgspec.convert(document, cls)
    except msgspec.ValidationError as problem:
        raise DecodeError(str(problem)) from None


def encode(value: Any) -> bytes:
    """One line of JSON. The value may hold anything that one of `_ROOTS` can."""
    return json.dumps(_tag(value)).encode()


def decode(data: bytes) -> Any:
    try:
        return json.loads(data, object_hook=_untag)
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as problem:
        raise DecodeError(str(problem)) from None


def _tag(value: Any) -> Any:
    if type(value) is list:
        return list(map(_tag, value))
    if type(value) is dict and _TAG not in value and all(type(key) is str for key in value):
        return {key: _tag(item) for key, item in value.items()}
    if value is None or type(value) in (bool, int, float, str):
        return value
    # A subclass that `decode` cannot build, such as a named tuple, is written as its base class.
    for cls in type(value).__mro__:
        if cls in _constructors():
            return {_TAG: cls.__name__, "arguments": _tag(_arguments(value))}
    return value


def _arguments(value: Any) -> list[Any]:
    if isinstance(value, Enum):
        return [value.value]
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Path | bytes):
        return [value.hex() if isinstance(value, bytes) else str(value)]
    if isinstance(value, Fraction):
        return [value.numerator, value.denominator]
    if isinstance(value, Fields):
        return [dict(value), value.kind, value.origin]
    return list(map(list, value.items()) if isinstance(value, dict) else value)


def _untag(members: dict[str, Any]) -> Any:
    return _constructors_by_name()[members[_TAG]](*members["arguments"]) if _TAG in members else members


def _build_fields(items: dict[str, Plain], kind: str, origin: Any) -> Fields:
    record = Fields(items)
    record.kind, record.origin = kind, origin
    return record


def _types_in(hint: Any) -> Iterator[Any]:
    yield from (get_origin(hint), *get_args(hint))
    if _is_record_or_enum(hint):
        yield from (*hint.__subclasses__(), *get_type_hints(hint).values())


def _is_record_or_enum(hint: Any) -> bool:
    return isinstance(hint, type) and (is_dataclass(hint) or issubclass(hint, Enum) or hasattr(hint, "_fields"))


@cache
def _constructors() -> dict[type, Callable[..., Any]]:
    """The only classes that `decode` builds: a few containers, and those that the annotations of `_ROOTS` lead to."""
    return {
        Fraction: Fraction,
        Fields: _build_fields,
        dict: lambda *pairs: dict(pairs),
        tuple: lambda *items: items,
        set: lambda *items: set(items),
        Path: Path,
        bytes: bytes.fromhex,
        frozenset: lambda *items: frozenset(items),
        **{cls: cls for cls in find_reachable(_ROOTS, _types_in) if _is_record_or_enum(cls)},
    }


@cache
def _constructors_by_name() -> dict[str, Callable[..., Any]]:
    return {cls.__name__: constructor for cls, constructor in _constructors().items()}
