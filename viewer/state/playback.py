"""One panel's gaze as it unfolds in time. Places are in the chosen object's frame, however that object moves."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints, length, unit
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.mapping import ObjectGaze, selected_gaze
from gazecast.analysis.study.hits import MISS
from gazecast.viewer.state.arrangement import poses_of, transformed
from gazecast.viewer.state.build_up import BuildUp
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.content import Content
from gazecast.viewer.state.landings import landings_of
from gazecast.viewer.state.movement import Heads, Paths

Vantage: TypeAlias = Literal["close", "outside", "eye"]
VANTAGES: dict[Vantage, str] = {"close": "Close up", "outside": "From outside", "eye": "Through the eye"}
Hold: TypeAlias = Literal["room", "object"]
HOLDS: dict[Hold, str] = {"room": "Hold the room", "object": "Hold the object"}
_SACCADE_S = 0.12  # Across a gap this short the last ray stays, so that it does not flicker.
_FEW_TRIALS = 3


class Rays(NamedTuple):
    eye: Floats
    end: Floats
    point: Floats
    """On the surface. For a miss it is the end, somewhat past the object."""
    hit: Ints

    @property
    def direction(self) -> Floats:
        return unit(self.end - self.eye)


class Playback:
    """Building it casts the rays, so do that in a job. Then `seek` and `layer` are quick.

    The objects move as in one trial, the `lead`. Every eye keeps its own trial's place relative to the chosen object.
    """

    def __init__(self, content: Content, index: int, progress: Progress = silent) -> None:
        self.content, panel, study = content, content.panels[index], content.study
        self.gaze = content.gaze if panel.map.gaze is None else panel.map.gaze
        self.mesh, fixations = content.surface.mesh, self.gaze.fixations
        self.trials, self.lead = fixations.trials(), panel.arrangement.key
        self._trial_of, self._until_s = (
            np.zeros(len(fixations), int),
            fixations.onset_s + fixations.duration_s,
        )
        for trial, rows in enumerate(self.trials):
            following_s = fixations.onset_s[rows[1:]]
            bridged = following_s - self._until_s[rows[:-1]] < _SACCADE_S
            self._trial_of[rows], self._until_s[rows[:-1][bridged]] = trial, following_s[bridged]
        self._in_order = np.concatenate([np.zeros(0, int), *self.trials])
        self._first_of_trial = np.searchsorted(self._trial_of[self._in_order], np.arange(len(self.trials)))
        self.build_ups = []
        for exhibit, share in steps(panel.exhibits, progress):
            gaze = exhibit.map.gaze
            if gaze is None:
                gaze = selected_gaze(study, exhibit.name, content.look.selection, content.look.parameters)
            self.build_ups.append(BuildUp(content, index, exhibit, gaze, share))
        shown = [(exhibit.name, self.lead) for exhibit in panel.exhibits]
        shown += [(content.object_name, fixations.key(rows[0])) for rows in self.trials]
        self._paths = Paths.of(study, shown, end_of(self.gaze))
        self.object_moves = study.staging.moves(content.object_name, self.lead)
        # The room as the cameras see it. A moving object's pose does not depend on the view.
        is_common = study.staging.moves(content.object_name, content.arrangement.key)
        self._camera_pose = (content.arrangement if is_common else panel.arrangement).pose
        self._find_ends()
        self.seek(0.0)

    def seek(self, time_s: float) -> None:
        self.time_s, count = time_s, len(self.build_ups)
        self.active: Ints = np.flatnonzero((self.gaze.fixations.onset_s <= time_s) & (time_s < self._until_s))
        """The fixations under way."""
        poses = self._paths.at(time_s)
        inverses = np.linalg.inv(poses)
        self.transforms: Floats = inverses[0] @ poses[:count]
        """From each exhibit's frame."""
        self._from_lead_world, self._from_worlds = inverses[0], inverses[count:]
        for build_up in self.build_ups:
            build_up.seek(time_s, self.gaze.rows[self.active])

    @property
    def is_crowd(self) -> bool:
        return len(self.trials) > _FEW_TRIALS

    @property
    def moves_alike(self) -> bool:
        """Whether the object moves in every trial as it does in the lead."""
        poses = self._paths.matrices[:, np.unique(self._paths.path_of[len(self.build_ups) :])]
        return bool(np.allclose(poses, self._paths.over_time(0)[:, None], atol=1e-3))

    @property
    def latest(self) -> Ints:
        """Each trial's most recent fixation, or its first before that begins."""
        begun = np.bincount(
            self._trial_of[self.gaze.fixations.onset_s <= self.time_s], minlength=len(self.trials)
        )
        return np.asarray(self._in_order[self._first_of_trial + np.maximum(begun - 1, 0)])

    @property
    def so_far(self) -> Ints:
        """The fixations that have begun, trial by trial in order of time."""
        return np.asarray(self._in_order[self.gaze.fixations.onset_s[self._in_order] <= self.time_s])

    def rays(self, rows: Ints) -> Rays:
        """From where the eyes are now to where the spots of these fixations are now."""
        from_world, carrier = self._from_worlds[self._trial_of[rows]], self._carrier[rows]
        matrices = np.where(carrier[:, None, None] >= 0, self.transforms[carrier], from_world)
        return Rays(
            transformed(from_world, self._heads.at(rows, self.time_s)),
            transformed(matrices, self._ends[rows]),
            transformed(matrices, self._points[rows]),
            self._hit[rows],
        )

    def on_show(self, rows: Ints) -> Array:
        """Which of these fixations landed on an object that is drawn."""
        return np.asarray(self._carrier[rows] >= 0)

    def layer(self, vertices: Ints, exhibit: int = 0) -> Array:
        # The patches of a crowd would hide the map.
        return self.build_ups[exhibit].layer(vertices, with_patches=not self.is_crowd)

    def carriage(self, hold: Hold) -> Floats:
        """The matrix that takes the camera along, so that it stands still in the room or with the object."""
        return (
            self._from_lead_world @ self._camera_pose if hold == "room" and self.object_moves else np.eye(4)
        )

    def camera(self, vantage: Vantage, hold: Hold = "room") -> Camera:
        """Before its `carriage`. Through the eye, it follows a single observer's head."""
        home, eye = self.content.home, self.content.from_eye
        if eye is None or len(self.gaze) == 0:
            return home
        in_room, to_cameras = hold == "room" and self.object_moves, np.linalg.inv(self._camera_pose)
        if vantage == "eye" and len(self.trials) == 1:
            at_eye = eye.changed(position=tuple(self.rays(self.latest).eye[0]))
            return at_eye.transformed(np.linalg.inv(self.carriage(hold))).changed(up=eye.up)
        if vantage == "eye":
            return eye
        centres = transformed(
            to_cameras @ self._paths.over_time(0) if in_room else np.eye(4)[None], self.mesh.centre
        )
        travel = length(centres - self.mesh.centre).max()
        if vantage == "close":
            zoom = 0.95 if len(self.build_ups) == 1 else 0.88  # From above, a scene's depth needs room too.
            return home.orbited(20, 14).zoomed(zoom / (1 + 2 * travel / self.mesh.diagonal))
        eyes = self.gaze.fixations.eye
        if in_room:
            then = poses_of(
                self.content.study, self.content.object_name, self.lead, self.gaze.fixations.middle_s
            )
            eyes = transformed(to_cameras @ then, eyes)
        right, up, forward = eye.frame
        breadth = length(eyes - eye.position).max()
        position = eye.position + (eye.distance + 2 * breadth) * (0.28 * right + 0.12 * up - 0.6 * forward)
        held = [eyes - 0.03 * eye.distance * up, eyes - 0.04 * eye.distance * right, centres]
        for exhibit in (build_up.exhibit for build_up in self.build_ups):
            corners = np.array(np.meshgrid(*exhibit.surface.mesh.bounds.T)).reshape(3, -1).T
            held.append(transformed(exhibit.transform, corners))
        return Camera.holding(np.vstack(held), position, np.array(eye.up), np.array(eye.target))

    def _find_ends(self) -> None:
        """A ray's end is carried by the exhibit that it hit. Any other stays in the world."""
        study, name, fixations = self.content.study, self.content.object_name, self.gaze.fixations
        landings, poses = (
            landings_of(study, name, self.gaze, self.content.look.parameters),
            study.poses(name, fixations),
        )
        self._hit = landings.hit
        self._heads = Heads(fixations, poses.to_world(fixations.eye), self.trials)
        past_object = length(self.mesh.centre - fixations.eye) + 0.5 * self.mesh.diagonal
        self._ends = poses.to_world(fixations.eye + past_object[:, None] * fixations.direction)
        self._points, self._carrier = self._ends.copy(), np.full(len(fixations), -1)
        drawn = [build_up.exhibit.name for build_up in self.build_ups]
        for target in set(landings.object[landings.hit != MISS]):
            rows = np.flatnonzero(landings.object == target)
            ends, points = landings.ray_end[rows], landings.point[rows]
            if target in drawn:
                self._carrier[rows] = drawn.index(target)
            else:
                there = study.poses(target, fixations[rows])
                ends, points = there.to_world(ends), there.to_world(points)
            self._ends[rows], self._points[rows] = ends, points


def end_of(gaze: ObjectGaze) -> float:
    """When the last fixation ends."""
    return float((gaze.fixations.onset_s + gaze.fixations.duration_s).max(initial=0.0))
