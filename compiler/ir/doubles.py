"""IEEE doubles in the IR, as integer terms.

A double is held as its *ordinal*: the number of doubles between it and zero, with its sign. Ordinals are ordered as
their doubles are, so comparison, negation, `min`, `max`, `ite`, `lookup`, bounds and rows of a state are those of
integers. Only rounding needs operations of its own. Each takes finite doubles and is total: an overflow gives
±`INFINITE`, and what would be a NaN gives 0. Both zeros have the ordinal 0; the compiler tracks the sign beside it.

Where bounds show that nothing is rounded, or that the rounding cannot matter, an operation becomes exact arithmetic.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from . import terms
from .terms import INF, Amount, Bound, Term, Truth

Ordinal: TypeAlias = Term | int

INFINITE = 0x7FF << 52
LARGEST = INFINITE - 1
EXACT_INTS = 2**53  # Every integer up to this is a double.
MAX_DIGITS = 22  # 10 to this power is a double.
_FINEST_GRID = 2**200
_MAX_TABLE = 256  # values of one integer, for each of which an operation is worked out in advance
_SLACK = 8  # ordinals by which the bounds of a C function are widened, since it need not be quite monotonic
_TYPED_DIGITS = 10**15  # A decimal with fewer digits than this is what its nearest double prints as.

_grids: WeakKeyDictionary[Term, int | None] = WeakKeyDictionary()


def ordinal_of(double: float) -> int:
    magnitude: int = struct.unpack("<q", struct.pack("<d", abs(double)))[0]
    return 0 if magnitude > INFINITE else -magnitude if double < 0 else magnitude


def double_at(ordinal: int) -> float:
    magnitude: float = struct.unpack("<d", struct.pack("<q", min(abs(ordinal), INFINITE)))[0]
    return -magnitude if ordinal < 0 else magnitude


ONE = ordinal_of(1.0)


def _nearest(number: Bound) -> int:
    try:
        return ordinal_of(float(number))
    except OverflowError:
        return INFINITE if number > 0 else -INFINITE


def _to_single(x: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", x))[0])
    except OverflowError:
        return math.copysign(INF, x)


def _power(x: float, y: float) -> float:
    try:
        return math.pow(x, y)
    except OverflowError:
        return -INF if x < 0 and y % 2 == 1 else INF
    except ValueError:
        return 0.0 if x else INF


def _total(function: Callable[[float], float], at_zero: float = 0.0) -> Callable[[float], float]:
    def call(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return INF
        except ValueError:
            return 0.0 if x else at_zero

    return call


LOGARITHMS = ("log", "log2", "log10")
# The functions of the C library that `math` calls.
LIBRARY: dict[str, Callable[..., float]] = {
    **{name: _total(getattr(math, name), -INF) for name in LOGARITHMS},
    **{name: _total(getattr(math, name)) for name in ("exp", "sin", "cos", "tan", "atan", "tanh")},
    "pow": _power,
    "fmod": lambda x, y: math.fmod(x, y) if y and math.isfinite(x) else 0.0,
}
# Every operation from doubles to a double.
FUNCTIONS: dict[str, Callable[..., float]] = {
    "fadd": operator.add,
    "fmul": operator.mul,
    "fdiv": lambda x, y: x / y if y else 0.0,
    "sqrt": _total(math.sqrt),
    "single": _to_single,
    **LIBRARY,
}


def apply(op: str, *ordinals: int) -> int:
    return ordinal_of(FUNCTIONS[op](*map(double_at, ordinals)))


def _finite_at(ordinal: int) -> float:
    return double_at(max(-LARGEST, min(ordinal, LARGEST)))


def _floor_at(ordinal: int) -> int:
    return math.floor(_finite_at(ordinal))


def _round_at(ordinal: int, scale: int) -> int:
    return round(Fraction(_finite_at(ordinal)) * scale)


def _decimal_at(ordinal: int) -> Fraction:
    return Fraction(repr(_finite_at(ordinal)))


def _ends(a: Amount) -> tuple[int, int]:
    return int(max(terms.low(a), -INFINITE)), int(min(terms.high(a), INFINITE))


def _magnitude(a: Amount) -> Bound:
    return max(-terms.low(a), terms.high(a))


def _is_op(value: Any, op: str) -> bool:
    return isinstance(value, Term) and value.op == op


def grid_of(a: Ordinal) -> int | None:
    """A power of two whose reciprocal the double is a multiple of, if one is known."""
    if not isinstance(a, Term):
        return _coarse(_finite_at(a).as_integer_ratio()[1])
    if a not in _grids:
        if a.op == "lookup":
            _grids[a] = _finest(a.args[1].entries)
        elif a.op in ("min", "max", "ite") and not any(_is_op(arg, a.op) and arg not in _grids for arg in a.args):
            _grids[a] = _finest(a.args[-2:])
        elif a.op == "mul" and terms.same(a.args[1], -1):
            _grids[a] = grid_of(a.args[0])
    return _grids.get(a)


def _coarse(grid: int | None) -> int | None:
    return grid if grid is not None and grid.bit_count() == 1 and grid <= _FINEST_GRID else None


def _finest(ordinals: Sequence[Any]) -> int | None:
    grids = [grid_of(ordinal) or 0 for ordinal in ordinals]
    return max(grids) if all(grids) else None


def unrounded_grid(op: str, args: Sequence[Any]) -> int | None:
    """The grid of an operation's result before it is rounded. Rounding never makes a grid finer."""
    if op == "double":
        return _coarse(terms.denominator(args[0]))
    if op == "fmul":
        return _coarse(math.prod(grid_of(arg) or 0 for arg in args))
    return _finest(args) if op in ("fadd", "fmod", "single") else None


def _operation(op: str, args: tuple[Any, ...], lo: int, hi: int) -> Ordinal:
    if lo == hi:
        return lo
    term = terms.operation(op, args, "int", lo, hi)
    _grids[term] = unrounded_grid(op, args)
    return term


def _fits(number: Amount, limit: int = EXACT_INTS) -> bool:
    """Whether it is a multiple of a known fraction, and at most `limit` times that."""
    den = terms.denominator(number)
    return den is not None and _magnitude(number) <= limit // den


def exact_value(a: Ordinal) -> Amount | None:
    """The double as an exact number, if it is one that was never rounded."""
    if not isinstance(a, Term):
        value = Fraction(_finite_at(a))
        return None if abs(a) > LARGEST or not grid_of(a) else int(value) if value.denominator == 1 else value
    number: Amount | None = a.args[0] if a.op == "double" and grid_of(a) and _fits(a.args[0]) else None
    return number


def nearest(number: Amount) -> Ordinal:
    """The double that is nearest to an exact number."""
    if not isinstance(number, Term):
        return _nearest(number)
    return _operation("double", (number,), _nearest(number.lo), _nearest(number.hi))


def _table_of(a: Term) -> tuple[Amount, Sequence[int]] | None:
    """A double that depends on one small integer: a position, and the double at each."""
    if a.op == "lookup":
        return (a.args[0], a.args[1].entries) if len(a.args[1].entries) <= _MAX_TABLE else None
    number = a.args[0] if a.op == "double" else None
    if number is None or number.den is None or isinstance(number.lo, float) or isinstance(number.hi, float):
        return None
    first, last = math.floor(number.lo * number.den), math.ceil(number.hi * number.den)
    if last - first >= _MAX_TABLE:
        return None
    position = terms.sub(terms.floor(terms.mul(number, number.den)), first)
    return position, [max(int(a.lo), min(_nearest(Fraction(k, number.den)), int(a.hi))) for k in range(first, last + 1)]


def _precomputed(compute: Callable[..., Any], *args: Ordinal) -> Any:
    """The result as a constant or a `lookup`, or None if the arguments can have too many values."""
    varying = {arg for arg in args if isinstance(arg, Term)}
    if not varying:
        return compute(*args)
    if len(varying) > 1 or (table := _table_of(next(iter(varying)))) is None:
        return None
    position, entries = table
    return terms.lookup(position, [compute(*(x if isinstance(arg, Term) else arg for arg in args)) for x in entries])


def tabulated(compute: Callable[[int], Any], a: Ordinal, depth: int = 6) -> Any:
    """`compute` of a double that has few values, as a choice among the results. None if it may have many."""
    if isinstance(a, Term) and a.op == "ite" and depth:
        sides = [tabulated(compute, side, depth - 1) for side in a.args[1:]]
        return None if any(side is None for side in sides) else terms.ite(a.args[0], *sides)
    return _precomputed(compute, a)


def _corners(op: str, *ranges: Sequence[int], slack: int = 0) -> tuple[int, int]:
    results = [apply(op, *corner) for corner in product(*ranges)]
    lo, hi = min(results), max(results)
    return max(lo - slack, 0 if lo >= 0 else -INFINITE), min(hi + slack, INFINITE)


def _finite_ends(a: Ordinal) -> tuple[int, int]:
    lo, hi = _ends(a)
    return max(lo, -LARGEST), min(hi, LARGEST)


def _bounds(op: str, args: Sequence[Ordinal]) -> tuple[int, int]:
    ranges = list(map(_finite_ends, args))
    (lo, hi), (other_lo, other_hi) = ranges[0], ranges[-1]
    if op == "fdiv" and other_lo <= 0 <= other_hi:
        least = _nearest(Fraction(1, grid)) if (grid := grid_of(args[1])) else 1
        return _corners(op, ranges[0], [0, *[least] * (other_hi > 0), *[-least] * (other_lo < 0)])
    if op == "fmul" and args[0] is args[1]:
        return max(0, (corners := _corners(op, *ranges))[0]), corners[1]
    if op in ("fadd", "fmul", "fdiv", "single", "sqrt"):
        return _corners(op, *ranges)
    if op == "fmod":
        most = max(-other_lo, other_hi, 1) - 1
        return max(min(lo, 0), -most), min(max(hi, 0), most)
    if op == "pow":
        bases = [max(lo, -hi, 0), max(-lo, hi)]
        least, most = _corners(op, bases, ranges[1], slack=_SLACK)
        is_even = other_lo == other_hi and double_at(other_lo) % 2 == 0
        return least if lo >= 0 or is_even else -most, most
    if op in ("exp", "atan", "tanh") or (op in LOGARITHMS and lo > 0):
        return _corners(op, *ranges, slack=_SLACK)
    return (-ONE, ONE) if op in ("sin", "cos") else (-LARGEST, LARGEST) if op == "tan" else (-INFINITE, INFINITE)


def _exactly(op: str, args: Sequence[Ordinal]) -> Ordinal | None:
    """The operation as exact arithmetic that is rounded once, if machine integers can hold that."""
    values = [value for value in map(exact_value, args) if value is not None]
    if len(values) < len(args) or not any(isinstance(value, Term) for value in values):
        return None
    if op == "single":
        return args[0] if _fits(values[0], 2**24) and (grid_of(args[0]) or INF) < 2**100 else None
    if op == "fdiv" and isinstance(values[1], Term):
        return None
    combine = {"fadd": terms.add, "fmul": terms.mul, "fdiv": terms.div}.get(op)
    return nearest(result) if combine and _fits(result := combine(*values)) else None


def compute(op: str, *args: Ordinal) -> Ordinal:
    """One of the `FUNCTIONS`."""
    result: Ordinal | None = _exactly(op, args)
    if result is None:
        result = _precomputed(partial(apply, op), *args)
    return _operation(op, args, *_bounds(op, args)) if result is None else result


def negate(a: Ordinal) -> Ordinal:
    if isinstance(a, Term) and a.op == "double":
        return nearest(terms.mul(a.args[0], -1))
    if isinstance(a, Term) and a.op in ("fdiv", "fmul") and _is_op(a.args[0], "double"):
        return compute(a.op, negate(a.args[0]), a.args[1])
    table = _precomputed(operator.neg, a)
    return _whole(terms.mul(a, -1) if table is None else table)


def _whole(value: Amount) -> Ordinal:
    assert not isinstance(value, Fraction)
    return value


def choose(condition: Truth, a: Ordinal, b: Ordinal) -> Ordinal:
    """`a if condition else b`, which stays exact if both are."""
    x, y = exact_value(a), exact_value(b)
    if x is not None and y is not None and _fits(either := terms.ite(condition, x, y), 2**40):
        return nearest(either)
    grid_of(result := terms.ite(condition, a, b))  # Worked out now, a chain of choices needs no deep recursion.
    return _whole(result)


def finite(a: Ordinal) -> Ordinal:
    """The double itself, wherever it has not overflowed."""
    return _whole(terms.maximum(terms.minimum(a, LARGEST), -LARGEST))


def le(a: Ordinal, b: Ordinal) -> Truth:
    x, y = _comparable(a, b)
    return terms.le(x, y)


def eq(a: Ordinal, b: Ordinal) -> Truth:
    x, y = _comparable(a, b)
    return terms.eq(x, y)


def _comparable(a: Ordinal, b: Ordinal) -> tuple[Amount, Amount]:
    x, y = exact_value(a), exact_value(b)
    return (x, y) if x is not None and y is not None and _fits(terms.sub(x, y)) else (a, b)


def floor(a: Ordinal) -> Amount:
    """Of a quotient `n / d` with `n` below 2 ** 53, the error is less than `1 / d`, so it passes no integer."""
    if isinstance(a, Term):
        first = a.args[0] if a.args else None
        if a.op == "double" and _fits(a.args[0]):
            return terms.floor(a.args[0])
        if a.op in ("fdiv", "sqrt") and None not in (values := list(map(exact_value, a.args))):
            whole = [value for value in values if value is not None and terms.sort_of(value) == "int"]
            if len(whole) == 2:
                return terms.floordiv(*whole)
            if a.op == "sqrt" and whole and first is not None and _fits(whole[0], 2**52):
                return isqrt(whole[0])
    result: Amount | None = _precomputed(_floor_at, a)
    return terms.operation("ffloor", (a,), "int", *map(_floor_at, _ends(a))) if result is None else result


def round_scaled(a: Ordinal, scale: int) -> Amount:
    """The integer that is nearest to exactly `scale` times the double, and the even one in a tie."""
    at = partial(_round_at, scale=scale)
    result: Amount | None = _precomputed(at, a)
    return terms.operation("fround", (a, scale), "int", *map(at, _ends(a))) if result is None else result


def decimal(a: Ordinal) -> Amount:
    """The decimal that the double prints as, which is how exact code reads it."""
    number = a.args[0] if isinstance(a, Term) and a.op == "double" else None
    if number is not None and number.den is not None:
        places = next((10**k for k in range(16) if 10**k % number.den == 0), None)
        if places and _magnitude(number) < _TYPED_DIGITS // places:
            return terms.mul(number, Fraction(1))
    if not isinstance(a, Term):
        return _decimal_at(a)
    lo, hi = map(_decimal_at, _ends(a))
    return terms.operation("decimal", (a,), "real", lo, hi, None)


def isqrt(n: Amount) -> Amount:
    """0 for a number below 0."""
    if not isinstance(n, Term):
        return math.isqrt(max(0, int(n)))
    lo, hi = (INF if edge == INF else math.isqrt(int(max(0, edge))) for edge in (n.lo, n.hi))
    return terms.operation("isqrt", (n,), "int", lo, hi)


def floor_exact(x: Amount) -> Amount:
    """`terms.floor`, which needs no digits of a double's decimal if that is only shifted, and divided by an integer."""
    inner, scale, shift = x, Fraction(1), Fraction(0)
    while isinstance(inner, Term) and inner.op in ("add", "mul") and not isinstance(inner.args[1], Term):
        constant = inner.args[1]
        scale, shift = (scale * constant, shift) if inner.op == "mul" else (scale, shift + scale * constant)
        inner = inner.args[0]
    if not (isinstance(inner, Term) and inner.op == "decimal" and _magnitude(inner) <= EXACT_INTS):
        return terms.floor(x)
    if abs(scale.numerator) != 1 or (offset := shift * scale.denominator).denominator != 1:
        return terms.floor(x)
    whole = terms.add(floor(inner.args[0] if scale > 0 else negate(inner.args[0])), int(offset))
    return whole if scale.denominator == 1 else terms.floordiv(whole, scale.denominator)


def in_same_order(x: Amount, y: Amount) -> tuple[Amount, Amount]:
    """Two numbers that compare as these do. Decimals of doubles, and short decimals, compare as their doubles."""
    if not (_is_op(x, "decimal") or _is_op(y, "decimal")):
        return x, y
    a, b = map(_printing_as, (x, y))
    return (x, y) if a is None or b is None else _comparable(a, b)


def _printing_as(x: Amount) -> Ordinal | None:
    if isinstance(x, Term) and x.op == "decimal":
        ordinal: Ordinal = x.args[0]
        return ordinal
    if isinstance(x, Term) and x.sort == "int":
        return nearest(x) if _fits(x) else None
    printed = decimal(ordinal := nearest(x))
    is_same = printed.op != "decimal" if isinstance(printed, Term) else not isinstance(x, Term) and printed == x
    return ordinal if is_same else None


# For each operation, what it computes, and what builds it.
OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    **{op: (partial(apply, op), partial(compute, op)) for op in FUNCTIONS},
    "double": (_nearest, nearest),
    "ffloor": (_floor_at, floor),
    "fround": (_round_at, round_scaled),
    "decimal": (_decimal_at, decimal),
    "isqrt": (isqrt, isqrt),
}
