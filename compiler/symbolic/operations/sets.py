"""Building sets, and the operators on them."""

import ast
from collections.abc import Iterable
from typing import Any

from ...ir import terms
from ...ir.terms import Truth
from ..core.path_state import PathState
from ..core.values import (
    Guarded,
    SetRef,
    SymbolicSet,
    Unsupported,
    cases,
    class_of,
    distinct,
    has_part,
    is_known,
    is_truth,
    members,
    parts_of,
)
from .comparisons import has_member
from .membership import require_hashable
from .scalars import scalar_of
from .sequences import set_contents


def with_members(path: PathState, held: SymbolicSet, items: Iterable[Guarded]) -> Any:
    """A frozenset with these members too."""
    guards, others, added = dict(held.guards), list(held.others), list[Any]()
    for guard, item in items:
        require_hashable(item)
        options = cases(item)
        if options is None or not all(is_known(value) for _, value in options):
            _require_one_type([item, *guards, *(member for _, member in others)])
            is_there = has_member(path, SymbolicSet(guards, others), item)
            others.append((terms.and_(guard, terms.not_(is_there)), item))
            continue
        for condition, value in options:
            _require_one_type([value, *(member for _, member in others)] if others else [])
            is_new = terms.all_of((guard, condition, terms.not_(has_member(path, SymbolicSet({}, others), value))))
            guards[value] = terms.or_(guards.get(value, False), is_new)
        added += (value for _, value in options)
    distinct([*held.guards, *added])
    return members(guards, others)


def _require_one_type(values: list[Any]) -> None:
    """Of 1 and True a set keeps one, and which would be lost when two sets are merged or combined."""
    if any(has_part(value, _is_odd_number) for value in values):
        raise Unsupported("a set with equal members of different types", "keep to one type, such as int")


def _is_odd_number(value: Any) -> bool:
    parts = value if type(value) is tuple else parts_of(value)
    return is_truth(value) or scalar_of(value) is not None or any(map(is_truth, parts))


def set_of(path: PathState, items: Iterable[Guarded]) -> Any:
    return with_members(path, SymbolicSet({}), items)


def _filtered(path: PathState, held: SymbolicSet, other: SymbolicSet, is_wanted: bool) -> SymbolicSet:
    def keep(guard: Truth, member: Any) -> Truth:
        return terms.and_(guard, terms.eq(has_member(path, other, member), is_wanted))

    guards = {member: keep(guard, member) for member, guard in held.guards.items()}
    return SymbolicSet(guards, [(keep(guard, member), member) for guard, member in held.others])


def combine(path: PathState, op: type[ast.AST], a: Any, b: Any) -> Any:
    """`|`, `&`, `-` or `^`, as a frozenset."""
    x, y = set_contents(path, a), set_contents(path, b)
    distinct([*x.guards, *y.guards])
    if x.others or y.others:
        _require_one_type([x, y])
    if op is ast.BitOr and not (x.others or y.others):
        return members({m: terms.or_(x.guards.get(m, False), y.guards.get(m, False)) for m in x.guards | y.guards})
    first = x if op is ast.BitOr else _filtered(path, x, y, op is ast.BitAnd)
    second = _filtered(path, y, x, False) if op in (ast.BitOr, ast.BitXor) else SymbolicSet({})
    known = first.guards | second.guards
    guards = {m: terms.or_(first.guards.get(m, False), second.guards.get(m, False)) for m in known}
    return members(guards, [*first.others, *second.others])


def like(path: PathState, example: Any, contents: Any) -> Any:
    """A set or a frozenset, as the example is."""
    return path.allocate(SetRef(), contents) if class_of(example) is set else contents
