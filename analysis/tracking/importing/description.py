"""What a recording holds, in words."""

from datetime import datetime, timedelta

import numpy as np

from gazecast.analysis.core.errors import FileError, GazecastError, counted, listed
from gazecast.analysis.tracking.pose.pose_table import find_pose_table
from gazecast.analysis.tracking.recording.model import Recording, Samples

_YEAR_9999_S = 2.5e11


def describe(recording: Recording, most_unused: int = 6) -> dict[str, str]:
    """Facts by their titles."""
    stated = {"Observer": recording.observer, "Start": start_in_words(recording)}
    facts = {title: fact for title, fact in stated.items() if fact} | {
        "Duration": f"{recording.duration_s:.1f} s",
        "Gaze": _stream(recording.gaze) if recording.gaze else "none",
    }
    try:
        facts |= {
            f"Pupil, {eye}".removesuffix(", only"): _stream(own) for eye, own in recording.pupils.items()
        }
        if screens := recording.screen_calibrations:
            facts["Calibrations"] = f"{len(screens)} of the tracker's own"
        if sizes := recording.pupil_size:
            facts["Pupil size"] = f"median {np.nanmedian(sizes.diameter):.3g} {sizes.unit}".strip()
    except GazecastError as error:
        facts["Pupils"] = str(error)
    if video := recording.video:
        facts["Scene video"] = "{} × {} px, ".format(*video.size_px) + counted(len(video.time_s), "frame")
    if lens := recording.lens:
        facts["Lens"] = f"{lens.kind}, focal length {lens.focal_px:.0f} px"
    if table := find_pose_table(recording.path):
        facts["Head poses"] = table.name
    elif recording.poses:
        facts["Head poses"] = (
            "not needed: the rays are in the world" if recording.poses.still else "in the table"
        )
    if recording.object_poses:
        names = [f"'{name}'" if name else "the object that is shown" for name in recording.object_poses]
        facts["Object poses"] = ", ".join(names)
    if events := recording.events:
        facts["Events"] = f"{len(events):,}: {listed(dict.fromkeys(event.label for event in events), 4)}"
    if recording.vendor_fixations is not None:
        facts["Fixations"] = f"{len(recording.vendor_fixations):,} by the tracker's own software"
    if recording.unused:
        facts["Not used"] = unused_in_words(recording, most_unused)
    return facts


def start_in_words(recording: Recording) -> str:
    if recording.start_unix_s is None or not 0 <= recording.start_unix_s < _YEAR_9999_S:
        return recording.start_text
    moment = datetime(1970, 1, 1) + timedelta(seconds=round(recording.start_unix_s, 3))
    return f"{moment.isoformat(' ', 'milliseconds')} UTC"


def unused_in_words(recording: Recording, most: int = 6) -> str:
    """The files, and then the columns, that were not used."""
    columns = [name.removeprefix("column ") for name in recording.unused if name.startswith("column ")]
    files = [name for name in recording.unused if not name.startswith("column ")]
    parts = []
    for title, names in (("", files), ("column " if len(columns) == 1 else "columns ", columns)):
        rest = f" and {len(names) - most} more" if len(names) > most else ""
        if names:
            parts.append(title + ", ".join(names[:most]) + rest)
    return "; ".join(parts)


def gaze_of(recording: Recording) -> Samples:
    """The tracker's gaze, or else the pupil positions under a new fit of its best calibration.

    `time_s`, shape (samples,), counts from the recording's start. `values`, shape (samples, 3), are unit directions
    with x to the right, y down and z forward from the scene camera, and NaN where a sample is lost.

    >>> detect_fixations(gaze_of(read_recording("samples.csv"))).table
    """
    own = recording.gaze if recording.gaze and recording.gaze.valid.any() else None
    if own and not recording.gaze_is_rough:
        return own
    from gazecast.analysis.tracking.eye.validation import best_eyes, screen_calibrations

    for result in sorted(
        best_eyes(screen_calibrations(recording)), key=lambda own: own.accuracy_deg or np.inf
    ):
        if result.calibration and (pupil := recording.pupils.get(result.eye)):
            return Samples(pupil.time_s, result.calibration.rays(pupil.values), dropped=pupil.dropped)
    if own:
        return own
    raise FileError(recording.path, "; ".join(["it has no valid gaze", *recording.remarks()]))


def _stream(samples: Samples) -> str:
    rate = f" at {1 / samples.interval_s:.0f} Hz" if samples.interval_s else ""
    return f"{counted(len(samples), 'sample')}{rate}, {np.mean(samples.valid):.0%} valid"
