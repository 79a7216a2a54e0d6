import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shapes import joined, mesh_of, plane, sphere
from slow_lee import slow_lee

from gazecast.analysis.core.arrays import length
from gazecast.analysis.geometry.curvature import mean_curvature
from gazecast.analysis.geometry.gaussian import gaussian_mean
from gazecast.analysis.geometry.mesh_file import load_mesh
from gazecast.analysis.saliency.lee import lee_saliency
from gazecast.analysis.simulator.demo import sculpt


def bumped_plane():
    vertices, triangles = plane(np.linspace(-50, 50, 101))
    vertices[:, 2] = 3 * np.exp(-(length(vertices - (20, 10, 0)) ** 2) / 8)
    return vertices, triangles


def assert_matches_slow_version(mesh, by_area=True):
    curvature, areas = mean_curvature(mesh)
    exact, exact_scales = slow_lee(mesh, curvature, areas if by_area else np.ones(len(mesh)))
    fast = lee_saliency(mesh, by_area=by_area)
    for ours, theirs in zip([fast.saliency, *fast.scales], [exact, *exact_scales], strict=True):
        assert np.corrcoef(ours, theirs)[0, 1] > 0.995


@pytest.mark.parametrize("by_area", [True, False])
def test_matches_the_slow_version_on_a_sculpture(by_area):
    assert_matches_slow_version(sculpt("owl", 2.4).mesh, by_area)


@pytest.mark.parametrize(
    "name", ["sal3d/meshes/bunny.ply", "meshes/demosthenes.obj", "meshes/featuretype.STL"]
)
def test_matches_the_slow_version_on_real_meshes(data, name):
    assert_matches_slow_version(load_mesh(data / name).mesh)


def test_merged_sources_stay_exact_enough_where_points_are_dense():
    rng = np.random.default_rng(0)
    points = rng.random((200_000, 3)) * (1, 1, 0.01)
    values, weights = np.sin(25 * points[:, 0]) + rng.normal(size=len(points)), rng.random(len(points))
    fast = gaussian_mean(points, values, weights, 0.04)
    for at in range(40):
        distance = length(points - points[at])
        gaussian = weights * np.exp(-(distance**2) / (2 * 0.04**2)) * (distance <= 0.08)
        assert fast[at] == pytest.approx(np.average(values, weights=gaussian), abs=0.01)


def test_curvature_of_a_sphere_and_an_open_cylinder():
    assert mean_curvature(mesh_of(sphere(50)))[0] == pytest.approx(1 / 50, rel=0.02)
    flat, triangles = plane(np.linspace(0, 3, 60), np.linspace(0, 40, 40))
    tube = mesh_of(
        (np.column_stack([20 * np.sin(flat[:, 0]), flat[:, 1], 20 * np.cos(flat[:, 0])]), triangles)
    )
    curvature = mean_curvature(tube)[0]
    assert np.median(curvature) == pytest.approx(1 / 40, rel=0.01)
    assert curvature.max() < 1.1 / 40


def test_a_bump_wins_over_borders_slivers_and_debris():
    vertices, triangles = bumped_plane()
    vertices[2020] = (vertices[2021] + vertices[2122]) / 2 + (0, 0, 1e-5)  # A sliver that stands upright.
    crumb, faces = sphere(0.01, 0)
    mesh = mesh_of(joined((vertices, triangles), (np.add(crumb, (-30, -30, 0.5)), faces)))
    assert length(mesh.vertices[np.argmax(lee_saliency(mesh).saliency)] - (20, 10, 3)) < 2


@pytest.mark.parametrize("rounded", [lambda v: v, lambda v: v.astype(np.float32), lambda v: v.round(4)])
def test_a_slanted_plane_has_no_saliency(rounded):
    vertices, triangles = plane(np.linspace(-50, 50, 90))
    slanted = rounded(Rotation.from_rotvec([0.3, 0.7, 0.2]).apply(vertices) + 30)
    assert not lee_saliency(mesh_of((slanted, triangles))).saliency.any()


def test_units_order_and_seams_do_not_matter():
    vertices, triangles = bumped_plane()
    soup = 1000 * vertices[np.random.default_rng(0).permutation(triangles)].reshape(-1, 3)
    scattered = lee_saliency(mesh_of((soup, np.arange(len(soup)).reshape(-1, 3)))).saliency
    np.testing.assert_allclose(scattered, lee_saliency(mesh_of((vertices, triangles))).saliency, atol=0.02)


def test_gaussian_means_at_other_places_are_those_of_the_formula():
    rng = np.random.default_rng(0)
    points, places, values = rng.random((3000, 3)), rng.random((200, 3)), rng.random(3000)
    squared = ((places[:, None] - points) ** 2).sum(axis=2) / 0.1**2
    weights = np.exp(-squared / 2) * (squared < 4)
    found = gaussian_mean(points, values, np.ones(3000), 0.1, at=np.vstack([places, [2, 2, 2]]))
    np.testing.assert_allclose(found[:-1], weights @ values / weights.sum(axis=1), atol=0.01)
    assert np.isnan(found[-1])
