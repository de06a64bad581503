"""Playing a pair of realisation plans. A side's memory is its sequence."""

from collections.abc import Sequence

import numpy as np

from ..controller import Advice, Controller, Last
from .sequence_form import Numbers, SequenceForm


class PlanController(Controller):
    """After a move that its own plan never makes, a side responds as well as it can to the other's plan."""

    def __init__(self, form: SequenceForm, players: Sequence[Sequence[int]], plans: Sequence[Numbers]) -> None:
        self.form, self.plans = form, plans
        self.parties = {player: side for side in (0, 1) for player in players[side]}
        self._pairs = [side.parent << 32 | side.observation for side in form.sides]
        self._order, self._responses = list(map(np.argsort, self._pairs)), dict[int, Numbers]()

    def locate(self, party: int, last: Last, observation: int) -> int | None:
        pair = (int(self.form.sides[party].first[last[0]]) + last[1] if last else 0) << 32 | observation
        pairs, order = self._pairs[party], self._order[party]
        place = np.searchsorted(pairs, pair, sorter=order)
        return int(order[place]) if place < len(order) and pairs[order[place]] == pair else None

    def advise(self, party: int, information_set: int) -> Advice:
        treeplex = self.form.sides[party]
        options = slice(first := treeplex.first[information_set], first + treeplex.size[information_set])
        if any(shares := self.plans[party][options].tolist()):
            return Advice(shares, True)
        if party not in self._responses:
            self._responses[party] = self.form.best_response(party, self.plans[1 - party])[0]
        values = self._responses[party][options].tolist()
        best = min(values) if party else max(values)
        return Advice([value == best for value in values], False)
