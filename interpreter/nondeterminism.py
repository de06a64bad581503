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
import threading
import time
import uuid
from collections.abc import Callable
from enum import Enum, auto
from types import FrameType
from typing import Any

import numpy.random

from ..language.core.errors import CLOCK
from ..language.core.own_packages import is_in_own_package
from ..language.core.ownership import ENGINE_LAYERS, folders, is_users_file
from ..language.core.paths import short_path
from ..language.core.runtime import runtime
from ..language.core.transformer import HELPER
from ..results.types import Place
from .user_errors import LocatedModelError

LUCK = (
    "draws luck that ruleproof cannot replay or count, so a verdict would hold for one outcome only. Draw it with "
    "play.chance or play.roll, or make it an input of the contract. For one fixed sequence, make a generator from a "
    "seed where it is used, as in random.Random(7)."
)
SHARED = (
    "draws from a generator that outlives the call, so each call gets other numbers. Make the generator inside the "
    "function that uses it, or draw with play.chance or play.roll."
)
UNKNOWN = (
    "differs from run to run, so a verdict would hold for one value only. Draw it with play.any, make it an input of "
    "the contract, or write a fixed value."
)

_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time", "clock_gettime")
# The position of the argument without which each of these uses the present time.
_TIME_ARGUMENTS = {"localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}
_DATE_READERS = {"today": datetime.date, "now": datetime.datetime, "utcnow": datetime.datetime}
# These use the clock or entropy for timeouts, progress, metadata and scratch names, and not for what they compute.
_INFRASTRUCTURE = {
    *("asyncio", "concurrent", "multiprocessing", "queue", "selectors", "socket", "subprocess", "tempfile"),
    *("threading", "hypothesis", "llvmlite", "matplotlib", "numba", "openpyxl", "psutil", "rich", "tqdm", "z3"),
}
_GENERATORS = (random.Random, numpy.random.Generator, numpy.random.RandomState)
_DRAW_METHODS = ("random", "getrandbits")
_LOGGERS = {"logging", "loguru", "structlog"}
_RUNNERS = folders("runner", "reports", "pytest_plugin", "language/external")
_ENGINES = folders(*ENGINE_LAYERS)
_IMPORT_HOOKS = ("__import__", "exec_module")  # These functions of ours act for the module that imports.
_COMPILER = folders("compiler")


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
        return _Role.NEUTRAL if file == __file__ else _Role.ENGINE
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


def _rule_frames(is_global_draw: bool = False) -> list[FrameType]:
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
            case role if not own and (role is _Role.IMPORTER or _is_library_import(frame)):
                if not is_global_draw:
                    return []
                own = [*installed, frame] if role is _Role.INSTALLED else installed
            case _Role.INSTALLED:
                installed.append(frame)
        frame = frame.f_back
    # A thread that the rules started has no engine on its stack, so its frames count if their module is instrumented.
    return [each for each in own if f"{HELPER}0" in each.f_globals]


def _is_library_import(frame: FrameType) -> bool:
    """Whether it is the top level of a module. Code that `eval` runs has the same name, but no file."""
    return frame.f_code.co_name == "<module>" and frame.f_code.co_filename == frame.f_globals.get("__file__")


def _raise_if_in_rules(reason: str, is_global_draw: bool = False) -> None:
    if frames := _rule_frames(is_global_draw):
        raise LocatedModelError(
            f"This line {reason}", Place(short_path(frames[0].f_code.co_filename), frames[0].f_lineno)
        )


def is_own_generator(value: object) -> bool:
    """Whether it is a generator with a state of its own, or a method of one. The global ones do not count."""
    owner = getattr(value, "__self__", value) if callable(value) else value
    return isinstance(owner, _GENERATORS) and not _is_global(owner) and not isinstance(owner, random.SystemRandom)


def _is_global(generator: object) -> bool:
    return generator is vars(random)["_inst"] or generator is numpy.random.mtrand._rand


def find_nondeterminism(function: Any, call: ast.Call) -> str | None:
    """What is wrong with a call of this function, if that can be told without making it."""
    has_arguments = bool(call.args or call.keywords)
    while isinstance(function, functools.partial):
        function, has_arguments = function.func, True
    if isinstance(function, Intercepted):
        return None if function._applies and has_arguments else function._reason
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if _is_global(owner) or isinstance(owner, random.SystemRandom):
        return None if "seed" in name or name.endswith("state") else LUCK
    if isinstance(owner, type) and issubclass(owner, datetime.date) and name in _DATE_READERS:
        return CLOCK
    module = str(getattr(function, "__module__", ""))
    if module.startswith("numpy") and re.search(r"(?i)(?=.*(datetime64|M8|busday)).*'(now|today)'", ast.unparse(call)):
        return CLOCK
    is_unseeded = function is random.SystemRandom or (function is numpy.random.default_rng and not has_arguments)
    return LUCK if module == "secrets" or is_unseeded else None


class Intercepted:
    """Wraps a built-in function. A Python function would not do, because a class would bind it as a method."""

    def __init__(self, function: Any, reason: str, applies: Callable[..., bool] | None = None) -> None:
        functools.update_wrapper(self, function)
        self._function, self._reason, self._applies = function, reason, applies
        self._is_global_draw = _is_global(getattr(function, "__self__", None))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._applies is None or self._applies(*arguments):
            _raise_if_in_rules(self._reason, self._is_global_draw)
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> str:
        return str(self._function.__name__)


def intercept() -> None:
    """Install the patches. Call this before users' code is imported, and before its folders are on the path."""
    runtime.install_once(_install)


def _install() -> None:
    _intercept_numpy()
    _intercept_random()
    _intercept_datetime()
    for name in _CLOCKS:
        _intercept_functions(time, (name, f"{name}_ns"), CLOCK)
    for name, position in _TIME_ARGUMENTS.items():
        _intercept_functions(time, (name,), CLOCK, functools.partial(_lacks_argument, position))
    _intercept_functions(os, ("times",), CLOCK)
    _intercept_functions(os, ("urandom", "getrandom"), LUCK)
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
    caller = sys._getframe(2)
    return _role_of(caller.f_code.co_filename, caller.f_globals.get("__name__") or "") is not _Role.INSTALLED


def _intercept_datetime() -> None:
    """The classes are changed in place, because subclasses would fail the exact type tests of libraries."""

    def guard(cls: type, name: str) -> None:
        original = vars(cls)[name]

        def read(owner: type, *arguments: Any, **keywords: Any) -> Any:
            _raise_if_in_rules(CLOCK)
            return original(owner, *arguments, **keywords)

        read.__name__ = name
        runtime.patch(cls, name, classmethod(read))

    for name, cls in _DATE_READERS.items():
        guard(cls, name)


class _GuardedDraw:
    """Shadows `random` or `getrandbits` on one generator. Every other method draws through those two."""

    def __init__(self, generator: random.Random, name: str, seeded_in: FrameType | None) -> None:
        self.draw, self.seeded_in = getattr(type(generator), name).__get__(generator), seeded_in

    def __call__(self, *arguments: int) -> Any:
        if self.seeded_in is None:
            _raise_if_in_rules(LUCK, _is_global(self.draw.__self__))
        elif not _is_running(self.seeded_in):
            _raise_if_in_rules(SHARED)
        return self.draw(*arguments)


def _is_running(wanted: FrameType) -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame and frame is not wanted:
        frame = frame.f_back
    return frame is not None


def _guard_generator(generator: random.Random, is_seeded: bool) -> None:
    """A generator that the rules seed may be used until they return to the engine. An engine's own is not guarded."""
    frames = _rule_frames() if is_seeded else []
    for name in _DRAW_METHODS:
        if frames or not is_seeded:
            vars(generator)[name] = _GuardedDraw(generator, name, frames[-1] if frames else None)
        else:
            vars(generator).pop(name, None)


def _intercept_random() -> None:
    module: Any = random
    shared, seed, setstate = module._inst, random.Random.seed, random.Random.setstate

    def guarded_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, a, version)
        _guard_generator(self, a is not None and self is not shared)

    def guarded_setstate(self: random.Random, state: Any) -> None:
        setstate(self, state)
        _guard_generator(self, self is not shared)

    runtime.patch(random.Random, "seed", guarded_seed)
    runtime.patch(random.Random, "setstate", guarded_setstate)
    # `_urandom` is behind SystemRandom, `secrets` and NumPy's unseeded generators.
    _intercept_functions(random, ("random", "getrandbits", "_urandom"), LUCK)
    for name in _DRAW_METHODS:
        runtime.patch(shared, name, _GuardedDraw(shared, name, None))


class _DrawLock:
    """NumPy's compiled generators cannot be patched, but each draw takes their lock, so the lock is the guard."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __enter__(self) -> None:
        _raise_if_in_rules(LUCK, is_global_draw=True)
        self.lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self.lock.release()


def _intercept_numpy() -> None:
    module: Any = numpy.random
    original = module.RandomState

    class SharedBits(numpy.random.MT19937):
        lock: Any = _DrawLock()

    class AnyRandomState(type):
        def __instancecheck__(cls, value: object) -> bool:
            return isinstance(value, original) if cls is RandomState else super().__instancecheck__(value)

    class RandomState(numpy.random.RandomState, metaclass=AnyRandomState):
        """NumPy's class reads entropy even when it is given a seed. It discards that, so the read must not count."""

        def __init__(self, seed: Any = None) -> None:
            with runtime.patched(module.bit_generator, {} if seed is None else {"randbits": lambda bits: 0}):
                super().__init__(seed)

    SharedBits.__name__ = "MT19937"  # A saved state is labelled with the name of its class.
    runtime.on_exit(module.set_bit_generator, module.get_bit_generator())
    module.set_bit_generator(SharedBits())
    runtime.patch(module, "RandomState", RandomState)
