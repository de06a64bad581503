"""Probes at the branches and draws of the rules, and at each side of an `or` in a contract."""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from ...compiler.symbolic.core.path_state import PathState
from ...compiler.symbolic.operations.comparisons import truth
from ...language.core.paths import short_path
from ...language.core.source import Source, parameters
from ...results.analysis import Site
from ...results.types import Place
from ..hooks import Hook, copy_position, hook_call

_DRAWS = ("chance", "roll", "shuffle", "choose", "any")


class Reached(SystemExit):
    """Raised at an armed probe. The engines take it for a rule's fault, so they search for it or rule it out."""

    def __init__(self, site: int) -> None:
        self.site = site


class Probes(Hook):
    """A probe is hit when the value that passes through it is true. Sites are counted from 0."""

    def __init__(self) -> None:
        super().__init__()
        self.sites: list[Site] = []
        self.hit: set[int] = set()
        self.armed: Collection[int] = ()
        self.Reached = Reached

    def __call__(self, site: int, value: Any) -> Any:
        if value:
            if site in self.armed:
                raise Reached(site)
            self.hit.add(site)
        return value

    def compiled(self, path: PathState, *arguments: Any) -> Any:
        site, value = arguments
        path.when(truth(path, value), lambda: path.run_concretely(self, site, True))
        return value

    @contextmanager
    def isolated(self, armed: Collection[int] = ()) -> Iterator[set[int]]:
        """Yield the probes hit meanwhile. They do not count, since the compiler hits all that it cannot rule out."""
        hit, self.hit, self.armed = self.hit, set(), armed
        self.clear_caches()
        try:
            yield self.hit
        finally:
            self.hit, self.armed = hit, ()
            self.clear_caches()


class _Prober(ast.NodeTransformer):
    def __init__(self, probes: Probes, source: Source) -> None:
        self.probes, self.source = probes, source
        self.outer: Site | None = None

    def site(self, node: Any, kind: Any, text: str, outcome: str = "") -> int:
        place = Place(short_path(self.source.filename), node.lineno)
        self.probes.sites.append(Site(place, node.col_offset, kind, text, outcome, self.outer))
        return len(self.probes.sites) - 1

    def visit_Try(self, node: ast.Try) -> ast.Try:
        self.generic_visit(node)
        if node.handlers:  # A bare `except` must not swallow what an armed probe raises.
            ours = ast.Attribute(ast.Name(Hook.NAME, ast.Load()), "Reached", ast.Load())
            node.handlers.insert(0, copy_position(ast.ExceptHandler(ours, None, [ast.Raise()]), node))
        return node


class RuleProber(_Prober):
    def __init__(self, probes: Probes, source: Source, title: str) -> None:
        super().__init__(probes, source)
        self.title = title
        self.players: set[str] = set()  # the names that could be `play`

    def _visit_under(self, site: int, nodes: list[Any]) -> list[Any]:
        outer, self.outer = self.outer, self.probes.sites[site]
        visited = [self.visit(node) for node in nodes]
        self.outer = outer
        return visited

    def _probe_entry(self, site: int, body: list[ast.stmt]) -> list[ast.stmt]:
        first = isinstance(body[0], ast.Expr) and isinstance(body[0].value, ast.Constant)  # A docstring stays first.
        probe, body = copy_position(ast.Expr(hook_call(body[0], site, True)), body[0]), self._visit_under(site, body)
        return [*body[:first], probe, *body[first:]]

    def _probe_branch(self, test: ast.expr) -> tuple[ast.expr, int, int]:
        text = self.source.text(test)
        yes, no = (self.site(test, "branch", text, outcome) for outcome in ("true", "false"))
        otherwise = ast.UnaryOp(ast.Not(), hook_call(test, no, True))
        return copy_position(ast.IfExp(self.visit(test), hook_call(test, yes, True), otherwise), test), yes, no

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        self.players |= set(parameters(node)) - {"self"}
        node.body = self._probe_entry(self.site(node, "rule", node.name if self.outer else self.title), node.body)
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        return node

    def visit_If(self, node: ast.If) -> ast.If:
        node.test, yes, no = self._probe_branch(node.test)
        node.body, node.orelse = self._visit_under(yes, node.body), self._visit_under(no, node.orelse)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.IfExp:
        node.test, yes, no = self._probe_branch(node.test)
        (node.body,), (node.orelse,) = self._visit_under(yes, [node.body]), self._visit_under(no, [node.orelse])
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        node.iter, node.ifs = self.visit(node.iter), [self._probe_branch(test)[0] for test in node.ifs]
        return node

    def visit_While(self, node: ast.While) -> ast.While:
        site = self.site(node, "branch", self.source.text(node.test), "true")
        node.test, node.body = self.visit(node.test), self._probe_entry(site, node.body)
        node.orelse = list(map(self.visit, node.orelse))
        return node

    def visit_For(self, node: ast.For) -> ast.For:
        site = self.site(node, "branch", f"for {self.source.text(node.target)} in {self.source.text(node.iter)}", "run")
        node.iter, node.body = self.visit(node.iter), self._probe_entry(site, node.body)
        node.orelse = list(map(self.visit, node.orelse))
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.match_case:
        guard = f" if {self.source.text(node.guard)}" if node.guard else ""
        site = self.site(node.pattern, "branch", f"case {ast.unparse(node.pattern)}{guard}", "matched")
        node.guard, node.body = node.guard and self.visit(node.guard), self._probe_entry(site, node.body)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        text = f"except {self.source.text(node.type)}" if node.type else "except"
        node.body = self._probe_entry(self.site(node, "branch", text, "run"), node.body)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        called = node.func
        if not (isinstance(called, ast.Attribute) and called.attr in _DRAWS):
            self.generic_visit(node)
            return node
        is_draw, text = isinstance(called.value, ast.Name) and called.value.id in self.players, self.source.text(node)
        self.generic_visit(node)
        if not is_draw:
            return node
        return copy_position(ast.BoolOp(ast.And(), [hook_call(node, self.site(node, "draw", text), True), node]), node)


class SideProber(_Prober):
    """`skips` is true for an `or` that is not part of a condition."""

    def __init__(self, probes: Probes, source: Source, skips: Callable[[ast.BoolOp], bool]) -> None:
        super().__init__(probes, source)
        self.skips = skips

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.BoolOp:
        is_a_default = isinstance(node.values[-1], ast.Constant | ast.Tuple | ast.List | ast.Dict | ast.JoinedStr)
        if not isinstance(node.op, ast.Or) or is_a_default or self.skips(node):
            self.generic_visit(node)
            return node
        whole = self.source.text(node)
        sites = [self.site(node, "side", self.source.text(side), whole) for side in node.values]
        node.values = [hook_call(side, k, self.visit(side)) for k, side in zip(sites, node.values, strict=True)]
        return node
