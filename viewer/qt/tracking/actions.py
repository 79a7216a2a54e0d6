"""The markers' dialog, and the file dialogs that the Recordings menu shares."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from PySide6.QtWidgets import QFileDialog, QWidget

from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.tracking.pose.markers import SHEET_MARKER_MM, Family
from gazecast.viewer.qt.forms import ParameterDialog
from gazecast.viewer.qt.services import Services

TABLES = "Tables (*.csv *.tsv *.txt *.xlsx)"
RECORDING_FILES = "Tables and archives (*.csv *.tsv *.txt *.xlsx *.gz *.zip)"


class SheetParameters(Parameters):
    family: Family = parameter(
        "tag36h11", "Marker family", "The kind of marker, as AprilTag and ArUco name it."
    )
    marker_mm: float = parameter(
        SHEET_MARKER_MM,
        "Marker side",
        "A4 and Letter take up to 40 mm, A3 up to 56 mm.",
        unit="mm",
        ge=15,
        le=60,
    )
    paper: Literal["a4", "a3", "letter", "tabloid"] = parameter(
        "a4",
        "Paper",
        "The paper's size.",
        words={"a4": "A4", "a3": "A3", "letter": "Letter", "tabloid": "Tabloid"},
    )


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title)
    return Path(name) if name else None


def ask_files(parent: QWidget, title: str, kinds: str) -> list[Path]:
    return [
        Path(name)
        for name in QFileDialog.getOpenFileNames(parent, title, filter=f"{kinds};;All files (*)")[0]
    ]


def first_few(messages: Sequence[str], most: int = 2) -> str:
    """As many sentences as a banner holds."""
    more = [f"And {len(messages) - most:,} more."] if len(messages) > most else []
    return "\n".join([*(message.removesuffix(".") + "." for message in messages[:most]), *more])


def ask_markers(services: Services) -> None:
    from gazecast.viewer.export.marker_sheets import write_marker_sheets

    def write(chosen: SheetParameters) -> None:
        sheet = chosen.family, chosen.marker_mm, chosen.paper
        services.export("markers", (".pdf",), lambda path, _: write_marker_sheets(path, *sheet))

    explanation = (
        "A PDF with the sheet for the stage and the cards for the calibration rig. Print it at 100%."
    )
    ParameterDialog(
        services.dialog_parent, "Markers to print", explanation, SheetParameters(), write, verb="Save…"
    )
