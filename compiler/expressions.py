"""Compiling expressions."""

import ast
import builtins
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..language.exact import exact
from ..language.source import Definition
from . import graph
from .comparisons import truth
from .graph import Truth
from .library import EAGER, first_item, set_of, table_of
from .objects import Super, attribute
from .operators import binary, compare, slice_of, subscript, unary, uses_doubles
from .path import UNBOUND, Path, Scope, cases
from .sequences import joined, sequence, unpacked
from .values import Choice, Guarded, Symbolic, Table, Unsupported, as_seq, is_known, present, seq

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


@dataclass(eq=False)
class Closure(Symbolic):
    """A function defined inside the code being compiled."""

    node: Definition
    scope: Scope
    defaults: dict[str, Any]


class Expressions(Path):
    def assign(self, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def walk(self, iterable: Any) -> Iterator[Guarded]:
        raise NotImplementedError

    def arrive(self, value: Any, typed: bool = True) -> Any:
        """A value from outside. Exact code reads its doubles as decimals; other code with doubles is refused."""
        if not is_known(value):
            return value
        if self.scope.exact:
            return self.native(exact, value, typed)
        if exact(value, False) is not value:
            raise uses_doubles()
        return value

    def value(self, node: ast.expr) -> Any:
        self.spend()
        self.place = (self.scope.source.filename, node.lineno)
        compile_node = getattr(self, f"_{type(node).__name__}", None)
        if compile_node is None:
            raise Unsupported(f"`{ast.unparse(node)[:40]}`", "build a list and return it")
        return compile_node(node)

    def test(self, node: ast.expr) -> Truth:
        """`bool(node)`, without building the value of an `and` or an `or`."""
        if isinstance(node, ast.BoolOp):
            result: Truth = self._chain(node.values, isinstance(node.op, ast.And), self.test)
            return result
        return truth(self, self.value(node))

    def _chain(self, nodes: list[ast.expr], conjunction: bool, evaluate: Callable[[ast.expr], Any]) -> Any:
        first = evaluate(nodes[0])
        if len(nodes) == 1:
            return first
        holds = truth(self, first)
        settled = (not conjunction) if holds is first else first
        goes_on = holds if conjunction else graph.not_(holds)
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
            return self.arrive(self._outer(node.id))
        value = scope.names.get(node.id, UNBOUND)
        if value is UNBOUND:
            self.fail()
        if isinstance(value, Choice) and (bound := [v for v in value.variants if v[1] is not UNBOUND]):
            self.fail_if(graph.any_of(guard for guard, variant in value.variants if variant is UNBOUND))
            return Choice(bound) if len(bound) > 1 else bound[0][1]
        return value

    def _outer(self, name: str) -> Any:
        function = self.scope.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            return self.native(lambda: cells[name].cell_contents)
        return function.__globals__[name] if name in function.__globals__ else self.native(getattr, builtins, name)

    def _NamedExpr(self, node: ast.NamedExpr) -> Any:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _Attribute(self, node: ast.Attribute) -> Any:
        return self.each(self.value(node.value), lambda owner: self.arrive(attribute(self, owner, node.attr)))

    def _Subscript(self, node: ast.Subscript) -> Any:
        container, index = self.value(node.value), node.slice
        if isinstance(index, ast.Slice):
            parts = [part and self.value(part) for part in (index.lower, index.upper, index.step)]
            return slice_of(self, container, parts)
        return self._no_double(subscript(self, container, self.value(index)))

    def _no_double(self, value: Any) -> Any:
        """Refuse a double that no conversion has seen, as from an object's own __getitem__."""
        if is_known(value) and exact(value, False) is not value:
            raise uses_doubles()
        return value

    def _UnaryOp(self, node: ast.UnaryOp) -> Any:
        return unary(self, type(node.op), self.value(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Any:
        return self._no_double(binary(self, type(node.op), self.value(node.left), self.value(node.right)))

    def _BoolOp(self, node: ast.BoolOp) -> Any:
        return self._chain(node.values, isinstance(node.op, ast.And), self.value)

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
            raise Unsupported("text made from a value that varies", "keep numbers as numbers")
        convert = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion, format)
        return self.each_of(options, lambda value: self.native(convert, value))

    def _elements(self, nodes: list[ast.expr]) -> Any:
        result: Any = ()
        for node in nodes:
            starred = isinstance(node, ast.Starred)
            more = sequence(self, self._eagerly(node.value)) if starred else as_seq([self.value(node)])  # type: ignore[attr-defined]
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
        return table_of(self, seq(present(pairs)))

    def closure(self, node: Definition) -> Closure:
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        pairs = [*zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True)]
        pairs += [(name, default) for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default]
        self.scope.captured = True
        return Closure(node, self.scope, {name.arg: self.value(default) for name, default in pairs})

    _Lambda = closure

    def _ListComp(self, node: ast.ListComp) -> Any:
        return self.new_list(seq(self._comprehension(node)))

    def _SetComp(self, node: ast.SetComp) -> Any:
        return set_of(self._comprehension(node), set)

    def _DictComp(self, node: ast.DictComp) -> Any:
        return table_of(self, seq(self._comprehension(node)))

    def _GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        raise Unsupported("a generator that is not passed straight to sum, any, tuple or the like", "use [...]")

    def _eagerly(self, node: ast.expr) -> Any:
        """The value of an expression that is about to be read to its end."""
        return seq(self._comprehension(node)) if isinstance(node, ast.GeneratorExp) else self.value(node)

    def _comprehension(self, node: Comprehension, stops: Callable[[Any], Truth] | None = None) -> list[Guarded]:
        """The items that it gives, up to and with the first at which the reader `stops`."""
        element = ast.Tuple([node.key, node.value], lineno=node.lineno) if isinstance(node, ast.DictComp) else node.elt
        items: list[Guarded] = []
        stopped: Truth = False

        def loop(depth: int, iterable: Any, reached: Truth) -> None:
            for guard, item in self.walk(iterable):
                guard = graph.and_(guard, graph.not_(stopped))
                self.when(guard, lambda: visit(depth, item, graph.and_(reached, guard)))  # noqa: B023

        def visit(depth: int, item: Any, reached: Truth) -> None:
            clause = node.generators[depth]
            self.assign(clause.target, item)
            kept = self._chain(clause.ifs, True, self.test) if clause.ifs else True
            self.when(kept, lambda: deeper(depth + 1, graph.and_(reached, kept)))

        def deeper(depth: int, reached: Truth) -> None:
            nonlocal stopped
            if depth < len(node.generators):
                return loop(depth, self.value(node.generators[depth].iter), reached)
            items.append((reached, self.value(element)))
            if stops:
                stopped = graph.or_(stopped, graph.and_(reached, stops(items[-1][1])))

        outermost = self.value(node.generators[0].iter)
        targets = (part for clause in node.generators for part in ast.walk(clause.target))
        local = frozenset(part.id for part in targets if isinstance(part, ast.Name))
        outer = self.scope
        with self.inside(replace(outer, local=local, parent=outer, names={}, captured=False)):
            loop(0, outermost, True)
            outer.captured |= self.scope.captured
        return items

    def _Call(self, node: ast.Call) -> Any:
        callee = self.value(node.func)
        if callee is super and not node.args:
            return Super(self._outer("__class__"), self._first_argument())
        generator = node.args[0] if node.args and isinstance(node.args[0], ast.GeneratorExp) else None
        lazy = generator and any(callee is reader for reader in (any, all, next))
        if generator and lazy and not node.keywords and len(node.args) <= 1 + (callee is next):
            return self._short_circuit(callee, generator, node.args[1:])
        before = self.effects()
        arguments = []
        for argument in node.args:
            if isinstance(argument, ast.Starred):
                arguments += unpacked(self, self._eagerly(argument.value))
            elif argument is generator and any(callee is reader for reader in EAGER):
                arguments.append(self._eagerly(argument))
            else:
                arguments.append(self.value(argument))
        keywords = self._keywords(node)
        self.place = (self.scope.source.filename, node.lineno)
        result = self.call(callee, *arguments, **keywords)
        if generator and len(node.args) + len(keywords) > 1 and self.effects()[1:] != before[1:]:
            raise Unsupported("a draw or an assume in a generator that has other arguments", "use [...]")
        return result

    def _short_circuit(self, reader: Any, generator: ast.GeneratorExp, defaults: list[ast.expr]) -> Any:
        if reader is next:
            given = [self.value(default) for default in defaults]
            return first_item(self, self._comprehension(generator, lambda _: True), *given)
        verdicts: list[Truth] = []

        def stops(item: Any) -> Truth:
            holds = truth(self, item)
            verdicts.append(holds if reader is any else graph.not_(holds))
            return verdicts[-1]

        items = self._comprehension(generator, stops)
        found = graph.any_of(graph.and_(guard, verdict) for (guard, _), verdict in zip(items, verdicts, strict=False))
        return found if reader is any else graph.not_(found)

    def _keywords(self, node: ast.Call) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            given = {keyword.arg: value} if keyword.arg else value.entries if isinstance(value, Table) else value
            if type(given) is not dict or given.keys() & keywords.keys() or any(type(k) is not str for k in given):
                raise Unsupported("** on this value", "name each argument")
            keywords |= given
        return keywords

    def _first_argument(self) -> Any:
        if self.scope.parent:
            raise Unsupported("super() inside a nested function or a comprehension", "call it beforehand")
        return self.scope.names[self.scope.function.__code__.co_varnames[0]]
