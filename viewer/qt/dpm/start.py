"""What a dock shows until there are images."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gazecast.viewer.qt.dpm.workbench import Workbench
from gazecast.viewer.qt.widgets import button, column, holding, label, row


def start_page(bench: Workbench, heading: str, *, single_images: bool = True) -> QWidget:
    texts = (
        label(heading, "verdict"),
        label(
            "Make them from the open 3D study, or open POET or a folder with images/ and boxes.csv.",
            "muted",
            wrap=True,
        ),
    )
    for text in texts:
        text.setAlignment(Qt.AlignmentFlag.AlignCenter)
    buttons = [button("Train on this study…", bench.ask_study), button("Open data set…", bench.ask_dataset)]
    buttons += [button("Open image…", bench.ask_image)] if single_images else []
    return holding(column(None, *texts, row(None, *buttons, None, margin=8), None, margin=12))
