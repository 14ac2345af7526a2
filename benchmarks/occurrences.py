"""Importing, thinning and splitting: the reference data, and a million made-up GBIF records."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
from measure import DATA, against_peer, has_data, run, show, time_run

TEMPORARY = "TEMPORARY_OUTPUT"
# The 50 columns of GBIF's simple download, with values of the usual lengths.
GBIF_ROW = {
    "gbifID": "{id}", "datasetKey": "11111111-2222-3333-4444-555555555555",
    "occurrenceID": "URN:catalog:SURVEY:BIRDS:OBS{id}", "kingdom": "Animalia",
    "phylum": "Chordata", "class": "Aves", "order": "Passeriformes", "family": "Mimidae",
    "genus": "Toxostoma", "species": "Toxostoma rufum", "infraspecificEpithet": "",
    "taxonRank": "SPECIES", "scientificName": "Toxostoma rufum (Linnaeus, 1758)",
    "verbatimScientificName": "Toxostoma rufum", "verbatimScientificNameAuthorship": "",
    "countryCode": "US", "locality": '"Old road, post {id}', "stateProvince": "New York",
    "occurrenceStatus": "PRESENT", "individualCount": "1",
    "publishingOrgKey": "66666666-7777-8888-9999-000000000000", "decimalLatitude": "{lat:.6f}",
    "decimalLongitude": "{lon:.6f}", "coordinateUncertaintyInMeters": "30.0",
    "coordinatePrecision": "", "elevation": "", "elevationAccuracy": "", "depth": "",
    "depthAccuracy": "", "eventDate": "{year}-05-17", "day": "17", "month": "5", "year": "{year}",
    "taxonKey": "1234567", "speciesKey": "1234567", "basisOfRecord": "HUMAN_OBSERVATION",
    "institutionCode": "SURVEY", "collectionCode": "BIRDS", "catalogNumber": "OBS{id}",
    "recordNumber": "", "identifiedBy": "", "dateIdentified": "", "license": "CC_BY_4_0",
    "rightsHolder": "", "recordedBy": "observer{year}", "typeStatus": "",
    "establishmentMeans": "", "lastInterpreted": "2024-04-17T08:21:39.123Z", "mediaType": "",
    "issue": "CONTINENT_DERIVED_FROM_COORDINATES",
}  # fmt: skip


def clustered_points(count: int) -> np.ndarray:
    """(record, lon lat): 70 % around towns of very unequal size, 20 % scattered, 10 % in a city."""
    rng, corners = np.random.default_rng(0), ([-125, 25], [-65, 55])
    towns, sizes = rng.uniform(*corners, (3000, 2)), rng.pareto(1.2, 3000) + 0.1
    around = rng.normal(rng.choice(towns, count * 7 // 10, p=sizes / sizes.sum()), 0.25)
    scattered = rng.uniform(*corners, (count // 5, 2))
    city = rng.normal([-74, 40.7], 0.05, (count // 10, 2))
    return rng.permutation(np.vstack([around, scattered, city]))


def write_download(path: Path, count: int) -> None:
    template, points = "\t".join(GBIF_ROW.values()) + "\n", clustered_points(count)
    points[::1000] = 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("download.csv", "w", force_zip64=True) as table,
    ):
        table.write(("\t".join(GBIF_ROW) + "\n").encode())
        for number, (lon, lat) in enumerate(points):
            values = {"id": 4_000_000_000 + number, "year": 1975 + number % 50}
            table.write(template.format(lon=float(lon), lat=float(lat), **values).encode())


def prepare(file: str, distance_km: float) -> None:
    """The GARP paper's preparation: import, thin by distance and 2.5′ cells, and split."""
    imported = run("importoccurrences", INPUT=str(DATA / file))
    thinned = run(
        "thinoccurrences",
        OCCURRENCES=imported["OUTPUT"],
        DISTANCE_KM=distance_km,
        CELL_MINUTES=2.5,
        SEED=1,
    )
    sides = run(
        "splitoccurrences",
        OCCURRENCES=thinned["OUTPUT"],
        TRAINING=TEMPORARY,
        TESTING=TEMPORARY,
        SEED=1,
    )
    layers = imported["OUTPUT"], thinned["OUTPUT"], sides["TRAINING"], sides["TESTING"]
    names = [[feature["species"] for feature in layer.getFeatures()] for layer in layers]
    for species in sorted(set(names[0])):
        figures = "{} imported, {} thinned, {} training, {} testing"
        counts = (each.count(species) for each in names)
        show(f"{species}, {distance_km} km and 2.5′", figures.format(*counts))


def reference_data() -> None:
    for name, km in (("thrasher", 50), ("heteromys", 10)):
        points = run("importoccurrences", INPUT=str(DATA / name / "occurrences.csv"))["OUTPUT"]
        timings = [
            time_run("thinoccurrences", OCCURRENCES=points, DISTANCE_KM=km, SEED=seed)
            for seed in range(20)
        ]
        kept = [timing.result["KEPT"] for timing in timings]
        show(f"Thin {name} at {km} km, 20 seeds", f"{min(kept)} to {max(kept)} kept")
        if name == "thrasher":
            median = sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]
            show("  first run, which loads scipy", timings[0])
            show("  median run", against_peer(median, "spThin", 19))
    prepare("thrasher/occurrences.csv", 50)
    prepare("balearic_plants.csv", 5)


def many_records(count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        download, points = Path(folder) / "download.zip", f"{folder}/points.gpkg"
        write_download(download, count)
        timing = time_run(
            "importoccurrences", INPUT=str(download), OUTPUT=points, REJECTED=TEMPORARY
        )
        show(f"Import {count:,} GBIF rows of 50 columns", timing)
        for label, extra in (("", {}), (", with the removed records", {"REMOVED": TEMPORARY})):
            timing = time_run(
                "thinoccurrences", OCCURRENCES=points, DISTANCE_KM=10, SEED=1, **extra
            )
            show(f"Thin them at 10 km{label}", f"{timing.result['KEPT']:,} kept; {timing}")
            del timing


def main() -> None:
    if has_data():
        reference_data()
    many_records()


if __name__ == "__main__":
    main()
