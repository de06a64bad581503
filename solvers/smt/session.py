"""The one place where the graph's arithmetic becomes Z3's, and where Z3 is asked anything."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import z3

from ...compiler import graph
from ...compiler.evaluation import in_order
from ...compiler.graph import Term, Value

_WATCHDOG_MS = 60_000
_UNITS = 1_000_000
_MOST_SPREAD = 32


class GaveUp(Exception):
    """Z3 spent its budget without an answer."""


class Session:
    """A Z3 context of its own, with a budget in Z3's resource units."""

    def __init__(self, effort: float) -> None:
        self.context = z3.Context()
        self.effort = effort
        self.terms: dict[Term, Any] = {}
        self.variables: list[Term] = []
        self.left = self._counted = 0
        self.refill()

    def refill(self, share: float = 1) -> None:
        self.left = int(self.effort * share * _UNITS)

    def __call__(self, value: Value) -> Any:
        if isinstance(value, bool):
            return z3.BoolVal(value, self.context)
        if not isinstance(value, Term):
            return (z3.IntVal if isinstance(value, int) else z3.RealVal)(str(value), self.context)
        for term in in_order([value], self.terms):
            self.terms[term] = self._translated(term)
        return self.terms[value]

    def copy_of(self, variable: Term, name: str) -> Any:
        return {"bool": z3.Bool, "int": z3.Int, "real": z3.Real}[variable.sort](name, self.context)

    def real(self, value: Value) -> Any:
        if not isinstance(value, Term):
            return self(Fraction(value))
        return z3.ToReal(self(value)) if value.sort == "int" else self(value)

    def _translated(self, term: Term) -> Any:
        op = term.op
        if op == "var":
            self.variables.append(term)
            return self.copy_of(term, f"v{len(self.variables)}")
        if op in ("not", "and", "or"):
            return {"not": z3.Not, "and": z3.And, "or": z3.Or}[op](*map(self, term.args))
        if op == "decision":
            return self(term.args[0])
        if op == "floor":
            return z3.ToInt(self(term.args[0]))
        operands = term.args[1:] if op == "ite" else term.args
        in_reals = op == "div" or any(graph.sort_of(operand) == "real" for operand in operands)
        convert = self.real if in_reals else self
        a, b = map(convert, operands)
        for table, other in ((operands[0], b), (operands[1], a)) if op == "mul" else ():
            if isinstance(table, Term) and _constants_in(table) <= _MOST_SPREAD:
                return self._spread(table, other, convert)
        match op:
            case "ite":
                return z3.If(self(term.args[0]), a, b)
            case "add" | "mul":
                return a + b if op == "add" else a * b
            case "min" | "max":
                return z3.If(a <= b, a, b) if op == "min" else z3.If(a >= b, a, b)
            case "le" | "eq":
                return a <= b if op == "le" else a == b
        # Z3 lets x / 0 be anything, and rounds toward minus infinity only for a positive divisor.
        positive = a % b if op == "mod" else a / b
        if graph.low(operands[1]) > 0:
            return positive
        negative = -(-a % -b) if op == "mod" else -a / -b
        return z3.If(b > 0, positive, z3.If(b < 0, negative, self.real(0) if in_reals else self(0)))

    def _spread(self, table: Value, factor: Any, convert: Any) -> Any:
        """A choice among constants, times `factor`, as a choice among products. That keeps it linear."""
        if not isinstance(table, Term):
            return convert(table) * factor
        condition, *ways = table.args
        return z3.If(self(condition), *(self._spread(way, factor, convert) for way in ways))

    def bounds(self, variables: Iterable[Term]) -> list[Any]:
        """The graph was simplified on the strength of these, so every query must assert them."""
        found = []
        for variable in variables:
            if variable.sort != "bool":
                edge = self.real if variable.sort == "real" else self
                if not isinstance(variable.lo, float):
                    found.append(self(variable) >= edge(variable.lo))
                if not isinstance(variable.hi, float):
                    found.append(self(variable) <= edge(variable.hi))
        return found

    def all_of(self, formulas: Iterable[Any]) -> Any:
        return z3.And(*formulas, self.context)

    def limited(self, solver: Any, units: int) -> Any:
        # Ctrl-C is Python's to handle.
        solver.set(rlimit=max(1, min(units, 2**32 - 1)), timeout=_WATCHDOG_MS, ctrl_c=False)
        return solver

    def check(self, solver: Any, *assumptions: Any, share: float = 1) -> Any:
        """A model, or None if there is none. Raises `GaveUp` if Z3 cannot tell."""
        if self.left <= 0:
            raise GaveUp
        answer = self.limited(solver, int(self.left * share)).check(*assumptions)
        statistics = solver.statistics()
        if "rlimit count" in statistics.keys():  # noqa: SIM118
            counted = statistics.get_key_value("rlimit count")
            self.left -= max(100, counted - self._counted)
            self._counted = counted
        if answer == z3.unsat:
            return None
        if answer == z3.sat:
            return solver.model()
        raise GaveUp

    def solver(self) -> Any:
        return z3.SimpleSolver(ctx=self.context)

    def find(self, *formulas: Any) -> Any:
        """A model of the formulas within the variables' bounds, or None. Two of Z3's methods get a turn."""
        facts = [*formulas, *self.bounds(self.variables)]
        first, second = self.solver(), z3.Solver(ctx=self.context)
        first.add(facts)
        try:
            return self.check(first, share=0.5)
        except GaveUp:
            second.add(facts)
            return self.check(second)

    def values(self, model: Any, variables: Iterable[Term]) -> dict[Term, Any]:
        return {variable: value_in(model, self(variable), variable) for variable in variables}


def _constants_in(value: Value, depth: int = 0) -> float:
    """How many constants a tree of `ite` chooses among; infinite if it is anything else."""
    if not isinstance(value, Term):
        return 1
    if value.op != "ite" or depth > 8:
        return graph.INF
    return _constants_in(value.args[1], depth + 1) + _constants_in(value.args[2], depth + 1)


def value_in(model: Any, constant: Any, variable: Term) -> Any:
    """A variable's value in a model. Raises `GaveUp` for an irrational one, which no rule can be given."""
    value = model.eval(constant, model_completion=True)
    if variable.sort == "bool":
        return z3.is_true(value)
    if z3.is_algebraic_value(value):
        raise GaveUp
    number = value.as_long() if variable.sort == "int" else Fraction(value.as_fraction())
    return min(max(number, variable.lo), variable.hi)  # It is out of bounds only if the query never used it.


def is_true(model: Any, formula: Any) -> bool:
    return bool(z3.is_true(model.eval(formula, model_completion=True)))
