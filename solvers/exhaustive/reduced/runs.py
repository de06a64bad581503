"""A run of a reduced game, and its replay in CPython: to show a failure, and to check the reduction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice, repeat
from random import Random
from typing import Any

import numpy as np

from ....compiler.automaton.locations import Location, Terminal
from ....compiler.cyclic_loops import BackEdge, LoopHead
from ....compiler.ir.evaluate import Evaluator
from ....compiler.symbolic.choice_variables import evaluator_at
from ....compiler.symbolic.core.concretise import concrete
from ....compiler.transition_system import System
from ....interpreter.play import holds, size_of
from ....interpreter.trace import ConcreteMonitor, Trace, replay
from ....language.core.exact_numbers import exact
from ....language.core.strict_equality import have_same_contents
from ...base.compiled_game import CompiledGame
from ...base.context import Disagreement
from ...native.jit import kernel
from ...native.structs import Words
from .codegen import DRAWN, KEY, REWARD, REWARD_DENOMINATOR, WEIGHT, Expander, expand
from .game import ReducedGame
from .key_layout import FIRST_LOCATION
from .random_walks import new_walker

_CHECKED_NODES = 200


@dataclass
class Run:
    """The locations that it passes from the start on, and at each the value of the draw's variable, if there is one."""

    locations: list[Location]
    drawn: list[int]

    @classmethod
    def along(cls, game: ReducedGame, keys: Words, drawn: Words) -> "Run":
        numbers = game.code.layout.numbers_in(keys) - FIRST_LOCATION
        return cls([game.columns.locations[number] for number in numbers.tolist()], drawn.tolist())

    def replay(
        self,
        compiled_game: CompiledGame,
        game: ReducedGame,
        constants: dict[str, Any],
        monitor: ConcreteMonitor = lambda _: None,
    ) -> Trace:
        drawn = [value for at, value in zip(self.locations, self.drawn, strict=True) if at.draw]
        script = script_of(game, constants, drawn, self.locations.count(game.state))
        return replay(compiled_game.bound_game, constants, script, monitor)


def script_of(game: ReducedGame, constants: dict[str, Any], drawn: Sequence[int], steps: int) -> list[list[Any]]:
    """For the start and so many steps, given the value of each draw's variable."""
    return list(islice(_steps(game.system, constants, drawn), steps + 1))


def _steps(system: System, constants: dict[str, Any], drawn: Sequence[int]) -> Iterator[list[Any]]:
    """The values that the draws stand for, a step at a time, by the terms of the game before it was reduced."""
    left, fixed = list(drawn[::-1]), evaluator_at(system.constants, constants).values
    given = dict(fixed)
    for transition in chain([system.start], repeat(system.step)):
        evaluate, sites, values, at = Evaluator(given), transition.sites, list[Any](), 0
        while at < len(sites):
            site, at = sites[at], at + 1
            if isinstance(site, LoopHead) or (isinstance(site, BackEdge) and evaluate(site.when)):
                given |= {variable: evaluate(value) for variable, value in site.values.items()}
                evaluate = Evaluator(given)
                if isinstance(site, BackEdge):
                    at = 1 + next(k for k, each in enumerate(sites) if each is site.head)
            elif not isinstance(site, BackEdge) and evaluate(site.when):
                if not left:
                    yield values
                    return
                given[site.pick.variables[0]] = evaluate.values[site.pick.variables[0]] = left.pop()
                values.append(concrete(site.pick.value, evaluate))
        yield values
        given = fixed | {variable: evaluate(value) for variable, value in transition.row.items()}


@kernel
def _expand(engine: Expander, key: Words) -> int:
    return expand(engine, key, 0, 0)


def children_of(walker: Expander, key: Words) -> Words | None:
    """A record for each child, or None if the code stops."""
    count = _expand(walker, key)
    return None if count < 0 else walker.records[: count * (KEY + walker.width)].reshape(count, -1).copy()


def cross_check(compiled_game: CompiledGame, game: ReducedGame, constants: dict[str, Any]) -> None:
    """Play one random run, and compare its odds, its end and its rewards with those of the same run in CPython."""
    walker, random = new_walker(game, game.code, constants), Random(game.searches)
    key, run, odds, paid = walker.start, Run([], []), list[Fraction](), Fraction()
    is_done = False
    while not is_done:
        if (children := children_of(walker, key)) is None or len(run.drawn) > 50 * _CHECKED_NODES:
            return
        child = children[random.randrange(len(children))].tolist()
        run.locations.append(location := game.columns.locations[(key[0] & walker.location_mask) - FIRST_LOCATION])
        run.drawn.append(child[DRAWN])
        result = game.result_at(game.code.layout.node(key)[1]) if location is game.automaton.final else None
        odds += [Fraction(child[WEIGHT], int(children[:, WEIGHT].sum()))] * bool(location.draw)
        paid += Fraction(child[REWARD], child[REWARD_DENOMINATOR]) if child[REWARD] else 0
        key, end = np.array(child[KEY:], np.int64), child[KEY] & walker.location_mask
        is_done = end < FIRST_LOCATION or (end == FIRST_LOCATION and len(run.drawn) > _CHECKED_NODES)
    if end in (Terminal.FAILURE, Terminal.CUT):
        return
    trace = run.replay(compiled_game, game, constants)
    if trace.end not in ("endless step", "discarded") and not _agrees(
        trace, game, end, odds, result if game.automaton.final else paid
    ):
        raise Disagreement("CPython and the native code differ on a random run")


def _agrees(trace: Trace, game: ReducedGame, end: int, odds: list[Fraction], paid: Any) -> bool:
    if trace.end != ("over" if end in (Terminal.END, Terminal.GOAL) else "depth"):
        return False
    draws = [draw for step in trace.draws for draw in step if draw.assignment is None]
    for draw, share in zip(draws, odds, strict=False):
        offer = draw.offer
        weights = offer.weights or (1,)
        total = sum(offer.weights) if offer.weights else size_of(offer.options)
        if offer.domain is None and share * total not in weights:
            return False
    last = trace.moves[-1].state
    if game.goal:
        met = [holds(game.goal, move.state) for move in trace.moves]
        return len(draws) == len(odds) and met == [
            *[False] * (len(met) - 1),
            end in (Terminal.GOAL, Terminal.EARLY_GOAL),
        ]
    if game.score and game.automaton.final:
        return len(draws) == len(odds) and (end != Terminal.END or have_same_contents(paid, game.score(last)))
    expected = (exact(game.score(last)) if game.score else len(trace.moves) - 1) if end == Terminal.END else paid
    return bool(len(draws) == len(odds) and paid == expected)
