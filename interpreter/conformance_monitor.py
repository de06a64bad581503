"""The monitor of `matches`: it sends each of the model's steps to an external program."""

from typing import Any

from ..language.core.errors import Discarded
from ..language.core.float_mode import is_in_doubles
from ..language.external.codec import to_json
from ..language.external.program import client_of
from ..language.external.rpc_client import NoSuchMethod
from ..language.monitors import Conforms
from .heap.guards import read_only
from .odds_diff import OddsComparer
from .play import Choice
from .state_diff import Mismatch, StateComparer, require_fields
from .trace import Trace


class ConformanceMonitor:
    """Compares the program with the model after each move.

    If anything else has used the program since its last step, the run is sent from its start.
    """

    def __init__(self, monitor: Conforms) -> None:
        self.view, self.link = monitor.condition, client_of(monitor.program)
        self.has_over, self.comparer = True, StateComparer(monitor.tolerance)
        self.odds = OddsComparer(self.link.command)
        self._last: tuple[Any, int, int] = None, 0, 0

    def __call__(self, trace: Trace) -> bool | None:
        if is_in_doubles():  # The float analysis is about the model alone.
            return False
        link, moves = self.link, trace.moves
        is_in_step = self._last[0] is trace and self._last[1:] == (len(moves) - 1, link.moment)
        for k in range(len(moves) - 1 if is_in_step else 0, len(moves)):
            draws = [{"name": draw.offer.name, "value": to_json(draw.value)} for draw in _of_the_rules(moves[k].drawn)]
            theirs = link.call("step" if k else "start", [draws])
        others = self.odds.compare(_of_the_rules(moves[-1].drawn), link.reported_odds)
        others += self._compare_over(moves[-1].over)
        self._last = trace, len(moves), link.moment
        try:
            ours = read_only(self.view, moves[-1].state) if self.view else moves[-1].state
        except Discarded:
            trace.mismatches = others
            return True if others else None
        require_fields(ours)
        trace.mismatches = [*self.comparer.compare(ours, theirs), *others]
        return bool(trace.mismatches)

    def _compare_over(self, is_over: bool) -> list[Mismatch]:
        try:
            return list(self.comparer.compare(is_over, self.link.call("over", []), "over()")) if self.has_over else []
        except NoSuchMethod:
            self.has_over = False
            return []


def _of_the_rules(drawn: list[Choice]) -> list[Choice]:
    """A program is given a mixing policy's move, and not the roll that picked it."""
    return [draw for draw in drawn if not draw.offer.is_mix]
