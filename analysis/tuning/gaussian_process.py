"""Gaussian process regression of one constraint, with a linear trend and a Matérn 3/2 kernel.

The hyperparameters are those of a short list that give the highest marginal likelihood, with the scale profiled out.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from .space import Floats

_TREND = 4  # the variance of a slope over a whole range, beside 1 for the level
_LOGISTIC = 1.702  # scales the logistic function to within 0.01 of the normal distribution's


class _Kernel(NamedTuple):
    length: float
    curvature: float
    nugget: float  # Rounding in a game's rules makes a margin jagged from one point to the next.

    def between(self, left: Floats, right: Floats) -> Floats:
        inner = left @ right.T
        squares = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * inner
        r = np.sqrt(3 * np.maximum(squares, 0)) / self.length
        found: Floats = 1 + _TREND * inner + self.curvature * (1 + r) * np.exp(-r)
        return found

    def variance(self, x: Floats) -> Floats:
        found: Floats = 1 + _TREND * (x**2).sum(1) + self.curvature + self.nugget
        return found


_KERNELS = [_Kernel(*each) for each in product((0.6, 0.2), (1, 0.1, 10), (1e-3, 1e-5, 3e-2))]
_FEW = 4  # values, which are too few to choose a kernel by


class GaussianProcess:
    def __init__(self, x: Floats, y: Floats) -> None:
        self.x, y = x, y / (np.abs(y).max() or 1)
        fits = []
        for kernel in _KERNELS if len(y) > _FEW else _KERNELS[:1]:
            factor = np.linalg.cholesky(kernel.between(x, x) + kernel.nugget * np.eye(len(y)))
            whitened = np.linalg.solve(factor, y)
            # One imagined value keeps the scale from collapsing while the values are few or alike.
            scale = float(whitened @ whitened + 0.25) / (len(y) + 1)
            fits.append(((len(y) + 1) * math.log(scale) / 2 + np.log(factor.diagonal()).sum(), kernel, factor, scale))
        _, self.kernel, factor, self.scale = min(fits, key=lambda fit: float(fit[0]))
        self.whiten = np.linalg.inv(factor)
        self.whitened = self.whiten @ y

    def log_chance_of_holding(self, x: Floats) -> Floats:
        """Of the constraint's being at least 0 at each row."""
        weights = self.kernel.between(x, self.x) @ self.whiten.T
        variance = self.scale * np.maximum(self.kernel.variance(x) - (weights**2).sum(1), self.kernel.nugget)
        found: Floats = -np.logaddexp(0, -_LOGISTIC * (weights @ self.whitened) / np.sqrt(variance))
        return found
