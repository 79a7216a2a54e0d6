"""A coarse stand-in for a large mesh, for drawing in motion and for smoothing."""

from dataclasses import dataclass

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, divide, sum_by
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.welding import distinct_triangles


@dataclass(frozen=True, eq=False)
class Reduction:
    """`coarse` has one vertex for each cluster of the fine mesh's vertices."""

    coarse: Mesh
    cluster: Ints
    """For each fine vertex, its coarse vertex."""

    def gather(self, amounts: Floats) -> Floats:
        return sum_by(self.cluster, amounts, len(self.coarse))


def reduce(mesh: Mesh, cell_size: float) -> Reduction:
    """Merge the vertices that share a grid cell and are connected in it, so that thin walls keep two sides."""
    arrays = cache.stored(("reduce", mesh.digest, cell_size), lambda: _cluster(mesh, cell_size))
    return Reduction(Mesh(arrays["vertices"], arrays["triangles"]), arrays["cluster"])


def cell_size_for(mesh: Mesh, vertex_count: int) -> float:
    """The cell size at which about this many vertices remain. A slanted surface meets 1.4 times its share."""
    return float(np.sqrt(1.4 * mesh.triangle_areas.sum() / vertex_count))


def clusters_in_cells(mesh: Mesh, cell_size: float) -> tuple[Ints, Floats]:
    """Each vertex's cluster, and each cluster's centre."""
    cells = ((mesh.vertices - mesh.bounds[0]) / cell_size + 0.382).astype(np.int64)
    cell = cells @ np.array([1, 1 << 21, 1 << 42])
    tails, heads = mesh.triangles.ravel(), np.roll(mesh.triangles, -1, axis=1).ravel()
    inside = cell[tails] == cell[heads]
    links = scipy.sparse.coo_array(
        (np.ones(inside.sum(), bool), (tails[inside], heads[inside])), shape=(len(mesh),) * 2
    )
    count, cluster = scipy.sparse.csgraph.connected_components(links, directed=False)
    weights = mesh.vertex_areas + 1e-9 * mesh.vertex_areas.mean()
    centres = divide(
        sum_by(cluster, mesh.vertices * weights[:, None], count), sum_by(cluster, weights, count)[:, None]
    )
    return cluster, centres


def _cluster(mesh: Mesh, cell_size: float) -> cache.Arrays:
    cluster, centres = clusters_in_cells(mesh, cell_size)
    merged, count = cluster[mesh.triangles], len(centres)
    return {"vertices": centres, "triangles": merged[distinct_triangles(merged, count)], "cluster": cluster}
