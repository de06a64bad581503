"""Enumerating one step's outcomes, by running it in CPython once for each sequence of draws."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

from ....compiler.ir import terms
from ....compiler.ir.terms import Truth
from ....compiler.symbolic.choice_variables import evaluator_at
from ....compiler.symbolic.core.values import Unsupported
from ....compiler.transition_system import compile_answer
from ....interpreter.draw_sequences import DrawSequences
from ....interpreter.fingerprint import Mutable, fingerprint
from ....interpreter.play import Choice, ChoicePoint, ConcretePlay, TooManyDraws, max_draws, size_of
from ....interpreter.recall import Recalled
from ....interpreter.user_errors import FAULTS
from ....language.core.errors import Discarded
from ....language.core.strict_equality import position_among
from ....language.draws.primitives import GRID
from ....language.game import FULL_SIGHT
from ....results.reasons import Limit, Obstacle, Reason
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement
from .step_tree import DISCARDED, UNLISTED, Tree, fork

_SAMPLED_VALUES = 3  # tried from a domain that is too large to enumerate
MAX_OPTIONS = 1_000_000  # options of one draw


class StepFailed(Exception):
    """A step raises, or violates the condition, after these draws."""

    def __init__(self, drawn: list[Choice]) -> None:
        self.drawn = drawn


class Stepper:
    """`spend` is called with the work done, in steps of native code. If `strict`, a failed `assume` is a failure."""

    def __init__(
        self,
        compiled_game: CompiledGame,
        constants: dict[str, Any],
        spend: Callable[[int], None] = lambda _: None,
        strict: bool = False,
    ) -> None:
        self.compiled_game, self.constants, self.spend, self.strict = compiled_game, constants, spend, strict
        self.unlisted: Reason | None = None  # what could not be listed
        self.copies_sight = False
        self._has_mixed = False
        self.asked: dict[Hashable, Choice] = {}
        self.met: set[str] = set()  # "any", and "choose" if a decision is left to a player

    def branches(self, state: Any, forks: list[list[Any]] | None = None) -> Iterator[tuple[list[Choice], Any]]:
        """Each sequence of draws, with its (state, fingerprint) or with the exception that ended it.

        `forks` holds [choice point, options, position] for each draw of the current branch.
        """
        sequences = DrawSequences(self._options, forks)
        concrete_play = ConcretePlay(self.compiled_game.bound_game, self.constants, sequences.pick)
        concrete_play.copies_sight |= self.copies_sight
        while True:
            try:
                result: Any = concrete_play.move(state)
            except (*FAULTS, Discarded, TooManyDraws) as stop:
                result = stop
            yield concrete_play.drawn, result
            if not sequences.advance():
                return

    def _options(self, point: ChoicePoint) -> Sequence[Any]:
        if point.kind == "any" or (point.kind == "choose" and size_of(point.options) > 1):
            self.met.add(point.kind)
        if is_listable(point):
            return point.options if point.domain is None else tuple(point.domain)
        self.unlisted = why_unlistable(point)
        tried = tuple(islice(point.options if point.domain is None else point.domain, _SAMPLED_VALUES))
        if not tried:
            raise TooManyDraws
        return tried

    def tree_of(self, state: Any, leaf: Callable[[Any, Hashable], int]) -> Tree:
        forks: list[list[Any]] = []
        children: list[list[Tree]] = []
        for drawn, result in self.branches(state, forks):
            self._record_decisions(state, drawn)
            self.spend(_cost_of(drawn))
            if isinstance(result, FAULTS) or (self.strict and isinstance(result, Discarded)):
                raise StepFailed(drawn)
            if isinstance(result, TooManyDraws):
                self.unlisted = self.unlisted or Limit("draws", max_draws(self.compiled_game.bound_game))
                return UNLISTED
            tree: Tree = DISCARDED if isinstance(result, Discarded) else leaf(*result)
            children += [[] for _ in forks[len(children) :]]
            depth, end = len(forks), len(drawn)
            while end:
                end -= 1
                if drawn[end].assignment:
                    tree = self.after_policy(drawn[end], tree, state, drawn[:end])
                    continue
                depth -= 1
                point, options, position = forks[depth]
                children[-1].append(tree)
                if position + 1 < len(options):
                    break
                tree = self.make_fork(point, children.pop(), state, drawn[:end])
        return tree

    def make_fork(self, point: ChoicePoint, children: list[Tree], state: Any, before: Sequence[Choice]) -> Tree:
        """The node of a draw that follows the draws `before` in this state's step."""
        if is_listable(point):
            return fork(point.kind, point.by, children, point.weights)
        return fork(point.kind, point.by, [*children, UNLISTED], None)

    def after_policy(self, choice: Choice, tree: Tree, state: Any, before: Sequence[Choice]) -> Tree:
        """The node of a decision that a policy made, given the tree that follows it."""
        return tree

    def _record_decisions(self, state: Any, drawn: list[Choice]) -> None:
        for k, draw in enumerate(drawn):
            self._has_mixed |= draw.offer.is_mix
            if draw.offer.kind == "choose" and not draw.assignment and not self.compiled_game.limits_sight:
                self.compiled_game.limits_sight = _limits_sight(draw.offer, state, drawn[:k])
            if draw.assignment and self.compiled_game.bound_game.labels[draw.assignment]:
                try:
                    key: Hashable = (draw.assignment, fingerprint((draw.sees, draw.offer.options)))
                except Mutable:
                    key = len(self.asked)
                    draw = Choice(draw.offer, draw.value, draw.assignment, _MUTABLE_OBSERVATION)
                self.asked.setdefault(key, draw)

    def conditions(self) -> list[Truth] | None:
        """The conditions under which other constants make every policy answer as it did here; None if unknown."""
        picks, bound_game = self.compiled_game.constants, self.compiled_game.bound_game
        if picks is None or (self._has_mixed and self.asked):
            return None
        values = {label: pick.value for label, pick in picks.items()}
        evaluate = evaluator_at(picks, self.constants)
        found = []
        for draw in self.asked.values():
            assert draw.assignment is not None
            try:
                if draw.sees is _MUTABLE_OBSERVATION:
                    raise Unsupported("a `sees` that holds a list, a set or a dict", "show the policy immutable values")
                constants = bound_game.constants_for(draw.assignment, values)
                answer = compile_answer(draw.assignment, draw.sees, constants, draw.offer.options)
            except Unsupported as reason:
                self.compiled_game.context.note_uncompiled(reason)
                return None
            position = position_among(draw.offer.options, draw.value)
            assert position is not None
            found.append(terms.eq(answer, position))
            if not evaluate(found[-1]):
                raise Disagreement(f"the policy {draw.assignment.policy.name} answers otherwise once compiled")
        return found


_MUTABLE_OBSERVATION = object()


def _limits_sight(point: ChoicePoint, state: Any, before: Sequence[Choice]) -> bool:
    if type(state) is Recalled:  # Nobody sees into another's memory.
        return True
    if point.sees is FULL_SIGHT:
        return any(choice.is_open_to_reply(point.by) for choice in before)
    return point.sees is not state or bool(before)


def _cost_of(drawn: list[Choice]) -> int:
    """The cost of one step in CPython, in steps of native code."""
    return 4 + len(drawn) // 2


def why_unlistable(point: ChoicePoint) -> Obstacle:
    """A draw that stands for a real number has no range that the user could narrow."""
    if point.domain is None and point.options == range(GRID):
        return Obstacle("real draw", (point.name.removeprefix("the seed of ").partition(", in parts")[0],))
    return Obstacle("wide draw", (point.name, MAX_OPTIONS))


def is_listable(point: ChoicePoint) -> bool:
    size = size_of(point.options) if point.domain is None else point.domain.size
    return size is not None and size <= MAX_OPTIONS
