"""What the window shows. It announces changes, and knows nothing of widgets."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import ClassVar

from psygnal import SignalGroupDescriptor

from gazecast.analysis.saliency.models import model_of
from gazecast.analysis.study.ids import distinct
from gazecast.analysis.study.selection import TRIAL_KEY, Selection, column_of
from gazecast.analysis.study.study import Study
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import LIGHT, Theme
from gazecast.viewer.state.columns import values_by_column
from gazecast.viewer.state.content import Content, in_scene
from gazecast.viewer.state.look import MOST_PANELS, Look
from gazecast.viewer.state.map_choice import EVIDENCE, MapChoice
from gazecast.viewer.state.maps import map_titles

_NEXT_MODELS = ("learned", "lee", "wu", "song", "curvature", "centre-bias")


@dataclass
class Session:
    """`events.<field>` fires when a field gets another value."""

    events: ClassVar[SignalGroupDescriptor] = SignalGroupDescriptor()

    study: Study | None = None
    object_name: str = ""
    look: Look = field(default_factory=Look)
    content: Content | None = None
    """What is on screen. It follows the three fields above once it has been computed."""
    camera: Camera | None = None
    selected_row: int | None = None
    """The selected fixation, as its row in the study."""
    theme: Theme = LIGHT

    def __post_init__(self) -> None:
        self.events.object_name.connect(self._leave_sequences)
        self.events.object_name.connect(self._leave_scene)

    @property
    def scene(self) -> str:
        """The one scene whose trials are chosen, or the empty text."""
        chosen = self.look.selection.chosen.get("scene", ())
        return chosen[0] if len(chosen) == 1 and self.study and chosen[0] in self.study.scenes else ""

    @contextmanager
    def together(self) -> Iterator[None]:
        """Announce changes only when all are made, so that no listener sees half of them."""
        with ExitStack() as held:
            # Pausing the group would leave its signals running. They resume in the opposite order.
            for name in ("study", "look", "object_name", "selected_row"):
                held.enter_context(self.events[name].paused())
            yield

    def open(self, study: Study) -> None:
        """Show a study. If it is the open one read again, whatever is chosen and still exists stays."""
        if self.study is None or self.study.path != study.path:
            self._set(study, "", Look.first(study).changed(appearance=self.look.appearance))
        elif ("gaze" in map_titles(study)) != ("gaze" in map_titles(self.study)):
            self._set(study, self.object_name, Look.first(study))
        else:
            self.resume(study, self.object_name, self.look)

    def resume(self, study: Study, object_name: str, look: Look) -> None:
        """Show a study with an earlier choice of object and maps, as far as they still exist."""
        self._set(study, object_name, _still_valid(look, study))

    def select(self, **changes: object) -> None:
        """Change the common selection, as in `select(observer=("p01",))`."""
        self.look = self.look.changed(selection=self.look.selection.changed(**changes))

    def step_object(self, step: int) -> None:
        if self.study:
            objects = self.study.objects
            self.object_name = objects[(objects.index(self.object_name) + step) % len(objects)]

    def add_panel(self) -> None:
        """Single fixations can be filtered, so they get a second view. Otherwise a new model does."""
        if self.study and len(panels := self.look.panels) < MOST_PANELS:
            shown = {panel.name for panel in panels}
            unseen = (MapChoice(name=name) for name in _NEXT_MODELS if name not in shown)
            added = panels[0] if len(self.study.fixations) else next(unseen)
            self.look = self.look.changed(panels=(*panels, added))

    def remove_panel(self, index: int = -1) -> None:
        panels = list(self.look.panels)
        if len(panels) > 1 and index < len(panels):
            del panels[index]
            self.look = self.look.changed(panels=tuple(panels))

    def show_scene(self, scene: str) -> None:
        """Choose a scene's trials and one of its objects. The empty text chooses all trials again."""
        if self.study:
            members = self.study.scenes.get(scene, (self.object_name,))
            appearance = self.look.appearance.changed(whole_scene=True) if scene else self.look.appearance
            with self.together():
                self.object_name = self.object_name if self.object_name in members else members[0]
                selection = in_scene(self.study, self.look.selection, scene)
                self.look = self.look.changed(selection=selection, appearance=appearance)

    def show(
        self, object_name: str, panels: tuple[MapChoice, ...] | None = None, view: str = "", scene: str = ""
    ) -> None:
        """Go to an object in one of its views and scenes, or in all, and optionally to other maps."""
        assert self.study is not None
        selection = in_scene(self.study, self.look.selection.changed(view=(view,) if view else ()), scene)
        with self.together():
            self.object_name = object_name
            self.look = self.look.changed(panels=panels or self.look.panels, selection=selection)

    def show_first_maps(self) -> None:
        if self.study:
            self.look = self.look.changed(panels=Look.first(self.study).panels)

    def _leave_scene(self) -> None:
        if self.study and self.scene and self.object_name not in self.study.scenes[self.scene]:
            self.show_scene("")

    def _leave_sequences(self) -> None:
        """A pair of sequences belongs to one object."""
        if any(
            panel.name == "sequence" and panel.options["object"] != self.object_name
            for panel in self.look.panels
        ):
            self.show_first_maps()

    def _set(self, study: Study, object_name: str, look: Look) -> None:
        if self.content and self.content.study.path != study.path:
            self.content = (
                None  # So that nothing shows, exports or edits the earlier study in this one's name.
            )
        with self.together():
            self.selected_row = None
            self.object_name = object_name if object_name in study.objects else study.objects[0]
            self.look, self.study = look, study


def _still_valid(look: Look, study: Study) -> Look:
    def kept(selection: Selection) -> Selection:
        known = values_by_column(study)
        for name in selection.chosen.keys() & {"object", TRIAL_KEY}:
            known[name] = distinct(column_of(study.fixations, name))
        return selection.choosing(
            {
                name: tuple(value for value in values if value in known.get(name, ()))
                for name, values in selection.chosen.items()
            }
        )

    panels = [
        panel.changed(selection=kept(panel.selection))
        for panel in look.panels
        if panel.name in (*map_titles(study), *EVIDENCE) or model_of(study, panel.name)
    ]
    return look.changed(panels=tuple(panels) or Look.first(study).panels, selection=kept(look.selection))


def camera_after(camera: Camera | None, earlier: Content | None, content: Content) -> Camera:
    """The user's camera stays while the same things are on show, also when another of them is chosen."""
    if camera is None or earlier is None or _framing(earlier) != _framing(content):
        return content.home
    if earlier.object_name != content.object_name:
        return camera.transformed(content.arrangement.others[earlier.object_name])
    if (earlier.upright, earlier.surface.mesh.digest) != (content.upright, content.surface.mesh.digest):
        return content.home
    return (content.from_eye or content.home) if camera == earlier.from_eye else camera


def _framing(content: Content) -> object:
    others = content.arrangement.others if content.look.appearance.whole_scene else {}
    return content.study.path, {content.object_name, *others}, content.look.selection.view
