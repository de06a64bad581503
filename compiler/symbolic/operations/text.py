"""Text made from values. It is a union of strings if they are few, and otherwise unread."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from ....language.instrument.set_order.values import deeply_ordered
from ...ir.terms import Term
from ..core.card_counts import without_order
from ..core.known_values import class_member, special_method
from ..core.path_state import PathState
from ..core.values import (
    UNBOUND,
    UNREAD_TEXT,
    BuiltinError,
    Counted,
    DictView,
    InstanceRef,
    Record,
    Ref,
    Scalar,
    Seq,
    SymbolicRange,
    Unsupported,
    cases,
    class_of,
    is_known,
    options_of,
    parts_of,
)
from .sequences import is_set

MAX_STRINGS = 4096


def is_text(value: Any) -> bool:
    return value is UNREAD_TEXT or type(value) is str


def concatenate(path: PathState, a: Any, b: Any) -> Any:
    """Of two values that are text."""
    both = options_of(a), options_of(b)
    if len(both[0]) * len(both[1]) > MAX_STRINGS or any(each is UNREAD_TEXT for side in both for each in side):
        return UNREAD_TEXT
    return path.each(a, lambda x: path.each(b, lambda y: x + y))


def render(path: PathState, value: Any, convert: Callable[..., str], spec: str = "", is_read: bool = True) -> Any:
    """`str`, `repr`, `ascii` or `format` of a value. Unless it `is_read`, only what it may raise or change is kept."""

    def of_variant(variant: Any) -> Any:
        if method := _text_method(variant, convert):
            text = path.call(method, variant, *[spec] * (method.__name__ == "__format__"))
            path.each(text, lambda each: path.fail_if(not is_text(each)))
            return text
        if is_known(variant):
            shown = float(variant) if spec and path.is_exact and type(variant) is Fraction else variant
            return path.run_concretely(lambda: convert(deeply_ordered(shown), *[spec] * (convert is format)))
        if is_read and isinstance(variant, Term | Scalar) and (options := cases(variant)):
            return path.each_of(options, of_variant)
        _require_printable(path, variant, spec)
        return UNREAD_TEXT

    if spec and convert is not format:
        raise Unsupported("text with both a conversion and a format", "leave out the `!r`")
    if not is_read and not spec and all(map(is_text, options_of(value))):
        return value if is_known(value) and convert in (str, format) else UNREAD_TEXT
    text = path.each(value, of_variant)
    return text if is_read or is_known(text) else UNREAD_TEXT


def _text_method(value: Any, convert: Callable[..., str]) -> Any:
    """The user's method that makes the text. Each of them falls back on the next, if it is `object`'s."""
    names = ("__format__", "__str__", "__repr__")[0 if convert is format else 1 if convert is str else 2 :]
    for name in () if convert is ascii else names:
        if class_member(class_of(value), name) is not vars(object)[name]:
            return special_method(value, name)
    return None


def _require_printable(path: PathState, value: Any, spec: str) -> None:
    if isinstance(value, Term | Scalar) or value is UNREAD_TEXT:
        for example in _examples(path, value) if spec else ():
            try:
                format(example, spec.replace("c", "?"))
            except (TypeError, ValueError):
                raise Unsupported("a format that may not suit its value", "convert the value first") from None
        return
    if spec or is_set(value) or not isinstance(value, Seq | Record | Ref | BuiltinError | SymbolicRange | DictView):
        raise Unsupported("text made from this kind of value", "show a number, a tuple or a list")
    held = (
        path.read(value) if isinstance(value, Ref) else path.read(value.owner) if isinstance(value, DictView) else value
    )
    if isinstance(held, Counted) and held.is_shuffled is not False:
        raise without_order()
    is_opaque = isinstance(value, InstanceRef) and class_member(value.cls, "__repr__") is object.__repr__
    reason = Unsupported("a __repr__ that may raise or change something", "only read the object")
    for part in () if is_opaque else held if type(held) is tuple else parts_of(held):
        if part is not UNBOUND and not isinstance(part, Term):
            path.speculate(partial(render, path, part, repr, is_read=False), reason)


def _examples(path: PathState, value: Any) -> list[Any]:
    if not isinstance(value, Term):
        return ["" if value is UNREAD_TEXT else value.cls(1)]
    return [value.sort == "bool" or 1, *[0.5 if path.is_exact else Fraction(1, 2)] * (value.sort == "real")]
