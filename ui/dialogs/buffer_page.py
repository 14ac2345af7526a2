"""MinBAR's chart. Choosing a buffer highlights it there and on the map, and hands on its area."""

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QLabel, QPushButton

from ...core.minbar import Search
from ...core.minbar.polygons import box_outline, circle
from ...core.raster.crs import WGS84
from .. import styles
from ..charts.minbar import buffer_chart
from ..charts.theme import GREEN, ORANGE
from .chart_page import ChartPage
from .highlight import Highlight


class BufferPage(ChartPage):
    def __init__(self, search: Search) -> None:
        super().__init__(buffer_chart(search))
        self._search, self.highlight = search, Highlight()
        self._area_ids: dict[int, str] = {}
        self.buffers, self.outcome = QComboBox(), QLabel()
        self.buffers.addItem(self.tr("The best"))
        for each in search.buffers.itertuples():
            status = "tied" if each.tied and each.status != "best" else each.status
            self.buffers.addItem(f"{each.buffer}: {each.radius_km:,.1f} km ({status})")
        self.buffers.currentIndexChanged.connect(self._choose)
        self.add_area = QPushButton(self.tr("Add its area to the project"))
        self.add_area.setAutoDefault(False)
        self.add_area.clicked.connect(self.area_layer)
        self.outcome.setWordWrap(True)
        form, row = QFormLayout(), QHBoxLayout()
        row.addWidget(self.buffers, 1)
        row.addWidget(self.add_area)
        form.addRow(self.tr("Buffer for the next step"), row)
        form.addRow(self.outcome)
        self.layout().addLayout(form)
        self.beside_chart.addWidget(self.highlight, 1)
        self._describe()

    def release(self) -> None:
        self.highlight.clear()

    def area_layer(self) -> str:
        """The id of a layer in the project with the chosen buffer's calibration area."""
        search, number, project = self._search, self._number(), QgsProject.instance()
        if project.mapLayer(self._area_ids.get(number, "")) is None:
            outline = box_outline(search.layout.boxes[number - 1], search.grid)
            name = f"Calibration area of buffer {number}: {search.species}"
            layer = _polygon_layer(name, outline, search.grid.crs)
            styles.single(GREEN, 0.7)(layer)
            self._area_ids[number] = project.addMapLayer(layer).id()
        return self._area_ids[number]

    def _number(self) -> int:
        return self.buffers.currentIndex() or int(self._search.best.buffer)

    def _describe(self) -> None:
        number = self._number()
        text = f"The calibration area of buffer {number} {self._search.describe_area(number)}."
        self.outcome.setText(text)

    def _choose(self, number: int) -> None:
        self.show_chart(buffer_chart(self._search, number))
        self._describe()
        if not number:
            self.highlight.clear()
            return
        layout = self._search.layout
        outline = circle(layout.centre, layout.radii_km[number - 1])
        layer = _polygon_layer(f"Buffer {self.buffers.currentText()}", outline, WGS84)
        symbol = QgsFillSymbol.createSimple({"color": ORANGE, "outline_width": "0.6"})
        symbol.setOpacity(0.45)
        layer.renderer().setSymbol(symbol)
        self.highlight.mark(layer)


def _polygon_layer(name: str, wkb: bytes, crs: str) -> QgsVectorLayer:
    layer = QgsVectorLayer(f"MultiPolygon?crs={WGS84}", name, "memory")
    layer.setCrs(QgsCoordinateReferenceSystem(crs))
    feature, outline = QgsFeature(), QgsGeometry()
    outline.fromWkb(wkb)
    feature.setGeometry(outline)
    layer.dataProvider().addFeature(feature)
    layer.updateExtents()
    return layer
