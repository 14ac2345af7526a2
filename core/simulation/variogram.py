"""Variogram models, in gstat's conventions, and the variogram that a field really has."""

from dataclasses import dataclass
from math import inf, log

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

MODELS = ("exponential", "spherical")
# Correlations below this are lost in single precision.
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Variogram:
    """`sill` is the variance of the correlated part, and `nugget` that of the noise added to it."""

    model: str
    range: float
    sill: float = 1.0
    nugget: float = 0.0

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"A variogram is {' or '.join(MODELS)}, not '{self.model}'.")
        if not (0 < self.range < inf and 0 < self.sill < inf and 0 <= self.nugget < inf):
            raise InputError(
                f"The {self.model} variogram needs a positive range and sill and a nugget of 0 or "
                f"more, not {self.range:g}, {self.sill:g} and {self.nugget:g}."
            )

    @property
    def reach(self) -> float:
        """The distance beyond which cells are uncorrelated."""
        return self.range if self.model == "spherical" else -log(_NEGLIGIBLE) * self.range

    def correlation(self, distance: ArrayLike) -> np.ndarray:
        """Correlation of the field without its nugget, at distances in the unit of the range."""
        scaled = np.asarray(distance) / self.range
        if self.model == "exponential":
            return np.exp(-scaled)
        scaled = np.minimum(scaled, 1)
        return 1 - scaled * (1.5 - 0.5 * scaled**2)

    def decline(self, distance: float) -> float:
        """How fast the correlation falls at a distance: minus its derivative."""
        scaled = distance / self.range
        if self.model == "exponential":
            return float(np.exp(-scaled)) / self.range
        return 1.5 * max(1 - scaled**2, 0) / self.range

    def semivariance(self, distance: ArrayLike) -> np.ndarray:
        """Half the expected squared difference of two distinct cells.

        >>> Variogram("spherical", range=6).semivariance([3, 6, 9]).tolist()
        [0.6875, 1.0, 1.0]
        """
        return self.nugget + self.sill * (1 - self.correlation(distance))


def empirical_variogram(field: np.ndarray, lags: ArrayLike) -> np.ndarray:
    """Semivariance of a (row, column) field at lags in cells, pooled along rows and columns.

    >>> empirical_variogram(np.array([[0.0, 2.0], [0.0, 2.0]]), [1]).tolist()
    [1.0]
    """

    def at(lag: int) -> float:
        steps = (field[lag:] - field[:-lag], field[:, lag:] - field[:, :-lag])
        squares = sum(np.square(step).sum(dtype=float) for step in steps)
        return squares / sum(step.size for step in steps) / 2

    return np.array([at(lag) for lag in np.asarray(lags)])
