"""Running the rules from one snapshot to the next: from a state or a draw, to the next state or draw."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ....interpreter.fingerprint import fingerprint
from ....interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, size_of
from ....interpreter.user_errors import FAULTS
from ....language.claims import BoundGame
from ....language.core.errors import Discarded
from ....language.game import FULL_SIGHT
from ..explore.successors_python import is_listable
from .abstract_values import Observed, Origins, Slot
from .consumers import Thunk
from .draw_sites import DrawSites
from .frames import Frame, Generator, NotReducible
from .inspection import Inspection
from .machine import Machine
from .programs import Programs
from .snapshots import Codebook, Decoder, Encoder, NoSnapshot

T = TypeVar("T")
_MAX_DRAWS = 100  # with no snapshot between them


class Refined(Exception):
    """More has been learnt of where the rules draw or what they read, so all earlier snapshots are void."""


class RuleRaised(Exception):
    """A rule raised, or an `assume` failed. A stand-in may be the cause."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class Node(NamedTuple):
    snapshot: tuple[Any, ...]
    movers: frozenset[int] | None = None  # the players who have moved in this step; None at a state


INITIAL = Node(())


def options_of(point: ChoicePoint) -> Any:
    return point.options if point.domain is None else tuple(point.domain)


class Transitions:
    """With `needs_full_sight`, a decision that may not show everything makes the game not reducible."""

    def __init__(
        self, bound_game: BoundGame, constants: dict[str, Any], inspection: Inspection, needs_full_sight: bool
    ) -> None:
        self.game, self.inspection, self.needs_full_sight = bound_game.game, inspection, needs_full_sight
        self.play, self.sites = ConcretePlay(bound_game, constants, self._pick), DrawSites()
        self._recompile()

    def _recompile(self) -> None:
        self.machine = Machine(Programs(self.sites))
        self.codebook = Codebook(self.inspection, self.machine.advance, (self.play, self.game))
        self.origins = Origins(self.codebook.needed)  # of the latest run
        self._learnt = self.sites.size, len(self.codebook.needed)

    def state_node(self, state: Any) -> tuple[Node, list[Any]]:
        """A state's node, and the numbers that it leaves out."""
        encoder = Encoder(self.codebook)
        try:
            return Node(encoder.snapshot(state)), encoder.totals
        except NoSnapshot:
            raise NotReducible from None

    def evaluate(self, node: Node, function: Callable[[Any], T]) -> T:
        """Call a function on the state of a node."""
        return self._guarded(lambda decoder: function(*decoder.restore(node.snapshot)))

    def follow(self, node: Node, position_in: Callable[[ChoicePoint], int]) -> tuple[Node, list[Any]]:
        """The next node, and the numbers that it leaves out in terms of those that this one does."""
        self._position_in, self._movers, self._draws, self.play.drawn = position_in, node.movers or frozenset(), 0, []
        return self._guarded(partial(self._run, node))

    def require(self, slots: list[Slot]) -> None:
        """Keep these slots from now on. Raises `Refined` if anything has been learnt."""
        self.codebook.needed.update(slots)
        if (self.sites.size, len(self.codebook.needed)) != self._learnt:
            if self.sites.size != self._learnt[0]:
                self._recompile()
            self._learnt = self.sites.size, len(self.codebook.needed)
            raise Refined

    def _guarded(self, action: Callable[[Decoder], T]) -> T:
        self.origins = decoder = Decoder(self.codebook)
        try:
            result = action(decoder)
        except (NotReducible, Observed, TooManyDraws):
            self.require([])
            self.require(decoder.bags)
            raise NotReducible from None
        except (*FAULTS, Discarded) as error:
            self.require([])
            raise RuleRaised(error) from None
        self.require([])
        return result

    def _run(self, node: Node, decoder: Decoder) -> tuple[Node, list[Any]]:
        if node.movers is None:
            (state,) = decoder.restore(node.snapshot) if node is not INITIAL else (START,)
            step = partial(self.game.start, self.play) if state is START else partial(self.game.step, state, self.play)
            is_stopped, result = self.machine.call(step, self._stop)
        else:
            *stack, call = decoder.restore(node.snapshot)
            for frame in stack:
                if type(frame) is Generator:
                    frame.is_running = True
            is_stopped, result = self.machine.run(stack, call, self._stop)
        if is_stopped:
            return result  # type: ignore[no-any-return]
        fingerprint(result)  # It raises for a state that can change.
        return self.state_node(result)

    def _stop(self, stack: list[Frame], call: Thunk) -> tuple[Node, list[Any]] | None:
        if not self._draws:
            return None
        encoder = Encoder(self.codebook)
        try:
            return Node(encoder.snapshot(*stack, call), self._movers), encoder.totals
        except (NoSnapshot, RecursionError):
            if self.origins.bags:  # An iterator over one of them may be in the way.
                raise NotReducible from None
            return None

    def _pick(self, point: ChoicePoint) -> Any:
        self.sites.record(sys._getframe(), Transitions._run.__code__)
        self._draws += 1
        if self._draws > _MAX_DRAWS or not is_listable(point):
            raise NotReducible
        if self.needs_full_sight and (point.kind == "choose" or point.is_mix):
            if not point.is_mix and (point.sees is not FULL_SIGHT or self._movers - {point.by}):
                raise NotReducible
            self._movers |= {point.by} if size_of(point.options) > 1 else set()
        return options_of(point)[self._position_in(point)]
