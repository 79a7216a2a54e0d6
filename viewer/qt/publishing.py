"""The export commands of the File menu."""

from pathlib import Path

from gazecast.analysis.core.catalogue import CATALOGUE
from gazecast.analysis.core.errors import GazecastError, joined
from gazecast.analysis.core.progress import Progress
from gazecast.viewer.qt.commands import Command, any_study, has_fixations
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import copy_picture
from gazecast.viewer.state.content import Content


def install(services: Services) -> None:
    services.commands.add(
        Command(
            "File",
            "Export figure…",
            lambda: _export_figure(services),
            "Ctrl+E",
            "image-outline",
            "Figure",
            any_study,
            starts_group=True,
        ),
        Command(
            "File",
            "Export video…",
            lambda: _export_video(services),
            "Ctrl+Shift+E",
            "movie-open-outline",
            needs=any_study,
        ),
        Command(
            "File",
            "Write report…",
            lambda: _write_report(services),
            "Ctrl+P",
            "file-document-outline",
            "Report",
            any_study,
        ),
        Command("File", "Export coloured mesh…", lambda: _export_mesh(services), needs=any_study),
        Command("File", "Export map values…", lambda: _export_values(services), needs=any_study),
        Command("File", "Export mapped fixations…", lambda: _export_fixations(services), needs=has_fixations),
        Command(
            "Edit",
            "Copy the views as a picture",
            lambda: _copy_views(services),
            "Ctrl+Shift+C",
            "content-copy",
            needs=any_study,
        ),
    )


def shown_content(services: Services) -> Content:
    if services.session.content is None:
        raise GazecastError("There is nothing on screen to export yet.")
    return services.session.content


def _file_stem(content: Content) -> str:
    return joined(content.object_name, content.study.choices_for(content.object_name).part, by="-")


def _export_figure(services: Services) -> None:
    from gazecast.viewer.qt.figure_dialog import FigureDialog

    FigureDialog(services, shown_content(services)).open()


def _export_video(services: Services) -> None:
    from gazecast.viewer.export.video import write_video
    from gazecast.viewer.qt.forms import ParameterDialog
    from gazecast.viewer.state.figure_spec import VIDEO_SUFFIXES, Film

    content, player = shown_content(services), services.docks.widget("timeline")
    first = Film(turntable=len(content.gaze) == 0, width_px=1280, **getattr(player, "film_settings", {}))

    def export(film: Film) -> None:
        # The camera on screen, unless another vantage is asked for or the film follows a head.
        on_screen = film.turntable or (
            "vantage" in first.model_fields_set
            and film.hold == first.hold
            and film.vantage == first.vantage != "eye"
        )
        arguments = content.study, content.object_name, content.look, film
        camera = services.session.camera if on_screen else None
        services.export(
            f"{content.object_name}-{'turntable' if film.turntable else 'replay'}",
            VIDEO_SUFFIXES,
            lambda path, progress: services.exporter.run(
                write_video, *arguments, path, camera, progress=progress
            ),
        )

    ParameterDialog(
        services.dialog_parent,
        "Export video",
        "An MP4 or a GIF of the views on screen.",
        first,
        export,
        names=[name for name in Film.model_fields if name != "hold" or content.study.staging.motion.objects],
        verb="Export…",
    )


def _write_report(services: Services) -> None:
    """With the controls' parameters, and each open result's. The report finds the other runs itself."""
    from gazecast.analysis.stats.runs import NOT_REPEATED
    from gazecast.viewer.export.report import write_report
    from gazecast.viewer.qt.statistics.docks import runner_for

    study = services.study
    shown = [entry for entry in CATALOGUE if services.docks.widget(entry.section)]
    docks = (runner_for(services, entry).earlier for entry in shown if entry.name not in NOT_REPEATED)
    given = [services.session.look.parameters, *(dock.updated_parameters() for dock in docks if dock)]
    services.export(
        f"{study.name}-report",
        (".html",),
        lambda path, progress: services.exporter.run(write_report, study, path, given, progress=progress),
    )


def _export_mesh(services: Services) -> None:
    """The first view that shows a map."""
    from gazecast.viewer.export.meshes import COLOURED_SUFFIXES, write_coloured_mesh

    content = shown_content(services)
    panel = next((panel for panel in content.panels if panel.map.quantity), content.panels[0])

    def write(path: Path, _: Progress) -> None:
        simulated, own_colours = content.study.settings.simulated, content.look.appearance.own_colours
        write_coloured_mesh(path, panel.map, panel.scale, simulated=simulated, own_colours=own_colours)

    services.export(f"{_file_stem(content)}-{panel.map.title}", COLOURED_SUFFIXES, write)


def _export_values(services: Services) -> None:
    from gazecast.analysis.files.tables import write_table
    from gazecast.viewer.state.map_table import map_table

    content = shown_content(services)
    services.export(
        f"{_file_stem(content)}-maps", (".csv",), lambda path, _: write_table(path, map_table(content))
    )


def _export_fixations(services: Services) -> None:
    """Those that the browser and the time window choose, on every object."""
    from gazecast.analysis.files.tables import write_table
    from gazecast.analysis.study.hit_table import map_fixations

    study, parameters, selection = (
        services.study,
        services.session.look.parameters,
        services.session.look.selection,
    )
    count, total = int(selection.resolved(study.fixations).takes(study.fixations).sum()), len(study.fixations)
    caption = selection.caption()
    services.export(
        "mapped-fixations",
        (".csv",),
        lambda path, progress: write_table(
            path, map_fixations(study, parameters, progress, selection=selection)
        ),
        f"{count:,} of {total:,} fixations ({caption})" if caption else f"all {total:,} fixations",
    )


def _copy_views(services: Services) -> None:
    copy_picture(services.stage, simulated=services.study.settings.simulated)
    services.announce("Copied the views")
