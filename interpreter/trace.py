"""Playing one run in CPython, from any source of draws, and replaying one from its script."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ..language.claims import BoundGame
from ..language.core.errors import Discarded
from ..language.core.strict_equality import alike, have_same_contents
from ..language.domains import OneOf
from .fingerprint import Mutable, bytes_in, fingerprint
from .heap.options import Option
from .play import START, Choice, ChoicePoint, ConcretePlay, TooManyDraws, holds, size_of
from .recall import without_memories
from .state_diff import Mismatch
from .user_errors import FAULTS

# The value of each draw that no policy answers, step by step.
Script = list[list[Any]]

_SIZE_CHECK_INTERVAL = 64  # steps
_MAX_BYTES = 2**27  # of the states of one run


class OffScript(BaseException):
    """The rules ask for a draw that the script does not have."""


@dataclass(slots=True)
class Move:
    drawn: list[Choice]
    state: Any
    key: Hashable
    over: bool = False


@dataclass
class Trace:
    bound_game: BoundGame
    constants: dict[str, Any]
    moves: list[Move] = field(default_factory=list)
    end: Literal["over", "depth", "discarded", "endless step", "broken", "fault", "off script"] = "depth"
    unfinished: list[Choice] | None = None  # the draws of a step that gave no state
    fault: BaseException | None = None
    discarded: Discarded | None = None
    checked: bool = False  # whether the run got as far as the condition
    mismatches: list[Mismatch] = field(default_factory=list)  # between the last state and an external program's

    @property
    def failed(self) -> bool:
        return self.end in ("broken", "fault")

    @property
    def draws(self) -> list[list[Choice]]:
        return [move.drawn for move in self.moves] + ([] if self.unfinished is None else [self.unfinished])

    @property
    def script(self) -> Script:
        return [free_values(drawn) for drawn in self.draws]


# Called after each move with the run so far. Says whether it has just gone wrong, or None if nothing was checked.
ConcreteMonitor = Callable[[Trace], bool | None]


def free_values(drawn: list[Choice]) -> list[Any]:
    return [draw.scripted for draw in drawn if draw.assignment is None]


def play_out(
    bound_game: BoundGame,
    constants: dict[str, Any],
    picks: Iterator[Callable[[ChoicePoint], Any]],
    monitor: ConcreteMonitor = lambda _: None,
    is_a_search: bool = False,
) -> Trace:
    """Play until the game is over, a rule raises or the monitor is violated. `picks` has a picker for each step.

    A search is also cut short once its states take too much memory, as states that hold a history soon do.
    """
    trace, state, used_bytes = Trace(bound_game, constants), START, 0
    concrete_play = ConcretePlay(bound_game, constants, lambda _: None)
    try:
        for concrete_play.pick in picks:
            try:
                state, key = concrete_play.move(state)
            except BaseException:
                trace.unfinished = concrete_play.drawn
                raise
            trace.moves.append(move := Move(concrete_play.drawn, without_memories(state), key))
            move.over = holds(bound_game.game.over, state)
            broken = monitor(trace)
            trace.checked |= broken is not None
            if broken or move.over:
                trace.end = "broken" if broken else "over"
                break
            used_bytes += (
                _SIZE_CHECK_INTERVAL * bytes_in(key)
                if is_a_search and len(trace.moves) % _SIZE_CHECK_INTERVAL == 0
                else 0
            )
            if used_bytes > _MAX_BYTES:
                break
    except Discarded as discarded:
        trace.end, trace.discarded = "discarded", discarded
    except TooManyDraws:
        trace.end = "endless step"
    except OffScript:
        trace.end = "off script"
    except FAULTS as fault:
        trace.end, trace.fault = "fault", fault
    return trace


def as_offered(value: Any, options: Any) -> Any:
    """The option that equals `value`. Of several, such as 1 and True, the one most like it in type."""
    if type(value) is Option:
        return options[value.position] if value.position < size_of(options) else _off_script()
    if options and type(options[0]) is Option:
        return next((option for option in options if have_same_contents(option.value, value)), None) or _off_script()
    if isinstance(options, range):
        return options[options.index(value)] if value in options else _off_script()
    equal = [option for option in options if option is value or option == value]
    if equal[1:]:
        equal.sort(key=lambda option: (not alike(option, value), not _is_identical(option, value)))
    return equal[0] if equal else _off_script()


def _is_identical(a: Any, b: Any) -> bool:
    try:
        return fingerprint(a) == fingerprint(b)
    except Mutable:
        return repr(a) == repr(b)


def _off_script() -> Any:
    raise OffScript


def scripted(values: list[Any]) -> Callable[[ChoicePoint], Any]:
    remaining = iter(values)

    def pick(offer: ChoicePoint) -> Any:
        for value in remaining:
            if offer.domain is None or isinstance(offer.domain, OneOf):
                return as_offered(value, offer.domain.values if offer.domain else offer.options)
            return value if value in offer.domain else _off_script()
        raise OffScript

    return pick


def replay(
    bound_game: BoundGame, constants: dict[str, Any], script: Script, monitor: ConcreteMonitor = lambda _: None
) -> Trace:
    return play_out(bound_game, constants, map(scripted, script), monitor)
