"""Telling apart values that Python counts as equal, such as 0 and False, or two kinds of named tuple."""

import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from fractions import Fraction
from functools import cache
from itertools import repeat
from types import BuiltinFunctionType, MemberDescriptorType, SimpleNamespace
from typing import Any

from .exact_numbers import Opaque, field_names, is_frozen_dataclass, is_named_tuple
from .ownership import OWN_MODULES
from .runtime import IMMUTABLE_TYPE

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE


@cache
def native_base(cls: type) -> type:
    """The nearest class that is not written in Python. It is `object` if an instance is nothing but its attributes."""
    for base in cls.__mro__:
        is_native = base.__flags__ & (_HEAP_TYPE | IMMUTABLE_TYPE) != _HEAP_TYPE
        if (is_native or type(vars(base).get("__new__")) is BuiltinFunctionType) and base.__module__ != "typing":
            return base
    return object


@cache
def slots_of(cls: type) -> dict[str, MemberDescriptorType]:
    declaring = [base for base in reversed(cls.__mro__) if "__slots__" in vars(base)]
    return {name: slot for base in declaring for name, slot in vars(base).items() if type(slot) is MemberDescriptorType}


def attributes_of(value: Any) -> dict[str, Any]:
    """What an object itself holds, in its slots and its `__dict__`."""
    attributes = {}
    for name, slot in slots_of(type(value)).items():  # type: ignore[arg-type]
        with suppress(AttributeError):
            attributes[name] = slot.__get__(value)
    return attributes | vars(value) if type(value).__dictoffset__ else attributes


def is_plain_object(value: Any) -> bool:
    """Whether it is an instance of a user's class, and nothing but its attributes."""
    cls = type(value)
    if cls is SimpleNamespace:
        return True
    is_ours = cls.__module__.startswith(OWN_MODULES) or cls.__module__.partition(".")[0] in sys.stdlib_module_names
    return native_base(cls) is object and not is_ours and not isinstance(value, Enum | Opaque)  # type: ignore[arg-type]


def named_parts(value: Any) -> dict[str, Any] | None:
    """The fields of a record, or the attributes of an object. None for any other value."""
    cls = type(value)
    if is_named_tuple(cls) or is_frozen_dataclass(cls):
        return {name: getattr(value, name) for name in field_names(cls)}
    return attributes_of(value) if is_plain_object(value) else None


def alike(a: Any, b: Any, assumed: set[tuple[int, int]] | None = None) -> bool:
    """Whether two values are the same, but for whole numbers being ints in one and fractions in the other.

    Objects are compared by their contents, unless `assumed` is None and they are compared by identity in Python.
    """
    if a is b:
        return True
    if type(a) in (int, Fraction) and type(b) in (int, Fraction):
        return bool(a == b)
    if type(a) is not type(b):
        return False
    if assumed is not None and type(a) is not str:
        if (id(a), id(b)) in assumed:
            return True
        if isinstance(a, list | dict | deque) or is_plain_object(a):
            assumed.add((id(a), id(b)))
    if isinstance(a, tuple | list | deque):
        return len(a) == len(b) and all(map(alike, a, b, repeat(assumed)))
    if isinstance(a, set | frozenset | dict) and assumed is not None and any(map(is_plain_object, a)):
        ours, theirs = (list(each.items() if isinstance(each, dict) else each) for each in (a, b))
        return len(a) == len(b) and all(any(alike(x, y, set(assumed)) for y in theirs) for x in ours)
    if isinstance(a, set | frozenset):
        members = {member: member for member in b}
        return a == b and all(alike(member, members[member]) for member in a)
    if isinstance(a, dict):
        return alike(set(a), set(b)) and all(alike(item, b[key], assumed) for key, item in a.items())
    if is_frozen_dataclass(type(a)):
        return all(alike(getattr(a, name), getattr(b, name), assumed) for name in field_names(type(a)))
    if assumed is not None and is_plain_object(a):
        first, second = attributes_of(a), attributes_of(b)
        return first.keys() == second.keys() and all(alike(first[name], second[name], assumed) for name in first)
    if hasattr(a, "__array__") and hasattr(a, "tolist"):
        return alike(a.tolist(), b.tolist(), None if assumed is None else set())
    return bool(a == b)


def have_same_contents(a: Any, b: Any) -> bool:
    """`alike`, for values from two runs, each of which has its own objects."""
    return alike(a, b, set())


def are_distinct_user_types(a: type, b: type) -> bool:
    """Whether these are two classes of the user's, so that a value of one cannot stand for a value of the other."""
    return a is not b and all(issubclass(cls, Enum) or is_named_tuple(cls) for cls in (a, b))


def _is_that_object(option: Any, value: Any) -> bool:
    """Of two equal objects that can change, it matters which is meant."""
    if type(option) is tuple and type(value) is tuple:
        return all(map(_is_that_object, option, value))
    return option is value or (
        type(option).__hash__ is not None and (is_frozen_dataclass(type(option)) or not is_plain_object(option))
    )


def position_among(options: Sequence[Any], value: Any) -> int | None:
    """The index of the first option that is `alike` the value, or else of the first that equals it, as True does 1."""
    if isinstance(options, range):
        return options.index(value) if value in options else None
    equal = [k for k, option in enumerate(options) if option is value or option == value]
    nearest = sorted(equal, key=lambda k: (not _is_that_object(options[k], value), not alike(options[k], value)))
    return next((k for k in nearest if not are_distinct_user_types(type(options[k]), type(value))), None)
