"""What an engine established about a claim, as plain data. `reports/content/evidence.py` puts it into words."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

Engine: TypeAlias = Literal["fuzz", "z3", "exhaustive", "sampling"]
FuzzingMethod: TypeAlias = Literal["fuzzed inputs", "fuzzed runs", "fuzzed long runs", "fuzzed for loops"]
ReplayMethod: TypeAlias = Literal[
    "replayed input",
    "replayed run",
    "replayed losing run",
    "replayed trap",
    "replayed dead end",
    "replayed loop",
    "replayed in program",
    "replayed stored",
]
OtherMethod: TypeAlias = Literal[
    # Contracts over inputs.
    "single call",
    "all cases",
    "all luck",
    "smallest cases",
    "all inputs",
    "all unbounded inputs",
    "no input reaches",
    "all claim cases",
    "some claim cases",
    # Safety and termination.
    "induction",
    "complete bmc",
    "partial bmc",
    "no run reaches",
    "all states",
    "first states",
    "no trap",
    "no dead end",
    "bounded length",
    "random runs ended",
    # Open constants, can_force and figures.
    "cells",
    "losing cells",
    "best play",
    "safe strategy",
    "exact value",
    "value bounds",
    "sampled games",
    "searched games",
    # Gain loops.
    "recurrent set",
    "partial lasso bmc",
    "every run ends",
    "gains run out",
    "ranking function",
    "long ranking function",
    "finite states",
    # Conformance of a program.
    "all program runs",
    "first program runs",
    "transition cover",
    "boundary runs",
    "no odds reported",
    "some odds unreported",
]
Method: TypeAlias = FuzzingMethod | ReplayMethod | OtherMethod
Details: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True)
class Evidence:
    """`counts` measures the work, by unit ("run", "state"). `details` has the names and bounds that the method needs.

    Evidence that differs only in its counts is merged, by adding them up.
    """

    engine: Engine
    method: Method
    counts: dict[str, int] = field(default_factory=dict)
    details: Details = ()

    @property
    def is_fuzzing(self) -> bool:
        """Whether it records only that fuzzing found nothing."""
        return self.method in get_args(FuzzingMethod)

    @property
    def is_replay(self) -> bool:
        return self.method in get_args(ReplayMethod)
