"""Regions of interest."""

from typing import TYPE_CHECKING

from gazecast.viewer.qt.commands import Command, any_study
from gazecast.viewer.qt.services import Services

if TYPE_CHECKING:
    from gazecast.viewer.qt.regions.dock import RegionsDock


def install(services: Services) -> None:
    def shown() -> "RegionsDock":
        from gazecast.viewer.qt.regions.dock import RegionsDock

        dock = services.docks.widget("painting")
        if isinstance(dock, RegionsDock):
            services.docks.show("painting", "Regions", dock)
            return dock
        made = RegionsDock(services)
        # Behind another tab a dock gets no hide event, and its brush would paint unseen.
        services.docks.show("painting", "Regions", made).visibilityChanged.connect(
            lambda visible: None if visible else made.put_brush_down()
        )
        return made

    services.commands.add(
        Command(
            "Analysis",
            "Regions of interest",
            lambda: shown().begin(),
            "Ctrl+R",
            "brush",
            "Regions",
            any_study,
            starts_group=True,
        ),
        Command(
            "Edit",
            "Undo painting",
            lambda: shown().undo(),
            "",
            "undo",
            needs=any_study,
            starts_group=True,
        ),
        Command("Edit", "Redo painting", lambda: shown().redo(), "", "redo", needs=any_study),
    )
