"""Starting the window."""

import gc
import importlib
import pkgutil
import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QTimer
from PySide6.QtWidgets import QApplication

from gazecast.analysis.core import allocator
from gazecast.analysis.core.progress import Progress
from gazecast.viewer import qt

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window

# Qt calls into Python dozens of times for one repaint, and each call waits this long for a busy job.
_TURN_S = 0.0005


def run(path: Path | None = None) -> None:
    """Open the window on a study, a mesh, a recording or what was open last, and return when it is closed."""
    application, _window = start(path)
    application.exec()


def start(path: Path | None) -> tuple[QCoreApplication, "Window"]:
    gc.disable()  # Before the large imports, during which it would search again and again and find nothing.
    allocator.share_pools()
    sys.setswitchinterval(_TURN_S)
    from gazecast.analysis.geometry.raycast import keep_calls_brief
    from gazecast.viewer.qt.jobs import message_for
    from gazecast.viewer.qt.window import Window

    keep_calls_brief()
    application = QApplication.instance() or QApplication(["Gazecast"])
    QApplication.setStyle("Fusion")
    window = Window()
    # An error in a slot would otherwise only reach the terminal. Shown at once, amid a layout, it could crash Qt.
    sys.excepthook = lambda _, error, __: QTimer.singleShot(
        0, window, partial(window.services.show_error, message_for(error))
    )
    signal.signal(signal.SIGINT, lambda *_: window.close())
    _collect_garbage_here(window)
    _load_features_later(window)
    window.resume.begin(path)
    window.show()
    return application, window


def _load_features_later(window: "Window") -> None:
    """Once the first picture stands. Left to a menu's first use, the imports would freeze the window."""

    def load(progress: Progress) -> None:
        for module in pkgutil.walk_packages(qt.__path__, f"{qt.__name__}."):
            progress(0.0, "")
            importlib.import_module(module.name)

    def begin() -> None:
        if window.settled:
            timer.stop()
            window.jobs.start(
                "features", "", load, lambda _: None, owner=window, outlives_study=True, quiet=True
            )

    timer = QTimer(window, interval=250)
    timer.timeout.connect(begin)
    timer.start()


def _collect_garbage_here(window: "Window") -> None:
    """Left alone, the collector runs in any thread, and Qt and VTK objects crash when freed in a worker."""
    module_count = 0

    def collect() -> None:
        nonlocal module_count
        if module_count != len(sys.modules):
            module_count = len(sys.modules)
            gc.freeze()  # The libraries' objects never die. Skipping them keeps each collection brief.
        elif gc.get_count()[0] > 2000:
            gc.collect()

    timer = QTimer(window, interval=3000)
    timer.timeout.connect(collect)
    timer.start()
