"""Every map that can be shown on an object, by name, with what a legend needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from gazecast.analysis.core.arrays import Bools, Floats, is_constant
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.core.parameters import Record
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map, pooled_heat_map
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.geometry.refinement import refine
from gazecast.analysis.saliency.models import (
    model_note,
    model_of,
    model_titles,
    saliency_detail,
    saliency_map,
)
from gazecast.analysis.study.study import Study

EVIDENCE = ("sequence", "tested", "permuted", "surrogate", "contrast")
"""Maps that a test's dock puts into the views."""


class MapChoice(Record):
    """A map by its name in `map_titles`, and for gaze the fixations that it is made from."""

    name: str = "gaze"
    selection: Selection = Selection()
    model: str = "lee"
    """The model that 'difference' subtracts."""
    options: dict[str, Any] = Field(default_factory=dict)
    """For the maps in `EVIDENCE`: the parameters of their test."""


@dataclass(frozen=True, eq=False)
class SurfaceMap:
    title: str
    quantity: str
    """What the values are, with their unit."""
    values: Floats
    """At the welded vertices."""
    detail: Floats
    """At the vertices of `refine(mesh).fine`. NaN where there is no value."""
    gap: str = "unknown"
    """What NaN means."""
    signed: bool = False
    has_outliers: bool = False
    """Whether a colour scale should end at a high percentile and not at the maximum."""
    gaze: ObjectGaze | None = None
    """The fixations behind it."""
    is_scanpath: bool = False
    """Whether its fixations are one sequence, to be joined and numbered."""
    outlined: Bools | None = None
    """Fine vertices to draw a border around."""
    caption: str = ""
    """Said below the title, in place of the selection."""


def map_titles(study: Study) -> dict[str, str]:
    """The names of the study's maps, with their titles."""
    has_rays, has_pooled = len(study.fixations) > 0, bool(study.gaze_map_paths)
    gaze = {"gaze": "Gaze" if has_rays else "Gaze (pooled)"} if has_rays or has_pooled else {}
    return {
        **gaze,
        **({"pooled": "Gaze (pooled)"} if has_rays and has_pooled else {}),
        **({"difference": "Gaze − saliency"} if gaze else {}),
        **model_titles(study),
        "shape": "Shape only",
    }


def surface_map(
    study: Study,
    object_name: str,
    choice: MapChoice,
    parameters: HeatMapParameters | None = None,
    progress: Progress = silent,
) -> SurfaceMap:
    mesh = study.mesh_file(object_name).mesh
    refinement, title = refine(mesh), map_titles(study).get(choice.name, "Gaze")
    if choice.name == "shape":
        return SurfaceMap(title, "", np.zeros(len(mesh)), np.zeros(len(refinement.fine)))
    if choice.name in EVIDENCE:
        from gazecast.viewer.state.evidence import evidence_map

        return evidence_map(study, object_name, choice, progress)
    if choice.name == "difference":
        return _difference(study, object_name, choice, parameters, progress)
    if choice.name in ("gaze", "pooled"):
        from_rays = choice.name == "gaze" and len(study.rows_of(object_name)) > 0
        heat = (
            heat_map(study, object_name, parameters, choice.selection, progress)
            if choice.name == "gaze"
            else pooled_heat_map(study, object_name, parameters, progress)
        )
        quantity = f"{heat.amount_unit} per {study.settings.units or 'unit'}²"
        detail = np.where(heat.seen, heat.detail, np.nan)
        if not from_rays:
            return SurfaceMap(title, quantity, heat.density, detail, has_outliers=True)
        gaze = selected_gaze(study, object_name, choice.selection, parameters)
        return SurfaceMap(title, quantity, heat.density, detail, "never visible", gaze=gaze)
    values = saliency_map(study, object_name, choice.name, choice.selection.view, progress)
    detail = saliency_detail(study, object_name, choice.name, choice.selection.view, progress)
    model, note = model_of(study, choice.name), model_note(study, object_name, choice.name)
    title, quantity, signed = (
        (model.title, model.quantity, model.signed) if model else (title, "saliency", False)
    )
    return SurfaceMap(
        title,
        quantity,
        values,
        detail,
        signed=signed,
        has_outliers=True,
        caption=note,
    )


def _difference(
    study: Study,
    object_name: str,
    choice: MapChoice,
    parameters: HeatMapParameters | None,
    progress: Progress,
) -> SurfaceMap:
    """Gaze minus saliency, each in standard deviations over the surface where both are known."""
    gaze, model = (
        surface_map(study, object_name, choice.model_copy(update={"name": name}), parameters, share)
        for name, share in (("gaze", portion(progress, 0, 0.5)), (choice.model, portion(progress, 0.5, 1)))
    )
    refinement = refine(study.mesh_file(object_name).mesh)
    known = np.isfinite(gaze.detail) & np.isfinite(model.detail)
    areas = refinement.fine.vertex_areas[known]

    def standardised(shown: SurfaceMap) -> tuple[Floats, Floats]:
        if is_constant(shown.detail[known]):
            raise NotComputable(
                f"{shown.title} is constant on '{object_name}', so there is no difference to show."
            )
        mean = np.average(shown.detail[known], weights=areas)
        deviation = np.sqrt(np.average((shown.detail[known] - mean) ** 2, weights=areas))
        return (shown.values - mean) / deviation, (shown.detail - mean) / deviation

    (gaze_values, gaze_detail), (model_values, model_detail) = standardised(gaze), standardised(model)
    return SurfaceMap(
        f"Gaze − {model.title}",
        "difference of z-scores",
        gaze_values - model_values,
        gaze_detail - model_detail,
        gaze.gap,
        signed=True,
        has_outliers=True,
        caption=" · ".join(filter(None, [choice.selection.caption(), model.caption])),
    )
