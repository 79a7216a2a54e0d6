"""The File, View and Help menus."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QHeaderView, QMenu, QSizePolicy, QToolButton, QWidget

from gazecast.analysis.core.errors import counted, listed
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.simulator.scenario_names import SCENARIOS
from gazecast.analysis.study.folder import MAP_SUFFIXES
from gazecast.analysis.study.study import Study
from gazecast.viewer.qt.commands import ICON_ONLY, Command, any_study, has_fixations
from gazecast.viewer.qt.opener import Opener
from gazecast.viewer.qt.services import Services
from gazecast.viewer.qt.widgets import column, holding, icon_button, label, tip
from gazecast.viewer.state.colours import DARK, LIGHT
from gazecast.viewer.state.sides import Side, camera_along, direction_of

_MOUSE = {
    "Drag": "Turn the object",
    "Right-drag or Shift-drag": "Move it sideways",
    "Wheel": "Zoom",
    "Double-click": "Centre that point",
    "Click an axis": "Look along it",
    "Middle-click a dock's name": "Close that dock",
    "Click": "Select a fixation, or another object of the scene",
}


def install(services: Services, opener: Opener) -> None:
    session, add = services.session, services.commands.add

    def open_folder() -> None:
        if folder := QFileDialog.getExistingDirectory(services.dialog_parent, "Open a study or a recording"):
            opener.open(Path(folder))

    def open_file() -> None:
        kinds = f"Meshes ({' '.join(f'*{suffix}' for suffix in MESH_SUFFIXES)});;All files (*)"
        if name := QFileDialog.getOpenFileName(services.dialog_parent, "Open a mesh", filter=kinds)[0]:
            opener.open(Path(name))

    def ask_map() -> None:
        kinds = f"Maps ({' '.join(f'*{suffix}' for suffix in MAP_SUFFIXES)});;All files (*)"
        mesh = services.study.files.meshes[session.object_name]
        title = f"Add a gaze map to {session.object_name}"
        if name := QFileDialog.getOpenFileName(services.dialog_parent, title, str(mesh.parent), kinds)[0]:
            _add_map(services, opener, Path(name))

    def toggle(field: str) -> None:
        appearance = session.look.appearance
        session.look = session.look.changed(
            appearance=appearance.changed(**{field: not getattr(appearance, field)})
        )

    def look_from(which: str) -> None:
        if session.content and (camera := getattr(session.content, which)):
            session.camera = camera

    def look_at(side: Side) -> None:
        if content := session.content:
            session.camera = camera_along(content, direction_of(content, side), session.camera)

    add(
        Command("File", "Open study…", open_folder, "Ctrl+O", "folder-open-outline", "Open"),
        Command("File", "Open mesh…", open_file, "Ctrl+Shift+O", "cube-outline"),
        Command("File", "Open the demo", lambda: opener.open(None)),
    )
    _add_undo(services)
    simulated = services.commands.menus["File"].addMenu("Open a simulated study")
    for scenario, title in SCENARIOS.items():
        simulated.addAction(title, partial(opener.open, None, scenario))
    recent = services.commands.menus["File"].addMenu("Open recent")
    recent.aboutToShow.connect(lambda: _fill_recent(opener, recent))
    add(
        Command("File", "Add a gaze map…", ask_map, needs=any_study, starts_group=True),
        Command(
            "File",
            "Check the study",
            lambda: _check_study(services),
            "Ctrl+K",
            "clipboard-check-outline",
            needs=any_study,
            dock="check",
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
        Command("View", "Front, then back", partial(look_at, "front"), "1", toolbar="Front", needs=any_study),
        Command(
            "View", "Right side, then left", partial(look_at, "right"), "2", toolbar="Side", needs=any_study
        ),
        Command("View", "Top, then bottom", partial(look_at, "top"), "3", toolbar="Top", needs=any_study),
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
            partial(toggle, "fixation_points"),
            "F",
            "scatter-plot-outline",
            "Fixations",
            has_fixations,
            lambda: session.look.appearance.fixation_points,
            starts_group=True,
        ),
        Command(
            "View",
            "Whole scene",
            partial(toggle, "whole_scene"),
            "S",
            "shape-outline",
            "Scene",
            lambda study: bool(study.scenes),
            lambda: bool(session.study and session.study.scenes) and session.look.appearance.whole_scene,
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
        Command("Help", "Mouse and shortcuts", lambda: _list_shortcuts(services), "F1", "keyboard-outline"),
        Command(
            "Help",
            "About Gazecast",
            lambda: services.announce(f"Gazecast {version('gazecast')}, under the MIT licence"),
        ),
    )


def open_dropped(services: Services, opener: Opener, paths: list[Path]) -> None:
    """A scan comes with its textures and perhaps a map, in any order. A table that fits the object is its map."""
    wholes = [path for path in paths if path.is_dir() or path.suffix.lower() in MESH_SUFFIXES]
    tables = [path for path in paths if path not in wholes and path.suffix.lower() in MAP_SUFFIXES]
    first, *others = [*wholes, *tables] or paths[:1]
    beside = others.pop(0) if others and others[0] in tables and first in wholes and first.is_file() else None

    def show(study: Study) -> None:
        services.session.open(study)
        if beside:
            _add_map(services, opener, beside)

    def open_otherwise(why_no_map: str) -> None:
        opener.open(first, failed=lambda cause: services.show_error(f"{cause}. As a gaze map: {why_no_map}"))

    study = services.session.study
    if first in tables and study and not has_fixations(study):
        _add_map(services, opener, first, open_otherwise)
    else:
        opener.open(first, show=show)
    if others:
        services.announce(f"One thing opens at a time. Not opened: {listed(path.name for path in others)}")


def _add_map(
    services: Services, opener: Opener, path: Path, failed: Callable[[str], object] | None = None
) -> None:
    from gazecast.viewer.qt.map_import import offer_map

    offer_map(services, opener, path, failed)


def install_last(services: Services, cancel_job: Callable[[], object], close: Callable[[], object]) -> None:
    """What stands at the end of its menu, after every feature's commands."""
    commands, docks, session = services.commands, services.docks, services.session

    def switch(key: str, title: str, shortcut: str, icon: str) -> Command:
        toggle, is_open = partial(docks.toggle, key), partial(docks.is_open, key)
        return Command("View", title, toggle, shortcut, icon, ICON_ONLY, is_on=is_open)

    analyse = icon_button("chart-box-outline", "Tests, scores and comparisons")
    analyse.setText("Analyse")
    analyse.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    analyse.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    analyse.setMenu(commands.menus["Analysis"])
    commands.toolbar.addWidget(analyse)
    spacer = QWidget()
    spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    commands.toolbar.addWidget(spacer)
    commands.menus["View"].addSeparator()
    commands.add(
        Command("Edit", "Cancel the running job", cancel_job, "Esc", starts_group=True),
        Command("File", "Quit", close, "Ctrl+Q", starts_group=True),
        Command("View", "Back to the 3D views", docks.show_views, "Ctrl+0"),
        switch("browser", "Study dock", "F2", "dock-left"),
        switch("controls", "Controls dock", "F3", "dock-right"),
    )
    commands.menus["View"].addMenu(docks.menu)
    commands.add(
        Command("View", "Reset the layout", docks.reset),
        Command(
            "View",
            "Dark theme",
            lambda: setattr(session, "theme", LIGHT if session.theme is DARK else DARK),
            "Ctrl+D",
            is_on=lambda: session.theme is DARK,
        ),
    )
    for command, action in commands.actions.items():
        if command.menu == "View" and command.needs and not command.dock:
            action.triggered.connect(docks.show_views)  # Or it would seem to do nothing.
        if command.dock:
            docks.reopeners[command.dock] = partial(_run_again, action)


def _run_again(action: QAction, _state: object) -> None:
    action.trigger()


def _add_undo(services: Services) -> None:
    stack = services.undo
    undo = Command("Edit", "Undo", stack.undo, "Ctrl+Z", "undo", ICON_ONLY)
    redo = Command("Edit", "Redo", stack.redo, "Ctrl+Shift+Z", "redo", ICON_ONLY)
    services.commands.add(undo, redo)

    def name_steps() -> None:
        for command, step in ((undo, stack.undoText()), (redo, stack.redoText())):
            action = services.commands.actions[command]
            action.setText(f"{command.title}: {step.replace('&', '&&')}" if step else command.title)
            action.setToolTip(tip(f"{command.title} {step} ({command.shortcut})"))
            action.setEnabled(bool(step))

    stack.indexChanged.connect(name_steps)
    name_steps()


def _fill_recent(opener: Opener, menu: QMenu) -> None:
    menu.clear()
    for path in opener.recent():
        menu.addAction(str(path).replace("&", "&&"), partial(opener.open, path))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)


def _check_study(services: Services) -> None:
    import polars as pl

    from gazecast.analysis.gaze.overview import Overview, overview
    from gazecast.viewer.qt.results import ResultView

    def show(found: Overview) -> None:
        view = ResultView(services, "study", lambda: None)
        view.verdict.setText(
            f"{counted(len(found.errors), 'file')} cannot be used."
            if found.errors
            else "Every file can be read."
        )
        view.add_table("Objects").set_table(found.table)
        findings = view.add_table(f"Findings ({len(found.errors) + len(found.notes)})")
        findings.set_table(pl.DataFrame({"finding": found.errors + found.notes}))
        findings.setWordWrap(True)
        findings.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        findings.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        view.tabs.setCurrentIndex(1 if found.errors else 0)
        services.docks.show("check", "Study check", view)

    study = services.study
    services.jobs.start(
        "check", "Checking the study", lambda progress: overview(study, progress), show, owner=services
    )


def _list_shortcuts(services: Services) -> None:
    import polars as pl

    from gazecast.viewer.qt.results import TableView

    keys = _MOUSE | {
        command.shortcut: command.title for command in services.commands.actions if command.shortcut
    }
    table = TableView()
    table.set_table(pl.DataFrame({"input": list(keys), "effect": list(keys.values())}))
    hint = label("Drop a study's folder, a mesh or a recording on the window to open it.", "muted", wrap=True)
    services.docks.show("shortcuts", "Mouse and shortcuts", holding(column(hint, table, margin=6)))
