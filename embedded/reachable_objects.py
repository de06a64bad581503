"""The live objects that a question's rules can reach, by following the names in their code."""

import gc
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..language.core.own_packages import is_in_own_package
from ..language.core.reachability import Reachable
from ..language.core.source import nested_code
from ..runner.project.dependencies import BUNDLED_FOLDERS, is_local

_LEAVES = {int, bool, str, float, bytes, type(None), CodeType}
_ANY_NAME = {"globals", "eval", "exec", "vars", "getattr", "__dict__"}
_TRANSPARENT = ("builtins", "collections", "functools", "types", "ruleproof")  # modules whose objects hold the user's


def is_rules_file(file: object) -> bool:
    return isinstance(file, str) and (is_local(file) or file.startswith(BUNDLED_FOLDERS) or is_in_own_package(file))


def holds_rules(module: ModuleType | None) -> bool:
    """A notebook's module has no file, and one that was loaded by hand may not be listed."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return module is None or is_rules_file(file) or (file is None and module.__name__ == "__main__")


def names_in(function: FunctionType) -> set[str]:
    return {name for code in nested_code(function.__code__) for name in code.co_names}


class ReachableObjects:
    """`held` has, by identity, what is reached other than as a global of one of the `namespaces`."""

    def __init__(self, root: object) -> None:
        self.namespaces: dict[int, dict[str, Any]] = {}
        self.held: dict[int, object] = {}
        self.names: set[str] = set()  # that the rules use
        self._modules: list[ModuleType] = []
        reachable, size = Reachable[Any](self._referents, key=id), 0
        reachable.add([root])
        while size != len(reachable.found):  # A module's member counts once some rule uses its name.
            size = len(reachable.found)
            for module in list(self._modules):
                reachable.add(self._globals(vars(module), vars(module) if self.names & _ANY_NAME else self.names))
        self.found = list(reachable.found.values())
        # From Python 3.14, annotations compile to a function that has no definition in the source.
        self.functions = [each for each in self.found if type(each) is FunctionType and each.__name__ != "__annotate__"]

    def _referents(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if issubclass(kind, ModuleType):
            self._modules += [value] * holds_rules(value)
            return ()
        if kind is FunctionType:
            return self._of_function(value)
        if issubclass(kind, type):
            is_own = holds_rules(sys.modules.get(value.__module__))
            return self._hold([*vars(value).values(), *value.__bases__]) if is_own else ()
        is_transparent = str(kind.__module__).partition(".")[0] in _TRANSPARENT
        is_container = issubclass(kind, dict | list | tuple | set | frozenset)
        if is_container or is_transparent or holds_rules(sys.modules.get(kind.__module__)):
            return self._hold(gc.get_referents(value))
        return ()

    def _of_function(self, function: FunctionType) -> list[Any]:
        own = self._hold([function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function)])
        if not is_rules_file(function.__code__.co_filename):
            return own
        self.names |= (names := names_in(function))
        read = function.__globals__ if names & {"globals", "eval", "exec"} else names
        return [*own, *self._globals(function.__globals__, read), *map(sys.modules.get, names)]

    def _hold(self, values: Iterable[Any]) -> list[Any]:
        kept = [each for each in values if type(each) not in _LEAVES]
        self.held |= {id(each): each for each in kept}
        return kept

    def _globals(self, namespace: dict[str, Any], names: Iterable[str]) -> list[Any]:
        self.namespaces[id(namespace)] = namespace
        return [namespace[name] for name in list(names) if name in namespace and not name.startswith("__")]
