"""Heat maps: gaze as a density per area."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gazecast.analysis import cache
from gazecast.analysis.arrays import Bools, Floats, Ints, divide, dot
from gazecast.analysis.errors import NotComputable
from gazecast.analysis.gaze.mapping import MappingParameters, ObjectGaze, selected_gaze
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.geometry.diffusion import spread
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.geometry.visibility import viewpoints, visible_vertices
from gazecast.analysis.parallel import in_threads, kernel, spans
from gazecast.analysis.parameters import parameter
from gazecast.analysis.progress import Progress, silent
from gazecast.analysis.study.map_files import read_dwell
from gazecast.analysis.study.study import Study, file_state

CUTOFF_SIGMAS = 4.0  # The Gaussian has fallen to 0.03% there.
_BLOCK = 128  # Neighbouring vertices that are tested against a cone together.


class SmoothingParameters(MappingParameters):
    section: ClassVar[str] = "heatmap"

    sigma_deg: float = parameter(
        0.8, "σ", "Width of the Gaussian around each ray, in visual angle.", unit="°", ge=0.05, le=15
    )
    pooled_sigma_percent: float = parameter(
        1.5,
        "pooled σ",
        "Width of the smoothing of pooled gaze maps, as a share of the bounding box's diagonal.",
        unit="%",
        ge=0,
        le=20,
    )


class HeatMapParameters(SmoothingParameters):
    weight: Literal["duration", "count"] = parameter(
        "duration", "weight", "What each fixation adds: its time within the window, or one."
    )
    equal_observers: bool = parameter(False, "equal observers", "Give every observer the same total weight.")


@dataclass(frozen=True, eq=False)
class HeatMap:
    density: Floats
    """Weight per area at the welded vertices. NaN where a pooled map is unknown."""
    detail: Floats
    """The same at the vertices of `refine(mesh).fine`, for drawing."""
    seen: Bools
    """The fine vertices that some chosen eye could see, or where a pooled map is known."""
    amount_unit: str


def heat_map(
    study: Study,
    object_name: str,
    parameters: HeatMapParameters | None = None,
    selection: Selection | None = None,
    progress: Progress = silent,
) -> HeatMap:
    """The object's heat map: from its fixations if it has any, else from its pooled gaze map."""
    selection = selection or Selection()
    if len(study.rows_of(object_name)) == 0:
        if selection.caption() and study.object_named(object_name) in study.gaze_map_paths:
            raise NotComputable(f"'{object_name}' has pooled gaze only, without observers, views or times.")
        return pooled_heat_map(study, object_name, parameters, progress)
    selection.check(study.fixations)
    parameters = study.resolve(HeatMapParameters, parameters)
    gaze = selected_gaze(study, object_name, selection, parameters)
    if len(gaze) == 0:
        raise NotComputable(f"No fixation on '{object_name}' is in the selection.")
    weights = fixation_weights(gaze, parameters, selection)
    refinement = refine(study.mesh_file(object_name).mesh)
    fine = refinement.fine

    def compute() -> cache.Arrays:
        detail, seen = ray_density(fine, gaze, weights, parameters.sigma_deg, progress)
        return {"detail": detail, "seen": seen, "density": refinement.gather_density(detail)}

    key = ("heat", fine.digest, gaze.fixations.digest, gaze.points.point, weights, parameters.sigma_deg)
    return HeatMap(
        **cache.stored(key, compute), amount_unit="s" if parameters.weight == "duration" else "fixations"
    )


def pooled_heat_map(
    study: Study, object_name: str, parameters: SmoothingParameters | None = None, progress: Progress = silent
) -> HeatMap:
    """The object's file in `gaze_maps/`, smoothed along the surface."""
    dwell, mesh = pooled_dwell(study, object_name), study.mesh_file(object_name).mesh
    sigma = study.resolve(HeatMapParameters, parameters).pooled_sigma_percent / 100 * mesh.diagonal

    def compute() -> cache.Arrays:
        known = np.isfinite(dwell)
        # Dividing by the known area, spread alike, keeps unknown parts from acting as zeros.
        columns = np.column_stack([np.where(known, dwell, 0.0), mesh.vertex_areas * known])
        spread_dwell, known_share = spread(mesh, columns, sigma, progress).T
        return {"density": np.where(known, divide(spread_dwell, known_share), np.nan)}

    density = cache.stored(("pooled", mesh.digest, dwell, sigma), compute)["density"]
    detail = refine(mesh).interpolate(density)
    return HeatMap(density, detail, np.isfinite(detail), "dwell")


def pooled_dwell(study: Study, object_name: str) -> Floats:
    """Unsmoothed dwell at the welded vertices. NaN is unknown."""
    if (path := study.gaze_map_paths.get(study.object_named(object_name))) is None:
        raise NotComputable(
            f"'{object_name}' has no gaze: no rows in fixations.csv and no file in gaze_maps/."
        )
    states = file_state(path), file_state(study.mesh_paths[study.object_named(object_name)])
    return cache.remembered(("dwell", *states), lambda: read_dwell(path, study.mesh_file(object_name)))


def fixation_weights(gaze: ObjectGaze, parameters: HeatMapParameters, selection: Selection) -> Floats:
    """What each fixation adds to a heat map. A miss adds nothing."""
    by_duration = parameters.weight == "duration"
    weights = (selection.dwell_s(gaze.fixations) if by_duration else np.ones(len(gaze))) * gaze.points.landed
    if parameters.equal_observers and weights.any():
        observer = np.unique(gaze.fixations.observer, return_inverse=True)[1]
        totals = np.bincount(observer, weights)
        weights = weights * divide(totals[totals > 0].mean(), totals)[observer]
    return np.asarray(weights)


def count_density(mesh: Mesh, gaze: ObjectGaze, sigma_deg: float) -> Floats:
    """Fixations per area at the vertices of a welded mesh."""
    refinement = refine(mesh)
    return refinement.gather_density(
        ray_density(refinement.fine, gaze, 1.0 * gaze.points.landed, sigma_deg)[0]
    )


def ray_density(
    mesh: Mesh, gaze: ObjectGaze, weights: Floats, sigma_deg: float, progress: Progress = silent
) -> tuple[Floats, Bools]:
    """Density per area at each vertex, and which vertices any of the eyes can see.

    Each fixation spreads exactly its weight over what its eye sees, as a Gaussian in the angle to its ray.
    """
    columns, blocks = cache.remembered(("blocks", mesh.digest), lambda: _blocks(mesh), 20 * len(mesh))
    rays = np.hstack([(gaze.fixations.eye - mesh.centre) / mesh.diagonal, gaze.fixations.direction])

    def spread_from(part: list[tuple[Floats, Ints]]) -> tuple[Floats, Bools]:
        density, seen = np.zeros(len(mesh)), np.zeros(len(mesh), bool)
        for eye, rows in part:
            visible, rows = visible_vertices(mesh, eye), rows[weights[rows] > 0]
            seen |= visible
            lost = _splat(
                columns, blocks, visible, rays[rows], weights[rows], math.radians(sigma_deg), density
            )
            for row in rows[lost]:  # The Gaussian fell between the vertices.
                offsets = mesh.vertices - gaze.points.point[row]
                nearest = np.argmin(np.where(visible | ~visible.any(), dot(offsets, offsets), np.inf))
                density[nearest] += weights[row] / columns[3, nearest]
        return density, seen

    jobs = [
        (eye, rows[span])
        for eye, rows in viewpoints(mesh, gaze.fixations.eye)
        for span in spans(len(rows), 500)
    ]
    parts = [jobs[span] for span in spans(len(jobs), len(jobs) // 16 + 1)]
    densities, seen = zip(*in_threads(spread_from, parts, progress, "Heat map"), strict=True)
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
