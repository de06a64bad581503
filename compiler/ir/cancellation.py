"""Deciding a comparison whose sides cancel, as they do when rules only move amounts from place to place.

A number is expanded to a sum of monomials: a product of truth values, each 0 or 1, and at most one opaque number. Two
sides whose expansions differ by a constant do so for all values. Z3 would have to split cases on every truth value.
"""

from contextlib import suppress
from fractions import Fraction

from . import terms
from .evaluate import in_order, substitute
from .terms import Term, Truth, Value

Polynomial = dict[tuple[frozenset[Term], Term | None], int | Fraction]

_MIN_TERMS = 300  # Z3 needs no help with fewer.
_MAX_WORK = 3_000_000  # monomials
_MAX_COMPARISONS = 4
_ONE = frozenset[Term](), None


class _TooLong(Exception):
    pass


class _Expander:
    def __init__(self) -> None:
        self.found: dict[Term, Polynomial] = {}
        self.work = 0

    def expand(self, root: Value) -> Polynomial:
        if not isinstance(root, Term):
            return {_ONE: root + 0} if root else {}
        pending = [root]
        while pending:
            term = pending[-1]
            if missing := [arg for arg in _expanded_arguments(term) if isinstance(arg, Term) and arg not in self.found]:
                pending += missing
            elif pending.pop() not in self.found:
                self.found[term] = self._expand_one(term)
        return self.found[root]

    def _expand_one(self, term: Term) -> Polynomial:
        match term.op, list(map(self.expand, _expanded_arguments(term))):
            case _, []:
                return {(frozenset([term]), None) if term.sort == "bool" else (frozenset(), term): 1}
            case "not", [a]:
                return self.add({_ONE: 1}, a, -1)
            case "add", [a, b]:
                return self.add(a, b, 1)
            case "or", [a, b]:
                return self.add(self.add(a, b, 1), self._multiply(a, b), -1)
            case "ite", [condition, a, b]:
                return self.add(b, self._multiply(condition, self.add(a, b, -1)), 1)
            case _, parts:
                return self._multiply(*parts[::-1])

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > _MAX_WORK:
            raise _TooLong

    def add(self, a: Polynomial, b: Polynomial, factor: int) -> Polynomial:
        self._spend(len(a) // 8 + len(b))
        total = a.copy()
        for monomial, coefficient in b.items():
            total[monomial] = total.get(monomial, 0) + factor * coefficient
            if not total[monomial]:
                del total[monomial]
        return total

    def _multiply(self, a: Polynomial, b: Polynomial) -> Polynomial:
        """`a` has no opaque numbers."""
        self._spend(len(a) * len(b))
        product: Polynomial = {}
        for (truths, _), x in a.items():
            for (others, number), y in b.items():
                monomial = truths | others, number
                product[monomial] = product.get(monomial, 0) + x * y
        return {monomial: coefficient for monomial, coefficient in product.items() if coefficient}


def _expanded_arguments(term: Term) -> tuple[Value, ...]:
    is_linear = term.op in ("not", "and", "or", "ite", "add") or (term.op == "mul" and type(term.args[1]) is not Term)
    return term.args if is_linear else ()


def cancel(claim: Truth) -> Truth:
    """The claim, with those of its last few comparisons that cancel replaced by their truth values."""
    if len(found := in_order([claim])) < _MIN_TERMS:
        return claim
    expander, decided = _Expander(), dict[Term, Value]()
    with suppress(_TooLong):
        for term in [each for each in reversed(found) if each.op in ("eq", "le")][:_MAX_COMPARISONS]:
            difference = expander.add(expander.expand(term.args[0]), expander.expand(term.args[1]), -1)
            if difference.keys() <= {_ONE}:
                decided[term] = (terms.eq if term.op == "eq" else terms.le)(difference.get(_ONE, 0), 0)
    simpler: Truth = substitute([claim], decided)[0] if decided else claim
    return simpler
