"""The conditions under which a model was fitted, and how far others depart from them (MESS)."""

from __future__ import annotations

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..bits import Polyline
from ..progress import SILENT, Progress
from ..sample import Sample, Variable
from .mop import mop

QUANTILE_COUNT = 201
LANDMARK_COUNT = 300
# Fewer places in common than this say too little about a layer.
MIN_LANDMARKS = 10
MAX_BACKGROUND_ROWS = 10_000
# The similarity of a class, or of a departure from a constant, that calibration never saw.
UNSEEN = -100.0


@dataclass(frozen=True)
class Calibration:
    """What a model file keeps of the calibration area.

    `references` holds, for each variable, its evenly spaced quantiles from minimum to maximum or,
    if it is categorical, its classes. Landmarks are a few background cells: `landmarks` is
    (cell, [longitude, latitude]) and `landmark_values` (cell, variable). Other layers can be
    compared with them place by place, which tells a change of units from a change of region.
    `background` (cell, variable) is a larger sample without places, and the reference of MOP.
    """

    variables: tuple[Variable, ...]
    references: tuple[np.ndarray, ...]
    landmarks: np.ndarray
    landmark_values: np.ndarray
    background: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Calibration:
        references = tuple(
            np.union1d(present, available)
            if variable.categorical
            else _quantiles(available, sample.weights, present)
            for variable, present, available in zip(
                sample.variables, sample.presences.T, sample.background.T, strict=True
            )
        )
        places = sample.background_places
        if places is None or not sample.on_globe:
            places = np.empty((0, 2))
        known = np.flatnonzero(np.isfinite(places).all(axis=1))
        chosen = np.random.default_rng(0).permutation(known)[:LANDMARK_COUNT]
        rows = np.random.default_rng(0).permutation(len(sample.background))[:MAX_BACKGROUND_ROWS]
        kept = sample.background[np.sort(rows)].astype(np.float32)
        return cls(sample.variables, references, places[chosen], sample.background[chosen], kept)

    def typical_rows(self) -> np.ndarray:
        """(row, variable) values that are spread as the calibration's were."""
        if len(self.background):
            return self.background.astype(float)
        return np.column_stack([np.resize(each, QUANTILE_COUNT) for each in self.references])

    def similarity(self, values: np.ndarray) -> np.ndarray:
        """MESS (Elith, Kearney and Phillips 2010) of (cell, variable) values.

        It is 100 at the median of every variable, 0 at the edge of the calibration range, and
        negative beyond it, in percent of that range.

        >>> background = np.linspace(0, 10, 101)[:, None]
        >>> calibration = Calibration.of(Sample.from_arrays([[5]], background))
        >>> calibration.similarity(np.array([[-1], [0], [5], [15]])).round()
        array([-10.,   0., 100., -50.])
        """
        lowest = np.full(len(values), 100.0)
        for number in range(len(self.variables)):
            np.minimum(lowest, self.similarity_of(number, values[:, number]), out=lowest)
        return lowest

    def is_novel(self, values: np.ndarray) -> np.ndarray:
        """Where `similarity` is negative, found much faster."""
        novel = np.zeros(len(values), bool)
        for number, column in enumerate(values.T):
            novel |= self.is_novel_in(number, column)
        return novel

    def is_novel_in(self, number: int, values: np.ndarray) -> np.ndarray:
        """Where `similarity_of` one variable is negative."""
        seen = self.references[number]
        if self.variables[number].categorical:
            return ~np.isin(values, seen)
        novel = np.zeros(len(values), bool)
        # Slices, since numpy 1 would round a lone number to the values' precision.
        # Negated tests, since one NaN makes both extremes NaN.
        if len(values) and not float(values.min()) >= seen[0]:
            novel |= values < seen[:1]
        if len(values) and not float(values.max()) <= seen[-1]:
            novel |= values > seen[-1:]
        return novel

    def distance(self, values: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        """MOP, over the continuous variables."""
        continuous = [not variable.categorical for variable in self.variables]
        return mop(self.typical_rows()[:, continuous], values[:, continuous], progress)

    def most_novel(self, values: np.ndarray) -> np.ndarray:
        """The least similar variable of each cell, counted from 1; 0 where none is out of range."""
        each = np.array([self.similarity_of(number, row) for number, row in enumerate(values.T)])
        return np.where(each.min(axis=0) < 0, each.argmin(axis=0) + 1, 0)

    def similarity_of(self, number: int, values: np.ndarray) -> np.ndarray:
        """One variable's similarity."""
        reference, values = self.references[number], np.asarray(values, float)
        lowest, highest = reference[0], reference[-1]
        if self.variables[number].categorical or lowest == highest:
            return np.where(np.isin(values, reference), 100.0, UNSEEN)
        similarity = 100 - np.abs(2 * self._percents_smaller[number].at(-values) - 100)
        beyond = np.flatnonzero(self.is_novel_in(number, values))
        margin = np.minimum(values[beyond] - lowest, highest - values[beyond])
        similarity[beyond] = margin * (100 / (highest - lowest))
        return similarity

    @cached_property
    def _percents_smaller(self) -> list[Polyline]:
        """Of negated values, so that tied quantiles count only those that are strictly smaller."""
        return [Polyline(-each[::-1], np.linspace(100, 0, len(each))) for each in self.references]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, without the variables."""
        return {
            "references": [reference.tolist() for reference in self.references],
            "landmarks": np.round(self.landmarks, 7).tolist(),
            "landmark_values": self.landmark_values.tolist(),
            "background": b64encode(
                zlib.compress(self.background.T.astype("<f4").tobytes(), 1)
            ).decode(),
        }

    @classmethod
    def from_dict(cls, plain: dict[str, Any], variables: tuple[Variable, ...]) -> Calibration:
        """The inverse of `to_dict`. Raises ValueError if the values do not fit the variables."""
        references = tuple(np.array(reference, float) for reference in plain["references"])
        if len(references) != len(variables) or not all(
            reference.ndim == 1 and len(reference) and (np.diff(reference) >= 0).all()
            for reference in references
        ):
            raise ValueError("each variable needs its calibration values, in rising order")
        landmarks = np.array(plain["landmarks"], float).reshape(-1, 2)
        values = np.array(plain["landmark_values"], float).reshape(len(landmarks), len(variables))
        background = values
        if packed := plain["background"]:
            limit = 4 * MAX_BACKGROUND_ROWS * len(variables)
            stored = zlib.decompressobj().decompress(b64decode(packed), limit)
            background = np.frombuffer(stored, "<f4").reshape(len(variables), -1).T
        return cls(variables, references, landmarks, values, background)


def _quantiles(values: np.ndarray, weights: np.ndarray, presences: np.ndarray) -> np.ndarray:
    """Weighted quantiles, whose ends reach out to the presences, which the model also saw."""
    order = np.argsort(values)
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    quantiles = np.interp(np.linspace(0, 1, QUANTILE_COUNT), shares, values[order])
    quantiles[0] = presences.min(initial=quantiles[0])
    quantiles[-1] = presences.max(initial=quantiles[-1])
    return np.maximum.accumulate(quantiles)
