"""Starting the window."""

import signal
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gazecast.viewer.qt.jobs import message_for
from gazecast.viewer.qt.window import Window


def run(path: Path | None = None) -> None:
    """Open the window on a study, a mesh, a recording or the demo, and return when it is closed."""
    application = QApplication.instance() or QApplication(["Gazecast"])
    QApplication.setStyle("Fusion")
    window = Window()
    # An error in a slot would otherwise only reach the terminal.
    sys.excepthook = lambda _, error, __: window.show_error(message_for(error))
    signal.signal(signal.SIGINT, lambda *_: window.close())
    window.opener.open(path)
    window.show()
    application.exec()
