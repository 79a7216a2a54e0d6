"""Simulated studies with planted, known answers."""

import contextlib
from pathlib import Path

from gazecast.analysis.core.errors import FileError
from gazecast.analysis.core.folders import user_folder
from gazecast.analysis.core.progress import Progress, silent
from gazecast.analysis.simulator.scenario_names import Scenario


def demo_folder(progress: Progress = silent, *, scenario: Scenario | None = None) -> Path:
    """The user's copy of the demo, or of one of its scenarios, made at first use."""
    folder = user_folder() / (f"demo-{scenario}" if scenario else "demo")
    if not folder.exists():
        from gazecast.analysis.simulator.demo import write_demo

        try:
            write_demo(folder, scenario=scenario, progress=progress)
        except FileError:
            if not folder.exists():  # Else a second window has just made it.
                raise
    from gazecast.analysis.simulator.painting import PAINTED, paint_if_bare

    with contextlib.suppress(FileError, OSError):  # Not every scenario has it, and a bare one does as well.
        paint_if_bare(folder / "meshes" / f"{PAINTED}.ply")
    return folder
