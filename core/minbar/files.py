"""The CSV files of the R package."""

from collections.abc import Sequence

from ..file_names import file_stems
from ..table import Table
from .result import Search
from .tables import r_tables, ranking_table


def r_files(searches: Sequence[Search]) -> dict[str, Table]:
    """Each file's name and table."""
    stems = name_parts([search.species for search in searches])
    files = {
        f"{start}{stem}.csv": table
        for search, stem in zip(searches, stems, strict=True)
        for start, table in r_tables(search).items()
    }
    return files | {"rankingBestBuffer.csv": ranking_table(searches)}


def name_parts(names: Sequence[str]) -> list[str]:
    """info_mod_ and a name that starts "means_" would be another species' info_mod_means_.

    >>> name_parts(["Abies alba", "means Abies alba"])
    ['Abies_alba', '_means_Abies_alba']
    """
    return ["_" * stem.casefold().startswith("means_") + stem for stem in file_stems(names)]
