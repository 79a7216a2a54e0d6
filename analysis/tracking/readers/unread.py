"""Formats that are known but not read, so that the refusal can name them."""

from pathlib import Path
from typing import NoReturn

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.progress import Progress
from gazecast.analysis.tracking.readers.mapping import screen_refusal
from gazecast.analysis.tracking.readers.options import ReadOptions

_CAUSES = {
    ".asc": screen_refusal("EyeLink ASC"),
    ".edf": screen_refusal("EyeLink EDF"),
    ".idf": screen_refusal("SMI IDF"),
    ".vrs": "it is Project Aria's raw recording; open the eye gaze that Machine Perception Services make of it",
}


def read(path: Path, options: ReadOptions, progress: Progress) -> NoReturn:
    raise FileError(path, _CAUSES[path.suffix.lower()])
