"""The worker's tasks for `tune`."""

from pathlib import Path

from ...results.types import Result
from ...solvers.base.options import Options
from ..project.dependencies import Digests
from ..project.environment import Stamp
from .margins import find_margins
from .session import WorkerSession
from .sweep_tasks import decide_at, inputs_of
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
    result, outranked, claims = decide_at(session, progress, settings, file, name, result_id, options)
    return (result, outranked, find_margins(result, claims)), *inputs_of(session)
