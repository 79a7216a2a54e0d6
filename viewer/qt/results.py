"""The frame that a result is shown in."""

from collections.abc import Callable

from PySide6.QtWidgets import QApplication, QTabWidget, QWidget

from gazecast.analysis.files.tables import table_text, write_table
from gazecast.viewer.plots.style import FIGURE_SUFFIXES, MM_PER_INCH, save_plot
from gazecast.viewer.qt.plot_canvas import PlotCanvas
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tables import TableView
from gazecast.viewer.qt.widgets import (
    Banner,
    button,
    column,
    copy_picture,
    holding,
    icon_button,
    label,
    row,
)
from gazecast.viewer.state.headings import Wording

__all__ = ["ResultView", "TableView"]


class ResultView(QWidget):
    """A verdict, the parameters behind it, and tabs of plots and tables that can be exported."""

    def __init__(
        self, services: Services, name: str, run_again: Callable[[], object], *tools: QWidget
    ) -> None:
        super().__init__()
        self._services, self._name = services, name
        study = services.session.study
        self.simulated = study is not None and study.settings.simulated
        self.wording = Wording(name, factors=study.fixations.factors if study else ())
        self.stale = Banner(button("Run again", run_again), closable=False)
        self.verdict, self.caption = label(role="verdict", wrap=True), label(role="muted", wrap=True)
        self.tabs = QTabWidget(documentMode=True)
        export = icon_button("tray-arrow-down", "Export this plot or table…", self._export)
        self.tabs.setCornerWidget(
            holding(row(*tools, icon_button("content-copy", "Copy this plot or table", self._copy), export))
        )
        self.beside_caption = row(self.caption, grow=self.caption)
        self.setLayout(
            column(self.stale, self.verdict, self.beside_caption, self.tabs, margin=6, grow=self.tabs)
        )

    def show_tabs(self, visible: bool) -> None:
        """Hidden tabs keep their room, so that the text stays at the top."""
        policy = self.tabs.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.tabs.setSizePolicy(policy)
        self.tabs.setVisible(visible)

    def add_plot(self, title: str) -> PlotCanvas:
        canvas = PlotCanvas(self._services)
        self.tabs.addTab(canvas, title)
        return canvas

    def add_table(self, title: str = "Table", empty: str = "") -> TableView:
        """`empty` says why it may have no rows, and what to do then."""
        table = TableView(Wording("transitions") if title == "Transitions" else self.wording)
        table.empty_text = empty
        self.tabs.addTab(table, title)
        return table

    def _copy(self) -> None:
        shown = self.tabs.currentWidget()
        if isinstance(shown, TableView):
            QApplication.clipboard().setText(table_text(shown.table, "\t"))
        elif shown is not None:
            copy_picture(shown, simulated=self.simulated)

    def _export(self) -> None:
        shown, name = (
            self.tabs.currentWidget(),
            f"{self._name}-{self.tabs.tabText(self.tabs.currentIndex())}".lower(),
        )
        if isinstance(shown, TableView):
            self._services.export(name, (".csv",), lambda path, _: write_table(path, shown.table))
        elif isinstance(shown, PlotCanvas) and (drawing := shown.drawing):
            width_mm, height_mm = (shown.figure.get_size_inches() * MM_PER_INCH).clip(90)
            note = self.caption.text()
            if self.simulated:
                note += " · simulated data"
            self._services.export(
                name,
                FIGURE_SUFFIXES,
                lambda path, _: save_plot(drawing, path, (width_mm, height_mm), note=note),
            )
