"""One question about many games, answered for each by one exploration of their family.

The family's graph is the disjoint union of the games' graphs, under one draw of the case. So a game's figure is the
value of its `Waiting` node, and a goal is reached or forced in a game exactly if that node is in the goal's attractor.
An invariant of the family is one of every game. Whatever else happens, nothing is concluded.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...interpreter.heap.graph import state_key
from ...language.claims import CanForce, Ends, Invariant, Measure
from ...language.core.errors import RuleproofError
from ...language.monitors import Always, EachStep, EndsWithin, Monitor, Never, NeverStuck
from ...results.evidence import Method
from ..base.compiled_game import CompiledGame, compiled_game_of
from ..base.context import CheckContext, Crash, Disagreement, NoFigure
from ..dispatch import Leaf
from ..exhaustive.explore.backend import explore
from ..exhaustive.explore.game_graph import AVERAGE, END, GOAL, MAX, MIN, OUTSIDE, ROOT, Objective
from ..exhaustive.explore.lookahead import LookaheadFailed
from ..exhaustive.explore.state_space import Plan, StateSpace
from ..exhaustive.explore.state_store import MET_CHOICE, MET_DISCARD, STEPS_PER_STATE
from ..exhaustive.reduced.game import reduced_game
from ..exhaustive.reduced.graph import ReducedGraph
from ..exhaustive.reduced.query import Query
from ..exhaustive.reduced.runs import cross_check
from ..exhaustive.reduced.search import Abandoned
from ..exhaustive.solve.graph_analysis import subgame_of
from ..exhaustive.solve.reduced_measure import valuation_of
from ..exhaustive.solve.values import Valuation, ends_of, plan_for
from ..exhaustive.solve.wide_steps import has_wide_steps
from ..imperfect_information.explore import may_hide
from ..native.game import Watch
from ..native.machine_numbers import NativeUnsupported
from ..properties.safety import CRASHES_NOT_EXCLUDED
from ..smt import induction
from ..smt.safety_problem import Problem, problem_for
from .family import Family, Waiting, seating_of
from .family_figures import FamilyFigures
from .work import TooLarge, Work

_STATES_BEFORE_REDUCING = 300  # for each game
_EDGES_PER_STATE = 5  # of a reduced game, which take as much memory
_STATES_BEFORE_INDUCTION = 300  # for each game
_STATES_BEFORE_GOALS = (30, 1000)  # for each game, in the first attempts to reach them all
_INDUCTION_WORK = 3  # for each game, in states of CPython
_CRASH_SEARCH_FACTOR = 10  # how much larger than up to its goals a family may be, when it is searched for crashes
_ANYBODY = Objective(mine=MAX, theirs=MAX, chance=MAX)


class Failure(Exception):
    """Some game of the family raises, or breaks the invariant."""


def question_of(leaf: Leaf, must_hold: bool) -> Hashable:
    """Equal for leaves that one family can answer together; None for one that needs a search of its own."""
    if leaf.bound_game.open or leaf.bound_game.restrictions or leaf.bound_game.players:
        return None
    asked: Any = None
    if type(leaf) is Measure:
        asked = leaf.kind, leaf.push, leaf.by
    elif type(leaf) is CanForce:
        asked = leaf.by
    elif type(leaf) is Invariant and type(leaf.monitor) in (Always, Never, EndsWithin, EachStep, NeverStuck):
        if not must_hold and type(leaf.monitor) in (EachStep, NeverStuck):
            return None
        asked = type(leaf.monitor), must_hold
    elif type(leaf) is not Ends:
        return None
    return type(leaf).__name__, asked, seating_of(leaf.bound_game)


class FamilySolver:
    """For leaves with the same question. It gives their `truths` or their `figures`, with None where it cannot tell."""

    def __init__(self, leaves: Sequence[Any], must_hold: bool, context: CheckContext, work: Work) -> None:
        self.leaf, self.parent, self.work = leaves[0], context, work
        is_invariant = isinstance(self.leaf, Invariant)
        bounds = [leaf.monitor.step_bound for leaf in leaves if is_invariant and leaf.monitor.step_bound is not None]
        self.family = Family([leaf.bound_game for leaf in leaves], [leaf.function for leaf in leaves], bounds)
        self.context = CheckContext(context.options, context.progress, context.purity_scan, notes=work.notes)
        self.truths: Sequence[bool | None] = [None] * len(leaves)
        self.figures: FamilyFigures | None = None
        try:
            self.compiled_game = compiled_game_of(self.family.bound_game, self.context)
            self._solve(must_hold)
        except Disagreement:
            raise
        except (Crash, RuleproofError):
            raise Failure from None
        except NoFigure:
            raise TooLarge from None

    def _solve(self, must_hold: bool) -> None:
        leaf, family = self.leaf, self.family
        if isinstance(leaf, Measure):
            self._find_values(replace(leaf, bound_game=family.bound_game, function=leaf.function and family.meets))
        elif isinstance(leaf, CanForce):
            self._find_forced(leaf.by)
        elif isinstance(leaf, Ends):
            self._find_ending()
        elif must_hold:
            self._prove_invariant()
        else:
            self._find_violations()

    def _explore(self, plan: Plan, limit: int | None = None) -> StateSpace:
        most = self.work.max_states(native=self.compiled_game.system() is not None)
        self.context.options = replace(self.parent.options, max_states=min(most, limit or most))
        is_mean = getattr(self.leaf, "kind", None) == "mean"  # A reduction would not know what the score reads.
        plan = replace(plan, watch=replace(plan.watch, reduces=self.parent.options.reductions and not is_mean))
        space = explore(self.compiled_game, {}, plan, lambda space: space.explore())[1]
        if space.counterexample or not (space.gap and limit):
            self._charge(space)
        if space.counterexample:
            raise Failure
        return space

    def _charge(self, space: StateSpace) -> None:
        outcomes = space.store.max_states - space.store.steps_left / STEPS_PER_STATE
        self.work.add(max(space.count, outcomes), space.is_native)

    def _explore_whole(self, plan: Plan, method: Method) -> StateSpace:
        space = self._explore(plan)
        if space.gap or not space.is_complete:
            raise TooLarge
        return self._accept(space, method)

    def _accept(self, space: StateSpace, method: Method) -> StateSpace:
        """A rule that raises refutes a case even where its claim was settled without going there."""
        self.parent.add_evidence("exhaustive", method, state=space.count)
        if (
            space.stopped_early
            and self._explore(Plan(Watch(), has_edges=False), _CRASH_SEARCH_FACTOR * space.count).gap
        ):
            problem = self._problem_for(Invariant(self.family.bound_game, NeverStuck()))
            if not (problem and self._induction(problem)):
                self.parent.note(CRASHES_NOT_EXCLUDED)
        return space

    def _attract(self, plan: Plan, objective: Objective, method: Method) -> tuple[list[bool], StateSpace]:
        """For each case, whether the maximiser can reach the goal. A part of the graph is enough if they always can."""
        for limit in (*(states * self.family.size for states in _STATES_BEFORE_GOALS), None):
            space = self._explore(plan, limit)
            if not space.gap or space.count > self.family.size:
                subgame = subgame_of(space.graph, objective)
                ranks = subgame.attractor(space.graph.kind[: subgame.count] == GOAL, MAX)[self._waiting_nodes(space)]
                if ranks.all() or (space.is_complete and not space.gap):
                    if space.gap and limit:
                        self._charge(space)
                    return (ranks > 0).tolist(), self._accept(space, "first states" if space.gap else method)
        raise TooLarge

    def _waiting_nodes(self, space: StateSpace) -> list[int]:
        """By case. These states come first, and reading them back is quicker than looking each up."""
        first = {state_key(space.state(number)): number for number in range(1, min(self.family.size, space.count) + 1)}
        states = map(Waiting, range(self.family.size))
        numbers = [first.get(key := state_key(state)) or space.number_of(state, key) for state in states]
        if None in numbers:
            raise Disagreement("the search of many cases at once has missed one")
        nodes: list[int] = space.store.nodes[np.array(numbers)].tolist()
        return nodes

    def _has_secrets(self, space: StateSpace) -> bool:
        return space.has_met(MET_CHOICE) and may_hide(self.compiled_game)

    def _find_values(self, measure: Measure) -> None:
        """Small games are listed whole. Larger ones are reduced, which also takes uncapped loops and running totals."""
        plan, system = plan_for(measure), self.compiled_game.system()
        is_whole = system is not None and not (system.start.abnormal.cuts or system.step.abnormal.cuts)
        space = self._explore(plan, _STATES_BEFORE_REDUCING * self.family.size) if is_whole else None
        if space and space.is_complete and not space.gap:
            self._accept(space, "all states")
        else:
            with suppress(Abandoned, NativeUnsupported, LookaheadFailed):
                return self._find_reduced_values(measure, plan.forbidden)
            space = self._explore_whole(plan, "all states")
        if not self._has_secrets(space):
            valuation = Valuation(space.graph, space.large_weights, space.count, measure, ends_of(space, measure))
            self.figures = FamilyFigures(valuation, self._waiting_nodes(space), [0] * self.family.size, self.work)

    def _explore_reduced(self, compiled_game: CompiledGame, query: Query, forbidden: int) -> ReducedGraph:
        """Raises `Abandoned` where only the unreduced game will do."""
        self.context.options = replace(self.parent.options, max_states=(limit := self.work.max_states(native=True)))
        if (game := reduced_game(compiled_game, query)) is None:
            raise Abandoned
        graph = ReducedGraph(compiled_game, game, {}, forbidden)
        graph.explore(limit * _EDGES_PER_STATE)
        self.work.add(max(graph.table.count, graph.edges / _EDGES_PER_STATE), native=True)
        if graph.meets_cut:
            raise Abandoned
        if graph.limit or not graph.is_complete:
            raise TooLarge
        cross_check(compiled_game, game, {})
        return graph

    def _find_reduced_values(self, measure: Measure, forbidden: int) -> None:
        family, firsts = self.family, list[Any](map(Waiting, range(self.family.size)))
        if measure.kind == "mean" and (direct := family.without_waiting()):
            family, firsts = direct
        compiled_game = compiled_game_of(family.bound_game, self.context)
        goal, score = (family.meets if measure.kind == kind else None for kind in ("probability", "mean"))
        graph = self._explore_reduced(compiled_game, Query(goal, score), forbidden)
        if graph.stopped_early:
            try:
                self._explore_reduced(compiled_game, Query(), 0)
            except TooLarge:
                self.parent.note(CRASHES_NOT_EXCLUDED)
        if graph.has_met(MET_CHOICE) and (compiled_game.system() is None or may_hide(compiled_game)):
            return
        nodes, offsets = list[int | None](), list[Any]()
        for state in firsts:
            stopped = graph.game.value_at_stop(family.over, state)
            nodes.append(ROOT + graph.number_of(state) if stopped is None else None)
            row = graph.game.row_of(state) if score and stopped is None else None
            offsets.append(row[1] if row else stopped or 0)
        self.figures = FamilyFigures(valuation_of(graph, measure), nodes, offsets, self.work)
        self.parent.add_evidence("exhaustive", "all states", state=graph.count)

    def _find_forced(self, by: int) -> None:
        plan = Plan(Watch(goal=self.family.meets), forbidden=MET_DISCARD)
        forced, space = self._attract(plan, Objective(by=by, mine=MAX, theirs=MIN, chance=MIN), "best play")
        # Whether rules that ran in CPython hide anything is known only once all their states are listed.
        if not self._has_secrets(space) and (space.is_native or space.is_complete):
            self.truths = forced

    def _find_ending(self) -> None:
        space = self._explore_whole(Plan(Watch(), forbidden=MET_DISCARD), "no trap")
        subgame = subgame_of(space.graph, Objective(mine=MIN, theirs=MIN, chance=AVERAGE))
        kinds = space.graph.kind[: subgame.count]
        traps = subgame.attractor((kinds == END) | (kinds == OUTSIDE), AVERAGE) == 0
        self.truths = (
            subgame_of(space.graph, _ANYBODY).attractor(traps, MAX)[self._waiting_nodes(space)] == 0
        ).tolist()

    def _find_violations(self) -> None:
        family = self.family
        goals: dict[type[Monitor], Callable[..., Any]] = {
            Always: family.breaks,
            Never: family.meets,
            EndsWithin: family.is_late,
        }
        violated, _ = self._attract(Plan(Watch(goal=goals[type(self.leaf.monitor)])), _ANYBODY, "all states")
        self.truths = [not each for each in violated]

    def _prove_invariant(self) -> None:
        """Small games are listed. For larger or endless ones, one induction covers every case."""
        family = self.family
        monitors: dict[type[Monitor], Monitor] = {
            Always: Always(family.keeps),
            Never: Never(family.meets),
            EndsWithin: Never(family.is_late),
            EachStep: EachStep(family.step_keeps),
            NeverStuck: NeverStuck(),
        }
        claim = Invariant(family.bound_game, monitors[type(self.leaf.monitor)])
        plan = Plan(Watch(monitor=claim.monitor), has_edges=False)
        problem = self._problem_for(claim)
        is_whole = problem is not None and not problem.cuts
        space = self._explore(plan, _STATES_BEFORE_INDUCTION * family.size) if is_whole else None
        if space and not space.gap and space.is_complete:
            self.parent.add_evidence("exhaustive", "all states", state=space.count)
        elif problem and (proof := self._induction(problem)):
            self.parent.add_evidence("z3", "induction", proof.used_lemma, proof.used_guesses)
        elif not (has_wide_steps(self.compiled_game) and self._holds_when_reduced(claim.monitor)):
            self._explore_whole(plan, "all states")
        self.truths = [True] * family.size

    def _holds_when_reduced(self, monitor: Monitor) -> bool:
        try:
            graph = self._explore_reduced(self.compiled_game, Query(monitor=monitor), 0)
        except Abandoned as abandoned:
            if abandoned.run and not abandoned.is_cut:
                raise Failure from None
            return False
        except NativeUnsupported:
            return False
        self.parent.add_evidence("exhaustive", "all states", state=graph.count)
        return True

    def _problem_for(self, claim: Invariant) -> Problem | None:
        return problem_for(claim, self.compiled_game) if self.parent.uses("z3") else None

    def _induction(self, problem: Problem) -> induction.Proof | None:
        self.work.cpython += _INDUCTION_WORK * self.family.size
        return induction.prove(problem, None, self.parent.options.z3_effort)
