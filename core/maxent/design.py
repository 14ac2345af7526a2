"""A sample laid out for fitting: its cells, and the features of the chosen classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..progress import SILENT, Progress
from ..sample import Sample
from .features import (
    KNOTS,
    LANES,
    SEGMENTS,
    Axes,
    Cells,
    Family,
    Hinges,
    Indicators,
    Polynomials,
    chunks,
)
from .terms import CATEGORY, THRESHOLD, Term

# A variable this many spans from zero has a square that is all but a straight line.
FARTHEST_FROM_ZERO = 1_000


@dataclass(frozen=True)
class Training:
    """The presences and then the background, as `values` (variable, cell) less `origins`.

    `areas` (cell) is how many typical background cells each stands for. It is 1 for a presence
    that joins the background because no cell there has its values, and 0 for other presences.
    """

    values: np.ndarray
    areas: np.ndarray
    presence_count: int
    categorical: np.ndarray
    origins: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Training:
        """Lay out a sample."""
        count = len(sample.presences)
        values = np.empty((len(sample.variables), count + len(sample.background)))
        values[:, :count] = sample.presences.T
        for rows in chunks(len(sample.background)):
            values[:, count:][:, rows] = sample.background[rows].T
        categorical = np.array([variable.categorical for variable in sample.variables])
        lowest, highest = values.min(axis=1), values.max(axis=1)
        remote = ~categorical & (np.abs(lowest) > FARTHEST_FROM_ZERO * (highest - lowest))
        origins = np.where(remote, lowest, 0.0)
        values[remote] -= origins[remote, None]
        joining = _unmatched(values, count, highest - lowest)
        areas = np.concatenate([joining, sample.weights / sample.weights.mean()])
        return cls(values, areas, count, categorical, origins, lowest - origins, highest - origins)


def _unmatched(values: np.ndarray, count: int, spans: np.ndarray) -> np.ndarray:
    """Which of the first `count` cells differ from all the later ones."""
    # Irrational multipliers fold a cell's values into one number that no other mix gives.
    multipliers = np.exp(np.linspace(0.1, 1, len(spans))) / np.where(spans > 0, spans, 1)
    keys = np.zeros(values.shape[1])
    for row, multiplier in zip(values, multipliers, strict=True):
        keys += row * multiplier
    known = np.sort(keys[count:])
    return known.take(np.searchsorted(known, keys[:count]), mode="clip") != keys[:count]


@dataclass(frozen=True)
class Design:
    """The (cell, feature) matrix, as an operator. The families' features follow one another."""

    cells: Cells
    families: tuple[Family, ...]
    bounds: tuple[int, ...]
    progress: Progress = SILENT

    @classmethod
    def of(cls, training: Training, classes: str, progress: Progress = SILENT) -> Design:
        """The features of `classes` (letters of "lqpht") and of all categories.

        Constant variables have none.
        """
        varying = training.highest > training.lowest
        used = np.flatnonzero(varying & ~training.categorical)
        axes = Axes(used, training.lowest[used], (training.highest - training.lowest)[used])
        stepped = np.flatnonzero(varying & (training.categorical | ("t" in classes)))
        count = len(training.areas)
        cells = Cells(
            np.empty((len(used) + 1, count)),
            np.empty((len(used), count), np.uint8),
            np.empty((len(stepped), count), np.int32),
        )
        cells.positions[-1] = 1
        lanes = np.tile(np.arange(LANES, dtype=np.uint8) * SEGMENTS, count // LANES + 1)[:count]
        for axis, variable in enumerate(used.tolist()):
            progress.check()
            positions = cells.positions[axis]
            np.subtract(training.values[variable], axes.lowest[axis], out=positions)
            positions /= axes.spans[axis]
            segments = np.multiply(positions, SEGMENTS, out=cells.segments[axis], casting="unsafe")
            segments -= segments == SEGMENTS
            segments += lanes
        families: list[Family] = []
        if len(used) and set(classes) & set("lqp"):
            families.append(Polynomials.of(axes, cells, classes))
        if len(used) and "h" in classes:
            families.append(Hinges(axes))
        for row, variable in enumerate(stepped.tolist()):
            progress.check()
            family, cells.levels[row] = _indicators(training, variable, row)
            families.append(family)
        bounds = tuple(accumulate((len(family.ranges) for family in families), initial=0))
        return cls(cells, tuple(families), bounds, progress)

    @property
    def cell_count(self) -> int:
        return self.cells.positions.shape[1]

    @property
    def feature_count(self) -> int:
        return self.bounds[-1]

    @property
    def kinds(self) -> np.ndarray:
        """Each feature's class."""
        return np.concatenate([family.kinds for family in self.families])

    @cached_property
    def ranges(self) -> np.ndarray:
        """Each feature's maximum less its minimum in training."""
        return np.concatenate([family.ranges for family in self.families])

    def take(self, rows: np.ndarray | slice) -> Design:
        """The same features at some of the cells."""
        return replace(self, cells=self.cells.take(rows))

    def response(self, coefficients: np.ndarray) -> np.ndarray:
        """For each cell, the sum of coefficient times feature."""
        total = np.zeros(self.cell_count)
        for rows, cells in self._chunks():
            for family, features in self._slices():
                total[rows] += family.response(cells, coefficients[features])
        return total

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """For each feature, the sum over cells of weight times feature."""
        total = np.zeros(self.feature_count)
        for rows, cells in self._chunks():
            for family, features in self._slices():
                total[features] += family.totals(cells, weights[rows])
        return total

    def square_totals(self) -> np.ndarray:
        """For each feature, the sum over cells of its square."""
        return np.concatenate([family.square_totals(self.cells) for family in self.families])

    def values(self, chosen: np.ndarray) -> np.ndarray:
        """The (feature, cell) matrix of the features with these ascending numbers."""
        parts = (chosen[start:end] for start, end in pairwise(chosen.searchsorted(self.bounds)))
        return np.concatenate(
            [
                family.values(self.cells, part - features.start)
                for (family, features), part in zip(self._slices(), parts, strict=True)
            ]
        )

    def terms(self, coefficients: np.ndarray) -> tuple[Term, ...]:
        """The features whose coefficients are not zero, in their own units, up to a constant."""
        return tuple(
            family.term(feature, float(coefficients[features][feature]))
            for family, features in self._slices()
            for feature in np.flatnonzero(coefficients[features]).tolist()
        )

    def nearest(self, terms: Sequence[Term]) -> np.ndarray:
        """Coefficients that imitate the terms of a model of another sample, whose knots differ."""
        coefficients = np.zeros(self.feature_count)
        for family, features in self._slices():
            for term in terms:
                for feature, coefficient in family.nearest(term):
                    coefficients[features.start + feature] += coefficient
        return coefficients

    def _slices(self) -> Iterator[tuple[Family, slice]]:
        return zip(self.families, (slice(*ends) for ends in pairwise(self.bounds)), strict=True)

    def _chunks(self) -> Iterator[tuple[slice, Cells]]:
        for rows in chunks(self.cell_count):
            self.progress.check()
            yield rows, self.cells.take(rows)


def _indicators(training: Training, variable: int, row: int) -> tuple[Indicators, np.ndarray]:
    """A variable's category or threshold features, and each cell's level."""
    values = training.values[variable]
    if training.categorical[variable]:
        codes = np.unique(values)
        family = Indicators(CATEGORY, variable, row, codes, np.eye(len(codes)))
        return family, np.searchsorted(codes, values)
    # Like maxnet, leave out the lowest of the inner knots.
    marks = np.linspace(training.lowest[variable], training.highest[variable], KNOTS + 2)[2:-1]
    table = np.triu(np.ones((len(marks), len(marks) + 1)), 1)
    family = Indicators(THRESHOLD, variable, row, marks, table)
    return family, np.searchsorted(marks, values, side="right")
