"""The icons. They load by path, since Qt 6 has no resource compiler for Python."""

from pathlib import Path

from qgis.PyQt.QtGui import QIcon


def icon(name: str) -> QIcon:
    return QIcon(str(Path(__file__).with_name(f"{name}.svg")))
