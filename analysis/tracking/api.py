"""The public names of recordings and their import."""

from gazecast.analysis.tracking.eye.detection import FixationParameters, detect_fixations
from gazecast.analysis.tracking.importing.description import gaze_of
from gazecast.analysis.tracking.importing.importer import import_study
from gazecast.analysis.tracking.importing.review import calibrations_in
from gazecast.analysis.tracking.readers import read_recording

__all__ = [
    "FixationParameters",
    "calibrations_in",
    "detect_fixations",
    "gaze_of",
    "import_study",
    "read_recording",
]
