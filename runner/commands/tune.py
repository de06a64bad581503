"""`ruleproof tune`: search a grid for the smallest change of settings under which the chosen contracts hold."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ...analysis.tuning.leeway import rays_from
from ...analysis.tuning.observations import Observation, find_conflicts, is_feasible, rank_by_miss
from ...analysis.tuning.search import Search
from ...analysis.tuning.space import Axis, Point, Space
from ...language.core.errors import UsageError
from ...results.tuning import Leeway, Stop, Trial, Tuning
from ...results.types import Result, counted
from ..project.sweep_grid import Grid
from ..project.table_cells import FoundCell, is_cell, parse_cells, require_one_place
from ..workers.executor import Stopped
from ..workers.tune_tasks import find_cells, measure_at, suggest_point
from .collection import OnProgress, RunConfig
from .point_checks import Case, Key, Outcome, PointChecker, agreed_defaults, point_checker

_PATIENCE = 8  # points. A contract that is an error at each of the first so many is taken to be malformed.


@dataclass(frozen=True)
class TuneRequest:
    targets: Sequence[str]
    words: Sequence[str]
    grid: Grid
    max_points: int
    batch: int = 1  # points that are checked at once
    require_proof: bool = False
    cluster: str | None = None


class MalformedContract(Exception):
    """A contract was an error wherever it was checked."""

    def __init__(self, result: Result) -> None:
        self.result = result


@contextmanager
def tune(
    request: TuneRequest, config: RunConfig, on_progress: OnProgress, notify: Callable[[str], None]
) -> Iterator[Tuning]:
    """The journal is deleted when the `with` block ends with a tuning. Without one, a wider search can build on it."""
    grid, cells = request.grid, parse_cells(request.grid.values)
    of_settings = Grid({name: values for name, values in grid.values.items() if name not in cells}, grid.ranges)
    with point_checker(
        request.targets, request.words, of_settings, config, request.cluster, notify, "search", None
    ) as checker:
        if checker.done:
            notify(f"Resuming with {counted(len(checker.done), 'check')} from an earlier search.")
        found = _find_cells(checker, of_settings, cells)
        today = agreed_defaults([*checker.defaults.values(), *({cell.name: {cell.value}} for cell in found)])
        axes = [Axis.of(name, values, today.get(name), name in grid.ranges) for name, values in grid.values.items()]
        tuner = _Tuner(request, checker, Search(Space(axes), request.max_points, config.options.seed), on_progress)
        tuner.run()
    tuning = replace(tuner.summarise(), cells={cell.name: cell.place for cell in found})
    yield tuning
    if tuning.is_found:
        checker.journal.discard()


def _find_cells(checker: PointChecker, of_settings: Grid, cells: dict[str, list[str]]) -> list[FoundCell]:
    attempts = [checker.config.settings | point for point in ({}, *of_settings.ends)]
    tasks = [(find_cells, (attempts, file, cells)) for file in checker.defaults if cells]
    found: list[FoundCell] = []
    for answer in checker.executor.run(tasks):
        if isinstance(answer, Stopped):
            raise UsageError(answer.why)
        found += answer
    return require_one_place(cells, found)


def _holds(result: Result, require_proof: bool) -> bool | None:
    """A known failure counts as any other promise. A refutation by sampling is likely, and not certain."""
    if result.verdict == "refuted":
        return None if any(figure.value.confidence for figure in result.figures) else False
    return True if result.verdict == "proved" or (result.verdict == "tested" and not require_proof) else None


class _Tuner:
    def __init__(self, request: TuneRequest, checker: PointChecker, search: Search, on_progress: OnProgress) -> None:
        self.request, self.checker, self.search, self.on_progress = request, checker, search, on_progress
        self.space, self.history = search.space, search.history
        self.outcomes: dict[Point, list[Outcome]] = {}
        # The files that Z3 may have a suggestion for.
        self.readable = set(checker.defaults) if checker.config.options.engine in ("auto", "z3") else set()

    def run(self) -> None:
        while points := self.search.propose(self.request.batch):
            self._check(points)
            if len(self.history) >= min(_PATIENCE, self.space.size, self.search.budget):
                self._require_well_formed()
            if self.search.best is None and points[0] not in self.search.hints:
                self._ask_z3(points[0])

    def _ask_z3(self, point: Point) -> None:
        """For each file in which a contract without figures is refuted, hint at the nearest point that mends it."""
        config, results = self.checker.config, (result for result, *_ in self.outcomes[point])
        plain = [(c, result) for c, result in zip(self.checker.chosen, results, strict=True) if not result.figures]
        files = [*dict.fromkeys(c.file for c, r in plain if r.verdict == "refuted" and c.file in self.readable)]
        if not files:
            return
        is_start = point == self.space.start
        space, settings = self.space if is_start else self.space.around(point), self.space.settings(point)
        choices = {axis.name: (list(axis.values), costs) for axis, costs in zip(space.axes, space.costs, strict=True)}
        names = {file: [c.entry.id for c, _ in plain if c.file == file] for file in files}
        tasks = [(suggest_point, (config.settings | settings, f, names[f], choices, config.options)) for f in files]
        answers = self.checker.executor.run(tasks, lambda doing: self._show(dict.fromkeys(doing.values(), "")))
        for file, answer in zip(files, answers, strict=True):
            if answer is None or isinstance(answer, Stopped):
                self.readable.remove(file)
                continue
            self.search.hints.append(hint := tuple(answer[name] for name in choices))
            if is_start and not any(map(is_cell, choices)):  # Z3 takes cells as fixed, so it may miss a nearer point.
                self.search.floor = max(self.search.floor, self.space.cost(hint))

    def _show(self, doing: dict[str, str]) -> None:
        self.on_progress(len(self.history), min(self.search.budget, self.space.size), doing)

    def _check(self, points: list[Point]) -> None:
        chosen = self.checker.chosen
        cases: dict[Key, Case] = {
            json.dumps([at, contract.id], sort_keys=True): (at, contract)
            for at in map(self.space.settings, points)
            for contract in chosen
        }
        outcomes = self.checker.check(measure_at, cases, self._show)
        for k, point in enumerate(points):
            own = self.outcomes[point] = outcomes[k * len(chosen) : (k + 1) * len(chosen)]
            self.history[point] = [Observation(_holds(r, self.request.require_proof), margins) for r, _, margins in own]

    def _require_well_formed(self) -> None:
        for of_contract in zip(*self.outcomes.values(), strict=True):
            if all(result.verdict == "error" for result, *_ in of_contract):
                raise MalformedContract(of_contract[0][0])

    def _trial(self, point: Point) -> Trial:
        results = [result for result, *_ in self.outcomes[point]]
        failing = [result.id for result, each in zip(results, self.history[point], strict=True) if not each.holds]
        return Trial(self.space.settings(point), results, failing)

    def _leeway(self, centre: Point, k: int) -> Leeway:
        axis, history = self.space.axes[k], self.history
        rays = [ray for ray in rays_from(centre, self.space) if ray.axis == k]
        reached = sorted([centre, *(point for ray in rays for point in ray.reach(history))])
        values = [axis.values[point[k]] for point in reached if point in history]
        failed = [point for ray in rays for point in ray.points[ray.stop(history) :][:1]]
        stops = [Stop(axis.values[point[k]], self._trial(point).failing) for point in failed]
        is_settled = not any(ray.next_for_edge(history) for ray in rays)
        return Leeway(values, axis.numbers is not None, len(reached) - len(values), stops, is_settled)

    def summarise(self) -> Tuning:
        history, best = self.history, self.search.best
        shown = best or rank_by_miss(history, self.space)[0]
        tuning = Tuning(
            self._trial(shown),
            today={axis.name: axis.today for axis in self.space.axes},
            fixed=self.checker.config.settings,
            points=len(history),
            size=self.space.size,
            undecided=sum({each.holds for each in seen} - {True} == {None} for seen in history.values()),
            errors=[trial for trial in map(self._trial, history) if any(r.verdict == "error" for r in trial.results)],
            left_out=self.checker.left_out,
        )
        for k, contract in enumerate(self.checker.chosen):
            for name in sorted({name for own in self.outcomes.values() for name in own[k][1]} & tuning.today.keys()):
                tuning.explicit.setdefault(name, []).append(contract.id)
        if best is None:
            tuning.none_exists = self.search.is_infeasible()
            tuning.conflicts = [[self.checker.chosen[k].id for k in each] for each in find_conflicts(history)]
        else:
            tuning.first_found = 1 + list(map(is_feasible, history.values())).index(True)
            tuning.is_smallest = None not in tuning.today.values() and self.search.is_smallest(best)
            tuning.leeway = {axis.name: self._leeway(best, k) for k, axis in enumerate(self.space.axes)}
        return tuning
