"""The IR: hash-consed, typed terms over exact numbers and truth values.

A value is a `Term` or a Python constant. Every operation is total: dividing by 0 gives 0, and the
compiler records the exception as a separate condition. An "int" term is always an `int` in CPython; a
"real" one may be an `int` or a `Fraction`, so it is never folded into a constant of either type.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import count, pairwise
from typing import Any, Literal, NoReturn, TypeAlias
from weakref import WeakValueDictionary

from ...language.core.runtime import runtime

Sort: TypeAlias = Literal["bool", "int", "real"]
Bound: TypeAlias = int | Fraction | float  # a float only when infinite
INF = math.inf
# Bounds and denominators past this many bits are dropped, or repeated squaring would never finish.
_MAX_BITS = 512
FEW = 32  # alternatives; among more, a `lookup` takes the place of a test for each
_MAX_STEP = 2**32  # between the entries of a `lookup` that becomes a product, which must not overflow
_MAX_GAP = 100  # on average, between the keys of a `lookup`


class Term:
    """`op` applied to `args`. A number lies in `lo..hi`, and is a multiple of 1/`den` if that is known."""

    __slots__ = ("__weakref__", "args", "den", "hi", "lo", "op", "serial", "sort")
    _serials = count()

    def __init__(self, op: str, args: tuple[Any, ...], sort: Sort, lo: Bound, hi: Bound, den: int | None) -> None:
        self.op, self.args, self.sort = op, args, sort
        self.lo, self.hi, self.den = lo, hi, den
        self.serial = next(self._serials)

    def __bool__(self) -> NoReturn:
        raise AssertionError("a term has no truth value until it is evaluated")

    def __repr__(self) -> str:
        return f"<{self.op} {self.sort} #{self.serial}>"


Truth: TypeAlias = Term | bool
Amount: TypeAlias = Term | int | Fraction
Value: TypeAlias = Term | bool | int | Fraction


@dataclass(frozen=True, eq=False)
class Table:
    """The second argument of a `lookup`. Equal tables are one object, so that a term's key is quick to hash."""

    entries: tuple[int | Fraction, ...]

    def at(self, index: int) -> int | Fraction:
        return self.entries[min(max(index, 0), len(self.entries) - 1)]


_shared: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()
_tables: WeakValueDictionary[tuple[Any, ...], Table] = WeakValueDictionary()


def requests() -> int:
    """How many terms have been asked for. Shared ones count, so the same code always takes as many."""
    return runtime.term_requests


def operation(op: str, args: tuple[Any, ...], sort: Sort, lo: Bound = 0, hi: Bound = 1, den: int | None = 1) -> Term:
    """The one term for `op` on these arguments, with no simplification."""
    runtime.term_requests += 1
    key = (op, *(arg.serial if isinstance(arg, Term) else (type(arg), arg) for arg in args))
    term = _shared.get(key)
    if term is None:
        lo, hi = (-INF if _huge(lo) else lo), (INF if _huge(hi) else hi)
        term = _shared[key] = Term(op, args, sort, lo, hi, None if den is None or _huge(den) else den)
    return term


def _huge(bound: Bound) -> bool:
    if isinstance(bound, float):
        return False
    return max(bound.numerator.bit_length(), bound.denominator.bit_length()) > _MAX_BITS


def variable(sort: Sort, lo: Bound = -INF, hi: Bound = INF, den: int | None = None) -> Term:
    """A new unknown. Terms built on it rely on its bounds, so whoever gives it a value must keep to them."""
    assert lo <= hi, "an unknown with no possible value would make anything provable"
    return Term("var", (), sort, lo, hi, den if sort == "real" else 1)


def sort_of(value: Value) -> Sort:
    if isinstance(value, Term):
        return value.sort
    return "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "real"


def low(value: Value) -> Bound:
    return value.lo if isinstance(value, Term) else value


def high(value: Value) -> Bound:
    return value.hi if isinstance(value, Term) else value


def denominator(value: Value) -> int | None:
    return value.den if isinstance(value, Term) else value.denominator


def common_denominator(a: Value, b: Value) -> int | None:
    first, second = denominator(a), denominator(b)
    return None if first is None or second is None else math.lcm(first, second)


def _wider(a: Value, b: Value) -> Sort:
    return "real" if "real" in (sort_of(a), sort_of(b)) else "int"


def same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and not isinstance(a, Term) and a == b)


def not_(a: Truth) -> Truth:
    if not isinstance(a, Term):
        return not a
    negation: Truth = a.args[0] if a.op == "not" else operation("not", (a,), "bool")
    return negation


def _connective(op: str, absorbing: bool, a: Truth, b: Truth) -> Truth:
    if not isinstance(a, Term):
        return absorbing if a is absorbing else b
    if not isinstance(b, Term):
        return absorbing if b is absorbing else a
    for one, other in ((a, b), (b, a)):
        parts = (one, *one.args) if one.op == op else (one,)
        if other in parts:
            return one
        if any(part.op == "not" and part.args[0] is other for part in parts):
            return absorbing
        if other.op == "not" and other.args[0] in parts:
            return absorbing
    return operation(op, (a, b), "bool")


def and_(a: Truth, b: Truth) -> Truth:
    return _connective("and", False, a, b)


def or_(a: Truth, b: Truth) -> Truth:
    return _connective("or", True, a, b)


def all_of(truths: Iterable[Truth]) -> Truth:
    start: Truth = True
    return reduce(and_, truths, start)


def any_of(truths: Iterable[Truth]) -> Truth:
    listed = list(truths)
    if (position := _position_by_table(listed)) is not None:
        return lt(position, len(listed))
    start: Truth = False
    return reduce(or_, listed, start)


def first_true(truths: Sequence[Truth]) -> Amount:
    """The position of the first that holds, or their number if none does."""
    position = _position_by_table(truths)
    if position is None:
        position = len(truths)
        for k in reversed(range(len(truths))):
            position = ite(truths[k], k, position)
    return position


def _position_by_table(truths: Sequence[Truth]) -> Amount | None:
    """`first_true` as one `lookup`, if these are many tests of one whole number for values that lie close together."""
    if len(truths) <= FEW:
        return None
    tested, places = None, dict[int, int]()
    for k, truth in enumerate(truths):
        if truth is False:
            continue
        if truth is True or truth.op != "eq":
            return None
        number, value = truth.args if isinstance(truth.args[0], Term) else truth.args[::-1]
        if type(value) is not int or number.sort != "int" or not (tested is None or tested is number):
            return None
        tested = number
        places.setdefault(value, k)
    if tested is None or len(places) <= FEW or max(places) - min(places) > _MAX_GAP * len(places):
        return None
    span = range(min(places) - 1, max(places) + 2)
    return lookup(add(tested, -span.start), [places.get(value, len(truths)) for value in span])


def ite(condition: Truth, a: Any, b: Any) -> Any:
    """`a if condition else b`, of two truth values or of two numbers."""
    if not isinstance(condition, Term):
        return a if condition else b
    if condition.op == "not":
        return ite(condition.args[0], b, a)
    if isinstance(a, Term) and a.op == "ite" and a.args[0] is condition:
        a = a.args[1]
    if isinstance(b, Term) and b.op == "ite" and b.args[0] is condition:
        b = b.args[2]
    if same(a, b):
        return a
    if sort_of(a) != "bool":
        lo, hi = min(low(a), low(b)), max(high(a), high(b))
        return operation("ite", (condition, a, b), _wider(a, b), lo, hi, common_denominator(a, b))
    if isinstance(a, bool):
        return or_(condition, b) if a else and_(not_(condition), b)
    if isinstance(b, bool):
        return or_(not_(condition), a) if b else and_(condition, a)
    return operation("ite", (condition, a, b), "bool")


def _plus(a: Bound, b: Bound) -> Bound:
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _times(a: Bound, b: Bound) -> Bound:
    if a == 0 or b == 0:
        return 0
    if isinstance(a, float) or isinstance(b, float):
        return INF if (a > 0) == (b > 0) else -INF
    return a * b


def _product_bounds(a: Value, lo: Bound, hi: Bound) -> tuple[Bound, Bound]:
    corners = [_times(x, y) for x in (low(a), high(a)) for y in (lo, hi)]
    return min(corners), max(corners)


def _quotient_bounds(a: Value, b: Value) -> tuple[Bound, Bound]:
    if low(b) <= 0 <= high(b):
        return (0 if low(a) >= 0 and low(b) >= 0 else -INF), INF
    first, second = (0 if isinstance(edge, float) else 1 / Fraction(edge) for edge in (low(b), high(b)))
    return _product_bounds(a, first, second)


def _floored(bound: Bound) -> Bound:
    return bound if isinstance(bound, float) else math.floor(bound)


def add(a: Amount, b: Amount) -> Amount:
    if not isinstance(a, Term):
        if not isinstance(b, Term):
            return a + b
        a, b = b, a
    if same(b, 0):
        return a
    lo, hi = _plus(a.lo, low(b)), _plus(a.hi, high(b))
    return operation("add", (a, b), _wider(a, b), lo, hi, common_denominator(a, b))


def total(amounts: Iterable[Amount]) -> Amount:
    start: Amount = 0
    return reduce(add, amounts, start)


def sub(a: Amount, b: Amount) -> Amount:
    return add(a, mul(b, -1))


def mul(a: Amount, b: Amount) -> Amount:
    if not isinstance(a, Term):
        if not isinstance(b, Term):
            return a * b
        a, b = b, a
    if same(b, 1):
        return a
    if same(b, 0) and a.sort == "int":
        return 0
    other = denominator(b)
    den = None if a.den is None or other is None else a.den * other
    return operation("mul", (a, b), _wider(a, b), *_product_bounds(a, low(b), high(b)), den)


def div(a: Amount, b: Amount) -> Amount:
    if not isinstance(b, Term):
        return mul(a, 1 / Fraction(b) if b else Fraction(0))
    return operation("div", (a, b), "real", *_quotient_bounds(a, b), None)


def floor(a: Amount) -> Amount:
    if not isinstance(a, Term):
        return math.floor(a)
    return a if a.sort == "int" else operation("floor", (a,), "int", _floored(a.lo), _floored(a.hi))


def floordiv(a: Amount, b: Amount) -> Amount:
    if same(b, 0):
        return 0
    if _wider(a, b) == "real" or not (isinstance(a, Term) or isinstance(b, Term)):
        return floor(div(a, b))
    lo, hi = _quotient_bounds(a, b)
    return operation("floordiv", (a, b), "int", _floored(lo), _floored(hi))


def mod(a: Amount, b: Amount) -> Amount:
    if _wider(a, b) == "real":
        return sub(a, mul(b, floordiv(a, b)))
    if same(b, 0):
        return 0
    if not (isinstance(a, Term) or isinstance(b, Term)):
        return a % b
    if low(a) >= 0 and high(a) < low(b):
        return a
    return operation("mod", (a, b), "int", min(0, _plus(low(b), 1)), max(0, _plus(high(b), -1)))


def minimum(a: Amount, b: Amount) -> Amount:
    if a is b or high(a) <= low(b):
        return a
    if high(b) < low(a):
        return b
    lo, hi = min(low(a), low(b)), min(high(a), high(b))
    return operation("min", (a, b), _wider(a, b), lo, hi, common_denominator(a, b))


def maximum(a: Amount, b: Amount) -> Amount:
    if a is b or low(a) >= high(b):
        return a
    if low(b) > high(a):
        return b
    lo, hi = max(low(a), low(b)), max(high(a), high(b))
    return operation("max", (a, b), _wider(a, b), lo, hi, common_denominator(a, b))


def le(a: Amount, b: Amount) -> Truth:
    if a is b or high(a) <= low(b):
        return True
    return False if low(a) > high(b) else operation("le", (a, b), "bool")


def lt(a: Amount, b: Amount) -> Truth:
    return not_(le(b, a))


def eq(a: Any, b: Any) -> Truth:
    """Of two truth values, or of two numbers."""
    if a is b:
        return True
    if sort_of(a) == "bool":
        equal: Truth = ite(a, b, not_(b))
        return equal
    if high(a) < low(b) or high(b) < low(a):
        return False
    return True if low(a) == high(a) == low(b) == high(b) else operation("eq", (a, b), "bool")


def between(lo: Amount, a: Amount, hi: Amount) -> Truth:
    return and_(le(lo, a), le(a, hi))


def lookup(index: Amount, entries: Sequence[int | Fraction]) -> Amount:
    """`entries[index]`, for a whole number. An index that is out of range gives the nearest entry."""
    first, last = (int(min(max(edge, 0), len(entries) - 1)) for edge in (low(index), high(index)))
    if not isinstance(index, Term) or first == last:
        return entries[first]
    kept, types = tuple(entries[first : last + 1]), tuple(map(type, entries[first : last + 1]))
    lo, hi, is_whole = min(kept), max(kept), Fraction not in types
    if lo == hi and len(set(types)) == 1:
        return lo
    step = kept[1] - kept[0]
    is_linear = is_whole and abs(step) <= _MAX_STEP and all(b - a == step for a, b in pairwise(kept))  # type: ignore[operator]
    if is_linear and (index.lo, index.hi) == (first, last):
        return add(mul(index, step), kept[0] - first * step)
    if index.op == "lookup":
        return lookup(index.args[0], [entries[min(max(k, first), last)] for k in index.args[1].entries])
    den: int | None = 1
    for part in {entry.denominator for entry in kept}:
        den = None if den is None or _huge(den) else math.lcm(den, part)
    table = _tables.setdefault((kept, types), Table(kept))
    return operation("lookup", (add(index, -first), table), "int" if is_whole else "real", lo, hi, den)


def decision(answer: Amount, asked: Truth) -> Amount:
    """`answer` itself, marked as what a policy's open constants decide wherever it is `asked`."""
    if not isinstance(answer, Term):
        return answer
    return operation("decision", (answer, asked), answer.sort, answer.lo, answer.hi, answer.den)
