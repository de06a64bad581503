"""What each engine gives: a weight for each result, and how far the true odds can be from those."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ...interpreter.heap.graph import state_key
from ...interpreter.heap.guards import read_only
from ...interpreter.play import ChoicePoint, size_of
from ...interpreter.trace import Trace
from ...interpreter.user_errors import is_mistake
from ...language.claims import BoundGame
from ..base.compiled_game import CompiledGame
from ..base.context import Disagreement
from ..base.counterexample import crash_of
from ..base.undefined_odds import no_assume, no_odds, open_decision
from ..exhaustive.explore.game_graph import GameGraph

MAX_RESULTS = 200_000
NEGLIGIBLE, TOLERABLE = 1e-13, 1e-6  # the odds of a tail: to stop at, and to settle for at a limit


@dataclass(frozen=True)
class Request:
    """`function` gives the result of a game's last state."""

    compiled_game: CompiledGame
    function: Callable[[Any], Any]
    insists: bool = False  # on exact fractions, which cost far more than bounds
    negligible: float = NEGLIGIBLE  # the odds of a tail that may be cut
    counts_steps: bool = False  # Then `function` says whether a run counts, and a result is that and the run's length.

    def result_of(self, trace: Trace) -> Any:
        result = self.function(trace.moves[-1].state)
        return (result, len(trace.moves) - 1) if self.counts_steps else result

    def monitor(self, trace: Trace) -> None:
        if trace.moves[-1].over:
            read_only(self.function, trace.moves[-1].state)


@dataclass(frozen=True)
class Moments:
    """Exact sums over all the runs that count: of their odds, times the value to the power 0, 1 and 2."""

    powers: tuple[Fraction, ...]
    always_ends: bool


@dataclass
class Tabulation:
    """Each weight is a certain lower bound on its odds, and up to `slack` is missing; or else a share of `games`."""

    results: dict[Hashable, Any] = field(default_factory=dict)
    weights: dict[Hashable, Fraction] = field(default_factory=dict)
    raising: Fraction = Fraction(0)
    failure: Trace | None = None  # a run that raises
    endless: Fraction = Fraction(0)  # of the runs that are sure never to end, or that a sample could not finish
    has_tail: bool = False  # whether the slack may belong to results that are not listed
    unexplored: float = 0  # about how much of it does
    states: int = 0
    games: int = 0
    is_partial: bool = False  # whether some step of the game was not taken
    may_not_end: bool = False  # whether a run was found that never ends, however unlikely
    tail_from: int | None = None  # if known, all the slack belongs to values from this one up
    is_unbounded: bool = False  # whether the values are certain to have no greatest
    moments: Moments | None = None

    def add(self, result: Any, weight: Fraction) -> None:
        key = state_key(result)
        self.results.setdefault(key, result)
        self.weights[key] = self.weights.get(key, 0) + weight

    @property
    def slack(self) -> Fraction:
        return 1 - sum(self.weights.values(), self.raising + self.endless)


@dataclass
class Chain:
    """A Markov chain, as a game graph with no decisions. Runs stop at its `results` and at its `failures`."""

    graph: GameGraph
    large_weights: Mapping[int, Sequence[int]]
    results: dict[int, Any]
    failures: list[int]
    failure: Trace | None
    states: int


def require_real_failure(trace: Trace) -> Trace:
    """A rule that raises is one of the results of a simulation. A mistake in how ruleproof is used never is."""
    if trace.end == "discarded":
        trace.fault = no_assume(trace.discarded)
    if trace.fault is None:
        raise Disagreement("a run that should raise does not when CPython replays it")
    if is_mistake(trace.fault):
        raise crash_of(trace, "exhaustive")
    return trace


def require_odds(point: ChoicePoint, bound_game: BoundGame) -> None:
    if point.kind == "any":
        raise NoOdds(no_odds(bound_game))
    if point.kind == "choose" and size_of(point.options) > 1:
        raise NoOdds(open_decision())


class NoOdds(BaseException):
    """It carries a mistake out through the rules, which are not to blame for it."""

    def __init__(self, mistake: Exception) -> None:
        self.mistake = mistake
