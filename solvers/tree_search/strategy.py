"""Tree search as a strategy: from a decision in CPython to its node in native code, and back to an option.

The search starts from the true state, so it is only for games in which what a player sees settles the rest of the game.
It knows the odds of the luck to come, and draws that luck from a stream of its own.
"""

from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from ...compiler.ir.evaluate import Evaluator
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import Outcome, System
from ...interpreter.heap.graph import state_key
from ...interpreter.play import START, Choice, ChoicePoint, ConcretePlay, size_of
from ...language.core.strict_equality import position_among
from ...language.game import FULL_SIGHT
from ...language.players import StrongPlay
from ...results.reasons import Obstacle
from ..base.compiled_game import CompiledGame
from ..base.context import Disagreement, NoFigure
from ..base.product import own_state
from ..imperfect_information.explore import may_hide
from ..native.arithmetic import row_for
from ..native.machine_numbers import NativeUnsupported
from ..sampling.searched_games import SearchedStrategy, Searching
from .effort import simulations_for
from .opened_game import opened_draws
from .playout_code import PlayoutCode
from .uct import NO_MOVE, Uct

# A decision rolls for one of so many searches. With a single one, a game without luck would always go the same way.
_SEARCHES = 32
_MAX_REMEMBERED = 200_000
_CPYTHON_WORK = 1500  # for each term of the game, to play a step and to find a node


@dataclass
class Root:
    """`evaluate` is bound to the state and to the draws of the `script`, which lead to the `decision`."""

    row: list[int]
    script: list[int]
    decision: Draw
    evaluate: Evaluator


class TreeSearch(SearchedStrategy):
    def __init__(self, player: StrongPlay, system: System, code: PlayoutCode, seats: list[int], seed: int) -> None:
        super().__init__()
        self.player, self.system, self.code, self.seats, self.seed = player, system, code, seats, seed
        self._known: dict[Hashable, tuple[int | None, int]] = {}
        self._running: dict[Hashable, tuple[Root, Future[tuple[int, int]]]] = {}
        self.simulations = simulations_for(player, code, seed)
        self._idle = SimpleQueue[Uct]()
        self._idle.put(self._new_uct())

    def _new_uct(self) -> Uct:
        return Uct(self.code, self.seats, self.seed, self.simulations)

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        """Where the compiled rules do not reach, the move is random."""
        state, drawn = own_state(state), opened_draws(play.drawn, self.player)
        number = play._mix(self.player, range(_SEARCHES), None, offer.by)
        key = None if state is START else state_key(state), state_key(tuple(each.scripted for each in drawn)), number
        if key not in self._known:
            if len(self._known) > _MAX_REMEMBERED:
                self._known.clear()
            self._known[key] = self._decide(key, state, drawn, offer, number)
        position, work = self._known[key]
        if self.pool is None and key not in self.counted and len(self.counted) < _MAX_REMEMBERED:
            self.counted.add(key)
            self.work += work + _CPYTHON_WORK * self.code.size
        if position is None:
            position = play._mix(self.player, range(size_of(offer.options)), None, offer.by)
        return {position: 1}

    def _decide(
        self, key: Hashable, state: Any, drawn: list[Choice], offer: ChoicePoint, number: int
    ) -> tuple[int | None, int]:
        if key in self._running:
            root, search = self._running.pop(key)
            move, work = search.result()
        elif (found := self.root_of(state, drawn)) is None:
            return None, 0
        elif self.pool:
            self._running[key] = found, self.pool.submit(self.search, found, number)
            raise Searching(self._running[key][1])
        else:
            root, (move, work) = found, self.search(found, number)
        if move == NO_MOVE:
            return None, work
        pick = root.decision.pick
        option = concrete(pick.value, Evaluator({**root.evaluate.values, pick.variables[0]: move}))
        if (position := position_among(offer.options, option)) is None:
            raise Disagreement(f"CPython and the compiled rules offer different values for {offer.name!r}")
        return position, work

    def search(self, root: Root, number: int) -> tuple[int, int]:
        try:
            uct = self._idle.get_nowait()
        except Empty:
            uct = self._new_uct()
        found = uct.search(root.row, root.script, number)
        self._idle.put(uct)
        return found

    def root_of(self, state: Any, drawn: list[Choice]) -> Root | None:
        automaton, system = self.code.automaton, self.system
        location, transition = (automaton.start, system.start) if state is START else (automaton.heads[0], system.step)
        if (values := {} if state is START else system.row_of(state)) is None:
            return None
        try:
            row = [self.code.numbers[location], *row_for(location.variables, values)]
        except NativeUnsupported:
            return None
        evaluate, script = Evaluator(values), list[int]()
        for draw in transition.draws:
            if evaluate(draw.when):
                if len(script) == len(drawn):
                    return Root(row, script, draw, evaluate)
                located = draw.pick.locate(drawn[len(script)].value, evaluate)
                evaluate.values |= located
                script.append(int(located[draw.pick.variables[0]]))
        return None


def _may_have_secrets(compiled_game: CompiledGame, system: System) -> bool:
    """What is shown in code that did not compile is not known, so then only full sight is trusted."""
    is_cut = system.start.abnormal.cuts or system.step.abnormal.cuts
    decisions = (draw for draw in (*system.start.draws, *system.step.draws) if draw.kind == "choose")
    return may_hide(compiled_game) or bool(is_cut and any(draw.sees is not FULL_SIGHT for draw in decisions))


def tree_search_for(
    player: StrongPlay,
    compiled_game: CompiledGame,
    scores_on: Callable[[System], dict[int, Outcome]],
    goal: Outcome | None = None,
) -> TreeSearch:
    """`compiled_game` has the player's decisions open, and `scores_on` gives each seat's score. Raises `NoFigure`."""
    context = compiled_game.context
    try:
        if system := compiled_game.system():
            if _may_have_secrets(compiled_game, system):
                raise NoFigure(Obstacle("strong play with secrets"))
            scores = scores_on(system)
            code = PlayoutCode(system, list(scores.values()), goal)
            return TreeSearch(player, system, code, list(scores), context.options.seed)
    except Unsupported as reason:
        context.note_uncompiled(reason)
    except NativeUnsupported:
        pass
    raise NoFigure(Obstacle("strong play not compiled"))
