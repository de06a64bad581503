"""Compiling calls: run it in CPython if everything is known, and otherwise follow it into its source."""

import ast
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, reduce
from operator import attrgetter, itemgetter
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType
from typing import Any

from ...language.core.annotations import signature_of
from ...language.core.errors import ModelError
from ...language.core.io_guard import IOWhileCompiling, forbidding_io
from ...language.core.ownership import is_users_file
from ...language.core.source import Definition
from ...language.draws.primitives import DrawWhileCompiling
from ...language.draws.uniform import Interval, Uniform
from ...language.external.program import NOT_COMPILED, Program
from ...language.instrument.decimals import for_decimals
from ...language.instrument.exact_rewrite import definition_of, is_exact
from ...language.instrument.set_order.calls import prepare
from ...language.policies import Policy
from .core.known_values import has_plain_instances, is_followed, is_frozen, special_method
from .core.path_state import Closure, NoLivePath, Scope
from .core.record_classes import is_transparent
from .core.values import (
    UNBOUND,
    Bound,
    DictRef,
    Generator,
    InstanceRef,
    ListRef,
    Ref,
    Symbolic,
    SymbolicUnion,
    Unsupported,
    cases,
    has_part,
    is_known,
    is_ref,
    present,
    seq,
)
from .exceptions import Exceptions
from .expressions import READERS
from .generators import Yields
from .library import iterators, math_builtins, pure_python  # noqa: F401  They add their handlers.
from .library.constant_folding import is_unrepeatable, only_reads
from .library.construction import construct, initialise, is_stock_initialiser
from .library.container_methods import method_of
from .library.draws import NOT_RANDOM, call_random
from .library.objects import attribute, opaque_class
from .library.registry import Builtin, handler_of
from .operations.dicts import fill
from .operations.evaluation import evaluate, evaluate_on_copies
from .operations.membership import require_hashable
from .operations.operators import subscript
from .scopes import (
    assigned_by_inner_functions,
    declared_names,
    local_names,
    reassigns_captured,
    unsupported_construct,
    yields_items,
)

MAX_DEPTH = 16  # of one function calling itself
_FRAME_READERS = {"eval", "exec", "globals", "locals", "_getframe", "currentframe", "stack"}
_FRAME_READERS_WITHOUT_ARGUMENTS = {"vars", "dir"}


class Compiler(Exceptions):
    def __init__(self) -> None:
        super().__init__()
        self.active: list[Definition] = []
        self._drawing: set[Any] = set()  # the code that has drawn when it was run to fold a constant
        # The code that calls the first function is ours, and is exact.
        self.scope = Scope(None, None, True, frozenset())  # type: ignore[arg-type]

    def run(self, action: Callable[[], Any]) -> Any:
        """The value of `action()`, or None if it can never finish."""
        try:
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
        self.held += (
            self.scope,
            *(each for each in (callee, *arguments, *keywords.values()) if isinstance(each, Symbolic)),
        )
        if isinstance(result := self._call(callee, arguments, keywords), Symbolic):
            self.held.append(result)
        return result

    def _call(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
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
            if method := special_method(callee, "__call__"):
                return self.call(method, callee, *arguments, **keywords)
            raise Unsupported("calling this kind of value", "call a function or a method")
        if isinstance(getattr(callee, "__self__", None), Program):
            raise IOWhileCompiling(*NOT_COMPILED)
        if _reads_frame(callee, bool(arguments)) or any(_reads_frame(each, True) for each in arguments):
            self.cut_if(True, Unsupported("a call that looks up variables by name", "name the variable itself"))
        if (drawn := call_random(self, callee, arguments, keywords)) is not NOT_RANDOM:
            return drawn
        if is_unrepeatable(callee):  # A cut, so that Z3 finds an input that gets here, and CPython runs it.
            name = getattr(callee, "__name__", type(callee).__name__)
            self.cut_if(
                True,
                Unsupported(
                    f"{name}(), which differs from call to call",
                    "draw with `play`, or work out a fixed value at the top of the file",
                ),
            )
        if arguments and isinstance(arguments[0], Generator) and any(callee is each for each in READERS):
            return self.read_generator(callee, *arguments, **keywords)
        has_unknowns = not all(map(is_known, (*arguments, *keywords.values())))
        if handler := handler_of(callee, has_unknowns or (callee is bool and bool(arguments))):
            return self._handle(handler, arguments, keywords)
        if not has_unknowns and self._can_fold(callee, arguments, keywords):
            function = callee if keywords or not arguments else for_decimals(callee, len(arguments))
            try:
                return evaluate(self, lambda: prepare(function, *arguments, **keywords)())
            except DrawWhileCompiling:
                if not _has_source(callee):
                    raise
                self._drawing.add(id(getattr(callee, "__code__", callee)))
        return self._with_unknowns(callee, arguments, keywords)

    def _can_fold(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        """Whether CPython can make a call whose arguments are known. A simulation's own code may change globals."""
        if has_source := _has_source(callee):
            code = getattr(callee, "__code__", callee)
            is_model = isinstance(code, CodeType) and not is_users_file(code.co_filename)
            if (
                self.variables is not None
                or id(code) in self._drawing
                or is_model
                or inspect.isgeneratorfunction(callee)
                or callee in (Interval, Uniform)
            ):
                return False
        if all(is_frozen(value, self.frozen) for value in (callee, *arguments, *keywords.values())):
            return True
        if only_reads(callee) or has_source or handler_of(callee, True):
            return only_reads(callee)
        name = getattr(callee, "__name__", type(callee).__name__)
        raise Unsupported(f"{name}() of a value that it might change", "give it tuples")

    def _with_unknowns(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        match callee:
            case MethodType() if is_followed(callee.__func__) or handler_of(callee.__func__, True):
                return self.call(callee.__func__, callee.__self__, *arguments, **keywords)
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
        if handler := handler_of(callee, True):
            return self._handle(handler, arguments, keywords)
        if hasattr(callee, "cache_parameters"):
            return self._call_cached(callee, arguments, keywords)
        if is_stock_initialiser(callee) and arguments and isinstance(arguments[0], InstanceRef):
            return initialise(self, callee, *arguments, **keywords)
        if is_followed(callee):
            return self.follow(callee, *arguments, **keywords)
        if isinstance(callee, type) and (is_transparent(callee) or has_plain_instances(callee)):
            return construct(self, callee, arguments, keywords)
        if special := special_method(callee, "__call__"):
            return self.call(special, callee, *arguments, **keywords)
        if (
            is_frozen(callee, self.frozen)
            and (result := evaluate_on_copies(self, callee, arguments, keywords)) is not UNBOUND
        ):
            return result
        return self.case_by_case(callee, arguments, keywords)

    def _call_cached(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        require_hashable(seq(present((*arguments, *keywords.values()))))
        was, self.is_in_cached_call = self.is_in_cached_call, True
        try:
            with self.recording_reads() as reads, self.track_effects() as effects:
                older = set(self.heap)
                result = self.call(callee.__wrapped__, *arguments, **keywords)
        finally:
            self.is_in_cached_call = was
        if effects.changes or has_part(result, is_ref) or not older.isdisjoint(reads):
            raise Unsupported("a cached function that uses or gives something that can change", "use tuples")
        return result

    def _call_getter(self, getter: Any, owner: Any) -> Any:
        def part(key: Any) -> Any:
            if isinstance(getter, itemgetter):
                return subscript(self, owner, key)
            return reduce(partial(attribute, self), key.split("."), owner)

        parts = [part(key) for key in getter.__reduce__()[1]]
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
        if function.__code__.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise Unsupported(f"the coroutine {function.__name__}()", "make it a plain function")
        try:
            node, _ = definition_of(function.__code__)
        except ModelError:
            raise Unsupported(f"{function.__name__}(), which has no source", "define it in a .py file") from None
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
        names = self._bind(node, defaults, arguments, keywords)
        source = parent.source if parent else definition_of(function.__code__)[1]
        if refused := unsupported_construct(node):
            reason = Unsupported(refused[1], refused[2] if is_users_file(source.filename) else "")
            reason.place = (source.filename, refused[0])
            raise reason
        scope = Scope(function, source, is_exact(function.__code__), local_names(node), parent)
        scope.declared_global = declared_names(node, ast.Global)
        if yields_items(node):
            return self.generator(node, parent, partial(self._run_body, node, scope, names))
        return self._run_body(node, scope, names, None)

    def _run_body(self, node: Definition, scope: Scope, names: dict[str, Any], yields: Yields | None) -> Any:
        if self.active.count(node) >= MAX_DEPTH:
            self.cut_if(True, Unsupported(f"recursion more than {MAX_DEPTH} calls deep", "use a formula or a loop"))
        saved, place, raises = (self.returns, self.loops, self.yields), self.place, len(self.abnormal.raises)
        self.returns, self.loops, self.yields = [], [], yields
        scope.cells = {name: self.allocate(Ref(CellType), UNBOUND) for name in assigned_by_inner_functions(node)}
        self.active.append(node)
        try:
            with self.inside(scope):
                with suppress(NoLivePath):
                    for name, value in names.items():
                        self.bind_name(name, self.import_value(value))
                    if isinstance(node, ast.Lambda):
                        self.leave(self.value(node.body))
                    else:
                        self.block(node.body)
                        self.leave(None)
                if not scope.captured:
                    for exit in self.returns:
                        exit.names = {}
                elif len(self.abnormal.raises) > raises and reassigns_captured(node):
                    raise Unsupported("an error that leaves a function whose names an inner one reads", "pass them in")
                result = self.join(self.returns)
        finally:
            self.returns, self.loops, self.yields = saved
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
            names[rest.arg] = fill(self, DictRef(), ((True, k, v) for k, v in names.get(rest.arg, {}).items()))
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


def _has_source(callee: Any) -> bool:
    """Whether the call can be compiled from the user's source, should CPython be unable to make it."""
    if isinstance(callee, type):
        return has_plain_instances(callee) and not is_transparent(callee) and not issubclass(callee, BaseException)
    function = getattr(
        callee, "__func__", getattr(callee, "__wrapped__", None) if hasattr(callee, "cache_parameters") else callee
    )
    return is_followed(function) or isinstance(callee, partial | Policy) or bool(special_method(callee, "__call__"))


def _reads_frame(callee: Any, has_arguments: bool) -> bool:
    """Whether it reads its caller's variables, which would be the compiler's if the call were folded."""
    if isinstance(callee, partial):
        return _reads_frame(callee.func, has_arguments or bool(callee.args))
    if not isinstance(callee, BuiltinMethodType | FunctionType):
        return False
    name = callee.__name__
    is_standard = callee.__module__ in ("builtins", "sys", "inspect") or not is_users_file(
        getattr(getattr(callee, "__code__", None), "co_filename", "")
    )
    return is_standard and (name in _FRAME_READERS or (name in _FRAME_READERS_WITHOUT_ARGUMENTS and not has_arguments))
