"""Intercepting the sources of randomness and time, so that no verdict rests on one value of them.

Users' code keeps aliases of the patched functions, so the patches stay until the runtime's scope ends, and are not
switched off between rules. The call stack says whether a call is made for the rules. Any other call goes through.
"""

import ast
import builtins
import datetime
import functools
import os
import random
import re
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any

from ...language.core.errors import CLOCK
from ...language.core.runtime import runtime
from .callers import is_installed, raise_if_in_rules
from .numpy_generators import intercept_numpy
from .sources import ENTROPY
from .standard_generators import intercept_random

UNKNOWN = (
    "differs from run to run, so a verdict would hold for one value only. Draw it with play.any, make it an input of "
    "the contract, or write a fixed value."
)

_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
# The position of the argument without which each of these uses the present time.
_TIME_ARGUMENTS = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_DATE_READERS = {"today": datetime.date, "now": datetime.datetime, "utcnow": datetime.datetime}


def find_nondeterminism(function: Any, call: ast.Call) -> str | None:
    """What is wrong with a call of this function, if that can be told without making it."""
    has_arguments = bool(call.args or call.keywords)
    while isinstance(function, functools.partial):
        function, has_arguments = function.func, True
    if isinstance(function, Intercepted):
        return None if function._applies and has_arguments else function._reason
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, type) and issubclass(owner, datetime.date) and name in _DATE_READERS:
        return CLOCK
    module = str(getattr(function, "__module__", ""))
    if module.startswith("numpy") and re.search(r"(?i)(?=.*(datetime64|M8|busday)).*'(now|today)'", ast.unparse(call)):
        return CLOCK
    return ENTROPY if module == "secrets" else None


class Intercepted:
    """Wraps a built-in function. A Python function would not do, because a class would bind it as a method."""

    def __init__(self, function: Any, reason: str, applies: Callable[..., bool] | None = None) -> None:
        functools.update_wrapper(self, function)
        self._function, self._reason, self._applies = function, reason, applies

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._applies is None or self._applies(*arguments):
            raise_if_in_rules(self._reason)
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> str:
        return str(self._function.__name__)


def intercept() -> None:
    """Install the patches. Call this before users' code is imported, and before its folders are on the path."""
    runtime.install_once(_install)


def _install() -> None:
    intercept_numpy()
    intercept_random()
    _intercept_datetime()
    for name in _CLOCKS:
        _intercept_functions(time, (name, f"{name}_ns"), CLOCK)
    for name, position in _TIME_ARGUMENTS.items():
        _intercept_functions(time, (name,), CLOCK, functools.partial(_lacks_argument, position))
    _intercept_functions(os, ("times",), CLOCK)
    _intercept_functions(os, ("urandom", "getrandom"), ENTROPY)
    _intercept_functions(random, ("_urandom",), ENTROPY)  # It is behind `secrets`, and NumPy's unseeded bit generators.
    _intercept_functions(os, ("getpid", "getppid"), UNKNOWN, _is_called_directly)
    _intercept_functions(uuid, ("uuid1", "uuid4"), UNKNOWN)
    _intercept_functions(builtins, ("input",), UNKNOWN)


def _intercept_functions(
    module: object, names: tuple[str, ...], reason: str, applies: Callable[..., bool] | None = None
) -> None:
    for name in names:
        if hasattr(module, name):  # Some exist only on some systems.
            runtime.patch(module, name, Intercepted(getattr(module, name), reason, applies))


def _lacks_argument(position: int, *arguments: object) -> bool:
    return len(arguments) <= position or arguments[position] is None


def _is_called_directly() -> bool:
    """False for a call from a library, since libraries read the process id in order to notice a fork."""
    return not is_installed(sys._getframe(2))


def _intercept_datetime() -> None:
    """The classes are changed in place, because subclasses would fail the exact type tests of libraries."""

    def guard(cls: type, name: str) -> None:
        original = vars(cls)[name]

        def read(owner: type, *arguments: Any, **keywords: Any) -> Any:
            raise_if_in_rules(CLOCK)
            return original(owner, *arguments, **keywords)

        read.__name__ = name
        runtime.patch(cls, name, classmethod(read))

    for name, cls in _DATE_READERS.items():
        guard(cls, name)
