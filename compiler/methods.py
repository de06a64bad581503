"""The methods of tuples, lists, dicts and sets."""

import ast
from collections.abc import Callable
from typing import Any

from . import graph
from .comparisons import equal
from .graph import Amount
from .library import first_item, in_sorted_order, replaced, set_of
from .operators import binary, compare, lookup
from .path import Path
from .sequences import checked_index, item_at, joined, length, positions, sequence, sliced
from .values import Guarded, ListRef, Seq, Stream, Table, as_seq, merge, present, seq


def _matches(path: Path, owner: Any, value: Any) -> list[Guarded]:
    """Each position, guarded by whether `value` is there."""
    items = sequence(path, owner)
    placed = zip(items.items, positions(items), strict=True)
    return [(graph.and_(guard, equal(path, item, value)), at) for (guard, item), at in placed]


def _index(path: Path, owner: Any, value: Any, /) -> Any:
    return first_item(path, _matches(path, owner, value))


def _count(path: Path, owner: Any, value: Any, /) -> Amount:
    return length(Seq(_matches(path, owner, value)))


def extend(path: Path, owner: ListRef, values: Any, /) -> None:
    added = sequence(path, values)
    path.heap[owner] = joined(path.contents(owner), added)


def _insert(path: Path, owner: ListRef, index: Any, value: Any, /) -> None:
    items = path.contents(owner)
    before, after = as_seq(sliced(items, None, index, None)), as_seq(sliced(items, index, None, None))
    path.heap[owner] = seq([*before.items, (True, value), *after.items])


def _rewrite(path: Path, owner: ListRef, index: Any, change: Callable[..., Guarded], packed: bool) -> None:
    """Replace each guarded item by `change(whether it is at index, guard, item)`."""
    items = path.contents(owner)
    target = checked_index(path, index, length(items))
    placed = zip(items.items, positions(items), strict=True)
    changed = (change(graph.eq(at, target), guard, item) for (guard, item), at in placed)
    path.heap[owner] = seq(changed, packed and items.packed)


def set_item(path: Path, owner: ListRef, index: Any, value: Any) -> None:
    _rewrite(path, owner, index, lambda hit, guard, item: (guard, merge(hit, value, item)), packed=True)


def _pop(path: Path, owner: ListRef, index: Any = -1, /) -> Any:
    taken = item_at(path, path.contents(owner), index)
    _rewrite(path, owner, index, lambda hit, guard, item: (graph.and_(guard, graph.not_(hit)), item), packed=False)
    return taken


def _remove(path: Path, owner: ListRef, value: Any, /) -> None:
    _pop(path, owner, _index(path, owner, value))


def _sort(path: Path, owner: ListRef, /, *, key: Any = None, reverse: Any = False) -> None:
    ordered = in_sorted_order(path, path.heap[owner], key, reverse)
    path.heap[owner] = ordered


def _reverse(path: Path, owner: ListRef, /) -> None:
    path.heap[owner] = seq(reversed(path.contents(owner).items))


def _get(path: Path, owner: Any, key: Any, default: Any = None, /) -> Any:
    found, value = lookup(path, owner, key)
    return merge(found, value, default)


def _entries(owner: Table) -> Stream:
    return Stream(present(seq(present(pair)) for pair in owner.entries.items()), {})


def _with_set(operation: Callable[..., Any], op: type[ast.AST]) -> Callable[..., Any]:
    def method(path: Path, owner: Any, other: Any, /) -> Any:
        return operation(path, op, owner, set_of(sequence(path, other, any_order=True).items, frozenset))

    return method


SEQUENCE: dict[str, Callable[..., Any]] = {"index": _index, "count": _count}
NAMED_TUPLE = SEQUENCE | {"_replace": replaced}
LIST = SEQUENCE | {
    "append": lambda path, owner, value, /: extend(path, owner, seq([(True, value)])),
    "copy": lambda path, owner, /: path.new_list(path.heap[owner]),
    "extend": extend,
    "insert": _insert,
    "pop": _pop,
    "remove": _remove,
    "reverse": _reverse,
    "sort": _sort,
}
DICT: dict[str, Callable[..., Any]] = {"get": _get}
TABLE = DICT | {
    "keys": lambda path, owner, /: owner.entries.keys(),
    "values": lambda path, owner, /: Stream(present(owner.entries.values()), {}),
    "items": lambda path, owner, /: _entries(owner),
}
SET = {
    "union": _with_set(binary, ast.BitOr),
    "intersection": _with_set(binary, ast.BitAnd),
    "difference": _with_set(binary, ast.Sub),
    "issubset": _with_set(compare, ast.LtE),
    "issuperset": _with_set(compare, ast.GtE),
}
# The methods of a constant list, dict or set that leave it as it is.
READ_ONLY = {*SEQUENCE, *TABLE, *SET, "copy", "isdisjoint", "symmetric_difference", "most_common", "total"}
