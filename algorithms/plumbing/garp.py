"""GARP's settings and maps, for every algorithm that fits or projects it."""

import numpy as np

from ...core.garp import Garp, GarpModel
from ...core.garp.settings import LIMITS, RULE_TYPES
from ...core.raster.agreement import agreement_label
from ...core.raster.writer import Map
from ...ui import styles
from . import parameters as define
from .job import Job
from .parameters import OUTPUT
from .settings_table import SettingsTable

SUITABILITY = "SUITABILITY"
RULE_MAP = "RULE_MAP"

_LABELS = {
    "run_count": "Number of runs",
    "training_percent": "Presences that train each run (%)",
    "omission_percent": "Omission threshold (%)",
    "low_omission_count": "Low-omission models to keep",
    "commission_percent": "Share of those to keep, by commission (%)",
    "rule_count": "Rules per model",
    "most_generations": "Most generations",
    "convergence": "Convergence limit",
    "crossover_rate": "Crossover rate",
    "soft_omission": "Soft omission: the threshold is a share of all runs",
    "intrinsic_omission": "Intrinsic omission: measure it on the training presences",
}
_SETTINGS = SettingsTable(Garp, _LABELS, LIMITS)
_RULE_TYPES = "RULE_TYPES"


def garp_parameters() -> list[define.Parameter]:
    """The number of runs, and then the advanced settings."""
    run_count, *others = _SETTINGS.declare()
    options = [name.capitalize() for name in RULE_TYPES]
    types = define.choices(_RULE_TYPES, "Rule types", options, range(len(options)))
    return [run_count, *define.advanced(*others, types)]


def read_garp(job: Job) -> Garp:
    types = tuple(RULE_TYPES[each] for each in job.choices(_RULE_TYPES))
    return Garp(rule_types=types, **_SETTINGS.read(job))


def garp_values(settings: Garp) -> dict:
    """The parameter values that give these settings."""
    types = [RULE_TYPES.index(name) for name in settings.rule_types]
    return {**_SETTINGS.values(settings), _RULE_TYPES: types}


def garp_maps(job: Job, model: GarpModel, title: str = "GARP") -> list[Map]:
    """OUTPUT, and SUITABILITY and RULE_MAP if they are wanted."""
    outputs, count = job.outputs, model.model_count
    path = outputs.raster(OUTPUT, f"{title} agreement", styles.counts(count, "models"))
    maps = [Map(path, model.predict, np.uint8, [agreement_label(count)])]
    if outputs.wants(SUITABILITY):
        path = outputs.raster(SUITABILITY, f"{title} suitability", styles.continuous())
        maps.append(Map(path, model.suitability, np.float32, ["suitability"]))
    if outputs.wants(RULE_MAP):
        first = model.best.presence[model.best.owner == 0]
        path = outputs.raster(RULE_MAP, "Deciding rules (a band per model)", styles.rules(first))
        names = [f"model {number + 1}" for number in range(count)]
        maps.append(Map(path, model.deciding_rules, np.uint16, names))
    return maps
