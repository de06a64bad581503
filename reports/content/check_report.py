"""What one `check` found, judged by the flags that decide its exit status. Every report is made from this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...results.analysis import Coverage, Floats, Variation
from ...results.check_run import CheckRun
from ...results.types import ERROR, FAILED, OK, UNDECIDED, Place, Result, counted, worst
from .baseline_diff import HOW_TO_ACCEPT, Change, Comparison
from .commands import check_command
from .coverage import coverage_section
from .floats import floats_section
from .readings import readings_section
from .reasons import message_text
from .sections import Entry, Section
from .values import printable
from .verdicts import is_folded, reason_of, remarks_on, standing, tally

_ANALYSIS_FAILURES = {"refuted under another reading": "under another reading", "fails in doubles": "in doubles"}


@dataclass(frozen=True)
class Problem:
    """One reason that the check fails, for JUnit, SARIF and annotations. `line` has no control characters."""

    contract: Result
    kind: str
    status: int
    line: str
    details: tuple[Result | Entry | str, ...]  # the parts of its full text, in order
    place: Place | None

    @property
    def is_undecided(self) -> bool:
        return self.status == UNDECIDED


@dataclass(frozen=True)
class FoldedExamples:
    """The proved worked examples of one file, which share a line."""

    results: list[Result]

    @property
    def summary(self) -> str:
        return counted(len(self.results), "worked example")

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(message_text(note) for result in self.results for note in result.notes))


@dataclass(frozen=True)
class CheckReport:
    """Paths in the results are from the folder `here`, which is in the repository `root`."""

    results: list[Result]
    require_proof: bool
    settings: dict[str, str]
    seconds: float
    here: Path
    root: Path
    comparison: Comparison | None = None
    coverage: Coverage | None = None
    variations: list[Variation] | None = None
    floats: Floats | None = None
    verbose: bool = False
    arguments: tuple[str, ...] = ()  # the targets, and the flags that bear on a verdict

    @classmethod
    def of(
        cls, run: CheckRun, require_proof: bool, accept_losses: bool, verbose: bool, arguments: Sequence[str]
    ) -> "CheckReport":
        comparison = Comparison(run.baseline, run.results, accept_losses, run.old_promises) if run.baseline else None
        analyses = run.coverage, run.variations, run.floats
        return cls(
            run.results,
            require_proof,
            run.settings,
            run.seconds,
            run.here,
            run.root,
            comparison,
            *analyses,
            verbose,
            tuple(arguments),
        )

    @cached_property
    def sections(self) -> list[Section]:
        found = (
            self.coverage and coverage_section(self.coverage),
            self.variations is not None and readings_section(self.variations, self.require_proof),
            self.floats and floats_section(self.floats),
        )
        return [section for section in found if section]

    @cached_property
    def analysis_problems(self) -> list[Problem]:
        """What fails under another reading, or in doubles."""
        results = {result.id: result for result in self.results}
        return [
            Problem(
                results[entry.name],
                f"{entry.label} under another reading" if section.title == "Readings" else entry.label,
                entry.status,
                printable(f"It {entry.remark}." if entry.remark else entry.lines[0]),
                (entry,),
                entry.place or results[entry.name].place,
            )
            for section in self.sections
            for entry in section.entries
            if entry.status != OK
        ]

    def status_of(self, result: Result) -> int:
        return result.status(self.require_proof)

    def command_for(self, result: Result) -> str:
        """What shows this contract's run again, in the folder `here`."""
        every_id = (each.id for each in self.results)
        return check_command(self.arguments, result.id, every_id, verbose=result.status() == OK)

    @property
    def status(self) -> int:
        return worst([problem.status for problem in self.problems])

    @cached_property
    def ranked(self) -> list[Result]:
        """Failures, errors and the undecided, then known failures, what was only tested, and proofs."""

        def rank(result: Result) -> tuple[int, bool, bool]:
            severity = (FAILED, ERROR, UNDECIDED, OK).index(self.status_of(result))
            return severity, result.known_failure is None and severity == 3, result.verdict == "proved"

        return sorted(self.results, key=rank)

    @cached_property
    def folded(self) -> dict[str, FoldedExamples]:
        """By system."""
        groups: dict[str, FoldedExamples] = {}
        for result in self.results:
            if is_folded(result, self.verbose):
                groups.setdefault(result.system, FoldedExamples([])).results.append(result)
        return groups

    @cached_property
    def passing(self) -> list[Result]:
        """Those that pass and are not folded."""
        return [r for r in self.ranked if self.status_of(r) == OK and not is_folded(r, self.verbose)]

    @cached_property
    def failing(self) -> list[Result]:
        return [result for result in self.ranked if self.status_of(result) != OK]

    @property
    def tally(self) -> dict[str, str]:
        return tally(map(standing, self.results))

    @property
    def headline(self) -> str:
        kinds = [problem.kind for problem in self.problems]
        broken, errors = kinds.count("refuted"), kinds.count("error")
        if broken:
            others = f", with {counted(len(kinds) - broken, 'other problem')}" * (len(kinds) > broken)
            return f"{counted(broken, 'promise')} {'is' if broken == 1 else 'are'} broken{others}"
        if kinds and set(kinds) <= _ANALYSIS_FAILURES.keys():
            where = " or ".join(text for kind, text in _ANALYSIS_FAILURES.items() if kind in kinds)
            return f"{counted(len(kinds), 'promise')} {'is' if len(kinds) == 1 else 'are'} broken {where}"
        if set(kinds) == {"mended known failure"}:
            verb, marks = ("is", "its mark") if len(kinds) == 1 else ("are", "their marks")
            return f"{counted(len(kinds), 'known failure')} {verb} mended: remove {marks}"
        if kinds:
            noun = "error" if errors == len(kinds) else "problem"
            return f"{counted(len(kinds), noun)} {'needs' if len(kinds) == 1 else 'need'} attention"
        if mended := sum(standing(result) == "mended by settings" for result in self.results):
            return f"These settings mend {counted(mended, 'known failure')}"
        states = {result.state for result in self.results}
        if "known failure" in states:
            return "No new failures"
        return "Every promise is proved" if states == {"proved"} else "No promise was found broken"

    @cached_property
    def problems(self) -> list[Problem]:
        """At most one for each contract."""
        found = {result.id: self._failure(result) for result in self.failing}
        unloaded = {result.system for result in self.results if result.unloaded}
        for change in self.comparison.losses if self.comparison else ():
            known = found.get(change.contract.id)
            if change.contract.system not in unloaded and (known is None or known.status == UNDECIDED):
                found[change.contract.id] = self._loss(change)
        for problem in self.analysis_problems:
            known = found.get(problem.contract.id)
            if known is None or worst([known.status, problem.status]) != known.status:
                found[problem.contract.id] = problem
        return sorted(found.values(), key=lambda problem: (FAILED, ERROR, UNDECIDED).index(problem.status))

    def _failure(self, result: Result) -> Problem:
        line = next(iter(remarks_on(result)), None) or reason_of(result) or "It is tested, but not proved."
        place = (result.counterexample and result.counterexample.place) or result.place
        return Problem(result, standing(result), self.status_of(result), printable(line), (result,), place)

    def _loss(self, change: Change) -> Problem:
        assert self.comparison is not None
        line = printable(f"Since {self.comparison.name}: {change.kind}, {change.detail}")
        details = line, change.old_promise or change.after or printable(change.contract.promise), HOW_TO_ACCEPT
        return Problem(change.contract, change.kind, change.status, line, details, change.contract.place)

    def located(self, problem: Problem) -> Place:
        """From the root of the repository. A problem in a file outside it is put on its contract, if that is inside."""
        places = list(filter(None, (problem.place, problem.contract.place))) or [Place("pyproject.toml", 1)]
        for place in places:
            path = self.here / place.file
            if path.is_relative_to(self.root) and (path.exists() or place is places[-1]):
                return Place(path.relative_to(self.root).as_posix(), place.line)
        return places[0]
