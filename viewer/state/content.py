"""Everything that the scene draws for one object, computed away from the drawing thread."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Array, frame_towards, unit
from gazecast.analysis.core.errors import FileError, NotComputable
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.heatmap import pooled_heat_map
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.gaze.viewing import viewing_of
from gazecast.analysis.geometry.shells import Shells, shells_of
from gazecast.analysis.simulator import demo_folder
from gazecast.analysis.study.regions import Regions, load_regions
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import ColourScale, map_colours, scale_for
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import SurfaceMap
from gazecast.viewer.state.maps import map_titles, surface_map

_HOME_DISTANCE = 3.0  # In diagonals.


@dataclass(frozen=True, eq=False)
class PanelContent:
    map: SurfaceMap
    scale: ColourScale
    colours: Array
    caption: str
    """The panel's selection in words."""
    problem: str
    """Why the chosen map cannot be shown, in which case `map` is the plain shape."""


@dataclass(frozen=True, eq=False)
class Content:
    study: Study
    object_name: str
    look: Look
    surface: Shells
    panels: list[PanelContent]
    gaze: ObjectGaze
    """The fixations of the common selection."""
    whole_trials: ObjectGaze
    """The same without its time window."""
    regions: Regions
    """Those that are to be tinted."""
    home: Camera
    from_eye: Camera | None


@single_threaded_blas()
def prepare(
    study: Study, object_name: str, look: Look, progress: Progress = silent, *, strict: bool = False
) -> Content:
    """With `strict`, a map's damaged file is an error, not a note in its panel."""
    progress(0.0, f"Loading {object_name}")
    object_name = study.object_named(object_name)
    surface = shells_of(study.surface(object_name).mesh)
    maps, problems = [], []
    for index, share in steps(range(len(look.panels)), progress):
        try:
            shown, problem = surface_map(study, object_name, look.choice(index), look.parameters, share), ""
        except (NotComputable, FileError) as error:
            if strict and isinstance(error, FileError):
                raise
            title = map_titles(study).get(look.panels[index].name, "")
            shown, problem = SurfaceMap.plain(title, study.surface(object_name)), str(error)
        maps.append(shown)
        problems.append(problem)
    panels = []
    for index, (shown, problem) in enumerate(zip(maps, problems, strict=True)):
        alike = [other for other in maps if other.quantity == shown.quantity != "saliency"]
        scale = scale_for(
            alike if alike and look.appearance.shared_scale else [shown], look.appearance.colours
        )
        caption = shown.caption or (look.choice(index).selection.caption() if shown.gaze is not None else "")
        if shown.quantity and not np.nan_to_num(shown.values).any():
            caption = " · ".join(filter(None, [caption, "zero everywhere"]))
        panels.append(PanelContent(shown, scale, map_colours(shown, scale, shown.values), caption, problem))
    gaze = selected_gaze(study, object_name, look.selection, look.parameters)
    whole_trials = selected_gaze(study, object_name, look.selection.whole_trials, look.parameters)
    regions = load_regions(study, object_name) if look.appearance.regions else {}
    return Content(
        study,
        object_name,
        look,
        surface,
        panels,
        gaze,
        whole_trials,
        regions,
        *_cameras(study, object_name, whole_trials),
    )


def _cameras(study: Study, object_name: str, gaze: ObjectGaze) -> tuple[Camera, Camera | None]:
    """A camera on the side that people looked at, and one at an observer's eye if that is known."""
    mesh = study.surface(object_name).mesh
    if len(gaze):
        eyes = gaze.fixations.eye
        towards = unit(eyes - mesh.centre)
        typical = int(np.argmax(towards @ towards.mean(axis=0)))
        view = gaze.fixations.view[typical]
        up = gaze.up[typical]
        side = unit(towards[gaze.fixations.view == view].mean(axis=0)) + 1e-3 * towards[typical]
        home = Camera.facing(mesh, mesh.centre + _HOME_DISTANCE * mesh.diagonal * side, up)
        return home, Camera.facing(mesh, eyes[typical], up)
    viewing = viewing_of(study, object_name)
    up = viewing.up
    side = frame_towards(-viewing.front, up).T @ [0.4, 0.25, -0.9]
    if object_name in study.files.gaze_maps:
        try:
            heat = np.nan_to_num(pooled_heat_map(study, object_name).field.values)
            looked_at = unit((heat**2 * mesh.vertex_areas) @ mesh.normals)
            side = unit(looked_at - 0.6 * (looked_at @ up) * up + 0.05 * side)
        except FileError:  # The gaze panel reports it.
            pass
    return Camera.facing(mesh, mesh.centre + _HOME_DISTANCE * mesh.diagonal * side, up), None


def prepare_demo() -> Content:
    """The window's first picture, which leaves all that it needs in the cache."""
    study = open_study(demo_folder())
    return prepare(study, study.objects[0], Look.first(study))
