"""Giving code that is already loaded the checks that a worker compiles into it on import, for a while.

The functions that a question can reach get new code objects, and the names under which they imported a source of luck
or time get its intercepted form. Everything is put back afterwards.
"""

import ast
import os
import random
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import BuiltinMethodType, CodeType, FunctionType, MethodType

import numpy.random

from ..interpreter.randomness.interception import intercept
from ..interpreter.randomness.sources import Source
from ..interpreter.user_errors import place_of
from ..language.core.cached_functions import CACHED_FUNCTION, track_cached_functions
from ..language.core.errors import ModelError
from ..language.core.runtime import runtime
from ..language.core.source import nested_code
from ..language.core.transformer import HELPER
from ..language.instrument.exact_rewrite import (
    Rewriter,
    bare_copy,
    compile_nested,
    definition_of,
    is_exact,
    loaded_code,
    outer_names_of,
)
from ..language.instrument.passes import instrument
from ..language.instrument.set_order.dict_iteration import watch_collections
from ..language.instrument.unmarked import Unmarked
from .loaded_source import is_as_loaded
from .reachable_objects import ReachableObjects, holds_rules, is_rules_file, names_in

_INTERCEPTED = (random, numpy.random, time, os, uuid)
_GLOBAL_GENERATORS = {random: vars(random)["_inst"], numpy.random: numpy.random.mtrand._rand}
_GENERATORS = (random.Random, numpy.random.Generator, numpy.random.RandomState, numpy.random.BitGenerator)


def _has_no_source(function: FunctionType) -> bool:
    """Whether the user wrote it where it cannot be read. A dataclass's special methods are generated."""
    file, name = function.__code__.co_filename, function.__name__
    is_generated = name.startswith("__") and name.endswith("__") and "__create_fn__" in function.__code__.co_qualname
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    is_users = module is not None and holds_rules(module) and vars(module) is function.__globals__
    return file.startswith("<") and is_users and not (is_generated or is_rules_file(file) or file.startswith("<attrs"))


class LiveRules:
    """Raises `ModelError` for whatever the checks could not cover."""

    def __init__(self, root: object) -> None:
        self._reached = reached = ReachableObjects(root)
        self._functions = [each for each in reached.functions if is_rules_file(each.__code__.co_filename)]
        # A module that a check has imported has its checks already.
        unchecked = [each for each in self._functions if f"{HELPER}0" not in each.__globals__]
        self._plain = [each for each in unchecked if not is_exact(each.__code__)]
        for function in filter(_has_no_source, reached.functions):
            raise ModelError(
                f"The source of {function.__name__} cannot be read from {function.__code__.co_filename}. "
                "Define it in a file, or in a cell that has no magic such as %%time."
            )
        for function in unchecked:
            if not is_as_loaded(
                loaded_code(function.__code__), definition_of(function.__code__)[1], function.__globals__
            ):
                raise ModelError(
                    f"{place_of(function)}: the file has changed since {function.__name__} was loaded from it. "
                    "Load it again, with importlib.reload or a restart."
                )
        self._require_watchable_luck()

    def _require_watchable_luck(self) -> None:
        for value in self._reached.found:
            owner = value.__self__ if type(value) in (MethodType, BuiltinMethodType) else value
            is_global = any(owner is each for each in _GLOBAL_GENERATORS.values())
            if issubclass(type(owner), _GENERATORS) and not (is_global or issubclass(type(owner), Source)):
                raise ModelError(
                    f"The rules use a {type(owner).__name__} that was made before solve(), which cannot tell whether "
                    "its numbers are luck. Call the functions of random or numpy.random, or make it inside the rules."
                )
        for module, generator in _GLOBAL_GENERATORS.items():
            for name in self._reached.names & vars(module).keys() & set(dir(generator)):
                owner = getattr(getattr(module, name), "__self__", None)
                is_method = owner is generator or isinstance(owner, Source)
                if not (is_method or name.startswith("_") or name == "seed"):
                    raise ModelError(
                        f"{module.__name__}.{name} has been replaced, and solve() would undo that. "
                        "Take the patch off, or patch a function of your own that the rules call."
                    )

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
        for key in changed.keys() & self._reached.held.keys():
            raise ModelError(
                f"The rules keep {changed[key][0]} in a default, a closure or a container, where solve() cannot "
                "watch it. Call it by its name, as in random.randint(1, 6)."
            )
        for namespace in self._reached.namespaces.values():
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
            track_cached_functions()
            watch_collections()
            for cache in (each for each in self._reached.found if type(each) is CACHED_FUNCTION):
                if any(cache.__wrapped__ is function for function in self._functions):
                    cache.cache_clear()  # What it holds was worked out without the checks.
                    undo.callback(cache.cache_clear)
                    if cache not in runtime.cached_functions:
                        runtime.cached_functions[cache] = cache.__wrapped__.__code__.co_filename
                        undo.callback(runtime.cached_functions.pop, cache)
            yield

    def _note_numbers(self, function: FunctionType) -> None:
        typed = {each for code in nested_code(function.__code__) for each in code.co_consts if type(each) is float}
        runtime.names_fraction |= bool(names_in(function) & {"Fraction", "fractions"})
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
    return code.replace(co_qualname=old.co_qualname)
