"""How an object stood and from where it was seen."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, dot, unit
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.gaze.mapping import rays_in_mesh_frame
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import viewpoints, visible_vertices
from gazecast.analysis.study.study import Study

# Eyes within about 2° see practically the same silhouette and the same share of the surface.
SAME_VIEW = 0.04
COSINE_FLOOR = 0.1


@dataclass(frozen=True, eq=False)
class Viewing:
    """In the mesh frame. Without fixations there are no eyes."""

    mesh: Mesh
    up: Floats
    eyes: Floats
    """One for each distinct viewpoint."""
    shares: Floats
    """Each viewpoint's share of the fixations."""

    @staticmethod
    def of(mesh: Mesh, up: Floats, eyes: Floats | None = None) -> "Viewing":
        """From the eye of every fixation."""
        found = viewpoints(mesh, eyes, SAME_VIEW) if eyes is not None and len(eyes) else []
        counts = np.array([len(rows) for _, rows in found], float)
        return Viewing(
            mesh, up, np.array([eye for eye, _ in found]).reshape(-1, 3), counts / max(counts.sum(), 1)
        )

    @property
    def front(self) -> Floats:
        """The side that models face by convention: +z, or -y when z is up."""
        up = self.up
        return unit(
            np.array([0.0, -up[2], 1 - abs(up[2])]) if abs(up[2]) > 0.5 else np.eye(3)[2] - up[2] * up
        )

    def viewpoints(self) -> list[tuple[Floats, float]]:
        if len(self.eyes) == 0:
            raise NotComputable("The observers' viewpoint is unknown.")
        return list(zip(self.eyes, self.shares.tolist(), strict=True))

    def visible(self) -> Bools:
        """The vertices that some eye sees: all, if no eye is known."""
        seen = [visible_vertices(self.mesh, eye) for eye in self.eyes]
        return np.asarray(np.any(seen, axis=0)) if seen else np.ones(len(self.mesh), bool)

    def facing(self, *, occlusion: bool = True) -> Floats:
        """Projected area per surface area, on average over the viewpoints. Contours count as `COSINE_FLOOR`."""
        facing = np.zeros(len(self.mesh))
        for eye, share in self.viewpoints():
            cosine = np.maximum(np.abs(dot(self.mesh.normals, unit(eye - self.mesh.vertices))), COSINE_FLOOR)
            facing += share * cosine * (visible_vertices(self.mesh, eye) if occlusion else 1)
        return facing


def viewing_of(study: Study, object_name: str, views: tuple[str, ...] = ()) -> Viewing:
    """For these views of an object, or for all."""
    object_name = study.object_named(object_name)
    rays = rays_in_mesh_frame(study, object_name)
    rays = rays[study.included[study.rows_of(object_name)] & (np.isin(rays.view, views) | (not views))]
    placement = study.settings.placement(object_name, str(rays.view[0]) if len(rays) else "")
    return Viewing.of(
        study.mesh_file(object_name).mesh, placement.directions_to_mesh(study.settings.up_vector), rays.eye
    )
