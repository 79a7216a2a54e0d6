"""The public names of recordings and their import. Each function raises `GazecastError` for a bad argument."""

from pathlib import Path

from gazecast.analysis.core.checking import checked
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.tracking import readers
from gazecast.analysis.tracking.eye import detection
from gazecast.analysis.tracking.eye.detection import Detection, FixationParameters
from gazecast.analysis.tracking.importing import description, importer, review, samples
from gazecast.analysis.tracking.importing.import_log import TrialRecord
from gazecast.analysis.tracking.importing.importer import Imported
from gazecast.analysis.tracking.importing.review import CalibrationReview
from gazecast.analysis.tracking.readers.options import Columns, ReadOptions
from gazecast.analysis.tracking.recording.model import Event, PupilSize, Recording, Samples


@checked
def read_recording(
    path: Path | str, options: ReadOptions | None = None, progress: Progress = silent
) -> Recording:
    """Read a tracker's folder or file, a zip file of one, or a table of samples. The recording is not written to.

    Times are seconds from its start. `gaze.values`, shape (samples, 3), are unit directions with x to the right, y
    down and z forward from the scene camera, and NaN where a sample is lost. `remarks()` says what was dropped.

    >>> recording = read_recording("all.tsv", ReadOptions(observer="anna"))
    >>> recording.duration_s, recording.events, recording.unused
    """
    return readers.read_recording(path, options, progress)


gaze_of = checked(description.gaze_of)
detect_fixations = checked(detection.detect_fixations)
calibrations_in = checked(review.calibrations_in)
import_study = checked(importer.import_study)
map_samples = checked(samples.map_samples)

__all__ = [
    "CalibrationReview",
    "Columns",
    "Detection",
    "Event",
    "FixationParameters",
    "Imported",
    "PupilSize",
    "ReadOptions",
    "Recording",
    "Samples",
    "TrialRecord",
    "calibrations_in",
    "detect_fixations",
    "gaze_of",
    "import_study",
    "map_samples",
    "read_recording",
]
