import shutil

import numpy as np
import polars as pl
import pytest
from pictures import covered
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication, QDoubleSpinBox, QPushButton, QToolButton

from gazecast.analysis.simulator.raw import write_raw_study
from gazecast.analysis.stats.consistency import ConsistencyParameters, consistency_test
from gazecast.analysis.study.regions import load_regions
from gazecast.analysis.study.study import open_study
from gazecast.viewer.state.colours import BLUE, HIT_COLOURS, rgb


def share_of(pixels, colour, tolerance=30):
    return (np.abs(pixels - rgb(colour)).sum(axis=2) < tolerance).mean()


def run(ui, title, key, **numbers):
    ui.menu("Analysis", title)
    for name, value in numbers.items():
        ui.dialog().findChild(QDoubleSpinBox, name).setValue(value)
    ui.accept()
    assert ui.window.banner.message == ""
    return ui.window.docks.widget(key)


def export(ui, dock, path):
    ui.will_save_as(path)
    next(button for button in dock.findChildren(QToolButton) if button.toolTip().startswith("Export")).click()
    ui.wait()
    return path


def test_the_consistency_dock(ui, small_demo, tmp_path):
    ui.open(small_demo.path)
    dock = run(ui, "Consistency test", "consistency", delta_deg=1.25)
    assert dock.result.table.equals(consistency_test(small_demo, ConsistencyParameters(delta_deg=1.25)).table)
    assert "first 1.5 s" in dock.caption.text() and "of 12 object views" in dock.verdict.text()
    assert share_of(ui.pixels(dock.plots["Trials"]), BLUE) > 0.2
    assert "simulated" in export(ui, dock, tmp_path / "plot.svg").read_text()
    ui.click_plot(dock.plots["Trials"], dock.plots["Trials"].figure.axes[0], 20, 4)
    assert (ui.session.object_name, ui.session.look.selection.view) == ("cat", ("left",))
    dock.tabs.setCurrentWidget(dock.matrix)
    ui.wait()
    n, m = np.argwhere(dock.result.pairs[4].mock_source >= 0)[0]
    ui.click_plot(dock.matrix, dock.matrix.figure.axes[0], m, n)
    assert [frame.maps.currentText()[-4:] for frame in ui.window.stage.frames] == ["real", "real", "mock"]
    assert all(share_of(ui.view_pixels(at), BLUE, 70) > 0.0005 for at in range(3))
    ui.menu("View", "Next object")
    assert [panel.name for panel in ui.session.look.panels] == ["gaze", "lee"]
    dock.tabs.setCurrentWidget(dock.table)
    assert pl.read_csv(export(ui, dock, tmp_path / "table.csv"))["p"].equals(dock.result.table["p"])


def test_a_result_marks_itself_stale_and_runs_again(ui, small_demo, tmp_path):
    ui.open(shutil.copytree(small_demo.path, tmp_path / "study"))
    dock = run(ui, "Consistency test", "consistency")
    assert dock.stale.message == ""
    ui.window.docks.widget("controls").findChild(QDoubleSpinBox, "cone_deg").setValue(0.3)
    assert "controls" in dock.stale.message
    dock.stale.findChild(QPushButton).click()
    ui.wait()
    dock = ui.window.docks.widget("consistency")
    assert dock.stale.message == "" and "cone 0.3°" in dock.caption.text()
    ui.session.open(ui.session.study.save_settings({("exclusions",): [{"observer": "p03"}]}))
    assert "study has changed" in dock.stale.message
    ui.menu("View", "Dark theme")  # The replaced dock must not hear of it.
    assert ui.pixels(dock.plots["Trials"])[0, 0].max() < 40


def test_the_other_analyses_draw_and_reach_the_scene(ui, small_demo):
    ui.open(small_demo.path)
    dock = run(ui, "Permutation test", "permutation", permutations=999)
    dock.on_mesh.click()
    dock.tabs.setCurrentWidget(dock.nulls)
    ui.wait()
    assert share_of(ui.pixels(dock.nulls), BLUE) > 0.03
    assert np.abs(ui.view_pixels(1)[:, :200] - ui.view_pixels(2)[:, :200]).mean() > 1
    for title, key in (("Scores", "scores"), ("Sweep", "sweep")):
        assert covered(ui.pixels(run(ui, title, key).tabs.currentWidget())).mean() > 0.05
    run(ui, "Compare groups", "compare")
    assert ui.session.content.panels[2].map.outlined.any()
    assert share_of(ui.view_pixels(2), "#101010", 90) > 0.0005


def test_six_views_with_selections_of_their_own(ui, small_demo):
    ui.open(small_demo.path)
    for _ in range(5):
        ui.menu("View", "Add a view")
    ui.window.stage.frames[2].filter.click()
    from gazecast.viewer.qt.selectors import SelectionEditor

    popup = QApplication.activePopupWidget()
    popup.findChild(SelectionEditor).observers.setCurrentRow(1)
    popup.close()
    ui.wait()
    panels = ui.session.content.panels
    assert [panel.caption for panel in panels] == ["", "", "p01", "", "", ""]
    assert panels[2].scale == panels[0].scale
    assert all(covered(ui.view_pixels(at)).mean() > 0.1 for at in range(6))


def test_replay_timeline_and_selection(ui, small_demo):
    ui.open(small_demo.path)
    finished = ui.view_pixels(0)
    ui.window.browser.selection.observers.setCurrentRow(2)
    ui.menu("View", "Table of fixations")
    ui.menu("View", "Timeline")
    player, table = ui.window.docks.widget("timeline"), ui.window.docks.widget("fixation-table")
    timeline, gaze = player.timeline, ui.session.content.gaze
    player.speed.setCurrentIndex(5)
    ui.action("View", "Play or pause").trigger()
    ui.qtbot.waitUntil(lambda: not player.playing, timeout=60_000)
    assert player.time_s == pytest.approx((gaze.fixations.onset_s + gaze.fixations.duration_s).max())
    ui.drag(QPointF(timeline.x_of(3), 8), QPointF(timeline.x_of(0), 8), timeline)
    ui.menu("View", "Next fixation")
    assert player.time_s == gaze.fixations.onset_s[0]
    assert (
        share_of(ui.view_pixels(0), HIT_COLOURS["direct"], 90)
        > 0.0005
        > share_of(finished, HIT_COLOURS["direct"], 90)
    )
    ui.drag(timeline.box_of(0, 5).center(), timeline.box_of(0, 5).center(), timeline)
    assert (
        ui.session.selected_row == gaze.rows[5] and table.view.selectionModel().selectedRows()[0].row() == 5
    )
    player.stop_button.click()
    ui.wait()
    spot = ui.position_of(gaze.points.point[0])
    ui.drag(spot, spot)
    assert ui.session.selected_row == gaze.rows[0]
    ui.drag(QPointF(timeline.x_of(1), 60), QPointF(timeline.x_of(2.5), 60), timeline)
    assert ui.session.content.panels[0].caption == "p02 · 1–2.5 s"


def test_the_scene_video_follows_the_replay(ui, tmp_path, gazecast):
    write_raw_study(tmp_path / "raw")
    gazecast("import", tmp_path / "raw")
    ui.open(tmp_path / "raw")
    ui.window.browser.selection.observers.setCurrentRow(1)
    ui.menu("View", "Next fixation")
    picture = ui.window.docks.widget("scene-video")
    first = ui.pixels(picture)
    for _ in range(3):
        ui.menu("View", "Next fixation")
    assert first.std() > 20 and np.abs(ui.pixels(picture) - first).max() > 60


def test_painting_a_region_survives_closing(ui, small_demo, tmp_path):
    ui.open(shutil.copytree(small_demo.path, tmp_path / "study"))
    ui.menu("Analysis", "Regions of interest")
    before, (start, end) = ui.view_pixels(0), (ui.position_of((x, 32, 30)) for x in (-15, 15))
    ui.mouse("move", start)
    ui.wait()
    ui.drag(start, end)
    dock = ui.window.docks.widget("painting")
    assert "'Region 1' on bust" in dock.results.verdict.text()
    assert (np.abs(ui.view_pixels(0) - before).sum(axis=2) > 60).mean() > 0.005
    ui.menu("Edit", "Undo")
    assert dock.names.count() == 0
    ui.menu("Edit", "Redo")
    dock.names.item(0).setText("eyes")
    ui.wait()
    ui.window.close()
    painted = ui.session.content.surface.mesh.vertices[
        load_regions(open_study(tmp_path / "study"), "bust")["eyes"]
    ]
    assert len(painted) > 20 and painted[:, 2].min() > 0


def test_exports_from_the_menu_and_a_cancelled_one_keeps_the_earlier_file(ui, small_demo, tmp_path):
    ui.open(small_demo.path)
    for title, name in (
        ("Export coloured mesh", "m.glb"),
        ("Export map values", "v.csv"),
        ("Export mapped", "f.csv"),
    ):
        ui.will_save_as(tmp_path / name)
        ui.menu("File", title)
        assert (tmp_path / name).stat().st_size > 10_000
    ui.menu("Edit", "Copy the views")
    assert QApplication.clipboard().image().size() == ui.window.stage.size()
    (folder := tmp_path / "videos").mkdir()
    (folder / "r.mp4").write_text("earlier")
    ui.will_save_as(folder / "r.mp4")
    ui.menu("File", "Export video")
    ui.dialog().accept()
    ui.qtbot.waitUntil(
        lambda: any(job.fraction > 0.06 for job in ui.window.jobs.running.values()), timeout=90_000
    )
    ui.qtbot.waitUntil(ui.window.job_status.isVisible)
    ui.menu("Edit", "Cancel")
    ui.qtbot.waitUntil(lambda: len(list(folder.iterdir())) == 1, timeout=30_000)
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("r.mp4", "earlier")]
