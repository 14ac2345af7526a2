"""The style of a MESS map."""

import math

from qgis.core import Qgis, QgsColorRampShader, QgsMapLayer
from qgis.PyQt.QtGui import QColor

from .styles import DIVERGING, continuous

# Steps, since a smooth ramp would hide what matters most: whether a cell is below zero at all.
_STEPS = (
    (-25, DIVERGING[0], "far beyond the calibration range (−25 or less)"),
    (-1e-30, DIVERGING[1], "beyond it (below 0)"),
    (10, DIVERGING[2], "near its edge (0 to 10)"),
    (math.inf, DIVERGING[3], "well within it"),
)


def style_novelty(layer: QgsMapLayer) -> None:
    continuous(-100, 100)(layer)
    shader = layer.renderer().shader().rasterShaderFunction()
    shader.setColorRampType(Qgis.ShaderInterpolationMethod.Discrete)
    shader.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(top, QColor(colour), text)
            for top, colour, text in _STEPS
        ]
    )
