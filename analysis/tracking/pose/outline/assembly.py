"""From the fits of single frames to a track: doubtful ones become gaps, and the rest are smoothed."""

from itertools import pairwise

import numpy as np

from gazecast.analysis.core.arrays import Bools, Floats, Ints
from gazecast.analysis.tracking.pose.outline.fitting import SURE
from gazecast.analysis.tracking.pose.outline.passes import LONGEST_DOUBT_S, Entry, Passes
from gazecast.analysis.tracking.pose.outline.result import COVER_BYTES, ObjectTrack
from gazecast.analysis.tracking.pose.outline.rigid import apart, stepped
from gazecast.analysis.tracking.pose.outline.shape import Shape
from gazecast.analysis.tracking.pose.outline.smoothing import errors_deg, smoothed, velocities_of

_LARGEST_ERROR_DEG = 1.0
_TRAILING_S = 0.15
"""A doubtful stretch that never becomes sure again may have strayed. It is kept only this long."""
_JUMP = 0.4
"""In radii."""


def assemble(shape: Shape, numbers: Ints, time_s: Floats, passes: Passes) -> ObjectTrack:
    blank = Entry(
        np.full((3, 4), np.nan),
        np.zeros((6, 6)),
        0.0,
        False,
        -1,
        np.eye(3),
        1.0,
        np.zeros(COVER_BYTES, np.uint8),
    )
    rows = [entry or blank for entry in passes.entries]
    poses = np.array([row.pose for row in rows]).reshape(-1, 3, 4)
    information = np.array([row.information for row in rows]).reshape(-1, 6, 6)
    quality = np.array([row.quality for row in rows])
    fitted = np.isfinite(poses[:, 0, 0])
    error_deg = np.full(len(rows), np.nan)
    error_deg[fitted] = errors_deg(shape, poses[fitted], information[fitted])
    joined = _joined(time_s, rows)
    kept = _trusted(time_s, _runs(joined, fitted), quality >= SURE) & (error_deg < _LARGEST_ERROR_DEG)
    poses[~kept], error_deg[~kept] = np.nan, np.nan

    velocities = np.full((len(rows), 6), np.nan)
    for run in _runs(joined, kept):
        if len(run) > 1:
            poses[run] = smoothed(time_s[run], poses[run], information[run])
            velocities[run] = velocities_of(time_s[run], poses[run])
    if readout_s := passes.shutter.readout_s(velocities[:, 3:]):
        late_s = readout_s * passes.shutter.lateness(poses[:, :, 3])
        for row in np.flatnonzero(np.isfinite(velocities[:, 0])):
            poses[row] = stepped(poses[row], -late_s[row] * velocities[row])

    return ObjectTrack(
        numbers,
        time_s,
        *shape.outer_poses(poses),
        quality=quality,
        error_deg=error_deg,
        turn_unknown=kept & np.array([row.turn_unknown for row in rows], bool),
        unfitted_keyframes=passes.unfitted_keyframes,
        view_turns=np.array([row.view_turn for row in rows], np.float32).reshape(-1, 3, 3),
        view_focals_px=np.array([row.view_focal_px for row in rows]),
        covers=np.array([row.cover for row in rows], np.uint8).reshape(-1, COVER_BYTES),
    )


def _trusted(time_s: Floats, runs: list[Ints], sure: Bools) -> Bools:
    """Sure frames, doubtful ones that lead from one sure frame to another, and a few beyond."""
    trusted = np.zeros(len(time_s), bool)
    for run in runs:
        own_s = time_s[run]
        since_s = own_s - np.maximum.accumulate(np.where(sure[run], own_s, -np.inf))
        until_s = np.minimum.accumulate(np.where(sure[run], own_s, np.inf)[::-1])[::-1] - own_s
        trusted[run] = (since_s + until_s <= LONGEST_DOUBT_S) | (np.minimum(since_s, until_s) <= _TRAILING_S)
    return trusted


def _joined(time_s: Floats, rows: list[Entry]) -> Bools:
    """Whether each frame goes on from the one before it. Two passes that meet must agree on the pose."""
    joined = np.diff(time_s) > 0
    for row, (first, second) in enumerate(pairwise(rows)):
        if first.stretch != second.stretch:
            joined[row] &= min(first.stretch, second.stretch) >= 0 and apart(first.pose, second.pose) < _JUMP
    return np.append(False, joined)


def _runs(joined: Bools, chosen: Bools) -> list[Ints]:
    """Stretches of chosen frames that go on from each other."""
    rows = np.flatnonzero(chosen)
    return np.split(rows, np.flatnonzero((np.diff(rows) > 1) | ~joined[rows[1:]]) + 1) if len(rows) else []
