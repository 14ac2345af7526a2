"""The small problem inside each Newton step: a quadratic in variables that cannot be negative."""

import numpy as np

from ..progress import SILENT, Progress

_NEGLIGIBLE_SLOPE = 1e-9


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
        moving = np.flatnonzero(free)
        step = np.linalg.solve(curvature[moving][:, moving], -gradient[moving])
        blocked = np.flatnonzero(point[moving] + step < 0)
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
