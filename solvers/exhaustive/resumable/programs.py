"""Compiling a user's function into a resumable one, from the same instrumented syntax tree that CPython runs."""

import ast
import operator
from copy import deepcopy
from dataclasses import dataclass, replace
from inspect import CO_GENERATOR
from types import CellType, CodeType, FunctionType
from typing import Any

from ....language.core.errors import ModelError
from ....language.core.exact_numbers import exact
from ....language.core.ownership import is_library_file, is_users_file
from ....language.core.source import Definition, nested_code, parameters
from ....language.core.transformer import HELPER, Transformer
from ....language.instrument.exact_rewrite import (
    Rewriter,
    bare_copy,
    cell_for,
    compile_nested,
    definition_of,
    is_exact,
    outer_names_of,
)
from ....language.instrument.passes import instrument
from ....language.instrument.unmarked import Unmarked
from .abstract_values import prepare_tuple
from .blocks import COUNTER, PREFIX, THUNK, Blocks, dispatch_loop, expression, template
from .draw_sites import DrawSites, Point
from .frames import Program, Variable
from .liveness import live_variables
from .lowering import Lowering

_READ_THE_FRAME = {"locals", "vars", "dir"}


@dataclass
class _Tree:
    function: ast.FunctionDef
    helpers: dict[str, CellType]
    points: set[Point]


class _Normalise(ast.NodeTransformer):
    """Rewrites what a function could not do once its variables are all cells, and what would hinder merging."""

    def __init__(self, function: ast.FunctionDef, blocks: Blocks) -> None:
        self.function, self.blocks = function, blocks
        self.globals: list[ast.stmt] = []  # the declarations, which must come before the loop over the blocks

    def visit_FunctionDef(self, node: Any) -> Any:
        return self.generic_visit(node) if node is self.function else node

    visit_ClassDef = visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_Nonlocal(self, node: ast.Nonlocal) -> Any:
        return template("pass", node)

    def visit_Global(self, node: ast.Global) -> Any:
        self.globals.append(node)
        return template("pass", node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        self.generic_visit(node)
        return template("a = b" if node.value else "pass", node, a=node.target, b=node.value)

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        """`(*log, entry)` adds to the log without reading it."""
        self.generic_visit(node)
        match node:
            case ast.Tuple([ast.Starred(first), *others], ast.Load()):
                node.elts, call, prepare = others, self.blocks.helper(operator.call), self.blocks.helper(prepare_tuple)
                return expression(
                    "call(prepare(first)) + others", node, call=call, prepare=prepare, first=first, others=node
                )
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        if getattr(node.func, "id", "") == "super" and not node.args and parameters(self.function):
            node.args = [expression(name, node) for name in ("__class__", parameters(self.function)[0])]
        return node


class Programs:
    def __init__(self, sites: DrawSites) -> None:
        self.sites = sites
        self._programs: dict[Any, tuple[CodeType, Program | None]] = {}
        self._inner: dict[str, _Tree] = {}  # functions that are defined inside a resumable one, by their docstring
        self._own_code: dict[int, CodeType] = {}

    def of(self, function: FunctionType) -> Program | None:
        """None for a function that does not draw, or that cannot be made resumable."""
        key = id(function.__code__), id(function.__globals__)
        if key not in self._programs:
            tree = self._tree_of(function)
            self._programs[key] = function.__code__, self._compile(tree, function) if tree else None
        return self._programs[key][1]

    def of_consumer(self, function: Any, caller: object) -> Program:
        """A function of `consumers`. Each caller has its own copy, so that what is learnt of one affects no other."""
        if (function, caller) not in self._programs:
            node = _as_def(bare_copy(definition_of(function.__code__)[0]))
            program = self._compile(_Tree(node, {}, set()), function, splits_loops=True)
            assert program is not None
            self._programs[function, caller] = function.__code__, replace(program, returns_thunk=True)
        return self._programs[function, caller][1]  # type: ignore[return-value]

    def _tree_of(self, function: FunctionType) -> _Tree | None:
        code = function.__code__
        if id(code) in self._own_code:
            return self._inner.get(code.co_consts[0]) if code.co_consts and type(code.co_consts[0]) is str else None
        if not is_users_file(code.co_filename) or (is_library_file(code.co_filename) and not is_exact(code)):
            return None
        try:
            definition, source = definition_of(code)
        except ModelError:
            return None
        if not (points := self.sites.within(definition, code.co_filename)):
            return None
        added = [value for name, value in function.__globals__.items() if name.startswith(HELPER)]
        node, numbers = bare_copy(definition), Transformer(source, {})
        if is_exact(code):
            numbers = Rewriter(source, outer_names_of(code))
        elif any(value is exact for value in added):
            numbers = Rewriter(source, {part.id for part in ast.walk(source.tree) if isinstance(part, ast.Name)})
        elif added:
            numbers = Unmarked(source, {})
        if is_exact(code) or added:
            node = instrument(numbers.visit(node), source, numbers.helpers)
        if is_exact(code):
            return _Tree(_as_def(node), {name: cell_for(value) for name, value in numbers.helpers.items()}, points)
        # A frame counts as exact if a name in its closure starts with HELPER.
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id.startswith(HELPER) and part.id not in source.hooks:
                part.id = PREFIX + part.id
        return _Tree(_as_def(node), {PREFIX + name: CellType(value) for name, value in numbers.helpers.items()}, points)

    def _compile(self, tree: _Tree, function: FunctionType, splits_loops: bool = False) -> Program | None:
        node, old, cells = deepcopy(tree.function), function.__code__, dict(tree.helpers)
        if not _can_be_resumable(node):
            return None
        node.name, node.decorator_list, node.returns = old.co_name, [], None
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        whole = compile_nested(node, list(dict.fromkeys([*old.co_freevars, *cells])), old)
        blocks = Blocks({name: cell.cell_contents for name, cell in cells.items()})

        def register(inner: ast.FunctionDef) -> None:
            self._inner[label := f"{PREFIX}{len(self._inner)}"] = _Tree(inner, cells, tree.points)
            inner.body[:0] = template(repr(label), inner)

        (normalise := _Normalise(node, blocks)).visit(node)
        for inner in [part for part in ast.walk(node) if isinstance(part, ast.FunctionDef) and part is not node]:
            register(inner)
        bodies = Lowering(blocks, tree.points, register, splits_loops).lower(node)
        cells |= {name: CellType(value) for name, value in blocks.helpers.items() if name not in cells}
        names = dict.fromkeys([*whole.co_varnames, *whole.co_cellvars, *old.co_freevars, *blocks.temporaries])
        variables = [name for name in names if name not in cells]
        (resumable,) = template(f"def f({COUNTER}, {THUNK}): pass", node)
        resumable.name = old.co_name
        declarations = [*normalise.globals, *(ast.Nonlocal([name]) for name in variables)]
        resumable.body = [*declarations, dispatch_loop(bodies, node)]
        code = compile_nested(resumable, [*variables, *cells], old).replace(co_qualname=old.co_qualname)
        if code.co_flags & CO_GENERATOR:  # A `yield` is inside a statement that stays whole.
            return None
        self._own_code |= {id(part): part for part in nested_code(code)}
        position = {name: k for k, name in enumerate(code.co_freevars)}
        captured = {name for part in list(nested_code(code))[1:] for name in part.co_freevars} | set(old.co_freevars)
        described = {name: Variable(position[name], object(), name in captured) for name in variables}
        live = live_variables(bodies, COUNTER)
        node.body = template(f"return [{', '.join(parameters(node))}]", node)
        return Program(
            code,
            function.__globals__,
            [cells.get(name) for name in code.co_freevars],
            compile_nested(node, [], old),
            [position[name] for name in parameters(node)],
            [(position[name], k) for k, name in enumerate(old.co_freevars) if name not in cells],
            [[described[name] for name in variables if name in names] for names in live],
            [[position[name] for name in variables if name in captured - names] for names in live],
            bool(old.co_flags & CO_GENERATOR),
        )


def _as_def(node: Definition) -> ast.FunctionDef:
    if isinstance(node, ast.FunctionDef):
        return node
    (function,) = template("def f(): return value", node, value=node.body)
    function.args = node.args
    return function  # type: ignore[no-any-return]


def _can_be_resumable(function: ast.FunctionDef) -> bool:
    for node in ast.walk(function):
        name = getattr(node, "id", getattr(node, "arg", None)) or ""
        is_mangled = name.startswith("__") and not name.endswith("__")
        if is_mangled or name in _READ_THE_FRAME:
            return False
    return True
