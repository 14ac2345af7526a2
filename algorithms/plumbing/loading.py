"""How a finished layer arrives in the project: named, grouped and styled."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
)

from ...ui.styles import Style

if TYPE_CHECKING:
    from .job import Job


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Style) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()
        _waiting.discard(self)


# QGIS silently skips a post-processor to which Python holds no reference.
_waiting: set[_Styler] = set()


def load_on_completion(
    job: Job, name: str, identifier: str, title: str, style: Style | None, group: str, order: int
) -> None:
    """Have QGIS add an output to the project, if the user asked for that."""
    request = job.parameters.get(name)
    if isinstance(request, QgsProcessingOutputLayerDefinition) and request.destinationProject:
        title = request.destinationName or title
        add_layer(job, request.destinationProject, name, identifier, title, style, group, order)


def add_layer(
    job: Job,
    project: QgsProject,
    name: str,
    identifier: str,
    title: str,
    style: Style | None,
    group: str,
    order: int,
) -> None:
    """Have QGIS add a layer once the run is over. A lower `order` lies higher on the map."""
    hints = QgsProcessingUtils.LayerHint
    hint = hints.Raster if identifier.lower().endswith((".tif", ".tiff")) else hints.Vector
    details = QgsProcessingContext.LayerDetails(title, project, name, hint)
    details.forceName, details.groupName, details.layerSortKey = True, group, -order
    if style:
        _waiting.add(styler := _Styler(style))
        details.setPostProcessor(styler)
    job.context.addLayerToLoadOnCompletion(identifier, details)
