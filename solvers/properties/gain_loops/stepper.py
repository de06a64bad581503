"""Playing in CPython from any state that a run has reached, with the holdings at each."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from ....interpreter.heap.graph import can_change, state_key
from ....interpreter.leaves import leaves_of
from ....interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, holds
from ....interpreter.repeatability import is_unrepeatable, unrepeatable
from ....interpreter.shrinker import shrink
from ....interpreter.trace import OffScript, Script, Trace, free_values, replay, scripted
from ....interpreter.user_errors import FAULTS
from ....language.claims import NoGainLoop
from ....language.core.errors import Discarded
from ....language.core.exact_numbers import is_number
from ....results.evidence import Engine
from ...base.counterexample import crash_of
from .holdings import Held, is_gain, read

_MAX_BITS = 2000  # of a number in a state that is played on from, or repeated squaring would never finish
_LARGE_BITS, _LARGE_PARTS = 128, 500


@dataclass(eq=False)
class TraceNode:
    """A state, and the `draws` that led to it from the node `before`. It is `skipped` if Z3 replaced some steps."""

    constants: dict[str, Any]
    state: Any = START
    key: Hashable = None
    held: Held = ()
    over: bool = False
    before: "TraceNode | None" = None
    draws: tuple[Any, ...] = ()
    skipped: bool = False

    @cached_property
    def leaves(self) -> tuple[Any, ...]:
        return tuple(state_key(leaf) if can_change(leaf) else leaf for _, leaf in leaves_of(self.state))

    @cached_property
    def bits(self) -> int:
        """The size of the state's longest number."""
        numbers = [leaf for leaf in self.leaves if type(leaf) in (int, Fraction)]
        return max((max(n.numerator.bit_length(), n.denominator.bit_length()) for n in numbers), default=0)

    @property
    def is_huge(self) -> bool:
        return self.bits > _MAX_BITS

    def script(self, since: "TraceNode | None" = None) -> Script:
        steps, node = [], self
        while node is not since and node.before is not None:
            steps.append(list(node.draws))
            node = node.before
        return steps[::-1]


@dataclass(frozen=True)
class Loop:
    """A stretch of a run that ends with a gain. It may or may not repeat."""

    start: TraceNode
    end: TraceNode

    @cached_property
    def block(self) -> Script:
        return self.end.script(self.start)

    @property
    def drift(self) -> tuple[int, ...]:
        """For each part of the state: 0 if a round leaves it, 1 or -1 if it rises or falls, 2 for another change."""
        pairs = zip(self.start.leaves, self.end.leaves, strict=False)
        return tuple(0 if a == b else (1 if a < b else -1) if is_number(a) and is_number(b) else 2 for a, b in pairs)


class Stepper:
    """Takes steps and counts them. A rule that raises is a `Crash`, credited to the `engine` now at work."""

    def __init__(self, claim: NoGainLoop) -> None:
        self.bound_game, self.holdings = claim.bound_game, claim.holdings
        self.engine: Engine = "fuzz"
        self.first: Held | None = None  # the first holdings that were read, which set the length of all
        self.stepped = False  # whether any run has got past its first state
        self.met_large_state = False  # whether a state has had a very long number, or very many parts
        self.work = 0

    @property
    def size(self) -> int | None:
        return None if self.first is None else len(self.first)

    def _read(self, state: Any) -> Held:
        held = read(self.holdings, state, self.size)
        self.first = self.first or held
        return held

    def replay(self, constants: dict[str, Any], script: Script) -> Trace:
        return replay(self.bound_game, constants, script, self._judge)

    def _judge(self, trace: Trace) -> bool:
        self._read(trace.moves[-1].state)
        return False

    def step(self, node: TraceNode, pick: Callable[[ChoicePoint], Any]) -> TraceNode | None:
        """The next node, or None if these draws give none."""
        self.work += 1
        concrete_play = ConcretePlay(self.bound_game, node.constants, pick)
        try:
            state, key = concrete_play.move(node.state)
            over, held = holds(self.bound_game.game.over, state), self._read(state)
        except (Discarded, TooManyDraws, OffScript):
            return None
        except FAULTS:
            if node.skipped:
                return None
            trace = self.replay(node.constants, [*node.script(), free_values(concrete_play.drawn)])
            if not trace.failed:
                raise unrepeatable() from None
            raise crash_of(trace if is_unrepeatable(trace) else shrink(trace, self._judge), self.engine) from None
        self.stepped |= node.state is not START
        after = TraceNode(
            node.constants, state, key, held, over, node, tuple(free_values(concrete_play.drawn)), node.skipped
        )
        self.met_large_state |= after.bits > _LARGE_BITS or len(after.leaves) > _LARGE_PARTS
        return after

    def along(self, node: TraceNode, script: Script) -> Iterator[TraceNode]:
        """The nodes that follow, for as long as the game goes on and makes just these draws."""
        for values in script:
            after = self.step(node, scripted(values))
            if after is None or after.over or len(after.draws) != len(values):
                return
            yield (node := after)

    def rounds(self, node: TraceNode, block: Script) -> Iterator[TraceNode]:
        """The end of each round of the block, until one does not replay or does not gain, or a number `is_huge`."""
        while not node.is_huge:
            nodes = list(self.along(node, block))
            if len(nodes) < len(block) or not is_gain(node.held, nodes[-1].held):
                return
            yield (node := nodes[-1])

    def skip_to(self, node: TraceNode, state: Any) -> TraceNode:
        """A state that Z3 has shown to follow, after too many steps to play."""
        return TraceNode(node.constants, state, None, self._read(state), skipped=True)
