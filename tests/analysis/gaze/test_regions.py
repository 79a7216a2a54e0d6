import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from shapes import EYE, joined, look, make_study, mesh_of, plane

from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.geometry.brush import brushed
from gazecast.analysis.stats.regions import measure_regions
from gazecast.analysis.study.regions import load_regions, save_regions
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import open_study
from gazecast.viewer.state.region_editor import RegionEditor

SHEET = plane(np.linspace(-80, 80, 41))
LEFT, RIGHT, MIDDLE, AWAY = (-50, 0, 0), (50, 0, 0), (0, 0, 0), (900, 0, 0)


def halves(study):
    x = RegionEditor(study, "thing").mesh.vertices[:, 0]
    return {"left": x < -38, "=right": x > 38}


def test_the_brush_does_not_reach_the_back_of_a_thin_wall():
    mesh = mesh_of(joined(SHEET, plane(np.linspace(-70, 70, 36), z=-0.2)))
    painted = mesh.vertices[brushed(mesh, np.array([-20.0, 0, 0]), np.array([20.0, 0, 0]), 9, EYE)]
    assert not painted[:, 2].any()
    assert np.abs(painted).max(axis=0).tolist() == [28, 8, 0]


@pytest.mark.parametrize("shape", [SHEET, plane(np.array([-80.0, 80.0]))], ids=["fine", "two triangles"])
def test_measures_of_a_known_scanpath(tmp_path, gazecast, shape):
    path = [MIDDLE, LEFT, LEFT, RIGHT, AWAY, LEFT]
    rows = [look(target, "a", onset_s=at, duration_s=0.5) for at, target in reversed(list(enumerate(path)))]
    study = make_study(tmp_path, shape, [*rows, look(AWAY, "b")])
    save_regions(study, "thing", halves(study))
    result = measure_regions(study)
    assert result.table["observer", "region", "count", "dwell_s", "first_fixation_s", "revisits"].rows() == [
        ("a", "left", 3, 1.5, 1.0, 1),
        ("a", "=right", 1, 0.5, 3.0, 0),
        ("b", "left", 0, 0.0, None, 0),
        ("b", "=right", 0, 0.0, None, 0),
    ]
    assert result.table["visible_area_share"].to_numpy() == pytest.approx(42 / 160, abs=0.01)
    moves = {("(elsewhere)", "left", 2), ("left", "=right", 1), ("=right", "(elsewhere)", 1)}
    assert set(result.transitions["from", "to", "count"].rows()) == moves
    assert measure_regions(study, selection=Selection(start_s=1.25, end_s=2.1)).table[
        "dwell_s"
    ].to_list() == pytest.approx([0.35, 0, 0, 0])
    gazecast("regions", tmp_path, "-o", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["region"][1] == "'=right"


def test_every_edit_is_on_disk_and_can_be_undone(tmp_path):
    study = make_study(tmp_path, SHEET)
    edits = []
    editor = RegionEditor(study, "thing", edits.append)

    def on_disk():
        return {name: int(mask.sum()) for name, mask in load_regions(study, "thing").items()}

    editor.rename(editor.add(), "../nose")
    for vertices, erase in ((np.arange(10), False), (np.arange(4), True)):
        editor.paint("../nose", vertices[:2], erase=erase)
        editor.paint("../nose", vertices[2:], erase=erase)
        editor.finish_stroke()
    assert on_disk() == {"../nose": 6}
    edits[-1].reversed().apply_to(study)
    assert on_disk() == {"../nose": 10}
    edits[-1].apply_to(study)
    RegionEditor(study, "thing").add()  # A second window.
    editor.add()
    assert on_disk() == {"../nose": 6, "Region 1": 0, "Region 2": 0}
    with pytest.raises(GazecastError, match="changed elsewhere"):
        edits[-2].reversed().apply_to(study)


def test_regions_of_a_study_that_cannot_be_written_are_kept(tmp_path):
    study = make_study(tmp_path, SHEET)
    (tmp_path / "regions").write_text("in the way")
    assert not save_regions(study, "thing", halves(study)).is_relative_to(tmp_path)
    assert list(load_regions(open_study(tmp_path), "thing")) == ["left", "=right"]


def test_version_1_opens_on_the_same_shape_cut_otherwise_and_not_on_another(tmp_path):
    study = make_study(tmp_path, plane(np.linspace(-80, 80, 65)))
    (tmp_path / "regions").mkdir()
    stored = shutil.copy(
        Path(__file__).parents[2] / "stored" / "regions-1.npz", tmp_path / "regions" / "thing.npz"
    )
    regions, x = load_regions(study, "thing"), study.mesh_file("thing").mesh.vertices[:, 0]
    assert regions["left"][x < -40].all() and not regions["left"][x > -36].any()
    with pytest.raises(FileError, match="another shape"):
        load_regions(make_study(tmp_path, plane(np.linspace(-80, 80, 65), z=30)), "thing")
    with np.load(stored) as content:
        newer = {**content, "version": 2}
    np.savez(stored, **newer)
    with pytest.raises(FileError, match="version 2"):
        load_regions(study, "thing")
