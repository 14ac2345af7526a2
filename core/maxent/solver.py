"""Minimises the loss by damped Newton steps on the few features that matter.

The loss and its gradient are exact, and they alone define the solution. Selections of cells
only supply a starting point and the curvature that steers each step.
"""

from dataclasses import dataclass

import numpy as np

from ..progress import SILENT, Progress
from .loss import Loss, Point, select_cells

# A descent ends when a step promises to lower the loss, in nats per presence, by less than this.
TOLERANCE = 1e-6
_FIRST_TOLERANCE = 0.3
_ROUGH_TOLERANCE = 3e-3
_CLOSE_PROMISE = 1e-2
MAX_STEPS = 200

# Starting points come from ever smaller shares of the background, down to about this many cells.
_FIRST_CELLS = 2_000
_THINNING = 8
_CURVATURE_CELLS = (2_000, 20_000)
_CELLS_PER_CURVATURE_CELL = 10
_CURVATURE_CELLS_PER_PRESENCE = 3
_MAX_CURVATURE_VALUES = 8_000_000
_NEW_FEATURES = 20
_MIN_PULL_NEAR_MINIMUM, _MAX_PULL_NEAR_MINIMUM = 0.98, 1.3
_FIRST_DAMPING, _TRUSTED_DAMPING, _MIN_DAMPING = 1e-4, 1e-6, 1e-8
_MAX_HALVINGS, _MAX_RETREATS = 30, 4
_NEGLIGIBLE_SLOPE = 1e-9


@dataclass(frozen=True)
class Step:
    """Changes to the coefficients and intercept, and the fall in loss that their slope promises."""

    coefficients: np.ndarray
    intercept: float
    promise: float


def solve(loss: Loss, progress: Progress, near: np.ndarray | None = None) -> Point:
    """The point of least loss. It is found sooner from the coefficients `near` of a like loss."""
    flat = loss.flat()
    point = flat if near is None else _better(loss, flat, near)
    if point is flat and _is_large(loss):
        rough = loss.thinned(flat, _FIRST_CELLS)
        point = _better(loss, flat, _descend(rough, rough.flat(), _FIRST_TOLERANCE)[0].coefficients)
    point = _approach(loss, point)
    progress.update(0.5)
    point, converged = _descend(loss, point, TOLERANCE)
    if not converged:
        progress.warn(
            f"MaxEnt was still improving after {MAX_STEPS} steps, so the model is approximate. "
            "Raise the regularisation multiplier or use fewer layers."
        )
    progress.update(1)
    return point


def _is_large(loss: Loss) -> bool:
    return loss.design.cell_count > 4 * (_FIRST_CELLS + loss.presence_count)


def _better(loss: Loss, point: Point, guess: np.ndarray) -> Point:
    """Towards coefficients fitted to other cells, as far as they help. They often overshoot."""
    trial = loss.resume(guess)
    for _ in range(_MAX_RETREATS):
        if trial.loss < point.loss:
            return trial
        trial = loss.point(
            (trial.coefficients + point.coefficients) / 2,
            (trial.intercept + point.intercept) / 2,
            (trial.link + point.link) / 2,
        )
    return point


def _approach(loss: Loss, point: Point) -> Point:
    """A better start, if there are many cells: the minimum for a share of them."""
    if not _is_large(loss):
        return point
    rough = loss.thinned(point, max(loss.design.cell_count // _THINNING, _FIRST_CELLS))
    start = _approach(rough, rough.resume(point.coefficients))
    found, _ = _descend(rough, start, _ROUGH_TOLERANCE)
    return _better(loss, point, found.coefficients)


def _descend(loss: Loss, point: Point, tolerance: float) -> tuple[Point, bool]:
    """The last point reached, and whether it is the minimum."""
    # The dearer a step is, the more it pays to steer it well.
    cells = np.clip(loss.design.cell_count // _CELLS_PER_CURVATURE_CELL, *_CURVATURE_CELLS).item()
    cells = max(cells, _CURVATURE_CELLS_PER_PRESENCE * loss.presence_count)
    damping = _FIRST_DAMPING if tolerance > TOLERANCE else _TRUSTED_DAMPING
    last_promise = np.inf
    for _ in range(MAX_STEPS):
        step = _newton_step(loss, point, cells, damping)
        settled = step.promise < tolerance
        point, halvings = _advance(loss, point, step, 1 if settled else _MAX_HALVINGS)
        if settled and (damping <= _TRUSTED_DAMPING or tolerance > TOLERANCE):
            return point, True
        damping = damping * 10 if halvings and not settled else max(damping / 10, _MIN_DAMPING)
        # Close to the minimum, slow progress means that the curvature is poorly estimated.
        if step.promise < _CLOSE_PROMISE and (halvings or step.promise > last_promise / 2):
            cells = min(2 * cells, loss.design.cell_count)
        last_promise = step.promise
    return point, False


def _advance(loss: Loss, point: Point, step: Step, tries: int) -> tuple[Point, int]:
    """Halve a step until it keeps a tenth of its promise. Also returns the number of halvings."""
    direction = loss.design.response(step.coefficients) + step.intercept
    for halvings in range(tries):
        length = 0.5**halvings
        trial = loss.point(
            point.coefficients + length * step.coefficients,
            point.intercept + length * step.intercept,
            point.link + length * direction,
        )
        if trial.loss <= point.loss - 0.1 * length * step.promise:
            return trial, halvings
    return point, tries


def _newton_step(loss: Loss, point: Point, cells: int, damping: float) -> Step:
    """The step to the minimum of a quadratic model in which no coefficient changes sign."""
    absence = 1 / (1 + point.odds)
    expected = loss.weights * point.odds * absence
    surplus = expected.sum() - 1
    totals = loss.design.totals(expected)
    # The gradient once the intercept has been set so that the presences expected sum to 1.
    gradient = totals / expected.sum() - loss.targets
    chosen = _working_features(point.coefficients, np.abs(gradient) / loss.penalties)
    bends = expected * absence
    curvature, means = _curvature(loss, bends, chosen, cells)
    curvature[np.diag_indices(len(chosen))] += damping * loss.design.ranges[chosen] ** 2
    current = point.coefficients[chosen]
    signs = np.sign(np.where(current, current, -gradient[chosen]))
    slope = signs * (totals[chosen] - loss.targets[chosen] - surplus * means)
    slope += loss.penalties[chosen]
    curvature *= np.outer(signs, signs)
    growth = minimise_quadratic(curvature, slope, np.abs(current), loss.design.progress)
    growth -= np.abs(current)
    change = np.zeros(len(gradient))
    change[chosen] = signs * growth
    shift = -surplus / bends.sum()
    return Step(change, shift - means @ change[chosen], -slope @ growth - surplus * shift)


def _working_features(coefficients: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """The features in use, and some whose gradient outweighs their penalty (`pulls` above 1)."""
    used = coefficients != 0
    # Neighbouring hinges are nearly the same feature, so only the keenest of a run is let in.
    keen = (pulls > 1) & ~used
    keen[1:] &= pulls[1:] >= pulls[:-1]
    keen[:-1] &= pulls[:-1] > pulls[1:]
    # Near the minimum few are left, and one that just falls short may be wanted after this step.
    if not keen.any() or pulls.max() < _MAX_PULL_NEAR_MINIMUM:
        keen = (pulls > _MIN_PULL_NEAR_MINIMUM) & ~used
    new = np.flatnonzero(keen)
    used[new[np.argsort(-pulls[new], kind="stable")[: max(_NEW_FEATURES, used.sum() // 2)]]] = True
    return np.flatnonzero(used)


def _curvature(
    loss: Loss, bends: np.ndarray, chosen: np.ndarray, cells: int
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen features' scatter matrix and means, with cells weighted by `bends`."""
    # The square root spreads the selection into the margins, where extreme hinges live.
    affordable = _MAX_CURVATURE_VALUES // max(len(chosen), 1)
    rows, factors = select_cells(np.sqrt(bends), min(cells, affordable))
    shares = bends[rows] * factors
    shares /= shares.sum()
    values = loss.design.take(rows).values(chosen)
    means = values @ shares
    values -= means[:, None]
    values *= np.sqrt(shares * bends.sum())
    return values @ values.T, means


def minimise_quadratic(
    curvature: np.ndarray, slope: np.ndarray, start: np.ndarray, progress: Progress = SILENT
) -> np.ndarray:
    """The x >= 0 that minimises slope·d + d·curvature·d / 2, where d = x - start.

    `curvature` is positive definite and `start` is not negative. This is an active-set method:
    head for the minimum over the free variables, and fix at zero any that get there first.

    >>> minimise_quadratic(np.eye(2), np.array([-2.0, 3.0]), np.array([0.0, 1.0]))
    array([2., 0.])
    """
    point, gradient = start.copy(), slope
    free = np.ones(len(start), bool)
    # Rounding could make the search circle. Every point on the way improves on the start.
    for _ in range(4 * len(start)):
        progress.check()
        moving = free.nonzero()[0]
        step = np.linalg.solve(curvature.take(moving, 0).take(moving, 1), -gradient[moving])
        blocked = (point[moving] + step < 0).nonzero()[0]
        room = point[moving[blocked]] / -step[blocked]
        length = room.min(initial=1)
        point[moving] += length * step
        stopped = moving[blocked[room <= length]]
        point[stopped], free[stopped] = 0, False
        gradient = slope + curvature @ (point - start)
        if not len(blocked):
            eager = ~free & (gradient < -_NEGLIGIBLE_SLOPE)
            if not eager.any():
                break
            free |= eager
    return np.maximum(point, 0)
