"""Compiling expressions."""

import ast
import builtins
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from ...language.core.exact_numbers import exact
from ...language.core.source import Definition
from ...language.instrument.set_order.values import deeply_ordered
from ..ir import terms
from ..ir.terms import Truth
from .builtins import EAGER, first_item, set_of
from .comparisons import not_called, truth
from .dicts import dict_of
from .objects import Super, attribute
from .operators import binary, compare, slice_of, subscript, unary
from .path_state import UNBOUND, PathState, Scope, cases
from .sequences import by_length, joined, sequence, uses_doubles
from .values import (
    ConstDict,
    Guarded,
    Symbolic,
    SymbolicUnion,
    Unsupported,
    as_seq,
    is_dense,
    is_known,
    may_hold_double,
    present,
    seq,
    without,
)

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


@dataclass(eq=False)
class Closure(Symbolic):
    """A function defined inside the code being compiled."""

    node: Definition
    scope: Scope
    defaults: dict[str, Any]


class Expressions(PathState):
    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def walk(self, iterable: Any) -> Iterator[Guarded]:
        raise NotImplementedError

    def import_value(self, value: Any) -> Any:
        """Take in a concrete value. Exact code reads its doubles as decimals; other code with doubles is refused."""
        if not is_known(value):
            return value
        if self.scope.exact:
            return self.run_concretely(exact, value)
        return self._refuse_double(value)

    def value(self, node: ast.expr) -> Any:
        self.spend()
        self.place = (self.scope.source.filename, node.lineno)
        compile_node = getattr(self, f"_{type(node).__name__}", None)
        if compile_node is None:
            raise Unsupported(f"`{ast.unparse(node)[:40]}`", "use one index or slice at a time, or plain calls")
        return compile_node(node)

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
        if not isinstance(node.value, float):
            return node.value
        if not self.scope.exact:
            raise uses_doubles()
        return self.scope.source.decimal(node)

    def _Name(self, node: ast.Name) -> Any:
        if node.id.startswith("__") and not node.id.endswith("__"):
            raise Unsupported(f"the name {node.id}", "give it a name without leading underscores")
        scope: Scope | None = self.scope
        while scope and node.id not in scope.local:
            scope = scope.parent
        if scope is None:
            return self.import_value(self._outer(node.id))
        value = scope.names.get(node.id, UNBOUND)
        if value is UNBOUND:
            self.fail()
        if isinstance(value, SymbolicUnion):
            is_unbound, value = without(value, UNBOUND)
            self.fail_if(is_unbound)
        return value

    def _outer(self, name: str) -> Any:
        function = self.scope.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            return self.run_concretely(lambda: cells[name].cell_contents)
        return (
            function.__globals__[name] if name in function.__globals__ else self.run_concretely(getattr, builtins, name)
        )

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _Attribute(self, node: ast.Attribute) -> Any:
        return self.each(self.value(node.value), lambda owner: self.import_value(attribute(self, owner, node.attr)))

    def _Subscript(self, node: ast.Subscript) -> Any:
        container, index = self.value(node.value), node.slice
        if isinstance(index, ast.Slice):
            parts = [part and self.value(part) for part in (index.lower, index.upper, index.step)]
            return slice_of(self, container, parts)
        return self._refuse_double(subscript(self, container, self.value(index)))

    def _refuse_double(self, value: Any) -> Any:
        """Refuse a double that no conversion has seen, as from an object's own __getitem__."""
        if may_hold_double(value):
            raise uses_doubles()
        return value

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        return unary(self, type(node.op), self._not_a_function(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self._refuse_double(binary(self, type(node.op), self.value(node.left), self.value(node.right)))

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

    def _JoinedStr(self, node: ast.JoinedStr) -> Any:
        text: Any = ""
        for part in node.values:
            text = binary(self, ast.Add, text, self.value(part))
        return text

    def _FormattedValue(self, node: ast.FormattedValue) -> Any:
        options = cases(self.value(node.value))
        if options is None or node.format_spec or not all(is_known(value) for _, value in options):
            raise Unsupported(
                "text made from a value that varies", "keep numbers as numbers, and give draws fixed names"
            )
        convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion, format)
        return self.each_of(options, lambda value: self.run_concretely(lambda: convert(deeply_ordered(value))))

    def _elements(self, nodes: list[ast.expr]) -> Any:
        result: Any = ()
        for node in nodes:
            more = (
                sequence(self, self._evaluate_eagerly(node.value))
                if isinstance(node, ast.Starred)
                else as_seq([self.value(node)])
            )
            result = joined(as_seq(result), more)
        return result

    def _Tuple(self, node: ast.Tuple) -> Any:
        return self._elements(node.elts)

    def _List(self, node: ast.List) -> Any:
        return self.new_list(self._elements(node.elts))

    def _Set(self, node: ast.Set) -> Any:
        return set_of(as_seq(self._elements(node.elts)).items, set)

    def _Dict(self, node: ast.Dict) -> Any:
        if None in node.keys:
            raise Unsupported("** inside a dict", "write its entries out")
        pairs = (self._elements([key, value]) for key, value in zip(node.keys, node.values, strict=True) if key)
        return dict_of(self, seq(present(pairs)))

    def closure(self, node: Definition) -> Closure:
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        pairs = [*zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True)]
        pairs += [(name, default) for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default]
        scope: Scope | None = self.scope
        while scope:
            scope.captured, scope = True, scope.parent
        return Closure(node, self.scope, {name.arg: self.value(default) for name, default in pairs})

    _Lambda = closure

    def _ListComp(self, node: ast.ListComp) -> Any:
        return self.new_list(seq(self._comprehension(node)))

    def _SetComp(self, node: ast.SetComp) -> Any:
        return set_of(self._comprehension(node), set)

    def _DictComp(self, node: ast.DictComp) -> Any:
        if node.value is None:
            raise Unsupported("`**` in a comprehension", "loop over each dict's .items()")
        return dict_of(self, seq(self._comprehension(node)))

    def _GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        raise Unsupported("a generator that is not passed straight to sum, any, tuple or the like", "use [...]")

    def _evaluate_eagerly(self, node: ast.expr) -> Any:
        """The value of an expression that is about to be read to its end."""
        return seq(self._comprehension(node)) if isinstance(node, ast.GeneratorExp) else self.value(node)

    def _comprehension(self, node: Comprehension) -> list[Guarded]:
        return self._generate(node, self.value(node.generators[0].iter))

    def _generate(
        self, node: Comprehension, outermost: Any, read: Callable[[Any], tuple[Any, Truth]] = lambda item: (item, False)
    ) -> list[Guarded]:
        """The result of `read` on each item, up to and including the first at which it says to stop."""
        element = ast.Tuple([node.key, node.value], lineno=node.lineno) if isinstance(node, ast.DictComp) else node.elt
        items: list[Guarded] = []
        stopped: Truth = False

        def loop(depth: int, iterable: Any, reached: Truth) -> None:
            for guard, item in self.walk(iterable):
                guard = terms.and_(guard, terms.not_(stopped))
                self.when(guard, lambda: visit(depth, item, terms.and_(reached, guard)))  # noqa: B023

        def visit(depth: int, item: Any, reached: Truth) -> None:
            clause = node.generators[depth]
            self.assign(clause.target, item)
            kept = self._chain(clause.ifs, True, self.test) if clause.ifs else True
            self.when(kept, lambda: deeper(depth + 1, terms.and_(reached, kept)))

        def deeper(depth: int, reached: Truth) -> None:
            nonlocal stopped
            if depth < len(node.generators):
                return loop(depth, self.value(node.generators[depth].iter), reached)
            item, stops = read(self.value(element))
            items.append((reached, item))
            stopped = terms.or_(stopped, terms.and_(reached, stops))

        targets = (part for clause in node.generators for part in ast.walk(clause.target))
        local = frozenset(part.id for part in targets if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store))
        outer = self.scope
        with self.inside(replace(outer, local=local, parent=outer, names={}, captured=False)):
            loop(0, outermost, True)
        return items

    def _Call(self, node: ast.Call) -> Any:
        callee = self.value(node.func)
        if callee is super and not node.args:
            return Super(self._outer("__class__"), self._first_argument())
        generator = node.args[0] if node.args and isinstance(node.args[0], ast.GeneratorExp) else None
        if generator and any(callee is reader for reader in (*EAGER, any, all, next)):
            return self._read(callee, generator, node)
        arguments, keywords = as_seq(self._elements(node.args)), self._keywords(node)
        self.place = (self.scope.source.filename, node.lineno)
        if is_dense(arguments.items):
            return self.call(callee, *(value for _, value in arguments.items), **keywords)
        return self.each_of(by_length(arguments), lambda values: self.call(callee, *values, **keywords))

    def _read(self, reader: Any, generator: ast.GeneratorExp, call: ast.Call) -> Any:
        """A built-in function of a generator, which runs only once the other arguments are worked out."""
        outermost = self.value(generator.generators[0].iter)
        with self.track_effects() as between:
            others, keywords = as_seq(self._elements(call.args[1:])), self._keywords(call)
        reason = Unsupported("a generator whose draws or changes mix with those of its reader", "use [...]")
        arguments, short = [value for _, value in others.items], reader in (any, all, next)
        if between.changes or not is_dense(others.items):
            raise reason
        if short and (keywords or len(arguments) > (reader is next)):
            self.fail()
        if reader is next:
            return first_item(self, self._generate(generator, outermost, lambda item: (item, True)), *arguments)
        if short:
            return self._short_circuit(reader is any, generator, outermost)

        made: list[Guarded] = []

        def items() -> list[Guarded]:
            with self.track_effects() as effects:
                made.extend(self._generate(generator, outermost))
            if effects.changes and keywords:
                raise reason
            self.place = (self.scope.source.filename, call.lineno)
            return made

        # Having no items stops min or max only once the generator has ended.
        needs_one = reader in (min, max) and "default" not in keywords

        def result(given: list[Guarded]) -> Any:
            spare = {"default": given[0][1] if given else None} if needs_one else {}
            return self.call(reader, seq(given), *arguments, **keywords, **spare)

        value = result(items()) if reader is sorted else self.interleave(items, result, reason)
        self.fail_if(needs_one and terms.not_(terms.any_of(guard for guard, _ in made)))
        return value

    def _short_circuit(self, wanted: bool, generator: ast.GeneratorExp, outermost: Any) -> Truth:
        """`any`, which looks for a true item, or `all`, which looks for a false one."""

        def read(item: Any) -> tuple[Truth, Truth]:
            decisive = terms.eq(truth(self, item), wanted)
            return decisive, decisive

        items = self._generate(generator, outermost, read)
        return terms.eq(terms.any_of(terms.and_(guard, decisive) for guard, decisive in items), wanted)

    def _keywords(self, node: ast.Call) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            given = {keyword.arg: value} if keyword.arg else value.entries if isinstance(value, ConstDict) else value
            if type(given) is not dict or given.keys() & keywords.keys() or any(type(k) is not str for k in given):
                raise Unsupported("** on this value", "name each argument")
            keywords |= given
        return keywords

    def _first_argument(self) -> Any:
        if self.scope.parent:
            raise Unsupported("super() inside a nested function or a comprehension", "call it beforehand")
        return self.scope.names[self.scope.function.__code__.co_varnames[0]]
