"""Symmetry reduction: finding the tuples of the state whose order cannot matter, so that they can be kept sorted.

A set of tuples is symmetric if no reordering of one of them changes an observed term, the next value of any other
variable, or the next contents of any of them as a multiset. States that differ only in their order are then bisimilar.

The proof is on the terms, for each length of a tuple in turn. A swap and a rotation generate every reordering, so it
shows that neither changes a normal form. Terms are only valid within the bounds of their variables, so the items of a
tuple must first be given the same shape. Random trials only spare that work where it would be in vain.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import islice
from random import Random
from typing import Any

from ..ir import terms
from ..ir.evaluate import Evaluator, default_of, in_order, substitute
from ..ir.terms import Term, Truth, Value
from ..state_layout import Layout, Shape, TuplePart
from ..symbolic.core.concretise import concrete
from ..symbolic.core.values import Counted, Scalar, Unsupported, as_seq, fields_of, options_of
from .cone_of_influence import cone_of_influence
from .normal_form import Form, Normaliser, TooMuchWork
from .question import Question, Recompile, loop_assignments, tuples_in, variables_in

MAX_ITEMS = 40  # of a tuple that is kept sorted
_PROOF_WORK = 40_000  # for one tuple
_MAX_CASE_SPLITS = 6  # on one path of a proof
_TRIALS, _MAX_ATTEMPTS, _SPREAD = 6, 40, 8


class Multiset:
    """A tuple whose `slots` are the variables of each item that are in the cone of influence."""

    def __init__(self, part: TuplePart, value: Any, cone: set[Term]) -> None:
        self.part, self.value = part, value
        self.slots = [[variable for variable in variables_in(item) if variable in cone] for item in part.items]
        self.size: Term | int = len(self.slots) if part.size is None else part.size

    @property
    def is_uniform(self) -> bool:
        """Whether each item's variables mean what the others' do, and have the same bounds."""
        layouts = {
            (item.outline(), tuple(item.kinds), tuple((k, v.sort, v.lo, v.hi, v.den) for k, v in _numbered(item, slot)))
            for item, slot in zip(self.part.items, self.slots, strict=True)
        }
        return len(layouts) == 1

    def sorted_row(self) -> dict[Term, Value]:
        """Each variable's value once the items are sorted, by insertion."""
        items: list[list[Any]] = [list(slot) for slot in self.slots]
        for last in range(1, len(items)):
            for k in range(last, 0, -1):
                pairs = list(zip(items[k - 1], items[k], strict=True))
                swaps = terms.and_(terms.lt(last, self.size), _precedes(items[k], items[k - 1]))
                items[k - 1] = [terms.ite(swaps, b, a) for a, b in pairs]
                items[k] = [terms.ite(swaps, a, b) for a, b in pairs]
        return {v: value for pair in zip(self.slots, items, strict=True) for v, value in zip(*pair, strict=True)}


def _numbered(item: Shape, slot: list[Term]) -> Iterator[tuple[int, Term]]:
    return ((k, variable) for k, variable in enumerate(variables_in(item)) if variable in slot)


def _precedes(first: Sequence[Any], second: Sequence[Any]) -> Truth:
    result: Truth = False
    for a, b in zip(first[::-1], second[::-1], strict=True):
        less = terms.and_(terms.not_(a), b) if terms.sort_of(a) == "bool" else terms.lt(a, b)
        result = terms.or_(less, terms.and_(terms.eq(a, b), result))
    return result


def _innermost_tuples(shape: Shape, value: Any) -> Iterator[tuple[TuplePart, Any]]:
    """Each tuple that holds no other, with the value that the state has there."""
    for part, option in zip(shape.kinds.values(), options_of(value), strict=True):
        if not (inner := part.shapes()) or isinstance(option, Scalar | Counted):
            continue
        if not isinstance(part, TuplePart):
            values = list(fields_of(option).values())
        elif any(map(tuples_in, inner)):
            values = [item for _, item in as_seq(option).items]
        else:
            yield part, option
            continue
        for pair in zip(inner, values, strict=True):
            yield from _innermost_tuples(*pair)


class _Search:
    def __init__(self, question: Question) -> None:
        self.system, self.observed = question.system, question.observed()
        self.cone = cone_of_influence(self.system, self.observed)
        self.observed += [value for variable, value in loop_assignments(self.system) if variable in self.cone]
        found = (Multiset(*pair, self.cone) for pair in _innermost_tuples(self.system.shape, self.system.state))
        self.multisets = [each for each in found if sum(map(bool, each.slots)) >= 2 and len(each.slots) <= MAX_ITEMS]
        self._keep(self._passes_trials)

    def _keep(self, test: Callable[[Multiset], bool]) -> None:
        """The greatest set that passes, since a tuple that is handed to another depends on that one's symmetry."""
        while failed := next((each for each in self.multisets if not test(each)), None):
            self.multisets.remove(failed)

    def _ordered(self) -> list[Value]:
        """The terms that must stay as they are."""
        kept = self.cone - {variable for each in self.multisets for slot in each.slots for variable in slot}
        return self.observed + [value for v, value in self.system.step.row.items() if v in kept]

    def _passes_trials(self, multiset: Multiset) -> bool:
        ordered, row = self._ordered(), self.system.step.row

        def effects(values: dict[Term, Any]) -> list[Any]:
            evaluate = Evaluator(values)
            if evaluate(self.system.step.abnormal.any):
                return list(map(evaluate, self.observed))
            after = Evaluator({variable: evaluate(value) for variable, value in row.items() if variable in self.cone})
            return [*map(evaluate, ordered), *(Counter(concrete(each.value, after)) for each in self.multisets)]

        trials = (effects(one) == effects(other) for one, other in islice(self._swapped_rows(multiset), _TRIALS))
        return next(trials, False) and all(trials)

    def _swapped_rows(self, multiset: Multiset) -> Iterator[tuple[dict[Term, Any], ...]]:
        """Pairs of random states and draws, which differ by a swap of two items."""
        random = Random(0)
        drawn = [variable for draw in self.system.step.draws for variable in draw.pick.variables]
        for _ in range(_MAX_ATTEMPTS):
            row = {variable: _random_value(variable, random) for variable in (*self.system.variables, *drawn)}
            items = concrete(multiset.value, Evaluator(row))
            if len(items) >= 2:
                swapped, (i, j) = list(items), random.sample(range(len(items)), 2)
                swapped[i], swapped[j] = items[j], items[i]
                layouts = Layout({}), Layout({})
                for value, layout in zip((items, tuple(swapped)), layouts, strict=True):
                    multiset.part.lay_out(value, layout, True)
                if layouts[1].fits is True and items[i] != items[j]:
                    yield tuple(row | layout.row for layout in layouts)

    def prove(self) -> list[Multiset]:
        self._keep(lambda multiset: multiset.is_uniform)
        self._keep(self._is_proved)
        return self.multisets

    def _is_proved(self, multiset: Multiset) -> bool:
        ordered, row = [self.system.step.abnormal.any, *self._ordered()], self.system.step.row
        values, bags = list(ordered), list[list[range]]()
        for each in self.multisets:
            bags.append([])
            size: Any = row[each.size] if isinstance(each.size, Term) else each.size
            for k, slot in enumerate(each.slots):
                bags[-1].append(range(len(values), len(values) + 1 + len(slot)))
                values += [terms.lt(k, size), *(row[variable] for variable in slot)]
        proof = _Proof(1 + len(self.observed), len(ordered), bags)
        try:
            for length in range(max(2, multiset.part.shortest), len(multiset.slots) + 1):
                fixed = {multiset.size: length} if isinstance(multiset.size, Term) else {}
                if not proof.holds(substitute(values, fixed), multiset.slots[:length], _MAX_CASE_SPLITS):
                    return False
        except (TooMuchWork, RecursionError):
            return False
        return True


def _random_value(variable: Term, random: Random) -> Any:
    if variable.sort == "bool":
        return random.random() < 0.5
    middle = default_of(variable)
    lowest, highest = max(variable.lo, middle - _SPREAD), min(variable.hi, middle + 5 * _SPREAD)
    return middle + random.randint(-int(middle - lowest), int(highest - middle))


class _Proof:
    """Of a list of values, the first `ordered` must not change. Each bag has the positions of its items' values.

    The very first is whether the step fails to finish. If so there is no next state, and only the `observed` count.
    """

    def __init__(self, observed: int, ordered: int, bags: list[list[range]]) -> None:
        self.observed, self.ordered, self.bags, self.normaliser = observed, ordered, bags, Normaliser(_PROOF_WORK)

    def holds(self, values: list[Value], slots: list[list[Term]], splits: int) -> bool:
        """If the forms differ, it splits on a condition that does not itself depend on the order."""
        variables, width = [variable for slot in slots for variable in slot], len(slots[0])
        swapped, rotated = [*slots[1], *slots[0], *variables[2 * width :]], [*variables[width:], *slots[0]]
        plain, *others = (
            self.normaliser.forms(values, dict(zip(variables, order, strict=True)))
            for order in (variables, swapped, rotated)
        )
        if all(self._summary(values, forms) == self._summary(values, plain) for forms in others):
            return True
        moved = {term for term, form in plain.items() if any(forms[term] != form for forms in others)}
        culprits = in_order(value for value in values if isinstance(value, Term) and value in moved)
        conditions = (term.args[0] for term in culprits if term.op == "ite" and term in moved)
        condition = next((condition for condition in conditions if condition not in moved), None)
        if condition is None or not splits:
            return False
        return all(self.holds(substitute(values, {condition: case}), slots, splits - 1) for case in (False, True))

    def _summary(self, values: list[Value], forms: dict[Term, Form]) -> list[Any]:
        found = [self.normaliser.form(value, forms) for value in values]
        if values[0] is True:
            return found[: self.observed]
        return found[: self.ordered] + [Counter(tuple(found[k] for k in item) for item in bag) for bag in self.bags]


def _with_uniform_items(shape: Shape, parts: list[TuplePart]) -> Shape:
    copy = deepcopy(shape)
    for original, part in zip(tuples_in(shape), tuples_in(copy), strict=True):
        if original in parts:
            joined = Shape(part.depth)
            for item in part.items:
                joined.absorb(item.fresh(), sampled=True)
            part.items = [deepcopy(joined) for _ in part.items]
    return copy


def find_multisets(question: Question, recompile: Recompile) -> tuple[Question, list[Multiset]]:
    """The symmetric tuples, and the question on whose variables they are. It is new if their shape had to widen."""
    search = _Search(question)
    if uneven := [each.part for each in search.multisets if not each.is_uniform]:
        with suppress(Unsupported):
            again = recompile(_with_uniform_items(question.system.shape, uneven))
            if proved := _Search(again).prove():
                return again, proved
    return question, search.prove()
