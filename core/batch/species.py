"""Model every species: a map and a model file each, a summary and a richness map."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Cancelled, InputError
from ..garp import Garp, GarpModel
from ..maxent import MaxEnt
from ..model_file import SavedModel, save_model
from ..parallel import ordered_map
from ..progress import Progress
from ..raster.agreement import agreement_label
from ..raster.presences import Presences
from ..raster.source import LayerSource, Raster
from ..raster.survey import Survey
from ..raster.writer import nodata_of, raster_writer
from ..sample import Sample
from ..table import Table
from ..wording import counts_by_reason
from .folder import MAP, MODEL, BatchFolder
from .stored import StoredLandscape
from .tasks import Fitted, fit_species, map_type, predict
from .workers import ClusterError, Workers, code_digest

MOST_SPECIES = 50_000
FITTED, RESUMED, FAILED = "fitted", "resumed", "failed"
_FIGURES = ("threshold", "range_km2", "training_auc", "training_boyce")


@dataclass(frozen=True)
class Species:
    """`stem` names its files."""

    name: str
    stem: str
    presences: Presences


@dataclass(frozen=True)
class Outcome:
    """A species that failed has no figures, and `problem` says why."""

    species: Species
    status: str
    figures: Mapping[str, float] = field(default_factory=dict)
    problem: str = ""


@dataclass(frozen=True)
class Batch:
    """What all the species share. `facts` go into each model file."""

    learner: Garp | MaxEnt
    seed: int
    threshold_rule: str
    landscape: StoredLandscape
    survey: Survey
    folder: BatchFolder
    workspace: Path
    facts: Mapping[str, str]
    resume: bool = True

    def run(
        self, species: Sequence[Species], workers: Workers, progress: Progress
    ) -> list[Outcome]:
        """A species that fails is reported, and the others go on."""
        modeller, outcomes = _Modeller(self, workers, progress.quiet()), []
        for outcome in ordered_map(modeller.attempt, species, workers.slots):
            outcomes.append(outcome)
            progress.log(f"{outcome.species.name}: {outcome.status}. {outcome.problem}".strip())
            progress.update(len(outcomes) / len(species))
        return outcomes

    def write_richness(self, outcomes: Sequence[Outcome], path: Path, progress: Progress) -> int:
        """Count the species that reach their thresholds in each cell. Returns the most."""
        counts = [np.zeros(len(block.values), np.uint16) for block in self.landscape.blocks()]
        modelled = [outcome for outcome in outcomes if outcome.status != FAILED]
        for number, outcome in enumerate(modelled):
            raster = Raster(LayerSource.from_path(self.folder.file(outcome.species.stem, MAP)))
            stretch = progress.part(number / len(modelled), (number + 1) / len(modelled))
            for block, count in zip(self.landscape.blocks(stretch), counts, strict=True):
                raster.move_on_to(block.window)
                count += raster.read(1, block.window)[block.valid] >= outcome.figures["threshold"]
        with raster_writer(path, self.landscape.grid, np.uint16, ["species"]) as write:
            for block, count in zip(self.landscape.blocks(progress.quiet()), counts, strict=True):
                write(block.window, block.spread(count, nodata_of(np.uint16)))
        return max(int(count.max(initial=0)) for count in counts)


def summary_table(outcomes: Sequence[Outcome]) -> Table:
    """A row per species. Each of its records is in `presence_cells` or in `dropped`."""
    presences = [outcome.species.presences for outcome in outcomes]
    stems = [None if each.status == FAILED else each.species.stem for each in outcomes]
    return {
        "species": [outcome.species.name for outcome in outcomes],
        "status": [outcome.status for outcome in outcomes],
        "presence_cells": [len(each.cells) for each in presences],
        **{name: [outcome.figures.get(name) for outcome in outcomes] for name in _FIGURES},
        "map": [stem and stem + MAP for stem in stems],
        "model": [stem and stem + MODEL for stem in stems],
        "dropped": [counts_by_reason(each.dropped) for each in presences],
        "problem": [outcome.problem for outcome in outcomes],
    }


class _Modeller:
    """Takes one species at a time, on each of several threads, from records to finished files."""

    def __init__(self, batch: Batch, workers: Workers, progress: Progress) -> None:
        self._batch, self._workers, self._progress = batch, workers, progress
        survey, landscape = batch.survey, batch.landscape
        sample = Sample(survey.variables, survey.background[:0], survey.background, survey.weights)
        self._background = workers.share(sample)
        self._places = workers.share(landscape.grid.places(survey.background_cells))
        self._blocks = [workers.share(block.values) for block in landscape.blocks(progress)]
        settings = code_digest(), batch.learner, batch.seed, batch.threshold_rule, landscape.digest
        self._inputs = _digest(settings, survey.background_cells, survey.weights)

    def attempt(self, species: Species) -> Outcome:
        self._progress.check()
        fingerprint = _digest((self._inputs, species.name), species.presences.cells)
        if self._batch.resume and (done := self._batch.folder.finished(species.stem, fingerprint)):
            return Outcome(species, RESUMED, done)
        try:
            return Outcome(species, FITTED, self._model(species, fingerprint))
        except (Cancelled, ClusterError):
            raise
        except Exception as error:
            problem = str(error) if isinstance(error, InputError) else repr(error)
            return Outcome(species, FAILED, problem=problem)

    def _model(self, species: Species, fingerprint: str) -> dict[str, float]:
        batch, presences = self._batch, species.presences
        presences.require_usable()
        shared = self._background, self._places, batch.seed, batch.threshold_rule
        fitted = self._workers.run(fit_species, batch.learner, presences.values, *shared)
        range_km2 = self._write_map(fitted, batch.workspace / (species.stem + MAP))
        facts = {"Presences": f"{presences.points.name}: {presences.describe()}", **batch.facts}
        saved = SavedModel(
            fitted.model, batch.learner, batch.seed, fitted.calibration, species.name, facts
        )
        save_model(saved, batch.workspace / (species.stem + MODEL))
        figures = {**fitted.figures, "range_km2": range_km2}
        batch.folder.publish(species.stem, batch.workspace, fingerprint, batch.seed, figures)
        return figures

    def _write_map(self, fitted: Fitted, path: Path) -> float:
        """Returns the km² at or above the threshold, or NaN for layers without a CRS."""
        landscape, model, dtype = self._batch.landscape, fitted.model, map_type(fitted.model)
        label = agreement_label(model.model_count) if isinstance(model, GarpModel) else model.output
        shared_model, area = self._workers.share(model), 0.0
        with raster_writer(path, landscape.grid, dtype, [label]) as write:
            for block, values in zip(landscape.blocks(self._progress), self._blocks, strict=True):
                scores = self._workers.run(predict, shared_model, values)
                write(block.window, block.spread(scores, nodata_of(dtype)))
                area += float(block.areas()[scores >= fitted.figures["threshold"]].sum())
        return area if landscape.grid.crs else np.nan


def _digest(settings: Any, *arrays: np.ndarray) -> str:
    return hashlib.sha256(b"".join([repr(settings).encode(), *map(bytes, arrays)])).hexdigest()
