"""The Analysis menu's entries for models."""

from functools import partial

from gazecast.viewer.qt.commands import Command, any_study, has_gaze
from gazecast.viewer.qt.services import Services


def install(services: Services) -> None:
    def ask(key: str) -> None:
        from gazecast.viewer.qt.saliency.docks import FitDock, LeaderboardDock

        (FitDock if key == FitDock.key else LeaderboardDock).ask(services)

    def show_contributions() -> None:
        from gazecast.viewer.qt.saliency.contributions import ContributionsDock

        ContributionsDock.open(services)

    services.commands.add(
        Command(
            "Analysis",
            "Leaderboard…",
            partial(ask, "leaderboard"),
            "Ctrl+6",
            "podium",
            needs=has_gaze,
            starts_group=True,
        ),
        Command("Analysis", "Fit a model…", partial(ask, "fit"), icon="school-outline", needs=has_gaze),
        Command(
            "Analysis",
            "Feature contributions",
            show_contributions,
            "Ctrl+7",
            "layers-outline",
            needs=any_study,
        ),
    )
