"""Whether a call of a patched function is made for the rules, from the call stack."""

import functools
import sys
from enum import Enum, auto
from types import FrameType

from ...language.core.own_packages import is_in_own_package
from ...language.core.ownership import ENGINE_LAYERS, folders, is_users_file
from ...language.core.paths import short_path
from ...language.core.transformer import HELPER
from ...results.types import Place
from ..user_errors import LocatedModelError

# These use the clock or entropy for timeouts, progress, metadata and scratch names, and not for what they compute.
_INFRASTRUCTURE = {
    *("asyncio", "concurrent", "multiprocessing", "queue", "selectors", "socket", "subprocess", "tempfile"),
    *("threading", "hypothesis", "llvmlite", "matplotlib", "numba", "openpyxl", "psutil", "rich", "tqdm", "z3"),
}
_LOGGERS = {"logging", "loguru", "structlog"}
_RUNNERS = folders("runner", "reports", "pytest_plugin", "embedded", "language/external")
_ENGINES = folders(*ENGINE_LAYERS)
_IMPORT_HOOKS = ("__import__", "exec_module")  # These functions of ours act for the module that imports.
_COMPILER = folders("compiler")
_INTERCEPTORS = folders("interpreter/randomness")


class _Role(Enum):
    USER = auto()
    INSTALLED = auto()  # a library, or rules that cannot be told from one
    IMPORTER = auto()
    NEUTRAL = auto()  # acts for whoever called it
    INFRASTRUCTURE = auto()
    LOGGER = auto()
    COMPILER = auto()
    ENGINE = auto()
    RUNNER = auto()  # imports the rules, and calls libraries for itself


@functools.cache
def _role_of(file: str, module: str) -> _Role:
    if file.startswith(_COMPILER):
        return _Role.COMPILER
    if file.startswith(_RUNNERS):
        return _Role.RUNNER
    if file.startswith(_ENGINES):
        return _Role.NEUTRAL if file.startswith(_INTERCEPTORS) else _Role.ENGINE
    if is_users_file(file) and "-packages" not in file:
        return _Role.USER
    if file.startswith("<frozen importlib"):
        return _Role.IMPORTER
    package = module.partition(".")[0]
    if package in _LOGGERS:
        return _Role.LOGGER
    # NumPy copies a generator by making an unseeded one and then setting its state.
    if package in _INFRASTRUCTURE or module == "numpy.random._pickle":
        return _Role.INFRASTRUCTURE
    if is_in_own_package(file):
        return _Role.USER
    return _Role.INSTALLED if is_users_file(file) else _Role.NEUTRAL


def rule_frames(is_global_draw: bool = False) -> list[FrameType]:
    """The frames of the rules that this call is made for, innermost first. Empty if it is not made for rules.

    The compiler counts as the rules, since it makes their calls for them when it folds constants. While a library is
    imported it may read the clock and seed generators of its own, but only rules draw from the global ones then.
    """
    own: list[FrameType] = []
    installed: list[FrameType] = []
    frame: FrameType | None = sys._getframe(1)
    while frame:
        match _role_of(frame.f_code.co_filename, frame.f_globals.get("__name__") or ""):
            case _Role.USER:
                own.append(frame)
            case _Role.RUNNER if frame.f_code.co_name not in _IMPORT_HOOKS:
                return own
            case _Role.ENGINE:
                return own or installed
            case _Role.COMPILER:
                return own or installed or [frame]
            case _Role.LOGGER:
                return []
            case _Role.INFRASTRUCTURE if not own:
                return []
            case role if not own and (role is _Role.IMPORTER or is_import(frame)):
                if not is_global_draw:
                    return []
                own = [*installed, frame] if role is _Role.INSTALLED else installed
            case _Role.INSTALLED:
                installed.append(frame)
        frame = frame.f_back
    # A thread that the rules started has no engine on its stack, so its frames count if their module is instrumented.
    return [each for each in own if f"{HELPER}0" in each.f_globals]


def is_import(frame: FrameType) -> bool:
    """Whether it is the top level of a module. Code that `eval` runs has the same name, but no file."""
    return frame.f_code.co_name == "<module>" and frame.f_code.co_filename == frame.f_globals.get("__file__")


def error_at(frame: FrameType, reason: str) -> LocatedModelError:
    return LocatedModelError(f"This line {reason}", Place(short_path(frame.f_code.co_filename), frame.f_lineno))


def raise_if_in_rules(reason: str, is_global_draw: bool = False) -> None:
    if frames := rule_frames(is_global_draw):
        raise error_at(frames[0], reason)


def is_installed(frame: FrameType) -> bool:
    return _role_of(frame.f_code.co_filename, frame.f_globals.get("__name__") or "") is _Role.INSTALLED


def is_running(wanted: FrameType) -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame and frame is not wanted:
        frame = frame.f_back
    return frame is not None
