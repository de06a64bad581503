"""Playing whole games at random in native code, on every core.

Each game has a stream of random numbers of its own, so the results do not depend on the number of cores.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from typing import Any

from ...compiler.ir.evaluate import default_of
from ...compiler.ir.terms import Term
from ...compiler.symbolic.choice_variables import variables_of
from ...compiler.symbolic_play import Draw
from ...compiler.transition_system import Transition
from ...interpreter.trace import Script
from ..base.options import cores
from ..native.game import NativeGame
from ..native.jit import call_at, kernel
from ..native.llvm import Compiled
from ..native.machine_numbers import INT64_MAX, INT64_MIN, whole
from ..native.step_codegen import FAULTY, MARKED, OVER, OVERFLOWED, Checks, StepWriter
from ..native.structs import Bytes, Indexes, Struct, Words
from .rng import Stream, any_integer, below, restart, weighted_position

GAMES_PER_BATCH = 32_768

# How a game can end, besides with a label, STEP_FAILED or OVERFLOW.
UNFINISHED = 0
DISCARDED = -3
NO_ODDS = -4  # it met an open decision, or `play.any`


class Batch(Struct):
    """Some games, played one after another."""

    stream: Stream
    start: int  # the addresses of the game's code
    step: int
    label: int
    score: int
    constants: Words
    row: Words
    after: Words
    drawn: Words
    pair: Words

    depth: int
    stops: int
    met: int
    ends: Bytes  # for each game
    lengths: Indexes
    numerators: Words
    denominators: Words


@kernel
def _advance(games: Batch, is_first: int, row: Words, after: Words) -> int:
    """Take one step, and give the new state's label or why there is none."""
    checked = call_at(games.start if is_first else games.step, games.stream, row, after, games.drawn, games.constants)
    return checked if checked < 0 else checked | call_at(games.label, after)


@kernel
def _play(games: Batch, first: int, count: int, max_steps: int) -> int:
    """Play until so many games are done, or so many steps. Gives the count of games."""
    for k in range(count):
        restart(games.stream, first + k)
        row, after, steps = games.row, games.after, 0
        end = _advance(games, True, after, row)
        while end >= 0 and not end & games.stops and steps < games.depth:
            games.met |= end
            end = _advance(games, False, row, after)
            row, after, steps = after, row, steps + 1
        games.met |= max(end, 0)
        end = end if end < 0 else end & games.stops
        if games.score and end == OVER:
            failure = call_at(games.score, row, games.pair)
            games.numerators[k], games.denominators[k], end = games.pair[0], games.pair[1], failure if failure else end
        games.ends[k], games.lengths[k] = end, steps
        max_steps -= steps + 1
        if max_steps < 0:
            return k + 1
    return count


def _denominator_of(variable: Term) -> int:
    """A number with no step of its own is drawn on a grid that has its bounds."""
    bounds = (bound for bound in (variable.lo, variable.hi) if not isinstance(bound, float))
    return variable.den or 600 * math.lcm(*(bound.denominator for bound in bounds))


class _RandomStepWriter(StepWriter):
    """With `true_odds`, luck keeps its odds. Without, whatever can happen is as likely as anything else."""

    def __init__(
        self,
        game: NativeGame,
        part: tuple[Transition, list[Term], Checks],
        true_odds: bool,
        general: Compiled | None = None,
    ) -> None:
        super().__init__(part[0], part[1], game.constants, part[2], general)
        self.true_odds, self.position = true_odds, 0

    def written(self, in_haste: bool = False) -> Compiled:
        for draw in self.transition.draws:
            if draw.pick.span is None:
                self._draw_unlisted(draw)
            else:
                self._draw(draw)
        discards, checked = self.finish_step()
        self.give_if(discards, DISCARDED)
        self.give(checked)
        return self.finished(in_haste)

    def _keep(self, variable: Term, cell: str) -> None:
        self.store(held := self.load(cell), "%drawn", self.position)
        self.bind(variable, held, _denominator_of(variable))
        self.position += 1

    def _unset(self, variable: Term) -> str:
        cell = self.cell()
        self.store(whole(int(default_of(variable) * _denominator_of(variable))).name, cell)
        return cell

    def _draw(self, draw: Draw) -> None:
        assert draw.pick.span is not None
        variable, made = draw.pick.variables[0], self.truth(draw.when)
        cell, weights = self._unset(variable), draw.pick.weights
        totals = None if weights is None else self.running_weights(weights, made)
        with self.when(made):
            first, last = map(self.whole_of, draw.pick.span)
            size = self.plus(self.minus(last, first), whole(1))
            self.stop_on_overflow()
            if self.true_odds and draw.kind in ("choose", "any"):
                is_open = self.test("sgt", self.option_count(size, totals), whole(1))
                self.give_if("true" if draw.kind == "any" else is_open, NO_ODDS)
            if totals:
                given = ("ptr %engine", f"ptr {totals}", f"i64 {size.name}", f"i64 {int(self.true_odds)}")
                self.store(self.call(weighted_position.address, *given), cell)
            elif self.true_odds:
                offset = self.call(below.address, "ptr %engine", f"i64 {size.name}")
                self.store(self.value(f"add i64 {first.name}, {offset}"), cell)
            else:
                self.store(self.call(any_integer.address, "ptr %engine", f"i64 {first.name}", f"i64 {last.name}"), cell)
        self._keep(variable, cell)

    def _draw_unlisted(self, draw: Draw) -> None:
        made = self.truth(draw.when)
        if self.true_odds:
            self.give_if(made, NO_ODDS)
        for variable in draw.pick.variables:
            cell, denominator = self._unset(variable), _denominator_of(variable)
            lo, hi = (
                whole(int(max(INT64_MIN, min(INT64_MAX, end * denominator)))).name for end in (variable.lo, variable.hi)
            )
            with self.when(made):
                self.store(self.call(any_integer.address, "ptr %engine", f"i64 {lo}", f"i64 {hi}"), cell)
            self._keep(variable, cell)
        is_illegal = self.value(f"select i1 {self.truth(draw.pick.legal)}, i1 false, i1 {made}")
        self.give_if(is_illegal, DISCARDED)


class Simulator:
    """Plays a game until it is over or marked, or has taken `depth` steps."""

    def __init__(self, game: NativeGame, true_odds: bool, seed: int, depth: int, score: Compiled | None = None) -> None:
        self.game, self.seed, self.depth, self.score = game, seed, depth, score
        start, step = game.parts
        self.start = _RandomStepWriter(game, start, true_odds).written()
        self.general = _RandomStepWriter(game, step, true_odds).written(in_haste=True)
        self.step = _RandomStepWriter(game, step, true_odds, self.general).written()

    def _new_batch(self, constants: dict[str, Any]) -> Batch:
        games = Batch(
            stream=Stream(seed=self.seed % 2**63),
            start=self.start.address,
            step=self.step.address,
            label=self.game.label.address,
            score=self.score.address if self.score else 0,
            constants=self.game.constants_row(constants),
            depth=self.depth,
            stops=OVER | MARKED | FAULTY | OVERFLOWED,
        )
        games.lengthen(max(self.game.columns, self.game.draws) + 16, "row", "after", "drawn", "pair")
        return games

    def play(self, constants: dict[str, Any], first: int, count: int, max_steps: int) -> Batch:
        games = self._new_batch(constants)
        games.lengthen(count, "ends", "lengths", *("numerators", "denominators") * bool(self.score))
        played = _play(games, first, count, max_steps)
        games.ends, games.lengths = games.ends[:played], games.lengths[:played]
        return games

    def batches(self, plans: Iterable[tuple[dict[str, Any], int, int, int]]) -> Generator[Batch, None, None]:
        """Each plan is the arguments of `play`. The batches come in order."""
        _play.address  # noqa: B018  Reading the address compiles the kernel, before several threads need it.
        with ThreadPoolExecutor(cores()) as pool:
            running = deque[Future[Batch]]()
            for plan in plans:
                running.append(pool.submit(self.play, *plan))
                if len(running) > 2 * cores():
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def script(self, constants: dict[str, Any], number: int, steps: int) -> Script:
        """The draws of the game of this number, through its start and so many steps."""
        games, script, system = self._new_batch(constants), [], self.game.system
        restart(games.stream, number)
        row, after = games.row, games.after
        for k in range(steps + 1):
            _advance(games, k == 0, row, after)
            variables = variables_of(draw.pick for draw in (system.step if k else system.start).draws)
            held = zip(variables, games.drawn.tolist(), strict=False)
            values = {
                v: Fraction(numerator, _denominator_of(v)) if v.sort == "real" else numerator for v, numerator in held
            }
            script.append(self.game.drawn(row.tolist() if k else None, values, constants))
            row, after = after, row
        return script
