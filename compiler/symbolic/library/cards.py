"""Lists of cards as counts: shuffling one, dealing from it, and the changes that need no order.

A shuffled list is one pool, as in `language/decks`. Taking a card from any place of it is a draw without replacement.
"""

import copy
from typing import Any

from ....language.decks import shuffling
from ....language.decks.kinds import count_kinds
from ...ir import terms
from ...ir.terms import Amount, Truth
from ..choice_variables import among
from ..core.card_counts import as_counted, counts_of, without_order
from ..core.path_state import PathState
from ..core.values import (
    Bound,
    Counted,
    Guarded,
    ListRef,
    Ref,
    Seq,
    Unsupported,
    as_seq,
    distinct,
    has_part,
    is_unread,
    options_of,
    parts_of,
    seq,
)
from ..operations.comparisons import count_in, equal
from ..operations.sequences import checked_index, counted_in, is_dict, joined, sequence
from .registry import handles


def _is_method_of_list(value: Any) -> bool:
    return isinstance(value, Bound) and isinstance(value.owner, ListRef)


@handles(shuffling.shuffle_in_place, always=True)
def _shuffle(path: PathState, play: Any, name: Any, items: Any) -> None:
    def shuffle(variant: Any) -> None:
        if type(variant) is not ListRef:
            raise Unsupported("a shuffle of this kind of value", "")
        stored = (part for contents in path.heap.values() for part in (contents, *parts_of(contents)))
        held = (*stored, *path.scope.names.values(), *path.outer_roots())
        if any(has_part(value, _is_method_of_list) for value in held):  # CPython then decides every card at once.
            raise Unsupported("a shuffle while a method of a list is kept for later", "")
        path.heap[variant] = Counted(as_counted(path.read(variant)).counts, is_shuffled=True)

    path.each(items, shuffle)


def shuffled(path: PathState, name: Any, items: Any) -> ListRef:
    """`play.shuffle`."""
    path.fail_if(type(name) is not str or any(map(is_dict, options_of(items))))
    cards = counted_in(path, items) or as_counted(seq(sequence(path, items, any_order=True).items))
    return path.new_list(Counted(cards.counts, is_shuffled=True))


@handles(shuffling.take_sample, always=True)
def _sample(path: PathState, *_: Any) -> Any:
    raise without_order()


def deal(path: PathState, owner: ListRef, cards: Counted, index: Any) -> Any:
    """`pop`."""
    checked_index(path, index, cards.size)
    path.cut_if(terms.not_(cards.is_shuffled) if path.play else True, without_order())
    kinds = [card for card, _ in count_kinds((card, 1) for card in cards.counts)]
    pick = among(kinds, [cards.counts[card] for card in kinds])
    card, path.has_dealt = path.play.draw(path, "roll", "a card", pick), True
    taken = {each: terms.ite(terms.eq(pick.variables[0], k), 1, 0) for k, each in enumerate(kinds)}
    path.heap[owner] = Counted(_less(cards, taken), cards.is_shuffled)
    return card


def _less(cards: Counted, taken: dict[Any, Amount]) -> dict[Any, Amount]:
    return {card: terms.maximum(0, terms.sub(count, taken[card])) for card, count in cards.counts.items()}


def _require_face_up(path: PathState, cards: Counted) -> None:
    if cards.is_shuffled is not False:
        path.cut_if(terms.and_(cards.is_shuffled, terms.lt(0, cards.size)), without_order())


def add_cards(path: PathState, owner: ListRef, values: Any) -> bool:
    """`extend`, if the result is kept as counts. Once a card is dealt, that is so for each list that begins empty."""
    held, given = path.read(owner), counted_in(path, values)
    if not (isinstance(held, Counted) or given or (path.has_dealt and type(held) is tuple and not held)):
        return False
    if given is None and not isinstance(values, Seq | tuple | ListRef):
        return False
    added = given.ordered if given else path.read(values) if isinstance(values, ListRef) else values
    old = held.counts if isinstance(held, Counted) else None if is_unread(held) else counts_of(as_seq(held).items)
    if old is None or (new := given.counts if given else counts_of(as_seq(added).items)) is None:
        return False
    for cards in (held, given):
        if isinstance(cards, Counted):
            _require_face_up(path, cards)
    kept = held.ordered if isinstance(held, Counted) else held
    ordered = None if kept is None or added is None else joined(as_seq(kept), as_seq(added))
    counts = {card: terms.add(old.get(card, 0), new.get(card, 0)) for card in distinct([*old, *new])}
    path.heap[owner] = Counted(counts, False, ordered)
    return True


def remove_card(path: PathState, owner: ListRef, cards: Counted, card: Any) -> None:
    _require_face_up(path, cards)
    path.fail_if(terms.le(count_in(path, cards, card), 0), ValueError)
    counts = _less(cards, {each: terms.ite(equal(path, each, card), 1, 0) for each in cards.counts})
    kept: list[Guarded] = []
    is_found: Truth = False
    for guard, item in () if cards.ordered is None else as_seq(cards.ordered).items:
        is_it = terms.and_(guard, equal(path, item, card))
        kept.append((terms.and_(guard, terms.or_(is_found, terms.not_(is_it))), item))
        is_found = terms.or_(is_found, is_it)
    path.heap[owner] = Counted(counts, False, None if cards.ordered is None else seq(kept))


def copy_of_object(path: PathState, owner: Ref) -> Ref:
    """A copy of a shuffled list would have to be dealt in the same order."""
    if cards := counted_in(path, owner):
        _require_face_up(path, cards)
    return path.allocate(copy.copy(owner), path.read(owner))
