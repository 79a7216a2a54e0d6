"""Importing a study's recordings again, and showing what an import gave."""

from gazecast.analysis.core.errors import counted
from gazecast.analysis.tracking.importing.importer import Imported, import_study
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tracking.quality import show_quality


def import_again(services: Services) -> None:
    study = services.study
    services.jobs.start(
        "import",
        "Importing",
        lambda progress: import_study(study, None, progress),
        lambda done: show_import(services, done),
        owner=services,
    )


def show_import(services: Services, result: Imported) -> None:
    """Open the imported study, with its quality if anything was left out."""
    services.banner.hide()
    services.session.open(result.study)
    kept = f"; the earlier file is now {result.backup.name}" if result.backup else ""
    services.announce(f"Imported {counted(len(result.study.fixations), 'fixation')}{kept}")
    if result.problems():
        show_quality(services, result.problems())
