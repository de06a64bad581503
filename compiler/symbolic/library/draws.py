"""Compiling calls of `random` and `numpy.random`: the primitives of `language/draws`, whose models are followed."""

import math
import random
from collections.abc import Callable
from typing import Any

from ....language.draws import primitives
from ....language.draws.primitives import ABOVE, BELOW, EXACTLY, TIE_RARITY
from ....language.draws.sources import draw_name, is_draw, model_of
from ....language.draws.uniform import Interval
from ...ir import doubles, terms
from ...ir.terms import Term
from ..choice_variables import Pick, among, on_grid
from ..core.path_state import PathState
from ..core.values import Attributes, Scalar, Unsupported, is_dense, is_known
from ..operations.comparisons import amount
from ..operations.scalars import integer_of
from ..operations.sequences import sequence
from .registry import handles, modelled_by

NOT_RANDOM = object()
_SIMPLE, _SMALL = 10**6, 1000


def call_random(path: PathState, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The result of a call that makes a draw or a generator for draws, or else NOT_RANDOM."""
    if _makes_source(callee) and all(value is None for value in (*arguments, *keywords.values())):
        return callee()
    if not is_draw(callee):
        return NOT_RANDOM
    name, source = callee.__name__, callee.__self__
    if name == "seed" and not source.is_made_in_step and not path.counts_ties:
        is_at_start = path.play is not None and path.play.may_seed and not path.draws
        is_fresh = all(value is None for value in (*arguments, *keywords.values()))
        path.cut_if(not (is_at_start or is_fresh), Unsupported("a seed that is set in the middle of a game", ""))
        return None
    # Only CPython can tell whether these are draws, or a fixed sequence, or a mistake.
    if source.is_fixed() or path.is_in_cached_call or (path.counts_ties and source.seeded_in is not None):
        path.cut_if(True, Unsupported(f"{name}() of a seeded generator, or in a cached function", ""))
    if (model := model_of(callee)) is None:
        path.cut_if(True, Unsupported(f"{name}(), whose outcomes cannot be counted", ""))
    assert path.place is not None and model is not None
    if path.play is not None:
        path.play.may_seed = False
    result = modelled_by(model)(path, draw_name(name, *path.place), *arguments, **keywords)

    def require_covered(value: Any) -> Any:
        path.cut_if(value is NotImplemented, Unsupported(f"{name}() with these arguments", ""))
        return value

    return path.each(result, require_covered)


def _makes_source(callee: Any) -> bool:
    is_numpys = str(getattr(callee, "__module__", "")).startswith(("numpy.random", "ruleproof.interpreter"))
    is_maker = is_numpys and getattr(callee, "__name__", "") in ("default_rng", "RandomState")
    return is_maker or callee is random.Random or callee is random.SystemRandom


def _play(path: PathState) -> Any:
    if path.play is None:
        path.cut_if(True, Unsupported("a draw outside start() and step()", ""))
    return path.play


def _draw(path: PathState, name: Any, pick: Pick) -> Any:
    return _play(path).draw(path, "roll", name, pick)


def _ideal(path: PathState, number: Any) -> Any:
    def of_variant(value: Any) -> Any:
        if is_known(value):
            return primitives.ideal(value)
        if isinstance(value, Term):
            return amount(value)
        if not isinstance(value, Scalar):
            return None
        if (found := integer_of(value)) is None and (found := _ideal_double(value.value)) is None:
            raise Unsupported("a chance or a bound that is a double which varies this widely", "")
        return found

    return path.each(number, of_variant)


def _ideal_double(ordinal: Any) -> Any:
    """A quotient of small integers is the only fraction so simple that rounds to its double."""
    if isinstance(ordinal, Term) and ordinal.op == "double":
        number = ordinal.args[0]
        is_simple = (number.den or math.inf) <= _SIMPLE and terms.between(-_SMALL, number, _SMALL) is True
        if is_simple or (number.den == 1 and doubles.exact_value(ordinal) is not None):
            return number
    if isinstance(ordinal, Term) and ordinal.op == "fdiv":
        top, bottom = map(doubles.exact_value, ordinal.args)
        if all(
            x is not None and terms.sort_of(x) == "int" and terms.between(-_SMALL, x, _SMALL) is True
            for x in (top, bottom)
        ):
            return terms.div(top, bottom)  # type: ignore[arg-type]
    return doubles.tabulated(lambda at: primitives.ideal(doubles.double_at(at)), ordinal)


def _draw_position(path: PathState, name: Any, items: Any, weights: Any = None) -> Any:
    if weights is None:
        return _draw(path, name, on_grid(0, terms.sub(path.call(len, items), 1)))
    listed = sequence(path, weights).items
    if not is_dense(listed):
        raise Unsupported("weights whose number varies", "")
    return _draw(path, name, among(range(len(listed)), [weight for _, weight in listed]))


def _draw_side(path: PathState, name: Any, low: Any, point: Any, high: Any) -> Any:
    weights = [terms.sub(point, low), terms.sub(high, point)]
    if not path.counts_ties:
        return _draw(path, name, among((BELOW, ABOVE), weights))
    return _draw(path, name, among((BELOW, ABOVE, EXACTLY), [*weights, terms.div(terms.sub(high, low), TIE_RARITY)]))


def _draw_point(path: PathState, *_: Any) -> Any:
    path.cut_if(True, Unsupported("a uniform draw that is not only compared, scaled or rounded", ""))


def _require_unseen(path: PathState, interval: Any) -> None:
    is_seen = path.read(interval).fields["is_seen"]
    path.cut_if(is_seen, Unsupported("a uniform draw that is read after a decision", ""))


def mark_as_seen(path: PathState) -> None:
    """A decision is made, perhaps with some uniform draws in sight."""
    for ref, held in list(path.heap.items()):
        if ref.cls is Interval and held.fields.get("is_seen") is not True:
            path.heap[ref] = Attributes(held.fields | {"is_seen": True})


_PRIMITIVES: dict[Any, Callable[..., Any]] = {
    primitives.current_play: lambda path: _play(path).value,
    primitives.counts_ties: lambda path: path.counts_ties,
    primitives.ideal: _ideal,
    primitives.track: lambda path, interval: None,
    primitives.in_any_order: lambda path, items: primitives.in_any_order(items) if is_known(items) else items,
    primitives.draw_position: _draw_position,
    primitives.draw_side: _draw_side,
    primitives.draw_point: _draw_point,
    Interval.require_unseen: _require_unseen,
}
for _function, _handler in _PRIMITIVES.items():
    handles(_function, always=True)(_handler)
