"""Run GARP Experiment."""

from typing import cast

from ..core.garp import Garp, GarpModel
from ..core.garp.settings import BACKGROUND_SIZE
from ..core.model_file import SavedModel
from ..core.raster.writer import Map
from .plumbing import parameters as define
from .plumbing.garp import RULE_MAP, SUITABILITY, garp_maps, garp_parameters, read_garp
from .plumbing.job import Job
from .plumbing.modelling import ModellingAlgorithm
from .plumbing.parameters import OUTPUT

RULES = "RULES"
RUNS = "RUNS"


class RunGarp(ModellingAlgorithm):
    ID = "rungarp"
    TITLE = "Run GARP Experiment"
    BACKGROUND_SIZE = BACKGROUND_SIZE
    HELP = """
    <p>Evolves many sets of if-then rules that tell a species' presences from the background,
    keeps the best subset of them, and maps how many agree. It needs only occurrences and
    environmental layers; the defaults are those of the paper.</p>
    <h3>Settings</h3>
    <p><b>Layers</b> may differ in resolution, extent and CRS: they are aligned to the coarsest.
    Put class maps, such as soil or biome, under <b>categorical layers</b>.</p>
    <p><b>Test occurrences</b>, from Split Occurrences, give an honest accuracy. Without them it is
    measured on the training records, which flatters the model. A <b>calibration area</b> limits
    the presences and background; the map still covers all the layers.</p>
    <p>More <b>runs</b> give more models to choose from. Raise them if the log says that too few
    passed the <b>omission threshold</b>, or raise the threshold if many records may be misplaced.
    Of the low-omission models, the half nearest their median commission are kept.</p>
    <p>With only <b>range</b> rules the model is a set of envelopes, the easiest to read. Give a
    <b>seed</b> to get the same map again; the log shows the one that was drawn.</p>
    <h3>Reading the result</h3>
    <p><b>Agreement</b> is the number of models, usually of 10, that predict presence; six or more
    is a common threshold. <b>Suitability</b>, from 0 to 1, is the net vote of the rules and ranks
    places more finely. It is not a probability. The <b>rule map</b> has a band for each model,
    holding the number of the rule that decides each cell.</p>
    <p>Keep the <b>model file</b> to rank its variables or to project it to another climate.</p>
    <p>Stockwell and Peters (1999), International Journal of Geographical Information Science 13:
    143. Yang, Gomez and Blackburn (2020), PeerJ 8: e8968.</p>
    """

    def declare_settings(self) -> list[define.Parameter]:
        return garp_parameters()

    def declare_outputs(self) -> list[define.Parameter]:
        return [
            define.raster_output(OUTPUT, "Agreement map"),
            define.raster_output(SUITABILITY, "Suitability map"),
            define.raster_output(RULE_MAP, "Rule map"),
            define.vector_output(RULES, "Rules"),
            define.vector_output(RUNS, "Runs"),
        ]

    def read_learner(self, job: Job) -> Garp:
        return read_garp(job)

    def write_outputs(self, job: Job, saved: SavedModel) -> list[Map]:
        model = cast(GarpModel, saved.model)
        maps = garp_maps(job, model)
        if job.outputs.wants(RULES):
            job.outputs.table(RULES, model.rule_table(), "GARP rules")
        job.outputs.table(RUNS, model.runs.table(), "GARP runs")
        return maps
