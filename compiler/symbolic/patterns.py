"""Compiling the patterns of a `match`."""

import ast
from collections.abc import Sequence
from typing import Any

from ..ir import terms
from ..ir.terms import Truth
from .core.merging import merge
from .core.values import UNBOUND, SymbolicRange, SymbolicUnion, Unsupported, class_of, without
from .expressions import Expressions
from .library.objects import attribute, is_instance
from .operations.comparisons import identical, truth
from .operations.operators import compare
from .operations.sequences import is_list, is_tuple, item_at, length, sequence, sliced

_MATCH_THEMSELVES = (bool, int, float, str, set, dict, tuple, list, frozenset)


def matches(code: Expressions, pattern: ast.pattern, subject: Any) -> Any:
    """Whether `subject` fits the pattern. As in CPython, names are bound only once all of it fits."""
    names: dict[str, Any] = {}
    fits = _fits(code, pattern, subject, names)

    def bind() -> None:
        for name, value in names.items():
            code.assign(ast.Name(name), value)

    code.when(fits, bind)
    return fits


def _fits(code: Expressions, pattern: ast.pattern, subject: Any, names: dict[str, Any]) -> Truth:
    match pattern:
        case ast.MatchValue():
            return truth(code, compare(code, ast.Eq, subject, code.value(pattern.value)))
        case ast.MatchSingleton():
            return identical(subject, pattern.value)
        case ast.MatchAs():
            if pattern.name:
                names[pattern.name] = subject
            return _fits(code, pattern.pattern, subject, names) if pattern.pattern else True
        case ast.MatchOr():
            return _either(code, [(True, option, subject) for option in pattern.patterns], names)
    if isinstance(subject, SymbolicUnion):
        return _either(code, [(guard, pattern, variant) for guard, variant in subject.variants], names)
    if isinstance(pattern, ast.MatchClass):
        return _class_fits(code, pattern, subject, names)
    if isinstance(pattern, ast.MatchSequence):
        return _sequence_fits(code, pattern.patterns, subject, names)
    raise Unsupported("a dict pattern", "look the keys up")


def _under(code: Expressions, condition: Truth, pattern: ast.pattern, subject: Any, names: dict[str, Any]) -> Any:
    """`condition and` the pattern fits `subject()`."""
    return code.branch(condition, lambda: _fits(code, pattern, subject(), names), lambda: False)


def _either(code: Expressions, options: list[tuple[Truth, ast.pattern, Any]], names: dict[str, Any]) -> Truth:
    found: Truth = False
    for guard, pattern, subject in options:
        bound: dict[str, Any] = {}
        fits = _under(code, terms.and_(guard, terms.not_(found)), pattern, lambda: subject, bound)  # noqa: B023
        if fits is not False:
            names |= {name: merge(fits, value, names.get(name, value)) for name, value in bound.items()}
        found = terms.or_(found, fits)
    return found


def _class_fits(code: Expressions, pattern: ast.MatchClass, subject: Any, names: dict[str, Any]) -> Truth:
    cls = code.value(pattern.cls)
    fits: Truth = is_instance(code, subject, cls)
    if fits is False:
        return False
    if cls in _MATCH_THEMSELVES and len(pattern.patterns) == 1 and not pattern.kwd_attrs:
        return _fits(code, pattern.patterns[0], subject, names)
    fields = [*getattr(cls, "__match_args__", ())[: len(pattern.patterns)], *pattern.kwd_attrs]
    patterns = [*pattern.patterns, *pattern.kwd_patterns]
    if len(set(fields)) != len(patterns):
        raise Unsupported("a class pattern with these arguments", "name each field once")
    for name, part in zip(fields, patterns, strict=True):
        value = code.branch(fits, lambda: attribute(code, subject, name, lambda: UNBOUND), lambda: UNBOUND)  # noqa: B023
        is_missing, value = without(value, UNBOUND) if isinstance(value, SymbolicUnion) else (value is UNBOUND, value)
        fits = _under(code, terms.and_(fits, terms.not_(is_missing)), part, lambda: code.import_value(value), names)  # noqa: B023
    return fits


def _sequence_fits(code: Expressions, patterns: list[ast.pattern], subject: Any, names: dict[str, Any]) -> Truth:
    if not (is_tuple(subject) or is_list(subject) or isinstance(subject, SymbolicRange | range)):
        if issubclass(class_of(subject), Sequence) and not isinstance(subject, str | bytes):
            raise Unsupported("a sequence pattern on this kind of value", "use a tuple")
        return False
    items = sequence(code, subject)
    star = next((k for k, part in enumerate(patterns) if isinstance(part, ast.MatchStar)), None)
    size = len(patterns)
    fits = terms.eq(length(items), size) if star is None else terms.le(size - 1, length(items))
    for k, part in enumerate(patterns):
        if not isinstance(part, ast.MatchStar):
            index = k if star is None or k < star else k - size
            fits = _under(code, fits, part, lambda: item_at(code, items, index), names)  # noqa: B023
        elif part.name:
            names[part.name] = code.new_list(sliced(items, k, (k + 1 - size) or None, None))
    return fits
