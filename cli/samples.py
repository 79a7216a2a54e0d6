"""The command that puts every gaze sample on the meshes."""

from typing import Annotated

from gazecast.analysis.study.hits import MappingParameters
from gazecast.analysis.study.selection import Selection
from gazecast.analysis.tracking.importing.samples import samples_and_problems
from gazecast.cli.common import (
    FLATTENED,
    Output,
    StudyPath,
    check_outputs,
    deliver,
    opened,
    progress_bar,
    say,
    warn,
)


def samples(
    study: StudyPath,
    /,
    *,
    parameters: Annotated[MappingParameters | None, FLATTENED] = None,
    selection: Annotated[Selection | None, FLATTENED] = None,
    output: Output = None,
) -> None:
    """Find where each gaze sample lands: one row per sample, with its fixation and the pupil's size."""
    loaded = opened(study, output)
    check_outputs([], output)
    with progress_bar() as progress:
        table, problems = samples_and_problems(loaded, parameters, progress, selection)
    deliver(table, output)
    say(", ".join(f"{(table['hit'] == kind).sum():,} {kind}" for kind in ("direct", "cone", "miss", "lost")))
    warn(problems)
