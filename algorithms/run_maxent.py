"""Run MaxEnt."""

from dataclasses import replace
from typing import cast

from ..core.maxent import MaxEnt, MaxEntModel
from ..core.maxent.learner import BACKGROUND_SIZE
from ..core.maxent.model import OUTPUTS
from ..core.model_file import SavedModel
from ..core.raster.writer import Map
from ..ui.charts.maxent import response_table, variable_table
from .plumbing import parameters as define
from .plumbing.job import Job
from .plumbing.maxent import maxent_map, maxent_parameters, read_maxent
from .plumbing.modelling import ModellingAlgorithm
from .plumbing.parameters import OUTPUT

OUTPUT_SCALE = "OUTPUT_SCALE"
IMPORTANCE = "IMPORTANCE"
RESPONSES = "RESPONSES"


class RunMaxEnt(ModellingAlgorithm):
    ID = "runmaxent"
    TITLE = "Run MaxEnt"
    BACKGROUND_SIZE = BACKGROUND_SIZE
    HELP = """
    <p>Finds the most even spread over the landscape that still matches the conditions at a
    species' presences, and maps it. This is the model of Maxent and of the R package maxnet, with
    their defaults.</p>
    <h3>Settings</h3>
    <p>Give <b>test occurrences</b> to learn how good the map is; scores on the training records
    are too kind. Class maps go under <b>categorical layers</b>. The background is drawn from the
    <b>calibration area</b>, which should be where the species could have been found: MinBAR
    Buffer Search proposes one. If some places were searched harder, give that effort as
    <b>sampling bias</b>, and the background will share the records' bias.</p>
    <p><b>Feature classes</b> are the shapes that responses may take. Left empty, they grow with
    the presences: linear, then quadratic from 10, hinge from 15 and product from 80. Raise the
    <b>regularisation multiplier</b> to 2 or more if the curves are jagged or the model is for
    another place or time. <b>Clamping</b> treats conditions beyond those of training as the
    nearest that were seen.</p>
    <h3>Reading the result</h3>
    <p><b>Cloglog</b> runs from 0 to 1 and is about 0.63 at a typical presence; <b>logistic</b> is
    0.5 there. <b>Raw</b> sums to 1 over the background. All three rank places alike, and none is a
    true probability of presence. <b>Importance</b> shows which layers the model leans on, and the
    <b>response curves</b> how.</p>
    <p>Phillips, Anderson, Dudík, Schapire and Blair (2017), Opening the black box: an open-source
    release of Maxent. Ecography 40: 887.</p>
    """

    def declare_settings(self) -> list[define.Parameter]:
        scales = [name.capitalize() for name in OUTPUTS]
        return [*maxent_parameters(), define.choice(OUTPUT_SCALE, "Scale of the map", scales)]

    def declare_outputs(self) -> list[define.Parameter]:
        return [
            define.raster_output(OUTPUT, "Suitability map"),
            define.vector_output(IMPORTANCE, "Permutation importance"),
            define.vector_output(RESPONSES, "Response curves"),
        ]

    def read_learner(self, job: Job) -> MaxEnt:
        return replace(read_maxent(job), output=OUTPUTS[job.choice(OUTPUT_SCALE)])

    def write_outputs(self, job: Job, saved: SavedModel) -> list[Map]:
        model = cast(MaxEntModel, saved.model)
        maps = [maxent_map(job, model)]
        job.outputs.table(IMPORTANCE, variable_table(model), "Permutation importance")
        if job.outputs.wants(RESPONSES):
            job.outputs.table(RESPONSES, response_table(model), "Response curves")
        return maps
