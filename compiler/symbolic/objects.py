"""Attributes and classes of values, and building records."""

import dataclasses
from abc import ABCMeta
from collections.abc import MutableMapping, MutableSequence, MutableSet
from dataclasses import dataclass
from enum import EnumMeta
from fractions import Fraction
from functools import cached_property
from types import FunctionType, UnionType
from typing import Any, Union, get_args, get_origin

from ...language.core.annotations import signature_of
from ...language.core.exact_numbers import field_names, is_named_tuple
from ...language.core.frozen_dict import FrozenDict
from ...language.instrument import decimals
from ..ir.terms import Term
from . import container_methods
from .builtins import handles, opaque_class
from .dicts import is_dict
from .path_state import PathState
from .sequences import is_list, is_set, is_tuple
from .values import (
    Bound,
    ConstDict,
    Instances,
    ListRef,
    Record,
    Symbolic,
    SymbolicDict,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    Unsupported,
    class_of,
    is_known,
    is_transparent,
    record,
)


@dataclass(eq=False)
class Super(Symbolic):
    """What `super()` gives in a method of `cls`."""

    cls: type
    owner: Any


@dataclass(eq=False)
class Builtin(Symbolic):
    """A function that the compiler provides. It takes the path first."""

    handler: Any


_METHODS = {
    ListRef: container_methods.LIST,
    dict: container_methods.DICT,
    FrozenDict: container_methods.DICT,
    ConstDict: container_methods.TABLE,
    SymbolicDict: container_methods.TABLE,
}


def method_of(owner: Any, name: str) -> Bound | None:
    """The compiled form of a built-in container's method."""
    cls = class_of(owner)
    table: container_methods.Methods
    if is_tuple(owner) or cls is list:
        table = container_methods.NAMED_TUPLE if is_named_tuple(cls) else container_methods.SEQUENCE
    else:
        table = container_methods.SET if is_set(owner) else _METHODS.get(cls, {})
    return Bound(Builtin(table[name]), owner) if name in table else None


def attribute(path: PathState, owner: Any, name: str) -> Any:
    if name.startswith("__") and name.endswith("__") and not is_known(owner):
        raise Unsupported(f"the special attribute {name}", "use type(), an operator or the fields' own names")
    if name.startswith("__") and not name.endswith("__"):
        raise Unsupported(f"the attribute {name}", "give it a name without leading underscores")
    if isinstance(owner, SymbolicUnion):
        return path.each(owner, lambda variant: attribute(path, variant, name))
    if is_known(owner):
        if isinstance(owner, MutableSequence | MutableMapping | MutableSet) and name not in container_methods.READ_ONLY:
            raise Unsupported(f".{name} on a dict, a set or a shared list", "build a new one, or use a local list")
        return path.run_concretely(getattr, owner, name)
    if isinstance(owner, Instances):
        return owner.read(lambda each: getattr(each, name))
    if isinstance(owner, Super):
        if isinstance(owner.owner, Instances):
            return owner.owner.read(lambda each: getattr(super(owner.cls, each), name))
        if is_known(owner.owner):
            return path.run_concretely(lambda: getattr(super(owner.cls, owner.owner), name))
        if not isinstance(owner.owner, Record):
            raise Unsupported("super() of a value that varies in kind", "call the base class's method by name")
        classes = owner.owner.cls.__mro__
        return _from_classes(path, owner.owner, classes[classes.index(owner.cls) + 1 :], name)
    if isinstance(owner, Record):
        if name in owner.fields:
            return owner.fields[name]
        return _from_classes(path, owner, owner.cls.__mro__, name)
    if method := method_of(owner, name):
        return method
    raise Unsupported(f".{name} on a value that varies", "use operators and built-in functions")


def _from_classes(path: PathState, owner: Record, classes: tuple[type, ...], name: str) -> Any:
    holder = next((cls for cls in classes if name in vars(cls)), None)
    if holder is None:
        path.fail()
    if (holder is tuple or name == "_replace") and (method := method_of(owner, name)):
        return method
    member = vars(holder)[name]
    if isinstance(member, property | cached_property):
        return path.call(member.fget if isinstance(member, property) else member.func, owner)
    if isinstance(member, FunctionType):
        return Bound(member, owner)
    if isinstance(member, staticmethod | classmethod):
        return member.__get__(None, owner.cls)
    if hasattr(member, "__get__"):
        raise Unsupported(f"the descriptor .{name}", "make it a plain method or property")
    return member


@handles(getattr)
def _getattr(path: PathState, owner: Any, name: Any, /) -> Any:
    def named(text: Any) -> Any:
        path.fail_if(not isinstance(text, str))
        return attribute(path, owner, text)

    return path.each(name, named)


@handles(type)
def _type(path: PathState, value: Any, /) -> Any:
    def of_variant(variant: Any) -> type:
        classes = (decimals.type_of(variant),) if is_known(variant) else _classes(variant)
        if len(classes) != 1:
            raise Unsupported("type() of this kind of value", "use isinstance()")
        return classes[0]

    return path.each(value, of_variant)


@handles(isinstance)
def is_instance(path: PathState, value: Any, cls: Any, /) -> Any:
    if not is_known(cls):
        raise Unsupported("isinstance() with a class that varies", "name the class")
    if isinstance(value, SymbolicUnion):
        return path.each(value, lambda variant: is_instance(path, variant, cls))
    if is_known(value):
        return path.run_concretely(decimals.is_instance, value, cls)
    if not _goes_by_class(cls):
        raise Unsupported("isinstance() with a protocol or a metaclass", "name an ordinary class")
    answers = {path.run_concretely(issubclass, possible, cls) for possible in _classes(value)}
    if Fraction in _classes(value):
        answers = {path.run_concretely(decimals.is_instance, number, cls) for number in (1, Fraction(1, 2))}
    if len(answers) != 1:
        raise Unsupported("isinstance() on a number that may be an int or a fraction", "compare it with floor(x)")
    return answers.pop()


def _goes_by_class(cls: Any) -> bool:
    if type(cls) is tuple or get_origin(cls) in (Union, UnionType):
        return all(map(_goes_by_class, cls if type(cls) is tuple else get_args(cls)))
    return type(cls) in (type, ABCMeta, EnumMeta)


def _classes(value: Any) -> tuple[type, ...]:
    if isinstance(value, Term):
        return {"bool": (bool,), "int": (int,), "real": (int, Fraction)}[value.sort]
    if isinstance(value, Record | SymbolicSet):
        return (value.cls,)
    if is_tuple(value) or is_list(value):
        return (tuple,) if is_tuple(value) else (list,)
    return (dict,) if is_dict(value) else (range,) if isinstance(value, SymbolicRange) else ()


def construct(
    path: PathState, cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], import_value: Any
) -> Any:
    """A record. Each default passes through `import_value`, as any value from outside does."""
    signature = signature_of(cls) if is_transparent(cls) else None
    if signature is None or set(signature.parameters) != set(field_names(cls)):
        raise opaque_class(cls)
    given = path.run_concretely(signature.bind, *arguments, **keywords).arguments
    factories = {} if is_named_tuple(cls) else {f.name: f.default_factory for f in dataclasses.fields(cls)}

    def default(name: str) -> Any:
        factory = factories.get(name)
        return import_value(path.run_concretely(factory) if callable(factory) else signature.parameters[name].default)

    return record(cls, {name: given[name] if name in given else default(name) for name in field_names(cls)})
