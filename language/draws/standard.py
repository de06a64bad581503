"""The functions of `random` that have exact odds. Each takes the name of its draws, and then its own arguments."""

import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..core.errors import ModelError
from ..decks.shuffling import shuffle_in_place, take_sample
from .primitives import Ratio, current_play, draw_position, ideal, in_any_order
from .uniform import draw_uniform

LAST_BELOW_ONE = 1 - 2**-53
_TAKES_WHOLE_DOUBLES = sys.version_info < (3, 12)


def _integer(number: Any) -> int:
    if type(number) is int:
        return number
    whole = int(number)
    if not _TAKES_WHOLE_DOUBLES:
        return operator.index(number)
    if whole != number:
        raise ValueError("non-integer argument for randrange()")
    return whole


def randrange(name: str, /, start: Any, stop: Any = None, step: Any = 1) -> Any:
    if stop is None and step != 1:
        raise TypeError("Missing a non-None stop argument")
    options = range(_integer(start)) if stop is None else range(_integer(start), _integer(stop), _integer(step))
    if not options:
        raise ValueError("empty range for randrange()")
    return current_play().roll(name, options)


def randint(name: str, /, a: Any, b: Any) -> Any:
    return randrange(name, a, b + 1)


def getrandbits(name: str, k: int, /) -> Any:
    if k < 0:
        raise ValueError("number of bits must be non-negative")
    return current_play().roll(name, range(1 << k))


def choice(name: str, /, seq: Any) -> Any:
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    items = in_any_order(seq)
    return items[draw_position(name, items)]


def choices(name: str, /, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> list[Any]:
    if weights is None and cum_weights is None:
        return [choice(name, population) for _ in range(k)]
    if weights is not None and cum_weights is not None:
        raise TypeError("Cannot specify both weights and cumulative weights")
    shares = ideal_weights(cum_weights if weights is None else weights)
    if weights is None:
        shares = [shares[j] - (shares[j - 1] if j else 0) for j in range(len(shares))]
    if len(shares) != len(population):
        raise ValueError("The number of weights does not match the population")
    if len(shares) == 0:
        raise IndexError("list index out of range")
    if sum(shares) <= 0:
        raise ValueError("Total of weights must be greater than zero")
    if min(shares) < 0:
        raise ModelError("random.choices() is given a weight below 0, which has no meaning. Write max(0, weight).")
    return [population[draw_position(name, population, shares)] for _ in range(k)]


def shuffle(name: str, /, x: Any) -> None:
    shuffle_in_place(current_play(), name, x)


def sample(name: str, /, population: Any, k: int, *, counts: Any = None) -> list[Any]:
    if not isinstance(population, Sequence):
        raise TypeError("Population must be a sequence.  For dicts or sets, use sorted(d).")
    if counts is not None:
        if len(counts := list(counts)) != len(population):
            raise ValueError("The number of counts does not match the population")
        population = [item for item, count in zip(population, counts, strict=True) for _ in range(count)]
    return take_sample(current_play(), name, population, k)


def ideal_weights(weights: Sequence[Any]) -> list[Ratio]:
    return [_ideal_weight(weight) for weight in weights]


def _ideal_weight(weight: Any) -> Ratio:
    share = ideal(weight)
    if share is None:
        share = ideal(float(weight + 0.0))
    if share is None:
        raise ValueError("Total of weights must be finite")
    return share


def random(name: str, /) -> Any:
    return draw_uniform(name, 0.0, 1, LAST_BELOW_ONE)


def uniform(name: str, /, a: Any, b: Any) -> Any:
    return draw_uniform(name, a, b, b)


def binomialvariate(name: str, /, n: int = 1, p: Any = 0.5) -> Any:
    if n < 0:
        raise ValueError("n must be non-negative")
    odds = ideal(p)
    if odds is None or not 0 <= odds <= 1:
        raise ValueError("p must be in the range 0.0 <= p <= 1.0")
    return count_successes(name, n, odds)


def count_successes(name: str, trials: int, odds: Ratio) -> int:
    ways, weights = 1, []
    for k in range(trials + 1):
        weights.append(ways * odds**k * (1 - odds) ** (trials - k))
        ways = ways * (trials - k) // (k + 1)
    return draw_position(name, range(trials + 1), weights)


MODELS: dict[str, Callable[..., Any]] = {
    model.__name__: model
    for model in (randrange, randint, getrandbits, choice, choices, shuffle, sample, random, uniform, binomialvariate)
}
