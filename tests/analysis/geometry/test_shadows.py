import numpy as np
import pytest
from shapes import joined, plane, sphere

from gazecast.analysis.core.arrays import unit
from gazecast.analysis.geometry.cones import first_crossings
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.shadows import has_picture, unshadowed

TICKS = np.linspace(-50, 50, 21)


@pytest.fixture(params=["solid", "overlapping", "inside out", "open", "sheets"])
def mesh(request, lumpy):
    (vertices, triangles), (ball, ball_triangles) = lumpy(3), sphere(20.0, 3)
    shapes = {
        "solid": [(vertices, triangles)],
        "overlapping": [(vertices, triangles), (ball + np.array([10, 5, 30]), ball_triangles)],
        "inside out": [(vertices, triangles), (ball + np.array([0, 0, 90]), ball_triangles[:, ::-1])],
        "open": [(vertices, triangles[: len(triangles) // 2])],
        "sheets": [plane(TICKS), plane(0.37 * TICKS, z=20.0)],
    }
    vertices, triangles = joined(*shapes[request.param])
    used, triangles = np.unique(triangles, return_inverse=True)
    return Mesh(vertices[used], triangles.reshape(-1, 3))


def eyes_around(mesh):
    directions = unit(np.vstack([[0, 0, 1], np.random.default_rng(0).normal(size=(7, 3))]))
    return mesh.centre + mesh.diagonal * directions * np.tile([0.6, 30], 4)[:, None]


def test_the_picture_shows_the_vertices_that_rays_reach(mesh):
    for eye in eyes_around(mesh):
        by_rays = ray_caster(mesh).visible(mesh.vertices, eye)
        assert has_picture(mesh, eye) and by_rays.any()
        assert (unshadowed(mesh, eye) != by_rays).sum() <= 1  # The rays are of single precision.


def test_the_tree_lands_rays_where_the_ray_caster_does(mesh):
    rng = np.random.default_rng(1)
    eyes = np.repeat([*eyes_around(mesh)[::2], mesh.centre + 1], 60, axis=0)
    directions = unit(rng.normal(mesh.centre, 35, eyes.shape) - eyes)
    ours, theirs = first_crossings(mesh, eyes, directions), ray_caster(mesh).cast(eyes, directions)
    assert np.array_equal(ours.triangle, theirs.triangle) and 0.1 < (ours.triangle >= 0).mean() < 0.9
    assert np.allclose(ours.point, theirs.point, atol=0.01, equal_nan=True)


def test_no_ray_slips_through_a_vertex():
    mesh = Mesh(*plane(TICKS))
    eyes = np.tile([0.0, 0.0, 700.0], (len(mesh), 1))
    assert np.allclose(first_crossings(mesh, eyes, unit(mesh.vertices - eyes)).point, mesh.vertices)
