"""Boxes of integer points, and the shells of growing radius that partition a space with the smallest points first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice, product
from typing import Any, TypeAlias

from ....language.domains import Domain, Grid

Box: TypeAlias = tuple[tuple[int, int], ...]  # the first and the last value on each axis

_GROWTH = 8  # a shell is this many times thinner than its radius


def volume(box: Box) -> int:
    return math.prod(last - first + 1 for first, last in box)


def shells(space: Box) -> Iterator[list[Box]]:
    """A partition of the space, by distance in the maximum norm from its point nearest to zero."""
    centre = [min(max(0, first), last) for first, last in space]
    inner, radius = tuple((at, at) for at in centre), 0
    yield [inner]
    while inner != space:
        radius += max(1, radius // _GROWTH)
        outer = tuple(
            (max(first, at - radius), min(last, at + radius)) for at, (first, last) in zip(centre, space, strict=True)
        )
        yield [
            (*inner[:k], side, *outer[k + 1 :])
            for k in reversed(range(len(space)))
            for side in ((inner[k][1] + 1, outer[k][1]), (outer[k][0], inner[k][0] - 1))
            if side[0] <= side[1]
        ]
        inner = outer


def remainder(box: Box, prefix: Sequence[int]) -> list[Box]:
    """The points of a box that come, in lexicographic order, after all those that begin with `prefix`."""
    return [
        (*((at, at) for at in prefix[:k]), (prefix[k] + 1, box[k][1]), *box[k + 1 :])
        for k in reversed(range(len(prefix)))
        if prefix[k] < box[k][1]
    ]


def halves(box: Box) -> list[Box]:
    """A box of several points, split so that lexicographic order is kept."""
    k, (first, last) = next((k, side) for k, side in enumerate(box) if side[0] < side[1])
    middle = (first + last) // 2
    return [(*box[:k], side, *box[k + 1 :]) for side in ((first, middle), (middle + 1, last))]


def smallest_cases(domains: Mapping[str, Domain[Any]], limit: int) -> Iterator[dict[str, Any]]:
    """At most `limit` cases, smallest first, of any domains that can give some of their values."""
    columns = [list(islice(_smallest_first(domain), limit)) for domain in domains.values()]
    boxes = (box for shell in shells(tuple((0, len(column) - 1) for column in columns)) for box in shell)
    cases = (
        dict(zip(domains, values, strict=True))
        for box in (boxes if all(columns) else ())
        for values in product(*(column[first : last + 1] for column, (first, last) in zip(columns, box, strict=True)))
    )
    return islice(cases, limit)


def _smallest_first(domain: Domain[Any]) -> Iterator[Any]:
    if not isinstance(domain, Grid):
        yield from domain
        return
    first, last = -math.inf if domain.first is None else domain.first, math.inf if domain.last is None else domain.last
    centre = int(min(max(0, first), last))
    for distance in count():
        found = [k for k in dict.fromkeys((centre + distance, centre - distance)) if first <= k <= last]
        if not found:
            return
        yield from map(domain.at, found)
