"""Regions of interest."""

from gazecast.viewer.qt.commands import Command, any_study
from gazecast.viewer.qt.services import Services


def install(services: Services) -> None:
    def show() -> None:
        from gazecast.viewer.qt.regions.dock import RegionsDock

        earlier = services.docks.widget("painting")
        dock = earlier if isinstance(earlier, RegionsDock) else RegionsDock(services)
        holder = services.docks.show("painting", "Regions", dock)
        if dock is not earlier:  # Behind another tab, a dock gets no hide event.
            holder.visibilityChanged.connect(dock.follow_visibility)
        dock.begin()

    services.commands.add(
        Command(
            "Analysis",
            "Regions of interest",
            show,
            "Ctrl+R",
            "brush",
            "Regions",
            any_study,
            starts_group=True,
        )
    )
