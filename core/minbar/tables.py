"""A search as tables: NicheKit's own, and the R package's files with its column names."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..table import Table
from .result import Buffer, Search, recent_spread

_MEASURES = {"bi": "boyce", "auc": "auc", "sens": "sensitivity", "spec": "specificity"}
_R_RANKS = {
    "rankBI_part": "bi_part",
    "rankBI_tot": "bi_tot",
    "rankTime": "time",
    "rankFinalNoTime": "no_time",
    "rankFinalWithTime": "with_time",
}
Row = dict[str, Any]


def buffer_table(searches: Sequence[Search]) -> Table:
    """A row per buffer, with means over its replicates. A skipped buffer has empty scores."""
    return _columns(_buffer_row(search, buffer) for search in searches for buffer in search.buffers)


def best_table(searches: Sequence[Search]) -> Table:
    """A row per species, about its best buffer."""
    return _columns(
        {
            "species": search.species,
            "buffer": search.best.number,
            "radius_km": search.best.radius_km,
            "bi_part": search.best.mean("part.boyce"),
            "bi_tot": search.best.mean("tot.boyce"),
            "centre_lon": search.centre[0],
            "centre_lat": search.centre[1],
        }
        for search in searches
    )


def ranking_table(searches: Sequence[Search]) -> Table:
    """The R package's rankingBestBuffer: the numbers of each species' two best buffers."""
    rows = []
    for search in searches:
        row: Row = {"Species": search.species}
        for label, ranking in (("NoTime", "no_time"), ("WithTime", "with_time")):
            numbers = [*(buffer.number for buffer in search.ranked(ranking)), None]
            row |= {f"Best_Buffer_{label}": numbers[0], f"SecondBest_Buffer_{label}": numbers[1]}
        rows.append(row)
    return _columns(rows)


def r_tables(search: Search) -> dict[str, Table]:
    """The R package's three tables of a species, by the start of their file names.

    As there, times are in minutes and skipped buffers have no rows.
    """
    trials = [
        ({"Species": search.species, "ModelNum": f"{buffer.number}_{number}"}, buffer, trial)
        for buffer in search.modelled
        for number, trial in enumerate(buffer.trials, 1)
    ]
    return {
        "selfinfo_mod_": _columns(
            {
                **names,
                "num_pres_calib": trial.training_count,
                "num_pres_calib_used": trial.training_count,
                "num_pres_test": trial.part.test_count,
                "num_pres_test_used": trial.part.test_count,
                "num_background": trial.background_count,
                "num_bckgrnd_used": trial.background_count,
                "exec_time": trial.seconds / 60,
            }
            for names, _, trial in trials
        ),
        "info_mod_": _columns(
            {
                **names,
                "Buffer": buffer.radius_km,
                "numPresencesCalib": trial.training_count,
                "numPresencesTest": trial.part.test_count,
                "numBackground": trial.background_count,
                "AUC_part": trial.part.auc,
                "BoyceIndex": trial.part.boyce,
                "numPresencesTest_tot": trial.tot.test_count,
                "numBackground_tot": trial.tot.other_count,
                "AUC_tot": trial.tot.auc,
                "BoyceIndex_tot": trial.tot.boyce,
            }
            for names, buffer, trial in trials
        ),
        "info_mod_means_": _columns(
            {
                "Species": search.species,
                "Buffer": buffer.radius_km,
                "BoyceIndex_part": buffer.mean("part.boyce"),
                "BoyceIndex_tot": buffer.mean("tot.boyce"),
                "SD_part": recent_spread(search.modelled[: place + 1], "part.boyce"),
                "SD_tot": recent_spread(search.modelled[: place + 1], "tot.boyce"),
                "ExecutionTime": buffer.mean("seconds") / 60,
                **{name: int(search.ranks[ranking][place]) for name, ranking in _R_RANKS.items()},
            }
            for place, buffer in enumerate(search.modelled)
        ),
    }


def _buffer_row(search: Search, buffer: Buffer) -> Row:
    place = search.modelled.index(buffer) if buffer.trials else None
    ranks = {
        f"rank_{name}": None if place is None else int(ranks[place])
        for name, ranks in search.ranks.items()
    }
    return {
        "species": search.species,
        "buffer": buffer.number,
        "radius_km": buffer.radius_km,
        "status": search.status(buffer),
        "presences": buffer.presence_count,
        "cells": buffer.cell_count,
        **{
            f"{short}_{area}": buffer.mean(f"{area}.{measure}")
            for short, measure in _MEASURES.items()
            for area in ("part", "tot")
        },
        "bi_part_sd": buffer.spread("part.boyce"),
        "bi_tot_sd": buffer.spread("tot.boyce"),
        "p_vs_best": search.chance_of_gap(buffer),
        "seconds": buffer.mean("seconds"),
        **ranks,
        "note": buffer.skipped,
    }


def _columns(rows: Iterable[Row]) -> Table:
    listed = list(rows)
    return {name: [row[name] for row in listed] for name in listed[0]}
