"""Spreading fixations over the surface that their eyes can see."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, length
from gazecast.analysis.core.parallel import in_threads, kernel, spans
from gazecast.analysis.core.progress import Progress, portion, silent, steps
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import picture_shares
from gazecast.analysis.geometry.clusters import clusters_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.sights import Sight, sights_in_cones, visible_by_clusters
from gazecast.analysis.geometry.visibility import Viewpoint, by_viewpoint, visible_vertices

CUTOFF_SIGMAS = 4.0  # The Gaussian has fallen to 0.03% there.
_SHARP_SIGMAS = 3.0  # Beyond this lies 1% of the heat, and shadows may be a cluster too wide.
_LAST_TERM = 1 / 26  # Of the series for exp(-t). Less than 1/24, which makes up for the terms left out.
_BLOCK = 128  # Neighbouring vertices that are tested against a cone together.
# A job is short enough to be cancelled. Its size is fixed, so that the sums do not depend on the number of cores.
_CONES_PER_JOB, _RAYS_PER_JOB = 40, 500
_JOBS_AT_ONCE = 16  # Each holds a map.
_KEPT_BYTES = 300_000_000  # Of what single fixations saw, for one mesh and σ.


class Spreader:
    """Each fixation spreads exactly its weight over what its eye sees.

    A vertex takes the Gaussian in the angle to the ray, times its solid angle. Weights are one for each fixation.
    """

    def __init__(self, mesh: Mesh, gaze: ObjectGaze, sigma_deg: float) -> None:
        self._mesh, self._gaze, self._sigma = mesh, gaze, math.radians(sigma_deg)
        self._columns, self._blocks = cache.remembered(
            ("blocks", mesh.digest), lambda: _blocks(mesh), 20 * len(mesh)
        )
        self._rays = np.hstack([(gaze.fixations.eye - mesh.centre) / mesh.diagonal, gaze.fixations.direction])
        self._kept: dict[tuple[str, bytes], Sight] = {}
        self._sight_bytes = 8000 + len(mesh) // 25
        if not gaze.is_shared.all():  # Kept for other selections of the same fixations.
            self._kept = cache.remembered(
                ("sights", mesh, sigma_deg), dict, len(gaze) * self._sight_bytes, is_dear=True
            )

    def prepare(self, progress: Progress = silent) -> None:
        """Cast all the rays now, so that `spread` is quick."""
        in_threads(self._look, self._jobs(np.arange(len(self._gaze))), progress, "Finding what was in view")

    def density(self, weights: Floats, progress: Progress = silent) -> Floats:
        """Per area, computed on all cores."""
        jobs, total = self._jobs(np.flatnonzero(weights > 0)), np.zeros(len(self._mesh))
        for wave, share in steps(spans(len(jobs), _JOBS_AT_ONCE), progress):
            for part in in_threads(
                lambda rows: self.density_of(rows, weights), jobs[wave], share, "Heat map"
            ):
                total += part
        return total

    def density_of(self, rows: Ints, weights: Floats) -> Floats:
        density = np.zeros(len(self._mesh))
        self.spread(density, rows, weights)
        return density

    def spread(self, density: Floats, rows: Ints, weights: Floats) -> None:
        """Add these rows to a density per area."""
        for job in self._jobs(rows[weights[rows] > 0]):
            if self._gaze.is_shared[job[0]]:
                self._splat(density, job, weights, picture_shares(self._mesh, self._gaze.viewpoint[job[0]]))
                continue
            angles, clusters = np.empty(len(self._mesh), np.float32), clusters_of(self._mesh)
            for at, sight in enumerate(self._sights(job)):
                sight.write_solid_angles(clusters, angles)
                self._splat(density, job[at : at + 1], weights, angles)

    def _jobs(self, rows: Ints) -> list[Ints]:
        """Batches of these rows, each of one shared viewpoint or of cones."""
        shared, alone = rows[self._gaze.is_shared[rows]], rows[~self._gaze.is_shared[rows]]
        jobs = [alone[span] for span in spans(len(alone), _CONES_PER_JOB)]
        for _, alike in by_viewpoint(self._gaze.viewpoint[shared]):
            jobs += [shared[alike[span]] for span in spans(len(alike), _RAYS_PER_JOB)]
        return jobs

    def _look(self, job: Ints) -> None:
        if self._gaze.is_shared[job[0]]:
            picture_shares(self._mesh, self._gaze.viewpoint[job[0]])
        else:
            self._sights(job)

    def _sights(self, rows: Ints) -> list[Sight]:
        gaze = self._gaze
        keys = {row: (gaze.viewpoint[row].surroundings.digest, self._rays[row].tobytes()) for row in rows}
        sights = {row: sight for row, key in keys.items() if (sight := self._kept.get(key)) is not None}
        if missing := [row for row in rows if row not in sights]:
            own = np.array(
                [Viewpoint(gaze.fixations.eye[row], gaze.viewpoint[row].surroundings) for row in missing]
            )
            cone = CUTOFF_SIGMAS * self._sigma, _SHARP_SIGMAS * self._sigma
            found = sights_in_cones(self._mesh, own, gaze.fixations.direction[missing], *cone)
            for row, sight in zip(missing, found, strict=True):
                sights[row] = sight
                if len(self._kept) * self._sight_bytes < _KEPT_BYTES:
                    self._kept[keys[row]] = sight
        return [sights[row] for row in rows]

    def _splat(self, density: Floats, rows: Ints, weights: Floats, angles: Floats) -> None:
        lost = _splat(
            self._columns, self._blocks, angles, self._rays[rows], weights[rows], self._sigma, density
        )
        for row in rows[lost]:  # The Gaussian fell between the vertices.
            corners = self._mesh.triangles[self._gaze.points.triangle[row]]
            places = self._mesh.vertices[corners]
            hidden = ~self._gaze.viewpoint[row].sees(self._mesh, places)
            nearest = corners[np.lexsort((length(places - self._gaze.points.point[row]), hidden))[0]]
            density[nearest] += weights[row] * self._columns[3, nearest]


def ray_density(
    mesh: Mesh, gaze: ObjectGaze, weights: Floats, sigma_deg: float, progress: Progress = silent
) -> tuple[Floats, Bools]:
    """Density per area at each vertex, and which vertices any of the eyes can see."""
    density = Spreader(mesh, gaze, sigma_deg).density(weights, portion(progress, 0, 0.9))
    return density, (density > 0) | seen_by(mesh, gaze, portion(progress, 0.9, 1))


def densities_by(
    mesh: Mesh, gaze: ObjectGaze, weights: Floats, sigma_deg: float, groups_of_rows: Sequence[Ints]
) -> Iterator[Floats]:
    """The density of each group of fixations, such as each observer's, in their order."""
    spreader = Spreader(mesh, gaze, sigma_deg)
    for wave in spans(len(groups_of_rows), _JOBS_AT_ONCE):
        yield from in_threads(lambda rows: spreader.density_of(rows, weights), groups_of_rows[wave])


def seen_by(mesh: Mesh, gaze: ObjectGaze, progress: Progress = silent) -> Bools:
    """The vertices that some of these eyes can see. A few viewpoints stand for those that moved."""
    seen = np.zeros(len(mesh), bool)
    for rows, visible_from in ((gaze.is_shared, visible_vertices), (~gaze.is_shared, visible_by_clusters)):
        outlooks = [viewpoint for viewpoint, _ in by_viewpoint(gaze.outlook[rows])]
        for wave, _ in steps(spans(len(outlooks), _JOBS_AT_ONCE), progress, "Finding what was in view"):
            seen |= np.any(in_threads(functools.partial(visible_from, mesh), outlooks[wave]), axis=0)
    return seen


def _blocks(mesh: Mesh) -> tuple[Floats, Floats]:
    """Rows x, y, z (centred, in diagonals) and 1 / area; and for each block of vertices its centre and radius."""
    local = (mesh.vertices - mesh.centre) / mesh.diagonal
    starts = np.arange(0, len(mesh), _BLOCK)
    low, high = np.minimum.reduceat(local, starts), np.maximum.reduceat(local, starts)
    blocks = np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2])
    areas = np.maximum(mesh.vertex_areas, 1e-9 * mesh.vertex_areas.mean())
    return np.array([*local.T, 1 / areas], dtype=np.float32), blocks


@kernel
def _splat(
    columns: Floats,
    blocks: Floats,
    angles: Floats,
    rays: Floats,
    weights: Floats,
    sigma: float,
    density: Floats,
) -> Bools:
    """Add each ray's Gaussian, times the solid angles, to `density`. Returns the rays that met no visible vertex."""
    lost = np.zeros(len(rays), np.bool_)
    gaussian, touched = np.empty(len(density), np.float32), np.empty(len(blocks), np.int64)
    in_sight, is_checked = np.ones(len(blocks), np.bool_), np.zeros(len(blocks), np.bool_)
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
            part = slice(block * _BLOCK, (block + 1) * _BLOCK)
            shown = angles[part]
            if not is_checked[block]:
                block_angle = zero
                for at in range(len(shown)):
                    block_angle += shown[at]
                is_checked[block], in_sight[block] = True, block_angle > 0
                if block_angle == 0:
                    continue
            touched[count] = block
            count += 1
            xs, ys, zs, per_area = columns[0][part], columns[1][part], columns[2][part], columns[3][part]
            values, block_mass = gaussian[part], zero
            for at in range(len(xs)):
                x, y, z = xs[at] - ex, ys[at] - ey, zs[at] - ez
                u, v, w = y * az - z * ay, z * ax - x * az, x * ay - y * ax
                sine2 = (u * u + v * v + w * w) / (x * x + y * y + z * z)
                # Series in place of asin and exp, which SIMD cannot do: the angle², then exp(-16 t).
                t = per_variance * sine2 * (one + sine2 * (np.float32(1 / 3) + sine2 * np.float32(0.2)))
                value = one - t * (
                    one - t * (np.float32(1 / 2) - t * (np.float32(1 / 6) - t * np.float32(_LAST_TERM)))
                )
                value = (value * value) * (value * value)
                inside = (sine2 < limit) & (x * ax + y * ay + z * az > zero)
                value = (value * value) * (value * value) * shown[at] if inside else zero
                values[at] = value * per_area[at]
                block_mass += value
            mass += float(block_mass)
        lost[index] = mass == 0
        scale = weights[index] / mass
        for block in touched[: count if mass > 0 else 0]:
            part = slice(block * _BLOCK, (block + 1) * _BLOCK)
            values, target = gaussian[part], density[part]
            for at in range(len(values)):
                target[at] += scale * values[at]
    return lost
