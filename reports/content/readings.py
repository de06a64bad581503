"""Which verdicts depend on which reading, and how far each reading moves each figure."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from ...results.analysis import Variation
from ...results.figure_text import rounded, short_figure_text
from ...results.types import ERROR, FAILED, OK, UNDECIDED, FigureValue, Result, counted
from .json_values import example_json, figure_json
from .reasons import optional_text
from .sections import Entry, Grid, Section, listed
from .verdicts import remarks_on, settings_text

Combination = tuple[int, ...]  # for each reading, the index of its chosen value

_MARKS = {OK: ("•", "yellow"), UNDECIDED: ("?", "yellow"), FAILED: ("✗", "red"), ERROR: ("!", "red")}


@dataclass(frozen=True)
class Dependence:
    """How one contract's verdict and figures depend on its readings."""

    variation: Variation
    require_proof: bool

    @property
    def base(self) -> Result:
        return next(iter(self.variation.results.values()))

    @property
    def is_pairwise(self) -> bool:
        return len(self.variation.results) < self.variation.combinations

    def changes(self, combination: Combination) -> dict[str, str]:
        return {r.name: r.ways[k] for r, k in zip(self.variation.readings, combination, strict=True) if k != r.default}

    def settings_for(self, combination: Combination) -> dict[str, str] | None:
        """What `--set` must be given to check just this combination, if it can be."""
        settings = dict(self.base.settings)
        for reading, k, keys in zip(self.variation.readings, combination, self.variation.keys, strict=True):
            if k != reading.default:
                if keys is None:
                    return None
                settings |= {key: reading.ways[k] for key in keys if key not in settings}
        return settings

    @cached_property
    def depends_on(self) -> list[str]:
        """The readings that change the verdict, with all the others staying as they are."""

        def matters(k: int) -> bool:
            states: dict[Combination, str] = {}
            pairs = (
                (combination[:k] + combination[k + 1 :], result.state)
                for combination, result in self.variation.results.items()
            )
            return any(states.setdefault(others, state) != state for others, state in pairs)

        return [reading.name for k, reading in enumerate(self.variation.readings) if matters(k)]

    @cached_property
    def changed_verdicts(self) -> list[tuple[Combination, Result]]:
        """The minimal combinations whose verdict is not the default one. Supersets of those are left out."""
        found: list[tuple[Combination, Result]] = []
        for combination, result in self.variation.results.items():
            known = (
                self.changes(w).items() <= self.changes(combination).items()
                for w, r in found
                if r.state == result.state
            )
            if result.state != self.base.state and not any(known):
                found.append((combination, result))
        return found

    @cached_property
    def worst(self) -> tuple[Combination, Result] | None:
        """The most severe of the changed verdicts, if it fails the check."""
        failing = [
            (combination, result)
            for combination, result in self.changed_verdicts
            if result.status(self.require_proof) != OK
        ]
        return min(
            failing, key=lambda pair: (ERROR, FAILED, UNDECIDED).index(pair[1].status(self.require_proof)), default=None
        )

    def figures(self) -> Iterator[tuple[FigureValue, dict[Combination, FigureValue]]]:
        """Each figure under each combination that got as far as it. They pair by position, since names vary."""
        for k, figure in enumerate(self.base.figures):
            there = {
                combination: r.figures[k] for combination, r in self.variation.results.items() if k < len(r.figures)
            }
            yield (
                figure,
                {combination: other for combination, other in there.items() if _subject(other) == _subject(figure)},
            )

    @property
    def singles(self) -> list[Combination]:
        return [combination for combination in self.variation.results if len(self.changes(combination)) == 1]


def _subject(figure: FigureValue) -> object:
    return figure.topic and (figure.topic.quantity, figure.topic.policies)


def _verdict_entry(dependence: Dependence) -> Entry:
    base, tried = dependence.base, dependence.variation.results
    lines = [f"It is {_in_words(base)} by default."]
    for combination, result in dependence.changed_verdicts:
        lines.append(f"With {settings_text(dependence.changes(combination))}, it is {_in_words(result)}.")
    if len(tried) > 2:
        changed = sum(result.state != base.state for result in tried.values())
        lines.append(f"Its verdict changes in {changed} of {len(tried)} combinations.")
    remark = f"depends on {listed(dependence.depends_on)}"
    if dependence.worst is None:
        return Entry(*_MARKS[OK], "changes", base.id, remark, lines)
    combination, result = dependence.worst
    status, example = result.status(dependence.require_proof), result.counterexample
    lines = [*filter(None, [base.promise]), *lines, *remarks_on(result)]
    if settings := dependence.settings_for(combination):
        flags = " ".join(f"--set {shlex.quote(f'{key}={text}')}" for key, text in settings.items())
        lines.append(f"To see that alone, check it with {flags}.")
    place = (example and example.place) or base.place
    return Entry(*_MARKS[status], result.verdict, base.id, remark, lines, example=example, status=status, place=place)


def _in_words(result: Result) -> str:
    return {"known failure": "a known failure", "error": "an error"}.get(result.state, result.state)


def _shown(figure: FigureValue | None, default: FigureValue) -> str:
    if figure is None:
        return "?"
    if figure.value == default.value:
        return "same"
    text, ends = short_figure_text(figure.value, figure.is_probability), (figure.value.low, default.value.low)
    if not all(isinstance(end, Fraction) for end in ends) or " " in text:
        return text
    moved = Fraction(ends[0]) - Fraction(ends[1])
    return f"{text} ({float(100 * moved):+.2f})" if figure.is_probability else f"{text} ({rounded(moved, 4):+g})"


def _row(dependence: Dependence, figure: FigureValue, under: dict[Combination, FigureValue]) -> list[str]:
    row = [figure.name, short_figure_text(figure.value, figure.is_probability)]
    row += [_shown(under.get(combination), figure) for combination in dependence.singles]
    if len(dependence.variation.readings) > 1:
        ordered = sorted(under.values(), key=lambda each: each.value.low)
        ends = (short_figure_text(end.value, end.is_probability) for end in (ordered[0], ordered[-1]))
        row.append(" to ".join(dict.fromkeys(ends)))
    return row


def _figure_entries(dependences: list[Dependence]) -> Iterator[Entry]:
    """A table for each system and set of readings. A figure that several contracts share has its fullest row."""
    tables: dict[tuple[str, tuple[str, ...]], dict[object, list[str]]] = {}
    for dependence in dependences:
        columns = tuple(settings_text(dependence.changes(combination)) for combination in dependence.singles)
        for figure, under in dependence.figures():
            rows, key = tables.setdefault((dependence.base.system, columns), {}), figure.topic or figure.name
            row = _row(dependence, figure, under)
            if any(other[0].startswith(row[0]) for each, other in rows.items() if each != key):
                row[0] += f", in {dependence.base.name}"
            rows[key] = min(rows.get(key, row), row, key=lambda cells: cells.count("?"))
    for (system, columns), rows in tables.items():
        moving = [row for row in rows.values() if set(row[2:]) - {"same", row[1]}]
        remark, grid = f"{len(moving)} of {counted(len(rows), 'figure')} moved", None
        if moving:
            headings = ["figure", "default", *columns, "in any that was tried"][: len(moving[0])]
            grid = Grid(headings, moving, [False] + [True] * (len(headings) - 1))
        yield Entry("↕", "cyan", "figures", system, remark, grid=grid)


def _pairwise_note(variation: Variation) -> str:
    return (
        f"{listed([reading.name for reading in variation.readings])} make {variation.combinations:,} combinations, "
        f"which is too many. They were varied in pairs, in {len(variation.results):,} combinations, "
        "so a failure that needs three of them to change is missed."
    )


def readings_section(variations: list[Variation], require_proof: bool) -> Section:
    dependences = [Dependence(variation, require_proof) for variation in variations]
    if not dependences:
        advice = "no contract uses a model with an open reading. Mark an ambiguous rule with reading()."
        return Section("Readings", advice)
    entries = sorted(
        (_verdict_entry(each) for each in dependences if each.changed_verdicts), key=lambda e: e.status == OK
    )
    share = f"{len(entries):,} of {counted(len(dependences), 'verdict')}"
    checks = counted(sum(len(variation.results) for variation in variations), "check")
    summary = f"{share} {'depends' if len(entries) == 1 else 'depend'} on a reading, in {checks}."
    notes = dict.fromkeys(_pairwise_note(each.variation) for each in dependences if each.is_pairwise)
    return Section("Readings", summary, [*entries, *_figure_entries(dependences)], list(notes))


def readings_json(variations: list[Variation], require_proof: bool) -> list[dict[str, Any]]:
    return [
        {
            "id": each.base.id,
            "readings": {reading.name: reading.ways for reading in each.variation.readings},
            "depends_on": each.depends_on,
            "pairwise": each.is_pairwise,
            "combinations": [
                {
                    "readings": {r.name: r.ways[k] for r, k in zip(each.variation.readings, combination, strict=True)},
                    "verdict": result.verdict,
                    "passed": result.status(require_proof) == OK,
                    "figures": list(map(figure_json, result.figures)),
                    "counterexample": example_json(result.counterexample if result.state != each.base.state else None),
                    "message": optional_text(result.message),
                }
                for combination, result in each.variation.results.items()
            ],
        }
        for each in (Dependence(variation, require_proof) for variation in variations)
    ]
