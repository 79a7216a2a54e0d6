"""Every map that can be shown on an object, by name, with what a legend needs."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from gazecast.analysis.core.arrays import Floats, is_constant
from gazecast.analysis.core.errors import NotComputable, joined
from gazecast.analysis.core.progress import Progress, portion, silent
from gazecast.analysis.gaze.heatmap import HeatMapParameters, heat_map, pooled_heat_map
from gazecast.analysis.gaze.mapping import selected_gaze
from gazecast.analysis.gaze.preference import from_several_sides, preference_map
from gazecast.analysis.geometry.surface import Field
from gazecast.analysis.saliency.models import (
    OTHER_OBSERVERS,
    imported_models,
    model_note,
    model_of,
    model_titles,
    saliency_field,
)
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.map_choice import EVIDENCE, MapChoice, SurfaceMap

_GROUPS = (
    "From the test", "Gaze", "Learned models", "Your own maps", "Saliency from shape", "Baselines",
    "Lee's map in detail", "The surface",
)  # fmt: skip


def map_titles(study: Study) -> dict[str, str]:
    """The names of the study's maps, with their titles."""
    has_rays, has_pooled = len(study.fixations) > 0, bool(study.files.gaze_maps)
    gaze = {"gaze": "Gaze" if has_rays else "Gaze (pooled)"} if has_rays or has_pooled else {}
    return {
        **gaze,
        **({"preference": "Gaze preference"} if has_rays else {}),
        **({"pooled": "Gaze (pooled)"} if has_rays and has_pooled else {}),
        **({"difference": "Gaze − saliency"} if gaze else {}),
        **model_titles(study),
        "shape": "Shape only",
    }


def grouped_maps(study: Study, titles: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Maps or models, given as titles by name, under the heading of each group that has any."""
    groups: dict[str, dict[str, str]] = {group: {} for group in _GROUPS}
    for name, title in titles.items():
        groups[_group_of(study, name)][name] = title
    return {group: members for group, members in groups.items() if members}


def surface_map(
    study: Study,
    object_name: str,
    choice: MapChoice,
    parameters: HeatMapParameters | None = None,
    progress: Progress = silent,
) -> SurfaceMap:
    title = map_titles(study).get(choice.name, "Gaze")
    if choice.name == "shape":
        return SurfaceMap.plain(title, study.surface(object_name))
    if choice.name in EVIDENCE:
        from gazecast.viewer.state.evidence import evidence_map

        return evidence_map(study, object_name, choice, progress)
    if choice.name == "difference":
        return _difference(study, object_name, choice, parameters, progress)
    if choice.name == "pooled":
        return SurfaceMap(
            title, pooled_heat_map(study, object_name, parameters, progress).field, has_outliers=True
        )
    if choice.name == "preference":
        preference = preference_map(study, object_name, parameters, choice.selection, progress)
        gaze = selected_gaze(study, object_name, choice.selection, parameters)
        return SurfaceMap(title, preference, "never visible", gaze=gaze, chance=1.0)
    if choice.name == "gaze" and choice.automatic:
        shown = surface_map(study, object_name, choice.changed(name="preference"), parameters, progress)
        return dataclasses.replace(shown, stands_in="preference")
    if choice.name == "gaze":
        heat = heat_map(study, object_name, parameters, choice.selection, progress)
        if len(study.rows_of(object_name)) == 0:
            return SurfaceMap(title, heat.field, has_outliers=True)
        gaze = selected_gaze(study, object_name, choice.selection, parameters)
        return SurfaceMap(title, heat.field, "never visible", gaze=gaze, seen=heat.seen)
    model = model_of(study, choice.name)
    return SurfaceMap(
        model.title if model else title,
        saliency_field(study, object_name, choice.name, choice.selection, progress),
        signed=bool(model and model.signed),
        has_outliers=True,
        caption=model_note(study, object_name, choice.name),
    )


def comes_from_sides(
    study: Study, object_name: str, selection: Selection, parameters: HeatMapParameters | None
) -> bool:
    if len(study.rows_of(object_name)) == 0:
        return False
    gaze = selected_gaze(study, object_name, selection, parameters)
    return from_several_sides(study.surface(object_name).mesh, gaze)


def _group_of(study: Study, name: str) -> str:
    if name in EVIDENCE:
        return "From the test"
    if name in ("gaze", "preference", "pooled", "difference", OTHER_OBSERVERS):
        return "Gaze"
    if name in ("shape", "mean-curvature"):
        return "The surface"
    if name in imported_models(study) or (model := model_of(study, name)) is None:
        return "Your own maps"
    if model.weights:
        return "Learned models"
    if model.is_baseline:
        return "Baselines"
    return "Lee's map in detail" if name.startswith("lee-") else "Saliency from shape"


def _difference(
    study: Study,
    object_name: str,
    choice: MapChoice,
    parameters: HeatMapParameters | None,
    progress: Progress,
) -> SurfaceMap:
    """Gaze minus saliency, each in standard deviations over the surface where both are known."""
    gaze, model = (
        surface_map(study, object_name, choice.changed(name=name, automatic=False), parameters, share)
        for name, share in (("gaze", portion(progress, 0, 0.5)), (choice.model, portion(progress, 0.5, 1)))
    )
    surface, known = study.surface(object_name), np.isfinite(gaze.values) & np.isfinite(model.values)
    areas = surface.mesh.vertex_areas[known]

    def standardised(shown: SurfaceMap) -> Floats:
        if is_constant(shown.values[known]):
            raise NotComputable(
                f"{shown.title} is constant on '{object_name}', so there is no difference to show."
            )
        mean = np.average(shown.values[known], weights=areas)
        return np.asarray(
            (shown.values - mean) / np.sqrt(np.average((shown.values[known] - mean) ** 2, weights=areas))
        )

    return SurfaceMap(
        f"Gaze − {model.title}",
        Field(surface, standardised(gaze) - standardised(model), "level", "difference of z-scores"),
        gaze.gap,
        signed=True,
        has_outliers=True,
        caption=joined(choice.selection.caption(), model.caption),
    )
