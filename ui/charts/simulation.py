"""Charts of simulated landscapes and species."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from ...core.simulation.variogram import empirical_variogram
from ..findings import Chart
from .theme import BLUE, INK, SKY, VERMILION

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ...core.simulation.settings import LandscapeDesign
    from ...core.simulation.species import Realisation
    from ...core.simulation.territory import Territory

MOST_SPECIES_SHOWN = 3
_THUMBNAIL_CELLS = 400
_LAG_COUNT = 16


@dataclass(frozen=True)
class Portrait:
    """What a species' chart needs: small (row, column) maps, masked where there is no data."""

    title: str
    probability: np.ndarray
    occupied: np.ndarray
    records: tuple[np.ndarray, np.ndarray]
    extent: tuple[float, float, float, float]

    @classmethod
    def of(cls, realisation: Realisation, territory: Territory) -> Portrait:
        species, grid = realisation.species, territory.grid
        step = ceil(max(grid.width, grid.height) / _THUMBNAIL_CELLS)
        probability, occupied = (
            np.ma.masked_less(territory.image(values.astype(np.float32))[::step, ::step], 0)
            for values in (realisation.probability, realisation.occupied)
        )
        west, south, east, north = grid.bounds
        title = f"{species.name} ({species.scenario})"
        records = territory.centres(species.cells)
        return cls(title, probability, occupied, records, (west, east, south, north))


def species_chart(portrait: Portrait) -> Chart:
    return Chart(
        f"Probability and sample: {portrait.title}",
        "Each cell is occupied with the probability on the left. The records on the right are "
        "drawn from the occupied cells.",
        partial(draw_species, portrait),
    )


def variogram_chart(values: np.ndarray, design: LandscapeDesign) -> Chart:
    return Chart(
        "Variograms",
        "Each thin line is one layer. Layers follow the model closely at short distances. At long "
        "ones they scatter round it, since a landscape holds few independent pairs that far apart.",
        partial(draw_variograms, values, design),
    )


def draw_species(portrait: Portrait, figure: Figure) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    figure.set_layout_engine("compressed")
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    image = left.imshow(portrait.probability, extent=portrait.extent, vmin=0, vmax=1)
    figure.colorbar(image, ax=left, location="bottom", label="Probability of occurrence")
    colours = ListedColormap(["#EFEFEA", SKY])
    right.imshow(
        portrait.occupied, colours, extent=portrait.extent, vmin=0, vmax=1, interpolation="nearest"
    )
    label = f"{len(portrait.records[0]):,} records"
    dots = right.scatter(*portrait.records, 14, INK, edgecolors="white", lw=0.4, label=label)
    handles = [Patch(color=SKY, label="Occupied"), dots]
    figure.legend(handles=handles, loc="outside lower right", ncols=2)
    left.set(title="Probability", xlabel="x", ylabel="y")
    right.set(title="Distribution and sample", xlabel="x")


def draw_variograms(values: np.ndarray, design: LandscapeDesign, figure: Figure) -> None:
    """`values` are the simulated (layer, cell) fields."""
    variograms = list(design.variograms.values())
    models = list(dict.fromkeys(variograms))
    step = ceil(design.shape[0] / _THUMBNAIL_CELLS)
    fields = values.reshape(-1, *design.shape)[:, ::step, ::step]
    lags = np.unique(np.linspace(1, fields.shape[1] // 2, _LAG_COUNT).astype(int))
    distances = lags * step * design.cell_size
    panels = figure.subplots(1, len(models), sharey=True, squeeze=False)[0]
    for axes, model in zip(panels, models, strict=True):
        own = [field for field, each in zip(fields, variograms, strict=True) if each == model]
        measured = np.array([empirical_variogram(field, lags) for field in own])
        layers = axes.plot(distances, measured.T, color=SKY, linewidth=0.8)
        mean = axes.plot(distances, measured.mean(axis=0), "o", color=BLUE, markersize=4)
        line = axes.plot(distances, model.semivariance(distances), color=VERMILION, linewidth=2)
        title = f"{model.model.capitalize()}, range {model.range:g}°"
        axes.set(title=title, xlabel="Distance (degrees)", xlim=(0, None))
    panels[0].set(ylabel="Semivariance", ylim=(0, None))
    labels: Sequence[str] = ("Each layer", "Their mean", "Model")
    figure.legend([layers[0], *mean, *line], labels, loc="outside lower center", ncols=3)
