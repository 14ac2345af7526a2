"""Gaussian random fields by circulant embedding: white noise shaped by FFT on a torus.

A correlation that outreaches the landscape would need an enormous torus. So it is split into a
smooth `Trend`, drawn directly, and a rest that ends at the landscape's diagonal. No two cells are
further apart than that, so the sum has exactly the covariance asked for.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, exp, hypot, sqrt

import numpy as np
from scipy import fft

from ..progress import SILENT, Progress
from .variogram import Variogram

# Ranges that reach further than this many diagonals are split. A shorter spherical one leaves a
# rest that is no valid covariance.
_SPLIT_BEYOND = {"exponential": 1, "spherical": 2}
_TREND_TERMS = 24
# Lines transformed at a time: few enough to stay in cache and to cancel between.
_STRIP = 64


@dataclass(frozen=True)
class Trend:
    """A smooth field with the covariance `variance * exp(-(distance / length) ** 2)`."""

    variance: float = 0.0
    length: float = np.inf

    @classmethod
    def touching(cls, variogram: Variogram, distance: float) -> Trend:
        """The trend whose covariance has the correlation's value and slope at a distance."""
        correlation = float(variogram.correlation(distance))
        length = sqrt(2 * distance * correlation / variogram.decline(distance))
        return cls(correlation * exp((distance / length) ** 2), length)

    def covariance(self, distance: np.ndarray) -> np.ndarray:
        return self.variance * np.exp(-((distance / self.length) ** 2))

    def basis(self, cells: int, cell_size: float) -> np.ndarray:
        """(cell, term) curves along one axis, whose products sum to the correlation's series."""
        position = (np.arange(cells)[:, None] - cells / 2) * cell_size / self.length
        ratios = position * np.sqrt(2 / np.arange(1, _TREND_TERMS))
        return np.cumprod(np.hstack([np.exp(-(position**2)), ratios]), axis=1)


class FieldMaker:
    """Draws fields of one variogram on a (row, column) grid with square cells."""

    def __init__(
        self,
        variogram: Variogram,
        shape: tuple[int, int],
        cell_size: float,
        progress: Progress = SILENT,
    ) -> None:
        self.variogram, self.shape, self.cell_size = variogram, shape, cell_size
        diagonal = hypot(*shape) * cell_size
        split = variogram.reach > _SPLIT_BEYOND[variogram.model] * diagonal
        self.trend = Trend.touching(variogram, diagonal) if split else Trend()
        self._reach = diagonal if split else variogram.reach
        self.spectrum = self._find_spectrum(progress)

    def draw(self, rng: np.random.Generator, progress: Progress = SILENT) -> np.ndarray:
        """A float32 (row, column) field whose expectation, though not its own mean, is 0."""
        field = self._draw_rest(rng, progress)
        if self.trend.variance:
            down, across = (self.trend.basis(side, self.cell_size) for side in self.shape)
            terms = rng.normal(0, sqrt(self.trend.variance), (_TREND_TERMS, _TREND_TERMS))
            field += down @ terms @ across.T
        field *= sqrt(self.variogram.sill)
        if self.variogram.nugget:
            field += sqrt(self.variogram.nugget) * rng.standard_normal(self.shape, np.float32)
        return field

    def _draw_rest(self, rng: np.random.Generator, progress: Progress) -> np.ndarray:
        """Each transform is cropped at once, so the whole torus is never in memory."""
        rows, columns = self.shape
        halfway = np.empty((rows, len(self.spectrum)), np.complex64)
        for strip in progress.slices(len(self.spectrum), _STRIP):
            positive = np.sqrt(self.spectrum[strip] / 2)
            amplitude = np.hstack([positive, positive[:, -2:0:-1]])
            noise = rng.standard_normal((*amplitude.shape, 2), np.float32)
            waves = noise.view(np.complex64)[..., 0] * amplitude
            halfway[:, strip] = fft.ifft(waves, norm="forward")[:, :rows].T
        # The real transform drops the imaginary half of its first and last frequencies.
        halfway[:, [0, -1]] *= sqrt(2)
        field = np.empty(self.shape, np.float32)
        for strip in progress.slices(rows, _STRIP):
            field[strip] = fft.irfft(halfway[strip], norm="forward")[:, :columns]
        return field

    def _find_spectrum(self, progress: Progress) -> np.ndarray:
        """Each wave's variance, as (column frequency, row frequency), both from 0 upwards."""
        reach = ceil(self._reach / self.cell_size)
        half_rows, half_columns = (
            fft.next_fast_len((side + reach + 1) // 2, real=True) for side in self.shape
        )
        # The torus is symmetric, so a quarter of it and cosine transforms are enough.
        quarter = np.zeros((half_columns + 1, half_rows + 1))
        for strip in progress.slices(half_columns + 1, _STRIP):
            for across in _both_ways(np.arange(half_columns + 1)[strip], half_columns, reach):
                for down in _both_ways(np.arange(half_rows + 1), half_rows, reach):
                    quarter[strip] += self._rest(np.sqrt(np.add.outer(across**2, down**2)))
            quarter[strip] = fft.dct(quarter[strip], type=1, norm="forward")
        for strip in progress.slices(half_rows + 1, _STRIP):
            quarter[:, strip] = fft.dct(quarter[:, strip], type=1, norm="forward", axis=0)
        return np.maximum(quarter, 0, out=quarter).astype(np.float32)

    def _rest(self, cells: np.ndarray) -> np.ndarray:
        """The correlation that the trend leaves, at distances in cells."""
        distance = np.minimum(cells * self.cell_size, self._reach)
        return self.variogram.correlation(distance) - self.trend.covariance(distance)


def _both_ways(lags: np.ndarray, half: int, reach: int) -> list[np.ndarray]:
    """Lags the short way round the torus, and the long way if correlation reaches that far."""
    around = 2 * half - lags
    return [lags, around] if around.min() < reach else [lags]
