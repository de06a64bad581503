"""The constants that the snapshots of one search share."""

from collections.abc import Callable, Hashable, Iterable
from types import FunctionType
from typing import Any

from ....interpreter.fingerprint import Mutable, bytes_in, fingerprint
from ....language.core.unordered import Unordered
from .abstract_values import Slot
from .frames import Generator
from .inspection import Inspection, is_importable


class NoSnapshot(Exception):
    """A value cannot be copied for certain."""


class Constant:
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value


UNBOUND = Constant(None)


class Codebook:
    """What all the snapshots of one search share. A slot that is `needed` holds no stand-in."""

    def __init__(self, inspection: Inspection, advance: Callable[[Generator], Any], constants: Iterable[Any]) -> None:
        self.inspection, self.advance = inspection, advance
        self.needed: set[Slot] = {None}
        self.by_identity = {id(value): Constant(value) for value in (True, False, *constants)}
        self.by_value: dict[Hashable, Constant] = {}
        self.by_parts: dict[Hashable, Constant] = {}
        self.long_tuples: dict[int, Constant] = {}
        self.methods: dict[type, Any] = {}  # of the encoder, by the class that each encodes
        self.held = 0  # bytes

    def constant(self, value: Any) -> Constant:
        return self.by_identity.setdefault(id(value), Constant(value))

    def is_preexisting(self, value: Any) -> bool:
        return id(value) in self.inspection.preexisting or (
            issubclass(type(value), FunctionType | type) and is_importable(value)
        )

    def interned(self, value: Any, key: Hashable = None) -> Constant:
        """One constant for all the immutable values that no rule can tell apart."""
        try:
            key = key or fingerprint(value)
        except Mutable:
            raise NoSnapshot from None
        if key not in self.by_value:
            self._require_fixed(key)
            self.by_value[key] = Constant(value)
            self.held += 2 * bytes_in(key)
        return self.by_value[key]

    def _require_fixed(self, key: Any) -> None:
        if type(key) is tuple:
            for part in key:
                self._require_fixed(part)
        elif isinstance(key, FunctionType | type) and (not self.is_preexisting(key) or _is_unordered(key)):
            raise NoSnapshot


def _is_unordered(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Unordered)
