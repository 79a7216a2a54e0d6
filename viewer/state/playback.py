"""One panel's gaze as it unfolds in time."""

from typing import Literal, TypeAlias

import numpy as np

from gazecast.analysis.core.arrays import Array, Ints, length
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.heatmap import fixation_weights
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.spreading import Spreader
from gazecast.analysis.geometry.visibility import visible_vertices
from gazecast.viewer.state.camera import Camera
from gazecast.viewer.state.colours import tinted
from gazecast.viewer.state.content import Content

Vantage: TypeAlias = Literal["close", "outside", "eye"]
VANTAGES: dict[Vantage, str] = {"close": "Close up", "outside": "From outside", "eye": "Through the eye"}
_PATCH_TINTS = "#e0ffff", "#ffd98a"  # For direct and cone hits. Pale, so that the map shows through.
_SACCADE_S = 0.12  # Across a gap this short the last ray stays, so that it does not flicker.


class Playback:
    """Building it casts the rays, so do that in a job. Then `seek` and `colours` are quick."""

    def __init__(self, content: Content, index: int, progress: Progress = silent) -> None:
        self.content, self._panel = content, content.panels[index]
        self.gaze = content.gaze if self._panel.map.gaze is None else self._panel.map.gaze
        self.mesh, fixations, parameters = content.surface.mesh, self.gaze.fixations, content.look.parameters
        self.trials, selection = fixations.trials(), content.look.choice(index).selection
        self._builds_up = content.look.panels[index].name == "gaze" and self._panel.map.gaze is not None
        self._weights = fixation_weights(self.gaze, parameters, selection)
        self._begin_s, self._dwell_s = (
            np.maximum(fixations.onset_s, selection.start_s),
            selection.dwell_s(fixations),
        )
        self._until_s = fixations.onset_s + fixations.duration_s
        for rows in self.trials:
            following_s = fixations.onset_s[rows[1:]]
            bridged = following_s - self._until_s[rows[:-1]] < _SACCADE_S
            self._until_s[rows[:-1][bridged]] = following_s[bridged]
        self._spreader = Spreader(self.mesh, self.gaze, parameters.sigma_deg)
        self._density, self._added = np.zeros(len(self.mesh)), np.zeros(len(self.gaze))
        for (viewpoint, rows), _ in steps(self._spreader.viewpoints, progress, "Preparing the replay"):
            self._spreader.add(self._density, viewpoint, rows, self._added)
        self._patches: dict[tuple[int, int], Ints] = {}
        self.time_s = 0.0
        self.active: Ints = np.zeros(0, int)
        """The fixations under way."""

    def seek(self, time_s: float) -> None:
        self.time_s = time_s
        self.active = np.flatnonzero((self.gaze.fixations.onset_s <= time_s) & (time_s < self._until_s))
        if self._builds_up:
            by_duration = self.content.look.parameters.weight == "duration"
            span_s = np.maximum(self._dwell_s * by_duration, 1e-9)
            weights = self._weights * np.clip((time_s - self._begin_s) / span_s, 0, 1)
            if (weights < self._added).any():
                self._density[:], self._added[:] = 0, 0
            growth, self._added = weights - self._added, weights
            for viewpoint, rows in self._spreader.viewpoints:
                if growth[rows].any():
                    self._spreader.add(self._density, viewpoint, rows, growth)

    @property
    def so_far(self) -> ObjectGaze:
        return self.gaze[self.gaze.fixations.onset_s <= self.time_s]

    @property
    def latest(self) -> Ints:
        """Each trial's most recent fixation, or its first before that begins."""
        onset_s = self.gaze.fixations.onset_s
        return np.array(
            [rows[max(int((onset_s[rows] <= self.time_s).sum()) - 1, 0)] for rows in self.trials],
            int,
        )

    def colours(self, vertices: Ints) -> Array:
        """The map until now at these vertices, with the surface inside each cone tinted."""
        if self._builds_up:
            colours = self._panel.scale.colours(
                self._density[vertices] + 0 * self._panel.map.values[vertices]
            )
        else:
            colours = self._panel.colours[vertices]
        patches = np.zeros((2, len(vertices)), bool)
        rows = self.active[self.gaze.points.landed[self.active]].tolist()
        # A fixation lasts for many frames. The two shells that are drawn differ in length.
        self._patches = {
            key: self._patches[key] if key in self._patches else self._in_cone(key[0], vertices)
            for key in ((row, len(vertices)) for row in rows)
        }
        for (row, _), inside in self._patches.items():
            patches[self.gaze.points.hit[row], inside] = True
        lit = tinted(colours, patches, _PATCH_TINTS)
        # The patches of a crowd would hide the map.
        return lit if len(self.trials) <= 3 else lit // 2 + colours // 2

    def _in_cone(self, row: int, vertices: Ints) -> Ints:
        offsets = self.mesh.vertices.take(vertices, axis=0) - self.gaze.fixations.eye[row]
        cosine = np.cos(np.radians(self.content.look.parameters.cone_deg))
        inside = np.flatnonzero(offsets @ self.gaze.fixations.direction[row] > cosine * length(offsets))
        return inside[visible_vertices(self.mesh, self.gaze.viewpoint[row])[vertices[inside]]]

    def camera(self, vantage: Vantage) -> Camera:
        """Through the eye, it follows a single observer's head."""
        home, eye = self.content.home, self.content.from_eye
        if eye is None or len(self.gaze) == 0:
            return home
        if vantage == "close":
            return home.orbited(20, 14).zoomed(0.95)
        if vantage == "eye":
            return (
                eye.changed(position=tuple(self.gaze.fixations.eye[self.latest[0]]))
                if len(self.trials) == 1
                else eye
            )
        right, up, forward = eye.frame
        eyes = self.gaze.fixations.eye
        breadth = length(eyes - eye.position).max()
        position = eye.position + (eye.distance + 2 * breadth) * (0.28 * right + 0.12 * up - 0.6 * forward)
        corners = np.array(np.meshgrid(*self.mesh.bounds.T)).reshape(3, -1).T
        return Camera.holding(
            np.vstack([corners, eyes - 0.03 * eye.distance * up, eyes - 0.04 * eye.distance * right]),
            position,
            np.array(eye.up),
            self.mesh.centre,
        )


def end_of(gaze: ObjectGaze) -> float:
    """When the last fixation ends."""
    return float((gaze.fixations.onset_s + gaze.fixations.duration_s).max(initial=0.0))
