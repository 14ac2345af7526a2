"""Which buffer is best, and whether more replicates could change that."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A round adds a quarter to the replicates of the buffer that lacks them most.
_GROWTH = 1.25
# A few replicates can agree by luck, so no buffer in doubt falls far behind the others.
_MIN_SHARE = 0.5


@dataclass(frozen=True)
class Choice:
    """The smallest buffer whose mean score is within `tolerance` of the highest.

    `scores` are (replicate, buffer), with NaN where a buffer has fewer replicates than others.

    >>> choice = Choice(np.array([[0.5, 0.89, 0.9], [0.5, 0.88, 0.9], [0.5, 0.89, 0.9]]), 0.03)
    >>> choice.best, choice.tied.tolist()
    (1, [False, True, True])
    """

    scores: np.ndarray
    tolerance: float

    @cached_property
    def counts(self) -> np.ndarray:
        return np.count_nonzero(~np.isnan(self.scores), axis=0)

    @cached_property
    def means(self) -> np.ndarray:
        return np.nanmean(self.scores, axis=0)

    @property
    def tied(self) -> np.ndarray:
        return self.means >= self.means.max() - self.tolerance

    @property
    def best(self) -> int:
        return int(self.tied.argmax())

    def half_widths(self) -> np.ndarray:
        """Of each mean's 95 % interval. NaN with one replicate."""
        from scipy.special import stdtrit

        return stdtrit(self.counts - 1, 0.975) * np.linalg.norm(self._deviations, axis=0)

    def chances_of_gaps(self) -> np.ndarray:
        """The two-sided p of each buffer's paired t-test against the best."""
        from scipy.special import stdtr

        gaps, errors, freedom = (each[self.best] for each in self._pairs)
        chances = 2 * stdtr(freedom, -np.abs(gaps) / np.maximum(errors, 1e-12))
        chances[self.best] = np.nan
        return chances

    def in_doubt(self, confidence: float) -> np.ndarray:
        """Marks the buffers whose further replicates could change the best. None, once settled."""
        from scipy.special import stdtrit

        gaps, errors, freedom = self._pairs
        margins = stdtrit(freedom, confidence) * errors
        # A smaller buffer may yet prove tied, or another may leave the best too far behind.
        smaller = np.arange(len(gaps)) < self.best
        smaller &= ~(gaps - margins > self.tolerance).any(axis=1)
        rivals = ~(gaps + margins <= self.tolerance)[self.best]
        rivals[self.best] = False
        doubted = smaller | rivals
        doubted[self.means.argmax()] |= smaller.any()
        doubted[self.best] |= rivals.any()
        return doubted

    def next_counts(self, confidence: float, limit: int) -> np.ndarray:
        """The replicates that each buffer should have after another round. No more, once settled.

        A gap is soonest known if buffers get replicates in proportion to their scores' spread, so
        those furthest below that share catch up first.
        """
        doubted = self.in_doubt(confidence) & (self.counts < limit)
        if not doubted.any():
            return self.counts
        spreads = np.linalg.norm(self._deviations, axis=0) * np.sqrt(self.counts) + 1e-12
        shares = (spreads / spreads[doubted].max()).clip(_MIN_SHARE, 1)
        wanted = np.ceil(_GROWTH * (self.counts / shares)[doubted].min() * shares).astype(int)
        return np.where(doubted, wanted.clip(self.counts, limit), self.counts)

    @cached_property
    def _deviations(self) -> np.ndarray:
        """(replicate, buffer), scaled so that a column's length is its mean's standard error."""
        scale = np.sqrt(np.maximum(self.counts * (self.counts - 1), 1))
        return np.nan_to_num(self.scores - self.means) / scale

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(buffer, other): the other's lead, its standard error, and the degrees of freedom."""
        errors = np.linalg.norm(self._deviations[:, None] - self._deviations[:, :, None], axis=0)
        freedom = np.minimum.outer(self.counts, self.counts) - 1
        return self.means - self.means[:, None], errors, freedom
