import shutil

import numpy as np
import polars as pl
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QMessageBox, QPushButton
from tracker_files import PLACES_DEG, scanpath, write_angles, write_csv

from gazecast.analysis.core.arrays import angle_deg
from gazecast.analysis.simulator.raw_truth import recovery
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.readers.columns import read_columns
from gazecast.viewer.qt.tracking import actions
from gazecast.viewer.state.colours import DARK

VERMILION, CYAN = (213, 94, 0), (0, 220, 255)


def count(ui, widget, rgb):
    ui.wait()
    return int((np.abs(ui.pixels(widget) - rgb).sum(axis=-1) < 40).sum())


def press(ui, parent, title):
    next(b for b in parent.findChildren(QPushButton) if b.text().startswith(title) and b.isVisible()).click()
    ui.wait()


def click(ui, picture, x, y):
    for kind in ("press", "release"):
        ui.mouse(kind, picture.placing().map(QPointF(x, y)), widget=picture)
    ui.wait()


def test_the_wizard_takes_an_empty_folder_to_a_heat_map(ui, clean_raw, tmp_path, monkeypatch):
    folder, truth = tmp_path / "new", open_study(clean_raw)
    folder.mkdir()
    folders = iter([folder, clean_raw / "recordings"])
    monkeypatch.setattr(actions, "ask_folder", lambda *_: next(folders))
    monkeypatch.setattr(actions, "ask_files", lambda *_: [clean_raw / "meshes" / "cat.ply"])
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    recordings, _, trials, calibration, pose, placement, outline, summary = wizard.pages
    assert not wizard.next_button.isEnabled()
    press(ui, wizard, "Choose")
    press(ui, wizard, "Add a folder")
    assert "1280 × 720" in recordings.about.toPlainText()
    press(ui, wizard, "Next")
    press(ui, wizard, "Add meshes")
    press(ui, wizard, "Next")
    assert (
        trials.table.table["object", "view"].rows() == [("cat", "left")] and "'owl'" in wizard.banner.message
    )
    press(ui, wizard, "Next")
    assert calibration.view.verdict.text().startswith("2 of 2 blocks within 1.5°")
    press(ui, wizard, "Next")
    assert pose.verdict.text() == "Markers give the pose in 1 recording." and pose.markers.isVisible()
    press(ui, wizard, "Next")
    assert "not placed" in placement.subject.currentText()
    true_place = truth.settings.placement("cat", "left")
    placement.scale.setValue(true_place.scale)
    ui.wait()
    for way in ([0, 1, 0], [1, -1, 0], [-1, -1, 0], [0, 0, 1]):
        points = placement.drawn.portrait_points
        row, column = np.unravel_index(np.nanargmax(points @ way), points.shape[:2])
        click(ui, placement.model, column, row)
        click(ui, placement.video, *placement.drawn.view.pixels(true_place.to_world(points[row, column])))
    np.testing.assert_allclose(placement.placement.rotation_deg, true_place.rotation_deg, atol=0.3)
    np.testing.assert_allclose(placement.placement.translation, true_place.translation, atol=0.5)
    assert count(ui, placement.video, CYAN) > 200
    press(ui, wizard, "Next")
    assert outline.review.found > 0.9 and count(ui, outline.video, CYAN) > 100
    press(ui, wizard, "Next")
    assert "100% land" in summary.verdict.text() and not list(folder.iterdir())
    press(ui, wizard, "Import")
    assert ui.session.study.path == folder and ui.session.look.panels[0].name == "gaze"
    assert (np.ptp(ui.view_pixels(0), axis=-1) > 60).sum() > 500
    ui.session.theme = DARK  # The closed wizard's plots must not trip over this.
    shutil.copy(clean_raw / "planted.csv", folder)
    assert recovery(open_study(folder))["recovered_deg"].median() < 0.05
    assert str(clean_raw) not in (folder / "study.toml").read_text()


def test_cancelling_the_wizard_asks_and_writes_nothing(ui, chin_rest, monkeypatch):
    before = sorted(chin_rest.rglob("*")), (chin_rest / "study.toml").read_text()
    ui.open(chin_rest)
    assert "not imported yet" in ui.window.banner.message
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    wizard.pages[0].table.item(0, 0).setText("anna")
    for _ in range(4):
        press(ui, wizard, "Next")
    wizard.pages[4].distance.setValue(700)
    for _ in range(2):
        press(ui, wizard, "Next")
    assert (
        set(wizard.pages[-1].table.table["observer"]) == {"=b"}
        and "recordings/007.csv" in wizard.banner.message
    )
    answers = iter([QMessageBox.StandardButton.Cancel, QMessageBox.StandardButton.Discard])
    monkeypatch.setattr(QMessageBox, "question", lambda *_: next(answers))
    ui.qtbot.keyClick(wizard, Qt.Key.Key_Escape)
    assert wizard.isVisible()
    press(ui, wizard, "Cancel")
    assert (sorted(chin_rest.rglob("*")), (chin_rest / "study.toml").read_text()) == before


def test_the_dock_follows_the_sliders(ui, tmp_path):
    ui.open(write_angles(tmp_path / "$a_b$.csv"))
    view = ui.window.docks.widget("samples")
    assert view.summary.text().startswith("6 fixations")
    before = count(ui, view.canvas, VERMILION)
    view.controls.detector.setCurrentIndex(1)
    ui.qtbot.keyClick(view.controls.sliders["radius_deg"], Qt.Key.Key_End)
    ui.wait()
    assert len(view.found) == 6 and view.controls.parameters.radius_deg == 3
    write_csv(
        tmp_path / "near.csv",
        time_s=scanpath()[0],
        x_deg=np.repeat(PLACES_DEG[:, 0] / 10, 100),
        y_deg=np.zeros(600),
    )
    ui.open(tmp_path / "near.csv")
    assert len(view.found) == 1 and 0 < count(ui, view.canvas, VERMILION) < before
    view.controls.sliders["radius_deg"].setValue(300)
    ui.wait()
    assert len(view.found) == 6


def test_unknown_columns_are_mapped_in_a_dialog_and_saved(ui, tmp_path, monkeypatch):
    time_s, directions = scanpath()
    ui.open(
        write_csv(
            tmp_path / "lab.csv",
            tick=1000 * time_s,
            a=directions[:, 0],
            b=-directions[:, 1],
            c=directions[:, 2],
        )
    )
    dialog = ui.dialog()
    assert not dialog.use_button.isEnabled()
    dialog.kind.setCurrentText("rays")
    for name, values in {
        "time": ["tick"],
        "time_unit": ["ms"],
        "direction": "abc",
        "axes": ["right up forward"],
    }.items():
        for editor, value in zip(dialog.editors[name], values, strict=False):
            editor.setCurrentIndex(editor.findData(value))
    ui.wait()
    assert "200 Hz" in dialog.outcome.text()
    monkeypatch.setattr("gazecast.viewer.qt.widgets.ask_save_path", lambda *_: tmp_path / "lab.toml")
    press(ui, dialog, "Save mapping")
    press(ui, dialog, "Use")
    assert angle_deg(ui.window.docks.widget("samples").found.directions, directions[::100]).max() < 1e-6
    assert read_columns(tmp_path / "lab.toml").direction == ("a", "b", "c")


def test_quality_dock_excludes_and_takes_back(ui, chin_rest):
    def views_behind_the_dock():
        ui.window.docks.show_views()
        ui.wait()
        pixels = ui.view_pixels(0)
        ui.menu("Recordings", "Data quality")
        return pixels

    ui.open(chin_rest)
    ui.menu("Recordings", "Import again")
    ui.action("Recordings", "Data quality").trigger()
    assert not ui.window.docks.widget("quality").include_button.isEnabled()  # Its tables are still empty.
    ui.wait()
    view, before = ui.window.docks.widget("quality"), views_behind_the_dock()
    assert not view.exclude_button.isEnabled()
    press(ui, view, "Exclude by limits")
    ui.accept()
    assert view.trials.table.filter("excluded")["observer", "object"].rows() == [("=b", "wall")]
    view.observers.selectAll()
    press(ui, view, "Exclude")
    assert not open_study(chin_rest).included.any()
    assert (np.abs(views_behind_the_dock() - before).max(axis=2) > 40).sum() > 200
    view.observers.selectAll()
    press(ui, view, "Include")
    assert open_study(chin_rest).included.all() and view.verdict.text().endswith("0 excluded")
    view.tabs.setCurrentWidget(view.canvas)
    assert count(ui, view.canvas, (76, 156, 201)) > 20


def test_a_studys_trials_calibrations_and_markers(ui, raw, tmp_path):
    ui.open(raw)
    ui.menu("Recordings", "Calibrations")
    assert count(ui, ui.window.docks.widget("calibrations").canvas, (0, 114, 178)) > 100
    ui.menu("Recordings", "Samples and fixations")
    view = ui.window.docks.widget("samples")
    view.controls.sliders["min_duration_s"].setValue(300)
    press(ui, view, "Import with these")
    study = open_study(raw)
    assert (study.fixations.object == "cat").sum() == len(
        view.found
    ) and study.fixations.duration_s.min() >= 0.3
    ui.will_save_as(tmp_path / "m.pdf")
    ui.menu("Recordings", "Markers to print")
    ui.accept()
    assert (tmp_path / "m.pdf").read_bytes().startswith(b"%PDF")


def test_every_real_recording_opens(ui, data):
    for path in sorted((data / "trackers").iterdir()):
        ui.open(path)
        view = ui.window.docks.widget("samples")
        assert not ui.window.banner.message and view.chooser.currentText() == path.name
        assert len(view.found) > 10 and count(ui, view.canvas, VERMILION) > 30


def test_the_wizard_places_a_scene_and_names_what_it_does_not_use(ui, chin_rest, tmp_path):
    (chin_rest / "study.toml").write_text('[tracking]\npose = "fixed"\nhead_mm = [0, 0, 700]\n')
    (chin_rest / "trials.csv").write_text("object,start_s,end_s,task\nwall,0,3,find\ndoor,0,3,find\n")
    (chin_rest / "recordings" / "notes.docx").write_text("Went well.")
    ui.open(chin_rest)
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    _, _, trials, _, _, placement, _, summary = wizard.pages
    for _ in range(6):
        press(ui, wizard, "Next")
    assert trials.table.table["object", "task"].rows() == [("door+wall", "find")] * 2
    assert "stand in the same place" in wizard.banner.message
    press(ui, wizard, "Back")
    assert placement.subject.currentText() == "door, in door+wall (not placed)"
    placement.shift[0].setValue(500)
    ui.wait()
    placement.shift[2].setValue(10)
    press(ui, wizard, "Next")
    assert "notes.docx" in summary.notes.toPlainText() and "gains the scene" in summary.notes.toPlainText()
    press(ui, wizard, "Import")
    assert (
        ui.session.study.scenes == {"door+wall": ("door", "wall")}
        and "notes.docx" in ui.window.banner.message
    )
    ui.session.select(observer=("007",))
    ui.will_save_as(tmp_path / "samples.csv")
    ui.menu("Recordings", "Export samples")
    ui.wait()
    assert pl.read_csv(tmp_path / "samples.csv")["object"].to_list()[::100] == [
        "wall",
        "door",
        "wall",
        "wall",
        "door",
        "wall",
    ]


def test_a_table_of_several_people_shows_each(ui, tmp_path):
    one = pl.read_csv(write_angles(tmp_path / "all.csv"))
    parts = [
        one.head(rows).with_columns(observer=pl.lit(name)) for name, rows in (("anna", 600), ("bo", 200))
    ]
    pl.concat(parts).write_csv(tmp_path / "all.csv")
    ui.open(tmp_path / "all.csv")
    view = ui.window.docks.widget("samples")
    view.chooser.setCurrentText("bo")
    ui.wait()
    assert view.chooser.count() == 2 and len(view.found) == 2
