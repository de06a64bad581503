"""Why a claim was not decided, as plain data. `reports/content/reasons.py` puts each reason into words."""

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

BudgetKind: TypeAlias = Literal[
    "states", "outcomes", "memory", "scored ends", "cases", "input work", "luck", "case work", "program steps"
]
FixedLimitKind: TypeAlias = Literal[
    "run length", "draws", "cells", "unbounded cells", "uncompiled cells", "claim cases", "separate cases", "results"
]
UndecidedKind: TypeAlias = Literal["unproved", "unwitnessed", "unknown"]
ObstacleKind: TypeAlias = Literal[
    # The engine that could decide the claim was not selected.
    "only fuzzed",
    "forcing only fuzzed",
    "figure needs exhaustive",
    "trap needs exhaustive",
    "loop needs z3",
    # Z3 could not be used, or gave up.
    "rules not compiled",
    "contract not compiled",
    "contract partly compiled",
    "program not compiled",
    "tables too long",
    "induction failed",
    "induction failed without lemma",
    "induction undecided",
    "inputs undecided",
    "cover undecided",
    "opponents undecided",
    "loop undecided",
    "no ranking function",
    "irrational",
    # The search could not be completed.
    "inputs not listed",
    "states not listed",
    "needs history",
    "wide draw",
    "real draw",
    "cover stopped",
    "crashes not excluded",
    "unsettled loop",
    "impure",
    "program in doubles",
    "beyond tolerance",
    # Nothing reached the condition.
    "unreachable",
    "given unreachable",
    "trigger unreachable",
    "no run found",
    "no fuzzed run",
    "no fuzzed input",
    "no fuzzed program run",
    # A figure has no value, or none that is precise enough.
    "endless game",
    "slow cycles",
    "infinite difference",
    "infinite product",
    "divisor near zero",
    "tail left out",
    "given not sampled",
    "given too rare",
    "constants on both sides",
    "too close",
    "samples too close",
    "sampled",
    "rough sample",
    "sampling failed too",
    "open constants in sample",
    "open decision in sample",
    "unfinished samples",
    "too few samples",
    "heavy tail",
    # A game with secrets is not solved. Each but the last two has "bounds" as its detail.
    "secrets on many sides",
    "secrets in a cycle",
    "endless beliefs",
    "too many beliefs",
    "too many runs",
    "too many moves at once",
    "too many observations",
    "bounds",
    # There is no strategy for `best_play`, or it remembers and the claim cannot allow for that.
    "best play not exact",
    "loop with memory",
    # There is no strategy for `strong_play`, or it is only a search's.
    "strong play with open constants",
    "strong play not compiled",
    "strong play with secrets",
    "strong play with unstated sight",
    "strong play without a match",
    "strong play without end",
    "tree search",
    # The run that failed in doubles also fails in exact numbers.
    "exact run fails",
    # Several engines each had a reason.
    "several",
]


@dataclass(frozen=True)
class LargeField:
    """A field of the state that has many values, and whether it was still growing when the search stopped."""

    name: str
    grows: bool


@dataclass(frozen=True)
class Limit:
    """An engine stopped at this `value` of a limit. Memory is in MiB."""

    kind: BudgetKind | FixedLimitKind
    value: int
    fields: tuple[LargeField, ...] = ()

    @property
    def is_budget(self) -> bool:
        """Whether the user can raise the limit."""
        return self.kind in get_args(BudgetKind)


@dataclass(frozen=True)
class Obstacle:
    """Any reason other than a limit. `details` has the names, numbers and nested reasons that its kind needs."""

    kind: ObstacleKind
    details: tuple["Reason | str | float | Fraction", ...] = ()


Reason: TypeAlias = Limit | Obstacle


def combine_reasons(reasons: Iterable[Reason]) -> Reason:
    """One reason for all the engines that were tried. If none gave a reason, only the fuzzer ran."""
    found = tuple(reasons)
    return Obstacle("several", found) if found else Obstacle("only fuzzed")


@dataclass(frozen=True)
class Undecided:
    """A claim that was left open. It is "unproved" if no counterexample was found, and "unwitnessed" if no witness."""

    kind: UndecidedKind
    reason: Reason


@dataclass(frozen=True)
class SampledFigure:
    """A note that a figure was estimated, since the exhaustive engine stopped for this `reason`."""

    name: str
    reason: Reason


# Errors and other texts that quote the user's code are strings from the start.
Message: TypeAlias = str | Reason | Undecided | SampledFigure


def limits_in(value: object) -> list[Limit]:
    """The limits that a message names, or a list of messages, at any depth."""
    if isinstance(value, Limit):
        return [value]
    parts = list(vars(value).values()) if is_dataclass(value) else value
    return [limit for part in parts for limit in limits_in(part)] if isinstance(parts, list | tuple) else []
