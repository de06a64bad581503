"""What the interpreter does round a user's rule, for games of our own that call those rules. Each compiles too."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...compiler.ir import terms
from ...compiler.symbolic.core.path_state import PathState
from ...compiler.symbolic.core.values import Ref, Unsupported, is_known, variants
from ...compiler.symbolic.library.registry import handles
from ...compiler.symbolic.operations.comparisons import truth
from ...interpreter.heap.graph import Heap, can_change
from ...interpreter.heap.guards import require_unchanged
from ...interpreter.heap.kinds import Uncopyable
from ...interpreter.play import as_truth


def changed_in_place(state: Any) -> Any:
    """The next state, where a step returns None."""
    return state if can_change(state) else None


@handles(changed_in_place)
def _compile_changed_in_place(path: PathState, state: Any) -> Any:
    if not all(isinstance(variant, Ref) for _, variant in variants(state)):
        raise Unsupported("a step that may return None", "")
    return state


def is_false(answer: Any) -> Any:
    return not as_truth(answer)


@handles(is_false)
def _compile_is_false(path: PathState, answer: Any) -> Any:
    def of_variant(variant: Any) -> Any:
        path.fail_if(is_known(variant) and callable(variant))
        return terms.not_(truth(path, variant))

    return path.each(answer, of_variant)


def read_in_step(function: Callable[..., Any], memory: Any, state: Any) -> Any:
    """Reading a `defaultdict` adds a key, which the step that follows must not see."""
    heaps = []
    if can_change(state):
        with suppress(Uncopyable):
            heaps.append(Heap(state))
    result = function(memory, state)
    require_unchanged(heaps, function, "state")
    return result


@handles(read_in_step, always=True)
def _compile_read_in_step(path: PathState, function: Any, memory: Any, state: Any) -> Any:
    with path.track_effects() as effects:
        result = path.call(function, memory, state)
    if effects.changes:
        raise Unsupported("a condition that may change the state", "")
    return result
