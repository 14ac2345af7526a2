"""What the runs learn from: a table of presences and background for each."""

from dataclasses import dataclass, replace

import numpy as np

from .levels import BinnedSample

# A table has this many background rows, and as many presence rows: ten for each presence drawn.
ROWS_PER_CLASS = 1250
PRESENCE_DRAWS = 125
ROWS_PER_DRAW = ROWS_PER_CLASS // PRESENCE_DRAWS
# Each run weights its m presences at random, so that about this many times the fourth root of m
# carry most of the weight. Runs then err in different places, and their agreement grades the map.
_WEIGHTY_PRESENCES = 4.5
# In standard deviations of the presences: the blur for one layer per presence, and its limit.
_BLUR, _MAX_BLUR = 0.8, 0.4


@dataclass(frozen=True)
class Tables:
    """The tables of a group of runs.

    `presences` and `background` (run, row) index the rows of `binned`, which end in the blurred
    draws of presences. So do `shuffled`, which are the training presences as they were recorded,
    each once, up to `ROWS_PER_CLASS` of them.
    `training` (run, presence) marks the presences that a run may draw.
    `class_levels[layer]` (run, category) gives a categorical layer's levels. Each run ranks the
    categories by how strongly its presences favour them, which makes any useful set a range.
    """

    binned: BinnedSample
    presences: np.ndarray
    background: np.ndarray
    shuffled: np.ndarray
    training: np.ndarray
    class_levels: dict[int, np.ndarray]

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """The levels (layer, run, ...) of sample rows given as (run, ...)."""
        levels = self.binned.codes.take(rows, axis=1)
        for layer, by_run in self.class_levels.items():
            categories = levels[layer].reshape(len(rows), -1)
            levels[layer] = np.take_along_axis(by_run, categories, 1).reshape(rows.shape)
        return levels


def draw_tables(
    binned: BinnedSample, run_count: int, training_percent: float, rng: np.random.Generator
) -> Tables:
    presence_count, weights = len(binned.sample.presences), binned.sample.weights
    training_count = max(1, round(presence_count * training_percent / 100))
    training_count = min(training_count, presence_count - (training_percent < 100))
    training = np.zeros((run_count, presence_count), bool)
    presences = np.empty((run_count, PRESENCE_DRAWS), np.intp)
    shuffled = np.empty((run_count, min(training_count, ROWS_PER_CLASS)), np.intp)
    concentration = np.full(training_count, _WEIGHTY_PRESENCES * training_count**-0.75)
    for run in range(run_count):
        chosen = rng.permutation(presence_count)[:training_count]
        training[run, chosen], shuffled[run] = True, chosen[:ROWS_PER_CLASS]
        presences[run] = rng.choice(chosen, PRESENCE_DRAWS, p=rng.dirichlet(concentration))
    binned, presences = _blur(binned, presences, shuffled, rng)
    shape = (run_count, ROWS_PER_CLASS)
    background = presence_count + rng.choice(len(weights), shape, p=weights / weights.sum())
    class_levels = {
        layer: _rank_categories(binned, layer, presences, background) for layer in binned.classes
    }
    return Tables(binned, presences, background, shuffled, training, class_levels)


def _blur(
    binned: BinnedSample, drawn: np.ndarray, training: np.ndarray, rng: np.random.Generator
) -> tuple[BinnedSample, np.ndarray]:
    """The sample with a new row near each one `drawn` (run, row), and where the new rows are.

    Evolution would otherwise draw its bounds through the very records, and shut out a share of new
    ones that grows with the layers per presence. Levels move by a part of the difference between
    two `training` presences, which follows the niche's own widths and correlations. Categories
    stay, and so do the values that logit rules read, since those have no bounds.
    """
    blur = min(_BLUR * len(binned.codes) / training.shape[1], _MAX_BLUR)
    pairs = rng.integers(training.shape[1], size=(2, *drawn.shape))
    one, other = (binned.codes[:, np.take_along_axis(training, each, 1).ravel()] for each in pairs)
    steps = np.rint((one - other) * (blur / 2**0.5)).astype(np.int16)
    steps[list(binned.classes)] = 0
    tops = binned.codes.max(axis=1, keepdims=True)
    codes = np.hstack([binned.codes, (binned.codes[:, drawn.ravel()] + steps).clip(0, tops)])
    scaled = np.hstack([binned.scaled, binned.scaled[:, drawn.ravel()]])
    rows = binned.codes.shape[1] + np.arange(drawn.size).reshape(drawn.shape)
    return replace(binned, codes=codes, scaled=scaled), rows


def _rank_categories(
    binned: BinnedSample, layer: int, presences: np.ndarray, background: np.ndarray
) -> np.ndarray:
    """A categorical layer's levels, as (run, category)."""
    category_count, level_count = len(binned.classes[layer]), binned.level_counts[layer]
    present, available = (
        np.apply_along_axis(np.bincount, 1, binned.codes[layer][rows], minlength=category_count)
        for rows in (presences, background)
    )
    # The constants put categories with no presence last, the commonest of them at the very end.
    favour = (present + 1e-4) / (available + 1)
    ranks = favour.argsort(axis=1, kind="stable").argsort(axis=1)
    return (ranks * int(level_count) // category_count).astype(np.int16)
