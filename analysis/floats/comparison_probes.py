"""Probes on each comparison and rounding.

In CPython a probe logs its operands and its result. In the compiler it records the condition under which it is exactly
on its boundary, where the smallest rounding error changes its result.
"""

import ast
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ...compiler.ir import terms
from ...compiler.ir.terms import Amount, Truth
from ...compiler.symbolic.core.path_state import PathState
from ...compiler.symbolic.core.values import variants
from ...compiler.symbolic.operations.comparisons import amount
from ...interpreter.encode_values import plain
from ...language.core.float_mode import is_in_doubles, to_doubles
from ...language.core.paths import short_path
from ...language.core.source import Source
from ...results.analysis import Split
from ...results.types import Place
from ..hooks import Hook, hook_call
from .rewrite import MADE, READ

_RESULT = -1  # in place of an operand's position
_ORDERS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_TO_NEAREST = ("round", "round_half_up")
_ROUNDINGS = ("floor", "ceil", "trunc", "int", *_TO_NEAREST)

Log = list[tuple[int, list[Any], Any]]  # the probe, its operands and its result


@dataclass(frozen=True)
class ComparisonProbe:
    place: Place
    kind: str  # "comparison", "division", or the name of a rounding function
    text: str
    operands: list[str | None]  # None for a literal


class ComparisonProbes(Hook):
    def __init__(self) -> None:
        super().__init__()
        self.sites: list[ComparisonProbe] = []
        self.log: Log | None = None
        self.has_doubled = False  # whether a fraction has been made as a double
        self.boundaries: list[tuple[int, Truth]] = []
        self._operands = defaultdict[int, list[Any]](list)
        self._terms = defaultdict[int, list[Any]](list)

    def __call__(self, probe: int, position: int, value: Any) -> Any:
        if probe in (MADE, READ):
            self.has_doubled |= probe == MADE and is_in_doubles()
            return to_doubles(value) if is_in_doubles() else value
        if self.log is not None and position == _RESULT:
            self.log.append((probe, self._operands.pop(probe, []), value))
        elif self.log is not None:
            self._operands[probe][position:] = [value]
        return value

    @contextmanager
    def logging(self, log: Log | None) -> Iterator[None]:
        before, self.log = self.log, log
        try:
            yield
        finally:
            self.log = before

    def compiled(self, path: PathState, *arguments: Any) -> Any:
        probe, position, value = arguments
        if probe in (MADE, READ):
            return value
        kind, operands = self.sites[probe].kind, self._terms[probe]
        if position != _RESULT:
            operands[position:] = [value]
        if position == _RESULT and kind != "comparison":
            first, second = [*operands, 0][:2]
        elif position > 0 and kind == "comparison":
            first, second = operands[-2:]
        else:
            return value
        for g, x in variants(first):
            for h, y in variants(second):
                if (
                    (a := amount(x)) is not None
                    and (b := amount(y)) is not None
                    and "real" in map(terms.sort_of, (a, b))
                ):
                    self.boundaries.append((probe, terms.all_of((path.live, g, h, _on_boundary(kind, a, b)))))
        return value

    def first_divergence(self, exact: Log, double: Log) -> tuple[Place | None, list[Split]]:
        """The first probe whose result differs in doubles, and its values in both."""
        for (k, operands, result), (other, doubles, in_doubles) in zip(exact, double, strict=False):
            if k != other:
                break
            if differ_beyond_rounding(result, in_doubles):
                probe = self.sites[k]
                sides = zip(probe.operands, operands, doubles, strict=False)
                shown = [Split(text, plain(a), plain(b)) for text, a, b in sides if text]
                return probe.place, [*shown, Split(probe.text, plain(result), plain(in_doubles))]
        return None, []


def differ_beyond_rounding(a: Any, b: Any) -> bool:
    """Whether two numbers differ by more than rounding."""
    if not all(isinstance(value, int | float | Fraction) for value in (a, b)):
        return False
    if not any(isinstance(value, float) for value in (a, b)) or any(abs(value) >= 2**1023 for value in (a, b)):
        return bool(a != b)
    return not math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9)


def _on_boundary(kind: str, a: Amount, b: Amount) -> Truth:
    """For a rounding, `b` is its number of digits."""
    if kind == "comparison":
        return terms.eq(a, b)
    scaled = terms.div(a, b) if kind == "division" else terms.mul(a, Fraction(10) ** b if type(b) is int else 1)
    shifted = terms.add(scaled, Fraction(1, 2) if kind in _TO_NEAREST else 0)
    return terms.eq(terms.floor(shifted), shifted)


class ComparisonProber(ast.NodeTransformer):
    def __init__(self, probes: ComparisonProbes, source: Source) -> None:
        self.probes, self.source = probes, source

    def _add_probe(self, node: ast.expr, kind: str, operands: list[ast.expr]) -> tuple[ast.expr, list[ast.expr]]:
        texts = [None if isinstance(part, ast.Constant) else self.source.text(part) for part in operands]
        place, k = Place(short_path(self.source.filename), node.lineno), len(self.probes.sites)
        self.probes.sites.append(ComparisonProbe(place, kind, self.source.text(node), texts))
        inner = [hook_call(part, k, position, self.visit(part)) for position, part in enumerate(operands)]
        return hook_call(node, k, _RESULT, node), inner

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if not all(isinstance(op, _ORDERS) for op in node.ops):
            return self.generic_visit(node)
        whole, (node.left, *node.comparators) = self._add_probe(node, "comparison", [node.left, *node.comparators])
        return whole

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, ast.FloorDiv | ast.Mod):
            return self.generic_visit(node)
        whole, (node.left, node.right) = self._add_probe(node, "division", [node.left, node.right])
        return whole

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        if name not in _ROUNDINGS or not node.args or any(isinstance(part, ast.Starred) for part in node.args):
            return self.generic_visit(node)
        whole, node.args = self._add_probe(node, str(name), node.args)
        return whole
