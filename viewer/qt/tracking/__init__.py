"""The Recordings menu, with its docks and the import wizard."""

import functools
import importlib
from pathlib import Path
from typing import Any

from gazecast.viewer.qt.commands import Command, has_fixations, names_recordings
from gazecast.viewer.qt.services import Services


def install(services: Services) -> None:
    def command(title: str, target: str, **options: Any) -> Command:
        return Command("Recordings", title, functools.partial(_call, target, services), **options)

    services.commands.add(
        command("Import wizard…", "wizard.open_wizard", shortcut="Ctrl+I", icon="import"),
        command("Import again", "importing.import_again", needs=names_recordings),
        command("Mark trials…", "wizard.mark_trials", needs=names_recordings, starts_group=True),
        command("Review outlines…", "wizard.review_outlines", needs=names_recordings),
        command("Samples and fixations", "samples.show_study", needs=names_recordings, starts_group=True),
        command("Calibrations", "calibrations.show_study", needs=names_recordings, icon="target"),
        command(
            "Data quality",
            "quality.show_quality",
            needs=has_fixations,
            icon="clipboard-check-outline",
            dock="quality",
        ),
        command("Export samples…", "importing.export_samples", needs=names_recordings),
        command("Open a recording…", "samples.ask_recording", starts_group=True),
        command("Open a table of samples…", "samples.ask_table"),
        command("Markers to print…", "actions.ask_markers", icon="qrcode", starts_group=True),
    )

    def offer_import() -> None:
        if (study := services.session.study) and not has_fixations(study) and names_recordings(study):
            services.banner.say(
                "This study's recordings are not imported yet: choose Recordings › Import wizard.", "notice"
            )

    services.session.events.study.connect(offer_import)


def open_recording(services: Services, path: Path) -> None:
    _call("samples.show_recording", services, path)


def _call(target: str, *arguments: object) -> None:
    module, function = target.split(".")
    getattr(importlib.import_module(f"{__name__}.{module}"), function)(*arguments)
