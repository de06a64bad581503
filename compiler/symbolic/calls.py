"""Compiling calls: run it in CPython if everything is known, and otherwise follow it into its source."""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial, reduce
from operator import attrgetter, itemgetter
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

from ...language.core.annotations import signature_of
from ...language.core.errors import ModelError
from ...language.core.float_mode import is_in_doubles
from ...language.core.io_guard import IOWhileCompiling, forbidding_io
from ...language.core.source import Definition, own_nodes, parameters
from ...language.external.program import NOT_COMPILED, Program
from ...language.game import Game
from ...language.instrument.decimals import for_decimals
from ...language.instrument.exact_rewrite import definition_of, is_exact
from ...language.instrument.set_order.calls import prepare
from ...language.policies import Policy
from .builtins import ALWAYS, HANDLERS, opaque_class
from .comparisons import require_hashable
from .constant_folding import is_frozen, is_unrepeatable, is_users, only_reads
from .expressions import Closure, Comprehension
from .objects import Builtin, attribute, construct, method_of
from .operators import subscript
from .path_state import NoLivePath, Scope, cases
from .statements import Statements
from .values import (
    Bound,
    ConstDict,
    ListRef,
    SymbolicUnion,
    Unsupported,
    is_known,
    is_transparent,
    may_hold_double,
    present,
    seq,
)

MAX_DEPTH = 16  # of one function calling itself


class Compiler(Statements):
    def __init__(self) -> None:
        super().__init__()
        self.active: list[Definition] = []
        self.frozen: dict[int, Any] = {}
        # The code that calls the first function is ours, and is exact.
        self.scope = Scope(None, None, True, frozenset())  # type: ignore[arg-type]

    def run(self, action: Callable[[], Any]) -> Any:
        """The value of `action()`, or None if it can never finish."""
        try:
            if is_in_doubles():
                raise Unsupported("arithmetic in doubles", "")  # The notes of such a run are never shown.
            with forbidding_io():
                return action()
        except NoLivePath:
            return None
        except IOWhileCompiling as outside:
            reason = Unsupported(outside.what, outside.advice)
        except RecursionError:
            reason = Unsupported("code nested this deeply", "compare or build it in a loop")
        except Unsupported as unsupported:
            reason = unsupported
        reason.place = reason.place or self.place
        raise reason

    def call(self, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        match callee:
            case SymbolicUnion():
                return self.each(callee, lambda variant: self.call(variant, *arguments, **keywords))
            case Bound():
                return self.call(callee.function, callee.owner, *arguments, **keywords)
            case Builtin():
                return self._handle(callee.handler, arguments, keywords)
            case Closure():
                scope = callee.scope
                return self._enter(callee.node, scope.function, scope, callee.defaults, arguments, keywords)
        if not is_known(callee):
            raise Unsupported("calling this kind of value", "call a function or a method")
        if isinstance(getattr(callee, "__self__", None), Program):
            raise IOWhileCompiling(*NOT_COMPILED)
        if is_unrepeatable(callee):  # A cut, so that Z3 finds an input that gets here, and CPython runs it.
            name = getattr(callee, "__name__", type(callee).__name__)
            self.cut_if(
                True,
                Unsupported(
                    f"{name}(), which differs from call to call",
                    "draw with `play`, or work out a fixed value at the top of the file",
                ),
            )
        if any(callee is function for function in ALWAYS):
            return self._handle(HANDLERS[callee], arguments, keywords)
        if all(map(is_known, (*arguments, *keywords.values()))):
            return self._in_cpython(callee, arguments, keywords)
        return self._with_unknowns(callee, arguments, keywords)

    def _in_cpython(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name = getattr(callee, "__name__", type(callee).__name__)
        if not all(is_frozen(value, self.frozen) for value in (callee, *arguments, *keywords.values())):
            if is_users(getattr(callee, "__func__", callee)) or isinstance(callee, partial | Policy):
                return self._with_unknowns(callee, arguments, keywords)
            if not only_reads(callee):
                raise Unsupported(f"{name}() of a value that it might change", "give it tuples")
        if callee is bool and arguments:
            return self._handle(HANDLERS[bool], arguments, keywords)
        function = callee if keywords or not arguments else for_decimals(callee, len(arguments))
        result = self.run_concretely(lambda: prepare(function, *arguments, **keywords)())
        if isinstance(result, Iterator):
            raise Unsupported("a generator or an iterator", "build a list, or make it a tuple at the top of the file")
        return self.import_value(result)

    def _with_unknowns(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        match callee:
            case MethodType() if is_users(callee.__func__) or callee.__func__ is Game.over:
                return self.call(Bound(callee.__func__, callee.__self__), *arguments, **keywords)
            case MethodType() | BuiltinMethodType() if method := method_of(callee.__self__, callee.__name__):
                return self.call(method, *arguments, **keywords)
            case partial():
                return self.call(callee.func, *callee.args, *arguments, **(callee.keywords | keywords))
            case attrgetter() | itemgetter() if len(arguments) == 1 and not keywords:
                return self._call_getter(callee, arguments[0])
            case Policy():
                return self.call(callee.function, *arguments, **keywords)
        if callee is partial and arguments:
            return Builtin(lambda path, /, *more, **named: path.call(*arguments, *more, **(keywords | named)))
        if handler := next((handler for function, handler in HANDLERS.items() if function is callee), None):
            return self._import_result(self._handle(handler, arguments, keywords))
        if hasattr(callee, "cache_parameters"):
            require_hashable(seq(present((*arguments, *keywords.values()))))
            return self.call(callee.__wrapped__, *arguments, **keywords)
        if is_users(callee) or callee is Game.over:
            return self.follow(callee, *arguments, **keywords)
        if isinstance(callee, type) and is_transparent(callee):
            return construct(self, callee, arguments, keywords, self.import_value)
        return self.case_by_case(callee, arguments, keywords)

    def _import_result(self, result: Any) -> Any:
        """A call's result, which may be a double that it found in a constant."""
        if may_hold_double(result):
            return self.each(result, self.import_value)
        return result

    def _call_getter(self, getter: Any, owner: Any) -> Any:
        def part(key: Any) -> Any:
            if isinstance(getter, itemgetter):
                return subscript(self, owner, key)
            return reduce(partial(attribute, self), key.split("."), owner)

        parts = [self._refuse_double(part(key)) for key in getter.__reduce__()[1]]
        return parts[0] if len(parts) == 1 else seq(present(parts))

    def case_by_case(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """A function with no source can still be run on each value of one argument, if they are few."""
        unknown = [k for k, argument in enumerate(arguments) if not is_known(argument)]
        if len(unknown) == 1 and all(map(is_known, keywords.values())):
            k = unknown[0]
            if (options := cases(arguments[k])) and all(is_known(value) for _, value in options):
                before, after = arguments[:k], arguments[k + 1 :]
                return self.each_of(options, lambda value: self.call(callee, *before, value, *after, **keywords))
        if isinstance(callee, type) and hasattr(callee, "__dataclass_fields__"):
            raise opaque_class(callee)
        name = getattr(callee, "__name__", type(callee).__name__)
        if any(isinstance(argument, ListRef) for argument in arguments):
            raise Unsupported(f"{name}() of a local list", "write it as a loop, or give it a tuple of constants")
        raise Unsupported(f"{name}() of a value that varies", "write it with arithmetic, or look it up in a tuple")

    def _handle(self, handler: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            _signature(handler).bind(self, *arguments, **keywords)
        except TypeError:
            raise Unsupported("this call with these arguments", "leave out its optional arguments") from None
        return handler(self, *arguments, **keywords)

    def follow(self, function: FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
        """Compile a call from the function's source, even if everything is known."""
        try:
            node, _ = definition_of(function.__code__)
        except ModelError:
            raise Unsupported(f"{function.__name__}(), which has no source", "define it in a .py file") from None
        if function.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
            raise Unsupported(f"the generator {function.__name__}()", "return a list or a tuple")
        positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
        defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
        return self._enter(node, function, None, defaults | (function.__kwdefaults__ or {}), arguments, keywords)

    def _enter(
        self,
        node: Definition,
        function: FunctionType,
        parent: Scope | None,
        defaults: dict[str, Any],
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> Any:
        if self.active.count(node) >= MAX_DEPTH:
            self.cut_if(True, Unsupported(f"recursion more than {MAX_DEPTH} calls deep", "use a formula or a loop"))
        names = self._bind(node, defaults, arguments, keywords)
        source = parent.source if parent else definition_of(function.__code__)[1]
        scope = Scope(function, source, is_exact(function.__code__), _local_names(node), parent)
        scope.indexed = _indexed_names(node)
        if refused := _unsupported_construct(node):
            reason = Unsupported(*refused[1:])
            reason.place = (source.filename, refused[0])
            raise reason
        saved, place = (self.returns, self.loops), self.place
        self.returns, self.loops = [], []
        self.active.append(node)
        try:
            with self.inside(scope):
                with suppress(NoLivePath):
                    scope.names = {name: self.import_value(value) for name, value in names.items()}
                    if isinstance(node, ast.Lambda):
                        self.leave(self.value(node.body))
                    else:
                        self.block(node.body)
                        self.leave(None)
                if not scope.captured:
                    for exit in self.returns:
                        exit.names = {}
                result = self.join(self.returns)
        finally:
            self.returns, self.loops = saved
            self.active.pop()
        self.place = place
        return result

    def _bind(
        self, node: Definition, defaults: dict[str, Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> dict[str, Any]:
        signature = _signature_of(node, frozenset(defaults))
        names: dict[str, Any] = defaults | self.run_concretely(signature.bind, *arguments, **keywords).arguments
        if rest := node.args.vararg:
            names[rest.arg] = seq(present(names.get(rest.arg, ())))
        if rest := node.args.kwarg:
            named = names.get(rest.arg, {})
            names[rest.arg] = named if all(map(is_known, named.values())) else ConstDict(named)
        return names


_signature = cache(signature_of)


@cache
def _signature_of(node: Definition, optional: frozenset[str]) -> inspect.Signature:
    given, kind = node.args, inspect.Parameter
    groups = (
        (kind.POSITIONAL_ONLY, given.posonlyargs),
        (kind.POSITIONAL_OR_KEYWORD, given.args),
        (kind.VAR_POSITIONAL, [given.vararg] if given.vararg else []),
        (kind.KEYWORD_ONLY, given.kwonlyargs),
        (kind.VAR_KEYWORD, [given.kwarg] if given.kwarg else []),
    )
    return inspect.Signature(
        [kind(p.arg, how, default=None if p.arg in optional else kind.empty) for how, group in groups for p in group]
    )


@cache
def _local_names(node: Definition) -> frozenset[str]:
    names = set(parameters(node))
    for part in own_nodes(node):
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            names.add(part.id)
        elif isinstance(part, ast.FunctionDef | ast.ClassDef | ast.MatchAs | ast.MatchStar) and part.name:
            names.add(part.name)
        elif isinstance(part, ast.alias):
            names.add(part.asname or part.name.partition(".")[0])
    return frozenset(names)


@cache
def _indexed_names(node: Definition) -> frozenset[str]:
    stores = (part for part in ast.walk(node) if isinstance(part, ast.Subscript) and isinstance(part.ctx, ast.Store))
    return frozenset(part.value.id for part in stores if isinstance(part.value, ast.Name))


@cache
def _unsupported_construct(node: Definition) -> tuple[int, str, str] | None:
    """The line of a construct that changes what the whole function means, what it is, and what to do."""
    for part in own_nodes(node):
        if isinstance(part, ast.Global | ast.Nonlocal):
            return part.lineno, f"`{type(part).__name__.lower()}`", "return the new value"
        if isinstance(part, ast.Yield | ast.YieldFrom):
            return part.lineno, "a generator function", "return a list or a tuple"
        if isinstance(part, Comprehension) and any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(part)):
            return part.lineno, ":= inside a comprehension", "use a for loop"
    return None
