"""Commands that make and describe studies."""

from pathlib import Path

from gazecast.analysis.core.errors import GazecastError
from gazecast.analysis.gaze.overview import overview, summary
from gazecast.analysis.simulator.demo import write_demo
from gazecast.analysis.study.study import open_study
from gazecast.analysis.tracking.importing.outputs import refuse_as_output
from gazecast.cli.common import Output, deliver, progress_bar, say


def demo(folder: Path, /, *, raw: bool = False, seed: int = 0) -> None:
    """Write the simulated demo study.

    Parameters
    ----------
    folder
        A new or empty folder.
    raw
        Write a tracker's raw recordings instead, to try the import on.
    seed
        Seed of the simulated observers.
    """
    if seed < 0:
        raise GazecastError("The seed must not be negative.")
    with progress_bar() as progress:
        if raw:
            from gazecast.analysis.simulator.raw import write_raw_demo

            write_raw_demo(folder, seed=seed, progress=progress)
        else:
            write_demo(folder, seed=seed, progress=progress)
    say(f"Wrote simulated {'recordings' if raw else 'data'} to {folder}: {summary(open_study(folder))}")


def info(path: Path, /, *, output: Output = None) -> None:
    """Say what a mesh, recording or study holds, and what is wrong with it.

    Parameters
    ----------
    path
        A mesh, a recording or a study's folder.
    """
    from gazecast.analysis.tracking.readers import is_recording

    if is_recording(path):
        from gazecast.cli.tracking import describe_recording

        describe_recording(path)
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
