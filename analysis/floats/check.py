"""Differential testing of contracts that hold in exact numbers, against the same contracts in IEEE doubles.

The inputs and runs are boundary cases that Z3 finds, random ones, and all of them where there are few. Each reported
failure has been run in CPython in doubles. Finding none proves nothing unless every case or state was tried.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice, repeat
from random import Random
from typing import Any

from ...compiler.symbolic.core.values import Unsupported
from ...interpreter.encode_values import plain_by_name
from ...interpreter.monitors import lower_to_python
from ...interpreter.random_values import Drawer
from ...interpreter.shrinker import forgiving, shrink
from ...interpreter.trace import OffScript, Trace, play_out
from ...interpreter.user_errors import FAULTS, is_mistake, located
from ...language.claims import BoundGame, Claim, Invariant
from ...language.contracts import Contract
from ...language.monitors import NeverStuck
from ...results.analysis import Drift, Floats, Split
from ...results.evidence import Engine
from ...results.reasons import Message, Obstacle
from ...results.types import Example, Place, counted
from ...solvers.base.context import CheckContext, Crash
from ...solvers.base.counterexample import counterexample, crash_of, last_comparison, make_example
from ...solvers.cases.check import MAX_CASES
from ...solvers.check import check
from ...solvers.dispatch import leaves
from ...solvers.properties.contract_calls import Call, call, refutation
from ...solvers.smt.boundary_values import plain_drawer
from ..cases import MAX_DEPTH, GameGroup, GameGroups, LeafClaim, is_enumerable, sample_cases, scan_contracts
from .boundary_cases import boundary_inputs, boundary_runs
from .comparison_probes import ComparisonProbes, Log
from .differential_run import Picker, first_difference, probed_run, replay_draws

MAX_LISTED = 20_000  # cases of a contract that returns a bool
_STEPS_PER_RUN = 30  # played at random in one game, for each of `Options.runs`
_MAX_Z3_GAMES = 12  # games of one file
MAX_STATES, _MAX_STATES_IN_DOUBT = 1500, 50_000  # for an exhaustive check; the second, if runs differ


class _FloatCheck:
    def __init__(self, contracts: Mapping[str, Contract], probes: ComparisonProbes, context: CheckContext) -> None:
        self.contracts, self.probes, self.context = contracts, probes, context
        self.failures: dict[str, Drift] = {}
        self.notes: dict[Place | None, tuple[Any, Drift]] = {}
        self.undecided: dict[str, Message] = {}
        self.counts = defaultdict[str, Counter[str]](Counter)
        self.remarks = defaultdict[str, dict[str, None]](dict)
        self.doubtful: list[str] = []
        self.drifting: set[str] = set()  # the contracts with a run that differs
        self.uncompared: set[str] = set()  # those with a game whose runs were not played in both
        self.overrunning: set[str] = set()  # those with a run that ends only in exact numbers

    def run(self) -> Floats:
        scan_contracts(self.contracts, self.context)
        self.context.purity_scan.size_matters = True  # Past 2**53, doubles lose even whole numbers.
        groups = GameGroups()
        for name, contract in self.contracts.items():
            self.context.progress(f"{contract.name} in doubles")
            self._check_inputs(name, contract, groups)
        for k, group in enumerate(groups):
            self.context.progress(f"game {k + 1} of {len(groups)} in doubles")
            self._check_game(group, k < _MAX_Z3_GAMES, max(1, len(groups) // _MAX_Z3_GAMES))
        for name in dict.fromkeys(leaf_claim.contract for group in groups for leaf_claim in group.leaf_claims):
            if name not in self.failures | self.undecided:
                self._check_exhaustively(
                    name, [each for group in groups for each in group.leaf_claims if each.contract == name]
                )
        drifts = [*self.failures.values(), *(drift for _, drift in self.notes.values())]
        return Floats(drifts, {name: self._summary(name) for name in self.contracts}, self.undecided, self.doubtful)

    def _summary(self, name: str) -> str:
        counts = self.counts[name]
        tried = [counted(counts[noun], noun) for noun in ("run", "input") if counts[noun]][:1]
        boundaries = [f"{counts['edge']:,} of them on an edge"] * bool(counts["edge"])
        return "; ".join(filter(None, [", ".join(tried + boundaries), *self.remarks[name]]))

    def _add_note(self, drift: Drift) -> None:
        """Of the runs that diverge at one place, keep the simplest."""
        example, values = drift.example, [split.exact for split in drift.splits]
        drawn = [*example.inputs.values(), *(draw.value for step in example.steps for draw in step.draws)]
        digits = sum(len(str(value)) for value in drawn if type(value) in (int, Fraction))
        rank = any(isinstance(value, Fraction) for value in values[:1]), len(example.steps), digits
        if drift.place not in self.notes or rank < self.notes[drift.place][0]:
            self.notes[drift.place] = rank, drift

    def _cannot_run(self, name: str, fault: BaseException | None) -> bool:
        if fault is None or not is_mistake(fault):
            return False
        self.undecided.setdefault(name, f"It cannot run in doubles. {located(fault)}")
        return True

    def _check_inputs(self, name: str, contract: Contract, groups: GameGroups) -> None:
        returned = (call(contract, inputs).result for inputs in sample_cases(contract, self.context, 50))
        gives_claims = isinstance(next((value for value in returned if value is not None), None), Claim)
        listed = is_enumerable(contract, limit := MAX_CASES if gives_claims else MAX_LISTED)
        drawn = limit if listed else self.context.options.runs // 5 if gives_claims else 10 * self.context.options.runs
        cases: list[tuple[dict[str, Any], Engine]]
        cases = [(inputs, "exhaustive" if listed else "fuzz") for inputs in sample_cases(contract, self.context, drawn)]
        if listed and not gives_claims:
            self.remarks[name]["that is every one"] = None
        elif not gives_claims:
            cases += [
                (inputs, "z3")
                for inputs in self._search_with_z3([name], boundary_inputs(contract, self.probes, self.context))
            ]
        for inputs, engine in cases if listed else sorted(cases, key=lambda case: _complexity(case[0])):
            self.counts[name].update({"input": 1, "edge": engine == "z3"})
            with probed_run(self.probes, doubles=False) as exact_log:
                exact = groups.call(name, contract, inputs)
            with probed_run(self.probes, doubles=True) as log:
                double = call(contract, inputs)
            if exact.failed:
                self.undecided[name] = f"It fails in exact numbers too, at {plain_by_name(inputs)}."
            if exact.failed or self._cannot_run(name, double.fault):
                return
            place, splits = self.probes.first_divergence(exact_log, log)
            if double.failed:
                self.failures[name] = self._describe_failed_call(name, double, engine, place, splits)
                return
            if place:
                self._add_note(Drift(name, False, Example("", plain_by_name(inputs), engine=engine), place, splits))

    def _search_with_z3(self, names: list[str], search: Iterator[Any]) -> Iterator[Any]:
        try:
            yield from search if self.context.uses("z3") else ()
        except (Unsupported, OffScript):
            for name in names:
                self.remarks[name]["Z3 cannot read the rules, so it found no edges"] = None

    def _describe_failed_call(
        self, name: str, failed: Call, engine: Engine, place: Place | None, splits: list[Split]
    ) -> Drift:
        contract = self.contracts[name]
        exact = last_comparison(contract.function, **contract.fixed, **failed.inputs)
        with probed_run(self.probes, doubles=True):
            try:
                example = refutation(contract, failed, engine).example
            except Crash as crash:
                example = crash.example
        assert example is not None
        return _failure(name, example, place, splits, exact)

    def _leaf_in_doubles(self, leaf_claim: LeafClaim) -> Any:
        """The same part of the claim, as the contract makes it in doubles."""
        with probed_run(self.probes, doubles=True):
            claim = call(self.contracts[leaf_claim.contract], leaf_claim.inputs).result
        found = next(islice(leaves(claim) if isinstance(claim, Claim) else (), leaf_claim.position, None), (None,))[0]
        return found if type(found) is type(leaf_claim.leaf) else leaf_claim.leaf

    def _check_game(self, group: GameGroup, uses_z3: bool, share: int) -> None:
        names = list(dict.fromkeys(leaf_claim.contract for leaf_claim in group.leaf_claims))
        if group.bound_game.strategies:  # They have moves only for exact states, so a run cannot be played twice.
            self.uncompared.update(names)
            return
        pairs = [(leaf_claim, self._leaf_in_doubles(leaf_claim)) for leaf_claim in group.leaf_claims]
        options = self.context.options
        plain, extreme = plain_drawer(self.context), Drawer(Random(options.seed).randint, self.context.purity_scan)
        on_boundaries = self._search_with_z3(names, boundary_runs(group, self.probes, self.context)) if uses_z3 else ()
        for constants, script in on_boundaries:
            picks = chain(map(forgiving, script), repeat(plain.pick, MAX_DEPTH // 3))
            self._differential_run(pairs, constants, picks, plain.pick, "z3")
        steps = _STEPS_PER_RUN * options.runs // share
        for drawer in chain.from_iterable(repeat((plain, extreme))):
            try:
                constants = drawer.values(group.bound_game.open)
            except OffScript:
                break
            steps -= 1 + self._differential_run(
                pairs, constants, repeat(drawer.pick, MAX_DEPTH + 1), drawer.pick, "fuzz"
            )
            if steps <= 0:
                break

    def _differential_run(
        self,
        pairs: list[tuple[LeafClaim, Any]],
        constants: dict[str, Any],
        picks: Iterable[Picker],
        otherwise: Picker,
        engine: Engine,
    ) -> int:
        """Play one run in exact numbers and again in doubles. Returns its length."""
        (first, double_leaf), names = pairs[0], dict.fromkeys(leaf_claim.contract for leaf_claim, _ in pairs)
        monitors = {
            k: lower_to_python(leaf.monitor)
            for k, (claim, leaf) in enumerate(pairs)
            if claim.is_binding and claim.contract not in self.failures
        }
        broken: list[int] = []

        def monitor(trace: Trace) -> None:
            with self.probes.logging(None):
                for k in list(monitors):
                    try:
                        is_broken = monitors[k](trace)
                    except FAULTS:
                        is_broken = True
                    if is_broken:
                        broken.append(k)
                        del monitors[k]

        with probed_run(self.probes, doubles=False) as exact_log:
            exact = play_out(first.leaf.bound_game, constants, iter(picks), is_a_search=True)
        further = repeat(otherwise, MAX_DEPTH * (exact.end != "depth"))
        with probed_run(self.probes, doubles=True) as log:
            double = play_out(
                double_leaf.bound_game, constants, chain(replay_draws(exact, otherwise), further), monitor, True
            )
        for name in names:
            self.counts[name].update({"run": 1, "edge": engine == "z3"})
        for k in range(len(pairs)) if double.end == "fault" else broken:
            if pairs[k][0].contract not in self.failures | self.undecided:
                self._record_failed_run(*pairs[k], double, engine)
        if exact.end == "over" and double.end == "depth":
            self.overrunning |= names.keys()
        step, fields = first_difference(exact, double)
        if step is not None:
            self.drifting |= names.keys()
            place, splits = self.probes.first_divergence(exact_log, log)
            shown = replace(double, moves=double.moves[: step + 1], unfinished=None)
            example = replace(make_example(shown, "", engine), inputs=plain_by_name(first.inputs))
            self._add_note(Drift(first.contract, False, example, place, splits + fields, step))
        return len(exact.moves)

    def _record_failed_run(self, leaf_claim: LeafClaim, double_leaf: Any, found: Trace, engine: Engine) -> None:
        name = leaf_claim.contract
        claim, double_claim = (_invariant_of(leaf, leaf_claim) for leaf in (leaf_claim.leaf, double_leaf))
        with probed_run(self.probes, doubles=True):
            double = _replay(double_claim, found)
            double = shrink(double, lower_to_python(double_claim.monitor)) if double.failed else double
        if not double.failed or self._cannot_run(name, double.fault):
            return
        logs: list[Log] = []
        with probed_run(self.probes, doubles=False) as log:
            exact = _replay(claim, double)
            logs.append(list(log))
            states = [move.state for move in exact.moves[-1 - leaf_claim.of_step :]]
            sides = last_comparison(claim.function, *states) if len(exact.moves) == len(double.moves) else []
        if exact.failed:
            self.undecided[name] = Obstacle("exact run fails")
            return
        with probed_run(self.probes, doubles=True) as log:
            double = _replay(double_claim, double)
            logs.append(list(log))
            is_crash = double.end == "fault"
            example = (
                crash_of(double, engine).example if is_crash else counterexample(double, double_claim, engine, False)
            )
        (place, splits), (step, fields) = self.probes.first_divergence(*logs), first_difference(exact, double)
        example = replace(example, inputs=plain_by_name(leaf_claim.inputs), shortest=False)
        self.failures[name] = replace(_failure(name, example, place, splits + fields, sides), step=step)

    def _check_exhaustively(self, name: str, leaf_claims: list[LeafClaim]) -> None:
        """Check every state in doubles, since no single run decides a figure or a claim that something can happen."""
        options, contract = self.context.options, self.contracts[name]
        is_in_doubt = name in self.drifting and not all(leaf_claim.is_binding for leaf_claim in leaf_claims)
        states = options.max_states or (_MAX_STATES_IN_DOUBT if is_in_doubt or name in self.uncompared else MAX_STATES)
        lighter = replace(options, engine="exhaustive", max_states=states, sample=None)
        with probed_run(self.probes, doubles=True), self.probes.logging(None):
            result = check(contract, name, lighter, self.context.progress)
        if result.verdict == "refuted" and check(contract, name, lighter, self.context.progress).verdict == "refuted":
            self.undecided[name] = Obstacle("exact run fails")  # The contract was only tested.
        elif result.verdict == "refuted" and result.counterexample:
            exact = check(contract, name, options, self.context.progress).figures if result.figures else []
            moved = [
                Split(a.name, a.exact, b.exact)
                for a, b in zip(exact, result.figures, strict=False)
                if isinstance(a.exact, Fraction) and isinstance(b.exact, Fraction) and a.exact != b.exact
            ]
            self.failures[name] = Drift(name, True, result.counterexample, None, moved)
        elif result.verdict == "proved":
            self.remarks[name]["it holds in every state"] = None
        elif name in self.uncompared:
            self.undecided[name] = (
                f"Under best or strong play, runs are not compared, and {states:,} states in doubles did not settle it."
            )
        elif is_in_doubt and name in self.overrunning:
            self.undecided[name] = (
                f"A run that ends in exact numbers goes on in doubles, and {states:,} states did not settle it."
            )
        elif is_in_doubt:
            self.doubtful.append(name)
            self.remarks[name][f"some runs differ, and it could not be decided within {states:,} states"] = None


def _complexity(inputs: dict[str, Any]) -> tuple[int, str]:
    return len(text := repr(list(plain_by_name(inputs).values()))), text


def _invariant_of(leaf: Any, leaf_claim: LeafClaim) -> Invariant:
    """What one bad run would break: the claim, or else only that no rule raises."""
    bound_game: BoundGame = leaf.bound_game
    return leaf if leaf_claim.is_binding else Invariant(bound_game, NeverStuck())


def _replay(claim: Invariant, trace: Trace) -> Trace:
    return play_out(
        claim.bound_game, trace.constants, replay_draws(trace, forgiving([])), lower_to_python(claim.monitor)
    )


def _failure(name: str, example: Example, place: Place | None, splits: list[Split], exact: list[Any]) -> Drift:
    """`exact` has the sides of the contract's own comparison, which the example has in doubles."""
    shown, sides = {split.text for split in splits}, dict(exact)
    more = [Split(text, sides[text], value) for text, value in example.compared if text in sides.keys() - shown]
    return Drift(name, True, replace(example, compared=[]), place, splits + more)


def check_floats(contracts: Mapping[str, Contract], probes: ComparisonProbes, context: CheckContext) -> Floats:
    return _FloatCheck(contracts, probes, context).run()
