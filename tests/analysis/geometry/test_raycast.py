import numpy as np
from shapes import EYE, joined, mesh_of, sphere

from gazecast.analysis.core.arrays import length, unit
from gazecast.analysis.geometry import raycast


def test_a_mesh_in_pieces_meets_rays_in_batches_as_the_whole_does(monkeypatch):
    mesh = mesh_of(joined(sphere(50, 3), sphere(30, 3)))
    directions = unit(np.random.default_rng(0).normal(0, 40, (1000, 3)) - EYE)
    whole = raycast.RayCaster(mesh)
    hits, visible = whole.cast(EYE, directions), whole.visible(mesh.vertices, EYE)
    monkeypatch.setattr(raycast, "_most_triangles_at_once", 400)
    monkeypatch.setattr(raycast, "_MOST_RAYS_AT_ONCE", 300)
    cut = raycast.RayCaster(mesh)
    triangle, point = cut.cast(EYE, directions)
    met = triangle >= 0
    assert 300 < met.sum() < 700 and np.allclose(length(point[met]), 50, rtol=0.01)
    assert np.array_equal(triangle, hits.triangle) and np.allclose(point, hits.point, equal_nan=True)
    assert np.array_equal(cut.meets(EYE, directions), met)
    assert np.allclose(cut.distances(EYE, directions)[met], length(point[met] - EYE), rtol=1e-4)
    assert np.array_equal(cut.visible(mesh.vertices, EYE), visible)
