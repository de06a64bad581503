"""Compiling expressions."""

import ast
import builtins
import operator
from collections.abc import Callable
from functools import reduce
from types import FunctionType
from typing import Any

from ...language.core.source import Definition
from ...language.instrument.exact_rewrite import enclosing_class
from ..ir import terms
from ..ir.terms import Term, Truth
from .core.path_state import Closure, PathState, Scope
from .core.values import (
    UNBOUND,
    DictRef,
    Ref,
    SetRef,
    Super,
    Symbolic,
    SymbolicUnion,
    Unsupported,
    as_seq,
    is_dense,
    seq,
    without,
)
from .library.builtins import EAGER
from .library.objects import attribute
from .operations.comparisons import not_called, truth
from .operations.conversion import log_if_double, number_to_exact, to_exact, to_inexact
from .operations.dicts import fill, named_entries
from .operations.operators import binary, compare, slice_of, subscript, unary
from .operations.sequences import by_length, drained, entries, is_dict, joined
from .operations.sets import set_of
from .operations.text import concatenate, render

READERS = (*EAGER, any, all, next)


class Expressions(PathState):
    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def import_value(self, value: Any) -> Any:
        """Take in a value from outside the function. Exact code reads its doubles as decimals."""
        if not self.scope.exact or isinstance(value, Term):
            return value
        return to_exact(self, value) if self.is_exact else to_inexact(value)

    def computed(self, value: Any) -> Any:
        """Take in the result of an operator."""
        if self.scope.exact:
            return number_to_exact(self, value) if self.is_exact else to_inexact(value)
        log_if_double(self, value)
        return value

    def value(self, node: ast.expr) -> Any:
        self.spend()
        self.move_to(node.lineno)
        compile_node = getattr(self, f"_{type(node).__name__}", None)
        if compile_node is None:
            raise Unsupported(f"`{ast.unparse(node)[:40]}`", "use one index or slice at a time, or plain calls")
        if isinstance(value := compile_node(node), Symbolic):
            self.held.append(value)
        return value

    def test(self, node: ast.expr) -> Truth:
        """`bool(node)`, without building the value of an `and` or an `or`."""
        if isinstance(node, ast.BoolOp):
            result: Truth = self._chain(node.values, isinstance(node.op, ast.And), self.test)
            return result
        return truth(self, self._not_a_function(node))

    def _not_a_function(self, node: ast.expr) -> Any:
        """Testing a function by its own name is a forgotten call, which CPython reports as an error."""
        value = self.value(node)
        if isinstance(value, FunctionType) and value.__name__ == getattr(node, "id", getattr(node, "attr", None)):
            raise not_called()
        return value

    def _chain(self, nodes: list[ast.expr], conjunction: bool, evaluate: Callable[[ast.expr], Any]) -> Any:
        first = evaluate(nodes[0])
        if len(nodes) == 1:
            return first
        holds = truth(self, first)
        settled = (not conjunction) if holds is first else first
        goes_on = holds if conjunction else terms.not_(holds)
        return self.branch(goes_on, lambda: self._chain(nodes[1:], conjunction, evaluate), lambda: settled)

    def _Constant(self, node: ast.Constant) -> Any:
        return self.scope.source.decimal(node) if isinstance(node.value, float) and self.is_exact else node.value

    def _owner_of(self, name: str) -> Scope | None:
        """The scope to which a name belongs, or None for a global or a name of a closure that was made elsewhere."""
        if name.startswith("__") and not name.endswith("__"):
            raise Unsupported(f"the name {name}", "give it a name without leading underscores")
        scope: Scope | None = self.scope
        while scope and name not in scope.local:
            scope = None if name in scope.declared_global else scope.parent
        return scope

    def _variable(self, name: str) -> Ref | None:
        is_global = name not in self.scope.function.__code__.co_freevars
        return (self.variables or {}).get((id(self.scope.function.__globals__), name)) if is_global else None

    def _Name(self, node: ast.Name) -> Any:
        scope = self._owner_of(node.id)
        if scope is None:
            variable = self._variable(node.id)
            return self.import_value(self._if_bound(self.read(variable)) if variable else self._outer(node.id))
        return self._if_bound(
            self.read(cell) if (cell := scope.cells.get(node.id)) else scope.names.get(node.id, UNBOUND)
        )

    def _if_bound(self, value: Any) -> Any:
        is_unbound, value = without(value, UNBOUND) if isinstance(value, SymbolicUnion) else (value is UNBOUND, value)
        self.fail_if(is_unbound)
        return value

    def bind_name(self, name: str, value: Any) -> None:
        scope = (
            self.scope
            if name not in self.scope.declared_global
            and self.scope.parent is None
            and name not in self.scope.function.__code__.co_freevars
            else self._owner_of(name)
        )
        if cell := scope.cells.get(name) if scope else self._variable(name):
            self.heap[cell] = value
        elif scope is self.scope:
            scope.names[name] = value
        else:
            raise Unsupported("assigning to a `global` or `nonlocal` name", "return the new value")

    def _outer(self, name: str) -> Any:
        function = self.scope.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            return self.run_concretely(lambda: cells[name].cell_contents)
        return (
            function.__globals__[name] if name in function.__globals__ else self.run_concretely(getattr, builtins, name)
        )

    def attribute_name(self, node: ast.Attribute) -> str:
        """A private name has that of the enclosing class put before it."""
        if not node.attr.startswith("__") or node.attr.endswith("__"):
            return node.attr
        owner = enclosing_class(self.scope.function.__code__).lstrip("_")
        return f"_{owner}{node.attr}" if owner else node.attr

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _Attribute(self, node: ast.Attribute) -> Any:
        name = self.attribute_name(node)
        return self.each(self.value(node.value), lambda owner: self.import_value(attribute(self, owner, name)))

    def _Subscript(self, node: ast.Subscript) -> Any:
        container, index = self.value(node.value), node.slice
        if isinstance(index, ast.Slice):
            parts = [part and self.value(part) for part in (index.lower, index.upper, index.step)]
            return slice_of(self, container, parts)
        item = subscript(self, container, self.value(index))
        return self.computed(item) if self.scope.exact else item

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        return unary(self, type(node.op), self._not_a_function(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self.computed(binary(self, type(node.op), self.value(node.left), self.value(node.right)))

    def _BoolOp(self, node: ast.BoolOp) -> Any:
        return self._chain(node.values, isinstance(node.op, ast.And), self._not_a_function)

    def _Compare(self, node: ast.Compare) -> Any:
        def from_link(k: int, left: Any) -> Any:
            right = self.value(node.comparators[k])
            holds = compare(self, type(node.ops[k]), left, right)
            if k + 1 == len(node.ops):
                return holds
            return self.branch(truth(self, holds), lambda: from_link(k + 1, right), lambda: False)

        return from_link(0, self.value(node.left))

    def _IfExp(self, node: ast.IfExp) -> Any:
        return self.branch(self.test(node.test), lambda: self.value(node.body), lambda: self.value(node.orelse))

    def _JoinedStr(self, node: ast.JoinedStr, is_read: bool = True) -> Any:
        text: Any = ""
        for part in node.values:
            more = self._formatted(part, is_read) if isinstance(part, ast.FormattedValue) else self.value(part)
            text = concatenate(self, text, more)
        return text

    def _formatted(self, node: ast.FormattedValue, is_read: bool) -> Any:
        value, spec = self.value(node.value), self.value(node.format_spec) if node.format_spec else ""
        if type(spec) is not str:
            raise Unsupported("text whose format varies", "give it a fixed format")
        convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion, format)
        return render(self, value, convert, spec, is_read)

    def message(self, node: ast.expr) -> Any:
        """A value that is printed, logged or raised. Working out each string that it can be would be wasted."""
        words = (part.value for part in getattr(node, "values", ()) if isinstance(part, ast.Constant))
        is_prose = isinstance(node, ast.JoinedStr) and any(" " in str(word) for word in words)
        return (
            self._JoinedStr(node, is_read=False) if isinstance(node, ast.JoinedStr) and is_prose else self.value(node)
        )

    def _elements(self, nodes: list[ast.expr], are_messages: bool = False) -> Any:
        parts = [
            drained(self, self.read_at_once(node.value))
            if isinstance(node, ast.Starred)
            else as_seq([self.message(node) if are_messages else self.value(node)])
            for node in nodes
        ]
        is_packed = all(is_dense(part.items) for part in parts[:-1]) and all(part.packed for part in parts[-1:])
        return seq(reduce(operator.add, (part.items for part in parts), []), is_packed)

    def _Tuple(self, node: ast.Tuple) -> Any:
        return self._elements(node.elts)

    def _List(self, node: ast.List) -> Any:
        return self.new_list(self._elements(node.elts))

    def _Set(self, node: ast.Set) -> Any:
        return self.allocate(SetRef(), set_of(self, as_seq(self._elements(node.elts)).items))

    def _Dict(self, node: ast.Dict) -> Any:
        rows: list[tuple[Truth, Any, Any]] = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                rows.append((True, self.value(key), self.value(value)))
            elif is_dict(other := self.value(value)):
                rows += entries(self, other).items
            else:
                raise Unsupported("** on this value", "name each argument")
        return fill(self, DictRef(), rows)

    def _capture(self) -> None:
        """Something may read this call's names after it has returned."""
        scope: Scope | None = self.scope
        while scope:
            scope.captured, scope = True, scope.parent

    def closure(self, node: Definition) -> Closure:
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        pairs = [*zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True)]
        pairs += [(name, default) for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default]
        self._capture()
        return Closure(node, self.scope, {name.arg: self.value(default) for name, default in pairs})

    _Lambda = closure

    def read_at_once(self, node: ast.expr) -> Any:
        """The value of an expression that is about to be read to its end."""
        raise NotImplementedError

    def _Call(self, node: ast.Call) -> Any:
        callee = self.value(node.func)
        if callee is super and not node.args:
            return Super(self._outer("__class__"), self._first_argument())
        shows = (
            callee is print
            or getattr(node.func, "attr", None) == "append"
            or (isinstance(callee, type) and issubclass(callee, Exception))
        )
        if node.args and isinstance(node.args[0], ast.GeneratorExp) and any(callee is each for each in READERS):
            arguments = joined(as_seq([self.read_at_once(node.args[0])]), as_seq(self._elements(node.args[1:])))
        else:
            arguments = self._elements(node.args, shows)
        arguments, keywords = as_seq(arguments), self._keywords(node)
        self.move_to(node.lineno)
        if is_dense(arguments.items):
            result = self.call(callee, *(value for _, value in arguments.items), **keywords)
        else:
            result = self.each_of(by_length(arguments), lambda values: self.call(callee, *values, **keywords))
        self.move_to(node.lineno)
        return self.import_value(result) if self.scope.exact else self.computed(result)

    def _keywords(self, node: ast.Call) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            given = {keyword.arg: value} if keyword.arg else named_entries(self, value)
            if given is None or given.keys() & keywords.keys() or any(type(k) is not str for k in given):
                raise Unsupported("** on this value", "name each argument")
            keywords |= given
        return keywords

    def _first_argument(self) -> Any:
        if self.scope.parent:
            raise Unsupported("super() inside a nested function or a comprehension", "call it beforehand")
        return self._Name(ast.Name(self.scope.function.__code__.co_varnames[0]))
