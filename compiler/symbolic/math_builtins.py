"""The built-in and standard functions of numbers."""

import ast
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ...language.core.exact_numbers import round_half_up
from ..ir import terms
from ..ir.terms import Amount
from .comparisons import amount
from .operators import binary
from .path_state import PathState
from .values import SymbolicUnion, Unsupported, is_known, present, seq


def _of_a_number(function: Any, formula: Callable[[Amount], Any]) -> Callable[..., Any]:
    def of_variant(path: PathState, value: Any) -> Any:
        if is_known(value):
            return path.run_concretely(function, value)
        if (number := amount(value)) is None:
            raise Unsupported(f"{function.__name__}() of this kind of value", "give it a number")
        return formula(number)

    return lambda path, value, /: path.each(value, lambda variant: of_variant(path, variant))


def _ceil(x: Amount) -> Amount:
    return x if terms.sort_of(x) == "int" else terms.mul(terms.floor(terms.mul(x, -1)), -1)


def _truncated(x: Amount) -> Any:
    return terms.ite(terms.lt(x, 0), _ceil(x), terms.floor(x))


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
    if ndigits is None:
        return _half_even(_number(path, number))
    if type(ndigits) is not int:
        raise Unsupported("round() to a varying number of digits", "give it a constant, with an `if` for each value")
    unit = Fraction(10) ** -ndigits
    result = terms.mul(_half_even(terms.div(_number(path, number), unit)), unit)
    return terms.floor(result) if terms.sort_of(_number(path, number)) == "int" else result


def _fraction(path: PathState, top: Any, bottom: Any = 1, /) -> Any:
    x = path.each(top, lambda variant: _number(path, variant))
    y = path.each(bottom, lambda variant: 1 if variant is None else _number(path, variant))
    path.fail_if(terms.eq(y, 0))
    return terms.div(x, y)


def _float(path: PathState, value: Any, /) -> Any:
    raise Unsupported("float() of a value that varies", "leave it out, so that the number stays exact")


def _divmod(path: PathState, a: Any, b: Any, /) -> Any:
    return seq(present(binary(path, op, a, b) for op in (ast.FloorDiv, ast.Mod)))


def _pow(path: PathState, base: Any, exponent: Any, /) -> Any:
    if type(exponent) is not int or exponent < 0:
        raise Unsupported("pow() with this exponent", "use **")
    return binary(path, ast.Pow, base, exponent)


_FORMULAS: dict[Any, Callable[[Amount], Any]] = {
    math.floor: terms.floor,
    math.ceil: _ceil,
    math.trunc: _truncated,
    int: _truncated,
    abs: lambda x: terms.maximum(terms.maximum(x, terms.mul(x, -1)), 0),
    round_half_up: _half_up,
}
NUMERIC: dict[Any, Callable[..., Any]] = {
    **{function: _of_a_number(function, formula) for function, formula in _FORMULAS.items()},
    round: _round,
    Fraction: _fraction,
    float: _float,
    divmod: _divmod,
    pow: _pow,
}
