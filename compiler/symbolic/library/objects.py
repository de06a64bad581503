"""The attributes and the classes of values."""

import dataclasses
import inspect
from abc import ABCMeta
from collections.abc import Callable, MutableMapping, MutableSequence, MutableSet
from enum import EnumMeta
from fractions import Fraction
from functools import cached_property
from types import FunctionType, UnionType, WrapperDescriptorType
from typing import Any, Union, get_args, get_origin

from ....language.core.exact_numbers import is_named_tuple
from ....language.core.strict_equality import is_plain_object
from ....language.draws.uniform import Uniform
from ....language.instrument import decimals
from ...ir import terms
from ...ir.terms import Term, Truth
from ..core.known_values import class_member
from ..core.path_state import PathState
from ..core.record_classes import is_transparent
from ..core.values import (
    UNBOUND,
    UNREAD_TEXT,
    Attributes,
    Bound,
    BuiltinError,
    DequeRef,
    DictView,
    Generator,
    InstanceRef,
    Instances,
    Record,
    Ref,
    Scalar,
    Super,
    SymbolicIterator,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    UnreadText,
    Unsupported,
    class_of,
    fields_of,
    has_part,
    is_known,
    is_ref,
    options_of,
    record,
    variants,
    without,
)
from ..operations.comparisons import identical
from ..operations.scalars import integer_of, to_float
from ..operations.sequences import is_dict, is_list, is_tuple
from .container_methods import READ_ONLY, method_of
from .registry import Builtin, handles


def attribute(path: PathState, owner: Any, name: str, missing: Callable[[], Any] | None = None) -> Any:
    """`missing` gives the result where there is no such attribute."""
    if isinstance(owner, SymbolicUnion):
        return path.each(owner, lambda variant: attribute(path, variant, name, missing))
    if is_known(owner):
        if (
            isinstance(owner, MutableSequence | MutableMapping | MutableSet)
            and name not in READ_ONLY
            and not is_plain_object(owner)
        ):
            raise made_elsewhere()
        if missing and not path.variables and not path.run_concretely(hasattr, owner, name):
            return missing()
        return path.run_concretely(getattr, owner, name)
    if isinstance(owner, Instances):
        return owner.read(lambda each: getattr(each, name))
    if isinstance(owner, Super):
        return _of_super(path, owner, name)
    if name == "__class__":
        return _type(path, owner)
    if isinstance(owner, Record | InstanceRef):
        return _of_instance(path, owner, name, missing)
    if method := method_of(owner, name):
        return method
    if isinstance(owner, DequeRef) and name == "maxlen":
        return owner.maxlen
    if (
        missing
        and (classes := _classes(owner))
        and not any(hasattr(cls, name) for cls in (*classes, *[float] * (Fraction in classes)))
    ):
        return missing()
    if isinstance(owner, Scalar) and owner.cls is not float and name == "item":
        return Builtin(lambda path: owner.value if integer_of(owner) is not None else to_float(path, owner))
    raise Unsupported(f".{name} on a value that varies", "use operators and built-in functions")


def made_elsewhere() -> Unsupported:
    return Unsupported("changing an object that was made outside the rules", "change a copy of it")


def _of_super(path: PathState, found: Super, name: str) -> Any:
    owner = found.owner
    if isinstance(owner, Instances):
        return owner.read(lambda each: getattr(super(found.cls, each), name))
    if is_known(owner):
        return path.run_concretely(lambda: getattr(super(found.cls, owner), name))
    if not isinstance(owner, Record | InstanceRef):
        raise Unsupported("super() of a value that varies in kind", "call the base class's method by name")
    member = class_member(owner.cls, name, after=found.cls)
    return path.fail(AttributeError) if member is UNBOUND else _bind(path, owner, name, member)


def _of_instance(path: PathState, owner: Record | InstanceRef, name: str, missing: Callable[[], Any] | None) -> Any:
    member = class_member(owner.cls, name)
    is_stored = member is UNBOUND or _is_storage(owner, member)

    def from_class() -> Any:
        if is_stored:
            return missing() if missing else path.fail(AttributeError)
        if missing and hasattr(member, "__get__") and not isinstance(member, FunctionType):
            return path.speculate(
                lambda: _bind(path, owner, name, member),
                Unsupported("a property that may raise, read with a default", "read it directly"),
            )
        return _bind(path, owner, name, member)

    if isinstance(owner, Record):
        return owner.fields[name] if name in owner.fields else from_class()
    if not is_stored and hasattr(type(member), "__set__"):
        return from_class()
    value = path.read(owner).fields.get(name, UNBOUND)
    is_unset, value = without(value, UNBOUND) if isinstance(value, SymbolicUnion) else (value is UNBOUND, value)
    return path.branch(is_unset, from_class, lambda: value)


def _is_storage(owner: Any, member: Any) -> bool:
    """Whether a class's member only says where its instances keep a value."""
    is_slot = inspect.ismemberdescriptor(member) and "__slots__" in vars(member.__objclass__)
    return is_slot or member is vars(BaseException)["args"]


def _bind(path: PathState, owner: Record | InstanceRef, name: str, member: Any) -> Any:
    if is_tuple(owner) and member is vars(tuple).get(name) and (method := method_of(owner, name)):
        return method
    if is_tuple(owner) and name == "_replace":
        return Bound(Builtin(_replaced), owner)
    if type(member) is property:
        return path.call(member.fget, owner)
    if type(member) is cached_property:
        value = path.call(member.func, owner)
        if isinstance(owner, InstanceRef):
            store_attribute(path, owner, name, value)
        elif has_part(value, is_ref):
            raise Unsupported("a cached_property that can change", "make it a plain property")
        return value
    if isinstance(member, FunctionType) or (
        isinstance(member, WrapperDescriptorType) and name in ("__init__", "__setattr__")
    ):
        return Bound(member, owner)
    if isinstance(member, staticmethod | classmethod):
        return member.__get__(None, owner.cls)
    if hasattr(type(member), "__get__"):
        raise Unsupported(f"the descriptor .{name}", "make it a plain method or property")
    return member


def set_attribute(path: PathState, owner: Any, name: str, value: Any) -> None:
    """With UNBOUND, it is deleted."""
    if isinstance(owner, SymbolicUnion):
        return path.each(owner, lambda variant: set_attribute(path, variant, name, value))  # type: ignore[no-any-return]
    if owner is None or isinstance(owner, Record | Term):
        path.fail()
    if not isinstance(owner, InstanceRef):
        raise made_elsewhere()
    if owner.cls.__setattr__ is not object.__setattr__ and not issubclass(owner.cls, BaseException):
        raise Unsupported("changing a frozen dataclass", "use dataclasses.replace")
    _set_plainly(path, owner, name, value)


@handles(object.__setattr__)
def _set_plainly(path: PathState, owner: Any, name: Any, value: Any, /) -> None:
    if not isinstance(owner, InstanceRef) or type(name) is not str:
        raise made_elsewhere()
    member = class_member(owner.cls, name)
    if type(member) is property:
        accessor = member.fdel if value is UNBOUND else member.fset
        path.fail_if(accessor is None, AttributeError)
        path.call(accessor, owner, *[value] * (value is not UNBOUND))
    elif hasattr(type(member), "__set__") and not (_is_storage(owner, member) and name != "args"):
        raise Unsupported(f"the descriptor .{name}", "make it a plain method or property")
    else:
        path.fail_if(not (owner.cls.__dictoffset__ or _is_storage(owner, member)), AttributeError)
        if value is UNBOUND:
            old = path.read(owner).fields.get(name, UNBOUND)
            path.fail_if(identical(old, UNBOUND), AttributeError)
        store_attribute(path, owner, name, value)


def store_attribute(path: PathState, owner: InstanceRef, name: str, value: Any) -> None:
    path.heap[owner] = Attributes(path.heap[owner].fields | {name: value})


def _by_name(path: PathState, name: Any, action: Callable[[str], Any]) -> Any:
    if not all(type(each) is str for each in options_of(name)):
        raise Unsupported("an attribute whose name varies this widely", "name it, or use a dict")
    return path.each(name, action)


@handles(getattr)
def _getattr(path: PathState, owner: Any, name: Any, default: Any = UNBOUND, /) -> Any:
    return _by_name(
        path, name, lambda text: attribute(path, owner, text, None if default is UNBOUND else lambda: default)
    )


@handles(hasattr)
def _hasattr(path: PathState, owner: Any, name: Any, /) -> Truth:
    found = _by_name(path, name, lambda text: attribute(path, owner, text, lambda: UNBOUND))
    return terms.any_of(guard for guard, variant in variants(found) if variant is not UNBOUND)


@handles(setattr, always=True)
def _setattr(path: PathState, owner: Any, name: Any, value: Any, /) -> None:
    _by_name(path, name, lambda text: set_attribute(path, owner, text, value))


@handles(type)
def _type(path: PathState, value: Any, /) -> Any:
    def of_variant(variant: Any) -> type:
        classes = (decimals.type_of(variant),) if is_known(variant) else _classes(variant)
        if len(classes) != 1:
            raise Unsupported("type() of this kind of value", "use isinstance()")
        return float if classes[0] is Uniform else classes[0]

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
    if isinstance(value, SymbolicIterator | Generator | DictView) and cls in (dict, list, tuple, str, int):
        return False
    answers = {path.run_concretely(issubclass, possible, cls) for possible in _classes(value)}
    if class_of(value) is Uniform:
        answers = {path.run_concretely(isinstance, 0.5, cls) or answers.pop()}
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
    if isinstance(value, Record | Ref | Scalar | BuiltinError):
        return (value.cls,)
    if isinstance(value, SymbolicSet | UnreadText):
        return (str,) if value is UNREAD_TEXT else (frozenset,)
    if is_tuple(value) or is_list(value):
        return (tuple,) if is_tuple(value) else (list,)
    return (dict,) if is_dict(value) else (range,) if isinstance(value, SymbolicRange) else ()


@handles(dataclasses.replace)
def _replace(path: PathState, original: Any, /, **changes: Any) -> Any:
    def of_variant(value: Any) -> Any:
        path.fail_if(is_named_tuple(class_of(value)))
        return _replaced(path, value, **changes)

    return path.each(original, of_variant)


def _replaced(path: PathState, original: Any, /, **changes: Any) -> Any:
    cls = class_of(original)
    if original is None or (is_transparent(cls) and changes.keys() - fields_of(original).keys()):
        path.fail()
    if is_transparent(cls):
        return record(cls, fields_of(original) | changes)
    fields = getattr(cls, "__dataclass_fields__", {})
    if not fields or len(fields) != len(dataclasses.fields(cls)) or not all(each.init for each in fields.values()):
        raise opaque_class(cls)
    return path.call(
        cls, **{name: attribute(path, original, name) for name in fields if name not in changes}, **changes
    )


def opaque_class(cls: type) -> Unsupported:
    return Unsupported(
        f"building a {cls.__name__} from values that vary",
        "use a named tuple, a dataclass with plain fields, or a class with no __new__, __getattr__ or __setattr__",
    )
