"""Many small games as one: a game that first draws a case, and then plays that case's own game by its own rules.

This is ordinary Python, so every engine takes it. The compiler turns each `entry` into tables by case, which makes the
settings inputs of one compiled game. Where it cannot, CPython runs the very objects that the contract built.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

from ...compiler.columns import Column, entry
from ...compiler.symbolic.core.path_state import PathState
from ...compiler.symbolic.core.values import is_known, record
from ...compiler.symbolic.library.registry import handles
from ...interpreter.trace import replay
from ...language.claims import BoundGame
from ...language.game import FULL_SIGHT, Play
from ...language.monitors import Condition
from ...language.policies import Assignment, Policy
from ..base.wrapping import changed_in_place, is_false


class Waiting(NamedTuple):
    """The state before a case's game starts. What is true of this state's node is true of that game."""

    case: int


class Playing(NamedTuple):
    case: int
    state: Any
    steps: int = 0  # counted only for a claim that needs it


def _shown(whole: Any, state: Any, case: int, sees: Any) -> Any:
    """A player knows the case. One who sees the game's state sees the family's, which the engines notice."""
    return whole if sees is state and type(whole) is Playing else Playing(case, sees)


@handles(_shown)
def _compile_shown(path: PathState, whole: Any, state: Any, case: Any, sees: Any) -> Any:
    is_state = sees is state and not is_known(state)
    return whole if is_state else record(Playing, {"case": case, "state": sees, "steps": 0})


@Play.register
class _CasePlay(NamedTuple):
    """The `play` of one case. It passes the case on to the policies, inside what they see."""

    play: Any
    whole: Any
    state: Any
    case: int
    answered: tuple[tuple[str, int | None], ...]

    def chance(self, name: str, p: Any) -> Any:
        return self.play.chance(name, p)

    def roll(self, name: str, outcomes: Any) -> Any:
        return self.play.roll(name, outcomes)

    def choose(self, name: str, options: Any, by: int = 0, sees: object = FULL_SIGHT) -> Any:
        if sees is not FULL_SIGHT:
            return self.play.choose(name, options, by, _shown(self.whole, self.state, self.case, sees))
        for decision, player in self.answered:
            if name == decision and (player is None or by == player):
                return self.play.choose(name, options, by, Playing(self.case, None))
        return self.play.choose(name, options, by)

    def any(self, name: str, domain: Any) -> Any:
        return self.play.any(name, domain)


def seating_of(bound_game: BoundGame) -> tuple[tuple[str, int | None], ...]:
    """Games can be of one family if they hand the same decisions to policies."""
    return tuple((assignment.policy.decision, assignment.by) for assignment in bound_game.assignments)


def _assignment_of(assignments: Sequence[Assignment]) -> Assignment:
    functions = Column([assignment.policy.function for assignment in assignments])
    constants = Column([dict(assignment.fixed) for assignment in assignments])
    has_constants = any(constants.values)

    def answer(shown: Playing) -> Any:
        if has_constants:
            return entry(functions, shown.case)(shown.state, **entry(constants, shown.case))
        return entry(functions, shown.case)(shown.state)

    return Assignment(Policy(answer, assignments[0].policy.decision, {}), assignments[0].by, {})


class Family:
    """The games have the same seating and no open constant. Each has a condition, and may have a bound on its steps."""

    def __init__(
        self, games: Sequence[BoundGame], conditions: Sequence[Condition | None], step_bounds: Sequence[int] = ()
    ) -> None:
        self.size, self.games = len(games), Column([each.game for each in games])
        self.members, self.waits = games, True
        self.conditions, self.step_bounds = Column(conditions), Column(step_bounds)
        self.stride, self.answered = int(bool(step_bounds)), seating_of(games[0])
        seats = zip(*(each.assignments for each in games), strict=True)
        self.bound_game = BoundGame(self, tuple(map(_assignment_of, seats)))

    def without_waiting(self) -> tuple["Family", list[Playing]] | None:
        """If no game draws at its start: the family that starts each at once, and each case's first state.

        A running total is then only ever added to, as a reward must be. Leaving `Waiting` would reset it.
        """
        runs = [replay(bound_game, {}, [[]]) for bound_game in self.members]
        if any(run.failed or not run.moves for run in runs):
            return None
        family = copy(self)
        family.waits, family.bound_game = False, BoundGame(family, self.bound_game.assignments)
        return family, [Playing(case, run.moves[0].state) for case, run in enumerate(runs)]

    def start(self, play: Any) -> Waiting | Playing:
        waiting = Waiting(play.roll("case", range(self.size)))
        return waiting if self.waits else self.step(waiting, play)

    def step(self, s: Any, play: Any) -> Playing:
        case = s.case
        if isinstance(s, Playing):
            state = s.state
            after = entry(self.games, case).step(state, _CasePlay(play, s, state, case, self.answered))
            return Playing(case, changed_in_place(state) if after is None else after, s.steps + self.stride)
        return Playing(case, entry(self.games, case).start(_CasePlay(play, s, None, case, self.answered)))

    def over(self, s: Any) -> Any:
        return isinstance(s, Playing) and entry(self.games, s.case).over(s.state)

    def meets(self, s: Any) -> Any:
        """The case's condition or score. Before its game starts, nothing is met."""
        return isinstance(s, Playing) and entry(self.conditions, s.case)(s.state)

    def keeps(self, s: Any) -> Any:
        return not isinstance(s, Playing) or entry(self.conditions, s.case)(s.state)

    def breaks(self, s: Any) -> Any:
        return isinstance(s, Playing) and is_false(entry(self.conditions, s.case)(s.state))

    def step_keeps(self, before: Any, after: Any) -> Any:
        return not isinstance(before, Playing) or entry(self.conditions, before.case)(before.state, after.state)

    def is_late(self, s: Any) -> Any:
        return isinstance(s, Playing) and is_false(self.over(s)) and s.steps >= entry(self.step_bounds, s.case)
