"""Preference: gaze as a multiple of what a place would get by being in view."""

import math

import numpy as np
import scipy

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, divide, frame_towards, length, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parallel import in_threads
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.gaze.heatmap import HeatMapParameters, fixation_weights, heat_map
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.gaze.spreading import CUTOFF_SIGMAS
from gazecast.analysis.gaze.viewing import Viewing, viewing_of
from gazecast.analysis.geometry.cones import first_crossings
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.solid_angle import directions_from
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.geometry.visibility import Viewpoint
from gazecast.analysis.study.hits import CONE
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

ONE_SIDE_DEG = 10.0  # Eyes that spread by less about their mean direction see the same side.
_PIXELS = 128  # Across the picture in which chance is smoothed.


def preference_map(
    study: Study,
    object_name: str,
    parameters: HeatMapParameters | None = None,
    selection: Selection | None = None,
    progress: Progress = silent,
) -> Field:
    """Compute an object's heat map over the one that gaze uniform over its picture would give from the same places.

    The values are multiples of chance, one for each vertex of the object's surface, and NaN where no chosen eye could
    see. Where chance would bring few fixations, they are shrunk towards 1. Pooled gaze has no viewpoints, and so no
    preference.

    >>> preference = preference_map(study, "bust", selection=Selection(end_s=2))
    >>> above_chance = preference.in_file_order() > 1
    """
    if len(study.rows_of(object_name)) == 0:
        raise NotComputable(
            f"Preference needs the observers' viewpoints, and '{object_name}' has no fixations."
        )
    parameters, selection = study.resolve(HeatMapParameters, parameters), selection or Selection()
    heat = heat_map(study, object_name, parameters, selection, portion(progress, 0, 0.6))
    gaze = selected_gaze(study, object_name, selection, parameters)
    weights = fixation_weights(gaze, parameters, selection)
    if not weights.any():
        raise NotComputable(f"No fixation of the selection lands on '{object_name}'.")
    # The viewpoints of all its gaze serve every selection, so that another selection casts no ray.
    rows = study.rows_of(object_name)
    included = rows[study.included[rows]]
    amounts = np.bincount(np.searchsorted(included, gaze.rows), weights, len(included))
    viewing = viewing_of(study, object_name).weighted_by(amounts)
    cone_share = float(np.average(gaze.points.hit == CONE, weights=weights))

    def compute() -> cache.Arrays:
        return {"density": chance_density(viewing, parameters, cone_share, portion(progress, 0.6, 1))}

    smoothing = parameters.sigma_deg, parameters.cone_deg, cone_share
    key = ("chance", viewing.mesh, viewing.viewpoints, viewing.shares, smoothing)
    expected = weights.sum() * cache.stored(key, compute)["density"]
    prior = _one_fixation(gaze, weights, parameters.sigma_deg)
    preference = (heat.field.values + prior) / (expected + prior)
    return Field(heat.field.surface, np.where(heat.seen, preference, np.nan), "level", "gaze, × chance")


def from_several_sides(mesh: Mesh, gaze: ObjectGaze) -> bool:
    """Whether the fixations that land come from directions so different that they see other parts."""
    towards = unit(gaze.fixations.eye[gaze.points.landed] - mesh.centre)
    return len(towards) > 0 and bool(length(towards.mean(axis=0)) < math.cos(math.radians(ONE_SIDE_DEG)))


def chance_density(
    viewing: Viewing, parameters: HeatMapParameters, cone_share: float = 0.0, progress: Progress = silent
) -> Floats:
    """The exposure, smoothed as a heat map is: per area, with integral 1.

    `cone_share` of the gaze is uniform just beside the picture, from where only its cone lands.
    """

    def of_viewpoint(pair: tuple[Viewpoint, float]) -> Floats:
        viewpoint, share = pair
        key = ("chance", viewing.mesh, viewpoint, viewing.is_exact, parameters.sigma_deg, parameters.cone_deg)
        direct, beside = cache.remembered(key, lambda: _chance_heat(viewing, viewpoint, parameters))
        return np.asarray(share * (1 - cone_share) * direct + share * cone_share * beside)

    heat = np.asarray(sum(in_threads(of_viewpoint, viewing.weighted(), progress, "Exposure")), float)
    return viewing.mesh.density(divide(heat, heat.sum()))


def _chance_heat(viewing: Viewing, viewpoint: Viewpoint, parameters: HeatMapParameters) -> Floats:
    """Each vertex's share of the heat of gaze that is uniform on the picture (row 0), or beside it (row 1).

    Near the outline this differs from the vertex's share of the picture: fewer rays lie around it, but each of them
    has less surface to spread over. It is worked out on a raster with pixels of equal solid angle.
    """
    mesh, shares = viewing.mesh, viewing.picture(viewpoint)
    heat, seen = np.zeros((2, len(mesh)), np.float32), np.flatnonzero(shares)
    if len(seen) == 0:
        return heat
    frame = frame_towards(mesh.centre - viewpoint.eye + 1e-12, viewing.up)
    places = _flattened(frame @ directions_from(mesh, viewpoint.eye).take(seen, axis=1))
    cone_rad = math.radians(parameters.cone_deg)
    reach_rad = 1.02 * np.abs(places).max() + cone_rad + 1e-9
    pixel_rad = 2 * reach_rad / _PIXELS
    rows, columns = ((places + reach_rad) / pixel_rad).astype(int)
    pixels = rows * _PIXELS + columns
    picture = np.bincount(pixels, shares[seen], _PIXELS**2).reshape(_PIXELS, _PIXELS)

    steps = (
        np.subtract.outer(np.arange(_PIXELS), np.arange(_PIXELS))
        * pixel_rad
        / math.radians(parameters.sigma_deg)
    )
    gaussian = np.exp(-0.5 * np.minimum(steps**2, 100)) * (np.abs(steps) <= CUTOFF_SIGMAS)

    def smoothed(raster: Floats) -> Floats:
        """Up to a factor."""
        return np.asarray(gaussian @ raster @ gaussian)

    covered = picture > 0
    covered[~covered] = _covered(
        mesh, viewpoint.eye, frame, (np.argwhere(~covered) + 0.5) * pixel_rad - reach_rad
    )
    # From a pixel's centre, the outline is half a pixel nearer than the next covered centre.
    gaps = scipy.ndimage.distance_transform_edt(~covered) - 0.5
    beside = ~covered * np.clip(cone_rad / pixel_rad - gaps + 0.5, 0, 1)
    reached = smoothed(picture)
    for row, gaze in enumerate((picture, beside)):
        taken = shares[seen] * smoothed(divide(gaze, reached)).take(pixels)
        heat[row, seen] = taken / taken.sum() if taken.any() else heat[0, seen]
    return heat


def _flattened(directions: Floats) -> Floats:
    """Lambert's equal-area projection about +z, in radians near the middle. Points are columns."""
    return np.asarray(directions[:2] * np.sqrt(2 / np.maximum(1 + directions[2], 1e-9)))


def _covered(mesh: Mesh, eye: Floats, frame: Floats, places: Floats) -> Bools:
    """Whether the rays to these places in that projection meet the mesh."""
    x, y = places.T
    squared = np.minimum(x * x + y * y, 4)
    stretch = np.sqrt(1 - squared / 4)
    rays = np.column_stack([x * stretch, y * stretch, 1 - squared / 2]) @ frame
    return np.asarray(first_crossings(mesh, np.broadcast_to(eye, rays.shape), rays).triangle >= 0)


def _one_fixation(gaze: ObjectGaze, weights: Floats, sigma_deg: float) -> float:
    """The density of a typical fixation over the area that its Gaussian averages, 4πσ²."""
    distance = np.median(length(gaze.points.point - gaze.fixations.eye)[weights > 0])
    typical_weight = np.average(weights, weights=weights)
    return float(typical_weight / (4 * math.pi * (math.radians(sigma_deg) * distance) ** 2))
