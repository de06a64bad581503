"""The worker's task for `odds FILE:function`."""

import ast
import io
import linecache
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...interpreter.user_errors import FAULTS, located
from ...language.core.annotations import signature_of
from ...language.core.errors import UsageError
from ...language.draws.primitives import OUTSIDE_A_RUN
from ...language.simulation.game import Simulation
from ...results.question import Question
from ...results.types import ERROR, Answer
from ...solvers.base.options import Options
from ..project.loader import Loaded
from ..project.scripts import Script
from ..project.setting_names import list_names, require_known
from .mixed_numbers import confirm
from .question_tasks import ask, is_game, pose
from .session import WorkerSession
from .tasks import Progress, import_engines

_ASKS = "differs from run to run"


def result(returned: Any) -> Any:
    """Its name is the histogram's."""
    return returned


def simulate(
    session: WorkerSession, progress: Progress, file: Path, name: str, question: Question, options: Options
) -> Answer:
    """The distribution of what the function returns, with the values of --set as its arguments.

    If the name is a game's, the question is about its length.
    """
    import_engines(fuzzing=False)
    from ...solvers.answer import answer

    def work(loaded: Loaded) -> Answer:
        function = vars(loaded.module).get(name)
        if not callable(function):
            raise UsageError(Script(file).advice_on_function(name))
        arguments = _arguments(name, function, session.settings)
        defaults = {each.name: each.default for each in signature_of(function).parameters.values()}
        if not options.sample and (trials := Script(file).advice_on_trials(name, defaults | arguments)):
            raise UsageError(trials)
        with session.overriding():
            game, given = Simulation(function, (), arguments), replace(question, kind="distribution")
            asked = replace(pose(game, given, vars(loaded.module)), function=result) if question.given else game
            found = answer(asked, options, progress)
        if isinstance(found.message, str) and _ASKS in found.message and found.counterexample:
            place = found.counterexample.place
            if place and "input(" in linecache.getline(place.file, place.line):
                found.message = (
                    f"{place}: This line asks for input. "
                    f"Make the answer a parameter of {name}(), and give it with --set."
                )
        return found

    try:
        with redirect_stdout(io.StringIO()):
            is_about_length = is_game(vars(session.start(file).module).get(name))
        if is_about_length and question.kind == "probability":
            raise UsageError(f"{name} is a game, so it needs a goal: ruleproof odds {file.name}:{name} GOAL.")
        if is_about_length:
            return ask(session, progress, file, name, question, options)
        if question.policies or question.by is not None:
            raise UsageError("--policy and --by are for a game. A function plays by its own rules.")
        return confirm(session, file, work)
    except UsageError:
        raise
    except FAULTS as fault:
        message = located(fault)
        is_playing = OUTSIDE_A_RUN in message or _ASKS in message or isinstance(fault, EOFError)
        return Answer(ERROR, message=(is_playing and Script(file).advice_on_import(name)) or message)


def _arguments(name: str, function: Any, settings: dict[str, str]) -> dict[str, Any]:
    parameters = signature_of(function).parameters
    named = [each for each in parameters.values() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    known = {*list_names(), *(each.name for each in named)}
    for key in settings.keys() - known:
        if key in getattr(function, "__globals__", ()):
            raise UsageError(f"--set {key}: that is a global. To set it, make it a parameter of {name}().")
    require_known(settings, known)
    if missing := [p.name for p in named if p.default is p.empty and p.name not in settings and p.name != "play"]:
        raise UsageError(
            f"{name}() needs a value for {', '.join(missing)}. "
            f"Add {' '.join(f'--set {each}=VALUE' for each in missing)}."
        )
    return {
        key: _value_of(text, getattr(function, "__globals__", {}))
        for key, text in settings.items()
        if key in parameters
    }


def _value_of(text: str, names: dict[str, Any]) -> Any:
    """A Python literal, or a name in the script, or else the text itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return names.get(text, text)
