"""How many rows of a run's table each rule fires on, and what that is worth."""

import numpy as np

from .. import bits
from .genome import Population, split
from .logit import LogitTerms
from .rules import significance
from .settings import LOGIT, NEGATED
from .tables import ROWS_PER_CLASS, ROWS_PER_DRAW, Tables

MIN_SIGNIFICANCE = 2.70
# A logit rule sets no bound on a layer, and so loses fewer new presences by using it.
_LOGIT_COST_SHARE = np.float32(1 / 3)
_CACHE_BYTES = 1_200_000


def score(
    counts: np.ndarray, rules: Population, layer_costs: np.ndarray, power: float
) -> np.ndarray:
    """Sensitivity to a `power`, times specificity, less for each layer; 0 unless significant.

    A rule is judged as a whole map, with the other conclusion wherever it does not fire. So an
    absence rule pays as dearly for a lost presence as a presence rule does. Sensitivity counts
    more because a missed presence is a sure error, and a background cell may be occupied.
    """
    fired, right = counts
    rest_right = ROWS_PER_CLASS - (fired - right)
    cost = np.einsum("lrp,rl->rp", (rules.genes != 0).astype(np.float32), layer_costs)
    cost[rules.kind == LOGIT] *= _LOGIT_COST_SHARE
    sensitivity = np.where(rules.presence, right, rest_right) / ROWS_PER_CLASS
    specificity = np.where(rules.presence, rest_right, right) / ROWS_PER_CLASS
    worth = sensitivity**power * specificity * np.exp(-cost)
    return worth * (significance(fired, right) >= MIN_SIGNIFICANCE)


def is_significant(
    rules: Population, presences: np.ndarray, presence_count: int, background: np.ndarray
) -> np.ndarray:
    """Whether rules that fire on these rows (run, rule, word) would be significant in a table
    whose presence rows were shared evenly among the presences."""
    present = bits.count(presences).sum(axis=2) * (ROWS_PER_CLASS / presence_count)
    available = bits.count(background).sum(axis=2, dtype=float)
    right = np.where(rules.presence, present, available)
    return significance(present + available, right) >= MIN_SIGNIFICANCE


class RowSets:
    """Fires rules on each run's `rows` of the binned sample, and answers in bit sets of them.

    A row of -1 is a gap, on which nothing fires.
    """

    def __init__(self, tables: Tables, terms: LogitTerms, rows: np.ndarray) -> None:
        rows = _whole_words(rows)
        used = rows >= 0
        self._every_row = bits.pack(used)
        self._top = tables.binned.level_counts.astype(np.intp)[:, None, None]
        self._below, self._first_set = _sets_below(tables.levels(rows), used, self._top.ravel())
        self._design = terms.design(tables.binned.scaled.take(rows, axis=1)) * used[:, None]

    def fire(self, rules: Population) -> np.ndarray:
        """The rows (run, rule, word) on which each rule fires."""
        is_logit = rules.kind == LOGIT
        inside = self.inside(rules.genes * ~is_logit, rules.kind)
        return np.where(is_logit[..., None], self.positive(rules), inside)

    def inside(self, genes: np.ndarray, kind: np.ndarray) -> np.ndarray:
        """The rows (run, rule, word) within every layer's range, or the rest if it is negated."""
        off_bottom, off_top = split(genes)
        starts, ends = self._first_set + off_bottom, self._first_set + self._top - off_top
        inside = np.full((*kind.shape, self._below.shape[1]), ~np.uint64(0))
        step = max(1, _CACHE_BYTES // (3 * inside[0].nbytes + 1))
        for first in range(0, len(inside), step):
            runs = slice(first, first + step)
            result = inside[runs]
            for start, end in zip(starts[:, runs], ends[:, runs], strict=True):
                in_range = self._below.take(end, axis=0, mode="clip")
                in_range ^= self._below.take(start, axis=0, mode="clip")
                result &= in_range
        run, rule = np.nonzero(kind == NEGATED)
        inside[run, rule] ^= self._every_row[run]
        return inside

    def positive(self, rules: Population) -> np.ndarray:
        """The rows (run, rule, word) on which the log odds are above zero."""
        by_term = np.concatenate([*split(rules.genes), rules.intercept[None]], dtype=np.float32)
        coefficients = np.ascontiguousarray(by_term.transpose(1, 2, 0))
        return bits.pack(bits.product(coefficients, self._design) > 0)


class Scorer:
    """Fires rules on the runs' tables: the presences' words, then the background's."""

    def __init__(self, tables: Tables, terms: LogitTerms) -> None:
        presences = _whole_words(tables.presences)
        rows = _whole_words(np.hstack([presences, tables.background]))
        self._rows = RowSets(tables, terms, rows)
        self._is_presence = np.arange(0, rows.shape[1], bits.WORD) < presences.shape[1]
        weights = [~self._is_presence, self._is_presence * ROWS_PER_DRAW]
        self._weights = np.column_stack(weights).astype(np.float32)

    def background(self, rules: Population) -> np.ndarray:
        """The background rows (run, rule, word) on which each rule fires."""
        return self._rows.fire(rules)[..., ~self._is_presence]

    def count(self, rules: Population, first_logit: int) -> np.ndarray:
        """The rows fired on, and those of the rule's class, as (2, run, rule).

        The logit rules must be together at the end.
        """
        boxes, logits = rules.part(slice(first_logit)), rules.part(slice(first_logit, None))
        parts = self._rows.inside(boxes.genes, boxes.kind), self._rows.positive(logits)
        per_word = np.concatenate(list(map(bits.count, parts)), axis=1, dtype=np.float32)
        background, presences = np.moveaxis(per_word @ self._weights, 2, 0)
        return np.array([background + presences, np.where(rules.presence, presences, background)])


def _whole_words(rows: np.ndarray) -> np.ndarray:
    """Rows (run, row), filled up with -1."""
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % bits.WORD)), constant_values=-1)


def _sets_below(
    levels: np.ndarray, used: np.ndarray, level_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows below each level (set, word), and where each (layer, run, 1)'s level 0 is."""
    layer_count, run_count, row_count = levels.shape
    depth, word_count, row = level_counts.max() + 1, row_count // bits.WORD, np.arange(row_count)
    below = np.zeros((run_count, layer_count, depth, word_count), np.uint64)
    first_set = depth * (np.arange(layer_count)[:, None] + layer_count * np.arange(run_count))
    own_bits = (bits.bit(row) * used).ravel()
    for layer in range(layer_count):
        places = (first_set[layer, :, None] + levels[layer] + 1) * word_count + row // bits.WORD
        np.add.at(below.reshape(-1), places.ravel(), own_bits)
    for run in below:
        np.cumsum(run, axis=1, out=run)
    return below.reshape(-1, word_count), first_set[..., None]
