"""The objects of one trial, in their poses over time."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, length
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Poses
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.study.fixations import TrialKey
from gazecast.analysis.study.staging import Staging

NOTHING = -1


@dataclass(frozen=True, eq=False)
class Shown:
    """Times count from the trial's start. An *owner* is an object's place in `meshes`, or `NOTHING`."""

    staging: Staging
    key: TrialKey
    meshes: dict[str, Mesh]
    """In their files' units."""

    @property
    def moves(self) -> bool:
        return any(self.staging.moves(name, self.key) for name in self.meshes)

    def poses(self, name: str, time_s: Floats) -> Poses:
        """From the object's mesh to the stage."""
        return self.staging.poses_in(name, self.key, time_s)

    def spheres(self, time_s: Floats) -> tuple[Floats, Floats]:
        """The centres, shape (objects, times, 3), and the radii of spheres that hold the objects."""
        centres, radii = [], []
        for name, mesh in self.meshes.items():
            centres.append(self.poses(name, time_s).to_world(mesh.centre))
            radii.append(
                self.staging.placement(name, self.key.object, self.key.view).scale * mesh.diagonal / 2
            )
        return np.array(centres), np.array(radii)

    def cast(self, time_s: Floats, eyes: Floats, directions: Floats) -> tuple[Ints, Floats]:
        """The owner that each ray meets first, and how far along it, which is infinite for a miss."""
        owner, depth = np.full(len(time_s), NOTHING), np.full(len(time_s), np.inf)
        for place, (name, mesh) in enumerate(self.meshes.items()):
            poses = self.poses(name, time_s)
            points = (
                ray_caster(mesh).cast(poses.to_object(eyes), poses.directions_to_object(directions)).point
            )
            own = length(poses.to_world(points) - eyes)
            owner[own < depth] = place
            depth = np.fmin(depth, own)
        return owner, depth

    def carried(self, points: Floats, owner: Ints, from_s: Floats, until_s: Floats) -> Floats:
        """Where stage points get to if each moves with its owner."""
        points = points.copy()
        for place, name in enumerate(self.meshes):
            if (rows := owner == place).any() and self.staging.moves(name, self.key):
                on_mesh = self.poses(name, from_s[rows]).to_object(points[rows])
                points[rows] = self.poses(name, until_s[rows]).to_world(on_mesh)
        return points
