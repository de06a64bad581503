"""A worker's one open file, which it can load again under other settings or with other source."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ..language.model import Model
from ..language.programs.link import setting_up
from ..language.settings import Overrides, Reading, overriding
from ..language.source import Source
from ..solvers.programs import finish
from .footprint import BUNDLED_FOLDERS, Reads, is_local
from .loading import Loaded, importable, load
from .planting import planting

_MOST_RELOADS = 100  # The engines' caches keep something of every module that they have seen.


class Spent(BaseException):
    """This process cannot take the task, so a new one must."""


@dataclass
class Desk:
    settings: dict[str, str]
    ways: Mapping[Reading, int] = field(default_factory=dict)
    planted: Sequence[Source] = ()
    file: Path | None = None
    loaded: Loaded | None = None
    stack: ExitStack = field(default_factory=ExitStack)
    reads: Reads = field(default_factory=Reads)  # since the file was opened
    reloads: int = 0
    modules_before: frozenset[str] = field(default_factory=lambda: frozenset(sys.modules))
    packages_before: frozenset[str] = frozenset()  # the file was opened

    def overriding(self) -> AbstractContextManager[Overrides]:
        return overriding(self.settings, self.ways)

    def open(self, file: Path) -> Loaded:
        if file != self.file or self.loaded is None:
            self.close()
            self.file, self.packages_before = file, frozenset(sys.modules)
            self.reads.restart(file)
            self.stack.enter_context(importable(file))
            self.stack.enter_context(planting(self.planted))
            self.stack.callback(self._forget_modules)
            with self.overriding(), setting_up():
                self.loaded = load(file)
                finish()
        return self.loaded

    def _own_modules(self) -> dict[str, str]:
        """The file of each module that the open file has brought in, of the user's or of the bundled systems."""
        files = {
            name: getattr(module, "__dict__", {}).get("__file__") or "" for name, module in list(sys.modules.items())
        }
        return {
            name: file
            for name, file in files.items()
            if file.startswith(BUNDLED_FOLDERS)
            or (name.partition(".")[0] not in self.packages_before and file.endswith(".py") and is_local(file))
        }

    def sources(self) -> list[Path]:
        files = [self.file, *(Path(file).resolve() for file in self._own_modules().values())]
        return [file for file in dict.fromkeys(files) if file]

    def _forget_modules(self) -> None:
        for name in self._own_modules():
            del sys.modules[name]

    def close(self) -> None:
        self.stack.close()
        if self.loaded:
            sys.modules.pop(self.loaded.module.__name__, None)
        self.loaded = None

    def change(
        self, file: Path, settings: dict[str, str], ways: Mapping[Reading, int] = {}, planted: Sequence[Source] = ()
    ) -> None:
        """A model takes its settings when it is built, often on import, so the user's modules must run again."""
        if self.file and (file, settings, ways, planted) != (self.file, self.settings, self.ways, self.planted):
            self.close()
            self.reloads += 1
            if self.reloads > _MOST_RELOADS or any(map(_may_keep_models, sys.modules.keys() - self.modules_before)):
                raise Spent
        self.settings, self.ways, self.planted = settings, ways, planted


def _may_keep_models(name: str) -> bool:
    """Whether a module that stays imported could hand out a model that was built under earlier settings."""
    if name.startswith("ruleproof."):
        return False
    members = getattr(sys.modules[name], "__dict__", {})
    classes = (member if issubclass(type(member), type) else type(member) for member in members.values())
    return is_local(members.get("__file__") or "<none>") or any(issubclass(cls, Model) for cls in classes)
