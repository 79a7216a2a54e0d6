"""The GazeDPM menu and its docks."""

import functools
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from gazecast.viewer.qt.commands import Command, has_fixations
from gazecast.viewer.qt.services import Services

if TYPE_CHECKING:
    from gazecast.viewer.qt.dpm.workbench import Workbench


def install(services: Services) -> None:
    def bench() -> "Workbench":
        from gazecast.viewer.qt.dpm.workbench import Workbench

        return services.findChild(Workbench) or Workbench(services, _build_view)

    command = functools.partial(Command, "GazeDPM")
    services.commands.add(
        command("Filters", lambda: bench().show("filters"), icon="grid", dock="dpm-filters"),
        command(
            "Detections", lambda: bench().show("detections"), icon="selection-search", dock="dpm-detections"
        ),
        command(
            "Train and evaluate", lambda: bench().show("training"), icon="chart-line", dock="dpm-training"
        ),
        command(
            "Experiments", lambda: bench().show("experiments"), icon="flask-outline", dock="dpm-experiments"
        ),
        command("Train on this study…", lambda: bench().ask_study(), needs=has_fixations, starts_group=True),
        command("Open data set…", lambda: bench().ask_dataset(), starts_group=True),
        command("Open image…", lambda: bench().ask_image()),
        command("Open model…", lambda: bench().ask_models()),
    )


def _build_view(name: str, bench: "Workbench") -> QWidget:
    if name == "filters":
        from gazecast.viewer.qt.dpm.filters import FiltersView

        return FiltersView(bench)
    if name == "detections":
        from gazecast.viewer.qt.dpm.detections import DetectionsView

        return DetectionsView(bench)
    if name == "experiments":
        from gazecast.viewer.qt.dpm.experiments import ExperimentView

        return ExperimentView(bench)
    from gazecast.viewer.qt.dpm.training import TrainingView

    return TrainingView(bench)
