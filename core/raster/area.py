"""A calibration area, given as polygons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from osgeo import gdal, gdal_array, ogr

from .gdal_errors import gdal_errors
from .grid import Grid, Window
from .landscape import Block


class Area:
    """Polygons, as WKB in the landscape's CRS. A cell is inside if its centre is.

    Use it from one thread at a time.
    """

    def __init__(self, name: str, polygons: Sequence[bytes]) -> None:
        self.name = name
        self._strip: tuple[Grid, np.ndarray] | None = None
        with gdal_errors(f"The mask '{name}' cannot be read", "Repair its geometries."):
            driver = "MEM" if int(gdal.VersionInfo()) >= 3_110_000 else "Memory"
            self._dataset = gdal.GetDriverByName(driver).Create("", 0, 0, 0, gdal.GDT_Unknown)
            self._layer = self._dataset.CreateLayer("area")
            for polygon in polygons:
                feature = ogr.Feature(self._layer.GetLayerDefn())
                feature.SetGeometry(ogr.CreateGeometryFromWkb(polygon))
                self._layer.CreateFeature(feature)
            self._extent = self._layer.GetExtent() if polygons else (0, 0, 0, 0)

    def contains(self, block: Block) -> np.ndarray:
        """Which of the block's valid cells are inside."""
        _, row, _, height = block.window
        # Each row costs a pass over every vertex, so the blocks along it share one image.
        strip = block.grid.crop(Window(0, row, block.grid.width, height))
        if self._strip is None or self._strip[0] != strip:
            self._strip = strip, self._rasterise(strip)
        return self._strip[1][:, block.window.slices[1]][block.valid]

    def clip(self, block: Block) -> Block:
        """The block with only the cells inside."""
        inside = self.contains(block)
        return replace(block, valid=block.spread(inside, False), values=block.values[inside])

    def _rasterise(self, grid: Grid) -> np.ndarray:
        inside = np.zeros((grid.height, grid.width), np.uint8)
        failure = f"The mask '{self.name}' cannot be laid on the grid"
        with gdal_errors(failure, "Repair its geometries."), gdal.quiet_errors():
            image = gdal_array.OpenArray(inside)
            for turn in grid.turns:
                turned = replace(grid, west=grid.west + turn)
                if self._reaches(turned):
                    image.SetGeoTransform(turned.geotransform)
                    gdal.RasterizeLayer(image, [1], self._layer, burn_values=[1])
            image.FlushCache()
        return inside.view(bool)

    def _reaches(self, grid: Grid) -> bool:
        (west, south, east, north), (left, right, bottom, top) = grid.bounds, self._extent
        return left < east and west < right and bottom < north and south < top
