"""Running a call in CPython while compiling, and taking in the objects that it makes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy

from ....language.core.exact_numbers import exact
from ....language.core.strict_equality import have_same_contents
from ....language.instrument.set_order.calls import prepare
from ..core.concretise import Place, concrete, terms_in
from ..core.known_values import is_frozen
from ..core.path_state import PathState
from ..core.values import (
    UNBOUND,
    Alias,
    Record,
    Ref,
    Scalar,
    Seq,
    Unsupported,
    has_part,
    is_known,
    is_unread,
    present,
    seq,
)
from .snapshots import Freezer, Loader, objects_in


def evaluate(path: PathState, call: Callable[[], Any], originals: dict[int, Ref] | None = None) -> Any:
    """The result of a call that has no effect. `originals` has the objects on the heap that it was given copies of.

    The objects in the result that a second call does not give again are new, and go on the heap so that they can be
    changed. If one of them cannot, the whole result stays a known value, which can only be read.
    """

    def run() -> Any:
        result = path.run_concretely(call)
        return path.run_concretely(exact, result) if path.is_exact else result

    result = run()
    if is_frozen(result, path.frozen):
        return result
    if isinstance(result, Iterator):
        raise Unsupported("an iterator that a library makes", "write a loop, or make it a tuple at the top of the file")
    again = run()
    if again is result and not originals:
        return result
    shared, heap = objects_in(again), dict(path.heap)
    loader = Loader(path, lambda value: id(value) not in shared)
    loader.loaded |= originals or {}
    try:
        return loader.load(result)
    except Unsupported:
        if originals and not (isinstance(result, numpy.ndarray) and not result.dtype.hasobject):
            raise
        path.heap = heap
        return result


def evaluate_on_copies(path: PathState, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A library's function of objects on the heap, if nothing in them varies and it only reads them. Else UNBOUND."""
    freezer, copies = Freezer(path), dict[Place, Any]()
    snapshot = freezer.freeze(seq(present((*arguments, *keywords.values()))))
    if has_part(snapshot, _is_beyond_copying) or terms_in(snapshot):
        return UNBOUND
    given = concrete(snapshot, lambda constant: constant, copies)
    named = dict(zip(keywords, given[len(arguments) :], strict=True))
    originals = {id(copies[place]): ref for ref, places in freezer.places.items() for _, place in places}
    result = evaluate(path, lambda: prepare(function, *given[: len(arguments)], **named)(), originals)
    return result if have_same_contents(given, concrete(snapshot, lambda constant: constant)) else UNBOUND


def _is_beyond_copying(value: Any) -> bool:
    if is_known(value):
        return not is_frozen(value, {})
    return is_unread(value) or not isinstance(value, Seq | Record | Scalar | Alias)
