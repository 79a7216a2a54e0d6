"""The File, View and Help menus."""

from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QMenu

from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.viewer.qt.commands import Command, any_study, has_fixations
from gazecast.viewer.qt.widgets import column, holding, label
from gazecast.viewer.state.colours import DARK, LIGHT

if TYPE_CHECKING:
    from gazecast.viewer.qt.window import Window

_MOUSE = {
    "Drag": "Turn the object",
    "Right-drag or Shift-drag": "Move it sideways",
    "Wheel": "Zoom",
    "Double-click": "Centre that point",
    "Click": "Select a fixation",
}


def install(window: "Window") -> None:
    session, add = window.session, window.commands.add

    def open_folder() -> None:
        if folder := QFileDialog.getExistingDirectory(window, "Open a study or a recording"):
            window.opener.open(Path(folder))

    def open_file() -> None:
        kinds = f"Meshes ({' '.join(f'*{suffix}' for suffix in MESH_SUFFIXES)});;All files (*)"
        if name := QFileDialog.getOpenFileName(window, "Open a mesh", filter=kinds)[0]:
            window.opener.open(Path(name))

    def toggle_points() -> None:
        appearance = session.look.appearance
        session.look = session.look.changed(
            appearance=appearance.changed(fixation_points=not appearance.fixation_points)
        )

    def look_from(which: str) -> None:
        if session.content and (camera := getattr(session.content, which)):
            session.camera = camera

    add(
        Command("File", "Open study…", open_folder, "Ctrl+O", "folder-open-outline", "Open"),
        Command("File", "Open mesh…", open_file, "Ctrl+Shift+O", "cube-outline"),
        Command("File", "Open the demo", lambda: window.opener.open(None)),
    )
    recent = window.commands.menus["File"].addMenu("Open recent")
    recent.aboutToShow.connect(lambda: _fill_recent(window, recent))
    add(
        Command(
            "File",
            "Check the study",
            lambda: _check_study(window),
            "Ctrl+K",
            "clipboard-check-outline",
            needs=any_study,
        ),
        Command(
            "View",
            "Reset the camera",
            lambda: look_from("home"),
            "R",
            "image-filter-center-focus",
            "Reset",
            any_study,
            starts_group=True,
        ),
        Command(
            "View",
            "Look from the observer's eye",
            lambda: look_from("from_eye"),
            "E",
            "eye-outline",
            "Observer's eye",
            has_fixations,
        ),
        Command(
            "View",
            "Fixation points",
            toggle_points,
            "F",
            "scatter-plot-outline",
            "Fixations",
            has_fixations,
            lambda: session.look.appearance.fixation_points,
        ),
        Command(
            "View", "Add a view", session.add_panel, "Ctrl++", "view-grid-plus-outline", "Add view", any_study
        ),
        Command("View", "Gaze beside saliency", session.show_first_maps, "G", needs=any_study),
        Command("View", "Remove the last view", session.remove_panel, "Ctrl+-", needs=any_study),
        Command(
            "View",
            "Next object",
            lambda: session.step_object(1),
            "PgDown",
            needs=any_study,
            starts_group=True,
        ),
        Command("View", "Previous object", lambda: session.step_object(-1), "PgUp", needs=any_study),
        Command(
            "View",
            "Dark theme",
            lambda: setattr(session, "theme", LIGHT if session.theme is DARK else DARK),
            "Ctrl+D",
            is_on=lambda: session.theme is DARK,
            starts_group=True,
        ),
        Command("View", "Reset the layout", window.docks.reset),
        Command("Help", "Mouse and shortcuts", lambda: _list_shortcuts(window), "F1", "keyboard-outline"),
        Command(
            "Help",
            "About Gazecast",
            lambda: window.announce(f"Gazecast {version('gazecast')}, under the MIT licence"),
        ),
    )


def install_last(window: "Window") -> None:
    """What stands at the end of its menu, after every feature's commands."""
    window.commands.add(
        Command("Edit", "Cancel the running job", window.job_status.cancel, "Esc", starts_group=True),
        Command("File", "Quit", window.close, "Ctrl+Q", starts_group=True),
    )
    window.commands.menus["View"].addSeparator()
    window.commands.menus["View"].addMenu(window.docks.menu)


def _fill_recent(window: "Window", menu: QMenu) -> None:
    menu.clear()
    for path in window.opener.recent():
        menu.addAction(str(path).replace("&", "&&"), partial(window.opener.open, path))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)


def _check_study(window: "Window") -> None:
    import polars as pl

    from gazecast.analysis.gaze.overview import Overview, overview
    from gazecast.viewer.qt.results import ResultView

    def show(found: Overview) -> None:
        view = ResultView(window, "study", lambda: None)
        view.verdict.setText(
            f"{len(found.errors)} files cannot be used." if found.errors else "Every file can be read."
        )
        view.add_table("Objects").set_table(found.table)
        findings = view.add_table(f"Findings ({len(found.errors) + len(found.notes)})")
        findings.set_table(pl.DataFrame({"finding": found.errors + found.notes}))
        view.tabs.setCurrentIndex(bool(found.errors))
        window.docks.show("check", "Study check", view)

    study = window.study
    window.jobs.start(
        "check", "Checking the study", lambda progress: overview(study, progress), show, owner=window
    )


def _list_shortcuts(window: "Window") -> None:
    import polars as pl

    from gazecast.viewer.qt.results import TableView

    keys = _MOUSE | {
        command.shortcut: command.title for command in window.commands.actions if command.shortcut
    }
    table = TableView()
    table.set_table(pl.DataFrame({"input": list(keys), "effect": list(keys.values())}))
    hint = label("Drop a study's folder, a mesh or a recording on the window to open it.", "muted", wrap=True)
    window.docks.show("shortcuts", "Mouse and shortcuts", holding(column(hint, table, margin=6)))
