"""Between a list of cards and the number of each."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from ...ir import terms
from ...ir.terms import Amount
from .record_classes import is_transparent
from .values import MAX_CASES, Counted, Guarded, Seq, Unsupported, as_seq, cases, distinct, fields_of, is_known


def counts_of(items: Iterable[Guarded]) -> dict[Any, Amount] | None:
    """How often each card is among the items. None unless each is one of a few immutable values."""
    counts: dict[Any, Amount] = {}
    for guard, item in items:
        if (options := cases(item)) is None or not all(_is_card(card) for _, card in options):
            return None
        try:
            distinct([*counts, *(card for _, card in options)])
        except Unsupported:  # Equal cards of different classes would share a count.
            return None
        for condition, card in options:
            counts[card] = terms.add(counts.get(card, 0), terms.ite(terms.and_(guard, condition), 1, 0))
    return counts if len(counts) <= MAX_CASES else None


def _is_card(value: Any) -> bool:
    """Two that are equal must be interchangeable."""
    if type(value) is tuple or (is_known(value) and is_transparent(type(value))):
        return all(map(_is_card, value if type(value) is tuple else fields_of(value).values()))
    return type(value) in (int, str) or (isinstance(value, Enum) and not isinstance(value, int | str | float))


def as_counted(contents: Any) -> Counted:
    if isinstance(contents, Counted):
        return contents
    if (counts := counts_of(as_seq(contents).items)) is None:
        raise Unsupported("a shuffle of objects, or of values that vary this widely", "")
    return Counted(counts, False, contents)


def without_order() -> Unsupported:
    """The search in CPython can keep it, and decide a shuffle as far as it is read."""
    return Unsupported("reading the order of a list of cards", "")


def ordered_items(contents: Any) -> Seq:
    if isinstance(contents, Counted) and (contents := contents.ordered) is None:
        raise without_order()
    return as_seq(contents)
