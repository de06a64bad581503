"""Policies: fixed ways to answer a decision."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .core.annotations import signature_of
from .core.errors import ModelError, suggest
from .core.exact_numbers import Opaque, exact
from .core.strict_equality import position_among
from .domains import Domain, Grid, OneOf, require_domain
from .instrument.exact_rewrite import make_exact


@dataclass(frozen=True, eq=False)
class Policy(Opaque):
    """A function that answers one decision, with the domain of each of its constants."""

    function: Callable[..., Any]
    decision: str
    constants: Mapping[str, Domain[Any]]
    companions: tuple["Policy", ...] = ()

    @property
    def name(self) -> str:
        return self.function.__name__

    def __call__(self, *arguments: Any, **constants: Any) -> Any:
        return self.function(*arguments, **constants)

    def __repr__(self) -> str:
        return self.name

    def answers(self, decision: str, by: int) -> bool:
        return decision == self.decision

    def brings(self, by: int | None) -> list["Assignment"]:
        """What is put into play with it, and gives way to any other policy."""
        return [Assignment(companion, by, {}) for companion in self.companions]

    def alongside(self, other: "Policy") -> "Policy":
        """`other`, made to bring this policy with it wherever it plays. Use it as a decorator."""
        if not isinstance(other, Policy):
            raise ModelError(f"@{self.name}.alongside goes above @policy(...).")
        return replace(other, companions=(*other.companions, *self.companions, self))

    def checked(self, name: str, value: Any) -> Any:
        """Check a value for one of the constants, and return the domain's own equal value."""
        if name not in self.constants:
            raise ModelError(f"The policy {self.name} has no constant {name}. {suggest(name, self.constants)}")
        domain, value = self.constants[name], exact(value)
        if isinstance(domain, OneOf):
            if (position := position_among(domain.values, value)) is not None:
                return domain.values[position]
        elif value in domain:
            return domain.at((value - domain.origin) // domain.step) if isinstance(domain, Grid) else value
        raise ModelError(f"{name}={value} is outside the domain that the policy {self.name} gives it.")


def _is_not_called(*_: object) -> None:
    raise ModelError("This way to play depends on the game, so it cannot be called. Hand it to .playing(...).")


@dataclass(frozen=True, eq=False, repr=False)
class Player(Policy):
    """A policy for every decision, which needs the options too. Unless a subclass says otherwise, each is as likely."""

    function: Callable[..., Any] = field(default_factory=lambda: _is_not_called)
    decision: str = ""
    constants: Mapping[str, Domain[Any]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "random_play"

    @property
    def uses(self) -> tuple[Any, ...]:
        """The user's functions, games and policies that its moves depend on."""
        return ()

    @property
    def needs_strategy(self) -> bool:
        return type(self) is not Player

    def answers(self, decision: str, by: int) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Restriction(Opaque):
    """Takes from a decision the options that `picks` is true of, wherever another is left."""

    decision: str
    picks: Callable[[Any], Any]
    by: int | None
    option: Any  # as it was given
    is_value: bool  # Then, of the options that equal it, such as 0 and False, only those of its own type go, if any is.


def policy(decision: str, /, **constants: Any) -> Callable[[Callable[..., Any]], Policy]:
    """Declare a function that answers the decision of this name. Each constant is given its domain."""
    if not isinstance(decision, str):
        raise ModelError('@policy needs the name of the decision that it answers: @policy("attack").')
    if "by" in constants:
        raise ModelError("A policy's constant cannot be called `by`, which names the player. Rename it.")
    domains = {name: require_domain(domain, f"The constant {name}") for name, domain in constants.items()}
    for name, domain in domains.items():
        if domain.size == 0:
            raise ModelError(f"The domain of the constant {name} is empty. Give it at least one value.")

    def declare(function: Callable[..., Any]) -> Policy:
        try:
            signature_of(function).bind(None, **domains)
        except TypeError:
            wanted = ", ".join(("sees", *domains))
            raise ModelError(
                f"The policy {function.__name__} must take ({wanted}): what the player sees, "
                "then each constant that @policy gives a domain."
            ) from None
        return Policy(make_exact(function), decision, domains)

    return declare


@dataclass(frozen=True, eq=False)
class Assignment(Opaque):
    """A policy at play, for one player or for all, with those of its constants that are fixed."""

    policy: Policy
    by: int | None
    fixed: Mapping[str, Any]
    suffix: str = ""  # of the labels of its open constants, where each player has a copy of one policy
