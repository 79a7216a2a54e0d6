"""Surface that nobody outside an object can see: a hollowed print's inner wall, and bodies inside others."""

import itertools

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, frame_towards, sum_by, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.reduction import cell_size_for, reduce
from gazecast.analysis.geometry.welding import connected

# Openness is the share of a place's sky that is free, on its more open side.
_SHELTERED = 0.2  # Neighbouring places that are less open form one hollow.
_UNSEEN = 0.1  # In a cavity, places that are more open are its mouth, and stay.
_WIDEST_MOUTH = 0.004  # Of a cavity's area. Drain holes are smaller, and the mouth of a vase is larger.
_SMALLEST_CAVITY = 0.01  # Of all area. A smaller hollow is a crevice, unless it is a body of its own.
_SMALLEST_BODY = 0.002  # Of all area: a smaller one is not worth casting rays for.
_COVERED_SHARE = 0.1
_CLUSTERS, _RAYS = 4000, 32
_CLEARANCE = 1e-4  # In diagonals. Rays start this far from the surface.


def hidden_triangles(mesh: Mesh) -> Bools:
    """Which triangles lie in a cavity, however they are wound. None of them may be large."""
    nothing = np.zeros(len(mesh.triangles), bool)
    if _covered_share(mesh) < _COVERED_SHARE and not _has_inner_body(mesh):
        return nothing
    cluster = reduce(mesh, cell_size_for(mesh, _CLUSTERS)).cluster[mesh.triangles]
    count, owner = int(cluster.max()) + 1, cluster[:, 0]
    areas = sum_by(cluster.ravel(), np.repeat(mesh.triangle_areas / 3, 3), count)
    smallest_first, largest = np.argsort(mesh.triangle_areas), np.zeros(count, int)
    largest[cluster[smallest_first]] = smallest_first[:, None]
    openness = _openness(mesh, largest)

    links = np.column_stack([cluster.ravel(), np.roll(cluster, 1, axis=1).ravel()])
    links = links[links[:, 0] != links[:, 1]]
    is_sheltered = (openness < _SHELTERED)[links].all(axis=1)
    hollow = connected(links[is_sheltered], count)
    hollow_areas = np.bincount(hollow, areas)
    is_body = ~np.isin(np.arange(len(hollow_areas)), hollow[links[~is_sheltered]])
    is_cavity = np.bincount(hollow, areas * openness) < _WIDEST_MOUTH * hollow_areas
    is_cavity &= is_body | (hollow_areas > _SMALLEST_CAVITY * areas.sum())
    is_hidden = is_cavity[hollow] & (openness < _UNSEEN)
    if areas @ is_hidden < _SMALLEST_BODY * areas.sum():
        return nothing

    # Where a cavity ends, each triangle is judged by itself.
    hidden, is_rim = is_hidden[owner], np.zeros(count, bool)
    is_rim[links[is_hidden[links[:, 0]] != is_hidden[links[:, 1]]]] = True
    rim = np.flatnonzero(is_rim[owner])
    hidden[rim] = _openness(mesh, rim) < _UNSEEN / 2
    return np.asarray(hidden)


def _covered_share(mesh: Mesh) -> float:
    """Roughly, the share of the area that faces other surface. Depth maps of some points take no ray caster."""
    points_count, pixels = 6000, 24
    shares = mesh.triangle_areas.cumsum() / mesh.triangle_areas.sum()
    some = np.searchsorted(shares, (np.arange(points_count) + 0.5) / points_count)
    points = (mesh.vertices[mesh.triangles[some]].mean(axis=1) - mesh.centre) * (pixels / mesh.diagonal)
    normals, is_exposed = unit(mesh.triangle_vectors[some]), np.zeros(points_count, bool)
    for step in [step for step in itertools.product((-1.0, 0.0, 1.0), repeat=3) if step > (0, 0, 0)]:
        frame = frame_towards(np.array(step), np.array([0.3, 0.9, 0.1]))
        x, y, depth = frame @ points.T
        pixel = (x + pixels).astype(int) * 2 * pixels + (y + pixels).astype(int)
        facing = normals @ frame[2]
        for sign in (1, -1):
            outermost = np.full(4 * pixels**2, -np.inf)
            np.maximum.at(outermost, pixel, sign * depth)
            is_exposed |= (sign * facing > 0.3) & (sign * depth > outermost[pixel] - 1.5)
    return float(1 - is_exposed.mean())


def _has_inner_body(mesh: Mesh) -> bool:
    """Whether the bounding box of one connected body lies within that of another."""
    a, b, c = mesh.triangles.T
    body = connected(np.block([[a, a], [b, c]]).T, len(mesh))
    if not body.any():
        return False
    areas = np.bincount(body[a], mesh.triangle_areas)
    if len(sizeable := np.flatnonzero(areas > _SMALLEST_BODY * areas.sum())) < 2:
        return False
    members = (mesh.vertices[body == label] for label in sizeable)
    reach = np.array([[*-points.min(axis=0), *points.max(axis=0)] for points in members])
    return bool((reach[:, None] < reach).all(axis=2).any())


def _openness(mesh: Mesh, triangles: Ints) -> Floats:
    """At the middle of each of these triangles."""
    if len(triangles) == 0:
        return np.zeros(0)
    normals = unit(mesh.triangle_vectors[triangles])[:, None]
    # The normal plus an even spread over the sphere is spread by the cosine, as light is. Each place has its own.
    shifts = np.random.default_rng(0).random((2, len(triangles), 1))
    height = 1 - 2 * (np.arange(_RAYS) + shifts[0]) / _RAYS
    turn, across = np.pi * (np.arange(_RAYS) * (3 - np.sqrt(5)) + 2 * shifts[1]), np.sqrt(1 - height**2)
    directions = normals + np.stack([across * np.cos(turn), height, across * np.sin(turn)], axis=-1)
    middles = mesh.vertices[mesh.triangles[triangles]].mean(axis=1, keepdims=True)
    free = []
    for sign in (1, -1):
        starts = np.broadcast_to(middles + sign * _CLEARANCE * mesh.diagonal * normals, directions.shape)
        blocked = ray_caster(mesh).meets(starts.reshape(-1, 3), sign * directions.reshape(-1, 3))
        free.append(1 - blocked.reshape(-1, _RAYS).mean(axis=1))
    return np.asarray(np.maximum(*free))
