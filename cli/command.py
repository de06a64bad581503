"""What every command does: reading its configuration, and ending with a status and no traceback."""

import functools
import io
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..language.core.errors import UsageError
from ..solvers.base.options import cores
from .options import COMMON, DEFAULTS

if TYPE_CHECKING:
    from ..runner.commands.collection import RunConfig

INTERRUPTED = 130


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


def rerun_arguments(targets: tuple[str, ...], config: "RunConfig") -> list[str]:
    """What a later check must be given to reach the same verdicts."""
    arguments = [f"./{target}" if target.startswith("-") else target for target in targets]
    for name, text in config.settings.items():
        arguments += ["--set", f"{name}={text}"]
    for name, value in config.typed.items():
        arguments += [f"--{name.replace('_', '-')}", str(value)] * (name != "cache")
    return arguments


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, so that temporary folders are removed and workers are stopped, as on Ctrl-C."""


def _terminate(*_: object) -> None:
    raise _Terminated


def show_error(error: UsageError) -> None:
    from ..reports.content.values import printable

    click.echo(f"Error: {printable(str(error))}", err=True)


@contextmanager
def handling_exits() -> Iterator[None]:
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
        show_error(error)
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


def command(
    name: str, *options: Any, formats: tuple[str, ...] = ("text", "json")
) -> Callable[[Callable[..., int]], click.Command]:
    """Declare a command, whose function is given a `RunConfig` and returns the exit status.

    Users' code runs in a `ProcessPool`, unless another executor's class is passed as `main(obj=...)`.
    """
    form = click.option("--format", "form", type=click.Choice(formats, case_sensitive=False), default="text")
    options = (*options, form, *COMMON)

    def declare(function: Callable[..., int]) -> click.Command:
        @functools.wraps(function)
        def run(settings: tuple[str, ...], jobs: int | None = None, **given: Any) -> None:
            with handling_exits():
                from ..runner.commands.collection import RunConfig
                from ..runner.project.config import config_for
                from ..runner.workers.pool import ProcessPool

                context = click.get_current_context()
                source = context.get_parameter_source
                configured = config_for(Path.cwd(), needed=False).flags
                budgets = {key: given.pop(key) for key in ("timeout", "cache", *vars(DEFAULTS)) if key in given}
                typed = {key: value for key, value in budgets.items() if source(key) is not ParameterSource.DEFAULT}
                config = RunConfig(
                    _parse_settings(settings), jobs or cores(), typed, configured, context.obj or ProcessPool
                )
                sys.exit(function(config, **given))

        return main.command(name)(functools.reduce(lambda f, option: option(f), reversed(options), run))

    return declare
