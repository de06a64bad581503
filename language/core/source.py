"""Finding the source of a function: its syntax tree, its text and its place."""

import ast
import inspect
import linecache
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from types import CodeType
from typing import Any, TypeAlias

from .errors import ModelError
from .runtime import runtime

Definition: TypeAlias = ast.FunctionDef | ast.Lambda


class Source:
    """One parsed file. A given `tree` may have nodes added to it, but the others keep their positions in `lines`."""

    def __init__(
        self, filename: str, lines: list[str], tree: ast.Module | None = None, hooks: Mapping[str, object] = {}
    ) -> None:
        self.filename = filename
        self.lines = lines
        self.hooks = hooks  # the global names that the added nodes read
        self.tree = tree or ast.parse("".join(lines), filename)
        self._starting_at: dict[int, list[Definition]] = defaultdict(list)
        for node in ast.walk(self.tree):
            if isinstance(node, ast.FunctionDef):
                # Python starts a function at its first decorator, which a recompiled one no longer has.
                for line in {node.lineno, *(decorator.lineno for decorator in node.decorator_list)}:
                    self._starting_at[line].append(node)
            elif isinstance(node, ast.Lambda):
                self._starting_at[node.lineno].append(node)

    def definition(self, code: CodeType) -> Definition:
        if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise ModelError(f"{code.co_name} is async, but rules and contracts are plain functions. Remove `async`.")
        starting = self._starting_at[code.co_firstlineno]
        found = [node for node in starting if getattr(node, "name", "<lambda>") == code.co_name]
        if len(found) > 1:
            found = _best_matches(code, found)
        if not found:
            raise _no_source(code)
        return found[-1]

    def decorators(self, function: ast.FunctionDef) -> list[ast.expr]:
        """The decorators in the source, even if `function` is a copy that has lost them."""
        written = (node for node in self._starting_at[function.lineno] if isinstance(node, ast.FunctionDef))
        return next((node.decorator_list for node in written), [])

    def text(self, node: ast.expr | ast.stmt) -> str:
        """The node as it was typed, on one line."""
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return " ".join(line.decode().strip() for line in lines)

    def decimal(self, literal: ast.Constant) -> Fraction:
        """A decimal literal with every digit that was typed, which a double may not hold."""
        try:
            typed = Fraction(self.text(literal).replace("_", ""))
        except ValueError:  # Python 3.11 gives no true position inside some f-strings.
            return Fraction(repr(literal.value))
        return typed


def _best_matches(code: CodeType, lambdas: list[Definition]) -> list[Definition]:
    """Of several lambdas on one line, those whose body holds the code's instructions, innermost last."""
    spans = [
        ((line, column), (last_line, last_column))
        for line, last_line, column, last_column in code.co_positions()
        if line and last_line and column is not None and last_column
    ]

    def count_inside(node: Any) -> int:
        first, last = ((node.body.lineno, node.body.col_offset), (node.body.end_lineno, node.body.end_col_offset))
        return sum(first <= start and end <= last for start, end in spans)

    most = max(map(count_inside, lambdas))
    return [node for node in lambdas if most and count_inside(node) == most]


def _no_source(code: CodeType) -> ModelError:
    return ModelError(
        f"The source of {code.co_name} cannot be read from {code.co_filename}. "
        "Define rules and contracts with `def` or `lambda` in a .py file."
    )


_sources: dict[str, Source] = {}


def source_of(code: CodeType) -> Source:
    override: Source | None = runtime.source_overrides.get(code.co_filename)
    if override:
        return override
    if not (runtime.is_compiling and code.co_filename in _sources):
        linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename)
    if not lines:
        raise _no_source(code)
    known = _sources.get(code.co_filename)
    if known is None or known.lines is not lines:
        known = _sources[code.co_filename] = Source(code.co_filename, lines)
    return known


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A code object, and those of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes under `node` that run in its scope. An inner scope is given, but not entered."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _SCOPES):
            yield from own_nodes(child)


def parameters(node: Definition) -> list[str]:
    given = node.args
    every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
    return [parameter.arg for parameter in every if parameter]


def results(node: Definition) -> list[ast.expr]:
    """The expressions that a function returns."""
    if isinstance(node, ast.Lambda):
        return [node.body]
    return [part.value for part in own_nodes(node) if isinstance(part, ast.Return) and part.value]


_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
