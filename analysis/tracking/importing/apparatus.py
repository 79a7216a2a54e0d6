"""How a trial was recorded, in the words that a paper's methods need."""

from gazecast.analysis.tracking.eye.validation import LEFT_OUT, Validated
from gazecast.analysis.tracking.importing.chain import Chain
from gazecast.analysis.tracking.importing.pose_sources import (
    ChinRest,
    PoseColumns,
    PoseTable,
    TrialPoses,
    head_source,
)
from gazecast.analysis.tracking.importing.trials import Trial
from gazecast.analysis.tracking.recording.model import Samples


def apparatus_of(
    chain: Chain, trial: Trial, validated: Validated | None, gaze: Samples, poses: TrialPoses
) -> dict[str, str | float | None]:
    """The fields of a `TrialRecord` that say this. `gaze` holds the trial's samples."""
    return {
        "tracker": chain.recording.tracker,
        "rate_hz": round(1 / gaze.interval_s, 1) if gaze.interval_s else None,
        "calibration": _calibration(validated),
        "pose_source": _pose_source(chain, trial, poses),
    }


def _calibration(validated: Validated | None) -> str:
    if validated is None:
        return "the tracker's own calibration, not validated"
    if validated.calibration is None:
        return "the tracker's own calibration, validated on targets"
    eye = "one eye" if validated.eye == "only" else f"the {validated.eye} eye"
    check = validated.checked_on if validated.checked_on == LEFT_OUT else f"a {validated.checked_on}"
    return f"a calibration of {eye} ({validated.model} model), validated on {check}"


def _pose_source(chain: Chain, trial: Trial, poses: TrialPoses) -> str:
    source = head_source(chain)
    if isinstance(source, ChinRest):
        return "a fixed head, at ({:g}, {:g}, {:g}) mm".format(*chain.settings.head_mm)
    if isinstance(source, PoseTable):
        return "a table of head poses"
    if isinstance(source, PoseColumns):
        return "the recording's own log"
    from gazecast.analysis.tracking.importing.filmed import shows_markers

    if not shows_markers(chain, (trial.start_s, trial.end_s)):
        return "the object's outline in the scene video"
    markers = f"{chain.settings.family} markers in the scene video"
    return f"{markers}, with the object's outline" if poses.outlines else markers
