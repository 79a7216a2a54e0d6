"""Spreading fixations over the surface that their eyes can see."""

import math

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, dot
from gazecast.analysis.core.parallel import in_threads, kernel, spans
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import Viewpoint, by_viewpoint, visible_vertices

CUTOFF_SIGMAS = 4.0  # The Gaussian has fallen to 0.03% there.
_BLOCK = 128  # Neighbouring vertices that are tested against a cone together.
_PARTS = 8  # Fixed, so that the sums do not depend on the number of cores.


class Spreader:
    """Each fixation spreads exactly its weight over what its eye sees, as a Gaussian in the angle to its ray."""

    def __init__(self, mesh: Mesh, gaze: ObjectGaze, sigma_deg: float) -> None:
        self._mesh, self._gaze, self._sigma = mesh, gaze, math.radians(sigma_deg)
        self._columns, self._blocks = cache.remembered(
            ("blocks", mesh.digest), lambda: _blocks(mesh), 20 * len(mesh)
        )
        self._rays = np.hstack([(gaze.fixations.eye - mesh.centre) / mesh.diagonal, gaze.fixations.direction])
        self.viewpoints = by_viewpoint(gaze.viewpoint)

    def add(self, density: Floats, viewpoint: Viewpoint, rows: Ints, weights: Floats) -> Bools:
        """Add these rows of one viewpoint to a density per area. Returns the vertices that it sees."""
        visible, rows = visible_vertices(self._mesh, viewpoint), rows[weights[rows] > 0]
        lost = _splat(
            self._columns, self._blocks, visible, self._rays[rows], weights[rows], self._sigma, density
        )
        for row in rows[lost]:  # The Gaussian fell between the vertices.
            offsets = self._mesh.vertices - self._gaze.points.point[row]
            nearest = np.argmin(np.where(visible | ~visible.any(), dot(offsets, offsets), np.inf))
            density[nearest] += weights[row] / self._columns[3, nearest]
        return visible


def ray_density(
    mesh: Mesh, gaze: ObjectGaze, weights: Floats, sigma_deg: float, progress: Progress = silent
) -> tuple[Floats, Bools]:
    """Density per area at each vertex, and which vertices any of the eyes can see."""
    spreader = Spreader(mesh, gaze, sigma_deg)
    jobs = [
        (viewpoint, rows[span]) for viewpoint, rows in spreader.viewpoints for span in spans(len(rows), 500)
    ]
    done: list[None] = []

    def spread_part(part: slice) -> tuple[Floats, Bools]:
        density, seen = np.zeros(len(mesh)), np.zeros(len(mesh), bool)
        for viewpoint, rows in jobs[part]:
            progress(len(done) / len(jobs), "Heat map")
            seen |= spreader.add(density, viewpoint, rows, weights)
            done.append(None)
        return density, seen

    densities, seen = zip(*in_threads(spread_part, spans(len(jobs), len(jobs) // _PARTS + 1)), strict=True)
    return np.asarray(sum(densities)), np.any(seen, axis=0)


def _blocks(mesh: Mesh) -> tuple[Floats, Floats]:
    """Rows x, y, z (centred, in diagonals) and area; and for each block of vertices its centre and radius."""
    local = (mesh.vertices - mesh.centre) / mesh.diagonal
    starts = np.arange(0, len(mesh), _BLOCK)
    low, high = np.minimum.reduceat(local, starts), np.maximum.reduceat(local, starts)
    blocks = np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])
    areas = np.maximum(mesh.vertex_areas, 1e-9 * mesh.vertex_areas.mean())
    return np.array([*local.T, areas], dtype=np.float32), blocks


@kernel
def _splat(
    columns: Floats,
    blocks: Floats,
    visible: Bools,
    rays: Floats,
    weights: Floats,
    sigma: float,
    density: Floats,
) -> Bools:
    """Add each ray's Gaussian to `density`. Returns the rays whose Gaussian met no visible vertex."""
    lost = np.zeros(len(rays), np.bool_)
    gaussian, touched = np.empty(len(density), np.float32), np.empty(len(blocks), np.int64)
    in_sight = np.array(
        [visible[block * _BLOCK : (block + 1) * _BLOCK].any() for block in range(len(blocks))]
    )
    cosine, sine = math.cos(CUTOFF_SIGMAS * sigma), math.sin(CUTOFF_SIGMAS * sigma)
    zero, one, limit, per_variance = (
        np.float32(0),
        np.float32(1),
        np.float32(sine**2),
        np.float32(1 / (32 * sigma**2)),
    )
    for index in range(len(rays)):
        ray = rays[index].astype(np.float32)
        ex, ey, ez, ax, ay, az = ray[0], ray[1], ray[2], ray[3], ray[4], ray[5]
        count, mass = 0, 0.0
        for block in range(len(blocks)):
            cx, cy, cz = blocks[block, 0] - ex, blocks[block, 1] - ey, blocks[block, 2] - ez
            along = cx * ax + cy * ay + cz * az
            aside = math.sqrt(max(cx * cx + cy * cy + cz * cz - along * along, 0.0))
            if not in_sight[block] or aside * cosine - along * sine > blocks[block, 3] + 1e-4:
                continue
            touched[count] = block
            count += 1
            part = slice(block * _BLOCK, (block + 1) * _BLOCK)
            xs, ys, zs, areas = columns[0][part], columns[1][part], columns[2][part], columns[3][part]
            shown, values, block_mass = visible[part], gaussian[part], zero
            for at in range(len(xs)):
                x, y, z = xs[at] - ex, ys[at] - ey, zs[at] - ez
                u, v, w = y * az - z * ay, z * ax - x * az, x * ay - y * ax
                sine2 = (u * u + v * v + w * w) / (x * x + y * y + z * z)
                # Series in place of asin and exp, which SIMD cannot do: the angle², then exp(-16 t).
                t = per_variance * sine2 * (one + sine2 * (np.float32(1 / 3) + sine2 * np.float32(0.2)))
                value = one - t * (
                    one - t * (np.float32(1 / 2) - t * (np.float32(1 / 6) - t * np.float32(1 / 26)))
                )
                value = (value * value) * (value * value)
                inside = shown[at] & (sine2 < limit) & (x * ax + y * ay + z * az > zero)
                value = (value * value) * (value * value) if inside else zero
                values[at] = value
                block_mass += value * areas[at]
            mass += float(block_mass)
        lost[index] = mass == 0
        scale = weights[index] / mass
        for block in touched[: count if mass > 0 else 0]:
            part = slice(block * _BLOCK, (block + 1) * _BLOCK)
            values, target = gaussian[part], density[part]
            for at in range(len(values)):
                target[at] += scale * values[at]
    return lost
