"""The worker's tasks for `check`, `list`, `replay`, `odds` and `safe`. Users' code runs only inside a task."""

import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ...interpreter.user_errors import FAULTS, located, place_of, where
from ...language.core.errors import UsageError, suggest
from ...language.core.exact_numbers import has_changed_copy
from ...language.core.runtime import runtime
from ...language.domains import OneOf
from ...language.game import Game
from ...language.model import Model, find_key, settings_of
from ...language.policies import Policy
from ...language.settings import Setting, literal, pick, spelling
from ...results.listing import Catalogue, ContractEntry, ModelEntry, PolicyEntry, SettingEntry
from ...results.stored_counterexample import StoredCounterexample
from ...results.types import ERROR, Answer, Replay, Result
from ...solvers.base.options import Options
from ..project.loader import Loaded
from ..project.setting_names import list_declared, list_names, require_known, require_values
from .mixed_numbers import confirm
from .session import WorkerSession

Progress = Callable[[str], None]

_SELF_REFUTED = (
    "This fails only after earlier calls have changed a value that outlives them, such as a list at the top of the "
    "file. Work on a copy, as in `deck = list(DECK)`, or keep what changes in the state."
)


def import_engines(fuzzing: bool) -> None:
    """Call this before the user's folders are on the path, where a file of theirs could hide a library."""
    if "ruleproof.solvers.check" not in sys.modules or (fuzzing and "hypothesis" not in sys.modules):
        import_module("...solvers.check", __package__)
        # Before Hypothesis is imported: from Python 3.14 on, it warns if the holder of its generator is frozen.
        gc.freeze()
        runtime.on_exit(gc.unfreeze)
        if fuzzing:
            import_module("hypothesis.strategies")


def catalogue(session: WorkerSession, progress: Progress, file: Path, solving: bool) -> Catalogue:
    """List the contracts, models and policies of a file."""
    if solving:
        import_engines(fuzzing=True)
    try:
        loaded = session.start(file)
    except UsageError:
        raise
    except FAULTS as fault:
        in_the_code = isinstance(fault, SyntaxError | NameError)
        return Catalogue(failure=located(fault), places={"": where(fault)}, lacks_something=not in_the_code)
    found = Catalogue(broken=loaded.broken, places=loaded.places, openings=loaded.openings)
    found.setting_names, found.declared, found.sources = list_names(), list_declared(), session.sources()
    for name, contract in loaded.contracts.items():
        found.contracts.append(
            ContractEntry(name, contract.promise, contract.known_failure, place_of(contract.function))
        )
    require_values(session.settings.items())
    named = [*vars(loaded.module).values(), *(v for c in loaded.contracts.values() for v in c.fixed.values())]
    classes = (type(value) if isinstance(value, Model) else value for value in named)
    models = [cls for cls in classes if isinstance(cls, type) and issubclass(cls, Model) and cls not in (Model, Game)]
    found.models = [
        ModelEntry(cls.__name__, [_setting_entry(cls, s, session.settings) for s in settings_of(cls).values()])
        for cls in dict.fromkeys(models)
    ]
    policies = dict.fromkeys(value for value in named if isinstance(value, Policy))
    found.policies = [PolicyEntry(p.name, p.decision, {n: str(d) for n, d in p.constants.items()}) for p in policies]
    return found


def _setting_entry(cls: type[Model], setting: Setting, texts: dict[str, str]) -> SettingEntry:
    key = find_key(cls, setting, texts)
    default = texts[key] if key else None if setting.required else spelling(setting.default)
    return SettingEntry(setting.name, default, list(map(spelling, setting.choices)), bool(setting.readings))


def find_load_failure(session: WorkerSession, file: Path, name: str) -> str | None:
    """Why a contract cannot be run, now that its file has been loaded with other settings or other source."""
    try:
        loaded = session.open(file)
    except UsageError:
        raise
    except FAULTS as fault:
        return located(fault)
    return loaded.broken.get(name, None if name in loaded.contracts else "The contract is not defined here.")


def check(
    session: WorkerSession,
    progress: Progress,
    file: Path,
    name: str,
    result_id: str,
    options: Options,
    earlier: Sequence[StoredCounterexample],
) -> Result:
    result, outranked = decide(session, progress, file, name, result_id, options, earlier)
    for key in outranked:
        setting = key.rpartition(".")[2]
        result.notes.append(f"--set {key}={session.settings[key]} gave way where the contract gives {setting} itself.")
    return result


def decide(
    session: WorkerSession,
    progress: Progress,
    file: Path,
    name: str,
    result_id: str,
    options: Options,
    earlier: Sequence[StoredCounterexample] = (),
) -> tuple[Result, list[str]]:
    """A contract's result, and the settings that an explicit argument overrode."""
    import_engines(fuzzing=True)
    if earlier:
        from ...solvers.replay import recheck

        run_check: Callable[..., Result] = partial(recheck, earlier)
    else:
        from ...solvers import check as solver

        run_check = partial(solver.check, shared=session.shared)
    outranked: set[str] = set()

    def work(loaded: Loaded) -> Result:
        with session.overriding() as overrides:
            result = run_check(loaded.contracts[name], result_id, options, progress)
        if runtime.inexact_sites or has_changed_copy() or runtime.met_machine_limit:  # Shared work logs nothing.
            session.shared.clear()
        result.readings, result.openings = list(overrides.readings), list(overrides.openings)
        result.settings = {name: text for name, text in session.settings.items() if name in overrides.applied}
        outranked.update(overrides.outranked)
        if result.counterexample and (fresh := session.open(file)) is not loaded:  # The check changed shared data.
            from ...solvers.replay import replay_stored

            with session.overriding():
                again = replay_stored(
                    StoredCounterexample.of(result.counterexample), fresh.contracts[name], result_id, options, progress
                )
            if again.outcome == "mended":
                return replace(result, verdict="error", counterexample=None, message=f"{result.place}: {_SELF_REFUTED}")
        return result

    return confirm(session, file, work), sorted(outranked)


def replay(
    session: WorkerSession,
    progress: Progress,
    file: Path,
    name: str,
    result_id: str,
    options: Options,
    stored: StoredCounterexample,
) -> Replay:
    import_engines(fuzzing=True)
    from ...solvers.replay import replay_stored

    contract = session.start(file).contracts[name]
    with session.overriding():
        found = replay_stored(stored, contract, result_id, options, progress)
    found.result.settings = session.settings
    return found


def ask(
    session: WorkerSession,
    progress: Progress,
    file: Path,
    game: str,
    goal: str,
    policies: tuple[str, ...],
    odds: bool,
    options: Options,
) -> Answer:
    """Answer the command `odds`, or the command `safe` if `odds` is false."""
    import_engines(fuzzing=not odds)
    from ...solvers import check as solver

    def work(loaded: Loaded) -> Answer:
        names = vars(loaded.module)
        cls = _look_up(names, game, "game", lambda v: isinstance(v, type) and issubclass(v, Game) and v is not Game)
        names = {**vars(sys.modules[cls.__module__]), **names}
        condition = _look_up(names, goal, "goal", _is_goal)
        chosen = [_look_up(names, name, "policy", lambda value: isinstance(value, Policy)) for name in policies]
        require_known(session.settings, {*list_names(), *(name for policy in chosen for name in policy.constants)})
        for setting in settings_of(cls).values():
            if setting.required and not find_key(cls, setting, session.settings):
                raise UsageError(f"{game} needs a value for {setting.name}. Add --set {setting.name}=VALUE.")
        with session.overriding():
            played = cls()
            for policy in chosen:
                played = played.playing(policy, **_constants(policy, session.settings))
            question = played.probability(condition).max().terms[0][1] if odds else played.can_force(condition)
            return solver.answer(question, options, progress)

    try:
        return confirm(session, file, work)
    except UsageError:
        raise
    except FAULTS as fault:
        return Answer(ERROR, message=located(fault))


def _is_goal(value: Any) -> bool:
    code = getattr(value, "__code__", None)
    one_argument = code is not None and code.co_argcount - len(value.__defaults__ or ()) == 1
    return one_argument and value.__module__.split(".")[:2] not in (["ruleproof", "language"], ["dataclasses"])


def _look_up(names: dict[str, Any], name: str, kind: str, fits: Callable[[Any], bool]) -> Any:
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
