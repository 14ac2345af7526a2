"""Many small cells into fewer large ones, each counting by how much of it lies inside."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .grid import ROUNDING

# Shares are whole multiples of this, so that their sums are exact and ties are true ties.
_SHARE_STEP = 2.0**-24


class Overlaps(NamedTuple):
    """Along one axis, the old cells under each new one and their shares of it: (new, old)."""

    cells: np.ndarray
    shares: np.ndarray

    @classmethod
    def between(cls, edges: np.ndarray) -> Overlaps:
        """From the new cells' edges, counted in old cells.

        >>> Overlaps.between(np.array([0.5, 2.5])).shares
        array([[0.25, 0.5 , 0.25]])
        """
        size, whole = edges[1] - edges[0], np.rint(edges)
        # A sliver left by rounding must not lend its value to a cell that has none.
        edges = np.where(np.abs(edges - whole) < ROUNDING * min(size, 1), whole, edges)[:, None]
        first, beyond = np.floor(edges[:-1]), np.ceil(edges[1:])
        cells = first + np.arange((beyond - first).max())
        lengths = np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells)
        shares = np.rint(lengths.clip(0) / size / _SHARE_STEP) * _SHARE_STEP
        return cls(np.minimum(cells, beyond - 1).astype(np.intp), shares)


def mean_of(values: np.ndarray, rows: Overlaps, columns: Overlaps) -> np.ndarray:
    """The mean of the (row, column) values that are not NaN, or NaN where there are none."""
    missing = np.isnan(values)
    if missing.any():
        total = _sum(_sum(np.where(missing, 0, values), rows).T, columns).T
        covered = _sum(_sum(~missing, rows).T, columns).T
    else:
        total = _sum(_sum(values, rows).T, columns).T
        covered = np.outer(rows.shares.sum(axis=1), columns.shares.sum(axis=1))
    with np.errstate(invalid="ignore"):
        return total / covered


def _sum(values: np.ndarray, overlaps: Overlaps) -> np.ndarray:
    """Weighted sums along the first axis."""
    values = np.ascontiguousarray(values)
    total = np.zeros((len(overlaps.cells), values.shape[1]))
    for cells, shares in zip(overlaps.cells.T, overlaps.shares.T, strict=True):
        total += values[cells] * shares[:, None]
    return total


def mode_of(values: np.ndarray, rows: Overlaps, columns: Overlaps) -> np.ndarray:
    """The class that covers the most, or of several the lowest; NaN where there is none."""
    shape = len(rows.cells), len(columns.cells)
    under = values[rows.cells][:, :, columns.cells].swapaxes(1, 2).reshape(np.prod(shape), -1)
    modes = under[:, 0].copy()
    mixed = np.flatnonzero((under != under[:, :1]).any(axis=1) & ~np.isnan(under).all(axis=1))
    row, column = np.divmod(mixed, shape[1])
    shares = rows.shares[row][:, :, None] * columns.shares[column][:, None, :]
    modes[mixed] = _commonest(under[mixed], shares.reshape(len(mixed), under.shape[1]))
    return modes.reshape(shape)


def _commonest(classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Sort each row, and take the class whose run has the greatest sum of shares."""
    order = np.argsort(classes, axis=1)
    classes, shares = (np.take_along_axis(each, order, axis=1) for each in (classes, shares))
    shares[np.isnan(classes)] = 0
    running = shares.cumsum(axis=1)
    starts_run = classes != np.roll(classes, 1, axis=1)
    in_run = running - np.maximum.accumulate(np.where(starts_run, running - shares, 0), axis=1)
    best = classes[np.arange(len(classes)), in_run.argmax(axis=1)]
    return np.where(running[:, -1] > 0, best, np.nan)
