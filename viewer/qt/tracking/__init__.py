"""The Recordings menu, with its docks and the import wizard."""

import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazecast.analysis.files.input import entry_named
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.commands import Command, has_fixations

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window


def names_recordings(study: Study) -> bool:
    return "recordings" in study.settings.tracking or entry_named(study.path, "recordings").is_dir()


def install(window: "Window") -> None:
    def command(title: str, target: str, **options: Any) -> Command:
        return Command("Recordings", title, functools.partial(_call, target, window), **options)

    window.commands.add(
        command("Import wizard…", "wizard.open_wizard", shortcut="Ctrl+I", icon="import"),
        command("Import again", "actions.import_again", needs=names_recordings),
        command("Samples and fixations", "samples.show_study", needs=names_recordings, starts_group=True),
        command("Calibrations", "calibrations.show_study", needs=names_recordings, icon="target"),
        command("Data quality", "quality.show_quality", needs=has_fixations, icon="clipboard-check-outline"),
        command("Open a recording…", "actions.ask_recording", starts_group=True),
        command("Open a table of samples…", "actions.ask_table"),
        command("Markers to print…", "actions.ask_markers", icon="qrcode", starts_group=True),
    )

    def offer_import() -> None:
        if (study := window.session.study) and not has_fixations(study) and names_recordings(study):
            window.banner.say(
                "This study's recordings are not imported yet: choose Recordings › Import wizard.", "notice"
            )

    window.session.events.study.connect(offer_import)


def open_recording(window: "Window", path: Path) -> None:
    _call("samples.show_recording", window, path)


def _call(target: str, *arguments: object) -> None:
    module, function = target.split(".")
    getattr(importlib.import_module(f"{__name__}.{module}"), function)(*arguments)
