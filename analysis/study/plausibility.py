"""Slips that would give numbers without meaning. Each check returns the cause, or nothing."""

import difflib
import re
from collections.abc import Collection

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, Texts, angle_deg, groups, length
from gazecast.analysis.core.errors import listed
from gazecast.analysis.geometry.mesh import Mesh
from gazecast.analysis.geometry.placement import Poses
from gazecast.analysis.geometry.raycast import ray_caster
from gazecast.analysis.study.fixations import Fixations
from gazecast.analysis.study.ids import folded, ranks

_HUMAN_MEDIAN_S = (0.02, 10.0)
_LONGEST_FIXATION_S = 60.0
_ROUNDING_S, _TOLERATED_OVERLAP = 0.011, 0.1  # The second is a share of the shorter fixation.
_LONGEST_USUAL_PAUSE_S = 30.0
_LATE_START_S = 5.0
_UNIX_TIME_S = 1e8
_MOTION_OUTLASTS = 15.0  # Times the trial. Frames count at least this much faster than seconds.

_SMALLEST_OBJECT_DEG = 0.5
_CLOSE = 0.6  # In diagonals from the centre: about the reach of the object's corners.
_NEAR_POINT_MM, _CLOSE_IN_MM = (
    100.0,
    1.5,
)  # No eye focuses nearer, so a mesh in mm is suspect up to 1.5 diagonals.
_NARROW_GAZE = (
    0.25  # Of the object's apparent radius. People who really stand close look around more than this.
)
_FEWEST_FOR_A_SPREAD = 10
_USUAL_DISTANCE = 3.0  # In diagonals. Of several units that fit, the one that comes nearest is named.
_CONVERSIONS = {10.0: "cm to mm", 25.4: "inches to mm", 100.0: "m to cm", 1000.0: "m to mm"}


def timing_faults(fixations: Fixations, lines: Ints, other_columns: dict[str, Texts]) -> dict[str, str]:
    """By check: fixations must be of human length, not overlap, and count from their trial's start."""
    if len(fixations) == 0:
        return {}
    trials = fixations.trials()
    earlier, later = (np.concatenate([rows[part] for rows in trials]) for part in (slice(-1), slice(1, None)))
    return {
        "durations": _duration_fault(fixations.duration_s, lines),
        "overlap": _overlap_fault(fixations, earlier, later, lines, other_columns),
        "onsets": _onset_fault(fixations, trials, fixations.onset_s[later] - fixations.onset_s[earlier]),
    }


def motion_fault(name: str, time_s: Floats, trial_end_s: float) -> str:
    """An object's poses must be timed in seconds, as the fixations are."""
    if len(time_s) < 2 or np.median(np.diff(time_s)) < 1 or time_s[-1] < _MOTION_OUTLASTS * trial_end_s:
        return ""
    return (
        f"its trials end by {trial_end_s:.3g} s, but the poses of '{name}' in motion.csv run to {time_s[-1]:,.0f}, "
        "as if in milliseconds or frames; time_s must count in seconds from the trial's start"
    )


def distance_fault(name: str, mesh: Mesh, poses: Poses, fixations: Fixations) -> str:
    """The eyes must be outside the object, at a distance from which it could be looked at."""
    distances = length(poses.to_object(fixations.eye) - mesh.centre)
    may_be_mm = mesh.diagonal > _NEAR_POINT_MM / 5
    close = max(_CLOSE * mesh.diagonal, min(_NEAR_POINT_MM, _CLOSE_IN_MM * mesh.diagonal) if may_be_mm else 0)
    far = mesh.diagonal / np.radians(_SMALLEST_OBJECT_DEG)
    by_observer = [(rows, np.median(distances[rows])) for rows in groups(ranks(fixations.observer))]
    for is_far in (True, False):
        suspects = [
            rows for rows, distance in by_observer if (distance > far if is_far else distance < close)
        ]
        if not suspects:
            continue
        rows = np.concatenate(suspects)
        who = (
            "the eyes"
            if len(suspects) == len(by_observer)
            else f"the eyes of {listed(np.unique(fixations.observer[rows]))}"
        )
        distance = np.median(distances[rows])
        fact = (
            f"{who} are {distance:.3g} units from the centre of '{name}', which is {mesh.diagonal:.3g} across"
        )
        if is_far:
            return f"{fact}: too far to see it. Give both in the same units, or give its placement a scale"
        if factor := _missing_factor(mesh, poses[rows], fixations[rows]):
            return (
                f"{fact}: inside it, or against it. Their units seem to differ: the rays fit with eye positions "
                f"times {factor:g}, as from {_CONVERSIONS[factor]}. Give both in the same units, or give its placement "
                "a scale"
            )
    return ""


def near_miss(name: str, meant: Collection[str]) -> str | None:
    """The one of `meant` that this name is probably a slip for. Names with other numbers in them are other names."""
    alike = {folded(other): other for other in meant if re.findall(r"\d+", other) == re.findall(r"\d+", name)}
    if len(name) < 4 or folded(name) in alike:
        return None
    for key, other in alike.items():
        edits = [tag for tag in difflib.ndiff(folded(name), key) if tag[0] != " "]
        is_swap = len(edits) == 2 and sorted(folded(name)) == sorted(key)
        if is_swap or len(edits) == 1 or (len(edits) == 2 and len(key) > 4 and key[-1] == folded(name)[-1]):
            return other
    return None


def _duration_fault(duration_s: Floats, lines: Ints) -> str:
    median_s = float(np.median(duration_s))
    if median_s > _HUMAN_MEDIAN_S[1]:
        return f"the median duration_s is {median_s:.4g}, which no fixation lasts; give seconds, not milliseconds"
    if 0 < median_s < _HUMAN_MEDIAN_S[0]:
        return (
            f"the median duration_s is {median_s:.2g}, too short for a fixation; give times in seconds, "
            "or put a table of samples in recordings/ and import it"
        )
    if (longest := duration_s.max()) > _LONGEST_FIXATION_S:
        return f"line {lines[duration_s.argmax()]}: duration_s is {longest:.4g}, which no fixation lasts; is it in ms?"
    return ""


def _overlap_fault(
    fixations: Fixations, earlier: Ints, later: Ints, lines: Ints, columns: dict[str, Texts]
) -> str:
    onset_s, duration_s = fixations.onset_s, fixations.duration_s
    overlap_s = onset_s[earlier] + duration_s[earlier] - onset_s[later]
    tolerated_s = np.maximum(
        _ROUNDING_S, _TOLERATED_OVERLAP * np.minimum(duration_s[earlier], duration_s[later])
    )
    earlier, later = earlier[overlap_s > tolerated_s], later[overlap_s > tolerated_s]
    if len(later) == 0:
        return ""
    first = np.argmin(lines[later])
    places = " and ".join(map(str, sorted([lines[earlier[first]], lines[later[first]]])))
    others = f" (and {len(later) - 1:,} more pairs)" if len(later) > 1 else ""
    fact = f"lines {places}: two fixations of '{fixations.observer[later[first]]}' overlap in time{others}"
    if (fixations.direction[earlier] == fixations.direction[later]).all() and not (
        onset_s[earlier] - onset_s[later]
    ).any():
        return f"{fact}; the rows are repeated, so delete the copies"
    telling = [name for name, cells in columns.items() if (cells[earlier] != cells[later]).all()]
    telling.sort(key=lambda name: len(np.unique(columns[name])))
    hint = (
        f", as '{telling[0]}' seems to be"
        if telling and len(np.unique(columns[telling[0]])) < len(lines) / 2
        else ""
    )
    return f"{fact}; if they are of different showings, tell these apart by a column named 'trial'{hint}"


def _onset_fault(fixations: Fixations, trials: list[Ints], steps_s: Floats) -> str:
    advice = "onset_s must count in seconds from the start of its own trial"
    starts_s = np.array([fixations.onset_s[rows[0]] for rows in trials])
    ends_s = np.array([fixations.onset_s[rows[-1]] + fixations.duration_s[rows[-1]] for rows in trials])
    if np.median(starts_s) > _UNIX_TIME_S:
        return f"its onsets are clock times, counted since 1970; {advice}"
    if len(steps_s) and np.median(steps_s) > _LONGEST_USUAL_PAUSE_S:
        return f"its fixations start {np.median(steps_s):.4g} apart, which suggests milliseconds; {advice}"
    if np.median(ends_s) <= 0 < fixations.duration_s.max():
        return f"its trials end before the time 0; {advice}"
    is_late = (starts_s > _LATE_START_S) & (starts_s > ends_s - starts_s)
    if is_late.mean() > 0.5 or _follow_each_other(fixations, trials, starts_s, ends_s):
        latest_s = np.median(starts_s[starts_s >= np.median(starts_s)])
        return (
            f"first fixations lie at times such as {latest_s:.4g}, as if from the recording's start; {advice}"
        )
    return ""


def _follow_each_other(fixations: Fixations, trials: list[Ints], starts_s: Floats, ends_s: Floats) -> bool:
    """Whether each observer's trials lie one after the other on one clock."""
    observer = ranks(fixations.observer)[[rows[0] for rows in trials]]
    order = np.lexsort((starts_s, observer))
    same = np.diff(observer[order]) == 0
    follows = (starts_s[order][1:] >= ends_s[order][:-1] - _ROUNDING_S)[same]
    return bool(len(follows) and follows.mean() > 0.9 and np.median([len(rows) for rows in trials]) >= 3)


def _missing_factor(mesh: Mesh, poses: Poses, fixations: Fixations) -> float | None:
    """The change of the eyes' unit with which the gaze would fill the object's picture, if it is too narrow now."""
    eyes, directions = poses.to_object(fixations.eye), poses.directions_to_object(fixations.direction)
    radius_deg = np.degrees(np.arctan2(mesh.diagonal / 2, np.median(length(eyes - mesh.centre))))
    to_box = length(eyes - eyes.clip(*mesh.bounds))
    if np.median(to_box) > _NEAR_POINT_MM or (len(eyes) < _FEWEST_FOR_A_SPREAD and np.median(to_box) > 0):
        return None
    usual = _USUAL_DISTANCE * mesh.diagonal / max(float(np.median(length(eyes))), 1e-9)
    for factor in sorted(_CONVERSIONS, key=lambda factor: abs(np.log(factor / usual))):
        # The object's place in the world may be in the mesh's units, or in the eyes'.
        for moved in (poses.to_object(factor * fixations.eye), factor * eyes):
            is_outside = np.median(length(moved - mesh.centre)) > _CLOSE * mesh.diagonal
            is_narrow = np.median(angle_deg(directions, mesh.centre - moved)) < _NARROW_GAZE * radius_deg
            if is_outside and is_narrow and ray_caster(mesh).meets(moved, directions).mean() >= 0.5:
                return factor
    return None
