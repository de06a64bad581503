"""Setting the caller's process up as a worker is, for the length of one call."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ..language.claims import Claim
from ..language.core.errors import ModelError, RuleproofError, UsageError, suggest
from ..language.core.exact_numbers import forget_conversions
from ..language.core.runtime import runtime
from ..language.figures import Distribution, Figure
from ..language.instrument.cached_results import forget_results
from ..reports.content.reasons import message_text
from ..reports.terminal.console import text_of_example
from ..results.types import OK, Answer, Result
from ..runner.project.import_hook import instrument_imports
from ..runner.workers.mixed_numbers import confirm_outcome
from ..runner.workers.tasks import import_engines
from ..runner.workers.worker import set_interpreter_limits
from ..solvers.answer import answer
from ..solvers.base.options import Options
from ..solvers.check import check_claim
from ..solvers.distribution.tabulation import Tabulation
from .live_rules import LiveRules
from .solutions import SolvedClaim, SolvedDistribution, SolvedFigure

_OPTIONS = ("sample", "seed", "runs", "max_states", "max_memory", "z3_effort")


def solve_here(x: object, given: dict[str, Any]) -> SolvedFigure | SolvedDistribution | SolvedClaim:
    options, kept = _checked(given), list[Tabulation]()
    if runtime.drawing or runtime.is_compiling:
        raise ModelError("solve() is for code outside rules and contracts. In a contract, return the claim.")
    if isinstance(x, Claim):
        result: Result = _confirmed(x, lambda: check_claim(x, options))
        if result.verdict == "error":
            raise ModelError(_explain(result))
        return SolvedClaim(result)
    if not isinstance(x, Figure | Distribution):
        raise UsageError(
            f"solve() takes a figure, a distribution or a claim, such as game.probability(won), and not {x!r}."
        )
    found: Answer = _confirmed(x, lambda: answer(x, options, lambda _: None, kept.append))
    if found.status != OK:
        raise RuleproofError(_explain(found))
    return SolvedFigure(found) if isinstance(x, Figure) else SolvedDistribution(x, kept[0], found)


def _checked(given: dict[str, Any]) -> Options:
    for name, value in given.items():
        if name not in _OPTIONS:
            raise UsageError(f"solve() has no option {name}. {suggest(name, _OPTIONS)}")
        if type(value) is not int or (value < 1 and name != "seed"):
            raise UsageError(f"solve() takes a whole number from 1 up for {name}, not {value!r}.")
    return Options(**given)


def _explain(outcome: Result | Answer) -> str:
    run = outcome.counterexample
    return message_text(outcome.message or "") + (f"\n{text_of_example(run)}" if run and run.steps else "")


def _confirmed(root: object, work: Callable[[], Any]) -> Any:
    def run_in(arithmetic: AbstractContextManager[None]) -> Any:
        with arithmetic, rules.instrumented():
            return work()

    with _worker_like(root) as rules:
        return confirm_outcome(run_in(nullcontext()), (), run_in)


@contextmanager
def _worker_like(root: object) -> Iterator[LiveRules]:
    """The caller may change any data between two calls, so nothing that was learnt of it is kept."""
    with runtime.scope():
        runtime.on_exit(forget_conversions)
        runtime.on_exit(forget_results)
        runtime.patch(runtime, "open_files", 0)
        import_engines(fuzzing=True)
        set_interpreter_limits()
        with nullcontext() if runtime.source_overrides else instrument_imports(()):
            rules = LiveRules(root)
            rules.intercept_luck_and_time()
            yield rules
