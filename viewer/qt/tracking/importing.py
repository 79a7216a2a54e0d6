"""Importing a study's recordings again, showing what an import gave, and exporting its samples."""

from gazecast.analysis.core.errors import counted, joined
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.files.tables import write_table
from gazecast.analysis.tracking.importing.importer import Imported, import_study
from gazecast.analysis.tracking.importing.samples import samples_and_problems
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.tracking.actions import first_few
from gazecast.viewer.qt.tracking.quality import show_quality
from gazecast.viewer.qt.tracking.wording import in_wizard_words


def import_again(services: Services) -> None:
    study = services.study
    services.jobs.start(
        "import",
        "Importing",
        lambda progress: import_study(study, None, progress),
        lambda done: show_import(services, done),
        lambda message: services.show_error(in_wizard_words(message)),
        owner=services,
    )


def show_import(services: Services, result: Imported) -> None:
    """Open the imported study, with its quality if anything was left out."""
    services.banner.hide()
    services.session.open(result.study)
    kept = f"; the earlier file is now {result.backup.name}" if result.backup else ""
    services.announce(f"Imported {counted(len(result.study.fixations), 'fixation')}{kept}")
    if result.problems():
        show_quality(services)
    if messages := [*result.problems(), *result.additions, *result.unused]:
        text = first_few(messages, 3) + (
            " The import wizard's last page lists all." if len(messages) > 3 else ""
        )
        services.banner.say(in_wizard_words(text), "warning" if result.problems() else "notice")


def export_samples(services: Services) -> None:
    """Write the samples of the trials that are selected."""
    study, selection = services.study, services.session.look.selection
    if not (path := services.ask_export_path("samples", (".csv",))):
        return

    def write(progress: Progress) -> tuple[int, list[str]]:
        table, problems = samples_and_problems(study, None, progress, selection)
        write_table(path, table)
        return len(table), problems

    def report(written: tuple[int, list[str]]) -> None:
        count, problems = written
        services.announce(joined(f"Wrote {counted(count, 'sample')} to {path}", selection.caption()))
        if problems:
            services.banner.say(first_few(problems))

    services.jobs.start(
        f"export {path}", "Mapping the samples", write, report, owner=services, outlives_study=True
    )
