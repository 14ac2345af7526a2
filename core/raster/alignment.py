"""Find the one grid for layers of different resolution, extent or CRS."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..progress import Progress
from .crs import crs_name, is_geographic, same_crs, transform
from .grid import Grid, Window
from .source import LayerSource, Raster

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


def require_plausible_crs(raster: Raster) -> None:
    """Refuse metres that are labelled as degrees, whose cells would have no area."""
    if is_geographic(raster.grid.crs) and not _could_be_degrees(raster.grid):
        raise InputError(
            f"The layer '{raster.source.name}' is said to be in degrees "
            f"({crs_name(raster.grid.crs)}), but covers {raster.grid.describe_extent()}. Set its "
            "true CRS under Layer Properties > Source."
        )


def open_beside(source: LayerSource, grid: Grid) -> Raster:
    """A further raster, such as sampling bias, that is to be read on a settled grid."""
    raster = Raster(source)
    require_plausible_crs(raster)
    if bool(raster.grid.crs) != bool(grid.crs):
        raster.grid = replace(raster.grid, crs=grid.crs)
        if not grid.window_in(raster.grid):
            raise InputError(
                f"The layer '{source.name}' and the environmental layers must both have a CRS, "
                "since their grids differ. Set it under Layer Properties > Source."
            )
    return raster


def _could_be_degrees(grid: Grid) -> bool:
    west, south, east, north = grid.bounds
    # Reprojection often leaves a margin beyond the poles.
    return max(-west, east) <= 540 and max(-south, north) <= 135


def common_grid(rasters: Sequence[Raster]) -> Grid:
    """The grid of the coarsest raster, cut to the extent that all of them cover."""
    distinct = list({raster.grid: raster for raster in reversed(rasters)}.values())[::-1]
    coarsest = _coarsest(distinct)
    grid = coarsest.grid
    for raster in distinct:
        if grid.window_in(raster.grid):
            continue
        # A global grid may have its seam within the region: 0° to 360° cuts Africa in two.
        frames = dict.fromkeys([grid, grid.facing(raster.grid)])
        crops = [frame.crop(window) for frame in frames if (window := overlap(frame, raster.grid))]
        if not crops:
            raise InputError(
                f"The layers do not overlap: '{raster.source.name}' covers "
                f"{raster.grid.describe_extent()}, and '{coarsest.source.name}', where the other "
                f"layers allow, {grid.describe_extent()}. Check each layer's CRS and region."
            )
        grid = min(crops, key=lambda crop: crop.width)
    usual = (not is_geographic(each.grid.crs) or each.grid.bounds[2] < 181 for each in distinct)
    if is_geographic(grid.crs) and grid.west >= 180 and any(usual):
        return replace(grid, west=grid.west - 360)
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


def overlap(grid: Grid, other: Grid, margin: float = 0) -> Window | None:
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
