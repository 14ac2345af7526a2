"""A species' whole extent in memory, and a model's map of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..bits import Intervals
from ..errors import InputError
from ..evaluation.boyce import boyce_index, window_ends
from ..evaluation.roc import area_under_curve, sensitivity, specificity
from ..progress import SILENT, Progress
from ..raster.landscape import Landscape
from ..sample import Variable
from .buffers import Layout

# A search needs about 16 bytes for each of these, so this many take about 5 GB.
MAX_VALUES = 300_000_000
_VALUES_OF_BOOKKEEPING = 8
# So many cells stay in the processor's cache.
_CHUNK = 32_768


@dataclass(frozen=True)
class Region:
    """The valid cells in the last buffer's box, as `values` (variable, cell) and `areas` (cell).

    Buffer i's box holds the first `counts[i]` of them. `present` (presence) says which are the
    layout's presences.
    """

    variables: tuple[Variable, ...]
    values: np.ndarray
    areas: np.ndarray
    counts: np.ndarray
    present: np.ndarray

    @classmethod
    def read(cls, landscape: Landscape, layout: Layout, name: str, progress: Progress) -> Region:
        """Gather the extent of the species called `name`."""
        most_cells = MAX_VALUES // (len(landscape.variables) + _VALUES_OF_BOOKKEEPING)
        parts, count = [], 0
        for block in landscape.blocks(progress):
            cells = block.cells()
            rows, columns = np.divmod(cells, landscape.grid.width)
            kept = np.flatnonzero(layout.boxes[-1].contains(columns, rows))
            if (count := count + len(kept)) > most_cells:
                raise InputError(
                    f"The extent of '{name}' has more than {most_cells:,} cells with data, the "
                    f"limit for {len(landscape.variables)} layers. Use coarser or fewer layers."
                )
            rows, columns, rings = rows[kept], columns[kept], np.zeros(len(kept), np.uint8)
            for box in layout.boxes:
                rings += ~box.contains(columns, rows)
            parts.append(
                (block.values.T.take(kept, axis=1), block.areas()[kept], rings, cells[kept])
            )
        values, areas, rings, cells = (
            np.concatenate(each, -1) for each in zip(*parts, strict=True)
        )
        parts.clear()
        order = np.argsort(rings, kind="stable")
        counts = np.bincount(rings, minlength=len(layout.boxes)).cumsum()
        cells = cells[order]
        occupied = np.flatnonzero(np.isin(cells, layout.cells))
        occupied = occupied[np.argsort(cells[occupied])]
        present = occupied[np.searchsorted(cells[occupied], layout.cells)]
        return cls(landscape.variables, values.take(order, axis=1), areas[order], counts, present)

    def surfaces(self, scores: np.ndarray, marks: np.ndarray, buffer: int) -> list[Surface]:
        """A map of `scores` (cell) in a buffer's box, and in the whole region.

        No measure asks more of a cell than how its score stands to the `marks` and to the ends of
        the Boyce index's windows. So cells that stand alike are pooled, which is exact, and much
        quicker than sorting them.
        """
        scores = np.add(scores, 0.0, dtype=float)  # and so no negative zero
        counts = self.counts[[buffer, -1]].tolist()
        extremes = [(scores[:count].min(), scores[:count].max()) for count in counts]
        ends = np.array([window_ends(*pair) for pair in extremes])
        # The cells of a poor habitat crowd at the lowest end, which parts none of them.
        marks = np.concatenate([marks, ends[:, 0, 1:], ends[:, 1]], axis=None)
        edges = np.unique([marks, np.nextafter(marks, np.inf)])
        edges = edges[edges > 0]
        # Read as integers, scores keep their order, and spread out as their logarithms would.
        intervals, codes = Intervals(edges.view(np.int64)), scores.view(np.int64)
        pools = np.concatenate(
            [intervals.of(codes[rows]) for rows in SILENT.slices(len(codes), _CHUNK)]
        )
        surfaces = []
        for count, pair in zip(counts, extremes, strict=True):
            areas = np.bincount(pools[:count], self.areas[:count], len(edges) + 1)
            present = self.present[self.present < count]
            others = areas - np.bincount(pools[present], self.areas[present], len(areas))
            used = np.flatnonzero(areas)
            levels = edges[used - 1]
            levels[[0, -1]] = pair
            surfaces.append(
                Surface(levels, areas[used], others[used].clip(0), count - len(present))
            )
        return surfaces


class Surface(NamedTuple):
    """Rising `scores`, with the area of the cells at each and of those that hold no presence."""

    scores: np.ndarray
    areas: np.ndarray
    other_areas: np.ndarray
    other_count: int

    def judge(self, at_tests: np.ndarray, threshold: float, area: str) -> dict[str, float]:
        return {
            f"bi_{area}": boyce_index(at_tests, self.scores, self.areas),
            f"auc_{area}": area_under_curve(at_tests, self.scores, self.other_areas),
            f"sens_{area}": sensitivity(at_tests, threshold),
            f"spec_{area}": specificity(self.scores, threshold, self.other_areas),
            f"tests_{area}": len(at_tests),
            f"others_{area}": self.other_count,
        }
