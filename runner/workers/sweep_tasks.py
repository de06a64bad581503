"""The worker's tasks for `sweep`."""

from dataclasses import replace
from pathlib import Path

from ...language.core.runtime import runtime
from ...results.listing import Catalogue
from ...results.types import Result
from ...solvers.base.options import Options
from ..project.dependencies import Dependencies, Digests, collect_dependencies, local_files
from ..project.environment import Stamp
from ..project.setting_names import require_values
from ..project.sweep_grid import Grid
from . import tasks
from .session import WorkerSession
from .tasks import Progress


def _prepare(session: WorkerSession, file: Path, settings: dict[str, str]) -> None:
    session.recorder.start_task()
    tasks.import_engines(fuzzing=True)
    session.change(file, settings)


def find_unchanged_stamps(session: WorkerSession, progress: Progress, stamps: set[Stamp]) -> list[Stamp]:
    session.recorder.start_task()
    return [stamp for stamp in stamps if stamp.matches(session.recorder.variables)]


def _inputs(session: WorkerSession) -> tuple[Digests, Stamp]:
    inputs = session.recorder.inputs()
    return local_files(inputs), Stamp.of(inputs, session.recorder.variables)


def inspect_file(
    session: WorkerSession, progress: Progress, settings: dict[str, str], file: Path, grid: Grid
) -> tuple[Catalogue, Dependencies]:
    """A file's catalogue and dependencies. Raises if a model cannot take some value of the grid."""
    _prepare(session, file, settings)
    catalogue = tasks.catalogue(session, progress, file, solving=True)
    require_values([*settings.items(), *((name, value) for name, values in grid.values.items() for value in values)])
    return catalogue, collect_dependencies(file, session.recorder.inputs(), session.modules_before)


def check_at(
    session: WorkerSession,
    progress: Progress,
    settings: dict[str, str],
    file: Path,
    name: str,
    result_id: str,
    options: Options,
) -> tuple[Result, list[str], Digests, Stamp]:
    """A result without runs or cells, the settings that an argument overrode, and the files and variables read."""
    _prepare(session, file, settings)
    if failure := tasks.find_load_failure(session, file, name):
        return Result(result_id, "", "error", message=failure), [], *_inputs(session)
    result, outranked = tasks.decide(session, progress, file, name, result_id, options)
    result.may_rest_on_a_program = runtime.programs.have_run
    result.witnesses, result.counterexample = [], result.counterexample and replace(result.counterexample, steps=[])
    result.searches, result.figures = [], [replace(figure, cells=[]) for figure in result.figures]
    return result, outranked, *_inputs(session)
