"""The score of each state at which a game is over, for `mean`."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from ....compiler.symbolic.core.values import Unsupported
from ....interpreter.heap.guards import read_only
from ....interpreter.user_errors import LocatedModelError, place_of
from ....language.core.exact_numbers import exact
from ....results.reasons import Limit
from ...base.context import Disagreement, NoFigure
from ...native.arithmetic import distinct_fractions
from ...native.jit import call_at, kernel
from ...native.machine_numbers import NativeUnsupported
from ...native.structs import Indexes, Words
from ..explore.bfs_native import NativeStateSpace
from ..explore.hash_table import HashTable
from ..explore.state_packing import Packing, unpack
from ..explore.state_space import StateSpace

_MAX_UNCOMPILED = 200  # for up to this many states, compiling the score takes longer than running it
_COMPARED_STATES = 10


def score_of(function: Callable[..., Any], state: Any) -> Fraction:
    score = exact(read_only(function, state))
    if not isinstance(score, int | Fraction):
        raise LocatedModelError(
            f"mean() needs a function that gives a number, but it gave {score!r}.", place_of(function)
        )
    return Fraction(score)


def scores_of(space: StateSpace, function: Callable[..., Any], states: Indexes) -> tuple[list[Fraction], Any]:
    """The distinct scores, and for each of the states the index of its score among them."""

    def in_cpython(number: int) -> Fraction:
        score = space.run_user_code(lambda: score_of(function, space.state(number)), number)
        if score is None:
            assert space.gap is not None  # The run to this state is too long to replay.
            raise NoFigure(space.gap)
        return score

    if (
        isinstance(space, NativeStateSpace)
        and len(states) > _MAX_UNCOMPILED
        and (found := _score_natively(space, function, states))
    ):
        scores, index = found
        if any(
            in_cpython(states[k]) != scores[index[k]] for k in range(0, len(states), len(states) // _COMPARED_STATES)
        ):
            raise Disagreement("CPython and the native code give different scores")
        return found
    if len(states) > (limit := space.compiled_game.context.options.state_limit()):
        raise NoFigure(Limit("scored ends", limit))
    numbered: dict[Fraction, int] = {}
    index = [numbered.setdefault(in_cpython(number), len(numbered)) for number in states.tolist()]
    return list(numbered), np.array(index, np.int64)


def _score_natively(
    space: NativeStateSpace, function: Callable[..., Any], states: Indexes
) -> tuple[list[Fraction], Any] | None:
    try:
        code = space.code.scoring(function)
    except Unsupported as reason:
        space.compiled_game.context.note_uncompiled(reason)
        return None
    except NativeUnsupported:
        return None
    pairs = np.zeros((2, len(states)), np.int64)
    scratch = np.zeros(space.game.columns, np.int64), np.zeros(2, np.int64)
    if not _score_all(code.address, space.layout.packing, space.table, states, len(states), *scratch, *pairs):
        return None
    return distinct_fractions(pairs.T)


@kernel
def _score_all(
    code: int,
    packing: Packing,
    table: HashTable,
    states: Indexes,
    count: int,
    row: Words,
    pair: Words,
    numerators: Words,
    denominators: Words,
) -> int:
    for k in range(count):
        unpack(packing, table.keys, states[k] * table.width, row)
        if call_at(code, row, pair):
            return False
        numerators[k], denominators[k] = pair[0], pair[1]
    return True
