import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import trimesh
from PIL import Image
from processes import without_display
from shapes import look, make_study, plane

from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map
from gazecast.analysis.study.selection import Selection

ROOT = Path(__file__).parents[2]


def test_heatmap_equals_the_python_call_in_csv_ply_and_glb(gazecast, small_demo, tmp_path):
    options = ["heatmap", small_demo.path, "--object", "cat", "--sigma-deg", 1.2, "--view", "left", "-o"]
    assert "simulated" in gazecast(*options, tmp_path / "heat.csv")
    heat = heat_map(small_demo, "cat", HeatMapParameters(sigma_deg=1.2), Selection(view=("left",)))
    mesh_file = small_demo.mesh_file("cat")
    expected = mesh_file.in_file_order(heat.density)
    np.testing.assert_array_equal(pl.read_csv(tmp_path / "heat.csv")["value"], expected)
    for name in ("heat.ply", "heat.glb"):
        gazecast(*options, tmp_path / name)
        coloured = next(iter(trimesh.load_scene(tmp_path / name, process=False).geometry.values()))
        np.testing.assert_allclose(coloured.vertices, mesh_file.file_vertices)
        visual = coloured.visual
        colours = visual.vertex_colors if name == "heat.ply" else visual.vertex_attributes["color"]
        assert colours[np.argmax(expected), 1] < 40


def test_map_and_saliency_write_their_columns(gazecast, small_demo, tmp_path):
    gazecast("map", small_demo.path, "-o", tmp_path / "map.csv")
    table = pl.read_csv(tmp_path / "map.csv")
    assert {"observer", "object", "view", "onset_s", "hit", "vertex", "x", "y", "z", "offset_deg"} <= {
        *table.columns
    }
    assert table["observer"].to_list() == small_demo.fixations.observer.tolist()
    gazecast("saliency", small_demo.files.meshes["cat"], "--model", "lee", "-o", tmp_path / "lee.csv")
    assert pl.read_csv(tmp_path / "lee.csv")["value"].len() == len(small_demo.mesh_file("cat").file_vertices)


def test_info_reports_every_bad_file(gazecast, tmp_path):
    make_study(tmp_path, plane(np.arange(3.0)))
    (tmp_path / "meshes" / "broken.stl").write_text("solid")
    (tmp_path / "gaze_maps").mkdir()
    (tmp_path / "gaze_maps" / "thing.csv").write_text("1\n2\n")
    with pytest.raises(SystemExit, match=r"(?s)broken.stl: .*thing.csv: it has 2 values"):
        gazecast("info", tmp_path)


def test_failures_are_one_message_and_inputs_are_never_overwritten(gazecast, tmp_path):
    make_study(tmp_path, plane(np.arange(0.0, 90, 30)), [look((900, 0, 0))])
    assert "1 of 1 rays miss 'thing'" in gazecast("map", tmp_path)
    for arguments, cause in (
        (["map", tmp_path, "-o", tmp_path / "fixations.csv"], "never overwritten"),
        (["heatmap", tmp_path, "--object", "dog"], "no object 'dog'"),
        (["saliency", tmp_path, "--model", "magic"], "no model 'magic'"),
        (["figure", tmp_path, "--object", "thing", "-o", tmp_path / "x.doc"], "must end in"),
        (["nonsense"], "no such file, folder or command"),
    ):
        with pytest.raises(SystemExit, match=cause):
            gazecast(*arguments)


def test_a_figure_needs_no_display_and_a_users_module_does_not_shadow_ours(small_demo, tmp_path):
    (tmp_path / "analysis.py").write_text("raise RuntimeError")
    ran = without_display(
        "figure", small_demo.path, "--object", "bust", "--dpi", "100", "-o", "f.png", cwd=tmp_path
    )
    assert ran.stderr == ""
    pixels = np.asarray(Image.open(tmp_path / "f.png").convert("RGB")).astype(int)
    assert pixels.shape[1] == pytest.approx(180 / 25.4 * 100, abs=1)
    assert all((np.ptp(half, axis=2) > 40).mean() > 0.02 for half in np.array_split(pixels, 2, axis=1))


def test_the_wheel_holds_every_module_and_asset(tmp_path):
    import shutil
    import zipfile

    packages = ("analysis", "viewer", "cli", "assets")
    for name in packages:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    files = (file for name in packages for file in (tmp_path / name).rglob("*") if file.is_file())
    expected = {f"gazecast/{file.relative_to(tmp_path).as_posix()}" for file in files}
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        assert expected <= set(wheel.namelist())
