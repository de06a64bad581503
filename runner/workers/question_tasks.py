"""The worker's task for `odds` and `safe` on a game."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from ...interpreter.user_errors import FAULTS, located
from ...language.core.errors import UsageError, suggest
from ...language.domains import OneOf
from ...language.figures import Conditional, figure_of
from ...language.game import Claims, Game
from ...language.instrument.exact_rewrite import make_exact
from ...language.model import find_key, settings_of
from ...language.players import DEFAULT_EFFORT, StrongPlay, best_play, random_play, strong_play
from ...language.policies import Policy
from ...language.settings import literal, pick
from ...results.question import Question
from ...results.types import ERROR, OK, Answer
from ...solvers.base.options import Options
from ..project.loader import Loaded
from ..project.setting_names import list_names, require_known
from .mixed_numbers import confirm
from .session import WorkerSession
from .tasks import Progress, import_engines

_SEEKERS = ("best_play", "strong_play")
_FOR_NUMBERS = "Add --mean or --distribution, or compare it with something."
_FOR_CONDITIONS = "Compare it with something."


def ask(
    session: WorkerSession, progress: Progress, file: Path, game: str, question: Question, options: Options
) -> Answer:
    import_engines(fuzzing=question.kind == "safe")
    from ...solvers.answer import answer
    from ...solvers.sampling.course import at_constants, sample_course

    def work(loaded: Loaded) -> Answer:
        with session.overriding():
            played, names = build_game(loaded, game, question.policies, session.settings, partial(_seeker, question))
            asked = pose(played, question, names)
            found = answer(asked, options, progress)
            if question.with_course and found.status == OK:
                bound_game, best = played._bound_game(), found.figure and found.figure.best
                if best and best[0].example.keys() == bound_game.open.keys():
                    bound_game = at_constants(bound_game, best[0].example)
                found.courses = list(filter(None, [sample_course(bound_game, options.seed)]))
            return found

    try:
        return confirm(session, file, work)
    except UsageError:
        raise
    except FAULTS as fault:
        return Answer(ERROR, message=located(fault))


def is_game(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Game) and value is not Game


def build_game(
    loaded: Loaded,
    game: str,
    policies: tuple[str, ...],
    settings: dict[str, str],
    seekers: Callable[..., Policy] | None = None,
) -> tuple[Claims[Any], dict[str, Any]]:
    """The game with its policies at play, and the names that a goal may have."""
    cls = look_up(vars(loaded.module), game, "game", is_game)
    names = {**vars(sys.modules[cls.__module__]), **vars(loaded.module)}
    seated = [_split_seat(text) for text in policies]
    own = {name: value for name, value in names.items() if isinstance(value, Policy)}
    known = dict.fromkeys(("random_play", *_SEEKERS), random_play) | own
    chosen = [look_up(known, name, "policy", lambda value: isinstance(value, Policy)) for name, _ in seated]
    require_known(settings, {*list_names(), *(name for policy in chosen for name in policy.constants)})
    for setting in settings_of(cls).values():
        if setting.required and not find_key(cls, setting, settings):
            raise UsageError(f"{game} needs a value for {setting.name}. Add --set {setting.name}=VALUE.")
    played = cls()
    for policy, (name, by) in zip(chosen, seated, strict=True):
        if seekers and name in _SEEKERS and name not in own:
            policy = seekers(name, played, names)
        played = played.playing(policy, by, **_constants(policy, settings))
    return played, names


def _split_seat(text: str) -> tuple[str, int | None]:
    seat, equals, name = (part.strip() for part in text.rpartition("="))
    if equals and not (seat.isascii() and seat.isdigit()):
        raise UsageError(f"--policy {text}: write NAME, or the player's number first, as in 1=random_play.")
    return name, int(seat) if equals else None


def _seeker(question: Question, name: str, played: Claims[Any], names: dict[str, Any]) -> Policy:
    """Best or strong play for the question's own goal. Player `by` seeks it, and others oppose it or seek their own."""
    if question.goal is None:
        raise UsageError(f"--policy {name} plays for GOAL, so give one. Or define it in the file, for another goal.")
    goal, by = _goal_of(question.goal, question, names), question.by or 0
    if name == "strong_play" and takes_a_player(names[question.goal]):
        return strong_play(names[question.goal])
    if name == "best_play":
        is_mean = question.kind in ("mean", "distribution")
        return best_play((played.mean(goal) if is_mean else played.probability(goal)).max(by))
    goal = make_exact(goal)

    def score(state: Any, player: int) -> Any:
        return goal(state) if player == by else -goal(state)

    vars(score)["__wrapped__"] = goal  # Scans of what the rules can reach follow this.
    return StrongPlay(score=score, effort=DEFAULT_EFFORT)


def pose(played: Claims[Any], question: Question, names: dict[str, Any]) -> Any:
    """What the solver is asked. With no goal, it is about the game's length."""
    from ...solvers.base.truth_only import truth_only

    goal: Any
    goal, given = (_goal_of(name, question, names) if name else None for name in (question.goal, question.given))
    by: int = question.by or 0
    asked: Any
    if question.kind == "safe":
        asked = played.can_force(goal)
        return replace(asked, goal=truth_only(asked.goal, _FOR_CONDITIONS))
    if question.kind == "probability":
        ((_, asked),) = played.probability(goal, given=given).terms
        if not isinstance(asked, Conditional):
            return replace(asked, function=truth_only(asked.function, _FOR_NUMBERS), push="max", by=by)
        checked = truth_only(asked.goal, _FOR_NUMBERS), truth_only(asked.given, _FOR_CONDITIONS)
        return figure_of(Conditional(asked.bound_game, *checked))
    # A game may have members of its own with these names.
    asked = Claims.distribution(played, goal, given=given) if goal else Claims.lengths(played, given=given)
    asked = replace(asked, given=asked.given and truth_only(asked.given, _FOR_CONDITIONS))
    if question.kind == "distribution":
        return asked
    return asked.mean() if given else asked.mean().max(by).terms[0][1]


def is_goal(value: Any, arguments: int = 1) -> bool:
    code = getattr(value, "__code__", None)
    fits = code is not None and code.co_argcount - len(value.__defaults__ or ()) == arguments
    return fits and value.__module__.split(".")[:2] not in (["ruleproof", "language"], ["dataclasses"])


def takes_a_player(goal: Any) -> bool:
    return is_goal(goal, arguments=2)


def look_up_goal(names: dict[str, Any], name: str) -> Any:
    return look_up(names, name, "goal", lambda value: is_goal(value) or takes_a_player(value))


def _goal_of(name: str, question: Question, names: dict[str, Any]) -> Any:
    """A function of the state alone. One that takes a player is given the question's."""
    if is_goal(goal := look_up_goal(names, name)):
        return goal
    goal, by = make_exact(goal), question.by or 0

    def of_player(state: Any) -> Any:
        return goal(state, by)

    of_player.__name__ = f"{name} for player {by}"
    vars(of_player).update(__signature__=signature(of_player), __wrapped__=goal)
    return of_player


def look_up(names: dict[str, Any], name: str, kind: str, fits: Callable[[Any], bool]) -> Any:
    known = {key: value for key, value in names.items() if fits(value) and not key.startswith("_ruleproof")}
    if name not in known:
        raise UsageError(f"There is no {kind} called {name}. {suggest(name, known)}")
    return known[name]


def _constants(policy: Policy, settings: dict[str, str]) -> dict[str, Any]:
    values = {}
    for name in settings.keys() & policy.constants.keys():
        domain, text = policy.constants[name], settings[name]
        values[name] = pick(name, text, domain.values) if isinstance(domain, OneOf) else literal(text)
        if values[name] not in domain:
            raise UsageError(f"--set {name}={text}: the policy {policy.name} takes {domain}.")
    return values
