"""Reachability of coverage probes: random testing first, and then a safety check with the remaining probes armed.

An armed probe raises. So a proof that no rule raises shows that no armed probe is reachable.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

from ...compiler.symbolic.core.values import Unsupported
from ...compiler.transition_system import compile_promise
from ...interpreter.heap.guards import read_only
from ...interpreter.random_values import random_runs
from ...interpreter.trace import Trace
from ...interpreter.user_errors import FAULTS
from ...language.claims import Claim, Invariant
from ...language.contracts import Contract
from ...language.core.errors import Discarded, RuleproofError
from ...language.monitors import Always, EachStep, NeverStuck
from ...solvers.base.compiled_game import CompiledGame, compiled_game_of
from ...solvers.base.context import CheckContext, ClaimResult, Crash, Status
from ...solvers.cases.check import MAX_CASES
from ...solvers.properties.for_all_inputs import decide_inputs
from ..cases import MAX_DEPTH, GameGroup, GameGroups, is_enumerable, sample_cases, scan_contracts
from .game_search import prove_by_induction, search_game
from .probes import Probes, Reached

_FEW_CASES = 50  # of a contract whose cases cannot all be tried
_FIRST_STEPS, _STEPS = 600, 3000  # of all the games together
_MIN_NATIVE_STATES, _MAX_NATIVE_STATES, _CPYTHON_STATES = 100_000, 1_000_000, 5000
_MAX_SEARCHES, _MAX_UNDECIDED = 60, 5

Prove = Callable[[], bool]  # whether no rule raises. It raises `Crash` if one does.


class ReachabilitySearch:
    """`sites_of` has, for each contract, the sites in the code that it names. `states_of` has about how many states its
    check visited, or None if its game did not fit, so that no search is much longer than the check was.

    Afterwards a site that is still in `sites_of` is in `probes.hit`, or in `open`, or else proved unreachable.
    """

    def __init__(
        self,
        contracts: Mapping[str, Contract],
        sites_of: dict[str, set[int]],
        states_of: Mapping[str, int | None],
        probes: Probes,
        context: CheckContext,
    ) -> None:
        self.states_of = states_of
        self.contracts, self.sites_of, self.probes, self.context = contracts, sites_of, probes, context
        self.open: set[int] = set()
        self.searches, self.undecided = _MAX_SEARCHES, _MAX_UNDECIDED

    @property
    def gave_up(self) -> bool:
        """Whether some site may be open only for want of a search."""
        return min(self.searches, self.undecided) <= 0 and bool(self.open - self.probes.hit)

    def _unhit(self, names: Iterable[str]) -> set[int]:
        return {site for name in set(names) for site in self.sites_of[name]} - self.probes.hit

    def _unhit_in(self, group: GameGroup) -> set[int]:
        return self._unhit(leaf_claim.contract for leaf_claim in group.leaf_claims)

    def run(self, is_brief: bool) -> None:
        """A brief search only tries the cases and a few games, and leaves the other sites open."""
        scan_contracts(self.contracts, self.context)
        groups, unlisted = GameGroups(), {}
        for name, contract in self.contracts.items():
            limit = MAX_CASES if is_enumerable(contract, MAX_CASES) else _FEW_CASES
            cases = sample_cases(contract, self.context, limit) if self._unhit([name]) else ()
            claims = [isinstance(groups.call(name, contract, inputs).result, Claim) for inputs in cases]
            if limit == _FEW_CASES:
                unlisted[name] = any(claims)
        self._play(list(groups), 0, _FIRST_STEPS)
        if is_brief:
            self.open = self._unhit(self.contracts)
            return
        self._drop_untouched_sides({leaf_claim.contract for group in groups for leaf_claim in group.leaf_claims})
        self._play(list(groups), len(groups), _STEPS - _FIRST_STEPS)
        for name, gives_claims in unlisted.items():
            if gives_claims:
                self.open |= self._unhit([name])
            elif self._unhit([name]):
                self._search_inputs(name)
        for group in groups:
            self._search_game(group)

    def _drop_untouched_sides(self, names: set[str]) -> None:
        """An `or` of which no side was ever true, such as one in a lemma, is not one-sided."""
        sites = self.probes.sites
        touched = {sites[k].group for k in self.probes.hit}
        for name in names:
            self.sites_of[name] -= {
                k for k in self.sites_of[name] if sites[k].kind == "side" and sites[k].group not in touched
            }

    def _play(self, groups: list[GameGroup], seeds_used: int, steps: int) -> None:
        purity_scan, seed = self.context.purity_scan, self.context.options.seed + seeds_used
        playing = [
            (a, random_runs(a.bound_game, purity_scan, seed + k, MAX_DEPTH, _condition_runner(a)))
            for k, a in _in_turns(groups)
        ]
        while steps > 0 and (playing := [(group, runs) for group, runs in playing if self._unhit_in(group)]):
            for group, runs in playing:
                if self._unhit_in(group) and steps > 0:
                    steps -= len(trace.moves) + 1 if (trace := next(runs, None)) else MAX_DEPTH

    def _is_worth_compiling(self, names: Iterable[str]) -> bool:
        """Whether compiling could still tell anything about these contracts' sites."""
        if self.context.options.engine == "fuzz" or self.searches <= 0:
            self.open |= self._unhit(names)
            return False
        return bool(self._unhit(names))

    def _search_inputs(self, name: str) -> None:
        if not self._is_worth_compiling([name]):
            return
        contract, compiled = self.contracts[name], False
        with self.probes.isolated() as possible, suppress(Unsupported):
            compiled = not compile_promise(contract).abnormal.cuts
        unhit = self._unhit([name])

        def prove() -> bool:
            result = decide_inputs(contract, self._light_context(_CPYTHON_STATES))
            return isinstance(result, ClaimResult) and result.status is Status.TRUE

        self._search(unhit & possible if compiled else unhit, prove, prove)

    def _search_game(self, group: GameGroup) -> None:
        names = [leaf_claim.contract for leaf_claim in group.leaf_claims]
        if not self._is_worth_compiling(names):
            return
        bound_game, compiled = group.bound_game, False
        compiled_game = compiled_game_of(bound_game, self._light_context(_CPYTHON_STATES))
        with self.probes.isolated() as possible:
            if system := compiled_game.system():
                compiled = not any(part.abnormal.cuts for part in (system.start, system.step, system.over))
        unhit, plain = self._unhit(names), Invariant(bound_game, NeverStuck())
        visited = [self.states_of[name] for name in names]
        states = 0 if None in visited else min(max(filter(None, visited), default=0), _MAX_NATIVE_STATES)
        native_states = max(states, _MIN_NATIVE_STATES) if compiled else None
        self._search_claim(unhit & possible if compiled else unhit, plain, native_states)
        for leaf_claim in group.leaf_claims:
            if leaf_claim.function:
                self._search_condition(
                    compiled_game,
                    leaf_claim.function,
                    leaf_claim.of_step,
                    self._unhit([leaf_claim.contract]),
                    native_states,
                )
            if isinstance(leaf_claim.leaf, Invariant) and leaf_claim.leaf.lemma:
                self._search_condition(
                    compiled_game, leaf_claim.leaf.lemma, False, self._unhit([leaf_claim.contract]), native_states
                )

    def _search_condition(
        self,
        compiled_game: CompiledGame,
        condition: Callable[..., Any],
        of_step: bool,
        unhit: set[int],
        native_states: int | None,
    ) -> None:
        if not unhit:
            return
        runs = _always_true(condition)
        with self.probes.isolated() as possible:
            outcome = compiled_game.compiled(runs, of_step)
        whole = native_states is not None and outcome is not None and not outcome.abnormal.cuts
        claim = Invariant(compiled_game.bound_game, EachStep(runs) if of_step else Always(runs))
        self._search_claim(unhit & possible if whole else unhit, claim, native_states if whole else None)

    def _light_context(self, states: int) -> CheckContext:
        options = self.context.options
        effort, runs = max(1, options.z3_effort // 5), max(1, options.runs // 5)
        states = min(states, options.max_states or states)
        lighter = replace(options, max_states=states, z3_effort=effort, runs=runs, shortens=False)
        return CheckContext(lighter, self.context.progress, self.context.purity_scan)

    def _search_claim(self, sites: set[int], claim: Invariant, native_states: int | None) -> None:
        """A search of runs that found none of the sites would find no single one, so for those only induction helps."""
        states = native_states or _CPYTHON_STATES
        self._search(
            sites,
            lambda: search_game(claim, self._light_context(states)),
            lambda: prove_by_induction(claim, self._light_context(states)),
        )

    def _search(self, sites: set[int], prove: Prove, prove_one: Prove) -> None:
        """If no rule raises, no armed probe can be hit. Sites that `prove` leaves open go to `prove_one` singly."""
        while sites := sites - self.probes.hit:
            if self.searches <= 0 or self.undecided <= 0:
                self.open |= sites
                return
            self.searches -= 1
            fault = None
            try:
                with self.probes.isolated(sites):
                    if prove():
                        return
            except Crash as crash:
                fault = crash.fault
            except RuleproofError:
                pass
            if not isinstance(fault, Reached):
                break
            self.probes.hit.add(fault.site)
        if sites:
            self.undecided -= 1
            self.open |= sites if len(sites) == 1 else set()
        for site in sorted(sites) if len(sites) > 1 else ():
            self._search({site}, prove_one, prove_one)


def _in_turns(groups: list[GameGroup]) -> list[tuple[int, GameGroup]]:
    """The numbered games, one of each contract in turn, so that a contract of many games does not use up the steps."""
    turns = defaultdict[str, Iterator[int]](count)
    return sorted(enumerate(groups), key=lambda each: min(next(turns[a.contract]) for a in each[1].leaf_claims))


def _condition_runner(group: GameGroup) -> Callable[[Trace], None]:
    """A monitor that runs every condition, and never stops the game."""
    conditions = [
        (leaf_claim.function, 1 + leaf_claim.of_step) for leaf_claim in group.leaf_claims if leaf_claim.function
    ]

    def monitor(trace: Trace) -> None:
        for condition, states in conditions:
            if len(trace.moves) >= states:
                with suppress(*FAULTS, Discarded):
                    read_only(condition, *(move.state for move in trace.moves[-states:]))

    return monitor


def _always_true(condition: Callable[..., Any]) -> Callable[..., bool]:
    def runs(*states: Any) -> bool:
        condition(*states)
        return True

    return runs
