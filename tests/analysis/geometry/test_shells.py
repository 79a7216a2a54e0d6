import numpy as np
import pytest
import trimesh
from shapes import plane, sphere
from textured import quarters, write_textured

from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.geometry.shells import shells_of
from gazecast.analysis.geometry.surface import Surface


def seamed_uvs(corners):
    """The halves left and right of x = 0 lie far apart in the texture."""
    is_right = corners[..., 0].mean(axis=1) > 0
    return corners[..., :2] / 400 + np.where(is_right, 0.75, 0.25)[:, None, None]


def surface_of(shape, folder, side_px=64):
    write_textured(folder / "thing.obj", shape, seamed_uvs(shape[0][shape[1]]), quarters(side_px))
    return Surface.of(load_mesh(folder / "thing.obj"))


def gridded_box():
    box = trimesh.creation.box((100, 80, 60)).subdivide().subdivide().subdivide()
    return np.array(box.vertices), np.array(box.faces)


@pytest.mark.parametrize(
    ("shape", "is_cut_anew"),
    [(plane([-50, 0, 50]), False), (plane(np.linspace(-50, 50, 41)), False), (gridded_box(), True)],
)
def test_texture_and_map_lie_in_place_however_the_analysis_mesh_was_cut(tmp_path, shape, is_cut_anew):
    surface = surface_of(shape, tmp_path)
    shell, heights = shells_of(surface).full, surface.mesh.vertices[:, 1]
    assert shell.skin[shell.triangles] == pytest.approx(seamed_uvs(shell.points[shell.triangles]), abs=1e-4)
    drawn = (
        (heights[shell.source] * shell.weights).sum(axis=1) if shell.weights.size else heights[shell.source]
    )
    assert drawn == pytest.approx(shell.points[:, 1], abs=1e-3)
    assert (surface.refinement.nesting is None) == is_cut_anew
    assert shells_of(surface).is_solid == is_cut_anew


def test_a_reduced_shell_keeps_to_each_side_of_a_seam_and_stays_closed(tmp_path):
    surface = surface_of(sphere(subdivisions=6), tmp_path, 1024)
    shells = shells_of(surface)
    sketch = shells.sketch
    assert shells.is_solid and len(sketch.points) < len(shells.full.points) / 4
    uvs, corners = sketch.skin[sketch.triangles], sketch.points[sketch.triangles]
    offsets = np.where(uvs[:, :1] > 0.5, 0.75, 0.25)
    assert np.abs(400 * (uvs - offsets) - corners[..., :2]).max() < sketch.cell_size
    assert (
        np.abs(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).sum(axis=0)).max()
        < 1e-6
    )
    assert (
        np.linalg.norm(surface.mesh.vertices[sketch.source] - sketch.points, axis=1).max() < sketch.cell_size
    )
    assert shells.shell_for(0.0) is shells.full and shells.shell_for(10.0) is sketch
    assert [len(shells.texture_for(size).pixels) for size in (0.0, 100.0)] == [1024, 256]
