"""Gaze as it might have been: anywhere on the object's picture, or measured by a worse tracker."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints, groups, unit
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.stats.sampling import hits_in_scene, viewing_during
from gazecast.analysis.study.hits import MappingParameters

DRAWS = 24  # For each fixation. They add a 24th to the variance that the fixations themselves have.


@dataclass(frozen=True, eq=False)
class ViewedGaze:
    """The gaze on an object, with the few viewpoints that stand for its eyes."""

    mesh: Mesh
    gaze: ObjectGaze

    @cached_property
    def viewing(self) -> Viewing:
        return viewing_during(self.mesh, self.gaze.up[0], self.gaze)

    def anywhere(self, rng: np.random.Generator, draws: int = DRAWS) -> Ints:
        """For each fixation, vertices drawn evenly from its picture of the object; -1 if all of that is hidden."""
        vertices = np.full((len(self.gaze), draws), -1)
        for viewpoint, rows in zip(self.viewing.viewpoints, groups(self.viewing.stands_for), strict=True):
            up_to = self.viewing.picture(viewpoint).cumsum(dtype=float)
            if up_to[-1] > 0:
                vertices[rows] = np.searchsorted(up_to, up_to[-1] * rng.random((len(rows), draws)), "right")
        return vertices

    def with_noise(
        self,
        directions: Floats,
        noise_deg: float,
        mapping: MappingParameters,
        rng: np.random.Generator,
        chosen: Bools | slice = slice(None),
    ) -> Ints:
        """The vertices on which rays of the shape (fixations, `DRAWS`, 3) land with a Gaussian error; -1 for a miss."""
        directions = directions[chosen]
        noisy = unit(directions + np.radians(noise_deg) * rng.standard_normal((len(directions), DRAWS, 3)))
        eyes = np.repeat(self.gaze.fixations.eye[chosen], DRAWS, axis=0)
        viewpoints = np.repeat(np.array(self.viewing.viewpoints)[self.viewing.stands_for[chosen]], DRAWS)
        return hits_in_scene(self.mesh, eyes, noisy.reshape(-1, 3), viewpoints, mapping).vertex.reshape(
            -1, DRAWS
        )
