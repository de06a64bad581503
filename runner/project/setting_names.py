"""The names that `--set` and `--over` take: `health` for every model, and `Hero.health` for one."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping

from ...language.core.errors import UsageError, suggest
from ...language.core.runtime import runtime
from ...language.model import Model, find_key, settings_of
from ...language.settings import Reading, Setting
from ...results.listing import Catalogue


def _live_settings() -> Iterator[tuple[type[Model], Setting]]:
    """A class from an earlier import of a module may not have been collected yet."""
    for cls, module in list(runtime.models.items()):
        if sys.modules.get(cls.__module__, False) is module():
            yield from ((cls, setting) for setting in settings_of(cls).values())


def list_names() -> set[str]:
    """Every name of a setting of the models that this process has loaded."""
    return {name for cls, setting in _live_settings() for name in (setting.name, f"{cls.__name__}.{setting.name}")}


def list_declared() -> dict[str, set[Reading | None]]:
    declared: dict[str, set[Reading | None]] = {}
    for _, setting in _live_settings():
        declared.setdefault(f"{setting.owner}.{setting.name}", set()).add(setting.reading)
    return declared


def settings_reached(keys: Collection[str]) -> list[tuple[str, Setting]]:
    """Each setting of a loaded model that one of these names replaces, after that name."""
    return [(key, setting) for cls, setting in _live_settings() if (key := find_key(cls, setting, keys))]


def require_values(given: Iterable[tuple[str, str]]) -> None:
    """Every model that a name reaches must be able to take the value."""
    pairs = list(given)
    reached = settings_reached({key for key, _ in pairs})
    for key, text in pairs:
        for setting in (setting for found, setting in reached if found == key):
            setting.parse_as(key, text)


def require_known(keys: Iterable[str], known: Collection[str]) -> None:
    by_model: dict[str, list[str]] = {}
    for model, _, name in (key.rpartition(".") for key in known):
        by_model.setdefault(model, []).append(name)
    for key in (key for key in keys if key not in known):
        model, dot, name = key.rpartition(".")
        if not dot:
            raise UsageError(f"--set {key}: there is no such setting. {suggest(key, by_model.get('', ()))}")
        if model and model in by_model:
            raise UsageError(f"--set {key}: {model} has no setting {name}. {suggest(name, by_model[model])}")
        near = suggest(model, filter(None, by_model))
        raise UsageError(f"--set {key}: no model with settings is called {model or 'that'}. {near}")


def merge_settings(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """A later `health` replaces an earlier `Hero.health` too, which would otherwise outrank it."""
    return {key: text for key, text in earlier.items() if key.rpartition(".")[2] not in later} | dict(later)


def find_keys(reading: Reading, catalogues: Iterable[Catalogue]) -> list[str] | None:
    """The --set names that change only this reading. None if two models of one name declare it differently."""
    declared = (pair for catalogue in catalogues for pair in catalogue.declared.items())
    namesakes = [(key, each) for key, readings in declared if key.endswith(f".{reading.name}") for each in readings]
    own, others = ({key for key, each in namesakes if (each == reading) is wanted} for wanted in (True, False))
    if not others:
        return [reading.name]
    return sorted(own) if own and own.isdisjoint(others) else None
