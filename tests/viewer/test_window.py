import gc
import shutil
import subprocess
import sys
import time
import weakref

import numpy as np
import pytest
from figures import pictures_in
from pictures import covered
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QDoubleSpinBox
from shapes import look, make_study, plane, sphere

from gazecast.analysis.study.study import open_study

SHEET = plane(np.linspace(-80, 80, 81))


def test_gaze_and_saliency_show_side_by_side_and_turn_together(ui, small_demo):
    ui.open(small_demo.path)
    assert [frame.maps.currentText() for frame in ui.window.stage.frames] == [
        "Gaze preference",
        "Mesh saliency (Lee)",
    ]
    before = [ui.view_pixels(index)[:, :440] for index in (0, 1)]
    assert covered(before[0]).mean() > 0.1
    assert np.abs(before[0] - before[1]).mean() > 2
    ui.drag(QPointF(200, 300), QPointF(400, 330))
    left, right = (covered(ui.view_pixels(index)[:, :440]) for index in (0, 1))
    assert (left != right).mean() < 0.01 < (left != covered(before[0])).mean()


def test_the_hot_spot_is_drawn_where_people_looked_and_reads_out(ui, tmp_path):
    ui.open(make_study(tmp_path / "study", SHEET, [look((40, 30, 0), duration_s=1)]).path)
    spot = ui.position_of((40, 30, 0))
    box, pixels = ui.window.stage.rectangles[0], ui.view_pixels(0)
    inner = np.where(pixels[..., 0] > pixels[..., 1] + 60, 255 - pixels[..., 1], 0)
    y, x = np.argwhere(inner > inner.max() - 8).mean(axis=0)
    assert (x + box.left(), y + box.top()) == pytest.approx((spot.x(), spot.y()), abs=4)
    assert spot.x() > box.center().x() and spot.y() < box.center().y()
    ui.mouse("move", spot)
    ui.wait()
    value = float(ui.window.readout.text().split("Gaze: ")[1].split()[0])
    assert value == pytest.approx(1 / (2 * np.pi * (700 * np.radians(0.8)) ** 2), rel=0.03)


def test_controls_browser_and_menus_apply_at_once(ui, small_demo):
    ui.open(small_demo.path)
    seen = [ui.view_pixels(0)]

    def changed():
        ui.wait()
        seen.append(ui.view_pixels(0))
        return (np.abs(seen[-1] - seen[-2]).sum(axis=2) > 30).sum() > 100

    ui.window.findChild(QDoubleSpinBox, "sigma_deg").setValue(0.3)
    assert changed()
    ui.window.browser.selection.observers.setCurrentRow(2)
    assert changed() and ui.session.content.panels[0].caption == "p02"
    ui.menu("View", "Look from the observer's eye")
    assert changed() and ui.session.camera.position == pytest.approx(ui.session.content.gaze.fixations.eye[0])
    ui.menu("View", "Fixation points")
    assert changed()
    ui.menu("View", "Next object")
    assert changed() and ui.window.browser.objects.currentItem().text() == "cat"
    maps = ui.window.stage.frames[0].maps
    for name in ("difference", "mean-curvature", "lee-4"):
        maps.setCurrentIndex(maps.findData(name))
        maps.activated.emit(maps.currentIndex())
        assert changed() and not ui.session.content.panels[0].problem


def test_never_visible_differs_from_not_looked_at(ui, small_demo):
    ui.open(small_demo.path)
    front = ui.view_pixels(0)
    ui.session.camera = ui.session.camera.orbited(180, 0)
    back = ui.view_pixels(0)
    # Clay is a little warm, and the veil is cool.
    assert (
        np.median(front[covered(front)] @ (1, 0, -1)) > 5 > -10 > np.median(back[covered(back)] @ (1, 0, -1))
    )


def test_errors_show_in_the_window_and_leave_it_usable(ui, tmp_path):
    make_study(tmp_path / "study", {"a": SHEET})
    (tmp_path / "study" / "meshes" / "b.obj").write_text("v 0 0 0\nf 1 2 3\n")
    ui.open(tmp_path / "study")
    ui.menu("View", "Next object")
    assert "b.obj: face 0" in ui.window.banner.message
    assert ui.window.browser.objects.currentItem().text() == "a"
    ui.open(tmp_path / "nowhere")
    assert "no such file" in ui.window.banner.message
    assert covered(ui.view_pixels(0)).mean() > 0.2


def test_jobs_show_progress_and_can_be_cancelled(ui):
    def endless(progress):
        for _ in range(3000):
            progress(0.4, "Thinking")
            time.sleep(0.01)

    delivered = []
    ui.window.jobs.start("test", "", endless, delivered.append, owner=ui.window)
    ui.qtbot.waitUntil(ui.window.job_status.isVisible)
    ui.window.job_status.cancel_button.click()
    ui.qtbot.waitUntil(lambda: ui.window.jobs.idle, timeout=3000)
    assert delivered == [] and ui.window.banner.message == ""


def test_drop_recent_theme_and_layout_are_remembered(ui, small_demo):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(small_demo.files.meshes["cat"])])
    ui.window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, dropped, Qt.LeftButton, Qt.NoModifier))
    ui.wait()
    ui.menu("View", "Dark theme")
    ui.window.docks.get("controls").close()
    ui.window.close()
    ui.start()
    assert not ui.window.docks.get("controls").isVisible() and ui.window.browser.isVisible()
    recent = ui.action("File", "Open recent").menu()
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    ui.wait()
    assert ui.session.object_name == "cat"
    assert ui.view_pixels(0)[0, 0].max() < 40


def test_changed_files_are_read_again(ui, tmp_path):
    ui.open(make_study(tmp_path / "study", SHEET, [look((40, 30, 0))]).path)
    make_study(tmp_path / "study", SHEET, [look((40, 30, 0)), look((0, 0, 0), "p2")])
    ui.qtbot.waitUntil(lambda: len(ui.session.content.gaze) == 2, timeout=20_000)
    assert ui.window.browser.selection.observers.count() == 3


def test_a_figure_matches_the_view_and_can_be_made_again(ui, small_demo, tmp_path, gazecast):
    ui.open(shutil.copytree(small_demo.path, tmp_path / "study"))
    ui.drag(QPointF(200, 300), QPointF(320, 260))
    on_screen = ui.view_pixels(0)
    ui.menu("File", "Export figure")
    dialog = ui.dialog()
    assert (np.ptp(ui.pixels(dialog.preview), axis=2) > 40).mean() > 0.05
    dialog.findChild(QDoubleSpinBox, "dpi").setValue(120)
    dialog.save_button.click()
    ui.will_save_as(tmp_path / "first.png")
    dialog.export_button.click()
    ui.wait()
    exported = np.asarray(Image.open(tmp_path / "first.png").convert("RGB")).astype(int)

    def thumbnail(pixels):
        rows, columns = np.nonzero(covered(pixels))
        cut = pixels[rows.min() : rows.max(), columns.min() : columns.max()]
        return np.asarray(Image.fromarray(cut.astype(np.uint8)).resize((40, 40))).astype(int)

    assert np.abs(thumbnail(pictures_in(tmp_path / "first.png")[0]) - thumbnail(on_screen)).mean() < 6
    assert list(open_study(tmp_path / "study").settings.figures) == ["bust"]
    from processes import without_display

    without_display("figure", tmp_path / "study", "-o", "again.png", cwd=tmp_path)
    assert np.abs(np.asarray(Image.open(tmp_path / "again.png").convert("RGB")) - exported).mean() < 0.5


def test_real_gaze_shows(ui, data):
    for name in ("sal3d", "osie-flat"):
        ui.open(data / name)
        pixels = ui.view_pixels(0)
        assert ((pixels[..., 0] > 190) & (pixels[..., 2] < 170)).mean() > 0.002
        assert ui.window.banner.message == ""


def test_a_study_without_fixations_gets_another_model_in_each_new_view(ui, tmp_path):
    ui.open(make_study(tmp_path / "study", sphere(subdivisions=3)).path)
    ui.menu("View", "Add a view")
    assert [panel.name for panel in ui.session.look.panels] == ["shape", "learned", "lee"]


def test_a_second_launch_loads_no_heavy_library(ui, small_demo):
    ui.open(small_demo.path)
    script = f"""
import sys
from gazecast.viewer.qt.window import Window
from gazecast.analysis.study.study import open_study
from gazecast.viewer.state.content import Look, prepare
study = open_study({str(small_demo.path)!r})
prepare(study, "bust", Look.first(study))
print([name for name in ("numba", "open3d", "polars", "scipy.sparse", "trimesh", "cv2") if name in sys.modules])
"""
    for _ in range(2):
        loaded = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout
    assert loaded.strip() == "[]"


def test_earlier_studies_leave_no_surface_in_memory(ui, small_demo, tmp_path):
    surfaces = []
    for number in range(4):
        ui.open(shutil.copytree(small_demo.path, tmp_path / str(number)))
        surfaces.append(weakref.ref(ui.session.content.panels[0].exhibits[0].surface))
    gc.collect()
    assert [surface() is None for surface in surfaces[1:]] == [True, True, False]
