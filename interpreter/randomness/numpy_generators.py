"""Patching `numpy.random`. Its compiled classes cannot be changed, so the rules are given subclasses."""

import copy
import functools
import threading
from typing import Any

import numpy.random

from ...language.core.runtime import runtime
from ...language.draws.numpy_models import GENERATOR_MODELS, RANDOM_STATE_MODELS
from .callers import raise_if_in_rules, rule_frames
from .sources import ENTROPY, SHARED, Source, add_draws, is_in_step, refuse_state

_REAL_STATE, _REAL_GENERATOR, _DEFAULT_RNG = numpy.random.RandomState, numpy.random.Generator, numpy.random.default_rng
_STATE_METHODS = ("get_state", "set_state")
_NOT_DRAWS = ("seed", "spawn", "bit_generator", *_STATE_METHODS)


def _draws_of(cls: type) -> list[str]:
    return [name for name in vars(cls) if not name.startswith("_") and name not in _NOT_DRAWS]


class _DrawLock:
    """Each draw in compiled code takes its bit generator's lock, so the lock guards against any that we do not see."""

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __enter__(self) -> None:
        raise_if_in_rules(ENTROPY, is_global_draw=True)
        self.lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self.lock.release()


class MT19937(numpy.random.MT19937):  # A saved state is labelled with the name of its class.
    lock: Any = _DrawLock()


@functools.cache
def _guarded_bits() -> MT19937:
    return MT19937(0)


class Generator(Source, numpy.random.Generator):
    def seeded(self, seed: int) -> Any:
        return _DEFAULT_RNG(seed)

    def real_copy(self) -> Any:
        return _REAL_GENERATOR(copy.deepcopy(self.bit_generator))

    def spawn(self, n_children: int) -> list[Any]:
        return self.real("spawn")(n_children) if self.is_fixed() else [self] * n_children


class _AnyRandomState(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, _REAL_STATE) if cls is RandomState else super().__instancecheck__(value)


class RandomState(numpy.random.RandomState, metaclass=_AnyRandomState):
    """NumPy's class reads entropy even when it is given a seed. It discards that, so the read must not count."""

    def __init__(self: Any, seed: Any = None) -> None:
        frames = rule_frames() if type(self) is RandomState and not (seed is not None and is_in_step()) else []
        with runtime.patched(numpy.random.bit_generator, {} if seed is None else {"randbits": lambda bits: 0}):
            super().__init__(_guarded_bits() if frames and seed is None else seed)
        if frames:
            self.__class__ = _StateSource
            self.adopt(frames, seed)


class _StateSource(Source, RandomState):
    def seeded(self, seed: int) -> Any:
        return _REAL_STATE(numpy.random.PCG64(seed))

    def real_copy(self) -> Any:
        return _REAL_STATE(copy.deepcopy(self._bit_generator))

    def seed(self: Any, seed: Any = None) -> None:
        if self.is_new():
            vars(self).clear()
            self.__class__ = RandomState
            self.__init__(seed)
        elif seed is not None and self.is_made_in_step:
            raise_if_in_rules(SHARED)
        else:
            self.require_may_seed(seed)


class _GlobalSource(_StateSource):
    """Stands for the generator behind the module's functions."""

    def real(self, name: str) -> Any:
        return getattr(numpy.random.mtrand._rand, name)

    def seed(self, seed: Any = None) -> None:
        self.require_may_seed(seed)
        if not rule_frames():
            self.real("seed")(seed)


add_draws(Generator, _REAL_GENERATOR, _draws_of(_REAL_GENERATOR), GENERATOR_MODELS)  # type: ignore[arg-type]
add_draws(_StateSource, _REAL_STATE, _draws_of(_REAL_STATE), RANDOM_STATE_MODELS)  # type: ignore[arg-type]
refuse_state(_StateSource, _STATE_METHODS)


@functools.wraps(_DEFAULT_RNG)
def _default_rng(seed: Any = None) -> Any:
    is_fixed = isinstance(seed, _REAL_GENERATOR) or (seed is not None and is_in_step())
    if is_fixed or not (frames := rule_frames()):
        return _DEFAULT_RNG(seed)
    generator = Generator(_guarded_bits() if seed is None else _DEFAULT_RNG(seed).bit_generator)
    generator.adopt(frames, seed)
    return generator


def intercept_numpy() -> None:
    module: Any = numpy.random
    runtime.on_exit(module.set_bit_generator, module.get_bit_generator())
    module.set_bit_generator(MT19937())
    shared = _GlobalSource(_guarded_bits())
    for name in (*_draws_of(_REAL_STATE), *_STATE_METHODS, "seed"):
        if hasattr(module, name):
            runtime.patch(module, name, getattr(shared, name))
    for alias in ("ranf", "sample"):
        runtime.patch(module, alias, shared.random_sample)
    runtime.patch(module, "RandomState", RandomState)
    runtime.patch(module, "default_rng", _default_rng)
