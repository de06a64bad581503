"""Model-based testing of an external program, which decides `matches`.

The stages are fuzzing, covering a small game, random runs, and runs at boundary values. The program may have hidden
state, so the claim is proved only if every run of the model has been played in the program.
"""

import math
from itertools import chain, islice, product, repeat
from typing import Any

from ....interpreter.conformance_monitor import ConformanceMonitor
from ....interpreter.external_session import restart_programs
from ....interpreter.random_values import Drawer, random_runs
from ....interpreter.repeatability import is_unrepeatable, unrepeatable
from ....interpreter.shrinker import forgiving, shrink
from ....interpreter.trace import Trace, play_out, replay
from ....language.claims import Matches
from ....language.core.float_mode import is_in_doubles
from ....language.tables.cells import listed
from ....results.evidence import Engine
from ....results.reasons import Limit, Obstacle, Reason
from ...base.compiled_game import compiled_game_of
from ...base.context import CheckContext, ClaimResult, Status
from ...base.counterexample import counterexample, crash_of
from ...fuzz.games import FUZZ_DEPTH
from ...smt.boundary_values import plain_drawer
from ..safety import LONG_RUN, fuzz_runs
from .boundary_runs import boundary_runs
from .transition_cover import Node, Run, build_graph, every_run, every_step

MAX_STEPS = 20_000  # sent to the program, to cover a game
_STEPS_PER_RUN = 200  # steps played at random for each unit of `Options.runs`
_BOUNDARIES_PER_RUN, _STEPS_PAST_BOUNDARY = 3, 8


class _ConformanceCheck:
    def __init__(self, claim: Matches, context: CheckContext) -> None:
        self.claim, self.context = claim, context
        context.purity_scan.add(claim.monitor.program, claim.monitor.condition)
        self.compiled_game, self.monitor = (
            compiled_game_of(claim.bound_game, context),
            ConformanceMonitor(claim.monitor),
        )
        self.max_steps = context.options.max_states or MAX_STEPS
        self.reached = self.cut_short = False
        self.why: Reason = Obstacle("only fuzzed" if context.uses("fuzz") else "program not compiled")

    def decide(self) -> ClaimResult:
        stages: tuple[tuple[Engine, Any], ...] = (
            ("fuzz", self._fuzz),
            ("exhaustive", self._cover),
            ("fuzz", lambda: self._fuzz(rest=True)),
            ("fuzz", self._random_runs),
            ("z3", self._boundary_runs),
        )
        for engine, stage in stages:
            if self.context.uses(engine) and (result := stage()):
                return result  # type: ignore[no-any-return]
        if not self.reached and self.context.uses("fuzz"):
            return ClaimResult(Status.VACUOUS, why=Obstacle("no fuzzed program run"))
        return ClaimResult(Status.LIKELY if self.reached else Status.UNKNOWN, why=self.why)

    def _refute(self, trace: Trace, engine: Engine) -> ClaimResult:
        """The run must fail in a program that has only just started, as it will for whoever replays it."""
        if not is_unrepeatable(trace):
            trace = shrink(trace, self.monitor)
            restart_programs()
            trace = replay(self.claim.bound_game, trace.constants, trace.script, self.monitor)
            if not trace.failed:
                raise unrepeatable()
        self.context.add_evidence(engine, "replayed in program")
        if trace.end == "fault":
            raise crash_of(trace, engine)
        return ClaimResult(Status.FALSE, counterexample(trace, self.claim, engine, shortest=len(trace.moves) == 1))

    def _record_passes(self, traces: list[Trace]) -> None:
        self.reached |= any(trace.checked for trace in traces)
        self.cut_short |= any(trace.end == "depth" for trace in traces)

    def _fuzz(self, rest: bool = False) -> ClaimResult | None:
        trace, passed = fuzz_runs(self.compiled_game, self.context, self.monitor, rest)
        self._record_passes(passed)
        return self._refute(trace, "fuzz") if trace else None

    def _random_runs(self) -> ClaimResult | None:
        """Independent runs. If some hit the depth limit, three long ones: random, always first and always last."""
        bound_game, purity_scan, options = self.claim.bound_game, self.context.purity_scan, self.context.options
        steps, runs = _STEPS_PER_RUN * options.runs, 0
        for trace in random_runs(bound_game, purity_scan, options.seed + 1, FUZZ_DEPTH, self.monitor):
            if trace.failed:
                return self._refute(trace, "fuzz")
            self._record_passes([trace])
            runs += 1
            if (steps := steps - len(trace.moves) - 1) < 0:
                break
        self.context.add_evidence("fuzz", "fuzzed runs", run=runs)
        if not (self.cut_short and runs):
            return None
        depth = min(LONG_RUN, _STEPS_PER_RUN * options.runs // 20)
        traces = list(islice(random_runs(bound_game, purity_scan, options.seed, depth, self.monitor), 1))
        traces += [Drawer(extreme, purity_scan).run(bound_game, depth, self.monitor) for extreme in (min, max)]
        if failed := [trace for trace in traces if trace.failed]:
            return self._refute(min(failed, key=lambda trace: len(trace.moves)), "fuzz")
        self.context.add_evidence("fuzz", "fuzzed long runs", depth, run=len(traces))
        return None

    def _boundary_runs(self) -> ClaimResult | None:
        self.context.progress("edges")
        plain, played = plain_drawer(self.context), set[str]()
        for constants, script in boundary_runs(self.compiled_game, _BOUNDARIES_PER_RUN * self.context.options.runs):
            if (run := repr((constants, script))) not in played:
                played.add(run)
                picks = chain(map(forgiving, script), repeat(plain.pick, _STEPS_PAST_BOUNDARY))
                if (trace := play_out(self.claim.bound_game, constants, picks, self.monitor)).failed:
                    return self._refute(trace, "z3")
                self.reached |= trace.checked
        if played:
            self.context.add_evidence("z3", "boundary runs", run=len(played))
        return None

    def _build_graphs(self) -> list[tuple[dict[str, Any], list[Node]]] | None:
        """The state graph for each value of the open constants, or None if they are too large together."""
        domains, found, left = self.claim.bound_game.open, [], self.max_steps
        if math.prod(domain.size or math.inf for domain in domains.values()) > left:
            return None
        for values in product(*domains.values()):
            constants = dict(zip(domains, values, strict=True))
            if (nodes := build_graph(self.compiled_game, constants, left)) is None:
                return None
            found.append((constants, nodes))
            left -= sum(len(node.steps) for node in nodes)
        return found

    def _cover(self) -> ClaimResult | None:
        self.context.progress("every run")
        self.why = Limit("program steps", self.max_steps)
        if (graphs := self._build_graphs()) is None:
            return None
        all_runs = _all_runs(graphs, self.max_steps)
        runs = [(c, run) for c, nodes in graphs for run in every_step(nodes)] if all_runs is None else all_runs
        left = self.max_steps
        for played, (constants, run) in enumerate(runs):
            if (left := left - run.length) < 0 and all_runs is None:
                self.context.add_evidence("exhaustive", "first program runs", run=played)
                return None
            trace = replay(self.claim.bound_game, constants, run.script, self.monitor)
            if trace.failed:
                return self._refute(trace, "exhaustive")
            if len(trace.moves) != run.length:
                raise unrepeatable()
            self.reached |= trace.checked
        if all_runs is None:
            self.context.add_evidence("exhaustive", "transition cover", state=sum(len(s) - 1 for _, s in graphs))
            return None
        self.context.add_evidence("exhaustive", "all program runs", run=len(all_runs))
        return ClaimResult(Status.TRUE if self.reached else Status.VACUOUS)


def _all_runs(
    graphs: list[tuple[dict[str, Any], list[Node]]], max_steps: int
) -> list[tuple[dict[str, Any], Run]] | None:
    found = []
    for constants, nodes in graphs:
        if (runs := every_run(nodes, max_steps)) is None:
            return None
        found += [(constants, run) for run in runs]
        max_steps -= sum(run.length for run in runs)
    return found


def decide_match(claim: Matches, context: CheckContext) -> ClaimResult:
    if is_in_doubles():
        return ClaimResult(Status.UNKNOWN, why=Obstacle("program in doubles"))
    check = _ConformanceCheck(claim, context)
    result = check.decide()
    if not check.monitor.has_over:
        context.note(f"`{check.monitor.link.command}` has no method over, so when the game ends was not compared.")
    comparer, odds = check.monitor.comparer, check.monitor.odds
    if result.status in (Status.TRUE, Status.LIKELY) and (odds.unreported or not odds.has_reports):
        engine = "exhaustive" if result.status is Status.TRUE else context.evidence[0].engine
        if odds.has_reports:
            context.add_evidence(engine, "some odds unreported", listed(sorted(odds.unreported)))
        else:
            context.add_evidence(engine, "no odds reported")
    if comparer.ignored and result.status is not Status.FALSE:
        context.note(
            f"Only the program has these fields, so they were not compared: {listed(sorted(comparer.ignored))}."
        )
    if (field := comparer.beyond_tolerance) and result.status is Status.TRUE:
        return ClaimResult(Status.LIKELY, why=Obstacle("beyond tolerance", (field,)))
    return result
