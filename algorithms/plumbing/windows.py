"""The desktop's windows: Processing's dialog, which ends in a results dialog, and what follows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from processing.gui.AlgorithmDialog import AlgorithmDialog
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtWidgets import QApplication, QDialog, QWidget

from ...core.garp import Garp, GarpModel
from ...ui.findings import Findings
from ...ui.subjects import ModelSubject, RankingSubject
from .garp import garp_values
from .parameters import CATEGORICAL_LAYERS, LAYERS, MASK, MODEL, OCCURRENCES, tr

# The inputs behind each model file made by hand since QGIS started, the newest last.
_inputs_by_model: dict[str, dict[str, Any]] = {}


class RunDialog(AlgorithmDialog):
    """Only this dialog's own runs show their results: none in a model, batch or script does."""

    def __init__(self, algorithm: Any, parent: QWidget | None) -> None:
        super().__init__(algorithm, False, parent)
        self._findings: list[Findings] = []
        self._inputs: dict[str, Any] = {}
        model = algorithm.parameterDefinition(MODEL)
        if _inputs_by_model and model and not model.isDestination():
            self.setParameters({MODEL: list(_inputs_by_model)[-1]})

    def createFeedback(self) -> QgsProcessingFeedback:
        feedback = super().createFeedback()
        feedback.receive_findings = lambda findings: self._findings.append(findings)
        return feedback

    def runAlgorithm(self) -> None:
        self._findings = []
        given, find = self.createProcessingParameters(), self.algorithm().parameterDefinition
        self._inputs = {
            name: each for name, each in given.items() if not find(name).isDestination()
        }
        super().runAlgorithm()

    def finish(
        self, successful: bool, result: dict, context: QgsProcessingContext, *rest: Any, **more: Any
    ) -> None:
        super().finish(successful, result, context, *rest, **more)
        if successful and self._findings:
            if model_path := result.get(MODEL, ""):
                _inputs_by_model.pop(model_path, None)
                _inputs_by_model[model_path] = self._inputs
            show_results(self._findings.pop(), self.parentWidget(), model_path)


def open_algorithm(name: str, parent: QWidget | None, values: dict | None = None) -> RunDialog:
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"nichekit:{name}")
    dialog = RunDialog(algorithm, parent)
    dialog.setParameters(values or {})
    dialog.show()
    return dialog


def show_results(findings: Findings, parent: QWidget | None, model_path: str = "") -> QDialog:
    from ...ui.dialogs.results import ResultsDialog

    subject, steps = findings.subject, dict[str, Callable[[], object]]()
    if isinstance(subject, ModelSubject) and model_path:
        inputs = _inputs_by_model.get(model_path, {})
        if isinstance(subject.saved.model, GarpModel):
            same = {
                name: inputs[name] for name in (LAYERS, CATEGORICAL_LAYERS, MASK) if name in inputs
            }
            values = {MODEL: model_path, **same}
            steps[tr("Rank variables…")] = partial(open_algorithm, "rankvariables", parent, values)
        steps[tr("Project…")] = partial(open_algorithm, "projectmodel", parent, {MODEL: model_path})
    dialog = ResultsDialog(
        findings, parent, steps, partial(_rerun_garp, cast(RankingSubject, subject), parent)
    )
    dialog.show()
    return dialog


def _rerun_garp(subject: RankingSubject, parent: QWidget | None, names: list[str]) -> None:
    """A model file holds no records, so for one from another day the user picks them and runs."""
    inputs = _inputs_by_model.get(subject.model_path, {})
    settings = garp_values(subject.saved.learner) if isinstance(subject.saved.learner, Garp) else {}
    layers = {LAYERS: [subject.layers[name] for name in names], CATEGORICAL_LAYERS: []}
    dialog = open_algorithm("rungarp", parent, {**settings, **inputs, **layers})
    if inputs and dialog.createProcessingParameters().get(OCCURRENCES) == inputs[OCCURRENCES]:
        dialog.runAlgorithm()
    else:
        dialog.messageBar().pushInfo("", tr("Choose the occurrences, and press Run."))


def close_all() -> None:
    """Close every NicheKit window, stopping any run."""
    package = __name__.rsplit(".", 3)[0]
    for window in QApplication.topLevelWidgets():
        if type(window).__module__.startswith(f"{package}.") and isinstance(window, QDialog):
            if isinstance(window, RunDialog) and window.feedback is not None:
                window.feedback.cancel()
            window.close()
    _inputs_by_model.clear()
