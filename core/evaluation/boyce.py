"""The continuous Boyce index (Hirzel et al. 2006): do presences crowd where scores are high?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .scores import Ranked, are_whole, as_scores

WINDOW_COUNT = 101
WINDOW_WIDTH = 0.1  # of the span of the scores
MAX_LEVELS_AS_CLASSES = 32


@dataclass(frozen=True)
class BoyceCurve:
    """Each window's middle score, and its share of presences over its share of the landscape."""

    scores: np.ndarray
    ratios: np.ndarray

    @property
    def index(self) -> float:
        """Spearman's correlation of ratio with score. NaN if the ratio never changes."""
        ratios = np.nan_to_num(np.round(self.ratios, 10))  # equal fractions must tie
        ratios = ratios[np.append(ratios[1:] != ratios[:-1], True)]
        if len(ratios) < 2:
            return np.nan
        ranked, count = Ranked(ratios), len(ratios)
        ranks = ranked.below(ratios) + ranked.up_to(ratios) - count
        places = 2.0 * np.arange(count) + 1 - count
        return float(ranks @ places / np.sqrt((ranks @ ranks) * (places @ places)))


def boyce_index(
    presences: ArrayLike, landscape: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """From -1 to 1, or NaN for a flat map. `weights` are the areas of the landscape's cells.

    >>> round(boyce_index([1, 2, 2], [0, 0, 1, 1, 2, 2]), 6)
    1.0
    """
    return boyce_curve(presences, landscape, weights).index


def boyce_curve(
    presences: ArrayLike, landscape: ArrayLike, weights: ArrayLike | None = None
) -> BoyceCurve:
    """The predicted-to-expected ratio in each window that holds any score.

    A map of a few whole numbers has one window per level. A window with presences but none of the
    landscape has an infinite ratio.

    >>> boyce_curve([1, 2, 2, 2], [0, 0, 1, 2]).ratios
    array([0., 1., 3.])
    """
    present, available = Ranked(as_scores(presences, "presences")), Ranked(landscape, weights)
    lower, upper = _windows(present.scores, available.scores)
    observed = (present.up_to(upper) - present.below(lower)) / present.total
    expected = (available.up_to(upper) - available.below(lower)) / available.total
    used = (observed > 0) | (expected > 0)
    with np.errstate(divide="ignore"):
        return BoyceCurve((lower / 2 + upper / 2)[used], observed[used] / expected[used])


def _windows(presences: np.ndarray, landscape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends of the windows over two sorted sets of scores."""
    if are_whole(presences) and are_whole(landscape):
        levels = np.union1d(presences, landscape[np.append(np.diff(landscape) > 0, True)])
        if len(levels) <= MAX_LEVELS_AS_CLASSES:
            return levels, levels
    return window_ends(min(presences[0], landscape[0]), max(presences[-1], landscape[-1]))


def window_ends(lowest: float, highest: float) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends of the windows over a continuous map with these extremes."""
    width = WINDOW_WIDTH * (highest - lowest)
    return (
        np.linspace(lowest, highest - width, WINDOW_COUNT),
        np.linspace(lowest + width, highest, WINDOW_COUNT),
    )
