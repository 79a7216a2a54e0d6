"""The analysis mesh: the same for every cut of a shape, without cavities, and tied to the file's."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold
from parts import arrays_of, box, bracket, cube, cut, cylinder, drain
from shapes import joined, make_study, mesh_of, plane, sphere

from gazecast.analysis.core.arrays import dot, length
from gazecast.analysis.geometry import cavities
from gazecast.analysis.geometry.cutting import cut_small
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.geometry.welding import connected, oriented, twin_edges


def refined(shape):
    return refine(oriented(mesh_of(shape)), with_cavities=False)


def assert_same(one, other):
    np.testing.assert_allclose(one.vertices, other.vertices, atol=1e-3)
    np.testing.assert_array_equal(one.triangles, other.triangles)


def assert_tied_to_the_file(refinement):
    coarse, fine = refinement.coarse, refinement.fine
    blended = np.einsum("vc,vci->vi", refinement.weights, coarse.vertices[refinement.corners])
    np.testing.assert_allclose(blended, fine.vertices, atol=1e-4)
    middles, parents = fine.vertices[fine.triangles].mean(axis=1), coarse.triangles[refinement.parent]
    nearest = trimesh.triangles.closest_point(coarse.vertices[parents], middles)
    assert length(nearest - middles).max() < 1e-4


@pytest.mark.parametrize(
    ("part", "pieces"), [(cube, 4), (cube, 16), (cube, 128), (box, 37), (cylinder, 11), (bracket, 7)]
)
def test_every_cut_of_a_part_gives_one_mesh(part, pieces):
    vertices, triangles = cut(part(), pieces)
    refinement = refined((vertices.astype(np.float32).astype(float), triangles))
    fine = refinement.fine
    assert_same(fine, refined(cut(part(), 1)).fine)
    assert 2 * len(twin_edges(fine)[0]) == fine.triangles.size
    assert fine.triangle_areas.sum() == pytest.approx(part().surface_area())
    assert dot(fine.vertices[fine.triangles[:, 0]], fine.triangle_vectors).sum() / 3 == pytest.approx(
        part().volume()
    )
    assert_tied_to_the_file(refinement)


def test_needles_take_few_pieces():
    fine = refined(cut(cylinder(512), 1)).fine
    edges = length(fine.vertices[fine.triangles] - fine.vertices[np.roll(fine.triangles, 1, axis=1)])
    assert edges.max() < 0.02 * fine.diagonal
    assert len(fine) < 120_000


@settings(max_examples=15)
@given(st.floats(-0.5, 1.5), st.floats(1e-3, 0.1))
def test_thin_triangles_are_cut_without_gap_or_overlap(along, height):
    corners = np.array([[0, 0, 0], [1, 0, 0], [along, height, 0], [0.3, -0.1, 0.1]])
    mesh = mesh_of((corners, np.array([[0, 1, 2], [1, 0, 3], [2, 1, 3], [0, 2, 3]])))
    fine = cut_small(mesh).mesh
    assert 2 * len(twin_edges(fine)[0]) == fine.triangles.size
    assert fine.triangle_areas.sum() == pytest.approx(mesh.triangle_areas.sum())


def test_scans_and_sheets_stay_as_they_are_and_take_no_rays(monkeypatch, small_demo):
    monkeypatch.setattr(cavities, "ray_caster", None)
    for shape in (sphere(41, 5), plane(np.linspace(0, 1, 43))):
        refinement = refined(shape)
        assert refinement.fine is refinement.coarse
    assert not cavities.hidden_triangles(small_demo.surface("teapot").mesh).any()


@pytest.mark.parametrize("winding", [1, -1])
def test_a_sealed_cavity_or_an_inner_body_is_left_out(winding):
    solid, (vertices, triangles) = sphere(50, 5), sphere(48, 2)
    refinement = refined(joined(solid, (vertices, triangles[:, ::winding])))
    assert_same(refinement.fine, refined(solid).fine)
    assert_tied_to_the_file(refinement)
    whole = refine(refinement.coarse, with_cavities=True).fine
    assert whole.triangle_areas.sum() == pytest.approx(refinement.coarse.triangle_areas.sum())


def test_a_hollow_part_is_cut_as_the_solid_one():
    assert_same(refined(cut(cube() - Manifold.sphere(48, 64), 3)).fine, refined(cut(cube(), 1)).fine)


def test_a_cavity_with_drain_holes_is_left_out():
    refinement = refined(arrays_of(cube() - Manifold.cube([96] * 3, center=True) - drain()))
    fine = refinement.fine
    is_inside = np.abs(fine.vertices).max(axis=1) < 49.999
    assert fine.vertex_areas[~is_inside].sum() == pytest.approx(60_000, rel=0.002)
    assert (fine.vertices[is_inside, 1] < -47.9).all()  # Only the walls of the holes.
    assert_tied_to_the_file(refinement)


@pytest.mark.parametrize("name", ["vase", "bowl", "slot", "sheets"])
def test_what_can_be_seen_into_stays(name):
    shell, neck = Manifold.sphere(42, 48) - Manifold.sphere(40, 48), Manifold.cylinder(60, 1, quality=24)
    steps = np.linspace(0, 100, 41)
    shape = {
        "vase": arrays_of(
            shell + (neck.scale([12, 12, 1]) - Manifold.sphere(40, 48)) - neck.scale([10, 10, 2])
        ),
        "bowl": arrays_of(shell.trim_by_plane([0, 0, 1], -20)),
        "slot": arrays_of(cube() - Manifold.cube([2, 60, 100], center=True).translate([0, 0, 40])),
        "sheets": joined(plane(steps), plane(steps, z=1)),
    }[name]
    refinement = refined(shape)
    assert refinement.fine.triangle_areas.sum() == pytest.approx(refinement.coarse.triangle_areas.sum())


@pytest.mark.parametrize("pieces", [1, 40, 110])
def test_values_pass_between_the_file_and_a_mesh_cut_anew(tmp_path, pieces):
    surface = make_study(tmp_path, cut(cube(), pieces)).surface("thing")
    welded, mesh = surface.file.mesh, surface.mesh
    ramp, welded_ramp = 100 + mesh.vertices[:, 0], 100 + welded.vertices[:, 0]
    np.testing.assert_allclose(Field(surface, ramp, "level").welded, welded_ramp, atol=1e-3)
    np.testing.assert_allclose(surface.from_welded(welded_ramp), ramp, atol=1.5)
    density = Field(surface, ramp, "density").welded
    assert density @ welded.vertex_areas == pytest.approx(ramp @ mesh.vertex_areas, rel=1e-3)
    dwell = 1.0 * (np.arange(len(welded)) == len(welded) // 3)
    assert surface.from_welded(welded.density(dwell)) @ mesh.vertex_areas == pytest.approx(1, rel=0.01)


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=25))
def test_connected_nodes_get_their_lowest_member(links):
    lowest = list(range(20))
    for _ in range(20):
        for one, other in links:
            lowest[one] = lowest[other] = min(lowest[one], lowest[other])
    assert connected(np.array(links, int).reshape(-1, 2), 20).tolist() == lowest
