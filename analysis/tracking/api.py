"""The public names of recordings and their import."""

from gazecast.analysis.tracking.description import gaze_of
from gazecast.analysis.tracking.fixations import FixationParameters, detect_fixations
from gazecast.analysis.tracking.importing import import_study
from gazecast.analysis.tracking.readers import read_recording
from gazecast.analysis.tracking.review import calibrations_in

__all__ = [
    "FixationParameters",
    "calibrations_in",
    "detect_fixations",
    "gaze_of",
    "import_study",
    "read_recording",
]
