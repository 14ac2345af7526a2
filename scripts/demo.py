"""The GARP paper's workflow through Processing: simulate, GARP, rank, and GARP again."""

import time

import headless

FOLDER = headless.ROOT / "build" / "demo"
SEED = 1


def step(title: str, algorithm: str, **parameters: object) -> dict:
    import processing

    started = time.perf_counter()
    results = processing.run(f"nichekit:{algorithm}", parameters)
    print(f"{title}: {time.perf_counter() - started:.1f} s", flush=True)
    return results


def garp(title: str, name: str, records: str, layers: list[str]) -> dict:
    outputs = {"OUTPUT": f"{name}.tif", "MODEL": f"{name}.json", "REPORT": f"{name}.html"}
    paths = {output: str(FOLDER / file) for output, file in outputs.items()}
    return step(title, "rungarp", OCCURRENCES=records, LAYERS=layers, SEED=SEED, **paths)


def main() -> None:
    species = step(
        "Simulate ten layers and a species",
        "simulatespecies",
        SEED=SEED,
        OUTPUT=str(FOLDER / "records.gpkg"),
        LANDSCAPE_FOLDER=str(FOLDER / "layers"),
        TRUTH="TEMPORARY_OUTPUT",
    )
    records, layers = species["OUTPUT"], species["LANDSCAPE"]
    first = garp("GARP on all the layers", "all_layers", records, layers)
    ranking = step(
        "Rank the variables",
        "rankvariables",
        MODEL=first["MODEL"],
        LAYERS=layers,
        OUTPUT="TEMPORARY_OUTPUT",
        REPORT=str(FOLDER / "ranking.html"),
    )
    second = garp("GARP on the selected layers", "selected", records, ranking["SELECTED_LAYERS"])
    true = [row["variable"] for row in species["TRUTH"].getFeatures()]
    selected = [row["variable"] for row in ranking["OUTPUT"].getFeatures() if row["selected"]]
    print(f"\nTrue variables: {', '.join(true)}\nSelected:       {', '.join(selected)}")
    print(f"\nThe map is {second['OUTPUT']}\nIts report is {second['REPORT']}")


if __name__ == "__main__":
    qgis = headless.start_qgis()
    main()
