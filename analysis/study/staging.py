"""What stood where in each trial: scenes, placements and motion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, groups
from gazecast.analysis.core.errors import FileError, listed
from gazecast.analysis.geometry.placement import Placement, Poses
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.ids import distinct, folded, ranks, spelled_as
from gazecast.analysis.study.motion import Motion
from gazecast.analysis.study.plausibility import motion_fault, near_miss
from gazecast.analysis.study.settings import Settings


@dataclass(frozen=True, eq=False)
class Staging:
    """*Shown* is what a trial names as its object: a scene, or an object that stands alone."""

    settings: Settings
    scenes: dict[str, tuple[str, ...]]
    motion: Motion

    def objects_in(self, shown: str) -> tuple[str, ...]:
        return self.scenes.get(shown, (shown,))

    def placement(self, object_name: str, shown: str, view: str) -> Placement:
        return self.settings.placement(object_name, view, shown if shown in self.scenes else "")

    def view_fault(self, object_name: str, fixations: Fixations) -> str:
        """A view without a placement, while one that is spelled nearly alike, or that nobody saw, has one."""
        rules = [
            rule
            for rule in self.settings.placements
            if folded(rule.object or object_name) == folded(object_name)
        ]
        placed, views = (
            {folded(rule.view): rule.view for rule in rules if rule.view},
            distinct(fixations.view),
        )
        unseen = [name for key, name in placed.items() if key not in map(folded, views)]
        for view in (view for view in views if view and folded(view) not in placed):
            short_for = (
                name for name in unseen if folded(name).startswith(folded(view)) and not view[-1].isdigit()
            )
            if meant := near_miss(view, placed.values()) or next(short_for, None):
                return (
                    f"the view '{view}' of '{object_name}' has no placement, but '{meant}' has one; "
                    "correct the spelling here or in study.toml, or give it a placement of its own"
                )
        return ""

    def motion_fault(self, object_name: str, fixations: Fixations) -> str:
        end_s = float((fixations.onset_s + fixations.duration_s).max())
        tracks = (track for track in self.motion.tracks if track.object == object_name)
        return next(filter(None, (motion_fault(object_name, track.time_s, end_s) for track in tracks)), "")

    def moves(self, object_name: str, key: TrialKey) -> bool:
        return self.motion.track_for(object_name, key) is not None

    def poses_in(self, object_name: str, key: TrialKey, time_s: Floats, scale: float = 1.0) -> Poses:
        """The object at these times from the trial's start, for its mesh already enlarged by `scale`."""
        placement, count = self.placement(object_name, key.object, key.view), len(time_s)
        if track := self.motion.track_for(object_name, key):
            rotation, translation, known = track.at(time_s)
        else:
            rotation, translation = (
                np.tile(placement.rotation, (count, 1, 1)),
                np.tile(placement.translation, (count, 1)),
            )
            known = np.ones(count, bool)
        return Poses(rotation, translation, np.full(count, placement.scale / scale), known)

    def poses(self, object_name: str, fixations: Fixations, scale: float = 1.0) -> Poses:
        """The same in the middle of each fixation, in whatever trial it lies."""
        poses = Poses.still(len(fixations))
        for rows in (
            fixations.trials() if object_name in self.motion.objects else _by_scene_and_view(fixations)
        ):
            own = self.poses_in(object_name, fixations.key(rows[0]), fixations.middle_s[rows], scale)
            for name, values in vars(own).items():
                getattr(poses, name)[rows] = values
        return poses


def scenes_of(settings: Settings, objects: Sequence[str], settings_path: Path) -> dict[str, tuple[str, ...]]:
    """Each scene's objects as their mesh files spell them."""
    scenes: dict[str, tuple[str, ...]] = {}
    for scene in settings.scenes:
        members = tuple(spelled_as(name, objects) or "" for name in scene.objects)
        if missing := [name for name, found in zip(scene.objects, members, strict=True) if not found]:
            cause = f"has {listed(missing)}, but meshes/ has only {listed(objects, 30)}"
        elif len(set(members)) < len(members):
            cause = (
                "has an object twice; copy its mesh under another name, so that hits can tell the two apart"
            )
        elif folded(scene.name) in map(folded, [*objects, *scenes]):
            cause = "has the name of a mesh or of another scene"
        else:
            scenes[scene.name] = members
            continue
        raise FileError(settings_path, f"the scene '{scene.name}' {cause}")
    return scenes


def _by_scene_and_view(fixations: Fixations) -> list[Ints]:
    return groups(ranks(fixations.object) * len(fixations) + ranks(fixations.view))
