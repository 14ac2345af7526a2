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

SUITABILITY = "SUITABILITY"
RULE_MAP = "RULE_MAP"

# Each parameter's name is that of its setting, in capitals.
_WHOLE_NUMBERS = ("run_count", "rule_count", "most_generations", "low_omission_count")
_NUMBERS = {
    "run_count": "Number of runs",
    "training_percent": "Presences that train each run (%)",
    "omission_percent": "Omission threshold (%)",
    "low_omission_count": "Low-omission models to keep",
    "commission_percent": "Share of those to keep, by commission (%)",
    "rule_count": "Rules per model",
    "most_generations": "Most generations",
    "convergence": "Convergence limit",
    "crossover_rate": "Crossover rate",
}
_FLAGS = {
    "soft_omission": "Soft omission: the threshold is a share of all runs",
    "intrinsic_omission": "Intrinsic omission: measure it on the training presences",
}
_RULE_TYPES = "RULE_TYPES"


def garp_parameters() -> list[define.Parameter]:
    """The number of runs, and then the advanced settings."""
    defaults = Garp()
    numbers = [
        define.integer(name.upper(), label, getattr(defaults, name), *map(int, LIMITS[name]))
        if name in _WHOLE_NUMBERS
        else define.number(name.upper(), label, getattr(defaults, name), *LIMITS[name])
        for name, label in _NUMBERS.items()
    ]
    flags = [
        define.flag(name.upper(), label, getattr(defaults, name)) for name, label in _FLAGS.items()
    ]
    options = [name.capitalize() for name in RULE_TYPES]
    types = define.choices(_RULE_TYPES, "Rule types", options, range(len(options)))
    return [numbers[0], *define.advanced(*numbers[1:], *flags, types)]


def read_garp(job: Job) -> Garp:
    settings: dict = {name: job.flag(name.upper()) for name in _FLAGS}
    for name in _NUMBERS:
        settings[name] = (job.integer if name in _WHOLE_NUMBERS else job.number)(name.upper())
    return Garp(rule_types=tuple(RULE_TYPES[each] for each in job.choices(_RULE_TYPES)), **settings)


def garp_values(settings: Garp) -> dict:
    """The parameter values that give these settings."""
    values = {name.upper(): getattr(settings, name) for name in (*_NUMBERS, *_FLAGS)}
    return {**values, _RULE_TYPES: [RULE_TYPES.index(name) for name in settings.rule_types]}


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
