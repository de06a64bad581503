"""One run played twice, in exact numbers and in doubles, and where the two diverge."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import Enum
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from ...interpreter.encode_values import plain
from ...interpreter.leaves import leaves_of
from ...interpreter.play import Choice, ChoicePoint, size_of
from ...interpreter.trace import OffScript, Trace, scripted
from ...language.core.float_mode import in_doubles
from ...results.analysis import Split
from .comparison_probes import ComparisonProbes, Log, differ_beyond_rounding

Picker = Callable[[ChoicePoint], Any]

_MAX_FIELDS = 4


@contextmanager
def probed_run(probes: ComparisonProbes, doubles: bool) -> Iterator[Log]:
    log: Log = []
    probes.clear_caches()
    with in_doubles() if doubles else nullcontext(), probes.logging(log):
        yield log
    probes.clear_caches()


def replay_draws(trace: Trace, otherwise: Picker) -> Iterator[Picker]:
    """For each step of the trace, a picker that repeats its draws while they are legal, and then calls `otherwise`."""
    return (_picker_for([draw for draw in step if draw.assignment is None], otherwise) for step in trace.draws)


def _picker_for(draws: list[Choice], otherwise: Picker) -> Picker:
    remaining = iter(draws)

    def pick(offer: ChoicePoint) -> Any:
        if (draw := next(remaining, None)) is None:
            return otherwise(offer)
        try:
            return scripted([draw.scripted])(offer)
        except OffScript:  # An option that was worked out in doubles may differ by a rounding error.
            was = draw.offer.options
            is_alike = offer.domain is None and size_of(was) == size_of(offer.options)
            return offer.options[was.index(draw.value)] if is_alike else otherwise(offer)

    return pick


def _differ(a: Any, b: Any) -> bool:
    if isinstance(a, set | frozenset) and isinstance(b, set | frozenset):
        return len(a) != len(b) or not all(any(not _splits(x, y) for y in b) for x in a - b)
    are_numbers = all(isinstance(value, int | float | Fraction) and not isinstance(value, Enum) for value in (a, b))
    return differ_beyond_rounding(a, b) if are_numbers else bool(a != b and plain(a) != plain(b))


def _splits(exact: Any, double: Any) -> list[Split]:
    first, second = dict(leaves_of(exact)), dict(leaves_of(double))
    pairs = ((name, first.get(name), second.get(name)) for name in first | second)
    return [Split(name, plain(a), plain(b)) for name, a, b in pairs if _differ(a, b)]


def first_difference(exact: Trace, double: Trace) -> tuple[int | None, list[Split]]:
    """The first step after which the states differ by more than rounding, and some of the fields that do."""
    for k, (a, b) in enumerate(zip_longest(exact.moves, double.moves)):
        if a is None or b is None:
            is_cut = (exact if a is None else double).end in ("depth", "broken")
            return (None, []) if is_cut else (k, [Split("the step is made", a is not None, b is not None)])
        if splits := _splits(a.state, b.state)[:_MAX_FIELDS] + [Split("the game is over", a.over, b.over)] * (
            a.over != b.over
        ):
            return k, splits
    return None, []
