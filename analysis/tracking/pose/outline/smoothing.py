"""One smooth path through the fitted poses, and how far it may be from the truth.

Each pose is moved only as far as its own information allows. So the place in the picture, which is measured
well, follows every jerk of the head, while distance and tilt are averaged over neighbouring frames.
"""

from itertools import pairwise

import numpy as np
import scipy

from gazecast.analysis.core.arrays import Floats, length
from gazecast.analysis.tracking.pose.outline.rigid import step_between, stepped
from gazecast.analysis.tracking.pose.outline.shape import Shape

_WINDOW = 5
"""Frames over which the usual acceleration is taken."""
_INDEPENDENT = 0.3
"""Neighbouring lines and patches err together, so they hold only this share of the information."""
_ACCELERATION_SHARE = 0.6
"""Of the squared acceleration that is measured, this much is taken to be real."""
_VAGUE = np.diag([4.0, 4.0, 4.0, 0.1, 0.1, 0.1])
"""The information about a pose before any is measured."""
_SHARED_ERROR = 2.5
"""The actual error over that which the information predicts, since successive frames err alike."""


def velocities_of(time_s: Floats, poses: Floats) -> Floats:
    """The step per second at each of two or more successive poses."""
    steps = _steps(poses)
    return np.asarray(np.gradient(np.vstack([np.zeros(6), steps.cumsum(axis=0)]), time_s, axis=0))


def smoothed(time_s: Floats, poses: Floats, information: Floats) -> Floats:
    """The likeliest path if accelerations are about as large as those measured nearby."""
    count = len(poses)
    if count < 3:
        return poses
    steps = _steps(poses)
    rates = 1 / np.diff(time_s)
    changes = np.diff(steps * rates[:, None], axis=0)
    # Turns share one scale: their axes mean nothing to the hand.
    squares = changes**2
    squares[:, :3] = squares[:, :3].mean(axis=1, keepdims=True)
    usual = scipy.ndimage.uniform_filter1d(squares, _WINDOW, axis=0, mode="nearest").clip(0)
    stiffness = 1 / (_ACCELERATION_SHARE * np.maximum(usual, squares) + 1e-6)
    second = scipy.sparse.diags_array(
        [rates[:-1], -rates[:-1] - rates[1:], rates[1:]], offsets=[0, 1, 2], shape=(count - 2, count)
    )
    bending = scipy.sparse.kron(second, scipy.sparse.eye_array(6), format="csr")
    weighted = bending.T @ scipy.sparse.diags_array(stiffness.ravel())
    blocks = _INDEPENDENT * information + _VAGUE
    measured = scipy.sparse.bsr_array((blocks, np.arange(count), np.arange(count + 1)))
    system = (weighted @ bending + measured).tocsc()
    moves = scipy.sparse.linalg.spsolve(system, -weighted @ changes.ravel(), permc_spec="NATURAL")
    return np.array([stepped(pose, move) for pose, move in zip(poses, moves.reshape(-1, 6), strict=True)])


def _steps(poses: Floats) -> Floats:
    return np.array([step_between(*pair) for pair in pairwise(poses)])


def errors_deg(shape: Shape, poses: Floats, information: Floats) -> Floats:
    """The expected mean angle at the camera between the surface's points and where the poses put them.

    A turn that the shape cannot show does not count.
    """
    axes = poses[:, :, :3] @ shape.round_axes.T
    held = information + _VAGUE
    held[:, :3, :3] += 1e6 * axes @ axes.transpose(0, 2, 1)
    covariances = np.linalg.inv(held)
    total = np.zeros(len(poses))
    points = shape.samples[:24]
    for point in points:
        arm = poses[:, :, :3] @ point
        distance = length(arm + poses[:, :, 3])
        sight = (arm + poses[:, :, 3]) / distance[:, None]
        across = np.eye(3) - sight[:, :, None] * sight[:, None]
        slopes = np.concatenate([np.cross(arm[:, None], across), across], axis=2)
        total += np.sqrt(((slopes @ covariances) * slopes).sum(axis=(1, 2))) / distance
    return np.asarray(_SHARED_ERROR * np.degrees(total / len(points)))
