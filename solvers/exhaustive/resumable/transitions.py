"""Running the rules from one snapshot to the next: from a state or a draw, to the next state or draw."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ....interpreter.heap.graph import can_change
from ....interpreter.heap.guards import on_copies
from ....interpreter.play import START, ChoicePoint, ConcretePlay, TooManyDraws, size_of
from ....interpreter.user_errors import FAULTS
from ....language.claims import BoundGame
from ....language.core.errors import Discarded
from ....language.core.transformer import HELPER
from ....language.draws.primitives import Drawing
from ....language.draws.undecided import decide_result, decide_uniforms
from ....language.game import FULL_SIGHT
from ....language.instrument.exact_rewrite import is_empty
from ....language.simulation.game import Simulation, silenced
from ..explore.successors_python import is_listable
from .abstract_values import Observed, Origins, Slot
from .blocks import PREFIX
from .codebook import Codebook, NoSnapshot
from .consumers import Thunk
from .decoder import Decoder
from .draw_sites import DrawSites
from .frames import FINISHED, Frame, Generator, NotReducible
from .inspection import Inspection
from .machine import Machine
from .programs import Programs
from .sight import View, view_of_decision
from .snapshots import Encoder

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
    """`observes` says that it matters what players see."""

    def __init__(
        self, bound_game: BoundGame, constants: dict[str, Any], inspection: Inspection, observes: bool
    ) -> None:
        self.game, self.inspection, self.observes = bound_game.game, inspection, observes
        self._changes_in_place = False  # whether a step may return nothing, so that a snapshot must hold its state
        self.play, self.sites = ConcretePlay(bound_game, constants, self._pick), DrawSites()
        self.play.copies_options = False
        self._shared = self.game.shared if isinstance(self.game, Simulation) else None
        self._variables = self._shared.variables if self._shared else []
        self._recompile()

    def _recompile(self) -> None:
        self.machine = Machine(Programs(self.sites))
        self.codebook = Codebook(self.inspection, self.machine.advance, (self.play, self.game))
        self.origins = Origins(self.codebook.needed)  # of the latest run
        self._learnt = self._knowledge()

    def _knowledge(self) -> tuple[int, ...]:
        version = self._shared.version if self._shared else 0
        return self.sites.size, len(self.codebook.needed), version, self._changes_in_place

    def state_node(self, state: Any) -> tuple[Node, list[Any]]:
        """A state's node, and the numbers that it leaves out."""
        encoder = Encoder(self.codebook)
        try:
            return Node(encoder.snapshot(state)), encoder.totals
        except NoSnapshot:
            raise NotReducible from None

    def evaluate(self, node: Node, function: Callable[[Any], T]) -> T:
        """Call a function on the state of a node."""
        return self._guarded(lambda decoder: on_copies(function, *decoder.restore(node.snapshot)))

    def variables_at(self, node: Node) -> dict[str, Any]:
        """What a snapshot keeps, by the names that the rules give it."""
        found = {}
        roots = Decoder(self.codebook, as_data=True).restore(node.snapshot)
        for frame in (root for root in roots if isinstance(root, Frame) and root.block != FINISHED):
            for k, _, _ in frame.program.live[frame.block]:
                if not is_empty(cell := frame.cells[k]) and not (name := frame.program.code.co_freevars[k]).startswith(
                    (HELPER, PREFIX)
                ):
                    found[name] = cell.cell_contents
        found |= zip(
            (variable.label for variable in self._variables), roots[len(roots) - len(self._variables) :], strict=False
        )
        return {name: value for name, value in found.items() if not callable(value)}

    def follow(self, node: Node, position_in: Callable[[ChoicePoint], int]) -> tuple[Node, list[Any]]:
        """The next node, and the numbers that it leaves out in terms of those that this one does."""
        self._position_in, self._movers, self._draws, self.play.drawn = position_in, node.movers or frozenset(), 0, []
        with Drawing(self.play, is_start=node is INITIAL):
            return self._guarded(partial(self._run, node))

    def require(self, slots: list[Slot]) -> None:
        """Keep these slots from now on. Raises `Refined` if anything has been learnt."""
        self.codebook.needed.update(slots)
        if self._knowledge() != self._learnt:
            if self._shared and not self._shared.is_copyable:
                raise NotReducible
            if self.sites.size != self._learnt[0]:
                self._recompile()
            self._learnt = self._knowledge()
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
        roots = decoder.restore(node.snapshot) if node is not INITIAL else [START]
        if not isinstance(game := self.game, Simulation):
            return self._resume(node, roots)
        if node is INITIAL:
            call, values = game.shared.fresh()
            roots = [game.with_play(call, self.play)]
        else:
            first = len(roots) - len(self._variables)
            roots, values = roots[:first], roots[first:]
        try:
            with game.shared.bound(values), silenced():
                return self._resume(node, roots)
        finally:
            game.shared.undo_changes()

    def _resume(self, node: Node, roots: list[Any]) -> tuple[Node, list[Any]]:
        self._held = []
        if node is INITIAL and roots[0] is not START:
            is_stopped, result = self.machine.call(roots[0], self._stop)
        elif node is INITIAL:
            is_stopped, result = self.machine.call(partial(self.game.start, self.play), self._stop)
        elif node.movers is None:
            self._held = roots * self._changes_in_place
            is_stopped, result = self.machine.call(partial(self.game.step, *roots, self.play), self._stop)
        else:
            first = 0 if type(roots[0]) is Frame else 1
            self._held, (*stack, call) = roots[:first], roots[first:]
            for frame in stack:
                if type(frame) is Generator:
                    frame.is_running = True
            is_stopped, result = self.machine.run(stack, call, self._stop)
        if is_stopped:
            return result  # type: ignore[no-any-return]
        if self._shared:
            return self.state_node(decide_result(result))
        if result is None and self._held:
            result = self._held[0]
        elif not self._changes_in_place and can_change(result):
            self._changes_in_place = True
        decide_uniforms(result)
        return self.state_node(result)

    def _stop(self, stack: list[Frame], call: Thunk) -> tuple[Node, list[Any]] | None:
        if not self._draws:
            return None
        encoder = Encoder(self.codebook)
        try:
            snapshot = encoder.snapshot(*self._held, *stack, call, variables=self._variables)
        except (NoSnapshot, RecursionError):
            if self.origins.bags:  # An iterator over one of them may be in the way.
                raise NotReducible from None
            return None
        return Node(snapshot, self._movers), encoder.totals

    def _pick(self, point: ChoicePoint) -> Any:
        self.sites.record(sys._getframe(), Transitions._run.__code__)
        self._draws += 1
        if self._draws > _MAX_DRAWS or not is_listable(point):
            raise NotReducible
        if self.observes and (point.kind == "choose" or point.is_mix):
            if not point.is_mix and point.sees is FULL_SIGHT and self._movers - {point.by}:
                raise NotReducible
            self._movers |= {point.by} if size_of(point.options) > 1 else set()
        return options_of(point)[self._position_in(point)]

    def observation_at(self, point: ChoicePoint) -> View | None:
        """What the player is shown at this decision, or None if they see everything."""
        if not self.observes or point.kind != "choose" or point.sees is FULL_SIGHT:
            return None
        try:
            return view_of_decision(point.name, point.sees, point.options)
        except RecursionError:
            raise NotReducible from None
