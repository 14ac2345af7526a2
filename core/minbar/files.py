"""The CSV files of the R package."""

import csv
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ..table import Table, rows_of, spreadsheet_safe
from .result import Search
from .tables import r_tables, ranking_table

_LONGEST_NAME = 50


def r_files(searches: Sequence[Search]) -> dict[str, Table]:
    """Each file's name and table."""
    stems = file_stems([search.species for search in searches])
    files = {
        f"{start}{stem}.csv": table
        for search, stem in zip(searches, stems, strict=True)
        for start, table in r_tables(search).items()
    }
    return files | {"rankingBestBuffer.csv": ranking_table(searches)}


def file_stems(names: Sequence[str]) -> list[str]:
    """Species' names as parts of file names, which differ even where case does not count.

    >>> file_stems(["Abies alba", "../abies alba", "?"])
    ['Abies_alba', 'abies_alba_2', 'species']
    """
    taken: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"\W+", "_", name).strip("_")[:_LONGEST_NAME] or "species"
        # info_mod_ and a name that starts "means_" would be another species' info_mod_means_.
        plain = f"_{plain}" if plain.casefold().startswith("means_") else plain
        tries = (plain if number == 1 else f"{plain}_{number}" for number in count(1))
        stem = next(stem for stem in tries if stem.casefold() not in taken)
        taken[stem.casefold()] = stem
    return list(taken.values())


def write_csv(path: Path, table: Table) -> None:
    """Write a table, with NA in its empty cells as R has it."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(table)
        for row in rows_of(table):
            writer.writerow("NA" if value is None else spreadsheet_safe(value) for value in row)
