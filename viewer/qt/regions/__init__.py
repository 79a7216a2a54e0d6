"""Regions of interest."""

from typing import TYPE_CHECKING

from gazecast.viewer.qt.commands import Command, any_study
from gazecast.viewer.qt.services import Services

if TYPE_CHECKING:
    from gazecast.viewer.qt.regions.dock import RegionsDock


def install(services: Services) -> None:
    def shown() -> "RegionsDock":
        from gazecast.viewer.qt.regions.dock import RegionsDock

        earlier = services.docks.widget("painting")
        dock = earlier if isinstance(earlier, RegionsDock) else RegionsDock(services)
        services.docks.show("painting", "Regions", dock)
        return dock

    def begin() -> None:
        shown().begin()

    services.docks.reopeners["painting"] = lambda _: shown()
    services.commands.add(
        Command(
            "Analysis",
            "Regions of interest",
            begin,
            "Ctrl+R",
            "brush",
            "Regions",
            any_study,
            starts_group=True,
        )
    )
