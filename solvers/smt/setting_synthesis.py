"""Settings as unknowns: counterexample-guided synthesis of the cheapest values under which bool contracts hold.

An answer is only a suggestion. Whatever was worked out from a setting before the contract is called stays as it was,
so an answer may be wrong, and the lack of one proves nothing.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from ...compiler.ir import terms
from ...compiler.ir.evaluate import substitute
from ...compiler.ir.terms import Amount, Term, Truth
from ...compiler.symbolic.choice_variables import variables_of
from ...compiler.symbolic.core.merging import select
from ...compiler.symbolic.core.values import Record, Unsupported
from ...compiler.transition_system import are_legal, compile_promise
from ...language.contracts import Contract
from ...language.core.exact_numbers import is_number
from ...language.model import Model, find_key, settings_of
from .solver import GaveUp, Session

_MAX_COUNTEREXAMPLES = 100
_MAX_PIECES = 12  # of a piecewise linear table. One with more is a lookup, which Z3 is slow to search.


class Choices(NamedTuple):
    """A setting's values, as they are typed, and what each costs."""

    values: Sequence[str]
    costs: Sequence[int]


class _Obligation(NamedTuple):
    wrong: Truth  # in terms of the settings and the inputs
    inputs: list[Term]


def synthesise(contracts: Sequence[Contract], choices: Mapping[str, Choices], effort: int) -> dict[str, int] | None:
    """The position of each setting's value. Contracts that do not compile are ignored."""
    indexes = {name: terms.variable("int", 0, len(each.values) - 1) for name, each in choices.items()}
    obligations = []
    for contract in contracts:
        with suppress(Unsupported):
            fixed = {name: _with_unknowns(value, choices, indexes) for name, value in contract.fixed.items()}
            if any(fixed[name] is not value for name, value in contract.fixed.items()):
                obligations.append(_compile(replace(contract, fixed=fixed)))
    if not obligations:
        return None
    cost = terms.total(_entry(each.costs, indexes[name]) for name, each in choices.items())
    loop, best = _Loop(Session(effort), obligations, list(indexes.values())), None
    low, high = (sum(pick(each.costs) for each in choices.values()) for pick in (min, max))
    with suppress(GaveUp):
        while low <= high:
            bound = high if best is None else (low + high) // 2
            if (found := loop.solve(terms.le(cost, bound))) is None:
                low = bound + 1
            else:
                best = {name: found[index] for name, index in indexes.items()}
                high = sum(choices[name].costs[k] for name, k in best.items()) - 1
    return best


def _with_unknowns(value: Any, choices: Mapping[str, Choices], indexes: Mapping[str, Term]) -> Any:
    """A model as a record, in which each setting that the contract does not give itself is an unknown."""
    if not isinstance(value, Model) or "_overrides" not in vars(value):
        return value
    unknowns = {}
    for name, setting in settings_of(type(value)).items():
        if (key := find_key(type(value), setting, choices)) and key in vars(value)["_overrides"].applied:
            options = list(map(setting.parse, choices[key].values))
            unknowns[name] = (_entry if all(map(is_number, options)) else select)(options, indexes[key])
    return Record(type(value), vars(value) | unknowns) if unknowns else value


def _entry(numbers: Sequence[int | Fraction], index: Term) -> Amount:
    """`numbers[index]`, as a few straight lines if it can be."""
    starts = [0]
    for k in range(2, len(numbers)):
        if k - starts[-1] > 1 and numbers[k] - numbers[k - 1] != numbers[k - 1] - numbers[k - 2]:
            starts.append(k)
    if len(starts) > _MAX_PIECES:
        return terms.lookup(index, numbers)
    found: Amount = 0
    for first in starts:
        slope = numbers[min(first + 1, len(numbers) - 1)] - numbers[first]
        line = terms.add(terms.mul(terms.sub(index, first), slope), numbers[first])
        found = terms.ite(terms.le(first, index), line, found)
    return found


def _compile(contract: Contract) -> _Obligation:
    promise = compile_promise(contract)
    picks, abnormal = [*promise.inputs.values(), *(draw.pick for draw in promise.draws)], promise.abnormal
    legal = terms.all_of((*(pick.legal for pick in promise.inputs.values()), are_legal(promise.draws)))
    wrong = terms.or_(abnormal.fails, terms.and_(terms.not_(abnormal.any), terms.not_(promise.holds)))
    return _Obligation(terms.and_(legal, wrong), variables_of(picks))


class _Loop:
    def __init__(self, session: Session, obligations: list[_Obligation], unknowns: list[Term]) -> None:
        self.session, self.obligations, self.unknowns = session, obligations, unknowns
        self.learnt: list[Truth] = []  # what the settings must be, to pass each counterexample so far

    def solve(self, condition: Truth) -> dict[Term, Any] | None:
        """Values that meet the condition and have no counterexample. Raises `GaveUp` if Z3 cannot tell."""
        while (candidate := self._find(terms.all_of((condition, *self.learnt)), self.unknowns)) is not None:
            known = len(self.learnt)
            for wrong, inputs in self.obligations:
                if (counterexample := self._find(substitute([wrong], candidate)[0], inputs)) is not None:
                    self.learnt.append(terms.not_(substitute([wrong], counterexample)[0]))
            if len(self.learnt) == known:
                return candidate
            if len(self.learnt) > _MAX_COUNTEREXAMPLES:
                raise GaveUp
        return None

    def _find(self, condition: Truth, variables: list[Term]) -> dict[Term, Any] | None:
        for variable in variables:  # The session gives bounds only to variables that it has seen.
            self.session(variable)
        model = self.session.find(self.session(condition))
        return None if model is None else self.session.values(model, variables)
