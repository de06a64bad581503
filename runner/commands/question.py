"""`ruleproof odds` and `ruleproof safe`: one question about a game, with no contract."""

from pathlib import Path

from ...language.core.errors import UsageError
from ...results.types import ERROR, Answer
from ..project.discovery import game_source
from ..workers import tasks
from ..workers.executor import Task
from ..workers.simulation_tasks import simulate
from .collection import OnProgress, RunConfig


def ask(
    game: str, goal: str | None, policies: tuple[str, ...], odds: bool, config: RunConfig, on_progress: OnProgress
) -> Answer:
    """The odds of the goal if `odds`, or else a search for a constant of the policy that is sure to reach it.

    With no goal, the game is a function, and the answer is the distribution of what it returns.
    """
    task: Task
    if goal is not None:
        task = (tasks.ask, (*game_source(game), goal, policies, odds, config.options))
    elif policies:
        raise UsageError("--policy is for a game with a GOAL. A function plays by its own rules.")
    else:
        source = (Path(game).resolve(), "") if Path(game).is_file() else game_source(game)
        task = (simulate, (*source, config.options))
    with config.start_executor() as executor:
        (answer,) = executor.run([task], lambda doing: on_progress(0, 1, {game: doing.get(0, "")}))
    return answer if isinstance(answer, Answer) else Answer(ERROR, message=answer.why)
