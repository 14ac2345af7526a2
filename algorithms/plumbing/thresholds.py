"""The rule by which a map of scores becomes a range."""

from ...core.evaluation.accuracy import DEFAULT_RULE, RULE_NAMES
from . import parameters as define
from .job import Job

THRESHOLD_RULE = "THRESHOLD_RULE"


def threshold_rule() -> define.Parameter:
    options = [name.capitalize() for name in RULE_NAMES.values()]
    return define.choice(
        THRESHOLD_RULE, "Threshold rule", options, [*RULE_NAMES].index(DEFAULT_RULE)
    )


def read_threshold_rule(job: Job) -> str:
    return [*RULE_NAMES][job.choice(THRESHOLD_RULE)]
