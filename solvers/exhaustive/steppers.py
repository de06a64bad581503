"""Two ways to list what a step can do: replaying the rules in CPython, and running their compiled form."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

from ...compiler import graph
from ...compiler.evaluation import Evaluator, substitute
from ...compiler.graph import Term, Truth
from ...compiler.picks import evaluator_at, variables_of
from ...compiler.programs import Outcome, System, compile_answer
from ...compiler.pycode import decisions_in, row_function, scaled, tree_function, unscaled
from ...compiler.values import Unsupported
from ...language.errors import Discarded
from ..faults import FAULTS
from ..inquiry import Disagreement
from ..referee import MOST_DRAWS, START, Drawn, Offer, Referee, TooManyDraws, holds, size_of
from ..states import Mutable, fingerprint
from ..subject import Subject
from .trees import DISCARDED, UNLISTED, Tree, canonical, fork

_TRIED = 3  # values of a domain that cannot be listed
_WIDEST = 1_000_000  # options of one draw


class Trouble(Exception):
    """A step raises, or leaves what the compiled rules cover."""


class Stepper:
    """Replays `step` once for each sequence of draws. A state's key is its fingerprint."""

    def __init__(self, subject: Subject, constants: dict[str, Any]) -> None:
        self.subject, self.constants = subject, constants
        self.states: dict[Hashable, Any] = {}
        self.spend: Callable[[int], None] = lambda _: None  # told of work, in steps of the compiled rules
        self.unlisted = ""  # what could not be listed
        self.asked: dict[Hashable, Drawn] = {}
        self.met: set[str] = set()  # "any", "choose" if a decision is left to a player, "discard"

    def branches(self, state: Any, forks: list[list[Any]] | None = None) -> Iterator[tuple[list[Drawn], Any]]:
        """Each sequence of draws, with its (state, fingerprint) or with the exception that ended it.

        `forks` holds [offer, options, position] for each draw of the branch in hand.
        """
        stack = [] if forks is None else forks
        depth = 0

        def pick(offer: Offer) -> Any:
            nonlocal depth
            if depth == len(stack):
                stack.append([offer, self._options(offer), 0])
            depth += 1
            return stack[depth - 1][1][stack[depth - 1][2]]

        referee = Referee(self.subject.lineup, self.constants, pick)
        while True:
            depth = 0
            try:
                result: Any = referee.move(state)
            except (*FAULTS, Discarded, TooManyDraws) as stop:
                result = stop
            yield referee.drawn, result
            while stack and stack[-1][2] + 1 == len(stack[-1][1]):
                stack.pop()
            if not stack:
                return
            stack[-1][2] += 1

    def _options(self, offer: Offer) -> Sequence[Any]:
        if offer.kind == "any" or (offer.kind == "choose" and size_of(offer.options) > 1):
            self.met.add(offer.kind)
        if _is_listable(offer):
            return offer.options if offer.domain is None else tuple(offer.domain)
        self.unlisted = f"{offer.name!r} has too many values to list; give it a range of at most {_WIDEST:,}"
        tried = tuple(islice(offer.options if offer.domain is None else offer.domain, _TRIED))
        if not tried:
            raise TooManyDraws
        return tried

    def tree(self, key: Hashable, leaf: Callable[[Hashable], int]) -> Tree:
        return self.tree_of(
            START if key is START else self.states[key], lambda state, key: leaf(self._kept(state, key))
        )

    def _kept(self, state: Any, key: Hashable) -> Hashable:
        self.states.setdefault(key, state)
        return key

    def tree_of(self, state: Any, leaf: Callable[[Any, Hashable], int]) -> Tree:
        forks: list[list[Any]] = []
        children: list[list[Tree]] = []
        for drawn, result in self.branches(state, forks):
            self._remember(drawn)
            self.spend(cost_of(drawn))
            if isinstance(result, FAULTS):
                raise Trouble
            if isinstance(result, TooManyDraws):
                self.unlisted = self.unlisted or f"a step can go on drawing past {MOST_DRAWS:,} draws; cap its loop"
                return UNLISTED
            tree: Tree = self._trouble(True) if isinstance(result, Discarded) else leaf(*result)
            children += [[] for _ in forks[len(children) :]]
            for offer, options, position in reversed(forks):
                children[-1].append(tree)
                if position + 1 < len(options):
                    break
                listed = children.pop()
                if _is_listable(offer):
                    tree = fork(offer.kind, offer.by, listed, offer.weights)
                else:
                    tree = fork(offer.kind, offer.by, [*listed, UNLISTED], None)
        return tree

    def _trouble(self, discards: bool) -> int:
        if not discards:
            raise Trouble
        self.met.add("discard")
        self.spend(1)
        return DISCARDED

    def _remember(self, drawn: list[Drawn]) -> None:
        for draw in drawn:
            if draw.assignment and self.subject.lineup.labels[draw.assignment]:
                try:
                    key: Hashable = (draw.assignment, fingerprint((draw.sees, draw.offer.options)))
                except Mutable:
                    key = len(self.asked)
                    draw = Drawn(draw.offer, draw.value, draw.assignment, _Unknowable)
                self.asked.setdefault(key, draw)

    def key_of(self, state: Any, key: Hashable) -> Hashable:
        return key

    def state(self, key: Hashable) -> Any:
        return self.states[key]

    def test(self, condition: Callable[..., Any]) -> Callable[[Any], bool]:
        return lambda key: holds(condition, self.states[key])

    def conditions(self) -> list[Truth] | None:
        """What other constants must satisfy to answer each decision met as these did; None if unknown."""
        picks, lineup = self.subject.constants, self.subject.lineup
        if picks is None:
            return None
        values = {label: pick.value for label, pick in picks.items()}
        evaluate = self._at_constants()
        found = []
        for draw in self.asked.values():
            assert draw.assignment is not None
            try:
                if draw.sees is _Unknowable:
                    raise Unsupported("a `sees` that holds a list, a set or a dict", "show the policy immutable values")
                constants = lineup.constants_for(draw.assignment, values)
                answer = compile_answer(draw.assignment, draw.sees, constants, draw.offer.options)
            except Unsupported as reason:
                self.subject.inquiry.note_uncompiled(reason)
                return None
            found.append(graph.eq(answer, draw.offer.options.index(draw.value)))
            if not evaluate(found[-1]):
                raise Disagreement(f"the policy {draw.assignment.policy.name} answers otherwise once compiled")
        return found

    def _at_constants(self) -> Evaluator:
        return evaluator_at(self.subject.constants or {}, self.constants)


_Unknowable = object()


def cost_of(drawn: list[Drawn]) -> int:
    """Of one step in CPython, in steps of the compiled rules."""
    return 4 + len(drawn) // 2


def _is_listable(offer: Offer) -> bool:
    size = size_of(offer.options) if offer.domain is None else offer.domain.size
    return size is not None and size <= _WIDEST


class _Answers(dict[tuple[Any, ...], int]):
    """A policy's answer for each situation that it has met, worked out on first use."""

    def __init__(self, decision: Term, terms: list[Term], constants: dict[Term, Any]) -> None:
        super().__init__()
        self.answer, self.terms, self.constants = decision.args[0], terms, constants

    def _situation(self, held: tuple[Any, ...]) -> dict[Term, Any]:
        return {term: unscaled(term, value) for term, value in zip(self.terms, held, strict=True)}

    def __missing__(self, held: tuple[Any, ...]) -> int:
        answer = self[held] = int(Evaluator(self._situation(held) | self.constants)(self.answer))
        return answer

    def conditions(self) -> Iterator[Truth]:
        return (graph.eq(substitute([self.answer], self._situation(held))[0], answer) for held, answer in self.items())


class Code:
    """A system as Python functions."""

    def __init__(self, system: System) -> None:
        self.system, self.variables = system, system.variables
        self.constants = variables_of(system.constants.values())
        self.decisions = [decisions_in(part, set(self.constants)) for part in (system.start, system.step)]
        self.start = tree_function([], system.start, self.decisions[0])
        self.step = tree_function(self.variables, system.step, self.decisions[1])
        self._tests: dict[int, Any] = {}

    def test(self, outcome: Outcome) -> Any:
        if id(outcome) not in self._tests:
            self._tests[id(outcome)] = row_function(self.variables, [outcome.value, outcome.trouble.any])
        return self._tests[id(outcome)]


class CompiledStepper(Stepper):
    """Runs generated code. A state's key is its row, and a share of the steps is checked against CPython."""

    def __init__(self, subject: Subject, constants: dict[str, Any], code: Code) -> None:
        super().__init__(subject, constants)
        self.code, self.expanded = code, 0
        at = self._at_constants().values
        self.answers = [[_Answers(d, terms, at) for d, terms in decisions.items()] for decisions in code.decisions]

    def _fork(self, kind: str, by: int, values: range, weights: Any, subtree: Callable[[int], Tree]) -> Tree:
        if size_of(values) > _WIDEST:
            raise Trouble
        if weights is not None and not all(weights):
            values = [value for value, weight in zip(values, weights, strict=True) if weight]  # type: ignore[assignment]
            weights = [weight for weight in weights if weight]
        if kind == "any" or (kind == "choose" and len(values) > 1):
            self.met.add(kind)
        return fork(kind, by, map(subtree, values), weights)

    def tree(self, key: Hashable, leaf: Callable[[Hashable], int]) -> Tree:
        if key is START:
            tree: Tree = self.code.start((), leaf, self._trouble, self._fork, *self.answers[0])
        else:
            tree = self.code.step(key, leaf, self._trouble, self._fork, *self.answers[1])
        self.expanded += 1
        if self.expanded & (self.expanded - 1) == 0:
            self._compare(key, tree, leaf)
        return tree

    def _compare(self, key: Hashable, tree: Tree, leaf: Callable[[Hashable], int]) -> None:
        from_state = START if key is START else self.state(key)
        try:
            again = self.tree_of(from_state, lambda state, key: leaf(self.key_of(state, key)))
        except Trouble:
            again = None
        if again is None or canonical(again) != canonical(tree):
            where = "at the start" if key is START else f"after {from_state}"
            raise Disagreement(f"CPython and the compiled rules give different outcomes {where}")

    def key_of(self, state: Any, key: Hashable) -> Hashable:
        if key not in self.states:
            row = self.code.system.row_of(state)
            self.states[key] = row and tuple(scaled(variable, row[variable]) for variable in self.code.variables)
        return self.states[key] or ()

    def state(self, key: Any) -> Any:
        variables = self.code.variables
        return self.code.system.state_at({v: unscaled(v, held) for v, held in zip(variables, key, strict=True)})

    def test(self, condition: Callable[..., Any]) -> Callable[[Any], bool]:
        outcome = self.subject.compiled(condition)
        assert outcome is not None
        compiled = self.code.test(outcome)

        def test(key: Any) -> bool:
            value, trouble = compiled(key)
            return holds(condition, self.state(key)) if trouble else bool(value)

        return test

    def conditions(self) -> list[Truth] | None:
        return [condition for answers in self.answers for each in answers for condition in each.conditions()]
