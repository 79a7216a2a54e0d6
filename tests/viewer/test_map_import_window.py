import numpy as np
import trimesh
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog


def drop(ui, *paths):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path) for path in paths])
    ui.window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, dropped, Qt.LeftButton, Qt.NoModifier))
    ui.wait()


def mailed(folder):
    """A ball, and a table by which experts looked at its top and novices at its bottom."""
    ball = trimesh.creation.icosphere(3, radius=50)
    ball.export(folder / "ball.ply")
    rows = [f"{at + 1};{int(y > 0)};{int(y < 0)}" for at, y in enumerate(ball.vertices[:, 1])]
    (folder / "Results (final).csv").write_text("\n".join(["Nr;Experts;Novices", *rows]))
    return folder / "ball.ply", folder / "Results (final).csv"


def test_a_mailed_map_gets_onto_its_mesh_and_is_undone(ui, tmp_path, monkeypatch):
    mesh, table = mailed(tmp_path)
    ui.open(mesh)
    ui.choose(ui.window.docks.widget("controls").mesh.up, "y")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(table), ""))
    ui.menu("File", "Add a gaze map")
    dialog = ui.dialog()
    ui.choose(dialog.columns, "novices")
    assert not dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).isEnabled()
    dialog.density.click()
    ui.accept()
    assert ui.session.study.path == tmp_path and ui.session.study.choices_for("ball").up == "y"
    assert ui.session.look.panels[0].name == "gaze"
    ui.menu("View", "Front")
    top, bottom = (ui.colour_at((0, y, 40)) for y in (30, -30))
    assert np.ptp(top) < 25 and np.ptp(bottom) > 60
    ui.menu("Edit", "Undo")
    assert not ui.session.study.files.gaze_maps
    ui.menu("Edit", "Redo")
    assert ui.session.look.panels[0].name == "gaze"


def test_dropped_files_are_told_apart_in_any_order(ui, tmp_path):
    mesh, table = mailed(tmp_path)
    (tmp_path / "ball.jpg").touch()
    drop(ui, tmp_path / "ball.jpg", table, mesh)
    assert ui.session.study.path == mesh and ui.dialog().columns.count() == 2
    ui.dialog().reject()
    drop(ui, table)
    assert ui.dialog().columns.count() == 2
    ui.dialog().reject()
    assert not (tmp_path / "gaze_maps").exists()


def test_exports_start_beside_the_study_and_then_where_the_last_went(ui, tmp_path, monkeypatch):
    starts = []

    def ask(*arguments):
        starts.append(arguments[-1])
        return tmp_path / "paper" / "values.csv"

    monkeypatch.setattr("gazecast.viewer.qt.services.ask_save_path", ask)
    ui.open(mailed(tmp_path)[0])
    for _ in range(2):
        ui.menu("File", "Export map values")
    assert starts == [tmp_path, tmp_path / "paper"]


def test_the_title_and_the_badge_change_before_the_next_study_is_drawn(ui, small_demo, tmp_path):
    from gazecast.analysis.study.study import open_study

    ui.open(small_demo.path)
    ui.session.open(open_study(mailed(tmp_path)[0]))
    assert ui.window.windowTitle().startswith("ball") and not ui.window._simulated.isVisible()
    ui.wait()


def test_views_that_change_with_the_studys_files_are_no_step_of_undo(ui, tmp_path):
    mailed(tmp_path)
    ui.open(tmp_path)
    (tmp_path / "gaze_maps").mkdir()
    np.save(tmp_path / "gaze_maps" / "ball.npy", np.arange(642.0))
    ui.open(tmp_path)
    assert ui.session.look.panels[0].name == "gaze" and not ui.action("Edit", "Undo").isEnabled()
