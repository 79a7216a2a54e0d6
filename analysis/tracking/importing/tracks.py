"""The objects' motion that an import finds, as tracks of `motion.imported.csv`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gazecast.analysis.core.arrays import Floats, Ints, length, typical_interval_s
from gazecast.analysis.geometry.poses import PoseTrack
from gazecast.analysis.study.fixations import Fixations, TrialKey
from gazecast.analysis.study.ids import loosely
from gazecast.analysis.study.motion import IMPORTED_MOTION, Motion, Track
from gazecast.analysis.study.staging import Staging
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.trials import Trial

MOTION_FILE = f"{IMPORTED_MOTION}.csv"
# Far below what a tracker resolves: 0.5° at arm's length is 5 mm.
_TOLERANCE_MM, _TOLERANCE_RAD = 0.1, np.radians(0.05)


def is_imported(track: Track) -> bool:
    return track.path.stem.lower() == IMPORTED_MOTION


def one_row_each(trials: Mapping[TrialKey, Mapping[str, str]]) -> Fixations:
    """Trials with their factors, in the form in which they can be joined with participants and selected."""
    nothing = np.zeros(1), np.zeros(1), np.zeros((1, 3)), np.zeros((1, 3))
    return Fixations.joined([Fixations.of_trial(key, *nothing, **own) for key, own in trials.items()])


def own_staging(study: Study, trials: Sequence[Trial], observer: str) -> Staging:
    """What the user says about these trials: placements and `motion.csv`, but nothing of an earlier import."""
    scenes = study.scenes | {trial.object: trial.members for trial in trials if trial.members}
    ids = one_row_each({trial.key(observer): {"scene": trial.object} for trial in trials})
    named = {track.narrowed.get("observer", observer) for track in study.motion.tracks}
    alike = {name for name in named if loosely(name) == loosely(observer)}
    own = [track for track in study.motion.tracks if track.narrowed.get("observer", observer) in alike]
    motion = Motion([track for track in own if not is_imported(track)])
    return Staging(study.settings, scenes, motion.spelled_like(study.objects, ids))


def track_of(name: str, poses: PoseTrack, trial: Trial, key: TrialKey, max_gap_s: float) -> Track:
    """The poses within the trial, without the rows that interpolation gives back. A longer loss is a blank row."""
    from scipy.spatial.transform import Rotation

    narrowed = _narrowing(key, is_scene=bool(trial.members))
    # Rows outside the trial may be another object's.
    inside = np.flatnonzero(((poses.time_s >= trial.start_s) & (poses.time_s < trial.end_s)) | poses.still)
    rows = np.full((1, 7), np.nan)
    rows[0, 0] = 0.0
    if len(inside):
        time_s = poses.time_s[inside] - trial.start_s
        turns = Rotation.from_matrix(poses.rotations[inside]).as_rotvec()
        dense = np.column_stack([time_s, poses.positions[inside], turns])
        losses = np.flatnonzero(np.diff(time_s) > max_gap_s + 1.5 * typical_interval_s(time_s))
        blanks = np.full((len(losses), 7), np.nan)
        blanks[:, 0] = (time_s[losses] + time_s[losses + 1]) / 2
        rows = np.vstack([*(run[_needed(run)] for run in np.split(dense, losses + 1)), blanks])
        rows = rows[np.argsort(rows[:, 0])].round(6)
    return Track(name, narrowed, rows[:, 0], rows[:, 1:4], rows[:, 4:], Path(MOTION_FILE))


def kept_tracks(study: Study, key: TrialKey) -> list[Track]:
    """What the last import wrote for this trial."""
    narrowed = _narrowing(key, is_scene=key.object in study.scenes)
    objects = study.staging.objects_in(key.object)
    return [
        track
        for track in study.motion.tracks
        if is_imported(track) and track.narrowed == narrowed and track.object in objects
    ]


def confined(tracks: Sequence[Track], stagings: Mapping[TrialKey, Staging]) -> list[Track]:
    """The tracks, and one more for each trial that another's would reach, since a blank view stands for all."""
    from scipy.spatial.transform import Rotation

    motion, more = Motion(tracks), []
    for key, staging in stagings.items():
        narrowed = _narrowing(key, is_scene=key.object in staging.scenes)
        for name in staging.objects_in(key.object):
            if (reaching := motion.track_for(name, key)) and reaching.narrowed != narrowed:
                placed = staging.placement(name, key.object, key.view)
                turn = Rotation.from_matrix(placed.rotation[None]).as_rotvec()
                still = Track(name, {}, np.zeros(1), np.array([placed.translation]), turn)
                own = staging.motion.track_for(name, key) or still
                more.append(replace(own, narrowed=narrowed, path=Path(MOTION_FILE)))
    return [*tracks, *more]


def _narrowing(key: TrialKey, *, is_scene: bool) -> dict[str, str]:
    ids = key._asdict()
    shown = ids.pop("object")
    return {name: value for name, value in (ids | {"scene": shown if is_scene else ""}).items() if value}


def _needed(rows: Floats) -> Ints:
    """The rows of time, position and rotation vector that keep all others within the tolerances."""
    from scipy.spatial.transform import Rotation

    time_s, positions, turns = rows[:, 0], rows[:, 1:4], Rotation.from_rotvec(rows[:, 4:])
    kept = np.unique([0, len(rows) - 1])
    while len(kept) < len(rows):
        stretch = np.searchsorted(kept, np.arange(len(rows)), "right").clip(1, len(kept) - 1) - 1
        first, last = kept[stretch], kept[stretch + 1]
        share = ((time_s - time_s[first]) / (time_s[last] - time_s[first]))[:, None]
        off_mm = length(positions[first] + share * (positions[last] - positions[first]) - positions)
        between = turns[first] * Rotation.from_rotvec(share * (turns[first].inv() * turns[last]).as_rotvec())
        excess = np.maximum(off_mm / _TOLERANCE_MM, (between.inv() * turns).magnitude() / _TOLERANCE_RAD)
        if excess.max() <= 1:
            break
        # Halving each stretch that strays takes few rounds however the poses jitter.
        straying = np.unique(stretch[excess > 1])
        kept = np.union1d(kept, (kept[straying] + kept[straying + 1]) // 2)
    return kept
