"""Finding a table among lists and objects, as JSON, YAML and TOML have them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import suggest
from .cells import MOST_DEPTH, MOST_ROWS, NULL, Body, Flaw, Pairs, Spot, folded, listed, quoted, too_deep, too_many
from .columns import Columns, is_remark
from .grids import Line, body_under, header_in
from .slips import slips_for

_KEY_NAMES = "id", "key", "name"
_Entry = tuple[Spot, str | None, Pairs]  # with the row's own key, in an object of objects


@dataclass
class _Candidate:
    path: tuple[str, ...]
    node: list[Any] | Pairs
    fields: set[str]
    holds: bool
    key_field: str | None = None  # which an object's own keys fill


def require_shallow(root: Any) -> None:
    level = [root]
    for _ in range(MOST_DEPTH + 1):
        holders = {id(node): node for node in level if isinstance(node, list | Pairs)}
        if not holders:
            return
        level = [item for node in holders.values() for item in _values(node)]
    too_deep()


def _values(node: list[Any] | Pairs) -> list[Any]:
    return node if isinstance(node, list) else [value for _, value in node]


def _items(node: list[Any] | Pairs) -> list[tuple[str, Any]]:
    if isinstance(node, list):
        return [(str(k), item) for k, item in enumerate(node, 1)]
    return [(key, value) for key, value in node if not is_remark(key) or isinstance(value, Pairs)]


def _fields_of(item: Any, columns: Columns) -> set[str]:
    return {name for key, _ in item if (name := columns.field_for(key))} if isinstance(item, Pairs) else set()


def _grid(node: list[Any]) -> list[Line]:
    return [(Spot(k), cells if isinstance(cells, list) else [cells]) for k, cells in enumerate(node, 1)]


def _is_grid(node: list[Any]) -> bool:
    return bool(node) and isinstance(node[0], list) and Pairs not in map(type, node[0])


def _candidates(node: Any, path: tuple[str, ...], columns: Columns) -> Iterator[_Candidate]:
    """Each list or object whose items have some of the fields."""
    if not isinstance(node, list | Pairs):
        return
    if isinstance(node, list) and _is_grid(node):
        header = header_in(_grid(node), columns)
        yield from [_Candidate(path, node, header.fields, header.holds(columns))] * bool(header.fields)
        return
    items = _items(node)
    own = [_fields_of(item, columns) for _, item in items]
    fields = set[str]().union(*own)
    key_field = _key_field(fields, columns) if isinstance(node, Pairs) else None
    holds = bool(fields) and {*fields, key_field}.issuperset(columns.required)
    if fields:
        yield _Candidate(path, node, fields, holds, key_field)
    counts = Counter(key for key, _ in items)
    for (key, item), has_fields in zip(items, own, strict=True):
        for inner in () if holds and has_fields else _candidates(item, (*path, key), columns):
            if has_fields and isinstance(node, list) and inner.node is item:  # A row is no table of its own parts.
                continue
            if inner.holds and counts[key] > 1:
                raise Flaw(f"the key {'.'.join((*path, key))} is given twice. Keep the one that the game uses.")
            yield inner


def _key_field(fields: set[str], columns: Columns) -> str | None:
    """`id`, `key` or `name`, or else the first field, if no row has it."""
    named = [name for name in columns if folded(name) in _KEY_NAMES]
    return next((name for name in (*named, next(iter(columns))) if name not in fields), None)


def _chosen(root: Any, columns: Columns, within: str | None) -> _Candidate:
    found = list(_candidates(root, (), columns))
    if within is not None:
        labels = [".".join(each.path) for each in found]
        wanted = folded(within)
        named = [each for each, label in zip(found, labels, strict=True) if folded(label) == wanted]
        found = named or [each for each in found if each.path and folded(each.path[-1]) == wanted]
        if not found:
            raise Flaw(f"it has no such rows under {within}. {suggest(within, filter(None, labels))}")
    if (fitting := [each for each in found if each.holds])[1:]:
        labels = [".".join(each.path) for each in fitting]
        places = listed(label or "the top level" for label in labels)
        raise Flaw(f'it has such rows in several places: {places}. Say which: within="{max(labels[:2], key=bool)}".')
    if fitting:
        return fitting[0]
    if own := _fields_of(root, columns):
        found.append(_Candidate((), [root], own, False))
    if not found:
        raise Flaw(f"it has no rows with a column {listed(columns)}. Save a list of objects with those keys.")
    return max(found, key=lambda each: len(each.fields))


def _is_row(item: Any) -> bool:
    return item is None or item is NULL or isinstance(item, Pairs)


def _is_spoilt_row(item: Any, columns: Columns) -> bool:
    """As YAML reads `cost:0` with no space, or `- cost: 0` with a stray dash."""
    if isinstance(item, list):
        return any(_fields_of(part, columns) for part in item)
    start = isinstance(item, str) and re.match(r"([\w -]{1,80})[:=]", item)
    return bool(start and columns.field_for(start[1]))


def _entries(table: _Candidate, columns: Columns) -> Iterator[_Entry]:
    """In an object, plain values beside the rows, such as a title, are left out."""
    is_keyed = isinstance(table.node, Pairs)
    items = [
        pair for pair in _items(table.node) if not is_keyed or _is_row(pair[1]) or _is_spoilt_row(pair[1], columns)
    ]
    if len(items) > MOST_ROWS:
        too_many(MOST_ROWS, "rows")
    counts = Counter[str]()
    for row, (key, item) in enumerate(items, 1):
        line = getattr(item, "line", 0)
        spot = Spot(row, ", ".join(filter(None, (key[:40] * is_keyed, f"line {line}" * bool(line)))))
        counts[key] += 1
        if counts[key] > 1:
            column = f"column {table.key_field}" * bool(table.key_field)
            raise Flaw(f"the key {quoted(key)} is given twice. Keep the row that the game uses.", str(spot), column)
        if isinstance(item, Pairs) or (is_keyed and _is_row(item)):
            yield spot, key if is_keyed else None, item if isinstance(item, Pairs) else Pairs()
        elif not _is_row(item) and not (isinstance(item, str) and is_remark(item)):
            raise Flaw(
                f"{quoted(item)} is not an object. Give the row keys and values, as in `key: value`, or remove it.",
                str(spot),
            )


def _require_no_slips(entries: list[_Entry], columns: Columns, key_field: str | None) -> None:
    """A key is taken for a slip if it is like a field's, and no row has both."""
    shapes = {frozenset(key for key, _ in pairs): spot for spot, _, pairs in reversed(entries)}
    fields = {shape: set(map(columns.field_for, shape)) for shape in shapes}
    spare = sorted({key for shape in shapes for key in shape if not columns.field_for(key)})
    for name in columns:
        if name == key_field and folded(name) in _KEY_NAMES:
            continue
        lacking = any(name not in own for own in fields.values())
        for key in slips_for(name, spare) if lacking else ():
            if all(name not in fields[shape] for shape in shapes if key in shape):
                raise columns.misnamed(name, key).at(str(min(spot for shape, spot in shapes.items() if key in shape)))
    if absent := set(columns).difference([key_field], *fields.values()):
        for spot, _, pairs in entries:
            for key, inner in pairs:
                if not columns.field_for(key) and (found := _fields_of(inner, columns) & absent):
                    repair = (
                        f"Move it up, or give {columns.cls.__name__} a field {key} whose type is a frozen dataclass."
                    )
                    raise Flaw(
                        f"{min(found)} is inside this object, and in no row itself. {repair}",
                        str(spot),
                        f"column {key}",
                    )


def body_in(root: Any, columns: Columns, within: str | None) -> Body:
    table = _chosen(root, columns, within)
    if isinstance(table.node, list) and _is_grid(table.node):
        return body_under(header_in(_grid(table.node), columns), _grid(table.node), columns)
    entries = [
        entry for entry in _entries(table, columns) if not entry[2] or not all(is_remark(key) for key, _ in entry[2])
    ]
    keys = dict.fromkeys(key for _, _, pairs in entries for key, _ in pairs)
    body = Body([], {name: key for key in reversed(keys) if (name := columns.field_for(key))})
    spot = entries[0][0] if entries else None
    _require_no_slips(entries, columns, table.key_field)
    try:
        columns.require([*keys, *filter(None, [table.key_field])])
        for spot, key, pairs in entries:
            cells = columns.cells_of(pairs)
            body.rows.append((spot, cells | {table.key_field: key} if table.key_field else cells))
    except Flaw as flaw:
        raise flaw.at(str(spot or "")) from None
    return body
