"""Poses as 3×4 matrices, and steps between them.

A step is six numbers in the camera's axes: a rotation vector about the object's centre, and a shift.
"""

import cv2
import numpy as np

from gazecast.analysis.core.arrays import Floats


def pose_of(rotation: Floats, translation: Floats) -> Floats:
    pose = np.empty((3, 4))
    pose[:, :3], pose[:, 3] = rotation, translation
    return pose


def stepped(pose: Floats, step: Floats) -> Floats:
    return pose_of(cv2.Rodrigues(np.array(step[:3]))[0] @ pose[:, :3], pose[:, 3] + step[3:])


def step_between(start: Floats, end: Floats) -> Floats:
    turn = cv2.Rodrigues(end[:, :3] @ start[:, :3].T)[0].ravel()
    return np.concatenate([turn, end[:, 3] - start[:, 3]])


def distance_of(pose: Floats) -> float:
    return float(np.sqrt(pose[:, 3] @ pose[:, 3]))


def side_seen(pose: Floats) -> Floats:
    """The direction from the object to the camera, in the object's frame."""
    return np.asarray(-pose[:, 3] @ pose[:, :3] / distance_of(pose))


def apart(first: Floats, second: Floats) -> float:
    """About how far the object's rim moves in the picture between two poses, in radii."""
    step = step_between(first, second)
    distance = distance_of(first)
    sight = first[:, 3] / distance
    nearer = step[3:] @ sight
    sideways = np.linalg.norm(step[3:] - nearer * sight)
    return float(np.linalg.norm(step[:3]) + sideways + abs(nearer) / distance)


def aimed_at(direction: Floats) -> Floats:
    """The smallest rotation that takes this direction onto the z axis."""
    x, y, z = direction / np.sqrt(direction @ direction)
    k = 1 / max(1 + z, 1e-9)
    return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]])


def motion_between(start: Floats, end: Floats) -> Floats:
    """Seven numbers: the turn of the line of sight, the object's own turn as seen along it, and the approach.

    A turn of the head changes only the first three, so these carry on better than a step does.
    """
    sweep = np.cross(start[:, 3], end[:, 3])
    sine = np.sqrt(sweep @ sweep) + 1e-12
    sweep *= np.arctan2(sine, start[:, 3] @ end[:, 3]) / sine
    own = cv2.Rodrigues(end[:, :3] @ (cv2.Rodrigues(sweep)[0] @ start[:, :3]).T)[0].ravel()
    return np.concatenate([sweep, own, [np.log(distance_of(end) / distance_of(start))]])


def moved(pose: Floats, motion: Floats) -> Floats:
    swept = cv2.Rodrigues(np.array(motion[:3]))[0] @ pose
    return pose_of(cv2.Rodrigues(np.array(motion[3:6]))[0] @ swept[:, :3], swept[:, 3] * np.exp(motion[6]))


def spread_directions(count: int) -> Floats:
    """Unit vectors that cover the sphere evenly (a Fibonacci lattice)."""
    height = 1 - (2 * np.arange(count) + 1) / count
    around, radius = np.arange(count) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(around), radius * np.sin(around), height])
