"""A sample with each layer cut into levels, in which rules set their bounds."""

from dataclasses import dataclass

import numpy as np

from ..progress import SILENT, Progress
from ..sample import Sample

MAX_LEVELS = 254


@dataclass(frozen=True)
class BinnedSample:
    """Presences, then background cells, as rows.

    `codes` (variable, row) is a row's level or, for a categorical variable, its index in that
    variable's `classes`. `lows` and `highs` (variable, level) are the levels' ends in real units.
    `scaled` (variable, row) is (value - `centres`) / `spreads`, and 0 for categories.
    """

    sample: Sample
    codes: np.ndarray
    level_counts: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    classes: dict[int, np.ndarray]
    scaled: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray


def bin_sample(sample: Sample, progress: Progress = SILENT) -> BinnedSample:
    values = np.concatenate([sample.presences, sample.background]).T
    presence_count, variable_count = len(sample.presences), len(values)
    # Like a run's table, the levels are shared evenly between presences and background.
    shares = np.concatenate(
        [np.full(presence_count, 1 / presence_count), sample.weights / sample.weights.sum()]
    )
    codes, scaled = np.empty(values.shape, np.int16), np.zeros(values.shape, np.float32)
    lows, highs = np.zeros((2, variable_count, MAX_LEVELS))
    level_counts, classes = np.empty(variable_count, np.int16), {}
    centres, spreads = np.zeros(variable_count), np.ones(variable_count)
    for index, variable in enumerate(sample.variables):
        progress.check()
        distinct, which = np.unique(values[index], return_inverse=True)
        if variable.categorical:
            codes[index], classes[index] = which, distinct
            level_counts[index] = min(len(distinct), MAX_LEVELS)
            continue
        levels = _levels_of(np.bincount(which, shares))
        codes[index], level_counts[index] = levels[which], levels[-1] + 1
        ends = _level_ends(distinct, levels)
        lows[index, : levels[-1] + 1], highs[index, : levels[-1] + 1] = ends
        if len(distinct) > 1:
            mean = np.average(values[index], weights=shares)
            spreads[index] = np.sqrt(np.average((values[index] - mean) ** 2, weights=shares))
            centres[index] = np.round(mean, 1 - int(np.floor(np.log10(spreads[index]))))
            scaled[index] = (values[index] - centres[index]) / spreads[index]
    return BinnedSample(sample, codes, level_counts, lows, highs, classes, scaled, centres, spreads)


def _levels_of(shares: np.ndarray) -> np.ndarray:
    """A level for each distinct value. Quantiles keep outliers from squeezing the rest."""
    if len(shares) <= MAX_LEVELS:
        return np.arange(len(shares))
    middles = (np.cumsum(shares) - shares / 2) / shares.sum()
    quantiles = np.minimum((middles * MAX_LEVELS).astype(int), MAX_LEVELS - 1)
    return np.unique(quantiles, return_inverse=True)[1]


def _level_ends(distinct: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each level's least and greatest value, rounded outwards but short of the next level."""
    starts = np.flatnonzero(np.diff(levels, prepend=-1))
    least, greatest = distinct[starts], distinct[np.append(starts[1:], len(distinct)) - 1]
    span = distinct[-1] - distinct[0] or 1
    decimals = max(0, 2 - int(np.floor(np.log10(span))))
    lows = _round_down(least, np.append(-np.inf, greatest[:-1]), decimals)
    highs = -_round_down(-greatest, np.append(-least[1:], -np.inf), decimals)
    return lows + 0.0, highs + 0.0


def _round_down(values: np.ndarray, floors: np.ndarray, fewest_decimals: int) -> np.ndarray:
    """Each value with the fewest decimals that leave it above its floor.

    >>> _round_down(np.array([1.2345, 1.2345]), np.array([0, 1.21]), 1)
    array([1.2 , 1.23])
    """
    result = values
    for decimals in range(fewest_decimals + 8, fewest_decimals - 1, -1):
        nearest = np.round(values, decimals)
        below = np.where(nearest > values, np.round(nearest - 10.0**-decimals, decimals), nearest)
        result = np.where((floors < below) & (below <= values), below, result)
    return result
