"""Where a recording's table of head poses may lie."""

from pathlib import Path

from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.files.names import table_named

PUPIL_POSES, PUPIL_MODEL = "head_pose_tracker_poses", "head_pose_tracker_model"
# Older versions of Pupil Player misspell both names.
_PUPIL_MODELS = {PUPIL_POSES: PUPIL_MODEL, "head_pose_tacker_poses": "head_pose_tacker_model"}
TAG_ALIGNER_POSES = "aligned_poses"


def pose_files(recording_path: Path) -> list[Path]:
    """A pose table in the recording or its latest export, or beside a table of samples; then Pupil's model."""
    if recording_path.is_dir():
        folder, stems = recording_path, ["poses", TAG_ALIGNER_POSES]
    else:
        folder, stems = recording_path.parent, [f"{recording_path.stem}_poses"]
        if recording_path.stem.lower() in ("gaze", "gaze_positions"):
            stems.append(TAG_ALIGNER_POSES)
    exports = visible_entries(folder / "exports") + visible_entries(folder / "neon_player" / "exports")
    places = [(folder, stem) for stem in stems]
    places += [(place, stem) for place in (folder, *reversed(exports)) for stem in _PUPIL_MODELS]
    for place, stem in places:
        if poses := table_named(place, stem):
            model = pupil_model_beside(poses) if is_pupil_poses(poses) else None
            return [poses, model] if model else [poses]
    return []


def is_pupil_poses(path: Path) -> bool:
    """Whether the table has the name that Pupil Player gives its head poses."""
    return path.stem.lower() in _PUPIL_MODELS


def pupil_model_beside(poses: Path) -> Path | None:
    """The table of the markers among which Pupil Player found these poses."""
    return next(filter(None, (table_named(poses.parent, stem) for stem in _PUPIL_MODELS.values())), None)
