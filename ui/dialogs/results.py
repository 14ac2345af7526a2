"""The window in which a run's findings are shown. It never blocks QGIS."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSplitter,
    QStackedWidget,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from ...core.garp import GarpModel
from ..charts.garp import RULES_TABLE
from ..charts.minbar import BufferChoices, buffer_chart
from ..charts.unimportance import ranking_findings
from ..findings import Findings
from ..icons import icon
from ..subjects import ModelSubject, RankingSubject
from ..text import settings_html, summary_html
from .buffer_page import BufferPage
from .chart_page import ChartPage
from .cutoff_page import CutoffPage
from .rule_page import RulePage
from .table_page import TablePage

_PREFERRED_SIZE = QSize(940, 620)
_LIST_WIDTH = 210
_ICONS = {"summary": "mActionPropertiesWidget", "chart": "histogram", "table": "mActionOpenTable"}

# A page is known by its kind, a key of _ICONS, and its title. It is built when first shown.
PageKey = tuple[str, str]


class ResultsDialog(QDialog):
    """`next_steps` become buttons. `rerun` runs GARP on the variables that it is given."""

    def __init__(
        self,
        findings: Findings,
        parent: QWidget | None = None,
        next_steps: Mapping[str, Callable[[], object]] | None = None,
        rerun: Callable[[list[str]], None] = lambda _: None,
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.setWindowTitle(findings.title)
        self.setWindowIcon(icon("nichekit"))
        self._rerun = rerun
        self._builders, self._built = self._plan(findings), dict[PageKey, QWidget]()
        self.contents, self._stack = QListWidget(), QStackedWidget()
        self.contents.setWordWrap(True)
        self.contents.setSpacing(2)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for kind, title in self._builders:
            QListWidgetItem(
                QgsApplication.getThemeIcon(f"/{_ICONS[kind]}.svg"), title, self.contents
            )
        self.contents.currentRowChanged.connect(self._turn_to)
        self._lay_out(next_steps or {})
        self.contents.setCurrentRow(1 if findings.charts and not findings.warnings else 0)

    @property
    def page(self) -> QWidget:
        return self._stack.currentWidget()

    def done(self, result: int) -> None:
        for page in self._built.values():
            if isinstance(page, RulePage | BufferPage):
                page.release()
        super().done(result)

    def _lay_out(self, next_steps: Mapping[str, Callable[[], object]]) -> None:
        splitter = QSplitter()
        splitter.addWidget(self.contents)
        splitter.addWidget(self._stack)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([_LIST_WIDTH, _PREFERRED_SIZE.width() - _LIST_WIDTH])
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        for label, step in next_steps.items():
            button = QPushButton(label)
            button.clicked.connect(lambda _=False, step=step: step())
            buttons.addButton(button, QDialogButtonBox.ButtonRole.ActionRole)
        layout = QVBoxLayout(self)
        layout.addWidget(splitter, 1)
        layout.addWidget(buttons)
        self.resize(_PREFERRED_SIZE.boundedTo(self.screen().availableSize() * 0.9))

    def _plan(self, findings: Findings) -> dict[PageKey, Callable[[], QWidget]]:
        pages: dict[PageKey, Callable[[], QWidget]] = {
            ("summary", self.tr("Summary")): partial(_summary_page, findings),
            **{("chart", chart.title): partial(ChartPage, chart) for chart in findings.charts},
            **{("table", name): partial(TablePage, each) for name, each in findings.tables.items()},
        }
        subject = findings.subject
        if isinstance(subject, ModelSubject) and isinstance(subject.saved.model, GarpModel):
            pages["table", RULES_TABLE] = partial(RulePage, subject)
        elif isinstance(subject, RankingSubject):
            pages["chart", findings.charts[0].title] = partial(self._cutoff_page, subject)
        elif isinstance(subject, BufferChoices):
            for search in subject.searches:
                pages["chart", buffer_chart(search).title] = partial(BufferPage, subject, search)
        return pages

    def _turn_to(self, row: int) -> None:
        key = list(self._builders)[row]
        if key not in self._built:
            self._built[key] = self._builders[key]()
            self._stack.addWidget(self._built[key])
        self._stack.setCurrentWidget(self._built[key])

    def _cutoff_page(self, subject: RankingSubject) -> QWidget:
        page = CutoffPage(subject, self._rerun)
        page.cutoff_changed.connect(lambda cutoff: self._follow(replace(subject, cutoff=cutoff)))
        return page

    def _follow(self, subject: RankingSubject) -> None:
        """Have the other charts and tables show the new cutoff. The summary is of the run."""
        self._builders |= {
            key: builder
            for key, builder in self._plan(ranking_findings(subject)).items()
            if key[0] != "summary"
        }
        for key in [key for key, page in self._built.items() if page is not self.page]:
            self._built.pop(key).deleteLater()


def _summary_page(findings: Findings) -> QWidget:
    page = QTextBrowser()
    page.setHtml(summary_html(findings) + settings_html(findings))
    return page
