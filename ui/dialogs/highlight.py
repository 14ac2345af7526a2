"""A layer that marks something on the map for as long as its page is open."""

from qgis.core import QgsMapLayer, QgsProject


class Highlight:
    def __init__(self) -> None:
        self._layer_id = ""

    @property
    def layer(self) -> QgsMapLayer | None:
        """None if nothing is marked, or if the user has removed the layer."""
        return QgsProject.instance().mapLayer(self._layer_id)

    def show(self, layer: QgsMapLayer) -> None:
        """Replace the mark with this layer, above all others."""
        self.clear()
        layer.setCustomProperty("skipMemoryLayersCheck", 1)
        project = QgsProject.instance()
        project.addMapLayer(layer, False)
        project.layerTreeRoot().insertLayer(0, layer).setExpanded(False)
        self._layer_id = layer.id()

    def clear(self) -> None:
        if self.layer is not None:
            QgsProject.instance().removeMapLayer(self._layer_id)
