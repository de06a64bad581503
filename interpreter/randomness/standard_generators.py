"""Patching the module `random`."""

import _random
import random
from types import FrameType
from typing import Any

from ...language.core.runtime import runtime
from ...language.draws.standard import MODELS
from .callers import error_at, is_running, raise_if_in_rules, rule_frames
from .sources import ENTROPY, SHARED, Source, add_draws, is_in_step, owning_frame, refuse_state

_STATE_METHODS = ("getstate", "setstate")
_DRAWS = [name for name in random.__all__ if name.islower() and name not in ("seed", *_STATE_METHODS)]
_BASIC_DRAWS = ("random", "getrandbits")  # Every other method draws through these.


class _StandardSource(Source):
    def seeded(self, seed: int) -> random.Random:
        generator = random.Random.__new__(random.Random)
        _random.Random.seed(generator, seed)
        generator.gauss_next = None  # type: ignore[attr-defined]
        return generator

    def real_copy(self) -> random.Random:
        generator = random.Random(0)
        generator.setstate(self.real("getstate")())
        return generator


class Random(_StandardSource, random.Random):
    def seed(self: Any, a: Any = None, version: int = 2) -> None:
        if self.is_new():
            vars(self).clear()
            self.__class__ = random.Random
            return self.seed(a, version)  # type: ignore[no-any-return]
        if a is not None and self.is_made_in_step:
            raise_if_in_rules(SHARED)
        self.require_may_seed(a)
        return self.real("seed")(a, version)  # type: ignore[no-any-return]


class SystemRandom(_StandardSource, random.SystemRandom):
    pass


for _cls in (Random, SystemRandom):
    add_draws(_cls, random.Random, _DRAWS, MODELS)
refuse_state(Random, _STATE_METHODS)


class _GuardedDraw:
    """Shadows one of `_BASIC_DRAWS` on a generator that is not a `Source`."""

    def __init__(self, generator: random.Random, name: str, seeded_in: FrameType | None) -> None:
        self.draw, self.seeded_in = getattr(type(generator), name).__get__(generator), seeded_in
        self.step = runtime.drawing if is_in_step() else None

    def __call__(self, *arguments: int) -> Any:
        if self.seeded_in is None:
            raise_if_in_rules(ENTROPY)
        elif not ((self.step and self.step is runtime.drawing) or is_running(self.seeded_in)) and (
            frames := rule_frames()
        ):
            raise error_at(frames[0], SHARED)
        return self.draw(*arguments)


def _classify(generator: Any, seed: object, may_draw: bool) -> None:
    """A generator that a step seeds may be used until the step ends. An engine's own is not guarded."""
    if isinstance(generator, Source):
        return
    frames, is_seeded = rule_frames(), seed is not None
    for name in _BASIC_DRAWS:
        vars(generator).pop(name, None)
    if may_draw and frames and type(generator) is random.Random and not (is_seeded and is_in_step()):
        generator.__class__ = Random
        generator.adopt(frames, seed)  # type: ignore[attr-defined]
    elif frames or not is_seeded:
        for name in _BASIC_DRAWS:
            vars(generator)[name] = _GuardedDraw(generator, name, owning_frame(frames) if is_seeded else None)


def intercept_random() -> None:
    module: Any = random
    shared, seed, setstate = module._inst, random.Random.seed, random.Random.setstate

    def guarded_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, a, version)
        _classify(self, a, may_draw=True)

    def guarded_setstate(self: random.Random, state: Any) -> None:
        setstate(self, state)
        _classify(self, state, may_draw=False)

    def init_system_random(self: Any, x: Any = None) -> None:
        self.gauss_next = None
        if type(self) is random.SystemRandom and (frames := rule_frames()):
            self.__class__ = SystemRandom
            self.adopt(frames)  # type: ignore[attr-defined]

    runtime.patch(random.Random, "seed", guarded_seed)
    runtime.patch(random.Random, "setstate", guarded_setstate)
    runtime.patch(random.SystemRandom, "__init__", init_system_random)
    runtime.on_exit(setattr, shared, "__class__", type(shared))
    shared.__class__ = Random
    for name in (*_DRAWS, *_STATE_METHODS, "seed"):
        runtime.patch(random, name, getattr(shared, name))
