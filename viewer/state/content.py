"""Everything that the views draw for one object and its scene, computed away from the drawing thread."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats
from gazecast.analysis.core.errors import FileError, NotComputable, joined
from gazecast.analysis.core.parallel import single_threaded_blas
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.gaze.viewing import own_upright
from gazecast.analysis.geometry.shells import Shells, shells_of
from gazecast.analysis.geometry.skin import CLAY
from gazecast.analysis.geometry.upright import Upright
from gazecast.analysis.simulator import demo_folder
from gazecast.analysis.study.ids import spelled_as
from gazecast.analysis.study.regions import Regions, load_regions
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study, open_study
from gazecast.viewer.state.arrangement import Arrangement, arrangement_of
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import ColourScale, map_layer, scale_for, scale_name
from gazecast.viewer.state.framing import first_cameras
from gazecast.viewer.state.landings import Landings, landings_of
from gazecast.viewer.state.look import Look
from gazecast.viewer.state.map_choice import EVIDENCE, SurfaceMap
from gazecast.viewer.state.maps import comes_from_sides, map_titles, surface_map

_OF_ONE_OBJECT = set(EVIDENCE) - {"contrast"}


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One object in a view, with its map."""

    name: str
    surface: Shells
    transform: Floats
    """The matrix from its frame into the chosen object's, in which everything is drawn."""
    map: SurfaceMap
    layer: Array
    """The map's colour and opacity at each vertex."""


@dataclass(frozen=True, eq=False)
class PanelContent:
    exhibits: list[Exhibit]
    """The chosen object, then the others of its scene."""
    arrangement: Arrangement
    scale: ColourScale
    caption: str
    """The panel's selection in words."""
    problem: str
    """Why the chosen map cannot be shown, in which case `map` is the plain shape."""
    base_colour: Array
    """The mean colour of the bare object, on which its colour bar is drawn."""

    @property
    def map(self) -> SurfaceMap:
        return self.exhibits[0].map

    @property
    def layer(self) -> Array:
        return self.exhibits[0].layer

    @cached_property
    def has_gap(self) -> bool:
        return any(np.isnan(exhibit.map.values).any() for exhibit in self.exhibits)

    def with_scale(self, scale: ColourScale) -> "PanelContent":
        exhibits = [replace(one, layer=map_layer(one.map, scale, one.map.values)) for one in self.exhibits]
        return replace(self, exhibits=exhibits, scale=scale)


@dataclass(frozen=True, eq=False)
class Content:
    study: Study
    object_name: str
    title: str
    """What was asked for: the object, or a scene, of which it is then the first and not set apart."""
    look: Look
    surface: Shells
    panels: list[PanelContent]
    gaze: ObjectGaze
    """The fixations of the common selection."""
    whole_trials: ObjectGaze
    """The same without its time window."""
    landings: Landings
    """Of `whole_trials`."""
    regions: Regions
    """Those that are to be tinted."""
    arrangement: Arrangement
    """That of the common selection, which the cameras are for."""
    upright: Upright | None
    mesh_notes: dict[str, tuple[str, ...]]
    """For each object on show, what its file holds that is left out or changed."""
    home: Camera
    from_eye: Camera | None

    @property
    def colour_notes(self) -> list[str]:
        """Why an object on show lacks colours that its file gives it."""
        exhibits = [one for panel in self.panels for one in panel.exhibits]
        notes = (f"{one.name}: {note}" for one in exhibits for note in one.surface.notes)
        return list(dict.fromkeys(notes)) if self.look.appearance.own_colours else []


def subject_named(study: Study, name: str) -> str:
    """An object's or a scene's name as the study spells it."""
    return spelled_as(name, study.scenes) or study.object_named(name)


def in_scene(study: Study, selection: Selection, scene: str) -> Selection:
    """The selection with just this scene's trials, if it has any. For no scene, with those of all."""
    if not study.scenes:
        return selection
    has_trials = bool(scene) and scene in study.fixations.object
    return selection.choosing({"scene": (scene,) if has_trials else ()})


@single_threaded_blas()
def prepare(
    study: Study, name: str, look: Look, progress: Progress = silent, *, strict: bool = False
) -> Content:
    """`name` is an object's or a scene's. With `strict`, a map's damaged file is an error, not a note in its panel."""
    progress(0.0, f"Loading {name}")
    title = object_name = subject_named(study, name)
    scene = title if title in study.scenes else ""
    if scene:
        object_name = study.scenes[scene][0]
        look = look.changed(
            selection=in_scene(study, look.selection, scene),
            appearance=look.appearance.changed(whole_scene=True),
        )

    def arranged(selection: Selection) -> tuple[ObjectGaze, Arrangement]:
        gaze = selected_gaze(study, object_name, selection.whole_trials, look.parameters)
        wanted = spelled_as("".join(selection.chosen.get("scene", ())[:1]), study.scenes) or scene
        return gaze, arrangement_of(study, object_name, gaze, wanted)

    whole_trials, common = arranged(look.selection)
    arrangements = [
        arranged(look.choice(index).selection)[1] if choice.selection.chosen else common
        for index, choice in enumerate(look.panels)
    ]
    settled = _settled(study, object_name, look)
    found = [
        _maps(study, [object_name, *_others_shown(arrangements[index], look)], settled, index, share, strict)
        for index, share in steps(range(len(look.panels)), progress)
    ]
    panels = []
    for index, (maps, problem) in enumerate(found):
        shown = maps[object_name]
        alike = [others for others, _ in found if others[object_name].quantity == shown.quantity]
        is_shared = look.appearance.shared_scale and shown.quantity != "saliency"
        on_scale = [
            one for others in (alike if is_shared else [maps]) for one in others.values() if one.quantity
        ]
        scale = scale_for(on_scale or [shown], look.appearance, look.limits.get(scale_name(shown)))
        transforms = {object_name: np.eye(4)} | arrangements[index].others
        exhibits = [
            Exhibit(
                own,
                shells_of(study.surface(own)),
                transforms[own],
                one,
                map_layer(one, scale, one.values),
            )
            for own, one in maps.items()
        ]
        caption = _caption(exhibits, arrangements[index], look.choice(index).selection)
        own_colour = exhibits[0].surface.mean_colour if look.appearance.own_colours else None
        base_colour = np.array(CLAY, np.uint8) if own_colour is None else own_colour
        panels.append(PanelContent(exhibits, arrangements[index], scale, caption, problem, base_colour))
    surface = panels[0].exhibits[0].surface
    others = [(study.surface(own).mesh, common.others[own]) for own in _others_shown(common, look)]
    return Content(
        study,
        object_name,
        title,
        look,
        surface,
        panels,
        selected_gaze(study, object_name, look.selection, look.parameters),
        whole_trials,
        landings_of(study, object_name, whole_trials, look.parameters),
        load_regions(study, object_name) if look.appearance.regions else {},
        common,
        own_upright(study, object_name),
        {
            one.name: (*study.surface(one.name).file.notes, *one.surface.notes)
            for panel in panels
            for one in panel.exhibits
        },
        *first_cameras(study, object_name, whole_trials, others),
    )


def prepare_demo() -> Content:
    """The window's first picture, which leaves all that it needs in the cache."""
    study = open_study(demo_folder())
    return prepare(study, study.objects[0], Look.first(study))


def _settled(study: Study, object_name: str, look: Look) -> Look:
    """Where gaze was left open, every view and object shows the same kind, so that they share a scale."""
    still_open = [
        look.choice(at) for at, one in enumerate(look.panels) if one.automatic and one.name == "gaze"
    ]
    has_sides = any(
        comes_from_sides(study, object_name, one.selection, look.parameters) for one in still_open
    )
    return look if has_sides else look.with_dwell()


def _others_shown(arrangement: Arrangement, look: Look) -> list[str]:
    return list(arrangement.others) if look.appearance.whole_scene else []


def _maps(
    study: Study, names: list[str], look: Look, index: int, progress: Progress, strict: bool
) -> tuple[dict[str, SurfaceMap], str]:
    """One panel's map on each of these objects, and why the first has none."""
    choice, maps, problem = look.choice(index), {}, ""
    title = map_titles(study).get(choice.name, "")
    for name, share in steps(names, progress):
        maps[name] = SurfaceMap.plain(title, study.surface(name))
        if name != names[0] and (problem or choice.name in _OF_ONE_OBJECT):
            continue
        try:
            maps[name] = surface_map(study, name, choice, look.parameters, share)
        except (NotComputable, FileError) as error:
            if strict and isinstance(error, FileError):
                raise
            if name == names[0]:
                problem = str(error)
    return maps, problem


def _caption(exhibits: list[Exhibit], arrangement: Arrangement, selection: Selection) -> str:
    shown = exhibits[0].map
    parts = [shown.caption or (selection.caption() if shown.gaze is not None else "")]
    if len(exhibits) > 1:
        parts.append(arrangement.note)
    if shown.quantity and not any(np.nan_to_num(exhibit.map.values).any() for exhibit in exhibits):
        is_unknown = all(np.isnan(exhibit.map.values).all() for exhibit in exhibits if exhibit.map.quantity)
        parts.append("no values" if is_unknown else "zero everywhere")
    if shown.quantity and (bare := [exhibit.name for exhibit in exhibits if not exhibit.map.quantity]):
        parts.append(f"no such map of {', '.join(bare)}")
    return joined(*parts)
