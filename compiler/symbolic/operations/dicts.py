"""Reading and changing dicts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ...ir import terms
from ...ir.terms import Truth
from ..core.merging import first_of, merge
from ..core.path_state import PathState
from ..core.values import (
    UNREAD_TEXT,
    DictRef,
    Entries,
    Seq,
    SymbolicUnion,
    Unsupported,
    as_seq,
    cases,
    class_of,
    is_dense,
    is_known,
)
from .comparisons import equal
from .membership import require_hashable
from .sequences import drained, entries, is_dict


def _hits(path: PathState, held: Entries, key: Any) -> dict[int, Truth]:
    """The positions at which the key may stand, each with the condition that it does."""
    require_hashable(key)
    if is_known(key) and held.positions is not None:
        return {k: held.items[k][0] for k in held.positions.get(key, ())}
    for _, known, _ in held.items:
        require_hashable(known)
    found = ((k, terms.and_(guard, equal(path, known, key))) for k, (guard, known, _) in enumerate(held.items))
    return {k: hit for k, hit in found if hit is not False}


def _is_sure(held: Entries, key: Any) -> bool:
    """Whether the dict has every value that the key can take."""
    positions, options = held.positions or {}, cases(key) or [(True, UNREAD_TEXT)]
    return all(is_known(each) and any(held.items[k][0] is True for k in positions.get(each, ())) for _, each in options)


def lookup(path: PathState, table: Any, key: Any) -> tuple[Truth, Any]:
    """Whether a dict has the key, and its value there."""
    held = entries(path, table, any_order=True)
    options = [(hit, held.items[k][2]) for k, hit in _hits(path, held, key).items()]
    return _is_sure(held, key) or terms.any_of(hit for hit, _ in options), first_of(options) if options else None


def get_item(path: PathState, table: Any, key: Any) -> Any:
    found, value = lookup(path, table, key)
    if class_of(table) is Counter:
        return merge(found, value, 0)
    if class_of(table) is not defaultdict or table.default_factory is None:
        path.fail_if(terms.not_(found), KeyError)
        return value

    def add() -> Any:
        if not isinstance(table, DictRef):
            path.cut_if(True, Unsupported("reading a missing key of a defaultdict, which adds it", "use .get()"))
        store(path, table, key, made := path.call(table.default_factory))
        return made

    return path.branch(found, lambda: value, add)


def store(path: PathState, mapping: DictRef, key: Any, value: Any, guard: Truth = True) -> None:
    """`mapping[key] = value`, if `guard` holds. A key that is there already keeps its place and its type."""
    held = entries(path, mapping)
    hits, rows = _hits(path, held, key), list(held.items)
    for k, hit in hits.items():
        there, known, old = rows[k]
        rows[k] = there, known, merge(terms.and_(guard, True if hit is there else hit), value, old)
    is_new = not _is_sure(held, key) and terms.and_(guard, terms.not_(terms.any_of(hits.values())))
    path.heap[mapping] = Entries(rows if is_new is False else [*rows, (is_new, key, value)], held.version)


def delete(path: PathState, mapping: DictRef, key: Any) -> None:
    held = entries(path, mapping)
    hits = _hits(path, held, key)
    path.fail_if(mapping.cls is not Counter and terms.not_(terms.any_of(hits.values())), KeyError)
    rows = ((terms.and_(g, terms.not_(hits.get(k, False))), *row) for k, (g, *row) in enumerate(held.items))
    path.heap[mapping] = Entries([(guard, known, value) for guard, known, value in rows if guard is not False])


def fill(path: PathState, mapping: DictRef, rows: Iterable[tuple[Truth, Any, Any]]) -> DictRef:
    """Put a new dict on the heap, with these entries. Of equal keys the last gives the value."""
    listed = list(rows)
    if all(guard is True and is_known(key) for guard, key, _ in listed):
        for _, key, _ in listed:
            require_hashable(key)
        table = {key: value for _, key, value in listed}
        return path.allocate(mapping, Entries([(True, key, value) for key, value in table.items()]))
    path.allocate(mapping, Entries([]))
    for guard, key, value in listed:
        store(path, mapping, key, value, guard)
    return mapping


def rows_of(path: PathState, given: Any) -> list[tuple[Truth, Any, Any]]:
    """What `dict(given)` takes in: the entries of a dict, or else pairs."""
    if is_dict(given):
        return entries(path, given).items
    if isinstance(given, SymbolicUnion) or hasattr(class_of(given), "keys"):
        raise Unsupported("dict() of this kind of value", "write {key: value for ...}")
    rows = []
    for guard, row in drained(path, given).items:
        parts = as_seq(row).items if type(row) in (tuple, Seq) else []
        if len(parts) != 2 or not is_dense(parts):
            raise Unsupported("a dict made of anything but pairs", "write {key: value for ...}")
        rows.append((guard, parts[0][1], parts[1][1]))
    return rows


def named_entries(path: PathState, table: Any) -> dict[Any, Any] | None:
    """The entries of a dict whose keys are known. None for any other value."""
    rows = entries(path, table).items if is_dict(table) else [(False, None, None)]
    is_fixed = all(guard is True and is_known(key) for guard, key, _ in rows)
    return {key: value for _, key, value in rows} if is_fixed else None
