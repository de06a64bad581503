"""`odds`, `safe` and `balance`."""

from typing import TYPE_CHECKING, Any

import click

from .command import command
from .options import BUDGETS, POSITIVE, VERBOSE

if TYPE_CHECKING:
    from ..runner.commands.collection import RunConfig


def _question(policy_required: bool) -> tuple[Any, ...]:
    policy = click.option(
        "--policy",
        "policies",
        multiple=True,
        required=policy_required,
        metavar="NAME",
        help="A policy to play by: your own, random_play, best_play or strong_play. N=NAME gives it to player N alone.",
    )
    return (click.argument("game"), click.argument("goal", required=policy_required), policy, *BUDGETS)


@command("safe", *_question(policy_required=True), VERBOSE)
def safe_command(config: "RunConfig", **question: Any) -> int:
    """Search for a constant of the policy that is sure to reach GOAL.

    GAME is a bundled name or file.py:Class. GOAL and the policy are names in its module.
    """
    return _ask(config, "safe", **question)


@command(
    "odds",
    *_question(policy_required=False),
    click.option("--sample", type=POSITIVE, metavar="N", help="Estimate the odds from N games."),
    click.option("--mean", is_flag=True, help="The mean of GOAL at the end; with no GOAL, of the length."),
    click.option("--distribution", is_flag=True, help="The odds of each value of GOAL; with no GOAL, of each length."),
    click.option("--given", metavar="NAME", help="Count only the games that reach this."),
    click.option("--by", type=click.IntRange(min=0), metavar="N", help="The player who seeks it.  [default: 0]"),
    click.option("--report", "reports", multiple=True, metavar="FILE", help="Also write .html or .json."),
    VERBOSE,
)
def odds_command(config: "RunConfig", mean: bool, distribution: bool, **question: Any) -> int:
    """Work out the odds of what a function returns, or those of GOAL in a game.

    GAME is file.py:function, whose arguments are given with --set. Or it is a bundled name or file.py:Class, and GOAL
    and the policy are names in its module. Where play or a constant is open, the odds are the best there are.
    """
    return _ask(config, "distribution" if distribution else "mean" if mean else "probability", **question)


@command(
    "balance",
    click.argument("game"),
    click.argument("goal"),
    click.option("--by", type=click.IntRange(min=0), default=0, metavar="N", help="The player who seeks GOAL."),
    click.option("--sample", type=POSITIVE, metavar="N", help="Solve nothing: estimate each line from N games."),
    click.option("--report", "reports", multiple=True, metavar="FILE", help="Also write .html or .json."),
    *BUDGETS,
    VERBOSE,
)
def balance_command(
    config: "RunConfig", game: str, goal: str, by: int, reports: tuple[str, ...], verbose: bool, form: str
) -> int:
    """Weigh skill, simple rules, options and seats in a game, with no contract written.

    GAME is a bundled name or file.py:Class. GOAL is a function in its module: of the state, or of that and a player.
    """
    from ..reports.content.balance import balance_json
    from ..reports.registry import OF_A_BALANCE
    from ..reports.terminal.balance import show_balance
    from ..reports.terminal.console import Terminal
    from ..reports.terminal.progress import ProgressLine
    from ..runner.commands.question import balance
    from ..runner.project.output_files import report_format, write_report

    files, progress = {file: report_format(file, OF_A_BALANCE) for file in reports}, ProgressLine()
    answer = balance(game, goal, by, config, progress.show)
    progress.clear()
    if form == "json":
        click.echo(balance_json(answer))
    else:
        show_balance(answer, Terminal(), verbose)
    for file, extension in files.items():
        write_report(file, OF_A_BALANCE[extension](answer, f"{game} {goal}"))
    return answer.status


def _ask(
    config: "RunConfig",
    kind: Any,
    game: str,
    form: str,
    verbose: bool = False,
    reports: tuple[str, ...] = (),
    **named: Any,
) -> int:
    from ..reports.content.json_values import answer_json
    from ..reports.registry import OF_AN_ANSWER
    from ..reports.terminal.progress import ProgressLine
    from ..results.question import Question
    from ..runner.commands.question import ask
    from ..runner.project.output_files import report_format, write_report

    files = {file: report_format(file, OF_AN_ANSWER) for file in reports}
    progress, question = ProgressLine(), Question(kind, with_course="html" in files.values(), **named)
    answer = ask(game, question, config, progress.show)
    progress.clear()
    if form == "json":
        click.echo(answer_json(answer, odds=kind != "safe"))
    else:
        from ..reports.terminal.console import Terminal

        Terminal().answer(answer, question.goal or "", verbose)
    for file, extension in files.items():
        write_report(file, OF_AN_ANSWER[extension](answer, " ".join(filter(None, (game, question.goal)))))
    return answer.status
