"""What maxnet minimises.

It is the penalised loss of a logistic regression of presences against heavily weighted
background, whose slopes are those of the maximum-entropy density (Fithian and Hastie 2013). The
penalties are those of Phillips and Dudík (2008).
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .design import Design, Training
from .terms import CATEGORY, HINGE, LINEAR, PRODUCT, QUADRATIC, THRESHOLD

BACKGROUND_WEIGHT = 100
# Beyond this, log(1 + exp(link)) equals the link to the last digit.
_SATURATED = 36.0
_GOLDEN_TURN = np.uint32(2**32 * (5**0.5 - 1) / 2)
# For each class, numbers of presences and the regularisation constants at them.
_CONSTANTS = {
    LINEAR: ((10, 30, 100), (1, 0.2, 0.05)),
    QUADRATIC: ((0, 10, 17, 30, 100), (1.3, 0.8, 0.5, 0.25, 0.05)),
    PRODUCT: ((0, 10, 17, 30, 100), (2.6, 1.6, 0.9, 0.55, 0.05)),
    HINGE: ((0,), (0.5,)),
    CATEGORY: ((0, 10, 17), (0.65, 0.5, 0.25)),
    THRESHOLD: ((0, 100), (2, 1)),
}
_MIN_SHARE_OF_RANGE = 0.001


@dataclass(frozen=True)
class Point:
    """Coefficients (feature) and an intercept, with the link and odds (cell) that they give."""

    coefficients: np.ndarray
    intercept: float
    link: np.ndarray
    odds: np.ndarray
    loss: float


@dataclass(frozen=True)
class Loss:
    """weights·log(1 + exp(link)) - the presences' mean link + penalties·|coefficients|.

    The design's first cells are the presences. `weights` (cell) are divided by their number,
    and `targets` (feature) are the features' means over them.
    """

    design: Design
    presence_count: int
    weights: np.ndarray
    targets: np.ndarray
    penalties: np.ndarray

    @classmethod
    def of(cls, design: Design, training: Training, multiplier: float) -> Loss:
        """The loss with maxnet's penalties times `multiplier`."""
        count = training.presence_count
        weights = BACKGROUND_WEIGHT * training.areas
        weights[:count] += 1
        presences = design.take(slice(count))
        targets = presences.totals(np.full(count, 1 / count))
        return cls(design, count, weights / count, targets, multiplier * penalties(presences))

    def flat(self) -> Point:
        """The best model without features."""
        intercept = -float(np.log(self.weights.sum() - 1))
        link = np.full(self.design.cell_count, intercept)
        return self.point(np.zeros(self.design.feature_count), intercept, link)

    def resume(self, coefficients: np.ndarray) -> Point:
        """Another loss's coefficients, with about the best intercept for this one."""
        link = self.design.response(coefficients)
        # Far from the cells of the other loss, its link can soar. Those few must not set the level.
        top = link[: self.presence_count].max()
        intercept = -float(top + np.log(self.weights @ np.exp(np.minimum(link - top, 0))))
        link += intercept
        return self.point(coefficients, intercept, link)

    def point(self, coefficients: np.ndarray, intercept: float, link: np.ndarray) -> Point:
        """Evaluate coefficients whose link is already known."""
        is_saturated = link.max() > _SATURATED
        odds = np.exp(np.minimum(link, _SATURATED) if is_saturated else link)
        loss = self.weights @ (np.logaddexp(0, link) if is_saturated else np.log1p(odds))
        loss += self.penalties @ np.abs(coefficients) - self.targets @ coefficients - intercept
        return Point(coefficients, intercept, link, odds, float(loss))

    def thinned(self, point: Point, count: int) -> Loss:
        """An estimate of this loss near a point, from the presences and about `count` cells."""
        importance = np.sqrt(self.weights * point.odds / (1 + point.odds))
        first = self.presence_count
        rows, factors = select_cells(importance[first:], count)
        rows = np.concatenate([np.arange(first), first + rows])
        weights = self.weights[rows]
        weights[first:] *= factors
        return replace(self, design=self.design.take(rows), weights=weights)


def penalties(presences: Design) -> np.ndarray:
    """Each feature's L1 penalty at a multiplier of 1, from the design of the presences alone."""
    count, kinds = presences.cell_count, presences.kinds
    totals = presences.totals(np.ones(count))
    deviations = np.sqrt(np.maximum(presences.square_totals() - totals**2 / count, 0) / (count - 1))
    constant = {kind: np.interp(count, *points) for kind, points in _CONSTANTS.items()}
    richest = next((kind for kind in (PRODUCT, QUADRATIC) if kind in kinds), LINEAR)
    constants = np.full(len(kinds), constant[richest])
    for kind in (HINGE, CATEGORY, THRESHOLD):
        constants[kinds == kind] = constant[kind]
    # A hinge or threshold beyond all the presences does not vary there, but is not free.
    deviations = np.where(kinds == HINGE, np.maximum(deviations, count**-0.5), deviations)
    one_sided = (kinds == THRESHOLD) & ((totals == 0) | (totals == count))
    least = np.maximum(_MIN_SHARE_OF_RANGE * presences.ranges, one_sided)
    return np.maximum(constants * deviations / np.sqrt(count), least)


def select_cells(importance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """About `count` cells at most, in proportion to importance, and how many each stands for.

    >>> select_cells(np.array([1.0, 1, 1, 1, 4]), 4)
    (array([0, 2, 4]), array([2., 2., 1.]))
    """
    if len(importance) <= count:
        return np.arange(len(importance)), np.ones(len(importance))
    gap = importance.sum() / count
    # Multiples of the golden ratio spread more evenly than random numbers, and never repeat.
    draws = np.arange(len(importance), dtype=np.uint32)
    draws *= _GOLDEN_TURN
    rows = (draws * (gap / 2**32) < importance).nonzero()[0]
    return rows, np.maximum(gap / importance[rows], 1)
