"""Replay: the timeline, the table of fixations and the scene video."""

from typing import TYPE_CHECKING

from gazecast.viewer.qt.commands import Command, has_fixations
from gazecast.viewer.qt.docks import BOTTOM
from gazecast.viewer.qt.services import Services

if TYPE_CHECKING:
    from gazecast.viewer.qt.replay.player import Player


def install(services: Services) -> None:
    def player() -> "Player":
        from gazecast.viewer.qt.replay.player import Player

        shown = services.docks.widget("timeline")
        shown = shown if isinstance(shown, Player) else Player(services)
        services.docks.show("timeline", "Replay", shown, BOTTOM)
        return shown

    def show_fixations() -> None:
        from gazecast.viewer.qt.replay.fixation_table import FixationTable

        services.docks.show(
            "fixation-table", "Fixations", services.docks.widget("fixation-table") or FixationTable(services)
        )

    services.commands.add(
        Command(
            "View",
            "Play or pause the replay",
            lambda: player().toggle(),
            "Space",
            "play-circle-outline",
            "Replay",
            has_fixations,
            starts_group=True,
        ),
        Command("View", "Next fixation", lambda: player().step(1), ".", needs=has_fixations),
        Command("View", "Previous fixation", lambda: player().step(-1), ",", needs=has_fixations),
        Command("View", "Timeline", player, "T", needs=has_fixations, dock="timeline"),
        Command(
            "View",
            "Table of fixations",
            show_fixations,
            "Ctrl+T",
            "table",
            needs=has_fixations,
            dock="fixation-table",
        ),
    )
