"""What the source of a function says about its names."""

import ast
from functools import cache

from ...language.core.source import Definition, own_nodes, parameters
from .generators import Comprehension


@cache
def declared_names(node: Definition, kind: type[ast.Global | ast.Nonlocal]) -> frozenset[str]:
    return frozenset(name for part in own_nodes(node) if isinstance(part, kind) for name in part.names)


def _assignments(node: Definition) -> list[str]:
    names = parameters(node)
    for part in own_nodes(node):
        if isinstance(part, ast.Name) and not isinstance(part.ctx, ast.Load):
            names.append(part.id)
        elif (
            isinstance(part, ast.FunctionDef | ast.ClassDef | ast.MatchAs | ast.MatchStar | ast.ExceptHandler)
            and part.name
        ):
            names.append(part.name)
        elif isinstance(part, ast.alias):
            names.append(part.asname or part.name.partition(".")[0])
    return names


@cache
def local_names(node: Definition) -> frozenset[str]:
    return frozenset(_assignments(node)) - declared_names(node, ast.Global) - declared_names(node, ast.Nonlocal)


@cache
def assigned_by_inner_functions(node: Definition) -> frozenset[str]:
    declared = (name for part in ast.walk(node) if isinstance(part, ast.Nonlocal) for name in part.names)
    return local_names(node).intersection(declared)


@cache
def reassigns_captured(node: Definition) -> bool:
    """Whether an inner function or generator reads a name that may not have its first value."""
    inner = (part for part in own_nodes(node) if isinstance(part, ast.FunctionDef | ast.Lambda | ast.GeneratorExp))
    read = {part.id for each in inner for part in ast.walk(each) if isinstance(part, ast.Name)}
    return not read.isdisjoint(_assignments(node)[len(parameters(node)) :])


@cache
def yields_items(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in own_nodes(node))


@cache
def unsupported_construct(node: Definition) -> tuple[int, str, str] | None:
    """The line of a construct that changes what the whole function means, what it is, and what to do."""
    for part in own_nodes(node):
        if isinstance(part, ast.Try) and yields_items(part):
            return part.lineno, "`yield` inside `try`", "return a list or a tuple"
        if isinstance(part, Comprehension) and any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(part)):
            return part.lineno, ":= inside a comprehension", "use a for loop"
    return None
