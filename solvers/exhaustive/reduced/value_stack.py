"""Interval and rational arithmetic on expectimax's stack of values.

A value is two doubles that are rounded outward, and also the exact fraction while that fits in 64 bits.
"""

import sys
from fractions import Fraction

from ....results.types import Estimate
from ...native.arithmetic import common_factor
from ...native.jit import inline, kernel
from ...native.structs import Doubles, Words

# The fields of a value. The same memory is read as doubles for the first two, and as integers for the others.
LOW, HIGH, NUMERATOR, DENOMINATOR, WEIGHT = range(5)  # the denominator is 0 if the fraction is not known
VALUE_SIZE = 5
# The memo holds the numerator and twice the denominator plus 1, or the doubles, with the high one's last bit clear.
STORED_SIZE = 2

_ROUNDING = sys.float_info.epsilon  # twice what one operation can lose
_TINY = 1e-300  # more than is lost where numbers are too small for a double
_MAX_EXACT = 4e18


def estimate_at(words: Words, at: int) -> Estimate:
    num, den = words[at + NUMERATOR : at + DENOMINATOR + 1].tolist()
    ends = [Fraction(num, den)] * 2 if den else map(Fraction, words[at : at + NUMERATOR].view(float).tolist())
    return Estimate(*ends)


@inline
def _abs(number: float) -> float:
    return max(number, -number)


@inline
def _put_reduced(words: Words, doubles: Doubles, at: int, num: int, den: int) -> None:
    nearest = float(num) / float(den)
    error = 0.0 if den == 1 and _abs(nearest) < 1e15 else _abs(nearest) * 3 * _ROUNDING
    doubles[at + LOW], doubles[at + HIGH] = nearest - error, nearest + error
    words[at + NUMERATOR], words[at + DENOMINATOR] = num, den


@kernel
def put_fraction(words: Words, doubles: Doubles, at: int, num: int, den: int) -> None:
    if den > 1:
        factor = common_factor(num, den)
        num, den = num // factor if num >= 0 else -(-num // factor), den // factor
    _put_reduced(words, doubles, at, num, den)


@inline
def load_value(stored: Words, place: int, words: Words, doubles: Doubles, at: int) -> None:
    if stored[place + 1] & 1:
        _put_reduced(words, doubles, at, stored[place], stored[place + 1] >> 1)
    else:
        words[at + LOW], words[at + HIGH], words[at + DENOMINATOR] = stored[place], stored[place + 1], 0


@inline
def store_value(words: Words, at: int, stored: Words, place: int) -> None:
    """It rounds, so the caller loads the value again. Then results do not depend on which thread found them."""
    high = words[at + HIGH]
    if words[at + DENOMINATOR]:
        stored[place], stored[place + 1] = words[at + NUMERATOR], 2 * words[at + DENOMINATOR] + 1
    else:
        stored[place], stored[place + 1] = words[at + LOW], (high if high < 0 else high + 1) & -2


@inline
def put_whole(words: Words, doubles: Doubles, at: int, small: int) -> None:
    doubles[at + LOW], doubles[at + HIGH], words[at + NUMERATOR], words[at + DENOMINATOR] = small, small, small, 1


@kernel
def add_fraction(words: Words, doubles: Doubles, at: int, num: int, den: int) -> None:
    own_num, own_den, added = words[at + NUMERATOR], words[at + DENOMINATOR], float(num) / float(den)
    size = _abs(float(own_num)) * float(den) + _abs(float(num)) * float(own_den)
    if own_den and size < _MAX_EXACT and float(own_den) * float(den) < _MAX_EXACT:
        if den == 1:
            _put_reduced(words, doubles, at, own_num + num * own_den, own_den)
        else:
            put_fraction(words, doubles, at, own_num * den + num * own_den, own_den * den)
        return
    low, high = doubles[at + LOW], doubles[at + HIGH]
    error = 4 * _ROUNDING * (_abs(added) + max(_abs(low), _abs(high))) + _TINY
    doubles[at + LOW], doubles[at + HIGH], words[at + DENOMINATOR] = low + added - error, high + added + error, 0


@inline
def _are_equal(words: Words, a: int, b: int) -> int:
    return int(
        words[a + DENOMINATOR]
        and words[a + NUMERATOR] == words[b + NUMERATOR]
        and words[a + DENOMINATOR] == words[b + DENOMINATOR]
    )


@kernel
def take_best(words: Words, doubles: Doubles, first: int, end: int, maximises: int) -> None:
    """Replace the first of these values by their maximum or minimum. The result does not depend on their order."""
    sign, near = 1.0 if maximises else -1.0, LOW if maximises else HIGH
    far = LOW + HIGH - near
    best, reach, at = first, sign * doubles[first + far], first + VALUE_SIZE
    while at < end:
        best = at if sign * doubles[at + near] > sign * doubles[best + near] else best
        reach, at = max(reach, sign * doubles[at + far]), at + VALUE_SIZE
    is_decided, at = 1, first
    while at < end and is_decided:
        is_decided = (
            at == best or sign * doubles[at + far] <= sign * doubles[best + near] or _are_equal(words, at, best)
        )
        at += VALUE_SIZE
    for k in range(WEIGHT):
        words[first + k] = words[best + k]
    doubles[first + far] = sign * reach
    if not is_decided:
        words[first + DENOMINATOR] = 0


@inline
def _put_exact_average(words: Words, doubles: Doubles, first: int, end: int) -> int:
    num, den, total, size, at = 0, 1, 0, 0.0, first
    while at < end:
        own = words[at + DENOMINATOR]
        if not own:
            return False
        if own != den and den % own:
            factor = own // common_factor(den, own)
            if float(den) * float(factor) > _MAX_EXACT:
                return False
            num, den, size = num * factor, den * factor, size * float(factor)
        scale = den // own
        size += _abs(float(words[at + NUMERATOR])) * float(scale) * float(words[at + WEIGHT])
        num, total, at = (
            num + words[at + NUMERATOR] * scale * words[at + WEIGHT],
            total + words[at + WEIGHT],
            at + VALUE_SIZE,
        )
    if size > _MAX_EXACT or float(den) * float(total) > _MAX_EXACT:
        return False
    put_fraction(words, doubles, first, num, den * total)
    return True


@kernel
def average(words: Words, doubles: Doubles, first: int, end: int) -> None:
    """Replace the first of these values by their weighted mean."""
    at = first + VALUE_SIZE
    while at < end and _are_equal(words, first, at):
        at += VALUE_SIZE
    if at == end or _put_exact_average(words, doubles, first, end):
        return
    below, above, total, size, lowest, highest = 0.0, 0.0, 0.0, 0.0, doubles[first + LOW], doubles[first + HIGH]
    count = (end - first) // VALUE_SIZE
    for k in range(count):
        at = first + VALUE_SIZE * k
        low, high, weight = doubles[at + LOW], doubles[at + HIGH], float(words[at + WEIGHT])
        below, above, size = below + weight * low, above + weight * high, size + weight * max(_abs(low), _abs(high))
        lowest, highest, total = min(lowest, low), max(highest, high), total + weight
    error = (count + 4) * _ROUNDING * size / total + _TINY
    doubles[first + LOW], doubles[first + HIGH] = (
        max(lowest, below / total - error),
        min(highest, above / total + error),
    )
    words[first + DENOMINATOR] = 0
