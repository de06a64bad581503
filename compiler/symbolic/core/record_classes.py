"""Which classes are nothing but their fields."""

import dataclasses
import inspect
from enum import Enum
from functools import cache
from typing import Any

from ....language.core.annotations import signature_of
from ....language.core.exact_numbers import Opaque, is_frozen_dataclass, is_named_tuple


def is_generated(cls: type, method: str) -> bool:
    """Whether a class's method is the one that @dataclass wrote for this very class."""
    function = vars(cls).get(method)
    return getattr(getattr(function, "__code__", None), "co_filename", None) == "<string>"


_HOOKS = {"__getattr__", "__getattribute__", "__post_init__", "__bool__", "__len__", "__ne__"}

_TUPLE_HOOKS = {f"__{name}__" for name in ("eq", "lt", "le", "gt", "ge", "getitem", "iter", "contains", "reversed")}


def is_transparent(cls: Any) -> bool:
    """Whether an instance is nothing but its fields, so that a `Record` can stand for it."""
    return _is_transparent(cls)


@cache
def _is_transparent(cls: Any) -> bool:
    own = {name for base in cls.__mro__ if base not in (object, tuple) for name in vars(base)}
    if own & _HOOKS or any("__call__" in vars(meta) for meta in type(cls).__mro__[:-2]):
        return False
    if is_named_tuple(cls):
        return cls.__bases__ == (tuple,) and not own & _TUPLE_HOOKS
    if not is_frozen_dataclass(cls) or issubclass(cls, Opaque | Enum) or cls.__new__ is not object.__new__:
        return False
    if not (is_generated(cls, "__init__") and is_generated(cls, "__eq__")):
        return False
    fields = dataclasses.fields(cls)
    plain = all(field.init and field.compare and not _is_computed(cls, field.name) for field in fields)
    return plain and len(signature_of(cls.__init__).parameters) == len(fields) + 1


def _is_computed(cls: type, name: str) -> bool:
    """Whether a descriptor stands between a field and its readers."""
    member = inspect.getattr_static(cls, name, None)
    return hasattr(type(member), "__set__") and not inspect.ismemberdescriptor(member)
