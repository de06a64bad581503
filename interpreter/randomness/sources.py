"""Generators whose calls are draws. A call that is not made for the rules goes through to the real generator.

A generator that is seeded in a step is a fixed sequence, and is none of these. One that is seeded elsewhere is fixed
while the code that seeded it runs, or the files are imported, and gives draws to the games that use it afterwards.
"""

import functools
import random
import threading
from collections.abc import Callable, Iterable, Mapping
from types import FrameType
from typing import Any

import numpy.random

from ...language.core.exact_numbers import Opaque
from ...language.core.runtime import runtime
from ...language.draws.primitives import GRID, OUTSIDE_A_RUN, Drawing, DrawWhileCompiling
from ...language.draws.sources import RandomSource, draw_name
from . import ranges
from .callers import error_at, is_import, is_running, raise_if_in_rules, rule_frames

ENTROPY = (
    "draws luck that ruleproof cannot replay or count, so a verdict would hold for one outcome only. Draw it with "
    "random.randint, play.roll or the like, or make it an input of the contract."
)
SHARED = (
    "draws from a seeded generator that outlives the call, so each call gets other numbers. Make the generator inside "
    "the function that uses it, or leave out the seed, so that its calls are draws like those of play.roll."
)
CACHED = (
    "draws luck inside a cached function, so every run would get the first outcome. Remove the cache, or draw with "
    "play.roll outside it and pass the value in."
)
THREAD = "draws luck in a thread, where its order is not fixed. Draw it with play.roll before the thread starts."
HIDDEN_STATE = (
    "uses the state, or a copy, of a generator whose calls are draws. To repeat a sequence, make a generator from "
    "a seed where it is used, as in random.Random(7), or make the seed an input of the contract."
)
RESEEDED = (
    "sets the seed in the middle of a game, so the luck after it may repeat the luck before. Remove the line, or "
    "make a generator from the seed where it is used, as in random.Random(seed)."
)
TWINS = (
    "draws from a generator that has the same seed as another one in this game, so the two repeat each other's luck. "
    "Use one generator, or give them different seeds."
)
_GENERATORS = (random.Random, numpy.random.Generator, numpy.random.RandomState)


def is_own_generator(value: object) -> bool:
    """Whether it is a generator with a state of its own that rules can use up, or a method of one."""
    owner = getattr(value, "__self__", value) if callable(value) else value
    if isinstance(owner, Source):
        return owner.seeded_in is not None and not is_import(owner.seeded_in)
    return isinstance(owner, _GENERATORS) and owner is not numpy.random.mtrand._rand


def is_in_step() -> bool:
    return runtime.is_compiling or (runtime.drawing is not None and runtime.drawing.is_step)


def owning_frame(frames: list[FrameType]) -> FrameType:
    """The call that a generator made by these frames belongs to."""
    return next(filter(is_import, frames), frames[-1])


class _Copy(Opaque):
    """What the rules get for a copy of a `Source`. A real copy would foretell its draws."""

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            raise_if_in_rules(HIDDEN_STATE)
        raise AttributeError(name)


class Source(RandomSource):
    made_in: FrameType | None = None
    made_under: Drawing | None = None
    seed_text: str | None = None

    def adopt(self, frames: list[FrameType], seed: object = None) -> None:
        self.seed_text = None if seed is None else repr(seed)
        self.made_in, self.made_under, self.is_made_in_step = owning_frame(frames), runtime.drawing, is_in_step()
        self.seeded_in = None if seed is None else self.made_in

    def is_fixed(self) -> bool:
        if self.seeded_in is None or runtime.drawing is not self.made_under:
            return False
        return is_running(self.seeded_in) or (is_import(self.seeded_in) and any(map(is_import, rule_frames())))

    def is_new(self) -> bool:
        """Whether the call that made it is still running, so that no other run has it."""
        if self.made_in is None or runtime.drawing is not self.made_under:
            return False
        return (self.is_made_in_step and self.made_under is not None) or is_running(self.made_in)

    def require_may_seed(self, seed: object) -> None:
        """A seed that is set before any draw is ignored, since the answer is for every seed."""
        drawing = runtime.drawing
        if seed is not None and drawing and (not drawing.may_seed or getattr(drawing.play, "drawn", None)):
            raise_if_in_rules(RESEEDED)

    def real(self, name: str) -> Any:
        """The real generator's method."""
        return getattr(super(), name)

    def seeded(self, seed: int) -> Any:
        """A real generator of the same kind."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not isinstance(other, Source) or self.is_fixed() or other.is_fixed():
            return self is other
        return self.is_made_in_step == other.is_made_in_step

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return "a random generator"

    __str__ = __repr__

    def __copy__(self) -> Any:
        if self.is_fixed():
            return self.real_copy()
        return _Copy() if rule_frames() else self

    def __deepcopy__(self, memo: object) -> Any:
        return self.__copy__()

    def real_copy(self) -> Any:
        raise NotImplementedError


def add_draws(cls: type, real: type, names: Iterable[str], models: Mapping[str, Callable[..., Any]]) -> None:
    for name in names:
        setattr(cls, name, _draw_method(name, getattr(real, name), models.get(name)))


def refuse_state(cls: type, names: Iterable[str]) -> None:
    def guarded(name: str) -> Callable[..., Any]:
        def method(self: Source, /, *arguments: Any, **keywords: Any) -> Any:
            if not self.is_fixed() and (frames := rule_frames()):
                raise error_at(frames[0], HIDDEN_STATE)
            return self.real(name)(*arguments, **keywords)

        method.__name__ = name
        return method

    for name in names:
        setattr(cls, name, guarded(name))


def _draw_method(name: str, original: Any, model: Callable[..., Any] | None) -> Callable[..., Any]:
    @functools.wraps(original, ("__name__", "__qualname__", "__doc__"), ())
    def method(self: Source, /, *arguments: Any, **keywords: Any) -> Any:
        frames = [] if self.is_fixed() else rule_frames(is_global_draw=self.made_in is None)
        if not frames:
            return self.real(name)(*arguments, **keywords)
        drawing = _drawing_for(self, frames)
        drawing.may_seed = False
        label = draw_name(name, frames[0].f_code.co_filename, frames[0].f_lineno)
        result = model(label, *arguments, **keywords) if model else NotImplemented
        is_sampled = result is NotImplemented
        if is_sampled:
            seed = drawing.play.roll(f"the seed of {label}", range(GRID))
            result = getattr(self.seeded(seed), name)(*arguments, **keywords)
        if ranges.recorders:
            ranges.record(frames[0], name, None if is_sampled else model, arguments, keywords)
        return result

    method.draw_model = model  # type: ignore[attr-defined]
    return method


def _drawing_for(source: Source, frames: list[FrameType]) -> Drawing:
    """Where this call's draws go. Raises if a run could not replay them."""
    if runtime.is_compiling:
        raise DrawWhileCompiling
    drawing: Drawing | None = runtime.drawing
    if drawing is None or any(map(is_import, frames)):
        raise error_at(frames[0], OUTSIDE_A_RUN)
    if drawing.thread != threading.get_ident():
        raise error_at(frames[0], THREAD)
    if not drawing.is_step and is_own_generator(source):
        raise error_at(frames[0], SHARED)
    if source.seed_text is not None:
        used = vars(drawing.play).setdefault("_seeded_sources", {})
        if used.setdefault((type(source), source.seed_text), source) is not source:
            raise error_at(frames[0], TWINS)
    if runtime.cached_functions:
        cached = {getattr(function.__wrapped__, "__code__", None) for function in runtime.cached_functions}
        if any(frame.f_code in cached for frame in frames):
            raise error_at(frames[0], CACHED)
    return drawing
