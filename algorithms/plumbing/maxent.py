"""MaxEnt's settings and maps, for every algorithm that fits or projects it."""

import numpy as np

from ...core.maxent import MaxEnt, MaxEntModel
from ...core.maxent.learner import CLASS_NAMES, REGULARISATION_LIMITS
from ...core.raster.writer import Map
from ...ui import styles
from . import parameters as define
from .job import Job
from .parameters import OUTPUT

FEATURE_CLASSES = "FEATURE_CLASSES"
REGULARISATION = "REGULARISATION"
CLAMP = "CLAMP"

# Raw output has no upper limit. At this many times its typical value, cloglog is 0.95.
_TOP_OF_RAW_RAMP = 3


def maxent_parameters() -> list[define.Parameter]:
    return [
        define.choices(
            FEATURE_CLASSES,
            "MaxEnt feature classes (if none, chosen by the number of presences)",
            [name.capitalize() for name in CLASS_NAMES.values()],
            [],
        ),
        define.number(
            REGULARISATION,
            "MaxEnt regularisation multiplier",
            MaxEnt.regularisation,
            *REGULARISATION_LIMITS,
            decimals=2,
        ),
        *define.advanced(define.flag(CLAMP, "Clamp MaxEnt to its training range", MaxEnt.clamp)),
    ]


def read_maxent(job: Job) -> MaxEnt:
    chosen = job.choices(FEATURE_CLASSES) if job.given(FEATURE_CLASSES) else []
    classes = "".join(letter for index, letter in enumerate(CLASS_NAMES) if index in chosen)
    return MaxEnt(classes, job.number(REGULARISATION), job.flag(CLAMP))


def maxent_map(job: Job, model: MaxEntModel, title: str = "MaxEnt") -> Map:
    """OUTPUT, on the model's own scale."""
    top = _TOP_OF_RAW_RAMP * float(np.exp(-model.entropy)) if model.output == "raw" else 1
    path = job.outputs.raster(OUTPUT, f"{title} {model.output}", styles.continuous(0, top))
    return Map(path, model.predict, np.float32, [model.output])
