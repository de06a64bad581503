"""The constructors and the methods of tuples, lists, deques, dicts, sets and strings."""

import ast
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from functools import partial
from string import Formatter
from typing import Any

from ...ir import terms
from ...ir.terms import Amount
from ..core.merging import first_of, merge
from ..core.path_state import Closure, PathState
from ..core.values import (
    Bound,
    ConstDict,
    DequeRef,
    DictRef,
    DictView,
    Entries,
    Generator,
    Guarded,
    ListRef,
    Ref,
    Seq,
    SetRef,
    SymbolicSlice,
    SymbolicUnion,
    Unsupported,
    as_seq,
    class_of,
    options_of,
    seq,
)
from ..operations.comparisons import count_in, equal, truth
from ..operations.dicts import delete, fill, lookup, rows_of, store
from ..operations.operators import compare
from ..operations.sequences import (
    checked_index,
    counted_in,
    drained,
    is_dict,
    is_set,
    is_tuple,
    item_at,
    joined,
    length,
    packed,
    positions,
    sequence,
    set_contents,
    sliced,
    whole,
)
from ..operations.sets import combine, like, set_of, with_members
from ..operations.text import concatenate, is_text, render
from . import container_models as models
from .builtins import first_item, in_sorted_order
from .cards import add_cards, copy_of_object, deal, remove_card
from .registry import HANDLERS, Builtin, handles, modelled_by

Methods = dict[str, Callable[..., Any]]


def _matches(path: PathState, owner: Any, value: Any) -> list[Guarded]:
    """Each position, guarded by whether `value` is there."""
    items = sequence(path, owner)
    placed = zip(items.items, positions(items), strict=True)
    return [(terms.and_(guard, equal(path, item, value)), at) for (guard, item), at in placed]


def _index(path: PathState, owner: Any, value: Any, /) -> Any:
    return first_item(path, _matches(path, owner, value), ValueError)


def _count(path: PathState, owner: Any, value: Any, /) -> Amount:
    cards = counted_in(path, owner)
    return count_in(path, cards, value) if cards else length(Seq(_matches(path, owner, value)))


def extend(path: PathState, owner: ListRef, values: Any, /) -> None:
    if isinstance(values, Generator):
        with path.recording_reads() as reads, path.track_effects() as effects:
            values = drained(path, values)
        if owner in reads or (effects.fails and path.catching):
            raise Unsupported("extending a list with a generator that reads it or may raise", "use [...]")
    if isinstance(values, SymbolicUnion):
        path.each(values, partial(extend, path, owner))
    elif not add_cards(path, owner, values):
        added = sequence(path, values)
        path.heap[owner] = joined(path.contents(owner), added)


def _returning_owner(method: Callable[..., Any]) -> Callable[..., Any]:
    def in_place(path: PathState, owner: Any, other: Any, /) -> Any:
        method(path, owner, other)
        return owner

    return in_place


def _insert(path: PathState, owner: ListRef, index: Any, value: Any, /) -> None:
    items = path.contents(owner)
    size, given, values = length(items), whole(index), [item for _, item in packed(items)]
    at = terms.minimum(size, terms.maximum(0, terms.ite(terms.lt(given, 0), terms.add(given, size), given)))
    # Each place keeps its item, takes the new one, or takes that of the place before.
    moved = (
        first_of([(terms.lt(k, at), kept), (terms.eq(k, at), value), (True, shifted)])
        for k, (kept, shifted) in enumerate(zip([*values, value], [value, *values], strict=True))
    )
    path.heap[owner] = seq(((terms.le(k, size), item) for k, item in enumerate(moved)), packed=True)


def _rewrite(path: PathState, owner: ListRef, index: Any, change: Callable[..., Guarded], keeps_all: bool) -> None:
    """Replace each guarded item by `change(whether it is at index, guard, item)`."""
    items = path.contents(owner)
    target = checked_index(path, index, length(items))
    placed = zip(items.items, positions(items), strict=True)
    changed = (change(terms.eq(at, target), guard, item) for (guard, item), at in placed)
    path.heap[owner] = seq(changed, keeps_all and items.packed)


def set_item(path: PathState, owner: ListRef, index: Any, value: Any) -> None:
    _rewrite(path, owner, index, lambda hit, guard, item: (guard, merge(hit, value, item)), keeps_all=True)


def _pop(path: PathState, owner: ListRef, index: Any = -1, /) -> Any:
    if (cards := counted_in(path, owner)) and cards.ordered is None:
        return deal(path, owner, cards, index)
    held = path.contents(owner)
    taken = item_at(path, held, index)
    if held.packed and type(index) is int and index >= -1:  # The rest stays packed: each place takes the next's guard.
        values = [item for k, (_, item) in enumerate(held.items) if k != index]
        path.heap[owner] = seq(zip([guard for guard, _ in held.items[1:]], values, strict=False), packed=True)
    else:
        _rewrite(path, owner, index, lambda hit, guard, item: (terms.and_(guard, terms.not_(hit)), item), False)
    return taken


def _replace_slice(path: PathState, owner: ListRef, span: SymbolicSlice, values: Any) -> None:
    added, held = drained(path, values), path.contents(owner)
    if span.step is not None or isinstance(owner, DequeRef):
        raise Unsupported("changing a slice that has a step", "change one item at a time")
    before = as_seq(() if span.start is None else sliced(held, None, span.start, None))
    rest = held if span.start is None else as_seq(sliced(held, span.start, None, None))
    skipped = length(as_seq(sliced(held, span.start, span.stop, None)))
    after = as_seq(() if span.stop is None else sliced(rest, skipped, None, None))
    path.heap[owner] = joined(as_seq(joined(before, added)), after)


def _assign(path: PathState, owner: ListRef, index: Any, value: Any, /) -> None:
    if isinstance(index, SymbolicSlice):
        return _replace_slice(path, owner, index, value)
    path.each(index, lambda at: set_item(path, owner, at, value))


def _delete(path: PathState, owner: ListRef, index: Any, /) -> None:
    if isinstance(index, SymbolicSlice):
        return _replace_slice(path, owner, index, ())
    path.contents(owner)  # Deleting a shuffled card does not decide it.
    path.each(index, lambda at: _pop(path, owner, at))


def _remove(path: PathState, owner: ListRef, value: Any, /) -> None:
    if cards := counted_in(path, owner):
        return remove_card(path, owner, cards, value)
    _pop(path, owner, _index(path, owner, value))


def _push(path: PathState, owner: DequeRef, value: Any, is_left: bool) -> None:
    """A deque that is full drops an item from its other end."""
    held, added = path.contents(owner), as_seq([value])
    path.heap[owner] = grown = joined(added, held) if is_left else joined(held, added)
    if owner.maxlen is not None:
        path.when(terms.lt(owner.maxlen, length(as_seq(grown))), lambda: _pop(path, owner, -1 if is_left else 0))


def _set_contents(contents: Any) -> Callable[..., None]:
    return lambda path, owner, /: path.heap.update({owner: contents})


def _sort(path: PathState, owner: ListRef, /, *, key: Any = None, reverse: Any = False) -> None:
    items = path.read(owner)
    path.heap[owner] = ()  # as a key function sees it
    with path.uncaught(Unsupported("a sort that may raise inside `try`", "use sorted()")):
        path.heap[owner] = in_sorted_order(path, items, key, reverse)


def _reverse(path: PathState, owner: ListRef, /) -> None:
    path.heap[owner] = seq(reversed(path.contents(owner).items))


def _get(path: PathState, owner: Any, key: Any, default: Any = None, /) -> Any:
    found, value = lookup(path, owner, key)
    return merge(found, value, default)


def _update(path: PathState, owner: DictRef, given: Any = (), /, **named: Any) -> None:
    if isinstance(given, Generator):
        raise Unsupported("updating a dict from a generator", "give it a dict or a list")
    for guard, key, value in (*rows_of(path, given), *((True, *entry) for entry in named.items())):
        store(path, owner, key, value, guard)


@handles(dict)
def _dict(path: PathState, given: Any = (), /, **named: Any) -> Any:
    return fill(path, DictRef(), [*rows_of(path, given), *((True, *entry) for entry in named.items())])


@handles(defaultdict)
def _defaultdict(path: PathState, factory: Any = None, given: Any = (), /) -> Any:
    if not (factory is None or callable(factory) or isinstance(factory, Closure)):
        raise Unsupported("a defaultdict with this factory", "give it a class or a function")
    return fill(path, DictRef(defaultdict, factory), rows_of(path, given))


@handles(deque)
def _deque(path: PathState, iterable: Any = (), maxlen: Any = None) -> Any:
    if maxlen is not None and (type(maxlen) is not int or maxlen < 0):
        raise Unsupported("a deque whose maxlen varies", "give it a constant")
    items = drained(path, iterable)
    kept = seq(items.items, items.packed) if maxlen is None else sliced(items, -maxlen, None, None) if maxlen else ()
    return path.allocate(DequeRef(maxlen), kept)


HANDLERS[Counter] = modelled_by(models.counter_new)
HANDLERS[dict.fromkeys] = modelled_by(models.dict_fromkeys)


def _as_set(path: PathState, values: Any) -> Any:
    return values if is_set(values) else set_of(path, sequence(path, values, any_order=True).items)


def _combined(op: type[ast.AST]) -> Callable[..., Any]:
    return lambda path, owner, other, /: like(path, owner, combine(path, op, owner, _as_set(path, other)))


def _compared(op: type[ast.AST]) -> Callable[..., Any]:
    return lambda path, owner, other, /: compare(path, op, owner, _as_set(path, other))


def _updated(op: type[ast.AST]) -> Callable[..., None]:
    def method(path: PathState, owner: SetRef, other: Any, /) -> None:
        path.heap[owner] = combine(path, op, owner, _as_set(path, other))

    return method


def _operator_in_place(op: type[ast.AST]) -> Callable[..., Any]:
    def method(path: PathState, owner: SetRef, other: Any, /) -> Any:
        if not all(map(is_set, options_of(other))):
            raise Unsupported("this operator on a set and another kind of value", "make a set of both")
        return _returning_owner(_updated(op))(path, owner, other)

    return method


def _add_member(path: PathState, owner: SetRef, member: Any, /) -> None:
    path.heap[owner] = with_members(path, set_contents(path, owner), [(True, member)])


def _join(path: PathState, separator: str, values: Any, /) -> Any:
    items = drained(path, values)
    if not all(is_text(each) for _, item in items.items for each in options_of(item)):
        raise Unsupported("joining values that may not be text", "convert each with str()")
    text: Any = ""
    for k, (guard, item) in enumerate(packed(items)):
        text = merge(guard, concatenate(path, concatenate(path, text, separator * (k > 0)), item), text)
    return text


def _format(path: PathState, template: str, /, *values: Any) -> Any:
    text: Any = ""
    for k, (literal, name, spec, conversion) in enumerate(
        path.run_concretely(lambda: list(Formatter().parse(template)))
    ):
        if (
            name
            or conversion
            or "{" in (spec or "")
            or (name is not None and k >= len(values))
            or "{{" in template
            or "}}" in template
        ):
            raise Unsupported("this use of str.format()", "use an f-string")
        text = concatenate(path, text, literal)
        text = text if name is None else concatenate(path, text, render(path, values[k], format, spec))
    return text


def _modelled(prefix: str) -> Methods:
    found = ((name, model) for name, model in vars(models).items() if name.startswith(prefix))
    return {
        name.removeprefix(prefix): modelled_by(model)
        for name, model in found
        if not name.endswith(("_new", "_fromkeys"))
    }


SEQUENCE: Methods = {"index": _index, "count": _count}
_MUTABLE_SEQUENCE: Methods = SEQUENCE | {
    "__setitem__": _assign,
    "__delitem__": _delete,
    "clear": _set_contents(()),
    "copy": copy_of_object,
    "remove": _remove,
    "reverse": _reverse,
}
LIST: Methods = _MUTABLE_SEQUENCE | {
    "__iadd__": _returning_owner(extend),
    "append": lambda path, owner, value, /: extend(path, owner, seq([(True, value)])),
    "extend": extend,
    "insert": _insert,
    "pop": _pop,
    "sort": _sort,
}
DEQUE: Methods = (
    _MUTABLE_SEQUENCE
    | _modelled("deque_")
    | {
        "__iadd__": _returning_owner(modelled_by(models.deque_extend)),
        "append": lambda path, owner, value, /: _push(path, owner, value, False),
        "appendleft": lambda path, owner, value, /: _push(path, owner, value, True),
        "pop": lambda path, owner, /: _pop(path, owner),
        "popleft": lambda path, owner, /: _pop(path, owner, 0),
    }
)
TABLE: Methods = {
    "get": _get,
    "copy": lambda path, owner, /: _dict(path, owner),
    **{part: lambda path, owner, /, *, part=part: DictView(owner, part) for part in ("keys", "values", "items")},
}
DICT: Methods = (
    TABLE
    | _modelled("dict_")
    | {
        "__setitem__": store,
        "__delitem__": delete,
        "clear": lambda path, owner, /: path.heap.update({owner: Entries([])}),
        "copy": copy_of_object,
        "update": _update,
    }
)
_SET_OPERATIONS = {"or": ast.BitOr, "and": ast.BitAnd, "sub": ast.Sub, "xor": ast.BitXor}
FROZEN_SET: Methods = {
    "union": _combined(ast.BitOr),
    "intersection": _combined(ast.BitAnd),
    "difference": _combined(ast.Sub),
    "symmetric_difference": _combined(ast.BitXor),
    "isdisjoint": lambda path, owner, other, /: terms.not_(truth(path, _combined(ast.BitAnd)(path, owner, other))),
    "issubset": _compared(ast.LtE),
    "issuperset": _compared(ast.GtE),
}
SET: Methods = (
    FROZEN_SET
    | _modelled("set_")
    | {
        **{f"__i{name}__": _operator_in_place(op) for name, op in _SET_OPERATIONS.items()},
        "add": _add_member,
        "clear": _set_contents(frozenset()),
        "copy": copy_of_object,
        "discard": lambda path, owner, member, /: _updated(ast.Sub)(path, owner, seq([(True, member)])),
        "update": _updated(ast.BitOr),
        "difference_update": _updated(ast.Sub),
        "intersection_update": _updated(ast.BitAnd),
    }
)
# The methods of a constant list, dict or set that leave it as it is.
READ_ONLY = {*SEQUENCE, *TABLE, *FROZEN_SET, "most_common", "total"}
_ON_HEAP: dict[type, Methods] = {
    list: LIST,
    deque: DEQUE,
    set: SET,
    dict: DICT | {"__ior__": _returning_owner(_update)},
    defaultdict: DICT,
    Counter: DICT | _modelled("counter_"),
}


def methods_of(owner: Any) -> Methods:
    """The compiled methods of a container or a string. Statements look here for `__setitem__` and the like."""
    cls = class_of(owner)
    if isinstance(owner, Ref):
        return _ON_HEAP.get(cls, {})
    if is_tuple(owner) or cls is list:
        return SEQUENCE
    if cls is str:
        return {"join": _join, "format": _format}
    return FROZEN_SET if is_set(owner) else TABLE if cls is ConstDict else {"get": _get} if is_dict(owner) else {}


def method_of(owner: Any, name: str) -> Bound | None:
    table = methods_of(owner)
    return Bound(Builtin(table[name], is_stateless=True), owner) if name in table else None
