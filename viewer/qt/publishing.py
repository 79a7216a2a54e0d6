"""The export commands of the File menu."""

from pathlib import Path
from typing import TYPE_CHECKING

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.gaze.mapping import map_fixations
from gazecast.viewer.qt.commands import Command, any_study, has_fixations
from gazecast.viewer.qt.widgets import copy_picture
from gazecast.viewer.state.content import Content

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window


def install(window: "Window") -> None:
    window.commands.add(
        Command(
            "File",
            "Export figure…",
            lambda: _export_figure(window),
            "Ctrl+E",
            "image-outline",
            "Figure",
            any_study,
            starts_group=True,
        ),
        Command(
            "File",
            "Export video…",
            lambda: _export_video(window),
            "Ctrl+Shift+E",
            "movie-open-outline",
            needs=any_study,
        ),
        Command(
            "File",
            "Write report…",
            lambda: _write_report(window),
            "Ctrl+P",
            "file-document-outline",
            "Report",
            any_study,
        ),
        Command("File", "Export coloured mesh…", lambda: _export_mesh(window), needs=any_study),
        Command("File", "Export map values…", lambda: _export_values(window), needs=any_study),
        Command("File", "Export mapped fixations…", lambda: _export_fixations(window), needs=has_fixations),
        Command(
            "Edit",
            "Copy the views as a picture",
            lambda: _copy_views(window),
            "Ctrl+Shift+C",
            "content-copy",
            needs=any_study,
        ),
    )


def shown_content(window: "Window") -> Content:
    if window.session.content is None:
        raise GazecastError("There is nothing on screen to export yet.")
    return window.session.content


def _export_figure(window: "Window") -> None:
    from gazecast.viewer.qt.figure_dialog import FigureDialog

    FigureDialog(window, shown_content(window)).open()


def _export_video(window: "Window") -> None:
    from gazecast.viewer.export.video import write_video
    from gazecast.viewer.qt.forms import ParameterDialog
    from gazecast.viewer.state.figure_spec import VIDEO_SUFFIXES, Film

    content, player = shown_content(window), window.docks.widget("timeline")
    first = Film(turntable=len(content.gaze) == 0, width_px=1280, **getattr(player, "film_settings", {}))

    def export(film: Film) -> None:
        # The camera on screen, unless another vantage is asked for or the film follows a head.
        on_screen = film.turntable or (
            "vantage" in first.model_fields_set and film.vantage == first.vantage != "eye"
        )
        arguments = content.study, content.object_name, content.look, film
        camera = window.session.camera if on_screen else None
        window.export(
            f"{content.object_name}-{'turntable' if film.turntable else 'replay'}",
            VIDEO_SUFFIXES,
            lambda path, progress: window.exporter.run(
                write_video, *arguments, path, camera, progress=progress
            ),
        )

    ParameterDialog(
        window, "Export video", "An MP4 or a GIF of the views on screen.", first, export, verb="Export…"
    )


def _write_report(window: "Window") -> None:
    """With the controls' parameters, and each analysis as it was last run."""
    from gazecast.viewer.export.report import write_report
    from gazecast.viewer.qt.statistics.docks import DOCKS

    study = window.study
    given = [
        window.session.look.parameters,
        *(DOCKS[key].next_parameters(window) for key in ("consistency", "permutation", "scores")),
    ]
    window.export(
        f"{study.name}-report",
        (".html",),
        lambda path, progress: window.exporter.run(write_report, study, path, given, progress=progress),
    )


def _export_mesh(window: "Window") -> None:
    """The first view that shows a map."""
    from gazecast.viewer.export.meshes import COLOURED_SUFFIXES, write_coloured_mesh

    content = shown_content(window)
    panel = next((panel for panel in content.panels if panel.map.quantity), content.panels[0])

    def write(path: Path, _: Progress) -> None:
        mesh_file, simulated = content.study.mesh_file(content.object_name), content.study.settings.simulated
        write_coloured_mesh(path, mesh_file, panel.map, panel.scale, simulated=simulated)

    window.export(f"{content.object_name}-{panel.map.title}", COLOURED_SUFFIXES, write)


def _export_values(window: "Window") -> None:
    """Every view's map, as one row per view and vertex of the file."""
    import polars as pl

    from gazecast.analysis.files.tables import write_table

    content = shown_content(window)

    def write(path: Path, _: Progress) -> None:
        mesh_file = content.study.mesh_file(content.object_name)
        tables = [
            pl.DataFrame(
                {
                    "map": panel.map.title,
                    "selection": panel.caption,
                    "value": mesh_file.in_file_order(panel.map.values),
                }
            ).with_row_index("vertex")
            for panel in content.panels
            if panel.map.quantity
        ]
        if not tables:
            raise GazecastError("No view shows a map with values.")
        write_table(path, pl.concat(tables))

    window.export(f"{content.object_name}-maps", (".csv",), write)


def _export_fixations(window: "Window") -> None:
    from gazecast.analysis.files.tables import write_table

    study, parameters = window.study, window.session.look.parameters
    window.export(
        "mapped-fixations",
        (".csv",),
        lambda path, progress: write_table(path, map_fixations(study, parameters, progress)),
    )


def _copy_views(window: "Window") -> None:
    copy_picture(window.stage, simulated=window.study.settings.simulated)
    window.announce("Copied the views")
