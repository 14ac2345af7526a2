"""For algorithms that offer either learner: the settings of both, and the one chosen."""

from ...core.garp import Garp
from ...core.maxent import MaxEnt
from . import parameters as define
from .garp import garp_parameters, read_garp
from .job import Job
from .maxent import maxent_parameters, read_maxent

LEARNER = "LEARNER"
_LEARNERS = ("MaxEnt", "GARP")


def learner_choice() -> define.Parameter:
    return define.choice(LEARNER, "Learner", _LEARNERS)


def learner_parameters() -> list[define.Parameter]:
    of_garp = garp_parameters()
    for parameter in of_garp:
        parameter.setDescription(f"GARP: {parameter.description()}")
    return [*maxent_parameters(), *of_garp]


def read_learner(job: Job) -> Garp | MaxEnt:
    is_garp = _LEARNERS[job.choice(LEARNER)] == "GARP"
    job.unused |= {each.name() for each in (maxent_parameters if is_garp else garp_parameters)()}
    return read_garp(job) if is_garp else read_maxent(job)
