"""`Game` and `Play`: rules with turns, and the claims that can be made about them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, Generic, TypeVar, overload

from .claims import (
    AlwaysPossible,
    BoundGame,
    CanForce,
    Claim,
    Ends,
    Invariant,
    LeadsTo,
    Matches,
    Measure,
    NoGainLoop,
    player,
)
from .conditions import checked_condition, checked_function
from .core.distributions import Outcomes
from .core.errors import ModelError
from .core.exact_numbers import Number, Opaque, exact, exact_number
from .core.runtime import runtime
from .decks.shuffling import shuffled
from .domains import Domain
from .external.program import Program
from .figures import Conditional, Distribution, Figure, figure_of
from .model import Model, note_overrides
from .monitors import Always, Condition, Conforms, EachStep, EndsWithin, Never, NeverStuck
from .policies import Assignment, Player, Policy, Restriction

S = TypeVar("S")
T = TypeVar("T")

# In place of `sees`: best play sees the state and the step's draws so far, and a policy is given None.
FULL_SIGHT = object()


class Play(ABC):
    """Where a rule gets its luck and its decisions. Each engine brings its own."""

    @abstractmethod
    def chance(self, name: str, p: Number) -> bool:
        """True with probability `p`."""

    @abstractmethod
    def roll(self, name: str, outcomes: Outcomes[T] | Iterable[T]) -> T:
        """A value from `dice`, `weighted` or `normal`, or from a sequence with equal odds."""

    @abstractmethod
    def choose(self, name: str, options: Iterable[T], by: int = 0, sees: object = FULL_SIGHT) -> T:
        """A decision of player `by`, who learns `sees` and the options. With no options the game is stuck."""

    def shuffle(self, name: str, items: Iterable[T]) -> list[T]:
        """A list of the items in random order. Each card is a draw, which is made when a rule first reads it."""
        return shuffled(self, name, items)

    @overload
    def any(self, name: str, domain: Domain[T] | type[T]) -> T: ...
    @overload
    def any(self, name: str, domain: range) -> int: ...
    @abstractmethod
    def any(self, name: str, domain: Any) -> Any:
        """Any value of the domain: an input, or a part of the game that is left unmodelled."""


class Claims(Opaque, Generic[S]):
    """What can be claimed of a game, with or without policies at play."""

    def _bound_game(self) -> BoundGame:
        raise NotImplementedError

    def _played_game(self) -> "Game[S]":
        raise NotImplementedError

    def playing(self, policy: Policy, /, by: int | None = None, **constants: Any) -> "Claims[S]":
        """Hand a decision to a policy, for player `by` or for all. A constant left out stays open."""
        if not isinstance(policy, Policy):
            name = getattr(policy, "__name__", repr(policy))
            raise ModelError(f'playing() takes a policy. Put @policy("the decision\'s name") above {name}.')
        by = None if by is None else player(by)
        fixed = {name: policy.checked(name, value) for name, value in constants.items()}
        bound_game = self._bound_game()
        kept: list[Assignment] = []
        for new in (
            *policy.brings(by),
            *bound_game.assignments,
            Assignment(policy, by, fixed),
        ):
            kept = [old for old in kept if not _replaces(new, old)]
            kept.append(new)
        return GameWithPolicies(BoundGame(bound_game.game, tuple(kept), bound_game.restrictions))

    def without(self, decision: str, option: Any, by: int | None = None) -> "Claims[S]":
        """The game with that option taken away wherever another is left. `option` may be a function that picks some."""
        if not isinstance(decision, str):
            raise ModelError('without() takes the name of a decision first, as in game.without("move", "taunt").')
        is_function = callable(option) and not isinstance(option, type | Enum)
        picks = checked_condition(option, "without()", "option") if is_function else _equal_to(exact(option))
        restriction = Restriction(
            decision,
            picks,
            None if by is None else player(by),
            option if is_function else exact(option),
            not is_function,
        )
        bound_game = self._bound_game()
        restrictions = (*bound_game.restrictions, restriction)
        return GameWithPolicies(BoundGame(bound_game.game, bound_game.assignments, restrictions))

    def always(self, p: Callable[[S], object], because: Callable[[S], object] | None = None) -> Claim:
        """`p` holds in every reachable state. `because` is a lemma for the proof, and is proved too."""
        lemma = None if because is None else _condition_on(self, because, "because=")
        return Invariant(_begin_claim(self), Always(_condition_on(self, p, "always()")), lemma)

    def each_step(self, p: Callable[[S, S], object]) -> Claim:
        """`p(before, after)` holds for every step."""
        return Invariant(_begin_claim(self), EachStep(_condition_on(self, p, "each_step()", "before", "after")))

    def sometimes(self, p: Callable[[S], object]) -> Claim:
        """Some reachable state satisfies `p`."""
        return ~Invariant(_begin_claim(self), Never(_condition_on(self, p, "sometimes()")))

    def ends_within(self, n: int) -> Claim:
        """Every run is over after at most `n` steps."""
        if not isinstance(n, int) or n < 0:
            repair = "" if isinstance(n, int) else " To divide, use //."
            raise ModelError(f"ends_within() takes a whole number of steps from 0 up, not {n!r}.{repair}")
        return Invariant(_begin_claim(self), EndsWithin(steps=n))

    def ends(self) -> Claim:
        """The game ends with probability 1, whatever the players do."""
        return Ends(_begin_claim(self))

    def never_stuck(self) -> Claim:
        """Every decision has an option, and no rule raises."""
        return Invariant(_begin_claim(self), NeverStuck())

    def can_force(self, p: Callable[[S], object], by: int = 0) -> Claim:
        """Player `by` can make sure of reaching `p`, whatever the dice and the others do."""
        return CanForce(_begin_claim(self), _condition_on(self, p, "can_force()"), player(by))

    def always_possible(self, p: Callable[[S], object]) -> Claim:
        """From every state that can be reached before `p`, some run still reaches `p`."""
        return AlwaysPossible(_begin_claim(self), _condition_on(self, p, "always_possible()"))

    def leads_to(self, p: Callable[[S], object], q: Callable[[S], object]) -> Claim:
        """Once `p` holds, `q` holds then or later with probability 1, whatever the players do."""
        return LeadsTo(_begin_claim(self), _condition_on(self, p, "leads_to()"), _condition_on(self, q, "leads_to()"))

    def no_gain_loop(self, holdings: Callable[[S], tuple[Number, ...]]) -> Claim:
        """No block of steps can repeat for ever, each time with more of one of `holdings(state)` and less of none."""
        return NoGainLoop(_begin_claim(self), checked_function(holdings, "no_gain_loop()"))

    def matches(self, program: Program, *, tolerance: Number = 0, view: Callable[[S], object] | None = None) -> Claim:
        """The program, given the same draws, goes through the same states, or the same `view(state)`."""
        if not isinstance(program, Program):
            raise ModelError(f'matches() takes a program, such as external("node game.js"), not {program!r}.')
        if (exact_tolerance := exact_number(tolerance, "The tolerance of matches()")) < 0:
            raise ModelError("The tolerance of matches() cannot be below 0.")
        checked_view = None if view is None else checked_function(view, "view=")
        return Matches(_begin_claim(self), Conforms(checked_view, program=program, tolerance=exact_tolerance))

    def probability(self, p: Callable[[S], object], *, given: Callable[[S], object] | None = None) -> Figure:
        """The probability of reaching `p`, among the runs that reach `given`."""
        bound_game, goal = _begin_claim(self), _condition_on(self, p, "probability()")
        among = _given(self, given)
        return figure_of(Conditional(bound_game, goal, among) if among else Measure(bound_game, "probability", goal))

    def mean(self, f: Callable[[S], Number], *, given: Callable[[S], object] | None = None) -> Figure:
        """The mean of `f` at the end of the game, among the runs that reach `given`."""
        return Distribution(_begin_claim(self), _condition_on(self, f, "mean()"), _given(self, given)).mean()

    def length(self, *, given: Callable[[S], object] | None = None) -> Figure:
        """The mean number of steps, among the runs that reach `given`."""
        return Distribution(_begin_claim(self), None, _given(self, given)).mean()

    def distribution(self, f: Callable[[S], object], *, given: Callable[[S], object] | None = None) -> Distribution:
        """The odds of each value of `f` at the end of the game, among the runs that reach `given`."""
        function = checked_function(f, "distribution()")
        self._played_game()._note_condition(function)
        return Distribution(_begin_claim(self), function, _given(self, given))

    def lengths(self, *, given: Callable[[S], object] | None = None) -> Distribution:
        """The odds of each number of steps, among the runs that reach `given`."""
        return Distribution(_begin_claim(self), None, _given(self, given))


def _replaces(new: Assignment, old: Assignment) -> bool:
    """A best play leaves some decisions to the policies of its figure, which may be players too."""
    is_partial = isinstance(new.policy, Player) and bool(new.policy.brings(new.by))
    return new.policy.decision == old.policy.decision and new.by in (None, old.by) and not is_partial


def _equal_to(removed: Any) -> Callable[[Any], Any]:
    def is_removed(option: Any) -> Any:
        return option == removed

    return is_removed


def _given(game: Claims[S], given: Callable[[S], object] | None) -> Condition | None:
    return None if given is None else _condition_on(game, given, "given=")


def _begin_claim(game: Claims[S]) -> BoundGame:
    if runtime.programs.setup:
        runtime.programs.setup.has_claimed = True
    return game._bound_game()


def _condition_on(game: Claims[S], function: Any, user: str, *takes: str) -> Condition:
    condition = checked_condition(function, user, *takes)
    game._played_game()._note_condition(condition)
    return condition


class GameWithPolicies(Claims[S]):
    def __init__(self, bound_game: BoundGame) -> None:
        self._played = bound_game

    def _bound_game(self) -> BoundGame:
        return self._played

    def _played_game(self) -> "Game[S]":
        return self._played.game  # type: ignore[no-any-return]


class Game(Model, Claims[S]):
    """A model with turns. A subclass defines `start`, `step` and, if the game ends, `over`."""

    _yielding = frozenset({"always_possible", "leads_to", "distribution", "lengths", "without"})
    _reserved = frozenset(name for name in vars(Claims) if not name.startswith("_")) - _yielding

    def start(self, play: Play) -> S:
        """The first state."""
        raise ModelError(f"{type(self).__name__} has no first state. Define `start(self, play)`.")

    def step(self, state: S, play: Play, /) -> S | None:
        """The state that follows `state`. If that can change, `step` may change it in place and return nothing."""
        raise ModelError(f"{type(self).__name__} has no turn. Define `step(self, state, play)`.")

    def over(self, state: S, /) -> bool:
        """Whether the game has ended. By default it never does."""
        return False

    def _bound_game(self) -> BoundGame:
        note_overrides(self)
        checked_condition(self.over, f"{type(self).__name__}.over")
        return BoundGame(self)

    def _played_game(self) -> "Game[S]":
        return self

    def _note_condition(self, condition: Condition) -> None:
        """Called for each function of the state that a claim is given."""
