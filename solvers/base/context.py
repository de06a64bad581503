"""The work on one contract: its limits, and what has been learnt so far."""

import gc
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, TypeVar

from ...compiler.symbolic.core.values import Unsupported
from ...interpreter.purity import PurityScan
from ...interpreter.user_errors import is_mistake
from ...language.core.errors import RuleproofError, Stuck
from ...language.core.paths import short_path
from ...results.evidence import Details, Engine, Evidence, Method
from ...results.reasons import Message, Reason
from ...results.types import Example, FigureValue, Histogram, Search
from .options import Options
from .shared_work import SharedWork

T = TypeVar("T")


class Status(Enum):
    TRUE = auto()
    FALSE = auto()
    LIKELY = auto()  # a claim about all runs, for which no counterexample was found
    UNLIKELY = auto()  # the negation of a LIKELY claim
    UNKNOWN = auto()
    VACUOUS = auto()


@dataclass(frozen=True)
class ClaimResult:
    """What is known of a claim. `example` says why it is FALSE; `witnesses` show it TRUE."""

    status: Status
    example: Example | None = None
    witnesses: tuple[Example, ...] = ()
    why: Reason | None = None  # why it is not decided
    sampled: bool = False  # FALSE with high confidence, and not for certain
    finding: str = ""  # what was shown, if it is TRUE. That is why its negation is false.


class Crash(Exception):
    """A rule raised or got stuck, which settles the whole contract."""

    def __init__(self, example: Example, fault: BaseException) -> None:
        self.example, self.fault, self.malformed = example, fault, is_mistake(fault)
        self.stuck, self.external = isinstance(fault, Stuck), isinstance(fault, OSError | ImportError)
        self.foreseen = False  # whether the claim is never_stuck() and this is a stuck game


class NoFigure(Exception):
    """A figure cannot be worked out. With `can_sample`, sampling may still estimate it."""

    def __init__(self, reason: Reason, can_sample: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.can_sample = reason, can_sample


class NoMove(NoFigure, RuleproofError):
    """A strategy cannot go on with a run. As a `RuleproofError`, it never passes for a rule that raises."""


class Disagreement(RuleproofError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"Two engines disagree: {what}. Either a rule depends on something besides its arguments, "
            "or this is a bug in ruleproof, which we would like to hear about."
        )


@dataclass
class CheckContext:
    options: Options
    progress: Callable[[str], None] = lambda _: None
    purity_scan: PurityScan = field(default_factory=PurityScan)
    evidence_counts: dict[tuple[Engine, Method, Details], Counter[str]] = field(default_factory=dict)
    figures: list[FigureValue] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    cache: dict[Any, Any] = field(default_factory=dict)
    searches: list[Search] = field(default_factory=list)
    shared: SharedWork = field(default_factory=SharedWork)  # unlike `cache`, it may outlast the contract
    histograms: list[Histogram] = field(default_factory=list)
    labels: dict[Any, str] = field(default_factory=dict)  # what tells each figure of the claim from the others

    def uses(self, engine: Engine) -> bool:
        return self.options.engine in ("auto", engine)

    def add_evidence(self, engine: Engine, method: Method, *details: str | int, **counts: int) -> None:
        """The `counts` are added to those of any evidence so far that is otherwise the same."""
        self.evidence_counts.setdefault((engine, method, details), Counter()).update(counts)

    def merge_evidence(self, other: "CheckContext") -> None:
        for (engine, method, details), counts in other.evidence_counts.items():
            self.add_evidence(engine, method, *details, **counts)

    @property
    def evidence(self) -> list[Evidence]:
        """What decided the claim comes first, and the fuzzing that found nothing last."""
        found = [
            Evidence(engine, method, dict(counts), details)
            for (engine, method, details), counts in self.evidence_counts.items()
        ]
        return sorted(found, key=lambda evidence: evidence.is_fuzzing)

    def note(self, message: Message) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def note_uncompiled(self, reason: Unsupported) -> None:
        where = f"{short_path(reason.place[0])}:{reason.place[1]}: " if reason.place else ""
        if reason.advice:  # Without any, the user has nothing to mend, and the evidence says which engine ran.
            self.note(f"{where}{reason.what} is not compiled, so it ran in CPython alone. For Z3, {reason.advice}.")

    def child(self, **options: Any) -> "CheckContext":
        """A context for an auxiliary check. It shares the cache, but has its own evidence, figures and notes."""
        changed = replace(self.options, **options)
        return CheckContext(changed, self.progress, self.purity_scan, cache=self.cache, shared=self.shared)

    def share(self, key: Hashable, solve: Callable[["CheckContext"], T], *functions: Any) -> T:
        """What `solve` gives, or the `NoFigure` that it raises. Under a key that is not None, it runs only once.

        Each use brings the same notes and evidence. So nothing is kept if a note points into one of the `functions`,
        since another contract's copy of that is on other lines.
        """

        def run() -> tuple[T | NoFigure, CheckContext]:
            own = self.child()
            try:
                found: T | NoFigure = solve(own)
            except NoFigure as failure:
                found = NoFigure(failure.reason, failure.can_sample)
            finally:
                for note in own.notes:
                    self.note(note)
            if isinstance(found, NoFigure):
                gc.collect()
            return found, CheckContext(own.options, evidence_counts=own.evidence_counts, notes=own.notes)

        def keeps(solved: tuple[T | NoFigure, CheckContext]) -> bool:
            codes = filter(None, (getattr(getattr(each, "__func__", each), "__code__", None) for each in functions))
            places = {f"{short_path(code.co_filename)}:{line}: " for code in codes for *_, line in code.co_lines()}
            return not any(str(note).startswith(tuple(places)) for note in solved[1].notes)

        found, record = run() if key is None else self.shared.get(key, run, keeps)
        for note in record.notes:
            self.note(note)
        self.merge_evidence(record)
        if isinstance(found, NoFigure):
            raise NoFigure(found.reason, found.can_sample)
        return found
