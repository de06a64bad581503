"""What can be told of an ordinary Python value: whether it can change, and which of its code is compiled."""

import dataclasses
import dis
import sys
from abc import ABCMeta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType, NoneType, UnionType
from typing import Any

import numpy

from ....language.core.exact_numbers import Opaque, field_names, is_frozen_dataclass
from ....language.core.frozen_dict import FrozenDict
from ....language.core.ownership import OWN_MODULES
from ....language.core.source import nested_code
from ....language.core.strict_equality import native_base
from ....language.draws.sources import RandomSource
from ....language.instrument.exact_rewrite import is_empty
from .record_classes import is_generated
from .values import UNBOUND, InstanceRef, Record, class_of, is_known

_SCALARS = (
    *(NoneType, int, float, Fraction, Decimal, str, bytes, range, Enum, type, UnionType, ModuleType, Opaque),
    *(numpy.number, numpy.bool_, numpy.ufunc),
)
_MODELS = tuple(f"ruleproof.language.draws.{name}" for name in ("standard", "uniform", "numpy_models"))
_INSTANCE_HOOKS = {"__new__", "__del__", "__getattr__", "__getattribute__", "__setattr__", "__delattr__"}
_SPECIAL_ERRORS = (OSError, UnicodeError, SyntaxError, BaseExceptionGroup)  # whose constructors do more than store


def is_users(function: Any) -> bool:
    if not isinstance(function, FunctionType):
        return False
    module = function.__globals__.get("__name__", "")
    standard = module.partition(".")[0] in sys.stdlib_module_names and function.__code__.co_filename.startswith(
        (sys.base_prefix, "<")
    )
    return not standard and not module.startswith("ruleproof.language")


def is_frozen(value: Any, seen: dict[int, Any]) -> bool:
    """Whether nothing in `value` can change. `seen` remembers what was found to be so."""
    if (isinstance(value, _SCALARS) and not isinstance(value, list)) or id(value) in seen:
        return True
    parts = _parts(value)
    seen[id(value)] = value
    if parts is None or not all(is_frozen(part, seen) for part in parts):
        seen.clear()
        return False
    return True


def _parts(value: Any) -> list[Any] | None:
    """What can be reached through a value, or None if the value itself can change."""
    if isinstance(value, tuple | frozenset):
        return list(value)
    if type(value) is FrozenDict:
        return [*value, *value.values()]
    if is_frozen_dataclass(type(value)):
        return [getattr(value, name, None) for name in field_names(type(value))]
    match value:
        case MethodType():
            return [value.__func__, value.__self__]
        case BuiltinFunctionType():
            return [value.__self__]
        case partial():
            return [value.func, *value.args, *value.keywords.values()]
        case FunctionType() if not is_users(value):
            return []
        case FunctionType() if not _rebinds_outer_names(value.__code__):
            held = (cell.cell_contents for cell in value.__closure__ or () if not is_empty(cell))
            return [*held, *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    if hasattr(value, "cache_parameters"):
        return [value.__wrapped__]
    return [] if type(value) is object or type(value).__module__ in ("operator", "typing") else None


@cache
def _rebinds_outer_names(code: CodeType) -> bool:
    steps = (step for part in nested_code(code) for step in dis.get_instructions(part))
    return any(
        step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
        for step in steps
    )


def is_followed(function: Any) -> bool:
    """Whether calls of it are compiled from its source: it is the user's, a model, or made by `total_ordering`."""
    if not isinstance(function, FunctionType) or function.__code__.co_filename == "<string>":
        return False
    module = function.__globals__.get("__name__")
    return is_users(function) or module in _MODELS or (module == "functools" and "_from_" in function.__code__.co_name)


def class_member(cls: type, name: str, after: type | None = None) -> Any:
    """What a class or its bases define under this name, or UNBOUND."""
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    return next((vars(base)[name] for base in bases if name in vars(base)), UNBOUND)


def special_method(value: Any, name: str) -> FunctionType | None:
    """The method that the value's class was written with, for an operator or a built-in function."""
    if isinstance(value, InstanceRef | Record) or (is_known(value) and native_base(type(value)) is object):  # type: ignore[arg-type]
        member = class_member(class_of(value), name)
        return member if is_followed(member) else None
    return None


def generated_by(cls: type, name: str) -> Any:
    """The dataclass for which this method of `cls` was generated, or None if it was not."""
    holder = next((base for base in cls.__mro__ if name in vars(base)), None)
    return holder if holder and dataclasses.is_dataclass(holder) and is_generated(holder, name) else None


@cache
def has_plain_instances(cls: type) -> bool:
    """Whether an instance is nothing but its attributes, which are read and set in the usual way."""
    base, module = native_base(cls), cls.__module__
    if base is not object and (not issubclass(base, Exception) or issubclass(base, _SPECIAL_ERRORS)):
        return False
    is_foreign = module.startswith(OWN_MODULES) or module.partition(".")[0] in sys.stdlib_module_names
    if (is_foreign and base is object and module not in _MODELS) or issubclass(cls, Enum | Opaque):
        return False
    hooks = (vars(each)[name] for each in cls.__mro__ for name in _INSTANCE_HOOKS & vars(each).keys())
    written = (getattr(hook, "__func__", hook) for hook in hooks)
    return type(cls) in (type, ABCMeta) and not any(
        isinstance(hook, FunctionType) and hook.__code__.co_filename != "<string>" for hook in written
    )


def holds_generator(value: Any) -> bool:
    """Whether a frozen value is, or holds, a generator whose calls are draws."""
    is_holder = isinstance(value, tuple | frozenset | FrozenDict) or is_frozen_dataclass(type(value))
    return any(map(holds_generator, _parts(value) or ())) if is_holder else isinstance(value, RandomSource)
