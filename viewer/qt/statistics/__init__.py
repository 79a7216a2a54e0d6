"""The Analysis menu."""

from functools import partial

from gazecast.viewer.qt.commands import Command, has_fixations, has_gaze
from gazecast.viewer.qt.services import Services


def install(services: Services) -> None:
    def ask(key: str) -> None:
        from gazecast.viewer.qt.statistics.docks import DOCKS

        DOCKS[key].ask(services)

    services.commands.add(
        Command(
            "Analysis",
            "Consistency test…",
            partial(ask, "consistency"),
            "Ctrl+1",
            "account-multiple-check-outline",
            needs=has_gaze,
        ),
        Command(
            "Analysis",
            "Permutation test…",
            partial(ask, "permutation"),
            "Ctrl+2",
            "shuffle-variant",
            needs=has_gaze,
        ),
        Command("Analysis", "Scores…", partial(ask, "scores"), "Ctrl+3", "chart-bar", needs=has_gaze),
        Command(
            "Analysis",
            "Compare groups…",
            partial(ask, "compare"),
            "Ctrl+4",
            "compare-horizontal",
            needs=has_fixations,
        ),
        Command("Analysis", "Sweep…", partial(ask, "sweep"), "Ctrl+5", "tune-variant", needs=has_fixations),
    )
