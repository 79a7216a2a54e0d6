"""`gazecast track`, on a real video with reference poses and on bad input."""

import json

import numpy as np
import polars as pl
import pytest
from hand_held_fixtures import errors_deg
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.simulator.hand_held_video import write_colour_video
from gazecast.cli.track import track

POSE = [f"{part}_{axis}" for part in ("translation", "rotation") for axis in "xyz"]
HEADER = ",".join(["frame", *POSE])


def poses_in(table):
    values = table.select(POSE).to_numpy().copy()
    return Rotation.from_rotvec(values[:, 3:]).as_matrix(), values[:, :3]


@pytest.mark.parametrize("start_row", [0, 20, None])
def test_the_real_cat_is_tracked_from_any_start_or_none(data, tmp_path, capsys, start_row):
    folder, start = data / "videos" / "cat-on-a-rod", None
    reference = pl.read_csv(folder / "cat_poses.csv")
    if start_row is not None:
        reference[start_row:].write_csv(start := tmp_path / "start.csv")
    output = tmp_path / "poses.csv"
    track(
        folder / "cat.ply",
        folder / "video.mp4",
        camera=folder / "scene_camera.json",
        start=start,
        output=output,
    )
    table = pl.read_csv(output)
    assert table.columns == ["frame", "time_s", *POSE, "quality"]
    assert table["frame"].to_list() == list(range(31)) and np.allclose(
        table["time_s"], np.arange(31) / 30, atol=1e-5
    )
    errors = errors_deg(load_mesh(folder / "cat.ply").mesh, poses_in(table), poses_in(reference))
    assert errors.max() < 0.8 and np.median(errors) < 0.14
    assert "A pose in 31 of 31 frames" in capsys.readouterr().out


@pytest.fixture
def run(tmp_path):
    """Tracks a tetrahedron through an empty video."""

    def run(start, *, video="empty.mp4", resolution=(96, 64), centre=(48, 32), output="poses.csv"):
        (tmp_path / "mesh.obj").write_text(
            "v 0 0 0\nv 50 0 0\nv 0 60 0\nv 0 0 70\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"
        )
        write_colour_video(tmp_path / video, [np.full((64, 96, 3), 90, np.uint8)] * 3, (96, 64), 25)
        lens = {
            "camera_matrix": [[80, 0, centre[0]], [0, 80, centre[1]], [0, 0, 1]],
            "resolution": resolution,
        }
        (tmp_path / "lens.json").write_text(json.dumps(lens))
        (tmp_path / "start.csv").write_text(start)
        files = {
            "camera": tmp_path / "lens.json",
            "start": tmp_path / "start.csv",
            "output": tmp_path / output,
        }
        track(tmp_path / "mesh.obj", tmp_path / video, **files)
        return pl.read_csv(tmp_path / output)

    return run


def test_frames_without_the_object_are_blank(run, capsys):
    table = run(f"{HEADER}\n0,0,0,300,0,0,0\n", video="empty.avi")
    assert len(table) == 3 and table.select(POSE).null_count().row(0) == (3,) * 6
    warnings = capsys.readouterr().err
    assert "was not found" in warnings and "does not fit frame 0" in warnings
    assert table["time_s"].to_list() == [0, 0.04, 0.08]


def test_a_bare_stream_is_given_a_rate(run, capsys):
    assert run(f"{HEADER}\n0,0,0,300,0,0,0\n", video="empty.h264")["time_s"][1] == pytest.approx(1 / 30, 1e-4)
    assert "assumes 30 frames" in capsys.readouterr().err


@pytest.mark.parametrize("when", ["1,", ",0.04"])
def test_the_start_is_the_first_pose_after_any_gaps(run, capsys, when):
    run(f"frame,time_s,{','.join(POSE)}\n0,0,,,,,,\n{when},0,0,300,0,0,0\n2,,0,0,300,0,0,0\n")
    warnings = capsys.readouterr().err
    assert "does not fit frame 1" in warnings and "only the first is used" in warnings


@pytest.mark.parametrize(
    ("resolution", "centre"), [(None, (96, 64)), (None, (60, 40)), (None, (24, 16)), ((96, 64), (96, 64))]
)
def test_the_lens_of_a_larger_or_smaller_picture_is_refused(run, resolution, centre):
    with pytest.raises(GazecastError, match="the lens has its centre at"):
        run(f"{HEADER}\n0,0,0,300,0,0,0\n", resolution=resolution, centre=centre)


def test_damage_is_not_blamed_on_the_mesh(data, tmp_path, capsys):
    folder, video = data / "videos" / "cat-on-a-rod", tmp_path / "damaged.mp4"
    whole = (folder / "video.mp4").read_bytes()
    first = whole.index(b"mdat") + 4
    end = first - 8 + int.from_bytes(whole[first - 8 : first - 4])

    def tracked(zeros_from):
        video.write_bytes(whole[:zeros_from] + bytes(end - zeros_from) + whole[end:])
        files = {"camera": folder / "scene_camera.json", "start": folder / "cat_poses.csv"}
        track(folder / "cat.ply", video, output=tmp_path / "poses.csv", **files)

    tracked(end - 100_000)
    assert "30 cannot be decoded" in capsys.readouterr().err
    with pytest.raises(GazecastError, match="none of its frames can be decoded"):
        tracked(first)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0,0,0,-300,0,0,0", "behind the camera"),
        ("0,0,0,30000,0,0,0", "the mesh's units"),
        ("0,0,0,0.3,0,0,0", "the mesh's units"),
        ("0,0,0,300,0,90,0", "in radians"),
        ("3,0,0,300,0,0,0", "frames 0 to 2"),
        ("0,,,,,,", "no pose"),
        ("0,0,0,300,,,", "line 2"),
        ("", "no pose|no rows"),
    ],
)
def test_a_start_that_cannot_be_meant_is_refused(run, row, cause):
    with pytest.raises(GazecastError, match=rf"start\.csv: .*({cause})"):
        run(f"{HEADER}\n{row}\n")


def test_a_lens_of_another_shape_and_an_output_that_is_an_input_are_refused(run):
    with pytest.raises(GazecastError, match=r"empty\.mp4: .*the lens was measured at"):
        run(f"{HEADER}\n0,0,0,300,0,0,0\n", resolution=(640, 640))
    with pytest.raises(GazecastError, match="it is an input"):
        run(f"{HEADER}\n0,0,0,300,0,0,0\n", output="start.csv")
