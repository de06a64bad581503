"""The automaton. A node of the game is a location with a value for each of its variables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

from ..ir.terms import Amount, Term, Truth, Value


class Terminal(IntEnum):
    """Where a run stops."""

    END = 0  # the game is over
    GOAL = 1  # the goal is met, and the game is over
    EARLY_GOAL = 2  # the goal is met, and the game would go on
    FAILURE = 3  # a rule raises, or an `assume` fails
    CUT = 4  # the run reaches code that was not compiled


@dataclass
class Branching:
    """A draw, which gives `variable` each value of the `span` whose weight is above 0."""

    kind: str
    by: Amount
    variable: Term
    span: Sequence[Amount]
    weights: Sequence[Amount] | None
    site: int | None = None  # as in its `Draw`, and so is the next
    signature: Sequence[Value] = ()  # which may read the `variable`

    @property
    def roots(self) -> list[Value]:
        return [self.by, *self.span, *(self.weights or ()), *self.signature]

    def with_roots(self, roots: Sequence[Any]) -> "Branching":
        end = 3 + len(self.weights or ())
        return replace(self, by=roots[0], span=roots[1:3], weights=self.weights and roots[3:end], signature=roots[end:])


@dataclass
class Edge:
    guard: Truth
    target: "Location | Terminal"
    values: dict[Term, Value]  # of the target's variables
    reward: Amount = 0


@dataclass(eq=False)
class Location:
    """After the draw, if there is one, the first edge whose guard holds is taken. The last guard is True."""

    variables: list[Term] = field(default_factory=list)
    draw: Branching | None = None
    edges: list[Edge] = field(default_factory=list)
    names: dict[Term, str] = field(default_factory=dict)  # of the variables of a loop

    @property
    def roots(self) -> list[Value]:
        of_edges = [value for edge in self.edges for value in (edge.guard, edge.reward, *edge.values.values())]
        return [*(self.draw.roots if self.draw else ()), *of_edges]


@dataclass
class Automaton:
    """Every cycle passes through one of the `heads`. The first is the state between steps."""

    start: Location
    heads: list[Location]
    others: list[Location]  # with the start
    constants: list[Term]
    carried: Amount = 0  # what a state is worth beyond its node: its totals, which were paid as rewards
    final: Location | None = None  # where runs end, if some values of their last state are kept

    @property
    def locations(self) -> list[Location]:
        return [*self.heads, *self.others]
