"""Heat maps: gaze as a density per area."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, divide
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parameters import parameter
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.gaze.spreading import Spreader, ray_density
from gazecast.analysis.geometry.diffusion import spread
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.map_files import read_gaze
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study


class SmoothingParameters(MappingParameters):
    section: ClassVar[str] = "heatmap"

    sigma_deg: float = parameter(
        0.8,
        "smoothing",
        "Width (σ) of the Gaussian around each ray, in visual angle.",
        unit="°",
        ge=0.05,
        le=15,
    )
    pooled_sigma_percent: float = parameter(
        1.5,
        "pooled smoothing",
        "Width of the smoothing of pooled gaze maps, as a share of the bounding box's diagonal.",
        unit="%",
        ge=0,
        le=20,
    )


class HeatMapParameters(SmoothingParameters):
    """How fixations become a heat map."""

    weight: Literal["duration", "count"] = parameter(
        "duration", "weight", "What each fixation adds: its time within the window, or one."
    )
    equal_observers: bool = parameter(False, "equal observers", "Give every observer the same total weight.")


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Gaze per area on one object."""

    field: Field
    """The density on the object's surface, with its unit. NaN where a pooled map is unknown."""
    seen: Bools
    """The surface's vertices that some chosen eye could see, or where a pooled map is known."""

    @property
    def density(self) -> Floats:
        """At the vertices of `study.mesh_file(name).mesh`, with the same integral."""
        return self.field.welded


def heat_map(
    study: Study,
    object_name: str,
    parameters: HeatMapParameters | None = None,
    selection: Selection | None = None,
    progress: Progress = silent,
) -> HeatMap:
    """Compute an object's gaze per area: from its fixations if it has any, else from its pooled gaze map.

    Each fixation is spread over what its eye could see, by a Gaussian in visual angle times the solid angle. The
    density is in seconds, or in fixations, per area of the object as it was placed, so its integral is the
    dwell.

    >>> heat = heat_map(study, "cat", HeatMapParameters(sigma_deg=1), Selection(view="front", end_s=2))
    >>> dwell_s = heat.field.values @ heat.field.surface.mesh.vertex_areas
    """
    selection = selection or Selection()
    if len(study.rows_of(object_name)) == 0:
        if selection.caption() and study.object_named(object_name) in study.files.gaze_maps:
            raise NotComputable(f"'{object_name}' has pooled gaze only, without observers, views or times.")
        return pooled_heat_map(study, object_name, parameters, progress)
    parameters = study.resolve(HeatMapParameters, parameters)
    gaze = selected_gaze(study, object_name, selection, parameters)
    if len(gaze) == 0:
        raise NotComputable(f"No fixation on '{object_name}' is in the selection.")
    surface, weights = study.surface(object_name), fixation_weights(gaze, parameters, selection)

    def compute() -> cache.Arrays:
        density, seen = ray_density(surface.mesh, gaze, weights, parameters.sigma_deg, progress)
        return {"density": density, "seen": seen}

    rays = gaze.fixations.eye, gaze.fixations.direction, gaze.points.point, gaze.is_shared
    viewpoints = "".join(viewpoint.digest for viewpoint in (*gaze.viewpoint, *gaze.outlook))
    found = cache.stored(("heat", surface.mesh, rays, viewpoints, weights, parameters.sigma_deg), compute)
    amount = "s" if parameters.weight == "duration" else "fixations"
    # Where all chosen trials showed the object at another size than usual, the density is per that print's area.
    sizes = study.poses(object_name).scale[np.isin(study.rows_of(object_name), gaze.rows)]
    size = float(sizes[0]) if np.ptp(sizes) == 0 else 1.0
    density = Field(
        surface.resized(size), found["density"] / size**2, "density", f"{amount} per {surface.area_unit}"
    )
    return HeatMap(density, found["seen"])


def pooled_heat_map(
    study: Study, object_name: str, parameters: SmoothingParameters | None = None, progress: Progress = silent
) -> HeatMap:
    """The object's file in `gaze_maps/`. Dwell is smoothed along the surface, and a density is taken as it is."""
    pooled = pooled_gaze(study, object_name)
    surface, known = pooled.surface, np.isfinite(pooled.values)
    if pooled.kind == "density":
        return HeatMap(Field(surface, pooled.values, "density", "gaze density"), known)
    mesh = surface.mesh
    sigma = study.resolve(HeatMapParameters, parameters).pooled_sigma_percent / 100 * mesh.diagonal

    def compute() -> cache.Arrays:
        # Dividing by the known area, spread alike, keeps unknown parts from acting as zeros.
        columns = np.column_stack([np.where(known, pooled.values, 0.0), mesh.vertex_areas * known])
        spread_dwell, known_share = spread(mesh, columns, sigma, progress).T
        return {"density": np.where(known, divide(spread_dwell, known_share), np.nan)}

    density = cache.stored(("pooled", mesh, pooled.values, sigma), compute)["density"]
    return HeatMap(Field(surface, density, "density", f"dwell per {surface.area_unit}"), known)


def pooled_gaze(study: Study, object_name: str) -> Field:
    """The object's file in `gaze_maps/`, unsmoothed."""
    if (path := study.files.gaze_maps.get(study.object_named(object_name))) is None:
        raise NotComputable(
            f"'{object_name}' has no gaze: no rows in fixations.csv and no file in gaze_maps/."
        )
    surface = study.surface(object_name)
    key = ("pooled gaze", cache.file_state(path), study.fingerprint, surface.units, object_name)
    return cache.remembered(key, lambda: read_gaze(path, surface), 8 * len(surface.mesh))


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
    """Fixations per area at the vertices."""
    return Spreader(mesh, gaze, sigma_deg).density(1.0 * gaze.points.landed)
