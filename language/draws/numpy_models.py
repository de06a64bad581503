"""The methods of NumPy's generators that have exact odds. Each takes the name of its draws, and then its own arguments.

A model returns `NotImplemented`, before it has drawn, for arguments that it does not cover. The call is then sampled.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from ..decks.shuffling import shuffle_in_place
from .primitives import current_play, draw_position, ideal
from .standard import LAST_BELOW_ONE, count_successes, ideal_weights
from .uniform import Uniform, draw_uniform

_SUM_TOLERANCE = 2**-26  # NumPy's, for probabilities that must add up to 1
_MAX_TRIALS = 1000
_COMPARISONS = {numpy.less, numpy.less_equal, numpy.greater, numpy.greater_equal, numpy.equal, numpy.not_equal}
_AFFINE = {numpy.add, numpy.subtract, numpy.multiply, numpy.true_divide, numpy.negative}


class UniformArray(numpy.ndarray[Any, Any]):
    """Holds `Uniform` objects in place of doubles. Anything but comparing, scaling and rounding decides them."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        return apply_ufunc(ufunc, method, *inputs, **keywords)

    def tolist(self) -> Any:
        return _typed(super().tolist(), is_numpy=False)

    def item(self, *place: Any) -> Any:
        return _typed(super().item(*place), is_numpy=False)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return function(*_decided(arguments), **{name: _decided(value) for name, value in keywords.items()})


def _typed(value: Any, is_numpy: bool) -> Any:
    """As one of NumPy's doubles, or as Python's."""
    if isinstance(value, list):
        return [_typed(each, is_numpy) for each in value]
    if isinstance(value, Uniform):
        return Uniform(value.interval, value.scale, value.offset, is_numpy)
    return numpy.float64(value) if is_numpy else float(value)


def apply_ufunc(ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    if method == "__call__" and not keywords:
        if ufunc in _COMPARISONS:
            return ufunc(*map(_as_objects, inputs))
        if ufunc in _AFFINE:
            result = ufunc(*map(_as_objects, inputs))
            return result.view(UniformArray) if isinstance(result, numpy.ndarray) else result
        if rounding := {numpy.floor: math.floor, numpy.ceil: math.ceil, numpy.rint: round}.get(ufunc):
            return numpy.vectorize(rounding, otypes=[float])(_as_objects(inputs[0]))[()]  # type: ignore[arg-type]
    targets = keywords.pop("out", None)
    result = getattr(ufunc, method)(*_decided(inputs), **keywords)
    if targets is None:
        return result
    targets[0][...] = result
    return targets[0]


def _as_objects(value: Any) -> Any:
    if isinstance(value, Uniform):
        holder = numpy.empty((), object)
        holder[()] = _typed(value, is_numpy=True)
        return holder
    return numpy.asarray(value).astype(object)


def _decided(value: Any) -> Any:
    if isinstance(value, UniformArray):
        return value.view(numpy.ndarray).astype(float)
    if type(value) in (tuple, list):
        return type(value)(map(_decided, value))
    return value.decide() if isinstance(value, Uniform) else value


def _count(size: Any) -> int:
    count = operator.index(size) if not isinstance(size, tuple | list) else math.prod(size)
    if count < 0 or (isinstance(size, tuple | list) and any(length < 0 for length in size)):
        raise ValueError("negative dimensions are not allowed")
    return count


def _shaped(items: list[Any], size: Any, dtype: Any) -> Any:
    array = numpy.array(items, dtype=dtype)
    return array.reshape(size) if isinstance(size, tuple | list) else array


def _are_numbers(*values: Any) -> bool:
    return all(value is None or ideal(value) is not None for value in values)


def integers(
    name: str, /, low: Any, high: Any = None, size: Any = None, dtype: Any = numpy.int64, endpoint: bool = False
) -> Any:
    if not _are_numbers(low, high) or not (dtype is int or dtype is numpy.int64):
        return NotImplemented
    options = range(int(low) + endpoint) if high is None else range(int(low), int(high) + endpoint)
    if options.start < -(2**63) or options.stop > 2**63:
        return NotImplemented
    if not options and (size is None or _count(size) > 0):
        raise ValueError("low >= high")
    if size is None:
        return dtype(current_play().roll(name, options))
    return _shaped([current_play().roll(name, options) for _ in range(_count(size))], size, numpy.int64)


def randint(name: str, /, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
    return integers(name, low, high, size, dtype)


def _uniforms(name: str, first: Any, last: Any, last_reached: Any, size: Any) -> Any:
    if size is None:
        return draw_uniform(name, first, last, last_reached)
    array = numpy.empty(_count(size), object)
    for k in range(len(array)):
        array[k] = _typed(draw_uniform(name, first, last, last_reached), is_numpy=True)
    return array.reshape(size).view(UniformArray)


def random(name: str, /, size: Any = None, dtype: Any = numpy.float64, out: Any = None) -> Any:
    if dtype is not numpy.float64 or out is not None:
        return NotImplemented
    return _uniforms(name, 0.0, 1, LAST_BELOW_ONE, size)


def random_sample(name: str, /, size: Any = None) -> Any:
    return _uniforms(name, 0.0, 1, LAST_BELOW_ONE, size)


def rand(name: str, /, *lengths: int) -> Any:
    return random_sample(name, lengths or None)


def uniform(name: str, /, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    if not _are_numbers(low, high) or low > high:
        return NotImplemented
    return _uniforms(name, low, high, high, size)


def choice(name: str, /, a: Any, size: Any = None, replace: bool = True, p: Any = None, **others: Any) -> Any:
    items: Any = range(a) if isinstance(a, int | numpy.integer) else numpy.asarray(a)
    if others or (not isinstance(items, range) and items.ndim != 1) or len(items) == 0:
        return NotImplemented
    shares = None if p is None else ideal_weights(p)
    if shares is not None and (len(shares) != len(items) or min(shares) < 0 or abs(sum(shares) - 1) > _SUM_TOLERANCE):  # type: ignore[operator]
        return NotImplemented  # NumPy then raises its own error.
    if size is None:
        return items[draw_position(name, items, shares)]
    count = _count(size)
    if replace:
        positions = [draw_position(name, items, shares) for _ in range(count)]
    elif count > (len(items) if shares is None else sum(share > 0 for share in shares)):
        return NotImplemented
    else:
        left, positions = [1] * len(items) if shares is None else shares, []
        for _ in range(count):
            positions.append(draw_position(name, items, left))
            left[positions[-1]] = 0
    picked = _shaped(positions, size, numpy.int64)
    return picked if isinstance(items, range) else items[picked]


def binomial(name: str, /, n: Any, p: Any, size: Any = None) -> Any:
    odds = ideal(p)
    if not isinstance(n, int | numpy.integer) or odds is None or not (0 <= odds <= 1 and 0 <= n <= _MAX_TRIALS):
        return NotImplemented
    if size is None:
        return count_successes(name, int(n), odds)
    return _shaped([count_successes(name, int(n), odds) for _ in range(_count(size))], size, numpy.int64)


def shuffle(name: str, /, x: Any, axis: int = 0) -> Any:
    return NotImplemented if axis else shuffle_in_place(current_play(), name, x)


def permutation(name: str, /, x: Any, axis: int = 0) -> Any:
    array = numpy.arange(x) if isinstance(x, int | numpy.integer) else numpy.array(x)
    if axis or not array.ndim:
        return NotImplemented
    shuffle_in_place(current_play(), name, array)
    return array


def _as_array(uniform: Uniform, dtype: Any = None, copy: object = None) -> Any:
    return numpy.array(uniform.decide(), dtype)


# They are added here, so that `Uniform` itself needs no NumPy.
Uniform.__array__ = _as_array  # type: ignore[attr-defined]
Uniform.__array_ufunc__ = lambda _, *given, **named: apply_ufunc(*given, **named)  # type: ignore[attr-defined]

_SHARED: dict[str, Callable[..., Any]] = {
    model.__name__: model for model in (uniform, choice, binomial, shuffle, permutation)
}
GENERATOR_MODELS = _SHARED | {"integers": integers, "random": random}
RANDOM_STATE_MODELS = _SHARED | {
    "randint": randint,
    "rand": rand,
    "random": random_sample,
    "random_sample": random_sample,
}
