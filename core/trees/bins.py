"""Each variable cut into at most 64 bins, so that any set of its bins is one machine word."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..bits import Intervals
from ..progress import Progress
from ..sample import Sample, Variable

BIN_COUNT = 64
# For classes that are too rare for a bin of their own, or that training never saw.
_OTHER_CLASSES = BIN_COUNT - 1


@dataclass(frozen=True)
class Bins:
    """`marks` are, in rising order, the borders between a variable's bins or its classes."""

    variables: tuple[Variable, ...]
    marks: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, sample: Sample, progress: Progress) -> Bins:
        """Bins of about equal weight, when the presences weigh as much as the background."""
        count, marks = len(sample.presences), []
        shares = np.append(np.full(count, 1 / count), sample.weights / sample.weights.sum())
        for number, variable in enumerate(sample.variables):
            progress.check()
            values = np.append(sample.presences[:, number], sample.background[:, number])
            distinct, which = np.unique(values, return_inverse=True)
            choose = _commonest if variable.categorical else _borders
            marks.append(choose(distinct, np.bincount(which, shares)))
        return cls(sample.variables, tuple(marks))

    def codes(self, values: np.ndarray) -> np.ndarray:
        """The bins (variable, cell) of (cell, variable) values.

        >>> bins = Bins((Variable("heat"), Variable("soil", True)), ([0.5, 1.5], np.array([3, 7])))
        >>> bins.codes(np.array([[-9, 7], [1, 3], [9, 5]])).tolist()
        [[0, 1, 2], [1, 0, 63]]
        """
        codes = np.empty(values.shape[::-1], np.uint8)
        for number, (column, out) in enumerate(zip(values.T, codes, strict=True)):
            out[:] = self._intervals[number].of(column)
            if self.variables[number].categorical:
                out[self.marks[number].take(out, mode="clip") != column] = _OTHER_CLASSES
        return codes

    @cached_property
    def _intervals(self) -> list[Intervals]:
        """A value that equals a mark is in the bin below it."""
        return [Intervals(np.nextafter(np.array(each, float), np.inf)) for each in self.marks]


def _commonest(classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.sort(classes[np.argsort(-shares, kind="stable")[:_OTHER_CLASSES]])


def _borders(distinct: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Midway between neighbouring values, so that a model file holds no value of a record.

    >>> _borders(np.array([0, 1, 5]), np.ones(3))
    array([0.5, 3. ])
    """
    middles = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) <= BIN_COUNT:
        return middles
    quantiles = (np.cumsum(shares) - shares / 2) * (BIN_COUNT / shares.sum())
    return middles[np.diff(np.minimum(quantiles.astype(int), BIN_COUNT - 1)) > 0]
