"""A reachability scan of live objects, for state that outlives a call and so makes a verdict unrepeatable.

It follows the names in each function's source to the objects that they are bound to. Assignments to globals, iterators
and private random generators are refused at once. Other mutable data is recorded, to be compared after the check. On
the way, it collects the integer constants and the decisions that guide the search for counterexamples.
"""

import ast
import functools
import gc
import importlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from io import IOBase
from numbers import Number
from types import FunctionType, ModuleType
from typing import Any

import numpy

from ..language.core.errors import ModelError
from ..language.core.ownership import is_library_file, is_users_file
from ..language.core.paths import short_path
from ..language.core.reachability import Reachable, imports_among
from ..language.core.source import nested_code
from ..language.core.strict_equality import attributes_of
from ..language.external.program import Program, external
from ..language.instrument.cached_results import find_changed_result
from ..language.instrument.exact_rewrite import definition_of
from ..language.model import Model, note_overrides
from ..language.policies import Player, Policy
from ..language.simulation.game import Simulation, simulation
from ..language.simulation.object_graph import Variable
from ..results.types import Place
from .randomness.interception import find_nondeterminism
from .randomness.sources import SHARED, is_own_generator
from .user_errors import LocatedModelError, place_of

_SIZE_SENSITIVE_CALLS = {"range", "pow", "factorial", "comb", "perm", "dice", "normal", "repeat"}
_SMALL_DATA = 2000  # characters of its text
_MISSING = object()
_LAZY = functools.cached_property
_CACHED_FUNCTION = type(functools.cache(len))


class PurityScan:
    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self.has_strategy = False  # whether some moves depend on the whole state, whatever the rules read of it
        self.size_matters = False  # whether a huge number could make the code run for a very long time
        # The name and the player of each `choose`. Either is None unless it is written as a literal.
        self.decisions: set[tuple[Any, Any]] = set()
        # The error for the first reading of the clock or the like, whether or not any run makes it.
        self.nondeterminism: LocatedModelError | None = None
        # The error for each function that assigns a global. Only a simulation may run one.
        self._assignments: dict[FunctionType, LocatedModelError] = {}
        self._simulations: list[Simulation[Any]] = []
        self._used_names = {"start", "step", "over"}
        self._reachable = Reachable[Any](lambda value: self._objects(self._referents(value)), key=id)
        self._classes: list[type] = []
        self._snapshots: dict[int, tuple[str, Place, Any, str]] = {}  # by the identity of the value

    def add(self, *values: Any) -> None:
        """Scan these functions, models and policies. Raises if one keeps state from call to call."""
        self._reachable.add(self._objects(values))
        # A member of a class counts once scanned code uses its name, so this repeats until nothing new is found.
        size = 0
        while size != len(self._reachable.found):
            size = len(self._reachable.found)
            for cls in list(self._classes):
                for name, member in list(vars(cls).items()):
                    if name in self._used_names or (name.startswith("__") and isinstance(member, FunctionType)):
                        self._require_repeatable(member, f"{cls.__name__}.{name}", None)
                        self._reachable.add(self._objects([member]))
                        self._record_snapshot(f"{cls.__name__}.{name}", None, member)
        if id(simulation) not in self._reachable.found and not self._simulations:
            for error in self._assignments.values():
                raise error

    def check_simulations(self) -> None:
        """After a check: only simulations may assign globals, and no condition may read those that they change."""
        simulated = {function.__code__ for each in self._simulations for function in each.shared.graph.functions}
        for function, error in self._assignments.items():
            if function.__code__ not in simulated:
                raise error
        for each in self._simulations:
            for condition in each.conditions if each.shared.variables else ():
                if variable := each.shared.read_by(condition):
                    raise LocatedModelError(
                        f"This reads {variable.label}, which {each!r} changes while it runs. A claim sees only what "
                        "the function returns, so return that value too.",
                        place_of(condition),
                    )

    def changed(self) -> str | None:
        """An error message, if a rule has changed shared data since it was scanned."""
        for name, place, value, before in self._snapshots.values():
            if _snapshot(value) != before:
                where = f"{place}: " if place else ""
                return f"{where}a rule changes {name}; keep what changes in the state, or use functools.cache"
        if returned := find_changed_result():
            return f"{returned}: a rule changes this value, which is cached; change a copy, or return a tuple"
        for value in self._reachable.found.values():
            if isinstance(value, _CACHED_FUNCTION) and any(map(is_own_generator, _cached_results(value))):
                return f"a rule that calls {value.__wrapped__.__name__}() {SHARED}"
        return None

    def watch(self) -> Callable[[], bool]:
        """A test of whether the data scanned so far has changed, to be called often. Large data is read less often."""
        watched, calls = list(self._snapshots.values()), itertools.count()

        def has_changed() -> bool:
            k = next(calls)
            return any(k % (1 + len(was) // _SMALL_DATA) == 0 and _snapshot(now) != was for *_, now, was in watched)

        return has_changed

    @property
    def has_program(self) -> bool:
        return any(isinstance(value, Program) or value is external for value in self._reachable.found.values())

    def _record_snapshot(self, name: str, place: Any, value: Any) -> None:
        if id(value) not in self._snapshots and (before := _snapshot(value)):
            self._snapshots[id(value)] = name, place, value, before

    def _objects(self, values: Iterable[Any]) -> Iterator[Any]:
        """The values that may refer to others. Whole numbers are recorded on the way."""
        for value in values:
            if type(value) is int:
                self.numbers.add(value)
            elif type(value) is not str:
                yield value

    def _referents(self, value: Any) -> Iterator[Any]:
        if isinstance(value, Program) or value is external:
            self.size_matters = True  # An external program may loop over a number, or overflow.
        elif isinstance(value, FunctionType):
            if is_users_file(value.__code__.co_filename):
                yield from self._scan_function(value)
            yield getattr(value, "__wrapped__", None)
        elif isinstance(value, type):
            for cls in value.__mro__:
                if _is_users_class(cls) and cls not in self._classes:
                    self._classes.append(cls)
                    self._record_snapshot(f"an attribute of the class {cls.__name__}", None, cls)
        elif isinstance(value, dict | tuple | list | set | frozenset):
            for part in list(value.values() if isinstance(value, dict) else value)[:1000]:
                if is_own_generator(part):
                    self._require_repeatable(part, f"a {type(value).__name__} of generators", None)
                yield part
        elif isinstance(value, Simulation):
            self._simulations.append(value)
            yield value.call
        elif isinstance(value, Player):
            self.has_strategy |= value.needs_strategy
            yield from value.uses
        elif isinstance(value, Policy):
            yield from (value.function, *value.companions)
        elif isinstance(value, functools.partial):
            yield from (value.func, *value.args, *value.keywords.values())
        elif _is_users_class(type(value)):
            yield type(value)
            if isinstance(value, Model):
                note_overrides(value)
            self._record_snapshot(f"a {type(value).__name__} that was made outside the game", None, value)
            for name, part in getattr(value, "__dict__", {}).items():
                self._require_repeatable(part, f"{type(value).__name__}.{name}", None)
                self._record_snapshot(f"{type(value).__name__}.{name}", None, part)
                yield part
        elif not isinstance(value, ModuleType):
            yield from (getattr(value, name, None) for name in ("__func__", "__self__", "__wrapped__", "fget", "func"))

    def _scan_function(self, function: FunctionType) -> Iterator[Any]:
        try:
            definition, source = definition_of(function.__code__)
        except ModelError:
            return
        namespace = dict(function.__globals__)
        for code in nested_code(function.__code__):
            for name in (*code.co_varnames, *code.co_cellvars):
                namespace.pop(name, None)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                namespace[name] = cell.cell_contents
        body = definition.body if isinstance(definition.body, list) else [definition.body]
        nodes = [node for statement in body for node in ast.walk(statement)]
        namespace |= dict(_run_imports(nodes))
        for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._record_snapshot(f"a default argument of {function.__name__}", None, default)
            yield default
        for code in nested_code(function.__code__):
            yield code.co_consts
        self._record_decisions(nodes)
        file = short_path(source.filename)
        for node in nodes:
            if hasattr(node, "lineno"):
                yield from self._scan_node(node, Place(file, node.lineno), namespace, function)

    def _scan_node(
        self, node: ast.AST, place: Place, namespace: dict[str, Any], function: FunctionType
    ) -> Iterator[Any]:
        if isinstance(node, ast.Global) or (
            isinstance(node, ast.Nonlocal) and set(node.names) & set(function.__code__.co_freevars)
        ):
            message = f"A rule changes {node.names[0]}, which outlives the call. Keep what changes in the state."
            self._assignments.setdefault(function, LocatedModelError(message, place))
            for name in node.names if isinstance(node, ast.Global) else ():
                self._record_snapshot(name, place, Variable(function.__globals__, name))
        stored = isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
        if stored and isinstance(node, ast.Attribute) and _resolve(node.value, namespace) is not _MISSING:
            message = f"A rule changes {ast.unparse(node)}, which outlives the call. Keep what changes in the state."
            self._assignments.setdefault(function, LocatedModelError(message, place))
        if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Pow | ast.LShift):
            self.size_matters |= not isinstance(getattr(node, "right", None), ast.Constant)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            self.size_matters |= isinstance(node.left, ast.List | ast.Tuple)
        elif isinstance(node, ast.Call) and not is_library_file(function.__code__.co_filename):
            if not self.nondeterminism and (reason := find_nondeterminism(_resolve(node.func, namespace), node)):
                self.nondeterminism = LocatedModelError(f"This line {reason}", place)
        elif isinstance(node, ast.Name | ast.Attribute):
            name = node.id if isinstance(node, ast.Name) else node.attr
            self._used_names.add(name)
            self.size_matters |= name in _SIZE_SENSITIVE_CALLS or name == function.__name__
            if (value := _resolve(node, namespace)) is not _MISSING:
                self._require_repeatable(value, ast.unparse(node), place)
                self._record_snapshot(name, place, value)
                yield value
        self.size_matters |= isinstance(node, ast.While)

    def _record_decisions(self, nodes: list[ast.AST]) -> None:
        calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.Attribute) and node.attr == "choose":
                call = calls.get(node, ast.Call(node, [], [ast.keyword(None, node)]))
                given = dict(zip(("name", "options", "by"), call.args, strict=False))
                named = given | {keyword.arg or "**": keyword.value for keyword in call.keywords}
                name, by = named.get("name"), named.get("by", named.get("**", ast.Constant(0)))
                self.decisions.add(tuple(p.value if isinstance(p, ast.Constant) else None for p in (name, by)))  # type: ignore[arg-type]

    def _require_repeatable(self, value: Any, name: str, place: Place | None) -> None:
        if isinstance(value, Iterator) and not isinstance(value, IOBase):
            message = f"A rule uses the iterator {name}, which changes as it is read. Keep a position in the state."
            raise LocatedModelError(message, place)
        if is_own_generator(value):
            raise LocatedModelError(f"A rule that uses {name} {SHARED}", place)


def _cached_results(cache: Any) -> list[Any]:
    """What a functools cache holds. A bounded one refers to its results directly, an unbounded one through a dict."""
    held = gc.get_referents(cache)
    return held + gc.get_referents(*(part for part in held if type(part) is dict))


def _run_imports(nodes: list[ast.AST]) -> Iterator[tuple[str, Any]]:
    """The names and values that the absolute imports inside a function bind."""
    for imported in imports_among(nodes):
        if not imported.level:
            with suppress(Exception):
                # `import a.b` binds the package a.
                name = ".".join(imported.module) if imported.member or imported.alias else imported.module[0]
                module = importlib.import_module(name)
                yield imported.bound_name, getattr(module, imported.member) if imported.member else module


def _resolve(node: ast.expr, namespace: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return namespace.get(node.id, _MISSING)
    if isinstance(node, ast.Attribute) and isinstance(owner := _resolve(node.value, namespace), ModuleType | type):
        return getattr(owner, node.attr, _MISSING)
    return _MISSING


def _is_users_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    return module is None or is_users_file(getattr(module, "__file__", None) or "<built in>")


def _snapshot(value: Any) -> str:
    """Text that changes when a mutable value does; empty for any other value."""
    if isinstance(value, list | dict | set | bytearray) or type(value).__name__ in (
        "array",
        "deque",
        "SimpleNamespace",
    ):
        return repr(value)
    if isinstance(value, Variable):
        return repr(value.get())
    if isinstance(value, numpy.ndarray):
        return value.tobytes().hex()
    if isinstance(value, type):
        simple = {name: item for name, item in vars(value).items() if isinstance(item, Number | str | tuple | None)}
        return repr({name: item for name, item in simple.items() if not name.startswith("__")}) * _is_users_class(value)
    frozen = any("__setattr__" in vars(cls) for cls in type(value).__mro__[:-1])
    if frozen or isinstance(value, Enum) or not _is_users_class(type(value)):
        return ""
    attributes = attributes_of(value).items()
    return repr([pair for pair in attributes if type(getattr(type(value), pair[0], None)) is not _LAZY])
