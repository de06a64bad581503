"""The objects that a call can reach before it starts, and a checkpoint that can put their contents back."""

import dis
import functools
import operator
import sys
from array import array as PackedArray
from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from enum import Enum
from itertools import chain
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from ..core.exact_numbers import Opaque
from ..core.frozen_dict import FrozenDict
from ..core.ownership import is_library_file, is_users_file
from ..core.source import nested_code
from ..core.transformer import HELPER

UNSET: Any = object()
_ATOMS = {int, float, str, bool, bytes, type(None), range}
_CONTAINERS = (list, dict, set, deque, bytearray)
_REFLECTION = {"globals", "getattr", "setattr", "vars", "eval", "exec", "__dict__"}


class Variable:
    """A name in a module's namespace, or an attribute of a class, a cell or a function. Its value may be `UNSET`."""

    def __init__(self, holder: Any, name: str, label: str = "") -> None:
        self.holder, self.name, self.label = holder, name, label or name

    def __hash__(self) -> int:
        return hash((id(self.holder), self.name))

    def __eq__(self, other: object) -> bool:
        return type(other) is Variable and other.holder is self.holder and other.name == self.name

    def get(self) -> Any:
        if isinstance(self.holder, dict | type):
            return (self.holder if isinstance(self.holder, dict) else vars(self.holder)).get(self.name, UNSET)
        try:
            return getattr(self.holder, self.name)
        except ValueError:  # The cell is empty.
            return UNSET

    def set(self, value: Any) -> None:
        is_namespace = isinstance(self.holder, dict)
        if value is not UNSET:
            (operator.setitem if is_namespace else setattr)(self.holder, self.name, value)
        elif self.get() is not UNSET:
            (operator.delitem if is_namespace else delattr)(self.holder, self.name)


def is_own(value: Any) -> bool:
    """Whether a function, a class or a module is of the user's own project."""
    if isinstance(value, FunctionType):
        file = value.__code__.co_filename
    elif (module := value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)) is None:
        return True
    else:
        file = vars(module).get("__file__") or "<built in>"
    return is_users_file(file) and not is_library_file(file)


def global_names(code: CodeType, *operations: str) -> Iterator[str]:
    for part in nested_code(code):
        for instruction in dis.get_instructions(part):
            if instruction.opname in operations and not instruction.argval.startswith(HELPER):
                yield instruction.argval


def _is_array(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))


def _slots_of(value: Any) -> list[Any]:
    members = (member for base in type(value).__mro__ if is_own(base) for member in vars(base).values())
    return [member for member in members if type(member) is MemberDescriptorType]


def _slot_value(slot: Any, owner: Any) -> Any:
    return getattr(owner, slot.__name__, UNSET)


class ObjectGraph:
    """A member of a module or a class counts once reachable code uses its name."""

    def __init__(self, roots: Iterable[Any], classes: Iterable[type] = ()) -> None:
        self.objects: dict[int, Any] = {}
        self.referrers: dict[int, list[Any]] = {}  # by identity: the variables and the objects that hold an object
        self.variables: dict[Variable, None] = {}
        self.functions: list[FunctionType] = []
        self.namespaces: dict[int, Any] = {id(cls): cls for cls in classes}  # classes, and modules' dicts
        self._names: set[str] = set()
        self._pending: list[tuple[Any, Any]] = [(root, None) for root in roots]
        while self._pending:
            while self._pending:
                self._visit(*self._pending.pop())
            self._visit_members()

    def _visit_members(self) -> None:
        uses_all = bool(self._names & _REFLECTION)
        for holder in list(self.namespaces.values()):
            is_class = isinstance(holder, type)
            for name, member in list((vars(holder) if is_class else holder).items()):
                if name.startswith("__") and name.endswith("__"):
                    is_used = is_class and isinstance(member, FunctionType) and id(holder) in self.objects
                else:
                    is_used = (uses_all or name in self._names) and not name.startswith((HELPER, "_abc_"))
                if is_used:
                    self._add_variable(Variable(holder, name, f"{holder.__name__}.{name}" if is_class else name))

    def _add_variable(self, variable: Variable) -> None:
        if variable not in self.variables:
            self.variables[variable] = None
            self._pending.append((variable.get(), variable))

    def _visit(self, value: Any, referrer: Any) -> None:
        if type(value) in _ATOMS or value is UNSET:
            return
        self.referrers.setdefault(id(value), []).append(referrer)
        if id(value) in self.objects:
            return
        self.objects[id(value)] = value
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            self.namespaces |= {id(base): base for base in value.__mro__ if is_own(base)}
            self._pending += [(base, None) for base in value.__bases__]
        elif isinstance(value, ModuleType):
            if is_own(value):
                self.namespaces[id(vars(value))] = vars(value)
        else:
            self._pending += [(part, value) for part in _parts_of(value)]
            self._pending.append((type(value), None))

    def _visit_function(self, function: FunctionType) -> None:
        self._pending.append((vars(function).get("__wrapped__"), None))
        if not is_own(function):
            return
        self.functions.append(function)
        self.namespaces[id(function.__globals__)] = function.__globals__
        self._names.update(name for code in nested_code(function.__code__) for name in code.co_names)
        self._pending += [(sys.modules.get(name), None) for name in global_names(function.__code__, "IMPORT_NAME")]
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if not name.startswith(HELPER):
                self._add_variable(Variable(cell, "cell_contents", name))
        for name in ("__defaults__", "__kwdefaults__", "__dict__"):
            self._add_variable(Variable(function, name, f"{function.__name__}.{name}"))


def _has_attributes(value: Any) -> bool:
    return isinstance(value, SimpleNamespace) or (
        is_own(type(value)) and not isinstance(value, Opaque | type | FunctionType | ModuleType | CellType)
    )


def _parts_of(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from chain(dict.keys(value), dict.values(value), [getattr(value, "default_factory", None)])
    elif isinstance(value, list | tuple | set | frozenset | deque):
        yield from value
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, MethodType | property | staticmethod | classmethod | functools.cached_property):
        yield from (getattr(value, name, None) for name in ("__func__", "__self__", "fget", "fset", "func"))
    elif _is_array(value):
        yield from value.flat if value.dtype == object else [value.base]
    elif callable(value) and not _has_attributes(value):
        yield from (getattr(value, name, None) for name in ("__wrapped__", "__self__"))
    if _has_attributes(value):
        yield getattr(value, "__dict__", None)
        yield from (_slot_value(slot, value) for slot in _slots_of(value))


class Checkpoint:
    """What each variable and each mutable object of a graph holds now, one level deep."""

    def __init__(self, graph: ObjectGraph) -> None:
        objects = [value for value in graph.objects.values() if type(value) is not FrozenDict]
        self._containers = [
            (value, type(value), _items_of(value)) for value in objects if isinstance(value, _CONTAINERS)
        ]
        self._arrays = [(each, copy(each)) for each in objects if _is_array(each) or isinstance(each, PackedArray)]
        self._slots = [
            (slot, value, _slot_value(slot, value))
            for value in objects
            if _has_attributes(value) and not isinstance(value, Enum)
            for slot in _slots_of(value)
        ]
        self._namespaces = [(holder, dict(_members(holder))) for holder in graph.namespaces.values()]
        self._others = [(each, each.get()) for each in graph.variables if not isinstance(each.holder, dict | type)]
        self._kinds = [kind for _, kind, _ in self._containers]
        self._mutable = [value for value, *_ in self._containers]
        mappings = [value for value in self._mutable if isinstance(value, dict)]
        mappings += [_members(holder) for holder, _ in self._namespaces]
        self._views = [*self._mutable, *(mapping.values() for mapping in mappings)]
        self._sizes, self._items = list(map(len, self._views)), list(chain.from_iterable(self._views))

    def is_intact(self) -> bool:
        """A quick test, nearly all in C."""
        return (
            list(map(type, self._mutable)) == self._kinds
            and list(map(len, self._views)) == self._sizes
            and all(map(operator.is_, chain.from_iterable(self._views), self._items))
            and all(variable.get() is saved for variable, saved in self._others)
            and all(_slot_value(slot, owner) is saved for slot, owner, saved in self._slots)
            and all(array.tobytes() == saved.tobytes() for array, saved in self._arrays)
        )

    def changed_variables(self) -> list[tuple[Variable, Any]]:
        """Each with the value that it had."""
        found = [(variable, saved) for variable, saved in self._others if variable.get() is not saved]
        for holder, saved in self._namespaces:
            now = _members(holder)
            for name in dict.fromkeys([*saved, *now]):
                if now.get(name, UNSET) is not saved.get(name, UNSET) and not name.startswith(("__", HELPER)):
                    label = f"{holder.__name__}.{name}" if isinstance(holder, type) else name
                    found.append((Variable(holder, name, label), saved.get(name, UNSET)))
        return found

    def changed_objects(self) -> list[Any]:
        return [
            *(value for value, kind, items in self._containers if not _holds(value, kind, items)),
            *(array for array, saved in self._arrays if array.tobytes() != saved.tobytes()),
            *(owner for slot, owner, saved in self._slots if _slot_value(slot, owner) is not saved),
        ]

    def restore(self) -> None:
        for variable, saved in self.changed_variables():
            variable.set(saved)
        for slot, owner, saved in self._slots:
            if _slot_value(slot, owner) is not saved:
                slot.__delete__(owner) if saved is UNSET else slot.__set__(owner, saved)
        for value, kind, items in self._containers:
            if not _holds(value, kind, items):
                _refill(value, kind, items)
        for array, saved in self._arrays:
            if array.tobytes() != saved.tobytes():
                array[... if _is_array(array) else slice(None)] = saved


def _members(holder: Any) -> Any:
    return vars(holder) if isinstance(holder, type) else holder


def _items_of(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _holds(container: Any, kind: type, items: list[Any]) -> bool:
    if type(container) is not kind:
        return False
    now = _items_of(container)
    return len(now) == len(items) and all(map(operator.is_, now, items))


def _refill(container: Any, kind: type, items: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, item in zip(items[: len(items) // 2], items[len(items) // 2 :], strict=True):
            container[key] = item
    else:
        (container.update if isinstance(container, set) else container.extend)(items)
