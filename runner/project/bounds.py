"""Finding the values that a contract compares with and that no rule uses: its bounds.

A bound is part of the promise wherever it is kept, be that a data file, a dataclass or another module. So it is named
by the contract's own expression for it, which can be evaluated at either commit. The analysis is by name, and only
reads source.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ...language.core.reachability import find_reachable, imports_among, last_name
from ...language.core.source import parameters

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_PATHS = (ast.Name, ast.Attribute, ast.Subscript)
_RULE_METHODS = {"call", "playing"}  # ruleproof's own, which pass their arguments to a program or a policy


class Bound(NamedTuple):
    """The value of an expression such as `LIMITS.cap`, or one column of the rows that it gives."""

    expression: str
    column: str = ""


def _key(node: ast.AST) -> str:
    """The last name, attribute or text key by which an expression picks its value."""
    match node:
        case ast.Subscript(slice=ast.Constant(str() as key)):
            return key
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(str() as key), *_]):
            return key
        case ast.Subscript(value=inner) | ast.Call(func=inner):
            return _key(inner)
    return last_name(node)


def _mentions(node: ast.AST) -> Iterator[str]:
    """The keys that the code reads. A lookup with a varying key gives `owner[]`, since it may read any."""
    for part in ast.walk(node):
        if isinstance(part, (*_PATHS, ast.Call)) and isinstance(getattr(part, "ctx", ast.Load()), ast.Load):
            yield _key(part)
            if isinstance(part, ast.Subscript) and not isinstance(part.slice, ast.Constant):
                yield f"{_key(part)}[]"


def _operands(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp():
            return _operands(node.left) + _operands(node.right)
        case ast.UnaryOp():
            return _operands(node.operand)
    return [node]


class BoundFinder:
    """`promise` is the contract and the conditions that it uses, and `others` are all the other statements it can use.

    `foreign` are the names of rules that have no source here. `unchanged` has the text of today's statements.
    """

    def __init__(
        self, promise: list[ast.stmt], others: list[ast.stmt], foreign: Collection[str], unchanged: Collection[str]
    ) -> None:
        self._promise, self._foreign, self._unchanged = promise, foreign, unchanged
        self._aliases = {each.alias: each.member for each in imports_among(others) if each.alias and each.member}
        self._code = defaultdict[str, list[ast.stmt]](list)  # the functions, methods and models, by name
        self._values = defaultdict[str, list[tuple[ast.stmt, ast.expr]]](list)  # the other definitions
        self._classes = {node.name for node in others if isinstance(node, ast.ClassDef)}
        for node in others:
            self._index(node, is_member=False)
        inner = [part for node in promise for part in ast.walk(node)]
        self._helpers: dict[str, list[ast.stmt]] = {n.name: [n] for n in promise if isinstance(n, ast.FunctionDef)}
        self._inputs = {part.arg for node in promise[:1] for part in ast.walk(node) if isinstance(part, ast.keyword)}
        self._locals = {part.id for part in inner if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
        self._locals |= {name for part in inner if isinstance(part, _FUNCTIONS) for name in parameters(part)}
        self._rules: list[ast.AST] = []  # the calls of rules in the promise, and the definitions of the models it names
        self._expressions: list[ast.expr] = []
        self._columns: set[str] = set()
        for node in promise:
            self._visit(node)
        self._shared = self._find_shared()

    def _index(self, node: ast.stmt, is_member: bool) -> None:
        match node:
            case ast.FunctionDef(name, body=[*start, ast.Return(ast.expr() as value)]) if not (
                is_member or parameters(node) or any(not isinstance(each, ast.Expr) for each in start)
            ) and all(isinstance(part, (*_PATHS, ast.Constant)) for part in _operands(value)):
                self._values[name].append((node, value))
            case ast.FunctionDef(name):
                self._code[name].append(node)
            case ast.ClassDef(name):
                if {*map(last_name, node.bases)} - {"NamedTuple", "Enum", "IntEnum"}:
                    self._code[name].append(node)
                for member in node.body:
                    self._index(member, is_member=True)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
                self._values[name].append((node, value))

    def _name(self, node: ast.AST) -> str:
        return self._aliases.get(key := _key(node), key)

    def _is_rule(self, node: ast.AST) -> bool:
        name = self._name(node)
        is_imported = isinstance(node, ast.Name) and node.id in self._foreign
        return name in self._code or name in _RULE_METHODS or is_imported

    def _calls_rule(self, node: ast.AST) -> bool:
        """Whether it passes values to a rule, or to a class whose instance a rule may be given."""
        if not isinstance(node, ast.Call) or not (node.args or node.keywords):
            return False
        owner = getattr(node.func, "value", node.func)
        return self._is_rule(node.func) or self._name(node.func) in self._classes or last_name(owner) in self._foreign

    def _visit(self, node: ast.AST) -> None:
        if self._calls_rule(node) or (isinstance(node, _PATHS) and self._is_rule(node)):
            self._rules.append(node)
            return
        is_call = isinstance(node, ast.Call) and (last_name(node) == "get" or self._name(node.func) in self._values)
        if isinstance(node, ast.expr) and (is_call or isinstance(node, _PATHS)):
            names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
            if names & self._locals and not isinstance(node, ast.Name):
                self._columns.add(_key(node))
            is_setting = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in self._inputs
            is_closed = not names & self._locals and not any(map(self._calls_rule, ast.walk(node)))
            if is_setting or (is_closed and not hasattr(builtins, _key(node) * isinstance(node, ast.Name))):
                self._expressions.append(node)
                return
        unread = [getattr(node, name, None) for name in ("annotation", "returns")]
        unread += (each for each in getattr(node, "decorator_list", ()) if not isinstance(each, ast.Call))
        for child in (child for child in ast.iter_child_nodes(node) if child not in unread):
            if isinstance(node, ast.Call) and child is node.func and not self._is_rule(child):
                child = child.value if isinstance(child, ast.Attribute) else ast.Pass()
            self._visit(child)

    def _find_shared(self) -> set[str]:
        """The keys that the rules read. A function that only loads a value on import is not a rule."""
        for name in find_reachable(map(self._name, self._expressions), self._names_in_value):
            self._rules += (value for _, value in self._values.get(name, ()) if self._is_model(value))

        def successors(key: str) -> Iterator[str]:
            yield from (
                name for node in self._code.get(key, []) or self._helpers.get(key, []) for name in _mentions(node)
            )
            yield from self._names_in_value(key)
            yield self._aliases.get(key, key)

        return set(find_reachable((key for node in self._rules for key in _mentions(node)), successors))

    def _names_in_value(self, name: str) -> Iterator[str]:
        for _, value in self._values.get(name, ()):
            loaders = {_key(part.func) for part in ast.walk(value) if isinstance(part, ast.Call)}
            yield from (key for key in _mentions(value) if key not in loaders or key in self._classes)

    def _is_model(self, value: ast.expr) -> bool:
        calls = (part.func for part in ast.walk(value) if isinstance(part, ast.Call))
        return any(self._is_rule(each) and self._name(each) in {*self._classes, *self._foreign} for each in calls)

    def _is_shared(self, node: ast.expr, seen: frozenset[str] = frozenset()) -> bool:
        """Whether a rule reads it, or it follows from such a value as it did before, as in `MOST = 10 * POWER`."""
        name = self._name(node)
        if name in self._shared or (isinstance(node, ast.Subscript) and f"{_key(node.value)}[]" in self._shared):
            return True
        return name not in seen and any(
            isinstance(part, _PATHS) and self._is_shared(part, seen | {name})
            for statement, value in self._values.get(name, ())
            if ast.unparse(statement) in self._unchanged
            for part in _operands(value)
        )

    @property
    def uses_rules(self) -> bool:
        return bool(self._rules)

    def bounds(self) -> list[Bound]:
        """Every candidate. Only its value shows whether an expression gives data, and has a column."""
        return sorted(set(self._bounds_in(self._expressions)))

    def _bounds_in(self, expressions: Iterable[ast.expr]) -> Iterator[Bound]:
        for node in expressions:
            if self._name(node) not in self._helpers:
                yield from (Bound(ast.unparse(node), column) for column in self._columns - self._shared)
                if not self._is_shared(node):
                    yield Bound(ast.unparse(node))
