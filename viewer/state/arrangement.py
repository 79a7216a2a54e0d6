"""The one moment that a still picture shows of an object and of what stood around it."""

from dataclasses import dataclass

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, groups, length, unit
from gazecast.analysis.core.errors import joined
from gazecast.analysis.gaze.mapping import ObjectGaze
from gazecast.analysis.gaze.viewing import Viewing
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.ids import ranks
from gazecast.analysis.study.study import Study

_SAME_PLACE = 1e-3
_ALL_ROUND = 0.3  # A shorter mean of the directions to the eyes points nowhere in particular.


@dataclass(frozen=True, eq=False)
class Arrangement:
    key: TrialKey
    """The trial that the moment belongs to."""
    pose: Floats
    """The matrix from the object's frame to the world."""
    others: dict[str, Floats]
    """For each other object of the scene, the matrix from its frame into the object's."""
    note: str = ""
    """Which arrangement this is, if the selection holds others too."""


def arrangement_of(study: Study, object_name: str, gaze: ObjectGaze, scene: str = "") -> Arrangement:
    """As most of these trials had it. Without any: in `scene`, or else in the first scene that has the object."""
    if len(gaze) == 0:
        scenes = (name for name, members in study.scenes.items() if object_name in members)
        return _arranged(study, object_name, TrialKey("", scene or next(scenes, object_name)), 0.0)
    fixations, row = gaze.fixations, typical_fixation(study, object_name, gaze)
    key, time_s = fixations.key(row), fixations.middle_s[row]
    found = _arranged(study, object_name, key, time_s)
    if not found.others:
        return found
    rivals = [_arranged(study, object_name, fixations.key(rows[0]), time_s) for rows in _stagings(fixations)]
    differing = [rival.key for rival in rivals if not _alike(rival, found)]
    if not differing:
        return found
    view = key.view if any(other.object == key.object for other in differing) else ""
    return Arrangement(key, found.pose, found.others, f"as in {joined(key.object, view)}")


def typical_fixation(study: Study, object_name: str, gaze: ObjectGaze) -> int:
    """The one whose eye is nearest to everyone's mean direction, in the scene and view that most trials had."""
    fixations, mesh = gaze.fixations, study.surface(object_name).mesh
    towards = unit(fixations.eye - mesh.centre)
    rows = np.arange(len(gaze))
    if study.scenes and np.isin(fixations.object, list(study.scenes)).any():
        stagings = _stagings(fixations)
        counts = np.array([len(fixations[own].trials()) for own in stagings])
        rows = np.concatenate([stagings[at] for at in np.flatnonzero(counts == counts.max())])
    side = towards.mean(axis=0)
    if length(np.cross(side, gaze.up[0])) < _ALL_ROUND:
        side = Viewing(mesh, gaze.up[0]).front
    return int(rows[np.argmax(towards[rows] @ side)])


def poses_of(study: Study, object_name: str, key: TrialKey, time_s: Floats) -> Floats:
    """Matrices (n, 4, 4) from the object's frame to the world, at these times of a trial."""
    return study.staging.poses_in(object_name, key, time_s, study.surface(object_name).scale).matrices


def transformed(matrix: Floats, points: Floats) -> Floats:
    """Points through one 4 × 4 matrix, or through one each."""
    return np.asarray(np.einsum("...ij,...j->...i", matrix[..., :3, :3], points) + matrix[..., :3, 3])


def _arranged(study: Study, object_name: str, key: TrialKey, time_s: float) -> Arrangement:
    pose = poses_of(study, object_name, key, np.array([time_s]))[0]
    others = {
        name: np.linalg.inv(pose) @ poses_of(study, name, key, np.array([time_s]))[0]
        for name in study.scenes.get(key.object, ())
        if name != object_name
    }
    return Arrangement(key, pose, others)


def _stagings(fixations: Fixations) -> list[Ints]:
    """The rows of each scene in each view."""
    return groups(ranks(fixations.object) * len(fixations) + ranks(fixations.view))


def _alike(one: Arrangement, other: Arrangement) -> bool:
    return one.others.keys() == other.others.keys() and all(
        np.allclose(matrix, other.others[name], atol=_SAME_PLACE) for name, matrix in one.others.items()
    )
