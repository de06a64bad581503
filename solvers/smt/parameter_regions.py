"""Parameter space partitioning: covering every value of a policy's open constants with finitely many cells.

Z3 proposes a value outside the cells so far. The game is solved at that value, and each decision that
the policy met becomes a condition on the constants alone. Every value that meets them all plays the very
same game, and those values are the next cell. When Z3 can propose nothing more, the cells cover the domain.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import islice, product
from typing import Any, Generic, TypeVar

import z3

from ...compiler.ir import terms
from ...compiler.ir.evaluate import Evaluator
from ...compiler.ir.terms import Term, Truth
from ...compiler.symbolic.choice_variables import Pick, evaluator_at, variables_of
from ...compiler.symbolic.core.concretise import concrete
from ...interpreter.encode_values import plain, plain_by_name
from ...interpreter.trace import as_offered
from ...language.domains import Domain, Grid, OneOf, Reals
from ...results.reasons import Limit, Obstacle, Reason
from ...results.types import Cell, Interval, Plain
from ..base.compiled_game import CompiledGame
from .region_boxes import Line, box_around, fills, inside, is_few_intervals
from .solver import GaveUp, Irrational, Session

T = TypeVar("T")

MAX_CELLS = 2000
_MAX_DECISIONS = 100_000  # in all the cells together, of constants that have no bound
_MAX_UNCOMPILED_VALUES = 20  # values of an endless domain, when the policy does not compile


@dataclass
class Region(Generic[T]):
    """A cell, with what was found at its `constants`."""

    constants: dict[str, Any]
    found: T
    cell: Cell
    contains: Callable[[dict[str, Any]], bool]


class Cover(Generic[T]):
    """Iterates over the cells. Afterwards, `gap` says why they do not cover the domain, or is None.

    `solve` gives what it found at some constants, and the conditions under which others play alike.
    """

    def __init__(
        self, compiled_game: CompiledGame, solve: Callable[[dict[str, Any]], tuple[T, list[Truth] | None]]
    ) -> None:
        self.compiled_game, self.solve = compiled_game, solve
        self.domains = compiled_game.bound_game.open
        self.gap: Reason | None = Obstacle("cover stopped")
        self.by_z3 = False

    def __iter__(self) -> Iterator[Region[T]]:
        picks = self.compiled_game.constants
        if picks:
            self.by_z3 = True
            try:
                yield from self._by_z3(picks)
            except Irrational as found:
                self.gap = Obstacle("irrational", (found.near,))
            except GaveUp:
                self.gap = Obstacle("cover undecided")
            if self.by_z3:
                return
        yield from self._one_by_one()

    def _one_by_one(self) -> Iterator[Region[T]]:
        sizes = [domain.size for domain in self.domains.values()]
        columns = (islice(d, MAX_CELLS + 1 if d.size else _MAX_UNCOMPILED_VALUES) for d in self.domains.values())
        for k, values in enumerate(product(*columns)):
            if k == (MAX_CELLS if all(sizes) else _MAX_UNCOMPILED_VALUES):
                break
            constants = dict(zip(self.domains, values, strict=True))
            yield Region(constants, self.solve(constants)[0], single_cell(constants, self.domains), constants.__eq__)
        else:
            if all(sizes):
                self.gap = None
                return
        self.gap = Limit("uncompiled cells", MAX_CELLS)

    def _by_z3(self, picks: dict[str, Pick]) -> Iterator[Region[T]]:
        context = self.compiled_game.context
        session = Session(context.options.z3_effort)
        variables = variables_of(picks.values())
        outside = [session(pick.legal) for pick in picks.values()]
        for variable in variables:
            session(variable)
        has_few_intervals = cache(lambda same_play: is_few_intervals(session, same_play, variables))
        is_simple = all(isinstance(domain, Grid | Reals | OneOf) for domain in self.domains.values())
        is_real_line = is_simple and [variable.sort for variable in variables] == ["real"]
        line, met = Line(variables[0], session.effort) if is_real_line else None, set[Truth]()
        decisions = 0
        for count in range(MAX_CELLS):
            if decisions > _MAX_DECISIONS and any(terms.INF in (-v.lo, v.hi) for v in variables):
                self.gap = Limit("unbounded cells", count)
                return
            context.progress(f"cell {count + 1}")
            session.refill()
            if (model := session.find(*outside)) is None:
                self.gap = None
                return
            point = session.values(model, variables)
            constants = self._constants(picks, point)
            found, conditions = self.solve(constants)
            if conditions is None:
                self.by_z3 = False
                return
            decisions += len(conditions)
            same_play = terms.all_of(dict.fromkeys(conditions))
            assert Evaluator(point)(same_play), "a cell must hold the value that it was made from"
            box = (
                line.box_around(conditions, point)
                if line
                else box_around(session, same_play, point)
                if is_simple
                else None
            )
            # One constant's cells are kept to intervals if they can be, so that a reader can check the cover.
            whole = box is not None and (
                (is_real_line and same_play not in met)
                or fills(session, box, same_play)
                or (len(variables) == 1 and has_few_intervals(same_play))
            )
            met.add(same_play)
            if box is not None and whole:
                same_play = inside(box)
            outside.append(z3.Not(session(same_play)))
            ranges = {
                label: _as_values(pick, self.domains[label], box[pick.variables[0]])
                if box
                else [plain(constants[label])]
                for label, pick in picks.items()
            }
            cell = Cell(ranges, plain_by_name(constants), whole, steps=_steps_of(self.domains))
            yield Region(constants, found, cell, _test(picks, same_play))
        self.gap = Limit("cells", MAX_CELLS)

    def _constants(self, picks: dict[str, Pick], point: dict[Term, Any]) -> dict[str, Any]:
        values = {label: concrete(pick.value, Evaluator(point)) for label, pick in picks.items()}
        listed = {label: domain for label, domain in self.domains.items() if isinstance(domain, OneOf)}
        return values | {label: as_offered(values[label], domain.values) for label, domain in listed.items()}


def _steps_of(domains: Mapping[str, Domain[Any]]) -> dict[str, Fraction]:
    return {label: Fraction(domain.step) for label, domain in domains.items() if isinstance(domain, Grid)}


def single_cell(constants: dict[str, Any], domains: Mapping[str, Domain[Any]]) -> Cell:
    ranges: dict[str, Interval | list[Plain]] = {label: [plain(value)] for label, value in constants.items()}
    return Cell(ranges, plain_by_name(constants), steps=_steps_of(domains))


def _test(picks: dict[str, Pick], same_play: Truth) -> Callable[[dict[str, Any]], bool]:
    return lambda constants: bool(evaluator_at(picks, constants)(same_play))


def _as_values(pick: Pick, domain: Domain[Any], span: Interval) -> Interval | list[Plain]:
    """An interval of a pick's variable, as values of the constant."""
    if isinstance(domain, Reals):
        return span
    if isinstance(domain, Grid):
        low, high = (None if k is None else Fraction(domain.at(int(k))) for k in (span.low, span.high))
        return Interval(low, high, low is not None, high is not None)
    positions = range(int(span.low or 0), int(span.high or 0) + 1)
    return [plain(concrete(pick.value, Evaluator({pick.variables[0]: k}))) for k in positions]


def position_of(cell: Cell) -> list[Any]:
    """A sort key that orders cells by their lower bounds."""
    spans = (span for span in cell.ranges.values() if isinstance(span, Interval))
    return [(span.low is not None, span.low or 0, not span.low_included) for span in spans]
