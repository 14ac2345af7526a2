"""The Processing provider."""

import importlib
import pkgutil
from pathlib import Path

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..ui.icons import icon
from ..ui.versions import plugin_version
from .plumbing.base import Algorithm


class NicheKitProvider(QgsProcessingProvider):
    def id(self) -> str:
        return "nichekit"

    def name(self) -> str:
        return "NicheKit"

    def icon(self) -> QIcon:
        return icon("nichekit")

    def versionInfo(self) -> str:
        return plugin_version()

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def loadAlgorithms(self) -> None:
        for entry in pkgutil.iter_modules([str(Path(__file__).parent)]):
            try:
                module = importlib.import_module(f".{entry.name}", __package__)
            except Exception as error:
                print(f"{entry.name} does not load: {error!r}")
                continue
            for member in vars(module).values():
                own = isinstance(member, type) and member.__module__ == module.__name__
                if own and issubclass(member, Algorithm) and "ID" in vars(member):
                    self.addAlgorithm(member())
