"""One raster file, read as real values with NaN for whatever is missing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from osgeo import gdal

from ..errors import InputError
from ..progress import SILENT, Progress
from ..sample import Variable
from .fills import fills_beyond, find_fills
from .formats import alpha_band, names_classes, open_raster
from .gdal_errors import gdal_errors
from .grid import TILE, Grid, Window

# The metadata item in which a variable handed from one algorithm to the next keeps its settings.
SETTINGS_TAG = "NICHEKIT_VARIABLE"
# Nothing measured is this large, but fill values that a file fails to declare are (1e20).
_FILL_MAGNITUDE = 1e19
# Blocks of a file in a first look for fills, and in the closer one that confirms any.
_BLOCKS_SAMPLED = (12, 200)
_MAX_CELLS_SAMPLED = 100_000
# With more values than this, a colour table is a ramp over amounts, as in maps of tree cover.
_MAX_COLOURED_CLASSES = 64
_SUBDATASET = r'\w{2,}:"?(.+?)"?:/*([^:\\]+)'
_EXACT_AS_FLOAT32 = {
    gdal.GDT_Byte,
    gdal.GDT_Int8,
    gdal.GDT_Int16,
    gdal.GDT_UInt16,
    gdal.GDT_Float32,
}
_FLOATS = {gdal.GDT_Float32, gdal.GDT_Float64}
_NO_MASK_OF_ITS_OWN = {gdal.GMF_ALL_VALID, gdal.GMF_NODATA, gdal.GMF_ALPHA | gdal.GMF_PER_DATASET}


@dataclass(frozen=True)
class LayerSource:
    """A raster, with what the user has set for it in QGIS. Bands count from 1.

    `bands` are those used, if not all. `kinds` says of single bands whether they are categorical.
    """

    path: str
    name: str
    categorical: bool = False
    crs: str = ""
    extra_nodata: Mapping[int, Sequence[tuple[float, float]]] = field(default_factory=dict)
    bands_ignoring_nodata: frozenset[int] = frozenset()
    bands: tuple[int, ...] = ()
    kinds: Mapping[int, bool] = field(default_factory=dict)

    @classmethod
    def from_path(cls, path: str | Path, categorical: bool = False) -> LayerSource:
        """Named by the file's stem, an Arc/Info grid's folder, or a NetCDF file's variable."""
        if subdataset := re.fullmatch(_SUBDATASET, str(path)):
            return cls(str(path), f"{Path(subdataset[1]).stem}_{subdataset[2]}", categorical)
        file = Path(path)
        name = file.parent.name if file.suffix.lower() == ".adf" else file.stem
        return cls(str(path), name, categorical)


@dataclass(frozen=True)
class Band:
    """One variable's place in a raster. `label` is the band's description, if it has its own."""

    raster: Raster
    number: int
    variable: Variable
    dtype: type[np.floating]
    label: str = ""

    def read(self, window: Window, out: np.ndarray, progress: Progress = SILENT) -> None:
        """As `Raster.read`, but classes must be whole numbers."""
        self.raster.read(self.number, window, out, progress, self.variable.categorical)
        if self.variable.categorical and (broken := np.abs(out - np.rint(out)) > 0).any():
            raise InputError(
                f"The categorical layer '{self.variable.name}' holds fractions, such as "
                f"{out[broken][0]:.7g}, and classes are whole numbers. If it is a class map, "
                "resample the original by nearest neighbour. If not, give it as an ordinary layer; "
                "single bands of a stack can be named under Categorical bands (CATEGORICAL_BANDS)."
            )


class Raster:
    """An open raster. Use it from one thread at a time.

    Undeclared fill values are sought all over the file, unless it `is_remote`.
    """

    def __init__(self, source: LayerSource, is_remote: bool = False) -> None:
        self.source, self._is_remote = source, is_remote
        self._fills: dict[int, np.ndarray] = {}
        self._reported_fills: set[str] = set()
        self._dataset = open_raster(source.path, source.name)
        with self._reading():
            crs = source.crs or self._dataset.GetProjection()
            placement = self._dataset.GetGeoTransform(can_return_null=True)
            self.alpha_band = alpha_band(self._dataset)
        if settings := self._dataset.GetMetadataItem(SETTINGS_TAG):
            self.source = _with_settings(source, json.loads(settings))
        if not self._dataset.RasterCount:
            raise InputError(
                f"The layer '{source.name}' holds several data sets. Add the ones you want to "
                "QGIS as layers, and choose those."
            )
        if placement is None or not (placement[1] or placement[2]):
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
            number: self._dataset.GetRasterBand(number)
            for number in range(1, self._dataset.RasterCount + 1)
            if number != self.alpha_band
        }
        labels = [band.GetDescription().strip() for band in bands.values()]
        if "" in labels or len(set(labels)) < len(labels):
            labels = [""] * len(bands)
        found = []
        for label, (number, band) in zip(labels, bands.items(), strict=True):
            if number in (self.source.bands or bands):
                name = self.source.name + f"_{label or number}" * (len(bands) > 1)
                told = self.source.kinds.get(number, self.source.categorical or None)
                variable = Variable(name, self._is_class_map(band) if told is None else told)
                found.append(Band(self, number, variable, _real_type(band), label))
        return found

    def _is_class_map(self, band: gdal.Band) -> bool:
        with self._reading():
            if _scaling(band) != (1, 0) or not (names_classes(band) or band.GetColorTable()):
                return False
            values = np.unique(self._sample(band, _BLOCKS_SAMPLED[-1]))
            few = names_classes(band) or len(values) <= _MAX_COLOURED_CLASSES
        return few and not (values % 1).any()

    def save_vrt(self, path: str, **options: object) -> None:
        """A VRT of the file as it was opened here. `options` are those of `gdal.Translate`."""
        gdal.Translate(path, self._dataset, format="VRT", **options).Close()

    def metadata(self, tag: str) -> str:
        """An item of the file's metadata, or "" if it has none."""
        return self._dataset.GetMetadataItem(tag) or ""

    @property
    def block_height(self) -> int:
        """How many rows the file stores together."""
        return self._dataset.GetRasterBand(1).GetBlockSize()[1]

    @property
    def is_tiled(self) -> bool:
        """Whether a part of a row can be had without the rest. A VRT does not tell."""
        narrow = self._dataset.GetRasterBand(1).GetBlockSize()[0] < self.grid.width
        return narrow and self._dataset.GetDriver().ShortName != "VRT"

    def read(
        self,
        number: int,
        window: Window,
        out: np.ndarray | None = None,
        progress: Progress = SILENT,
        categorical: bool = False,
    ) -> np.ndarray:
        """A band's values in a window of `grid`, as (row, column); in `out` if that is given."""
        band = self._dataset.GetRasterBand(number)
        if out is None:
            out = np.empty((window.height, window.width), _real_type(band))
        values = out
        if self._south_up:
            window = window._replace(row=self.grid.height - window.row - window.height)
            values = np.empty(out.shape, out.dtype)
        self._read_stored(band, window, values)
        if not self._is_remote:
            if number not in self._fills:
                self._fills[number] = self._find_fills(band, categorical, progress)
            self._blank_fills(band, values, progress)
        if (scaling := _scaling(band)) != (1, 0):
            values *= scaling[0]
            values += scaling[1]
        # QGIS shows and compares these at single precision unless the file stores more.
        shown = np.float32 if band.DataType in _EXACT_AS_FLOAT32 else np.float64
        for lowest, highest in self.source.extra_nodata.get(number, ()):
            seen = values.astype(shown)
            values[(seen >= shown(lowest)) & (seen <= shown(highest))] = np.nan
        if self._south_up:
            out[:] = values[::-1]
        return out

    def release_cache(self) -> None:
        """Drop what GDAL keeps of the rows read, unless it would have to decode them again."""
        if self.block_height <= 2 * TILE:
            self._dataset.FlushCache()

    def move_on_to(self, window: Window) -> None:
        """In a pass over `Grid.windows`, release the cache once it has no more to give."""
        small_tiles = self.is_tiled and self.block_height <= window.height
        if small_tiles or (window.column == 0 and window.row % self.block_height < window.height):
            self.release_cache()

    def _masks(self, band: gdal.Band) -> Iterator[gdal.Band]:
        """Bands that are 0 where this one is missing, apart from its nodata value."""
        if self.alpha_band:
            yield self._dataset.GetRasterBand(self.alpha_band)
        if band.GetMaskFlags() not in _NO_MASK_OF_ITS_OWN:
            yield band.GetMaskBand()

    def _reading(self) -> AbstractContextManager[None]:
        failure = f"The layer '{self.source.name}' cannot be read"
        return gdal_errors(failure, "Its file is damaged or cut short: get it again.")

    def _read_stored(self, band: gdal.Band, window: Window, out: np.ndarray) -> None:
        """Unscaled values, with NaN for those that the file says are missing."""
        with self._reading():
            band.ReadAsArray(*window, buf_obj=out)
            for mask in self._masks(band):
                np.copyto(out, np.nan, where=mask.ReadAsArray(*window) == 0)
        lowest, highest = _extremes(out)
        if max(-lowest, highest) > _FILL_MAGNITUDE:
            np.copyto(out, np.nan, where=np.abs(out) > _FILL_MAGNITUDE)
        nodata = band.GetNoDataValue()
        if nodata is None or band.GetBand() in self.source.bands_ignoring_nodata:
            return
        if abs(nodata) <= _FILL_MAGNITUDE:
            # A header's digits may stand for a number that was once stored at single precision.
            for mark in {nodata, float(np.float32(nodata)) if band.DataType in _FLOATS else nodata}:
                if lowest <= mark <= highest:
                    np.copyto(out, np.nan, where=out == mark)

    def _sample(self, band: gdal.Band, block_count: int, progress: Progress = SILENT) -> np.ndarray:
        """Sorted stored values from all over the file, less the missing; of a small file, all."""
        grid, (width, height) = self.grid, band.GetBlockSize()
        if grid.size <= _MAX_CELLS_SAMPLED:
            width, height = grid.width, grid.height
        width, height = min(width, _MAX_CELLS_SAMPLED), min(height, 2 * TILE)
        across, down = -(-grid.width // width), -(-grid.height // height)
        if across * down <= block_count:
            blocks = list(np.ndindex(down, across))
        else:
            # Evenly down the file, and across it by the golden ratio, which repeats no column.
            turns = np.arange(block_count) + 0.5
            blocks = [(int(at / block_count * down), int(at * 0.618 % 1 * across)) for at in turns]
        parts = []
        for row, column in np.multiply(blocks, (height, width)).tolist():
            progress.check()
            values = np.empty(
                (min(height, grid.height - row), min(width, grid.width - column)), _real_type(band)
            )
            self._read_stored(band, Window(column, row, *values.shape[::-1]), values)
            # An odd step does not fall on the same columns in every row.
            part = values.ravel()[:: values.size * len(blocks) // _MAX_CELLS_SAMPLED | 1]
            parts.append(part[~np.isnan(part)])
        return np.sort(np.concatenate(parts))

    def _find_fills(self, band: gdal.Band, categorical: bool, progress: Progress) -> np.ndarray:
        """The stored values that are missing wherever in the band they are met."""
        if band.GetBand() in self.source.bands_ignoring_nodata:
            return np.empty(0)
        scale, offset = _scaling(band)
        for block_count in _BLOCKS_SAMPLED:
            sample = self._sample(band, block_count, progress)
            fills = find_fills(sample, categorical, -offset / scale)
            if self.grid.size <= _MAX_CELLS_SAMPLED:
                return np.array(fills)
            if sample.size and not fills:
                break
        beyond = fills_beyond(sample[~np.isin(sample, fills)], categorical)
        return np.unique([*fills, *beyond, *np.array(beyond, np.float32).tolist()])

    def _blank_fills(self, band: gdal.Band, stored: np.ndarray, progress: Progress) -> None:
        fills, (scale, offset) = self._fills[band.GetBand()], _scaling(band)
        if not fills.size:
            return
        lowest, highest = _extremes(stored)
        spans = self.source.extra_nodata.get(band.GetBand(), ())
        for fill in sorted(fills[(lowest <= fills) & (fills <= highest)].tolist(), key=abs)[::-1]:
            if not (lowest <= fill <= highest and (found := stored == fill).any()):
                continue
            np.copyto(stored, np.nan, where=found)
            lowest, highest = _extremes(stored)
            shown = f"{fill:.7g}" if fill % 1 else f"{fill:.0f}"
            declared = any(low <= fill * scale + offset <= high for low, high in spans)
            if not declared and shown not in self._reported_fills:
                self._reported_fills.add(shown)
                progress.warn(
                    f"The layer '{self.source.name}' holds {shown}, which stands apart from its "
                    "other values as a mark of missing data does. Those cells are taken to have "
                    "no value."
                )


def files_of(path: str) -> set[str]:
    """Every file that a raster is read from, through any VRTs; none if it cannot be opened."""
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        dataset = gdal.OpenEx(path, gdal.OF_RASTER)
        files = (dataset and dataset.GetFileList()) or []
    return set(files).union(*(files_of(each) for each in files[1:] if each.endswith(".vrt")))


def _extremes(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest that are not NaN."""
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def _with_settings(source: LayerSource, settings: dict) -> LayerSource:
    renamed = source.name != Path(source.path).stem
    return replace(
        source,
        name=source.name if renamed else settings["name"],
        kinds={1: source.categorical or settings["categorical"], **source.kinds},
        extra_nodata={1: [*settings["nodata"], *source.extra_nodata.get(1, ())]},
    )


def _scaling(band: gdal.Band) -> tuple[float, float]:
    return band.GetScale() or 1, band.GetOffset() or 0


def _real_type(band: gdal.Band) -> type[np.floating]:
    """The smaller float type that holds the band's values exactly."""
    exact = band.DataType in _EXACT_AS_FLOAT32 and _scaling(band) == (1, 0)
    return np.float32 if exact else np.float64
