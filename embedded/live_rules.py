"""Giving code that is already loaded the checks that a worker compiles into it on import, for a while.

The functions that a question can reach get new code objects, and the names under which they imported a source of luck
or time get its intercepted form. Everything is put back afterwards.
"""

import ast
import gc
import os
import random
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy.random

from ..interpreter.randomness.interception import intercept
from ..interpreter.user_errors import place_of
from ..language.core.cached_functions import CACHED_FUNCTION
from ..language.core.errors import ModelError
from ..language.core.own_packages import is_in_own_package
from ..language.core.reachability import Reachable
from ..language.core.runtime import runtime
from ..language.core.source import nested_code
from ..language.core.transformer import HELPER
from ..language.instrument.exact_rewrite import (
    Rewriter,
    bare_copy,
    compile_nested,
    definition_of,
    is_exact,
    outer_names_of,
)
from ..language.instrument.passes import instrument
from ..language.instrument.unmarked import Unmarked
from ..runner.project.dependencies import BUNDLED_FOLDERS, is_local

_INTERCEPTED = (random, numpy.random, time, os, uuid)
_ANY_GLOBAL = {"globals", "eval", "exec", "vars"}
_LEAVES = {int, bool, str, float, bytes, type(None), CodeType}


def _is_rules_file(file: object) -> bool:
    return isinstance(file, str) and (is_local(file) or file.startswith(BUNDLED_FOLDERS) or is_in_own_package(file))


def _holds_rules(module: ModuleType | None) -> bool:
    """A notebook's module has no file."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return module is None or _is_rules_file(file) or (file is None and module.__name__ == "__main__")


def _names_in(function: FunctionType) -> set[str]:
    names = {name for code in nested_code(function.__code__) for name in code.co_names}
    constants = {each for code in nested_code(function.__code__) for each in code.co_consts if type(each) is str}
    return names | constants if names & _ANY_GLOBAL else names


class LiveRules:
    def __init__(self, root: object) -> None:
        self._namespaces: dict[int, dict[str, Any]] = {}
        self._held: dict[int, object] = {}  # what is reached other than as a global
        reachable = Reachable[Any](self._referents, key=id)
        reachable.add([root])
        self._found = list(reachable.found.values())
        functions = [each for each in self._found if type(each) is FunctionType]
        self._functions = [each for each in functions if _is_rules_file(each.__code__.co_filename)]
        # Those of a module that a check has imported, or that are exact, have their checks already.
        self._plain = [f for f in self._functions if not is_exact(f.__code__) and f"{HELPER}0" not in f.__globals__]

    def _referents(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if issubclass(kind, ModuleType):
            return self._globals(vars(value), vars(value)) if _holds_rules(value) else ()
        if kind is FunctionType:
            own = [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
            if not _is_rules_file(value.__code__.co_filename):
                return self._hold(own)
            names = _names_in(value)
            names = value.__globals__.keys() if names & {"globals"} else names
            return [*self._hold(own), *self._globals(value.__globals__, names), *map(sys.modules.get, names)]
        if issubclass(kind, type):
            return self._hold([*vars(value).values(), *value.__bases__]) if self._is_own(value) else ()
        is_container = issubclass(kind, dict | list | tuple | set | frozenset)
        module = str(kind.__module__).partition(".")[0]
        if (
            is_container
            or self._is_own(kind)
            or module in ("builtins", "collections", "functools", "types", "ruleproof")
        ):
            return self._hold(gc.get_referents(value))
        return ()

    def _is_own(self, cls: type) -> bool:
        return _holds_rules(sys.modules.get(cls.__module__))

    def _hold(self, values: Iterable[Any]) -> list[Any]:
        kept = [each for each in values if type(each) not in _LEAVES]
        self._held |= {id(each): each for each in kept}
        return kept

    def _globals(self, namespace: dict[str, Any], names: Iterable[str]) -> list[Any]:
        self._namespaces[id(namespace)] = namespace
        return [namespace[name] for name in list(names) if name in namespace and not name.startswith("__")]

    def intercept_luck_and_time(self) -> None:
        """Until the runtime's scope ends. `from random import randint` took the function before it was intercepted."""
        before = [(module, dict(vars(module))) for module in _INTERCEPTED]
        intercept()
        changed = {
            id(old): (name, vars(module)[name])
            for module, members in before
            for name, old in members.items()
            if vars(module).get(name, old) is not old
        }
        for key in changed.keys() & self._held.keys():
            raise ModelError(
                f"The rules keep {changed[key][0]} in a default, a closure or a container, where solve() cannot "
                "watch it. Call it by its name, as in random.randint(1, 6)."
            )
        for namespace in self._namespaces.values():
            for name, value in list(namespace.items()):
                if id(value) in changed:
                    runtime.on_exit(namespace.__setitem__, name, value)
                    namespace[name] = changed[id(value)][1]
        for function in self._functions:  # Checks that ask whether a class is the user's go by its module's file.
            module = sys.modules.get(function.__globals__.get("__name__", ""))
            if module and "__file__" not in vars(module):
                runtime.patch(module, "__file__", function.__code__.co_filename)

    @contextmanager
    def instrumented(self) -> Iterator[None]:
        """In the runtime's present arithmetic."""
        helpers: dict[str, object] = {}
        with ExitStack() as undo:
            for function in self._functions:
                self._note_numbers(function)
            for function in self._plain:
                undo.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = _instrument(function, helpers)
            for namespace in {id(each.__globals__): each.__globals__ for each in self._plain}.values():
                namespace.update(helpers)
                for name in helpers:
                    undo.callback(namespace.pop, name, None)
            for cache in (each for each in self._found if type(each) is CACHED_FUNCTION):
                if any(cache.__wrapped__ is function for function in self._functions):
                    cache.cache_clear()  # What it holds was worked out without the checks.
                    undo.callback(cache.cache_clear)
            yield

    def _note_numbers(self, function: FunctionType) -> None:
        typed = {each for code in nested_code(function.__code__) for each in code.co_consts if type(each) is float}
        runtime.names_fraction |= bool(_names_in(function) & {"Fraction", "fractions"})
        runtime.typed_doubles |= {each for each in typed if _is_typed(function, each)}


def _is_typed(function: FunctionType, number: float) -> bool:
    """Python folds `1 / 3` into a constant too."""
    nodes = ast.walk(definition_of(function.__code__)[0])
    return any(isinstance(node, ast.Constant) and node.value in (number, -number) for node in nodes)


def _instrument(function: FunctionType, helpers: dict[str, object]) -> CodeType:
    old = function.__code__
    definition, source = definition_of(old)
    numbers = Rewriter(source, outer_names_of(old)) if runtime.all_exact else Unmarked(source, {})
    numbers.helpers = helpers
    node = instrument(numbers.visit(bare_copy(definition)), source, helpers)
    code = compile_nested(node, list(old.co_freevars), old)
    if code.co_freevars != old.co_freevars:
        raise ModelError(f"{place_of(function)}: {function.__name__} has changed since it was loaded. Load it again.")
    return code.replace(co_qualname=old.co_qualname)
