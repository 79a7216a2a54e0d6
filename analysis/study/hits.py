"""From eye rays to points on the surfaces of a scene."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, angle_deg, divide, dot, length, sum_by
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.geometry.cones import first_crossings, nearest_in_angle, nearest_vertex_to_eye
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.study.study import Study

DIRECT, CONE, MISS = range(3)
HIT_NAMES = np.array(["direct", "cone", "miss"])


class MappingParameters(Parameters):
    """How a ray becomes a point on a surface."""

    section: ClassVar[str] = "mapping"

    rule: Literal["first-hit", "paper"] = parameter(
        "first-hit",
        "hit rule",
        "first-hit: where the ray meets the surface, or else the cone's point nearest in angle. "
        "paper: the cone's vertex nearest to the eye.",
        words={"first-hit": "first surface", "paper": "as in the paper"},
    )
    cone_deg: float = parameter(0.8, "cone", "Half angle of the cone around each ray.", unit="°", ge=0, le=20)

    @property
    def methods(self) -> str:
        """How it continues 'Each fixation was placed'."""
        if self.rule == "paper":
            return f"at the vertex nearest to the eye within a cone of {self.cone_deg:g}° half angle"
        return f"at the ray's first hit or, failing that, at the point nearest in angle within {self.cone_deg:g}°"


@dataclass(frozen=True, eq=False)
class Hits:
    """Where rays land on one mesh, in its frame. A miss has -1 for an index and NaN for a number."""

    hit: Ints
    """`DIRECT` if the ray meets the mesh, `CONE` if only its cone does, else `MISS`."""
    triangle: Ints
    vertex: Ints
    """The corner of the triangle that is nearest to the point."""
    point: Floats
    offset_deg: Floats
    """The angle between the ray and the point, seen from the eye."""

    @property
    def landed(self) -> Bools:
        return np.asarray(self.hit != MISS)

    def __getitem__(self, rows: Bools | Ints) -> "Hits":
        return Hits(**{name: column[rows] for name, column in vars(self).items()})

    def missing(self, rows: Bools) -> "Hits":
        """The same with these rays as misses."""
        return Hits(
            np.where(rows, MISS, self.hit),
            np.where(rows, -1, self.triangle),
            np.where(rows, -1, self.vertex),
            np.where(rows[:, None], np.nan, self.point),
            np.where(rows, np.nan, self.offset_deg),
        )

    def corner_shares(self, mesh: Mesh) -> tuple[Ints, Floats]:
        """For each ray that landed, its triangle's corners and its barycentric weights: both of shape (n, 3)."""
        corners = mesh.triangles[self.triangle[self.landed]]
        to_corners = mesh.vertices[corners] - self.point[self.landed, None]
        opposite_areas = length(np.cross(np.roll(to_corners, 1, axis=1), np.roll(to_corners, 2, axis=1)))
        return corners, divide(opposite_areas, opposite_areas.sum(axis=1, keepdims=True), 1 / 3)

    def counts(self, mesh: Mesh) -> Floats:
        """The hits at each vertex. Each is shared among its triangle's corners, so that no edge length matters."""
        corners, shares = self.corner_shares(mesh)
        return sum_by(corners.ravel(), shares.ravel(), len(mesh))


def map_rays(mesh: Mesh, eyes: Floats, directions: Floats, parameters: MappingParameters) -> Hits:
    """Land unit rays, given in the mesh's frame, on it."""
    triangle, point = first_crossings(mesh, eyes, directions)
    hit = np.where(triangle >= 0, DIRECT, CONE)
    beside = np.flatnonzero(triangle < 0)
    triangle[beside], point[beside] = nearest_in_angle(
        mesh, eyes[beside], directions[beside], parameters.cone_deg
    )
    hit[triangle < 0] = MISS
    corners = mesh.triangles[triangle]
    nearest = length(mesh.vertices[corners] - point[:, None]).argmin(axis=1)
    vertex = np.where(hit == MISS, -1, corners[np.arange(len(hit)), nearest])
    if parameters.rule == "paper":
        # Inside one large triangle the cone holds no vertex, or only hidden ones: the first hit stands.
        chosen = nearest_vertex_to_eye(mesh, eyes, directions, parameters.cone_deg)
        rows = np.flatnonzero(chosen >= 0)
        rows = rows[ray_caster(mesh).visible(mesh.vertices[chosen[rows]], eyes[rows])]
        vertex[rows], point[rows] = chosen[rows], mesh.vertices[chosen[rows]]
        triangle[rows] = mesh.a_triangle_at[chosen[rows]]
    on_ray = (hit == DIRECT) & (parameters.rule != "paper")
    return Hits(hit, triangle, vertex, point, np.where(on_ray, 0.0, angle_deg(point - eyes, directions)))


def rays_on(study: Study, object_name: str) -> tuple[Floats, Floats]:
    """The eyes and directions of `study.rows_of(object_name)`, in the object's frame."""
    poses, rows = study.poses(object_name), study.rows_of(object_name)
    return poses.to_object(study.recorded.eye[rows]), poses.directions_to_object(
        study.recorded.direction[rows]
    )


def hits_on(study: Study, object_name: str, mapping: MappingParameters) -> tuple[Hits, Bools]:
    """Where `study.rows_of(object_name)` land on the object, and which of its misses land on another of the scene."""
    study.check_plausible(object_name)
    rows = study.rows_of(object_name)
    own, rank = _as_if_alone(study, object_name, mapping)
    elsewhere = np.zeros(len(rows), bool)
    for other in neighbours_of(study, object_name):
        _, here, there = np.intersect1d(rows, study.rows_of(other), assume_unique=True, return_indices=True)
        theirs = _as_if_alone(study, other, mapping)[1][there]
        # Of two objects at exactly one place, the first has it.
        is_ahead = theirs < rank[here] if other > object_name else theirs <= rank[here]
        elsewhere[here] |= is_ahead & np.isfinite(theirs)
    on_none = ~study.posed[rows] | study.recorded.covered[rows]
    return own.missing(elsewhere | on_none), elsewhere & ~on_none


def neighbours_of(study: Study, object_name: str) -> list[str]:
    """The other objects of the scenes that this one is in."""
    together = (members for members in study.scenes.values() if object_name in members)
    return sorted({name for members in together for name in members} - {object_name})


def _as_if_alone(study: Study, object_name: str, mapping: MappingParameters) -> tuple[Hits, Floats]:
    """The hits, and for each a rank that is lowest on the object of the scene that takes the ray."""
    mesh, (eyes, directions) = study.surface(object_name).mesh, rays_on(study, object_name)
    if len(eyes) == 0:
        nothing = np.zeros(0, int)
        return Hits(nothing, nothing, nothing, eyes, np.zeros(0)), np.zeros(0)
    key = ("mapping", mesh, eyes, directions, mapping)
    hits = Hits(**cache.stored(key, lambda: vars(map_rays(mesh, eyes, directions, mapping))))
    depth = dot(hits.point - eyes, directions) * study.poses(object_name).scale
    # Any direct hit ranks below zero, the nearest lowest. The point nearest in angle has nothing in front of it.
    by_depth = (hits.hit == DIRECT) | (mapping.rule == "paper")
    return hits, np.where(hits.landed, np.where(by_depth, divide(-1.0, depth), hits.offset_deg), np.inf)
