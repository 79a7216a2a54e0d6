import numpy as np
import pytest
import trimesh

from gazecast.analysis.core.errors import FileError, GazecastError
from gazecast.analysis.study.map_files import read_map
from gazecast.analysis.study.map_import import MapAddition, folder_for_maps, read_foreign_map
from gazecast.analysis.study.study import open_study

VALUES = np.arange(12) / 8 + 0.25
SHUFFLED = np.random.default_rng(0).permutation(12)


@pytest.fixture
def ball(tmp_path):
    """12 vertices and 20 faces."""
    trimesh.creation.icosahedron().export(tmp_path / "ball.ply")
    return open_study(tmp_path / "ball.ply")


def read(ball, head, row, order=range(12)):
    path = ball.path.with_name("from the other lab.csv")
    rows = [row.format(i=i, n=i + 1, v=VALUES[i], comma=str(VALUES[i]).replace(".", ",")) for i in order]
    path.write_text("\r\n".join([*head, *rows]))
    return read_foreign_map(path, ball.file_of("ball"))


@pytest.mark.parametrize(
    ("head", "row", "order", "heading"),
    [
        (["Vertex;Fixation density"], "{n};{comma}", SHUFFLED, "fixation_density"),
        (["Pooled over 20 people", "", "Nr,Attention"], "{i},{v}", SHUFFLED, "attention"),
        (["x\ty\tz\tHeat\tVertex ID"], "1\t2\t3\t{v}\t{i}", SHUFFLED, "heat"),
        (['"","area","gaze"'], '"{n}",front,{v}', SHUFFLED, "gaze"),
        (["Attention"], "{comma}", range(12), "value"),
        (["Gaze on the ball, all subjects"], "{v}", range(12), "value"),
        ([], "{v}", range(12), "value"),
    ],
)
def test_any_layout_gives_the_values_in_the_files_order(ball, head, row, order, heading):
    found = read(ball, head, row, order)
    assert list(found.columns) == [heading] and not found.per_face
    np.testing.assert_array_equal(found.columns[heading], VALUES)


@pytest.mark.parametrize(
    ("head", "row", "order", "cause"),
    [
        (["Nr,Attention"], "{i},{v}", range(11), "11 rows, but the mesh has 12 vertices and 20 faces"),
        (["Vertex,Attention"], "{i},{v}", [0, *range(11)], "must number every row once"),
        (["Nr,Attention"], "{i},-{v}", range(12), "never negative"),
        (["Nr,Attention"], "{i},high", range(12), "line 2: attention is 'high'"),
    ],
)
def test_what_is_no_map_of_the_mesh_is_refused_with_its_cause(ball, head, row, order, cause):
    with pytest.raises(FileError, match=cause):
        read(ball, head, row, order)


def test_an_earlier_map_is_kept_and_comes_back(ball, tmp_path):
    earlier = tmp_path / "gaze_maps" / "ball.txt"
    earlier.parent.mkdir()
    earlier.write_text("1\n" * 12)
    values = np.r_[np.nan, np.arange(19.0)]
    addition = MapAddition.of(tmp_path, "ball", values, per_face=True, is_density=True)
    addition.apply()
    saved = read_map(open_study(tmp_path).files.gaze_maps["ball"], ball.file_of("ball"))
    np.testing.assert_array_equal(saved.values, values)
    assert saved.per_face and saved.is_density
    assert (tmp_path / "earlier-ball-1.txt").read_text() == "1\n" * 12
    addition.take_back()
    assert list(earlier.parent.iterdir()) == [earlier] and earlier.read_text() == "1\n" * 12
    addition.apply()
    addition.path.write_text("edited by hand")
    with pytest.raises(FileError, match="changed since"):
        addition.take_back()


def test_a_map_that_fixations_would_hide_is_refused(small_demo):
    with pytest.raises(GazecastError, match="has fixations"):
        folder_for_maps(open_study(small_demo.files.meshes["cat"]), "cat")


@pytest.mark.parametrize(
    ("head", "row"),
    [("Vertex;Fixation density", "{n};{comma}"), ("gaze density", "{v}"), ("vertex density", "{i} {v}")],
)
def test_a_studys_own_map_may_have_a_heading_of_several_words(ball, head, row):
    read(ball, [head], row)
    found = read_map(ball.path.with_name("from the other lab.csv"), ball.file_of("ball"))
    assert found.is_density
    np.testing.assert_array_equal(found.values, VALUES)
