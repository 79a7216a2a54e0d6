import shutil

import numpy as np
import pytest
from driver import LEFT
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QLineEdit

from gazecast.analysis.core import cache
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.skin import Skin
from gazecast.analysis.study.study import open_study
from gazecast.viewer.qt.mesh_choices import MeshChoicesForm
from gazecast.viewer.state.thumbnails import picture, thumbnail


@pytest.fixture
def roster(ui, small_demo, tmp_path):
    shutil.copytree(small_demo.path, tmp_path / "study")
    ui.open(tmp_path / "study")
    ui.menu("View", "Participants and trials")
    return ui.window.docks.widget("roster")


def cell(view, row, name):
    return view.model().index(row, view.roster.table.columns.index(name))


def click(ui, view, index, modifier=Qt.KeyboardModifier.NoModifier):
    view.scrollTo(index)
    ui.qtbot.mouseClick(view.viewport(), LEFT, modifier, view.visualRect(index).center())
    ui.qtbot.wait(90)
    ui.wait()


def test_participants_are_edited_sorted_and_excluded_with_undo(ui, roster):
    view, folder = roster.people, ui.session.study.path
    roster.new_button.click()
    ui.dialog().findChild(QLineEdit).setText("Age Group")
    ui.accept()
    header = view.horizontalHeader()
    for _ in range(2):
        ui.qtbot.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(1) + 15, 8))
    last = max(ui.session.study.fixations.observer)
    assert cell(view, 0, "observer").data() == last
    assert view.model().headerData(1, Qt.Orientation.Horizontal) == "Observer ↓"

    click(ui, view, cell(view, 0, "age_group"))
    assert set(ui.session.content.gaze.fixations.observer) == {last}
    ui.qtbot.keyClick(view, Qt.Key.Key_F2)
    editor = view.findChild(QComboBox)
    ui.qtbot.keyClicks(editor, "old")
    ui.qtbot.keyClick(editor, Qt.Key.Key_Return)
    ui.wait()
    assert (folder / "participants.csv").read_text().endswith(f"{last},old\n")
    assert cell(view, 0, "age_group").data() == "old" and view.chosen_rows() == [len(view.table) - 1]

    box = view.visualRect(cell(view, 0, "Included"))
    ui.qtbot.mouseClick(view.viewport(), LEFT, pos=QPoint(box.left() + 10, box.center().y()))
    ui.wait()
    assert [rule.named for rule in open_study(folder).settings.exclusions] == [{"observer": last}]
    while ui.window.services.undo.canUndo():
        ui.menu("Edit", "Undo")
    assert ui.window.banner.message == "" and ui.session.study.included.all()
    assert not (folder / "participants.csv").exists() and "age_group" not in view.table


def test_the_chosen_trials_and_no_others_are_shown(ui, roster):
    view = roster.trials
    roster.tabs.setCurrentWidget(view)
    roster.search.setText("TEAPOT")
    rows = view.table.select("observer", "view", "condition").rows()
    other = next(at for at, row in enumerate(rows) if row[0] != rows[0][0] and row[1] != rows[0][1])
    click(ui, view, cell(view, 0, "observer"))
    click(ui, view, cell(view, other, "observer"), Qt.KeyboardModifier.ControlModifier)
    shown = ui.session.content.gaze.fixations
    assert ui.session.object_name == "teapot"
    assert set(zip(shown.observer, shown.view, shown.condition, strict=True)) == {rows[0], rows[other]}

    (ui.session.study.path / "study.toml").write_text("not = [toml")
    roster.exclude_button.click()
    ui.wait()
    assert "study.toml" in ui.window.banner.message and view.table["Included"].min() == 1
    roster.search.setText("nothing such")
    assert view.model().rowCount() == 0 and "Clear the search" in view.empty_text

    objects = ui.window.browser.objects
    pictures = [objects.item(at).icon().pixmap(50).toImage() for at in range(objects.count())]
    assert all(pictures[0] != other for other in pictures[1:])


def test_the_up_axis_and_the_quality_docks_exclusions_are_undone(ui, roster):
    ui.choose(ui.window.findChild(MeshChoicesForm).up, "z")
    ui.menu("Recordings", "Data quality")
    quality = ui.window.docks.widget("quality")
    quality.observers.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    click(ui, quality.observers, quality.observers.model().index(0, 0))
    quality.exclude_button.click()
    ui.wait()
    saved = open_study(ui.session.study.path)
    assert saved.choices_for("bust").up == "z"
    assert [rule.observer for rule in saved.settings.exclusions] == [max(saved.fixations.observer)]
    for _ in range(2):
        ui.menu("Edit", "Undo")
    saved = open_study(ui.session.study.path)
    assert saved.choices_for("bust").up is None and not saved.settings.exclusions


def test_a_result_comes_back_without_moving_the_views(ui, small_demo):
    ui.open(small_demo.path)
    look, parameters = ui.session.look, {"by": "view", "a": ["front"], "object": ["cat"], "permutations": 99}
    ui.window.docks.reopeners["compare"]({"parameters": parameters, "row": 0, "tab": 0})
    ui.wait()
    dock = ui.window.docks.widget("compare")
    assert (ui.session.look, ui.session.object_name) == (look, "bust")
    assert dock.remembered()["parameters"].items() >= (parameters | {"sigma_deg": 0.8}).items()
    titles = [term.title for term in dock.table.frame.terms]
    assert "Adjusted p" in titles and not any("_" in title for title in titles)


def test_a_thumbnail_shows_the_nearest_face_upright_in_its_colour():
    far, near = [[-1, -1, -1], [1, -1, -1], [0, 1, -1]], [[-0.5, -1, 0], [0, 0, 0], [0.5, -1, 0]]
    mesh = Mesh(np.array(near + far, float), np.arange(6, dtype=np.int32).reshape(2, 3))
    colours = np.array([[[255, 0, 0]] * 3, [[0, 0, 255]] * 3], np.uint8)
    pixels = picture(mesh, Skin(colours=colours), np.diag([1.0, 1.0, -1.0]))
    assert pixels[110, 64, :3].argmax() == 0 and pixels[30, 64, :3].argmax() == 2
    assert pixels[10, 10, 3] == 0 and pixels[..., 3].mean() / 255 == pytest.approx(0.5 * 0.96**2, abs=0.01)


def test_a_thumbnail_follows_the_up_axis_and_leaves_no_mesh_in_memory(small_demo):
    study = open_study(small_demo.files.meshes["bust"])
    cache.forget()
    upright = thumbnail(study.with_mesh_choices("bust", up="y"), "bust")
    assert cache._memory.currsize < 2 * upright.nbytes
    lying = thumbnail(study.with_mesh_choices("bust", up="x"), "bust")
    height, width = (np.ptp(np.nonzero(upright[..., 3])[axis]) for axis in (0, 1))
    assert height > width and np.ptp(np.nonzero(lying[..., 3])[0]) < height
