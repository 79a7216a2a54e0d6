"""How an object stood, what stood around it, and from where it was seen."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints, divide, dot, groups, unit
from gazecast.analysis.core.cache import cached_property
from gazecast.analysis.core.errors import NotComputable
from gazecast.analysis.geometry.clusters import clusters_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Placement
from gazecast.analysis.geometry.shadows import has_picture
from gazecast.analysis.geometry.sights import visible_by_clusters, whole_sight
from gazecast.analysis.geometry.solid_angle import directions_from, solid_angles
from gazecast.analysis.geometry.upright import Upright, axis_vector, upright
from gazecast.analysis.geometry.visibility import (
    ALONE,
    Surroundings,
    Viewpoint,
    by_viewpoint,
    can_test_all,
    few_viewpoints,
    shared_viewpoints,
    visible_vertices,
)
from gazecast.analysis.study.hits import rays_on
from gazecast.analysis.study.ids import ranks
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

# Eyes within about 2° see practically the same silhouette and the same share of the surface.
SAME_VIEW = 0.04
MOST_VIEWPOINTS = 48  # What is in view changes smoothly with the eye, so a few views can stand for many.
COSINE_FLOOR = 0.1
_PICTURES_PER_RAY_TEST = 3  # What finding the shadows in the picture saves, at least.
_FROM_ABOVE = np.sin(np.radians(55))  # Nobody's eyes are on average this far above or below what they study.


@dataclass(frozen=True, eq=False)
class Viewing:
    """In the object's frame. Without fixations there are no viewpoints."""

    mesh: Mesh
    up: Floats
    viewpoints: tuple[Viewpoint, ...] = ()
    shares: Floats = field(default_factory=lambda: np.zeros(0))
    """Each viewpoint's share of the fixations."""
    stands_for: Ints = field(default_factory=lambda: np.zeros(0, int))
    """For each fixation, the number of its viewpoint."""

    @staticmethod
    def of(
        mesh: Mesh, up: Floats, eyes: Floats | None = None, surroundings: Array | None = None
    ) -> "Viewing":
        """From the eye of every fixation, and the `Surroundings` of each if the object was not alone."""
        if eyes is None or len(eyes) == 0:
            return Viewing(mesh, up)
        surroundings = np.full(len(eyes), ALONE) if surroundings is None else surroundings
        return Viewing.among(mesh, up, shared_viewpoints(mesh, eyes, surroundings, SAME_VIEW))

    @staticmethod
    def among(mesh: Mesh, up: Floats, vantages: Array) -> "Viewing":
        """From the `vantages_of` some fixations."""
        if len(vantages) == 0:
            return Viewing(mesh, up)
        found = by_viewpoint(few_viewpoints(mesh, vantages, MOST_VIEWPOINTS))
        stands_for = np.zeros(len(vantages), int)
        for number, (_, rows) in enumerate(found):
            stands_for[rows] = number
        shares = np.bincount(stands_for) / len(vantages)
        return Viewing(mesh, up, tuple(viewpoint for viewpoint, _ in found), shares, stands_for)

    @staticmethod
    def remembered(key: tuple[object, ...], mesh: Mesh, assemble: Callable[[], "Viewing"]) -> "Viewing":
        """The cache keeps it without its mesh, which could otherwise never leave the memory."""

        def parts() -> tuple[Floats, tuple[Viewpoint, ...], Floats, Ints]:
            found = assemble()
            return found.up, found.viewpoints, found.shares, found.stands_for

        return Viewing(mesh, *cache.remembered(key, parts, is_dear=True))

    def weighted_by(self, amounts: Floats) -> "Viewing":
        """With shares in proportion to an amount for each fixation, such as its dwell, or 0 to leave it out."""
        totals = np.bincount(self.stands_for, amounts, len(self.viewpoints))
        return dataclasses.replace(self, shares=divide(totals, totals.sum()))

    @property
    def eyes(self) -> Floats:
        return np.array([viewpoint.eye for viewpoint in self.viewpoints]).reshape(-1, 3)

    @property
    def front(self) -> Floats:
        """The side that models face by convention: +z, or -y when z is up."""
        up = self.up
        return unit(
            np.array([0.0, -up[2], 1 - abs(up[2])]) if abs(up[2]) > 0.5 else np.eye(3)[2] - up[2] * up
        )

    def weighted(self) -> list[tuple[Viewpoint, float]]:
        if not self.viewpoints:
            raise NotComputable("The observers' viewpoint is unknown.")
        return [pair for pair in zip(self.viewpoints, self.shares.tolist(), strict=True) if pair[1] > 0]

    @cached_property
    def is_exact(self) -> bool:
        """Whether every vertex is tested from each viewpoint. Otherwise clusters of them are."""
        in_pictures = all(
            has_picture(self.mesh, own.eye) and not own.surroundings.meshes for own in self.viewpoints
        )
        return can_test_all(self.mesh, len(self.viewpoints) // (_PICTURES_PER_RAY_TEST if in_pictures else 1))

    def visible_from(self, viewpoint: Viewpoint) -> Bools:
        return (visible_vertices if self.is_exact else visible_by_clusters)(self.mesh, viewpoint)

    def solid_angles(self, viewpoint: Viewpoint) -> Floats:
        return _solid_angles(self.mesh, viewpoint, exact=self.is_exact)

    def picture(self, viewpoint: Viewpoint) -> Floats:
        """The `picture_shares` from one of its viewpoints."""
        return picture_shares(self.mesh, viewpoint, exact=self.is_exact)

    def visible(self) -> Bools:
        """The vertices that some eye sees: all, if no eye is known."""
        if not self.viewpoints:
            return np.ones(len(self.mesh), bool)
        seen = np.zeros(len(self.mesh), bool)
        for viewpoint, _ in self.weighted():
            seen |= self.visible_from(viewpoint)
        return seen

    def exposure(self) -> Floats:
        """The density, per area and with integral 1, of gaze that is uniform over the object's picture.

        It is the mean over the viewpoints by their shares. One from which the object is wholly hidden does not count.
        """
        exposed = np.zeros(len(self.mesh))
        for viewpoint, share in self.weighted():
            exposed += share * self.picture(viewpoint)
        return self.mesh.density(divide(exposed, exposed.sum()))

    def facing(self, *, occlusion: bool = True) -> Floats:
        """Projected area per surface area, on average over the viewpoints. Contours count as `COSINE_FLOOR`."""
        facing = np.zeros(len(self.mesh))
        for viewpoint, share in self.weighted():
            cosine = np.abs(dot(self.mesh.normals, directions_from(self.mesh, viewpoint.eye).T))
            shown = self.visible_from(viewpoint) if occlusion else 1
            facing += share * np.maximum(cosine, COSINE_FLOOR) * shown
        return facing


def picture_shares(mesh: Mesh, viewpoint: Viewpoint, *, exact: bool = True) -> Floats:
    """Each vertex's share of the object's picture from one viewpoint. They add up to 1, or to 0 if all is hidden."""

    def compute() -> Floats:
        angles = _solid_angles(mesh, viewpoint, exact=exact)
        return (angles / (angles.sum() or 1)).astype(np.float32)

    return cache.remembered(("picture shares", mesh, viewpoint, exact), compute)


def _solid_angles(mesh: Mesh, viewpoint: Viewpoint, *, exact: bool) -> Floats:
    if exact:
        return solid_angles(mesh, viewpoint.eye, visible_vertices(mesh, viewpoint))
    return whole_sight(mesh, viewpoint).solid_angles(clusters_of(mesh))


def vantages_of(study: Study, object_name: str) -> Array:
    """For each of `study.rows_of(object_name)`, the `Viewpoint` that stands for all eyes within `SAME_VIEW` of it.

    They are the same in every selection, so that what each of them sees is found once.
    """

    def assemble() -> Array:
        mesh, eyes = study.surface(object_name).mesh, rays_on(study, object_name)[0]
        return shared_viewpoints(mesh, eyes, surroundings_of(study, object_name), SAME_VIEW)

    return cache.remembered(("vantages", study.fingerprint, object_name), assemble, is_dear=True)


def viewing_of(study: Study, object_name: str, selection: Selection | None = None) -> Viewing:
    """During the trials of a selection, or all. Its time window plays no part."""
    object_name, selection = study.object_named(object_name), (selection or Selection()).whole_trials
    mesh, rows = study.surface(object_name).mesh, study.rows_of(object_name)

    def assemble() -> Viewing:
        if len(rows) == 0:
            return Viewing(mesh, _up_without_fixations(study, object_name))
        ups = ups_of(study, object_name)
        taken = study.included[rows] & selection.resolved(study.fixations).takes(study.fixations[rows])
        up = typical(ups[taken] if taken.any() else ups)
        return Viewing.among(mesh, up, vantages_of(study, object_name)[taken])

    return Viewing.remembered(("viewing", study.fingerprint, object_name, selection), mesh, assemble)


def typical(directions: Floats) -> Floats:
    """The one of these unit vectors that is nearest to their mean."""
    return np.asarray(directions[np.argmax(directions @ directions.mean(axis=0))])


def own_upright(study: Study, object_name: str) -> Upright | None:
    """The mesh's own up axis and how it is known, or None where the study's `up` and its placements decide."""
    object_name = study.object_named(object_name)
    if stated := study.choices_for(object_name).up:
        return Upright(stated, "as stated")
    if "up" in study.settings.model_fields_set:
        return None
    if len(study.rows_of(object_name)) == 0:
        is_turned = study.staging.placement(object_name, "", "").rotation_deg != Placement().rotation_deg
        return None if is_turned else upright(study.file_of(object_name))
    # The world has y up unless it is stated otherwise, or the observers would then have looked from above or below.
    centre = study.scale_of(object_name) * study.file_of(object_name).mesh.centre
    to_eyes = unit(rays_on(study, object_name)[0] - centre)
    if (
        np.abs(dot(to_eyes, study.poses(object_name).directions_to_object(axis_vector("y")))).mean()
        > _FROM_ABOVE
    ):
        found = upright(study.file_of(object_name))
        if np.abs(to_eyes @ axis_vector(found.axis)).mean() < _FROM_ABOVE:
            return found
    return None


def ups_of(study: Study, object_name: str) -> Floats:
    """Up in the object's frame during each of `study.rows_of(object_name)`."""
    poses = study.poses(object_name)
    if own := own_upright(study, object_name):
        return np.tile(axis_vector(own.axis), (len(poses.scale), 1))
    return poses.directions_to_object(study.settings.up_vector)


def surroundings_of(study: Study, object_name: str) -> Array:
    """The `Surroundings` of the object during each of `study.rows_of(object_name)`."""

    def assemble() -> Array:
        fixations = study.fixations[study.rows_of(object_name)]
        surroundings = np.full(len(fixations), ALONE)
        for rows in groups(ranks(fixations.object)):
            others = [
                name for name in study.staging.objects_in(fixations.object[rows[0]]) if name != object_name
            ]
            if not others:
                continue
            to_world = study.poses(object_name)[rows].matrices
            transforms = np.stack(
                [np.linalg.inv(study.poses(name, fixations[rows]).matrices) @ to_world for name in others],
                axis=1,
            )
            meshes = tuple(study.surface(name).mesh for name in others)
            # Objects that stand still, or move together, keep one arrangement.
            arrangement = np.unique(
                transforms.reshape(len(rows), -1).round(4) + 0.0, axis=0, return_inverse=True
            )[1]
            for alike in groups(arrangement):
                surroundings[rows[alike]] = Surroundings(meshes, transforms[alike[0]])
        return surroundings

    return cache.remembered(("surroundings", study.fingerprint, object_name), assemble)


def _up_without_fixations(study: Study, object_name: str) -> Floats:
    if own := own_upright(study, object_name):
        return axis_vector(own.axis)
    return np.asarray(study.settings.up_vector @ study.staging.placement(object_name, "", "").rotation)
