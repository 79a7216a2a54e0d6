"""The command that describes a mesh, a recording or a study."""

import textwrap
from pathlib import Path

from gazecast.analysis.core.catalogue import CATALOGUE
from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.core.parameters import Parameters
from gazecast.analysis.core.progress import Progress, portion
from gazecast.analysis.files.input import entry_named, visible_entries
from gazecast.analysis.gaze.overview import overview, summary
from gazecast.analysis.geometry.mesh_file import MESH_SUFFIXES
from gazecast.analysis.study.study import Study, open_study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.cli.common import OfTheMesh, Output, deliver, progress_bar, say, with_mesh_options

_WIDTH = 110


def info(
    path: Path, /, *, output: Output = None, columns: Path | None = None, mesh: OfTheMesh = None
) -> None:
    """Say what a mesh, recording or study holds, and what is wrong with it.

    Parameters
    ----------
    path
        A mesh, a recording or a study's folder.
    columns
        For a table of samples, a saved mapping that says what its columns mean.
    """
    from gazecast.analysis.tracking.readers import evident_recordings, is_recording

    if recordings := [path] if is_recording(path) else [] if _has_mesh(path) else evident_recordings(path):
        if output is not None:
            raise GazecastError(
                "--output is for a mesh or a study; `gazecast fixations` writes a recording's table."
            )
        _describe_recordings(recordings, columns)
        return
    if columns is not None:
        raise GazecastError("--columns is for a table of samples; a study names its mapping as columns_file.")
    study = with_mesh_options(open_study(path), mesh)
    if output is not None:
        refuse_as_output(study, output)
    with progress_bar() as progress:
        found = overview(study, portion(progress, 0, 0.5))
        unused = _unused_by_the_import(study, portion(progress, 0.5, 1))
    if len(found.table):
        say(f"{study.name}{' (simulated data)' if study.settings.simulated else ''}: {summary(study)}")
        deliver(found.table, output, most_rows=len(found.table))
    for note in (*found.notes, *unused):
        say(f"Note: {note}")
    if errors := found.errors + _bad_parameters(study):
        raise GazecastError("\n".join(errors))


def _unused_by_the_import(study: Study, progress: Progress) -> list[str]:
    if not (study.settings.tracking or entry_named(study.path, "recordings").is_dir()):
        return []
    from gazecast.analysis.tracking.importing.unused import unused_inputs

    return unused_inputs(study, progress)


def _bad_parameters(study: Study) -> list[str]:
    """A table of `[parameters]` is otherwise checked only when its analysis runs."""
    if not study.settings.parameters:
        return []
    from gazecast.analysis.stats.analysis import analysis_of
    from gazecast.analysis.tracking.eye.detection import FixationParameters

    errors = []
    kinds: list[type[Parameters]] = [
        FixationParameters,
        *(analysis_of(entry).parameters for entry in CATALOGUE),
    ]
    for kind in kinds:
        try:
            study.resolve(kind)
        except GazecastError as error:
            errors.append(str(error))
    return list(dict.fromkeys(errors))


def _has_mesh(folder: Path) -> bool:
    return any(entry.suffix.lower() in MESH_SUFFIXES for entry in visible_entries(folder))


def _describe_recordings(paths: list[Path], columns: Path | None) -> None:
    from gazecast.analysis.tracking.importing.description import describe
    from gazecast.analysis.tracking.readers import observers_in, read_recording
    from gazecast.analysis.tracking.readers.columns import read_columns
    from gazecast.analysis.tracking.readers.options import ReadOptions

    options, failures = ReadOptions(columns=read_columns(columns) if columns else None), []
    for path in paths:
        try:
            with progress_bar() as progress:
                people = observers_in(path, options, progress)
            for person in people or [""]:
                with progress_bar() as progress:
                    recording = read_recording(
                        path, options.model_copy(update={"observer": person}), progress
                    )
                    facts = describe(recording, most_unused=len(recording.unused))
                title = f"{path.resolve().name}, {person}" if len(people) > 1 else path.resolve().name
                say(f"{title}: {recording.tracker}")
                for name, fact in facts.items():
                    say(
                        textwrap.fill(
                            fact, _WIDTH, initial_indent=f"  {name:<14}", subsequent_indent=16 * " "
                        )
                    )
                for remark in recording.remarks():
                    say(f"Note: {remark}")
        except GazecastError as error:
            failures.append(str(error))
    if failures:
        raise GazecastError("\n".join(failures))
