"""Heat maps: gaze as a density per area."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, divide
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.gaze.mapping import MappingParameters, ObjectGaze, selected_gaze
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.gaze.spreading import ray_density
from gazecast.analysis.geometry.diffusion import spread
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.study.map_files import read_dwell
from gazecast.analysis.study.study import Study, file_state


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

    key = (
        "heat",
        fine.digest,
        gaze.fixations.digest,
        gaze.points.point,
        gaze.viewpoint,
        weights,
        parameters.sigma_deg,
    )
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
