"""The cards that nobody has read yet, and the draws that decide them.

A place in a pile holds an *entry*: a card; a `Pool`, which stands for one card of that pool; or a `Shared` cell, for
an unread card that several places hold. The places of a pool get its contents in uniformly random order, so reading
any one of them is a draw without replacement. A pool's contents are entries too. That is how a partial answer, such as
the number of lands in a hand, is remembered: the hand gets a pool of so many lands and so many other cards.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from math import comb, gcd
from typing import Any, NoReturn

from ..core.distributions import Outcomes
from ..core.errors import ModelError
from ..core.runtime import runtime
from ..core.strict_equality import position_among
from .kinds import count_kinds, value_key


class UnreadCard(ModelError):
    """A card has to be decided where nothing can be drawn."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"This reads a card of the shuffle {name!r} that no rule has read, and only `start` and `step` can draw "
            "one. Read it there and keep it in the state, or decide the whole order there with `deck = [*deck]`."
        )


class Marker:
    """An entry that is not a card. Only code that bypasses a pile's methods can get one, and none may use it."""

    __slots__ = ()

    def _refuse(self, *_: object) -> NoReturn:
        raise ModelError(
            "This reads a shuffled list through a method or a loop that began before the shuffle. "
            "Shuffle the list first."
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __str__ = __format__ = _refuse
    __hash__ = _refuse


class Pool(Marker):
    """`kinds` are distinct entries, each with a count above 0. `name` is that of the draws."""

    __slots__ = ("counts", "kinds", "name")

    def __init__(self, name: str, counted: Iterable[tuple[Any, int]]) -> None:
        self.name = name
        self.fill(counted)
        if runtime.policy_pools is not None:
            runtime.policy_pools[id(self)] = self

    def fill(self, counted: Iterable[tuple[Any, int]]) -> None:
        kept = [pair for pair in counted if pair[1]]
        self.kinds: tuple[Any, ...] = tuple([kind for kind, _ in kept])
        self.counts: tuple[int, ...] = tuple([count for _, count in kept])

    def counted(self) -> Iterator[tuple[Any, int]]:
        return zip(self.kinds, self.counts, strict=True)


class Shared(Marker):
    """A condition must leave the state as it is, so its cells are not stored in the pile, and name their `place`."""

    __slots__ = ("entry", "place")

    def __init__(self, entry: Any, place: Hashable = None) -> None:
        self.entry, self.place = entry, place

    @property
    def identity(self) -> Hashable:
        return self.place or id(self)


MARKERS = frozenset({Pool, Shared})


def follow(entry: Any) -> Any:
    """The card, or else the pool that it will come from."""
    while type(entry) is Shared:
        entry = entry.entry
    return entry


def pool_of(name: str, entries: Iterable[Any]) -> Pool:
    return Pool(name, _count_entries(entries))


def _count_entries(entries: Iterable[Any]) -> list[tuple[Any, int]]:
    listed = [entry if type(end := follow(entry)) is Pool else end for entry in entries]
    counts, by_id = Counter(map(id, listed)), dict(zip(map(id, listed), listed, strict=True))
    counted = [(entry, counts[identity]) for identity, entry in by_id.items()]
    cards = count_kinds(pair for pair in counted if type(pair[0]) not in MARKERS)
    return cards + [pair for pair in counted if type(pair[0]) in MARKERS]


def _roll(name: str, values: Sequence[Any], weights: Sequence[int], play: Any = None) -> int:
    """The position of the outcome."""
    if (play := play or runtime.play) is None:
        raise UnreadCard(name)
    value = play.roll(name, Outcomes(values, weights))
    for k, option in enumerate(values):
        if option is value:
            return k
    position = position_among(values, value)
    assert position is not None
    return position


def _roll_position(name: str, weights: Sequence[int], labels: Sequence[Any] = ()) -> int:
    """A draw that the rules did not ask for in so many words, so it is left out where only one outcome can come."""
    possible = [k for k, weight in enumerate(weights) if weight]
    if len(possible) == 1:
        return possible[0]
    shared = gcd(*weights)
    values = tuple([labels[k] for k in possible] if labels else possible)
    return possible[_roll(name, values, tuple([weights[k] // shared for k in possible]))]


def _require_drawable(pool: Pool) -> None:
    """A policy that decided a card of the rules' own would know more than best play does."""
    if runtime.policy_pools is not None and id(pool) not in runtime.policy_pools and len(pool.kinds) > 1:
        raise ModelError(
            "A policy reads a shuffled card that no rule has read, so no player can see it. "
            "If the cards are face up, put tuple(cards) in `sees`."
        )


def take(pool: Pool, play: Any = None) -> Any:
    """Draw an entry, and remove it from the pool."""
    _require_drawable(pool)
    kinds, counts = pool.kinds, pool.counts
    if MARKERS.isdisjoint(map(type, kinds)):
        k = _roll(pool.name, kinds, counts, play)
    else:
        k = _roll_position(f"{pool.name}, which part", counts)
    if counts[k] > 1:
        pool.counts = (*counts[:k], counts[k] - 1, *counts[k + 1 :])
    else:
        pool.kinds, pool.counts = kinds[:k] + kinds[k + 1 :], counts[:k] + counts[k + 1 :]
    return kinds[k]


def decide(entry: Any) -> Any:
    """The card of one place. The caller stores it in that place, or else drops the place."""
    if runtime.play is None and type(entry) in MARKERS:
        if (card := _sole_label(entry, identify)) is _MIXED:
            raise UnreadCard(follow(entry).name)
        return card
    while type(entry) is Pool:
        entry = take(entry)
    if type(entry) is Shared:
        entry.entry = decide(entry.entry)
        return entry.entry
    return entry


def known_cards(entries: Iterable[Any]) -> list[Any] | None:
    """The cards of these places, in no meaningful order, if that takes no draw."""
    cards, pending = list[Any](), list(entries)
    cells: set[Hashable] = set()
    pools: dict[int, tuple[Pool, int]] = {}  # those of which some places are missing, with the number of these
    while pending:
        entry = pending.pop()
        while type(entry) is Shared and entry.identity not in cells:
            cells.add(entry.identity)
            entry = entry.entry
        if type(entry) is Pool:
            if missing := pools.pop(id(entry), (entry, 0))[1] or sum(entry.counts):
                pools[id(entry)] = entry, missing - 1
            if missing == 1:
                del pools[id(entry)]
                pending += _expand(entry)
        elif type(card := follow(entry)) is Pool:  # One unread card is here twice.
            return None
        else:
            cards.append(card)
    return None if pools else cards


def _expand(pool: Pool) -> list[Any]:
    return [kind for kind, count in pool.counted() for _ in range(count)]


def identify(card: Any) -> Hashable:
    return value_key(card) or id(card)


def tally(entries: list[Any], label: Callable[[Any], Hashable]) -> list[Any]:
    """Decide how many of these places have each label, and nothing else. It changes `entries` to remember that.

    Returns, for each place, some card with the right label, in no meaningful order.
    """
    found: list[Any] = []
    waiting = list(range(len(entries)))
    while waiting:
        found += [end for k in waiting if type(end := follow(entries[k])) is not Pool]
        if not (waiting := [k for k in waiting if type(follow(entries[k])) is Pool]):
            break
        pool: Pool = follow(entries[waiting[0]])
        # Two places that end in one cell are one card. The second waits for the next round.
        places = {_last_cell(entries[k]).identity if type(entries[k]) is Shared else ~k: k for k in waiting}
        mine = [k for k in places.values() if follow(entries[k]) is pool]
        waiting = sorted(set(waiting) - set(mine))
        if (card := _sole_label(pool, label)) is not _MIXED:
            found += [card] * len(mine)
            continue
        if len(mine) < sum(pool.counts):
            if runtime.play is None:
                raise UnreadCard(pool.name)
            pool = _split(pool, len(mine), label)
            for k in mine:
                if type(entries[k]) is Shared:
                    _last_cell(entries[k]).entry = pool
                else:
                    entries[k] = pool
        inner = _expand(pool)
        found += tally(inner, label)
        pool.fill(_count_entries(inner))
    return found


def _last_cell(cell: Shared) -> Shared:
    while type(cell.entry) is Shared:
        cell = cell.entry
    return cell


_MIXED: Any = object()


def _possible_cards(entry: Any) -> Iterator[Any]:
    if type(end := follow(entry)) is Pool:
        for kind in end.kinds:
            yield from _possible_cards(kind)
    else:
        yield end


def _sole_label(entry: Any, label: Callable[[Any], Hashable]) -> Any:
    """One of the cards that the entry may be, if all of them have the same label."""
    cards = _possible_cards(entry)
    wanted = label(first := next(cards))
    return first if all(label(card) == wanted for card in cards) else _MIXED


def _split(pool: Pool, size: int, label: Callable[[Any], Hashable]) -> Pool:
    """Take `size` entries out of a pool as a pool of their own, deciding only how many have each label."""
    _require_drawable(pool)
    groups: dict[Hashable, list[tuple[Any, int]]] = {}
    for kind, count in pool.counted():
        card = _sole_label(kind, label)
        groups.setdefault(object() if card is _MIXED else label(card), []).append((kind, count))
    parts = [group[0][0] if len(group) == 1 else Pool(pool.name, group) for group in groups.values()]
    sizes = [sum(count for _, count in group) for group in groups.values()]
    if set(groups) == {False, True}:
        hits = list(groups).index(True)
        weights = [comb(sizes[hits], n) * comb(sizes[1 - hits], size - n) for n in range(size + 1)]
        matches = _roll_position(f"{pool.name}, how many match", weights)
        taken = [size - matches, matches] if hits else [matches, size - matches]
    else:
        taken = _roll_multiset(pool.name, parts, sizes, size)
    pool.fill((part, whole - some) for part, whole, some in zip(parts, sizes, taken, strict=True))
    return Pool(pool.name, zip(parts, taken, strict=True))


def _roll_multiset(name: str, parts: list[Any], sizes: list[int], size: int) -> list[int]:
    """A multivariate hypergeometric draw. The entries come in canonical order, so each result has one path.

    The weight of an option is the number of subsets whose next entry, in that order, is of that part.
    """
    labels = parts if MARKERS.isdisjoint(map(type, parts)) else ()
    after = [sum(sizes[k + 1 :]) for k in range(len(sizes))]
    taken, at = [0] * len(sizes), 0
    for left in range(size, 0, -1):
        had, weights = taken[at], [0] * len(sizes)
        weights[at] = sum(comb(sizes[at], had + more) * comb(after[at], left - more) for more in range(1, left + 1))
        for k in range(at + 1, len(sizes)):
            weights[k] = comb(sizes[at], had) * (comb(after[k] + sizes[k], left) - comb(after[k], left))
        at = _roll_position(name if labels else f"{name}, which part", weights, labels)
        taken[at] += 1
    return taken
