"""The inputs of a task: each is a question about the world outside the process, which any process can ask again."""

import hashlib
import os
import platform
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.machinery import all_suffixes
from typing import Literal, NamedTuple

Kind = Literal[
    "content",  # of a file
    "type",  # whether a path is a file, a folder, a link or absent
    "status",  # all that `stat` tells of a path
    "names",  # in a folder, in the order in which they are listed, with their types
    "entries",  # in a folder, with the status of each
    "module",  # what an import would find at a path that has no suffix
    "variable",
    "variables",  # all of them, so there is no subject
    "machine",
    "unknown",  # what cannot be asked again, such as a program's reply; or a file that is written
]
PATH_KINDS = ("content", "type", "status", "names", "entries", "module")

_SET_FOR_WORKERS = ("PYTHONHASHSEED", "OPENBLAS_NUM_THREADS")
_SETTLED = 3 * 10**9  # nanoseconds, after which another change is sure to give a file a new timestamp
_digests: dict[str, tuple[str, str]] = {}  # by file, a status and the digest that it had then


class Input(NamedTuple):
    kind: Kind
    subject: str = ""  # an absolute path, or a variable's name


Inputs = dict[Input, str]  # each with the value that it had

UNKNOWN = Input("unknown")
PROGRAM = Input("unknown", "program")  # another process, or native code, which may also read any variable
UNREADABLE = "unreadable: "  # how the value starts if the path is absent, or cannot be read
CHANGED = "changed"  # the value of an input that changed while the task ran


def is_repeatable(inputs: Inputs) -> bool:
    """Whether a task is sure to come out the same whenever these inputs have these values."""
    return not any(asked.kind == "unknown" or value == CHANGED for asked, value in inputs.items())


def read_input(asked: Input, variables: Mapping[str, str]) -> str:
    """The input's present value. Large or secret values are given as digests."""
    kind, subject = asked
    if kind in ("variable", "variables"):
        names = {subject} if kind == "variable" else variables.keys()
        return _hash([(name, variables.get(name)) for name in sorted(names) if name not in _SET_FOR_WORKERS])
    try:
        return _READERS[kind](subject)
    except (OSError, ValueError) as problem:
        return UNREADABLE + type(problem).__name__


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _status_text(status: os.stat_result) -> str:
    return f"{status.st_mode} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _content(file: str) -> str:
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):
        return UNREADABLE + "not a file"
    known, digest = _digests.get(file, ("", ""))
    if known != _status_text(status):
        # On Windows st_ctime is the time of creation, so nothing is sure to show a change.
        is_settled = os.name == "posix" and time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED
        with open(file, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        _digests[file] = _status_text(status) * is_settled, digest
    return digest


def _link_target(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""


def _type(path: str) -> str:
    mode = 0
    with suppress(FileNotFoundError, NotADirectoryError):
        mode = os.stat(path).st_mode
    return f"{stat.S_IFMT(mode)} {_link_target(path)}"


def _status(path: str) -> str:
    return f"{_type(path)} {_status_text(os.stat(path))}"


def _names(folder: str) -> str:
    with os.scandir(folder) as entries:
        return _hash([(each.name, each.is_dir(), each.is_file(), each.is_symlink()) for each in entries])


def _entries(folder: str) -> str:
    return _hash([(name, read_input(Input("status", os.path.join(folder, name)), {})) for name in os.listdir(folder)])


def _module(path: str) -> str:
    if os.path.isfile(archive := os.path.dirname(path)):
        return _content(archive)
    stems = ["", f"{os.sep}__init__"] if (is_folder := os.path.isdir(path)) else [""]
    found = [stem + suffix for stem in stems for suffix in all_suffixes() if os.access(path + stem + suffix, os.F_OK)]
    return " ".join(["folder"] * is_folder + found)


def _machine(_: str) -> str:
    return _hash([platform.uname()[:5], os.cpu_count(), os.path.expanduser("~")])


_READERS: dict[Kind, Callable[[str], str]] = {
    "content": _content,
    "type": _type,
    "status": _status,
    "names": _names,
    "entries": _entries,
    "module": _module,
    "machine": _machine,
    "unknown": str,
}
