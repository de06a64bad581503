"""Whether another process has the same values for the environment variables that a task has read."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from .inputs import PROGRAM, Input, Inputs

_SALT = secrets.token_hex(16)


class Stamp(NamedTuple):
    """A salted digest of some variables' values, which may be secret. It covers all variables if `names` is None."""

    names: tuple[str, ...] | None
    salt: str
    digest: str

    @classmethod
    def of(cls, inputs: Inputs, variables: Mapping[str, str]) -> "Stamp":
        names = tuple(sorted(subject for kind, subject in inputs if kind == "variable"))
        return _stamp(variables, None if PROGRAM in inputs or Input("variables") in inputs else names, _SALT)

    def matches(self, variables: Mapping[str, str]) -> bool:
        return self == _stamp(variables, self.names, self.salt)


def _stamp(variables: Mapping[str, str], names: tuple[str, ...] | None, salt: str) -> Stamp:
    values = sorted(variables.items()) if names is None else list(map(variables.get, names))
    return Stamp(names, salt, hashlib.sha256(json.dumps([salt, values]).encode()).hexdigest())
