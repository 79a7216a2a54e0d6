import numpy as np
import pytest
import trimesh
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLabel
from shapes import look, make_study

from gazecast.analysis.study.regions import load_regions
from gazecast.viewer.qt.docks import BOTTOM


@pytest.fixture
def box(ui, tmp_path):
    shape = trimesh.creation.box((100, 100, 100))
    study = make_study(tmp_path / "study", (shape.vertices, shape.faces), [look((0, 0, 50))])
    ui.open(study.path)
    ui.menu("View", "Look from the observer's eye")
    ui.menu("Analysis", "Regions of interest")
    return study


def marked(study, name="Region 1"):
    return study.surface("thing").mesh.vertices[load_regions(study, "thing").get(name, [])]


def loop(ui, half):
    corners = [ui.position_of((x * half, y * half, 50)) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    for at, position in enumerate(corners):
        ui.mouse("move" if at else "press", position, Qt.MouseButton.LeftButton)
    ui.mouse("release", corners[-1])
    ui.wait()


def test_fill_and_lasso_add_erase_and_are_undone(ui, box):
    dock, middle = ui.window.docks.widget("painting"), ui.position_of((40, 40, 50))
    before = ui.colour_at((40, 40, 50))
    dock.toolbox.buttons["fill"].click()
    assert dock.overlay.isVisible() and dock.overlay.text.startswith("Fill: click to add to “Region 1”")
    ui.drag(middle, middle)
    everything = box.surface("thing").mesh.vertices
    within_front = (everything[:, 2] == 50) & (np.abs(everything[:, :2]).max(axis=1) < 50)
    assert (marked(box)[:, 2] == 50).all() and load_regions(box, "thing")["Region 1"][within_front].all()
    assert np.abs(ui.colour_at((40, 40, 50)) - before).sum() > 60
    dock.toolbox.buttons["lasso"].click()
    dock.toolbox.erase.click()
    loop(ui, 20)
    assert 19 < np.abs(marked(box)[:, :2]).max(axis=1).min() < 26
    for _ in range(2):
        ui.menu("Edit", "Undo")
    assert not load_regions(box, "thing") and not dock.names.count()
    dock.toolbox.add.click()
    loop(ui, 20)
    assert set(marked(box)[:, 2]) == {50}
    dock.toolbox.through.click()
    loop(ui, 20)
    assert set(marked(box)[:, 2]) == {-50, 50}


def test_a_fill_waits_for_the_ray_caster(ui, box):
    ui.window.docks.widget("painting").toolbox.buttons["fill"].click()
    ui.window.services.pointer._casters.clear()
    ui.mouse("press", ui.position_of((0, 0, 50)), Qt.MouseButton.LeftButton)
    ui.mouse("release", ui.position_of((0, 0, 50)))
    ui.wait()
    assert set(marked(box)[:, 2]) == {50}


@pytest.mark.parametrize("how", ["closed", "behind another tab"])
def test_a_tool_out_of_sight_gives_the_mouse_back(ui, box, how):
    dock, camera = ui.window.docks.widget("painting"), ui.session.camera
    assert dock.toolbox.name == "brush"
    if how == "closed":
        ui.window.docks.get("painting").close()
    else:
        ui.window.docks.show("other", "Other", QLabel())
    ui.wait()
    assert not dock.overlay.isVisible()
    ui.drag(ui.position_of((0, 0, 50)), ui.position_of((30, 0, 50)))
    assert not (box.path / "regions").exists() and ui.session.camera != camera


def test_labels_are_imported_and_exported_from_the_dock(ui, box, tmp_path, monkeypatch):
    dock, path = ui.window.docks.widget("painting"), tmp_path / "labels.txt"
    file = box.mesh_file("thing")
    is_front = file.file_vertices[file.file_triangles][..., 2].min(axis=1) > 0
    path.write_text("front\n" * 5)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(path), ""))
    dock.import_button.menu().actions()[2].trigger()
    ui.wait()
    assert "5 labels, but its mesh has 8 vertices and 12 faces" in ui.window.banner.message
    path.write_text("\n".join(np.where(is_front, "front", "rest")))
    dock.import_button.menu().actions()[2].trigger()
    ui.wait()
    assert "'front' on thing holds gaze longest" in dock.results.verdict.text()
    ui.will_save_as(tmp_path / "out.csv")
    dock.export_button.menu().actions()[1].trigger()
    ui.wait()
    assert [
        line.endswith("front") for line in (tmp_path / "out.csv").read_text().split()[1:]
    ] == is_front.tolist()


def test_the_list_stays_off_the_buttons_when_the_replay_takes_the_room(ui, box):
    dock = ui.window.docks.widget("painting")
    dock.toolbox.buttons["fill"].click()
    ui.drag(ui.position_of((40, 40, 50)), ui.position_of((40, 40, 50)))
    ui.window.docks.show("low", "Low", QLabel(minimumHeight=300), BOTTOM)
    ui.wait()
    assert dock.results.tabs.isVisible()
    assert dock.names.geometry().bottom() < dock.add_button.geometry().top()
