"""What GARP's default map misses: on independent surveys, and beside DesktopGARP's own maps.

The 39 NCEAS species are those that openModeller was run on. `--others` runs the rest, on which
the method was designed.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from garp import TEMPORARY, read_map
from measure import DATA, has_data, run, show
from nceas import FOLDER, cases

from nichekit.core import Garp, Sample, auc, load_model
from nichekit.core.garp import GarpModel
from nichekit.core.garp.settings import RANGE
from nichekit.core.parallel import default_threads, ordered_map

REFERENCES = {
    "deer": ("training_points.csv", "*.asc", "agreement.tif"),
    "bradypus": ("occurrences.csv", "*.tif", "reference/openmodeller_agreement.tif"),
}


def surveyed_species() -> Iterator[tuple[str, Sample, np.ndarray, np.ndarray]]:
    """Each species' name, its sample, and the sites where a survey did and did not find it."""
    for case in cases(as_published=True):
        # openModeller was given each distinct presence once.
        first = np.sort(np.unique(case.sample.presences, axis=0, return_index=True)[1])
        sample = replace(case.sample, presences=case.sample.presences[first])
        yield case.species, sample, case.sites[case.found], case.sites[~case.found]


def range_share(model: GarpModel) -> float:
    """The share of the predicted presence that range rules decide."""
    rules = model.best
    return np.average(rules.kind == RANGE, weights=model.shares * rules.presence)


def skill(at_found: np.ndarray, elsewhere: np.ndarray) -> dict:
    return {
        "auc": auc(at_found, elsewhere),
        "tss": np.mean(at_found >= 5) - np.mean(elsewhere >= 5),
        "missed_by_majority": np.mean(at_found < 5),
        "missed_by_all": np.mean(at_found == 0),
    }


def survey_scores(model: GarpModel, sample: Sample, found: np.ndarray, absent: np.ndarray) -> dict:
    return {
        **skill(model.predict(found), model.predict(absent)),
        "area": np.mean(model.predict(sample.background) >= 5),
        "suitability_auc": auc(model.suitability(found), model.suitability(absent)),
        "decided_by_ranges": range_share(model),
        "warned": float(np.count_nonzero(model.runs.omission <= 10) < 20),
    }


def held_out_scores(garp: Garp, sample: Sample, seed: int) -> dict:
    """A model of three quarters of the records, scored on the rest against the background."""
    records = np.random.default_rng(seed).permutation(sample.presences)
    unseen, training = np.split(records, [len(records) // 4])
    model = garp.fit(replace(sample, presences=training), seed)
    return skill(model.predict(unseen), model.predict(sample.background))


def compare(label: str, cases: list, scores_of: Callable[..., dict]) -> None:
    """The full experiment, one generation, and their mean difference ± its standard error."""
    full, first = (
        pd.DataFrame(ordered_map(partial(scores_of, garp), cases, default_threads()))
        for garp in (Garp(), Garp(most_generations=1))
    )
    show(f"GARP, {len(cases)} NCEAS species, {label}", _means(full))
    show("  one generation", _means(first))
    gains = (full - first)[["auc", "tss"]].items()
    show("  evolution's gain", ", ".join(f"{k} {v.mean():+.3f} ± {v.sem():.3f}" for k, v in gains))


def surveys(others: bool, seed: int) -> None:
    peer = pd.read_csv(FOLDER / "desktopgarp_omission.csv", index_col="species")
    chosen = [case[1:] for case in surveyed_species() if (case[0] in peer.index) != others]
    compare("held-out records", chosen, lambda garp, case: held_out_scores(garp, case[0], seed))
    compare("surveys", chosen, lambda garp, case: survey_scores(garp.fit(case[0], seed), *case))
    if not others:
        show("  openModeller's DesktopGARP", _means(peer.drop(columns="presences")))


def _means(scores: pd.DataFrame) -> str:
    return ", ".join(f"{name} {mean:.3f}" for name, mean in scores.mean().items())


def against_desktopgarp(folder: Path, points: str, layers: str, reference: str) -> None:
    inputs = {
        "OCCURRENCES": run("importoccurrences", INPUT=str(folder / points))["OUTPUT"],
        "LAYERS": sorted(map(str, (folder / "layers").glob(layers))),
    }
    rows, theirs = [], read_map(folder / reference)
    for seed in range(1, 6):
        result = run("rungarp", SEED=seed, MODEL=TEMPORARY, **inputs)
        model = load_model(result["MODEL"]).model
        correlation = np.ma.corrcoef(read_map(result["OUTPUT"]), theirs)[0, 1]
        rows.append((correlation, np.sum(model.runs.omission <= 10), range_share(model)))
    labels = "correlation with DesktopGARP", "runs within 10 % omission", "decided by range rules"
    for label, values in zip(labels, np.transpose(rows), strict=True):
        show(f"GARP, {folder.name}, five seeds: {label}", values.round(3))


if __name__ == "__main__" and has_data():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--others", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name, files in REFERENCES.items():
        against_desktopgarp(DATA / name, *files)
    surveys(arguments.others, arguments.seed)
