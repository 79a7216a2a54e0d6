"""A mesh's arrays for drawing: in full, and reduced for motion."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Floats, Ints, length, unit
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.reduction import cell_size_for, reduce

SKETCH_VERTICES = 7000
_CREASE_COSINE = np.cos(np.radians(35))


@dataclass(frozen=True, eq=False)
class Shell:
    """Triangles ready to be drawn."""

    points: Floats
    normals: Floats
    triangles: Ints
    source: Ints
    """For each point, the vertex of the mesh whose colour it takes."""


@dataclass(frozen=True, eq=False)
class Shells:
    mesh: Mesh
    full: Shell
    sketch: Shell
    """A reduced shell for drawing in motion. It is `full` itself for a small mesh."""


def shells_of(mesh: Mesh) -> Shells:
    def shell(kind: str) -> Shell:
        build = _creased if kind == "full" else _sketched
        return Shell(**cache.stored(("shell", kind, mesh.digest), lambda: build(mesh)))

    def assemble() -> Shells:
        full = shell("full")
        return Shells(mesh, full, shell("sketch") if len(mesh) > 1.5 * SKETCH_VERTICES else full)

    return cache.remembered(("shells", mesh.digest), assemble, 100 * len(mesh))


def _creased(mesh: Mesh) -> cache.Arrays:
    """Smooth normals, except that a triangle at a sharp edge gets a corner of its own there."""
    facing = unit(mesh.triangle_vectors).astype(np.float32)
    normals = mesh.normals.astype(np.float32)
    triangle, corner = np.nonzero(np.einsum("tci,ti->tc", normals[mesh.triangles], facing) < _CREASE_COSINE)
    triangles = mesh.triangles.copy()
    source = np.concatenate([np.arange(len(mesh), dtype=np.int32), triangles[triangle, corner]])
    triangles[triangle, corner] = len(mesh) + np.arange(len(triangle))
    normals = np.vstack([normals, facing[triangle]])
    return {"points": mesh.vertices[source], "normals": normals, "triangles": triangles, "source": source}


def _sketched(mesh: Mesh) -> cache.Arrays:
    reduction = reduce(mesh, cell_size_for(mesh, SKETCH_VERTICES))
    coarse = reduction.coarse
    central_last = np.argsort(-length(mesh.vertices - coarse.vertices[reduction.cluster]))
    source = np.zeros(len(coarse), np.int32)
    np.put(source, reduction.cluster[central_last], central_last)
    normals = unit(reduction.gather(mesh.normals * mesh.vertex_areas[:, None])).astype(np.float32)
    return {"points": coarse.vertices, "normals": normals, "triangles": coarse.triangles, "source": source}
