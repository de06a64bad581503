"""`odds`, `safe` and `balance`: questions about a game, with no contract."""

from pathlib import Path

from ...language.core.errors import UsageError
from ...results.question import Question
from ...results.types import ERROR, Answer
from ..project.discovery import game_source
from ..workers import question_tasks
from ..workers.balance_tasks import draw_up_sheet
from ..workers.executor import Task
from ..workers.simulation_tasks import simulate
from .collection import OnProgress, RunConfig


def ask(game: str, question: Question, config: RunConfig, on_progress: OnProgress) -> Answer:
    """With no goal, the game may be a function, and the answer is then the distribution of what it returns."""
    is_one_way = question.given or question.kind == "distribution"
    seeks = any(name.endswith(("best_play", "strong_play")) for name in question.policies)
    if question.by is not None and is_one_way and not seeks:
        raise UsageError(
            "--by names the player whose best play is wanted, but --distribution and --given are of one way to play. "
            "Leave it out, and hand any decision to a policy with --policy."
        )
    task: Task
    if question.goal is not None:
        task = (question_tasks.ask, (*game_source(game), question, config.options))
    else:
        source = (Path(game).resolve(), "") if Path(game).is_file() else game_source(game)
        task = (simulate, (*source, question, config.options))
    return _run(task, game, config, on_progress)


def balance(game: str, goal: str, by: int, config: RunConfig, on_progress: OnProgress) -> Answer:
    return _run((draw_up_sheet, (*game_source(game), goal, by, config.options)), game, config, on_progress)


def _run(task: Task, game: str, config: RunConfig, on_progress: OnProgress) -> Answer:
    with config.start_executor() as executor:
        (answer,) = executor.run([task], lambda doing: on_progress(0, 1, {game: doing.get(0, "")}))
    return answer if isinstance(answer, Answer) else Answer(ERROR, message=answer.why)
