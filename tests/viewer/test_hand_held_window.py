import dataclasses

import numpy as np
import polars as pl
import pytest
from hand_held_fixtures import errors_deg
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QPushButton
from scipy.spatial.transform import Rotation

from gazecast.analysis.simulator.hand_held import write_hand_held_study
from gazecast.analysis.simulator.raw_session import NO_NOISE
from gazecast.analysis.study.hit_table import map_fixations
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.settings import tracking_settings
from gazecast.analysis.tracking.pose.outline.api import ObjectTrack
from gazecast.viewer.qt.tracking import actions
from gazecast.viewer.qt.tracking.quality_line import QualityLine

CYAN, YELLOW, GREEN, GAP = (0, 220, 255), (255, 210, 63), (0, 158, 115), (198, 40, 57)


def count(ui, widget, rgb):
    return int((np.abs(ui.pixels(widget) - rgb).sum(axis=-1) < 40).sum())


def press(ui, parent, *titles):
    for title in titles:
        buttons = parent.findChildren(QPushButton)
        found = next(own for own in buttons if own.text().startswith(title) and own.isVisible())
        assert found.isEnabled(), title
        found.click()
        ui.wait()


def drag_on(ui, line, from_s, to_s):
    ui.drag(*(QPointF(line.x_of(time_s), line.lane.top() + 15) for time_s in (from_s, to_s)), line)


def seek(ui, line, time_s):
    ui.qtbot.mouseClick(line, Qt.MouseButton.LeftButton, pos=QPoint(round(line.x_of(time_s)), 8))
    ui.wait()


def to_trials_page(ui, monkeypatch, folder, recording, mesh):
    folder.mkdir()
    folders = iter([folder, recording])
    monkeypatch.setattr(actions, "ask_folder", lambda *_: next(folders))
    monkeypatch.setattr(actions, "ask_files", lambda *_: [mesh])
    ui.menu("Recordings", "Import wizard")
    wizard = ui.dialog()
    press(ui, wizard, "Choose", "Add a folder", "Next", "Add meshes", "Next")
    return wizard


def test_a_hand_held_recording_goes_from_its_folder_to_a_heat_map(ui, tmp_path, monkeypatch):
    made, folder = tmp_path / "simulated", tmp_path / "new"
    small = {"trial_s": 4.0, "frame_rate_hz": 12, "scale": 0.4, "noise": NO_NOISE}
    write_hand_held_study(made, observers=1, prints=[("cat", "coloured")], **small)
    for path in (made / "recordings").rglob("annotation*"):
        path.unlink()
    wizard = to_trials_page(ui, monkeypatch, folder, made / "recordings", made / "meshes" / "cat.ply")
    _, _, trials, _, pose, placement, outline, summary = wizard.pages
    assert not wizard.banner.message and trials.recording.currentText() == "p01: no trials yet"
    press(ui, wizard, "Whole recording", "Next", "Next")
    assert "no markers or placement" in pose.verdict.text() and not pose.markers.isVisible()
    press(ui, wizard, "Next")
    assert outline.isVisible() and not placement.is_needed
    assert count(ui, outline.video, CYAN) > 200 and count(ui, outline.line, GREEN) > 5000

    press(ui, wizard, "Go to a gap")
    assert count(ui, outline.video, CYAN) < 20 and count(ui, outline.line, GAP) > 100
    press(ui, wizard, "Search this frame")
    assert "not found" in outline.status.text() and not outline.keep_button.isEnabled()
    press(ui, wizard, "Discard")

    truth, mesh = pl.read_csv(made / "planted_poses.csv"), open_study(made).file_of("cat").mesh

    def error_deg():
        row, held = truth[outline.film.frame], outline.video.mesh
        turn = Rotation.from_rotvec(row.select("^rotation_.$").to_numpy()[0]).as_matrix()
        return errors_deg(
            mesh, (held.rotation, held.translation), (turn, row.select("^translation_.$").to_numpy()[0])
        )

    seek(ui, outline.line, 0.5)
    press(ui, wizard, "Place the mesh")
    view = outline.video
    outline.snapping.click()
    centre = view.placing().map(QPointF(*view.mesh.centre_px))
    ui.drag(centre, centre + QPointF(20, -10), view)
    ui.drag(QPointF(20, 60), QPointF(40, 60), view)
    keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    wheel = QWheelEvent(centre, centre, QPoint(), QPoint(0, 120), *keys, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(view, wheel)
    assert error_deg() > 1.5 and count(ui, view, YELLOW) > 200 and not outline.keep_button.isEnabled()
    outline.snapping.click()
    ui.wait()
    assert error_deg() < 0.5
    press(ui, wizard, "Keep and track")
    assert outline.keyframes.item(0).text() == "Start in frame 6"

    press(ui, wizard, "Next")
    assert "land on their object" in summary.verdict.text()
    press(ui, wizard, "Import")
    assert ui.session.study.path == folder and (np.ptp(ui.view_pixels(0), axis=-1) > 60).sum() > 2000
    planted = pl.read_csv(made / "planted.csv").filter(on_hand=0).select("x", "y", "z").to_numpy()
    hits = map_fixations(open_study(folder)).select("x", "y", "z").drop_nulls().drop_nans().to_numpy()
    assert np.median(np.linalg.norm(planted[:, None] - hits, axis=-1).min(axis=1)) < 3

    ui.menu("Recordings", "Review outlines")
    wizard = ui.dialog()
    outline = wizard.pages[6]
    seek(ui, outline.line, 3.6)
    press(ui, wizard, "Search this frame", "Keep and track")
    assert error_deg() < 0.5 and len(tracking_settings(open_study(folder)).keyframes) == 2
    outline.keyframes.setCurrentRow(1)
    press(ui, wizard, "Remove")
    assert [own.frame for own in tracking_settings(open_study(folder)).keyframes] == [6]
    for step, count_after in ((outline.undo, 2), (outline.redo, 1)):
        step()
        assert len(tracking_settings(open_study(folder)).keyframes) == count_after
    wizard.steps.setCurrentRow(2)
    ui.wait()
    trials = wizard.pages[2]
    seek(ui, trials.line, 1.0)
    drag_on(ui, trials.line, 2.0, 2.0)
    press(ui, wizard, "Delete", "Where in view")
    assert len(pl.read_csv(folder / "trials.csv")) == 0
    press(ui, wizard, "Accept")
    marked = pl.read_csv(folder / "trials.csv")
    assert set(marked["object"]) == {"cat"} and marked["start_s"][0] < 0.2 and marked["end_s"][-1] > 3.7
    press(ui, wizard, "Cancel")
    assert "Import again" in ui.window.banner.message


def test_the_strip_hides_no_single_frame_of_a_long_recording(ui):
    frames = np.arange(30_000)
    translations = np.where((frames == 5000)[:, None], np.nan, np.ones(3))
    blank = dict.fromkeys(field.name for field in dataclasses.fields(ObjectTrack))
    known = {"frame": frames, "time_s": frames / 30, "translations": translations, "quality": np.ones(30_000)}
    line = QualityLine()
    ui.qtbot.addWidget(line)
    line.resize(600, 68)
    line.set_duration(1000)
    line.tracks = [ObjectTrack(**blank | known | {"turn_unknown": frames == 20_000})]
    row = ui.pixels(line)[50]
    odd = np.flatnonzero((row[12:-12] != GREEN).any(axis=1)) + 12
    assert np.abs(odd - [line.x_of(5000 / 30), line.x_of(20_000 / 30)]).max() <= 1
    assert tuple(row[odd[1]]) == (230, 159, 0)


def test_trials_are_drawn_moved_edited_and_deleted(ui, chin_rest):
    (chin_rest / "trials.csv").write_text("observer,object,start_s,end_s,task\n007,wall,0,1,find\n")
    ui.open(chin_rest)
    ui.menu("Recordings", "Mark trials")
    wizard = ui.dialog()
    page = wizard.pages[2]

    def rows():
        return (chin_rest / "trials.csv").read_text().splitlines()[1:]

    drag_on(ui, page.line, 2.0, 0.5)
    assert rows() == ["007,wall,0,1,find", "007,door,1,2,"]
    drag_on(ui, page.line, 1.5, 2.0)
    drag_on(ui, page.line, 1.0, 1.25)
    assert rows() == ["007,wall,0,1.25,find", "007,door,1.5,2.5,"]
    ui.qtbot.keyClicks(page.form.view, "left\r")
    ui.qtbot.keyClick(page.line, Qt.Key.Key_Delete)
    assert rows() == ["007,door,1.5,2.5,,"]
    press(ui, wizard, "Undo")
    assert rows()[1] == "007,wall,0,1.25,find,left"
    page.recording.setCurrentIndex(1)
    press(ui, wizard, "Whole recording", "Next", "Next")
    wizard.pages[4].distance.setValue(500)
    press(ui, wizard, "Next", "Next", "Import")
    fixations = open_study(chin_rest).fixations
    assert set(fixations.observer) == {"007", "=b"} and np.allclose(fixations.eye[:, 2], 500)


@pytest.mark.parametrize(
    "name", ["neon-native", "pupil-cloud-export", "pupil-core-monocular", "tobii-glasses-3"]
)
def test_real_recordings_get_their_trials_in_the_window(ui, data, chin_rest, tmp_path, monkeypatch, name):
    recording, folder = data / "trackers" / name, tmp_path / "new"
    wizard = to_trials_page(ui, monkeypatch, folder, recording, chin_rest / "meshes" / "wall.obj")
    trials, pose = wizard.pages[2], wizard.pages[4]
    assert not wizard.banner.message
    if name == "pupil-cloud-export":
        press(ui, wizard, "From events")
        next(iter(ui.dialog().objects.values())).setCurrentText("wall")
        ui.accept()
    else:
        drag_on(ui, trials.line, 1.0, 0.8 * trials.line.duration_s)
    press(ui, wizard, "Next", "Next")
    pose.choices["fixed"].click()
    pose.distance.setValue(700)
    press(ui, wizard, "Next", "Next", "Import")
    assert len(open_study(folder).fixations) > 0 and ui.session.study.path == folder
