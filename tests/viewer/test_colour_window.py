import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox
from shapes import look, make_study, plane
from textured import BLACK, BLUE, GREEN, WHITE, quarters, write_textured

from gazecast.analysis.geometry.readers.ply import ply_bytes
from gazecast.analysis.geometry.skin import CLAY
from gazecast.analysis.study.regions import save_regions
from gazecast.analysis.study.study import open_study
from gazecast.viewer.qt.controls import Controls
from gazecast.viewer.scene.captions import names_in_sight
from gazecast.viewer.state.colours import region_colour, rgb
from gazecast.viewer.state.content import prepare
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import MapChoice

SHEET = plane(np.linspace(-80, 80, 21))
QUARTERS = {(-50, 50, 0): GREEN, (60, 60, 0): BLUE, (-50, -50, 0): WHITE, (50, -50, 0): BLACK}
SPOT, CRIMSON = (20, 20, 0), np.array([143, 0, 69])


@pytest.fixture
def painted(tmp_path):
    study = make_study(tmp_path / "painted", SHEET, [look(SPOT, duration_s=1)])
    (study.path / "meshes" / "thing.ply").unlink()
    write_textured(study.path / "meshes" / "thing.obj", SHEET, SHEET[0][SHEET[1], :2] / 160 + 0.5, quarters())
    return study.path


def without_shading(ui):
    controls = ui.window.findChild(Controls)
    controls.display.sliders["shading_percent"].setValue(0)
    ui.wait()
    return controls


def type_into(ui, field, text):
    field.selectAll()
    ui.qtbot.keyClick(field, Qt.Key.Key_Delete)
    ui.qtbot.keyClicks(field, text)
    ui.qtbot.keyClick(field, Qt.Key.Key_Return)
    ui.wait()


def test_gaze_lies_on_the_texture_and_follows_the_controls(ui, painted):
    ui.open(painted)
    controls = without_shading(ui)
    for place, colour in QUARTERS.items():
        assert ui.colour_at(place) == pytest.approx(colour, abs=2)
    assert ui.colour_at(SPOT) == pytest.approx(0.9 * CRIMSON + 0.1 * np.array(BLUE), abs=10)
    controls.display.sliders["opacity_percent"].setValue(40)
    ui.wait()
    assert ui.colour_at(SPOT) == pytest.approx(0.4 * CRIMSON + 0.6 * np.array(BLUE), abs=6)

    gaze, saliency = controls.display.limits[:2]
    other_scale = ui.session.content.panels[1].scale
    type_into(ui, gaze.high, "1,5")
    assert [panel.scale.high for panel in ui.session.content.panels] == [1.5, other_scale.high]
    assert ui.colour_at(SPOT) == pytest.approx(BLUE, abs=2) and saliency.high.text() == ""
    type_into(ui, gaze.low, "2")
    assert "below the upper" in ui.window.statusBar().currentMessage() and gaze.low.text() == ""
    type_into(ui, gaze.high, "")
    assert ui.session.look.limits == {}

    controls.findChild(QCheckBox, "own_colours").click()
    ui.wait()
    assert ui.colour_at((50, -50, 0)) == pytest.approx(CLAY, abs=2)


def test_regions_stay_on_the_texture_during_a_replay(ui, painted):
    ui.open(painted)
    study = ui.session.study
    save_regions(study, "thing", {"Low": study.surface("thing").mesh.vertices[:, 1] < -20})
    without_shading(ui).findChild(QCheckBox, "regions").click()
    ui.menu("View", "Timeline")
    player = ui.window.docks.widget("timeline")
    player.seek(0.5)
    ui.wait()
    assert ui.colour_at((-50, 50, 0)) == pytest.approx(GREEN, abs=2)
    assert ui.colour_at((50, -50, 0)) == pytest.approx((rgb(region_colour(0)) + np.array(BLACK)) / 2, abs=3)
    player.toggle()
    ui.session.content = None  # As when the next study fails to load.
    assert not player.playing and not player.playbacks


def test_vertex_colours_show_and_a_missing_texture_is_named(ui, painted):
    (painted / "meshes" / "thing.png").unlink()
    colours = np.where(SHEET[0][:, :1] < 0, GREEN, BLUE).astype(np.uint8)
    channels = dict(zip(("red", "green", "blue"), colours.T, strict=True))
    (painted / "meshes" / "vertices.ply").write_bytes(ply_bytes(*SHEET, **channels))
    ui.open(painted)
    without_shading(ui)
    assert any("thing.png" in note for note in ui.window.notes.notes)
    assert ui.colour_at((50, -50, 0)) == pytest.approx(CLAY, abs=2)
    ui.menu("View", "Next object")
    assert ui.colour_at((-50, 50, 0)) == pytest.approx(GREEN, abs=2)
    assert ui.colour_at((50, 50, 0)) == pytest.approx(BLUE, abs=2)


def test_a_hidden_objects_name_is_not_drawn_on_what_hides_it(tmp_path):
    scene = """
    scenes = [{name = "pair", objects = ["wall", "card"]}]
    placements = [{scene = "pair", object = "card", translation = [0, 0, 100]}]
    """
    shapes = {"wall": SHEET, "card": plane([-20, 20])}
    content = prepare(make_study(tmp_path, shapes, [look(SPOT, object="pair")], scene), "wall", Look())
    from_behind = content.home.orbited(180, 0)
    assert names_in_sight(content, content.panels[0], content.home).tolist() == [True, True]
    assert names_in_sight(content, content.panels[0], from_behind).tolist() == [True, False]


def test_the_bar_lies_on_the_mean_colour_of_a_texture_on_two_triangles(tmp_path):
    card = plane(np.linspace(-80, 80, 2))
    make_study(tmp_path, card)
    (tmp_path / "meshes" / "thing.ply").unlink()
    write_textured(tmp_path / "meshes" / "thing.obj", card, card[0][card[1], :2] / 160 + 0.5, quarters())
    (panel,) = prepare(open_study(tmp_path), "thing", Look(panels=(MapChoice(name="shape"),))).panels
    assert panel.base_colour == pytest.approx(np.mean([GREEN, BLUE, WHITE, BLACK], axis=0), abs=3)
