"""The worker's task for `balance`."""

from pathlib import Path

from ...interpreter.user_errors import FAULTS, located
from ...language.core.errors import UsageError
from ...language.model import find_key, settings_of
from ...results.types import ERROR, Answer
from ...solvers.base.options import Options
from ..project.loader import Loaded
from .mixed_numbers import confirm
from .question_tasks import build_game, look_up_goal, takes_a_player
from .session import WorkerSession
from .tasks import Progress, import_engines


def draw_up_sheet(
    session: WorkerSession, progress: Progress, file: Path, game: str, goal: str, by: int, options: Options
) -> Answer:
    import_engines(fuzzing=True)
    from ...analysis.balance.sheet import Subject, balance_sheet
    from ...analysis.balance.source_text import Workspace, literal_of
    from ...language.instrument.decimals import decimals_as_floats

    def work(loaded: Loaded) -> Answer:
        with session.overriding(), decimals_as_floats():
            played, names = build_game(loaded, game, (), session.settings)
            function = look_up_goal(names, goal)
            changed = [
                each for each in settings_of(names[game]).values() if find_key(names[game], each, session.settings)
            ]
            literals = {each.name: literal_of(getattr(played, each.name), names) for each in changed}
            arguments = ", ".join(f"{name}={text}" for name, text in literals.items() if text and "/" not in text)
            score = goal if takes_a_player(function) else None
            subject = Subject(f"{game}({arguments})", f"lambda s: {goal}(s, {by})" if score else goal, by, score)
            return balance_sheet(subject, Workspace(str(file), names), options, progress)

    try:
        return confirm(session, file, work)
    except UsageError:
        raise
    except FAULTS as fault:
        return Answer(ERROR, message=located(fault))
