"""The NicheKit menu and toolbar."""

from collections.abc import Callable
from functools import partial
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProject, QgsRasterLayer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QFileDialog, QMenu

from .algorithms.plumbing.base import describe_failure
from .algorithms.plumbing.parameters import MODEL_FILES, tr
from .algorithms.plumbing.rasters import source_of
from .algorithms.plumbing.windows import close_all, open_algorithm, show_results
from .algorithms.provider import ALGORITHMS
from .core.model_file import load_model
from .ui.icons import icon
from .ui.model_findings import model_findings

_ON_TOOLBAR = ("thinoccurrences", "rungarp", "rankvariables", "minbar", "simulatespecies")


class Menu:
    def __init__(self, iface: Any) -> None:
        self._iface, self._window = iface, iface.mainWindow()
        self._menu = QMenu("&NicheKit", self._window)
        self._toolbar = iface.addToolBar("NicheKit")
        self._toolbar.setObjectName("NicheKitToolbar")
        self._toolbar.addAction(self._add(icon("example"), "Load Example Data", self._load_example))
        self._add(
            QgsApplication.getThemeIcon("/mActionFileOpen.svg"), "Open Model…", self._open_model
        )
        for _, group in groupby(ALGORITHMS, lambda algorithm: algorithm.GROUP):
            self._menu.addSeparator()
            for algorithm in group:
                opener = partial(open_algorithm, algorithm.ID, self._window)
                action = self._add(algorithm().icon(), f"{algorithm.TITLE}…", opener)
                if algorithm.ID in _ON_TOOLBAR:
                    self._toolbar.addAction(action)
        self._window.menuBar().insertMenu(iface.firstRightStandardMenu().menuAction(), self._menu)

    def remove(self) -> None:
        close_all()
        self._window.menuBar().removeAction(self._menu.menuAction())
        self._window.removeToolBar(self._toolbar)
        for widget in (self._menu, self._toolbar):
            widget.setParent(None)
            widget.deleteLater()

    def _add(self, picture: QIcon, title: str, work: Callable[[], object]) -> Any:
        action = self._menu.addAction(picture, tr(title))
        action.triggered.connect(lambda: self._attempt(work))
        return action

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            if not (message := describe_failure(error)):
                raise
            self._iface.messageBar().pushMessage(
                "NicheKit", escape(message), Qgis.MessageLevel.Critical
            )

    def _load_example(self) -> None:
        from .core.simulation.example import write_example
        from .ui.example import add_example

        # Not the temporary folder, so that a project saved with these layers opens again.
        paths = write_example(Path(QgsApplication.qgisSettingsDirPath()) / "nichekit" / "example")
        self._iface.setActiveLayer(add_example(QgsProject.instance(), paths))
        self._iface.zoomToActiveLayer()

    def _open_model(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self._window, tr("Open Model"), "", tr(MODEL_FILES))
        if not path:
            return
        saved = load_model(path)
        layers = [
            source_of(layer, layer.name())
            for layer in QgsProject.instance().mapLayers().values()
            if isinstance(layer, QgsRasterLayer)
            and layer.providerType() == "gdal"
            and any(variable.name.startswith(layer.name()) for variable in saved.model.variables)
        ]
        show_results(model_findings(saved, layers), self._window, path)
