"""Claims. They are inert data: only the solvers decide them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NoReturn

from .core.errors import ModelError
from .core.exact_numbers import Opaque
from .domains import Domain
from .monitors import Condition, Conforms, Monitor
from .policies import Assignment, Player, Restriction


@dataclass(frozen=True, eq=False)
class BoundGame(Opaque):
    """A game, and the policies that play it. Of two that answer the same decision, the later wins."""

    game: Any
    assignments: tuple[Assignment, ...] = ()
    restrictions: tuple[Restriction, ...] = ()
    # By `Player`, what gives its moves. The solvers fill this in before the game is played.
    strategies: dict[Any, Any] = field(default_factory=dict)

    @property
    def parts(self) -> tuple[Any, ...]:
        """Where all the user's code that a run calls can be reached from."""
        return self.game, *(each.policy for each in self.assignments), *(each.picks for each in self.restrictions)

    @property
    def players(self) -> list[Player]:
        return list(dict.fromkeys(each.policy for each in self.assignments if isinstance(each.policy, Player)))

    def restrictions_on(self, decision: str, by: int) -> list[Restriction]:
        return [each for each in self.restrictions if each.decision == decision and each.by in (None, by)]

    def answering(self, decision: str, by: int) -> Assignment | None:
        for assignment in reversed(self.assignments):
            if assignment.by in (None, by) and assignment.policy.answers(decision, by):
                return assignment
        return None

    @cached_property
    def labels(self) -> dict[Assignment, dict[str, str]]:
        """For each policy, the label of each open constant: its name, numbered if two policies share it."""
        pairs = [(a, name) for a in self.assignments for name in a.policy.constants if name not in a.fixed]
        total, seen = Counter(name + a.suffix for a, name in pairs), Counter[str]()
        labels: dict[Assignment, dict[str, str]] = {assignment: {} for assignment in self.assignments}
        for assignment, name in pairs:
            label = name + assignment.suffix
            seen[label] += 1
            labels[assignment][name] = label if total[label] == 1 else f"{label}#{seen[label]}"
        return labels

    @cached_property
    def open(self) -> dict[str, Domain[Any]]:
        """The domain of each open constant, by label."""
        return {label: a.policy.constants[name] for a, names in self.labels.items() for name, label in names.items()}

    def constants_for(self, assignment: Assignment, values: dict[str, Any]) -> dict[str, Any]:
        """The keyword arguments of a policy, given a value for each open constant."""
        return {**assignment.fixed, **{name: values[label] for name, label in self.labels[assignment].items()}}


class Claim(Opaque):
    """A statement about a game, for a contract to return."""

    def __invert__(self) -> Claim:
        return Not(self)

    def __and__(self, other: Claim | bool) -> Claim:
        return Both(self, _as_claim(other))

    def __rand__(self, other: bool) -> Claim:
        return Both(_as_claim(other), self)

    def __or__(self, other: Claim | bool) -> Claim:
        return Either(self, _as_claim(other))

    def __ror__(self, other: bool) -> Claim:
        return Either(_as_claim(other), self)

    def __eq__(self, other: object) -> NoReturn:
        self.__bool__()

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> NoReturn:
        raise ModelError(
            "A claim is decided after the contract returns it, so it is not yet True or False. "
            "Write `return claim` for `assert claim`, `~claim` for `not`, `(a) & (b)` for `and`, "
            "`(a) | (b)` for `or`, and `(low < x) & (x < high)` for a chained comparison."
        )


def _as_claim(value: object) -> Claim:
    if isinstance(value, bool):
        return Fact(value)
    if not isinstance(value, Claim):
        raise ModelError(f"`&` and `|` join claims, not {value!r}. Put brackets round each comparison.")
    return value


@dataclass(frozen=True, eq=False)
class Fact(Claim):
    holds: bool


@dataclass(frozen=True, eq=False)
class Not(Claim):
    claim: Claim


@dataclass(frozen=True, eq=False)
class Both(Claim):
    first: Claim
    second: Claim


@dataclass(frozen=True, eq=False)
class Either(Claim):
    first: Claim
    second: Claim


@dataclass(frozen=True, eq=False)
class GameClaim(Claim):
    """A claim about one game, with no claims inside it."""

    bound_game: BoundGame

    @property
    def function(self) -> Condition | None:
        """The user's function that the claim calls on states."""
        return None

    @property
    def window(self) -> int:
        """How many consecutive states `function` takes."""
        return 1


@dataclass(frozen=True, eq=False)
class Invariant(GameClaim):
    """A safety property: no run violates the monitor, and no rule raises."""

    monitor: Monitor
    lemma: Condition | None = None

    @property
    def function(self) -> Condition | None:
        return self.monitor.condition

    @property
    def window(self) -> int:
        return self.monitor.window


@dataclass(frozen=True, eq=False)
class Matches(Invariant):
    """An invariant with a checker of its own, since no engine can read an external program."""

    monitor: Conforms


@dataclass(frozen=True, eq=False)
class CanForce(GameClaim):
    goal: Condition
    by: int

    @property
    def function(self) -> Condition:
        return self.goal


class Ends(GameClaim):
    """The game ends with probability 1, whatever the players do."""


@dataclass(frozen=True, eq=False)
class NoGainLoop(GameClaim):
    holdings: Condition

    @property
    def function(self) -> Condition:
        return self.holdings


@dataclass(frozen=True, eq=False)
class AlwaysPossible(GameClaim):
    goal: Condition

    @property
    def function(self) -> Condition:
        return self.goal


@dataclass(frozen=True, eq=False)
class LeadsTo(GameClaim):
    trigger: Condition
    response: Condition

    @property
    def function(self) -> Condition:
        return self.response


@dataclass(frozen=True, eq=False)
class Measure(Opaque):
    """One quantity of one game, and whether player `by` maximises or minimises it."""

    bound_game: BoundGame
    kind: Literal["probability", "mean", "length"]
    function: Condition | None = None
    push: Literal["max", "min"] | None = None
    by: int = 0

    window: ClassVar[int] = 1  # how many consecutive states `function` takes

    @property
    def functions(self) -> tuple[Condition | None, ...]:
        return (self.function,)


def player(by: object) -> int:
    if not isinstance(by, int):
        raise ModelError(f"`by` is a player's number, such as 0 or 1, not {by!r}.")
    return by
