"""A small projected landscape and a species on it, for the tests of MaxEnt and MinBAR."""

import numpy as np
import pandas as pd
from qgis.core import NULL, QgsFeature, QgsGeometry, QgsPointXY, QgsVectorLayer

from nichekit.core.raster.grid import Grid
from nichekit.core.raster.writer import write_raster


class Study:
    """`heat` and `rain` decide where the species lives; `noise` does not."""

    crs, cell_size, west, north, shape = "EPSG:3035", 5_000, 4_000_000, 3_400_000, (70, 90)

    def __init__(self, folder):
        self.folder, rng = folder, np.random.default_rng(0)
        rows, columns = np.indices(self.shape)
        self.heat = 12 + 6 * np.sin(columns / 5) + rng.normal(0, 1, self.shape)
        self.rain = 800 + 300 * np.cos(rows / 4) + rng.normal(0, 50, self.shape)
        self.fitness = np.exp(-(((self.heat - 15) / 2) ** 2) + self.rain / 200)
        images = {"heat": self.heat, "rain": self.rain, "noise": rng.random(self.shape)}
        self.layers = [self.write(name, image) for name, image in images.items()]

    def write(self, name, image):
        path, size = self.folder / f"{name}.tif", self.cell_size
        write_raster(
            path, Grid(self.west, self.north, size, size, *self.shape[::-1], self.crs), image
        )
        return str(path)

    def records(self, count=200, seed=0, effort=1):
        """(record, [x, y]), each in its own cell."""
        chances = (self.fitness * effort).ravel()
        cells = np.random.default_rng(seed).choice(
            len(chances), count, False, chances / chances.sum()
        )
        rows, columns = (np.array(np.divmod(cells, self.shape[1])) + 0.5) * self.cell_size
        return np.column_stack([self.west + columns, self.north - rows])


def point_layer(records_by_species, crs):
    layer = QgsVectorLayer(f"Point?crs={crs}&field=species:string", "records", "memory")
    for species, records in records_by_species.items():
        for x, y in records:
            feature = QgsFeature(layer.fields())
            feature.setAttributes([species])
            feature.setGeometry(QgsGeometry.fromPointXY(QgsPointXY(x, y)))
            layer.dataProvider().addFeature(feature)
    return layer


def rows(layer):
    cells = ([None if cell == NULL else cell for cell in each] for each in layer.getFeatures())
    return pd.DataFrame(cells, columns=layer.fields().names())
