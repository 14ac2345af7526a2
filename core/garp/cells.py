"""Writing back what was worked out for some of the cells."""

import numpy as np


def put_cells(whole: np.ndarray, cells: np.ndarray, part: np.ndarray) -> None:
    """`whole[:, cells] = part`, which numpy does several times faster a row at a time."""
    for row, values in zip(whole, part, strict=True):
        row[cells] = values
