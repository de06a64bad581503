"""The built-in and standard functions of numbers."""

import ast
import dataclasses
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy

from ....language.core.exact_numbers import round_half_up
from ...ir import doubles, terms
from ...ir.terms import Amount, Term
from ..core.known_values import special_method
from ..core.path_state import PathState
from ..core.values import Scalar, SymbolicUnion, Unsupported, is_known, options_of, present, seq
from ..operations.comparisons import amount, is_numeric
from ..operations.operators import binary
from ..operations.scalars import (
    apply_function,
    ceiling,
    float_arithmetic,
    integer_of,
    magnitude,
    power,
    round_to,
    scalar_of,
    to_float,
    to_numpy_integer,
    truncate,
    wrapped,
)
from ..operations.sequences import whole
from .registry import HANDLERS


def _of_a_number(
    function: Any, method: str, exactly: Callable[[Amount], Any], of_float: Callable[[Scalar], Any]
) -> None:
    def of_variant(path: PathState, value: Any) -> Any:
        if special := special_method(value, method):
            return path.call(special, value)
        if is_known(value):
            return path.run_concretely(function, value)
        if isinstance(value, Scalar) and (whole_number := integer_of(value)) is None:
            return of_float(value)
        if (
            isinstance(value, Scalar)
            and whole_number is not None
            and function in (int, abs)
            and value.cls is not numpy.bool_
        ):
            return whole_number if function is int else wrapped(value.cls, exactly(whole_number))
        if isinstance(value, Scalar) and function is int:
            return whole_number
        if (number := amount(value)) is None:
            raise Unsupported(f"{function.__name__}() of this kind of value", "give it a number")
        return exactly(number)

    HANDLERS[function] = lambda path, value, /: path.each(value, lambda variant: of_variant(path, variant))


def _ceil(x: Amount) -> Amount:
    return x if terms.sort_of(x) == "int" else terms.mul(doubles.floor_exact(terms.mul(x, -1)), -1)


def _truncated(x: Amount) -> Any:
    return terms.ite(terms.lt(x, 0), _ceil(x), doubles.floor_exact(x))


def _half_up(x: Amount) -> Amount:
    return x if terms.sort_of(x) == "int" else terms.floor(terms.add(x, Fraction(1, 2)))


def _half_even(x: Amount) -> Amount:
    if terms.sort_of(x) == "int":
        return x
    up = _half_up(x)
    result: Amount = terms.ite(terms.eq(up, terms.add(x, Fraction(1, 2))), terms.sub(up, terms.mod(up, 2)), up)
    return result


def _number(path: PathState, value: Any) -> Amount:
    path.fail_if(value is None)
    if (number := amount(value)) is None:
        raise Unsupported("this call on a value that may not be a number", "give it a number, not text or a record")
    return number


def _round(path: PathState, number: Any, ndigits: Any = None) -> Any:
    if isinstance(number, SymbolicUnion):
        return path.each(number, lambda variant: _round(path, variant, ndigits))
    if method := special_method(number, "__round__"):
        return path.call(method, number, *[ndigits] * (ndigits is not None))
    if is_known(number) and is_known(ndigits):
        return path.run_concretely(round, number, ndigits)
    is_double = isinstance(number, Scalar) and integer_of(number) is None
    if ndigits is None:
        return doubles.round_scaled(number.value, 1) if is_double else _half_even(_number(path, number))
    if type(ndigits) is not int:
        raise Unsupported("round() to a varying number of digits", "give it a constant, with an `if` for each value")
    if is_double and number.cls is float and 0 <= ndigits <= doubles.MAX_DIGITS:
        return round_to(number, ndigits)
    unit = Fraction(10) ** -ndigits
    result = terms.mul(_half_even(terms.div(_number(path, number), unit)), unit)
    return terms.floor(result) if terms.sort_of(_number(path, number)) == "int" else result


def _fraction(path: PathState, top: Any, bottom: Any = 1, /) -> Any:
    x = path.each(top, lambda variant: _number(path, variant))
    y = path.each(bottom, lambda variant: 1 if variant is None else _number(path, variant))
    path.fail_if(terms.eq(y, 0), ZeroDivisionError)
    return terms.div(x, y)


def _as_float(path: PathState, value: Any, cls: type = float) -> Any:
    def of_variant(variant: Any) -> Any:
        if method := special_method(variant, "__float__"):
            return _as_float(path, path.call(method, variant), cls)
        if is_known(variant):
            return path.run_concretely(cls, variant)
        return to_float(path, variant if scalar_of(variant) else _number(path, variant), cls)

    return path.each(value, of_variant)


def _library_function(function: Any) -> Callable[..., Any]:
    def of_variant(path: PathState, value: Any) -> Any:
        if is_known(value):
            return path.run_concretely(function, value)
        if function.__name__ in doubles.LOGARITHMS and isinstance(value, Term) and value.sort == "int":
            path.fail_if(terms.le(value, 0), ValueError)
        return path.each(_as_float(path, value), lambda x: apply_function(path, function.__name__, _finite(x)))

    return lambda path, value, /: path.each(value, lambda variant: of_variant(path, variant))


def _finite(value: Any) -> Scalar:
    if (scalar := scalar_of(value)) is None:
        raise Unsupported("arithmetic that may give no finite number", "keep the numbers within bounds")
    return scalar


def _log(path: PathState, x: Any, base: Any = None, /) -> Any:
    natural = _library_function(math.log)
    if base is None:
        return natural(path, x)
    top, bottom = natural(path, x), natural(path, base)
    return path.each(
        top, lambda a: path.each(bottom, lambda b: float_arithmetic(path, ast.Div, _finite(a), _finite(b)))
    )


def _math_pow(path: PathState, x: Any, y: Any, /) -> Any:
    base, exponent = _as_float(path, x), _as_float(path, y)
    return path.each(base, lambda a: path.each(exponent, lambda b: power(path, _finite(a), _finite(b))))


def _isqrt(path: PathState, value: Any, /) -> Amount:
    number = path.each(value, whole)
    path.fail_if(terms.lt(number, 0), ValueError)
    return doubles.isqrt(number)


def _divmod(path: PathState, a: Any, b: Any, /) -> Any:
    if not all(is_numeric(each) or each is None for side in (a, b) for each in options_of(side)):
        raise Unsupported("divmod() of this kind of value", "use // and %")
    return seq(present(binary(path, op, a, b) for op in (ast.FloorDiv, ast.Mod)))


def _pow(path: PathState, base: Any, exponent: Any, /) -> Any:
    with path.inside(dataclasses.replace(path.scope, exact=False)):
        return binary(path, ast.Pow, base, exponent)


def _numpy_integer(cls: type) -> Callable[..., Any]:
    def of_variant(path: PathState, value: Any) -> Any:
        return path.run_concretely(cls, value) if is_known(value) else to_numpy_integer(path, value, cls)

    return lambda path, value, /: path.each(value, lambda variant: of_variant(path, variant))


def _refuse_double(_: Scalar) -> Any:
    raise Unsupported("round_half_up() of a double", "put @rules on the function")


_of_a_number(math.floor, "__floor__", doubles.floor_exact, lambda x: doubles.floor(x.value))
_of_a_number(math.ceil, "__ceil__", _ceil, ceiling)
_of_a_number(
    math.trunc, "__trunc__", _truncated, lambda x: truncate(x) if x.cls is not numpy.float32 else _refuse_double(x)
)
_of_a_number(int, "__int__", _truncated, truncate)
_of_a_number(abs, "__abs__", lambda x: terms.maximum(terms.maximum(x, terms.mul(x, -1)), 0), magnitude)
_of_a_number(round_half_up, "", _half_up, _refuse_double)
HANDLERS.update({round: _round, Fraction: _fraction, divmod: _divmod, pow: _pow})
HANDLERS.update({math.log: _log, math.pow: _math_pow, math.isqrt: _isqrt})
for _name in ("sqrt", "exp", "log2", "log10", "sin", "cos", "tan", "atan", "tanh"):
    HANDLERS[getattr(math, _name)] = _library_function(getattr(math, _name))
for _float in (float, numpy.float32, numpy.float64):
    HANDLERS[_float] = lambda path, value, /, *, cls=_float: _as_float(path, value, cls)
for _name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
    HANDLERS[getattr(numpy, _name)] = _numpy_integer(getattr(numpy, _name))
