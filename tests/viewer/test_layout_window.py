import json
import shutil

import numpy as np
import pytest
from pictures import covered
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLabel, QPushButton
from shapes import look, make_study, plane, sphere

from gazecast.viewer.qt.docks import APART, BOTTOM, CENTRE, RIGHT
from gazecast.viewer.state.workspace import workspace_path

SHEET = plane(np.linspace(-80, 80, 41))
TITLES = ["Consistency test", "Permutation test", "Scores", "Regions of interest", "Model leaderboard"]


def restart(ui, path=None):
    ui.window.close()
    ui.start()
    ui.window.resume.begin(path)
    ui.wait()


def test_five_results_keep_their_names_and_leave_the_controls_and_the_views_in_sight(ui, tmp_path):
    ui.open(make_study(tmp_path / "one", SHEET, [look((40, 30, 0))]).path)
    window, docks = ui.window, ui.window.docks
    first = window.stage.size(), docks.get("controls").size()
    for title in TITLES:
        docks.show(title, title, QLabel("far too wide " * 100))
    docks.set_height(docks.show("tall", "Tall", QLabel("line\n" * 100), BOTTOM), 700)
    ui.wait()
    assert window.size().toTuple() == (1366, 768)
    assert window.stage.width() >= 480 and window.stage.height() >= 340
    assert docks.get("controls").isVisible() and docks.get("controls").size() == first[1]
    for tab, title in zip(docks.panes[RIGHT].tabs, TITLES, strict=True):
        assert tab.visibleRegion().boundingRect().width() > tab.fontMetrics().horizontalAdvance(title)
    ui.qtbot.mouseClick(docks.panes[RIGHT].tabs[2], Qt.LeftButton)
    assert [title for title in TITLES if docks.get(title).isVisible()] == ["Scores"]

    docks.move(docks.get("Scores"), CENTRE)
    docks.move(docks.get(TITLES[0]), APART)
    ui.wait()
    assert docks.get("Scores").width() > 900 and not window.stage.isVisible()
    assert docks.get(TITLES[0]).window() is not window
    docks.panes[CENTRE].header.findChild(QPushButton).click()
    assert window.stage.isVisible()
    ui.menu("View", "Study dock")
    ui.menu("View", "Reset the layout")
    assert (window.stage.size(), docks.get("controls").size()) == first
    assert [dock.key for dock in docks.opened()] == ["browser", "controls"]

    docks.show("Scores", "Scores", QLabel())
    ui.open(make_study(tmp_path / "other", SHEET).path)
    assert not docks.is_open("Scores")


def test_a_restart_returns_to_all_that_was_left_and_writes_nothing_into_the_study(ui, small_demo):
    files = {path: path.stat().st_mtime_ns for path in small_demo.path.rglob("*")}
    ui.open(small_demo.path)
    ui.menu("View", "Next object")
    ui.menu("View", "Add a view")
    ui.session.select(observer=("p02", "p03"), end_s=2.5)
    ui.menu("View", "Table of fixations")
    ui.menu("Analysis", "Feature contributions")
    ui.menu("View", "Add a view")
    ui.window.docks.get("fixation-table").raise_()
    ui.session.camera = ui.session.camera.orbited(40, 10).zoomed(1.3)
    ui.wait()
    left = ui.session.look, ui.session.camera, ui.window.docks.opened()
    picture = ui.view_pixels(0)
    restart(ui)
    assert ui.session.object_name == "cat" and ui.window.banner.message == ""
    assert (ui.session.look, ui.session.camera, ui.window.docks.opened()) == left
    assert np.abs(ui.view_pixels(0) - picture).mean() < 1
    assert not ui.action("Edit", "Undo").isEnabled()
    assert {path: path.stat().st_mtime_ns for path in small_demo.path.rglob("*")} == files


def test_a_damaged_store_and_a_moved_study_start_with_a_sentence(ui, tmp_path):
    folder = make_study(tmp_path / "study", SHEET, [look((40, 30, 0))]).path
    ui.open(folder)
    ui.window.close()
    whole = workspace_path().read_text()
    stored = json.loads(whole)
    stored["study"]["look"] = {"panels": []}
    stored["study"]["camera"]["position"] = stored["study"]["camera"]["target"]
    for text, said in (
        (whole[:50], "starts afresh"),
        (whole.replace('"version": 1', '"version": 2'), "newer Gazecast"),
        (json.dumps(stored), "could not be set"),
    ):
        workspace_path().write_text(text)
        restart(ui, folder)
        assert said in ui.window.banner.message and covered(ui.view_pixels(0)).mean() > 0.2
        ui.window.close()
    shutil.move(folder, tmp_path / "elsewhere")
    restart(ui)
    assert str(folder) in ui.window.banner.message and "unplugged" in ui.window.banner.message
    assert ui.window.stage.placard.message == "No study is open"


def test_an_empty_or_loading_view_says_so(ui, tmp_path):
    placard = ui.window.stage.placard
    assert placard.message == "No study is open"
    ui.window.opener.open(make_study(tmp_path / "study", SHEET, [look((40, 30, 0))]).path)
    assert placard.message == "Opening study…"
    ui.wait()
    assert placard.message == ""
    ui.session.select(start_s=50.0)
    ui.wait()
    assert any(
        text.text().startswith("No map: choose other") for text in ui.window.stage.findChildren(QLabel)
    )


@pytest.mark.parametrize(("up", "front"), [("y", (0, 0, 1)), ("z", (0, -1, 0))])
def test_sides_honour_the_up_axis_and_the_scale_bar_is_true(ui, tmp_path, up, front):
    study = make_study(tmp_path / "study", {"ball": sphere(subdivisions=2)})
    ui.open(study.save_settings({("meshes", "ball", "up"): up, ("units",): "mm"}).path)
    stage, above = ui.window.stage, np.eye(3)["xyz".index(up)]
    for title, towards_camera in (
        ("Top", above),
        ("Right", (1, 0, 0)),
        ("Right", (-1, 0, 0)),
        ("Front", front),
    ):
        ui.menu("View", title)
        assert -ui.session.camera.frame[2] == pytest.approx(towards_camera, abs=0.01)
    assert ui.session.camera.frame[1] == pytest.approx(above)
    length, units = stage.scale_bar.text.split()
    drawn = ui.position_of((float(length), 0, 0)) - ui.position_of((0, 0, 0))
    assert units == "mm" and stage.scale_bar.length_px == pytest.approx(drawn.x(), abs=0.5)
    tip = stage.gizmo.tips["x"].toPoint()
    assert (tip - stage.gizmo.rect().center() - QPoint(24, 0)).manhattanLength() <= 2
    ui.qtbot.mouseClick(stage.gizmo, Qt.LeftButton, pos=tip)
    assert -ui.session.camera.frame[2] == pytest.approx((1, 0, 0))


def test_views_of_a_large_mesh_come_to_rest_one_after_the_other(ui, tmp_path, monkeypatch):
    monkeypatch.setattr("gazecast.viewer.qt.stage._SMOOTH_FRAME_S", 0)
    ui.open(make_study(tmp_path / "small", sphere(5.0), [look((0, 0, 0))]).path)
    ui.open(make_study(tmp_path / "large", plane(np.linspace(-80, 80, 601)), [look((0, 0, 0))]).path)
    stage, in_full = ui.window.stage, []
    bodies = [view.bodies[0] for view in stage.views]
    stage.plotter.frameSwapped.connect(
        lambda: in_full.append(tuple(body.shell is body.exhibit.surface.full for body in bodies))
    )
    stage.keep_moving()
    ui.session.camera = ui.session.camera.zoomed(8)
    ui.wait()
    assert list(dict.fromkeys(in_full)) == [(False, False), (True, False), (True, True)]
