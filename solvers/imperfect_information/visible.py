"""A compiled `sees`, less what `key_of` does not show: the order of a dict, the kind of a sequence, and aliases.

Two values that a player cannot tell apart are then equal. The reverse may fail, which only weakens a proof.
"""

from collections import deque
from collections.abc import Hashable, Mapping
from enum import Enum
from typing import Any

from ...compiler.ir import terms
from ...compiler.ir.terms import Truth
from ...compiler.symbolic.core.known_values import generated_by
from ...compiler.symbolic.core.merging import first_of
from ...compiler.symbolic.core.values import (
    CONTENTS,
    Alias,
    Guarded,
    Mirror,
    Record,
    Seq,
    SymbolicUnion,
    Unsupported,
    as_seq,
    class_of,
    fields_of,
    has_part,
    is_known,
    is_unread,
    present,
    seq,
)
from ...compiler.symbolic.operations.sequences import packed
from ...language.core.exact_numbers import is_frozen_dataclass, is_named_tuple

Path = tuple[Hashable, ...]

_MAX_RANGE = 1000


def visible(sees: Any) -> Any:
    """Raises `Unsupported` where it cannot tell what is shown."""
    return _visible(without_aliases(sees, (), True, {}))


def _visible(value: Any) -> Any:
    """What needs no change keeps its identity, since a union of many names is compared by its index."""
    cls = class_of(value)
    match value:
        case SymbolicUnion():
            parts = [(guard, _visible(part)) for guard, part in value.variants]
            return value if all(a[1] is b[1] for a, b in zip(parts, value.variants, strict=True)) else first_of(parts)
        case Record() if issubclass(cls, Mirror) and CONTENTS in value.fields:
            contents = value.fields[CONTENTS]
            return _in_order(as_seq(contents).items) if issubclass(cls.original, dict) else _visible(contents)
        case _ if isinstance(value, Record) or is_named_tuple(cls) or is_frozen_dataclass(cls):
            fields = {name: _visible(part) for name, part in fields_of(value).items()}
            if issubclass(cls, Mirror) or not (cls.__eq__ is tuple.__eq__ or generated_by(cls, "__eq__")):
                return seq(present(fields[name] for name in sorted(fields)))
            return value if all(fields[k] is part for k, part in fields_of(value).items()) else Record(cls, fields)
        case Mapping():
            return _in_order(present(value.items()))
        case range() if value[_MAX_RANGE:]:
            raise Unsupported("a long range in `sees`", "")
        case Seq() | tuple() | list() | deque() | range() if not is_unread(value):
            items, was = [(guard, _visible(item)) for guard, item in as_seq(value).items], as_seq(value)
            is_same = cls in (Seq, tuple) and all(a[1] is b[1] for a, b in zip(items, was.items, strict=True))
            return value if is_same else seq(items, was.packed)
    return value


def _in_order(rows: list[Guarded]) -> Any:
    """A dict's pairs, by their keys."""
    pairs = [(guard, *(part for _, part in as_seq(row).items)) for guard, row in rows]
    if not all(is_known(key) and _is_name(key) for _, key, _ in pairs):
        raise Unsupported("a dict in `sees` whose keys vary", "")
    return seq(
        (guard, seq(present((key, _visible(item))))) for guard, key, item in sorted(pairs, key=lambda p: repr(p[1]))
    )


def _is_name(key: Any) -> bool:
    """Whether any key that looks the same has the same `repr`."""
    return key is None or isinstance(key, int | str | Enum) or (type(key) is tuple and all(map(_is_name, key)))


def _is_alias(value: Any) -> bool:
    return isinstance(value, Alias)


def without_aliases(value: Any, at: Path, guard: Truth, met: dict[Path, list[Guarded]]) -> Any:
    """A list that is shown twice looks like two equal lists. A reference back to an enclosing object becomes None."""
    if not at and not has_part(value, _is_alias):
        return value
    match value:
        case Alias():
            return first_of(met.get(value.place) or [(True, None)])
        case SymbolicUnion() if not all(is_known(part) for _, part in value.variants):
            return first_of([(g, without_aliases(part, at, terms.and_(guard, g), met)) for g, part in value.variants])
        case Seq() if not is_unread(value):
            items = enumerate(packed(value))
            return seq([(g, without_aliases(x, (*at, k), terms.and_(guard, g), met)) for k, (g, x) in items], True)
        case Record():
            fields = {name: without_aliases(part, (*at, name), guard, met) for name, part in value.fields.items()}
            met.setdefault(at, []).append((guard, value := Record(value.cls, fields)))
    return value
