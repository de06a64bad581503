"""Stopping a rule that allocates without end. The worker's watchdog thread does it, or else the command's process."""

import ctypes
import faulthandler
import os
import re
import signal
import sys
from multiprocessing.connection import Connection

import psutil

from ...language.core.ownership import is_users_file
from ...language.core.paths import short_path
from ...solvers.base.memory_limit import MIB, memory_budget
from ...solvers.base.options import Options

_CALL_ALLOWANCE = 64 * MIB  # so that a small limit does not stop a rule which is only loading a module
_IMPORT_ALLOWANCE = 512 * MIB  # for large libraries and tables
_ENGINE_ALLOWANCE = 1024 * MIB  # for Z3 and LLVM
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_DUMP_SECONDS = 1
_FRAME = re.compile(rb'^  File "(.+)", line (\d+) in ', re.MULTILINE)


class MemoryLimit:
    """`mib` is --max-memory, if that was given."""

    def __init__(self, mib: int | None) -> None:
        self.bytes = memory_budget(Options(max_memory=mib))

    def is_exceeded(self, resident: int, growth: int, importing: bool = False) -> bool:
        """`growth` is that of one call. `resident` is the whole process, which shows a leak spread over many calls."""
        allowance = _IMPORT_ALLOWANCE if importing else _CALL_ALLOWANCE
        return growth > self.bytes + allowance or resident > 2 * self.bytes + _ENGINE_ALLOWANCE

    def describe(self, place: str) -> str:
        return (
            f"{place}{': a' if place else 'A'} rule has taken over {self.bytes // MIB:,} MiB of memory, so it may grow "
            "for ever. Bound what it builds or, if it needs that much, raise --max-memory."
        )


def resident_bytes(pid: int | None = None) -> int:
    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:  # The process has ended.
        return 0


def keep_freed_memory() -> None:
    """In a worker. glibc would return each Z3 context's memory to the system, and faulting it in again is slow."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 12 * MIB)
        mallopt(_M_TRIM_THRESHOLD, 40 * MIB)


def enable_stack_dumps(pipe: Connection) -> None:
    """In a worker. faulthandler needs no interpreter lock, so it answers even during `list(count())`."""
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, pipe.fileno(), all_threads=False)


def current_place(pid: int, pipe: Connection) -> str | None:
    """The innermost line of users' code that a worker is in, or None if it is in none. Empty if it cannot be asked."""
    if sys.platform == "win32":
        return ""
    os.kill(pid, signal.SIGUSR1)
    dump = b""
    while pipe.poll(_DUMP_SECONDS / 20 if dump else _DUMP_SECONDS) and (chunk := os.read(pipe.fileno(), 1 << 16)):
        dump += chunk
    for escaped, line in _FRAME.findall(dump):
        file = escaped.decode("unicode_escape", errors="replace")
        if is_users_file(file) and "-packages" not in file:
            return f"{short_path(file)}:{int(line)}"
    return None if dump else ""
