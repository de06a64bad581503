"""Tree search as a strategy where nothing is hidden: from a decision to its node in native code, and back.

The search starts from the true state, so it is only for games in which what a player sees settles the rest of the game.
It knows the odds of the luck to come, and draws that luck from a stream of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...compiler.ir.evaluate import Evaluator
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import Outcome, System
from ...interpreter.heap.graph import state_key
from ...interpreter.play import START, Choice, ChoicePoint, ConcretePlay, size_of
from ...language.core.strict_equality import position_among
from ...language.players import StrongPlay
from ..base.context import Disagreement
from ..base.product import own_state
from ..native.arithmetic import row_for
from ..native.machine_numbers import NativeUnsupported
from .memoised import Job, MemoisedSearch
from .opened_game import opened_draws
from .playout_code import PlayoutCode
from .uct import Uct


@dataclass
class Root:
    """`evaluate` is bound to the state and to the draws of the `script`, which lead to the `decision`."""

    row: list[int]
    script: list[int]
    decision: Draw
    evaluate: Evaluator


class TreeSearch(MemoisedSearch[Uct]):
    def __init__(
        self, player: StrongPlay, system: System, scores: dict[int, Outcome], seed: int, goal: Outcome | None
    ) -> None:
        code = PlayoutCode(system, list(scores.values()), goal)
        super().__init__(player, code, seed, partial(Uct, code, list(scores), seed))
        self.system = system

    def __call__(self, play: ConcretePlay, state: Any, offer: ChoicePoint) -> Mapping[int, int]:
        """Where the compiled rules do not reach, the move is random."""
        state, drawn = own_state(state), opened_draws(play.drawn, self.player)
        number = self.roll_number(play, offer)
        key = None if state is START else state_key(state), state_key(tuple(each.scripted for each in drawn)), number

        def prepare() -> Job | None:
            root = self.root_of(state, drawn)
            return Job(partial(self.search, root, number), partial(_position_of, root, offer)) if root else None

        if (position := self.move_for(key, prepare)) is None:
            position = play._mix(self.player, range(size_of(offer.options)), None, offer.by)
        return {position: 1}

    def search(self, root: Root, number: int) -> tuple[int, int]:
        with self.engine() as uct:
            return uct.search(root.row, root.script, number)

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


def _position_of(root: Root, offer: ChoicePoint, move: int) -> int:
    pick = root.decision.pick
    option = concrete(pick.value, Evaluator({**root.evaluate.values, pick.variables[0]: move}))
    if (position := position_among(offer.options, option)) is None:
        raise Disagreement(f"CPython and the compiled rules offer different values for {offer.name!r}")
    return position
