"""An object's silhouette from one eye, with coordinates in which uniform gaze is uniform."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, angle_deg, divide, frame_towards, unit
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.visibility import Viewpoint

_SECTORS, _RINGS = 200, 80


@dataclass(frozen=True, eq=False)
class Silhouette:
    """A polar raster about the silhouette's centroid.

    A place has two coordinates from 0 to 1: the share of the area in the sectors before it, and the share
    of its own sector's area that lies nearer to the centroid. That keeps areas in proportion and the
    centre in the centre, whatever holes and bays the shape has.
    """

    eye: Floats
    frame: Floats
    reach_rad: float
    covered: Floats
    """Solid angle of the object in each sector and ring."""

    @cached_property
    def spread_deg(self) -> float:
        """The silhouette's standard deviation along one axis."""
        radii = _radii(self.reach_rad, _RINGS)
        return float(np.degrees(np.sqrt(np.average(radii**2, weights=self.covered.sum(axis=0)) / 2)))

    def coordinates(self, points: Floats) -> Floats:
        x, y, z = self.frame @ (points - self.eye).T
        sector, along_sector = np.divmod(np.arctan2(y, x) / (2 * np.pi) * _SECTORS, 1)
        radius = np.minimum(np.arctan2(np.hypot(x, y), z) / self.reach_rad, 1 - 1e-9)
        rows = self.covered[sector.astype(int) % _SECTORS]
        inward = (rows * np.clip(radius[:, None] * _RINGS - np.arange(_RINGS), 0, 1)).sum(axis=1)
        around = np.interp(sector % _SECTORS + along_sector, np.arange(_SECTORS + 1), self._before_sector)
        return np.column_stack([around, divide(inward, rows.sum(axis=1), 0.5)])

    def directions(self, coordinates: Floats) -> Floats:
        """Unit rays from the eye to the places with these coordinates."""
        around, outward = np.clip(coordinates, 1e-9, 1 - 1e-9).T
        sector = np.interp(around, self._before_sector, np.arange(_SECTORS + 1))
        rows = self.covered[sector.astype(int)]
        wanted = (outward * rows.sum(axis=1))[:, None] - (rows.cumsum(axis=1) - rows)
        rings = np.where(rows > 0, np.clip(divide(wanted, rows), 0, 1), wanted > 0).sum(axis=1)
        return _rays(self.frame, np.asarray(sector) * 2 * np.pi / _SECTORS, rings * self.reach_rad / _RINGS)

    def offsets(self, points: Floats) -> Floats:
        """Each point's place to the right of and above the centroid, in units of the silhouette's spread."""
        seen = (points - self.eye) @ self.frame.T
        return np.asarray(np.degrees(np.arctan2(seen[:, :2], seen[:, 2:])) / self.spread_deg)

    def towards(self, offsets: Floats) -> Floats:
        """The inverse of `offsets`, as unit rays."""
        slopes = np.tan(np.radians(np.clip(offsets * self.spread_deg, -89, 89)))
        return unit(slopes @ self.frame[:2] + self.frame[2])

    @cached_property
    def _before_sector(self) -> Floats:
        return np.asarray(np.append(0, self.covered.sum(axis=1).cumsum()) / self.covered.sum())


def silhouette(mesh: Mesh, viewpoint: Viewpoint, up: Floats) -> Silhouette:
    """Of the part that no other object hides."""
    eye = viewpoint.eye

    def raster(aim: Floats, sectors: int, rings: int) -> tuple[Floats, float, Floats, Bools]:
        frame = frame_towards(aim, up)
        some = mesh.vertices[:: len(mesh) // 3000 + 1]
        reach_rad = min(1.08 * np.radians(angle_deg(some - eye, aim).max()), np.pi)
        around = (np.arange(sectors)[:, None] + 0.5) * 2 * np.pi / sectors
        rays = _rays(frame, around, _radii(reach_rad, rings))
        met = ray_caster(mesh).meets(eye, rays)
        if viewpoint.surroundings.meshes:
            met[met] = ~viewpoint.surroundings.hide(ray_caster(mesh).cast(eye, rays[met]).point, eye)
        if not met.any():  # It is seen edge-on, or wholly hidden.
            met[:] = True
        return frame, reach_rad, rays, met.reshape(sectors, rings)

    def compute() -> cache.Arrays:
        _, reach_rad, rays, met = raster(mesh.centre - eye + 1e-12, _SECTORS // 3, _RINGS // 3)
        covered = met * np.sin(_radii(reach_rad, _RINGS // 3))
        frame, reach_rad, _, met = raster(unit(covered.ravel() @ rays), _SECTORS, _RINGS)
        return {"frame": frame, "reach_rad": np.array(reach_rad), "met": met}

    def assemble() -> Silhouette:
        found = cache.stored(("outline", mesh, viewpoint, up), compute)
        reach_rad = float(found["reach_rad"])
        return Silhouette(eye, found["frame"], reach_rad, found["met"] * np.sin(_radii(reach_rad, _RINGS)))

    return cache.remembered(("silhouette", mesh, viewpoint, up), assemble)


def _radii(reach_rad: float, rings: int) -> Floats:
    return (np.arange(rings) + 0.5) * reach_rad / rings


def _rays(frame: Floats, around: Floats, radius: Floats) -> Floats:
    """A row for each pair of angles, which may broadcast."""
    sine = np.sin(radius)
    local = np.array(np.broadcast_arrays(sine * np.cos(around), sine * np.sin(around), np.cos(radius)))
    return np.asarray(local.reshape(3, -1).T @ frame)
