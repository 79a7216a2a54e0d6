"""Where a recording's table of head poses may lie."""

from pathlib import Path

from gazecast.analysis.files.input import visible_entries
from gazecast.analysis.files.names import table_named

PUPIL_POSES, PUPIL_MODEL = "head_pose_tracker_poses", "head_pose_tracker_model"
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
    places = [(folder, stem) for stem in (*stems, PUPIL_POSES)]
    for place, stem in places + [(export, PUPIL_POSES) for export in reversed(exports)]:
        if poses := table_named(place, stem):
            model = table_named(place, PUPIL_MODEL) if stem == PUPIL_POSES else None
            return [poses, model] if model else [poses]
    return []
