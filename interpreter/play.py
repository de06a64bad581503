"""The `play` of every run in CPython. It checks each draw, asks the policies, and leaves the rest to an engine."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..language.claims import BoundGame, Claim, player
from ..language.core.distributions import Outcomes, refuse_dice_notation
from ..language.core.errors import ModelError, Stuck
from ..language.core.exact_numbers import exact, exact_number, number_text
from ..language.core.ownership import user_frame
from ..language.core.paths import short_path
from ..language.core.runtime import runtime
from ..language.core.strict_equality import alike, position_among
from ..language.domains import Domain, require_domain
from ..language.draws.primitives import Drawing
from ..language.draws.undecided import decide_uniforms, mark_as_seen
from ..language.figures import Figure
from ..language.game import FULL_SIGHT, Play
from ..language.instrument.shared_objects import shared_objects
from ..language.policies import Assignment, Player, Policy, Restriction
from ..language.simulation.game import Simulation
from ..results.types import Place
from .fingerprint import Mutable, fingerprint
from .heap.graph import Heap, copy_of, state_key
from .heap.guards import heap_of, read_only, remember, require_shared_unchanged, require_unchanged
from .heap.kinds import Uncopyable
from .heap.options import Option, copy_options
from .recall import Recalled, Remembering, remembering_in
from .user_errors import LocatedModelError, place_of

MAX_DRAWS = 1000  # in one step
MAX_SIMULATION_DRAWS = 20_000  # in the one step that is a whole game
START: Any = object()  # in place of a state, before the first one


class TooManyDraws(BaseException):
    """One step has drawn more than MAX_DRAWS times."""


@dataclass(slots=True)
class ChoicePoint:
    """A draw to be made: among `options`, with integer `weights` or uniformly; or else from a `domain`."""

    kind: str
    name: str
    options: Sequence[Any] = ()
    weights: Sequence[int] | None = None
    domain: Domain[Any] | None = None
    by: int = 0
    sees: Any = FULL_SIGHT
    place: Place | None = None  # of a `choose` with no `sees` after another player's move, for an error to name
    is_mix: bool = False  # whether it is a policy's own roll among its options
    restricted: tuple[Restriction, ...] = ()  # those that picked one of the options that the rules gave


@dataclass(slots=True)
class Choice:
    offer: ChoicePoint
    value: Any
    assignment: Assignment | None = None  # the policy that answered
    sees: Any = None  # as the policy was given it
    option: Option | None = None  # if the options can change; they and `value` are then copies, as of the draw

    @property
    def scripted(self) -> Any:
        """What makes this draw in another run."""
        return self.option or self.value

    @property
    def position(self) -> int:
        """Among the options."""
        options = self.offer.options
        if self.option:
            return self.option.position
        if not isinstance(options, range):
            for position, option in enumerate(options):
                if option is self.value:
                    return position
        found = position_among(options, self.value)
        assert found is not None
        return found

    def is_open_to_reply(self, by: int) -> bool:
        """Whether it is another player's move that player `by` could not have worked out from the state."""
        offer = self.offer
        is_move = offer.is_mix or (offer.kind == "choose" and self.assignment is None)
        return is_move and offer.by != by and size_of(offer.options) > 1


# From the play that has the step's draws so far, the state that the step began in, and a decision: the positions of the
# options to take, with their weights.
Strategy = Callable[["ConcretePlay", Any, ChoicePoint], Mapping[int, int]]


def max_draws(bound_game: BoundGame) -> int:
    return MAX_SIMULATION_DRAWS if isinstance(bound_game.game, Simulation) else MAX_DRAWS


def size_of(options: Sequence[Any]) -> int:
    """`len`, which a range past 64 bits does not have."""
    if isinstance(options, range):
        return max(0, -((options.start - options.stop) // options.step))
    return len(options)


def as_truth(result: object) -> bool:
    """A condition's result as a bool. Refuses values that are always truthy by mistake, such as a generator."""
    if result is True or result is False:
        return result
    if callable(result) or isinstance(result, Iterator | Claim | Figure):
        repair = "Call it, with brackets" if callable(result) else "Return True or False; for a generator, use all()"
        raise ModelError(f"A condition's result, of type {type(result).__name__}, says nothing yet. {repair}.")
    return bool(result)


def holds(condition: Callable[..., object], *states: Any) -> bool:
    result = read_only(condition, *states)
    try:
        return as_truth(result)
    except ModelError as mistake:
        raise LocatedModelError(str(mistake), place_of(condition)) from None


def _legal_move(policy: Policy, offer: ChoicePoint, answer: Any) -> Any:
    if (position := position_among(offer.options, answer)) is None:
        shown = repr(offer.options if isinstance(offer.options, range) else tuple(offer.options[:12]))
        message = (
            f"The policy {policy.name} made an illegal move: {answer} for {offer.name!r}, whose options were {shown}."
        )
        raise LocatedModelError(f"{message} Return one of the options.", place_of(policy.function))
    return offer.options[position]


class ConcretePlay(Play):
    def __init__(self, bound_game: BoundGame, constants: dict[str, Any], pick: Callable[[ChoicePoint], Any]) -> None:
        self.bound_game, self.pick = bound_game, pick
        self.constants = {a: bound_game.constants_for(a, constants) for a in bound_game.assignments}
        self.drawn: list[Choice] = []
        self._memories: dict[Remembering, Hashable] = dict.fromkeys(remembering_in(bound_game))  # as the step began
        self.copies_sight = bool(self._memories)  # since a rule may change a list after showing it
        self.copies_options = True
        self._before: Any = START  # the latest state that was stepped from or reached
        self._heap: Heap | None = None  # of that state, unless it is immutable
        self._working: Any = START  # what the step was given: that state, or a copy for it to change
        self._knows_shared = False
        self._mixer: int | None = None  # the player whose policy is running
        self._has_no_decisions = isinstance(bound_game.game, Simulation) and not bound_game.game.takes_play
        self._max_draws = max_draws(bound_game)

    def move(self, state: Any) -> tuple[Any, Hashable]:
        """Take one step, and return the next state and its fingerprint. `drawn` then has the step's draws.

        `state` itself is never changed. If a strategy remembers, both states are `Recalled`.
        """
        if not (strategies := self._memories):
            return self._step(state)
        state, memories = (START, [None] * len(strategies)) if state is START else (state.state, state.memories)
        self._memories = dict(zip(strategies, memories, strict=True))
        after, _ = self._step(state)
        recalled = Recalled(after, tuple(each.recall(was, state, self.drawn) for each, was in self._memories.items()))
        return recalled, state_key(recalled)

    def remember_for(self, strategy: Remembering) -> None:
        """Before the first move, for a strategy that only advises."""
        self._memories[strategy], self.copies_sight = None, True

    def memory_of(self, strategy: Remembering) -> Any:
        """As it is now, part of the way through a step."""
        return strategy.recall(self._memories[strategy], self._before, self.drawn)

    def as_state_of(self, bound_game: BoundGame, state: Any) -> Any:
        """With this step's first memories, for a game that has some of the same strategies."""
        memories = tuple(self._memories[each] for each in remembering_in(bound_game))
        return Recalled(state, memories) if memories and state is not START else state

    def _step(self, state: Any) -> tuple[Any, Hashable]:
        self.drawn = []
        game = self.bound_game.game
        if state is not self._before:
            self._before, self._heap = state, None if state is START else heap_of(state)
        heap = self._heap
        self._working = working = heap.copy(self) if heap else state
        rule = game.start if state is START else game.step
        try:
            with Drawing(self, is_start=state is START):
                after = rule(self) if state is START else rule(working, self)
                after = working if after is None and heap else after
                decide_uniforms(after)
        finally:
            if heap and heap.shared:
                require_shared_unchanged(heap, rule)
        try:
            key = fingerprint(after)
        except Mutable:
            return after, self._read_heap(after, rule)
        if not heap:
            self._before = after
        return after, key

    def _read_heap(self, state: Any, rule: Callable[..., Any]) -> Hashable:
        self._find_shared()
        try:
            heap = remember(Heap(state))
        except Uncopyable as refusal:
            raise LocatedModelError(str(refusal), place_of(rule)) from None
        if heap.shared:
            require_shared_unchanged(heap, rule)
        return heap.key

    def _find_shared(self) -> None:
        if not self._knows_shared:
            self._knows_shared = True
            shared_objects().add_rules(self.bound_game.game, self.bound_game.parts[1:])

    def _owns(self, container: object) -> bool:
        """Whether this run made it, or was given it as part of its state."""
        self._find_shared()
        registry = shared_objects()
        registry.add_cached_results()
        return id(container) not in registry.by_id

    def _copy_options(self, offer: ChoicePoint) -> Sequence[Any] | None:
        return copy_options(offer.options, self._find_shared) if self.copies_options else None

    def _draw(self, offer: ChoicePoint) -> Any:
        if not isinstance(offer.name, str):
            raise ModelError(f'play.{offer.kind}() takes a name first: play.{offer.kind}("luck", ...).')
        if len(self.drawn) >= self._max_draws:
            raise TooManyDraws
        if self._mixer is not None and offer.kind == "roll":
            offer.is_mix, offer.by = True, self._mixer
        if (copies := self._copy_options(offer)) is None:
            value = self.pick(offer)
            self.drawn.append(Choice(offer, value))
            return value
        options, offer.options = offer.options, tuple(map(Option, range(len(copies)), copies))
        position = self.pick(offer).position
        self.drawn.append(Choice(offer, copies[position], option=offer.options[position]))
        offer.options = copies
        return options[position]

    def _as_options(self, kind: str, name: str, options: Any) -> Sequence[Any]:
        if isinstance(options, Mapping | Domain | Outcomes) or not isinstance(options, Iterable):
            repair = "weighted({...})" if kind == "roll" and isinstance(options, Mapping) else "a tuple or a range"
            raise ModelError(f"play.{kind}({name!r}) cannot draw from {options!r}. Give it {repair}.")
        if not isinstance(options, tuple | range):
            options = tuple(sorted(options, key=repr) if isinstance(options, set | frozenset) else options)
        if not options:
            raise Stuck(f"The game is stuck: {name!r} has no options.")
        listed: Sequence[Any] = exact(options)
        return listed

    def chance(self, name: str, p: Any) -> bool:
        odds = exact_number(p, f"The probability of {name!r}")
        numerator, denominator = odds.numerator, odds.denominator
        if not 0 <= numerator <= denominator:
            shown = number_text(odds)
            raise ModelError(f"The probability of {name!r} is {shown}. Keep it from 0 to 1; 25% is 0.25.")
        certain = numerator in (0, denominator)
        offer = (
            ChoicePoint("chance", name, (numerator > 0,))
            if certain
            else ChoicePoint("chance", name, (False, True), (denominator - numerator, numerator))
        )
        return bool(self._draw(offer))

    def roll(self, name: str, outcomes: Any) -> Any:
        if isinstance(outcomes, Outcomes):
            return self._draw(ChoicePoint("roll", name, outcomes.values, outcomes.weights))
        refuse_dice_notation(outcomes)
        return self._draw(ChoicePoint("roll", name, self._as_options("roll", name, outcomes)))

    def choose(self, name: str, options: Any, by: int = 0, sees: object = FULL_SIGHT) -> Any:
        offer = ChoicePoint("choose", name, self._as_options("choose", name, options), by=player(by), sees=sees)
        for restriction in self.bound_game.restrictions and self.bound_game.restrictions_on(name, by):
            picked = [holds(restriction.picks, option) for option in offer.options]
            likes = [
                is_in and restriction.is_value and alike(each, restriction.option)
                for each, is_in in zip(offer.options, picked, strict=True)
            ]
            kept = tuple(
                each for each, is_out in zip(offer.options, likes if any(likes) else picked, strict=True) if not is_out
            )
            offer.restricted += (restriction,) * (len(kept) < size_of(offer.options))
            offer.options = kept or offer.options
        if self._heap and sees is self._working and not self.drawn and Heap(sees).key == self._heap.key:
            offer.sees = self._before
        elif self.copies_sight and sees is not FULL_SIGHT:
            with suppress(Uncopyable):  # Whatever compares it refuses it, in a designer's words.
                offer.sees = copy_of(sees)
        assignment = self.bound_game.answering(name, by)
        if assignment is None:
            if sees is FULL_SIGHT and any(choice.is_open_to_reply(by) for choice in self.drawn):
                frame = user_frame()
                offer.place = frame and Place(short_path(frame.f_code.co_filename), frame.f_lineno)
            if runtime.drawing and runtime.drawing.intervals and size_of(offer.options) > 1:
                mark_as_seen(sees, sees is FULL_SIGHT)
            return self._draw(offer)
        policy, shown = assignment.policy, None if sees is FULL_SIGHT else sees
        if isinstance(policy, Player):
            move = self._move_of(policy, offer)
        elif (
            isinstance(answer := exact(self._ask(assignment, shown, by)), Outcomes)
            and position_among(offer.options, answer) is None
        ):
            move = self._mix(policy, [_legal_move(policy, offer, each) for each in answer.values], answer.weights, by)
        else:
            move = _legal_move(policy, offer, answer)
        choice = Choice(offer, move, assignment, shown)
        if (copies := self._copy_options(offer)) is not None:
            position = next(k for k, option in enumerate(offer.options) if option is move)
            offer.options, choice.value, choice.option = copies, copies[position], Option(position, copies[position])
        self.drawn.append(choice)
        return move

    def _mix(self, policy: Policy, moves: Sequence[Any], weights: Sequence[int] | None, by: int) -> Any:
        return self._draw(ChoicePoint("roll", f"mix of {policy.name}", moves, weights, by=by, is_mix=True))

    def _move_of(self, policy: Player, offer: ChoicePoint) -> Any:
        if not policy.needs_strategy:
            return self._mix(policy, offer.options, None, offer.by)
        strategy: Strategy = self.bound_game.strategies[policy]
        weights = strategy(self, self._before, offer) if size_of(offer.options) > 1 else {0: 1}
        moves = [offer.options[position] for position in weights]
        return self._mix(policy, moves, list(weights.values()), offer.by) if moves[1:] else moves[0]

    def _ask(self, assignment: Assignment, shown: Any, by: int) -> Any:
        function, constants = assignment.policy.function, self.constants[assignment]
        heaps = []
        if self._heap:
            with suppress(Uncopyable):
                heaps.append(Heap(shown))
        self._mixer, runtime.policy_pools = by, {}
        try:
            answer = function(shown, **constants)
        finally:
            self._mixer = runtime.policy_pools = None
        if heaps:
            require_unchanged(heaps, function, "sees")
        return answer

    def any(self, name: str, domain: Any) -> Any:
        values = require_domain(domain, f"The second argument of play.any({name!r})")
        if values.size == 0:
            raise Stuck(f"The game is stuck: {name!r} has no values.")
        return self._draw(ChoicePoint("any", name, domain=values))


class ContractPlay(ConcretePlay):
    """Where the draws of a contract's own code go. It has no state and no players."""

    _owns = None  # type: ignore[assignment]

    def __init__(self, pick: Callable[[ChoicePoint], Any]) -> None:
        super().__init__(BoundGame(None), {}, pick)
        self._has_no_decisions = True
