"""Trials, people, the mesh's up axis and unused input, in the window."""

import numpy as np
import polars as pl
import pytest
import trimesh
from mesh_writers import item, mesh_object, model, write_3mf
from pictures import covered
from PySide6.QtWidgets import QApplication, QComboBox
from shapes import look, make_study, plane

from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.study.study import open_study
from gazecast.viewer.qt.pickers import ColumnPickers, Picker

SHEET = plane(np.linspace(-80, 80, 42))
LEFT_SPOT, RIGHT_SPOT = (-40, 0, 0), (40, 0, 0)


def box(*sides):
    made = trimesh.creation.box(sides)
    return np.array(made.vertices), np.array(made.faces)


@pytest.fixture
def people(tmp_path):
    """Experts look left and novices right. Each has nine more columns."""
    folder = tmp_path / "people"
    folder.mkdir()
    columns = {"observer": ["p1", "p2", "p3", "p4"], "group": ["expert", "novice"] * 2}
    pl.DataFrame(columns | {f"q{n}": [1, 2, 3, 3] for n in range(9)}).write_csv(folder / "participants.csv")
    return make_study(folder, SHEET, [look((RIGHT_SPOT, LEFT_SPOT)[n % 2], f"p{n}") for n in range(1, 5)])


def test_choosing_by_any_column_and_exporting_what_is_chosen(ui, people, tmp_path):
    ui.open(people.path)
    editor = ui.window.browser.selection
    assert list(editor.columns.pickers) == ["group", "q0", "q1"]
    ui.pick(editor.columns.pickers["group"], "expert")
    assert ui.colour_at(LEFT_SPOT)[1] < ui.colour_at(RIGHT_SPOT)[1] - 100
    assert [editor.observers.item(at).isHidden() for at in range(5)] == [False, False, True, False, True]
    ui.menu("View", "Add a view")
    ui.window.stage.frames[2].filter.click()
    popup = QApplication.activePopupWidget()
    ui.pick(popup.findChild(ColumnPickers).pickers["group"], "novice")
    popup.close()
    assert ui.colour_at(RIGHT_SPOT, 2)[1] < ui.colour_at(LEFT_SPOT, 2)[1] - 100
    editor.columns.more.textActivated.emit("q7")
    ui.pick(editor.columns.pickers["q7"], "1")
    ui.pick(editor.columns.pickers["q7"], "2", also=True)
    assert ui.session.look.selection.chosen == {"group": ("expert",), "q7": ("1", "2")}
    for title, name in (("Export map values", "values.csv"), ("Export mapped", "mapped.csv")):
        ui.will_save_as(tmp_path / name)
        ui.menu("File", title)
    assert "1 of 4 fixations (group expert · q7 1, 2)" in ui.window.statusBar().currentMessage()
    assert pl.read_csv(tmp_path / "mapped.csv")["observer"].to_list() == ["p1"]
    values = pl.read_csv(tmp_path / "values.csv", infer_schema_length=None)
    assert values["group", "q7"].unique(maintain_order=True).rows() == [
        ("expert", "1; 2"),
        (None, None),
        ("novice", "1; 2"),
    ]


def test_a_dialogs_lists_follow_the_column(ui, people):
    ui.open(people.path)
    ui.menu("Analysis", "Compare groups")
    form = ui.dialog().form
    sides = [form.findChild(Picker, side) for side in "ab"]
    assert [side.values for side in sides] == [("expert",), ("novice",)]
    ui.choose(form.findChild(QComboBox, "by"), "q4")
    assert sides[0].offered == ["1", "2", "3"]
    ui.pick(sides[0], "1", also=True)
    ui.pick(form.findChild(ColumnPickers, "where").pickers["group"], "novice")
    chosen = form.parameters
    assert (chosen.by, chosen.a, chosen.b, chosen.where) == ("q4", ("1", "2"), ("3",), ("group=novice",))


def test_comparing_two_groups_on_the_turntable(ui):
    write_demo(
        user_folder() / "demo-turntable", scenario="turntable", observers=16, objects=["bust"], cell_mm=3.5
    )
    ui.open_simulated("Turntable")
    assert (
        np.abs(ui.pixels(ui.window.statusBar()) - (246, 217, 139)).sum(axis=2) < 9
    ).sum() > 500  # The badge.
    ui.menu("Analysis", "Compare groups")
    ui.accept()
    assert [panel.caption for panel in ui.session.content.panels[:2]] == ["group expert", "group novice"]
    assert ui.window.docks.widget("compare").result.table["p"].min() < 0.05
    # Experts look at the neck, by which they would grasp it, and novices at the face.
    (red, _, blue), (face_red, _, face_blue) = ui.colour_at((0, -32, 16), 2), ui.colour_at((0, 12, 34), 2)
    assert red > blue + 15 and face_blue > face_red + 15


def test_scoring_a_cube_of_twelve_triangles(ui, tmp_path):
    rng, eye = np.random.default_rng(0), np.array([250.0, 200, 600])
    rows = [
        look((*rng.normal(42, 3, 2), 50), f"p{n}", onset_s=0.4 * at, eye=eye)
        for n in range(4)
        for at in range(4)
    ]
    ui.open(make_study(tmp_path / "cube", box(100, 100, 100), rows).path)
    assert ui.colour_at((42, 42, 50))[1] < ui.colour_at((15, 15, 50))[1] - 80
    ui.menu("Analysis", "Scores")
    ui.accept()
    dock = ui.window.docks.widget("scores")
    assert dock.result.computed and dock.result.table["nss"][0] > 0.5  # Lee's saliency is high at a corner.
    assert covered(ui.pixels(dock.tabs.currentWidget())).mean() > 0.01


@pytest.mark.parametrize("alone", [False, True])
def test_the_camera_follows_the_up_axis(ui, tmp_path, alone):
    study = make_study(tmp_path / "study", box(20, 20, 100))
    ui.open(study.files.meshes["thing"] if alone else study.path)
    ui.menu("View", "Remove the last view")
    form = ui.window.docks.widget("controls").mesh
    assert form.reason.text() == ui.session.content.upright.note
    for axis, is_tall in (("x", False), ("z", True)):
        ui.choose(form.up, axis)
        height, width = (np.ptp(places) for places in np.nonzero(covered(ui.view_pixels(0))))
        assert (height > 2 * width) == is_tall and form.reason.text() == f"{axis} is up (as stated)"
    assert open_study(study.path).choices_for("thing").up == (None if alone else "z")
    ui.choose(form.up, None)
    assert "stated" not in form.reason.text() and open_study(study.path).choices_for("thing").up is None


def test_choosing_a_part_of_a_plate(ui, tmp_path):
    parts = mesh_object(1, attributes='name="left"') + mesh_object(2, attributes='name="right"')
    write_3mf(tmp_path / "plate.3mf", model(parts, item(1) + item(2, (50, 0, 0))))
    ui.open(tmp_path / "plate.3mf")
    form = ui.window.docks.widget("controls").mesh
    assert form.part.isVisible() and "plate.3mf" in ui.window.notes.notes[0]
    ui.choose(form.part, "right")
    assert ui.session.content.surface.mesh.bounds[:, 0] == pytest.approx([50, 60])
    assert form.part.currentText() == "right" and ui.colour_at((55, 10, 15)).min() < 240


def test_new_tables_are_noticed_and_unused_input_is_named(ui, tmp_path):
    ui.open(make_study(tmp_path, SHEET, [look(LEFT_SPOT, "p1"), look(RIGHT_SPOT, "p2")]).path)
    assert not ui.window.notes.isVisible()
    (tmp_path / "participants.csv").write_text("observer,hand\np1,left\np2,right\n")
    (tmp_path / "trials.csv").write_text("observer,object,light\np1,thing,dim\np2,thing,bright\n")
    (tmp_path / "motion.csv").write_text(
        "object,time_s,translation_x,translation_y,translation_z,rotation_x,rotation_y,rotation_z,rpm\n"
        "thing,0,0,30,0,0,0,0,1\n"
    )
    ui.qtbot.waitUntil(
        lambda: {"hand", "light"} == set(ui.window.browser.selection.columns.pickers), timeout=20_000
    )
    ui.qtbot.waitUntil(ui.window.notes.isVisible, timeout=20_000)
    ui.wait()
    assert ui.colour_at((-40, -30, 0))[1] < ui.colour_at(LEFT_SPOT)[1] - 100
    ui.window.notes.click()
    assert "rpm" in ui.window.docks.widget("notes").toPlainText() and ui.window.banner.message == ""


def test_a_result_opens_wide_on_a_second_launch(ui, people):
    for _ in range(2):
        ui.open(people.path)
        ui.menu("View", "Table of fixations")
        assert ui.window.docks.get("fixation-table").width() > 400
        ui.window.docks.get("fixation-table").close()
        ui.wait()
        ui.window.close()
        ui.start()
