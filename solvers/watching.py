"""Running a function again, to see the comparison that decided it."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from ..language.recompile import Rewriter
from ..language.source import Source


class Watching(Rewriter):
    """A subclass fills `seen`. A loop that ran to its end was not decided by its last item, and so empties it."""

    def __init__(self, seen: Any, source: Source, outer_names: set[str]) -> None:
        super().__init__(source, outer_names)
        self.seen = seen

    def visit(self, node: ast.AST) -> Any:
        is_loop = isinstance(node, ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp | ast.For)
        compares = is_loop and any(isinstance(part, ast.Compare) for part in ast.walk(node))
        visited = super().visit(node)
        if not compares:
            return visited
        if isinstance(visited, ast.For):
            visited.orelse.insert(0, ast.copy_location(ast.Expr(self.call(self.seen.clear, node)), node))
            return visited
        return self.call(self._lazily if isinstance(node, ast.GeneratorExp) else self._at_once, node, visited)

    def _lazily(self, items: Iterable[Any]) -> Iterator[Any]:
        yield from items
        self.seen.clear()

    def _at_once(self, items: Any) -> Any:
        self.seen.clear()
        return items
