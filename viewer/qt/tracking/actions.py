"""The menu's commands that need no dock, and the file dialogs that the wizard shares with them."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from gazecast.analysis.core.errors import counted
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.tracking.importing.importer import Imported, import_study
from gazecast.analysis.tracking.pose.markers import SHEET_MARKER_MM, Family
from gazecast.viewer.qt.docks import BOTTOM
from gazecast.viewer.qt.forms import ParameterDialog
from gazecast.viewer.qt.tracking import open_recording

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window

TABLES = "Tables (*.csv *.tsv *.txt)"


class SheetParameters(Parameters):
    family: Family = parameter("tag36h11", "Marker family", "The kind of marker.")
    marker_mm: float = parameter(
        SHEET_MARKER_MM,
        "Marker side",
        "A4 and Letter take up to 40 mm, A3 up to 56 mm.",
        unit="mm",
        ge=15,
        le=60,
    )
    paper: Literal["a4", "a3", "letter", "tabloid"] = parameter("a4", "Paper", "The paper's size.")


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def ask_files(parent: QWidget, title: str, kinds: str) -> list[Path]:
    return [
        Path(name)
        for name in QFileDialog.getOpenFileNames(parent, title, filter=f"{kinds};;All files (*)")[0]
    ]


def show_below(window: "Window", key: str, title: str, view: QWidget) -> None:
    """Show a dock under the 3D views, at first with the height that its plots need."""
    is_new = window.docks.get(key) is None
    dock = window.docks.show(key, title, view, BOTTOM)
    if is_new:
        window.resizeDocks([dock], [round(0.45 * window.height())], Qt.Orientation.Vertical)


def ask_recording(window: "Window") -> None:
    if folder := ask_folder(window, "Open a tracker's recording"):
        open_recording(window, folder)


def ask_table(window: "Window") -> None:
    if files := ask_files(window, "Open a table of samples", TABLES):
        open_recording(window, files[0])


def ask_markers(window: "Window") -> None:
    from gazecast.viewer.export.marker_sheets import write_marker_sheets

    def write(chosen: SheetParameters) -> None:
        sheet = chosen.family, chosen.marker_mm, chosen.paper
        window.export("markers", (".pdf",), lambda path, _: write_marker_sheets(path, *sheet))

    explanation = (
        "A PDF with the sheet for the stage and the cards for the calibration rig. Print it at 100%."
    )
    ParameterDialog(window, "Markers to print", explanation, SheetParameters(), write, verb="Save…")


def import_again(window: "Window") -> None:
    study = window.study
    window.jobs.start(
        "import",
        "Importing",
        lambda progress: import_study(study, None, progress),
        lambda done: show_import(window, done),
        owner=window,
    )


def show_import(window: "Window", result: Imported) -> None:
    """Open the imported study, with its quality if anything was left out."""
    from gazecast.viewer.qt.tracking.quality import show_quality

    window.banner.hide()
    window.session.open(result.study)
    kept = f"; the earlier file is now {result.backup.name}" if result.backup else ""
    window.announce(f"Imported {counted(len(result.study.fixations), 'fixation')}{kept}")
    if result.problems():
        show_quality(window, result.problems())
