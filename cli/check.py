"""`check` and `replay`."""

from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

import click

from .command import command, rerun_arguments, show_error
from .options import BUDGETS, ENGINE, JOBS, POSITIVE, TARGETS, VERBOSE, WORDS

if TYPE_CHECKING:
    from ..results.types import Result
    from ..runner.commands.collection import RunConfig


@command(
    "check",
    TARGETS,
    WORDS,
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
    ENGINE,
    click.option("--sample", type=POSITIVE, metavar="N", help="Estimate each figure from N games."),
    click.option("--require-proof", is_flag=True, help="Exit with 3 if a contract is only tested."),
    click.option("--watch", is_flag=True, help="Check again after each save, until Ctrl-C."),
    JOBS,
    VERBOSE,
    *BUDGETS,
    formats=("text", "json", "github"),
)
def check_command(config: "RunConfig", targets: tuple[str, ...], watch: bool, **given: Any) -> int:
    """Fuzz each contract, then prove, refute or measure it.

    A TARGET is a file, a folder, a module, or a bundled name: muster, director, end_condition, or reference
    for all three. The exit status is 0 if all is well, 1 for a broken promise, 2 for an error and 3 if undecided.
    """
    if not watch:
        return _check(config, targets, **given)
    from ..reports.terminal.progress import ProgressLine
    from ..runner.commands.watch import watch_checks

    watch_checks(targets, config, lambda now: _check(now, targets, **given), show_error, ProgressLine().tell)


def _check(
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
    from ..reports.content.check_report import CheckReport
    from ..reports.formats import github
    from ..reports.formats.check_json import check_json
    from ..reports.registry import OF_A_CHECK
    from ..reports.terminal.check import show_conclusion, show_result
    from ..reports.terminal.console import Terminal
    from ..reports.terminal.progress import ProgressLine
    from ..runner.commands.check import check
    from ..runner.project.git import Commit
    from ..runner.project.output_files import add_to_step_summary, report_format, write_report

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
            courses="html" in files.values(),
            on_progress=progress.show,
            on_result=show,
        )
        progress.clear()
        check_report = CheckReport.of(run, require_proof, accept_losses, verbose, rerun_arguments(targets, config))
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


@command("replay", click.argument("file", metavar="RESULTS.json"), WORDS, JOBS, VERBOSE, *BUDGETS)
def replay_command(config: "RunConfig", file: str, words: tuple[str, ...], verbose: bool, form: str) -> int:
    """Rerun the counterexamples of a results file against today's rules.

    Make the file with `ruleproof check --report results.json`. The exit status is 1 while one still fails, and 0 once
    all are mended.
    """
    from ..reports.formats.check_json import replays_json
    from ..reports.terminal.check import show_replay, show_replay_summary
    from ..reports.terminal.console import Terminal
    from ..reports.terminal.progress import ProgressLine
    from ..results.types import worst
    from ..runner.commands.replay import replay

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
