"""Each run's table: half training presences, drawn with replacement, and half background."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .levels import Coded

ROWS_PER_CLASS = 1250
# Over the number of training presences, this is `Tables.layer_cost`.
_PRESENCES_PER_LAYER = 2


@dataclass(frozen=True)
class Tables:
    """The tables of a group of runs.

    `rows` (run, class, row) index the coded sample; class 0 is background and 1 presence.
    `training` (run, presence) marks the presences that a run may draw.
    `class_levels[layer]` (run, category) gives a categorical layer's levels. Each run ranks the
    categories by how strongly its presences favour them, which makes any useful set a range.
    """

    coded: Coded
    rows: np.ndarray
    training: np.ndarray
    class_levels: dict[int, np.ndarray]

    @property
    def layer_cost(self) -> float:
        """What a layer must add to a rule's score to be worth using, as a share.

        The rows repeat a few presences, so any layer at all adds a little by chance.
        """
        return _PRESENCES_PER_LAYER / int(self.training[0].sum())

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """The levels (layer, run, ...) of sample rows given as (run, ...)."""
        levels = self.coded.codes.take(rows, axis=1)
        for layer, by_run in self.class_levels.items():
            categories = levels[layer].reshape(len(rows), -1)
            levels[layer] = np.take_along_axis(by_run, categories, 1).reshape(rows.shape)
        return levels


def draw_tables(
    coded: Coded, run_count: int, training_percent: float, rng: np.random.Generator
) -> Tables:
    presence_count, weights = len(coded.sample.presences), coded.sample.weights
    training_count = max(1, round(presence_count * training_percent / 100))
    training_count = min(training_count, presence_count - (training_percent < 100))
    training = np.zeros((run_count, presence_count), bool)
    rows = np.empty((run_count, 2, ROWS_PER_CLASS), np.intp)
    for run in range(run_count):
        chosen = rng.permutation(presence_count)[:training_count]
        training[run, chosen] = True
        rows[run, 1] = rng.choice(chosen, ROWS_PER_CLASS)
    shape = (run_count, ROWS_PER_CLASS)
    rows[:, 0] = presence_count + rng.choice(len(weights), shape, p=weights / weights.sum())
    class_levels = {
        layer: _rank_categories(coded.codes[layer][rows], len(classes), coded.level_counts[layer])
        for layer, classes in coded.classes.items()
    }
    return Tables(coded, rows, training, class_levels)


def _rank_categories(categories: np.ndarray, category_count: int, level_count: int) -> np.ndarray:
    """Levels (run, category) from the categories of the rows (run, class, row)."""
    counts = np.apply_along_axis(np.bincount, 2, categories, minlength=category_count)
    # The constants put categories with no presence last, the commonest of them at the very end.
    favour = (counts[:, 1] + 1e-4) / (counts[:, 0] + 1)
    ranks = favour.argsort(axis=1, kind="stable").argsort(axis=1)
    return (ranks * int(level_count) // category_count).astype(np.int16)
