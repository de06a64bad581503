"""A worker's one open file, which it loads again for other settings, for other source, or once it has changed."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ...interpreter.external_session import finish
from ...language.core.cached_functions import track_cached_functions
from ...language.core.exact_numbers import forget_conversions, has_changed_copy
from ...language.core.runtime import runtime
from ...language.core.source import Source
from ...language.external.rpc_client import recording_import_calls
from ...language.instrument.cached_results import find_changed_result, forget_results
from ...language.instrument.set_order.dict_iteration import watch_collections
from ...language.model import Model
from ...language.settings import Overrides, Reading, overriding
from ...solvers.base.shared_work import SharedWork
from ..project.dependencies import BUNDLED_FOLDERS, is_local
from ..project.import_hook import instrument_imports
from ..project.input_recorder import InputRecorder
from ..project.loader import Loaded, importable, load
from .isolation import Libraries, Snapshot, restoring_process_state
from .registries import is_registered

_MAX_RELOADS = 100  # The engines' caches keep something of every module that they have seen.


class RestartWorker(BaseException):
    """This process cannot take the task, so a new one must."""


@dataclass
class WorkerSession:
    settings: dict[str, str]
    readings: Mapping[Reading, int] = field(default_factory=dict)
    source_overrides: Sequence[Source] = ()
    file: Path | None = None
    loaded: Loaded | None = None
    stack: ExitStack = field(default_factory=ExitStack)
    recorder: InputRecorder = field(default_factory=InputRecorder)
    reloads: int = 0
    modules_before: frozenset[str] = field(default_factory=lambda: frozenset(sys.modules))
    packages_before: frozenset[str] = frozenset()  # the names in sys.modules before the file was opened
    libraries: Libraries | None = None
    import_changed_a_library: bool = False
    snapshot: Snapshot | None = None  # of the user's modules, as they were once imported
    imported: frozenset[str] = frozenset()  # every module's name, when the snapshot was taken
    has_run: bool = False  # whether users' code may have run since the snapshot was last compared

    def __post_init__(self) -> None:
        self.shared = SharedWork(self._is_as_loaded)  # for the contracts of the open file

    def _is_as_loaded(self) -> bool:
        is_exact = not (runtime.inexact_sites or has_changed_copy())
        return is_exact and self.snapshot is not None and not self.snapshot.has_changed()

    def overriding(self) -> AbstractContextManager[Overrides]:
        """Contracts run inside this."""
        self.has_run = True
        return overriding(self.settings, self.readings)

    def start(self, file: Path) -> Loaded:
        """Open the file at the start of a task, when the task can still be handed to a new process."""
        self.reset()
        self._require_reusable_process(will_import=file != self.file or self.loaded is None)
        return self.open(file)

    def _require_reusable_process(self, will_import: bool) -> None:
        if self.libraries and self.libraries.has_changed():
            raise RestartWorker
        if will_import and (self.import_changed_a_library or self.reloads > _MAX_RELOADS):
            raise RestartWorker

    def reset(self) -> bool:
        """Discard what contracts have left in the user's modules. Returns whether they had left anything."""
        has_run, self.has_run = self.has_run, False
        if not (has_run and self.loaded and self.snapshot):
            return False
        had_cached = self.snapshot.clear_caches()
        if not (self._own_modules(self.imported) or self.snapshot.has_changed() or find_changed_result()):
            return had_cached
        self.close()
        self.reloads += 1
        return True

    def open(self, file: Path) -> Loaded:
        """The file as a fresh import leaves it, whatever has run since."""
        self.reset()
        if file != self.file or self.loaded is None:
            from ...interpreter.randomness.interception import intercept  # It loads NumPy, which only a worker needs.

            self.close()
            intercept()
            track_cached_functions()
            watch_collections()
            self.libraries = self.libraries or Libraries()
            self.file, self.packages_before = file, frozenset(sys.modules)
            self.stack.enter_context(restoring_process_state())
            self.stack.enter_context(runtime.patched(runtime, {"open_files": runtime.open_files + 1}))
            self.stack.enter_context(self.libraries.watching_imports(self.recorder.note_import))
            self.stack.callback(self._note_modules_left)
            self.recorder.start_file()
            self.stack.enter_context(importable(file))
            self.recorder.note_search_path()
            self.stack.enter_context(instrument_imports(self.source_overrides))
            self.stack.callback(self._forget_modules)
            try:
                with overriding(self.settings, self.readings), recording_import_calls():
                    self.loaded = load(file)
                    finish()
            finally:
                self.import_changed_a_library |= self.libraries.has_changed()
                self.import_changed_a_library |= is_registered(file, self.modules_before)
                self.libraries.accept_changes()
            self.imported = frozenset(sys.modules)
            self.snapshot = Snapshot([self.loaded.module, *(sys.modules[name] for name in self._own_modules())])
        self.recorder.use_file()
        return self.loaded

    def _own_modules(self, besides: frozenset[str] = frozenset()) -> dict[str, str]:
        """The file of each module that the open file has imported, if it is the user's or a bundled system."""
        files = {
            name: getattr(module, "__dict__", {}).get("__file__") or ""
            for name, module in list(sys.modules.items())
            if name not in besides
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

    def _note_modules_left(self) -> None:
        members = (getattr(sys.modules[name], "__dict__", {}) for name in sys.modules.keys() - self.packages_before)
        if any(is_local(each.get("__file__") or "<none>") for each in members):
            self.recorder.keep_file()

    def close(self) -> None:
        self.stack.close()
        self.shared.clear()
        forget_results()
        if self.loaded:
            sys.modules.pop(self.loaded.module.__name__, None)
        self.loaded = self.snapshot = None

    def change(
        self,
        file: Path,
        settings: dict[str, str],
        readings: Mapping[Reading, int] = {},
        source_overrides: Sequence[Source] = (),
    ) -> None:
        """Switch settings, readings or source. A model reads them when it is built, so the file is imported again."""
        current = self.file, self.settings, self.readings, self.source_overrides
        if self.file and (file, settings, readings, source_overrides) != current:
            self.close()
            self.reloads += 1
            if any(map(_may_keep_models, sys.modules.keys() - self.modules_before)):
                raise RestartWorker
        self.reset()
        self._require_reusable_process(will_import=self.loaded is None)
        self.settings, self.readings, self.source_overrides = settings, readings, source_overrides


@contextmanager
def worker_session(settings: dict[str, str]) -> Iterator[WorkerSession]:
    """A session in a scope of its own, for a process that goes on afterwards. It leaves no patch or program behind."""
    with runtime.scope(), closing(WorkerSession(settings)) as session:
        runtime.on_exit(forget_conversions)
        yield session


def _may_keep_models(name: str) -> bool:
    """Whether a module that stays imported could hand out a model that was built under earlier settings."""
    if name.startswith("ruleproof."):
        return False
    members = getattr(sys.modules[name], "__dict__", {})
    classes = (member if issubclass(type(member), type) else type(member) for member in members.values())
    return is_local(members.get("__file__") or "<none>") or any(issubclass(cls, Model) for cls in classes)
