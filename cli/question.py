"""`odds` and `safe`."""

from typing import TYPE_CHECKING, Any

import click

from .command import command
from .options import BUDGETS, POSITIVE, VERBOSE

if TYPE_CHECKING:
    from ..runner.commands.collection import RunConfig


def _question(policy_required: bool) -> tuple[Any, ...]:
    policy = click.option(
        "--policy", "policies", multiple=True, required=policy_required, metavar="NAME", help="A policy to play by."
    )
    return (click.argument("game"), click.argument("goal", required=policy_required), policy, *BUDGETS)


@command("safe", *_question(policy_required=True), VERBOSE)
def safe_command(config: "RunConfig", **question: Any) -> int:
    """Search for a constant of the policy that is sure to reach GOAL.

    GAME is a bundled name or file.py:Class. GOAL and the policy are names in its module.
    """
    return _ask(config, odds=False, **question)


@command(
    "odds",
    *_question(policy_required=False),
    click.option("--sample", type=POSITIVE, metavar="N", help="Estimate the odds from N games."),
    VERBOSE,
)
def odds_command(config: "RunConfig", **question: Any) -> int:
    """Work out the odds of what a function returns, or those of GOAL in a game.

    GAME is file.py:function, whose arguments are given with --set. Or it is a bundled name or file.py:Class, and GOAL
    and the policy are names in its module. Where play or a constant is open, the odds are the best there are.
    """
    return _ask(config, odds=True, **question)


def _ask(
    config: "RunConfig",
    game: str,
    goal: str | None,
    policies: tuple[str, ...],
    odds: bool,
    form: str,
    verbose: bool = False,
) -> int:
    from ..reports.content.json_values import answer_json
    from ..reports.terminal.progress import ProgressLine
    from ..runner.commands.question import ask

    progress = ProgressLine()
    answer = ask(game, goal, policies, odds, config, progress.show)
    progress.clear()
    if form == "json":
        click.echo(answer_json(answer, odds))
    else:
        from ..reports.terminal.console import Terminal

        Terminal().answer(answer, goal or "", verbose)
    return answer.status
