"""Sampling a compiled game by running its automaton as one function, with a block for each location.

Unlike the code of a step, it can run a loop that has no bound. `f(stream, result, drawn)` gives the terminal that
was reached, or else below 0 why it stopped. It writes the final location's row, and what it drew.
"""

from typing import Any

import numpy as np

from ...compiler.automaton.locations import Automaton, Branching, Edge, Location, Terminal
from ..native.arithmetic import width_of
from ..native.jit import call_at, kernel
from ..native.machine_numbers import ONE, Ratio, Whole
from ..native.step_codegen import DrawWriter, terms_under
from ..native.structs import Struct, Words
from .rng import Stream, below, restart, weighted_position
from .simulator import NO_ODDS

TOO_LONG = -30
MAX_NODES = 10_000_000  # of one game
_KEPT_DRAWS = 2**15  # of the latest game, after the counts of its draws and its steps


class _SamplerWriter(DrawWriter):
    def __init__(self, automaton: Automaton) -> None:
        super().__init__()
        terms_under(root for location in automaton.locations for root in location.roots)
        self.automaton = automaton
        self.labels = {location: self.name() for location in automaton.locations}
        variables = dict.fromkeys(variable for location in automaton.locations for variable in location.variables)
        self.held = {variable: [self.cell() for _ in range(width_of(variable))] for variable in variables}
        self.draws, self.steps, self.nodes = (self.cell() for _ in range(3))
        for counter in (self.draws, self.steps, self.nodes):
            self.store(0, counter)
        self.jump(self.labels[automaton.start], self.name())
        for location, label in self.labels.items():
            self.jump(label, label)
            with self.when("true"):
                self._write_location(location)

    def _count(self, counter: str) -> str:
        before = self.load(counter)
        self.store(self.value(f"add i64 {before}, 1"), counter)
        return before

    def _stop(self, why: int) -> None:
        self.store(self.load(self.draws), "%drawn", 0)
        self.store(self.load(self.steps), "%drawn", 1)
        self.give(why)

    def _write_location(self, location: Location) -> None:
        if location is self.automaton.final:
            for k, cell in enumerate(cell for variable in location.variables for cell in self.held[variable]):
                self.store(self.load(cell), "%result", k)
            return self._stop(Terminal.END)
        if location in self.automaton.heads:
            self.give_if(self.value(f"icmp sgt i64 {self._count(self.nodes)}, {MAX_NODES}"), TOO_LONG)
        if location is self.automaton.heads[0]:
            self._count(self.steps)
        for variable in location.variables:
            numerator, *denominator = map(self.load, self.held[variable])
            if denominator:
                self.values[variable] = Ratio(Whole(numerator), Whole(denominator[0], 1))
            else:
                self.bind(variable, numerator)
        if location.draw:
            self._write_draw(location.draw)
        for edge in location.edges:
            with self.when(self.truth(edge.guard)):
                self._write_edge(edge)

    def _write_draw(self, draw: Branching) -> None:
        first, last = map(self.whole_of, draw.span)
        totals = None if draw.weights is None else self.running_weights(draw.weights, "true")
        size = self.plus(self.minus(last, first), ONE)
        self.stop_on_overflow()
        if draw.kind in ("choose", "any"):
            options = Whole(self.load(totals, size.name)) if totals else size
            self.give_if("true" if draw.kind == "any" else self.test("sgt", options, ONE), NO_ODDS)
        if totals:
            value = self.call(weighted_position.address, "ptr %engine", f"ptr {totals}", f"i64 {size.name}", "i64 1")
        else:
            value = self.value(f"add i64 {first.name}, {self.call(below.address, 'ptr %engine', f'i64 {size.name}')}")
        position = self.value(f"and i64 {self._count(self.draws)}, {_KEPT_DRAWS - 1}")
        self.store(value, "%drawn", self.value(f"add i64 {position}, 2"))
        self.bind(draw.variable, value)

    def _write_edge(self, edge: Edge) -> None:
        rows = [(self.held[variable], self.columns(variable, value)) for variable, value in edge.values.items()]
        self.stop_on_overflow()
        for cells, columns in rows:
            for cell, column in zip(cells, columns, strict=True):
                self.store(column, cell)
        if isinstance(edge.target, Location):
            self.jump(self.labels[edge.target], self.name())
        else:
            self._stop(edge.target)


class Games(Struct):
    stream: Stream
    code: int
    width: int
    result: Words
    drawn: Words
    rows: Words  # for each game, how it ended and then its result
    count: int
    budget: int  # draws, after which no more games are begun


@kernel
def _play(games: Games, first: int, count: int) -> None:
    while games.count < count and games.budget > 0:
        restart(games.stream, first + games.count)
        at, end = games.count * (1 + games.width), call_at(games.code, games.stream, games.result, games.drawn)
        games.rows[at] = end
        if end == 0:
            for k in range(games.width):
                games.rows[at + 1 + k] = games.result[k]
        games.count, games.budget = games.count + 1, games.budget - (MAX_NODES if end == TOO_LONG else games.drawn[0])


class AutomatonSampler:
    """Each game has a stream of random numbers of its own, so the results do not depend on the number of cores."""

    def __init__(self, automaton: Automaton, seed: int) -> None:
        self.seed, self.width = seed, sum(map(width_of, automaton.final.variables if automaton.final else ()))
        self.code = _SamplerWriter(automaton).compiled("ptr %engine, ptr %result, ptr %drawn", patience=3)
        _play.address  # noqa: B018  Reading the address compiles the kernel, before several threads need it.

    def _run(self, first: int, count: int, budget: int) -> Games:
        games = Games(stream=Stream(seed=self.seed % 2**63), code=self.code.address, width=self.width, budget=budget)
        games.result, games.drawn = np.zeros(self.width + 1, np.int64), np.zeros(_KEPT_DRAWS + 2, np.int64)
        games.rows = np.zeros(count * (1 + self.width), np.int64)
        _play(games, first, count)
        return games

    def play(self, first: int, count: int, budget: int) -> Any:
        """A row for each game from this number on: its terminal, and its result. There are fewer if they are long."""
        games = self._run(first, count, budget)
        return games.rows.reshape(count, -1)[: games.count]

    def draws_of(self, number: int) -> tuple[list[int], int] | None:
        """What a game drew, and the number of its steps. None if it is too long."""
        count, steps, *drawn = self._run(number, 1, 1).drawn.tolist()
        return (drawn[:count], steps) if count <= _KEPT_DRAWS else None
