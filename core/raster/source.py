"""One raster file, read as real values with NaN for whatever is missing."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..errors import InputError
from ..sample import Variable
from .gdal_errors import gdal_errors
from .grid import TILE, Grid, Window

# The metadata item in which a variable handed from one algorithm to the next keeps its settings.
SETTINGS_TAG = "NICHEKIT_VARIABLE"
# Nothing measured is this large, but fill values that a file fails to declare are (-3.4e38).
_FILL_MAGNITUDE = 1e30
_EXACT_AS_FLOAT32 = {
    gdal.GDT_Byte,
    gdal.GDT_Int8,
    gdal.GDT_Int16,
    gdal.GDT_UInt16,
    gdal.GDT_Float32,
}


@dataclass(frozen=True)
class LayerSource:
    """A raster, with what the user has set for it in QGIS. Bands count from 1."""

    path: str
    name: str
    categorical: bool = False
    crs: str = ""
    extra_nodata: Mapping[int, Sequence[tuple[float, float]]] = field(default_factory=dict)
    bands_ignoring_nodata: frozenset[int] = frozenset()

    @classmethod
    def from_path(cls, path: str | Path, categorical: bool = False) -> LayerSource:
        """Named by the file's stem, an Arc/Info grid's folder, or a NetCDF file's variable."""
        if subdataset := re.fullmatch(r'\w+:"(.+)":/*(.+)', str(path)):
            return cls(str(path), f"{Path(subdataset[1]).stem}_{subdataset[2]}", categorical)
        file = Path(path)
        name = file.parent.name if file.suffix.lower() == ".adf" else file.stem
        return cls(str(path), name, categorical)


@dataclass(frozen=True)
class Band:
    """One variable's place in a raster."""

    raster: Raster
    number: int
    variable: Variable
    dtype: type[np.floating]


class Raster:
    """An open raster. Use it from one thread at a time."""

    def __init__(self, source: LayerSource) -> None:
        self.source = source
        with gdal_errors(f"The layer '{source.name}' cannot be opened", "Check its file."):
            self._dataset = gdal.OpenEx(source.path, gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR)
            crs = source.crs or self._dataset.GetProjection()
            placement = self._dataset.GetGeoTransform(can_return_null=True)
        if settings := self._dataset.GetMetadataItem(SETTINGS_TAG):
            self.source = _with_settings(source, json.loads(settings))
        if not self._dataset.RasterCount:
            raise InputError(
                f"The layer '{source.name}' holds several data sets. Add the ones you want to "
                "QGIS as layers, and choose those."
            )
        if placement is None:
            raise InputError(f"The layer '{source.name}' has no place on the map. Georeference it.")
        if placement[2] or placement[4] or placement[1] < 0:
            raise InputError(
                f"The layer '{source.name}' is rotated or mirrored. Make it north-up with "
                "Raster > Projections > Warp."
            )
        west, cell_width, _, top, _, row_step = placement
        width, height = self._dataset.RasterXSize, self._dataset.RasterYSize
        self._south_up = row_step > 0
        north = top + height * row_step if self._south_up else top
        self.grid = Grid(west, north, cell_width, abs(row_step), width, height, crs)

    def bands(self) -> list[Band]:
        """Its variables. In a multi-band raster each is named by layer and band."""
        bands = {
            number: band
            for number in range(1, self._dataset.RasterCount + 1)
            if (band := self._dataset.GetRasterBand(number)).GetColorInterpretation()
            != gdal.GCI_AlphaBand
        }
        labels = [band.GetDescription().strip() for band in bands.values()]
        if "" in labels or len(set(labels)) < len(labels):
            labels = [str(number) for number in bands]
        name = self.source.name
        names = [f"{name}_{label}" for label in labels] if len(bands) > 1 else [name]
        return [
            Band(self, number, Variable(name, self.source.categorical), _real_type(band))
            for name, (number, band) in zip(names, bands.items(), strict=True)
        ]

    def read(self, number: int, window: Window) -> np.ndarray:
        """A band's values in a window of `grid`, as (row, column)."""
        if self._south_up:
            window = window._replace(row=self.grid.height - window.row - window.height)
        band = self._dataset.GetRasterBand(number)
        failure = f"The layer '{self.source.name}' cannot be read"
        with gdal_errors(failure, "Its file is damaged or cut short: get it again."):
            stored = band.ReadAsArray(*window)
            missing = ~(np.abs(stored) < _FILL_MAGNITUDE)
            masked = band.GetMaskFlags() != gdal.GMF_ALL_VALID
            if masked and number not in self.source.bands_ignoring_nodata:
                missing |= band.GetMaskBand().ReadAsArray(*window) == 0
        values = stored.astype(_real_type(band), copy=False)
        np.copyto(values, np.nan, where=missing)
        if (scaling := _scaling(band)) != (1, 0):
            values = values * scaling[0] + scaling[1]
        # QGIS shows and compares these at single precision unless the file stores more.
        shown = np.float32 if band.DataType in _EXACT_AS_FLOAT32 else np.float64
        for lowest, highest in self.source.extra_nodata.get(number, ()):
            seen = values.astype(shown)
            values[(seen >= shown(lowest)) & (seen <= shown(highest))] = np.nan
        return values[::-1] if self._south_up else values

    def release_cache(self) -> None:
        """Drop what GDAL keeps of the rows read, unless it would have to decode them again."""
        if self._dataset.GetRasterBand(1).GetBlockSize()[1] <= 2 * TILE:
            self._dataset.FlushCache()


def _with_settings(source: LayerSource, settings: dict) -> LayerSource:
    renamed = source.name != Path(source.path).stem
    return replace(
        source,
        name=source.name if renamed else settings["name"],
        categorical=source.categorical or settings["categorical"],
        extra_nodata={1: [*settings["nodata"], *source.extra_nodata.get(1, ())]},
    )


def _scaling(band: gdal.Band) -> tuple[float, float]:
    return band.GetScale() or 1, band.GetOffset() or 0


def _real_type(band: gdal.Band) -> type[np.floating]:
    """The smaller float type that holds the band's values exactly."""
    exact = band.DataType in _EXACT_AS_FLOAT32 and _scaling(band) == (1, 0)
    return np.float32 if exact else np.float64
