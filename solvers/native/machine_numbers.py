"""Numbers as native code holds them: 64-bit integers with known bounds, and pairs of those."""

from typing import NamedTuple

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


class NativeUnsupported(Exception):
    """The rules compile, but cannot run as machine code. The message says why."""


def too_large() -> NativeUnsupported:
    return NativeUnsupported("a number in the rules, or its denominator, needs more than 64 bits")


class Whole(NamedTuple):
    name: str
    lo: int = INT64_MIN
    hi: int = INT64_MAX


class Ratio(NamedTuple):
    num: Whole
    denom: Whole


def whole(number: int) -> Whole:
    if not INT64_MIN <= number <= INT64_MAX:
        raise too_large()
    return Whole(str(number), number, number)


def known(a: Whole) -> int | None:
    return a.lo if a.lo == a.hi else None


ZERO, ONE = whole(0), whole(1)
