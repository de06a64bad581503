"""Going through a contract's inputs in native code, a shell at a time, on every core.

The boxes of one wave, and the fuel of each, are fixed before it starts, so nothing depends on the number of cores.
"""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from ....compiler.ir.evaluate import Evaluator
from ....compiler.symbolic.choice_variables import evaluator_at
from ....compiler.symbolic.core.concretise import concrete
from ....compiler.transition_system import Promise
from ...base.options import cores
from .boxes import Box, halves, shells, volume
from .codegen import BoxCode, BoxRun, Finding

_WAVE = 16  # boxes
_FUEL = 50_000_000  # terms evaluated in one run of a box, which takes some hundredths of a second
_MIN_SPLIT = 4096  # points of a box that is worth sharing between cores
_WORK_PER_BOX = 20_000  # what starting a run costs, in terms


class InputSearch:
    """Raises `NativeUnsupported` if the contract cannot run natively. A search that stops at a limit can go on."""

    def __init__(self, promise: Promise) -> None:
        self.picks, self.code = promise.inputs, BoxCode(promise)
        self.cases = self.work_in_code = self._runs = 0
        self.is_complete = False
        self._shells, self._pending = shells(self.code.space), deque[Box]()

    @property
    def work(self) -> int:
        return self.work_in_code + _WORK_PER_BOX * self._runs

    def finding_at(self, inputs: dict[str, Any]) -> Finding | None:
        """What native code makes of one case. None if the case does not get as far as the condition."""
        point = list(map(evaluator_at(self.picks, inputs), self.code.variables))
        if not all(first <= at <= last for at, (first, last) in zip(point, self.code.space, strict=True)):
            return Finding.UNSETTLED
        records = self.code.run(tuple((at, at) for at in point), _FUEL).records
        return records[0][0] if records else None

    def findings(self, max_cases: int, max_work: int) -> Generator[tuple[Finding, dict[str, Any]], None, None]:
        """The cases for CPython to run. Whoever stops reading them early must not go on with this search."""
        with ThreadPoolExecutor(cores()) as pool:
            while wave := self._next_wave():
                if self.cases >= max_cases or self.work >= max_work:
                    self._pending.extendleft(reversed(wave))
                    return
                run = partial(self.code.run, fuel=min(_FUEL, (max_work - self.work) // len(wave)))
                is_shared = sum(map(volume, wave)) > _MIN_SPLIT
                runs: list[BoxRun] = list(pool.map(run, wave) if is_shared else map(run, wave))
                self.cases += sum(done.cases for done in runs)
                self.work_in_code += sum(done.work for done in runs)
                self._runs += len(runs)
                self._pending.extendleft(reversed([box for done in runs for box in done.left]))
                for finding, point in (record for done in runs for record in done.records):
                    evaluate = Evaluator(point)
                    yield finding, {name: concrete(pick.value, evaluate) for name, pick in self.picks.items()}
        self.is_complete = True

    def _next_wave(self) -> list[Box]:
        if not self._pending:
            self._pending.extend(next(self._shells, ()))
        wave = [self._pending.popleft() for _ in range(min(_WAVE, len(self._pending)))]
        while 0 < len(wave) < _WAVE and volume(largest := max(wave, key=volume)) > _MIN_SPLIT:
            k = wave.index(largest)
            wave[k : k + 1] = halves(largest)
        return wave
