"""Deciding what is reached: whether a goal can be forced, and exact figures."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from ..language.claims import CanForce, Lineup, Measure
from ..language.errors import Discarded, ModelError
from ..language.settings import spelling
from .exhaustive.forcing import Forcing, forcing
from .exhaustive.space import Space, explored
from .exhaustive.values import NoFigure, measured
from .inquiry import Disagreement, Finding, Inquiry, Status
from .invariants import fuzz_runs, look_for_crashes, show_cells
from .referee import holds
from .results import Cell, Estimate, Example, FigureValue, Interval
from .runs import Trace
from .smt.cells import Cover, Region
from .subject import Subject, subject_of
from .telling import crash_of, name_of, told


@dataclass
class Observation:
    """A fuzzed run that settled whether the goal is reached."""

    trace: Trace
    reached: bool

    def was_up_to(self, by: int | None) -> bool:
        """Whether this player, or for None any player, had a free choice on the way."""
        offers = (draw.offer for step in self.trace.draws for draw in step if draw.assignment is None)
        return any(o.kind == "choose" and by in (None, o.by) and o.options[1:] for o in offers)


def _fuzzed(subject: Subject, inquiry: Inquiry, goal: Callable[..., Any] | None) -> list[Observation]:
    if not inquiry.uses("fuzz"):
        return []
    hits: set[int] = set()

    def judge(trace: Trace) -> None:
        if len(trace.moves) == 1:
            hits.discard(id(trace))
        if goal and id(trace) not in hits and holds(goal, trace.moves[-1].state):
            hits.add(id(trace))

    crashed, passed = fuzz_runs(subject, inquiry, judge)
    if crashed:
        raise crash_of(crashed, "fuzz")
    settled = [trace for trace in passed if goal and trace.moves and (id(trace) in hits or trace.end == "over")]
    return [Observation(trace, id(trace) in hits) for trace in settled]


@dataclass
class Safety:
    """`finding` says whether the goal can be forced. With open constants, `safe` is a value that does."""

    finding: Finding
    cells: list[Cell] = field(default_factory=list)
    safe: dict[str, Any] | None = None


def decide_forcing(claim: CanForce, inquiry: Inquiry, every_cell: bool = False) -> Safety:
    """Search for a safe constant. It stops at the first, unless `every_cell` is wanted."""
    lineup, goal = claim.lineup, name_of(claim.goal)
    subject = subject_of(lineup, inquiry)
    inquiry.survey.add(claim.goal)
    subject.note_if_absent(claim.by)
    if theirs := [label for a, labels in lineup.labels.items() if a.by not in (None, claim.by) for label in labels]:
        inquiry.note(
            f"can_force picks the value of {', '.join(theirs)} that suits player {claim.by}, though the policy is "
            "another player's. To beat every value, make it an input of the contract, or leave the policy out."
        )
    observations = _fuzzed(subject, inquiry, claim.goal)
    losses = [seen.trace for seen in observations if not seen.reached and not seen.was_up_to(claim.by)]

    def solve(constants: dict[str, Any]) -> tuple[tuple[Forcing, Space], Any]:
        result, space = explored(subject, constants, lambda space: (forcing(space, claim), space), [claim.goal])
        return (result, space), space.stepper.conditions()

    safety, cover = Safety(Finding(Status.UNKNOWN)), Cover(subject, solve)
    gap, states, stopped = None, 0, False
    for region in cover if inquiry.options.engine != "fuzz" else ():
        (result, space), cell = region.found, region.cell
        states, stopped = (states + len(space.keys), stopped or bool(result.reached - space.ended) or bool(space.gap))
        if result.forced is None:
            gap = space.gap
            break
        run = _forced_run(space, result, claim)
        safety.cells.append(replace(cell, safe=result.forced, losing_run=None if result.forced else run))
        if result.forced and any(region.contains(trace.constants) for trace in losses):
            raise Disagreement(f"fuzzing found a run that misses {goal}, which was worked out to be certain")
        if result.forced and safety.safe is None:
            safety.safe, safety.finding = region.constants, Finding(Status.TRUE, witnesses=(run,))
            if not every_cell:
                stopped = stopped or bool(lineup.open)
                break
    safety.cells.sort(key=_position)
    gap = gap or ("can_force needs more than fuzzing" if inquiry.options.engine == "fuzz" else cover.gap)
    if safety.safe is None and gap is None:
        nothing = Example(f"no {', '.join(lineup.open)} is sure to reach {goal}")
        safety.finding = Finding(Status.FALSE, nothing if lineup.open else safety.cells[0].losing_run)
    elif safety.safe is None and losses and not lineup.open:
        shortest = min(losses, key=lambda trace: len(trace.moves))
        safety.finding, stopped = (Finding(Status.FALSE, told(shortest, f"the game ends without {goal}", "fuzz")), True)
    elif safety.safe is None:
        return replace(safety, finding=Finding(Status.UNKNOWN, why=gap))
    if cover.by_z3 and safety.safe is not None:
        inquiry.show("z3", f"{', '.join(f'{n}={spelling(v)}' for n, v in safety.safe.items())} is safe in every run")
    elif cover.by_z3:
        covering = f"every {', '.join(lineup.open)} covered by {{cell}}, each with a losing run"
        inquiry.show("z3", covering, cell=len(safety.cells))
    elif safety.cells:
        inquiry.show("exhaustive", "best play over {state}", state=states)
    else:
        inquiry.show("fuzz", "a run, replayed in CPython")
    if stopped:
        look_for_crashes(lineup, inquiry)
    return safety


def _forced_run(space: Space, result: Forcing, claim: CanForce) -> Example:
    """The run that shows the result, checked in CPython."""
    trace, goal = space.trace_along(result.way), name_of(claim.goal)
    keys = [move.key for move in trace.moves]
    try:
        reached = any(holds(claim.goal, move.state) for move in trace.moves)
    except Discarded:
        reached = None
    loops = result.way[-1] in result.way[:-1]
    if len(keys) != len(result.way) or reached != result.forced or not (reached or loops or trace.end == "over"):
        raise Disagreement(f"a run that should settle {goal} does not when CPython replays it")
    if reached:
        reason = f"{goal} is reached, here and in every other run"
    elif loops:
        reason = f"back at step {result.way.index(result.way[-1])}, so it can go on for ever without {goal}"
    else:
        reason = f"the game ends without {goal}"
    return told(trace, reason, "z3" if claim.lineup.open else "exhaustive")


def _position(cell: Cell) -> list[Any]:
    spans = (span for span in cell.ranges.values() if isinstance(span, Interval))
    return [(span.low is not None, span.low or 0, not span.low_included) for span in spans]


def measure_name(measure: Measure) -> str:
    what = f"{measure.kind} of {name_of(measure.function)}" if measure.function else "mean length"
    answering = (
        a
        for a in measure.lineup.assignments
        if not any(a.policy in b.policy.companions for b in measure.lineup.assignments)
    )
    policies = [
        a.policy.name + (f"({', '.join(f'{n}={spelling(v)}' for n, v in a.fixed.items())})" if a.fixed else "")
        for a in answering
    ]
    pushed = {"max": "highest ", "min": "lowest ", None: ""}[measure.push]
    return f"{pushed}{what}{' under ' * bool(policies)}{' and '.join(policies)}"


def work_out(measure: Measure, inquiry: Inquiry) -> tuple[FigureValue, list[Cell]]:
    """A measure's exact value, and that of each cell if a constant is open. Raises `NoFigure` if it cannot."""
    lineup, function = measure.lineup, measure.function
    subject = subject_of(lineup, inquiry)
    inquiry.survey.add(function)
    subject.note_if_absent(measure.by)
    if lineup.open and measure.push is None:
        raise ModelError(
            f"The constant {', '.join(lineup.open)} is still open, so {measure.kind}() depends on it. "
            "Add .max() or .min(), or give it a value in .playing(...)."
        )
    observations = _fuzzed(subject, inquiry, function if measure.kind == "probability" else None)
    if not inquiry.uses("exhaustive"):
        raise NoFigure("a figure needs the exhaustive engine; leave out --engine")
    states, stopped, free = 0, False, False

    def solve(constants: dict[str, Any]) -> tuple[Fraction, Any]:
        nonlocal states, stopped, free
        conditions = [function] if function else []
        (value, reached), space = explored(subject, constants, lambda s: (measured(s, measure), s), conditions)
        states, stopped = states + len(space.keys), stopped or bool(reached - space.ended)
        if "choose" in space.stepper.met:
            free = True
            inquiry.note("Free play sees the whole state, including anything that the rules hide from a player.")
        return Fraction(value), space.stepper.conditions()

    cover = Cover(subject, solve)
    regions = list(cover)
    if cover.gap:
        raise NoFigure(cover.gap)
    _compare(regions, observations)
    if stopped:
        look_for_crashes(lineup, inquiry)
    inquiry.show("exhaustive", "exact over {state}", state=states)
    show_cells(inquiry, lineup, len(regions))
    cells = sorted(
        (replace(region.cell, value=Estimate(region.found, region.found)) for region in regions), key=_position
    )
    value = (max if _constants_push_up(measure, subject) else min)(region.found for region in regions)
    best = [cell for cell in cells if cell.value == Estimate(value, value) and lineup.open]
    name = measure_name(measure if free or lineup.open else replace(measure, push=None))
    return FigureValue(name, Estimate(value, value), measure.kind == "probability", best), cells if lineup.open else []


def _constants_push_up(measure: Measure, subject: Subject) -> bool:
    """The player that a policy was handed to picks its constants. Without `by`, whoever asks does."""
    lineup: Lineup = subject.lineup
    sides = {a.by in (None, measure.by) for a, labels in lineup.labels.items() if labels}
    if len(sides) > 1:
        raise NoFigure("constants are open for players on both sides; give those of one side a value")
    return (measure.push == "max") == (sides != {False})


def _compare(regions: list[Region[Fraction]], observations: list[Observation]) -> None:
    for seen in observations:
        values = [region.found for region in regions if region.contains(seen.trace.constants)]
        if not values:
            raise Disagreement("fuzzing drew a constant that is in none of the cells")
        if not seen.was_up_to(None) and values[0] == (0 if seen.reached else 1):
            raise Disagreement("fuzzing found a run whose probability was worked out to be 0")
