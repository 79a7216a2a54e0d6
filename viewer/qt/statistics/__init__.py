"""The Analysis menu: an entry for each analysis in the catalogue. Also the table of participants."""

from functools import partial
from typing import Any

from gazecast.analysis.core.catalogue import CATALOGUE, Entry
from gazecast.viewer.qt.commands import Command, has_fixations, has_gaze
from gazecast.viewer.qt.services import Services

_NEEDS = {"gaze": has_gaze, "fixations": has_fixations, "scenes": lambda study: bool(study.scenes)}


def install(services: Services) -> None:
    def ask(entry: Entry) -> None:
        from gazecast.viewer.qt.statistics.docks import runner_for

        runner_for(services, entry).ask()

    def reopen(entry: Entry, state: dict[str, Any]) -> None:
        from gazecast.viewer.qt.statistics.docks import runner_for

        runner_for(services, entry).reopen(state)

    services.docks.reopeners |= {entry.section: partial(reopen, entry) for entry in CATALOGUE}
    services.commands.add(
        Command(
            "View",
            "Participants and trials",
            partial(open_roster, services),
            icon="table-account",
            needs=has_fixations,
            dock="roster",
            starts_group=True,
        ),
        *(
            Command(
                "Analysis",
                f"{entry.title}…",
                partial(ask, entry),
                entry.shortcut,
                entry.icon,
                needs=_NEEDS[entry.needs],
                starts_group=entry.starts_group,
            )
            for entry in CATALOGUE
        ),
    )


def open_roster(services: Services) -> None:
    from gazecast.viewer.qt.roster import show_roster

    show_roster(services)
