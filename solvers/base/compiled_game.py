"""A game compiled to a transition system, which is cross-checked against runs sampled in CPython."""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import islice, pairwise
from typing import Any

from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Truth
from ...compiler.symbolic.choice_variables import Pick, evaluator_at
from ...compiler.symbolic.core.concretise import concrete
from ...compiler.symbolic.core.values import Unsupported
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import Outcome, System, Transition, compile_game, picks_for
from ...interpreter.encode_values import plain
from ...interpreter.play import Choice, holds, size_of
from ...interpreter.purity import PurityScan
from ...interpreter.random_values import random_runs
from ...interpreter.repeatability import unrepeatable
from ...interpreter.trace import Move, Trace, replay
from ...interpreter.user_errors import FAULTS
from ...language.claims import BoundGame
from ...language.core.errors import Discarded, ModelError, suggest
from ...language.core.strict_equality import have_same_contents
from ...language.policies import Player
from .context import CheckContext, Disagreement
from .identity import key_of
from .product import original_of

_SAMPLED_RUNS, _SAMPLED_STEPS, _SAMPLE_DEPTH = 30, 300, 40
_COMPARED_STEPS, _NAMED_OPTIONS = 40, 12


def compiled_game_of(bound_game: BoundGame, context: CheckContext) -> "CompiledGame":
    key = CompiledGame, key_of(bound_game)
    context.purity_scan.add(*bound_game.parts)
    if key not in context.cache:
        context.cache[key] = CompiledGame(bound_game, context)
    compiled_game: CompiledGame = context.cache[key]
    compiled_game.context = context
    return compiled_game


class CompiledGame:
    """Its samples and its system are shared with every contract about the same game. `key` stands for them."""

    def __init__(self, bound_game: BoundGame, context: CheckContext) -> None:
        self.bound_game, self.context = bound_game, context
        self.limits_sight = False  # whether a search in CPython has met a decision that may not show everything
        self.unsupported: Unsupported | None = None
        self._outcomes: dict[Any, Outcome | Unsupported] = {}
        self._rows: dict[Hashable, dict[Any, Any]] = {}
        self.key = key_of(bound_game), context.options.seed, context.purity_scan.size_matters
        self.samples = context.shared.get(("samples", self.key), self._sample)
        self._require_known_decisions()

    def _sample(self) -> list[Trace]:
        """It favours only the literals of the game's own rules, so that all contracts get the same samples."""
        bound_game, own, samples = self.bound_game, PurityScan(), list[Trace]()
        own.add(*bound_game.parts)
        own.size_matters = self.context.purity_scan.size_matters
        for trace in random_runs(bound_game, own, self.context.options.seed, _SAMPLE_DEPTH):
            samples.append(trace)
            if len(samples) >= _SAMPLED_RUNS or sum(len(t.moves) for t in samples) >= _SAMPLED_STEPS:
                break
        for trace in samples[:5]:
            again = replay(bound_game, trace.constants, trace.script)
            if [move.key for move in again.moves] != [move.key for move in trace.moves]:
                raise unrepeatable()
        return samples

    def _require_known_decisions(self) -> None:
        """A policy for a misspelt decision would leave the real one open, and change what is claimed."""
        points = [d.offer for t in self.samples for step in t.draws for d in step if d.offer.kind == "choose"]
        made, written = {each.name for each in points}, {name for name, _ in self.context.purity_scan.decisions}

        def require(decision: str, lead: str) -> None:
            if decision not in made | written:
                mistake = (
                    f"{lead} {decision!r}, but {type(original_of(self.bound_game).game).__name__} "
                    f"{'was not seen to make that' if None in written else 'has no such'} decision. "
                    f"{suggest(decision, made | set(filter(None, written)))}"
                )
                if None not in written:
                    raise ModelError(mistake)
                self.context.note(mistake)

        for assignment in self.bound_game.assignments:
            policy = assignment.policy
            if not isinstance(policy, Player):
                require(policy.decision, f"The policy {policy.name} answers")
            if assignment.by is not None:
                self.note_if_absent(assignment.by)
        for restriction in self.bound_game.restrictions:
            require(restriction.decision, "without() names")
            offers = [each for each in points if each.name == restriction.decision]
            if restriction.by is not None and all(each.by != restriction.by for each in offers):
                self.context.note(f"Player {restriction.by} was not seen to decide {restriction.decision!r}.")
            elif not any(each.option is restriction.option for offer in offers for each in offer.restricted):
                options = {repr(plain(option)) for offer in offers for option in islice(offer.options, _NAMED_OPTIONS)}
                named = getattr(restriction.option, "__name__", None) or repr(plain(restriction.option))
                self.context.note(
                    f"without() was not seen to take {named} from {restriction.decision!r}. {suggest(named, options)}"
                )

    def note_if_absent(self, by: int) -> None:
        players = {player for _, player in self.context.purity_scan.decisions}
        if players and not players & {by, None}:
            self.context.note(f"Player {by} makes no decision in this game. Players are counted from 0.")

    @cached_property
    def constants(self) -> dict[str, Pick] | None:
        """Where the game compiles, these are its system's."""
        try:
            return self._system.constants if self._system else picks_for(self.bound_game.open)
        except Unsupported:
            return None

    @cached_property
    def _system(self) -> System | None:
        found = self.context.shared.get(("system", self.key), self._compile)
        self.unsupported = found if isinstance(found, Unsupported) else None
        return found if isinstance(found, System) else None

    def _compile(self) -> System | Unsupported:
        if any(player.needs_strategy for player in self.bound_game.players):
            return Unsupported("a strategy", "")
        self.context.progress("compiling")
        states = {move.key: move.state for trace in self.samples for move in trace.moves}
        try:
            system = compile_game(self.bound_game, picks_for(self.bound_game.open), states.values())
        except Unsupported as reason:
            return reason.with_traceback(None)
        for trace, k in self._compared_steps():
            self._compare_step(system, trace, k)
        self._compare_outcome(system, system.over, self.bound_game.game.over, of_step=False)
        return system

    def system(self) -> System | None:
        """The compiled game, or None, with a note on why not."""
        if self._system is None and self.unsupported:
            self.context.note_uncompiled(self.unsupported)
        return self._system

    def compiled(self, condition: Callable[..., Any], of_step: bool = False) -> Outcome | None:
        """A condition on a state, or on a step, as terms; or None, with a note on why not."""
        if (system := self.system()) is None:
            return None
        if condition not in self._outcomes:
            try:
                self._outcomes[condition] = outcome = (system.of_step if of_step else system.of_state)(condition)
                self._compare_outcome(system, outcome, condition, of_step)
            except Unsupported as reason:
                self._outcomes[condition] = reason
        known = self._outcomes[condition]
        if isinstance(known, Unsupported):
            self.context.note_uncompiled(known)
            return None
        return known

    def _compared_steps(self) -> list[tuple[Trace, int]]:
        """Sampled steps, spread evenly, and each that raised or was discarded."""
        steps = [(trace, k) for trace in self.samples for k in range(len(trace.moves))]
        stopped = [
            (t, len(t.moves)) for t in self.samples if t.unfinished is not None and t.end in ("fault", "discarded")
        ]
        return steps[:: len(steps) // _COMPARED_STEPS + 1] + stopped[:5]

    def evaluator_of(self, system: System, trace: Trace, k: int) -> tuple[Transition, Evaluator]:
        """The transition for step `k` of a run, and an evaluator that is bound to its state and draws."""
        evaluate = evaluator_at(system.constants, trace.constants)
        if k:
            evaluate.values |= self.row_of(system, trace.moves[k - 1])
        transition = system.step if k else system.start
        bind_draws(transition.draws, trace.draws[k], transition.abnormal.cut, evaluate)
        return transition, evaluate

    def row_of(self, system: System, move: Move) -> dict[Any, Any]:
        if move.key not in self._rows:
            if (row := system.row_of(move.state)) is None:
                raise Disagreement(
                    f"CPython reaches the state {plain(move.state)}, which the compiled rules have no room for"
                )
            self._rows[move.key] = row
        return self._rows[move.key]

    def _compare_step(self, system: System, trace: Trace, k: int) -> None:
        transition, evaluate = self.evaluator_of(system, trace, k)
        abnormal = transition.abnormal
        if evaluate(abnormal.cut):
            return
        finished = k < len(trace.moves)
        expected = (not finished and trace.end == "fault", not finished and trace.end == "discarded")
        if (evaluate(abnormal.fails), evaluate(abnormal.discards)) != expected:
            raise Disagreement(f"CPython and the compiled rules differ on whether step {k} of a run raises")
        if finished:
            move, row = trace.moves[k], {variable: evaluate(value) for variable, value in transition.row.items()}
            after = system.state_at(row)
            if not (
                row == self.row_of(system, move)
                if system.shape.has_unread_parts
                else have_same_contents(after, move.state)
            ):
                raise Disagreement(f"CPython gives {plain(move.state)} where the compiled rules give {plain(after)}")

    def _compare_outcome(self, system: System, outcome: Outcome, condition: Any, of_step: bool) -> None:
        for trace, k in self._compared_steps():
            if k >= len(trace.moves) or (of_step and k == 0):
                continue
            moves = trace.moves[k - of_step : k + 1]
            states = [move.state for move in moves]
            evaluate = self.evaluator_of(system, trace, k)[1] if of_step else Evaluator(self.row_of(system, moves[0]))
            if not (of_step and evaluate(system.step.abnormal.any)):
                compare_outcome(outcome, evaluate, lambda: holds(condition, *states), states[-1])  # noqa: B023


def bind_draws(sites: Sequence[Draw], choices: list[Choice], cut: Truth, evaluate: Evaluator) -> None:
    """Give the variables of the compiled draws the values that a run in CPython drew."""
    drawn = (choice for choice in choices if choice.assignment is None)
    for draw in sites:
        if evaluate(draw.when):
            made = next(drawn, None)
            if made is None or (made.offer.kind, made.offer.by) != (draw.kind, evaluate(draw.by)):
                raise Disagreement("the compiled rules make a draw that CPython does not")
            evaluate.values |= draw.pick.locate(made.value, evaluate)
            _compare_draw(draw.pick, made, evaluate)
    if next(drawn, None) and not evaluate(cut):
        raise Disagreement("CPython makes a draw that the compiled rules do not")


def compare_outcome(outcome: Outcome, evaluate: Evaluator, in_cpython: Callable[[], bool], of: Any) -> None:
    abnormal = outcome.abnormal
    if evaluate(abnormal.cut):
        return
    compiled = (
        "raises" if evaluate(abnormal.fails) else "discards" if evaluate(abnormal.discards) else evaluate(outcome.value)
    )
    try:
        actual: object = in_cpython()
    except Discarded:
        actual = "discards"
    except FAULTS:
        actual = "raises"
    if actual != compiled:
        raise Disagreement(f"of {plain(of)}, CPython says {actual} and the compiled condition says {compiled}")


def _compare_draw(pick: Pick, made: Choice, evaluate: Evaluator) -> None:
    """The value must be one that the compiled draw allows, among as many options, and at the same odds."""
    offer = made.offer
    bounded = all(v.lo <= evaluate(v) <= v.hi for v in pick.variables)
    agrees = bounded and evaluate(pick.legal) and concrete(pick.value, evaluate) == made.value
    if agrees and offer.domain is None and pick.span:
        first, last = map(evaluate, pick.span)
        weights = [weight for weight in map(evaluate, pick.weights or ()) if weight]
        agrees = size_of(offer.options) == (len(weights) or last - first + 1)
        agrees = agrees and _ratios(weights) == _ratios(offer.weights or ())
    if not agrees:
        raise Disagreement(f"CPython and the compiled rules offer different values or odds for {offer.name!r}")


def _ratios(weights: Any) -> list[Fraction]:
    ratios = [Fraction(b, a) for a, b in pairwise(weights)]
    return ratios if any(ratio != 1 for ratio in ratios) else []
