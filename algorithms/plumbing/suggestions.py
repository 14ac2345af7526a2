"""What a dialog holds when it opens: what is selected in the Layers panel, or was used last."""

from __future__ import annotations

from typing import Any

from qgis import utils
from qgis.core import (
    Qgis,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ...ui.styles import is_result
from . import history
from .parameters import CATEGORICAL_LAYERS, LAYERS, MODEL, OCCURRENCES

# These are given other layers than a model's own.
_OTHER_LAYERS = {"projectmodel", "simulatespecies", "testrecovery"}


def suggest_inputs(algorithm: Any) -> history.Values:
    values = _last_layers() if algorithm.name() not in _OTHER_LAYERS else {}
    if len(selected := _selected_rasters()) > 1:
        values = {LAYERS: [layer.id() for layer in selected]}
    if records := _records():
        values[OCCURRENCES] = records
    models = (run.results[MODEL] for run in history.newest_first() if run.results.get(MODEL))
    if model := next(models, None):
        values[MODEL] = model
    find = algorithm.parameterDefinition
    return {name: values[name] for name in values if find(name) and not find(name).isDestination()}


def _selected_rasters() -> list[QgsMapLayer]:
    """A selected group stands for its layers. NicheKit's own maps are not variables."""
    view, layers = utils.iface.layerTreeView(), {}
    for node in view.selectedNodes() if view else ():
        for each in node.findLayers() if isinstance(node, QgsLayerTreeGroup) else [node]:
            layers[each.layerId()] = each.layer()
    rasters = [layer for layer in layers.values() if isinstance(layer, QgsRasterLayer)]
    return [layer for layer in rasters if layer.providerType() == "gdal" and not is_result(layer)]


def _last_layers() -> history.Values:
    """Those of the last run on layers that are all in this project."""
    for run in history.newest_first():
        layers = {name: run.inputs.get(name) or [] for name in (LAYERS, CATEGORICAL_LAYERS)}
        wanted = run.algorithm not in _OTHER_LAYERS and layers[LAYERS]
        if wanted and all(map(_in_project, layers[LAYERS] + layers[CATEGORICAL_LAYERS])):
            return layers
    return {}


def _records() -> str:
    """The active layer if it holds points; else the last that were used."""
    active = utils.iface.activeLayer()
    if isinstance(active, QgsVectorLayer) and active.geometryType() == Qgis.GeometryType.Point:
        return active.id()
    runs = (run for run in history.newest_first() if run.algorithm != "evaluateprediction")
    return next(filter(_in_project, (run.inputs.get(OCCURRENCES) for run in runs)), "")


def _in_project(value: object) -> bool:
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    is_text = isinstance(value, str)
    return is_text and QgsProcessingUtils.mapLayerFromString(value, context, False) is not None
