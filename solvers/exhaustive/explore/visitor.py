"""The visitor that a step's machine code calls as it enumerates the step's outcomes.

| Call | When | Gives |
|---|---|---|
| `open_fork(kind, by, options)` | a draw begins | a handle; if it is odd, the values are enumerated in reverse |
| `leaf(checked)` | the next state is in `after` | a reference |
| `discard()` | an `assume` failed | a reference |
| `add_child(handle, reference, weight)` | one value of the draw is done | 1 to skip the other values |
| `repeat(handle, reference, weight)` | another value leads where the last one did | 0 |
| `close_fork(handle, kind, by)` | the draw is done | a reference |

Any result below 0 stops the step, and becomes its own result.
"""

from ...native.jit import inline
from ...native.structs import Words
from .game_graph import ANY, CHOICE
from .situations import SituationLog
from .state_packing import Packing
from .state_store import MET_ANY, MET_CHOICE

# More reasons for a step to stop.
UNLISTABLE = -3  # a draw has too many values
PACKING_TOO_NARROW = -4  # a column does not fit the packing
SHARED_FULL = -6  # a table that all visitors share is full

# Added to a handle: the fork keeps a child for each option, even if some are equal or there is only one.
KEEP_OPTIONS = 2**40


class SuccessorVisitor(SituationLog):
    open_fork: int  # the addresses of kernels
    leaf: int
    discard: int
    add_child: int
    repeat: int
    close_fork: int

    start: int  # the addresses of the game's code
    step: int
    label: int
    packing: Packing
    constants: Words
    row: Words
    after: Words
    drawn: Words
    met: int
    steps: int
    max_steps: int


@inline
def met_at(kind: int, options: int) -> int:
    return MET_ANY if kind == ANY else MET_CHOICE if kind == CHOICE and options > 1 else 0
