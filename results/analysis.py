"""What the analyses of coverage, readings, floats and mutants report, as plain data."""

from dataclasses import dataclass, field
from typing import Literal

from ..language.settings import Reading
from .reasons import Message
from .types import Example, Place, Plain, Result

# A site is "unused" if no contract refers to its code, even indirectly.
Reach = Literal["reached", "not reached", "unreachable", "unused"]


@dataclass(frozen=True)
class Site:
    """A coverage point. `outer` is the enclosing one, which a run must pass to get here."""

    place: Place
    column: int
    kind: Literal["rule", "branch", "draw", "side"]  # a side is an operand of an `or` in a contract
    text: str
    outcome: str = ""  # such as "true" or "false", of a condition; for a side, the whole `or`
    outer: "Site | None" = None

    @property
    def group(self) -> object:
        """A key that the sides of one `or` share."""
        return self.place, self.column, self.outcome


@dataclass(frozen=True)
class OneSided:
    """An `or` in these contracts, whose `idle` operands were never the ones that made it true."""

    contracts: list[str]
    place: Place
    text: str
    idle: list[str]
    proved: bool


@dataclass
class Coverage:
    sites: dict[Site, Reach] = field(default_factory=dict)
    one_sided: list[OneSided] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_open_sides: bool = False  # whether a longer search could change `one_sided`


@dataclass(frozen=True)
class Variation:
    """A contract's result under each combination of its readings that was tried. The defaults come first."""

    readings: list[Reading]
    results: dict[tuple[int, ...], Result]
    combinations: int  # how many there are, tried or not
    keys: list[list[str] | None]  # for each reading, the names with which --set changes it alone, if any do


@dataclass(frozen=True)
class Split:
    """An expression, or a field of a state, with its value in exact numbers and in doubles."""

    text: str
    exact: Plain
    double: Plain


@dataclass(frozen=True)
class Drift:
    """A run or an input that diverges in doubles from exact numbers. `example` is the run in doubles."""

    contract: str
    fails: bool
    example: Example
    place: Place | None  # of the first comparison or rounding whose result differs
    splits: list[Split]
    step: int | None = None  # the first at which the states differ


@dataclass
class Floats:
    drifts: list[Drift] = field(default_factory=list)
    tried: dict[str, str] = field(default_factory=dict)  # by contract, what was run in doubles
    undecided: dict[str, Message] = field(default_factory=dict)  # by contract, why it could not be run in doubles
    doubtful: list[str] = field(default_factory=list)  # contracts whose runs differ, but which no one run can refute


@dataclass(frozen=True)
class MutantOutcome:
    """The result of testing a mutant. It is `invalid` if it causes an error and refutes no contract."""

    kind: Literal["caught", "survived", "equivalent", "invalid"]
    contract: str | None = None
    why: str | None = None


@dataclass(frozen=True)
class Mutation:
    place: Place
    kind: str
    rule: str
    before: list[str]
    after: list[str]
    outcome: MutantOutcome


@dataclass
class Mutations:
    """`made` counts all mutants, in the sample or not. If a contract is `failing`, no mutant was tried."""

    found: list[Mutation] = field(default_factory=list)
    made: int = 0
    failing: list[Result] = field(default_factory=list)
