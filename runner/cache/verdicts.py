"""Results of tasks, kept under everything that they depend on.

Which inputs a task has is known only once it has run. So, as in ccache, there are two levels. The task's own key leads
to a manifest, which lists the sets of inputs that it has had. A result is stored under the key, one such set, and those
inputs' values. A lost or outdated manifest can therefore cost a hit, but cannot give a wrong one.
"""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from typing import Any

from ...results.codec import DecodeError, decode, encode
from ..project.inputs import Input, Inputs
from .store import BYTES, Store, hash_key

_MAX_INPUT_SETS = 6  # of one task


class VerdictCache:
    """`context` is what all the tasks depend on. Errors in reading and writing are ignored."""

    def __init__(self, context: object) -> None:
        self._store, self._context = Store("verdicts", BYTES), hash_key(_canonical(context))

    def key_of(self, task: object) -> str:
        return hash_key([self._context, _canonical(task)])

    def recall(self, key: str, read: Callable[[Input], str]) -> tuple[Any, Inputs] | None:
        """The task's result and its inputs, if it has had the values that `read` gives."""
        for asked in self._manifest(key):
            inputs = {each: read(each) for each in asked}
            if (result := self._get([key, sorted(inputs.items())])) is not None:
                return result, inputs
        return None

    def keep(self, key: str, inputs: Inputs, result: object) -> None:
        asked = sorted(inputs)
        manifest = [asked, *(each for each in self._manifest(key) if each != asked)][:_MAX_INPUT_SETS]
        with suppress(OSError, TypeError, ValueError, RecursionError):
            self._store.put_bytes([key, sorted(inputs.items())], encode(result))
            self._store.put_bytes(key, encode([list(map(list, each)) for each in manifest]))

    def _manifest(self, key: str) -> list[list[Input]]:
        return [[Input(*pair) for pair in asked] for asked in self._get(key) or ()]

    def _get(self, key: object) -> Any:
        with suppress(DecodeError):
            return decode(self._store.get_bytes(key) or b"null")
        return None


def _canonical(value: Any) -> Any:
    """JSON that differs for any two values that a task could tell apart, and does not depend on the hash seed."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if dataclasses.is_dataclass(value):
        parts = [_canonical(getattr(value, field.name)) for field in dataclasses.fields(value)]
    elif isinstance(value, set | frozenset):
        parts = sorted(hash_key(_canonical(member)) for member in value)
    elif isinstance(value, dict | list | tuple):
        parts = list(map(_canonical, value.items() if isinstance(value, dict) else value))
    elif isinstance(value, str | Fraction | PurePath | Enum):
        parts = [str(value)]
    else:
        raise TypeError(f"a {type(value).__name__} cannot be part of a key")
    return [type(value).__name__, *parts]
