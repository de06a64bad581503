"""A contract that returns a claim, over all its cases: one by one if they are few, and else in batches."""

import math
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from random import Random
from typing import Any

from ...interpreter.encode_values import plain, plain_by_name
from ...interpreter.random_values import Drawer
from ...language.claims import Claim
from ...language.contracts import Contract
from ...language.model import Model
from ...language.settings import spelling
from ...results.reasons import Limit, Reason
from ..base.context import CheckContext, ClaimResult, Crash, Status
from ..base.shared_work import SharedWork
from ..dispatch import conjunction, decide, leaves
from ..fuzz.hypothesis_driver import fuzz
from ..properties.contract_calls import Call, call, case_count, every_case, refutation
from .batches import Batch, truths_of
from .family_solver import Failure
from .work import GAMES_OF_WORK, TooLarge, Work

Inputs = dict[str, Any]

FEW_CASES = 100  # so few that each is decided alone, and shows its figures
MAX_CASES = 500  # that are decided alone, where batches leave them open
_PILOT_SIZES = (2, 30)  # of the batches, drawn from all the cases, that show how much work the whole will be
_MAX_BATCH = 10_000
_FULLNESS = 0.4  # how much of its limit the largest family of a batch is meant to take
_MIN_RUNS = 10  # that are fuzzed for a case that is decided alone


class _GiveUp(Exception):
    """The cases will not all be decided. The `suspects` are some that may be false."""

    def __init__(self, reason: Reason | None = None, suspects: Iterable[Inputs] = ()) -> None:
        self.reason, self.suspects = reason, list(suspects)


def decide_cases(contract: Contract, first: Inputs, context: CheckContext) -> ClaimResult:
    """`first` is a case that gives a claim."""
    count, gave_up = case_count(contract), _GiveUp()
    if count is not None and count <= max(MAX_CASES, context.options.state_limit()):
        cases = list(islice(filter(partial(_passes_assumptions, contract), every_case(contract)), MAX_CASES + 1))
        if len(cases) > FEW_CASES and _can_batch(context):
            try:
                return _Batches(contract, context).decide(cases[0])
            except _GiveUp as stop:
                gave_up = stop
                context.evidence_counts.clear()
                del context.figures[:], context.searches[:], context.histograms[:]
        if 0 < len(cases) <= MAX_CASES:
            return _decide_each(contract, cases, context, complete=True)
    cases = _draw_cases(contract, first, context)
    cases += [inputs for inputs in gave_up.suspects[: len(cases)] if inputs not in cases]
    outcome = _decide_each(contract, cases, context, complete=False)
    if outcome.status is Status.TRUE:
        return ClaimResult(Status.LIKELY, why=gave_up.reason or Limit("claim cases", len(cases)))
    return outcome


def _can_batch(context: CheckContext) -> bool:
    """A program keeps what the contract told it for one case, so each case must be decided before the next is made."""
    return context.uses("exhaustive") and not context.options.sample and not context.purity_scan.has_program


def _passes_assumptions(contract: Contract, inputs: Inputs) -> bool:
    called = call(contract, inputs)
    return called.failed or called.result is not None


def _draw_cases(contract: Contract, first: Inputs, context: CheckContext) -> list[Inputs]:
    cases = [first]

    def keep(drawer: Drawer) -> tuple[None, bool]:
        inputs = drawer.values(contract.domains)
        if counts := _passes_assumptions(contract, inputs) and inputs not in cases:
            cases.append(inputs)
        return None, counts

    fuzz(context, max(1, context.options.runs // 5), keep)
    return sorted(cases, key=lambda inputs: len(repr(inputs)))


def _decide_each(contract: Contract, cases: list[Inputs], context: CheckContext, complete: bool) -> ClaimResult:
    """Decide the claim of each case in turn, until one is false."""
    runs = max(min(_MIN_RUNS, context.options.runs), context.options.runs // max(1, len(cases)))
    outcomes = []
    for k, inputs in enumerate(cases):
        outcomes.append(_decide_and_merge_case(contract, inputs, f"case {k + 1} of {len(cases)}, ", runs, context))
        if outcomes[-1].status is Status.FALSE:
            break
    else:
        if len(cases) > 1 and context.evidence_counts:
            engine = context.evidence[0].engine
            context.add_evidence(engine, "all claim cases" if complete else "some claim cases", len(cases))
    return _combine(outcomes)


def _combine(outcomes: list[ClaimResult]) -> ClaimResult:
    checked = [outcome for outcome in outcomes if outcome.status is not Status.VACUOUS]
    unproved = next((outcome.why for outcome in outcomes if outcome.why), None)
    return conjunction(checked) if checked else ClaimResult(Status.VACUOUS, why=unproved)


class _Batches:
    """Every case is shown not to be false in a batch, or else is decided alone. So is one that is not vacuous."""

    def __init__(self, contract: Contract, context: CheckContext) -> None:
        self.contract, self.context, self.cases = contract, context, list(every_case(contract))
        self.work, self.outcomes = Work(context.options), list[ClaimResult]()
        self.has_changed = context.purity_scan.watch()
        self.shuffled = Random(context.options.seed).sample(self.cases, len(self.cases))

    def decide(self, first: Inputs) -> ClaimResult:
        if (outcome := self._decide_alone(first)).status is Status.FALSE:
            return outcome
        if outcome.status not in (Status.TRUE, Status.VACUOUS):
            raise _GiveUp
        size, calls, done = self._run_pilot(), self._calls(self.cases), 0
        while batch := list(islice(calls, size)):
            self.work.fullest = 0
            for made, truth in zip(batch, self._truths(batch, done), strict=True):
                if truth is None and self.work.share > 1:
                    passed = next(k for k, inputs in enumerate(self.cases, 1) if inputs is made.inputs)
                    raise self._too_much_work(len(self.cases) / passed)
                if not truth and self._decide_alone(made.inputs).status is Status.FALSE:
                    return self.outcomes[-1]
            size, done = self._next_size(len(batch)), done + len(batch)
        for made in self._calls(self.shuffled):
            if any(outcome.status is not Status.VACUOUS for outcome in self.outcomes):
                break
            self._decide_alone(made.inputs)
        self.context.add_evidence("exhaustive", "all claim cases", done)
        return _combine(self.outcomes)

    def _calls(self, cases: Iterable[Inputs]) -> Iterator[Call]:
        """Those that pass the assumptions. A claim that is decided later needs shared data to stay as it is."""
        for inputs in cases:
            made = call(self.contract, inputs)
            if self.has_changed():
                raise _GiveUp
            if made.failed or made.result is not None:
                yield made

    def _context_for(self, progress: str) -> CheckContext:
        return replace(self.context, progress=lambda text: self.context.progress(f"{progress}, {text}"))

    def _truths(self, batch: list[Call], done: int) -> Iterator[bool | None]:
        context = self._context_for(f"cases {done + 1:,} to {done + len(batch):,}")
        truths = truths_of([made.result for made in batch if made.gives_claim], context, self.work)
        return (next(truths) if made.gives_claim else not made.failed for made in batch)

    def _run_pilot(self) -> int:
        """Give up if a few cases show that the whole is past a limit. Otherwise, return the size of the first batch."""
        remaining, context = iter(self.shuffled), replace(self._context_for("a few cases"), evidence_counts={})
        calls, suspects, left_open = self._calls(remaining), list[Inputs](), 0
        for size in _PILOT_SIZES:
            batch, self.work.fullest = [made for made in islice(calls, size) if made.gives_claim], 0
            claims = [made.result for made in batch]
            try:
                truths = list(map(Batch(claims, context, self.work).truth, claims))
            except Failure:  # Some case is refuted, and the search in order will find the simplest.
                return _PILOT_SIZES[-1]
            except TooLarge:
                if size == _PILOT_SIZES[0]:
                    raise _GiveUp(Limit("separate cases", MAX_CASES)) from None
                truths = list(truths_of(claims, context, self.work))
            suspects += [made.inputs for made, truth in zip(batch, truths, strict=True) if truth is False]
            left_open += truths.count(None)
            scale = len(self.cases) / (len(self.cases) - sum(1 for _ in copy(remaining)))
            margin = 1 if size == _PILOT_SIZES[-1] else 10
            if self.work.share * scale > margin:
                raise _GiveUp(self._too_much_work(scale).reason, suspects)
        if left_open > 1 and left_open * scale > MAX_CASES:
            raise _GiveUp(Limit("separate cases", MAX_CASES), suspects)
        return min(self._next_size(size), FEW_CASES if suspects else _MAX_BATCH)

    def _next_size(self, size: int) -> int:
        return max(1, int(min(_MAX_BATCH, size * _FULLNESS / max(self.work.fullest, 1e-9))))

    def _too_much_work(self, scale: float) -> _GiveUp:
        """The limit that it names is twice what the work so far suggests, rounded up."""
        for note in self.work.notes:
            self.context.note(note)
        needed = 2 * max((self.work.native + self.work.cpython) * scale / GAMES_OF_WORK, len(self.cases))
        unit = 10 ** int(math.log10(needed))
        return _GiveUp(Limit("case work", math.ceil(needed / unit) * unit))

    def _decide_alone(self, inputs: Inputs) -> ClaimResult:
        if len(self.outcomes) >= MAX_CASES:
            raise _GiveUp(Limit("separate cases", MAX_CASES))
        context, runs = self.context, min(_MIN_RUNS, self.context.options.runs)
        figures, histograms = len(context.figures), len(context.histograms)
        own = replace(context, evidence_counts={})
        try:
            self.outcomes.append(_decide_and_merge_case(self.contract, inputs, "one case, ", runs, own))
        except Crash:
            context.evidence_counts = own.evidence_counts
            raise
        if self.outcomes[-1].status is Status.FALSE:
            context.evidence_counts = own.evidence_counts
            del context.figures[:figures], context.histograms[:histograms]
        elif len(self.outcomes) > 1:  # The first case is counted with its batch.
            context.merge_evidence(own)
        return self.outcomes[-1]


def _decide_and_merge_case(
    contract: Contract, inputs: Inputs, progress_prefix: str, runs: int, parent: CheckContext
) -> ClaimResult:
    """Decide one case, and add its figures and evidence to `parent`. A failing case replaces the earlier evidence."""

    def progress(text: str) -> None:
        parent.progress(progress_prefix + text if inputs else text)

    case = CheckContext(replace(parent.options, runs=runs), progress, parent.purity_scan, notes=parent.notes)
    case.shared = parent.shared
    outcome = None
    try:
        return (outcome := _decide_case(contract, inputs, case))
    except Crash as crash:
        crash.example = replace(crash.example, inputs=plain_by_name(inputs))
        raise
    finally:
        label = ", ".join(f"{name}={plain(v) if isinstance(v, Model) else spelling(v)}" for name, v in inputs.items())
        for figure in case.figures:
            name, topic = figure.name + (label and f" ({label})"), figure.topic and replace(figure.topic, case=label)
            parent.figures.append(replace(figure, name=name, topic=topic))
        parent.histograms += [replace(each, name=each.name + (label and f" ({label})")) for each in case.histograms]
        parent.searches += [replace(search, topic=replace(search.topic, case=label)) for search in case.searches]
        if outcome is None or outcome.status is Status.FALSE:
            parent.evidence_counts.clear()
        parent.merge_evidence(case)


def _decide_case(contract: Contract, inputs: Inputs, context: CheckContext) -> ClaimResult:
    called = call(contract, inputs)
    if called.failed:
        context.add_evidence("exhaustive", "replayed input")
        return refutation(contract, called, "exhaustive")
    if not isinstance(called.result, Claim):
        return ClaimResult(Status.TRUE if called.result else Status.VACUOUS)
    context.purity_scan.add(*(leaf.bound_game.game for leaf, _ in leaves(called.result)))
    if context.purity_scan.has_program or not context.shared.is_current():
        context.shared = SharedWork()
    outcome, given = decide(called.result, context), plain_by_name(inputs)
    witnesses = tuple(replace(witness, inputs=given) for witness in outcome.witnesses)
    return replace(outcome, example=outcome.example and replace(outcome.example, inputs=given), witnesses=witnesses)
