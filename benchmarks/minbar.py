"""MinBAR through Processing: its time, and how often different seeds choose one buffer."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA, Timing, against_peer, has_data, show, time_run
from osgeo import gdal
from scipy.ndimage import zoom

from nichekit.core.evaluation.boyce import boyce_index
from nichekit.core.simulation.example import write_example

R_PACKAGE_SECONDS = 740
# The rule that picks the best buffer was designed on other seeds.
SEEDS = range(1001, 1011)
SHAPE = (1_250, 1_600)
CELL_DEGREES = 1 / 120


def points_layer(table: Path) -> str:
    return f"delimitedtext://{table.as_uri()}?xField=lon&yField=lat&crs=EPSG:4326"


def shared_study(name: str) -> dict:
    layers = [str(path) for path in sorted((DATA / name / "layers").glob("*.tif"))]
    return {"OCCURRENCES": points_layer(DATA / name / "occurrences.csv"), "LAYERS": layers}


def count_winners(name: str, study: dict, folder: Path) -> list[Timing]:
    outputs = {"OUTPUT_FOLDER": str(folder / "tables"), "REPORT": str(folder / "report.html")}
    timings = [time_run("minbar", **study, **outputs, SEED=seed) for seed in SEEDS]
    radii = Counter(f"{each.result['BEST_RADIUS_KM']:,.0f} km" for each in timings)
    show(f"MinBAR, {name}: best radius over {len(SEEDS)} seeds", dict(radii))
    timings.sort(key=lambda timing: timing.seconds)
    show("  the median seed, with the report", timings[len(timings) // 2])
    show("  the slowest seed", timings[-1])
    return timings


def check_boyce() -> None:
    presences, landscape, expected = (
        pd.read_csv(DATA / "boyce" / f"{name}.csv")
        for name in ("presences", "landscape", "expected")
    )
    errors = [
        abs(
            boyce_index(*(rows.value[rows.case == case] for rows in (presences, landscape))) - index
        )
        for case, index in zip(expected.case, expected.as_in_methods, strict=True)
    ]
    show("Boyce index: largest error on the reference cases", f"{max(errors):.5f}")


def time_linaria(folder: Path) -> None:
    timing = time_run(
        "minbar",
        repeats=3,
        **shared_study("linaria"),
        SEED=1,
        THREADS=1,
        BEST_AREA="TEMPORARY_OUTPUT",
        OUTPUT_FOLDER=str(folder),
        REPORT=str(folder / "report.html"),
    )
    label = "MinBAR, Linaria, at defaults, with the report"
    show(label, against_peer(timing, "the R package", R_PACKAGE_SECONDS))
    ours = pd.read_csv(next(folder.glob("info_mod_means_*"))).Buffer
    theirs = pd.read_csv(DATA / "linaria/reference/minbar_means.csv").Buffer
    show("MinBAR, Linaria: radii differ from R's by at most", f"{abs(ours / theirs - 1).max():.1%}")


def write_large_study(folder: Path) -> tuple[Path, list[str]]:
    """Correlated layers, and 2,000 records that reach across all of them."""
    rng, fitness, layers = np.random.default_rng(0), np.ones(SHAPE), []
    fields = np.array([zoom(rng.normal(size=(25, 32)), 50, order=1) for _ in range(7)])
    for number in range(19):
        values = np.tensordot(rng.normal(size=7), fields, 1) + rng.normal(0, 0.3, SHAPE)
        if number < 3:
            fitness *= np.exp(-((values / values.std() - 0.5) ** 2))
        layers.append(str(folder / f"bio{number + 1}.tif"))
        raster = gdal.GetDriverByName("GTiff").Create(layers[-1], *SHAPE[::-1], 1, gdal.GDT_Float32)
        raster.SetGeoTransform((0, CELL_DEGREES, 0, 50, 0, -CELL_DEGREES))
        raster.GetRasterBand(1).WriteArray(values)
        raster.Close()
    cells = rng.choice(fitness.size, 2_000, p=fitness.ravel() / fitness.sum())
    rows, columns = (np.array(np.divmod(cells, SHAPE[1])) + 0.5) * CELL_DEGREES
    pd.DataFrame({"lon": columns, "lat": 50 - rows}).to_csv(folder / "records.csv", index=False)
    return folder / "records.csv", layers


def time_garp() -> None:
    timing = time_run("minbar", **shared_study("linaria"), LEARNER=1, SEED=1)
    show("MinBAR with GARP, Linaria, at defaults", timing)


def main() -> None:
    gdal.UseExceptions()
    with tempfile.TemporaryDirectory() as name:
        if has_data():
            check_boyce()
            time_linaria(Path(name))
            slowest = count_winners("Linaria", shared_study("linaria"), Path(name))[-1]
            show("  against R", against_peer(slowest, "the R package", R_PACKAGE_SECONDS))
            count_winners("Bradypus", shared_study("bradypus"), Path(name))
        example = write_example(Path(name) / "example")
        layers = list(map(str, example.present))
        study = {"OCCURRENCES": str(example.occurrences), "LAYERS": layers}
        count_winners("the example", study, Path(name))
        records, layers = write_large_study(Path(name))
        timing = time_run(
            "minbar", OCCURRENCES=points_layer(records), LAYERS=layers, REPLICATES=3, SEED=1
        )
        show("MinBAR, 19 layers of 2 million valid cells, 10 × 3", timing)


if __name__ == "__main__":
    time_garp() if "--garp" in sys.argv and has_data() else main()
