"""MinBAR's chart. Choosing a buffer highlights it there and on the map."""

from qgis.core import QgsFeature, QgsFillSymbol, QgsGeometry, QgsVectorLayer
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout

from ...core.minbar import Search
from ..charts.minbar import BufferChoices, buffer_chart
from ..charts.theme import ORANGE
from .chart_page import ChartPage
from .highlight import Highlight


class BufferPage(ChartPage):
    def __init__(self, choices: BufferChoices, search: Search) -> None:
        super().__init__(buffer_chart(search))
        self._choices, self._search, self.highlight = choices, search, Highlight()
        self.buffers = QComboBox()
        self.buffers.addItem(self.tr("None"))
        self.buffers.addItems([choices.label(search, buffer) for buffer in search.buffers])
        self.buffers.currentIndexChanged.connect(self._choose)
        row = QFormLayout()
        row.addRow(self.tr("Show a buffer on the map"), self.buffers)
        self.layout().addLayout(row)
        self.beside_chart.addWidget(self.highlight, 1)

    def release(self) -> None:
        self.highlight.clear()

    def _choose(self, index: int) -> None:
        buffer = self._search.buffers[index - 1] if index else None
        self.show_chart(buffer_chart(self._search, buffer))
        if buffer is None:
            self.highlight.clear()
            return
        name = f"Buffer {self.buffers.currentText()}"
        layer = QgsVectorLayer(f"MultiPolygon?crs={self._choices.crs}", name, "memory")
        feature, outline = QgsFeature(), QgsGeometry()
        outline.fromWkb(self._choices.polygon(self._search, buffer))
        feature.setGeometry(outline)
        layer.dataProvider().addFeature(feature)
        symbol = QgsFillSymbol.createSimple({"color": ORANGE, "outline_width": "0.6"})
        symbol.setOpacity(0.45)
        layer.renderer().setSymbol(symbol)
        self.highlight.mark(layer)
