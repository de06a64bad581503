"""Making a function exact, by recompiling it from its source."""

import ast
import functools
import math
import operator
import os
import pickle
import sys
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, TypeVar, cast

from ..core.errors import ModelError
from ..core.exact_numbers import computed, divide, exact, item, power
from ..core.float_mode import mode_dependent_cell, to_doubles
from ..core.source import Definition, Source, nested_code, parameters, source_of
from ..core.transformer import HELPER, Transformer
from .passes import instrument

F = TypeVar("F")

_GIVE_NO_DOUBLES = {"len", "range", "any", "all", "isinstance", "int", "bool", "zip", "enumerate"}

# The code of every exact function, by identity, with its source and the code of the function that it was made from.
_exact_code: dict[int, tuple[CodeType, Source, CodeType]] = {}


def rules(function: F) -> F:
    """Make a function exact: `0.4` is 2/5 inside it, and `/` gives a fraction."""
    if isinstance(function, type) or not (callable(function) or is_rule(function)):
        raise ModelError(f"@rules goes on a function or a method, not on {function!r}.")
    return cast(F, make_exact(function))


def is_rule(value: object) -> bool:
    """Whether a class attribute is code, and not data."""
    kinds = (FunctionType, property, staticmethod, classmethod, functools.cached_property)
    return isinstance(value, kinds) or hasattr(value, "cache_parameters")


def make_exact(rule: Any) -> Any:
    """The exact form of a function, through whatever wraps it. Other callables stay as they are."""
    match rule:
        case FunctionType():
            return rule if is_exact(rule.__code__) else recompile(rule, Rewriter)
        case MethodType():
            return MethodType(make_exact(rule.__func__), rule.__self__)
        case property():
            return property(make_exact(rule.fget), doc=rule.__doc__)
        case staticmethod() | classmethod():
            return type(rule)(make_exact(rule.__func__))
        case functools.cached_property():
            return property(make_exact(rule.func))
        case functools.partial():
            return functools.partial(make_exact(rule.func), *rule.args, **rule.keywords)
    if hasattr(rule, "cache_parameters"):
        return functools.lru_cache(**rule.cache_parameters())(make_exact(rule.__wrapped__))
    return rule


def is_exact(code: CodeType) -> bool:
    return id(code) in _exact_code


def is_any_exact(files: Iterable[Path]) -> bool:
    """Whether some function of these files has been made exact."""
    names = {os.path.realpath(file) for file in files}
    return any(os.path.realpath(name) in names for name in {code.co_filename for code, *_ in _exact_code.values()})


def loaded_code(code: CodeType) -> CodeType:
    """What Python compiled, of the function or of the one that it is nested in."""
    return _exact_code[id(code)][2] if is_exact(code) else code


def definition_of(code: CodeType) -> tuple[Definition, Source]:
    source = _exact_code[id(code)][1] if is_exact(code) else source_of(code)
    return source.definition(code), source


def _divisor(value: Any) -> Any:
    return Fraction(value) if isinstance(value, int) else computed(value)


def _formattable(value: Any) -> Any:
    return float(value) if isinstance(value, Fraction) else value


_IN_DOUBLES: dict[object, object] = {
    exact: to_doubles,
    item: to_doubles,
    computed: to_doubles,
    _divisor: to_doubles,
    divide: operator.truediv,
    power: operator.pow,
}


def cell_for(helper: object) -> CellType:
    if isinstance(helper, Fraction):
        return mode_dependent_cell(helper, float(helper) if helper <= sys.float_info.max else math.inf)
    return (
        mode_dependent_cell(helper, _IN_DOUBLES[helper]) if any(helper is f for f in _IN_DOUBLES) else CellType(helper)
    )


class Rewriter(Transformer):
    """Rewrites one function so that its decimals, its divisions and what it reads are exact."""

    def __init__(self, source: Source, outer_names: set[str]) -> None:
        super().__init__(source, {})
        self.outer_names = outer_names

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return self.helper(self.source.decimal(node), node) if isinstance(node.value, float) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        outer = isinstance(node.ctx, ast.Load) and node.id in self.outer_names
        return self.call(exact, node, node) if outer else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        return self.call(exact, node, node) if isinstance(node.ctx, ast.Load) else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee = node.func
        if isinstance(callee, ast.Attribute):
            self.generic_visit(callee)
        elif not isinstance(callee, ast.Name):
            node.func = self.visit(callee)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        is_whole = isinstance(callee, ast.Name) and callee.id in _GIVE_NO_DOUBLES
        return node if is_whole else self.call(exact, node, node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        return self.call(item, node, node) if isinstance(node.ctx, ast.Load) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.arithmetic(node)
        if isinstance(node.op, ast.Div | ast.Pow):
            return self.call(divide if isinstance(node.op, ast.Div) else power, node, node.left, node.right)
        return self.call(computed, node, node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.op, ast.Pow) and isinstance(node.target, ast.Name):
            raised = self.call(power, node, ast.Name(node.target.id, ast.Load()), node.value)
            return ast.copy_location(ast.Assign([node.target], raised), node)
        node.value = self.call(_divisor if isinstance(node.op, ast.Div) else computed, node, node.value)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        if node.format_spec:
            node.value = self.call(_formattable, node, node.value)
        return node

    def _pattern_value(self, node: ast.expr) -> ast.expr:
        """A pattern takes a dotted name and no other expression, so a decimal becomes `helper.real`."""
        literal = node.operand if isinstance(node, ast.UnaryOp) else node
        if not (isinstance(literal, ast.Constant) and isinstance(literal.value, float)):
            return node
        number = self.source.decimal(literal) * (1 if literal is node else -1)
        return ast.copy_location(ast.Attribute(self.helper(number, node), "real", ast.Load()), node)

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        for part in ast.walk(node.pattern):
            if isinstance(part, ast.MatchValue):
                part.value = self._pattern_value(part.value)
            elif isinstance(part, ast.MatchMapping):
                part.keys = list(map(self._pattern_value, part.keys))
        node.guard = node.guard and self.visit(node.guard)
        node.body = [self.visit(statement) for statement in node.body]
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        self.generic_visit(node)
        conversions = [
            ast.Assign([ast.Name(name, ast.Store())], self.call(exact, node, ast.Name(name, ast.Load())))
            for name in parameters(node)
        ]
        node.body[:0] = [ast.copy_location(conversion, node) for conversion in conversions]
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.Lambda:
        outer = self.outer_names
        self.outer_names = outer | set(parameters(node))
        self.generic_visit(node)
        self.outer_names = outer
        return node


def recompile(function: FunctionType, rewriter_for: Any) -> FunctionType:
    """A copy of `function`, rewritten by a `Rewriter`, with the same globals, closure and lines."""
    old = function.__code__
    definition, source = definition_of(old)
    rewrite = _rewrite_once if rewriter_for is Rewriter else _rewrite
    code, helpers = rewrite(old, definition, source, rewriter_for)
    cells = dict(zip(old.co_freevars, function.__closure__ or (), strict=True))
    cells |= {name: cell_for(value) for name, value in helpers.items()}
    wrapped = getattr(function, "__wrapped__", None)
    if wrapped is not None:
        holding = [name for name, cell in cells.items() if not is_empty(cell) and cell.cell_contents is wrapped]
        cells |= {name: CellType(make_exact(wrapped)) for name in holding}
    closure = tuple(cells[name] if name in cells else CellType() for name in code.co_freevars)
    result = copy_function(function, code, closure)
    result.__defaults__, result.__kwdefaults__ = exact(function.__defaults__), exact(function.__kwdefaults__)
    return result


def _rewrite(
    old: CodeType, definition: Definition, source: Source, rewriter_for: Any
) -> tuple[CodeType, dict[str, object]]:
    """The new code, and the values that it needs in its closure besides those of the old."""
    rewriter = rewriter_for(source, outer_names_of(old))
    node = instrument(rewriter.visit(bare_copy(definition)), source, rewriter.helpers)
    free_names = list(dict.fromkeys([*old.co_freevars, *rewriter.helpers]))
    code = compile_nested(node, free_names, old).replace(co_qualname=old.co_qualname)
    for part in nested_code(code):
        _exact_code[id(part)] = (part, source, loaded_code(old))
    return code, rewriter.helpers


# Each import of a file, and each run of a function that defines a rule, would otherwise rewrite it again.
_rewrite_once = functools.lru_cache(maxsize=2048)(_rewrite)


def copy_function(function: FunctionType, code: CodeType, closure: tuple[CellType, ...]) -> FunctionType:
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    for name in (*functools.WRAPPER_ASSIGNMENTS, "__kwdefaults__"):
        setattr(result, name, getattr(function, name))
    result.__dict__.update(function.__dict__)
    return result


def outer_names_of(code: CodeType) -> set[str]:
    names = {name for part in nested_code(code) for name in part.co_names} | set(code.co_freevars)
    return {name for name in names if not name.startswith(HELPER)}


def bare_copy(definition: Definition) -> Definition:
    """A copy without what ran when the function was defined, so that its body is the only code left."""
    node: Definition = pickle.loads(pickle.dumps(definition))  # At a fifth of the cost of deepcopy.
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for part in ast.walk(node.args):
        if isinstance(part, ast.arg):
            part.annotation = None
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.returns = [], None
        if hasattr(node, "type_params"):
            node.type_params = []
    return node


def is_empty(cell: CellType) -> bool:
    return cell == CellType()


def enclosing_class(code: CodeType) -> str:
    """The name of the innermost class that the code is written in, or ""."""
    classes = [name for name, inner in pairwise(code.co_qualname.split(".")) if "<locals>" not in (name, inner)]
    return classes[-1] if classes and classes[-1].isidentifier() else ""


def compile_nested(node: Definition, free_names: list[str], old: CodeType) -> CodeType:
    """Compile inside a function that binds the free names, and a class that mangles private ones."""
    module: Any = ast.parse(f"def outer({', '.join(free_names)}):\n class _____{enclosing_class(old)}: pass")
    module.body[0].body[0].body = [node if isinstance(node, ast.FunctionDef) else ast.Expr(node)]
    code = compile(ast.fix_missing_locations(module), old.co_filename, "exec", dont_inherit=True, optimize=0)
    return next(part for part in list(nested_code(code))[3:] if part.co_name == old.co_name)
