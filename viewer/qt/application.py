"""Starting the window."""

import gc
import signal
import sys
from pathlib import Path

from PySide6.QtCore import QTimer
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
    _collect_garbage_here(window)
    window.opener.open(path)
    window.show()
    application.exec()


def _collect_garbage_here(window: Window) -> None:
    """Left alone, the collector runs in any thread, and Qt and VTK objects crash when freed in a worker."""
    gc.disable()
    gc.freeze()  # The libraries' objects never die. Skipping them keeps each collection brief.
    timer = QTimer(window, interval=3000)
    timer.timeout.connect(lambda: gc.collect() if gc.get_count()[0] > 2000 else None)
    timer.start()
