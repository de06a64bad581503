"""Exploring a game in CPython, with each decision labelled by its observation."""

from collections.abc import Sequence
from typing import Any

from ...interpreter.play import START, Choice, ChoicePoint, size_of
from ...interpreter.recall import without_memories
from ...interpreter.user_errors import LocatedModelError
from ...language.game import FULL_SIGHT
from ...language.policies import Player
from ..base.compiled_game import CompiledGame
from ..exhaustive.explore.bfs_python import PythonStateSpace
from ..exhaustive.explore.game_graph import GameGraph
from ..exhaustive.explore.state_space import Plan
from ..exhaustive.explore.state_store import MET_DISCARD
from ..exhaustive.explore.step_tree import Fork, Tree
from ..exhaustive.explore.successors_python import Stepper
from .observations import FullView, Observations, key_of


class ObservingStepper(Stepper):
    """The `by` of a "choose" fork is the number of its observation."""

    def observe(self, observations: Observations, of_policies: bool = True) -> None:
        self.observations, self.observes_policies, self.copies_sight = observations, of_policies, True

    def make_fork(self, point: ChoicePoint, children: list[Tree], state: Any, before: Sequence[Choice]) -> Tree:
        if point.kind != "choose" or len(children) != size_of(point.options):
            return super().make_fork(point, children, state, before)
        if point.sees is FULL_SIGHT and len(children) > 1:
            require_stated_sight(point, before)
        number, order = self.observations.number(point.by, point.name, shown_at(point, state, before), point.options)
        return Fork("choose", number, tuple(children if order is None else (children[k] for k in order)))

    def after_policy(self, choice: Choice, tree: Tree, state: Any, before: Sequence[Choice]) -> Tree:
        """A player remembers what they saw and did where a policy played for them, too."""
        if not self.observes_policies:
            return tree
        return Fork("choose", observe_policy(self.observations, choice, state, before), (tree,))


def observe_policy(observations: Observations, choice: Choice, state: Any, before: Sequence[Choice]) -> int:
    """A decision that a policy made is an observation whose only option is that move."""
    point = choice.offer
    shown = shown_at(point, state, before), frozenset(map(key_of, point.options))
    return observations.number(point.by, point.name, shown, [choice.value])[0]


def require_stated_sight(point: ChoicePoint, before: Sequence[Choice]) -> None:
    if (first := next((choice.offer for choice in before if choice.is_open_to_reply(point.by)), None)) is None:
        return
    raise LocatedModelError(
        f"Player {point.by} chooses {point.name!r} in the same step as player {first.by} chooses {first.name!r}, "
        "and nothing says whether they see that choice. If they move at once, give the second choice "
        "`sees=state`. If they move in turn, give it `sees=(state, first_choice)`.",
        point.place,
    )


def shown_at(point: ChoicePoint, state: Any, before: Sequence[Choice]) -> Any:
    if point.sees is not FULL_SIGHT:
        return point.sees
    draws = tuple(_shown_draw(each) for each in before if not _follows_from_earlier(each))
    return FullView(None if state is START else without_memories(state), draws)


def _follows_from_earlier(choice: Choice) -> bool:
    """A policy's move tells nothing beyond the state and the draws before it. Compiled rules have no draw for it."""
    policy = choice.assignment and choice.assignment.policy
    return policy is not None and not (isinstance(policy, Player) and policy.needs_strategy)


def _shown_draw(choice: Choice) -> tuple[str, Any]:
    """Options that look alike are told apart by their positions."""
    return choice.offer.name, choice.scripted


class ObservedPythonSpace(PythonStateSpace):
    def __init__(self, compiled_game: CompiledGame, constants: dict[str, Any], plan: Plan) -> None:
        super().__init__(compiled_game, constants, plan)
        self.stepper = ObservingStepper(compiled_game, constants, self._spend, bool(plan.forbidden & MET_DISCARD))
        self.observations = Observations()
        self.stepper.observe(self.observations)

    def labelled_graph(self) -> GameGraph:
        """A copy, so that the search can go on."""
        return self.graph.copy()
