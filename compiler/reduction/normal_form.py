"""Normal forms of terms, in which the order of a sum, a conjunction or a sorting network's inputs leaves no trace.

Terms with the same normal form have the same value. The converse need not hold.

| Terms | Normal form |
|---|---|
| Numbers | A linear combination of atoms. `a if c else b` is `b` plus the atom (`c`, `a - b`). |
| Truth values | A reduced ordered binary decision diagram over atoms. |
| `min` and `max` | The diagram of the same formula in `and` and `or`. By the zero-one principle, it fixes the value. |
| Anything else | An atom: the operation, and the normal forms of its arguments. |
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from ..ir import terms
from ..ir.evaluate import in_order
from ..ir.terms import Term, Value

Linear: TypeAlias = frozenset[tuple[int, int | Fraction]]  # the coefficient of each atom, by its number
Form: TypeAlias = Linear | int  # a truth value's is a node of the diagram

_FALSE, _TRUE = 0, 1
_ONE = -1  # the atom of a constant


class TooMuchWork(Exception):
    """The budget of steps is spent."""


class Normaliser:
    """Its forms can be compared only with each other."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._atoms: dict[Hashable, int] = {}
        self._nodes: list[tuple[float, int, int]] = [(terms.INF, _FALSE, _FALSE), (terms.INF, _TRUE, _TRUE)]
        self._node_numbers: dict[tuple[float, int, int], int] = {}
        self._choices: dict[tuple[int, int, int], int] = {}
        self._lattices: dict[Form, int] = {}  # the diagram of each form that is a min or a max
        self._factors: dict[Form, list[Form]] = {}  # of each form that is a product

    def spend(self, work: int) -> None:
        self.budget -= work
        if self.budget < 0:
            raise TooMuchWork

    def forms(self, values: Sequence[Value], renaming: Mapping[Term, Term]) -> dict[Term, Form]:
        """The form of each term under the values, with its variables renamed. Terms with none of them are atoms."""
        forms: dict[Term, Form] = {}
        affected = set(renaming)
        for term in in_order(values):
            self.spend(1)
            if any(arg in affected for arg in term.args if isinstance(arg, Term)):
                affected.add(term)
                forms[term] = self._compound(term, [self.form(arg, forms) for arg in term.args])
            else:
                forms[term] = self._atom(renaming.get(term, term), term.sort == "bool")
        return forms

    def form(self, value: Any, forms: Mapping[Term, Form]) -> Any:
        if isinstance(value, Term):
            return forms[value]
        if isinstance(value, bool):
            return _TRUE if value else _FALSE
        if isinstance(value, int | Fraction):
            return frozenset({(_ONE, value)} if value else ())
        return value

    def _compound(self, term: Term, args: list[Any]) -> Any:
        is_truth = term.sort == "bool"
        match term.op:
            case "not":
                return self._choose(args[0], _FALSE, _TRUE)
            case "and":
                return self._choose(args[0], args[1], _FALSE)
            case "or":
                return self._choose(args[0], _TRUE, args[1])
            case "ite" if is_truth:
                return self._choose(*args)
            case "ite" if operation := _extreme_in(term):
                return self._extreme(operation, args[1], args[2])
            case "ite":
                return self._plus(args[2], self._atom(("if", args[0], self._plus(args[1], args[2], -1)), False))
            case "add":
                return self._plus(*args)
            case "mul" if not isinstance(factor := term.args[1], Term):
                return self._plus(frozenset(), args[0], factor)
            case "mul":
                factors = [factor for arg in args for factor in self._factors.get(arg, [arg])]
                self._factors[product := self._atom(("mul", frozenset(Counter(factors).items())), False)] = factors
                return product
            case "min" | "max":
                return self._extreme(term.op, *args)
            case "eq":
                return self._atom(("eq", frozenset(args)), True)
        return self._atom((term.op, *args), is_truth)

    def _atom(self, key: Hashable, is_truth: bool) -> Any:
        number = self._atoms.setdefault(key, len(self._atoms))
        return self._node(-number, _TRUE, _FALSE) if is_truth else frozenset({(number, 1)})

    def _plus(self, a: Linear, b: Linear, times: int | Fraction = 1) -> Linear:
        self.spend((len(a) + len(b)) // 8)
        total = dict(a)
        for atom, coefficient in b:
            total[atom] = total.get(atom, 0) + times * coefficient
        return frozenset(item for item in total.items() if item[1])

    def _extreme(self, operation: str, a: Form, b: Form) -> Form:
        x, y = (self._lattices.get(form) or self._atom(("leaf", form), True) for form in (a, b))
        node = self._choose(x, y, _FALSE) if operation == "min" else self._choose(x, _TRUE, y)
        form: Form = self._atom(("lattice", node), False)
        self._lattices[form] = node
        return form

    def _node(self, level: float, yes: int, no: int) -> int:
        """Newer atoms are tested first, so adding one to a conjunction makes one node."""
        if yes == no:
            return yes
        if (key := (level, yes, no)) not in self._node_numbers:
            self._node_numbers[key] = len(self._nodes)
            self._nodes.append(key)
        return self._node_numbers[key]

    def _choose(self, test: int, yes: int, no: int) -> int:
        """The diagram of `yes if test else no`."""
        if test in (_TRUE, _FALSE) or yes == no:
            return no if test == _FALSE else yes
        if (yes, no) == (_TRUE, _FALSE):
            return test
        if (key := (test, yes, no)) not in self._choices:
            self.spend(1)
            top = min(self._nodes[node][0] for node in key)
            branches = (self._nodes[node][1:] if self._nodes[node][0] == top else (node, node) for node in key)
            if_so, if_not = zip(*branches, strict=True)
            self._choices[key] = self._node(top, self._choose(*if_so), self._choose(*if_not))
        return self._choices[key]


def _extreme_in(choice: Term) -> str | None:
    """Whether a choice is between the two sides of its own comparison, and so is their "min" or their "max"."""
    condition, *branches = choice.args
    if condition.op == "le":
        for operation, sides in (("min", branches), ("max", branches[::-1])):
            if all(map(terms.same, condition.args, sides)):
                return operation
    return None
