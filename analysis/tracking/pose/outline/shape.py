"""A mesh made ready for tracking: light enough to draw several times in each frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, divide, dot, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import RayCaster
from gazecast.analysis.geometry.reduction import cell_size_for, reduce
from gazecast.analysis.tracking.pose.outline.rigid import pose_of, spread_directions

_TRIANGLES = 6000
"""In a view, each is then about two pixels across."""
_CLUSTERED_VERTICES = 20_000
"""Clustering is quick and rough, so it only takes a huge mesh down to where collapsing edges is quick too."""
_CREASE_COSINE = 0.75
_ROUND_SLOPE = 0.075
"""A shape is round if a turn moves its surface along itself to within this slope, too little to follow."""
_ALIKE = 0.012
"""In radii: about a pixel of a view."""
_SPECK_SHARE, _SPECK_REACH = 0.005, 2.0
"""Up to this share of the surface is left out, if it lies this many times further out than all the rest."""


@dataclass(frozen=True, eq=False)
class Shape:
    """The reduced mesh, centred and in radii. `centre` and `radius` are in the units of the original."""

    digest: str
    centre: Floats
    radius: float
    vertices: Floats
    triangles: Ints
    corners: Floats
    """(triangles, 3, 4): at each corner the normal, and the share of the sky that it sees."""
    edges: Ints
    """(edges, 4): both ends, and the vertex opposite on each side. A border names its one side twice."""
    samples: Floats
    """Points spread evenly over the surface."""
    middle: Floats
    """The surface's centroid, through which every axis of symmetry runs."""
    round_axes: Floats
    """The axes about which a turn leaves the shape as it is: none, one for a vase, three for a ball."""
    symmetric: bool
    """Whether some turn leaves it as it is, so that its outline and shading fit in several poses."""
    closed: bool

    def inner_pose(self, rotation: Floats, translation: Floats) -> Floats:
        """A mesh-to-camera pose as this package counts it."""
        return pose_of(rotation, (translation + rotation @ self.centre) / self.radius)

    def outer_poses(self, poses: Floats) -> tuple[Floats, Floats]:
        """Rotations and translations that take the original mesh to the camera."""
        rotations = poses[..., :3]
        return rotations, poses[..., 3] * self.radius - rotations @ self.centre


def shape_of(mesh: Mesh) -> Shape:
    arrays = dict(cache.stored(("tracked shape", mesh.digest), lambda: _prepare(mesh)))
    radius, symmetric, closed = (arrays.pop(name).item() for name in ("radius", "symmetric", "closed"))
    return Shape(mesh.digest, radius=radius, symmetric=symmetric, closed=closed, **arrays)


def _prepare(mesh: Mesh) -> cache.Arrays:
    mesh = _without_specks(mesh)
    radius = length(mesh.vertices - mesh.centre).max()
    light = _reduced(Mesh((mesh.vertices - mesh.centre) / radius, mesh.triangles))
    edges, closed = _edges(light.triangles)
    facing = unit(light.triangle_vectors)[:, None]
    smooth = light.normals[light.triangles]
    normals = np.where(dot(smooth, facing)[..., None] > _CREASE_COSINE, smooth, facing)
    points, point_normals = _surface_samples(light, normals, 4000)
    round_axes = _round_axes(points, point_normals)
    middle = np.average(light.vertices, axis=0, weights=light.vertex_areas)
    return {
        "middle": middle,
        "centre": mesh.centre,
        "radius": radius,
        "vertices": light.vertices,
        "triangles": light.triangles,
        "corners": np.dstack([normals, _openness(light)[light.triangles]]).astype(np.float32),
        "edges": edges,
        "samples": points[:300],
        "round_axes": round_axes,
        "symmetric": np.array(len(round_axes) > 0 or _repeats(light, middle, points[:300])),
        "closed": np.array(closed),
    }


def _without_specks(mesh: Mesh) -> Mesh:
    """A scan's far-off debris would set the size of the view, and leave the object a few pixels of it."""
    areas, centres = mesh.triangle_areas, mesh.vertices[mesh.triangles].mean(axis=1)
    distances = length(centres - np.average(centres, axis=0, weights=areas))
    reach = np.quantile(distances, 1 - _SPECK_SHARE, weights=areas, method="inverted_cdf")
    near = distances <= _SPECK_REACH * reach
    if near.all():
        return mesh
    used, corners = np.unique(mesh.triangles[near], return_inverse=True)
    return Mesh(mesh.vertices[used], corners.reshape(-1, 3).astype(mesh.triangles.dtype))


def _reduced(mesh: Mesh) -> Mesh:
    import open3d

    if len(mesh) > 2 * _CLUSTERED_VERTICES:
        mesh = reduce(mesh, cell_size_for(mesh, _CLUSTERED_VERTICES)).coarse
    if len(mesh.triangles) <= _TRIANGLES:
        return mesh
    whole = open3d.geometry.TriangleMesh(
        open3d.utility.Vector3dVector(mesh.vertices.copy()),
        open3d.utility.Vector3iVector(mesh.triangles.copy()),
    )
    light = whole.simplify_quadric_decimation(_TRIANGLES).remove_unreferenced_vertices()
    return Mesh(np.array(light.vertices), np.array(light.triangles))


def _edges(triangles: Ints) -> tuple[Ints, bool]:
    """Each edge with the vertices opposite, and whether the surface has (next to) no border."""
    tails, heads, opposite = (np.roll(triangles, -shift, axis=1).ravel() for shift in range(3))
    keys = np.minimum(tails, heads).astype(np.int64) << 32 | np.maximum(tails, heads)
    order = np.argsort(keys, kind="stable")
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    first, last = order[starts], order[starts + counts - 1]
    edges = np.column_stack([tails[first], heads[first], opposite[first], opposite[last]])
    return edges.astype(np.int32), bool(np.mean(counts == 1) < 0.001)


def _openness(mesh: Mesh) -> Floats:
    """The share of diffuse light that reaches each vertex. Hollows of a print look darker by it."""
    sky = spread_directions(96)
    cosines = (mesh.normals @ sky.T).clip(0)
    vertex, direction = np.nonzero(cosines)
    starts = mesh.vertices + 0.005 * mesh.normals
    lit = cosines.copy()
    lit[vertex, direction] *= ~RayCaster(mesh).meets(starts[vertex], sky[direction])
    return divide(lit.sum(axis=1), cosines.sum(axis=1), 1.0)


def _surface_samples(mesh: Mesh, corner_normals: Floats, count: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(mesh.triangles), count, p=mesh.triangle_areas / mesh.triangle_areas.sum())
    shares = rng.dirichlet(np.ones(3), count)[..., None]
    points = (shares * mesh.vertices[mesh.triangles[chosen]]).sum(axis=1)
    return points, unit((shares * corner_normals[chosen]).sum(axis=1))


def _round_axes(points: Floats, normals: Floats) -> Floats:
    """Slippage analysis (Gelfand and Guibas 2004): the turns that move no point along its normal."""
    points = points - points.mean(axis=0)
    levers = np.cross(points, normals)
    # The axis need not pass through the centre: take away what a shift can undo.
    levers -= normals @ np.linalg.lstsq(normals, levers, rcond=1e-3)[0]
    squares, axes = np.linalg.eigh(levers.T @ levers / len(points))
    reach = np.array([np.mean(length(np.cross(points, axis)) ** 2) for axis in axes.T])
    return np.asarray(axes.T[squares < _ROUND_SLOPE**2 * reach])


def _repeats(mesh: Mesh, middle: Floats, points: Floats) -> bool:
    """Whether a half, third, fifth or seventh of a turn about some axis maps the surface onto itself."""
    import igl

    areas, corners = mesh.triangle_areas, mesh.vertices[mesh.triangles]
    midpoints = (corners + np.roll(corners, 1, axis=1)) / 2 - middle
    _, principal = np.linalg.eigh(np.einsum("t,tki,tkj->ij", areas, midpoints, midpoints))
    # A cube has no principal axes, but one of its axes runs through its farthest corner.
    farthest = mesh.vertices[np.argmax(length(mesh.vertices - middle))] - middle
    turns = [axis * 2 * np.pi / order for axis in (*principal.T, unit(farthest)) for order in (2, 3, 5, 7)]
    turned = np.vstack([(points - middle) @ cv2.Rodrigues(turn)[0] + middle for turn in turns])
    squares = igl.point_mesh_squared_distance(turned, mesh.vertices.copy(), mesh.triangles.astype(np.int64))[
        0
    ]
    return bool((np.quantile(squares.reshape(len(turns), -1), 0.99, axis=1) < _ALIKE**2).any())
