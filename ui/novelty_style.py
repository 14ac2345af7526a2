"""The styles of the maps that show where a model extrapolates."""

import math
from collections.abc import Sequence

from qgis.PyQt.QtGui import QColor

from .charts.theme import SERIES
from .styles import BLUES, DIVERGING, Style, classes, steps

# Steps, since a smooth ramp would hide what matters most: whether a cell is below zero at all.
_STEPS = (
    (-25, DIVERGING[0], "far beyond the calibration range (−25 or less)"),
    (-1e-30, DIVERGING[1], "beyond it (below 0)"),
    (10, "#D8DAEB", "near its edge (0 to 10)"),
    (math.inf, DIVERGING[3], "well within it"),
)
_LIGHTNESS_PERCENT = (100, 55, 165, 30)

style_novelty = steps(_STEPS, -100, 100)


def novel_variable_style(names: Sequence[str]) -> Style:
    """A colour for each variable. The palette comes round again in other shades."""
    legend = [(0, BLUES[0], "none")]
    for index, name in enumerate(names):
        turn, place = divmod(index, len(SERIES))
        shade = QColor(SERIES[place]).lighter(_LIGHTNESS_PERCENT[turn % len(_LIGHTNESS_PERCENT)])
        legend.append((index + 1, shade.name(), name))
    return classes(legend)
