"""Bring layers of different resolution, extent or CRS to one grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from osgeo import gdal, gdal_array

from ..errors import InputError
from ..progress import SILENT, Progress
from .crs import is_geographic, same_crs, spatial_reference, transform
from .gdal_errors import gdal_errors
from .grid import Grid, Window
from .source import Band, Raster

_MOST_CELLS_TO_RESAMPLE = 4_000_000
_EDGE_POINTS = 1025
_LATTICE_POINTS = 33


def settle_missing_crs(rasters: Sequence[Raster], points_crs: str, progress: Progress) -> None:
    """Give a CRS to the rasters that lack one where there is no doubt, and refuse otherwise."""
    known = [raster for raster in rasters if raster.grid.crs]
    for raster in rasters:
        name, grid = raster.source.name, raster.grid
        if grid.crs or not (known or points_crs):
            continue
        if known:
            lenders = [
                (other.grid.crs, f"'{other.source.name}', which has the same grid")
                for other in known
                if replace(grid, crs=other.grid.crs).window_in(other.grid) == other.grid.whole
            ]
        else:
            plausible = is_geographic(points_crs) == _could_be_degrees(grid)
            lenders = [(points_crs, "the points")] if plausible else []
        if not lenders:
            raise InputError(
                f"The layer '{name}' has no CRS, so it cannot be matched with the other inputs. "
                "Set its CRS under Layer Properties > Source."
            )
        raster.grid = replace(grid, crs=lenders[0][0])
        progress.warn(f"The layer '{name}' has no CRS, and takes that of {lenders[0][1]}.")


def _could_be_degrees(grid: Grid) -> bool:
    west, south, east, north = grid.bounds
    return max(-west, east) <= 360 + grid.cell_width and max(-south, north) <= 90 + grid.cell_height


def common_grid(rasters: Sequence[Raster]) -> Grid:
    """The grid of the coarsest raster, cut to the extent that all of them cover."""
    distinct = list({raster.grid: raster for raster in reversed(rasters)}.values())[::-1]
    coarsest = _coarsest(distinct)
    grid = coarsest.grid
    for raster in distinct:
        if grid.window_in(raster.grid):
            continue
        window = _overlap(grid, raster.grid)
        if window is None:
            raise InputError(
                f"The layers do not overlap: '{raster.source.name}' covers "
                f"{raster.grid.describe_extent()}, and '{coarsest.source.name}', where the other "
                f"layers allow, {grid.describe_extent()}. Check each layer's CRS and region."
            )
        grid = grid.crop(window)
    return grid


def _coarsest(rasters: Sequence[Raster]) -> Raster:
    grids = [raster.grid for raster in rasters]
    if all(same_crs(grid.crs, grids[0].crs) for grid in grids):
        sizes = np.array([grid.cell_width * grid.cell_height for grid in grids])
    else:
        # Cells in degrees shrink towards the poles, so all are measured at one place.
        smallest = min(grids, key=lambda grid: grid.size * _cell_area_amid(grid, grid))
        sizes = np.array([_cell_area_amid(grid, smallest) for grid in grids])
    return rasters[int(np.argmax(sizes >= sizes.max() * 0.9999))]


def _cell_area_amid(grid: Grid, region: Grid) -> float:
    middle = np.array([region.width / 2]), np.array([region.height / 2])
    return float(np.nan_to_num(grid.areas_at(*_carry(*middle, region, grid)))[0])


def _carry(
    column: np.ndarray, row: np.ndarray, source: Grid, target: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Positions in one grid as positions in another."""
    return target.positions(*transform(*source.coordinates(column, row), source.crs, target.crs))


def _outline(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Positions along the edges and, for projections that fold the edges away, across the grid."""
    along, across, ends = (
        np.linspace(0, 1, _EDGE_POINTS),
        np.linspace(0, 1, _LATTICE_POINTS),
        [0, 1],
    )
    meshes = [np.meshgrid(*axes) for axes in ((along, ends), (ends, along), (across, across))]
    column, row = (np.concatenate([mesh[axis].ravel() for mesh in meshes]) for axis in (0, 1))
    return column * grid.width, row * grid.height


def _within(column: np.ndarray, row: np.ndarray, grid: Grid) -> np.ndarray:
    slack = 0.01
    return (np.abs(column - grid.width / 2) <= grid.width / 2 + slack) & (
        np.abs(row - grid.height / 2) <= grid.height / 2 + slack
    )


def _overlap(grid: Grid, other: Grid, margin: float = 0) -> Window | None:
    """The cells of `grid` that `other` covers at least half of, and `margin` cells around."""
    own, carried = _outline(grid), _carry(*_outline(other), other, grid)
    column, row = np.concatenate([own, carried], axis=1)
    shared = _within(column, row, grid) & _within(*_carry(column, row, grid, other), other)
    if not shared.any():
        return None
    (left, right), (top, bottom) = (
        np.clip(np.rint([at[shared].min() - margin, at[shared].max() + margin]), 0, side).tolist()
        for at, side in ((column, grid.width), (row, grid.height))
    )
    window = Window(int(left), int(top), int(right - left), int(bottom - top))
    return window if window.width and window.height else None


def read_aligned(
    bands: Sequence[Band], grid: Grid, out: Sequence[np.ndarray], progress: Progress = SILENT
) -> None:
    """Fill `out`, one (row, column) array for each band, from bands that share a grid.

    Cells are averaged, or for categories the commonest class is taken, ignoring missing cells.
    """
    own = bands[0].raster.grid
    if window := grid.window_in(own):
        for band, values in zip(bands, out, strict=True):
            progress.check()
            values[:] = band.raster.read(band.number, window)
        return
    window = _overlap(own, grid, margin=2)
    if window and window.width * window.height > _MOST_CELLS_TO_RESAMPLE and grid.size > 1:
        for half in _halves(grid):
            rows = slice(half.row, half.row + half.height)
            columns = slice(half.column, half.column + half.width)
            read_aligned(bands, grid.crop(half), [each[rows, columns] for each in out], progress)
            for band in bands:
                band.raster.release_cache()
        return
    for band, values in zip(bands, out, strict=True):
        progress.check()
        values[:] = _resample(band, window, grid) if window else np.nan


def _halves(grid: Grid) -> tuple[Window, Window]:
    """Split by rows while there are any, since most files are stored in rows."""
    width, height = grid.width, grid.height
    if height > 1:
        return Window(0, 0, width, height // 2), Window(0, height // 2, width, height - height // 2)
    return Window(0, 0, width // 2, 1), Window(width // 2, 0, width - width // 2, 1)


def _resample(band: Band, window: Window, grid: Grid) -> np.ndarray:
    piece = band.raster.grid.crop(window)
    values = np.ascontiguousarray(band.raster.read(band.number, window))
    result = np.full((grid.height, grid.width), np.nan, band.dtype)
    reprojecting = not same_crs(piece.crs, grid.crs)
    # Between two CRSs GDAL itself carries longitudes round the globe; within one it does not.
    turns = (-360, 360, 0) if is_geographic(grid.crs) and not reprojecting else (0,)
    method = "mode" if band.variable.categorical else "average"
    failure = f"The layer '{band.variable.name}' cannot be aligned with the others"
    with gdal_errors(failure, "Check its CRS, or warp it to their grid first."):
        target = _in_memory(result, grid, reprojecting)
        for turn in turns:
            turned = replace(piece, west=piece.west + turn)
            if reprojecting or (turned.west < grid.bounds[2] and turned.bounds[2] > grid.west):
                gdal.Warp(target, _in_memory(values, turned, reprojecting), resampleAlg=method)
        target.FlushCache()
    return result


def _in_memory(values: np.ndarray, grid: Grid, with_crs: bool) -> gdal.Dataset:
    dataset = gdal_array.OpenArray(values)
    dataset.SetGeoTransform(grid.geotransform)
    if with_crs:
        dataset.SetSpatialRef(spatial_reference(grid.crs))
    dataset.GetRasterBand(1).SetNoDataValue(np.nan)
    return dataset
