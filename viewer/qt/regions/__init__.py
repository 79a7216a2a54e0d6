"""Regions of interest."""

from typing import TYPE_CHECKING

from gazecast.viewer.qt.commands import Command, any_study

if TYPE_CHECKING:
    from gazecast.viewer.qt.regions.dock import RegionsDock
    from gazecast.viewer.qt.window import Window


def install(window: "Window") -> None:
    def shown() -> "RegionsDock":
        from gazecast.viewer.qt.regions.dock import RegionsDock

        dock = window.docks.widget("regions")
        dock = dock if isinstance(dock, RegionsDock) else RegionsDock(window)
        window.docks.show("regions", "Regions", dock)
        return dock

    window.commands.add(
        Command(
            "Analysis",
            "Regions of interest",
            lambda: shown().begin(),
            "Ctrl+R",
            "brush",
            "Regions",
            any_study,
        ),
        Command(
            "Edit",
            "Undo painting",
            lambda: shown().undo(),
            "Ctrl+Z",
            "undo",
            needs=any_study,
            starts_group=True,
        ),
        Command("Edit", "Redo painting", lambda: shown().redo(), "Ctrl+Shift+Z", "redo", needs=any_study),
    )
