"""From eye rays to points on the surface."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Bools, Floats, Ints, angle_deg, length
from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.parameters import Parameters, parameter
from gazecast.analysis.core.progress import Progress, silent, steps
from gazecast.analysis.gaze.selection import Selection
from gazecast.analysis.geometry.cones import nearest_in_angle, nearest_vertex_to_eye
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.geometry.visibility import shared_eyes
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.study import Study

if TYPE_CHECKING:
    import polars as pl

DIRECT, CONE, MISS = range(3)
HIT_NAMES = np.array(["direct", "cone", "miss"])


class MappingParameters(Parameters):
    section: ClassVar[str] = "mapping"

    rule: Literal["first-hit", "paper"] = parameter(
        "first-hit",
        "rule",
        "first-hit: where the ray meets the surface, or else the cone's point nearest in angle. "
        "paper: the cone's vertex nearest to the eye.",
    )
    cone_deg: float = parameter(0.8, "cone", "Half angle of the cone around each ray.", unit="°", ge=0, le=20)


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Where rays land, in the mesh frame. A miss has vertex -1 and NaN elsewhere."""

    hit: Ints
    """`DIRECT` if the ray meets the mesh, `CONE` if only its cone does, else `MISS`."""
    vertex: Ints
    """The welded vertex nearest to the point, among those of its triangle."""
    point: Floats
    offset_deg: Floats
    """The angle between the ray and the point, seen from the eye."""

    @property
    def landed(self) -> Bools:
        return np.asarray(self.hit != MISS)

    def __getitem__(self, rows: Bools | Ints) -> "SurfacePoints":
        return SurfacePoints(self.hit[rows], self.vertex[rows], self.point[rows], self.offset_deg[rows])


@dataclass(frozen=True, eq=False)
class ObjectGaze:
    """Fixations on one object, with their rays in the mesh frame, and where they land."""

    rows: Ints
    """Their rows in the study's fixations."""
    fixations: Fixations
    points: SurfacePoints
    viewpoint: Floats
    """The eye that stands for each fixation's in tests of visibility, the same in every selection."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Bools | Ints) -> "ObjectGaze":
        return ObjectGaze(self.rows[rows], self.fixations[rows], self.points[rows], self.viewpoint[rows])


def map_rays(mesh: Mesh, eyes: Floats, directions: Floats, parameters: MappingParameters) -> SurfacePoints:
    """Land unit rays, given in the mesh frame, on the surface."""
    caster = ray_caster(mesh)
    triangle, point = caster.cast(eyes, directions)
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
        rows = rows[caster.visible(mesh.vertices[chosen[rows]], eyes[rows])]
        vertex[rows], point[rows] = chosen[rows], mesh.vertices[chosen[rows]]
    on_ray = (hit == DIRECT) & (parameters.rule != "paper")
    return SurfacePoints(hit, vertex, point, np.where(on_ray, 0.0, angle_deg(point - eyes, directions)))


def rays_in_mesh_frame(study: Study, object_name: str) -> Fixations:
    """All fixations on the object, with each view's placement undone."""
    object_name = study.object_named(object_name)
    fixations = study.fixations[study.rows_of(object_name)]
    eye, direction = fixations.eye.copy(), fixations.direction.copy()
    for view in np.unique(fixations.view).tolist():
        placement, rows = study.settings.placement(object_name, view), fixations.view == view
        eye[rows], direction[rows] = (
            placement.to_mesh(eye[rows]),
            placement.directions_to_mesh(direction[rows]),
        )
    return dataclasses.replace(fixations, eye=eye, direction=direction)


def mapped_gaze(study: Study, object_name: str, parameters: MappingParameters | None = None) -> ObjectGaze:
    """Every fixation on the object, excluded ones too, landed on its surface."""
    mapping = study.resolve(MappingParameters, parameters)
    mesh, rays = study.mesh_file(object_name).mesh, rays_in_mesh_frame(study, object_name)
    if len(rays) == 0:
        nothing = np.zeros(0, int)
        return ObjectGaze(nothing, rays, SurfacePoints(nothing, nothing, rays.eye, rays.onset_s), rays.eye)
    key = ("mapping", mesh.digest, rays.eye, rays.direction, mapping)
    arrays = cache.stored(key, lambda: vars(map_rays(mesh, rays.eye, rays.direction, mapping)))
    viewpoint = cache.remembered(("viewpoints", mesh.digest, rays.eye), lambda: shared_eyes(mesh, rays.eye))
    return ObjectGaze(study.rows_of(object_name), rays, SurfacePoints(**arrays), viewpoint)


def selected_gaze(
    study: Study, object_name: str, selection: Selection, parameters: MappingParameters | None = None
) -> ObjectGaze:
    """The fixations that the selection takes and no exclusion leaves out, misses included."""
    gaze = mapped_gaze(study, object_name, parameters)
    return gaze[study.included[gaze.rows] & selection.takes(gaze.fixations)]


def map_fixations(
    study: Study, parameters: MappingParameters | None = None, progress: Progress = silent
) -> "pl.DataFrame":
    """One row per fixation of the study, in its order, with where it lands in the mesh frame."""
    import polars as pl

    fixations = study.fixations
    if len(fixations) == 0:
        raise FileError(study.path, "it has no fixations: fixations.csv is absent or empty")
    hit, vertex = np.zeros((2, len(fixations)), int)
    point, offset_deg = np.zeros((len(fixations), 3)), np.zeros(len(fixations))
    for name, _ in steps(np.unique(fixations.object).tolist(), progress, "Mapping {}"):
        gaze = mapped_gaze(study, name, parameters)
        rows, points = gaze.rows, gaze.points
        hit[rows], point[rows], offset_deg[rows] = points.hit, points.point, points.offset_deg
        vertex[rows] = study.mesh_file(name).file_vertex[points.vertex]
    return (
        fixations.to_table()
        .select(pl.exclude("^(eye|dir)_.$"))
        .with_columns(
            hit=HIT_NAMES[hit],
            vertex=pl.Series(vertex).set(pl.Series(hit == MISS), None),
            **dict(zip("xyz", point.T, strict=True)),
            offset_deg=offset_deg,
            excluded=~study.included,
        )
        .fill_nan(None)
    )
