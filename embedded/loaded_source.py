"""Whether the source of a function is what Python loaded. A file may have been saved again since."""

import __future__

import ast
import dis
from functools import lru_cache
from types import CodeType
from typing import Any

from ..language.core.source import Source, nested_code

# A call compiles otherwise where its module is imported in the same cell, and the distances of jumps follow that.
_IGNORED = {"PUSH_NULL", "PRECALL", "EXTENDED_ARG", "NOP", "NOT_TAKEN"}
_SAME = {"LOAD_METHOD": "LOAD_ATTR"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_PYTEST_REWRITER = "@pytest_ar"  # the global under which a test module has it


def _instructions(code: CodeType) -> list[Any]:
    listed = [each for each in dis.get_instructions(code) if each.opname not in _IGNORED]
    starts = [each.offset for each in listed]

    def argument(each: dis.Instruction) -> Any:
        if each.opcode in _JUMPS:
            return sum(start < each.argval for start in starts)
        if type(each.argval) is CodeType:
            return _instructions(each.argval)
        return each.argval if type(each.argval) is frozenset else repr(each.argval)

    return [(_SAME.get(each.opname, each.opname), argument(each)) for each in listed]


@lru_cache(maxsize=64)
def _compiled(source: Source, flags: int, rewriter: Any, config: Any) -> list[CodeType]:
    tree = ast.parse(text := "".join(source.lines))
    if rewriter:
        rewriter.rewrite_asserts(tree, text.encode(), source.filename, config)
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return list(nested_code(compile(tree, source.filename, "exec", flags, dont_inherit=True)))


def is_as_loaded(code: CodeType, source: Source, namespace: dict[str, Any]) -> bool:
    """Where pytest has rewritten the function's `assert`s, it rewrites those of the source too."""
    is_rewritten = any(_PYTEST_REWRITER in each.co_names for each in nested_code(code))
    rewriter = namespace.get(_PYTEST_REWRITER) if is_rewritten else None
    config = rewriter and getattr(namespace.get("__loader__"), "config", None)
    candidates = _compiled(source, code.co_flags & __future__.annotations.compiler_flag, rewriter, config)
    placed = [each for each in candidates if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno)]
    return _instructions(code) in map(_instructions, placed)
