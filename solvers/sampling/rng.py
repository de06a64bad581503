"""Random draws for native code. The generator is SplitMix64, and a draw at true odds has no rounding in it."""

from ..native.jit import high_half, inline, is_below, kernel
from ..native.machine_numbers import INT64_MAX, INT64_MIN
from ..native.structs import Struct, Words

_GOLDEN = 0x9E3779B97F4A7C15
_EVEN_UP_TO = 1000  # values; among more, small ones are favoured


class Stream(Struct):
    seed: int
    state: int


@inline
def _mix(word: int) -> int:
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB
    return word ^ (word >> 31)


@kernel
def restart(stream: Stream, game: int) -> None:
    stream.state = _mix(_mix(stream.seed + _GOLDEN) + game * _GOLDEN)


@inline
def _below(stream: Stream, size: int) -> int:
    while True:
        stream.state += _GOLDEN
        word = _mix(stream.state)
        # The few words that would make some results likelier than others are passed over.
        if not is_below(word * size, size) or not is_below(word * size, -size % size):
            return high_half(word, size)


@kernel
def below(stream: Stream, size: int) -> int:
    """From 0 up to `size`, evenly."""
    return _below(stream, size)


@kernel
def weighted_position(stream: Stream, totals: Words, size: int, true_odds: int) -> int:
    """`totals` has 0 and then the running total of the weights. Without `true_odds`, any weight above 0 is as good."""
    if not true_odds:
        while True:
            position = _below(stream, size)
            if totals[position + 1] > totals[position]:
                return position
    point, position = _below(stream, totals[size]), 0
    while size > 1:
        half = size >> 1
        position, size = position + half * (totals[position + half] <= point), size - half
    return position


@kernel
def any_integer(stream: Stream, lo: int, hi: int) -> int:
    """From `lo` to `hi`. In a wide range, it is near an end or near 0, by a distance of any order of size."""
    if is_below(hi - lo, _EVEN_UP_TO):
        return lo + below(stream, hi - lo + 1)
    while True:
        anchor = below(stream, 3)
        centre = (
            lo if anchor == 0 and lo != INT64_MIN else hi if anchor == 1 and hi != INT64_MAX else max(lo, min(0, hi))
        )
        reach = 2 << below(stream, 40 if below(stream, 4) == 0 else 14)
        value = centre + below(stream, 2 * reach + 1) - reach
        if value >= lo and value <= hi:
            return value
