"""From objects as the camera saw them, and markers if there are any, to the head and the objects on a stage.

Poses are 4×4 matrices in millimetres, one for each frame, and NaN where they are not known. Whatever the stage turns
out to be, an object keeps the pose relative to the camera in which it was seen, unless good markers know it better.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from gazecast.analysis.core.arrays import Bools, Floats, Ints, angle_deg, length
from gazecast.analysis.geometry.poses import FACING_STAGE, as_matrices, inverted, is_known, rotate

_FEWEST_FRAMES = 3
_STILL_RADII, _STILL_SHARE = 0.5, 0.8
"""An object stands still if it strays less in this share of the frames. Poor markers alone make it seem to stray."""
_SAME_PLACE_RADII = 0.1
_FADE_S = 0.5
"""In a gap of the outline, the last frame's correction gives way to the usual one this quickly."""
_LEVEL_SINE, _UPRIGHT_COSINE, _LEVEL_SHARE = np.sin(np.radians(15)), np.cos(np.radians(65)), 0.95
"""People look far up and down at a statue, but hardly tilt their heads sideways."""
_AXES = np.vstack([np.eye(3), -np.eye(3)])
_HOLDING_HEAD = as_matrices(FACING_STAGE, np.zeros(3))


@dataclass(frozen=True, eq=False)
class Sighting:
    """One object in one trial."""

    to_camera: Floats
    error_deg: Floats
    placed: Floats
    """To the stage, by its placement or its given motion."""
    is_placed: bool
    """Whether the user has said so. Otherwise `placed` is only the default."""
    centre: Floats
    radius: float
    up: Floats
    """The mesh's own up axis, as far as it is known."""

    @property
    def found(self) -> Bools:
        return is_known(self.to_camera)


@dataclass(frozen=True, eq=False)
class Room:
    head: Floats
    objects: dict[str, Floats]
    """Those that are not where `placed` says: one pose for a still object, or else one for each frame."""
    error_deg: float | None
    """The mean estimated angle at the camera between the objects' points and where the poses put them."""
    moves: bool
    """Whether an object was seen that keeps no place on the stage."""


def with_markers(time_s: Floats, head: Floats, sightings: Mapping[str, Sighting]) -> Room:
    """The markers' poses of the head, refined by the objects that stand still."""
    seen = {name: own for name, own in sightings.items() if own.found.sum() >= _FEWEST_FRAMES}
    places = {name: place for name, own in seen.items() if (place := _place(head, own)) is not None}
    return _refined(time_s, head, seen, places)


def without_markers(time_s: Floats, sightings: Mapping[str, Sighting]) -> Room:
    """The stage of an object that is placed or stands upright, or else that of a head that holds it."""
    name = max(sightings, key=lambda name: _claim_to_lead(sightings[name]))
    lead = sightings[name]
    place = lead.placed if lead.is_placed else _upright(lead)
    if place is None:
        return _refined(time_s, np.tile(_HOLDING_HEAD, (len(time_s), 1, 1)), sightings, {})
    places, head = {name: place}, place @ inverted(lead.to_camera)
    stated = {} if lead.is_placed else dict(places)
    # An object that stands beside those known so far gives the head's pose while they are out of view.
    for _ in sightings:
        for name, own in sightings.items():
            if name not in places and (place := _place(head, own)) is not None:
                places[name] = place
                head = _filled(head, place @ inverted(own.to_camera))
    room = _refined(time_s, head, sightings, places, next(iter(places)))
    # Also where it is the default: other trials may turn the object, and this one would seem forgotten.
    return replace(room, objects=stated | room.objects)


def _claim_to_lead(sighting: Sighting) -> tuple[bool, bool, bool, int]:
    is_seen = bool(sighting.found.sum() >= _FEWEST_FRAMES)
    return is_seen, sighting.is_placed, _upright(sighting) is not None, int(sighting.found.sum())


def _refined(
    time_s: Floats,
    head: Floats,
    sightings: Mapping[str, Sighting],
    places: Mapping[str, Floats],
    lead: str = "",
) -> Room:
    """The head follows one of the objects that keep their `places`. The others follow the head."""
    to_camera = {name: own.to_camera for name, own in sightings.items()}
    errors_deg = {name: own.error_deg for name, own in sightings.items()}
    for name, place in places.items():
        to_camera[name], errors_deg[name] = _fused(time_s, inverted(head) @ place, sightings[name])
    objects = {}
    if places:
        lead = lead or max(places, key=lambda name: sightings[name].found.sum())
        head = places[lead] @ inverted(to_camera.pop(lead))
        if not np.allclose(places[lead], sightings[lead].placed, equal_nan=True):
            objects[lead] = places[lead]
    objects |= {name: head @ poses for name, poses in to_camera.items()}
    errors = np.concatenate([np.zeros(0), *errors_deg.values()])
    return Room(
        head,
        objects,
        float(np.nanmean(errors)) if np.isfinite(errors).any() else None,
        len(places) < len(sightings),
    )


def _place(head: Floats, sighting: Sighting) -> Floats | None:
    """Where the object stands on the stage, or None if it moves there or was never seen from a known place."""
    on_stage = head @ sighting.to_camera
    rows = is_known(on_stage) & is_known(sighting.placed)
    if rows.sum() < _FEWEST_FRAMES:
        return sighting.placed if sighting.is_placed else None
    offsets = inverted(sighting.placed[rows]) @ on_stage[rows]
    usual = _median(offsets, sighting.centre)
    if (
        np.quantile(_radii(_steps(inverted(usual) @ offsets, sighting.centre), sighting), _STILL_SHARE)
        > _STILL_RADII
    ):
        return None
    is_at_default = _radii(_steps(usual[None], sighting.centre), sighting)[0] < _SAME_PLACE_RADII
    return sighting.placed if sighting.is_placed or is_at_default else sighting.placed[0] @ usual


def _fused(time_s: Floats, rough: Floats, sighting: Sighting) -> tuple[Floats, Floats]:
    """The rough poses corrected by the seen ones, also between those so that nothing jumps. With their errors."""
    seen, centre = sighting.to_camera, sighting.centre
    shared = np.flatnonzero(sighting.found & is_known(rough))
    if not len(shared):
        return _filled(seen, rough), sighting.error_deg
    corrections = inverted(rough[shared]) @ seen[shared]
    usual = _median(corrections, centre)
    steps = _spread_over(time_s, shared, _steps(inverted(usual) @ corrections, centre))
    away_s = np.abs(time_s - time_s[shared][_nearest(time_s[shared], time_s)])
    fading = np.exp(-((away_s / _FADE_S) ** 2))[:, None]

    own_deg = _rms(sighting.error_deg[shared])
    offset_deg = _rms(_apart_deg(rough[shared], rough[shared] @ usual, sighting))
    jitter_deg = _rms(_apart_deg(seen[shared], rough[shared] @ usual, sighting))
    offset = _from_steps(_trust(offset_deg, own_deg) * _steps(usual[None], centre), centre)
    corrected = rough @ offset @ _from_steps(_trust(jitter_deg, own_deg) * fading * steps, centre)
    # An object that was lost away from its place has been picked up, and the rough pose says nothing about it.
    corrected[_radii(steps, sighting) > 2 * _STILL_RADII] = np.nan
    rough_deg = np.where(is_known(corrected), max(jitter_deg, own_deg), np.nan)
    return _filled(corrected, seen), np.where(sighting.found, sighting.error_deg, rough_deg)


def _trust(difference_deg: float, own_deg: float) -> float:
    """The share of a difference that the outline's own error does not explain. Good markers are left as they are."""
    return 1 - (own_deg / difference_deg) ** 2 if difference_deg > own_deg else 0.0


def _apart_deg(poses: Floats, others: Floats, sighting: Sighting) -> Floats:
    points = sighting.centre + sighting.radius * _AXES
    return np.asarray(
        angle_deg(_applied(poses[:, None], points), _applied(others[:, None], points)).mean(axis=1)
    )


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _spread_over(time_s: Floats, rows: Ints, values: Floats) -> Floats:
    return np.column_stack([np.interp(time_s, time_s[rows], column) for column in values.T])


def _nearest(known_s: Floats, time_s: Floats) -> Ints:
    return np.asarray(np.searchsorted((known_s[1:] + known_s[:-1]) / 2, time_s))


def _upright(sighting: Sighting) -> Floats | None:
    """The turn that stands the mesh up, if the camera stayed level about one of its axes."""
    if not sighting.found.any():
        return None
    rights, downs = np.swapaxes(sighting.to_camera[sighting.found, :2, :3], 0, 1)
    for axis in (sighting.up, *_AXES[np.argsort(_AXES @ downs.mean(axis=0))]):
        is_level = (np.abs(rights @ axis) < _LEVEL_SINE) & (-downs @ axis > _UPRIGHT_COSINE)
        if is_level.mean() >= _LEVEL_SHARE:
            return as_matrices(Rotation.align_vectors([0.0, 1.0, 0.0], axis)[0].as_matrix(), np.zeros(3))
    return None


def _filled(poses: Floats, others: Floats) -> Floats:
    return np.where(is_known(poses)[:, None, None], poses, others)


def _applied(poses: Floats, points: Floats) -> Floats:
    return np.asarray(rotate(poses[..., :3, :3], points) + poses[..., :3, 3])


def _steps(poses: Floats, centre: Floats) -> Floats:
    """Small motions as a rotation vector about the centre and its shift, which can be averaged."""
    return np.hstack([Rotation.from_matrix(poses[:, :3, :3]).as_rotvec(), _applied(poses, centre) - centre])


def _from_steps(steps: Floats, centre: Floats) -> Floats:
    turns = Rotation.from_rotvec(steps[..., :3]).as_matrix()
    return as_matrices(turns, steps[..., 3:] + centre - rotate(turns, centre))


def _radii(steps: Floats, sighting: Sighting) -> Floats:
    """How far each step moves the object's surface, at most."""
    return np.asarray(length(steps[:, :3]) + length(steps[:, 3:]) / sighting.radius)


def _median(poses: Floats, centre: Floats) -> Floats:
    mean = as_matrices(Rotation.from_matrix(poses[:, :3, :3]).mean().as_matrix(), np.zeros(3))
    return np.asarray(mean @ _from_steps(np.median(_steps(inverted(mean) @ poses, centre), axis=0), centre))
