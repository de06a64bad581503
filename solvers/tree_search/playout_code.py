"""A game's automaton as one function, which plays on from any node and computes only the child that is drawn.

`f(stream, row, found, script, scripted, stops)` starts at the node in `row`: a location's number, then its columns. The
first `scripted` draws take their values from `script`, and the rest are random. If it `stops`, it returns at the next
decision that has a choice, with that node in `row`. It gives ENDED, DECIDING, or below 0 why it could do neither.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...compiler.automaton.build import build_automaton
from ...compiler.automaton.locations import Branching, Edge, Location
from ...compiler.automaton.sites import Payoff
from ...compiler.ir import terms
from ...compiler.ir.terms import Term, Value
from ...compiler.symbolic.core.path_state import AbnormalExits
from ...compiler.transition_system import Outcome, System
from ..native.arithmetic import width_of
from ..native.jit import kernel
from ..native.llvm import Compiled
from ..native.machine_numbers import ONE, Ratio, Whole
from ..native.step_codegen import DrawWriter, terms_under
from ..native.structs import Words
from ..sampling.rng import below, weighted_position

ENDED, DECIDING, UNFINISHED = 0, 1, -1
# The words of `found`. A decision's options follow from DATA on, or else each score's numerator and denominator.
WORK, SEAT, WIDTH, OPTIONS, DATA = range(5)
MAX_OPTIONS = 20_000  # as many as the compiler lists
_MAX_OF_RANGE = 1000  # of a wider range, so many evenly spaced options are tried
_MAX_STEPS = 5000
_DRAW_WORK = 40  # in terms computed


@kernel
def _list_weighted(found: Words, totals: Words, size: int) -> int:
    count = 0
    for position in range(min(size, MAX_OPTIONS)):
        found[DATA + count] = position
        count += totals[position + 1] > totals[position]
    return count


@kernel
def _list_range(found: Words, first: int, size: int) -> int:
    count = min(size, _MAX_OF_RANGE)
    stride, rest = (size - 1) // (count - 1), (size - 1) % (count - 1)
    for k in range(count):
        found[DATA + k] = first + k * stride + k * rest // (count - 1)
    return count


class PlayoutCode:
    """A run ends where the game is over, or at the `goal`. May raise `Unsupported` or `NativeUnsupported`."""

    is_narrow = True  # since a tree keeps a row for each node

    def __init__(self, system: System, scores: Sequence[Outcome], goal: Outcome | None = None) -> None:
        if goal:
            is_over = terms.or_(system.over.value, goal.value)
            system = replace(system, over=Outcome(is_over, _failing_with(system.over, goal)))
        values = [score.value for score in scores]
        copies = {v: terms.variable(v.sort, v.lo, v.hi, v.den) for v in values if isinstance(v, Term)}
        kept: dict[Term, Value] = {copy: value for value, copy in copies.items()}
        payoff = Payoff(score=Outcome(0, _failing_with(*scores)), kept=kept)
        self.automaton = automaton = build_automaton(system, payoff, carries_totals=False, is_narrow=self.is_narrow)
        self.size = len(terms_under(root for location in automaton.locations for root in location.roots))
        self.numbers = {location: k for k, location in enumerate(automaton.locations)}
        self.width = 1 + max(sum(map(width_of, location.variables)) for location in automaton.locations)
        self.found_size = DATA + MAX_OPTIONS + 2 * len(scores) + 1
        self.compiled = self._compile([copies[v] if isinstance(v, Term) else v for v in values])

    def _compile(self, scores: Sequence[Value]) -> Compiled:
        parameters = "ptr %engine, ptr %row, ptr %found, ptr %script, i64 %scripted, i64 %stops"
        return PlayoutWriter(self, scores).compiled(parameters, patience=4, simplified=True)


def _failing_with(*outcomes: Outcome) -> AbnormalExits:
    fails = terms.any_of(outcome.abnormal.any for outcome in outcomes)
    return AbnormalExits(fails, any=fails)


class PlayoutWriter(DrawWriter):
    def __init__(self, code: PlayoutCode, scores: Sequence[Value]) -> None:
        super().__init__()
        self.automaton, self.numbers, self.scores = code.automaton, code.numbers, scores
        locations = self.automaton.locations
        self.labels = {location: self.name() for location in locations}
        self.held = {at: [self.cell() for v in at.variables for _ in range(width_of(v))] for at in locations}
        self.followed, self.steps = self.cell(), self.cell()
        self.store(0, self.followed)
        self.store(0, self.steps)
        number = self.load("%row")
        for location in locations:
            if self._is_entry(location):
                with self.when(self.value(f"icmp eq i64 {number}, {self.numbers[location]}")):
                    for k, cell in enumerate(self.held[location], 1):
                        self.store(self.load("%row", k), cell)
                    self._write_entry(location)
        self.give(UNFINISHED)
        for location, label in self.labels.items():
            self.jump(label, label)
            with self.when("true"):
                self._write_location(location)

    def _is_entry(self, location: Location) -> bool:
        return bool(location.draw) or location in (self.automaton.start, self.automaton.heads[0])

    def _write_entry(self, location: Location) -> None:
        if location.draw:  # With a copy to enter by, the other is fused with the code that leads to it.
            self._write_location(location)
        else:
            self.jump(self.labels[location])

    def _add(self, counter: str, amount: int | str) -> str:
        before = self.load(counter)
        self.store(self.value(f"add i64 {before}, {amount}"), counter)
        return before

    def _write_location(self, location: Location) -> None:
        unsigned = replace(location, draw=location.draw and replace(location.draw, signature=()))
        self._add(self.item("%found", WORK), _DRAW_WORK + len(terms_under(unsigned.roots)))
        if location in self.automaton.heads:
            self.give_if(self.value(f"icmp sgt i64 {self._add(self.steps, 1)}, {_MAX_STEPS}"), UNFINISHED)
        columns = map(self.load, self.held[location])
        for variable in location.variables:
            if variable.den is None:
                self.values[variable] = Ratio(Whole(next(columns)), Whole(next(columns), 1))
            else:
                self.bind(variable, next(columns))
        if location is self.automaton.final:
            for k, part in enumerate(part for score in self.scores for part in self.number(score)):
                self.store(part.name, "%found", DATA + k)
            return self.give(ENDED)
        if location.draw:
            self._write_draw(location, location.draw)
        for edge in location.edges:
            with self.when(self.truth(edge.guard)):
                self._write_edge(edge)

    def _write_draw(self, location: Location, draw: Branching) -> None:
        if draw.kind == "any":
            self.give(UNFINISHED)
        first, last = map(self.whole_of, draw.span)
        totals = None if draw.weights is None else self.running_weights(draw.weights, "true")
        size, drawn, done = self.plus(self.minus(last, first), ONE), self.cell(), self.name()
        self.stop_on_overflow()
        self._write_picked(location, first, size, totals, drawn, done)
        if totals:
            value = self.call(weighted_position.address, "ptr %engine", f"ptr {totals}", f"i64 {size.name}", "i64 1")
        else:
            value = self.value(f"add i64 {first.name}, {self.call(below.address, 'ptr %engine', f'i64 {size.name}')}")
        self.store(value, drawn)
        self.jump(done, done)
        self.bind(draw.variable, self.load(drawn))

    def _write_picked(
        self, location: Location, first: Whole, size: Whole, totals: str | None, drawn: str, done: str
    ) -> None:
        """Where the draw is not random: return, or else put its value in `drawn` and jump to `done`."""
        with self.when(self.value(f"icmp slt i64 {self.load(self.followed)}, %scripted")):
            self.store(self.load("%script", self._add(self.followed, 1)), drawn)
            self.jump(done)
        if (draw := location.draw) and draw.kind == "choose":
            has_choice = self.test("sgt", Whole(self.load(totals, size.name)) if totals else size, ONE)
            with self.when(self.value(f"and i1 {has_choice}, {self.value('icmp ne i64 %stops, 0')}")):
                self._write_stop(location, draw, f"ptr {totals}" if totals else f"i64 {first.name}", size)

    def _write_row(self, location: Location) -> None:
        self.store(self.numbers[location], "%row")
        for k, cell in enumerate(self.held[location], 1):
            self.store(self.load(cell), "%row", k)

    def _write_stop(self, location: Location, draw: Branching, options: str, size: Whole) -> None:
        self._write_row(location)
        self.store(self.whole_of(draw.by).name, "%found", SEAT)
        self.store(1 + len(self.held[location]), "%found", WIDTH)
        lister = _list_range if draw.weights is None else _list_weighted
        self.store(self.call(lister.address, "ptr %found", options, f"i64 {size.name}"), "%found", OPTIONS)
        self.give(DECIDING)

    def _write_edge(self, edge: Edge) -> None:
        if not isinstance(edge.target, Location):
            return self.give(UNFINISHED)
        columns = [column for v in edge.target.variables for column in self.columns(v, edge.values[v])]
        self.stop_on_overflow()
        for cell, column in zip(self.held[edge.target], columns, strict=True):
            self.store(column, cell)
        self.jump(self.labels[edge.target])
