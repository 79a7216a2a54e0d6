"""The demo's duck, painted as a mallard. The paint has no effect on the simulated gaze."""

from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, length
from gazecast.analysis.core.output import write_bytes
from gazecast.analysis.geometry.mesh import Mesh, bounds_of
from gazecast.analysis.geometry.mesh_file import load_mesh

PAINTED = "duck"
_COMMENT = "Made by Gazecast's simulator"
_HEAD, _HEAD_RADIUS_MM = (-24, 92, 2), 29
_SOFT_EDGE_MM = 1.6  # About one edge of the mesh, so that borders do not show its triangles.


def sculpture_bytes(name: str, mesh: Mesh) -> bytes:
    """A sculpture's PLY file."""
    from gazecast.analysis.geometry.readers.ply import ply_bytes

    colours = dict(zip(("red", "green", "blue"), _mallard(mesh).T, strict=True)) if name == PAINTED else {}
    return ply_bytes(mesh.vertices, mesh.triangles, comment=_COMMENT, **colours)


def paint_if_bare(path: Path) -> None:
    """Paints the simulator's own duck where it lies. Its shape stays, and so do the regions that users drew on it."""
    with path.open("rb") as file:
        header = file.read(1000).partition(b"end_header")[0]
    if _COMMENT.encode() in header and b" red" not in header:
        bare = load_mesh(path)
        write_bytes(path, sculpture_bytes(PAINTED, Mesh(bare.file_vertices, bare.file_triangles)))


def _mallard(mesh: Mesh) -> Ints:
    # Back in the frame in which it was sculpted, found from the crown of its head.
    top = mesh.bounds[1, 1]
    crown_x, _, crown_z = bounds_of(mesh.vertices[mesh.vertices[:, 1] > top - 10]).mean(axis=0)
    points = mesh.vertices - (crown_x, top - _HEAD_RADIUS_MM, crown_z) + _HEAD
    x, y, z = points.T
    colours = np.full((len(points), 3), (205, 207, 205), float)

    def coat(colour: tuple[int, int, int], *depths_mm: Floats, softness_mm: float = _SOFT_EDGE_MM) -> None:
        """Covers the places where all depths are positive."""
        cover = np.clip(np.minimum.reduce(depths_mm) / softness_mm + 0.5, 0, 1)[:, None]
        colours[:] += cover * (colour - colours)

    head_mm = length(points - _HEAD)
    wing_mm = np.abs(z) - 41 * np.sqrt(np.clip(1 - ((x - 8) / 58) ** 2 - ((y - 33) / 37) ** 2, 0, 1)) - 1.2
    is_beside = np.abs(z) - 24
    coat((150, 146, 138), y - 56, softness_mm=14)
    coat((150, 120, 104), -20 - x + 0.25 * (y - 33), softness_mm=9)
    coat((156, 158, 160), wing_mm, is_beside, 63 - y, 52 - x, x + 22)
    coat((84, 112, 176), wing_mm, is_beside, 63 - y, 52 - x, x - 24 + 0.4 * (y - 40))
    coat((74, 84, 90), x - 56 + 0.3 * (y - 45), softness_mm=4)
    coat((240, 240, 234), y - 65, x - 55, softness_mm=3)
    coat((242, 242, 236), 36 - head_mm, y - 60)
    coat((72, 148, 122), 32 - head_mm, y - 65)
    coat((206, 196, 150), head_mm - 30, -38 - x, y - 73, 94 - y)
    coat((38, 40, 42), head_mm - 30, y - 96)
    return np.asarray(colours.round().astype(np.uint8))
