"""The work that threads and cluster workers do alike. It needs neither GDAL nor QGIS."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..evaluation.boyce import boyce_index
from ..evaluation.roc import auc, thresholds
from ..garp import Garp, GarpModel
from ..maxent import MaxEnt, MaxEntModel
from ..progress import SILENT, Progress
from ..sample import Sample
from ..transfer.calibration import Calibration

_CELLS_BETWEEN_CHECKS = 2**16


class Fitted(NamedTuple):
    """`figures` are the threshold, and the training scores against the background."""

    model: GarpModel | MaxEntModel
    calibration: Calibration
    figures: dict[str, float]


def map_type(model: GarpModel | MaxEntModel) -> type[np.generic]:
    return np.uint8 if isinstance(model, GarpModel) else np.float32


def fit_species(
    learner: Garp | MaxEnt,
    presences: np.ndarray,
    background: Sample,
    places: np.ndarray,
    seed: int,
    threshold_rule: str,
    progress: Progress = SILENT,
) -> Fitted:
    """Fit against the background that all species share, whose cells are at `places`."""
    sample = replace(background, presences=presences)
    model = learner.fit(sample, seed, progress)
    present, available = (predict(model, each, progress) for each in (presences, sample.background))
    scores = present, available, sample.weights
    threshold = thresholds(*scores)._asdict()[threshold_rule]
    figures = {
        # Where no model predicts presence is no part of a range, whatever was recorded there.
        "threshold": max(threshold, 1.0) if isinstance(model, GarpModel) else threshold,
        "training_auc": auc(*scores),
        "training_boyce": boyce_index(*scores),
    }
    return Fitted(model, Calibration.of(sample, places), figures)


def predict(
    model: GarpModel | MaxEntModel, values: np.ndarray, progress: Progress = SILENT
) -> np.ndarray:
    """The scores of (cell, variable) values, as the map stores them."""
    scores = np.empty(len(values), map_type(model))
    for cells in progress.slices(len(values), _CELLS_BETWEEN_CHECKS):
        scores[cells] = model.predict(values[cells])
    return scores
