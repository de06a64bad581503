"""Which objects of a heap can still be reached, and renaming those that nothing outside it holds."""

import operator
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from ...ir import terms
from ...ir.terms import Truth
from ..core.path_state import Exit, PathState
from ..core.values import (
    Attributes,
    Bound,
    Counted,
    DictView,
    Entries,
    Guarded,
    ListRef,
    Record,
    Ref,
    Scalar,
    Seq,
    Super,
    Symbolic,
    SymbolicIterator,
    SymbolicRange,
    SymbolicSet,
    SymbolicUnion,
    UnreadText,
    has_part,
    parts_of,
    present,
)

_MAX_VISITS = 20_000


class _Unknown(Exception):
    pass


def reachability(heap: Mapping[Ref, Any], roots: Iterable[Any]) -> dict[Ref, Truth] | None:
    """None if a root may hide a reference, as a closure does."""
    found: dict[Ref, Truth] = {}
    visits = count()

    def visit(value: Any, guard: Truth, inside: frozenset[Ref]) -> None:
        if guard is False or not has_part(value, _may_refer):
            return
        if next(visits) > _MAX_VISITS:
            raise _Unknown
        if isinstance(value, Ref):
            if value in inside or found.get(value) is True or value not in heap:
                return
            found[value], inside = terms.or_(found.get(value, False), guard), inside | {value}
        for condition, part in _guarded_parts(heap, value):
            visit(part, terms.and_(guard, condition), inside)

    try:
        for root in roots:
            visit(root, True, frozenset())
    except _Unknown:
        return None
    return found


def _may_refer(value: Any) -> bool:
    is_data = isinstance(
        value, SymbolicUnion | Seq | Record | SymbolicSet | Entries | Counted | Scalar | SymbolicRange | UnreadText
    )
    return isinstance(value, Symbolic) and not is_data and not getattr(value, "is_stateless", False)


def _guarded_parts(heap: Mapping[Ref, Any], value: Any) -> Iterable[Guarded]:
    match value:
        case Ref():
            return present((heap[value], getattr(value, "default_factory", None)))
        case SymbolicUnion(parts) | Seq(parts):
            return parts
        case Entries():
            return ((guard, part) for guard, *both in value.items for part in both)
        case Record() | Attributes() | SymbolicSet():
            return present(parts_of(value))
        case Bound():
            return present((value.function, value.owner))
        case Super() | DictView():
            return present([value.owner])
        case SymbolicIterator() if not value.checks:
            return value.items.items
    raise _Unknown


def align_piles(path: PathState, a: Exit, b: Exit) -> None:
    """Rename the lists of one side of an `if` to match the other, where it has swapped piles of cards around.

    Identities mean nothing in themselves, so any permutation of them gives the same state. Without this, each later
    draw would be compiled once for each list that a name may then hold.
    """
    if not any(isinstance(held, Counted) for held in a.heap.values()):
        return
    changed = (
        ref for ref, held in a.heap.items() if isinstance(held, Attributes) and b.heap.get(ref, held) is not held
    )
    holders = [(a.names, b.names), *((a.heap[ref].fields, b.heap[ref].fields) for ref in changed)]
    pairs = [(ours[name], theirs[name]) for ours, theirs in holders for name in ours if name in theirs]
    moves: dict[Ref, Ref] = {x: y for x, y in pairs if type(x) is type(y) is ListRef and x is not y}
    is_kept = any(x is y and isinstance(x, Ref) and (x in moves or x in moves.values()) for x, y in pairs)
    if not moves or is_kept or len(set(moves.values())) < len(moves) or not all(y in a.heap for y in moves.values()):
        return
    moves |= zip(
        [y for y in moves.values() if y not in moves], [x for x in moves if x not in moves.values()], strict=True
    )
    outer = reachability(dict.fromkeys(a.heap), path.outer_roots())
    if outer is None or not moves.keys().isdisjoint(outer):
        return
    with suppress(_Unknown):
        names = {name: _renamed(value, moves) for name, value in a.names.items()}
        heap = {moves.get(ref, ref): _renamed(held, moves) for ref, held in a.heap.items()}
        if any(isinstance(side.heap.get(ref), Counted) for side in (a, b) for ref in moves):
            a.names, a.heap = names, heap


def _renamed(value: Any, moves: dict[Ref, Ref]) -> Any:
    if isinstance(value, Attributes):
        fields = {name: _renamed(part, moves) for name, part in value.fields.items()}
        return value if all(map(operator.is_, fields.values(), value.fields.values())) else Attributes(fields)
    if isinstance(value, Ref):
        return moves.get(value, value)
    if has_part(value, _may_refer) and reachability(dict.fromkeys(moves), [value]) != {}:
        raise _Unknown
    return value
