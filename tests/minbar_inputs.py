"""A small landscape, its records and a stand-in learner, for the tests of MinBAR."""

from dataclasses import dataclass, field

import numpy as np

from nichekit.core.maxent import MaxEnt
from nichekit.core.minbar import MinBar, search_buffers
from nichekit.core.model import Model
from nichekit.core.raster.crs import WGS84, spatial_reference
from nichekit.core.raster.extraction import extract
from nichekit.core.raster.grid import Grid
from nichekit.core.raster.landscape import Landscape
from nichekit.core.raster.presences import Points
from nichekit.core.raster.writer import write_raster

LEARNER = MaxEnt()
WIDTH, HEIGHT = 180, 60
GLOBE = (-180, 60, 2)


def make_landscape(folder, place=GLOBE, crs=WGS84):
    """Two variables: noise that the species cares about, and each cell's own number."""
    west, north, size = place
    grid = Grid(west, north, size, size, WIDTH, HEIGHT, spatial_reference(crs).ExportToWkt())
    write_raster(folder / "quality.tif", grid, quality())
    write_raster(folder / "number.tif", grid, np.arange(1.0 * grid.size).reshape(HEIGHT, WIDTH))
    return Landscape([folder / "quality.tif", folder / "number.tif"])


def quality():
    return np.random.default_rng(1).random((HEIGHT, WIDTH))


def records(landscape, column=90, count=200):
    """Points in good cells around a column, some of them sharing a cell."""
    rng = np.random.default_rng(2)
    rows = rng.normal(30, 7, 20 * count).clip(0, HEIGHT - 1).astype(int)
    columns = np.floor(rng.normal(column, 9, 20 * count)).astype(int) % WIDTH
    kept = np.flatnonzero(rng.random(20 * count) < quality()[rows, columns] ** 4)[:count]
    x, y = landscape.grid.centres(rows[kept] * WIDTH + columns[kept])
    return Points("points", x, y, landscape.grid.crs)


def search(landscape, points=None, learner=LEARNER, seed=0, options=None, **settings):
    presences = extract(landscape, [points or records(landscape)], 1, 0).presences[0]
    settings = MinBar(**{"buffer_count": 5, "replicates": 2, **settings})
    return search_buffers("Abies", presences, landscape, learner, settings, seed, **options or {})


@dataclass
class Spy(Model):
    """A learner whose model scores each cell with its own number, so that scores name cells."""

    IS_QUICK = False
    samples: list = field(default_factory=list)

    def fit(self, sample, seed, progress, threads):
        self.samples.append(sample)
        return self

    def refit(self, earlier, *rest):
        return self.fit(*rest)

    def suitability(self, values):
        return values[:, 1].astype(float)
