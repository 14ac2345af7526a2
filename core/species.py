"""Species' names, and the columns that hold them."""

import re
from collections.abc import Iterable

# Best first: GBIF's `scientificName` tells subspecies and authors apart, and `species` does not.
SPECIES_COLUMNS = (
    *("species", "speciesname", "scientificname", "scientific", "sciname", "taxon", "taxonname"),
    *("binomial", "latinname", "spec", "spp", "sp", "spid", "especie", "espèce", "espece"),
    *("individualtaxoncanonicalname", "acceptedname", "nomscientifique", "nombrecientifico"),
)


def find_species_column(names: Iterable[str]) -> str | None:
    """The column that by its name holds the species, whatever its case and punctuation.

    >>> find_species_column(["id", "Scientific_Name", "lat"])
    'Scientific_Name'
    """
    plain = {re.sub(r"[\W_]", "", name).casefold(): name for name in names}
    return next((plain[usual] for usual in SPECIES_COLUMNS if usual in plain), None)


def species_name(value: object) -> str:
    """Stray spaces do not make another species.

    >>> species_name(" Abies  alba ")
    'Abies alba'
    """
    return " ".join(str(value).split())


def is_binomial(value: object) -> bool:
    """Whether a value begins as a scientific name does.

    >>> [is_binomial(each) for each in ("Abies alba Mill.", "Abies_alba", "Ann Lee", 7)]
    [True, True, False, False]
    """
    return isinstance(value, str) and bool(re.match(r"[A-Z][a-z]+[ _][a-z]{3,}", value))
