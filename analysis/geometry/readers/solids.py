"""Cutting one closed body out of another, with Manifold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, sum_by
from gazecast.analysis.geometry.mesh import Mesh, bounds_of
from gazecast.analysis.geometry.readers.bodies import Body
from gazecast.analysis.geometry.welding import oriented, weld

_SKIN_MM = 0.002  # thicker than rounding, and far thinner than any printer prints
_SKIN_AREA = 0.01  # of the cutter's surface: more than growing it by that much changes
_UNCHANGED_VOLUME = 1e-12  # relative: what rounding leaves when nothing was cut


def cut(body: Body, cutters: Sequence[Body], *, at_bed: bool) -> Body:
    """What is left of a placed body outside the cutters and, if `at_bed`, above z = 0.

    A body that loses nothing comes back as it is. Otherwise the vertices that remain keep their order, and
    the new ones follow by x, y and z, so that the order does not depend on Manifold's version.
    """
    low, high = bounds_of(body.vertices)
    near = [one for one in cutters if (bounds_of(one.vertices) * [[1], [-1]] < [high, -low]).all()]
    if not near and not at_bed:
        return body
    whole = rest = _solid(body)
    for cutter in near:
        rest = _without(rest, _united(_solid(cutter)))
    if at_bed:
        rest = rest.trim_by_plane((0, 0, 1), 0)
    if whole.volume() - rest.volume() <= _UNCHANGED_VOLUME * whole.volume():
        return body
    result = rest.to_mesh64()
    return _in_order(np.array(result.vert_properties)[:, :3], np.array(result.tri_verts, int), body.vertices)


def _united(solid: Any) -> Any:
    """Shells that overlap within one cutter would cut twice, and leave a surface that is inside out."""
    import manifold3d  # type: ignore[import-not-found]

    shells = solid.decompose()
    if len(shells) < 2 or any(shell.volume() < 0 for shell in shells):  # Such a shell is a cavity.
        return solid
    return manifold3d.Manifold.batch_boolean(shells, manifold3d.OpType.Add)


def _without(solid: Any, cutter: Any) -> Any:
    """Where a cutter ends flush with the surface, rounding can leave a skin that would hide the whole pocket."""
    import igl

    if cutter.is_empty():
        return solid
    surface = cutter.to_mesh64()
    vertices, triangles = np.array(surface.vert_properties), np.array(surface.tri_verts, np.int64)
    outward = igl.per_vertex_normals(vertices, triangles, igl.PER_VERTEX_NORMALS_WEIGHTING_TYPE_ANGLE)
    grown = Body(vertices + _SKIN_MM * np.nan_to_num(outward), triangles)
    exact, skinned = solid - cutter, solid - _solid(grown)
    has_skin = exact.surface_area() - skinned.surface_area() > _SKIN_AREA * cutter.surface_area()
    return skinned if has_skin else exact


def _solid(body: Body) -> Any:
    import manifold3d

    def solid_of(mesh: Mesh) -> Any:
        return manifold3d.Manifold(
            manifold3d.Mesh64(np.array(mesh.vertices), mesh.triangles.astype(np.uint64))
        )

    try:
        solid = solid_of(Mesh(body.vertices, body.triangles))
        if solid.volume() > 0:
            return solid
    except manifold3d.ManifoldError:
        pass  # Slicers mend loose triangles, wrong winding and holes, and so the print has none.
    welded = weld(body.vertices, body.triangles).mesh
    if not len(welded):
        return manifold3d.Manifold()
    mended = _closed(oriented(welded))
    solid = solid_of(mended)
    return solid if solid.volume() >= 0 else solid_of(Mesh(mended.vertices, mended.triangles[:, ::-1]))


def _closed(mesh: Mesh) -> Mesh:
    """Each hole filled with a fan around the mean of its rim.

    A rim edge is one that triangles run along more often one way than the other. Afterwards there is none,
    even where three triangles meet at an edge, and that is all that Manifold asks of a solid.
    """
    sides = mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()
    runs = scipy.sparse.csr_array((np.ones(len(sides[0]), int), sides), shape=(len(mesh),) * 2)
    rims = (runs - runs.T).maximum(0).tocoo()
    tails, heads = np.repeat(rims.row, rims.data), np.repeat(rims.col, rims.data)
    rim_of = scipy.sparse.csgraph.connected_components(rims, directed=False)[1]
    _, hole, sizes = np.unique(rim_of[tails], return_inverse=True, return_counts=True)
    middles = sum_by(hole, mesh.vertices[tails], len(sizes)) / sizes[:, None]
    fans = np.column_stack([heads, tails, len(mesh) + hole])
    return Mesh(np.vstack([mesh.vertices, middles]), np.vstack([mesh.triangles, fans]))


def _in_order(vertices: Floats, triangles: Ints, earlier: Floats) -> Body:
    if not len(triangles):
        return Body(vertices, triangles)
    # Among equal points, `first` finds the one in `earlier` if there is one.
    _, first, point = np.unique(
        np.vstack([earlier, vertices]), axis=0, return_index=True, return_inverse=True
    )
    rank = np.minimum(first[point[len(earlier) :]], len(earlier))
    order = np.lexsort((*np.round(vertices, 6).T[::-1], rank))
    triangles = np.argsort(order)[triangles]
    from_lowest = (triangles.argmin(axis=1)[:, None] + np.arange(3)) % 3
    triangles = np.take_along_axis(triangles, from_lowest, axis=1)
    return Body(vertices[order], triangles[np.lexsort(triangles.T[::-1])])
