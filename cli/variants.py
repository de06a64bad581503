"""`sweep` and `mutate`, which check many variants of the rules."""

import sys
import time
from typing import TYPE_CHECKING

import click

from ..language.core.errors import UsageError
from .command import command
from .options import BUDGETS, CLUSTER, ENGINE, JOBS, POSITIVE, TARGETS, WORDS

if TYPE_CHECKING:
    from ..runner.commands.collection import RunConfig


@command(
    "sweep",
    TARGETS,
    click.option(
        "--over",
        multiple=True,
        required=True,
        metavar="NAME=LO:HI:STEP",
        help="A setting and its values, also as NAME=a,b,c. Repeat it for a grid.",
    ),
    WORDS,
    click.option("--report", "reports", multiple=True, metavar="FILE", help="Also write .html, .csv or .json."),
    CLUSTER,
    ENGINE,
    JOBS,
    *BUDGETS,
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
    from ..reports.content.sweep_report import Sweep
    from ..reports.registry import OF_A_SWEEP
    from ..reports.terminal.console import Terminal
    from ..reports.terminal.progress import ProgressLine
    from ..reports.terminal.sweep import show_sweep
    from ..runner.commands.sweep import sweep
    from ..runner.project.output_files import report_format, write_report
    from ..runner.project.sweep_grid import parse_grid

    grid, progress = parse_grid(over, config.settings), ProgressLine()
    files = {file: report_format(file, OF_A_SWEEP) for file in reports}

    with sweep(targets, words, grid, config, cluster, progress.show, progress.tell) as (outcomes, defaults):
        progress.clear()
        found = Sweep.of(grid.values, grid.ranges, config.settings, outcomes, defaults)
        for file, kind in files.items():
            write_report(file, OF_A_SWEEP[kind](found))
        if form == "text":
            show_sweep(found, Terminal())
        else:
            click.echo(OF_A_SWEEP[form](found), nl=False)
    return found.status


@command(
    "mutate",
    TARGETS,
    WORDS,
    click.option("--min-score", metavar="N", help="Exit with 1 unless at least N percent are caught."),
    click.option("--sample", "sample_size", type=POSITIVE, metavar="N", help="Try only N mutants, picked by the seed."),
    click.option("--report", "reports", multiple=True, metavar="FILE", help="Also write .html, .md or .json."),
    CLUSTER,
    JOBS,
    click.option("-v", "--verbose", is_flag=True, help="Show every mutant, and what caught it."),
    *BUDGETS,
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
    from ..reports.content.mutation import Score
    from ..reports.registry import OF_MUTANTS
    from ..reports.terminal.console import Terminal
    from ..reports.terminal.progress import ProgressLine
    from ..runner.commands.mutate import mutate, parse_min_score
    from ..runner.project.output_files import report_format, write_report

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
