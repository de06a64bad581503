"""A contract's inputs in native code: all of them if they are within the limit, and otherwise the smallest."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any

from ...compiler.transition_system import Promise
from ...results.reasons import Limit, Obstacle, Reason
from ..base.context import Disagreement
from ..base.options import CPYTHON_STATES, NATIVE_CASES, Options
from ..exhaustive.inputs.codegen import Finding
from ..exhaustive.inputs.search import InputSearch
from .contract_calls import Call

# In terms evaluated, for each case of the limit. A search that can end in a proof may take longer.
_WORK_TO_PROVE, _WORK_TO_REFUTE = 1000, 40
_MIN_LIMIT_FOR_WORK = 1_000_000
_GLANCE = 50  # the first look takes this small a part of the budget
_UNSETTLED_TO_REFUTE = 40  # and this small a part of CPython's limit is for a search that cannot end in a proof


class NativeInputs:
    """`cases` is how many the contract has, if they can be counted. `call` runs one in CPython."""

    def __init__(
        self, promise: Promise, cases: int | None, options: Options, call: Callable[[dict[str, Any]], Call]
    ) -> None:
        self.search, self.cases, self.call = InputSearch(promise), cases, call
        self.has_loops = bool(promise.loops)
        self.limit = options.max_states or NATIVE_CASES
        self.max_unsettled = min(self.limit, CPYTHON_STATES)
        self.unsettled = 0  # cases that were left to CPython
        self.is_abandoned = False
        self._scale = max(self.limit, _MIN_LIMIT_FOR_WORK)

    @property
    def is_proved(self) -> bool:
        return self.search.is_complete and self.search.cases == self.cases and self.cases <= self.limit

    @property
    def gap(self) -> Reason:
        """Why the search did not cover every case."""
        if self.is_proved:
            return Obstacle("no run found")
        if self.cases is None or self.cases > self.limit:
            return Limit("cases", self.limit)
        if self.is_abandoned:
            return Limit("cases", self.max_unsettled)
        return Limit("input work", 10 ** len(str(max(self._scale, self._forecast(self.cases) // _WORK_TO_PROVE))))

    def cross_check(self, cases: Iterable[dict[str, Any]]) -> None:
        for inputs in cases:
            if (finding := self.search.finding_at(inputs)) is not Finding.UNSETTLED:
                self._compare(finding, self.call(inputs))

    def cover(self) -> Call | None:
        """Look at the smallest cases, and go on for as long as all are likely to fit. Gives a call that ends it."""
        share = _WORK_TO_REFUTE * self._scale // _GLANCE
        ending = self._run(self.limit // _GLANCE, share, self.max_unsettled // _UNSETTLED_TO_REFUTE)
        while not (ending or self.search.is_complete or self.is_abandoned) and self._may_fit():
            ending = self._run(self.limit + 1, self.search.work + share, self.max_unsettled)
        return ending

    def refute(self) -> Call | None:
        """Spend what is left of the budget for a search that cannot cover every case."""
        return self._run(self.limit, _WORK_TO_REFUTE * self._scale, self.max_unsettled // _UNSETTLED_TO_REFUTE)

    def _forecast(self, cases: int) -> int:
        return self.search.work + (cases - self.search.cases) * self.search.work_in_code // max(1, self.search.cases)

    def _may_fit(self) -> bool:
        return (
            self.cases is not None
            and self.cases <= self.limit
            and self._forecast(self.cases) <= _WORK_TO_PROVE * self._scale
        )

    def _run(self, max_cases: int, max_work: int, max_unsettled: int) -> Call | None:
        if self.is_abandoned:
            return None
        if self._may_fit():
            max_unsettled = self.max_unsettled
        with closing(self.search.findings(max_cases, max_work)) as findings:
            for finding, inputs in findings:
                made = self.call(inputs)
                if finding is not Finding.UNSETTLED:
                    self._compare(finding, made)
                self.unsettled += finding is Finding.UNSETTLED
                if made.ends_search:
                    return made
                if self.unsettled > max_unsettled:
                    self.is_abandoned = True
                    break
        return None

    def _compare(self, finding: Finding | None, made: Call) -> None:
        """Native code keeps only the last round of a loop, so it may not know whether an assert in one has run."""
        expected = Finding.FAILS if made.failed else Finding.PASSES if made.result else None
        if finding is not expected and (Finding.FAILS in (finding, expected) or not self.has_loops):
            raise Disagreement(f"native code and CPython differ at {made.inputs}")
