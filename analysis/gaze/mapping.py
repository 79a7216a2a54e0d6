"""The gaze on one object, in that object's frame."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core import cache
from gazecast.analysis.core.arrays import Array, Bools, Floats, Ints
from gazecast.analysis.gaze.viewing import surroundings_of, ups_of, vantages_of
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.visibility import (
    by_viewpoint,
    can_test_all,
    few_viewpoints,
    shared_viewpoints,
)
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.hits import Hits, MappingParameters, hits_on, rays_on
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.study.study import Study

_RAYS_PER_CONE = 3000  # What a look inside one cone costs, in rays of a test of the whole mesh.
_OUTLOOKS = 16


@dataclass(frozen=True, eq=False)
class ObjectGaze:
    """The fixations of the trials that showed an object, with their rays in its frame, and where they land on it."""

    rows: Ints
    """Their rows in the study's fixations."""
    fixations: Fixations
    points: Hits
    elsewhere: Bools
    """The misses that land on another object of the scene."""
    viewpoint: Array
    """The `Viewpoint` that stands for each fixation's in tests of visibility, the same in every selection."""
    is_shared: Bools
    """Whether so many fixations have that viewpoint that the whole mesh is tested from it, and not each one's cone."""
    outlook: Array
    """One of a few `Viewpoint`s that stands for it in what was in view at all."""
    vantage: Array
    """The `Viewpoint` that stands for it in the exposure."""
    up: Floats
    """Where up was during each."""
    to_centre: Floats
    """From each eye to the middle of the object."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Bools | Ints) -> "ObjectGaze":
        return ObjectGaze(**{name: column[rows] for name, column in vars(self).items()})


def mapped_gaze(study: Study, object_name: str, parameters: MappingParameters | None = None) -> ObjectGaze:
    """All of the object's fixations, excluded ones too."""
    object_name, mapping = study.object_named(object_name), study.resolve(MappingParameters, parameters)

    def assemble() -> ObjectGaze:
        rows, (eyes, directions) = study.rows_of(object_name), rays_on(study, object_name)
        mesh = study.surface(object_name).mesh
        viewpoint = shared_viewpoints(mesh, eyes, surroundings_of(study, object_name))
        is_shared, outlook = _is_shared(mesh, viewpoint), viewpoint.copy()
        outlook[~is_shared] = few_viewpoints(mesh, viewpoint[~is_shared], _OUTLOOKS)
        return ObjectGaze(
            rows,
            dataclasses.replace(study.fixations[rows], eye=eyes, direction=directions),
            *hits_on(study, object_name, mapping),
            viewpoint=viewpoint,
            is_shared=is_shared,
            outlook=outlook,
            vantage=vantages_of(study, object_name),
            up=ups_of(study, object_name),
            to_centre=mesh.centre - eyes,
        )

    return cache.remembered(("gaze", study.fingerprint, object_name, mapping), assemble, is_dear=True)


def _is_shared(mesh: Mesh, viewpoints: Array) -> Bools:
    found = by_viewpoint(viewpoints)
    is_shared = np.zeros(len(viewpoints), bool)
    for _, rows in found:
        is_shared[rows] = can_test_all(mesh, len(found)) or len(rows) * _RAYS_PER_CONE >= len(mesh)
    return is_shared


def selected_gaze(
    study: Study, object_name: str, selection: Selection, parameters: MappingParameters | None = None
) -> ObjectGaze:
    """The fixations that the selection takes and no exclusion leaves out, misses included."""
    gaze = mapped_gaze(study, object_name, parameters)
    return gaze[study.included[gaze.rows] & selection.resolved(study.fixations).takes(gaze.fixations)]
