"""`init` and `list`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from .command import command, handling_exits, main
from .options import TARGETS, WORDS

if TYPE_CHECKING:
    from ..runner.commands.collection import RunConfig


@main.command("init")
def init_command() -> None:
    """Start a project here: a small game, its contracts, the configuration and a CI workflow.

    Nothing is overwritten.
    """
    from ..reports.content.values import printable
    from ..runner.commands.init import start_project

    with handling_exits():
        for line in start_project(Path.cwd()):
            click.echo(printable(line))


@command("list", TARGETS, WORDS)
def list_command(config: "RunConfig", targets: tuple[str, ...], words: tuple[str, ...], form: str) -> int:
    """Show the contracts, settings, readings and policies."""
    from ..reports.content.json_values import listing_json
    from ..reports.terminal.console import Terminal
    from ..runner.commands.listing import list_contracts

    catalogues = list_contracts(targets, words, config)
    if form == "json":
        click.echo(listing_json(catalogues))
    else:
        Terminal().listing(catalogues)
    return 2 if any(catalogue.failure or catalogue.broken for _, catalogue in catalogues) else 0
