"""Traversing terms: topological order, evaluation and substitution."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from . import doubles, terms
from .terms import Term, Value

# For each operation, what it computes, and what builds it.
_OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "not": (operator.not_, terms.not_),
    "and": (operator.and_, terms.and_),
    "or": (operator.or_, terms.or_),
    "ite": (lambda condition, a, b: a if condition else b, terms.ite),
    "add": (operator.add, terms.add),
    "mul": (operator.mul, terms.mul),
    "div": (lambda a, b: Fraction(a, b) if b else Fraction(0), terms.div),
    "floor": (math.floor, terms.floor),
    "floordiv": (lambda a, b: a // b if b else 0, terms.floordiv),
    "mod": (lambda a, b: a % b if b else 0, terms.mod),
    "min": (min, terms.minimum),
    "max": (max, terms.maximum),
    "le": (operator.le, terms.le),
    "eq": (operator.eq, terms.eq),
    "lookup": (lambda index, table: table.at(index), lambda index, table: terms.lookup(index, table.entries)),
    "decision": (lambda answer, asked: answer, terms.decision),
    **doubles.OPERATIONS,
}


def in_order(roots: Iterable[Value], known: Mapping[Term, object] = {}) -> list[Term]:
    """Every term under the roots, each after its arguments. The walk stops short of `known` terms."""
    found: dict[Term, None] = {}
    waiting = list(roots)
    while waiting:
        term = waiting.pop()
        if type(term) is Term and term not in found and term not in known:
            found[term] = None
            waiting.extend(term.args)
    return sorted(found, key=operator.attrgetter("serial"))


def default_of(term: Term) -> Any:
    """A value within a term's bounds, for where its value cannot matter."""
    if term.sort == "bool":
        return False
    return term.lo if term.lo > 0 else term.hi if term.hi < 0 else 0


class Evaluator:
    """The values of terms, given those of variables. A variable that is not given takes its default."""

    def __init__(self, values: Mapping[Term, Any]) -> None:
        self.values = dict(values)

    def __call__(self, value: Value) -> Any:
        if not isinstance(value, Term):
            return value
        values = self.values
        if value not in values:
            for term in in_order([value], values):
                arguments = [values[arg] if type(arg) is Term else arg for arg in term.args]
                values[term] = _OPERATIONS[term.op][0](*arguments) if arguments else default_of(term)
        return values[value]


def substitute(values: Sequence[Value], replacements: Mapping[Term, Value]) -> list[Any]:
    """The values, rebuilt with some of their terms replaced."""
    built = dict(replacements)
    for term in in_order(values, replacements):
        arguments = [built[arg] if isinstance(arg, Term) else arg for arg in term.args]
        built[term] = _OPERATIONS[term.op][1](*arguments) if arguments else term
    return [built[value] if isinstance(value, Term) else value for value in values]


def rebuild(op: str, arguments: Sequence[Any]) -> Any:
    """The operation on these arguments, simplified."""
    return _OPERATIONS[op][1](*arguments)
