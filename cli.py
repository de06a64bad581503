"""The command line: parse, call, print. What is slow to import is imported inside the commands."""

import functools
import io
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from .language.core.errors import UsageError
from .solvers.base.options import CPYTHON_STATES, DEFAULT_MIB, NATIVE_STATES, TIMEOUT, Options, cores

if TYPE_CHECKING:
    from .results.types import Result
    from .runner.commands.collection import RunConfig

INTERRUPTED = 130
_DEFAULTS = Options()
_POSITIVE = click.IntRange(min=1)

_targets = click.argument("targets", nargs=-1, metavar="[TARGET]...")
_words = click.option(
    "-k", "words", multiple=True, metavar="WORDS", help="Only contracts whose id has all these words."
)
_verbose = click.option("-v", "--verbose", is_flag=True, help="Show every run, figure and piece of evidence.")
_engine = click.option(
    "--engine", type=click.Choice(["auto", "fuzz", "z3", "exhaustive"], case_sensitive=False), default="auto"
)
_cluster = click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
_jobs = click.option("--jobs", type=_POSITIVE, metavar="N", help="Worker processes.  [default: one a core]")
_COMMON = (
    click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Replace a setting's default."),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=TIMEOUT,
        metavar="SECONDS",
        help="For one call of a rule.",
    ),
    click.option("--cache/--no-cache", default=True, help="Reuse verdicts and machine code from earlier runs."),
)
_BUDGETS = (
    click.option("--seed", type=int, default=_DEFAULTS.seed, metavar="N", help="For fuzzing and sampling."),
    click.option("--runs", type=_POSITIVE, default=_DEFAULTS.runs, metavar="N", help="Fuzzed runs of a game."),
    click.option(
        "--max-states",
        type=_POSITIVE,
        metavar="N",
        help=f"States or cases to cover.  [default: {NATIVE_STATES:,} in native code, {CPYTHON_STATES:,} in CPython]",
    ),
    click.option(
        "--max-memory",
        type=_POSITIVE,
        metavar="MIB",
        help=f"For a game's states, or a rule.  [default: {DEFAULT_MIB:,}]",
    ),
    click.option(
        "--z3-effort", type=_POSITIVE, default=_DEFAULTS.z3_effort, metavar="N", help="Z3's budget for one attempt."
    ),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="ruleproof")
def main() -> None:
    """Prove or refute a game's design promises, from its rules in plain Python.

    Try `ruleproof check reference`, or `ruleproof check your_contracts.py`.
    """


def _parse_settings(pairs: tuple[str, ...]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals and value):
            raise UsageError(f"--set {pair}: write NAME=VALUE, with no spaces.")
        if settings.setdefault(name, value) != value:
            raise UsageError(f"--set {name} is given twice, with different values. Keep one.")
    return settings


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, so that temporary folders are removed and workers are stopped, as on Ctrl-C."""


def _terminate(*_: object) -> None:
    raise _Terminated


@contextmanager
def _handling_exits() -> Iterator[None]:
    """Bad usage and Ctrl-C end the command with a message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    max_digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)  # An exact figure can have more digits than Python will print.
    on_terminate = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except UsageError as error:
        from .reports.content.values import printable

        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2)
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        sys.exit(128 + signal.SIGTERM)  # A container's first process ignores a signal that it does not handle.
    except KeyboardInterrupt:
        click.echo("\nInterrupted.", err=True)
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        sys.set_int_max_str_digits(max_digits)


def _command(
    name: str, *options: Any, formats: tuple[str, ...] = ("text", "json")
) -> Callable[[Callable[..., int]], click.Command]:
    """Declare a command, whose function is given a `RunConfig` and returns the exit status.

    Users' code runs in a `ProcessPool`, unless another executor's class is passed as `main(obj=...)`.
    """
    form = click.option("--format", "form", type=click.Choice(formats, case_sensitive=False), default="text")
    options = (*options, form, *_COMMON)

    def declare(function: Callable[..., int]) -> click.Command:
        @functools.wraps(function)
        def run(settings: tuple[str, ...], jobs: int | None = None, **given: Any) -> None:
            with _handling_exits():
                from .runner.commands.collection import RunConfig
                from .runner.project.config import config_for
                from .runner.workers.pool import ProcessPool

                context = click.get_current_context()
                source = context.get_parameter_source
                configured = config_for(Path.cwd(), needed=False).flags
                budgets = {key: given.pop(key) for key in ("timeout", "cache", *vars(_DEFAULTS)) if key in given}
                typed = {key: value for key, value in budgets.items() if source(key) is not ParameterSource.DEFAULT}
                config = RunConfig(
                    _parse_settings(settings), jobs or cores(), typed, configured, context.obj or ProcessPool
                )
                sys.exit(function(config, **given))

        return main.command(name)(functools.reduce(lambda f, option: option(f), reversed(options), run))

    return declare


@_command(
    "check",
    _targets,
    _words,
    click.option(
        "--report",
        "reports",
        multiple=True,
        metavar="FILE",
        help="Also write .html, .md, .json, .xml (JUnit) or .sarif.",
    ),
    click.option("--against", metavar="GIT_REF", help="Show what changed since this branch left that one."),
    click.option("--accept-losses", is_flag=True, help="With --against, let a lost promise or proof pass."),
    click.option("--readings", is_flag=True, help="Also check under every other reading of the rules."),
    click.option("--floats", is_flag=True, help="Also run the rules in doubles, aimed at their edges."),
    _engine,
    click.option("--require-proof", is_flag=True, help="Exit with 3 if a contract is only tested."),
    _jobs,
    _verbose,
    *_BUDGETS,
    formats=("text", "json", "github"),
)
def check_command(
    config: "RunConfig",
    targets: tuple[str, ...],
    words: tuple[str, ...],
    reports: tuple[str, ...],
    against: str | None,
    accept_losses: bool,
    readings: bool,
    floats: bool,
    require_proof: bool,
    verbose: bool,
    form: str,
) -> int:
    """Fuzz each contract, then prove, refute or measure it.

    A TARGET is a file, a folder, a module, or a bundled name: muster, director, end_condition, or reference
    for all three. The exit status is 0 if all is well, 1 for a broken promise, 2 for an error and 3 if undecided.
    """
    from .reports.content.check_report import CheckReport
    from .reports.formats import github
    from .reports.formats.check_json import check_json
    from .reports.registry import OF_A_CHECK
    from .reports.terminal.check import show_conclusion, show_result
    from .reports.terminal.console import Terminal
    from .reports.terminal.progress import ProgressLine
    from .runner.commands.check import check
    from .runner.project.git import Commit
    from .runner.project.output_files import add_to_step_summary, report_format, write_report

    terminal, progress = Terminal(), ProgressLine()
    require_proof = require_proof or config.configured.get("require_proof", False)
    files = {file: report_format(file, OF_A_CHECK) for file in reports}
    commit = None if against is None else Commit.named(against)

    def show(result: "Result") -> None:
        progress.clear()
        if form != "json":
            show_result(result, terminal, require_proof, verbose)

    with github.commands_stopped() if form == "github" else nullcontext():
        run = check(
            targets,
            words,
            config,
            against=commit,
            readings=readings,
            floats=floats,
            on_progress=progress.show,
            on_result=show,
        )
        progress.clear()
        check_report = CheckReport.of(run, require_proof, accept_losses, verbose)
        if form == "json":
            click.echo(check_json(check_report, run.results), nl=False)
        else:
            show_conclusion(check_report, terminal)
    for file, kind in files.items():
        write_report(file, OF_A_CHECK[kind](check_report))
    if form == "github":
        click.echo(github.annotations(check_report), nl=False)
        add_to_step_summary(OF_A_CHECK["md"](check_report))
    return check_report.status


@_command("replay", click.argument("file", metavar="RESULTS.json"), _words, _jobs, _verbose, *_BUDGETS)
def replay_command(config: "RunConfig", file: str, words: tuple[str, ...], verbose: bool, form: str) -> int:
    """Rerun the counterexamples of a results file against today's rules.

    Make the file with `ruleproof check --report results.json`. The exit status is 1 while one still fails, and 0 once
    all are mended.
    """
    from .reports.formats.check_json import replays_json
    from .reports.terminal.check import show_replay, show_replay_summary
    from .reports.terminal.console import Terminal
    from .reports.terminal.progress import ProgressLine
    from .results.types import worst
    from .runner.commands.replay import replay

    terminal, progress, replays = Terminal(), ProgressLine(), []
    with closing(replay(file, words, config, progress.show, progress.tell)) as replaying:
        for each in replaying:
            progress.clear()
            replays.append(each)
            if form == "text":
                show_replay(each, terminal, verbose)
    if form == "json":
        click.echo(replays_json(replays))
    else:
        show_replay_summary(replays, file, terminal)
    return worst([each.status for each in replays])


@main.command("init")
def init_command() -> None:
    """Start a project here: a small game, its contracts, the configuration and a CI workflow.

    Nothing is overwritten.
    """
    from .reports.content.values import printable
    from .runner.commands.init import start_project

    with _handling_exits():
        for line in start_project(Path.cwd()):
            click.echo(printable(line))


@_command(
    "sweep",
    _targets,
    click.option(
        "--over",
        multiple=True,
        required=True,
        metavar="NAME=LO:HI:STEP",
        help="A setting and its values, also as NAME=a,b,c. Repeat it for a grid.",
    ),
    _words,
    click.option("--report", "reports", multiple=True, metavar="FILE", help="Also write .html, .csv or .json."),
    _cluster,
    _engine,
    _jobs,
    *_BUDGETS,
    formats=("text", "json", "csv"),
)
def sweep_command(
    config: "RunConfig",
    targets: tuple[str, ...],
    over: tuple[str, ...],
    words: tuple[str, ...],
    reports: tuple[str, ...],
    cluster: str | None,
    form: str,
) -> int:
    """Check contracts over a grid of settings, and show the band where each holds.

    To resume an interrupted sweep, run the same command again. A refuted point is a finding, so the exit status is
    0 unless there is an error (2) or a point is undecided (3).
    """
    from .reports.content.sweep_report import Sweep
    from .reports.registry import OF_A_SWEEP
    from .reports.terminal.console import Terminal
    from .reports.terminal.progress import ProgressLine
    from .reports.terminal.sweep import show_sweep
    from .runner.commands.sweep import sweep
    from .runner.project.output_files import report_format, write_report
    from .runner.project.sweep_grid import parse_grid

    grid, progress = parse_grid(over, config.settings), ProgressLine()
    files = {file: report_format(file, OF_A_SWEEP) for file in reports}

    with sweep(targets, words, grid, config, cluster, progress.show, progress.tell) as outcomes:
        progress.clear()
        found = Sweep.of(grid.values, grid.ranges, config.settings, outcomes)
        for file, kind in files.items():
            write_report(file, OF_A_SWEEP[kind](found))
        if form == "text":
            show_sweep(found, Terminal())
        else:
            click.echo(OF_A_SWEEP[form](found), nl=False)
    return found.status


@_command(
    "mutate",
    _targets,
    _words,
    click.option("--min-score", metavar="N", help="Exit with 1 unless at least N percent are caught."),
    click.option(
        "--sample", "sample_size", type=_POSITIVE, metavar="N", help="Try only N mutants, picked by the seed."
    ),
    click.option("--report", "reports", multiple=True, metavar="FILE", help="Also write .html, .md or .json."),
    _cluster,
    _jobs,
    click.option("-v", "--verbose", is_flag=True, help="Show every mutant, and what caught it."),
    *_BUDGETS,
)
def mutate_command(
    config: "RunConfig",
    targets: tuple[str, ...],
    words: tuple[str, ...],
    min_score: str | None,
    sample_size: int | None,
    reports: tuple[str, ...],
    cluster: str | None,
    verbose: bool,
    form: str,
) -> int:
    """Make small changes to the rules, and show each that no contract notices.

    No file is changed, and nor is any contract. The contracts must pass on the rules as they are.
    """
    from .reports.content.mutation import Score
    from .reports.registry import OF_MUTANTS
    from .reports.terminal.console import Terminal
    from .reports.terminal.progress import ProgressLine
    from .runner.commands.mutate import mutate, parse_min_score
    from .runner.project.output_files import report_format, write_report

    min_percent, progress, started = parse_min_score(min_score), ProgressLine(), time.monotonic()
    files = {file: report_format(file, OF_MUTANTS) for file in reports}
    mutations = mutate(targets, words, sample_size, config, cluster, progress.show, progress.tell)
    progress.clear()
    if mutations.failing:
        for result in mutations.failing:
            Terminal(sys.stderr).result(result, require_proof=False, verbose=False)
        raise UsageError(
            "The contracts must pass before the rules are changed. Mend those above, mark them with @known_failure, "
            "or leave them out with -k."
        )
    score = Score(mutations, min_percent, time.monotonic() - started)
    if form == "json":
        click.echo(OF_MUTANTS["json"](score), nl=False)
    else:
        terminal = Terminal()
        terminal.section(score.section, verbose)
        terminal.line()
        terminal.line(f"{score.headline}, in {score.seconds:.1f} s", "bold")
    for file, kind in files.items():
        write_report(file, OF_MUTANTS[kind](score))
    return score.status


@_command("list", _targets, _words)
def list_command(config: "RunConfig", targets: tuple[str, ...], words: tuple[str, ...], form: str) -> int:
    """Show the contracts, settings, readings and policies."""
    from .reports.content.json_values import listing_json
    from .reports.terminal.console import Terminal
    from .runner.commands.listing import list_contracts

    catalogues = list_contracts(targets, words, config)
    if form == "json":
        click.echo(listing_json(catalogues))
    else:
        Terminal().listing(catalogues)
    return 2 if any(catalogue.failure or catalogue.broken for _, catalogue in catalogues) else 0


def _question(policy_required: bool) -> tuple[Any, ...]:
    policy = click.option(
        "--policy", "policies", multiple=True, required=policy_required, metavar="NAME", help="A policy to play by."
    )
    return (click.argument("game"), click.argument("goal"), policy, *_BUDGETS)


@_command("safe", *_question(policy_required=True), _verbose)
def safe_command(config: "RunConfig", **question: Any) -> int:
    """Search for a constant of the policy that is sure to reach GOAL.

    GAME is a bundled name or file.py:Class. GOAL and the policy are names in its module.
    """
    return _ask(config, odds=False, **question)


@_command(
    "odds",
    *_question(policy_required=False),
    click.option("--sample", type=_POSITIVE, metavar="N", help="Estimate the odds from N games."),
)
def odds_command(config: "RunConfig", **question: Any) -> int:
    """Work out the odds of GOAL: under the policy, and the best where play or a constant is open.

    GAME is a bundled name or file.py:Class. GOAL and the policy are names in its module.
    """
    return _ask(config, odds=True, **question)


def _ask(
    config: "RunConfig", game: str, goal: str, policies: tuple[str, ...], odds: bool, form: str, verbose: bool = False
) -> int:
    from .reports.content.json_values import answer_json
    from .reports.terminal.progress import ProgressLine
    from .runner.commands.question import ask

    progress = ProgressLine()
    answer = ask(game, goal, policies, odds, config, progress.show)
    progress.clear()
    if form == "json":
        click.echo(answer_json(answer, odds))
    else:
        from .reports.terminal.console import Terminal

        Terminal().answer(answer, goal, verbose)
    return answer.status
