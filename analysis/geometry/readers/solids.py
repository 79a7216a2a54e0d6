"""Cutting one closed body out of another, with Manifold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, Ints, sum_by
from gazecast.analysis.geometry.mesh import Mesh, bounds_of
from gazecast.analysis.geometry.readers.bodies import Body
from gazecast.analysis.geometry.readers.polygons import Damaged
from gazecast.analysis.geometry.welding import oriented, weld

_SKIN_MM = 0.002  # thicker than rounding, and far thinner than any printer prints
_SKIN_AREA = 0.01  # of the cutter's surface: more than growing it by that much changes
_UNCHANGED_VOLUME = 1e-12  # relative: what rounding leaves when nothing was cut


def cut(body: Body, cutters: Sequence[Body], *, at_bed: bool, name: str) -> Body:
    """What is left of a placed body outside the cutters and, if `at_bed`, above z = 0.

    A body that loses nothing comes back as it is. Otherwise the vertices that remain keep their order, and
    the new ones follow by x, y and z, so that the order does not depend on Manifold's version.
    """
    low, high = bounds_of(body.vertices)
    near = [one for one in cutters if (bounds_of(one.vertices) * [[1], [-1]] < [high, -low]).all()]
    if not near and not at_bed:
        return body
    whole = rest = _solid(body, f"'{name}'")
    for cutter in near:
        rest = _without(rest, _solid(cutter, f"a negative part of '{name}'"))
    if at_bed:
        rest = rest.trim_by_plane((0, 0, 1), 0)
    if whole.volume() - rest.volume() <= _UNCHANGED_VOLUME * whole.volume():
        return body
    result = rest.to_mesh64()
    return _in_order(np.array(result.vert_properties)[:, :3], np.array(result.tri_verts, int), body.vertices)


def _without(solid: Any, cutter: Any) -> Any:
    """Where a cutter ends flush with the surface, rounding can leave a skin that would hide the whole pocket."""
    import igl

    surface = cutter.to_mesh64()
    vertices, triangles = np.array(surface.vert_properties), np.array(surface.tri_verts, np.int64)
    outward = igl.per_vertex_normals(vertices, triangles, igl.PER_VERTEX_NORMALS_WEIGHTING_TYPE_ANGLE)
    grown = Body(vertices + _SKIN_MM * np.nan_to_num(outward), triangles)
    exact, skinned = solid - cutter, solid - _solid(grown, "a negative part")
    has_skin = exact.surface_area() - skinned.surface_area() > _SKIN_AREA * cutter.surface_area()
    return skinned if has_skin else exact


def _solid(body: Body, what: str) -> Any:
    import manifold3d  # type: ignore[import-not-found]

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
    try:
        return solid_of(oriented(_closed(oriented(weld(body.vertices, body.triangles).mesh))))
    except manifold3d.ManifoldError as error:
        raise Damaged(
            f"{what} is not a closed solid, so what a negative part or the bed cuts away cannot be worked out; "
            "repair it in the slicer and save the project again"
        ) from error


def _closed(mesh: Mesh) -> Mesh:
    """Each hole filled with a fan around the mean of its rim."""
    tails, heads = (
        mesh.triangles.ravel().astype(np.int64),
        np.roll(mesh.triangles, -1, axis=1).ravel().astype(np.int64),
    )
    on_rim = ~np.isin(tails * len(mesh) + heads, heads * len(mesh) + tails)
    tails, heads = tails[on_rim], heads[on_rim]
    rims = scipy.sparse.coo_array((np.ones(len(tails)), (tails, heads)), shape=(len(mesh),) * 2)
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
