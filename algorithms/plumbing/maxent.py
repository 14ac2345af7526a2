"""MaxEnt's settings as parameters, for every algorithm that can use it."""

from ...core.maxent import MaxEnt
from ...core.maxent.learner import CLASS_NAMES, REGULARISATION_LIMITS
from . import parameters as define
from .job import Job

FEATURE_CLASSES = "FEATURE_CLASSES"
REGULARISATION = "REGULARISATION"
CLAMP = "CLAMP"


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
