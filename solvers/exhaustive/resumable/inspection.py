"""What the rules could notice that a snapshot does not keep, and which objects were there before any run."""

import ast
import builtins
import functools
import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, EnumType
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ....interpreter.purity import PurityScan
from ....language.core.errors import ModelError
from ....language.core.ownership import is_users_file
from ....language.core.transformer import HELPER
from ....language.instrument.exact_rewrite import definition_of, is_exact

# With these, a rule could tell a copy from the original, or a resumable generator from a real one.
_SEE_COPIES = {"id", "is_", "is_not", "weakref", "__del__", "GeneratorType", "isgenerator"}
_SEE_COPIES |= {"eval", "exec", "_getframe", "currentframe"}
# With these, it could tell a stand-in from a value without reading it: by its type, or by the error that it causes.
_SEE_STAND_INS = {"type", "TypeError", "AttributeError", "Exception", "BaseException", "__exit__", "__getattribute__"}
_CACHED = type(functools.cache(len))


class Inspection(PurityScan):
    """Looks at all the code that these games, policies and conditions can reach."""

    def __init__(self, *roots: Any) -> None:
        super().__init__()
        self.add(*roots)
        found = list(self._reachable.found.values())
        self.may_copy, self.may_stand_in, self.may_reorder_sets = (
            not (self.has_program or self.has_strategy),
            True,
            True,
        )
        self.compares_identity = False
        # A cache hands the same object to later runs, so an object that is new need not be one run's own.
        self.has_cache = any(isinstance(value, _CACHED) and is_users(value.__wrapped__) for value in found)
        for value in found:
            if isinstance(value, FunctionType):
                self.may_stand_in &= "registry" not in vars(value)
                if is_users(value):
                    self._inspect(value)
        self.preexisting = {id(value): value for value in _reachable_from([*roots, *found])}

    def _inspect(self, function: FunctionType) -> None:
        namespace = function.__globals__
        self.may_reorder_sets &= is_exact(function.__code__) or any(name.startswith(HELPER) for name in namespace)
        try:
            nodes = list(ast.walk(definition_of(function.__code__)[0]))
        except ModelError:
            self.may_copy = False
            return
        names = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "name")}
        names -= {"id", "type"} - {getattr(node, "id", None) for node in nodes}
        names -= {*function.__code__.co_varnames}
        self.may_copy &= not names & _SEE_COPIES
        self.may_stand_in &= not names & _SEE_STAND_INS
        for node in nodes:
            names_a_dunder = isinstance(node, ast.Constant) and str(node.value).startswith("__")  # as for hasattr
            if names_a_dunder or (isinstance(node, ast.ExceptHandler) and node.type is None):
                self.may_stand_in = False
            elif isinstance(node, ast.Compare):
                for op, left, right in zip(node.ops, [node.left, *node.comparators], node.comparators, strict=False):
                    if isinstance(op, ast.Is | ast.IsNot):
                        self.compares_identity |= not any(_is_singleton(side, namespace) for side in (left, right))


def _is_singleton(node: ast.expr, namespace: dict[str, Any]) -> bool:
    match node:
        case ast.Constant(value):
            return value is None or isinstance(value, bool)
        case ast.Name(name):
            value = namespace.get(name, getattr(builtins, name, None))
            return isinstance(value, Enum | type) or type(value) is object
        case ast.Attribute(ast.Name(name)):
            return isinstance(namespace.get(name), EnumType)
    return False


def is_users(value: Any) -> bool:
    """Whether a function, a class or a module is the user's."""
    if isinstance(value, FunctionType):
        return is_users_file(value.__code__.co_filename)
    module = value if isinstance(value, ModuleType) else sys.modules.get(getattr(value, "__module__", ""))
    return module is None or is_users_file(getattr(module, "__file__", None) or "<built in>")


def _reachable_from(roots: Iterable[Any]) -> Iterator[Any]:
    """Every object that the roots lead to, short of the insides of libraries."""
    pending, seen = list(roots), set[int]()
    while pending:
        value = pending.pop()
        if type(value) in (int, str, float, CodeType, FrameType) or id(value) in seen:
            continue
        seen.add(id(value))
        yield value
        if not issubclass(type(value), FunctionType | type | ModuleType) or is_users(value):
            pending += gc.get_referents(value)


def is_importable(value: Any) -> bool:
    """Whether a function or a class is the one that its name leads to."""
    with suppress(AttributeError, KeyError):
        return functools.reduce(getattr, value.__qualname__.split("."), sys.modules[value.__module__]) is value
    return False
