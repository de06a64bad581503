"""Recording what users' code reads, as it reads it, through audit events, an import finder and a few patches.

A read counts unless the call stack shows that ruleproof made it for itself. It counts for as long as its value could
be remembered: until the process ends if an installed package took part, and otherwise until the user's file is closed.
"""

import functools
import glob
import importlib.util
import os
import platform
import sys
import threading
import types
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from types import FrameType
from typing import Any

from ...language.core.ownership import LAYERS, folders, is_users_file
from ...language.core.runtime import runtime
from .dependencies import BUNDLED_FOLDERS, is_local
from .discovery import PACKAGE
from .inputs import CHANGED, PROGRAM, UNKNOWN, Input, Inputs, Kind, is_repeatable, read_input

# The engines and the table readers load these. Their versions are in the cache's key.
_OUR_LIBRARIES = {"highspy", "hypothesis", "llvmlite", "msgspec", "numpy", "openpyxl", "psutil", "yaml", "z3"}
# Of those and of the standard library, the modules whose native code can read without an audit event.
_NATIVE_READERS = {"highspy", "llvmlite", "psutil", "z3", "ctypes", "dbm", "shelve", "tkinter", "grp", "pwd"}
_REMEMBERING = ("linecache.py", "gettext.py", "mimetypes.py")  # These keep what they read, as a package may.
_START_UP_MODULES = ("sitecustomize", "usercustomize")
_PROGRAM_EVENTS = """
    subprocess.Popen os.system os.exec os.fork os.forkpty os.posix_spawn os.spawn os.startfile _winapi.CreateProcess
    ctypes.dlopen ctypes.dlsym
"""
# Audit events that read what cannot be read again, or that have an effect which a cached verdict would not repeat.
_UNKNOWN_EVENTS = """
    socket.__new__ socket.getaddrinfo socket.gethostbyaddr socket.gethostbyname socket.gethostname
    sqlite3.connect winreg.OpenKey os.getxattr os.listxattr
    os.chmod os.link os.mkdir os.remove os.rename os.rmdir os.symlink os.truncate os.utime
"""
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
# These functions of the standard library take no more from `stat` or `scandir` than the types of files.
_TYPE_TESTS = {
    *("exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink", "realpath", "resolve"),
    *("checkcache", "updatecache", "walk", "_walk", "_iterdir", "iterdir", "_scandir", "scandir"),
    *("select_wildcard", "select_recursive_step", "select_exists"),
}
_TASK_RUNNER, _GIT = str(PACKAGE / "runner/workers/worker.py"), str(PACKAGE / "runner/project/git.py")
_LOADERS = (str(PACKAGE / "runner/project/loader.py"), str(PACKAGE / "runner/project/import_hook.py"))
_FOR_THE_RULES = (*folders("compiler", "language/external"), *_LOADERS)
_TABLES, _RUNNER = folders("language/tables"), folders("runner")
_OURS = (*folders(*LAYERS), str(PACKAGE / "__init__.py"))
_LISTENERS = (__file__, str(PACKAGE / "language/core/runtime.py"))


class _Owner(Enum):
    USER = auto()
    INSTALLED = auto()
    OUR_LIBRARY = auto()
    STANDARD = auto()
    IMPORT_SYSTEM = auto()
    FOR_THE_RULES = auto()  # makes calls in the rules' place
    OURS = auto()


@functools.cache
def _owner_of(file: str) -> _Owner:
    if file.startswith(("<frozen importlib._bootstrap", "<frozen zipimport")):
        return _Owner.IMPORT_SYSTEM
    if file in _LISTENERS:
        return _Owner.STANDARD
    if file.startswith(_FOR_THE_RULES):
        return _Owner.FOR_THE_RULES
    if file.startswith(_OURS):
        return _Owner.OURS
    if file.startswith(BUNDLED_FOLDERS) or is_local(file):
        return _Owner.USER
    if file.startswith("<") and not file.startswith("<frozen"):  # Text that `eval` runs may be the user's.
        return _Owner.FOR_THE_RULES
    if not is_users_file(file):
        return _Owner.STANDARD
    package = file.rpartition(f"-packages{os.sep}")[2].partition(os.sep)[0]
    return _Owner.OUR_LIBRARY if package in _OUR_LIBRARIES else _Owner.INSTALLED


@dataclass
class _Reader:
    """What the call stack says about a read."""

    counts: bool = False
    is_lasting: bool = False  # an installed package may remember it
    is_import: bool = False
    tests_type: bool = False


def _find_reader(frame: FrameType | None) -> _Reader:
    """Ruleproof's frames hide nothing below them, since it wraps many functions that rules call."""
    reader, is_ours, callee = _Reader(), False, ""
    is_direct = True  # while only the standard library and the runner's wrappers have been passed
    while frame and (file := frame.f_code.co_filename) != _TASK_RUNNER:
        owner, name = _owner_of(file), frame.f_code.co_name
        if name == "<module>" and owner in (_Owner.OUR_LIBRARY, _Owner.OURS):
            return _Reader()  # What such a module loads or reads depends only on the versions.
        if file == _GIT:
            return _Reader()  # It is fetching a large file, which is then opened as any other.
        if is_direct:
            reader.is_import |= owner is _Owner.IMPORT_SYSTEM
            reader.tests_type |= name in _TYPE_TESTS if owner is _Owner.STANDARD else file.startswith(_TABLES)
            is_direct = owner in (_Owner.STANDARD, _Owner.IMPORT_SYSTEM) or file.startswith(_RUNNER)
        reader.counts |= owner in (_Owner.USER, _Owner.INSTALLED, _Owner.FOR_THE_RULES)
        reader.is_lasting |= owner is _Owner.INSTALLED or (owner is _Owner.USER and callee.endswith(_REMEMBERING))
        is_ours |= owner is _Owner.OURS
        frame, callee = frame.f_back, file
    # The purity scan imports what a rule's body would. A thread with none of our frames was started by the rules.
    reader.counts |= reader.is_import or not (is_ours or frame)
    return reader


@dataclass(eq=False)
class InputRecorder:
    """It records nothing until `start_task` is first called, so a file that is open by then must be opened again."""

    variables: dict[str, str] = field(default_factory=dict)  # as they were before any rule could change them
    _of_process: Inputs = field(default_factory=dict)
    _of_file: Inputs = field(default_factory=dict)
    _of_task: Inputs = field(default_factory=dict)
    _looked_up: set[str] = field(default_factory=set)  # names of top-level modules
    _native: set[str] = field(default_factory=lambda: set(_NATIVE_READERS))  # packages that are not to be trusted
    _uses_packages: bool = False  # whether the open file was seen to use an installed package
    _is_recording: bool = False
    _thread: threading.local = field(default_factory=threading.local)

    def start_task(self) -> None:
        self._of_task = {}
        if not self._is_recording:
            self._start()

    def _start(self) -> None:
        self._is_recording, self.variables = True, dict(os.environ)
        for name in _START_UP_MODULES:
            if file := getattr(sys.modules.get(name), "__file__", None):
                self._record(Input("content", file), is_lasting=True)
        runtime.add_audit_listener(["open"], self._on_open)
        runtime.add_audit_listener(["import"], self._on_import)
        runtime.add_audit_listener(["os.listdir"], lambda given, _: self._on_path("names", "names", given[0]))
        runtime.add_audit_listener(["os.scandir"], lambda given, _: self._on_path("entries", "names", given[0]))
        runtime.add_audit_listener(_PROGRAM_EVENTS.split(), lambda *_: self._note(*PROGRAM))
        runtime.add_audit_listener(_UNKNOWN_EVENTS.split(), self._on_unknown)
        self._patch_functions()
        sys.meta_path.insert(0, self)
        runtime.on_exit(sys.meta_path.remove, self)

    def start_file(self) -> None:
        """The user's file is about to be imported afresh."""
        self._of_file, self._uses_packages = {}, False

    def note_search_path(self) -> None:
        """A module that stays loaded is not looked up again, but in a new process a file on the path could hide it."""
        for folder in [each for each in sys.path if is_local(os.path.join(each, "module"))]:
            for name in self._looked_up & sys.modules.keys():
                self._record(Input("module", os.path.abspath(os.path.join(folder, name))))

    def use_file(self) -> None:
        """The task depends on the file that is open."""
        for asked, value in self._of_file.items():
            if self._of_task.setdefault(asked, value) != value:
                self._of_task[asked] = CHANGED

    def keep_file(self) -> None:
        """A module of the user's could not be unloaded, so it may remember what was read."""
        self._of_process = self._of_file | self._of_process

    def can_forget_unknown(self) -> bool:
        """Whether closing the file would forget an input that keeps results out of the cache."""
        return is_repeatable(self._of_process) and not is_repeatable(self._of_file)

    def is_spoilt_by_other_files(self) -> bool:
        """Whether results stay out of the cache only for a package that the open file seems not to use."""
        return not (self._uses_packages or is_repeatable(self._of_process)) and is_repeatable(self._of_task)

    def note_import(self, name: str) -> None:
        """The user's code imports a module, which a library or a start-up hook may have loaded unobserved."""
        package = name.partition(".")[0]
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or "<frozen>"
        self._uses_packages |= _owner_of(file) is _Owner.INSTALLED
        if package in self._native:
            self._record(PROGRAM)
        elif package not in self._looked_up and package != "ruleproof" and _owner_of(file) is _Owner.USER:
            self._record(UNKNOWN)

    def inputs(self) -> Inputs:
        """Those of this task. One that has changed since it was first read has a value that matches nothing."""
        with self._paused():
            first = [*self._of_process.items(), *self._of_task.items()]
            now = {asked: read_input(asked, self.variables) for asked, _ in first}
        return now | {asked: CHANGED for asked, value in first if value != now[asked]}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Finds nothing, but notes each place where the module could be."""
        package, last = name.partition(".")[0], name.rpartition(".")[2]
        if package == "ruleproof" or (path and package in _OUR_LIBRARIES) or not (reader := self._reader()):
            return
        if path is None:
            self._looked_up.add(name)
        for folder in list(sys.path if path is None else path):
            place = os.path.abspath(os.path.join(folder, last))
            if _owner_of(place) is not _Owner.STANDARD:
                self._record(Input("module", place), reader.is_lasting)

    def _reader(self) -> _Reader | None:
        if getattr(self._thread, "is_paused", False):
            return None
        reader = _find_reader(sys._getframe(1))
        return reader if reader.counts else None

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """The recorder's own reads are not recorded."""
        self._thread.is_paused = True
        try:
            yield
        finally:
            self._thread.is_paused = False

    def _record(self, asked: Input, is_lasting: bool = False) -> None:
        self._uses_packages |= is_lasting
        for inputs in (self._of_process,) if is_lasting else (self._of_file, self._of_task):
            if self._is_recording and asked not in inputs:
                with self._paused():
                    inputs[asked] = read_input(asked, self.variables)

    def _note(self, kind: Kind, subject: str = "") -> None:
        if reader := self._reader():
            self._record(Input(kind, subject), reader.is_lasting)

    def _on_unknown(self, *_: object, **__: object) -> None:
        if (reader := self._reader()) and not reader.is_import:  # An import may make a folder for bytecode.
            self._record(UNKNOWN, reader.is_lasting)

    def _on_open(self, arguments: tuple[Any, ...], caller: object) -> None:
        path, _, flags = arguments
        if isinstance(path, int) or not (reader := self._reader()) or (file := _absolute(path)) == os.devnull:
            return
        if reader.is_import and not flags & _WRITING:
            with suppress(ValueError):
                file = importlib.util.source_from_cache(file)
            if (owner := _owner_of(file)) in (_Owner.USER, _Owner.INSTALLED):
                self._record(Input("content", file), reader.is_lasting or owner is _Owner.INSTALLED)
        elif not reader.is_import:
            with self._paused():
                is_special = file.startswith(("/proc/", "/sys/")) or (os.path.exists(file) and not os.path.isfile(file))
            self._record(Input("unknown" if flags & _WRITING or is_special else "content", file), reader.is_lasting)

    def _on_import(self, arguments: tuple[Any, ...], caller: object) -> None:
        """Only an extension module is given with its file. Its native code can read anything unobserved."""
        package, file = arguments[0].partition(".")[0], arguments[1]
        if file and package not in _OUR_LIBRARIES and package not in sys.stdlib_module_names:
            self._native.add(package)
            if self._reader():
                self._record(PROGRAM, is_lasting=True)

    def _on_path(self, kind: Kind, kind_for_types: Kind, path: Any = None, dir_fd: int | None = None) -> None:
        if not (reader := self._reader()) or reader.is_import:  # `find_spec` has noted what an import looks for.
            return
        if dir_fd is None and isinstance(path, str | bytes | os.PathLike | None):
            asked = Input(kind_for_types if reader.tests_type else kind, _absolute(path or "."))
            self._record(asked, reader.is_lasting)

    def _patch_functions(self) -> None:
        """These raise no audit event."""

        def on_status(path: Any = None, *_: Any, dir_fd: int | None = None, **__: Any) -> None:
            self._on_path("status", "type", path, dir_fd)

        def on_type(path: Any = None, *_: Any, **__: Any) -> None:
            self._on_path("type", "type", path)

        def on_variable(encode: Callable[[Any], Any], name: Any) -> None:
            self._note("variable", os.fsdecode(encode(name)))

        _listen(os, ("stat", "lstat", "access"), on_status)
        _listen(os, ("readlink",), on_type)
        # Where these are written in Python, they call `stat`.
        tests = ("exists", "lexists", "isfile", "isdir", "islink")
        _listen(os.path, [n for n in tests if isinstance(getattr(os.path, n), types.BuiltinFunctionType)], on_type)
        _listen(getattr(glob, "_StringGlobber", None), ("lstat",), on_type)  # Python 3.13 keeps an alias there.
        _listen(os, ("uname", "cpu_count", "getuid"), lambda: self._note("machine"))
        _listen(platform, ("uname",), lambda: self._note("machine"))
        _listen(os, ("fstat", "getlogin", "getloadavg", "statvfs"), self._on_unknown)
        _listen(sys.modules.get("_posixsubprocess"), ("fork_exec",), lambda *_: self._note(*PROGRAM))
        # Every way to read os.environ or os.environb ends in one of these.
        for environ in (vars(os)[name] for name in ("environ", "environb") if hasattr(os, name)):
            # Python 3.13 can go on calling a class's old `__getitem__`, so each object's own member is patched.
            _listen(environ, ("encodekey",), functools.partial(on_variable, vars(environ)["encodekey"]))
        _listen(type(os.environ), ("__iter__", "__len__", "__repr__"), lambda _: self._note("variables"))


def _absolute(path: Any) -> str:
    """A `..` is kept, since it may follow a symbolic link."""
    text = os.fsdecode(path)
    return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)


def _listen(owner: object, names: Sequence[str], listener: Callable[..., None]) -> None:
    """Have `listener` called with the arguments of each of these functions that exists, before the function is."""

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def listening(*arguments: Any, **keywords: Any) -> Any:
            listener(*arguments, **keywords)
            return function(*arguments, **keywords)

        # Like a built-in function, a static method is not bound when a class holds it.
        return listening if isinstance(function, types.FunctionType) else staticmethod(listening)

    for name in names:
        if hasattr(owner, name):
            runtime.patch(owner, name, wrap(getattr(owner, name)))
