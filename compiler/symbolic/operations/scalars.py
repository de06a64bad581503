"""Arithmetic on doubles, and on NumPy's numbers, bit for bit as CPython and NumPy do it.

Only finite values are compiled. An overflow, a NaN, a complex result or one of NumPy's warnings is a cut.
"""

import ast
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy

from ....language.core.exact_numbers import exact
from ....language.core.inexact_log import Cause
from ....language.core.inexact_log import record as record_cause
from ...ir import doubles, terms
from ...ir.doubles import EXACT_INTS, LARGEST, Ordinal
from ...ir.terms import Amount, Truth
from ..core.merging import first_of, merge
from ..core.path_state import PathState
from ..core.values import Scalar, Unsupported, class_of, is_amount, is_known, is_truth, options_of, variants
from .sequences import whole

_FLOATS = (float, numpy.float64, numpy.float32)
_MAX_CONSTANTS = 8  # doubles that a value is kept apart for, since each case can then be worked out exactly
_ODD_FUNCTIONS = ("sqrt", "sin", "tan", "atan", "tanh", "single")  # which keep the sign of a zero
# From NumPy 2 on, the class of a result does not depend on the values of the operands.
_PROMOTES_BY_CLASS = int(numpy.__version__.partition(".")[0]) >= 2


def scalar_of(value: Any) -> Scalar | None:
    if isinstance(value, Scalar):
        return value
    cls = type(value)
    if cls in _FLOATS and math.isfinite(value):
        return Scalar(cls, doubles.ordinal_of(float(value)), bool(value == 0 and math.copysign(1, value) < 0))
    is_numpys = cls.__module__ == "numpy" and isinstance(value, numpy.integer | numpy.bool_)
    return Scalar(cls, value.item()) if is_numpys and not isinstance(value, numpy.timedelta64) else None


def is_float(value: Any) -> bool:
    """Whether exact code would read it as a decimal."""
    return class_of(value) in (float, numpy.float64)


def with_scalars(value: Any) -> Any:
    """The value, with its known doubles and NumPy numbers merged into one `Scalar` of each class."""
    if not any(is_known(option) and scalar_of(option) for option in options_of(value)):
        return value
    return first_of([(guard, scalar_of(variant) or variant) for guard, variant in variants(value)])


def with_few_constants(value: Any) -> Any:
    """So that the cases of a double do not multiply from one operation to the next."""
    found = [option for option in options_of(value) if scalar_of(option)]
    return with_scalars(value) if len(found) > _MAX_CONSTANTS or not all(map(is_known, found)) else value


def _unusual(path: PathState, condition: Truth) -> None:
    path.cut_if(condition, Unsupported("arithmetic that may give no finite number", "keep the numbers within bounds"))


def _finite(path: PathState, ordinal: Ordinal) -> Ordinal:
    _unusual(path, terms.not_(terms.between(-LARGEST, ordinal, LARGEST)))
    return doubles.finite(ordinal)


def _sign(x: Scalar) -> Truth:
    return terms.or_(doubles_less(x.value, 0), x.is_negative_zero)


def doubles_less(a: Ordinal, b: Ordinal) -> Truth:
    return terms.not_(doubles.le(b, a))


def _signed(cls: type, ordinal: Ordinal, sign: Truth) -> Scalar:
    return Scalar(cls, ordinal, sign is not False and terms.and_(sign, doubles.eq(ordinal, 0)))


def _rounded(path: PathState, cls: type, ordinal: Ordinal) -> Ordinal:
    ordinal = _finite(path, ordinal)
    return _finite(path, doubles.compute("single", ordinal)) if cls is numpy.float32 else ordinal


def integer_of(value: Any) -> Amount | None:
    """The value of one of NumPy's integers or truth values."""
    scalar = scalar_of(value)
    return None if scalar is None or scalar.cls in _FLOATS else whole(scalar.value)


def to_float(path: PathState, value: Any, cls: type = float) -> Scalar:
    """`cls(value)`, of a scalar or an exact number."""
    scalar = scalar_of(value)
    if scalar and scalar.cls in _FLOATS:
        if cls is numpy.float32 and scalar.cls is not cls:
            return _signed(cls, _rounded(path, cls, scalar.value), _sign(scalar))
        return Scalar(cls, scalar.value, scalar.is_negative_zero)
    number = integer_of(scalar) if scalar else terms.ite(value, 1, 0) if is_truth(value) else value
    assert number is not None
    if cls is numpy.float32:  # Past this, it would matter whether NumPy rounds once or twice.
        _unusual(path, terms.not_(terms.between(-EXACT_INTS, number, EXACT_INTS)))
    may_underflow = terms.denominator(number) is None or cls is numpy.float32
    return _signed(cls, _rounded(path, cls, doubles.nearest(number)), may_underflow and terms.lt(number, 0))


def wrapped(cls: Any, number: Amount) -> Scalar:
    limits = numpy.iinfo(cls)
    if terms.between(limits.min, number, limits.max) is True:
        return Scalar(cls, number)
    return Scalar(cls, terms.add(terms.mod(terms.sub(number, limits.min), 1 << limits.bits), limits.min))


def to_numpy_integer(path: PathState, value: Any, cls: Any) -> Scalar:
    """A Python int must fit, where one of NumPy's wraps round."""
    if (number := integer_of(value)) is not None:
        return wrapped(cls, number)
    limits, scalar = numpy.iinfo(cls), scalar_of(value)
    number = truncate(scalar) if scalar else whole(value)
    misfit = terms.not_(terms.between(limits.min, number, limits.max))
    if scalar or not _PROMOTES_BY_CLASS:
        _unusual(path, misfit)
    else:
        path.fail_if(misfit, OverflowError)
    return Scalar(cls, terms.maximum(terms.minimum(number, limits.max), limits.min))


def result_class(function: Callable[..., Any], *operands: Any) -> Any:
    """The class of the result, which is found by trying the function on a 1 of each operand's class."""
    ones = [
        x.cls(1) if (x := scalar_of(each)) else True if is_truth(each) else 1 if terms.sort_of(each) == "int" else None
        for each in operands
    ]
    has_numpy = any(isinstance(one, numpy.generic) for one in ones)
    is_mixed = has_numpy and not all(isinstance(one, numpy.generic) for one in ones)
    try:
        if not (is_mixed and (not _PROMOTES_BY_CLASS or any(one is None for one in ones))):
            with numpy.errstate(all="ignore"):
                cls = type(function(*(Fraction(1) if one is None else one for one in ones)))
            if cls in _FLOATS or issubclass(cls, numpy.integer | numpy.bool_):
                return cls
    except TypeError:
        pass
    raise Unsupported("this operator on these kinds of number", "convert them with int() or float()")


def negate(x: Scalar) -> Scalar:
    return Scalar(x.cls, doubles.negate(x.value), terms.and_(doubles.eq(x.value, 0), terms.not_(x.is_negative_zero)))


def magnitude(x: Scalar) -> Scalar:
    return Scalar(x.cls, doubles.choose(doubles_less(x.value, 0), doubles.negate(x.value), x.value))


def ceiling(x: Scalar) -> Amount:
    return terms.mul(doubles.floor(doubles.negate(x.value)), -1)


def truncate(x: Scalar) -> Any:
    is_negative = doubles_less(x.value, 0)
    return (
        doubles.floor(x.value) if is_negative is False else terms.ite(is_negative, ceiling(x), doubles.floor(x.value))
    )


def round_to(x: Scalar, digits: int) -> Scalar:
    scale = 10**digits
    return _signed(float, doubles.nearest(terms.div(doubles.round_scaled(x.value, scale), scale)), _sign(x))


def _add(path: PathState, x: Scalar, y: Scalar) -> Scalar:
    total = _rounded(path, x.cls, doubles.compute("fadd", x.value, y.value))
    return Scalar(x.cls, total, terms.and_(x.is_negative_zero, y.is_negative_zero))


def _scale(path: PathState, op: str, x: Scalar, y: Scalar) -> Scalar:
    result = _rounded(path, x.cls, doubles.compute(op, x.value, y.value))
    return _signed(x.cls, result, terms.not_(terms.eq(_sign(x), _sign(y))))


def _require_divisor(path: PathState, y: Scalar) -> None:
    if y.cls is float:
        path.fail_if(doubles.eq(y.value, 0), ZeroDivisionError)
    else:
        _unusual(path, doubles.eq(y.value, 0))


def _divide_whole(path: PathState, op: type[ast.AST], x: Scalar, y: Scalar) -> Scalar:
    """`//` or `%`. The remainder takes the divisor's sign, and the quotient is snapped to a whole number."""
    rest = Scalar(x.cls, doubles.compute("fmod", x.value, y.value))
    is_across = terms.and_(terms.not_(doubles.eq(rest.value, 0)), terms.not_(terms.eq(_sign(x), _sign(y))))
    if op is ast.Mod:
        moved = rest if is_across is False else merge(is_across, _add(path, rest, y), rest)
        return _signed(x.cls, moved.value, _sign(y))
    near = _scale(path, "fdiv", _add(path, x, negate(rest)), y)
    if is_across is not False:
        near = merge(is_across, _add(path, near, Scalar(x.cls, -doubles.ONE)), near)
    below = Scalar(x.cls, doubles.nearest(doubles.floor(near.value)))
    is_nearer_above = doubles_less(doubles.ordinal_of(0.5), _add(path, near, negate(below)).value)
    result = merge(is_nearer_above, _add(path, below, Scalar(x.cls, doubles.ONE)), below)
    return _signed(x.cls, result.value, terms.not_(terms.eq(_sign(x), _sign(y))))


def power(path: PathState, x: Scalar, y: Scalar) -> Scalar:
    if x.cls is not float:
        raise Unsupported("a power of one of NumPy's floats", "convert it with float()")
    is_whole = doubles.eq(doubles.nearest(doubles.floor(y.value)), y.value)
    _unusual(path, terms.and_(doubles.eq(x.value, 0), doubles_less(y.value, 0)))
    _unusual(path, terms.and_(doubles_less(x.value, 0), terms.not_(is_whole)))
    result = _finite(path, doubles.compute("pow", x.value, y.value))
    is_odd = terms.and_(is_whole, terms.eq(terms.mod(doubles.floor(y.value), 2), 1))
    return _signed(float, result, terms.and_(_sign(x), is_odd))


def apply_function(path: PathState, name: str, x: Scalar) -> Scalar:
    """One of the functions of `math`."""
    if name == "sqrt" or name in doubles.LOGARITHMS:
        path.fail_if(doubles_less(x.value, 0) if name == "sqrt" else doubles.le(x.value, 0), ValueError)
    return _signed(float, _finite(path, doubles.compute(name, x.value)), name in _ODD_FUNCTIONS and _sign(x))


def float_arithmetic(path: PathState, op: type[ast.AST], x: Scalar, y: Scalar) -> Scalar:
    """Of two floats of one class."""
    if op in (ast.Add, ast.Sub):
        return _add(path, x, y if op is ast.Add else negate(y))
    if op in (ast.Mult, ast.Pow):
        return _scale(path, "fmul", x, y) if op is ast.Mult else power(path, x, y)
    _require_divisor(path, y)
    return _scale(path, "fdiv", x, y) if op is ast.Div else _divide_whole(path, op, x, y)


def true_divide(path: PathState, x: Amount, y: Amount) -> Scalar:
    """Of two ints. CPython rounds the exact quotient once."""
    path.fail_if(terms.eq(y, 0), ZeroDivisionError)
    if all(terms.between(-EXACT_INTS, number, EXACT_INTS) is True for number in (x, y)):
        return _scale(path, "fdiv", to_float(path, x), to_float(path, y))
    sign = terms.not_(terms.eq(terms.lt(x, 0), terms.lt(y, 0)))
    return _signed(float, _finite(path, doubles.nearest(terms.div(x, y))), sign)


def is_at_most(path: PathState, a: Any, b: Any) -> Truth:
    """`a <= b`, of scalars and exact numbers."""
    x, y = scalar_of(a), scalar_of(b)
    if not any(each and each.cls in _FLOATS for each in (x, y)):
        return terms.le(*(whole(each) if scalar_of(each) else _exact(each) for each in (a, b)))
    if any(each and each.cls is not float for each in (x, y)):
        cls = result_class(operator.add, a, b)
        return doubles.le(to_float(path, a, cls).value, to_float(path, b, cls).value)
    if x and y:
        return doubles.le(x.value, y.value)
    double, number = (x, _exact(b)) if x else (y, _exact(a))
    assert double is not None
    if terms.sort_of(number) == "real":  # Beside a fraction, a double counts as the decimal that it prints as.
        _unusual(path, terms.not_(doubles.le(magnitude(double).value, doubles.nearest(EXACT_INTS))))
        sides = to_decimal(double), number
        return terms.le(*doubles.in_same_order(*(sides if x else sides[::-1])))
    if terms.between(-EXACT_INTS, number, EXACT_INTS) is True:
        return (
            doubles.le(double.value, doubles.nearest(number))
            if x
            else doubles.le(doubles.nearest(number), double.value)
        )
    return terms.le(ceiling(double), number) if x else terms.le(number, doubles.floor(double.value))


def _exact(value: Any) -> Amount:
    number: Amount = value if is_amount(value) else whole(value)
    return number


def to_decimal(x: Scalar) -> Amount:
    """As exact code reads a double."""
    found: Amount | None = doubles.tabulated(lambda at: exact(doubles.double_at(at)), x.value)
    if found is None and getattr(found := doubles.decimal(x.value), "op", None) == "decimal":
        record_cause(Cause.ROUNDED)
    assert found is not None
    return found
