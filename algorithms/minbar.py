"""MinBAR Buffer Search."""

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingOutputNumber,
    QgsProcessingParameterPoint,
)

from ..core.history import Topic
from ..core.minbar import MinBar, Search, search_each
from ..core.minbar.polygons import box_outline, circle
from ..core.minbar.search import describe_replicates
from ..core.minbar.tables import best_table, buffer_table, r_files
from ..core.raster.crs import WGS84
from ..core.raster.extraction import extract
from ..core.raster.losses import warn_of_losses
from ..core.raster.presences import Points
from ..core.table import write_csv
from ..core.wording import in_words
from ..ui import styles
from ..ui.charts.minbar import minbar_findings
from ..ui.charts.theme import BLUE, GREEN, GREY, ORANGE, VERMILION
from ..ui.findings import Findings
from .base import Algorithm, Group
from .inputs import parameters as define
from .inputs.learners import learner_choice, learner_parameters, read_learner
from .inputs.parameters import OUTPUT, POLYGONS, SPECIES
from .inputs.points import leave_out_unnamed, read_one_species, read_species
from .inputs.rasters import read_landscape
from .inputs.settings import declare_settings, read_settings
from .inputs.values import Inputs
from .job import Job
from .outputs.destinations import Outputs

CENTRE = "CENTRE"
BEST_AREA = "BEST_AREA"
BEST_BUFFER = "BEST_BUFFER"
BEST_RADIUS_KM = "BEST_RADIUS_KM"
OUTPUT_FOLDER = "OUTPUT_FOLDER"

_LEGEND = (
    ("best", VERMILION, 0.9, "Best"),
    ("second best", ORANGE, 0.6, "Second best"),
    ("modelled", BLUE, 0.3, "Other buffers"),
    ("skipped", GREY, 0.2, "Skipped"),
)
_READING_SHARE = 0.03


class MinBarBufferSearch(Algorithm):
    ID = "minbar"
    TITLE = "MinBAR Buffer Search"
    GROUP = Group.MODELS
    ICON = "minbar"
    HELP = """
    <p>Finds how large an area a model needs. It draws circles around the centre of the species'
    records, each holding an equal share more of them, fits models to each, and picks the
    smallest that predicts held-back records as well as any. Several species are searched one by
    one.</p>
    <h3>Settings</h3>
    <p>Ten <b>buffers</b> are the paper's. One with fewer than eight occupied cells is skipped.
    Leave <b>replicates</b> empty, and close buffers are modelled again until the choice is
    settled. Give the <b>learner</b> and its settings that the final model will have.</p>
    <p><b>Time:</b> a search fits 50 models, and more to settle the choice. With MaxEnt that takes
    seconds, or minutes on a million cells. <b>With GARP, allow one to three minutes</b> for three
    layers of 100,000 cells, and more for larger studies. The log forecasts a long search as soon
    as the first model is fitted.</p>
    <p>The four <b>stopping rules</b> save time on wide ranges, and the first one met ends the
    search. Use the partial index to describe a niche and the total index to transfer a model.
    For the SD rules the paper suggests 0.006. Give a <b>centre</b> if the mean of the records
    falls between separate populations.</p>
    <h3>Reading the result</h3>
    <p>The Boyce index runs from −1 to 1, and 0 is chance. <i>bi_part</i> judges a model in its own
    area, <i>bi_tot</i> across the species' whole extent. Buffers whose mean of the two is
    within 0.03 of the highest are <i>tied</i>, and the smallest of them is the best.</p>
    <p>The <b>best calibration area</b> is the rectangle in which the best buffer's models were
    fitted: its records' extent plus 5 %. Give it as the mask of a model, which then does without
    the presences counted in <i>left_out</i>. To hand on another buffer's area, choose it below the
    chart.</p>
    <p>Rotllan-Puig and Traveset (2021), Determining the Minimal Background Area for Species
    Distribution Models: MinBAR Package. Ecological Modelling 439: 109353.</p>
    """

    def declare(self) -> list:
        centre = define.tr("Centre (if empty, the mean of the records)")
        return [
            define.points(),
            define.layers(),
            define.categorical_layers(),
            *define.band_choices(),
            *declare_settings(MinBar),
            learner_choice(),
            define.text(SPECIES, "Species to search (if empty, each in turn; * pools them)"),
            define.species_field(),
            *define.presence_fields(),
            QgsProcessingParameterPoint(CENTRE, centre, optional=True),
            define.seed(),
            *learner_parameters(),
            define.threads(),
            define.vector_output(OUTPUT, "Buffers", POLYGONS),
            define.vector_output(BEST_AREA, "Best calibration area", POLYGONS, by_default=True),
            define.vector_output(BEST_BUFFER, "Best buffer, as a circle", POLYGONS),
            define.folder_output(OUTPUT_FOLDER, "Folder for MinBAR's CSV files"),
            define.report_output(),
            QgsProcessingOutputNumber(BEST_RADIUS_KM, define.tr("Best radius (km)")),
        ]

    def execute(self, job: Job) -> Findings:
        records, learner, settings = _read_records(job), read_learner(job), _read_settings(job)
        points, part = list(records.values()), job.progress.part
        landscape = read_landscape(job, points[0].crs)
        located = extract(landscape, points, 1, job.seed, progress=part(0, _READING_SHARE))
        warn_of_losses(landscape, located.presences, None, job.progress)
        by_species = dict(zip(records, located.presences, strict=True))
        for species, presences in by_species.items():
            job.note(f"Presences of {species}", presences.describe())
        searches = search_each(
            by_species, landscape, learner, settings, job.seed, part(_READING_SHARE, 1), job.threads
        )
        _write_outputs(job.outputs, searches)
        radii = in_words([f"{search.best.radius_km:,.0f} km" for search in searches])
        job.state(
            Topic.AREA,
            f"Of {settings.buffer_count} buffers modelled with {learner.NAME} (seed {job.seed}), "
            f"MinBAR (Rotllan-Puig and Traveset 2021) chose a radius of {radii} for the "
            "calibration area. It took the smallest buffer whose mean Boyce index was within "
            f"{settings.tie_margin:g} of the highest (replicates per buffer: "
            f"{describe_replicates(searches)}).",
        )
        return minbar_findings(searches)


def _read_settings(inputs: Inputs) -> MinBar:
    centre = None
    if inputs.given(CENTRE):
        given = inputs.parameters, CENTRE, inputs.context, QgsCoordinateReferenceSystem(WGS84)
        point = inputs.algorithm.parameterAsPoint(*given)
        centre = point.x(), point.y()
    return read_settings(inputs, MinBar, centre=centre)


def _read_records(inputs: Inputs) -> dict[str, Points]:
    """By species. Records that name none go by their layer's name."""
    by_species = dict([read_one_species(inputs)]) if inputs.text(SPECIES) else read_species(inputs)
    leave_out_unnamed(inputs, by_species)
    return {name or points.name: points for name, points in by_species.items()}


def _write_outputs(outputs: Outputs, searches: list[Search]) -> None:
    best = best_table(searches)
    of = f": {searches[0].species}" if len(searches) == 1 else ""
    circles = [circle(each.layout.centre, km) for each in searches for km in each.buffers.radius_km]
    style = styles.by_field("status", _LEGEND)
    outputs.table(OUTPUT, buffer_table(searches), f"Buffers{of}", circles, WGS84, style)
    boxes = [box_outline(each.layout.boxes[each.best.buffer - 1], each.grid) for each in searches]
    style = styles.single(GREEN, 0.7)
    outputs.table(BEST_AREA, best, f"Best calibration area{of}", boxes, searches[0].grid.crs, style)
    circles = [circle(search.layout.centre, search.best.radius_km) for search in searches]
    style = styles.single(VERMILION, 0.9)
    outputs.table(BEST_BUFFER, best, f"Best buffer{of}", circles, WGS84, style)
    outputs.results[BEST_RADIUS_KM] = float(max(best["radius_km"]))
    if outputs.wants(OUTPUT_FOLDER):
        files = r_files(searches)
        folder = outputs.folder(OUTPUT_FOLDER, files)
        for name, table in files.items():
            write_csv(folder / name, table)
