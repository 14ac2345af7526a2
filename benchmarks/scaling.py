"""Every algorithm with its report, on a small study and with ten times one thing, two ways."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inputs import Study, make_study
from measure import headless, run, show, time_run

SMALL = {"width": 400, "height": 250, "variables": 8, "points": 200}
SIZES = {
    "small": {},
    "cells": {"width": 1265, "height": 791},
    "points": {"points": 2000},
    "variables": {"variables": 80},
}
ALL, NO_VARIABLES, NO_POINTS = set(SIZES), set(SIZES) - {"variables"}, set(SIZES) - {"points"}
POINTS_ONLY, CELLS_ONLY = {"small", "points"}, {"small", "cells"}


def jobs(study: Study, folder: Path) -> dict[str, tuple[set[str], dict]]:
    """For each algorithm, the sizes that concern it and its inputs."""
    fitting = {"OCCURRENCES": study.points, "LAYERS": study.layers, "SEED": 1}
    model, prediction = str(folder / "model.json"), str(folder / "map.tif")
    run("rungarp", OUTPUT=prediction, MODEL=model, **fitting)
    modelled = {"MODEL": model, "LAYERS": study.layers}
    records, simulated = {"OCCURRENCES": study.points}, {"LAYERS": study.layers, "SEED": 1}
    return {
        "importoccurrences": (POINTS_ONLY, {"INPUT": study.table}),
        "thinoccurrences": (POINTS_ONLY, {**records, "DISTANCE_KM": 50}),
        "splitoccurrences": (POINTS_ONLY, records),
        "rungarp": (ALL, fitting),
        "runmaxent": (ALL, fitting),
        "minbar": (ALL, fitting),
        "modelspecies": (ALL, {**fitting, "SPECIES_FIELD": "species"}),
        "rankvariables": (NO_POINTS, modelled),
        "rankbyevidence": (ALL, fitting),
        "evaluateprediction": (NO_VARIABLES, {**records, "PREDICTION": prediction}),
        "projectmodel": (NO_POINTS, modelled),
        "rangechange": (CELLS_ONLY, {"BEFORE": prediction, "AFTER": prediction, "THRESHOLD": 5}),
        "simulatespecies": (NO_POINTS, simulated),
        "testrecovery": (NO_POINTS, {**simulated, "SPECIES_COUNT": 2}),
    }


def outputs(name: str, folder: Path) -> dict[str, str]:
    """New files for the outputs that the dialog would make."""
    from qgis.core import QgsApplication

    algorithm = QgsApplication.processingRegistry().algorithmById(f"nichekit:{name}")
    place = Path(tempfile.mkdtemp(dir=folder))
    return {
        each.name(): str(place / f"{each.name()}.{each.defaultFileExtension()}")
        for each in algorithm.destinationParameterDefinitions()
        if each.createByDefault()
    }


def qgis_process(profile: Path, *arguments: str) -> str:
    """The time and peak memory of the whole command, QGIS's start included."""
    environment = os.environ | {"QGIS_CUSTOM_CONFIG_PATH": str(profile)}
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(
            ["qgis_process", *arguments], env=environment, stdout=log, stderr=log
        )
        # The child's own peak, which its resource usage would mix with this process's.
        status, peak_kb = Path(f"/proc/{child.pid}/status"), 0
        while child.poll() is None:
            peak_kb = int(status.read_text().partition("VmHWM:")[2].partition("kB")[0] or peak_kb)
            time.sleep(0.02)
        if child.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return f"{time.perf_counter() - started:.2f} s, peak {peak_kb / 1024:,.0f} MB"


def as_arguments(parameters: dict) -> list[str]:
    listed = {name: each if isinstance(each, list) else [each] for name, each in parameters.items()}
    return [f"{name}={value}" for name, values in listed.items() for value in values]


def main(only: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        plugins = root / "profiles" / "default" / "python" / "plugins"
        plugins.mkdir(parents=True)
        (plugins / "nichekit").symlink_to(headless.ROOT)
        show(
            "qgis_process, starting and stopping",
            qgis_process(root, "plugins", "enable", "nichekit"),
        )
        for size, change in SIZES.items():
            study = make_study(root / size, **SMALL | change)
            for algorithm, (sizes, inputs) in jobs(study, root / size).items():
                if size not in sizes or (only and algorithm not in only):
                    continue
                inside = time_run(algorithm, **inputs, **outputs(algorithm, root))
                arguments = as_arguments(inputs | outputs(algorithm, root))
                outside = qgis_process(root, "run", f"nichekit:{algorithm}", "--", *arguments)
                label = size if size == "small" else f"ten times the {size}"
                show(f"{algorithm}, {label}", f"{inside} | qgis_process {outside}")


if __name__ == "__main__":
    main(sys.argv[1:])
