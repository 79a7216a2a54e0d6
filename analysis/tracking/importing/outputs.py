"""Where nothing may be written: into a recording, or over an input."""

from pathlib import Path

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.study.skins import skin_files_among
from gazecast.analysis.study.study import Study
from gazecast.analysis.tracking.importing.settings import input_paths
from gazecast.analysis.tracking.readers import enclosing_recording


def refuse_inside_recording(path: Path) -> None:
    if recording := enclosing_recording(path):
        raise FileError(
            path, f"it lies in the recording {recording.name}, and recordings are never written to"
        )


def refuse_as_output(study: Study, path: Path) -> None:
    refuse_inside_recording(path)
    sources = [
        *study.input_paths(),
        *skin_files_among(study, [path]),
        *(input_paths(study) if study.path.is_dir() else []),
    ]
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise FileError(path, "it is one of the study's inputs, which are never overwritten")
