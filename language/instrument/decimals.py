"""Making an exact decimal behave as the float that it was written as, for `isinstance`, `match`, `str` and enums."""

import ast
import builtins
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import EnumMeta
from fractions import Fraction
from functools import partial
from types import FunctionType
from typing import Any

from ..core.exact_numbers import exact
from ..core.inexact_log import Cause, has_logged, record, record_at
from ..core.ownership import is_exact_frame, user_frame
from ..core.runtime import runtime
from ..core.transformer import Transformer, as_written
from ..decks.pile import Pile
from ..draws.uniform import Uniform

_ORDINARY_NAMES = (vars(builtins).keys() - {"isinstance", "type"}) | {"replace", "floor", "ceil", "round_half_up"}
_MAX_DOUBLE = 2**1023
_STAND_INS = (Fraction, Uniform)  # for a float


def _counts_as_float(value: object) -> bool:
    """A decimal cannot be told from a Fraction that the user made. If they make any, both answers are checked."""
    if type(value) is not Fraction or abs(value) > _MAX_DOUBLE:
        return type(value) is Uniform
    if runtime.names_fraction:
        record(Cause.TYPE)
    return not (runtime.names_fraction and runtime.all_exact)


def is_instance(value: object, cls: Any) -> bool:
    return isinstance(value, cls) or (type(value) in _STAND_INS and isinstance(0.5, cls) and _counts_as_float(value))


def type_of(value: object) -> type:
    return float if _counts_as_float(value) else list if type(value) is Pile else type(value)


def _class_of(value: object) -> type:
    return float if _counts_as_float(value) else list if type(value) is Pile else value.__class__


class _MatchesDecimals(type):
    def __instancecheck__(cls, value: object) -> bool:
        return is_instance(value, float)


class _FloatPattern(float, metaclass=_MatchesDecimals):
    """Stands for `float` in a class pattern. As a subclass, it binds the subject itself."""


def _enum_member(enum: Any, value: object) -> Any:
    if exact(value) is value and type(value) in (Fraction, tuple):
        value = next((member.value for member in enum if exact(member.value) == value), value)
    return enum(value)


def _remainder(function: Any, a: Any, b: Any) -> Any:
    """In doubles, a rounding error in `b` can move the result by all of `b`."""
    if Fraction not in (type(a), type(b)) or float in (type(a), type(b)) or not b:
        return function(a, b)
    quotient = Fraction(a) / b
    return a - b * (math.trunc(quotient) if function is math.fmod else round(quotient))


def _single_dispatch(function: Any, first: object, /, *others: Any) -> Any:
    return function.dispatch(type_of(first))(first, *others)


def for_decimals(callee: Any, arguments: int) -> Any:
    """What to call in place of a function whose result depends on the type or the hash of its argument."""
    if type(callee) is FunctionType and not callee.__dict__:
        return callee
    if callee is isinstance:
        return is_instance
    if callee is math.fmod or callee is math.remainder:
        return partial(_remainder, callee)
    if arguments == 1 and isinstance(callee, type):
        return type_of if callee is type else partial(_enum_member, callee) if isinstance(callee, EnumMeta) else callee
    if type(callee) is FunctionType and float in callee.__dict__.get("registry", ()):
        return partial(_single_dispatch, callee)
    return callee


class Decimals(Transformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        may_be_special = (
            name not in _ORDINARY_NAMES
            if isinstance(node.func, ast.Name)
            else name[:1].isupper() or name in ("fmod", "remainder")
        )
        is_plain_call = node.args and not node.keywords and not any(isinstance(a, ast.Starred) for a in node.args)
        if may_be_special and is_plain_call and as_written(node) is node:
            node.func = self.call(for_decimals, node, node.func, ast.Constant(len(node.args)))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        is_read = node.attr == "__class__" and isinstance(node.ctx, ast.Load)
        return self.call(_class_of, node, node.value) if is_read else node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        for part in ast.walk(node.pattern):
            if isinstance(part, ast.MatchClass) and getattr(part.cls, "id", None) == "float":
                part.cls = self.helper(_FloatPattern, part)
        visited: ast.AST = self.generic_visit(node)
        return visited


# Fractions reach `str`, `hash` and comparisons from inside containers and libraries, where no pass can see them. So
# these methods are replaced while users' code may run, and each acts only when it is called for the user.

if not hasattr(Fraction, "is_integer"):  # A float has it, and so does a Fraction from Python 3.12.
    runtime.patch(Fraction, "is_integer", lambda number: number.denominator == 1)

_ORIGINAL: dict[str, Any] = dict(vars(Fraction))


def _text_method(name: str) -> Callable[[Fraction], str]:
    def text(number: Fraction) -> str:
        is_decimal = (runtime.is_compiling or user_frame()) and _counts_as_float(number)
        return repr(float(number)) if is_decimal else str(_ORIGINAL[name](number))

    return text


def _hash(number: Fraction) -> int:
    if (frame := user_frame()) and not is_exact_frame(frame):
        record_at(Cause.UNMARKED, frame)
    result: int = _ORIGINAL["__hash__"](number)
    return result


def _printed_decimal(double: float) -> Any:
    return exact(float(double))  # An enum's member may be a float too.


class _FromFloat:
    """A fraction calls `from_float` on itself to compare with a double, which then counts as its printed decimal."""

    def __get__(self, number: Fraction | None, owner: type) -> Any:
        is_for_user = number is not None and (runtime.is_compiling or user_frame())
        return _printed_decimal if is_for_user else _ORIGINAL["from_float"].__get__(number, owner)


def _is_near(a: Any, b: Any) -> bool:
    """Whether two unequal numbers are as close as a rounded double's error could bring them."""
    if not isinstance(b, int | Fraction):
        return False
    gap, size = abs(a - b) * 10**13, abs(a)
    return bool(0 < gap < max(1, min(10**7, size)))


def _near_tie_method(name: str, sides: Callable[..., tuple[Any, Any]]) -> Callable[..., Any]:
    def method(number: Fraction, *others: Any) -> Any:
        is_for_user = user_frame(through_language=name == "as_integer_ratio")  # which round_half_up calls
        if is_for_user and has_logged(Cause.ROUNDED) and _is_near(*sides(number, *others)):
            record(Cause.NEAR_TIE)
        return _ORIGINAL[name](number, *others)

    return method


def _nearest_half(number: Fraction, digits: int | None = None) -> tuple[Fraction, int]:
    doubled = 2 * number * Fraction(10) ** (digits or 0)
    return doubled, round(doubled)


def _nearest_quotient(number: Fraction, divisor: Any) -> tuple[Fraction, int]:
    return _nearest_half(number / divisor) if isinstance(divisor, int | Fraction) and divisor else (number, 0)


def _near_tie_methods() -> dict[str, Any]:
    roundings = ("__floor__", "__ceil__", "__trunc__", "__int__", "__round__", "as_integer_ratio")
    return {
        **{name: _near_tie_method(name, lambda a, b, *_: (a, b)) for name in ("__eq__", "_richcmp")},
        **{name: _near_tie_method(name, _nearest_half) for name in roundings},
        **{name: _near_tie_method(name, _nearest_quotient) for name in ("__floordiv__", "__mod__")},
    }


def decimals_as_floats() -> AbstractContextManager[None]:
    methods = {"from_float": _FromFloat(), **{name: _text_method(name) for name in ("__str__", "__repr__")}}
    methods |= _near_tie_methods() if runtime.all_exact else {"__hash__": _hash}
    return runtime.patched(Fraction, methods)
