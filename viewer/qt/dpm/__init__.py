"""The GazeDPM menu and its docks."""

import functools
from typing import TYPE_CHECKING

from gazecast.viewer.qt.commands import Command, has_fixations

if TYPE_CHECKING:
    from gazecast.viewer.qt.dpm.workbench import Workbench
    from gazecast.viewer.qt.window import Window


def install(window: "Window") -> None:
    def bench() -> "Workbench":
        from gazecast.viewer.qt.dpm.workbench import Workbench

        return window.findChild(Workbench) or Workbench(window)

    command = functools.partial(Command, "GazeDPM")
    window.commands.add(
        command("Filters", lambda: bench().show("filters"), icon="grid"),
        command("Detections", lambda: bench().show("detections"), icon="selection-search"),
        command("Train and evaluate", lambda: bench().show("training"), icon="chart-line"),
        command("Experiments", lambda: bench().show("experiments"), icon="flask-outline"),
        command("Train on this study…", lambda: bench().ask_study(), needs=has_fixations, starts_group=True),
        command("Open data set…", lambda: bench().ask_dataset(), starts_group=True),
        command("Open image…", lambda: bench().ask_image()),
        command("Open model…", lambda: bench().ask_models()),
    )
