"""The arguments and flags that several commands take."""

import click

from ..solvers.base.options import CPYTHON_STATES, DEFAULT_MIB, NATIVE_CASES, NATIVE_STATES, TIMEOUT, Options

DEFAULTS = Options()
POSITIVE = click.IntRange(min=1)

TARGETS = click.argument("targets", nargs=-1, metavar="[TARGET]...")
WORDS = click.option("-k", "words", multiple=True, metavar="WORDS", help="Only contracts whose id has all these words.")
VERBOSE = click.option("-v", "--verbose", is_flag=True, help="Show every run, figure and piece of evidence.")
ENGINE = click.option(
    "--engine", type=click.Choice(["auto", "fuzz", "z3", "exhaustive"], case_sensitive=False), default="auto"
)
CLUSTER = click.option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
JOBS = click.option("--jobs", type=POSITIVE, metavar="N", help="Worker processes.  [default: one a core]")
COMMON = (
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
BUDGETS = (
    click.option("--seed", type=int, default=DEFAULTS.seed, metavar="N", help="For fuzzing and sampling."),
    click.option("--runs", type=POSITIVE, default=DEFAULTS.runs, metavar="N", help="Fuzzed runs of a game."),
    click.option(
        "--max-states",
        type=POSITIVE,
        metavar="N",
        help=f"States or cases to cover.  [default: {NATIVE_STATES:,} states or {NATIVE_CASES:,} cases in "
        f"native code, {CPYTHON_STATES:,} in CPython]",
    ),
    click.option(
        "--max-memory",
        type=POSITIVE,
        metavar="MIB",
        help=f"For a game's states, or a rule.  [default: {DEFAULT_MIB:,}]",
    ),
    click.option(
        "--z3-effort", type=POSITIVE, default=DEFAULTS.z3_effort, metavar="N", help="Z3's budget for one attempt."
    ),
)
