"""How long simulating and ranking by evidence take, at the paper's size and at ten times it."""

import shutil
import tempfile
from pathlib import Path

from measure import measure, run, show, time_run

from nichekit.core.simulation.example import write_example

ONE_CORE = {"SEED": 1, "THREADS": 1}


def simulate(folder: Path) -> None:
    maps = {name: str(folder / f"{name}.tif") for name in ("PROBABILITY", "DISTRIBUTION")}
    for label, settings in {
        "The paper's landscape, written, and one species": {},
        "  with 200 species": {"SPECIES_COUNT": 200},
        "  with 200 species and both maps of each": {"SPECIES_COUNT": 200, **maps},
        "Ten times the cells, and one species": {"CELL_SIZE": 0.01 / 10**0.5},
    }.items():
        layers = str(folder / "layers")
        show(label, time_run("simulatespecies", LANDSCAPE_FOLDER=layers, **settings, **ONE_CORE))
        shutil.rmtree(layers)


def rank(folder: Path) -> None:
    for layers, records in (10, 50), (10, 500), (40, 50), (40, 500):
        settings = {"LAYER_COUNT": layers, "SAMPLE_SIZE": records, **ONE_CORE}
        made = run("simulatespecies", LANDSCAPE_FOLDER=str(folder / "layers"), **settings)
        inputs = {"OCCURRENCES": made["OUTPUT"], "LAYERS": made["LANDSCAPE"], "SEED": 1}
        label = f"Evidence: {layers} layers of 1050 × 1050 cells, {records} records"
        show(label, time_run("rankbyevidence", repeats=2, **inputs))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        simulate(Path(folder))
        rank(Path(folder))
        show("Example data", measure(lambda: write_example(Path(folder) / "example")))


if __name__ == "__main__":
    main()
