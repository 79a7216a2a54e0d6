"""The material libraries and textures that a study's meshes use."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.geometry.skin_files import skin_files
from gazecast.analysis.study.study import Study

_SUFFIXES = (
    ".mtl",
    ".png",
    ".jpg",
    ".jpeg",
    ".webp",
    ".tif",
    ".tiff",
    ".bmp",
    ".gif",
    ".tga",
    ".dds",
    ".ppm",
    ".ktx2",
)


def skin_files_among(study: Study, paths: Iterable[Path]) -> list[Path]:
    """Those of these files that colour a mesh of the study, and those of these folders that hold one.

    The meshes are read only if one of the paths could be such a file.
    """
    candidates = [
        path for path in paths if path.is_dir() or (path.suffix.lower() in _SUFFIXES and path.exists())
    ]
    used: set[Path] = set()
    for name in study.objects if candidates else ():
        with contextlib.suppress(FileError):  # A mesh that does not load is reported where it is needed.
            for path in skin_files(study.file_of(name)).paths:
                used |= {path, *path.parents}
    return [candidate for candidate in candidates if any(map(candidate.samefile, used))]
