"""maxnet's features, without ever building the (cell, feature) matrix.

A family is all the features of one form. It multiplies that matrix by coefficients (`response`)
or by cell weights (`totals`) in one pass over each variable, however many features there are.
Its methods are described by those of `Design`, which joins the families.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .terms import HINGE, LINEAR, PRODUCT, QUADRATIC, Term

KNOTS = 50
SEGMENTS = KNOTS - 1
# Cells handled together, so that intermediate arrays stay in the processor's cache.
CHUNK = 16_384
# Neighbouring cells share segments, and additions to one sum wait for each other. So each segment
# has several sums, which the cells use in turn.
LANES = 5

_knots = np.linspace(0, 1, KNOTS)
# Ramps from the minimum up to each knot, then from each inner knot up to the maximum.
RAMP_STARTS = np.concatenate([np.zeros(SEGMENTS), _knots[1:-1]])
RAMP_ENDS = np.concatenate([_knots[1:], np.ones(SEGMENTS - 1)])
RAMPS = len(RAMP_STARTS)
# Between two knots, a ramp is intercept + slope * position. Both are (ramp, segment).
_heights = ((_knots - RAMP_STARTS[:, None]) / (RAMP_ENDS - RAMP_STARTS)[:, None]).clip(0, 1)
_SLOPES = np.diff(_heights) * SEGMENTS
_INTERCEPTS = _heights[:, :-1] - _SLOPES * _knots[:-1]


def chunks(count: int) -> Iterator[slice]:
    """Slices that cover `count` cells."""
    return (slice(start, start + CHUNK) for start in range(0, count, CHUNK))


@dataclass(frozen=True)
class Axes:
    """The continuous variables that vary, each running from position 0 to 1 in training.

    `variables` are their places in the sample, and value = lowest + span * position.
    """

    variables: np.ndarray
    lowest: np.ndarray
    spans: np.ndarray

    def places(self, term: Term) -> list[int]:
        """The axes of a term's variables, or nothing unless each has one."""
        known = self.variables.tolist()
        return list(map(known.index, term.variables)) if set(term.variables) <= set(known) else []


@dataclass(frozen=True)
class Cells:
    """Training cells, each array being (variable, cell).

    `positions` run from 0 to 1 along the axes, and end with a row of ones. `segments` say between
    which hinge knots they lie, plus `SEGMENTS` times a lane. `levels` number the categories or the
    stretches between thresholds.
    """

    positions: np.ndarray
    segments: np.ndarray
    levels: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Cells:
        """Some of the cells."""
        arrays = (self.positions, self.segments, self.levels)
        if isinstance(rows, slice):
            return Cells(*(array[:, rows] for array in arrays))
        return Cells(*(array.take(rows, axis=1) for array in arrays))


@dataclass(frozen=True)
class Polynomials:
    """Linear, quadratic and product features, each the product of two factors.

    A factor is a variable's value divided by its span. The last is 1, for linear features.
    """

    axes: Axes
    first: np.ndarray
    second: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, axes: Axes, cells: Cells, classes: str) -> Polynomials:
        """The features of the classes l, q and p that are among `classes`."""
        each = np.arange(len(axes.variables))
        pairs = {
            "l": (each, np.full_like(each, len(each))),
            "q": (each, each),
            "p": np.triu_indices(len(each), 1),
        }
        first, second = np.hstack([pairs[letter] for letter in pairs if letter in classes])
        unbounded = cls(axes, first, second, np.empty(0), np.empty(0))
        lowest, highest = unbounded._extremes(cells)
        return replace(unbounded, lowest=lowest[first, second], highest=highest[first, second])

    @property
    def kinds(self) -> np.ndarray:
        squares_or_products = np.where(self.first == self.second, QUADRATIC, PRODUCT)
        return np.where(self.second == len(self.axes.variables), LINEAR, squares_or_products)

    @property
    def ranges(self) -> np.ndarray:
        return self.highest - self.lowest

    def response(self, cells: Cells, coefficients: np.ndarray) -> np.ndarray:
        form = np.zeros_like(self._shift)
        form[self.first, self.second] = coefficients
        # In terms of positions, the sum is a straight line plus the few products that are in use.
        positions, shifted = cells.positions, self._shift.T @ form @ self._shift
        line = shifted[-1] + shifted[:, -1]
        line[-1] /= 2
        total, product = line @ positions, np.empty(positions.shape[1])
        for first, second in np.argwhere(form[:-1, :-1]).tolist():
            np.multiply(positions[first], positions[second], out=product)
            product *= form[first, second]
            total += product
        return total

    def totals(self, cells: Cells, weights: np.ndarray) -> np.ndarray:
        moments = (cells.positions * weights) @ cells.positions.T
        return (self._shift @ moments @ self._shift.T)[self.first, self.second]

    def square_totals(self, cells: Cells) -> np.ndarray:
        squares = self._factors(cells) ** 2
        return (squares @ squares.T)[self.first, self.second]

    def values(self, cells: Cells, chosen: np.ndarray) -> np.ndarray:
        factors = self._factors(cells)
        return factors[self.first[chosen]] * factors[self.second[chosen]]

    def term(self, feature: int, coefficient: float) -> Term:
        pair = (self.first[feature], self.second[feature])
        used = [axis for axis in pair if axis < len(self.axes.variables)]
        unit = float(self.axes.spans[used].prod())
        return Term(
            LINEAR if len(used) == 1 else QUADRATIC if pair[0] == pair[1] else PRODUCT,
            tuple(self.axes.variables[used].tolist()),
            coefficient / unit,
            float(self.lowest[feature]) * unit,
            float(self.highest[feature]) * unit,
        )

    def nearest(self, term: Term) -> Iterator[tuple[int, float]]:
        if term.kind in (LINEAR, QUADRATIC, PRODUCT) and (used := self.axes.places(term)):
            first, second = [*used, len(self.axes.variables)][:2]
            for feature in ((self.first == first) & (self.second == second)).nonzero()[0]:
                yield feature, term.coefficient * self.axes.spans[used].prod()

    @cached_property
    def _shift(self) -> np.ndarray:
        """The matrix that turns positions into factors."""
        shift = np.eye(len(self.axes.spans) + 1)
        shift[:-1, -1] = self.axes.lowest / self.axes.spans
        return shift

    def _factors(self, cells: Cells) -> np.ndarray:
        return self._shift @ cells.positions

    def _extremes(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest product of each (factor, later factor)."""
        count, length = cells.segments.shape
        lowest, highest = np.full((count, count + 1), np.inf), np.full((count, count + 1), -np.inf)
        for rows in chunks(length):
            factors = self._factors(cells.take(rows))
            for axis in range(count):
                products = factors[axis:] * factors[axis]
                np.minimum(lowest[axis, axis:], products.min(axis=1), out=lowest[axis, axis:])
                np.maximum(highest[axis, axis:], products.max(axis=1), out=highest[axis, axis:])
        return lowest, highest


@dataclass(frozen=True)
class Hinges:
    """The `RAMPS` hinge features of each axis in turn."""

    axes: Axes

    @property
    def kinds(self) -> np.ndarray:
        return np.full(len(self.axes.variables) * RAMPS, HINGE)

    @property
    def ranges(self) -> np.ndarray:
        return np.ones(len(self.axes.variables) * RAMPS)

    def response(self, cells: Cells, coefficients: np.ndarray) -> np.ndarray:
        by_axis = coefficients.reshape(-1, RAMPS)
        # As one complex number, an intercept and a slope are fetched together.
        lines = np.concatenate([by_axis @ _INTERCEPTS + 1j * (by_axis @ _SLOPES)] * LANES, axis=1)
        total = np.zeros(cells.positions.shape[1])
        for axis in by_axis.any(axis=1).nonzero()[0]:
            line = lines[axis][cells.segments[axis].astype(np.intp)]
            total += line.real
            total += line.imag * cells.positions[axis]
        return total

    def totals(self, cells: Cells, weights: np.ndarray) -> np.ndarray:
        plain, first = self._moments(cells, weights)
        return (plain @ _INTERCEPTS.T + first @ _SLOPES.T).ravel()

    def square_totals(self, cells: Cells) -> np.ndarray:
        plain, first = self._moments(cells, 1)
        _, second = self._moments(replace(cells, positions=cells.positions**2), 1)
        crossed = 2 * first @ (_INTERCEPTS * _SLOPES).T
        return (plain @ (_INTERCEPTS**2).T + crossed + second @ (_SLOPES**2).T).ravel()

    def values(self, cells: Cells, chosen: np.ndarray) -> np.ndarray:
        axes, ramps = np.divmod(chosen, RAMPS)
        heights = cells.positions[axes]
        heights -= RAMP_STARTS[ramps, None]
        heights *= 1 / (RAMP_ENDS - RAMP_STARTS)[ramps, None]
        return heights.clip(0, 1, out=heights)

    def term(self, feature: int, coefficient: float) -> Term:
        axis, ramp = divmod(feature, RAMPS)
        start, end = (
            float(self.axes.lowest[axis] + self.axes.spans[axis] * position)
            for position in (RAMP_STARTS[ramp], RAMP_ENDS[ramp])
        )
        variable = int(self.axes.variables[axis])
        return Term(HINGE, (variable,), coefficient / (end - start), start, end)

    def nearest(self, term: Term) -> Iterator[tuple[int, float]]:
        for axis in self.axes.places(term) if term.kind == HINGE else ():
            lowest, span = self.axes.lowest[axis], self.axes.spans[axis]
            start, end = (term.low - lowest) / span, (term.high - lowest) / span
            ramp = (np.abs(RAMP_STARTS - start) + np.abs(RAMP_ENDS - end)).argmin()
            width = span * (RAMP_ENDS[ramp] - RAMP_STARTS[ramp])
            yield axis * RAMPS + ramp, term.coefficient * width

    @staticmethod
    def _moments(cells: Cells, weights: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Sums of weight, and of weight * position, as (axis, segment)."""
        count, length = cells.segments.shape
        sums, both = np.zeros((count, LANES * SEGMENTS), complex), np.empty(length, complex)
        both.real = weights
        for axis in range(count):
            np.multiply(weights, cells.positions[axis], out=both.imag)
            np.add.at(sums[axis], cells.segments[axis].astype(np.intp), both)
        sums = sums.reshape(count, LANES, SEGMENTS).sum(axis=1)
        return sums.real, sums.imag


@dataclass(frozen=True)
class Indicators:
    """One variable's features that are 0 or 1: its categories, or its thresholds.

    `marks` are the class codes or threshold values. `table` (feature, level) holds the
    features at each of the levels in row `row` of `Cells.levels`.
    """

    kind: str
    variable: int
    row: int
    marks: np.ndarray
    table: np.ndarray

    @property
    def kinds(self) -> np.ndarray:
        return np.full(len(self.marks), self.kind)

    @property
    def ranges(self) -> np.ndarray:
        return np.ones(len(self.marks))

    def response(self, cells: Cells, coefficients: np.ndarray) -> np.ndarray:
        return (coefficients @ self.table).take(cells.levels[self.row])

    def totals(self, cells: Cells, weights: np.ndarray) -> np.ndarray:
        return self.table @ np.bincount(cells.levels[self.row], weights, self.table.shape[1])

    def square_totals(self, cells: Cells) -> np.ndarray:
        return self.totals(cells, np.ones(cells.levels.shape[1]))

    def values(self, cells: Cells, chosen: np.ndarray) -> np.ndarray:
        return self.table[chosen].take(cells.levels[self.row], axis=1)

    def term(self, feature: int, coefficient: float) -> Term:
        mark = float(self.marks[feature])
        return Term(self.kind, (self.variable,), coefficient, mark, mark)

    def nearest(self, term: Term) -> Iterator[tuple[int, float]]:
        if (term.kind, term.variables) == (self.kind, (self.variable,)):
            yield int(np.abs(self.marks - term.low).argmin()), term.coefficient


Family = Polynomials | Hinges | Indicators
