"""`can_force`, as a reachability game that is solved once for each cell of the open constants.

All the constants in a cell give the same game graph, so one solution holds for the whole cell. A claim about every
value is made only if the cells cover the domain.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from ...compiler.ir import terms
from ...compiler.ir.terms import Truth
from ...interpreter.play import holds
from ...language.claims import CanForce
from ...language.core.errors import Discarded
from ...language.core.strict_equality import alike
from ...language.settings import spelling
from ...results.reasons import Obstacle, Reason
from ...results.types import Cell, Example, Search
from ..base.compiled_game import compiled_game_of
from ..base.context import CheckContext, ClaimResult, Disagreement, Status
from ..base.counterexample import loop_text, make_example, name_of
from ..base.labels import topic_of
from ..exhaustive.solve.reachability_game import ReachabilityResult
from ..imperfect_information.reachability import force_with_sight
from ..smt.parameter_regions import Cover, position_of
from ..smt.solver import GaveUp
from .fuzz_oracle import observe
from .opponent_constants import find_unbeaten, separate_players
from .safety import look_for_crashes


@dataclass
class ForceResult:
    """`result` says whether the goal can be forced. `safe` has values of the player's own open constants that do."""

    result: ClaimResult
    cells: list[Cell] = field(default_factory=list)
    safe: dict[str, Any] | None = None


class _ConstantSearch:
    """Looks for values of the player's own constants that force the goal at every value of the opposing ones.

    The cells cover both sides' constants together, and all the values in one cell play the same game.
    """

    def __init__(self, claim: CanForce, opposing: list[str], context: CheckContext) -> None:
        self.claim, self.opposing, self.compiled_game = claim, opposing, compiled_game_of(claim.bound_game, context)
        self.own = [label for label in claim.bound_game.open if label not in opposing]
        observations = observe(self.compiled_game, context, claim.goal)
        self.losses = [seen.trace for seen in observations if not seen.reached and not seen.was_up_to(claim.by)]
        self.cover = Cover(self.compiled_game, self._solve)
        self.cells: list[Cell] = []
        self.won: list[tuple[dict[str, Any], Example]] = []
        self.lost: list[tuple[dict[str, Any], Example]] = []
        self.losing_conditions: list[Truth] = []
        self.gap: Reason | None = Obstacle("forcing only fuzzed")
        self.states, self.stopped = 0, False

    def _solve(self, constants: dict[str, Any]) -> tuple[ReachabilityResult, list[Truth] | None]:
        result, space = force_with_sight(self.compiled_game, constants, self.claim)
        self.states, self.stopped = self.states + space.count, self.stopped or space.stopped_early
        conditions = space.conditions()
        if result.forced is False and conditions is not None and self.own and self.opposing:
            self.losing_conditions.append(terms.all_of(dict.fromkeys(conditions)))
        return result, conditions

    def visit_cells(self, every_cell: bool) -> None:
        """Where only one side has constants, one cell in that side's favour settles the claim."""
        for region in self.cover:
            result = region.found
            if result.forced is None:
                self.gap = result.gap
                return
            run = _replay_outcome(result, self.claim)
            cell = replace(region.cell, safe=result.forced, opposing=tuple(self.opposing))
            self.cells.append(cell if result.forced else replace(cell, losing_run=run))
            if result.forced and any(region.contains(trace.constants) for trace in self.losses):
                goal = name_of(self.claim.goal)
                raise Disagreement(f"fuzzing found a run that misses {goal}, which was worked out to be certain")
            (self.won if result.forced else self.lost).append((region.constants, run))
            if self.claim.bound_game.open and not every_cell and not (self.opposing if result.forced else self.own):
                self.gap, self.stopped = self.cover.gap, True
                return
        self.gap = self.cover.gap

    def find_win(self) -> tuple[dict[str, Any], Example] | None:
        """Constants whose own part is safe, and a run at them. With None, `gap` says whether there may be some."""
        if not self.opposing:
            return next(iter(self.won), None)
        if self.gap or not self.won or (self.lost and not self.own):
            return None
        if not (self.lost and self.cover.by_z3):
            return next((win for win in self.won if not self._is_beaten(win[0])), None)
        try:
            constants = find_unbeaten(self.compiled_game, self.opposing, self.losing_conditions)
        except GaveUp:
            self.gap = Obstacle("opponents undecided")
            return None
        if constants is None:
            return None
        result = self._solve(constants)[0]
        if not result.forced:
            raise Disagreement("constants that Z3 found to be safe are not when the game is solved at them")
        return constants, _replay_outcome(result, self.claim)

    def _is_beaten(self, constants: dict[str, Any]) -> bool:
        """For a cover whose cells have one value each."""
        return any(all(alike(constants[label], lost[label]) for label in self.own) for lost, _ in self.lost)

    def find_refutation(self) -> Example | None:
        """Why the goal cannot be forced, given that no win was found."""
        goal = name_of(self.claim.goal)
        if self.own:
            against = f" against every {', '.join(self.opposing)}" * bool(self.opposing)
            return None if self.gap else Example(f"no {', '.join(self.own)} is sure to reach {goal}{against}")
        if self.lost:
            return self.lost[0][1]
        if not self.losses:
            return None
        self.stopped = True
        return make_example(
            min(self.losses, key=lambda trace: len(trace.moves)), f"the game ends without {goal}", "fuzz"
        )

    def record_evidence(self, safe: dict[str, Any] | None, context: CheckContext) -> None:
        values = ", ".join(f"{label}={spelling(value)}" for label, value in (safe or {}).items())
        if safe is None and not self.lost:
            context.add_evidence("fuzz", "replayed run")
        elif not self.cover.by_z3:
            context.add_evidence("exhaustive", "best play", state=self.states)
        elif safe is not None:
            context.add_evidence("z3", "safe strategy", self.claim.by, values, ", ".join(self.opposing))
        elif self.own:
            labels = ", ".join(self.claim.bound_game.open)
            context.add_evidence("z3", "cells" if self.won else "losing cells", labels, cell=len(self.cells))
        else:
            context.add_evidence("z3", "replayed losing run")


def decide_forcing(claim: CanForce, context: CheckContext, every_cell: bool = False) -> ForceResult:
    """It stops once the answer is certain, unless `every_cell` is wanted."""
    bound_game, opposing = separate_players(claim.bound_game, claim.by, context)
    compiled_game = compiled_game_of(bound_game, context)
    context.purity_scan.add(claim.goal)
    compiled_game.note_if_absent(claim.by)
    search = _ConstantSearch(replace(claim, bound_game=bound_game), opposing, context)
    if context.options.engine != "fuzz":
        search.visit_cells(every_cell)
    cells = sorted(search.cells, key=position_of)
    if search.own and not opposing and cells:
        topic = topic_of(bound_game, name_of(claim.goal), claim.goal)
        context.searches.append(Search(topic, cells, complete=search.gap is None))
    if win := search.find_win():
        outcome = ForceResult(
            ClaimResult(Status.TRUE, witnesses=(win[1],)), cells, {name: win[0][name] for name in search.own}
        )
    elif refutation := search.find_refutation():
        outcome = ForceResult(ClaimResult(Status.FALSE, refutation), cells)
    else:
        return ForceResult(ClaimResult(Status.UNKNOWN, why=search.gap), cells)
    search.record_evidence(outcome.safe, context)
    if search.stopped:
        look_for_crashes(bound_game, context)
    return outcome


def _replay_outcome(result: ReachabilityResult, claim: CanForce) -> Example:
    """The run that shows the result, checked in CPython."""
    trace, goal, loop = result.run, name_of(claim.goal), result.loop
    if trace is None:
        reason = f"no way to play on what player {claim.by} sees is sure to reach {goal}, though with full sight one is"
        return Example(reason, engine="exhaustive")
    try:
        reached = any(holds(claim.goal, move.state) for move in trace.moves)
    except Discarded:
        reached = None
    loops = loop is not None and trace.end == "depth"
    if reached != result.forced or not (reached or loops or trace.end == "over"):
        raise Disagreement(f"a run that should settle {goal} does not when CPython replays it")
    if reached:
        reason = f"{goal} is reached, here and in every other run"
    elif loops and loop is not None:
        reason = f"{loop_text(trace, loop)}, so it can go on for ever without {goal}"
    else:
        reason = f"the game ends without {goal}"
    return make_example(trace, reason, "z3" if claim.bound_game.open else "exhaustive", loop=loop)
