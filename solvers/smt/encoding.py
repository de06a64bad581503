"""The one place where the IR's arithmetic becomes Z3's.

A number whose denominator is known is held as an integer, scaled up by it. That is more precise than
a real, and Z3 can search for ever on a floor that mixes the two.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product
from typing import Any

import z3

from ...compiler.ir import doubles, terms
from ...compiler.ir.evaluate import in_order
from ...compiler.ir.terms import Term, Value
from .rounding import Rounding

_MAX_SPREAD = 32
_MAX_RELATED_PRODUCTS = 40


class Encoding:
    """With `name_products`, a product of two unknowns is a new unknown, and `definitions` say what it equals.

    Z3 often proves more, and sooner, from a few linear `laws` of those products than from the definitions.
    """

    def __init__(self, name_products: bool = False, context: Any = None) -> None:
        self.context = context or z3.Context()
        self.name_products = name_products
        self.terms: dict[Term, Any] = {}
        self.variables: list[Term] = []
        self.products: list[Term] = []
        self.definitions: list[Any] = []
        self.rounding = Rounding(self)
        self._numerals: dict[int | Fraction, Any] = {}
        self._bounds: dict[Term, list[Any]] = {}
        self._laws: dict[object, list[Any]] = {}

    def __call__(self, value: Value) -> Any:
        """A truth value, or a number as it is held."""
        if isinstance(value, bool):
            return z3.BoolVal(value, self.context)
        if not isinstance(value, Term):
            if value not in self._numerals:
                self._numerals[value] = z3.IntVal(str(value.numerator), self.context)
            return self._numerals[value]
        for term in in_order([value], self.terms):
            self.terms[term] = self._translated(term)
            self.rounding.follow(term)
        return self.terms[value]

    def scaled(self, value: Value, den: int | None) -> Any:
        """`value` as an integer count of 1/`den`, which it is a multiple of; or, for None, as a real."""
        own = terms.denominator(value)
        if terms.sort_of(value) == "bool" or own == den:
            return self(value)
        if not isinstance(value, Term):
            return z3.RealVal(str(value), self.context) if den is None else self(int(value * den))
        assert own is not None
        if den is None:
            return z3.ToReal(self(value)) if own == 1 else z3.ToReal(self(value)) * self.real(Fraction(1, own))
        return self(value) * self(den // own)

    def real(self, value: Value) -> Any:
        return self.scaled(value, None)

    def unknown(self, like: Term, name: str) -> Any:
        return (z3.Bool if like.sort == "bool" else z3.Real if like.den is None else z3.Int)(name, self.context)

    def _translated(self, term: Term) -> Any:
        op, args = term.op, term.args
        if op in doubles.OPERATIONS:
            return self.rounding.translate(term)
        match op:
            case "le" | "eq" if any(map(self.rounding.is_double, args)):
                a, b = map(self.rounding.value, args)
                return a <= b if op == "le" else a == b
            case "var":
                self.variables.append(term)
                return self.unknown(term, f"v{len(self.variables)}")
            case "not":
                return z3.BoolRef(z3.Z3_mk_not(self.context.ref(), self(args[0]).ast), self.context)
            case "and" | "or":
                return self._connective(z3.Z3_mk_and if op == "and" else z3.Z3_mk_or, [self(arg) for arg in args])
            case "decision":
                return self(args[0])
            case "floor":
                return z3.ToInt(self(args[0])) if args[0].den is None else self(args[0]) / self(args[0].den)
            case "ite":
                return self._ite(self(args[0]), self.scaled(args[1], term.den), self.scaled(args[2], term.den))
            case "mul":
                return self._product(term)
            case "lookup":
                return self.look_up(self(args[0]), args[1].entries, term.den)
        den = terms.common_denominator(*args) if term.sort == "bool" else term.den
        a, b = (self.scaled(arg, den) for arg in args)
        match op:
            case "add":
                return a + b
            case "min" | "max":
                return self._ite(a <= b if op == "min" else a >= b, a, b)
            case "le" | "eq":
                return a <= b if op == "le" else a == b
        # Z3 lets x / 0 be anything, and rounds toward minus infinity only for a positive divisor.
        positive = a % b if op == "mod" else a / b
        if terms.low(args[1]) > 0:
            return positive
        negative = -(-a % -b) if op == "mod" else -a / -b
        return z3.If(b > 0, positive, z3.If(b < 0, negative, self.scaled(0, den)))

    # z3.And, z3.Or and z3.If spend most of their time on coercions, which terms of known sorts do not need.

    def _connective(self, make: Any, parts: list[Any]) -> Any:
        array = (z3.Ast * len(parts))(*(part.ast for part in parts))
        return z3.BoolRef(make(self.context.ref(), len(parts), array), self.context)

    def _ite(self, condition: Any, a: Any, b: Any) -> Any:
        made = z3.Z3_mk_ite(self.context.ref(), condition.ast, a.ast, b.ast)
        return (z3.BoolRef if isinstance(a, z3.BoolRef) else z3.ArithRef)(made, self.context)

    def look_up(self, index: Any, entries: Sequence[int | Fraction], den: int | None) -> Any:
        """A balanced tree of comparisons, with a leaf for each run of equal entries."""
        starts = [k for k, entry in enumerate(entries) if k == 0 or entry != entries[k - 1]]

        def tree(first: int, stop: int) -> Any:
            if stop - first == 1:
                return self.scaled(entries[starts[first]], den)
            middle = (first + stop) // 2
            is_early = z3.BoolRef(z3.Z3_mk_lt(self.context.ref(), index.ast, self(starts[middle]).ast), self.context)
            return self._ite(is_early, tree(first, middle), tree(middle, stop))

        return tree(0, len(starts))

    def _product(self, term: Term) -> Any:
        dens = [None if term.den is None else terms.denominator(arg) for arg in term.args]
        factors = [self.scaled(arg, den) for arg, den in zip(term.args, dens, strict=True)]
        for k in (1, 0):
            if _constants_in(term.args[k]) <= _MAX_SPREAD:
                return self._spread(term.args[k], dens[k], factors[1 - k])
        if not self.name_products:
            return factors[0] * factors[1]
        self.products.append(term)
        name = self.unknown(term, f"p{len(self.products)}")
        self.definitions.append(name == factors[0] * factors[1])
        return name

    def _spread(self, table: Value, den: int | None, factor: Any) -> Any:
        """A choice among constants, times `factor`, as a choice among products. That keeps it linear."""
        if not isinstance(table, Term):
            return self.scaled(table, den) * factor
        condition, *ways = table.args
        return self._ite(self(condition), *(self._spread(way, den, factor) for way in ways))

    def laws(self) -> Iterator[Any]:
        """What is true of the named products, and linear."""
        for term in self.products:
            if term not in self._laws:
                self._laws[term] = list(self._laws_of(term))
            yield from self._laws[term]
        for pair in combinations(self.products[:_MAX_RELATED_PRODUCTS], 2):
            if pair not in self._laws:
                self._laws[pair] = list(self._laws_between(*pair))
            yield from self._laws[pair]

    def _laws_of(self, term: Term) -> Iterator[Any]:
        """(a - its bound) * (b - its bound) has a known sign; and so has a * b, given theirs."""
        whole, a, b = map(self.real, (term, *term.args))
        edges = (
            [(edge, side) for edge, side in ((x.lo, 1), (x.hi, -1)) if not isinstance(edge, float)] for x in term.args
        )
        for (i, first), (j, second) in product(*edges):
            gap = whole - a * self.real(j) - b * self.real(i) + self.real(i * j)
            yield gap >= 0 if first == second else gap <= 0
        yield (whole == 0) == z3.Or(a == 0, b == 0)
        yield (whole > 0) == z3.Or(z3.And(a > 0, b > 0), z3.And(a < 0, b < 0))

    def _laws_between(self, first: Term, second: Term) -> Iterator[Any]:
        """Multiplying by the same factor keeps an order, or reverses it."""
        for (shared, x), (other, y) in product((first.args, first.args[::-1]), (second.args, second.args[::-1])):
            if shared is other:
                factor, before, after = (
                    self.real(shared),
                    self.real(x) - self.real(y),
                    self.real(first) - self.real(second),
                )
                yield z3.Implies(before == 0, after == 0)
                yield (after > 0) == z3.Or(z3.And(factor > 0, before > 0), z3.And(factor < 0, before < 0))
                yield (after < 0) == z3.Or(z3.And(factor > 0, before < 0), z3.And(factor < 0, before > 0))

    def bounds(self, variables: Iterable[Term]) -> list[Any]:
        """Terms were simplified using these bounds, so every query must assert them."""
        for variable in (numbers := [v for v in variables if v.sort != "bool"]):
            if variable not in self._bounds:
                lo, hi = (
                    None if isinstance(e, float) else _on_grid(e, variable, up)
                    for e, up in ((variable.lo, True), (variable.hi, False))
                )
                self._bounds[variable] = [self(variable) >= self.scaled(lo, variable.den)] if lo is not None else []
                self._bounds[variable] += [self(variable) <= self.scaled(hi, variable.den)] if hi is not None else []
        return [bound for variable in numbers for bound in self._bounds[variable]]

    def all_of(self, formulas: Iterable[Any]) -> Any:
        return z3.And(*formulas, self.context)


def _on_grid(edge: int | Fraction, variable: Term, upward: bool) -> int | Fraction:
    if variable.den is None:
        return edge
    return Fraction(-(-edge * variable.den // 1) if upward else edge * variable.den // 1, variable.den)


def _constants_in(value: Value, depth: int = 0) -> float:
    """How many constants a tree of `ite` chooses among; infinite if it is anything else."""
    if not isinstance(value, Term):
        return 1
    if value.op != "ite" or depth > 8:
        return terms.INF
    return _constants_in(value.args[1], depth + 1) + _constants_in(value.args[2], depth + 1)
