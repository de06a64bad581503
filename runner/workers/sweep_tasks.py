"""The worker's tasks for `sweep`, and those that `tune` shares with it."""

from dataclasses import replace
from pathlib import Path

from ...interpreter.user_errors import FAULTS
from ...language.core.runtime import runtime
from ...language.settings import Setting, spelling
from ...results.listing import Catalogue
from ...results.types import Interval, Result
from ...solvers.base.options import Options
from ..project.dependencies import Dependencies, Digests, collect_dependencies, local_files
from ..project.environment import Stamp
from ..project.setting_names import require_values, settings_reached
from ..project.sweep_grid import Grid
from . import tasks
from .measured_claims import MeasuredClaim, pair_claims_with_figures
from .promised_ranges import find_promised_ranges
from .session import WorkerSession
from .tasks import Progress

# A result, the settings that gave way to an explicit argument, and what the claim asks of each figure.
Outcome = tuple[Result, list[str], dict[str, Interval]]


def prepare(session: WorkerSession, file: Path, settings: dict[str, str]) -> None:
    session.recorder.start_task()
    tasks.import_engines(fuzzing=True)
    session.change(file, settings)


def find_unchanged_stamps(session: WorkerSession, progress: Progress, stamps: set[Stamp]) -> list[Stamp]:
    session.recorder.start_task()
    return [stamp for stamp in stamps if stamp.matches(session.recorder.variables)]


def inputs_of(session: WorkerSession) -> tuple[Digests, Stamp]:
    inputs = session.recorder.inputs()
    return local_files(inputs), Stamp.of(inputs, session.recorder.variables)


def inspect_file(
    session: WorkerSession, progress: Progress, settings: dict[str, str], file: Path, grid: Grid
) -> tuple[Catalogue, Dependencies]:
    """A file's catalogue and dependencies. Raises if a model cannot take some value of the grid."""
    prepare(session, file, settings)
    catalogue = tasks.catalogue(session, progress, file, solving=True)
    require_values([*settings.items(), *((name, value) for name, values in grid.values.items() for value in values)])
    return catalogue, collect_dependencies(file, session.recorder.inputs(), session.modules_before)


def find_defaults(
    session: WorkerSession, progress: Progress, settings: dict[str, str], file: Path, grid: Grid
) -> dict[str, set[str | None]]:
    """The defaults of each swept setting, in the models that it reaches. None stands for one that is not known.

    The file is imported with no swept value, since one default may be worked out from another.
    """
    prepare(session, file, settings)
    try:
        session.start(file)
    except FAULTS:
        return {name: {None} for name in grid.values}
    found: dict[str, set[str | None]] = {name: set() for name in grid.values}
    for name, setting in settings_reached({*settings, *grid.values}):
        if name in found:
            found[name].add(_default_as_swept(setting, grid.values[name]))
    return found


def _default_as_swept(setting: Setting, values: list[str]) -> str | None:
    """Spelt as the grid spells it, if it is there: 0.5 may have been typed as 1/2."""
    if setting.required:
        return None
    return next((text for text in values if setting.parse(text) == setting.default), spelling(setting.default))


def check_at(
    session: WorkerSession,
    progress: Progress,
    settings: dict[str, str],
    file: Path,
    name: str,
    result_id: str,
    options: Options,
) -> tuple[Outcome, Digests, Stamp]:
    """An outcome, and the files and variables that were read."""
    result, outranked, claims = decide_at(session, progress, settings, file, name, result_id, options)
    return (result, outranked, find_promised_ranges(claims)), *inputs_of(session)


def decide_at(
    session: WorkerSession,
    progress: Progress,
    settings: dict[str, str],
    file: Path,
    name: str,
    result_id: str,
    options: Options,
) -> tuple[Result, list[str], list[MeasuredClaim]]:
    """A result without runs or plots, the settings that gave way, and the claims that its figures belong to."""
    prepare(session, file, settings)
    if failure := tasks.find_load_failure(session, file, name):
        return Result(result_id, "", "error", message=failure), [], []
    result, outranked = tasks.decide(session, progress, file, name, result_id, options)
    result.may_rest_on_a_program = runtime.programs.have_run
    result.witnesses, result.counterexample = [], result.counterexample and replace(result.counterexample, steps=[])
    result.searches, result.figures = [], [replace(figure, cells=[]) for figure in result.figures]
    result.histograms, result.courses = [], []
    if not result.figures or result.may_rest_on_a_program:
        return result, outranked, []
    contract = session.open(file).contracts[name]
    with session.overriding():
        return result, outranked, pair_claims_with_figures(contract, result.figures)
