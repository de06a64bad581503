"""What a seat learns at a decision, from the compiled rules and from CPython, in the same tokens."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.symbolic.core.values import Seq, Unsupported, seq
from ...compiler.symbolic.operations.sequences import packed
from ...compiler.symbolic.operations.snapshots import snapshot_of
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import System
from ...interpreter.heap.graph import state_key
from ...interpreter.play import START, Choice, ChoicePoint, ConcretePlay, size_of
from ...interpreter.trace import Trace, scripted
from ...language.game import FULL_SIGHT
from ..base.compiled_game import CompiledGame
from ..imperfect_information.observations import key_of
from ..native.machine_numbers import INT64_MAX, INT64_MIN
from .tokens import OPTIONS_PATH, Path, Token, Tokeniser

MAX_LABELS = 1000  # options of one decision
_COMPARED_STEPS, _MAX_REMEMBERED = 40, 100_000
_DRAWN: Path = ("drawn",)  # the same for every draw, so that a card has one label whether it is dealt or played


class Seen(NamedTuple):
    """`words` are the numbers of tokens and of options, and then each token, in order, as three 64-bit words."""

    words: bytes
    positions: dict[int, int]  # of the options, by their labels


def _too_many_options() -> Unsupported:
    return Unsupported("a decision with so many options", "")


def _shown(name: str, sees: Any, state: Any, drawn: Any) -> list[tuple[Any, Path]]:
    if sees is FULL_SIGHT:
        return [(state, (name, "state")), (drawn, (name, "draws"))]
    return [(sees, (name, "sees"))]


def _shown_at(draw: Draw, state: Any, before: Sequence[Draw]) -> list[tuple[Any, Path]]:
    if draw.kind != "choose":
        return []
    if len(draw.pick.weights or ()) > MAX_LABELS:
        raise _too_many_options()
    made = Seq([(each.when, each.pick.value) for each in before if draw.sees is FULL_SIGHT and each.when is not False])
    return _shown(draw.name, draw.sees, state, seq(packed(made), packed=True))


class Sight:
    """Raises `Unsupported` for what has no tokens.

    In `system`, each draw's signature is the label of its value, and then the label and the count of each token that it
    shows. `paths` has the paths of those tokens, by the draw's `site`.
    """

    def __init__(self, system: System) -> None:
        self._tokeniser = tokeniser = Tokeniser()
        parts = (system.start, None), (system.step, system.state)
        draws = [(d, _shown_at(d, state, part.draws[:k])) for part, state in parts for k, d in enumerate(part.draws)]
        tokeniser.close(each for draw, shown in draws for each in (*shown, (draw.pick.value, _DRAWN)))
        self._labels: dict[Hashable, int] = {}
        self.paths: list[list[int]] = []
        signed: list[Draw] = []
        for site, (draw, shown) in enumerate(draws):
            tokens = [token for value, path in shown for token in tokeniser.tokens(value, path)]
            self.paths.append([token.path for token in tokens])
            signature: list[Any] = [
                tokeniser.label(draw.pick.value, _DRAWN),
                *(part for _, *pair in tokens for part in pair),
            ]
            signed.append(replace(draw, site=site, signature=signature))
        split = len(system.start.draws)
        self.system = replace(
            system, start=replace(system.start, draws=signed[:split]), step=replace(system.step, draws=signed[split:])
        )

    def label_of(self, option: Any) -> int:
        if (key := state_key(option)) not in self._labels:
            if len(self._labels) > _MAX_REMEMBERED:
                self._labels.clear()
            self._labels[key] = int(terms.low(self._tokeniser.label(snapshot_of(option), _DRAWN)))
        return self._labels[key]

    def seen_at(self, offer: ChoicePoint, state: Any, drawn: Sequence[Choice]) -> Seen:
        """The state and the step's earlier draws are read only if the decision has no `sees`."""
        if size_of(offer.options) > MAX_LABELS:
            raise _too_many_options()
        positions: dict[int, int] = {}
        for k, option in enumerate(offer.options):
            first = positions.setdefault(self.label_of(option), k)
            if first != k and key_of(offer.options[first]) != key_of(option):  # Their order would decide between them.
                raise Unsupported("options that have the same label", "")
        shown = _shown(offer.name, offer.sees, None if state is START else state, tuple(each.value for each in drawn))
        tokens = [token for value, path in shown for token in self._tokeniser.tokens(snapshot_of(value), path)]
        return Seen(_words(tokens, set(positions)), positions)

    def cross_check(self, compiled_game: CompiledGame) -> None:
        """Raises `Unsupported` unless the compiled rules show what CPython does, in steps from the sampled runs."""
        steps = [(trace, k) for trace in compiled_game.samples for k in range(len(trace.moves))]
        for trace, k in steps[:: len(steps) // _COMPARED_STEPS + 1]:
            transition, evaluate = compiled_game.evaluator_of(self.system, trace, k)
            if not evaluate(transition.abnormal.cut):
                state = trace.moves[k - 1].state if k else START
                drawn = _replayed(trace, k, state)
                for j, draw in enumerate(draw for draw in transition.draws if evaluate(draw.when)):
                    if draw.kind == "choose" and self.seen_at(drawn[j].offer, state, drawn[:j]).words != (
                        self._compiled_words(draw, evaluate)
                    ):
                        raise Unsupported("a decision that the compiled rules show otherwise", "")

    def _compiled_words(self, draw: Draw, evaluate: Evaluator) -> bytes:
        assert draw.site is not None
        pick, (label, *shown) = draw.pick, draw.signature
        first, last = map(evaluate, pick.span or ())
        offered = [k for k in range(first, last + 1) if pick.weights is None or evaluate(pick.weights[k])]
        inputs = {term: value for term, value in evaluate.values.items() if term.op == "var"}
        labels = {Evaluator(inputs | {pick.variables[0]: k})(label) for k in offered}
        values = list(map(evaluate, shown))
        return _words(list(map(Token, self.paths[draw.site], values[::2], values[1::2])), labels)


def _replayed(trace: Trace, k: int, state: Any) -> list[Choice]:
    """The draws that no policy answers in step `k`, each with a copy of what it showed."""
    play = ConcretePlay(trace.bound_game, trace.constants, scripted(trace.script[k]))
    play.copies_sight = True
    play.move(state)
    return [each for each in play.drawn if each.assignment is None]


def _words(tokens: list[Token], labels: set[int]) -> bytes:
    counts = Counter[tuple[int, Any]]({(OPTIONS_PATH, label): 1 for label in labels})
    for path, label, times in tokens:
        counts[path, label] += int(terms.low(times))
    rows = sorted((*token, times) for token, times in counts.items() if times)
    words = [len(rows), len(labels), *(word for row in rows for word in row)]
    if not INT64_MIN <= min(words) <= max(words) <= INT64_MAX:
        raise Unsupported("a number that needs more than 64 bits", "")
    return np.array(words, np.int64).tobytes()
