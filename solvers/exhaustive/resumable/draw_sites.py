"""The places in users' code that were seen to lead to a draw. They say where to suspend, and affect no result."""

import ast
import dis
from collections import defaultdict
from inspect import CO_GENERATOR
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from ....language.core.ownership import is_users_file

# A line and a column: the end of a call, just inside the end of an operator, or just inside the start of a loop.
Point = tuple[int, float]

_OPERATORS = {"COMPARE_OP", "BINARY_OP", "BINARY_SUBSCR", "BINARY_SLICE", "CONTAINS_OP"}


def end_of(node: Any) -> Point:
    return node.end_lineno, node.end_col_offset


def operator_of(node: Any) -> Point:
    return node.end_lineno, node.end_col_offset - 0.5


def head_of(loop: Any) -> Point:
    return loop.lineno, loop.col_offset + 1


def points_in(node: Any, points: set[Point]) -> set[Point]:
    return {point for point in points if head_of(node) <= point <= end_of(node)}


class DrawSites:
    def __init__(self) -> None:
        self.size = 0  # grows whenever something is learnt
        self._points: dict[str, set[Point]] = defaultdict(set)
        self._generators: set[str] = set()  # the names of functions that give a generator which draws
        self._seen: dict[tuple[int, int], CodeType] = {}

    def record(self, frame: FrameType | None, outermost: CodeType) -> None:
        """Learn from the call stack of a draw."""
        while frame and (code := frame.f_code) is not outermost:
            if (id(code), frame.f_lasti) not in self._seen:
                self._seen[id(code), frame.f_lasti] = code
                if is_users_file(code.co_filename):
                    self._add(code, frame.f_lasti)
            frame = frame.f_back

    def _add(self, code: CodeType, offset: int) -> None:
        line, last_line, column, last_column = next(islice(code.co_positions(), offset // 2, None))
        if line and last_line and column is not None and last_column is not None:
            while (operation := dis.opname[code.co_code[offset]]) == "CACHE":
                offset -= 2
            end = last_line, last_column - 0.5 * (operation in _OPERATORS)
            self._points[code.co_filename].add((line, column + 1) if operation == "FOR_ITER" else end)
        if code.co_flags & CO_GENERATOR:
            self._generators.update([name for name in code.co_qualname.split(".") if name.isidentifier()][-1:])
        self.size = len(self._generators) + sum(map(len, self._points.values()))

    def within(self, definition: ast.AST, filename: str) -> set[Point]:
        """The points of a function as it was written."""
        calls = (node for node in ast.walk(definition) if isinstance(node, ast.Call))
        return points_in(definition, self._points[filename]) | {
            end_of(call)
            for call in calls
            if getattr(call.func, "id", getattr(call.func, "attr", "")) in self._generators
        }
