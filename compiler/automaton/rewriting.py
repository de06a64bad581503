"""Rewriting terms so that as much as possible is known early, and simplifying them under a path condition."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from operator import attrgetter
from typing import Any

from ..ir import terms
from ..ir.evaluate import in_order, rebuild
from ..ir.terms import Amount, Bound, Term, Truth, Value
from ..symbolic.core.values import TooBig

_ASSOCIATIVE = ("add", "and", "or", "min", "max")
_CONNECTIVES = ("and", "or", "not", "ite")
_MAX_ADDENDS = 300
_MAX_CASES = 8  # of a choice among constants that is compared case by case
LAST = 2**30  # the depth of a total, which keeps it apart from all that is added to it
MAX_WORK = 3_000_000  # terms visited

Linear = dict[Term | None, int | Fraction]  # the coefficient of each addend, and under None the constant


class Normaliser:
    """Builds terms with sums and the like grouped by depth: the position of the last site that a term reads."""

    def __init__(self) -> None:
        self.depths: dict[Term, int] = {}
        self.work = 0
        self._linear: dict[Term, Linear] = {}

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise TooBig("so much looping and branching in one step", "do less in each step")

    def depth(self, value: Value | None) -> int:
        """-1 for a constant."""
        if not isinstance(value, Term):
            return -1
        depths = self.depths
        if value not in depths:
            for term in in_order([value], depths):
                depths[term] = max((depths[arg] for arg in term.args if type(arg) is Term), default=-1)
        return depths[value]

    def build(self, op: str, arguments: Sequence[Any]) -> Any:
        if op in _ASSOCIATIVE:
            groups = self._groups(op, arguments[0])
            for depth, part in self._groups(op, arguments[1]).items():
                groups[depth] = rebuild(op, (groups[depth], part)) if depth in groups else part
            return reduce(lambda a, b: rebuild(op, (a, b)), (groups[depth] for depth in sorted(groups)))
        if op == "mul" and not isinstance(arguments[1], Term):
            groups = self._groups("add", arguments[0])
            return terms.total(terms.mul(groups[depth], arguments[1]) for depth in sorted(groups))
        if op == "ite" and isinstance(arguments[0], Term) and self.depth(arguments[1]) == LAST:
            return self._factored(*arguments) if arguments[1].sort != "bool" else terms.ite(*arguments)
        if op == "eq" and not isinstance(arguments[1], Term):
            return self._equals(arguments[0], arguments[1], _MAX_CASES)
        return rebuild(op, arguments)

    def _equals(self, value: Value, constant: Value, cases: int) -> Any:
        """A test of an enum becomes the condition that chose it, which a path may be known to meet."""
        if isinstance(value, Term) and value.op == "ite" and cases and not all(type(a) is Term for a in value.args):
            return terms.ite(value.args[0], *(self._equals(arg, constant, cases - 1) for arg in value.args[1:]))
        return terms.eq(value, constant)

    def _groups(self, op: str, value: Any) -> dict[int, Any]:
        groups = {}
        while isinstance(value, Term) and value.op == op:
            early, late = sorted(value.args, key=self.depth)
            if self.depth(early) == self.depth(late):
                break
            groups[self.depth(late)], value = late, early
        self.spend(len(groups))
        return groups | {self.depth(value): value}

    def _factored(self, condition: Term, a: Amount, b: Amount) -> Any:
        """`x + (p if condition else q)` for `x + p if condition else x + q`, where `x` is a total."""
        first, second = self.linear(a), self.linear(b)
        common: Linear = {atom: k for atom, k in first.items() if self.depth(atom) == LAST and second.get(atom) == k}
        if not common:
            return terms.ite(condition, a, b)
        rests = [self.sum_of({atom: k for atom, k in form.items() if atom not in common}) for form in (first, second)]
        return self.build("add", (self.sum_of(common), terms.ite(condition, *rests)))

    def linear(self, value: Amount) -> Linear:
        if not isinstance(value, Term):
            return {None: value}
        known, waiting = self._linear, [value]
        while waiting:
            term = waiting.pop()
            is_scaled = term.op == "mul" and not isinstance(term.args[1], Term)
            parts = term.args if term.op == "add" or is_scaled else ()
            if missing := [part for part in parts if isinstance(part, Term) and part not in known]:
                waiting += [term, *missing]
            elif term not in known:
                known[term] = self._linear_of(term, is_scaled) if parts else {term: 1}
        return known[value]

    def _linear_of(self, term: Term, is_scaled: bool) -> Linear:
        form = {atom: times * (term.args[1] if is_scaled else 1) for atom, times in self.linear(term.args[0]).items()}
        for atom, times in () if is_scaled else self.linear(term.args[1]).items():
            form[atom] = form.get(atom, 0) + times
        return {atom: times for atom, times in form.items() if times} if len(form) <= _MAX_ADDENDS else {term: 1}

    def sum_of(self, form: Linear) -> Amount:
        atoms = sorted((atom for atom in form if atom is not None), key=lambda atom: (self.depth(atom), atom.serial))
        total: Amount = form.get(None, 0)
        for atom in atoms:
            total = self.build("add", (total, terms.mul(atom, form[atom])))
        return total

    def substitute(self, values: Sequence[Value], replacements: Mapping[Term, Value]) -> list[Any]:
        """The values in normal form, with some of their terms replaced."""
        built = dict(replacements)
        for term in (found := in_order(values, replacements)):
            arguments = [built[arg] if type(arg) is Term else arg for arg in term.args]
            built[term] = self.build(term.op, arguments) if arguments else term
        self.spend(len(found))
        return [built[value] if isinstance(value, Term) else value for value in values]


class Specialiser:
    """Simplifies terms under what is known at one place. Of those before `depth`, it only resolves the branches."""

    def __init__(self, normaliser: Normaliser, depth: int) -> None:
        self.normaliser, self.depth = normaliser, depth
        self._known: dict[Term, Value] = {}
        self._ranges: dict[Term, tuple[Bound, Bound]] = {}
        self._built: dict[Term, Any] = {}

    def assuming(self, truth: Truth) -> "Specialiser":
        if truth is True:
            return self
        other = Specialiser(self.normaliser, self.depth)
        other._known, other._ranges = dict(self._known), dict(self._ranges)
        waiting = [(truth, True)]
        for term, holds in waiting:
            if not isinstance(term, Term) or term in other._known:
                continue
            other._known[term] = holds
            if term.op == "not":
                waiting.append((term.args[0], not holds))
            elif term.op == ("and" if holds else "or"):
                waiting += [(arg, holds) for arg in term.args]
            elif term.op == "le" or (term.op == "eq" and holds):
                other._narrow(term, holds)
        self.normaliser.spend(len(waiting))
        return other

    def assign(self, values: Mapping[Term, Value]) -> None:
        """Give values to variables that no term so far has read."""
        self._known |= values

    def _range(self, value: Amount) -> tuple[Bound, Bound]:
        return self._ranges.get(value, (value.lo, value.hi)) if isinstance(value, Term) else (value, value)

    def _narrow(self, comparison: Term, holds: bool) -> None:
        for k, (number, limit) in enumerate((comparison.args, comparison.args[::-1])):
            if isinstance(number, Term) and number.sort == "int" and type(limit) is int:
                lo, hi = self._range(number)
                if comparison.op == "eq":
                    self._ranges[number] = limit, limit
                elif (k == 0) == holds:
                    self._ranges[number] = lo, min(hi, limit - (not holds))
                else:
                    self._ranges[number] = max(lo, limit + (not holds)), hi

    def _decided(self, term: Any) -> Any:
        if not isinstance(term, Term) or term.op not in ("le", "eq") or term in self._known:
            return self._known.get(term, term) if isinstance(term, Term) else term
        (lo, hi), (other_lo, other_hi) = map(self._range, term.args)
        if lo > other_hi or (term.op == "eq" and hi < other_lo):
            return False
        return True if hi <= other_lo and (term.op == "le" or lo >= other_hi) else term

    def __call__(self, values: Iterable[Value]) -> list[Any]:
        built, depth, found = self._built, self.normaliser.depth, list[Term]()
        waiting = list(given := list(values))
        while waiting:
            term = waiting.pop()
            if type(term) is Term and term not in built:
                built[term] = self._decided(term)
                if built[term] is term and term.args and (term.op in _CONNECTIVES or depth(term) >= self.depth):
                    found.append(term)
                    waiting += term.args
        for term in sorted(found, key=attrgetter("serial")):
            arguments = [built[arg] if type(arg) is Term else arg for arg in term.args]
            if any(new is not old for new, old in zip(arguments, term.args, strict=True)):
                built[term] = self._decided(self.normaliser.build(term.op, arguments))
        self.normaliser.spend(len(found))
        return [built[value] if isinstance(value, Term) else value for value in given]
