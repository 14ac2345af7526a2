"""What Run GARP Experiment and Run MaxEnt share: from records to map, model file and accuracy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from qgis.core import QgsProcessingOutputNumber

from ...core.errors import InputError
from ...core.evaluation.accuracy import MEANINGS, measure_accuracy
from ...core.evaluation.scores import ScoreTally
from ...core.garp import Garp, GarpModel
from ...core.maxent import MaxEnt
from ...core.model_file import SavedModel, save_model
from ...core.raster.presences import Presences
from ...core.raster.survey import Survey, survey
from ...core.raster.writer import Map, write_maps
from ...core.transfer.calibration import Calibration
from ...ui.findings import Findings
from ...ui.model_findings import model_findings
from ...ui.versions import versions
from . import parameters as define
from .base import Algorithm, Group
from .job import Job
from .masks import read_mask
from .parameters import BACKGROUND_COUNT, MODEL, TEST_OCCURRENCES
from .points import read_one_species
from .rasters import read_bias, read_landscape

CLIP_TO_MASK = "CLIP_TO_MASK"
ACCURACY = "ACCURACY"

_TEST_FIGURES = (
    *("auc", "auc_se", "auc_z", "boyce"),
    *("total_omission", "average_omission", "total_commission", "average_commission"),
)


class ModellingAlgorithm(Algorithm):
    """A subclass declares its learner's settings and outputs, and says what maps it makes."""

    GROUP = Group.MODELS
    BACKGROUND_SIZE: ClassVar[int]

    def declare_settings(self) -> Sequence[define.Parameter]:
        raise NotImplementedError

    def declare_outputs(self) -> Sequence[define.Parameter]:
        """OUTPUT first."""
        raise NotImplementedError

    def read_learner(self, job: Job) -> Garp | MaxEnt:
        raise NotImplementedError

    def write_outputs(self, job: Job, saved: SavedModel) -> list[Map]:
        """Write the learner's tables, and return the maps still to be made, OUTPUT first."""
        raise NotImplementedError

    def declare(self) -> list[Any]:
        return [
            define.points(),
            define.layers(),
            define.categorical_layers(),
            define.points(TEST_OCCURRENCES, "Test occurrences", optional=True),
            define.mask(),
            define.species(),
            *self.declare_settings(),
            define.seed(),
            *define.advanced(
                define.species_field(),
                define.bias(),
                define.background_count(self.BACKGROUND_SIZE),
                define.flag(CLIP_TO_MASK, "Map the calibration area only", False),
            ),
            define.threads(),
            *self.declare_outputs(),
            define.vector_output(ACCURACY, "Accuracy"),
            define.model_output(),
            define.report_output(),
            *(
                QgsProcessingOutputNumber(name.upper(), define.tr(f"Test: {MEANINGS[name]}"))
                for name in _TEST_FIGURES
            ),
        ]

    def execute(self, job: Job) -> Findings:
        learner, progress = self.read_learner(job), job.progress
        species, records = read_one_species(job)
        point_sets = [records]
        if job.given(TEST_OCCURRENCES):
            point_sets.append(read_one_species(job, TEST_OCCURRENCES, species)[1])
        landscape = read_landscape(job, records.crs)
        mask, bias = read_mask(job, landscape, species), read_bias(job)
        clip = mask if job.flag(CLIP_TO_MASK) else None
        size = job.integer(BACKGROUND_COUNT)
        found = survey(landscape, point_sets, size, job.seed, mask, bias, progress.part(0, 0.15))
        training, testing = _settle_records(job, found, clipped=clip is not None)
        sample = found.sample(training)
        model = learner.fit(sample, job.seed, progress.part(0.15, 0.7), job.threads)
        calibration = Calibration.of(sample, landscape.grid.places(found.background_cells))
        job.outputs.group = f"{self.displayName()}: {species or records.name}"
        saved = SavedModel(model, learner, job.seed, calibration, species)

        tally = ScoreTally()
        main, *others = self.write_outputs(job, saved)
        main = replace(main, observe=lambda block, scores: tally.add(scores, block.areas()))
        write_maps(landscape, [main, *others], progress.part(0.7, 0.97), job.threads, clip)
        scores = main.compute((testing or training).values).astype(main.dtype)
        model_count = model.model_count if isinstance(model, GarpModel) else None
        accuracy = measure_accuracy(scores, tally, model_count)
        facts = {**job.facts, "Made with": versions()}
        saved = replace(saved, facts=facts, accuracy=accuracy, tested=testing is not None)

        if saved.tested:
            job.outputs.results |= {name.upper(): accuracy[name] for name in _TEST_FIGURES}
        table, kind = accuracy.table(), "test" if saved.tested else "training"
        table = {**table, "records": [kind] * len(table["measure"])}
        job.outputs.table(ACCURACY, table, f"Accuracy ({kind} records)")
        if job.outputs.wants(MODEL):
            save_model(saved, job.outputs.file(MODEL))
        findings = model_findings(saved, landscape.sources)
        for label, fact in findings.facts.items():
            if label not in facts:
                progress.log(f"{label}: {fact}")
        return findings


def _settle_records(job: Job, found: Survey, clipped: bool) -> tuple[Presences, Presences | None]:
    """The training presences and, if given, the test presences that are independent of them."""
    training = found.presences[0].inside_mask()
    job.note("Presences", f"{training.points.name}: {training.describe()}")
    training.require_usable()
    job.note(
        "Background",
        f"{len(found.background):,} of the calibration area's {found.cell_count:,} cells, "
        "weighted by area",
    )
    if len(found.presences) == 1:
        return training, None
    testing = found.presences[1].inside_mask() if clipped else found.presences[1]
    testing = testing.apart_from(training, "in a cell with training points")
    job.note("Test presences", f"{testing.points.name}: {testing.describe()}")
    testing.require_usable(fewest=0)
    if not len(testing.cells):
        raise InputError(
            f"No test point in '{testing.points.name}' can be used: {testing.describe()}. Give "
            "records that the model was not trained on, such as those from Split Occurrences."
        )
    return training, testing
