"""An object's silhouette from one eye, with coordinates in which uniform gaze is uniform."""

import math
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, divide, frame_towards, unit
from gazecast.analysis.geometry.contours import contours
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.shadows import has_picture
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
    before: Floats
    """The share of its solid angle that lies before each cell, sector by sector from the inside out, and then 1."""
    spread_deg: float
    """Its standard deviation along one axis."""

    def coordinates(self, points: Floats) -> Floats:
        x, y, z = self.frame @ (points - self.eye).T
        sector, along_sector = np.divmod(np.arctan2(y, x) / (2 * np.pi) * _SECTORS, 1)
        sector = sector.astype(int) % _SECTORS
        radius = np.minimum(np.arctan2(np.hypot(x, y), z) / self.reach_rad, 1 - 1e-9)
        ring, along_ring = np.divmod(radius * _RINGS, 1)
        before, whole = self._sector_shares(sector)
        cell = sector * _RINGS + ring.astype(int)
        inward = (1 - along_ring) * self.before[cell] + along_ring * self.before[cell + 1] - before
        return np.column_stack([before + along_sector * whole, divide(inward, whole, 0.5)])

    def directions(self, coordinates: Floats) -> Floats:
        """Unit rays from the eye to the places with these coordinates."""
        around, outward = np.clip(coordinates, 1e-9, 1 - 1e-9).T
        sector = _place_of(around, self.before[::_RINGS])
        before, whole = self._sector_shares(sector.astype(int))
        ring = _place_of(before + outward * whole, self.before) - sector.astype(int) * _RINGS
        return _rays(self.frame, sector * 2 * np.pi / _SECTORS, ring * self.reach_rad / _RINGS)

    def offsets(self, points: Floats) -> Floats:
        """Each point's place to the right of and above the centroid, in units of the silhouette's spread."""
        seen = (points - self.eye) @ self.frame.T
        return np.asarray(np.degrees(np.arctan2(seen[:, :2], seen[:, 2:])) / self.spread_deg)

    def towards(self, offsets: Floats) -> Floats:
        """The inverse of `offsets`, as unit rays."""
        slopes = np.tan(np.radians(np.clip(offsets * self.spread_deg, -89, 89)))
        return unit(slopes @ self.frame[:2] + self.frame[2])

    def _sector_shares(self, sector: Ints) -> tuple[Floats, Floats]:
        """Of the solid angle: before each of these sectors, and in it."""
        before = self.before[sector * _RINGS]
        return before, self.before[(sector + 1) * _RINGS] - before


def silhouette(mesh: Mesh, viewpoint: Viewpoint, up: Floats) -> Silhouette:
    """Of the part that no other object hides."""
    key = mesh, viewpoint, up

    def assemble() -> Silhouette:
        # As bits it is so small that a large study keeps all of them, long after their meshes have left the cache.
        frame, reach_rad, bits = cache.remembered(("raster", *key), lambda: _raster(*key), is_dear=True)
        covered = _solid_angles(np.unpackbits(bits, axis=1, count=_RINGS), reach_rad)
        before = np.append(0, covered.cumsum())
        variance = _radii(reach_rad, _RINGS) ** 2 @ covered.sum(axis=0) / before[-1] / 2
        spread_deg = math.degrees(math.sqrt(variance))
        return Silhouette(viewpoint.eye, frame, reach_rad, before / before[-1], spread_deg)

    return cache.remembered(("silhouette", *key), assemble)


def _raster(mesh: Mesh, viewpoint: Viewpoint, up: Floats) -> tuple[Floats, float, Ints]:
    """Its frame about the centroid, its reach, and a row of bits for each sector's cells that the object covers."""
    eye = viewpoint.eye
    outline = contours(mesh, eye) if has_picture(mesh, eye) and not viewpoint.surroundings.meshes else None
    to_some = unit(mesh.vertices[:: len(mesh) // 3000 + 1] - eye)

    def about(aim: Floats, sectors: int, rings: int) -> tuple[Floats, float, Bools]:
        frame = frame_towards(aim, up)
        reach_rad = min(1.08 * math.acos(np.clip((to_some @ frame[2]).min(), -1, 1 - 1e-12)), math.pi)
        if outline:
            met = outline.polar_cover(frame, reach_rad, sectors, rings)
        else:
            met = _seen(mesh, viewpoint, _cell_rays(frame, reach_rad, sectors, rings)).reshape(sectors, rings)
        if not met.any():  # It is seen edge-on, or wholly hidden.
            met[:] = True
        return frame, reach_rad, met

    frame, reach_rad, met = about(mesh.centre - eye + 1e-12, _SECTORS // 3, _RINGS // 3)
    centroid = unit(_solid_angles(met, reach_rad).ravel() @ _cell_rays(frame, reach_rad, *met.shape))
    frame, reach_rad, met = about(centroid, _SECTORS, _RINGS)
    return frame, reach_rad, np.packbits(met, axis=1)


def _solid_angles(met: Bools, reach_rad: float) -> Floats:
    """Of the object in each cell, up to a common factor."""
    return np.asarray(met * np.sin(_radii(reach_rad, met.shape[1])))


def _seen(mesh: Mesh, viewpoint: Viewpoint, rays: Floats) -> Bools:
    met = ray_caster(mesh).meets(viewpoint.eye, rays)
    if viewpoint.surroundings.meshes:
        points = ray_caster(mesh).cast(viewpoint.eye, rays[met]).point
        met[met] = ~viewpoint.surroundings.hide(points, viewpoint.eye)
    return met


def _place_of(shares: Floats, before: Floats) -> Floats:
    """The cell, with its fraction, in which a rising sum reaches each share."""
    cell = np.searchsorted(before, shares) - 1
    return np.asarray(cell + (shares - before[cell]) / (before[cell + 1] - before[cell]) * (1 - 1e-9))


def _cell_rays(frame: Floats, reach_rad: float, sectors: int, rings: int) -> Floats:
    around = (np.arange(sectors)[:, None] + 0.5) * 2 * np.pi / sectors
    return _rays(frame, around, _radii(reach_rad, rings))


def _radii(reach_rad: float, rings: int) -> Floats:
    return (np.arange(rings) + 0.5) * reach_rad / rings


def _rays(frame: Floats, around: Floats, radius: Floats) -> Floats:
    """A row for each pair of angles, which may broadcast."""
    sine = np.sin(radius)
    local = np.array(np.broadcast_arrays(sine * np.cos(around), sine * np.sin(around), np.cos(radius)))
    return np.asarray(local.reshape(3, -1).T @ frame)
