"""The Analysis menu's entry that looks inside a learned model."""

from gazecast.viewer.qt.commands import Command, any_study
from gazecast.viewer.qt.services import Services


def install(services: Services) -> None:
    def show_contributions() -> None:
        from gazecast.viewer.qt.saliency.contributions import ContributionsDock

        ContributionsDock.open(services)

    def reopen(_state: object) -> None:
        from gazecast.viewer.qt.saliency.contributions import ContributionsDock

        ContributionsDock.open(services, keeping_views=True)

    services.docks.reopeners["contributions"] = reopen
    services.commands.add(
        Command(
            "Analysis",
            "Feature contributions",
            show_contributions,
            "Ctrl+7",
            "layers-outline",
            needs=any_study,
        ),
    )
