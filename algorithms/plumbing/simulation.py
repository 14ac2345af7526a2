"""The settings that Simulate Species and Test Variable Recovery share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.progress import Progress
from ...core.sample import MOST_VARIABLES
from ...core.simulation.settings import (
    MOST_SAMPLE_SIZE,
    PREVALENCE_LIMITS,
    SCENARIOS,
    LandscapeDesign,
    SpeciesDesign,
)
from ...core.simulation.variogram import Variogram
from . import parameters as define
from .job import Job
from .parameters import LAYERS, Parameter
from .rasters import read_bias, read_landscape

if TYPE_CHECKING:
    from ...core.raster.landscape import Landscape
    from ...core.simulation.species import Species
    from ...core.simulation.territory import Territory

SPECIES_COUNT = "SPECIES_COUNT"
SAMPLE_SIZE = "SAMPLE_SIZE"
VARIABLE_COUNT = "VARIABLE_COUNT"
PREVALENCE = "PREVALENCE"
SIDE = "SIDE"
CELL_SIZE = "CELL_SIZE"
LAYER_COUNT = "LAYER_COUNT"
EXPONENTIAL_COUNT = "EXPONENTIAL_COUNT"
EXPONENTIAL_RANGE = "EXPONENTIAL_RANGE"
SPHERICAL_RANGE = "SPHERICAL_RANGE"
SILL = "SILL"
NUGGET = "NUGGET"

_SCENARIO_LABELS = {
    "weak": "Weak (the paper's equation 5)",
    "strong": "Strong (the paper's equation 5)",
    "bell": "Bell-shaped responses",
    "threshold": "Threshold responses",
    "sigmoid": "Sigmoid responses",
    "envelope": "Envelope (a lower and an upper limit)",
    "mixed": "Mixed (a random shape for each variable)",
}
SCENARIO_LABELS = [_SCENARIO_LABELS[scenario] for scenario in SCENARIOS]
CITATION = (
    "Yang, Gomez and Blackburn (2020), Exploring environmental coverages of species, "
    "PeerJ 8: e8968."
)
_LARGEST = 1e6


def own_layers() -> Parameter:
    return define.layers(label="Environmental layers (leave empty to simulate them)", optional=True)


def species_parameters() -> list[Parameter]:
    paper = SpeciesDesign()
    return [
        define.integer(SAMPLE_SIZE, "Records per species", paper.sample_size, 1, MOST_SAMPLE_SIZE),
        define.integer(
            VARIABLE_COUNT, "True variables per species", paper.variable_count, 1, MOST_VARIABLES
        ),
        define.number(PREVALENCE, "Target prevalence (share of area)", None, *PREVALENCE_LIMITS),
        define.bias(),
    ]


def landscape_parameters() -> list[Parameter]:
    paper = LandscapeDesign()
    exponential, spherical = paper.exponential, paper.spherical
    return define.advanced(
        define.number(SIDE, "Side of the simulated square (degrees)", paper.side, 0, 180),
        define.number(CELL_SIZE, "Cell size (degrees)", paper.cell_size, 0, 18, decimals=5),
        define.integer(LAYER_COUNT, "Simulated layers", paper.layer_count, 1, MOST_VARIABLES),
        define.integer(
            EXPONENTIAL_COUNT, "Exponential layers (half if not set)", None, 0, MOST_VARIABLES
        ),
        define.number(
            EXPONENTIAL_RANGE, "Exponential range (degrees)", exponential.range, 0, _LARGEST
        ),
        define.number(SPHERICAL_RANGE, "Spherical range (degrees)", spherical.range, 0, _LARGEST),
        define.number(SILL, "Sill (without the nugget)", exponential.sill, 0, _LARGEST),
        define.number(NUGGET, "Nugget", exponential.nugget, 0, _LARGEST),
    )


def read_species_design(job: Job, scenario: int) -> SpeciesDesign:
    return SpeciesDesign(
        SCENARIOS[scenario],
        job.integer(VARIABLE_COUNT),
        job.integer(SAMPLE_SIZE),
        job.optional_number(PREVALENCE),
    )


def read_landscape_design(job: Job) -> LandscapeDesign:
    sill, nugget = job.number(SILL), job.number(NUGGET)
    return LandscapeDesign(
        job.number(SIDE),
        job.number(CELL_SIZE),
        job.integer(LAYER_COUNT),
        Variogram("exponential", job.number(EXPONENTIAL_RANGE), sill, nugget),
        Variogram("spherical", job.number(SPHERICAL_RANGE), sill, nugget),
        job.integer(EXPONENTIAL_COUNT) if job.given(EXPONENTIAL_COUNT) else None,
    )


def make_territory(job: Job, progress: Progress) -> tuple[Territory, Landscape | None]:
    """The user's layers, also as they were read; or simulated ones and None."""
    from ...core.simulation.territory import read_territory, simulate_territory, with_bias

    landscape, bias = read_landscape(job) if job.given(LAYERS) else None, read_bias(job)
    if landscape:
        territory = read_territory(landscape, progress)
    else:
        territory = simulate_territory(read_landscape_design(job), job.seed, progress, job.threads)
        job.note("Simulated landscape", territory.grid.describe())
    if bias:
        territory = with_bias(territory, bias, progress)
    return territory, landscape


def report_redraws(job: Job, species: Sequence[Species]) -> None:
    if redrawn := sum(each.redraws > 0 for each in species):
        job.progress.warn(
            f"{redrawn:,} of {len(species):,} species had to be drawn again, because the first "
            "niche left too few occupied cells to sample or missed the target prevalence."
        )
