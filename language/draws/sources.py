"""What marks a generator whose calls are draws, for the interpreter that makes one and the compiler that meets it."""

import os
from collections.abc import Callable
from functools import lru_cache
from types import FrameType
from typing import Any

from ..core.exact_numbers import Opaque


class RandomSource(Opaque):
    """Its methods have the attribute `draw_model`, which is None for one that is sampled.

    It has no state that a rule can read, so it is its own copy.
    """

    is_made_in_step = False  # If not, it is shared by all runs, and seeding it has no effect.
    seeded_in: FrameType | None = None

    def is_fixed(self) -> bool:
        """Whether it gives the sequence of its seed for now, and not draws."""
        return False


def model_of(callee: Any) -> Callable[..., Any] | None:
    """The model of a method of a `RandomSource`, if it is one and has exact odds."""
    return getattr(callee, "draw_model", None) if is_draw(callee) else None


def is_draw(callee: Any) -> bool:
    return callable(callee) and isinstance(getattr(callee, "__self__", None), RandomSource)


@lru_cache(maxsize=4096)
def draw_name(function: str, filename: str, line: int) -> str:
    return f"{function} at {os.path.basename(filename)}:{line}"
