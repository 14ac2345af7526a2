"""The environmental layers of a study, on one grid, read block by block."""

from __future__ import annotations

import copy
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError, require_between
from ..progress import SILENT, Progress
from ..sample import MOST_VARIABLES, Variable
from .alignment import common_grid, read_aligned, settle_missing_crs
from .grid import TILE, Grid, Window
from .source import Band, LayerSource, Raster

MOST_CELLS = 10_000_000_000
_VALUES_PER_BLOCK = 4_000_000
_MOST_CELLS_PER_BLOCK = 500_000
# A landscape up to this size is kept after its first reading; a larger one is read for each pass.
_MOST_BYTES_KEPT = 400_000_000


@dataclass(frozen=True)
class Block:
    """The valid cells of one window: those where every layer has a value.

    `valid` is (row, column). `values` is (valid cell, variable), row by row, and read-only.
    """

    grid: Grid
    window: Window
    valid: np.ndarray
    values: np.ndarray

    def cells(self) -> np.ndarray:
        """The valid cells' numbers in the whole grid, ascending."""
        column, row, width, height = self.window
        starts = (row + np.arange(height, dtype=np.int64)) * self.grid.width + column
        return (starts[:, None] + np.arange(width))[self.valid]

    def areas(self) -> np.ndarray:
        """The valid cells' true areas in km²."""
        return self.grid.cell_areas(self.window)[self.valid]

    def spread(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Lay one value for each valid cell out as (row, column)."""
        if len(values) == self.valid.size:
            return values.reshape(self.valid.shape)
        image = np.full(self.valid.shape, fill, values.dtype)
        image[self.valid] = values
        return image


class Landscape:
    """Rasters as variables, aligned to the coarsest one's grid over their common extent.

    `points_crs` is used only if no layer has a CRS. Read it from one thread at a time.
    """

    def __init__(
        self,
        layers: Sequence[LayerSource | str | Path],
        points_crs: str = "",
        progress: Progress = SILENT,
    ) -> None:
        if not layers:
            raise InputError("No environmental layers are given. Choose at least one.")
        require_between("The number of variables", len(layers), 1, MOST_VARIABLES)
        rasters = [
            Raster(layer if isinstance(layer, LayerSource) else LayerSource.from_path(layer))
            for layer in layers
        ]
        self.bands = [band for raster in rasters for band in raster.bands()]
        require_between("The number of variables", len(self.bands), 1, MOST_VARIABLES)
        _require_distinct_names(self.bands)
        settle_missing_crs(rasters, points_crs, progress)
        self.grid = common_grid(rasters)
        require_between("The number of cells in the layers", self.grid.size, 1, MOST_CELLS)
        self._kept: list[Block] | None = None
        for line in _describe_alignment(rasters, self.grid):
            progress.log(line)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(band.variable for band in self.bands)

    @property
    def sources(self) -> list[LayerSource]:
        """The layers, with the CRS that each was found to have."""
        rasters = dict.fromkeys(band.raster for band in self.bands)
        return [replace(raster.source, crs=raster.grid.crs) for raster in rasters]

    def select(self, names: Sequence[str]) -> Landscape:
        """The named variables alone, in that order, on the same grid."""
        by_name = {band.variable.name: band for band in self.bands}
        if missing := [name for name in names if name not in by_name]:
            raise InputError(
                f"No layer is named {', '.join(map(repr, missing))}. The layers given are "
                f"{', '.join(by_name)}. Add the missing ones, or rename them."
            )
        selection = copy.copy(self)
        selection.bands, selection._kept = [by_name[name] for name in names], None
        return selection

    def blocks(self, progress: Progress = SILENT) -> Iterator[Block]:
        """Every window of the grid in turn, those with no valid cell included."""
        dtype = np.result_type(*(band.dtype for band in self.bands))
        keeping = self.grid.size * len(self.bands) * dtype.itemsize <= _MOST_BYTES_KEPT
        block_cells = min(_MOST_CELLS_PER_BLOCK, _VALUES_PER_BLOCK // len(self.bands))
        windows, kept = list(self.grid.windows(block_cells)), []
        for number, window in enumerate(windows):
            progress.update(number / len(windows))
            block = self._kept[number] if self._kept else self._read(window, dtype, progress)
            if keeping:
                kept.append(block)
            yield block
        self._kept = kept

    def _read(self, window: Window, dtype: np.dtype, progress: Progress) -> Block:
        if window.column == 0 and window.row % (2 * TILE) == 0:
            for raster in {band.raster for band in self.bands}:
                raster.release_cache()
        stack = np.empty((len(self.bands), window.height, window.width), dtype)
        sharing_a_grid = defaultdict(list)
        for band, values in zip(self.bands, stack, strict=True):
            sharing_a_grid[band.raster.grid].append((band, values))
        for group in sharing_a_grid.values():
            bands, out = zip(*group, strict=True)
            read_aligned(bands, self.grid.crop(window), out, progress)
        valid = ~np.isnan(stack).any(axis=0)
        by_variable = stack.reshape(len(stack), -1)
        if not valid.all():
            by_variable = by_variable.compress(valid.ravel(), axis=1)
        by_variable.flags.writeable = False
        return Block(self.grid, window, valid, by_variable.T)


def _require_distinct_names(bands: Sequence[Band]) -> None:
    name, count = Counter(band.variable.name for band in bands).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"Two layers are named '{name}', and variables are told apart by name. Rename one, "
            "or leave it out."
        )


def _describe_alignment(rasters: Sequence[Raster], grid: Grid) -> Iterator[str]:
    yield f"The grid is {grid.describe()}; {grid.describe_extent()}."
    for raster in rasters:
        window, name = grid.window_in(raster.grid), raster.source.name
        if window is None:
            method = "the commonest class (mode)" if raster.source.categorical else "averaging"
            yield f"'{name}' ({raster.grid.describe()}) is aligned to it by {method}."
        elif window != raster.grid.whole:
            yield f"'{name}' is cropped to the layers' common extent."
