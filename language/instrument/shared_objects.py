"""The objects that exist outside any run: those that a module, a class, a game, a policy or a cache holds.

A state refers to one of these and never copies it, so that `is` and lookups by identity work as in the real game.
"""

import gc
import logging
import sys
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ..core.ownership import is_library_file, is_users_file
from ..core.runtime import runtime
from .cached_results import watched_results

_LEAVES = {int, str, float, bool, bytes, type(None), CodeType, FrameType, logging.Logger, logging.RootLogger}


class SharedObjects:
    """It only grows, and holds its objects, so that no identity is used twice."""

    def __init__(self) -> None:
        self.by_id: dict[int, Any] = {}
        self.contents: dict[int, Any] = {}  # for those that a state has referred to, what they held at the time
        self._modules = 0
        self._cached: object = None
        self._packages: set[str] = set()  # installed ones that hold rules

    def add_rules(self, game: object, policies: Iterable[object]) -> None:
        if id(game) not in self.by_id or len(sys.modules) != self._modules:
            self._packages.update(cls.__module__.partition(".")[0] for cls in type(game).__mro__)
            self._modules = len(sys.modules)
            self.add([game, *filter(self._holds_rules, list(sys.modules.values()))])
        self.add(policies)

    def add_cached_results(self) -> None:
        if (results := watched_results()) and (latest := (len(results), next(reversed(results)))) != self._cached:
            self._cached = latest
            self.add(results[identity][0] for identity in results.keys() - self.by_id.keys())

    def add(self, roots: Iterable[Any]) -> None:
        pending, found = list(roots), self.by_id
        while pending:
            value = pending.pop()
            if type(value) not in _LEAVES and id(value) not in found:
                found[id(value)] = value
                if not issubclass(type(value), FunctionType | type | ModuleType) or self._holds_rules(value):
                    pending += gc.get_referents(value)

    def _holds_rules(self, value: Any) -> bool:
        """Whether a function, a class or a module is the user's own."""
        name: object
        file: object
        if isinstance(value, FunctionType):
            name, file = value.__module__ or "", value.__code__.co_filename
        elif not isinstance(value, type):
            name, file = (getattr(value, "__dict__", {}).get(each) for each in ("__name__", "__file__"))
        elif (module := sys.modules.get(value.__module__)) is None:
            return True
        else:
            return self._holds_rules(module)
        if not isinstance(file, str) or not is_users_file(file):
            return False
        return not is_library_file(file) or str(name).partition(".")[0] in self._packages

    def name_of(self, value: object) -> str | None:
        """The global or the attribute of a class that holds this very object."""
        for holder in self.by_id.values():
            if issubclass(type(holder), type | ModuleType) and self._holds_rules(holder):
                for name, held in vars(holder).items():
                    if held is value:
                        return f"{holder.__name__}.{name}" if isinstance(holder, type) else name
        return None


def shared_objects() -> SharedObjects:
    return runtime.install_once(SharedObjects)
