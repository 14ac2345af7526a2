"""MaxEnt: agreement with maxnet, and speed beside elapid.

Set NICHEKIT_ELAPID_PYTHON to a Python that has elapid, in an environment apart from QGIS's.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from measure import DATA, has_data, measure, peer_scale, show

from nichekit.core.maxent import MaxEnt
from nichekit.core.sample import Sample

# Each table, with the seconds of the fastest peer.
TABLES = {
    "Bradypus": (DATA / "bradypus/reference/maxnet.csv", 1.3),
    "Linaria": (DATA / "linaria/reference/maxnet.csv.gz", 7.3),
}
CLIMATE = r"^bio\d"
ELAPID = f"""
import sys, time
import elapid, pandas
rows = pandas.read_csv(sys.argv[1])
values = rows.filter(regex={CLIMATE!r}).astype(float)
model = elapid.MaxentModel(n_cpus=1)
started = time.process_time()
model.fit(values, rows.presence)
seconds = time.process_time() - started
print(seconds, rows.maxnet_lqph.corr(pandas.Series(model.predict(values).ravel())))
"""


def sample_of(rows: pd.DataFrame, categorical: list[str]) -> tuple[Sample, np.ndarray]:
    names = [*rows.filter(regex=CLIMATE), *categorical]
    values, present = rows[names].to_numpy(float), rows.presence == 1
    return Sample.from_arrays(values[present], values[~present], names, categorical), values


def compare_with_maxnet(name: str, table: Path, peer_seconds: float) -> None:
    rows = pd.read_csv(table)
    for column in rows.filter(like="maxnet_"):
        _, classes, *categorical = column.split("_")
        sample, values = sample_of(rows, categorical)
        agreement = np.corrcoef(MaxEnt(classes).fit(sample).predict(values), rows[column])[0, 1]
        show(f"MaxEnt, {name}: correlation with {column}", f"{agreement:.5f}")
    sample, _ = sample_of(rows, [])
    seconds = measure(lambda: MaxEnt().fit(sample), repeats=10).cpu_seconds
    ratio = peer_seconds * peer_scale() / seconds
    show(f"MaxEnt, {name}: default fit", f"{seconds:.3f} s CPU; {ratio:.0f} times the fastest peer")
    compare_with_elapid(name, table, seconds)


def compare_with_elapid(name: str, table: Path, our_seconds: float) -> None:
    label = f"elapid, {name}: its default fit"
    if not (python := os.environ.get("NICHEKIT_ELAPID_PYTHON")):
        show(label, "skipped: NICHEKIT_ELAPID_PYTHON is not set")
        return
    printed = subprocess.check_output([python, "-I", "-c", ELAPID, str(table)], text=True)
    seconds, agreement = map(float, printed.split()[-2:])
    ratio = seconds / our_seconds
    show(label, f"{seconds:.2f} s CPU, {ratio:.0f} times ours; {agreement:.4f} with maxnet")


def measure_growth() -> None:
    for cells in (10_000, 100_000, 1_000_000):
        rng = np.random.default_rng(0)
        values = rng.normal(size=(cells, 6)) @ rng.normal(size=(6, 19))
        values += rng.normal(size=values.shape)
        fitness = np.exp(-((values[:, 0] - 2) ** 2) - np.abs(values[:, 1]))
        presences = values[rng.choice(cells, 700, p=fitness / fitness.sum())]
        time_fit_and_map(Sample.from_arrays(presences, values))


def time_fit_and_map(sample: Sample) -> None:
    fit = measure(lambda: MaxEnt().fit(sample))
    mapping = measure(lambda: fit.result.predict(sample.background))
    label = f"MaxEnt, 19 layers, {len(sample.background):,} cells: fit; predict"
    show(label, f"{fit}; {mapping.cpu_seconds:.3f} s CPU")


def main() -> None:
    if has_data():
        for name, (table, peer_seconds) in TABLES.items():
            compare_with_maxnet(name, table, peer_seconds)
    measure_growth()


if __name__ == "__main__":
    main()
