"""How each class of object is taken apart into a list of parts, and made again from them."""

import io
import logging
import re
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy

from ...language.core.exact_numbers import is_frozen_dataclass
from ...language.core.frozen_dict import FrozenDict
from ...language.core.strict_equality import attributes_of, native_base, slots_of
from ...language.core.transformer import HELPER
from ..fingerprint import treat_as_atom

Parts = list[Any]


class Uncopyable(Exception):
    """A value whose contents cannot all be read."""

    def __init__(self, value: object, what: str = "") -> None:
        self.value, self.what, self.path = value, what or f"a {type(value).__name__}", ""

    def __str__(self) -> str:
        return (
            f"A state must be possible to copy, but state{self.path} is {self.what}. "
            "Keep numbers, strings, collections and objects in it, such as a list and a position in that list."
        )


class Same:
    """Equal only for one object, which it keeps alive."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Same and self.value is other.value


class Names:
    """The names of an object's attributes, in order. There is one for each sequence of names."""

    __slots__ = ("names",)

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names


class _NameTable(dict[tuple[str, ...], Names]):
    def __missing__(self, names: tuple[str, ...]) -> Names:
        return self.setdefault(names, Names(names))


_names = _NameTable()
treat_as_atom(Same, Names)


@dataclass(frozen=True, slots=True)
class Kind:
    """An object is either made `blank` and then filled, so that it can be part of a cycle, or built from its parts."""

    parts: Callable[[Any], Parts]
    blank: Callable[[Any], Any] | None = None  # from the original
    fill: Callable[[Any, Parts], None] | None = None  # replaces all that the object holds
    build: Callable[[Any, Parts], Any] | None = None  # from the original and new parts
    is_value: bool = False  # whether it is immutable if its parts are
    hashes: bool = False  # whether filling it hashes parts
    is_unordered: bool = False


def _fill_list(value: Any, parts: Parts) -> None:
    list.__setitem__(value, slice(None), parts)


def _fill_set(value: Any, parts: Parts) -> None:
    set.clear(value)
    set.update(value, parts)


def _fill_dict(value: Any, parts: Parts) -> None:
    dict.clear(value)
    dict.update(value, zip(parts, parts[len(parts) // 2 :]))  # noqa: B905


def _fill_default_dict(value: Any, parts: Parts) -> None:
    value.default_factory = parts[0]
    _fill_dict(value, parts[1:])


def _fill_ordered_dict(value: Any, parts: Parts) -> None:
    OrderedDict.clear(value)
    for key, item in zip(parts, parts[len(parts) // 2 :], strict=False):
        OrderedDict.__setitem__(value, key, item)


def _fill_deque(value: Any, parts: Parts) -> None:
    deque.__init__(value, parts[1:], parts[0])


def _dict_attribute_parts(value: Any) -> Parts:
    attributes = value.__dict__
    return [_names[tuple(attributes)], *attributes.values()]


def _fill_dict_attributes(value: Any, parts: Parts) -> None:
    attributes = value.__dict__
    attributes.clear()
    attributes.update(zip(parts[0].names, parts[1:]))  # noqa: B905


def _attribute_parts(value: Any) -> Parts:
    attributes = attributes_of(value)
    return [_names[tuple(attributes)], *attributes.values()]


def _fill_attributes(value: Any, parts: Parts) -> None:
    slots: dict[str, MemberDescriptorType] = slots_of(type(value))  # type: ignore[arg-type]
    for name in attributes_of(value):
        slots[name].__delete__(value) if name in slots else vars(value).pop(name)
    for name, part in zip(parts[0].names, parts[1:], strict=True):
        slots[name].__set__(value, part) if name in slots else vars(value).__setitem__(name, part)


def _cell_parts(cell: CellType) -> Parts:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _fill_cell(cell: CellType, parts: Parts) -> None:
    if parts:
        cell.cell_contents = parts[0]
    else:
        del cell.cell_contents


def _function_parts(function: FunctionType) -> Parts:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    held = [Same(cell) if name.startswith(HELPER) else cell for name, cell in cells]
    defaults = function.__defaults__, function.__kwdefaults__
    return [Same(function.__code__), Same(function.__globals__), vars(function) or None, *defaults, *held]


def _build_function(original: FunctionType, parts: Parts) -> FunctionType:
    code, namespace, attributes, defaults, keyword_defaults, *held = parts
    cells = tuple(cell.value if type(cell) is Same else cell for cell in held)
    function = FunctionType(code.value, namespace.value, original.__name__, defaults, cells)
    function.__kwdefaults__, function.__dict__ = keyword_defaults, {} if attributes is None else attributes
    return function


def _builtin_parts(method: Any) -> Parts:
    owner = method.__self__
    return [Same(method), None] if owner is None or type(owner) is ModuleType else [method.__name__, owner]


def _build_builtin(original: Any, parts: Parts) -> Any:
    return original if parts[1] is None else getattr(parts[1], parts[0])


def _array_parts(array: Any) -> Parts:
    if array.dtype.hasobject:
        return [array.dtype.str, array.shape, *array.flat]
    return [str(array.dtype.descr) if array.dtype.names else array.dtype.str, array.shape, array.tobytes()]


def _fill_array(array: Any, parts: Parts) -> None:
    if array.dtype.hasobject:
        for position, item in zip(numpy.ndindex(array.shape), parts[2:], strict=True):
            array[position] = item
    else:
        array[...] = numpy.frombuffer(parts[2], array.dtype).reshape(array.shape)


def _reduced_parts(value: Any) -> Parts:
    """What pickling would store."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        raise Uncopyable(value) from None
    if isinstance(reduced, str):
        return [Same(value)]
    make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    return [make, arguments, state, tuple(items or ()), tuple(pairs or ())]


def _build_reduced(original: Any, parts: Parts) -> Any:
    if len(parts) == 1:
        return original
    make, arguments, state, items, pairs = parts
    value = make(*arguments)
    if state is not None and hasattr(value, "__setstate__"):
        value.__setstate__(state)
    elif state is not None:
        for attributes in state if type(state) is tuple else (state,):
            for name, part in (attributes or {}).items():
                object.__setattr__(value, name, part)
    for item in items:
        value.append(item)
    for key, item in pairs:
        value[key] = item
    return value


def _refuse(value: Any) -> Parts:
    raise Uncopyable(value)


def _blank(base: Any) -> Callable[[Any], Any]:
    return lambda original: base.__new__(type(original))


def _with_attributes(base: Kind) -> Kind:
    """The kind of a subclass of a container. Its attributes come last, and then their names."""

    def parts(value: Any) -> Parts:
        names, *attributes = _attribute_parts(value)
        return [*base.parts(value), *attributes, names]

    def fill(value: Any, parts: Parts) -> None:
        assert base.fill is not None
        size = len(parts) - 1 - len(parts[-1].names)
        _fill_attributes(value, [parts[-1], *parts[size:-1]])
        base.fill(value, parts[:size])

    return Kind(parts, base.blank, fill, hashes=base.hashes)


def _mapping_parts(base: Any) -> Callable[[Any], Parts]:
    return lambda value: [*base.keys(value), *base.values(value)]


_CONTAINERS: dict[type, Kind] = {
    list: Kind(list.copy, _blank(list), _fill_list),
    dict: Kind(_mapping_parts(dict), _blank(dict), _fill_dict, hashes=True),
    set: Kind(lambda value: [*set.__iter__(value)], _blank(set), _fill_set, hashes=True, is_unordered=True),
    deque: Kind(lambda value: [value.maxlen, *deque.__iter__(value)], _blank(deque), _fill_deque),
    OrderedDict: Kind(_mapping_parts(OrderedDict), _blank(OrderedDict), _fill_ordered_dict, hashes=True),
    defaultdict: Kind(
        lambda value: [value.default_factory, *dict.keys(value), *dict.values(value)],
        _blank(defaultdict),
        _fill_default_dict,
        hashes=True,
    ),
}
REDUCED = Kind(_reduced_parts, build=_build_reduced)
_BY_IDENTITY = Kind(lambda value: [Same(value)], build=lambda original, _: original, is_value=True)
_TUPLE = Kind(lambda t: [*tuple.__iter__(t)], build=lambda t, parts: tuple.__new__(type(t), parts), is_value=True)
_FROZEN_SET = Kind(list, build=lambda original, parts: type(original)(parts), is_value=True, is_unordered=True)
# What pickling stores of these has a copy of what they read, and so would not follow later changes to it.
_DETACHING = tuple(
    type(made)  # type: ignore[var-annotated]
    for mapping in ({}, OrderedDict[int, int]())
    for view in (mapping.keys(), mapping.values(), mapping.items())
    for made in (view, iter(view), reversed(view))
)


class _Kinds(dict[type, Kind]):
    def __missing__(self, cls: type) -> Kind:
        return self.setdefault(cls, _kind_for(cls))


def _kind_for(cls: type) -> Kind:
    base = native_base(cls)
    if issubclass(cls, logging.Logger | ModuleType | re.Pattern | io.TextIOWrapper | numpy.dtype):
        return _BY_IDENTITY
    if issubclass(cls, tuple | frozenset):
        return _TUPLE if issubclass(cls, tuple) else _FROZEN_SET
    if base in (object, SimpleNamespace):
        is_value = is_frozen_dataclass(cls)
        if slots_of(cls) or not cls.__dictoffset__:  # type: ignore[arg-type]
            return Kind(_attribute_parts, _blank(base), _fill_attributes, is_value=is_value)
        return Kind(_dict_attribute_parts, _blank(base), _fill_dict_attributes, is_value=is_value)
    return _with_attributes(_CONTAINERS[base]) if base in _CONTAINERS else REDUCED


KINDS = _Kinds(
    {
        **_CONTAINERS,
        **dict.fromkeys((GeneratorType, type(iter(set[int]())), *_DETACHING), Kind(_refuse)),
        OrderedDict: _with_attributes(_CONTAINERS[OrderedDict]),
        FrozenDict: Kind(_mapping_parts(dict), _blank(dict), _fill_dict, is_value=True, hashes=True),
        bytearray: Kind(lambda value: [bytes(value)], _blank(bytearray), lambda value, parts: value.__init__(*parts)),
        CellType: Kind(_cell_parts, lambda _: CellType(), _fill_cell),
        FunctionType: Kind(_function_parts, build=_build_function, is_value=True),
        MethodType: Kind(lambda m: [m.__func__, m.__self__], build=lambda _, parts: MethodType(*parts), is_value=True),
        BuiltinFunctionType: Kind(_builtin_parts, build=_build_builtin, is_value=True),
        partial: Kind(
            lambda call: [call.func, call.args, call.keywords],
            build=lambda _, parts: partial(parts[0], *parts[1], **parts[2]),
        ),
        numpy.ndarray: Kind(_array_parts, numpy.empty_like, _fill_array),
    }
)
