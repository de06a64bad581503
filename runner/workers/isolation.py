"""Telling whether a contract left anything behind that the next one could see.

Importing the user's modules again for each contract isolates them by construction. A `Snapshot` lets that import be
skipped when every object that the modules can reach is as it was, and it answers "changed" whenever it cannot tell.
Libraries are not imported again, so a change to one calls for a new process.
"""

import builtins
import copyreg
import datetime
import decimal
import functools
import gc
import operator
import os
import pickle
import re
import sys
import threading
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import Enum, auto
from fractions import Fraction
from itertools import chain
from pathlib import PurePath
from typing import Any

from ...language.core.cached_functions import CACHED_FUNCTION
from ...language.core.ownership import OWN_MODULES
from ...language.core.runtime import IMMUTABLE_TYPE, runtime
from ..project.dependencies import is_local

_CONSTANTS = {
    *(type(None), bool, int, float, complex, str, bytes, range, Fraction, decimal.Decimal, re.Pattern),
    *(datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone),
    *(types.CodeType, types.EllipsisType, types.GenericAlias, types.UnionType, types.ModuleType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType, types.WrapperDescriptorType),
}
# No rule computes with the state of these. The environment is compared separately.
_IGNORED = (PurePath, weakref.ref, type(os.environ), type(threading.Lock()), type(threading.RLock()))
_IGNORED_MODULES = {"_abc", "_frozen_importlib", "_frozen_importlib_external", "logging", "typing", "hypothesis"}
_SIZED = (dict, list, set, deque)
# Built-in types whose whole state is the references that the garbage collector lists, and a dict's keys.
_TRANSPARENT = {
    *(object, tuple, frozenset, slice, *_SIZED, defaultdict, OrderedDict, property, staticmethod, classmethod),
    *(types.CellType, types.MappingProxyType, types.MethodType, types.BuiltinFunctionType, types.SimpleNamespace),
    *(functools.partial, operator.attrgetter, operator.itemgetter),
}


class _Kind(Enum):
    CONSTANT = auto()
    CLASS = auto()
    FUNCTION = auto()
    CACHE = auto()
    OURS = auto()  # of ruleproof's own: it may hold the user's values, and its own fields are bookkeeping
    TRANSPARENT = auto()
    OPAQUE = auto()  # keeps state in C, as an array, an iterator or a generator of random numbers does


def _kind_of(cls: type) -> _Kind:
    module = str(cls.__module__)
    if issubclass(cls, type):
        return _Kind.CLASS
    if cls in _CONSTANTS or issubclass(cls, _IGNORED) or module.partition(".")[0] in _IGNORED_MODULES:
        return _Kind.CONSTANT
    if cls is types.FunctionType:
        return _Kind.FUNCTION
    if cls is CACHED_FUNCTION:
        return _Kind.CACHE
    if module.startswith(OWN_MODULES):
        return _Kind.OURS
    is_plain = all(base in _TRANSPARENT or base in _CONSTANTS or not _is_compiled(base) for base in cls.__mro__)
    return _Kind.TRANSPARENT if is_plain else _Kind.OPAQUE


def _is_compiled(cls: type) -> bool:
    return bool(cls.__flags__ & IMMUTABLE_TYPE) or isinstance(vars(cls).get("__new__"), types.BuiltinFunctionType)


def _pickled(value: object) -> object:
    """The state of an opaque value, or an object that equals no other if it cannot be read."""
    try:
        return pickle.dumps(value)
    except Exception:  # A user's own __reduce__ may raise anything.
        return object()


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    """Its globals are left out: they are a module of the user's, which is a root, or else a library."""
    return function.__code__, function.__defaults__, function.__kwdefaults__, function.__closure__, function.__dict__


def _are_identical(these: Collection[Any], those: Collection[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


def _process_state() -> tuple[object, ...]:
    context = decimal.getcontext()
    variables = dict(vars(os.environ)["_data"])  # Reading each by name is slow while inputs are recorded.
    return variables, os.getcwd(), sys.getrecursionlimit(), context.prec, context.rounding, dict(context.traps)


@contextmanager
def restoring_process_state() -> Iterator[None]:
    environment, folder, depth = dict(os.environ), os.getcwd(), sys.getrecursionlimit()
    context = decimal.getcontext().copy()
    try:
        yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        os.chdir(folder)
        sys.setrecursionlimit(depth)
        decimal.setcontext(context)


class Snapshot:
    """Every reference that is held by an object which some modules can reach."""

    def __init__(self, modules: Collection[types.ModuleType]) -> None:
        self._objects: list[Any] = []
        self._functions: list[types.FunctionType] = []
        self._opaque: list[Any] = []
        self._empty_caches: list[Any] = []
        self._filled_caches: list[Any] = []
        self._collect(modules)
        self._dicts = [each for each in self._objects if isinstance(each, dict)]
        self._sized = [each for each in self._objects if isinstance(each, _SIZED)]
        self._values, self._references = self._read_values(), self._read_references()

    def has_changed(self) -> bool:
        return not _are_identical(self._references, self._read_references()) or self._values != self._read_values()

    def clear_caches(self) -> bool:
        """Empty the caches that were empty. Returns whether any had been filled."""
        filled = [cache for cache in self._empty_caches if cache.cache_info().currsize]
        for cache in filled:
            cache.cache_clear()
        return bool(filled)

    def _read_references(self) -> list[Any]:
        functions = chain.from_iterable(map(_function_parts, self._functions))
        return [*gc.get_referents(*self._objects), *chain.from_iterable(self._dicts), *functions]

    def _read_values(self) -> tuple[object, ...]:
        misses = [cache.cache_info().misses for cache in self._filled_caches]
        return list(map(len, self._sized)), misses, list(map(_pickled, self._opaque)), _process_state()

    def _collect(self, modules: Collection[types.ModuleType]) -> None:
        names = {module.__name__ for module in modules}
        kind_of: Callable[[type], _Kind] = functools.cache(_kind_of)
        seen: dict[int, Any] = {id(vars(builtins)): None}
        pending: list[Any] = [vars(module) for module in modules]
        while pending:
            value = pending.pop()
            if (kind := kind_of(type(value))) is not _Kind.CONSTANT and id(value) not in seen:
                seen[id(value)] = value
                if kind is not _Kind.CLASS or value.__module__ in names or value.__module__ == "types":
                    pending += self._record(value, kind)

    def _record(self, value: Any, kind: _Kind) -> Iterable[Any]:
        """Returns what the value refers to."""
        if kind is _Kind.FUNCTION:
            self._functions.append(value)
            return _function_parts(value)
        # Python makes a class's __slotnames__ and an instance's dict on first use, which would look like a change.
        if kind is _Kind.CLASS:
            copyreg._slotnames(value)  # type: ignore[attr-defined]
        attributes = vars(value) if type(value).__dictoffset__ else {}
        if kind is _Kind.OURS:
            return [*attributes.values(), *(part for part in gc.get_referents(value) if part is not attributes)]
        if kind is _Kind.CACHE and str(value.__module__).startswith("ruleproof.language."):  # such as `dice`
            return []
        if kind is _Kind.CACHE and not value.cache_info().currsize:
            self._empty_caches.append(value)
            return [attributes]
        if kind is _Kind.CACHE:
            self._filled_caches.append(value)
        elif kind is _Kind.OPAQUE:
            self._opaque.append(value)
        elif type(value) is not tuple:
            self._objects.append(value)
        return [*gc.get_referents(value), *value] if type(value) is dict else gc.get_referents(value)


class Libraries:
    """The public data of the libraries that users' code imports, as it was before that code could change it."""

    def __init__(self) -> None:
        self._contents: dict[int, tuple[Any, list[Any]]] = {}
        self._preloaded = frozenset(sys.modules)

    def has_changed(self) -> bool:
        return not all(_are_identical(parts, _public_parts(value)) for value, parts in self._contents.values())

    def accept_changes(self) -> None:
        self._contents = {key: (value, _public_parts(value)) for key, (value, _) in self._contents.items()}

    def watching_imports(self, on_import: Callable[[str], None]) -> AbstractContextManager[None]:
        """`on_import` is given the name in each absolute import that users' code makes."""
        original: Callable[..., Any] = builtins.__import__

        def __import__(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            module = original(name, globals, locals, fromlist, level)
            if not level and globals and _is_local(globals.get("__file__") or "<none>"):
                self._add(sys.modules.get(name, module))
                on_import(name)
            return module

        return runtime.patched(builtins, {"__import__": __import__})

    def _add(self, module: types.ModuleType) -> None:
        package = module.__name__.partition(".")[0]
        places = [getattr(module, "__file__", None) or "<none>", *getattr(module, "__path__", ())]
        if id(module) in self._contents or package in ("sys", "ruleproof") or any(map(_is_local, places)):
            return
        # Only a package that users' code imported first can hold rules. For the others, the top level is enough.
        is_deep = package not in self._preloaded and package not in sys.stdlib_module_names
        submodules = [each for name, each in list(sys.modules.items()) if is_deep and name.partition(".")[0] == package]
        pending: list[Any] = [module, *submodules]
        while pending:
            value = pending.pop()
            is_member = (
                is_deep and _module_name_of(value).partition(".")[0] == package and type(value).__dictoffset__ != 0
            )
            if (is_member or isinstance(value, (*_SIZED, tuple, types.ModuleType))) and id(value) not in self._contents:
                self._contents[id(value)] = value, _public_parts(value)
                pending += self._contents[id(value)][1]


_is_local = functools.cache(is_local)


def _module_name_of(value: object) -> str:
    return str((value if isinstance(value, type) else type(value)).__module__)


def _public_parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*dict.keys(value), *dict.values(value)]
    if isinstance(value, (*_SIZED, tuple)):
        return list(value)
    # A submodule that is imported later becomes an attribute of its package, which changes no data.
    public = (part for name, part in vars(value).items() if not name.startswith("_"))
    return [part for part in public if not isinstance(part, types.ModuleType)]
