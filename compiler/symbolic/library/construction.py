"""Making and copying instances of the user's classes."""

import copy
import dataclasses
import inspect
from functools import partial
from types import FunctionType, WrapperDescriptorType
from typing import Any

from ....language.core.annotations import signature_of
from ....language.core.exact_numbers import field_names, is_frozen_dataclass, is_named_tuple
from ....language.draws.sources import RandomSource
from ...ir.terms import Term
from ..core.known_values import class_member, holds_generator, is_followed, is_frozen
from ..core.path_state import PathState
from ..core.record_classes import is_transparent
from ..core.values import (
    Alias,
    Attributes,
    InstanceRef,
    Record,
    Ref,
    Scalar,
    Seq,
    SymbolicSet,
    SymbolicUnion,
    UnreadText,
    Unsupported,
    class_of,
    has_part,
    is_known,
    is_unread,
    present,
    record,
    seq,
)
from ..operations.snapshots import freeze, thaw
from .cards import copy_of_object
from .objects import attribute, opaque_class, set_attribute, store_attribute
from .registry import handles

_COPY_HOOKS = ("__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")


def construct(path: PathState, cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if is_transparent(cls):
        return _new_record(path, cls, arguments, keywords)
    path.fail_if(inspect.isabstract(cls))
    stored = {"args": seq(present(arguments))} if issubclass(cls, BaseException) else {}
    made = path.allocate(InstanceRef(cls), Attributes(stored))
    result = path.call(class_member(cls, "__init__"), made, *arguments, **keywords)
    path.each(result, lambda each: path.fail_if(each is not None))
    return made


def _new_record(path: PathState, cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    signature = signature_of(cls)
    if set(signature.parameters) != set(field_names(cls)):
        raise opaque_class(cls)
    given = path.run_concretely(signature.bind, *arguments, **keywords).arguments
    factories = {} if is_named_tuple(cls) else {f.name: f.default_factory for f in dataclasses.fields(cls)}

    def default(name: str) -> Any:
        factory = factories.get(name)
        return path.call(factory) if callable(factory) else signature.parameters[name].default

    return record(cls, {name: given[name] if name in given else default(name) for name in field_names(cls)})


def is_stock_initialiser(callee: Any) -> bool:
    """Whether it is an `__init__` that has no source: one that @dataclass wrote, or a built-in one."""
    is_generated = isinstance(callee, FunctionType) and callee.__code__.co_filename == "<string>"
    return (is_generated or isinstance(callee, WrapperDescriptorType)) and callee.__name__ == "__init__"


def initialise(path: PathState, callee: Any, made: InstanceRef, /, *arguments: Any, **keywords: Any) -> None:
    if isinstance(callee, WrapperDescriptorType):
        if issubclass(callee.__objclass__, BaseException) and not keywords:
            return store_attribute(path, made, "args", seq(present(arguments)))
        if callee.__objclass__ is not object or issubclass(made.cls, BaseException):
            raise opaque_class(made.cls)
        return path.fail_if(bool(arguments or keywords))
    cls = next((base for base in made.cls.__mro__ if vars(base).get("__init__") is callee), None)
    if cls is None or not dataclasses.is_dataclass(cls):
        raise opaque_class(made.cls)
    given = path.run_concretely(signature_of(callee).bind, made, *arguments, **keywords).arguments
    stored = {field.name for field in dataclasses.fields(cls)}
    assign = partial(path.call, object.__setattr__) if is_frozen_dataclass(cls) else partial(set_attribute, path)  # type: ignore[arg-type]
    for field in dataclasses.fields(cls):
        if field.init and field.name in given:
            assign(made, field.name, given[field.name])
        elif field.default_factory is not dataclasses.MISSING:
            assign(made, field.name, path.call(field.default_factory))
        elif field.default is not dataclasses.MISSING and (field.init or "__slots__" in vars(cls)):
            assign(made, field.name, field.default)
    if "__post_init__" in callee.__code__.co_names:
        passed = signature_of(callee).parameters
        extra = [
            given.get(name, passed[name].default) for name in cls.__dataclass_fields__ if name in passed.keys() - stored
        ]
        path.call(attribute(path, made, "__post_init__"), *extra)


def _require_plain_copies(cls: Any) -> None:
    if any(is_followed(class_member(cls, name)) for name in _COPY_HOOKS):
        raise Unsupported("copying an object that has its own way to be copied", "call that method")


@handles(copy.copy)
def _copy(path: PathState, value: Any, /) -> Any:
    def of_variant(variant: Any) -> Any:
        if is_known(variant) and not isinstance(variant, RandomSource):
            return path.call(copy.copy, variant)
        _require_plain_copies(class_of(variant))
        return copy_of_object(path, variant) if isinstance(variant, Ref) else require_copyable(variant)

    def require_copyable(variant: Any) -> Any:
        if not isinstance(variant, Term | Scalar | Seq | Record | SymbolicSet | UnreadText):
            raise Unsupported("copying this kind of value", "copy lists, dicts, sets and plain objects")
        return variant

    return path.each(value, of_variant)


def _is_uncopyable(part: Any) -> bool:
    if isinstance(part, Record):
        _require_plain_copies(getattr(part.cls, "original", part.cls))
    if is_known(part):
        return not is_frozen(part, {}) or holds_generator(part)
    return is_unread(part) or not isinstance(
        part, SymbolicUnion | Scalar | Seq | Record | SymbolicSet | UnreadText | Alias
    )


@handles(copy.deepcopy)
def _deepcopy(path: PathState, value: Any, /) -> Any:
    if has_part(snapshot := freeze(path, value), _is_uncopyable):
        raise Unsupported("copying this kind of value", "copy lists, dicts, sets and plain objects")
    return thaw(path, snapshot)
