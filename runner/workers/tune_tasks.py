"""The worker's tasks for `tune`. Their `settings` may name cells of tables too."""

from pathlib import Path

from ...interpreter.user_errors import FAULTS
from ...language.core.errors import UsageError
from ...results.types import Result
from ...solvers.base.options import Options
from ..project.dependencies import Digests
from ..project.environment import Stamp
from ..project.table_cells import FoundCell, replacing_cells
from .margins import find_margins
from .session import WorkerSession
from .sweep_tasks import decide_at, inputs_of, prepare
from .tasks import Progress


def measure_at(
    session: WorkerSession,
    progress: Progress,
    settings: dict[str, str],
    file: Path,
    name: str,
    result_id: str,
    options: Options,
) -> tuple[tuple[Result, list[str], dict[str, float]], Digests, Stamp]:
    """As `sweep_tasks.check_at`, with the contract's margins in the outcome."""
    with replacing_cells(settings):
        result, outranked, claims = decide_at(session, progress, settings, file, name, result_id, options)
    return (result, outranked, find_margins(result, claims)), *inputs_of(session)


def find_cells(
    session: WorkerSession, progress: Progress, attempts: list[dict[str, str]], file: Path, cells: dict[str, list[str]]
) -> list[FoundCell]:
    """Those of the `cells` that the file reads as it is imported, under the first settings with which it can be."""
    for attempt in attempts:
        prepare(session, file, settings := attempt | dict.fromkeys(cells, ""))
        try:
            with replacing_cells(settings, cells) as found:
                session.start(file)
        except UsageError:
            raise
        except FAULTS:
            continue
        return found
    return []


def suggest_point(
    session: WorkerSession,
    progress: Progress,
    settings: dict[str, str],
    file: Path,
    names: list[str],
    choices: dict[str, tuple[list[str], list[int]]],
    options: Options,
) -> dict[str, int] | None:
    """Z3's cheapest choice of values under which the named contracts hold, by position."""
    prepare(session, file, settings)
    from ...solvers.smt.setting_synthesis import Choices, synthesise

    progress("Z3")
    with replacing_cells(settings):
        try:
            contracts = session.start(file).contracts
        except FAULTS:
            return None
        with session.overriding():
            named = [contracts[name] for name in names if name in contracts]
            return synthesise(named, {name: Choices(*each) for name, each in choices.items()}, options.z3_effort)
