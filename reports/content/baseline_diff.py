"""What differs between the results at another commit and today's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ...results.figure_text import short_figure_text
from ...results.pairing import file_of, match_by_keys, pair_results
from ...results.types import FAILED, OK, UNDECIDED, Baseline, FigureValue, Result, counted
from .sweep_report import HOLDING
from .values import cells_text, figure_text, row_lines
from .verdicts import reason_of, standing

# Each kind of change, with its mark and colour. The most severe come first.
KINDS = {
    "newly refuted": ("✗", "red"),
    "old promise broken": ("✗", "red"),
    "proof lost": ("✗", "red"),
    "dropped": ("✗", "red"),
    "marked as a known failure": ("•", "yellow"),
    "verdict changed": ("?", "yellow"),
    "not compared": ("?", "yellow"),
    "mended": ("✓", "green"),
    "proof gained": ("✓", "green"),
    "added": ("+", "cyan"),
    "moved": ("→", "cyan"),
    "figure moved": ("↕", "cyan"),
}
_BROKEN = ("refuted", "vacuous", "error")
HOW_TO_ACCEPT = "If that is meant, pass --accept-losses."


@dataclass(frozen=True)
class Change:
    kind: str
    before: Result | None
    after: Result | None
    status: int = OK  # that it gives the check, unless losses are accepted
    figures: tuple[FigureValue, FigureValue] | None = None
    old_promise: Result | None = None  # the old contract's result on today's rules

    @property
    def contract(self) -> Result:
        known = self.after or self.before
        assert known is not None
        return known

    @property
    def detail(self) -> str:
        if self.figures:
            return _figure_change_text(*self.figures)
        if old := self.old_promise:
            outcome = (
                "cannot be run" if old.verdict == "error" else f"is {'only ' * (old.verdict == 'tested')}{old.verdict}"
            )
            return ": ".join(filter(None, (f"the contract as it was {outcome} on today's rules", _reason(old))))
        if self.kind == "not compared":
            old = self.before or self.contract
            return f"could not be run{' on the files that git tracks' * old.lacks_something}: {_reason(old)}"
        if self.kind == "moved" and self.before:
            return f"was {self.before.id}"
        if self.before is None or self.after is None:
            return f"{'was ' * (self.after is None)}{standing(self.contract)}"
        why = f": {self.after.known_failure}" * (self.kind == "marked as a known failure")
        if self.kind == "newly refuted" and self.after.counterexample:
            why = "".join(f": {line}" for line in row_lines(self.after.counterexample)[:1])
        return f"{standing(self.before)} → {standing(self.after)}{why}"


@dataclass(frozen=True)
class Row:
    """A change as it is shown. One figure that moved in several contracts has one row."""

    mark: str
    colour: str
    kind: str
    id: str
    others: str
    promise: str
    detail: str


@dataclass(frozen=True)
class Comparison:
    baseline: Baseline
    results: list[Result]
    accepted: bool  # --accept-losses
    old_promises: Mapping[str, Result] = field(default_factory=dict)  # on today's rules, by today's ids

    @property
    def name(self) -> str:
        ref, commit = self.baseline.ref, self.baseline.commit
        return commit[:7] if commit.startswith(ref) else f"{ref} ({commit[:7]})"

    @cached_property
    def changes(self) -> list[Change]:
        old, new = ([r for r in results if not r.unloaded] for results in (self.baseline.results, self.results))
        unread = {result.system: result for result in self.baseline.results if result.unloaded}
        unreadable = {result.system: result for result in self.results if result.unloaded}
        found = [
            Change("not compared", result, None, UNDECIDED if result.lacks_something else OK)
            for system, result in unread.items()
            if system not in unreadable
        ]
        for before, after in pair_results(old, new):
            if before and after:
                found += [*_verdict_change(before, after), *_figure_changes(before, after)]
                if old_promise := self.old_promises.get(after.id):
                    found += _promise_change(before, after, old_promise)
                if before.id != after.id and file_of(before) != file_of(after):
                    found.append(Change("moved", before, after))
            elif after and after.system not in unread:
                found.append(Change("added", None, after))
            elif before and before.system in unreadable:
                found += _verdict_change(before, _as_load_error(before, unreadable[before.system]))
            elif before:
                found.append(Change("dropped", before, None, FAILED))
        return sorted(found, key=lambda change: list(KINDS).index(change.kind))

    @property
    def losses(self) -> list[Change]:
        """The changes that fail the check, besides what today's verdicts do."""
        return [] if self.accepted else [change for change in self.changes if change.status != OK]

    @property
    def notes(self) -> list[str]:
        notes = list(self.baseline.notes)
        statuses = {change.status for change in self.changes}
        if FAILED in statuses:
            verb = "was accepted, with --accept-losses." if self.accepted else f"fails the check. {HOW_TO_ACCEPT}"
            notes.append(f"A lost promise or proof {verb}")
        undecided = [change for change in self.losses if change.status == UNDECIDED]
        if any(change.old_promise for change in undecided):
            notes.append(
                "Some contracts as they were could not be decided on today's rules, so a loss could go unseen. "
                "Review how they changed, and then pass --accept-losses."
            )
        if not all(change.old_promise for change in undecided):
            notes.append(
                f"Some contracts could not be checked at {self.name}, so a loss could go unseen. "
                "Commit any file that they need, or pass --accept-losses."
            )
        return notes

    @property
    def rows(self) -> list[Row]:
        alike: dict[object, list[Change]] = {}
        for k, change in enumerate(self.changes):
            old, new = change.figures or (None, None)
            key = (change.contract.system, new.topic, old.value, new.value) if old and new and new.topic else k
            alike.setdefault(key, []).append(change)
        rows = []
        for first, *rest in alike.values():
            others = len({change.contract.id for change in rest} - {first.contract.id})
            mark, colour = KINDS["proof lost" if first.status == FAILED else first.kind]
            if self.accepted and first.status == FAILED:
                mark, colour = "•", "yellow"
            also = f"and {counted(others, 'other')}" if others else ""
            promise = "" if first.figures else (first.old_promise or first.contract).promise
            rows.append(Row(mark, colour, first.kind, first.contract.id, also, promise, first.detail))
        return rows


def _reason(result: Result) -> str:
    return " ".join(map(str.strip, (reason_of(result) or "").splitlines()))


def _promise_change(before: Result, after: Result, old_promise: Result) -> list[Change]:
    if old_promise.verdict in ("refuted", "vacuous"):
        return [Change("old promise broken", before, after, FAILED, old_promise=old_promise)]
    if old_promise.verdict not in HOLDING:
        return [Change("not compared", before, after, UNDECIDED, old_promise=old_promise)]
    if before.verdict == after.verdict == "proved" != old_promise.verdict:
        return [Change("proof lost", before, after, FAILED, old_promise=old_promise)]
    return []


def _as_load_error(before: Result, file: Result) -> Result:
    """A contract whose file no longer loads is an error, and has not been dropped."""
    return Result(before.id, before.promise, "error", file.place, before.known_failure, message=file.message)


def _verdict_change(before: Result, after: Result) -> list[Change]:
    lost = before.verdict == "proved" != after.verdict
    # A contract that could not be run at the baseline may have been proved there, so its loss would go unseen.
    may_hide_a_proof = before.verdict == "error" and after.verdict != "proved" and after.status() == OK
    if may_hide_a_proof or (before.lacks_something and not after.lacks_something):
        return [Change("not compared", before, after, OK if after.verdict == "proved" else UNDECIDED)]
    if after.known_failure and not before.known_failure:
        kind, lost = "marked as a known failure", lost or before.verdict in HOLDING
    elif standing(before) == standing(after):
        return []
    elif after.verdict == "refuted" != before.verdict:
        kind, lost = "newly refuted", lost and after.status() == OK
    elif lost:
        kind = "proof lost"
    elif before.verdict in _BROKEN and after.verdict in HOLDING and not after.unconfirmed:
        kind = "mended"
    else:
        kind = "proof gained" if after.verdict == "proved" != before.verdict else "verdict changed"
    return [Change(kind, before, after, FAILED if lost else OK)]


def _figure_changes(before: Result, after: Result) -> Iterator[Change]:
    """A figure counts as moved if its two intervals do not overlap. Renamed figures are paired too."""
    found = match_by_keys(
        before.figures, after.figures, lambda f: (f.name, f.topic), lambda f: f.name, lambda f: f.is_probability
    )
    for old, new in ((before.figures[found[k]], after.figures[k]) for k in sorted(found)):
        apart = old.value.high < new.value.low or new.value.high < old.value.low
        comparable = old.value.confidence is None and new.value.confidence is None and old.name == new.name
        if apart or (comparable and cells_text(old.best) != cells_text(new.best)):
            yield Change("figure moved", before, after, figures=(old, new))


def _figure_change_text(old: FigureValue, new: FigureValue) -> str:
    then, now = (short_figure_text(figure.value, figure.is_probability) for figure in (old, new))
    if then == now and old.value != new.value:
        then, now = (figure_text(figure.value, figure.is_probability) for figure in (old, new))
    name = new.name if new.name == old.name else f"{new.name} (in place of {old.name})"
    text = f"{name}: {then} → {now}" if then != now else f"{name}: still {now}"
    was, best = cells_text(old.best), cells_text(new.best)
    return text if was == best or not (was and best) else f"{text}, now at {best} (was {was})"
