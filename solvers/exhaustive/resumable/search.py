"""Breadth-first search over snapshots, with a node for each state and each draw, and one node for equal snapshots.

Where a rule cannot be suspended, it is run again from the last snapshot for each sequence of draws, as without
reduction. Before the search, random runs in plain CPython are repeated snapshot by snapshot. That compares the two, and
learns most of what would otherwise restart the search.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple, NoReturn

from ....interpreter.fingerprint import bytes_in
from ....interpreter.play import ChoicePoint, size_of
from ....interpreter.trace import ConcreteMonitor, OffScript, Trace, play_out
from ....interpreter.user_errors import is_mistake, where
from ....language.core.errors import Discarded
from ....results.types import counted
from ...base.compiled_game import CompiledGame
from ...base.context import Crash
from ...base.counterexample import crash_of
from ...base.memory_limit import memory_budget
from ...base.undefined_odds import no_assume
from ..explore.game_graph import CHANCE, STATE
from ..explore.state_store import STEPS_PER_STATE
from ..explore.step_tree import DISCARDED, UNLISTED, Fork, Tree, fork
from ..explore.successors_python import is_listable
from .abstract_values import Form, Slot, form_of
from .frames import NotReducible
from .inspection import Inspection
from .machine import TooDeep
from .sight import View
from .transitions import INITIAL, Node, Refined, RuleRaised, Transitions, options_of

_SAMPLED_RUNS, _SAMPLED_STEPS, _SAMPLED_DRAWS = 10, 30, 400
_RUN_COST = 3  # in steps of native code
_RUNS_PER_NODE = 4
_MAX_UNMERGED = 50_000  # sequences of several draws that follow one snapshot
_MEASURED_EVERY, _PROGRESS_EVERY = 17, 2000  # nodes; a prime, since kinds of node come in a repeating pattern
_NODE_BYTES, _EDGE_BYTES = 700, 60
_MAX_BITS = 4096  # A number past this is one that doubles without end, and powers of two have only 61 hashes.


@dataclass(frozen=True)
class Question:
    """`classify` gives a state's kind of node and its score. It raises, as `monitor` does, where a run goes wrong."""

    functions: tuple[Any, ...]  # of the user's
    classify: Callable[[Any], tuple[int, Any]]
    monitor: ConcreteMonitor
    check_draw: Callable[[ChoicePoint], None] = lambda _: None
    allows_assume: bool = False
    observes: bool = False  # whether it matters what players see
    tracks_totals: bool = False
    counts_failures: bool = False  # whether a run that raises goes to the node DISCARDED, and the search goes on
    by_steps: bool = False  # whether each step is explored to its end before the next, for shortest runs


class RunFailed(Exception):
    """A run that goes wrong in plain CPython."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def as_crash(self) -> Crash:
        self.trace.fault = self.trace.fault or no_assume(self.trace.discarded)
        return crash_of(self.trace, "exhaustive")


class Edge(NamedTuple):
    target: int
    totals: tuple[Form, ...]  # those that the target leaves out, in terms of the source's


@dataclass
class Explored:
    """Nodes by their numbers. The leaves of a tree are the numbers of edges."""

    nodes: list[Node] = field(default_factory=lambda: [INITIAL])
    kinds: list[int] = field(default_factory=lambda: [STATE])  # CHANCE for any node within a step
    parents: list[tuple[int, tuple[int, ...]]] = field(default_factory=lambda: [(0, ())])  # with the options taken
    numbers: dict[Node, int] = field(default_factory=dict)
    edges: dict[Edge, int] = field(default_factory=dict)
    trees: dict[int, Tree] = field(default_factory=dict)
    observations: dict[View, int] = field(default_factory=dict)
    scores: dict[int, Form] = field(default_factory=dict)
    slots: dict[int, list[Slot]] = field(default_factory=dict)  # of the numbers that a node leaves out
    waiting: deque[int] = field(default_factory=lambda: deque([0]))
    waiting_states: deque[int] = field(default_factory=deque)  # which go after those, in a search by steps
    states: int = 0
    runs: int = 0
    held: int = 0  # bytes
    failures: dict[Any, Trace] = field(default_factory=dict)  # a replayed run for each error and line
    has_gap: bool = False  # whether some run was cut short

    @property
    def size(self) -> int:
        return max(len(self.nodes), self.runs // _RUNS_PER_NODE)

    @property
    def is_finished(self) -> bool:
        return not (self.waiting or self.waiting_states)

    @property
    def is_complete(self) -> bool:
        return self.is_finished and not self.has_gap


class Search:
    def __init__(self, compiled_game: CompiledGame, constants: dict[str, Any], question: Question) -> None:
        self.bound_game, self.constants, self.question = compiled_game.bound_game, constants, question
        self.context = compiled_game.context
        inspection = Inspection(*self.bound_game.parts, *question.functions, constants)
        if not inspection.may_copy:
            raise NotReducible
        self.transitions = Transitions(self.bound_game, constants, inspection, question.observes)
        self.max_states, self.max_bytes = self.context.options.state_limit(), memory_budget(self.context.options)
        self.work_left = self.max_states * STEPS_PER_STATE
        self.samples = list(self._sample())
        self.explored: Explored | None = None  # None again after each refinement

    def explore(self, until: int) -> Explored:
        """Continue until it is finished, out of budget, or has about as much work as `until` nodes behind it."""
        while True:
            try:
                if self.explored is None:
                    self._compare_samples()
                    self.explored = Explored()
                found = self.explored
                while not found.is_finished and found.size < until and not self.is_out_of_budget(found):
                    number = (found.waiting or found.waiting_states).popleft()
                    found.trees[number] = self._expand(found, number)
                return found
            except Refined:
                self.explored = None

    def require(self, slots: list[Slot]) -> None:
        """Keep these slots, which are left out so far. The next `explore` starts again."""
        try:
            self.transitions.require(slots)
        except Refined:
            self.explored = None
            return
        raise NotReducible

    def is_out_of_budget(self, found: Explored) -> bool:
        held = found.held + found.runs * _EDGE_BYTES + self.transitions.codebook.held
        return self.work_left < 0 or found.states > self.max_states or held > self.max_bytes

    def _sample(self) -> Iterator[tuple[Trace, list[int]]]:
        rng, positions = random.Random(self.context.options.seed), list[int]()

        def pick(point: ChoicePoint) -> Any:
            if len(positions) >= _SAMPLED_DRAWS or not is_listable(point):
                raise OffScript
            positions.append(rng.randrange(len(options := options_of(point))))
            return options[positions[-1]]

        for _ in range(_SAMPLED_RUNS):
            trace = play_out(self.bound_game, self.constants, repeat(pick, _SAMPLED_STEPS))
            yield trace, positions.copy()
            positions.clear()

    def _compare_samples(self) -> None:
        for trace, positions in self.samples:
            node, remaining = INITIAL, iter(positions)

            def position_in(point: ChoicePoint, remaining: Iterator[int] = remaining) -> int:
                if (position := next(remaining, None)) is None or position >= len(options_of(point)):
                    raise NotReducible
                return position

            try:
                for move in trace.moves:
                    node = self._follow(node, position_in)[0]
                    while node.movers is not None:
                        node = self._follow(node, position_in)[0]
                    if node != self.transitions.state_node(move.state)[0]:
                        self._blame_stand_ins()
                    if self.transitions.evaluate(node, self.question.classify)[0] != STATE:
                        break
            except (RuleRaised, TooDeep):  # The search meets it too.
                continue

    def _follow(self, node: Node, position_in: Callable[[ChoicePoint], int]) -> tuple[Node, list[Any]]:
        self.work_left -= _RUN_COST
        return self.transitions.follow(node, position_in)

    def _blame_stand_ins(self) -> NoReturn:
        """The latest run did what plain CPython does not."""
        origins = self.transitions.origins
        self.transitions.require(origins.bags or origins.totals + origins.logs)
        raise NotReducible

    def _expand(self, found: Explored, number: int) -> Tree:
        forks: list[tuple[ChoicePoint, int, list[Tree], View | None]] = []
        taken: list[int] = []

        def position_in(point: ChoicePoint) -> int:
            if len(taken) == len(forks):
                self.question.check_draw(point)
                forks.append((point, size_of(options_of(point)), [], self.transitions.observation_at(point)))
            taken.append(len(forks[len(taken)][2]))
            return taken[-1]

        unmerged = 0
        while unmerged < _MAX_UNMERGED:
            taken.clear()
            tree: Tree = self._leaf(found, number, position_in, taken)
            unmerged += len(taken) > 1
            while forks:
                point, size, children, seen = forks[-1]
                children.append(tree)
                if len(children) < size:
                    break
                tree = fork(point.kind, point.by, forks.pop()[2], point.weights)
                if seen is not None and isinstance(tree, Fork) and tree not in children:
                    tree = tree._replace(observation=found.observations.setdefault(seen, len(found.observations)))
            else:
                return tree
        raise NotReducible

    def _leaf(self, found: Explored, source: int, position_in: Callable[[ChoicePoint], int], taken: list[int]) -> int:
        try:
            node, totals = self._follow(found.nodes[source], position_in)
            forms = tuple(map(form_of, totals)) if self.question.tracks_totals else ()
            if self.question.tracks_totals:
                found.slots[source] = self.transitions.origins.totals
            if (target := found.numbers.get(node)) is None:
                target = self._add(found, node, (source, tuple(taken)))
        except TooDeep:
            found.has_gap = True
            return UNLISTED
        except RuleRaised as raised:
            if isinstance(raised.error, Discarded) and self.question.allows_assume:
                return DISCARDED
            if not self.question.counts_failures or isinstance(raised.error, Discarded) or is_mistake(raised.error):
                self._replay_failure(found, source, taken)
            return self._count_failure(found, source, taken, raised.error)
        found.runs += 1
        return found.edges.setdefault(Edge(target, forms), len(found.edges))

    def _add(self, found: Explored, node: Node, parent: tuple[int, tuple[int, ...]]) -> int:
        number, kind = len(found.nodes), CHANCE
        if node.movers is None:
            kind, score = self.transitions.evaluate(node, self.question.classify)
            found.states += 1
            if score is not None:
                found.scores[number], found.slots[number] = form_of(score), self.transitions.origins.totals
        found.numbers[node] = number
        found.nodes.append(node)
        found.kinds.append(kind)
        found.parents.append(parent)
        if kind in (STATE, CHANCE):
            (found.waiting_states if kind == STATE and self.question.by_steps else found.waiting).append(number)
        if number % _MEASURED_EVERY == 0:
            found.held += _MEASURED_EVERY * (bytes_in(node.snapshot) + _NODE_BYTES)
            if _bits_in(node.snapshot) > _MAX_BITS:
                raise NotReducible
        if number % _PROGRESS_EVERY == 0:
            self.context.progress(counted(number, "merged state"))
        return number

    def _count_failure(self, found: Explored, source: int, taken: list[int], error: BaseException) -> int:
        """An error that a stand-in causes has another message, so one replay vouches for all like it."""
        if (key := (type(error), str(error), where(error))) not in found.failures:
            try:
                self._replay_failure(found, source, taken)
            except RunFailed as failure:
                found.failures[key] = failure.trace
        return DISCARDED

    def _replay_failure(self, found: Explored, number: int, taken: list[int]) -> NoReturn:
        """Play the same options in plain CPython, which also gives the whole states."""
        positions, steps = taken[::-1], 1
        while number:
            steps += found.kinds[number] == STATE
            number, before = found.parents[number]
            positions += before[::-1]

        def pick(point: ChoicePoint) -> Any:
            if not positions or not is_listable(point) or positions[-1] >= len(options := options_of(point)):
                raise OffScript
            return options[positions.pop()]

        trace = play_out(self.bound_game, self.constants, repeat(pick, steps), self.question.monitor)
        if trace.failed or (trace.end == "discarded" and not self.question.allows_assume):
            raise RunFailed(trace)
        self._blame_stand_ins()


def _bits_in(encoded: Any) -> int:
    """Of the longest integer."""
    if type(encoded) is tuple:
        return max(map(_bits_in, encoded), default=0)
    return encoded.bit_length() if type(encoded) is int else 0
