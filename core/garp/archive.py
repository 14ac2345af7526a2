"""The best rules that each run has found so far."""

from __future__ import annotations

import numpy as np

from .genome import Population, flat_positions, pick
from .scoring import score

# One sortable int64 holds a rule's likeness, then its score (best first), then its position.
_POSITION_BITS, _SCORE_BITS, _LAYER_BITS = 10, 23, 27
_STANDING_BITS = _POSITION_BITS + _SCORE_BITS
_SCORE_UNIT = 2**17
_WORST = 2**_SCORE_BITS - 1


class Archive:
    """`rules` are sorted by `scores` (run, rule). A score of zero marks an empty place.

    `counts` (2, run, rule) are the rows that each fired on, and those of its class.
    """

    def __init__(self, layer_count: int, run_count: int, size: int, layer_cost: float) -> None:
        self._layer_cost = np.float32(layer_cost)
        shape = (run_count, size)
        genes = np.zeros((layer_count, *shape), np.int32)
        self.rules = Population(genes, np.zeros(shape, np.int32), np.zeros(shape, np.int32))
        self.scores = np.zeros(shape, np.int32)
        self.counts = np.zeros((2, *shape), np.float32)
        self._likeness = np.full(shape, -1, np.int32)
        # Past 27 layers the set of layers is hashed; two sets in 134 million then seem alike.
        hashes = np.random.default_rng(0).integers(1, 2**_LAYER_BITS, layer_count)
        hashes[:_LAYER_BITS] = 1 << np.arange(min(layer_count, _LAYER_BITS))
        self._layer_codes = hashes.astype(np.int32)[:, None, None]

    def keep_runs(self, runs: np.ndarray) -> None:
        self.rules, self.counts = self.rules.of_runs(runs), self.counts[:, runs]
        self.scores, self._likeness = self.scores[runs], self._likeness[runs]

    def offer(self, offspring: Population, counts: np.ndarray) -> np.ndarray:
        """Keep the best of each type, conclusion and set of layers.

        Returns how many of each run's offspring were new: unlike any other rule, or better than
        their like. They count whether or not there is room for them.
        """
        size = self.scores.shape[1]
        used = offspring.genes != 0
        layers = np.bitwise_xor.reduce(used * self._layer_codes, axis=0)
        complexity = used.sum(axis=0, dtype=np.uint8) * self._layer_cost
        offered = layers << 3 | offspring.form
        likeness = np.concatenate([self._likeness, offered], axis=1)
        earned = (np.maximum(score(counts[0], counts[1], complexity), 0) * _SCORE_UNIT).astype(
            np.int32
        )
        points = np.concatenate([self.scores, earned], axis=1)
        ranked, points, repeats = _rank_best_of_each(likeness, points)
        likeness = likeness.take(flat_positions(ranked, 2 * size))
        kept = _admit(points > 0, likeness & 1 == 1, size)
        front = flat_positions((~kept).argsort(axis=1, kind="stable")[:, :size], 2 * size)
        filled, positions = kept.take(front), ranked.take(front)
        flat = flat_positions(positions, 2 * size)
        *fields, self.counts = (
            pick(np.concatenate(pair, axis=-1), flat)
            for pair in zip((*self.rules, self.counts), (*offspring, counts), strict=True)
        )
        self.rules = Population(*fields)
        self.scores = points.take(front) * filled
        self._likeness = np.where(filled, likeness.take(front), -1)
        return size - repeats


def _rank_best_of_each(likeness: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
    """Positions from best to worst, and their points; a rule that has a better like gets none.

    Also how many of each run's offspring, which are the second half, have a better like.
    """
    keys = likeness.astype(np.int64) << _SCORE_BITS | (_WORST - points)
    keys <<= _POSITION_BITS
    keys |= np.arange(points.shape[1])
    keys.sort(axis=1)
    groups = keys >> _STANDING_BITS
    keys &= 2**_STANDING_BITS - 1
    repeated, positions = groups[:, 1:] == groups[:, :-1], 2**_POSITION_BITS - 1
    repeats = (repeated & (keys[:, 1:] & positions >= points.shape[1] // 2)).sum(axis=1)
    keys[:, 1:] |= repeated * np.int64(_WORST << _POSITION_BITS)
    keys.sort(axis=1)
    return keys & positions, (_WORST - (keys >> _POSITION_BITS)).astype(np.int32), repeats


def _admit(eligible: np.ndarray, presence: np.ndarray, size: int) -> np.ndarray:
    """Which ranked rules stay. Half the places are held for presence rules, since for a species
    with a small range absence rules outscore them all and would leave an empty map."""
    absence = eligible & ~presence
    held = np.minimum((eligible & presence).sum(axis=1, keepdims=True), size // 2)
    allowed = eligible & (presence | (absence.cumsum(axis=1, dtype=np.int16) <= size - held))
    return allowed & (allowed.cumsum(axis=1, dtype=np.int16) <= size)
