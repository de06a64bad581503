"""`tune`, which searches for settings under which the contracts hold."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ..language.core.errors import UsageError
from .command import command, rerun_arguments
from .options import BUDGETS, CLUSTER, ENGINE, JOBS, POSITIVE, TARGETS, WORDS

if TYPE_CHECKING:
    from ..runner.commands.collection import RunConfig


@command(
    "tune",
    TARGETS,
    click.option(
        "--over",
        multiple=True,
        required=True,
        metavar="NAME=LO:HI:STEP",
        help="A setting, or a cell as FILE:ROW.COLUMN, and its values, also as NAME=a,b,c. Repeatable.",
    ),
    WORDS,
    click.option("--max-points", type=POSITIVE, default=100, metavar="N", help="Points to check, at most."),
    click.option("--batch", type=POSITIVE, default=1, metavar="N", help="Points to check at once, for many workers."),
    click.option("--require-proof", is_flag=True, help="Accept no point at which a contract is only tested."),
    CLUSTER,
    ENGINE,
    JOBS,
    *BUDGETS,
)
def tune_command(
    config: "RunConfig",
    targets: tuple[str, ...],
    over: tuple[str, ...],
    words: tuple[str, ...],
    max_points: int,
    batch: int,
    require_proof: bool,
    cluster: str | None,
    form: str,
) -> int:
    """Search for the smallest change of settings under which the contracts hold.

    A known failure counts as a promise to mend. No file is changed. To resume an interrupted search, run the same
    command again. The exit status is 1 if no settings are found.
    """
    from ..reports.content.commands import command_line
    from ..reports.formats.tuning_json import tuning_json
    from ..reports.terminal.console import Terminal
    from ..reports.terminal.progress import ProgressLine
    from ..reports.terminal.tuning import show_tuning
    from ..runner.commands.tune import MalformedContract, TuneRequest, tune
    from ..runner.project.sweep_grid import parse_grid

    grid, progress = parse_grid(over, config.settings, is_walked=False), ProgressLine()
    require_proof = require_proof or config.configured.get("require_proof", False)
    request = TuneRequest(targets, words, grid, max_points, batch, require_proof, cluster)
    try:
        with tune(request, config, progress.show, progress.tell) as tuning:
            progress.clear()
            if form == "json":
                click.echo(tuning_json(tuning), nl=False)
            else:
                arguments = rerun_arguments(targets, replace(config, settings=tuning.settings))
                chosen = (part for each in words for part in ("-k", each))
                show_tuning(tuning, command_line("check", *arguments, *chosen), Terminal())
    except MalformedContract as malformed:
        progress.clear()
        Terminal(sys.stderr).result(malformed.result, require_proof=False, verbose=False)
        raise UsageError(
            f"{malformed.result.id} gave an error at every point so far. Mend it, leave it out with -k, or narrow "
            "--over to values that the rules can take."
        ) from None
    return tuning.status
