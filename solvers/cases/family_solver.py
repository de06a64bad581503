"""One question about many games, answered for each by one exploration of their family.

The family's graph is the disjoint union of the games' graphs, under one draw of the case. So a game's figure is the
value of its `Waiting` node, and a goal is reached or forced in a game exactly if that node is in the goal's attractor.
An invariant of the family is one of every game. Whatever else happens, nothing is concluded.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...interpreter.fingerprint import fingerprint
from ...language.claims import CanForce, Ends, Invariant, Measure
from ...language.core.errors import RuleproofError
from ...language.monitors import Always, EachStep, EndsWithin, Monitor, Never, NeverStuck
from ...results.evidence import Method
from ...results.reasons import Message
from ...results.types import Estimate
from ..base.compiled_game import compiled_game_of
from ..base.context import CheckContext, Crash, Disagreement, NoFigure
from ..base.options import Options
from ..dispatch import Leaf
from ..exhaustive.explore.backend import explore
from ..exhaustive.explore.game_graph import AVERAGE, END, GOAL, MAX, MIN, OUTSIDE, Objective
from ..exhaustive.explore.state_space import Plan, StateSpace
from ..exhaustive.explore.state_store import MET_CHOICE, MET_DISCARD, STEPS_PER_STATE
from ..exhaustive.solve.graph_analysis import subgame_of
from ..exhaustive.solve.values import Valuation, ends_of, plan_for
from ..imperfect_information.explore import may_hide
from ..native.game import Watch
from ..properties.safety import CRASHES_NOT_EXCLUDED
from ..smt import induction
from ..smt.safety_problem import Problem, problem_for
from .family import Family, Waiting, seating_of

GAMES_OF_WORK = 10  # all the cases together may take the work of this many games at the limit on states
_MAX_NATIVE_STATES = 1_000_000  # of one family
_EXACT_WORK_PER_STATE = 50  # operations on fractions that take as long as a state does in CPython
_STATES_BEFORE_INDUCTION = 300  # for each game
_STATES_BEFORE_GOALS = (30, 1000)  # for each game, in the first attempts to reach them all
_INDUCTION_WORK = 3  # for each game, in states of CPython
_CRASH_SEARCH_FACTOR = 10  # how much larger than up to its goals a family may be, when it is searched for crashes
_ANYBODY = Objective(mine=MAX, theirs=MAX, chance=MAX)


class Failure(Exception):
    """Some game of the family raises, or breaks the invariant."""


class TooLarge(Exception):
    """The family is past a limit."""


@dataclass
class Work:
    """Work in states, in native code and in CPython."""

    options: Options
    native: float = 0
    cpython: float = 0
    fullest: float = 0  # the largest share of its own limit that any family has taken
    notes: list[Message] = field(default_factory=list)  # on the families, such as why one ran in CPython

    @property
    def share(self) -> float:
        """Of the limit for all the cases."""
        limit = self.options.state_limit
        return (self.native / limit(native=True) + self.cpython / limit()) / GAMES_OF_WORK

    def add(self, space: StateSpace) -> None:
        store = space.store
        used = max(space.count, store.max_states - store.steps_left / STEPS_PER_STATE)
        self.native += used * space.is_native
        self.cpython += used * (not space.is_native)
        self.fullest = max(self.fullest, used / _limit_of_family(self.options, space.is_native))


def _limit_of_family(options: Options, native: bool) -> int:
    return min(options.state_limit(native), _MAX_NATIVE_STATES)


def question_of(leaf: Leaf, must_hold: bool) -> Hashable:
    """Equal for leaves that one family can answer together; None for one that needs a search of its own."""
    if leaf.bound_game.open:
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
    """For leaves with the same question. `answer` has a truth value or a figure for each, or None if it cannot tell."""

    def __init__(self, leaves: Sequence[Any], must_hold: bool, context: CheckContext, work: Work) -> None:
        self.leaf, self.parent, self.work = leaves[0], context, work
        is_invariant = isinstance(self.leaf, Invariant)
        bounds = [leaf.monitor.step_bound for leaf in leaves if is_invariant and leaf.monitor.step_bound is not None]
        self.family = Family([leaf.bound_game for leaf in leaves], [leaf.function for leaf in leaves], bounds)
        self.context = CheckContext(context.options, context.progress, context.purity_scan, notes=work.notes)
        self.truths: Sequence[bool | None] = [None] * len(leaves)
        self.valuation: Valuation | None = None
        self.is_bounded = self.is_exact = False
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
        most = _limit_of_family(self.parent.options, self.compiled_game.system() is not None)
        self.context.options = replace(self.parent.options, max_states=min(most, limit or most))
        is_mean = getattr(self.leaf, "kind", None) == "mean"  # A reduction would not know what the score reads.
        plan = replace(plan, watch=replace(plan.watch, reduces=self.parent.options.reductions and not is_mean))
        space = explore(self.compiled_game, {}, plan, lambda space: space.explore())[1]
        if space.counterexample or not (space.gap and limit):
            self.work.add(space)
        if space.counterexample:
            raise Failure
        return space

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
                        self.work.add(space)
                    return (ranks > 0).tolist(), self._accept(space, "first states" if space.gap else method)
        raise TooLarge

    def _waiting_nodes(self, space: StateSpace) -> list[int]:
        """By case. These states come first, and reading them back is quicker than looking each up."""
        first = {space.state(number): number for number in range(1, min(self.family.size, space.count) + 1)}
        states = map(Waiting, range(self.family.size))
        numbers = [first.get(state) or space.number_of(state, fingerprint(state)) for state in states]
        if None in numbers:
            raise Disagreement("the search of many cases at once has missed one")
        nodes: list[int] = space.store.nodes[np.array(numbers)].tolist()
        return nodes

    def _has_secrets(self, space: StateSpace) -> bool:
        return space.has_met(MET_CHOICE) and may_hide(self.compiled_game)

    def _find_values(self, measure: Measure) -> None:
        space = self._explore_whole(plan_for(measure), "all states")
        if not self._has_secrets(space):
            self.nodes = self._waiting_nodes(space)
            self.valuation = Valuation(space.graph, space.large_weights, space.count, measure, ends_of(space, measure))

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
        space = problem and self._explore(plan, _STATES_BEFORE_INDUCTION * family.size)
        if space and not space.gap and space.is_complete:
            self.parent.add_evidence("exhaustive", "all states", state=space.count)
        elif problem and (proof := self._induction(problem)):
            self.parent.add_evidence("z3", "induction", proof.used_lemma, proof.used_guesses)
        else:
            self._explore_whole(plan, "all states")
        self.truths = [True] * family.size

    def _problem_for(self, claim: Invariant) -> Problem | None:
        return problem_for(claim, self.compiled_game) if self.parent.uses("z3") else None

    def _induction(self, problem: Problem) -> induction.Proof | None:
        self.work.cpython += _INDUCTION_WORK * self.family.size
        return induction.prove(problem, None, self.parent.options.z3_effort)

    def figure(self, k: int, exact: bool) -> Estimate | None:
        """Certain bounds on the figure of leaf `k`. If `exact`, work goes into making them equal."""
        if self.valuation is None:
            return None
        if not self.is_bounded:
            self.is_bounded = True
            self.valuation.bound_everywhere(roughly=exact)
        if exact and not self.is_exact:
            self.is_exact, limit = True, _limit_of_family(self.parent.options, native=False)
            used = self.valuation.solve_everywhere(limit * _EXACT_WORK_PER_STATE) / _EXACT_WORK_PER_STATE
            self.work.cpython += used
            self.work.fullest = max(self.work.fullest, used / limit)
            if used > limit:
                raise TooLarge
        value = self.valuation.value_at(self.nodes[k])
        if self.leaf.kind == "length":  # The step from the `Waiting` state is none of the game's.
            return Estimate(value.low - 1, value.high - 1)
        never_ends = self.leaf.kind == "mean" and isinstance(value.exact, float)
        return None if never_ends else value
