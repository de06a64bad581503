"""The one place where the IR's exact arithmetic is lowered to machine arithmetic.

A number is a pair of 64-bit integers, a numerator and a denominator, and the denominator is nearly always a constant.
Any operation whose bounds do not rule out overflow is checked as it runs, and sets the flag `overflowed`. The caller
then leaves the game to CPython, so a wrapped number never reaches a result.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from ...compiler.ir import doubles
from ...compiler.ir.evaluate import in_order
from ...compiler.ir.terms import Table, Term, Value
from .floating_point import FloatingPoint
from .jit import kernel
from .llvm import Assembly
from .machine_numbers import INT64_MAX, INT64_MIN, ONE, ZERO, Ratio, Whole, known, too_large, whole
from .structs import Words

_SMALL = 2**26
_MAX_UNREDUCED = 2**20  # a fraction whose denominator varies is reduced only once that is this large


def width_of(term: Term) -> int:
    """How many columns of a row hold this term: two, if its denominator can vary."""
    return 2 if term.den is None else 1


def row_for(terms: Iterable[Term], values: Mapping[Term, Any]) -> list[int]:
    row: list[int] = []
    for term in terms:
        value = values[term]
        row += (value.numerator, value.denominator) if term.den is None else (int(value * term.den),)
    if row and not INT64_MIN <= min(row) <= max(row) <= INT64_MAX:
        raise too_large()
    return row


def values_in(terms: Iterable[Term], row: Iterable[int]) -> dict[Term, Any]:
    """The inverse of `row_for`."""
    columns, values = iter(row), dict[Term, Any]()
    for term in terms:
        held = next(columns)
        is_real = term.sort == "real"
        values[term] = (
            Fraction(held, term.den or next(columns)) if is_real else held if term.sort == "int" else held > 0
        )
    return values


def distinct_fractions(pairs: Words) -> tuple[list[Fraction], Any]:
    """The distinct fractions among pairs of a numerator and a denominator, and the index of each pair among them."""
    (numerators, num_index), (denominators, den_index) = (np.unique(half, return_inverse=True) for half in pairs.T)
    distinct, index = np.unique(num_index * len(denominators) + den_index, return_inverse=True)
    nums, dens = np.divmod(distinct, max(1, len(denominators)))
    return [
        Fraction(num, den or 1) for num, den in zip(numerators[nums].tolist(), denominators[dens].tolist(), strict=True)
    ], index


@kernel
def common_factor(a: int, b: int) -> int:
    """The greatest common divisor of any `a` and a positive `b`."""
    a, b = max(b, 1), -a if a < 0 else a
    while b:
        a, b = b, a % b
    return a


class Arithmetic(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[Term, Any] = {}
        self.doubles: dict[str, str] = {}  # the double that each ordinal was made from, whose zero may have a sign
        self._overflow = self.cell("i1")
        self.do(f"store i1 false, ptr {self._overflow}")

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """Terms that are computed inside the block are forgotten after it, since it may not have run."""
        before = len(self.values)
        with super().when(condition):
            yield
        while len(self.values) > before:
            self.values.popitem()

    def overflowed(self) -> str:
        return self.value(f"load i1, ptr {self._overflow}")

    def overflow_if(self, condition: str) -> None:
        self.do(f"store i1 {self.value(f'or i1 {self.overflowed()}, {condition}')}, ptr {self._overflow}")

    def bind(self, variable: Term, held: str, denom: int | None = None) -> None:
        """Give a variable its value, as a count of 1/`denom`. It must lie within the variable's bounds."""
        if variable.sort == "bool":
            self.values[variable] = self.value(f"icmp ne i64 {held}, 0")
            return
        scale = denom or variable.den or 1
        lo, hi = max(INT64_MIN, variable.lo * scale), min(INT64_MAX, variable.hi * scale)
        if lo > INT64_MAX or hi < INT64_MIN:
            raise too_large()
        self.values[variable] = Ratio(Whole(held, math.floor(lo), math.ceil(hi)), whole(scale))

    def read_row(self, variables: Iterable[Term], row: str) -> None:
        column = 0
        for variable in variables:
            if variable.den is None:
                self.values[variable] = Ratio(Whole(self.load(row, column)), Whole(self.load(row, column + 1), 1))
            else:
                self.bind(variable, self.load(row, column))
            column += width_of(variable)

    def assume_small(self, variables: Iterable[Term]) -> str:
        """Narrow these variables' bounds, and give the condition under which that is wrong."""
        spread = "0"
        for variable in (variable for variable in variables if variable.sort != "bool"):
            parts = list(self.number(variable))
            for k, part in enumerate(parts):
                lo, hi = max(part.lo, -_SMALL), min(part.hi, _SMALL - 1)
                if lo < hi and (lo, hi) != (part.lo, part.hi):
                    spread = self.value(f"or i64 {spread}, {self.value(f'add i64 {part.name}, {_SMALL}')}")
                    parts[k] = Whole(part.name, lo, hi)
            self.values[variable] = Ratio(*parts)
        return self.test("uge", Whole(spread), whole(2 * _SMALL))

    def wholes(self, like: Term, value: Value) -> list[Whole]:
        """A value as a row holds it in the place of `like`. Equal values give equal columns."""
        if like.sort == "bool":
            return [Whole(self.value(f"zext i1 {self.truth(value)} to i64"), 0, 1)]
        num, denom = number = self.number(value)
        if like.den is None:
            return list(self._reduce(number))
        if like.den % (known(denom) or like.den + 1) == 0:
            return [self.times(num, whole(like.den // denom.lo))]
        return [self.divided(self.times(num, whole(like.den)), denom)[0]]

    def columns(self, like: Term, value: Value) -> list[str]:
        return [part.name for part in self.wholes(like, value)]

    def truth(self, value: Value) -> str:
        held: str = self._computed(value) if isinstance(value, Term) else str(value).lower()
        return held

    def number(self, value: Value) -> Ratio:
        if not isinstance(value, Term):
            return Ratio(whole(value.numerator), whole(value.denominator))
        held: Ratio = self._computed(value)
        return held

    def _computed(self, root: Term) -> Any:
        self.compute(in_order([root], self.values))
        return self.values[root]

    def compute(self, terms: Iterable[Term]) -> None:
        """Emit the code for these terms here. Their values can be used in any block that this one dominates."""
        for term in terms:
            if term not in self.values:
                self.values[term] = self._formula(term)

    def _formula(self, term: Term) -> Any:
        op, args = term.op, term.args
        if op in doubles.OPERATIONS:
            return FloatingPoint(self, self.number, self.overflow_if, self.doubles).formula(term)
        if op == "not":
            return self.value(f"xor i1 {self.truth(args[0])}, true")
        if op in ("and", "or"):
            return self.value(f"{op} i1 {self.truth(args[0])}, {self.truth(args[1])}")
        if op == "ite" and term.sort == "bool":
            return self.value("select " + ", ".join(f"i1 {self.truth(arg)}" for arg in args))
        if op == "ite":
            return self._select_ratio(self.truth(args[0]), self.number(args[1]), self.number(args[2]))
        a = self.number(args[0])
        if op == "lookup":
            return self._look_up(a.num, args[1], term.den)
        if op in ("decision", "floor"):
            return a if op == "decision" else Ratio(self.divided(*a)[0], ONE)
        b = self.number(args[1])
        match op:
            case "add":
                (first, second), denom = self.over_common_denominator([a, b])
                return self._reduce_if_large(Ratio(self.plus(first, second), denom))
            case "mul":
                return self._reduce_if_large(Ratio(self.times(a.num, b.num), self.times(a.denom, b.denom)))
            case "div":
                sign = Whole(self.value(f"call i64 @llvm.scmp.i64.i64(i64 {b.num.name}, i64 0)"), -1, 1)
                num = self.times(self.times(a.num, b.denom), sign)
                denom = self.times(self.times(a.denom, b.num), sign)
                return self._reduce_if_large(Ratio(num, self._at_least_one(denom)))
            case "floordiv" | "mod":
                return Ratio(self.divided(a.num, b.num)[op == "mod"], ONE)
            case "min" | "max":
                return self._select_ratio(self._compare("sle" if op == "min" else "sge", a, b), a, b)
        return self._compare({"le": "sle", "eq": "eq"}[op], a, b)

    def _look_up(self, index: Whole, table: Table, den: int | None) -> Ratio:
        """The index is clamped whatever its bounds say, since an overflow may have left any number in it."""
        last = len(table.entries) - 1
        at = self.value(f"call i64 @llvm.smax.i64(i64 {index.name}, i64 0)")
        at = self.value(f"call i64 @llvm.smin.i64(i64 {at}, i64 {last})")

        def column(numbers: list[int]) -> Whole:
            lo, hi = whole(min(numbers)), whole(max(numbers))
            return lo if lo == hi else Whole(self.load(self.table(numbers), at), lo.lo, hi.hi)

        if den is None:
            return Ratio(column([x.numerator for x in table.entries]), column([x.denominator for x in table.entries]))
        return Ratio(column([int(entry * den) for entry in table.entries]), whole(den))

    def _checked(self, op: str, a: Whole, b: Whole, lo: int, hi: int) -> Whole:
        if lo == hi:
            return whole(lo)
        if lo >= INT64_MIN and hi <= INT64_MAX:
            return Whole(self.value(f"{op} i64 {a.name}, {b.name}"), lo, hi)
        pair = self.value(f"call {{i64, i1}} @llvm.s{op}.with.overflow.i64(i64 {a.name}, i64 {b.name})")
        self.overflow_if(self.value(f"extractvalue {{i64, i1}} {pair}, 1"))
        lo, hi = max(INT64_MIN, min(lo, INT64_MAX - 1)), min(INT64_MAX, max(hi, INT64_MIN + 1))
        return Whole(self.value(f"extractvalue {{i64, i1}} {pair}, 0"), lo, hi)

    def plus(self, a: Whole, b: Whole) -> Whole:
        return b if a == ZERO else a if b == ZERO else self._checked("add", a, b, a.lo + b.lo, a.hi + b.hi)

    def minus(self, a: Whole, b: Whole) -> Whole:
        return self._checked("sub", a, b, a.lo - b.hi, a.hi - b.lo)

    def times(self, a: Whole, b: Whole) -> Whole:
        if ONE in (a, b):
            return b if a == ONE else a
        if known(b) == -1:
            return self.minus(ZERO, a)
        return self._checked("mul", a, b, *_product_bounds(a, b))

    def select(self, condition: str, a: Whole, b: Whole) -> Whole:
        if a == b:
            return a
        return Whole(self.value(f"select i1 {condition}, i64 {a.name}, i64 {b.name}"), min(a.lo, b.lo), max(a.hi, b.hi))

    def test(self, order: str, a: Whole, b: Whole) -> str:
        return self.value(f"icmp {order} i64 {a.name}, {b.name}")

    def _at_least_one(self, a: Whole) -> Whole:
        return Whole(self.value(f"call i64 @llvm.smax.i64(i64 {a.name}, i64 1)"), max(1, a.lo), max(1, a.hi))

    def divided(self, a: Whole, b: Whole) -> tuple[Whole, Whole]:
        """Python's `divmod`, or two zeros for a `b` of 0. It never traps, even on what an overflow left behind."""
        by, magnitude = known(b), max(-a.lo, a.hi)
        if by is not None and by > 0:
            if by & (by - 1) == 0:
                names = (
                    self.value(f"ashr i64 {a.name}, {by.bit_length() - 1}"),
                    self.value(f"and i64 {a.name}, {by - 1}"),
                )
            else:
                names = self._floored(a, b)
            return Whole(names[0], a.lo // by, a.hi // by), Whole(names[1], 0, by - 1)
        if b.lo > 0:
            quotient, rest = self._floored(a, self._at_least_one(b))
            return Whole(quotient, min(a.lo, 0), max(a.hi, 0)), Whole(rest, 0, b.hi - 1)
        plain = self.test("ugt", Whole(self.value(f"add i64 {b.name}, 1")), ONE)  # neither -1 nor 0
        quotient, rest = self._floored(a, self.select(plain, b, ONE))
        scaled = self.times(Whole(quotient, a.lo, a.hi), self.select(plain, ONE, Whole(b.name, -1, 0)))
        return Whole(scaled.name, max(INT64_MIN, -magnitude), min(INT64_MAX, magnitude)), Whole(
            rest, min(0, b.lo + 1), max(0, b.hi - 1)
        )

    def _floored(self, a: Whole, b: Whole) -> tuple[str, str]:
        if a.lo >= 0 and b.lo > 0:
            return self.value(f"udiv i64 {a.name}, {b.name}"), self.value(f"urem i64 {a.name}, {b.name}")
        quotient, rest = self.value(f"sdiv i64 {a.name}, {b.name}"), Whole(self.value(f"srem i64 {a.name}, {b.name}"))
        needs_floor = self.test("slt", rest, ZERO)
        if b.lo <= 0:
            opposed = self.test("slt", Whole(self.value(f"xor i64 {rest.name}, {b.name}")), ZERO)
            needs_floor = self.value(f"and i1 {opposed}, {self.test('ne', rest, ZERO)}")
        return (
            self.value(f"sub i64 {quotient}, {self.value(f'zext i1 {needs_floor} to i64')}"),
            self.value(f"add i64 {rest.name}, {self.select(needs_floor, b, ZERO).name}"),
        )

    def over_common_denominator(self, numbers: Sequence[Ratio]) -> tuple[list[Whole], Whole]:
        fixed = math.lcm(*(known(number.denom) or 1 for number in numbers))
        varying = list(dict.fromkeys(number.denom for number in numbers if known(number.denom) is None))

        def factor(own: Whole) -> Whole:
            product = whole(fixed // (known(own) or 1))
            for other in varying:
                product = product if other == own else self.times(product, other)
            return product

        return [self.times(num, factor(denom)) for num, denom in numbers], factor(ONE)

    def _select_ratio(self, condition: str, a: Ratio, b: Ratio) -> Ratio:
        if known(a.denom) and known(b.denom):
            nums, denom = self.over_common_denominator([a, b])
            return Ratio(self.select(condition, *nums), denom)
        return Ratio(self.select(condition, a.num, b.num), self.select(condition, a.denom, b.denom))

    def _compare(self, order: str, a: Ratio, b: Ratio) -> str:
        if a.denom == b.denom:
            return self.test(order, a.num, b.num)
        sides = ((a.num, b.denom), (b.num, a.denom))
        if all(INT64_MIN <= bound <= INT64_MAX for side in sides for bound in _product_bounds(*side)):
            return self.test(order, *(self.times(*side) for side in sides))
        wide = ([self.value(f"sext i64 {factor.name} to i128") for factor in side] for side in sides)
        left, right = (self.value(f"mul i128 {x}, {y}") for x, y in wide)
        return self.value(f"icmp {order} i128 {left}, {right}")

    def _reduce(self, number: Ratio) -> Ratio:
        num, denom = number
        if denom == ONE:
            return number
        factor = self.call(common_factor.address, f"i64 {num.name}", f"i64 {denom.name}")
        return Ratio(
            Whole(self.value(f"sdiv i64 {num.name}, {factor}"), min(num.lo, 0), max(num.hi, 0)),
            Whole(self.value(f"sdiv i64 {denom.name}, {factor}"), 1, denom.hi),
        )

    def _reduce_if_large(self, number: Ratio) -> Ratio:
        if known(number.denom) or number.denom.hi <= _MAX_UNREDUCED:
            return number
        cells = self.cell(), self.cell()
        for part, cell in zip(number, cells, strict=True):
            self.store(part.name, cell)
        with self.when(self.test("sgt", number.denom, whole(_MAX_UNREDUCED))):
            for part, cell in zip(reduced := self._reduce(number), cells, strict=True):
                self.store(part.name, cell)
        return Ratio(*(Whole(self.load(cell), part.lo, part.hi) for part, cell in zip(reduced, cells, strict=True)))


def _product_bounds(a: Whole, b: Whole) -> tuple[int, int]:
    corners = [x * y for x in (a.lo, a.hi) for y in (b.lo, b.hi)]
    return min(corners), max(corners)
