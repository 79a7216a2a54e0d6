"""The `gazecast` command. Each command's module is imported only when it runs, so that help is quick."""

import atexit
import gc
import io
import os
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter
from rich.text import Text

from gazecast.analysis.core.catalogue import CATALOGUE


def _explained(invalid: Any) -> str:
    """Pydantic's own report spans lines and ends in a link."""
    from gazecast.analysis.core.parameters import explain

    return explain(invalid)


def _usage_error(error: CycloptsError) -> Text:
    return Text(f"gazecast: {_explained(error.__cause__) if hasattr(error.__cause__, 'errors') else error}")


app = App(
    name="gazecast",
    help="Where people look on 3D objects. With no command, opens the window on PATH or on the demo.",
    version=lambda: version("gazecast"),
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    error_formatter=_usage_error,
    result_action="return_none",
)

_COMMANDS = {
    "Studies and maps": {
        "demo": ("studies:demo", "Write the simulated demo study."),
        "info": ("info:info", "Say what a mesh, recording or study holds, and what is wrong with it."),
        "saliency": ("maps:saliency", "Compute a saliency model on a mesh."),
        "map": ("maps:map_", "Find where each fixation lands on its object."),
        "heatmap": ("maps:heatmap", "Compute an object's gaze density."),
        "import-regions": ("regions:import_regions", "Add regions from a mesh's parts or a file of labels."),
        "export-regions": ("regions:export_regions", "Write an object's regions as a table of labels."),
    },
    "Analyses": {entry.name: (f"analyses:{entry.name}", entry.summary) for entry in CATALOGUE},
    "Recordings": {
        "markers": ("tracking:markers", "Write the markers to print."),
        "fixations": ("recordings:fixations", "Detect fixations in a recording."),
        "calibrate": ("recordings:calibrate", "Fit and validate a calibration."),
        "track": ("track:track", "Find an object's pose in every frame of a video, from its mesh."),
        "import": ("tracking:import_", "Turn a study's recordings into fixations.csv."),
        "samples": ("samples:samples", "Find where each gaze sample lands, with the pupil's size."),
        "quality": ("tracking:quality", "Report accuracy, precision and data loss."),
    },
    "Publishing": {
        "figure": ("publishing:figure", "Draw gaze beside saliency."),
        "replay": ("publishing:replay", "Animate the gaze on an object."),
        "report": ("publishing:report", "Write everything in one page."),
    },
    "Images": {"dpm": ("dpm:app", "GazeDPM: detect objects in images with the help of gaze.")},
}
for _position, (_title, _commands) in enumerate(_COMMANDS.items()):
    _group = Group(_title, sort_key=_position)
    for _order, (_name, (_target, _help)) in enumerate(_commands.items()):
        app.command(f"gazecast.cli.{_target}", name=_name, help=_help, group=_group, sort_key=_order)


@app.default
def window(path: Path | None = None, /) -> None:
    """Open the window.

    Parameters
    ----------
    path
        A study's folder, a mesh or a recording.
    """
    from gazecast.analysis.core.errors import FileError
    from gazecast.viewer.display import has_display

    if path is not None and not path.exists():
        raise FileError(path, "there is no such file, folder or command; see `gazecast --help`")
    if has_display():
        gc.disable()  # A fifth of the start-up time. The window collects garbage itself.
        from gazecast.viewer.qt.application import run

        run(path)
    else:
        from gazecast.cli.publishing import without_display

        without_display(path)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A failure is one message and a non-zero exit status."""
    from gazecast.analysis.core.errors import GazecastError
    from gazecast.analysis.core.temporaries import remove_abandoned

    gc.set_threshold(100_000)  # The libraries' imports would spend 0.1 s in searches for cycles.
    remove_abandoned()
    atexit.register(gc.freeze)  # Spares a last search for cycles, which takes 0.3 s.
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console without Greek letters must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments)
    except GazecastError as error:
        sys.exit(f"gazecast: {error}")
    except ValueError as error:
        if not hasattr(error, "errors"):
            raise
        sys.exit(f"gazecast: {_explained(error)}")
    except MemoryError:
        sys.exit("gazecast: there is not enough memory for this input.")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
