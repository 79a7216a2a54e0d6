"""One object's colours during a replay: its map until now, and the patches that are being looked at."""

import numpy as np

from gazecast.analysis.core.arrays import Array, Floats, Ints, length
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.gaze.heatmap import fixation_weights
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.spreading import Spreader
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.viewer.state.colours import HIT_COLOURS, tinted
from gazecast.viewer.state.content import Content, Exhibit

_PATCH_TINTS, _PATCH_OPACITY = (HIT_COLOURS["direct"], HIT_COLOURS["cone"]), 0.4


class BuildUp:
    """Only a gaze map grows. Any other stands from the start."""

    def __init__(
        self, content: Content, panel: int, exhibit: Exhibit, gaze: ObjectGaze, progress: Progress
    ) -> None:
        self.exhibit, self.gaze, self.mesh = exhibit, gaze, exhibit.surface.mesh
        choice, self._parameters = content.look.choice(panel), content.look.parameters
        self._scale = content.panels[panel].scale
        self._regions = list(content.regions.values()) if exhibit.name == content.object_name else []
        self._weights = fixation_weights(gaze, self._parameters, choice.selection)
        self._begin_s = np.maximum(gaze.fixations.onset_s, choice.selection.start_s)
        by_duration = self._parameters.weight == "duration"
        self._span_s = np.maximum(choice.selection.dwell_s(gaze.fixations) if by_duration else 0.0, 1e-9)
        self._density, self._added = np.zeros(len(self.mesh)), np.zeros(len(gaze))
        self._spreader: Spreader | None = None
        if choice.name == "gaze" and exhibit.map.gaze is not None and not exhibit.map.stands_in:
            self._spreader = Spreader(self.mesh, gaze, self._parameters.sigma_deg)
            self._spreader.prepare(progress)
        self._footprints: dict[int, tuple[Ints, Floats]] = {}
        self._caster = ray_caster(self.mesh)
        self._looked_at: list[int] = []
        self._patches: dict[tuple[int, int], Ints] = {}

    def seek(self, time_s: float, active_rows: Ints) -> None:
        """`active_rows` are the study's rows of the fixations under way."""
        self._looked_at = np.flatnonzero(
            np.isin(self.gaze.rows, active_rows) & self.gaze.points.landed
        ).tolist()
        if self._spreader is not None:
            weights = self._weights * np.clip((time_s - self._begin_s) / self._span_s, 0, 1)
            if (weights < self._added).any():
                self._density[:], self._added[:] = 0, 0
            growth, self._added = weights - self._added, weights
            self._grow(
                self._spreader, growth, np.flatnonzero((growth > 0) & (weights < self._weights)).tolist()
            )

    def _grow(self, spreader: Spreader, growth: Floats, unfinished: list[int]) -> None:
        """A fixation grows for many frames, so its footprint is kept until it ends."""
        for row in unfinished:
            if row not in self._footprints:
                density = spreader.density_of(np.array([row]), np.ones(len(growth)))
                vertices = np.flatnonzero(density > 0)
                self._footprints[row] = vertices, density[vertices]
        for row, (vertices, density) in self._footprints.items():
            self._density[vertices] += growth[row] * density
            growth[row] = 0
        spreader.spread(self._density, np.flatnonzero(growth), growth)
        self._footprints = {row: self._footprints[row] for row in unfinished}

    def layer(self, vertices: Ints, *, with_patches: bool = True) -> Array:
        """The map until now at these vertices, with the regions and the surface inside each cone tinted."""
        if self._spreader is None:
            layer = self.exhibit.layer.take(vertices, axis=0)
        else:
            is_gap = np.isnan(self.exhibit.map.values[vertices])
            layer = self._scale.layer(np.where(is_gap, np.nan, self._density[vertices]))
        if self._regions:
            layer = tinted(layer, (mask[vertices] for mask in self._regions))
        return (
            tinted(layer, self._patches_at(vertices), _PATCH_TINTS, _PATCH_OPACITY) if with_patches else layer
        )

    def _patches_at(self, vertices: Ints) -> Array:
        """A mask of these vertices for the direct hits under way, and one for the cone hits."""
        # A fixation lasts for many frames. The shells that are drawn differ in length.
        earlier, size = self._patches, len(vertices)
        self._patches = {key: earlier[key] for row in self._looked_at if (key := (row, size)) in earlier}
        if begun := [row for row in self._looked_at if (row, size) not in earlier]:
            self._patches |= {
                (row, size): patch for row, patch in zip(begun, self._in_cones(begun, vertices), strict=True)
            }
        patches = np.zeros((2, len(vertices)), bool)
        for (row, _), inside in self._patches.items():
            patches[self.gaze.points.hit[row], inside] = True
        return patches

    def _in_cones(self, rows: list[int], vertices: Ints) -> list[Ints]:
        """For each fixation, the places in `vertices` that its eye sees inside its cone."""
        points, cosine = (
            self.mesh.vertices.take(vertices, axis=0),
            np.cos(np.radians(self._parameters.cone_deg)),
        )
        eyes, directions = self.gaze.fixations.eye[rows], self.gaze.fixations.direction[rows]
        patches = []
        for eye, direction in zip(eyes, directions, strict=True):
            offsets = points - eye
            patches.append(np.flatnonzero(offsets @ direction > cosine * length(offsets)))
        # One query for all: each has a fixed cost, which is what a frame would spend its time on.
        sizes, inside = [len(patch) for patch in patches], np.concatenate(patches)
        in_sight = np.split(
            self._caster.visible(points[inside], np.repeat(eyes, sizes, axis=0)), np.cumsum(sizes)[:-1]
        )
        return [
            patch[seen & ~self.gaze.viewpoint[row].surroundings.hide(points[patch], eye)]
            for row, eye, patch, seen in zip(rows, eyes, patches, in_sight, strict=True)
        ]
