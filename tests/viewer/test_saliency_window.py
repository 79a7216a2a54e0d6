import numpy as np
import trimesh
from shapes import make_study

from gazecast.viewer.state.map_choice import MapChoice


def shown(ui):
    return [panel.name for panel in ui.session.look.panels]


def test_a_model_is_fitted_ranked_and_shown_beside_the_gaze(ui, tmp_path, low_gaze):
    ui.open(low_gaze(tmp_path / "study", 2).path)
    ui.menu("Analysis", "Fit a model")
    ui.accept()
    assert (tmp_path / "study/models/fitted.npz").exists()
    assert shown(ui) == ["gaze", "fitted"]
    assert ui.window.docks.widget("fit").stale.isHidden()
    before = ui.view_pixels(1)

    ui.menu("Analysis", "Leaderboard")
    ui.accept()
    dock = ui.window.docks.widget("leaderboard")
    models = dock.result.table["model"].to_list()
    assert {"fitted", "learned", "lee", "song", "wu", "curvature", "centre-bias", "facing"} < set(models)
    ui.click_plot(dock.plots["Ranking"], dock.plots["Ranking"].figure.axes[0], 0.2, models.index("wu"))
    assert shown(ui) == ["gaze", "wu"]
    assert np.abs(ui.view_pixels(1).mean(axis=(0, 1)) - before.mean(axis=(0, 1))).max() > 1

    dock.tabs.setCurrentWidget(dock.plots["Objects"])
    ui.wait()
    ui.click_plot(dock.plots["Objects"], dock.plots["Objects"].figure.axes[0], 1, models.index("song"))
    assert (ui.session.object_name, shown(ui)) == ("lump1", ["gaze", "song"])


def test_contributions_show_on_the_mesh_and_follow_the_object(ui, tmp_path, lumpy):
    ui.open(make_study(tmp_path / "study", {"one": lumpy(0), "two": lumpy(1)}).path)
    assert not ui.action("Analysis", "Leaderboard").isEnabled()
    ui.menu("Analysis", "Feature contributions")
    dock = ui.window.docks.widget("contributions")
    assert shown(ui) in [["learned", f"learned:{part}"] for part in dock.found.parts[:2]]
    before, table = ui.view_pixels(1), dock.found.table
    ui.click_plot(dock.bars, dock.bars.figure.axes[0], 0.5, dock.found.parts.index("height"))
    assert shown(ui) == ["learned", "learned:height"]
    assert np.abs(ui.view_pixels(1) - before).mean() > 1
    ui.session.step_object(1)
    ui.wait()
    assert "two" in dock.caption.text()
    assert not dock.found.table.equals(table)


def test_a_lone_mesh_shows_the_prediction_and_exports_it_in_colour(ui, tmp_path, lumpy):
    ui.open(make_study(tmp_path / "study", lumpy(0)).files.meshes["thing"])
    ui.session.show("thing", (MapChoice(name="shape"), MapChoice(name="learned")))
    ui.wait()
    ui.will_save_as(tmp_path / "coloured.ply")
    ui.menu("File", "Export coloured mesh")
    colours = trimesh.load(tmp_path / "coloured.ply").visual.vertex_colors
    assert len(np.unique(colours, axis=0)) > 50
