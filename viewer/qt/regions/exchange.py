"""The menu that imports and exports regions."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QToolButton

from gazecast.analysis.study.region_exchange import ImportedRegions, export_regions, read_regions
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.theme import icon

_LABEL_FILES = "Labels (*.csv *.tsv *.txt *.seg *.xlsx *.npy);;All files (*)"


class ImportButton(QToolButton):
    """`merge` gets the object's name, and what was read for it."""

    def __init__(self, services: Services, merge: Callable[[str, ImportedRegions], object]) -> None:
        super().__init__()
        self._services, self._merge = services, merge
        entries: dict[str, Callable[[], None]] = {
            "From the mesh's parts": partial(self.read, "parts"),
            "From the mesh's materials": partial(self.read, "materials"),
            "From a file of labels…": self._ask_file,
        }
        _give_menu(self, "Import", "import", entries)

    def read(self, source: str | Path) -> None:
        study, name = self._services.study, self._services.session.object_name
        self._services.banner.hide()
        self._services.jobs.start(
            "import regions",
            "Reading the regions",
            lambda _: read_regions(study, name, source),
            lambda found: self._merge(name, found),
            owner=self,
        )

    def _ask_file(self) -> None:
        title = "Import regions: a label for each vertex or face of the mesh file"
        if name := QFileDialog.getOpenFileName(self._services.dialog_parent, title, filter=_LABEL_FILES)[0]:
            self.read(Path(name))


class ExportButton(QToolButton):
    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services
        entries: dict[str, Callable[[], None]] = {
            "A label for each vertex…": partial(self._export, "vertex"),
            "A label for each face…": partial(self._export, "face"),
        }
        _give_menu(self, "Export", "export", entries)

    def _export(self, per: Literal["vertex", "face"]) -> None:
        services, study, name = self._services, self._services.study, self._services.session.object_name
        if not (path := services.ask_export_path(f"{name}-regions", (".csv",), f"the regions of {name}")):
            return

        def report(notes: list[str]) -> None:
            services.announce(f"Wrote the regions of {name} to {path}")
            if notes:
                services.banner.say(" ".join(notes))

        services.jobs.start(
            f"export {path}",
            f"Writing {path.name}",
            lambda _: export_regions(study, name, path, per=per),
            report,
            owner=services,
            outlives_study=True,
        )


def _give_menu(
    button: QToolButton, title: str, icon_name: str, entries: Mapping[str, Callable[[], None]]
) -> None:
    menu = QMenu(button)
    for text, run in entries.items():
        menu.addAction(text).triggered.connect(lambda *_, run=run: run())
    button.setText(f"{title} ▾")
    button.setIcon(icon(icon_name))
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setMenu(menu)
