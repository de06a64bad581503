"""From a symbolic value that is only data to the Python value that it stands for, and to its terms."""

from collections import defaultdict, deque
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy

from ....language.decks.pile import set_entries
from ....language.decks.pools import pool_of
from ...ir import doubles
from ...ir.terms import Term
from .values import (
    CONTENTS,
    Alias,
    Counted,
    IndexedUnion,
    Mirror,
    Record,
    Scalar,
    Seq,
    Symbolic,
    SymbolicSet,
    SymbolicUnion,
    UnreadText,
    Unsupported,
    guards_of,
    is_unread,
    parts_of,
)

Place = tuple[Any, ...]


def concrete(value: Any, evaluate: Callable[[Any], Any], objects: dict[Place, Any] | None = None) -> Any:
    """Each mirror in it becomes a new object, which is also put in `objects` under its place."""
    return _concrete(value, evaluate, {} if objects is None else objects, ())


def _concrete(value: Any, evaluate: Callable[[Any], Any], objects: dict[Place, Any], at: Place) -> Any:
    match value:
        case Term():
            return Fraction(evaluate(value)) if value.sort == "real" else evaluate(value)
        case IndexedUnion():
            return _concrete(value.options[evaluate(value.index)], evaluate, objects, at)
        case SymbolicUnion():
            chosen = (variant for guard, variant in value.variants if evaluate(guard))
            return _concrete(next(chosen, value.variants[-1][1]), evaluate, objects, at)
        case Record():
            if is_mirror := issubclass(value.cls, Mirror):
                objects[at] = _blank(value.cls)
            fields = {name: _concrete(part, evaluate, objects, (*at, name)) for name, part in value.fields.items()}
            return _filled(objects[at], fields) if is_mirror else value.cls(**fields)
        case Seq():
            there = () if is_unread(value) else (item for guard, item in value.items if evaluate(guard))
            return tuple(_concrete(item, evaluate, objects, (*at, k)) for k, item in enumerate(there))
        case SymbolicSet():
            return frozenset(member for member, guard in guards_of(value).items() if evaluate(guard))
        case Scalar() if issubclass(value.cls, float | numpy.floating):
            return value.cls(-0.0 if evaluate(value.is_negative_zero) else doubles.double_at(evaluate(value.value)))
        case Scalar():
            return value.cls(evaluate(value.value))
        case Counted():
            cards = [card for card, count in value.counts.items() for _ in range(evaluate(count))]
            return [pool_of("the deck", cards)] * len(cards) if evaluate(value.is_shuffled) else cards
        case Alias():
            return objects.get(value.place)
        case UnreadText():
            return "..."
    return value


def _blank(mirror: Any) -> Any:
    cls = mirror.original
    if cls in (deque, defaultdict):
        return deque(maxlen=mirror.extra) if cls is deque else defaultdict(mirror.extra)
    return cls() if mirror.names == (CONTENTS,) else object.__new__(cls)


def _filled(made: Any, fields: dict[str, Any]) -> Any:
    if CONTENTS not in fields:
        for name, value in fields.items():
            object.__setattr__(made, name, value)
    elif isinstance(made, list):
        set_entries(made, list(fields[CONTENTS]))
    elif isinstance(made, dict):
        dict.update(made, fields[CONTENTS])
    else:
        (made.update if isinstance(made, set) else made.extend)(fields[CONTENTS])
    return made


def map_terms(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A value that `concrete` can rebuild, with each of its terms replaced."""
    match value:
        case Term():
            return replace(value)
        case IndexedUnion():
            return IndexedUnion(map_terms(value.index, replace), [map_terms(part, replace) for part in value.options])
        case SymbolicUnion(parts) | Seq(parts):
            mapped = [(map_terms(guard, replace), map_terms(part, replace)) for guard, part in parts]
            return Seq(mapped, value.packed) if isinstance(value, Seq) else SymbolicUnion(mapped)
        case Record():
            return Record(value.cls, {name: map_terms(part, replace) for name, part in value.fields.items()})
        case SymbolicSet():
            return SymbolicSet({member: map_terms(guard, replace) for member, guard in guards_of(value).items()})
        case Counted():
            counts = {card: map_terms(count, replace) for card, count in value.counts.items()}
            return Counted(counts, map_terms(value.is_shuffled, replace))
        case Scalar():
            return Scalar(value.cls, map_terms(value.value, replace), map_terms(value.is_negative_zero, replace))
    return value


def terms_in(value: Any) -> list[Term]:
    found: list[Term] = []
    map_terms(value, found.append)
    return found


def require_data(value: Any) -> Any:
    """`value`, if `concrete` can rebuild it."""
    match value:
        case Seq(parts):
            for _, part in parts:
                require_data(part)
        case SymbolicUnion() | Record():
            for part in parts_of(value):
                require_data(part)
        case SymbolicSet():
            guards_of(value)
        case Symbolic() if not isinstance(value, Scalar | Alias | Counted):
            raise Unsupported("a list, dict or function as a drawn value", "use tuples, enums or strings")
    return value
