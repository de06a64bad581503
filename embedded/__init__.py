"""`solve`: the engines inside the caller's own process, for scripts, tests and notebooks."""

import random
from typing import TYPE_CHECKING, Any, overload

from ..language.claims import Claim
from ..language.figures import Distribution, Figure

if TYPE_CHECKING:
    from .solutions import SolvedClaim, SolvedDistribution, SolvedFigure


@overload
def solve(x: Figure, /, **options: int) -> "SolvedFigure": ...
@overload
def solve(x: Distribution, /, **options: int) -> "SolvedDistribution": ...
@overload
def solve(x: Claim, /, **options: int) -> "SolvedClaim": ...
def solve(x: Figure | Distribution | Claim, /, **options: int) -> Any:
    """Work out a figure, a distribution or a claim, and return it as data.

    The options are those of the command: `sample`, `seed`, `runs`, `max_states`, `max_memory` and `z3_effort`.
    """
    luck = random.getstate()  # Loading and running the fuzzer draws from it, and the caller's must go on as it was.
    try:
        from .run import solve_here  # `import ruleproof` loads no engine.

        return solve_here(x, options)
    finally:
        random.setstate(luck)
