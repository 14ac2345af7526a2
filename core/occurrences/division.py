"""Records divided in two, as thinning and splitting leave them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..table import Table


@dataclass(frozen=True)
class Division:
    """`first` marks the kept or training records. `species` are positions in `species_names`."""

    lon: np.ndarray
    lat: np.ndarray
    species: np.ndarray
    species_names: Sequence[str]
    first: np.ndarray

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each species' number of records on the first side and on the second."""
        count = len(self.species_names)
        first, second = (self.species[side] for side in (self.first, ~self.first))
        return np.bincount(first, minlength=count), np.bincount(second, minlength=count)

    def table(self, first_name: str, second_name: str) -> Table:
        first, second = self.counts()
        totals: Table = {"species": list(self.species_names), "records": first + second}
        return {**totals, first_name: first, second_name: second}
