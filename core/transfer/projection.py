"""Prepare other layers for a fitted model, and check that they mean what its own did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..progress import SILENT, Progress
from ..raster.area import Area
from ..raster.crs import WGS84
from ..raster.extraction import extract
from ..raster.landscape import Landscape
from ..raster.presences import Points
from ..raster.source import Band, LayerSource, Raster
from ..table import Table
from .calibration import MIN_LANDMARKS, Calibration
from .mistakes import exchanged, in_other_units
from .pairing import pair_bands, quoted


def paired_landscape(
    calibration: Calibration,
    layers: Sequence[LayerSource],
    pairing: Mapping[str, str],
    progress: Progress = SILENT,
    own: bool = False,
) -> Landscape:
    """The layers that `pair_bands` finds, in the order of the model's variables.
    Layers that it does not use have no say in the grid."""
    bands = [band for layer in layers for band in Raster(layer).bands()]
    chosen, variables = pair_bands(calibration, bands, pairing, own), calibration.variables
    if missing := [each.name for each in variables if each.name not in chosen]:
        raise InputError(
            f"No layer is given for the model's {quoted(missing)}. The layers given are "
            f"{quoted([band.variable.name for band in bands])}. Add what is missing, or pair each "
            "such variable with a layer under 'Pairing of variables'."
        )
    if unused := [band.variable.name for band in bands if band not in chosen.values()]:
        progress.log(f"Not used by the model: {', '.join(unused)}.")
    return landscape_of(calibration, chosen, progress)


def landscape_of(
    calibration: Calibration, chosen: Mapping[str, Band], progress: Progress = SILENT
) -> Landscape:
    """From a band for each variable. The model says which are categorical. The files are opened
    anew, so the same bands can serve on any thread."""
    pairs = [(variable, chosen[variable.name]) for variable in calibration.variables]
    kinds: dict[Raster, dict[int, bool]] = defaultdict(dict)
    for variable, band in pairs:
        kinds[band.raster][band.number] = variable.categorical
        progress.log(f"Variable '{variable.name}' ← '{band.variable.name}' (band {band.number})")
    used = [replace(x.source, bands=tuple(own), kinds=own) for x, own in kinds.items()]
    landscape = Landscape(used, progress=progress).select([x.variable.name for _, x in pairs])
    if not landscape.grid.crs:
        progress.warn("The layers have no CRS, so neither will the maps. Set it in QGIS.")
    return landscape


@dataclass(frozen=True)
class Comparison:
    """New layers beside the calibration. `values` (cell, variable) is a sample of their cells.

    `mistakes` are in words. `changed` names the variables whose layers are not known to be those
    of the calibration.
    """

    calibration: Calibration
    layers: tuple[str, ...]
    values: np.ndarray
    weights: np.ndarray
    mistakes: list[str]
    changed: list[str]

    def percent_novel(self, number: int | None = None) -> float:
        """The area beyond the calibration range of one variable, or of any."""
        novel = (
            self.calibration.is_novel(self.values)
            if number is None
            else self.calibration.is_novel_in(number, self.values[:, number])
        )
        return 100 * float(np.average(novel, weights=self.weights))

    def table(self) -> Table:
        references = self.calibration.references
        return {
            "variable": [variable.name for variable in self.calibration.variables],
            "layer": self.layers,
            "fitted_min": [float(reference[0]) for reference in references],
            "fitted_max": [float(reference[-1]) for reference in references],
            "new_min": self.values.min(axis=0),
            "new_max": self.values.max(axis=0),
            "percent_novel": [self.percent_novel(number) for number in range(len(references))],
        }

    def require_no_mistake(self, confirmed: bool = False, progress: Progress = SILENT) -> None:
        """If the user has `confirmed` the layers, a seeming mistake is only a warning."""
        if self.mistakes and confirmed:
            progress.warn(f"The units were confirmed, though {'; '.join(self.mistakes)}.")
        elif self.mistakes:
            raise InputError(
                f"Some layers are not what the model expects: {'; '.join(self.mistakes)}. Convert "
                "other units (°C × 10 and kelvin are common), check the names and the pairing or, "
                "if the layers are right, tick 'The units are right'."
            )

    def require_own_layers(self) -> None:
        """A model without landmarks, as from layers with no CRS, can tell only mistakes."""
        if self.changed and len(self.calibration.landmarks):
            raise InputError(
                f"The layers given for {quoted(self.changed)} are not those on which the model was "
                "fitted: their values or their extent differ. Give its own layers."
            )
        self.require_no_mistake()


def compare_with_calibration(
    calibration: Calibration,
    landscape: Landscape,
    mask: Area | None = None,
    progress: Progress = SILENT,
    sample_size: int = 20_000,
) -> Comparison:
    """One pass over the new layers, whose variables are in the order of the calibration's."""
    longitude, latitude = calibration.landmarks.T
    landmarks = Points("landmarks", longitude, latitude, WGS84)
    found = extract(landscape, [landmarks], sample_size, seed=0, mask=mask, progress=progress)
    covered, variables = found.presences[0], calibration.variables
    old, new = calibration.landmark_values[covered.records], covered.values
    unchanged = np.abs(new - old) <= 0.02 * np.array([x.std() for x in calibration.references])
    is_own = unchanged.sum(axis=0) > 0.9 * len(longitude)
    if not (same_places := len(old) >= MIN_LANDMARKS):
        old, new = calibration.typical_rows(), found.background
    layers, mistakes = tuple(each.name for each in landscape.variables), []
    others = exchanged(old, new, same_places)
    for number, (variable, seen) in enumerate(zip(variables, calibration.references, strict=True)):
        held = found.background[:, number]
        if number in others or (
            not np.isin(held, seen).any()
            if variable.categorical
            else in_other_units(old[:, number], new[:, number], same_places)
        ):
            like = f", like '{variables[others[number]].name}'" if number in others else ""
            mistakes.append(
                f"'{variable.name}' was fitted on {_span(seen)}, but the layer '{layers[number]}' "
                f"holds {_span(held)}{like}"
            )
    changed = [each.name for each, same in zip(variables, is_own, strict=True) if not same]
    return Comparison(calibration, layers, found.background, found.weights, mistakes, changed)


def _span(values: np.ndarray) -> str:
    return f"{values.min():.6g} to {values.max():.6g}"
