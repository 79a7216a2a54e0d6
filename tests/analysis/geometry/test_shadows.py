import numpy as np
import pytest
from shapes import joined, plane, sphere

from gazecast.analysis.core.arrays import angle_deg, frame_towards, unit
from gazecast.analysis.geometry.cones import first_crossings, nearest_in_angle
from gazecast.analysis.geometry.contours import contours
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


def test_contours_cover_the_cells_that_rays_meet(mesh):
    sectors, rings = 50, 30
    around, outward = np.meshgrid((np.arange(sectors) + 0.5) / sectors, np.arange(rings) + 0.5, indexing="ij")
    for eye in eyes_around(mesh):
        frame = frame_towards(mesh.centre + 3 - eye, np.array([0.0, 1.0, 0.0]))
        reach_rad = 1.1 * np.radians(angle_deg(mesh.vertices - eye, frame[2]).max())
        turn, radius = 2 * np.pi * around.ravel(), outward.ravel() * reach_rad / rings
        local = np.column_stack(
            [np.sin(radius) * np.cos(turn), np.sin(radius) * np.sin(turn), np.cos(radius)]
        )
        by_rays = ray_caster(mesh).meets(eye, local @ frame)
        covered = contours(mesh, eye).polar_cover(frame, reach_rad, sectors, rings)
        assert by_rays.any() and (covered.ravel() != by_rays).sum() <= 1


def test_the_tree_finds_the_point_nearest_in_angle(mesh):
    rng = np.random.default_rng(2)
    eyes = np.repeat(eyes_around(mesh)[::2], 40, axis=0)
    axes = unit(rng.normal(mesh.centre, 60, eyes.shape) - eyes)
    beside = first_crossings(mesh, eyes, axes).triangle < 0
    eyes, axes = eyes[beside], axes[beside]
    corners, along = mesh.vertices[mesh.triangles], np.linspace(0, 1, 8)[:, None, None, None]
    on_edges = (corners + along * (np.roll(corners, 1, axis=1) - corners)).reshape(-1, 3)
    least_deg = np.array(
        [angle_deg(on_edges - eye, axis).min() for eye, axis in zip(eyes, axes, strict=True)]
    )
    triangle, points = nearest_in_angle(mesh, eyes, axes, 15.0)
    found = triangle >= 0
    assert found.sum() > 10 and found[least_deg < 15].all()
    assert (angle_deg(points - eyes, axes)[found] <= least_deg[found] + 1e-6).all()


def test_triangles_that_shrink_without_end_make_no_tree_too_deep():
    sizes = 0.7 ** np.arange(2000)[:, None, None]
    vertices = (sizes * np.array([[1.0, 0, 0], [1.2, 0, 0], [1.0, 0.2, 0]])).reshape(-1, 3)
    mesh = Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))
    eyes = mesh.vertices[mesh.triangles[:100]].mean(axis=1) + np.array([0, 0, 1])
    found = first_crossings(mesh, eyes, np.tile([0.0, 0.0, -1.0], (100, 1)))
    assert np.array_equal(found.triangle[:40], np.arange(40))
