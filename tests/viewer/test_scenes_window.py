"""Scenes and motion: in the window, the replay, figures and videos."""

import numpy as np
import polars as pl
import pytest
from PIL import Image
from PySide6.QtCore import QPointF
from shapes import EYE, look, make_study, plane, sphere

from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.study.regions import load_regions
from gazecast.analysis.study.selection import Selection
from gazecast.viewer.state.appearance import Appearance
from gazecast.viewer.state.colours import HIT_COLOURS, LIGHT, rgb
from gazecast.viewer.state.content import prepare
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.playback import Playback

WALL, CARD = plane(np.linspace(-80, 80, 42)), plane(np.linspace(-25, 25, 22))
SCENES = """
scenes = [{name = "pair", objects = ["wall", "card"]}, {name = "apart", objects = ["wall", "card"]}]
placements = [
    {scene = "pair", object = "card", translation = [40, 0, 100]},
    {scene = "apart", object = "card", translation = [-130, 0, 0], rotation_deg = [0, 0, 90]},
]
"""
ON_WALL, ON_CARD = (-40, 30, 0), (40, 0, 100)
MOTION = "object,time_s,translation_x,translation_y,translation_z,rotation_x,rotation_y,rotation_z\n"


def pixels_near(pixels, colour, tolerance=60):
    return np.abs(pixels - rgb(colour)).sum(axis=2) < tolerance


@pytest.fixture
def pair(tmp_path):
    """Two observers see a card before a wall, and one sees it beside the wall."""
    rows = [
        look(target, observer, "pair", onset_s=onset_s, duration_s=duration_s)
        for observer in ("p1", "p2")
        for target, onset_s, duration_s in ((ON_WALL, 0, 0.2), (ON_CARD, 1, 0.9))
    ]
    rows.append(look((-130, 10, 0), "p3", "apart"))
    return make_study(tmp_path / "pair", {"wall": WALL, "card": CARD}, rows, SCENES)


@pytest.fixture
def turning(tmp_path):
    """A ball turns by a radian a second. One fixation follows the spot that faces the eye at 1 s."""
    folder = tmp_path / "turning"
    folder.mkdir()
    (folder / "motion.csv").write_text(MOTION + "".join(f"thing,{at},0,0,0,0,{at},0\n" for at in range(3)))
    return make_study(folder, sphere(), [look((0, 0, 50), onset_s=0.4, duration_s=1.2)])


def test_a_scene_shows_whole_on_one_scale_and_a_click_chooses(ui, pair):
    ui.open(pair.path)
    browser, session = ui.window.browser, ui.session
    browser.objects.setCurrentRow(1)
    ui.wait()
    assert session.object_name == "wall" and session.content.panels[0].caption == "as in pair"
    # The card got 4.5 times the wall's dwell. On scales of their own, both spots would be equally red.
    assert ui.colour_at(ON_CARD)[1] < ui.colour_at(ON_WALL)[1] - 80
    before, spot = ui.view_pixels(0), ui.position_of(ON_CARD)
    ui.drag(spot, spot)
    assert session.object_name == browser.objects.currentItem().text() == "card"
    assert (ui.position_of((0, 0, 0)) - spot).manhattanLength() < 1
    assert (pixels_near(before, LIGHT.accent) != pixels_near(ui.view_pixels(0), LIGHT.accent)).sum() > 100
    assert ui.colour_at((-80, 30, -100)).min() < 240
    ui.menu("View", "Whole scene")
    assert [body.exhibit.name for body in ui.window.stage.views[0].bodies] == ["card"]
    assert not pixels_near(ui.view_pixels(0), LIGHT.accent).any()
    browser.scenes.setCurrentRow(2)
    ui.wait()
    # The card is turned by a quarter, so in its frame the wall lies below it.
    assert session.content.panels[0].caption == "scene apart" and ui.colour_at((0, -130, 0)).min() < 240
    assert session.content.gaze.fixations.observer.tolist() == ["p3"]


def test_paint_does_not_reach_what_another_object_hides(ui, pair):
    ui.open(pair.path)
    ui.menu("View", "Next object")
    ui.menu("View", "Look from the observer's eye")
    ui.menu("Analysis", "Regions of interest")
    ui.window.docks.widget("painting").toolbox.size_percent.setValue(20)
    ui.mouse("move", ui.position_of((0, 0, 0)))
    ui.wait()
    ui.drag(ui.position_of((0, 0, 0)), ui.position_of((45, 0, 0)))
    x, y, _ = pair.surface("wall").mesh.vertices[load_regions(pair, "wall")["Region 1"]].T
    assert x.max() > 25 and not ((x > 15 * 7 / 6 + 1) & (np.abs(y) < 25 * 7 / 6 - 1)).any()


@pytest.mark.parametrize("whole_scene", [True, False])
def test_a_ray_ends_on_the_object_that_it_hit(pair, whole_scene):
    shown = Look(selection=Selection(observer="p1"), appearance=Appearance(whole_scene=whole_scene))
    playback = Playback(prepare(pair, "wall", shown), 0)
    for time_s, target in ((0.1, ON_WALL), (1.5, ON_CARD)):
        playback.seek(time_s)
        assert playback.rays(playback.active).end[0] == pytest.approx(target, abs=0.01)


def test_a_followed_spots_ray_stays_on_it(turning):
    playback = Playback(prepare(turning, "thing", Look()), 0)
    for time_s in (0.5, 0.77, 1.5):
        playback.seek(time_s)
        rays = playback.rays(playback.active)
        assert rays.end[0] == pytest.approx(50 * np.array([-np.sin(1), 0, np.cos(1)]), abs=0.2)
        assert rays.eye[0] == pytest.approx(EYE[2] * np.array([-np.sin(time_s), 0, np.cos(time_s)]), abs=0.2)


def test_a_walkers_eye_glides_between_fixations(tmp_path):
    rows = [
        look((0, 0, 0), onset_s=at, duration_s=0.8, eye=EYE + np.array([100 * at, 0, 0])) for at in range(3)
    ]
    playback = Playback(prepare(make_study(tmp_path, WALL, rows), "thing", Look()), 0)
    for time_s in (0.5, 0.9, 1.1, 2.3):
        playback.seek(time_s)
        assert playback.rays(playback.latest).eye[0, 0] == pytest.approx(100 * (time_s - 0.4))


def test_the_replay_holds_the_room_or_the_object(ui, turning):
    ui.open(turning.path)
    ui.menu("View", "Timeline")
    player = ui.window.docks.widget("timeline")

    def shift_px(hold):
        """Of the marked spot, from 0.6 s to 1.4 s."""
        ui.choose(player.hold, hold)
        columns = []
        for time_s in (0.6, 1.4):
            player.seek(time_s)
            ui.wait()
            spot = ui.position_of(ui.session.content.gaze.points.point[0])
            ui.mouse("move", spot)
            assert ui.colour_at(ui.session.content.gaze.points.point[0])[2] > 150
            columns.append(spot.x())
        return columns[1] - columns[0]

    assert player.hold.isVisible() and shift_px("object") == pytest.approx(0, abs=0.1)
    assert shift_px("room") > 50
    picked = ui.window.services.pointer.pick(ui.position_of(ui.session.content.gaze.points.point[0]))
    assert picked.point == pytest.approx(ui.session.content.gaze.points.point[0], abs=1)


def test_replaying_the_shelf(ui, tmp_path):
    write_demo(user_folder() / "demo-shelf", scenario="shelf", observers=2, cell_mm=3)
    ui.open_simulated("Shelf")
    ui.window.browser.selection.observers.setCurrentRow(1)
    ui.menu("View", "Table of fixations")
    ui.menu("View", "Timeline")
    player, fixations = ui.window.docks.widget("timeline"), ui.window.docks.widget("fixation-table")
    assert player.timeline.lane_names == ["p01 · trial 1", "p01 · trial 2"] and not player.hold.isVisible()
    assert "group novice" in player.timeline.text_at(QPointF(5, 25))
    table = fixations.view.table
    assert set(table["object"].drop_nulls()) == {"cat", "vase", "owl"} and set(table["group"]) == {"novice"}
    player.speed.setCurrentIndex(5)
    ui.action("View", "Play or pause").trigger()
    ui.qtbot.waitUntil(lambda: player.time_s > 1, timeout=60_000)
    row = table.with_row_index().filter(object="owl", hit="direct")["index"][0]
    fixations.view.row_chosen.emit(row)
    ui.wait()
    content = ui.session.content
    on_owl = content.arrangement.others["owl"] @ [*content.landings.point[row], 1]
    place = ui.position_of(on_owl[:3]).toPoint()
    around = ui.pixels(ui.window.stage.plotter)[
        place.y() - 15 : place.y() + 15, place.x() - 15 : place.x() + 15
    ]
    assert (
        player.time_s == table["onset_s"][row] and pixels_near(around, HIT_COLOURS["direct"], 120).sum() > 20
    )
    ui.will_save_as(tmp_path / "table.csv")
    fixations.export.click()
    ui.wait()
    assert pl.read_csv(tmp_path / "table.csv").columns == table.columns


def test_figures_and_videos_take_a_scenes_name(pair, tmp_path):
    from processes import without_display

    without_display("figure", pair.path, "--object", "Apart", "--dpi", "50", "-o", "scene.svg", cwd=tmp_path)
    assert all(
        f">{text}<" in (tmp_path / "scene.svg").read_text() for text in ("wall", "card", "scene apart")
    )
    options = "--fps", "2", "--width-px", "320", "--height-px", "240", "--hold", "object"
    without_display("replay", pair.path, "--object", "apart", *options, "-o", "scene.gif", cwd=tmp_path)
    with Image.open(tmp_path / "scene.gif") as film:
        frame = np.asarray(film.convert("RGB")).astype(int)
    is_filled = (frame[50:180, :, 2] < 235).sum(axis=0) > 15
    assert (np.diff(is_filled.astype(int)) == 1).sum() == 2  # The card, a gap, and the wall.
