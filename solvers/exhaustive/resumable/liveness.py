"""Live variable analysis over basic blocks. A name that an inner function or comprehension reads counts as read."""

import ast
from collections.abc import Iterable, Sequence

_COMPOUND = (ast.For, ast.While, ast.Try, ast.TryStar, ast.With, ast.Match)


def live_variables(blocks: Sequence[list[ast.stmt]], counter: str) -> list[set[str]]:
    """The names that may be read before they are assigned, from each block on. Assigning to `counter` is a jump."""
    at: list[set[str]] = [set() for _ in blocks]

    def before(statements: list[ast.stmt], live: set[str]) -> set[str]:
        for statement in reversed(statements):
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(int(target))) if name == counter:
                    live = live | at[target]
                case ast.Assign(targets):
                    live = (live - _assigned(targets)) | _read(statement)
                case ast.FunctionDef(name):
                    live = (live - {name}) | _read(statement)
                case ast.If(test, body, orelse):
                    live = _read(test) | before(body, live) | before(orelse, live)
                case _:
                    live = live | (exposed(statement) if isinstance(statement, _COMPOUND) else _read(statement))
        return live

    def exposed(node: ast.AST) -> set[str]:
        """Any part of a compound statement may be skipped or cut short, so it assigns nothing for certain."""
        found: set[str] = set()
        for name, field in ast.iter_fields(node):
            if name in ("body", "orelse", "finalbody"):
                bound = _assigned([node.target]) if name == "body" and isinstance(node, ast.For) else set()
                found |= before(field, set()) - bound
                continue
            for part in field if isinstance(field, list) else [field]:
                if isinstance(part, ast.AST):
                    found |= exposed(part) if isinstance(part, ast.ExceptHandler | ast.match_case) else _read(part)
        return found

    size = -1
    while size != (size := sum(map(len, at))):
        for k in reversed(range(len(blocks))):
            at[k] = before(blocks[k], set())
    return at


def _assigned(targets: Iterable[ast.expr]) -> set[str]:
    names = set()
    for target in targets:
        if isinstance(target, ast.Name):
            names.add(target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            names |= _assigned(target.elts)
    return names


def _read(node: ast.AST) -> set[str]:
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.Nonlocal(declared):
                names.update(declared)
    return names
