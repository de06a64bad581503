"""Z3 queries, within a budget of Z3's own resource units, which do not depend on the machine's speed."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any

import z3

from ...compiler.ir.terms import Term
from ...language.core.runtime import runtime
from .encoding import Encoding

_UNITS = 2_000_000  # for each point of effort
_MAX_REFINEMENTS = 24  # of what Z3 knows about rounding, for one query
_UNITS_PER_LEMMA = 2000
WATCHDOG = 60  # seconds, for one query


class GaveUp(Exception):
    """Z3 spent its budget without an answer."""


class Irrational(GaveUp):
    """Z3's model has a number that is no fraction, so no rule can be given it. More effort would find it again."""

    def __init__(self, near: float) -> None:
        self.near = near


@contextmanager
def _temporarily(solver: Any, facts: list[Any]) -> Iterator[None]:
    solver.push()
    try:
        solver.add(facts)
        yield
    finally:
        solver.pop()


class Session(Encoding):
    def __init__(self, effort: float, name_products: bool = False, seconds: int = WATCHDOG) -> None:
        super().__init__(name_products)
        self.effort, self.seconds = effort, seconds
        self.left = self._counted = 0
        self.refill()

    def refill(self, share: float = 1) -> None:
        self.left = int(self.effort * share * _UNITS)

    def solver(self) -> Any:
        return z3.SimpleSolver(ctx=self.context)

    def check(self, solver: Any, share: float = 1) -> Any:
        """A model, or None if there is none. Raises `GaveUp` if Z3 cannot tell."""
        applications = self.rounding.applications(solver.assertions()) if self.rounding.functions else []
        if not applications:
            model = self._solve(solver, share)
            if model is not None and applications is None:
                raise GaveUp
            return model
        rounding = self.rounding
        with _temporarily(solver, list(rounding.laws(applications, self._numerals))):
            for _ in range(_MAX_REFINEMENTS):
                model = self._solve(solver, share)
                if model is None or not (lemmas := rounding.refine(applications, model)):
                    return model
                self.left -= _UNITS_PER_LEMMA * len(lemmas)
                solver.add(lemmas + rounding.corrected(applications, model))
                with _temporarily(solver, rounding.pins(model)):  # Often only the last bits of the model were wrong.
                    model = self._solve(solver, share)
                    if model is not None and not rounding.refine(applications, model):
                        return model
        raise GaveUp

    def _solve(self, solver: Any, share: float) -> Any:
        if self.left <= 0:
            raise GaveUp
        solver.set(rlimit=max(1, min(int(self.left * share), 2**32 - 1)), timeout=1000 * self.seconds, ctrl_c=False)
        started = time.monotonic()
        answer, statistics = solver.check(), solver.statistics()
        if "rlimit count" in statistics.keys():  # noqa: SIM118
            counted = statistics.get_key_value("rlimit count")
            self.left -= max(100, counted - self._counted)
            self._counted = counted
        if answer == z3.unsat:
            return None
        if answer == z3.sat:
            return solver.model()
        is_late = time.monotonic() - started > 0.9 * self.seconds
        runtime.met_machine_limit |= is_late or "memory" in solver.reason_unknown()
        raise GaveUp

    def _ask(self, solver: Any, facts: list[Any], share: float) -> Any:
        solver.add(facts)
        return self.check(solver, share)

    def find(self, *formulas: Any, roughly: bool = False) -> Any:
        """A model of the formulas within the variables' bounds, or None if there is none.

        A model that is found `roughly` obeys only the linear laws of products, so it may be spurious.
        """
        facts = [*formulas, *self.laws(), *self.bounds(self.variables)]
        if self.definitions:
            with suppress(GaveUp):
                model = self._ask(self.solver(), facts, 0.5)
                if model is None or roughly:
                    return model
        facts += self.definitions
        try:
            model = self._ask(self.solver(), facts, 0.5)
        except GaveUp:
            model = self._ask(z3.Solver(ctx=self.context), facts, 1)
        return model if model is None else self._round_irrationals(model, facts)

    def _round_irrationals(self, model: Any, facts: list[Any]) -> Any:
        """Another model of the facts, with a nearby fraction for each irrational variable that allows one."""
        reals = [self(variable) for variable in self.variables if variable.sort == "real"]
        with suppress(GaveUp):
            for _ in reals:
                values = ((constant, model.eval(constant)) for constant in reals)
                found = next(((constant, value) for constant, value in values if z3.is_algebraic_value(value)), None)
                if found is None:
                    break
                constant, middle = found[0], found[1].approx(20).as_fraction()
                near = [round(middle, digits) + Fraction(k, 10**digits) for digits in (0, 3, 9) for k in (-1, 0, 1)]
                facts = [*facts, z3.Or([constant == z3.RealVal(str(number), self.context) for number in near])]
                if (rounded := self._ask(z3.Solver(ctx=self.context), facts, 0.5)) is None:
                    break
                model = rounded
        return model

    def values(self, model: Any, variables: Iterable[Term]) -> dict[Term, Any]:
        return {variable: value_in(model, self(variable), variable) for variable in variables}


def value_in(model: Any, constant: Any, variable: Term) -> Any:
    """A variable's value in a model. Raises `Irrational` if it is no fraction."""
    value = model.eval(constant, model_completion=True)
    if variable.sort == "bool":
        return z3.is_true(value)
    if z3.is_algebraic_value(value):
        raise Irrational(float(value.approx(20).as_fraction()))
    if variable.sort == "int":
        return value.as_long()
    return Fraction(value.as_fraction()) if variable.den is None else Fraction(value.as_long(), variable.den)


def is_true(model: Any, formula: Any) -> bool:
    return bool(z3.is_true(model.eval(formula, model_completion=True)))
