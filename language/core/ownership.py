"""Whose code a file or a stack frame is: the user's, a library's or ruleproof's."""

import os
import sys
import sysconfig
import weakref
from functools import cache
from types import FrameType
from typing import Literal

from .own_packages import is_in_own_package
from .paths import PACKAGE
from .transformer import HELPER

# A clone may hold the user's files too, so ruleproof's own folders are listed. A test compares them with the wheel's.
LAYERS = (
    *("language", "compiler", "results", "interpreter", "solvers", "analysis", "runner", "reports"),
    *("cli", "pytest_plugin", "embedded"),
)
OWN_MODULES = tuple(f"ruleproof.{layer}." for layer in LAYERS)
# The layers that call users' code, or hold its values, on behalf of a check.
ENGINE_LAYERS = ("interpreter", "solvers", "analysis")
ENGINE_MODULES = tuple(f"ruleproof.{layer}." for layer in ENGINE_LAYERS)


def folders(*names: str) -> tuple[str, ...]:
    """Prefixes of the files in these folders of the package."""
    return tuple(f"{PACKAGE / name}{os.sep}" for name in names)


_LANGUAGE = folders("language")
# The run-time checks in these make calls and comparisons in the user's place, so they count as a library does.
_PROXIES = (*folders("language/instrument/set_order"), str(PACKAGE / "language/instrument/uncalled.py"))
_OURS = folders(*LAYERS)
_CELLS = ("<ipython-input-", "<doctest ")  # Their source can be read, though they are no files.
_STANDARD = sysconfig.get_path("stdlib")
INSTALLED = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))


@cache
def _owner(filename: str) -> Literal["language", "engine", "standard", "installed", "user"]:
    if filename == weakref.__file__:  # Its callbacks run for the garbage collector, on top of any frame.
        return "engine"
    if filename.startswith(_PROXIES):
        return "standard"
    if filename.startswith(_OURS):
        return "language" if filename.startswith(_LANGUAGE) else "engine"
    if filename.startswith(INSTALLED) or "-packages" in filename:
        return "installed"
    return "standard" if filename.startswith((_STANDARD, "<")) and not filename.startswith(_CELLS) else "user"


def is_users_file(filename: str) -> bool:
    """An installed package counts, since it may hold rules."""
    return _owner(filename) in ("installed", "user")


def is_library_file(filename: str) -> bool:
    """Whether it is installed, and not the user's own."""
    return _owner(filename) == "installed" and not is_in_own_package(filename)


def is_exact_frame(frame: FrameType) -> bool:
    return any(name.startswith(HELPER) for name in frame.f_code.co_freevars)


def user_frame(depth: int = 1, through_language: bool = False) -> FrameType | None:
    """The frame of users' code that called the function `depth` levels up, directly or through libraries.

    None if ruleproof made the call. With `through_language`, frames of the `language` package are skipped too.
    """
    frame: FrameType | None = sys._getframe(depth + 1)
    while frame:
        owner = _owner(frame.f_code.co_filename)
        if owner == "user" or (owner == "installed" and is_exact_frame(frame)):
            return frame
        if owner == "engine" or (owner == "language" and not through_language):
            return None
        frame = frame.f_back
    return None
