"""The command that describes a mesh, a recording or a study."""

from pathlib import Path

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.gaze.overview import overview, summary
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.cli.common import Output, deliver, progress_bar, say


def info(path: Path, /, *, output: Output = None) -> None:
    """Say what a mesh, recording or study holds, and what is wrong with it.

    Parameters
    ----------
    path
        A mesh, a recording or a study's folder.
    """
    from gazecast.analysis.tracking.readers import is_recording

    if is_recording(path):
        _describe_recording(path)
        return
    study = open_study(path)
    if output is not None:
        refuse_as_output(study, output)
    with progress_bar() as progress:
        found = overview(study, progress)
    if len(found.table):
        say(f"{study.name}{' (simulated data)' * study.settings.simulated}: {summary(study)}")
        deliver(found.table, output, most_rows=len(found.table))
    for note in found.notes:
        say(f"Note: {note}")
    if found.errors:
        raise GazecastError("\n".join(found.errors))


def _describe_recording(path: Path) -> None:
    from gazecast.analysis.tracking.importing.description import describe
    from gazecast.analysis.tracking.readers import read_recording

    with progress_bar() as progress:
        recording = read_recording(path, progress=progress)
        facts = describe(recording)
    say(f"{path.resolve().name}: {recording.tracker}")
    for name, fact in facts.items():
        say(f"  {name:<14}{fact}")
    for remark in recording.remarks():
        say(f"Note: {remark}")
