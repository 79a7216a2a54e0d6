"""What every reader returns, and its way to triangles."""

from typing import NamedTuple

import numpy as np

from gazecast.analysis.core import limits
from gazecast.analysis.core.arrays import Floats, Ints, dot, sum_by
from gazecast.analysis.geometry.readers.paint import Paint

_LARGEST_COORDINATE = 1e30


class Damaged(ValueError):
    """The cause for which a reader gives up. The caller adds the file's name."""


class Polygons(NamedTuple):
    vertices: Floats
    corners: Ints
    """The 0-based vertices of all faces, end to end."""
    corner_counts: Ints
    notes: tuple[str, ...] = ()
    """A sentence for each thing in the file that was left out or changed."""
    parts: tuple[str, ...] = ()
    """The names by which a part of the file can be chosen."""
    paint: Paint | None = None

    @staticmethod
    def from_triangles(vertices: Floats, triangles: Ints) -> "Polygons":
        return Polygons(vertices, np.ravel(triangles), np.broadcast_to(3, len(triangles)))


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Damaged(f"it holds {count:,} {what}, and the limit is {limit:,}")


def check_mesh_size(vertex_count: int, face_count: int) -> None:
    check_size(vertex_count, limits.VERTICES, "vertices")
    check_size(face_count, limits.FACES, "faces")


def validate(polygons: Polygons) -> None:
    """Guards the way into native code, which would crash on a bad index."""
    vertices, corners, counts, *_ = polygons
    if len(vertices) == 0:
        raise Damaged("it holds no vertices")
    if len(counts) == 0:
        raise Damaged(
            f"it holds {len(vertices):,} points but no faces. It is a point cloud or was cut short; "
            "gaze needs a surface, so mesh the points first"
        )
    if not -_LARGEST_COORDINATE < vertices.min() <= vertices.max() < _LARGEST_COORDINATE:
        finite = np.abs(vertices) < _LARGEST_COORDINATE
        raise Damaged(f"vertex {np.argmin(finite.all(axis=1))} (from 0) has a coordinate that is not finite")
    if counts.min() < 3:
        raise Damaged(f"face {np.argmax(counts < 3)} (from 0) has fewer than three corners")
    if not 0 <= corners.min() <= corners.max() < len(vertices):
        outside = ~((corners >= 0) & (corners < len(vertices)))
        face = np.searchsorted(np.cumsum(counts), np.argmax(outside), side="right")
        raise Damaged(f"face {face} (from 0) names a vertex that is not among its {len(vertices):,}")


def triangulate(polygons: Polygons) -> tuple[Ints, Ints]:
    """Triangles, and the face of each. A face is cut into a fan unless that would overlap itself."""
    vertices, corners, counts, *_ = polygons
    corners = np.ascontiguousarray(corners, np.int32)
    if (counts == 3).all():
        return corners.reshape(-1, 3), np.arange(len(counts), dtype=np.int32)
    face = np.repeat(np.arange(len(counts)), counts - 2)
    starts = np.cumsum(counts) - counts
    second = np.arange(len(face)) + 2 * face + 1
    triangles = np.column_stack([corners[starts[face]], corners[second], corners[second + 1]])
    a, b, c = vertices[triangles.T]
    vectors = np.cross(b - a, c - a)
    face_normals = sum_by(face, vectors, len(counts))
    for concave in np.unique(face[dot(vectors, face_normals[face]) < 0]):
        ring = corners[starts[concave] :][: counts[concave]]
        ears = ring[_clip_ears(vertices[ring], face_normals[concave])]
        slots = triangles[starts[concave] - 2 * concave :][: len(ring) - 2]
        slots[:] = ring[0]  # Collinear corners give fewer ears. Welding drops the collapsed rest.
        slots[: len(ears)] = ears
    return triangles, face


def _clip_ears(ring: Floats, normal: Floats) -> Ints:
    import mapbox_earcut

    flat = np.ascontiguousarray(np.delete(ring, np.argmax(np.abs(normal)), axis=1))
    ears = mapbox_earcut.triangulate_float64(flat, np.array([len(ring)], np.uint32)).reshape(-1, 3)
    a, b, c = ring[ears.T]
    return np.asarray(ears if np.cross(b - a, c - a).sum(axis=0) @ normal >= 0 else ears[:, ::-1])
